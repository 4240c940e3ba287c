"""The mean and variance of a sum in a box, the bounds that follow, and where to split.

A sum is its highest value plus a *term* for each other leaf. Its variance is that of each variable
alone, which one sweep over the slots gives, plus the covariances of terms that share two or more.

Chances are taken from `Path.before`, which is exactly a measure, and one very near the true one.
"""

from __future__ import annotations

from typing import Any

from suffice.engines.ensemble.counting.kernel.boxes import (
    chance_within,
    run_count,
    run_within,
    slots_within,
)
from suffice.engines.ensemble.counting.kernel.histogram import convolve, most_across
from suffice.engines.ensemble.counting.kernel.state import BINS, Path, Problem, Scratch
from suffice.jit import step

MOST_PAIRED = 2048  # With more live leaves than this, a variance costs more than a split.
_NEGLIGIBLE = 2.0**-60  # A rarer leaf is left out, and its chance is added to the bounds.
_ROUNDING = 2.0**-48  # covers one operation, on numbers up to four times the scale
_NO_VARIANCE = 1e200
# A histogram absorbs single variables. So once few terms interact, cuts are chosen to remove those.
_FEW_TERMS = 80.0
_MOSTLY_ALONE = 0.3  # of the variance: with more interaction than this, a histogram does not pay


@step
def _read_needs(problem: Problem, path: Path, scratch: Scratch, leaf: Any) -> tuple[int, float]:
    """List those that the box does not imply: how many they are, and the leaf's chance."""
    count, chance = 0, 1.0
    for k in range(leaf.first, leaf.last):
        need = problem.needs[k]
        low, high = path.box[need.variable, 0], path.box[need.variable, 1]
        if slots_within(problem, need, low, high) < high - low:
            own = chance_within(problem, path, need, low, high)
            scratch.active[count], scratch.chances[count] = k, own
            count, chance = count + 1, chance * own
    return count, chance


@step
def _spread(
    problem: Problem, path: Path, scratch: Scratch, count: int, value: float, weight: float
) -> None:
    """Add a term to the mean given each of its variables, and mark where it starts and ends."""
    for i in range(count):
        need = problem.needs[scratch.active[i]]
        low, high = path.box[need.variable, 0], path.box[need.variable, 1]
        given = weight / scratch.chances[i] if weight else 0.0
        tangle = weight * (1 - scratch.chances[i]) * (value - given)
        scratch.touched[need.variable] = True
        scratch.centre[need.variable] += weight
        for run in range(run_count(need)):
            start, end = run_within(problem, need, run, low, high)
            if start < end:
                scratch.jump[start] += given
                scratch.jump[end] -= given
                scratch.tangle[start] += tangle
                scratch.tangle[end] += tangle
                scratch.is_cut[start] = scratch.is_cut[end] = True


@step
def _chance_of_both(problem: Problem, path: Path, need: Any, other: Any) -> float:
    low, high, chance = path.box[need.variable, 0], path.box[need.variable, 1], 0.0
    for run in range(run_count(need)):
        start, end = run_within(problem, need, run, low, high)
        chance += chance_within(problem, path, other, start, end)
    return chance


@step
def _interaction(
    problem: Problem, path: Path, scratch: Scratch, count: int, term: int, weight: float
) -> tuple[float, int]:
    """What a term adds to the variance beyond single variables, and the work that this took.

    With a ratio `r = P(both) / (P(one) P(other))` for each shared variable, two terms add their
    weights times `prod(r) - 1 - sum(r - 1)`, which telescopes.
    """
    own, total, work = scratch.terms[term], 0.0, 0
    own.weight, own.against = weight / 2, -1  # It meets itself once, and the others twice.
    for i in range(count):
        need = problem.needs[scratch.active[i]]
        low, high = path.box[need.variable, 0], path.box[need.variable, 1]
        first = problem.variable_entries[need.variable]
        last = first + scratch.filled[need.variable]
        scratch.filled[need.variable] += 1
        new, inverse = scratch.entries[last], 1 / scratch.chances[i]
        start, end = path.before[max(low, need.low)], path.before[min(high, need.high)]
        if need.first != need.last:
            start = -1.0  # It has gaps.
        new.low, new.high, new.inverse = start, end, inverse
        new.term, new.need = term, scratch.active[i]
        for at in range(first, last + 1):
            entry = scratch.entries[at]
            both = max(0.0, min(end, entry.high) - max(start, entry.low))
            if min(start, entry.low) < 0:
                both = _chance_of_both(problem, path, need, problem.needs[entry.need])
                work += 2 * run_count(need) * run_count(problem.needs[entry.need])
            other, ratio = scratch.terms[entry.term], both * inverse * entry.inverse
            so_far = other.ratio if other.against == term else 1.0
            total += other.weight * (ratio - 1) * (so_far - 1)
            other.ratio, other.against = so_far * ratio, term
        work += last - first
    own.weight = weight
    return 2 * weight * total, work


@step
def _sweep(path: Path, scratch: Scratch, untangling: float) -> tuple[float, int, int, int, int]:
    """List the parts. Their variance and number; the best variable and cut; the slots passed."""
    variance, parts, pieces, best, chosen, cut, slots = 0.0, 0, 0, -1.0, -1, -1, 0
    for variable in range(len(path.box)):
        if not scratch.touched[variable]:
            continue
        low, high = path.box[variable, 0], path.box[variable, 1]
        offset, moment, previous = scratch.jump[low] - scratch.centre[variable], 0.0, 0.0
        scratch.jump[low], scratch.is_cut[low], scratch.is_cut[high] = 0.0, False, True
        part = scratch.parts[parts]
        part.least, part.most, scratch.tangle[low] = offset, offset, 0.0
        for edge in range(low + 1, high + 1):
            if scratch.is_cut[edge]:
                below, piece = path.before[edge], scratch.pieces[pieces]
                piece.offset, piece.chance, pieces = offset, below - previous, pieces + 1
                part.least, part.most = min(part.least, offset), max(part.most, offset)
                variance += offset * offset * piece.chance
                moment += offset * piece.chance
                removed = moment * moment / (below * (1 - below) + 1e-12)
                removed += untangling * abs(scratch.tangle[edge])
                if edge < high and removed > best:
                    best, chosen, cut = removed, variable, edge
                offset, previous = offset + scratch.jump[edge], below
                scratch.jump[edge], scratch.tangle[edge], scratch.is_cut[edge] = 0.0, 0.0, False
        scratch.touched[variable], scratch.centre[variable] = False, 0.0
        scratch.filled[variable] = 0
        part.last, parts, slots = pieces, parts + 1, slots + high - low
    return variance, parts, chosen, cut, slots


@step
def _tail(distance: float, variance: float, room: float) -> float:
    """Bounds the chance of lying `distance` past the mean, with only `room` on its other side."""
    if distance <= 0:
        return 1.0
    cantelli, markov = variance / (variance + distance * distance), room / (room + distance)
    return min(cantelli, markov)


@step
def weigh_sum(
    problem: Problem, path: Path, scratch: Scratch, own: int, first: int, last: int
) -> tuple[float, float, int, int, int]:
    """Bounds on the chance that this sum meets the goal; a variable and cut; the work done."""
    paired, tree, highest = last - first <= MOST_PAIRED, -1, problem.leaves[0]
    mean, scale, variance, terms, operations, widest, work = 0.0, 0.0, 0.0, 0, 64, 1, 0
    for at in range(last - 1, first - 1, -1):
        leaf = problem.leaves[path.live[at]]
        if leaf.tree != tree:
            tree, highest = leaf.tree, leaf
        if leaf.kind == highest.kind:
            continue
        count, chance = _read_needs(problem, path, scratch, leaf)
        value = float(leaf.value - highest.value)
        weight = value * chance if chance > _NEGLIGIBLE else 0.0
        mean, scale = mean + weight, scale - value
        operations, widest = operations + 2 * count, max(widest, count)
        _spread(problem, path, scratch, count, value, weight)
        if paired and count > 1 and weight != 0:
            more, pairs = _interaction(problem, path, scratch, count, terms, weight)
            variance, terms, work = variance + more, terms + 1, work + pairs
    untangling = (_FEW_TERMS / terms) ** 2 if terms else 0.0
    alone, parts, variable, cut, slots = _sweep(path, scratch, untangling)

    # No partial sum above is beyond `widest` times the scale, or times its square.
    error = _ROUNDING * (operations + slots + BINS + len(problem.runs)) * (widest + 1)
    together = max(variance, 0.0) + error * scale * scale if paired else _NO_VARIANCE
    low, high, most = mean - error * scale, mean + error * scale, scratch.most[own]
    safe, sure = float(problem.limit[own] - most), float(problem.sure[own] - most)
    may = _tail(low - safe, alone + together, -low)
    may_not = _tail(sure - high, alone + together, high - float(scratch.least[own] - most))
    if together < _MOSTLY_ALONE * alone and 2 * parts < BINS:
        spread = 0.0
        for i in range(parts):
            spread += scratch.parts[i].most - scratch.parts[i].least
        width = (spread + error * scale) / (BINS - 1 - parts)  # Each part may round up a bin.
        bins, origin, rounding = convolve(scratch, parts, width)
        rest, top = together + abs(rounding), origin + width * (len(bins) - 1)
        may = min(may, most_across(bins, False, low + origin - safe, width, rest))
        may_not = min(may_not, most_across(bins, True, sure - high - top, width, rest))
        work += BINS * (2 + scratch.parts[parts - 1].last // 16)
    return 1 - may_not - error, may + error, variable, cut, work + 8 * operations + slots
