"""From typed thresholds, tolerances, class names and targets to the arguments of `Explainer`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from suffice.cli import numbers, spelling
from suffice.cli.domain_file import DomainFile
from suffice.columns.features import as_list
from suffice.decisions.settings import settle
from suffice.errors import BadInput
from suffice.readers.reading import Reading


def interpret(
    reading: Reading,
    stated: DomainFile,
    threshold: str | None,
    tolerance: float | None,
    classes: Sequence[str],
) -> tuple[dict[str, Any], list[Any] | None]:
    """The arguments, and the names of the outcomes. An option replaces what the file states."""
    given: dict[str, Any] = {
        "threshold": stated.threshold if threshold is None else _threshold(threshold),
        "tolerance": stated.tolerance if tolerance is None else tolerance,
        "classes": spelling.new_names(classes, "--classes") if classes else stated.classes,
    }
    if isinstance(given["threshold"], dict) and reading.classes is not None:
        given["threshold"] = {
            _class(name, cuts, reading.classes.tolist(), given["classes"]): cuts
            for name, cuts in given["threshold"].items()
        }
    outcomes = settle(reading, **given, dashes="--").classes
    return given, None if outcomes is None else outcomes.tolist()


def target(typed: str, outcomes: Sequence[Any] | None, where: str) -> Any:
    if outcomes is not None:
        return spelling.find(typed, outcomes, where)
    try:
        return numbers.span(typed) if ".." in typed else numbers.finite(typed)
    except ValueError:
        raise BadInput(
            f"{where} is {typed!r}. For a regressor, give a number, or a range from low to high, "
            "as in 100..200, 100.. or ..200."
        ) from None


def _threshold(typed: str) -> Any:
    name, has_class, listed = typed.rpartition("=")
    try:
        cuts = [numbers.finite(number) for number in listed.split(",")]
    except ValueError as error:
        raise BadInput(
            f"--threshold is {typed!r}. Write it as 0.3, as bad=0.3, or as bad=0.3,0.6 for bands."
        ) from error
    given = cuts if len(cuts) > 1 else cuts[0]
    return {name.strip(): given} if has_class else given


def _class(typed: str, cuts: Any, own: list[Any], classes: Any) -> Any:
    """With several cuts the new names are those of the bands, so only the model's own count."""
    renamed = as_list(classes) if classes is not None and len(as_list(cuts)) == 1 else []
    return spelling.find(typed, [*renamed, *own], "--threshold")
