"""Whether one column can change a class, by a mixed-integer program over two inputs, on HiGHS.

The encoding is the usual one for tree ensembles: a binary for each split value, and a share for
each leaf. The two inputs have all other columns in common, and every tree that does not split on
the column. A lead below `LEAD` counts as a tie, so its proofs are weaker than ours.
"""

from __future__ import annotations

import time
from collections import defaultdict
from itertools import combinations, pairwise
from typing import Any

import highspy
import numpy as np
from scipy.sparse import csr_array

from benchmarks.veritas_peer import Tree, read_trees

LEAD = 1e-4


def _leaves_below(tree: Tree) -> dict[int, list[int]]:
    left, right, order, below = tree[0], tree[1], [0], {}
    for node in order:
        order += [left[node], right[node]] if left[node] >= 0 else []
    for node in reversed(order):
        below[node] = below[left[node]] + below[right[node]] if left[node] >= 0 else [node]
    return below


class _Program:
    def __init__(self, trees: list[Tree], below: list[dict[int, list[int]]], column: int) -> None:
        self._number: dict[Any, int] = defaultdict(lambda: len(self._number))
        self._rows: list[tuple[list[int], list[float], float, float]] = []
        self._column, leaves = column, [[], []]
        for t, (tree, own) in enumerate(zip(trees, below, strict=True)):
            splits = [node for node in own if tree[0][node] >= 0]
            shared = all(tree[2][node] != column for node in splits)
            for copy in (0,) if shared else (0, 1):
                share = {leaf: self._number["leaf", t, copy, leaf] for leaf in own[0]}
                self._add_tree(tree, own, splits, share, copy)
                for user in (0, 1) if shared else (copy,):
                    leaves[user] += [(number, tree[4][leaf]) for leaf, number in share.items()]
        self.tests = sorted(key for key in self._number if key[0] == "below")
        for a, b in pairwise(self.tests):
            if a[1:3] == b[1:3]:
                self._rows.append(([self._number[a], self._number[b]], [1, -1], -np.inf, 0))
        self.scores = np.zeros((2, len(trees[0][4][0]), len(self._number)))
        for copy, own in enumerate(leaves):
            self.scores[copy][:, [number for number, _ in own]] = np.transpose([v for _, v in own])

    def _add_tree(self, tree: Tree, below: Any, splits: list[int], share: Any, copy: int) -> None:
        left, right, feature, split, _ = tree
        self._rows.append((list(share.values()), [1] * len(share), 1, 1))
        for node in splits:
            at = int(feature[node])
            test = self._number["below", at, copy * (at == self._column), float(split[node])]
            for side, sign, most in (left, -1, 0), (right, 1, 1):
                own = [share[leaf] for leaf in below[side[node]]]
                self._rows.append(([*own, test], [1] * len(own) + [sign], -np.inf, most))

    def solve(self, leads: Any, least: Any, seconds: float) -> Any:
        """The tests' values where `leads` reach `least`; False if nowhere, None if time ran out."""
        solver, count = highspy.Highs(), len(self._number)
        for option in ("output_flag", False), ("threads", 1), ("time_limit", seconds):
            solver.setOptionValue(*option)
        solver.addVars(count, np.zeros(count), np.ones(count))
        tests = np.array([self._number[key] for key in self.tests], np.int32)
        solver.changeColsIntegrality(len(tests), tests, np.ones(len(tests), np.uint8))
        columns, weights, low, high = zip(*self._rows, strict=True)
        starts = np.cumsum([0, *map(len, columns)])
        entries = starts[-1], starts[:-1], np.concatenate(columns), np.concatenate(weights)
        solver.addRows(len(low), np.array(low, float), np.array(high, float), *entries)
        more = csr_array(np.array(leads))
        entries = more.nnz, more.indptr[:-1], more.indices, more.data
        solver.addRows(len(least), np.array(least), np.full(len(least), np.inf), *entries)
        solver.run()
        if solver.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            return np.array(solver.getSolution().col_value)[tests] > 0.5
        return False if solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible else None


class MilpPeer:
    """For the models of `VeritasPeer`, over all finite numbers."""

    def __init__(self, model: Any) -> None:
        self.model, self._trees = model, read_trees(model)
        self._below = [_leaves_below(tree) for tree in self._trees]
        self.used = {
            int(tree[2][node])
            for tree, below in zip(self._trees, self._below, strict=True)
            for node in below
            if tree[0][node] >= 0
        }
        self._base = np.zeros(len(model.classes_))
        if type(model).__module__.startswith("xgboost"):
            margin = model.predict(np.zeros((1, model.n_features_in_)), output_margin=True)
            self._base = np.append([0.0] * (len(self._base) == 2), margin)
            for left, right, _, split, scores in self._trees:
                node = 0
                while left[node] >= 0:
                    node = left[node] if split[node] > 0 else right[node]
                self._base -= scores[node]

    def matters(self, column: int, seconds: float) -> bool | None:
        """None if that many CPU seconds did not settle it."""
        deadline, answer = time.process_time() + seconds, False
        program, classes = _Program(self._trees, self._below, column), range(len(self._base))
        for pair in combinations(classes, 2):
            scores, leads, least = program.scores, [], []
            for copy, label in enumerate(pair):
                for rival in set(classes) - {label}:
                    leads.append(scores[copy, label] - scores[copy, rival])
                    least.append(LEAD * (rival < label) + self._base[rival] - self._base[label])
            # Implied, but the shared trees cancel in it.
            leads.append(np.subtract(*(scores[0] - scores[1])[list(pair)]))
            least.append(LEAD)
            found = None
            while found is None and (left := deadline - time.process_time()) > 0.05 * seconds:
                found = program.solve(leads, least, left)  # HiGHS counts wall time: retry
            if found is not None and found is not False and self._flips(program, column, found):
                return True
            answer = answer if found is False else None
        return answer

    def _flips(self, program: _Program, column: int, is_below: Any) -> bool:
        rows = np.full((2, self.model.n_features_in_), -1e30)
        for (_, at, copy, split), below in zip(program.tests, is_below, strict=True):
            if not below:
                rows[copy if at == column else slice(None), at] = split
        return len(set(self.model.predict(rows).tolist())) > 1
