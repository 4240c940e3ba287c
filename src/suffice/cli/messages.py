"""Restate the library's errors, which speak of Python arguments, in terms of what was typed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from suffice.cli import spelling
from suffice.errors import BadInput

_PHRASES = {
    "give the Explainer data": "give a --reference table",
    "Give the Explainer data or a domain": "Give --reference or --domain",
    "Ask an Explainer without a radius": "Leave out the radius",
    "groups need data": "groups need --reference",
    "Give data, or a domain such as Range(low, high)": "Give --reference, or bounds in --domain",
    "more rows as data": "more rows in --reference",
    "Distance({...})": "--cost distance --cost COLUMN=NUMBER",
    "Give the Explainer data.": "Give a --reference table.",
    "Give the Explainer data, or a domain": "Give --reference, or a --domain",
    "Give a row.": "Leave out --global.",
    "widen and share": "--widen and --share",
    "widen does not go with share": "--widen does not go with --share",
    "Give OneOf(a, b)": "List the categories",
}
_ARGUMENTS = "size|order|features|claimed|target|keep|change|cost|margin|effort|measure|share|widen"
_TOKENS = re.compile(
    r"""(?<!\w)'[^']*'|"[^"]*"|"""  # The user's own names and values stay as they are.
    + "|".join(map(re.escape, _PHRASES))
    + r"|\b(?P<argument>only_up|only_down|at_most|n_jobs|time_limit|total_time"
    # These are plain words too, so they count only where an argument is meant.
    + rf"|^(?:{_ARGUMENTS})|(?:(?<=\bin )|(?<=both )|(?<=Use )|(?<=keep and )|(?<=keep or ))"
    + r"(?:keep|change))\b"
)


def restated(message: str, from_file: Collection[str] = (), **spellings: str) -> str:
    """`from_file` lists the arguments that the file's [why_not] gave, and no option."""
    spellings |= {"n_jobs": "--jobs"} | {name: f"why_not.{name}" for name in from_file}

    def restate(found: re.Match[str]) -> str:
        if name := found["argument"]:
            return spellings.get(name, spelling.option(name))
        return _PHRASES.get(found[0], found[0])

    return _TOKENS.sub(restate, message)


@contextmanager
def as_typed(from_file: Collection[str] = (), **spellings: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(restated(str(error), from_file, **spellings)) from error
