"""The global and counting queries by their definitions, on a domain small enough to list."""

from fractions import Fraction
from itertools import combinations

import numpy as np
from exhaustive import same


def check_everything(explainer, points, outcomes, features, tolerance, random, effort=None):
    """Outcomes that are further apart than the tolerance differ; for classes it is 0.

    The points are equally likely. With `effort` an answer may be undecided, and never false.
    """
    outcomes = outcomes.reshape(len(points), -1)  # a column for each output
    rise, names, limits = outcomes[None] - outcomes[:, None], list(features), {"effort": effort}
    differ, everyone = (np.abs(rise) > tolerance).any(axis=2), np.ones((len(points),) * 2, bool)
    alike = {
        name: same(points[:, None, own], points[None, :, own]).all(axis=2)
        for name, own in features.items()
    }
    sets = [frozenset(own) for k in range(len(names) + 1) for own in combinations(names, k)]
    sharing = {held: np.all([everyone, *(alike[name] for name in held)], axis=0) for held in sets}
    flips = {held: (sharing[held] & differ).any(axis=1) for held in sets}  # by point

    def expect(verdict, truth, may_stay_open=False):
        assert verdict.holds is bool(truth) or (
            verdict.holds is None and (effort is not None or may_stay_open)
        ), verdict

    def expect_share(share, kept, among):
        assert share.lower <= Fraction(int(kept.sum()), int(among.sum())) <= share.upper
        assert share.complete or effort is not None

    for held in random.sample(sets, 5):
        at, free = random.randrange(len(points)), frozenset(names) - held
        expect(explainer.is_sufficient(held, **limits), not flips[held].any())
        expect(explainer.can_flip(free, **limits), flips[held].all())
        kept = sharing[held] & ~differ
        expect_share(explainer.completions(held, points[at], **limits), kept[at], sharing[held][at])
        expect_share(explainer.completions(held, **limits), kept, sharing[held])
    for name, columns in features.items():
        others, at = frozenset(names) - {name}, random.randrange(len(points))
        needed = np.any([flips[own - {name}] & ~flips[own] for own in sets], axis=0)
        expect(explainer.is_redundant(name, points[at], **limits), not needed[at])
        expect(explainer.is_redundant(name, **limits), not needed.any(), tolerance > 0)
        expect(explainer.is_necessary(name, **limits), flips[others].all())
        if len(columns) == 1:
            raised = sharing[others] & (points[:, None, columns[0]] < points[None, :, columns[0]])
            for sign in 1, -1:
                wrong_way = (raised & (-sign * rise > tolerance).any(axis=2)).any()
                expect(explainer.is_monotone(name, sign > 0, **limits), not wrong_way)
    reason = explainer.why(size="smallest", **limits)
    assert not flips[frozenset(reason.features)].any()
    assert reason.lower_bound <= min(len(held) for held in sets if not flips[held].any())
    assert reason.complete or effort is not None
