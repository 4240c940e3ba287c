"""Which features are in some minimal reason for one row.

One is if some of the others together lose no more than the row's lead, and with it lose more.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import UNLIMITED, Budget
from suffice.engines.linear.line import Space, search_window
from suffice.engines.linear.margins import Margins
from suffice.engines.questions import NOTHING, UNDECIDED, Found
from suffice.engines.subset_sums.reach import find_sum, subsets_of
from suffice.search.oracle import Oracle
from suffice.search.turns import in_turns


def find_needed(
    space: Space, margins: Margins, oracle: Oracle, asked: Bools, budget: Budget
) -> tuple[Bools, Bools]:
    """For a goal whose options are single inequalities."""
    sums, (needed, decided) = margins.sums, np.zeros((2, len(asked)), bool)
    # A ruling on a tie moves the margins' own lead, so this one is taken first.
    leads, losses, bands = margins.lead.mean(axis=0), margins.loss.mean(axis=1), space.band(sums)
    exact = len(leads) == 1 and space.is_exact(sums)

    def find(member: int, k: int, low: float, high: float) -> Found:
        others = space.units(losses[:, k])
        others[member] = 0
        found = find_sum(subsets_of(others), *space.within(low, high), budget)
        return Found(found.exists, (found.values.astype(np.float64),))

    def check(member: int, lost: Floats, tie: bool) -> Found:
        held = lost == 0
        if not (holds := oracle.check(held, budget, UNLIMITED)):
            return Found(holds)
        held[member] = False
        holds = oracle.check(held, budget, UNLIMITED)
        return UNDECIDED if holds is None else Found(not holds)

    def attempt(member: int) -> bool:
        result, movers = NOTHING, space.among(np.arange(len(asked)) == member)
        for k, (lead, band) in enumerate(zip(leads.tolist(), bands.tolist(), strict=True)):
            loss = losses.item(member, k)
            if loss <= band and all(_is_harmless(space, i, sums.signs[:, k], band) for i in movers):
                continue
            ways = partial(find, member, k), partial(check, member)
            found = search_window(lead - loss, lead, band, *ways, exact)
            result = result if found.exists is False else found
            if found.exists:
                break
        needed[member], decided[member] = bool(result.exists), result.exists is not None
        return result.exists is not None

    in_turns(np.flatnonzero(asked).tolist(), attempt, budget)
    return needed, decided


def _is_harmless(space: Space, mover: int, signs: Floats, band: float) -> bool:
    """Whether no other value of the mover lowers the library's sum, not even by rounding."""
    line, (columns, ends, listed) = space.line(signs), space.movers[mover]
    own, others = space.row[columns], ends if listed is None else listed[:, None]
    rises = (line.pushes(columns, others) >= line.pushes(columns, own)).all(axis=(1, 2))
    clear = (line.terms(columns, others) > line.terms(columns, own) + band).all(axis=1)
    return bool((rises | clear).all())
