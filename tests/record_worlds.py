"""Models on four columns of 0 to 3, small enough to try every point."""

import copy
import json
import warnings
from functools import cache

import numpy as np
from exhaustive import Space
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from xgboost import XGBClassifier

from suffice import Explainer, Range, verify

MODELS = {
    "boosted": lambda: XGBClassifier(n_estimators=25, max_depth=2, n_jobs=1),
    "forest": lambda: RandomForestClassifier(4, random_state=0),  # An even vote can tie.
    "linear": LogisticRegression,
    "network": lambda: MLPClassifier((5,), solver="lbfgs", max_iter=60, random_state=0),
}


class Small:
    def __init__(self, kind, classes):
        random = np.random.default_rng(classes)
        self.X = random.integers(4, size=(80, 4)).astype(float)
        score = self.X @ [3, -2, 1, 0.1] + random.normal(size=80)
        score += 5 * (self.X[:, :3].sum(axis=1) % 2)  # so that no sum of bounds settles everything
        y = np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)
        with warnings.catch_warnings(action="ignore"):
            self.model = MODELS[kind]().fit(self.X, y)
        self.explainer = Explainer(self.model, domain=Range(0, 3, whole=True))
        self.space = Space(self.model.predict, [range(4)] * 4)

    def rulings(self, records):
        return [findings.holds for findings in verify(records, self.model).records]


small = cache(Small)


def saved(answer, **options):
    """The record as it would come back from a file."""
    return json.loads(json.dumps(answer.record(**options)))


def edited(record, **claim):
    record = copy.deepcopy(record)
    record["claim"] |= claim
    return record


def failure(verification):
    """The part that was rejected."""
    assert verification.holds is False, verification
    return verification.checks[-1].part
