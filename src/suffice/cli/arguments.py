"""From a command's typed options to the arguments of its query."""

from __future__ import annotations

from typing import Any

from suffice.cli import advice, deciding, spelling
from suffice.cli.options import QUERY_OF_CLAIM
from suffice.cli.rule_file import read_rule_file
from suffice.cli.subject import Subject
from suffice.errors import BadInput


def for_query(
    query: str, typed: dict[str, Any], subject: Subject, *, everywhere: bool
) -> tuple[dict[str, Any], set[str]]:
    """The arguments, and the names of those that came from the domain file."""
    options = dict(typed)
    for claim in typed.keys() & QUERY_OF_CLAIM:
        option, argument = spelling.option(claim), QUERY_OF_CLAIM[claim][1]
        names = spelling.find_all(options.pop(claim), subject.features, option)
        if argument == "feature" and len(names) != 1:
            raise BadInput(f"{option} takes one column or group, and got {len(names)}.")
        options[argument] = names
    if "decreasing" in typed:
        options["increasing"] = False
    if "order" in typed:
        options["order"] = spelling.find_all(typed["order"], subject.features, "--order")
    if "rule" in typed:
        rule = read_rule_file(options.pop("rule"), subject.columns, subject.outcomes)
        options["conditions"], options["prediction"] = rule
    if query != "why_not":
        return options, set()
    stated = {} if everywhere else subject.stated.advice  # Advice is for one row.
    from_file = stated.keys() - options.keys()
    options = stated | advice.from_options(options, subject)
    if "target" in options:
        where = "why_not.target" if "target" in from_file else "--target"
        options["target"] = deciding.target(options["target"], subject.outcomes, where)
    return options, from_file
