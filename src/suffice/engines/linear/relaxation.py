"""The cheapest mixture of each column's candidates that satisfies some inequalities.

These are suggestions: the caller checks the point, and works out its bound from the multipliers.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Floats, Ints

_MOST_ROUNDS = 64
_CLEARANCE = 1e-8  # well above the solver's tolerance


class Mixture(NamedTuple):
    shares: Floats  # by candidate; those of one column add up to 1
    multipliers: Floats  # by inequality, none negative
    feasible: bool  # if not, the multipliers show why, and the shares come closest
    by_solver: bool = False


class Relaxation:
    """`owner` numbers each candidate's column, from 0 and rising. `values` is by inequality too."""

    def __init__(self, owner: Ints, cost: Floats, values: Floats, constant: Floats) -> None:
        self.owner, self.cost, self.values, self.constant = owner, cost, values, constant
        self.first = owner.searchsorted(np.arange(owner[-1] + 1))

    def least(self, numbers: Floats) -> Ints:
        """For each column, the candidate with the least number."""
        return np.lexsort((numbers, self.owner))[self.first]

    def solve(self, cheapest: bool) -> Mixture:
        start = self.least(self.cost)
        excess = self.constant + self.values[start].sum(axis=0)
        worst = int(excess.argmax())
        if excess[worst] <= 0:
            return Mixture(self._shares(start), np.zeros(len(excess)), True)
        mixture = self._for_one(worst, start)
        broken = self.constant + mixture.shares @ self.values > 0
        broken[worst] = False
        if mixture.feasible and broken.any():
            return self._for_all(start, excess, cheapest) or mixture
        return mixture

    def _shares(self, chosen: Ints) -> Floats:
        shares = np.zeros(len(self.cost))
        shares[chosen] = 1.0
        return shares

    def _for_one(self, inequality: int, short: Ints) -> Mixture:
        """Close in on the multiplier from a choice that falls short and one that is enough."""
        values, room = self.values[:, inequality], -self.constant[inequality]
        enough, unit = self.least(values), np.arange(len(self.constant)) == inequality
        if values[enough].sum() > room:
            return Mixture(self._shares(enough), 1.0 * unit, False)
        for _ in range(_MOST_ROUNDS):
            gains = values[short] - values[enough]
            price = max((self.cost[enough] - self.cost[short]).sum(), 0.0) / (gains.sum() or 1.0)
            chosen = self.least(self.cost + price * values)
            if chosen.tobytes() in (short.tobytes(), enough.tobytes()):
                break
            short, enough = (chosen, enough) if values[chosen].sum() > room else (short, chosen)
        gains = np.maximum(values[short] - values[enough], 0.0)
        wanted = values[short].sum() - room - np.append(0.0, gains.cumsum()[:-1])
        moved = np.clip(wanted, 0.0, gains) / np.where(gains > 0, gains, 1.0)
        shares = np.zeros(len(values))
        shares[short] = 1 - moved
        shares[enough] += moved
        return Mixture(shares, max(price, 0.0) * unit, True)

    def _for_all(self, start: Ints, excess: Floats, cheapest: bool) -> Mixture | None:
        from scipy.optimize import linprog
        from scipy.sparse import csr_array, hstack, vstack

        # Moves are measured from the start, and scaled so that a bound of 1e12 does no harm.
        count, scale = len(excess), excess.max()
        others = np.setdiff1d(np.arange(len(self.cost)), start)
        owner = self.owner[others]
        moves = (self.values[others] - self.values[start[owner]]) / scale
        length = np.maximum(np.abs(moves).max(axis=1), 1.0)
        cost = (self.cost[others] - self.cost[start[owner]]) / length
        unit = float(np.median(cost)) or float(cost.max()) or 1.0
        one_each = csr_array((1 / length, (owner, np.arange(len(owner)))), (len(start), len(owner)))
        shortfall = csr_array(-1.0 * (np.arange(count + len(start)) < count)[:, None])
        rows = hstack([vstack([csr_array(moves.T / length), one_each]), shortfall])
        room = np.append(-excess / scale - _CLEARANCE, np.ones(len(start)))
        # Without a cost, or if nothing is feasible, go as deep into the goal as can be.
        deepest = np.append(0 * cost, 1.0), (-1, None)
        for aim, depth in [(np.append(cost / unit, 0.0), (0, 0))] * cheapest + [deepest]:
            bounds = [(0, None)] * len(cost) + [depth]
            options = {"primal_feasibility_tolerance": 1e-10, "presolve": False}
            found = linprog(aim, rows, room, bounds=bounds, method="highs-ds", options=options)
            if found.status == 0:
                shares = np.zeros(len(self.cost))
                shares[others] = np.clip(found.x[:-1] / length, 0.0, 1.0)
                shares[start] = np.maximum(1 - np.add.reduceat(shares, self.first), 0.0)
                shares /= np.add.reduceat(shares, self.first)[self.owner]
                multipliers = np.maximum(-found.ineqlin.marginals[:count], 0.0) * unit / scale
                return Mixture(shares, multipliers, bool(found.x[-1] <= 0), True)
        return None
