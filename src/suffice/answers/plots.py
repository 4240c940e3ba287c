"""Which plot suits an answer, and the plain values for it."""

from __future__ import annotations

import math
import reprlib
from typing import TYPE_CHECKING, Any

import numpy as np

from suffice.answers import tracked
from suffice.answers.wording import label
from suffice.arrays import Floats, Ints
from suffice.columns.patches import lengths
from suffice.errors import BadInput
from suffice.pictures import bars, images
from suffice.pictures.canvas import Caption

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from suffice.answers.answer import Answer
    from suffice.answers.contrast import Contrast
    from suffice.answers.reason import Reason
    from suffice.answers.roles import Roles
    from suffice.answers.share import Share
    from suffice.answers.verdict import Verdict


def nothing_to_draw(answer: Answer, lack: str) -> BadInput:
    return BadInput(f"This {type(answer).__name__} has no {lack} to draw. Print it instead.")


def reason(answer: Reason, shape: Any, ax: Axes | None) -> Axes:
    if not answer.conditions or answer.numbers is None:
        raise nothing_to_draw(answer, "conditions on a row")
    if (grid := _pixels(answer, shape)) is None:
        own = tracked.of_reason(answer)
        return bars.draw_tracks(own.tracks, caption(answer, own.rest), "in the reason", ax)
    held = np.array([name in answer.conditions for name in answer.domain])
    return images.draw_held(answer.numbers, held, grid, caption(answer), ax)


def contrast(answer: Contrast, shape: Any, ax: Axes | None) -> Axes:
    if not answer.changes or answer.changed is None or answer.numbers is None:
        raise nothing_to_draw(answer, "changed row")
    own = tracked.of_changes(answer, answer.changes, answer.conditions)
    return _change(answer, own, [answer.numbers, answer.changed.numbers], shape, ax)


def verdict(answer: Verdict, shape: Any, ax: Axes | None) -> Axes:
    if not (changes := tracked.witness_changes(answer)):
        raise nothing_to_draw(answer, "pair of rows")
    pair = [one.numbers for one in answer.shown]
    if answer.changed is not None and answer.numbers is not None:
        pair = [answer.numbers, answer.changed.numbers]
    return _change(answer, tracked.of_changes(answer, changes), pair, shape, ax)


def share(answer: Share, ax: Axes | None) -> Axes:
    return bars.draw_share(float(answer.lower), float(answer.upper), caption(answer), ax)


def roles(answer: Roles, ax: Axes | None) -> Axes:
    statuses = "necessary", "relevant", "redundant", "undecided"
    kinds = {status: [label(name) for name in answer.having(status)] for status in statuses}
    return bars.draw_sorted(kinds, caption(answer), ax)


def _change(
    answer: Answer, own: tracked.Tracked, pair: list[Floats], shape: Any, ax: Axes | None
) -> Axes:
    if (grid := _pixels(answer, shape)) is None:
        return bars.draw_tracks(own.tracks, caption(answer, own.rest), "proved to flip", ax)
    return images.draw_change(pair[0], pair[1], grid, caption(answer), ax)


def caption(answer: Answer, rest: str = "") -> Caption:
    """The answer's own words, without its lists of columns."""
    title, *others = (line for line in str(answer).split("\n") if not line.startswith("  "))
    title = title.replace("Claim:", f"{answer.status.capitalize()}:", title.startswith("Claim:"))
    told = " ".join(others).replace(": and ", ", and ")
    return Caption(title.removesuffix(":"), f"{rest} {told.replace('change:', 'change.')}".strip())


def _pixels(answer: Answer, shape: Any) -> Ints | None:
    """None where the row is not an image."""
    schema = answer.domain.schema
    if shape is None:
        return None if schema.layout.shape is None else images.pixels(schema.layout.shape)
    axes, count = lengths(shape), len(schema.names)
    if math.prod(axes) != count or (grid := images.pixels(axes)) is None:
        raise BadInput(
            f"shape is {reprlib.repr(shape)}. Give that of one image of {count} values: its height "
            "and width, with up to 4 channels at one end."
        )
    return grid
