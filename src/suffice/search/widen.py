"""Grow the set of values that one column may take, for as long as a proof still holds."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from suffice.arrays import Bools

# For a run of pieces: how many of its first ones are proved safe, and how many can be at most.
# It must settle something, or else give None for undecided.
Test = Callable[[range], tuple[int, int] | None]


def widen_column(pieces: int, ordered: int, home: int, test: Test) -> tuple[Bools, bool]:
    """The safe pieces to keep, and whether no more could be. Piece `home` is safe.

    Of the first `ordered` pieces only one run is kept. The others stand alone. Each piece is safe
    or not by itself, since the other columns do not move meanwhile.
    """
    kept, decided = np.zeros(pieces, bool), True

    def run(first: int, step: int, count: int) -> bool:
        """Keep the safe ones that lead `count` pieces from `first` on; whether there were any."""
        nonlocal decided
        safe, most, known, trying = 0, count, True, count
        while safe < most:
            pieces = range(first + step * safe, first + step * trying, step)
            result = test(pieces)
            proved, possible = result or (0, len(pieces) - 1)
            if possible < len(pieces):
                most, known = safe + possible, result is not None
            kept[pieces[:proved]], safe = True, safe + proved
            trying = (safe + most + 1) // 2
        decided &= known
        return safe > 0

    kept[home] = True
    for piece in range(ordered, pieces):
        if piece != home:
            run(piece, 1, 1)
    if home < ordered:
        run(home + 1, 1, ordered - home - 1)
        run(home - 1, -1, home)
    elif not run(ordered - 1, -1, ordered):  # The row's own value is missing.
        for piece in range(ordered - 1):
            if run(piece, 1, 1):
                run(piece + 1, 1, ordered - piece - 1)
                break
    return kept, decided
