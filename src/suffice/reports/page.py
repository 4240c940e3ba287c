"""From findings to HTML."""

from __future__ import annotations

import base64
import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from importlib import resources
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from suffice.answers.settings import in_force
from suffice.answers.wording import abridged, in_words, label
from suffice.columns.column import Name
from suffice.columns.values import OneOf, Values, show
from suffice.optional import require_installed
from suffice.queries.constraints import Distance
from suffice.reports.entries import OPEN
from suffice.reports.findings import Findings
from suffice.reports.listed import one_line

if TYPE_CHECKING:
    from jinja2 import Template

_ROLES = "necessary", "relevant", "undecided", "redundant", ""


class Feature(NamedTuple):
    name: str
    role: str
    protected: bool
    in_reasons: int
    by_class: dict[str, int]
    in_flips: int


def template() -> Template:
    require_installed("A report", "jinja2")
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, lstrip_blocks=True
    )
    environment.filters |= {
        "number": "{:,}".format,
        "counted": lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
        "share_of": _share_of,
        "name": lambda name: one_line(label(name)),
        "names": lambda names: one_line(", ".join(abridged(map(label, names))), 4000),
    }
    return environment.from_string(_asset("page.html"))


def render(page: Template, found: Findings, title: str) -> Iterator[str]:
    script, header = _asset("page.js"), found.sample.record()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    tally = Counter(found.kind(entry.prediction) for entry in found.reasons)
    classes = dict(tally.most_common()) if found.by_class else {}
    return page.generate(
        title=title,
        style=_asset("page.css"),
        script=script,
        script_digest=digest,
        found=found,
        listed=found.listed,
        count=len(found.reasons),
        noun=found.sample.noun,
        tolerance=found.sample.tolerance and show(found.sample.tolerance),
        classes=classes,
        colours={name: at for at, name in enumerate(classes)},
        choices=[] if found.asking.explainer.classes is None else _predictions(found),
        features=_features(found),
        roles=Counter(found.roles.values()),
        open_rows=found.open_rows(),
        open_features=found.open_features(),
        doubts=Counter(entry.open for entry in (*found.reasons, *found.flips) if entry.open),
        meanings=OPEN,
        outside=int((~found.listed.inside).sum()) if not found.local else 0,
        domain=list(_domain(found.listed.usual, found.listed.domain.schema.ignored.tolist())),
        settings=header["settings"],
        advice=_options({key: own for key, own in found.why_not.items() if key != "size"}),
        facts=_facts(found, header),
    )


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _share_of(part: int, total: int) -> str:
    """0% and 100% mean none and all."""
    percent = round(100 * part / total)
    if 0 < part < total and percent in (0, 100):
        return ">99%" if percent else "<1%"
    return f"{percent}%"


def _predictions(found: Findings) -> list[str]:
    return sorted({entry.prediction for entry in found.reasons})


def _features(found: Findings) -> list[Feature]:
    protected, every = {own.name for own in found.protected}, []
    for name in found.features:
        by_class = {kind: counts[name] for kind, counts in found.in_reasons.items()}
        role, counts = found.roles.get(name, ""), (sum(by_class.values()), by_class)
        shown = one_line(label(name))
        every.append(Feature(shown, role, name in protected, *counts, found.in_flips[name]))
    return sorted(every, key=lambda own: (-own.in_reasons, -own.in_flips, _ROLES.index(own.role)))


def _domain(usual: Mapping[Name, Values], ignored: list[bool]) -> Iterator[tuple[str, str]]:
    """Numbered columns that follow one another with the same values share a line."""
    texts = (
        (name, "anything: the model drops this column" if dropped else _values(values))
        for (name, values), dropped in zip(usual.items(), ignored, strict=True)
    )
    for text, run in groupby(texts, lambda pair: pair[1]):
        names = [name for name, _ in run]
        if len(names) > 2 and isinstance(names[0], int):
            yield f"columns {names[0]} to {names[-1]}", text
        else:
            yield from ((one_line(label(name)), text) for name in names)


def _values(values: Values) -> str:
    if not (isinstance(values, OneOf) and len(values.values) > 1):
        return one_line(str(values))
    every = abridged(one_line(show(value)) for value in values.values)
    return f"one of {', '.join(every)}{', or missing' * values.missing}"


def _facts(found: Findings, header: Mapping[str, Any]) -> dict[str, str]:
    settings, asking = header["settings"], found.asking
    facts = {"Model fingerprint": str(header["model"]["fingerprint"])}
    if reference := header["reference"]:
        facts["Reference table"] = f"{reference['rows']:,} rows"
    facts |= {name.title(): one_line(own, 4000) for name, own in in_force(settings).items()}
    facts |= {"Reasons": _options(found.why), "Flips": _options(found.why_not)}
    limits = {
        "{:g} s a question": asking.seconds,
        "{:,} search steps a question": math.inf if asking.effort is None else asking.effort,
        "{:g} s in all": asking.total,
    }
    stated = [text.format(limit) for text, limit in limits.items() if limit < math.inf]
    return facts | {"Limits": ", ".join(stated) or "none"}


def _options(given: Mapping[str, Any]) -> str:
    return one_line("; ".join(f"{key}: {_option(value)}" for key, value in given.items()), 4000)


def _option(value: Any) -> str:
    if isinstance(value, Distance):
        return f"distance ({_option(value.per_unit)})" if value.per_unit else "distance"
    if isinstance(value, Mapping):
        return ", ".join(
            label(name) + ("" if own is None else f" ({own})") for name, own in value.items()
        )
    if isinstance(value, Iterable) and not isinstance(value, str):
        return in_words([name if isinstance(name, str) else int(name) for name in value]) or "none"
    return "yes" if value is True else "no" if value is False else str(value)
