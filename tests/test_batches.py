"""Many rows from Python: workers, reuse, `total_time` and `decisions`."""

import json
import os
import pickle
import signal
import threading
import time
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from test_limits import MARGIN, ctrl_c_after, timeless

from suffice import BadInput, Explainer, Observed, SufficeError
from suffice.budget import Limits
from suffice.queries import reasons
from suffice.workers import crew
from suffice.workers.backlog import Backlog

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.integers(0, 4, (300, 4)) + RANDOM.random((300, 4)) / 2, columns=[*"abcd"])
Y = X.a + X.b - X.c * X.d / 3 + RANDOM.normal(0, 0.3, 300)
LABELS = np.where(Y.median() < Y, "good", "bad")
# Each row comes again unchanged, and moved a little, which for a tree is mostly within its cells.
ROWS = pd.concat([X[:6], X[:6] + 1e-4, X[:6], X[:6] + 0.05, X[:3] + 9], ignore_index=True)
QUERIES = [
    ("why", {}),
    ("why", {"size": "smallest"}),
    ("why", {"widen": True}),
    ("why", {"share": 0.9, "measure": "rows"}),
    ("why_not", {}),
    ("why_not", {"cost": "distance"}),
    ("why_not", {"size": "smallest", "only_up": ["c"], "keep": ["d"]}),
    ("is_sufficient", {"features": ["c"]}),
    ("can_flip", {"features": ["c", "d"]}),
    ("is_redundant", {"feature": "d"}),
    ("completions", {"features": ["c"], "measure": "rows"}),
    ("features", {}),
    ("audit", {"claimed": ["c", "d"]}),
]
FOREST = RandomForestClassifier(7, max_depth=3, random_state=0)
MODELS = {
    "forest": FOREST,
    "linear": LogisticRegression(),
    "network": MLPClassifier((4,), solver="lbfgs", max_iter=2000, tol=1e-2, random_state=0),
    "mixture": VotingClassifier([("f", FOREST), ("l", LogisticRegression())], voting="soft"),
    "regressor": GradientBoostingRegressor(n_estimators=8, max_depth=2, random_state=0),
}
SETTINGS = {
    "plain": {},
    "radius": {"radius": 1.0},
    "observed": {"groups": {"ab": Observed(["a", "b"])}},
}


@cache
def explainer_of(kind, setting="plain"):
    target, more = (Y, {"tolerance": 0.5}) if kind == "regressor" else (LABELS, {})
    return Explainer(MODELS[kind].fit(X, target), X, **SETTINGS[setting], **more)


def answers(table):
    return [timeless(answer) for answer in table["answer"]]


def one_by_one(explainer, rows, query, options):
    return [answers(explainer.explain(rows.loc[[at]], query, **options))[0] for at in rows.index]


@settings(max_examples=2 * settings().max_examples)
@given(
    kind=st.sampled_from(["forest", *MODELS]),
    setting=st.sampled_from(["plain", *SETTINGS]),
    asked=st.sampled_from(QUERIES),
    first=st.integers(0, 280),
    step=st.sampled_from([1e-6, 0.02, 0.3]),
)
def test_a_reused_search_gives_the_answer_of_the_row_alone(kind, setting, asked, first, step):
    explainer, (query, options) = explainer_of(kind, setting), asked
    if setting == "radius" and options.get("measure"):  # Few rows of the data lie that near.
        options = options | {"measure": "uniform"}
    own, options = X[first : first + 2], options | {"effort": 2000}
    rows = pd.concat([own, own + step, own, own - step], ignore_index=True)
    together = answers(explainer.explain(rows, query, **options))
    assert together == one_by_one(explainer, rows, query, options)


@pytest.mark.parametrize(
    ("kind", "setting", "searches"),
    [
        ("forest", "plain", 1),
        ("forest", "radius", 2),
        ("forest", "observed", 2),
        ("mixture", "plain", 2),
        ("network", "plain", 2),
    ],
)
def test_only_rows_that_nothing_tells_apart_share_a_search(monkeypatch, kind, setting, searches):
    calls, find = [], reasons.find_from_all
    monkeypatch.setattr(reasons, "find_from_all", lambda *own: calls.append(1) or find(*own))
    rows = pd.concat([X[:1], X[:1] + 1e-6] * 3)
    table = explainer_of(kind, setting).explain(rows)
    assert len(calls) == searches
    for answer, (_, row) in zip(table["answer"], rows.iterrows(), strict=True):
        assert answer.conditions == row[list(answer.conditions)].to_dict() != {}


def test_each_row_is_audited_on_its_own_claim():
    table = explainer_of("forest").audit(X.iloc[[0, 0]].to_numpy(), [[], [*"abcd"]])
    assert table["holds"].tolist() == [False, True]


@pytest.mark.parametrize(("query", "options"), QUERIES)
def test_processes_give_the_same_answers(query, options):
    explainer = explainer_of("forest")
    with parallel_config("loky"):
        table = explainer.explain(ROWS, query, n_jobs=2, **options)
    assert answers(table) == answers(explainer.explain(ROWS, query, **options))


@pytest.mark.parametrize("kind", ["linear", "mixture", "regressor"])
def test_answers_from_processes_can_do_all_that_others_can(kind, tmp_path):
    explainer = explainer_of(kind)
    with parallel_config("loky", n_jobs=2):
        reason, flip = (explainer.explain(ROWS, q)["answer"][7] for q in ("why", "why_not"))
    assert reason.ranked == explainer.why(ROWS.loc[7]).ranked
    assert flip.conditions == explainer.why_not(ROWS.loc[7]).conditions
    assert flip.row.index.tolist() == [7]
    reason.save(tmp_path / "record.json")
    saved = json.loads((tmp_path / "record.json").read_text())
    assert saved == explainer.why(ROWS.loc[[7]]).record()


def test_a_back_end_without_generators_serves_too():
    """As Ray's is, which derives from this one."""
    with parallel_config("multiprocessing"):
        table = explainer_of("forest").explain(X, n_jobs=2)
    assert answers(table) == answers(explainer_of("forest").explain(X))


class Numbers(list):
    def __getitem__(self, which):
        return Numbers(super().__getitem__(which))

    def bare(self):
        return self


class Ballast:
    """Stands for a model, and counts how often it travels and is loaded."""

    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return _loaded, (self.folder,)


def _loaded(folder):
    with open(folder / "loads", "a") as file:
        print(os.getpid(), file=file)
    return Ballast(folder)


def places(ballast, seconds, dies_at=None):
    def job(piece, limits):
        time.sleep(seconds)
        if dies_at in piece[:3] and not (ballast.folder / "died").exists():
            (ballast.folder / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return [(number, os.getpid()) for number in piece[:3]]

    return job


def run(job, count):
    pieces = crew.Crew(job, 2).run([Numbers(range(count))], count, Limits(None, None))
    numbers, pids = zip(*(result for _, results in pieces for result in results), strict=True)
    assert numbers == tuple(range(count))
    return pids


@pytest.fixture
def copies(monkeypatch):
    """For each task that is sent to another process, whether the job goes with it."""
    sent, delayed = [], crew.delayed

    def noted(task):
        sent.extend([task.args[1] is not None] * (task.func is crew.remote.work_on))
        return delayed(task)

    monkeypatch.setattr(crew, "delayed", noted)
    return sent


def test_a_long_job_that_leaves_cores_idle_moves_to_processes(tmp_path, monkeypatch, copies):
    monkeypatch.setattr(crew, "_WORTH_PROCESSES", 0.2)
    pids = run(places(Ballast(tmp_path), 0.01), 600)
    assert pids[0] == os.getpid() != pids[-1]
    assert sorted(map(int, (tmp_path / "loads").read_text().split())) == sorted(
        set(pids) - {os.getpid()}
    )
    assert sum(copies) < 10 < 50 < len(copies)


def test_a_short_job_stays_on_threads(tmp_path):
    assert set(run(places(Ballast(tmp_path), 0.0), 30)) == {os.getpid()}


def test_a_model_that_does_not_pickle_stays_on_threads(monkeypatch):
    monkeypatch.setattr(crew, "_WORTH_PROCESSES", 0.0)
    job = places(threading.Lock(), 0.01)
    assert set(run(job, 300)) == {os.getpid()}
    with parallel_config("loky"), pytest.raises(BadInput, match="cannot be sent"):
        run(job, 300)


def test_a_back_end_without_generators_keeps_its_workers(tmp_path):
    with parallel_config("multiprocessing"):
        assert len(set(run(places(Ballast(tmp_path), 0.001), 600))) <= 2


def test_a_killed_local_worker_is_one_message(tmp_path):
    with parallel_config("loky"), pytest.raises(SufficeError, match="worker process was killed"):
        run(places(Ballast(tmp_path), 0.0, dies_at=20), 60)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_cluster_outlives_a_worker_that_is_killed_midway(client, copies):
    explainer, rows = explainer_of("forest"), pd.concat([X + i / 97 for i in range(60)])
    before, seen = set(client.run(os.getpid).values()), []
    with parallel_config("dask"):
        for answer in explainer.stream(rows, size="smallest"):
            seen.append(answer)
            if len(seen) == 100:
                os.kill(min(before), signal.SIGKILL)
                tasks_by_then = len(copies)
        audit = explainer.audit(ROWS, ["a"])
    assert len(copies) > tasks_by_then
    here = explainer.explain(rows, size="smallest")
    assert [answer.conditions for answer in seen] == [own.conditions for own in here["answer"]]
    assert answers(audit) == answers(explainer.audit(ROWS, ["a"]))
    client.wait_for_workers(2, timeout=60)
    assert set(client.run(os.getpid).values()) != before


def test_each_worker_of_a_cluster_loads_the_model_once(client, tmp_path, copies):
    with parallel_config("dask"):
        pids = run(places(Ballast(tmp_path), 0.005, dies_at=90), 600)
    loads = (tmp_path / "loads").read_text().split()
    assert (tmp_path / "died").exists()
    assert len(loads) == len(set(loads)) >= len(set(pids))
    assert sum(copies) < 12 < 150 < len(copies)


@given(st.lists(st.integers(0, 40), max_size=6), st.integers(0, 300), st.randoms())
def test_rows_come_back_once_and_in_order_whatever_the_workers_do(sizes, estimate, random):
    ends = np.cumsum([0, *sizes]).tolist()
    backlog = Backlog((Numbers(range(*own)) for own in pairwise(ends)), estimate, 2)
    out, passed = [], []
    while backlog.top_up() or out:
        if (not out or random.random() < 0.6) and (taken := backlog.take()):
            out.append(taken)
            continue
        start, piece = out.pop(random.randrange(len(out)))
        count = random.choice([len(piece), len(piece), 1, random.randint(0, len(piece))])
        backlog.report(start, list(piece)[:count], random.choice([1e-4, 1.0]))
        for rows, results in backlog.in_order():
            assert rows == results
            passed += results
    assert passed == list(range(ends[-1]))


def test_a_slow_row_holds_back_the_reading():
    read = []
    backlog = Backlog((read.append(n) or Numbers([n]) for n in range(10**6)), 10**6, 2)
    backlog.top_up()
    backlog.take()  # It never comes back.
    while backlog.top_up() and (taken := backlog.take()):
        backlog.report(taken[0], list(taken[1]), 0.2)
    assert len(read) < 200


@pytest.fixture(scope="module")
def hard():
    """A smallest reason takes far too long, except in the corner that one column decides."""
    rows = RANDOM.random((400, 40))
    model = ExtraTreesClassifier(60, random_state=0).fit(rows, rows.sum(axis=1) > 20)
    return Explainer(model), model, rows


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_total_time_gives_every_row_a_valid_reason(hard, n_jobs):
    (explainer, model, rows), started = hard, time.perf_counter()
    table = explainer.explain(rows[:40], size="smallest", total_time=1, n_jobs=n_jobs)
    assert 0.6 < time.perf_counter() - started < MARGIN
    assert set(table["status"]) == {"partial"}
    assert table["size"].max() < 40
    for row, answer in zip(rows[:40:8], table["answer"][::8], strict=True):
        completions = RANDOM.random((200, 40))
        completions[:, answer.features] = row[list(answer.features)]
        assert (model.predict(completions) == answer.prediction).all()


def test_with_no_time_at_all_every_row_still_has_an_answer(hard):
    table = hard[0].explain(hard[2], total_time=0)
    assert (len(table), set(table["guarantee"]), set(table["size"])) == (400, {"valid"}, {40})


def test_the_time_left_goes_to_the_incomplete_rows(monkeypatch):
    search, turns = reasons.Why.search, []

    def slow_at_three(query, case, domain, limits):
        turns.append(case.at)
        needs_more = case.at == 3 and limits.seconds < 5
        return search(query, case, domain, Limits(0, None) if needs_more else limits)

    monkeypatch.setattr(reasons.Why, "search", slow_at_three)
    table = explainer_of("forest").explain(X[:20], total_time=60)
    assert turns == [*range(20), 3]
    assert table["complete"].all()
    turns.clear()
    table = explainer_of("forest").explain(X[:20], total_time=60, time_limit=2)
    assert (turns, table["complete"].sum()) == ([*range(20), 3], 19)


def test_ctrl_c_keeps_the_best_answers_so_far(hard):
    with ctrl_c_after(1.5):
        hard[0].explain(hard[2][:5], size="smallest", total_time=4)
    assert len(hard[0].interrupted) >= 4


def test_logged_decisions_are_checked_before_any_search():
    explainer, rows = explainer_of("forest"), X[:9].set_axis(range(10, 19))
    logged = pd.Series(explainer.predict(rows), rows.index)
    for given_as in logged[::-1], logged.tolist(), logged.to_frame(), logged.to_dict(), "log":
        assert len(explainer.explain(rows.assign(log=logged), decisions=given_as)) == 9
    wrong = logged.mask(logged.index == 14, "refer")
    with pytest.raises(BadInput, match=r'1 of 9 rows. For row 14, the log says "refer"'):
        explainer.stream(rows, decisions=wrong)
    for bad, message in [
        (logged.mask(logged.index == 12), "the log says missing"),
        (logged.astype("string").mask(logged.index == 12), "1 of 9 rows"),
        (logged.tolist()[1:], "8 entries for 9 rows"),
        (logged.reset_index(drop=True), "another index"),
        ("log", "no such column"),
    ]:
        with pytest.raises(BadInput, match=message):
            explainer.audit(rows, ["a"], decisions=bad)


def test_a_logged_number_may_differ_by_the_tolerance():
    explainer = explainer_of("regressor")
    ours = explainer.predict(X[:3])
    assert len(explainer.explain(X[:3], decisions=ours + 0.49)) == 3
    with pytest.raises(BadInput, match="3 of 3 rows"):
        explainer.explain(X[:3], decisions=ours + 0.51)


@pytest.mark.parametrize("seconds", [-1, "1", np.nan])
def test_a_bad_total_time_is_named(seconds):
    with pytest.raises(BadInput, match="total_time is"):
        explainer_of("forest").explain(X, total_time=seconds)


def test_what_a_worker_sends_back_is_small():
    explainer = explainer_of("forest")
    context = explainer._context
    query, case = reasons.Why(context), explainer._case(X.loc[0])
    found, _ = query.search(case, context.domain(case), Limits(None, None))
    assert len(pickle.dumps(found)) < 200
