"""Time limits, effort and Ctrl-C, on a search that would take far too long to finish."""

import _thread
import signal
import threading
from contextlib import contextmanager
from time import perf_counter

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from suffice import BadInput, Explainer, Undecided

MARGIN = 5.0  # seconds; enough for a busy machine
RANDOM = np.random.default_rng(0)
X = RANDOM.random((600, 60))


@pytest.fixture(scope="module")
def model():
    return ExtraTreesClassifier(100, random_state=0).fit(X, X.sum(axis=1) > 30)


@pytest.fixture(scope="module")
def explainer(model):
    return Explainer(model)


@contextmanager
def ctrl_c_after(seconds):
    timer, started = threading.Timer(seconds, _thread.interrupt_main), perf_counter()
    # A shell's background jobs inherit an ignored SIGINT.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert perf_counter() - started < seconds + MARGIN


def timeless(answer):
    return answer.to_dict() | {"seconds": None}


def test_a_time_limit_leaves_a_valid_reason(explainer, model):
    started = perf_counter()
    reason = explainer.why(X[0], size="smallest", time_limit=0.3)
    assert 0.2 < reason.seconds <= perf_counter() - started < MARGIN
    assert (reason.status, reason.complete, reason.exists) == ("partial", False, True)
    assert reason.lower_bound < len(reason.features)
    completions = RANDOM.random((2000, 60))
    completions[:, reason.features] = X[0, reason.features]
    assert (model.predict(completions) == reason.prediction).all()


@pytest.mark.parametrize("limit", [{"time_limit": 0}, {"effort": 0}])
def test_with_nothing_to_spend_nothing_is_claimed(explainer, limit):
    reason = explainer.why(X[0], **limit)
    assert reason.features == reason.undecided == explainer.columns
    assert (reason.guarantee, reason.lower_bound) == ("valid", 0)
    for answer in explainer.why_not(X[0], **limit), explainer.why(X[0], at_most=3, **limit):
        assert (answer.exists, answer.features, answer.status) == (None, None, "unknown")
        assert "may exist" in str(answer)
    verdict = explainer.is_sufficient([0], X[0], **limit)
    assert (verdict.holds, verdict.witness, verdict.status) == (None, None, "unknown")
    with pytest.raises(Undecided, match="neither proved nor refuted"):
        bool(verdict)


@pytest.mark.parametrize("query", ["why", "why_not"])
def test_effort_repeats_whatever_ran_before_or_beside_it(explainer, query):
    options = {"size": "smallest", "effort": 300}
    alone = [timeless(getattr(explainer, query)(row, **options)) for row in X[3::-1]][::-1]
    assert not all(answer["complete"] for answer in alone)
    for n_jobs in 1, 2:
        table = explainer.explain(X[:4], query, n_jobs=n_jobs, **options)
        assert list(map(timeless, table["answer"])) == alone


def test_hard_checks_do_not_stop_the_later_ones(explainer):
    def went_past_one(row, effort):
        reason = explainer.why(row, order=explainer.columns, effort=effort)
        dropped = set(explainer.columns) - set(reason.features)
        return min(reason.undecided, default=60) < max(dropped, default=0)

    assert any(went_past_one(row, effort) for row in X[:5] for effort in (300, 600, 1200))


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_ctrl_c_stops_a_search_and_leaves_the_explainer_sound(explainer, n_jobs):
    before = timeless(explainer.why(X[0], effort=500))
    with ctrl_c_after(0.3):
        explainer.explain(X[:2], size="smallest", n_jobs=n_jobs, time_limit=6 * MARGIN)
    assert timeless(explainer.why(X[0], effort=500)) == before


def test_ctrl_c_keeps_the_finished_rows(explainer):
    with ctrl_c_after(1.0):
        explainer.explain(X, size="smallest", time_limit=0.05)
    assert 0 < len(explainer.interrupted) < len(X)
    assert (
        explainer.interrupted["prediction"] == explainer.predict(X[: len(explainer.interrupted)])
    ).all()


@pytest.mark.parametrize(
    "limit",
    [
        {"time_limit": -1},
        {"time_limit": "1"},
        {"time_limit": np.nan},
        {"effort": 1.5},
        {"effort": -1},
    ],
)
def test_a_bad_limit_is_named(explainer, limit):
    with pytest.raises(BadInput, match=f"{next(iter(limit))} is "):
        explainer.why(X[0], **limit)


def test_an_audit_leaves_time_for_its_proof(model):
    explainer = Explainer(model, np.tile(X, (16, 1)))
    hurried, patient = (
        explainer.audit(X[:1], [0], **limit).answer[0]
        for limit in ({"time_limit": 0}, {"effort": 0})
    )
    assert hurried.share_is_sampled
    assert hurried.share_rows < patient.share_rows == 9600
    assert hurried.share == pytest.approx(patient.share, abs=0.15)
