"""A row's box as atoms: each is 0 at the row, and moves the first layer along a line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.box import Box
from suffice.columns.prices import Prices
from suffice.engines.network.kernel.state import ALONG, CHOICE, FIRST_CHOICE, PLAIN
from suffice.models.network import Network

_MOST_LISTED = 512  # whole numbers behind a curve; more are relaxed, and rounded in a witness
_SCALER_ROUNDINGS = 8


class Piece(NamedTuple):
    """Values of one column, or one combination of a group, from `near` to `far`."""

    columns: Ints
    near: Floats
    far: float  # of the one column, where there is a stretch
    whole: bool
    curved: bool


class Layout:
    """What all rows share: which columns are the first layer's own inputs."""

    def __init__(self, model: Network, features: Sequence[Sequence[int]]) -> None:
        self.model, self.features = model, features
        self.columns: Ints = np.concatenate(features)
        self.feature_of: Ints = np.repeat(np.arange(len(features)), list(map(len, features)))
        inputs, count = model.inputs, len(model.read)
        self.input_of: Ints = np.zeros(count, np.int64)
        self.input_of[inputs.column] = np.arange(len(inputs.column))
        alone = np.bincount(inputs.column, minlength=count) == 1
        self.bare: Bools = alone & inputs.bare[self.input_of] & model.smooth
        self.entry = np.ascontiguousarray(model.layers[0].weights[:, self.input_of[self.columns]])

    def straight(self, row: Floats, low: Floats, high: Floats) -> Bools:
        """By column: whether the first layer moves along one line, evenly, between these ends."""
        if self.bare.all():
            return self.bare
        grid, even = self.model.grid, self.model.smooth & ~self.model.first.curved
        cell = grid.locate(row[None])[0]
        within: Bools = (grid.low[cell] <= low) & (high <= grid.high[cell])
        return self.bare | (even & within)


class Atoms:
    """Those of each feature lie together. A held feature has all of its atoms at `home`.

    With `prices`, a move up and a move down are separate atoms, so that the price is linear.
    """

    def __init__(self, layout: Layout, row: Floats, box: Box, prices: Prices | None = None) -> None:
        self.layout, self.row, self.box, self._prices = layout, row, box, prices
        model, columns = layout.model, layout.columns
        low, high = box.ends()
        simple = ~box.missing & box.holds(row) & layout.straight(row, low, high)
        simple[[*box.listed, *(column for own, _ in box.joint for column in own.tolist())]] = False
        inputs = model.inputs.all(row[None])[0]
        self._size, self._cancelled = np.abs(inputs), np.zeros(len(inputs))
        bare = simple & layout.bare
        self._size[layout.input_of[bare]] = np.maximum(-low, high)[bare]
        self.plain = simple[columns]
        own = columns[self.plain]
        self.column, feature = own, layout.feature_of[self.plain]
        self.lo, self.hi = (low - row)[own], (high - row)[own]
        self.whole, self.kind = box.whole[own], np.zeros(len(own), np.int8)
        self.home, self.price = np.zeros((2, len(own)))
        self.entry = layout.entry if self.plain.all() else layout.entry.compress(self.plain, 1)
        if (scaled := simple & ~bare).any():
            self._rescale(scaled, low, high)
        if prices is not None:
            feature = self._both_ways(feature, prices)
        self.pieces: dict[int, Piece] = {}  # by the atom that selects each
        if not self.plain.all():
            feature = self._add_groups(feature)
        self.starts: Ints = np.searchsorted(feature, np.arange(len(layout.features) + 1))
        self.feature: Ints = feature
        self._ends = self.lo, self.hi
        first = model.layers[0]
        self.bias: Floats = first.weights @ inputs + first.bias
        drift = _SCALER_ROUNDINGS * model.roundoff * self._cancelled
        reach = np.tile(self._size + drift, (2, 1))
        reach[:, layout.input_of[bare]] = np.maximum([-low[bare], high[bare]], 0.0)
        # The little more covers moves that are measured from the row, and not from zero.
        more = first.size @ (2.0**-44 * self._size + drift) + 2.0**-44 * first.size_bias
        self.error: Floats = model.first_error(*reach) + more

    def _rescale(self, scaled: Bools, low: Floats, high: Floats) -> None:
        """For columns that reach the first layer along one line, as through a scaler."""
        model, ends = self.layout.model, np.where(scaled, [low, high], self.row)
        fed = np.flatnonzero(scaled[model.inputs.column])
        columns, values = model.inputs.column[fed], model.inputs.all(ends)[:, fed]
        slopes = self._slopes(fed, *ends[:, columns], *values)
        self._size[fed] = np.abs(values).max(axis=0)
        atom_of = np.zeros(len(scaled), np.int64)
        atom_of[self.column] = np.arange(len(self.column))
        self.entry = self.entry * ~scaled[self.column]
        np.add.at(self.entry.T, atom_of[columns], (model.layers[0].weights[:, fed] * slopes).T)

    def _slopes(
        self, fed: Ints, near: Floats, far: Floats, at_near: Floats, at_far: Floats
    ) -> Floats:
        """Of these inputs. In `x * slope + shift`, a product far larger than the sum is rounded."""
        slopes = (at_far - at_near) / np.where(far == near, 1.0, far - near)
        products = np.abs(slopes) * np.maximum(np.abs(near), np.abs(far))
        self._cancelled[fed] = np.maximum(self._cancelled[fed], products)
        return np.asarray(slopes)

    def _both_ways(self, feature: Ints, prices: Prices) -> Ints:
        self.whole, self.kind = self.whole.repeat(2), self.kind.repeat(2)
        self.home = self.home.repeat(2)
        self.lo, self.hi = np.outer(self.lo, [1, 0]).ravel(), np.outer(self.hi, [0, 1]).ravel()
        self.price = np.outer(prices.per_unit[self.column], [-1, 1]).ravel()
        self.entry = self.entry.repeat(2, axis=1)
        return feature.repeat(2)

    def afford(self, price: float) -> None:
        """Leave each atom only the moves that cost no more than this by themselves."""
        with np.errstate(divide="ignore", over="ignore"):
            reach = price * (1 + 2.0**-40) / np.abs(self.price)
        reach = np.where(self.whole, np.floor(reach), reach)
        self.lo, self.hi = np.maximum(self._ends[0], -reach), np.minimum(self._ends[1], reach)

    def _add_groups(self, feature: Ints) -> Ints:
        layout, box = self.layout, self.box
        groups = {int(own[0]): group for group, (own, _) in enumerate(box.joint)}
        within = {column for own, _ in box.joint for column in own[1:].tolist()}
        ends = layout.model.grid.ends(box)
        rows: list[tuple[float, ...]] = []
        vectors, pieces = [self.entry.T], {}
        for column, member in zip(
            layout.columns[~self.plain].tolist(),
            layout.feature_of[~self.plain].tolist(),
            strict=True,
        ):
            if column in within:
                continue
            own = (
                self._combinations(groups[column])
                if column in groups
                else self._pieces(column, ends)
            )
            start, stop = self._terms(own)
            for i, piece in enumerate(own):
                pieces[len(feature) + len(rows)] = piece
                price, slope = self._price(piece)
                rows.append((member, CHOICE if i else FIRST_CHOICE, 1, 0, 1, not i, price))
                vectors.append(start[i : i + 1] - start[0])
                if (length := abs(piece.far - piece.near[0])) > 0:
                    rows.append((member, ALONG, piece.whole, 0, length, 0, slope))
                    vectors.append((stop[i : i + 1] - start[i]) / length)
        columns = np.array(rows).T
        feature = np.concatenate([feature, columns[0].astype(np.int64)])
        order = np.argsort(feature, kind="stable")
        for name, more in zip(
            ("kind", "whole", "lo", "hi", "home", "price"), columns[1:], strict=True
        ):
            array = getattr(self, name)
            setattr(self, name, np.concatenate([array, more.astype(array.dtype)])[order])
        self.entry = np.ascontiguousarray(np.concatenate(vectors)[order].T)
        place = np.argsort(order).tolist()
        self.pieces = {place[atom]: piece for atom, piece in pieces.items()}
        return feature[order]

    def _combinations(self, group: int) -> list[Piece]:
        columns, combinations = self.box.joint[group]
        every = [self.row[columns], *combinations[self.box.moves(group, self.row)]]
        return [Piece(columns, values, np.nan, True, False) for values in every]

    def _pieces(self, column: int, ends: tuple[Floats, Floats]) -> list[Piece]:
        """The row's own value first. A stretch runs away from that, so its price only rises."""
        box, model, value, columns = (
            self.box,
            self.layout.model,
            self.row[column],
            np.array([column]),
        )
        whole, curved = bool(box.whole[column]), bool(model.first.curved[column])
        cells = slice(model.grid.first[column], model.grid.missing[column])
        stretches = [(value, value)] + [(np.nan, np.nan)] * bool(
            box.missing[column] and value == value
        )
        if column in box.listed:
            stretches += [(number, number) for number in box.numbers(column) if number != value]
        for low, high in (
            () if column in box.listed else zip(ends[0][cells], ends[1][cells], strict=True)
        ):
            if low <= value <= high:
                starts = (np.floor(value), np.ceil(value)) if whole else (value, value)
                stretches += [
                    own for own in zip(starts, (low, high), strict=True) if own[1] != value
                ]
            elif low <= high:
                stretches.append((high, low) if high < value else (low, high))
        pieces = []
        for near, far in stretches:
            if curved and whole and 0 < abs(far - near) <= _MOST_LISTED:
                numbers = np.arange(min(near, far), max(near, far) + 1)
                pieces += [Piece(columns, np.array([n]), n, True, False) for n in numbers]
            else:
                far = far if model.smooth[column] else near
                pieces.append(Piece(columns, np.array([near]), far, whole and not curved, curved))
        return pieces

    def _terms(self, pieces: list[Piece]) -> tuple[Floats, Floats]:
        """What the near and the far end of each piece add to the first layer."""
        model, columns = self.layout.model, pieces[0].columns
        near = np.array([piece.near for piece in pieces])
        far = (
            near
            if len(columns) > 1
            else np.array([[p.near[0] if p.far != p.far else p.far] for p in pieces])
        )
        total = np.zeros((2 * len(pieces), len(model.layers[0].bias)))
        for column, numbers in zip(columns.tolist(), np.vstack([near, far]).T, strict=True):
            own, values = model.inputs.column == column, model.inputs.of(column, numbers)
            if own.any():
                total += values @ model.layers[0].weights[:, own].T
                self._size[own] = np.abs(values).max(axis=0)
            for i, piece in enumerate(pieces):
                if not piece.curved and abs(piece.far - piece.near[0]) > 0:
                    ends = near[i], far[i], values[i], values[len(pieces) + i]
                    self._slopes(np.flatnonzero(own), *ends)
        return total[: len(pieces)], total[len(pieces) :]

    def _price(self, piece: Piece) -> tuple[float, float]:
        """Of its near end, and of each unit along it. Along a curve only the first is sure."""
        if self._prices is None:
            return 0.0, 0.0
        old = self.row[piece.columns]
        price = float(self._prices.of(piece.columns, old, piece.near).sum())
        if piece.curved or np.isnan(old[0] + piece.far):
            return price, 0.0
        return price, float(np.nan_to_num(self._prices.per_unit[piece.columns[0]]))

    def rows_at(self, points: Floats) -> Floats:
        """The rows for points (count, atoms), kept within the box."""
        rows, plain = np.tile(self.row, (len(points), 1)), self.kind == PLAIN
        own, box = self.column, self.box
        moves = points[:, plain]
        moves = moves if self._prices is None else moves[:, ::2] + moves[:, 1::2]
        rows[:, own] = np.clip(self.row[own] + moves, box.low[own], box.high[own])
        for atom, piece in self.pieces.items():
            for i in np.flatnonzero(points[:, atom] > 0.5).tolist():
                rows[i, piece.columns] = piece.near
                if abs(piece.far - piece.near[0]) > 0:
                    rows[i, piece.columns[0]] = self._along(piece, points[i, atom + 1])
        return rows

    def _along(self, piece: Piece, distance: float) -> float:
        near, column = piece.near.item(0), piece.columns.item(0)
        length = abs(piece.far - near)
        if not piece.curved:
            return piece.far if distance >= length else near + np.sign(piece.far - near) * distance
        low, high = near, piece.far
        ends = self.layout.model.first.terms(column, np.array([low, high]))
        unit = int(np.abs(ends[1] - ends[0]).argmax())
        # The atom is even in the curve's value.
        for _ in range(4 if ends[1, unit] != ends[0, unit] else 0):
            numbers = np.linspace(low, high, 257)
            terms = self.layout.model.first.terms(column, numbers)[:, unit]
            shares = (terms - ends[0, unit]) / (ends[1, unit] - ends[0, unit])
            step = min(max(int(shares.searchsorted(distance / length)), 1), 256)
            low, high = numbers[step - 1], numbers[step]
        return float(np.round(high) if self.box.whole[column] else high if distance else near)
