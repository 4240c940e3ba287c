"""Sufficient and contrastive reasons with Veritas (dtai-veritas) as the oracle.

Veritas maximises an ensemble's output over a box; the loops around it are this
file's. Time limits are CPU seconds per call.
"""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
import veritas
from numpy.typing import NDArray
from scipy.optimize import LinearConstraint, milp

Row = NDArray[np.floating[Any]]
# Left child (-1 at a leaf), right child, feature, split ("x < split" goes left), class scores.
Tree = tuple[Any, Any, Any, Any, Any]
LIMIT = 10.0
BUDGET = 3  # search steps per feature where a reason need not be minimal


def _sklearn_trees(model: Any) -> Iterator[Tree]:
    for estimator in getattr(model, "estimators_", [model]):
        t = estimator.tree_
        near = t.threshold.astype(np.float32)
        split = np.where(near > t.threshold, near, np.nextafter(near, np.float32(np.inf)))
        yield t.children_left, t.children_right, t.feature, split, t.value[:, 0]


def _xgboost_trees(model: Any) -> Iterator[Tree]:
    dump = json.loads(model.get_booster().save_raw("json"))["learner"]["gradient_booster"]["model"]
    for t, group in zip(dump["trees"], dump["tree_info"], strict=True):
        split = np.array(t["split_conditions"], np.float32)
        scores = np.outer(split, np.eye(model.n_classes_)[group if model.n_classes_ > 2 else 1])
        yield t["left_children"], t["right_children"], t["split_indices"], split, scores


def _lightgbm_trees(model: Any) -> Iterator[Tree]:
    k = model.n_classes_
    for i, info in enumerate(model.booster_.dump_model()["tree_info"]):
        nodes, left = [info["tree_structure"]], []
        for node in nodes:
            left.append(len(nodes) if "threshold" in node else -1)
            nodes += [node[side] for side in ("left_child", "right_child") if side in node]
        feature = [n.get("split_feature", 0) for n in nodes]
        cut = np.array([n.get("threshold", 0.0) for n in nodes])
        zero = cut == np.float32(-1e-35)  # LightGBM reads this value as 0, which goes right
        split = np.where(zero, cut, np.nextafter(cut, np.inf))
        leaves = [n.get("leaf_value", 0.0) for n in nodes]
        scores = np.outer(leaves, np.eye(k)[i % k if k > 2 else 1])
        yield left, np.add(left, 1), feature, split, scores


def read_trees(model: Any) -> list[Tree]:
    read = {"sklearn": _sklearn_trees, "xgboost": _xgboost_trees, "lightgbm": _lightgbm_trees}
    return list(read[type(model).__module__.split(".")[0]](model))


def _addtree(trees: Iterable[Tree], classes: int) -> Any:
    ensemble = veritas.AddTree(classes, veritas.AddTreeType.REGR)
    for left, right, feature, split, scores in trees:
        tree = ensemble.add_tree()
        stack = [(0, tree.root())]
        while stack:
            i, node = stack.pop()
            if left[i] < 0:
                tree.set_leaf_values(node, np.array(scores[i], float))
            else:
                tree.split(node, int(feature[i]), float(split[i]))
                stack += [(right[i], tree.right(node)), (left[i], tree.left(node))]
    return ensemble


def _hit(masks: list[int], size: int, fuel: Iterator[int]) -> set[int] | None:
    """At most `size` bits that meet every mask; raises StopIteration when `fuel` runs out."""
    if not masks:
        return set()
    next(fuel)
    masks, covered, disjoint = sorted(masks, key=int.bit_count), 0, 0
    for mask in masks:
        if not mask & covered:
            covered, disjoint = covered | mask, disjoint + 1
    choices = reduce(int.__and__, masks) if size == 1 else masks[0]
    tried = 0
    while disjoint <= size and (bit := choices & -choices):
        rest = _hit([mask & ~tried for mask in masks if not mask & bit], size - 1, fuel)
        if rest is not None:
            return rest | {bit.bit_length() - 1}
        choices, tried = choices ^ bit, tried | bit
    return None


def _smallest_hitting_set(sets: Sequence[set[int]], bound: int, deadline: float) -> set[int]:
    """Branch and bound upwards from the lower `bound` while that is cheap, then HiGHS."""
    masks, fuel = [sum(1 << f for f in s) for s in sets], iter(range(1000))
    with suppress(StopIteration):
        while (found := _hit(masks, bound, fuel)) is None:
            bound += 1
        return found
    items = sorted(set().union(*sets))
    ones = np.ones(len(items))
    cover = LinearConstraint(np.array([[f in s for f in items] for s in sets], float), lb=1)
    while (left := deadline - time.process_time()) > 0:  # HiGHS counts wall time: retry
        result = milp(ones, constraints=cover, integrality=ones, options={"time_limit": left})
        if result.success and time.process_time() < deadline:
            return {f for f, chosen in zip(items, result.x, strict=True) if chosen > 0.5}
    raise TimeoutError


class VeritasPeer:
    """Explains a fitted scikit-learn tree or forest, XGBoost or LightGBM classifier.

    Splits are numeric and rows have no NaN. Each query returns None on time-out.
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        library, k = type(model).__module__.split(".")[0], len(model.classes_)
        self._dtype = np.float64 if library == "lightgbm" else np.float32
        self._scores = _addtree(read_trees(model), k)
        self._rounding = 0.0
        if library == "xgboost":
            self._rounding = 1e-4  # XGBoost sums in float32: predict decides margins this small
            zero = np.zeros((1, model.n_features_in_))
            margin = np.append([0.0] * (k == 2), model.predict(zero, output_margin=True))
            for c, base in enumerate(margin - self._scores.eval(zero)[0]):
                self._scores.set_base_score(c, base)
        self._leads = {
            (c, rival): self._scores.contrast_classes(rival, c)
            for c in range(k)
            for rival in range(k)
            if rival != c
        }
        self._used = set(self._scores.get_splits())
        self._order: list[int] = np.argsort(model.feature_importances_, kind="stable").tolist()
        self._config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
        self._config.stop_when_optimal = False
        self._config.stop_when_num_new_solutions_exceeds = 1
        # Every open state is focal, so the search runs depth-first towards any flip.
        self._config.focal_eps, self._config.max_focal_size = -1.0, 10**6

    def is_sufficient(
        self, row: Row, fixed: Iterable[int], time_limit: float = LIMIT
    ) -> bool | None:
        """Whether the class stays the same whatever the features outside `fixed` are."""
        try:
            return _Query(self, row, time_limit).flip(self._used & set(fixed)) is None
        except TimeoutError:
            return None

    def why(
        self, row: Row, order: Iterable[int] | None = None, time_limit: float = LIMIT
    ) -> list[int] | None:
        """A subset-minimal sufficient reason; `order` lists every feature, first dropped first."""
        query = _Query(self, row, time_limit)
        try:
            return sorted(query.shrink_reason(self._used, self._order if order is None else order))
        except TimeoutError:
            return None

    def why_smallest(self, row: Row, time_limit: float = LIMIT) -> list[int] | None:
        """A minimum-size sufficient reason: a smallest set that hits every contrastive reason."""
        query = _Query(self, row, time_limit)

        def missed(fixed: set[int]) -> set[int] | None:
            changed = query.flip(fixed)
            return None if changed is None else query.shrink_change(changed)

        return self._hit_all(missed, query.deadline)

    def why_not_smallest(self, row: Row, time_limit: float = LIMIT) -> list[int] | None:
        """A minimum-size contrastive reason; empty if the model predicts one class everywhere."""
        query = _Query(self, row, time_limit)

        def missed(free: set[int]) -> set[int] | None:
            if query.flip(self._used - free) is not None:
                return None
            return query.shrink_reason(self._used - free, self._order, BUDGET)

        try:
            for f in reversed(self._order):  # one feature is often enough, and cheap to try
                if f in self._used and query.flip(self._used - {f}):
                    return [f]
        except TimeoutError:
            return None
        return self._hit_all(missed, query.deadline, bound=2)

    def _hit_all(
        self, missed: Callable[[set[int]], set[int] | None], deadline: float, bound: int = 0
    ) -> list[int] | None:
        """Implicit hitting sets, with greedy steps between the exact ones."""
        sets: list[set[int]] = []
        counts: Counter[int] = Counter()
        best = set(range(len(self._order) + 1))  # larger than any answer
        try:
            while len(best) > bound:
                guess = _smallest_hitting_set(sets, bound, deadline)
                bound = max(bound, len(guess))
                while len(guess) < len(best):
                    new = missed(guess)
                    if new is None:
                        best = guess
                    elif not new:
                        return []
                    else:
                        sets.append(new)
                        counts.update(new)
                        guess = guess | {max(new, key=counts.__getitem__)}
        except TimeoutError:
            return None
        return sorted(best)


class _Query:
    """One row, one deadline."""

    def __init__(self, peer: VeritasPeer, row: Row, time_limit: float) -> None:
        self.peer, self.deadline = peer, time.process_time() + time_limit
        self.row: NDArray[Any] = np.asarray(row, peer._dtype)
        self.values: list[float] = self.row.tolist()
        self.box = {f: (f, veritas.Interval.constant(self.values[f])) for f in peer._used}
        scores = peer._scores.eval(self.row)[0]
        self.label, *self.rivals = np.argsort(-scores, kind="stable").tolist()
        if scores[self.label] - scores[self.rivals[0]] < peer._rounding:
            self.label = int(peer.model.predict(self.row[None])[0])
            self.rivals = [c for c in range(len(scores)) if c != self.label]

    def flip(self, fixed: set[int], steps: int | None = None) -> set[int] | None:
        """The features one counterexample changes, or None if there is no counterexample.

        After `steps` search steps it gives up and returns every free feature.
        """
        if time.process_time() > self.deadline:
            raise TimeoutError
        peer, box = self.peer, [self.box[f] for f in sorted(fixed)]
        for rival in self.rivals:
            tie = -1e-9 if rival < self.label else 1e-9  # the lower class wins a tie
            peer._config.ignore_state_when_worse_than = tie - peer._rounding
            search = peer._config.get_search(peer._leads[self.label, rival].prune(box))
            seen = 0
            while search.num_open():
                if steps is not None and search.stats.num_steps >= steps:
                    return peer._used - fixed
                stop = search.steps(steps or 100)
                if time.process_time() > self.deadline or stop == veritas.StopReason.OUT_OF_MEMORY:
                    raise TimeoutError
                if search.num_solutions() > seen:
                    seen += 1
                    for solution in map(search.get_solution, range(seen)):
                        if (changed := self._changes(solution)) is not None:
                            self.rivals.remove(rival)
                            self.rivals.insert(0, rival)
                            return changed
        return None

    def _changes(self, solution: Any) -> set[int] | None:
        peer = self.peer
        moved = {f: i for f, i in solution.box().items() if not i.contains(self.values[f])}
        if peer._rounding and solution.output < peer._rounding:
            point = self.row.copy()
            for f, i in moved.items():
                below = np.nextafter(peer._dtype(i.hi), peer._dtype(-np.inf))
                point[f] = i.lo if point[f] < i.lo else below
            if peer.model.predict(point[None])[0] == self.label:
                return None
        return set(moved)

    def shrink_reason(
        self, fixed: set[int], order: Iterable[int], steps: int | None = None
    ) -> set[int]:
        """The deletion loop; the result is subset-minimal when `steps` is None."""
        for f in order:
            if f in fixed and self.flip(fixed - {f}, steps) is None:
                fixed = fixed - {f}
        return fixed

    def shrink_change(self, changed: set[int]) -> set[int]:
        """A subset-minimal contrastive reason within `changed`."""
        for f in self.peer._order:
            if f in changed:
                changed = self.flip((self.peer._used - changed) | {f}) or changed
        return changed
