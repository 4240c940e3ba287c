"""Calibrated folds and soft votes, against every point of a small table."""

import pytest
from hypothesis import given, reject, settings
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from test_advice import SEEDS, SETTINGS
from test_pipelines import LAST
from worlds import applicant_world, steps

from suffice import UnsupportedModel

FEWER = settings(max_examples=settings().max_examples // 4)
MEMBERS = LAST | {"svm": LinearSVC(random_state=0), "weak": LogisticRegression(C=0.02)}
VOTES = ["forest histogram", "xgboost lightgbm forest", "linear forest", "linear weak xgboost"]


def member(name, seed):
    return make_pipeline(steps(seed), clone(MEMBERS[name]))


def check(model, seed, setting, sloping):
    try:
        world = applicant_world(model, seed, setting)
    except UnsupportedModel as error:
        if "worse than chance" not in str(error):  # A fold may learn nothing but noise.
            raise
        reject()
    world.proves_distances = not sloping  # A linear member leaves a gap to the lower bound.
    world.run()


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("name", ["forest", "xgboost", "svm"])
@FEWER
@given(seed=SEEDS, setting=SETTINGS)
def test_calibrated_folds(name, method, seed, setting):
    model = CalibratedClassifierCV(member(name, seed), method=method, cv=2 + seed % 2)
    check(model, seed, setting, sloping=name == "svm")


@pytest.mark.parametrize("names", VOTES)
@FEWER
@given(seed=SEEDS, setting=SETTINGS)
def test_soft_votes(names, seed, setting):
    members = [(name, member(name, seed + i)) for i, name in enumerate(names.split())]
    model = VotingClassifier(members, voting="soft", weights=[2, 1, 0.5][: len(members)])
    check(model, seed, setting, sloping="linear" in names)
