"""Cut the tie between a witness pair and the real row at which its search may have started.

Every value that the two rows share is drawn anew from the domain, wherever they then still differ
in prediction. A value stays only if the model leaves it no choice among those tried.
"""

from __future__ import annotations

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.explainer import Explainer
from suffice.records.encoding import same

_TRIES = 24
_SWEEPS = 2  # What one sweep frees may free more.


def redrawn(explainer: Explainer, pair: Floats, tolerance: float | None) -> Floats:
    """Observed groups stay, since their values are withheld in any case."""
    box, schema, random = explainer.domain.box, explainer.domain.schema, np.random.default_rng(0)
    loose = same(pair[0], pair[1]) & ~schema.ignored & ~box.single_valued()
    for columns, _ in box.joint:
        loose[columns] = False
    pair, stuck = pair.copy(), np.flatnonzero(loose)
    for _ in range(_SWEEPS):
        blocks, kept = [stuck] * bool(len(stuck)), []
        while blocks:
            block, tries = blocks.pop(), np.repeat(pair[:, None], _TRIES, axis=1)
            tries[:, :, block] = _draw(explainer, pair[0], block, random)
            rows = schema.for_model(tries.reshape(2 * _TRIES, -1))
            first, second = explainer.predict(rows).reshape(2, _TRIES, -1)
            differ = first != second if tolerance is None else abs(first - second) > tolerance
            if len(good := np.flatnonzero(differ.any(axis=1))):
                pair = tries[:, good[0]]
            elif len(block) > 1:
                blocks += np.array_split(block, 2)
            else:
                kept += block.tolist()
        stuck = np.array(kept, np.int64)
    return pair


def _draw(explainer: Explainer, row: Floats, columns: Ints, random: np.random.Generator) -> Floats:
    box, now = explainer.domain.box, np.nan_to_num(row[columns])
    low, high = (end[columns] for end in box.ends())
    reach = 1e3 * (1 + abs(now))  # in place of an open end
    low, high = np.fmax(low, now - reach), np.fmin(high, now + reach)
    with np.errstate(all="ignore"):
        unit = 10.0 ** (2 - np.floor(np.log10(high - low)))
        unit = np.where(box.whole[columns], np.minimum(unit, 1), unit)
        drawn = low + random.random((_TRIES, len(columns))) * (high - low)
        drawn = np.where(unit < 1, np.round(drawn), np.round(drawn * unit) / unit)
    for place, column in enumerate(columns.tolist()):
        if column in box.listed and len(numbers := box.numbers(column)):
            drawn[:, place] = random.choice(numbers, _TRIES)
    return np.where(box.holds(drawn, columns), drawn, row[columns])
