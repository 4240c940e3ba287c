"""An input whose sum no change of some features can take across a border."""

from __future__ import annotations

from functools import partial

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import Budget
from suffice.decisions.decision import Decision
from suffice.engines.base import Engine
from suffice.engines.generic.boxes import Part, find
from suffice.engines.linear.line import Space, orientations, search_window
from suffice.engines.linear.pairs import is_plain
from suffice.engines.linear.showing import shortened
from suffice.engines.questions import NOTHING, UNDECIDED, Found


def find_stubborn(
    engine: Engine, space: Space, decision: Decision, free: Bools, budget: Budget
) -> Found:
    def flips(point: Floats) -> bool | None:
        goal = decision.other_than(decision.outcomes(point[None]).item())
        return find(engine, Part(space.box, point), goal, budget, ~free).exists

    def check(point: Floats, tie: bool) -> Found:
        if tie:
            flipped = flips(point)
            return UNDECIDED if flipped is None else Found(not flipped, (point,)[flipped:])
        rows = shortened(space.layout, space.box, point[None], lambda own: flips(own[0]) is False)
        return UNDECIDED if rows is None else Found(True, tuple(rows))

    moving, result = space.among(free), NOTHING
    if decision.classes is None:  # The free features' own sum must be near enough to both its ends.
        if decision.tolerance is None or not is_plain(decision.copy.reading.link):
            return UNDECIDED
        sums, line = space.layout.sums(decision.other_than(0.0)), space.line(np.ones(1))
        least, most = line.ranges[moving].sum(axis=0).tolist()
        window = most - decision.tolerance, least + decision.tolerance
        band, seek = float(space.band(sums).max()), partial(line.find, moving, budget=budget)
        return search_window(*window, band, seek, check, space.is_exact(sums))
    for outcome in range(len(decision.classes)):
        sums = space.layout.sums(decision.other_than(outcome))
        if (along := orientations(sums)) is None:
            return UNDECIDED
        line, far = space.line(sums.signs[:, 0]), 4 * space.size + 1
        least, most = line.ranges[moving].sum(axis=0).tolist()
        low = float((-sums.constant - least)[along > 0].max())
        high = float((sums.constant - most)[along < 0].min(initial=max(low, 0) + far))
        band = float(space.band(sums).max())
        seek = partial(line.find, space.among(~free), budget=budget)
        if (found := search_window(low, high, band, seek, check, space.is_exact(sums))).exists:
            return found
        result = UNDECIDED if found.exists is None else result
    return result
