"""The check as a big-M mixed-integer program, on HiGHS."""

import highspy
import numpy as np

from benchmarks.network_peers.recipe import Peer, intervals
from benchmarks.network_workloads import Array, Layers


class HighsPeer(Peer):
    """One binary variable per ReLU whose sign the interval bounds leave open."""

    def _search(self, net: Layers, lower: Array, upper: Array, seconds: float) -> Array | bool:
        highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("threads", 1)
        highs.setOptionValue("mip_max_improving_sols", 1)  # any solution refutes
        highs.setOptionValue("time_limit", seconds)

        def column(low: float, high: float, integer: bool = False) -> int:
            highs.addVar(low, high)
            index = int(highs.getNumCol()) - 1
            if integer:
                highs.changeColIntegrality(index, highspy.HighsVarType.kInteger)
            return index

        def add(low: float, high: float, columns: list[int], *values: Array | float) -> None:
            highs.addRow(low, high, len(columns), columns, np.hstack(values))

        xs = [column(*ends, self.binary) for ends in zip(lower, upper, strict=True)]
        alive = np.ones(len(xs), dtype=bool)
        bounds = intervals(net, lower, upper)
        for (W, b), (lows, tops) in zip(net[:-1], bounds, strict=False):
            ys = []
            for j in np.flatnonzero(tops > 0):
                w, low, high = -W[j, alive], lows[j], tops[j]
                ys.append(y := column(max(low, 0), high))
                if low >= 0:
                    add(b[j], b[j], [*xs, y], w, 1)
                    continue
                on = column(0, 1, integer=True)
                add(b[j], np.inf, [*xs, y], w, 1)
                add(-np.inf, b[j] - low, [*xs, y, on], w, 1, -low)
                add(-np.inf, 0, [y, on], 1, -high)
            xs, alive = ys, tops > 0
        w, bias = net[-1][0][0, alive], net[-1][1][0]
        add(-np.inf, -bias, xs, w)
        highs.changeColsCost(len(xs), xs, w)
        highs.run()
        if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
            return True
        if highs.getInfo().primal_solution_status != highspy.kSolutionStatusFeasible:
            return False
        point = np.array(highs.getSolution().col_value[: len(lower)])
        return point.round() if self.binary else point
