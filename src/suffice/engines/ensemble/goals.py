"""The kernel's `Goals`, from nested lists."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Ints
from suffice.engines.ensemble.kernel.state import PRICE, Goals
from suffice.engines.ensemble.layout import starts


class Curve(NamedTuple):
    origin: int
    shift: int
    steps: Ints
    off: int  # how far its input may be from the truth


class Term(NamedTuple):
    blocks: list[int]
    extra: int = -1
    curve: Curve | None = None


class Sum(NamedTuple):
    terms: list[Term]
    limit: int
    sure: int


def flatten(options: list[list[Sum]]) -> Goals:
    sums = [one for option in options for one in option]
    terms = [term for one in sums for term in one.terms]
    used = [
        sorted({b for one in own for term in one.terms for b in term.blocks}) for own in options
    ]
    lists = [term.blocks for term in terms] + used
    ranges = starts([len(blocks) for blocks in lists])
    curves = [term.curve for term in terms if term.curve]
    number = iter(range(len(curves)))
    details = [(t.extra, next(number), t.curve.off) if t.curve else (t.extra, -1, 0) for t in terms]
    return Goals(
        option_sums=starts([len(option) for option in options]),
        option_blocks=ranges[len(terms) :],
        sum_terms=starts([len(one.terms) for one in sums]),
        term_blocks=ranges[: len(terms) + 1],
        blocks=np.array([block for blocks in lists for block in blocks], np.uint32),
        term=np.array(details, np.int64),
        curve=np.array([curve[:2] for curve in curves] or [(0, 0)], np.int64),
        steps=np.array([curve.steps for curve in curves] if curves else [[[0], [0]]], np.int64),
        limit=np.array([one.limit for one in sums], np.int64),
        sure=np.array([one.sure for one in sums], np.int64),
    )


def priced(options: list[list[Sum]]) -> Goals:
    """Each option with a limit on the price as its first sum, which the caller sets."""
    return flatten([[Sum([Term([], PRICE)], 0, 0), *option] for option in options])
