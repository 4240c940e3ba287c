"""Find the model's columns among the user's, by name."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Hashable, Sequence

import numpy as np

from suffice.errors import BadInput

MOST_LISTED = 5


def loose(name: Hashable) -> str:
    """What is left of a name once case, spacing and Unicode form are set aside."""
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    return "_".join(folded.split())  # LightGBM writes spaces as underscores.


def match(wanted: Sequence[str | int], found: Sequence[Hashable]) -> list[int]:
    """The position in `found` of each wanted name. An exact name wins over a loose one."""
    exact: dict[Hashable, list[int]] = {}
    for position, label in enumerate(found):
        exact.setdefault(label, []).append(position)
    similar: dict[str, list[int]] = {}  # the columns that no exact name has claimed
    if any(name not in exact for name in wanted):
        claimed = set(wanted)
        for position, label in enumerate(found):
            if label not in claimed:
                similar.setdefault(loose(label), []).append(position)

    owners: dict[int, str | int] = {}
    missing = []
    for name in wanted:
        places = exact.get(name) or similar.get(loose(name))
        if not places:
            missing.append(name)
        elif len(places) > 1:
            raise BadInput(
                f"{len(places)} columns could be the model's {name!r}: "
                f"{listed([found[place] for place in places])}. Rename or remove all but one."
            )
        elif places[0] in owners:
            raise BadInput(
                f"The column {found[places[0]]!r} could be the model's {owners[places[0]]!r} or "
                f"its {name!r}. Spell both names exactly as the model does."
            )
        else:
            owners[places[0]] = name
    if missing:
        raise _lacking(missing, [label for i, label in enumerate(found) if i not in owners])
    return list(owners)


def listed(names: Sequence[Hashable]) -> str:
    """The first few names, for a message."""
    rest = len(names) - MOST_LISTED
    shown = ", ".join(repr(str(n) if isinstance(n, str) else n) for n in names[:MOST_LISTED])
    return shown + (f" and {rest} more" if rest > 0 else "")


def unknown(name: object, known: Sequence[str | int], where: str) -> BadInput:
    """The error for an option that names something which is not there."""
    name = name.item() if isinstance(name, np.generic) else name
    spellings = {loose(label): label for label in known}
    close = difflib.get_close_matches(loose(str(name)), spellings, n=1)
    hint = f"Did you mean {spellings[close[0]]!r}?" if close else f"Choose from {listed(known)}."
    return BadInput(f"{where} names {name!r}, which is unknown. {hint}")


def _lacking(missing: Sequence[str | int], spare: Sequence[Hashable]) -> BadInput:
    one = len(missing) == 1
    message = f"The model's {'column' if one else 'columns'} {listed(missing)} "
    message += "is missing." if one else "are missing."
    spellings = {loose(label): label for label in spare}
    for name in missing[:MOST_LISTED]:
        if close := difflib.get_close_matches(loose(name), spellings, n=1):
            message += f" The closest to {name!r} is {spellings[close[0]]!r}."
            break
    else:
        message += f" Found instead: {listed(spare)}." if spare else ""
    return BadInput(f"{message} Add or rename columns so that the names are the model's.")
