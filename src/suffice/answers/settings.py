"""The settings of a record in words, for a reader who did not choose them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from suffice.answers.wording import abridged, in_words
from suffice.columns.values import show


def in_force(settings: Mapping[str, Any]) -> dict[str, str]:
    """Those that change what a claim means, by name."""
    told = {}
    if threshold := settings["threshold"]:
        told["threshold"] = ", ".join(map(show, threshold["cuts"]))
    if (tolerance := settings["tolerance"]) is not None:
        told["tolerance"] = tolerance if isinstance(tolerance, str) else show(tolerance)
    if radius := settings["radius"]:
        near = defaultdict(list)
        for name, distance in radius.items():
            near[distance].append(name)
        each = (f"{in_words(names)} within {far} of the row" for far, names in near.items())
        told["radius"] = "; ".join(abridged(each))
    return told
