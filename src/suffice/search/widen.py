"""Grow the set of values that one column may take, for as long as a proof still holds."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from suffice.arrays import Bools

# Given the pieces `first`, `first + step`, ... (`count` of them): how many of the leading ones
# are proved safe, and whether the next is known not to be.
Reach = Callable[[int, int, int], tuple[int, bool]]


def widen_column(pieces: int, ordered: int, home: int, reach: Reach) -> tuple[Bools, bool]:
    """The safe pieces to keep, and whether no more could be. Piece `home` is safe.

    Of the first `ordered` pieces only one run is kept. The others stand alone. Each piece is safe
    or not by itself, since the other columns do not move meanwhile.
    """
    kept, decided = np.zeros(pieces, bool), True

    def run(first: int, step: int, count: int) -> bool:
        nonlocal decided
        safe, known = reach(first, step, count) if count else (0, True)
        kept[first + step * np.arange(safe)], decided = True, decided and known
        return safe > 0

    kept[home] = True
    for piece in range(ordered, pieces):
        if piece != home:
            run(piece, 1, 1)
    if home < ordered:
        run(home + 1, 1, ordered - home - 1)
        run(home - 1, -1, home)
    elif ordered and not run(ordered - 1, -1, ordered):  # The row's own value is missing.
        for piece in range(ordered - 1):
            if run(piece, 1, ordered - piece):
                break
    return kept, decided
