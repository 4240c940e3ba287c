"""The box that is left when some features are held and the others free."""

from __future__ import annotations

from suffice.engines.ensemble.kernel.boxes import (
    kill,
    span_of,
)
from suffice.engines.ensemble.kernel.state import (
    Frame,
    Pack,
    Space,
)
from suffice.jit import package_kernel, signed, step


@step
def mask_row(frame: Frame, node: int) -> int:
    features = len(frame.held)
    return node if node < features or frame.held[node - features] else 0


@step
def _join(frame: Frame, node: int) -> None:
    left, right = (
        frame.cover[mask_row(frame, 2 * node)],
        frame.cover[mask_row(frame, 2 * node + 1)],
    )
    both = frame.cover[node]
    for word in range(len(both)):
        both[word] = left[word] & right[word]


@step
def _set_state(space: Space, frame: Frame, feature: int, held: bool) -> None:
    frame.held[feature], axes, row = held, len(frame.root) // 2, 1 if held else 0
    for variable in range(space.feature_variables[feature], space.feature_variables[feature + 1]):
        frame.state[variable] = row
        for axis in range(space.variable_axes[variable], space.variable_axes[variable + 1]):
            frame.root[axis] = frame.span[row, axis]
            frame.root[axes + axis] = frame.span[row, axes + axis]


@step
def toggle(space: Space, frame: Frame, feature: int) -> None:
    _set_state(space, frame, feature, not frame.held[feature])
    node = (len(frame.held) + feature) >> 1
    while node:
        _join(frame, node)
        node >>= 1


@step
def _measure(space: Space, frame: Frame, row: int, variable: int, first: int, last: int) -> None:
    """Set a variable's span in one state, from its allowed slots among `first` to `last`."""
    while not frame.allowed[row, first]:
        first += 1
    while not frame.allowed[row, last]:
        last -= 1
    count, begin, end = 0, space.variable_axes[variable], space.variable_axes[variable + 1]
    for slot in range(first, last + 1):
        count += frame.allowed[row, slot]
    tangled = first < last and (end > begin + 1 or count <= last - first)
    frame.tangled[row, variable] = tangled
    for axis in range(begin, end):
        low, high = len(space.axis_of), 0
        for slot in range(first, last + 1, 1 if tangled or first == last else last - first):
            if frame.allowed[row, slot]:
                level = signed(space.table[space.table_start[axis] + slot])
                low, high = min(low, level), max(high, level)
        frame.span[row, axis], frame.span[row, len(frame.root) // 2 + axis] = low, high


@package_kernel
def place(space: Space, pack: Pack, frame: Frame, only: int) -> None:
    """Derive the frame from `allowed[0]`, with every feature held at `home`, if `only` is -1.

    Otherwise hold that one feature anew, to its `allowed[1]`. No variable may be left no slot.
    """
    levels, features = len(space.axis_of), len(frame.held)
    if only < 0:
        for slot in range(frame.allowed.shape[1]):
            frame.allowed[1, slot] = False
        for slot in frame.home:
            frame.allowed[0, slot] = frame.allowed[1, slot] = True
    for feature in range(only, features if only < 0 else only + 1):
        row = 0 if feature < 0 else 1  # The free box comes first: each mask starts from it.
        mask = frame.cover[row * (features + feature)]
        source = frame.cover[0] if row else pack.everything
        for word in range(len(mask)):
            mask[word] = source[word]
        begin = space.feature_variables[feature if row else 0]
        for variable in range(begin, space.feature_variables[feature + 1 if row else features]):
            first = signed(space.variable_slots[variable])
            last = signed(space.variable_slots[variable + 1]) - 1
            if row and only < 0:
                first = last = frame.home[variable]
            _measure(space, frame, row, variable, first, last)
            for axis in range(space.variable_axes[variable], space.variable_axes[variable + 1]):
                whole = signed(space.axis_levels[axis]), signed(space.axis_levels[axis + 1])
                for block in range(len(pack.block_trees) - 1):
                    kill(pack, mask, block, levels, whole, span_of(frame.span[row], signed(axis)))
        if row:
            _set_state(space, frame, feature, row == 1)
    node = features - 1 if only < 0 else (features + only) >> 1
    while node:
        _join(frame, node)
        node = node - 1 if only < 0 else node >> 1
