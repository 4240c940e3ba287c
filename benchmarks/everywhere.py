"""Which columns can ever change a tree model's prediction, beside a MILP that checks our word."""

import time

import numpy as np
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

import suffice
from benchmarks import workloads
from benchmarks.measure import figure, print_header, print_row
from benchmarks.milp_peer import MilpPeer

NAMES = (
    *workloads.NAMES,
    "xgb800d8-credit",
    "xgb800d8-churn",
    "calm10d4-votes",
    "calm50d4-votes",
    "calm100d6-votes",
    "calm800d8-votes",
)
COLUMN_SECONDS, WORKLOAD_SECONDS = 4.0, 8.0  # for the peer
LEAST_RATIO, MOST_SECONDS = 12, 30.0  # It gets longer where we are slow, to show a ratio.


def _once(call):
    """CPU seconds and the result. A second call would find its proofs already set up."""
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def _peer_verdicts(peer, seed: int, seconds: float) -> dict[int, bool]:
    """In a random order, so that the columns which it has time for are a fair sample."""
    deadline, verdicts = time.process_time() + seconds, {}
    for column in np.random.default_rng(seed).permutation(sorted(peer.used)).tolist():
        if (left := deadline - time.process_time()) <= 0:
            break
        if (matters := peer.matters(column, min(left, COLUMN_SECONDS))) is not None:
            verdicts[column] = matters
    return verdicts


def _compare(name: str, seed: int) -> None:
    model = workloads.load(name, seed).model
    explainer, peer = suffice.Explainer(model), MilpPeer(model)
    ours, table = _once(explainer.features)
    allowed = max(WORKLOAD_SECONDS, min(LEAST_RATIO * ours, MOST_SECONDS))
    theirs, verdicts = _once(lambda: _peer_verdicts(peer, seed, allowed))
    status = table["status"].to_numpy()
    for column, matters in verdicts.items():
        if status[column] != "undecided" and matters != (status[column] != "redundant"):
            raise AssertionError(f"{name}: column {column} is {status[column]}; the peer disagrees")
    used = status[sorted(peer.used)]
    counts = [len(used), (used == "redundant").sum(), (used == "undecided").sum()]
    at_least = "> " * (len(verdicts) < len(used))
    times = [figure(ours), at_least + figure(theirs), len(verdicts)]
    print_row([name, *counts, *times, f"**{at_least}{figure(theirs / ours)}x**"])


def _other_questions(seed: int) -> None:
    print_header("Question", "answer", "CPU s")

    def ask(title, call):
        seconds, answer = _once(call)
        print_row([title, answer.status, figure(seconds)])

    random = np.random.default_rng(seed)
    for leaves in 1_000, 10_000:
        X = random.random((7 * leaves, 30))
        tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=seed)
        explainer = suffice.Explainer(tree.fit(X, random.integers(2, size=len(X))))
        ask(f"global reason of a tree with {tree.get_n_leaves():,} leaves", explainer.why)
    work = workloads.load("dt-credit", seed)
    X, amount = work.X_train, work.X_train.shape[1] - 2
    signs = tuple(-(column == amount) for column in range(X.shape[1]))
    options = {"random_state": seed, "n_jobs": 1}
    booster = XGBClassifier(n_estimators=800, max_depth=8, monotone_constraints=signs, **options)
    explainer = suffice.Explainer(booster.fit(X, work.y_train), X)
    ask("800 trees of depth 8, fitted to be monotone", lambda: explainer.is_monotone(amount, False))
    regressor = XGBRegressor(max_depth=4, **options).fit(X[:, :-1], X[:, -1])
    for tolerance in 1_000, 3_000:
        explainer = suffice.Explainer(regressor, X[:, :-1], tolerance=tolerance)
        ask(f"global reason of 100 trees for the price, within {tolerance:,}", explainer.why)


def run(names, seed: int) -> None:
    print("\nCPU seconds to decide, for every column that is split on, whether it ever matters.")
    print(f"The MILP gets {COLUMN_SECONDS:g} s a column and {WORKLOAD_SECONDS:g} s a workload.")
    print(f"Where that is under {LEAST_RATIO} times ours, it gets up to {MOST_SECONDS:g} s.")
    titles = "split on", "never matter", "undecided", "suffice", "MILP", "MILP decided", "ratio"
    print_header("Workload", *titles)
    for name in names:
        _compare(name, seed)
    _other_questions(seed)
