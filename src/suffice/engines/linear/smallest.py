"""The smallest reason for one inequality: free the features that lose least."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.engines.linear.sums import HIGH, LOW


def fewest_held(lead: Floats, loss: Floats) -> tuple[Bools, Bools]:
    """For leads (case, side) and losses (case, feature, side): what to hold in each case, and
    whether freeing any more features would surely meet the goal."""
    order = np.argsort(loss[..., LOW], axis=1, kind="stable")
    cases, count = np.arange(len(lead)), order.shape[1]
    freed = loss[cases[:, None], order, LOW].cumsum(axis=1) < lead[:, LOW, None]
    held = np.empty(order.shape, bool)
    held[cases[:, None], order] = ~freed
    most = freed.sum(axis=1)
    least_loss = np.sort(loss[..., HIGH], axis=1).cumsum(axis=1)
    one_more = least_loss[cases, np.minimum(most, count - 1)]
    return held, (most == count) | (one_more > lead[:, HIGH])


def fewest_for_all(lead: Floats, loss: Floats) -> Bools | None:
    """The answer for the hardest of several inequalities, if it serves the others too."""
    held, proved = fewest_held(lead.T, loss.transpose(2, 0, 1))
    for own in held[proved]:
        if own.all() or (loss[~own, LOW].sum(axis=0) < lead[LOW]).all():
            return np.asarray(own)
    return None


def in_bulk(lead: Floats, loss: Floats) -> Sequence[Bools | None]:
    """For many rows and a single inequality."""
    held, proved = fewest_held(lead[..., 0], loss[..., 0])
    return [own if sure else None for own, sure in zip(held, proved.tolist(), strict=True)]
