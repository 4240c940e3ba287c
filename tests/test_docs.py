"""Every example in the README and docs runs, and prints what the page shows.

The blocks of a page run in order in an empty folder. A `python` block prints the `text` block that
follows it, or nothing. A `console` block holds commands and their output. A `toml` block is saved
under the name in its first line. `UPDATE_DOCS=1 pytest tests/test_docs.py` rewrites the outputs.
"""

import contextlib
import io
import os
import re
import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from suffice.cli.main import commands

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^```(?P<language>python|console|toml)\n(?P<body>.*?)^```\n(\n```text\n.*?^```\n)?",
    re.MULTILINE | re.DOTALL,
)
SECONDS = re.compile(r'"seconds": [-+.e\d]+')

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def fenced(language, body):
    return f"```{language}\n{body}```\n"


def run_python(code, namespace):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, namespace)
    printed = re.sub(r" +\n", "\n", output.getvalue())
    return fenced("python", code) + (f"\n{fenced('text', printed)}" if printed else "")


def run_console(body):
    transcript, status = "", None
    for line in re.findall(r"^\$ (.*)", body, re.MULTILINE):
        if line == "echo $?":
            output = f"{status}\n"
        else:
            program, *arguments = shlex.split(line)
            assert program == "suffice"
            result = CliRunner().invoke(commands, arguments, prog_name=program)
            output, status = result.output, result.exit_code
        transcript += f"$ {line}\n" + re.sub(r"suffice: compiling.*\n", "", output)
    return fenced("console", transcript)


def rerun(block, namespace):
    body = block["body"]
    if block["language"] == "toml":
        Path(body.splitlines()[0].removeprefix("# ")).write_text(body, encoding="utf-8")
        return block[0]
    return run_python(body, namespace) if block["language"] == "python" else run_console(body)


@every_page
def test_examples_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown, namespace = page.read_text(encoding="utf-8"), {}
    real = BLOCK.sub(lambda block: rerun(block, namespace), shown)
    if SECONDS.sub("", real) != SECONDS.sub("", shown) and os.environ.get("UPDATE_DOCS"):
        page.write_text(shown := real, encoding="utf-8")
    assert SECONDS.sub("", shown) == SECONDS.sub("", real)


@every_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_command_and_option_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for name, command in commands.commands.items():
        options = [param.opts[0] for param in command.params if isinstance(param, click.Option)]
        assert [word for word in [f"suffice {name}", *options] if f"`{word}" not in manual] == []


@every_page
def test_links_to_sections_lead_to_one(page):
    def anchors(own):
        titles = re.findall(r"^#+ (.*)", own.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    links = re.findall(r"\]\(([^):#]*)#([^)]*)\)", page.read_text(encoding="utf-8"))
    assert [
        (to, at) for to, at in links if at not in anchors(page.parent / to if to else page)
    ] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name}) |" not in readme] == []
