"""Cut rows into pieces that are worth sending, and put what comes back in order."""

from __future__ import annotations

import heapq
import threading
from collections.abc import Iterable, Iterator
from typing import Any, Generic, Protocol, Self, TypeVar

SECONDS_A_PIECE = 0.2
_MOST_ROWS = 2000
_GROWTH = 16
_PIECES_WAITING, _PIECES_AHEAD = 8, 64  # for each worker


class Divisible(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, which: slice, /) -> Self: ...

    def bare(self) -> Self:
        """Without what a worker has no use for."""


Piece = TypeVar("Piece", bound=Divisible)


class Backlog(Generic[Piece]):
    """It reads only so far ahead, so memory does not grow with the rows.

    joblib calls `take` from a thread of its own. All else belongs to the caller's thread.
    """

    def __init__(self, source: Iterable[Piece], rows: int, workers: int) -> None:
        """`rows` may be an estimate."""
        self._source, self._rows, self._workers = iter(source), rows, workers
        self._lock, self._size = threading.Lock(), 1
        self._waiting: list[tuple[int, Piece]] = []  # a heap, by the place of the first row
        self._out: dict[int, Piece] = {}
        self._back: dict[int, tuple[Piece, list[Any]]] = {}
        self._read = self._taken = self._passed_on = self.done = 0

    @property
    def left(self) -> int:
        return max(self._rows, self._read) - self.done

    def top_up(self) -> bool:
        """Whether any rows are waiting."""
        while self._read - self._taken < _PIECES_WAITING * self._workers * self._size:
            if (piece := next(self._source, None)) is None:
                break
            if len(piece):
                with self._lock:
                    heapq.heappush(self._waiting, (self._read, piece))
                    self._read += len(piece)
        return bool(self._waiting)

    def take(self) -> tuple[int, Piece] | None:
        with self._lock:
            ahead = _PIECES_AHEAD * self._workers * self._size
            if not self._waiting or self._waiting[0][0] > self._passed_on + ahead:
                return None
            start, piece = heapq.heappop(self._waiting)
            # The last pieces are small, so that the workers end together.
            unsent = max(self._rows, self._read) - self._taken
            size = min(self._size, 1 + unsent // (2 * self._workers), len(piece))
            self._out[start] = self._first(start, piece, size)
            self._taken += size
            return start, self._out[start]

    def report(self, start: int, results: list[Any], seconds: float) -> None:
        """The results for the first rows of a piece. The others wait again."""
        with self._lock:
            piece, count = self._out.pop(start), len(results)
            self._taken -= len(piece) - count
            first = self._first(start, piece, count)
            if count:
                self._back[start], self.done = (first, results), self.done + count
                fitting = int(SECONDS_A_PIECE * count / max(seconds, 1e-6))
                self._size = max(1, min(fitting, _GROWTH * self._size, _MOST_ROWS))

    def _first(self, start: int, piece: Piece, count: int) -> Piece:
        if count == len(piece):
            return piece
        heapq.heappush(self._waiting, (start + count, piece[count:]))
        return piece[:count]

    def in_order(self) -> Iterator[tuple[Piece, list[Any]]]:
        while self._passed_on in self._back:
            piece, results = self._back.pop(self._passed_on)
            self._passed_on += len(results)
            yield piece, results

    def stranded(self) -> list[tuple[Piece, list[Any]]]:
        """What came back behind rows that never did."""
        return [self._back[start] for start in sorted(self._back)]
