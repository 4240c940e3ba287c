"""Perceptrons: the closed forms at two sizes, the subset-sum reductions, and exact counts."""

from itertools import islice
from random import Random

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import suffice
from benchmarks.linear import credit_pipeline
from benchmarks.measure import figure, print_header, print_row, timed
from benchmarks.reductions import subset_sum


def _show(title: str, call) -> None:
    seconds, answer = timed(call)
    result = getattr(answer, "status", answer)
    if isinstance(answer, suffice.Share) and not answer.complete:
        result = f"bounds {float(answer.upper - answer.lower):.1g} apart"
    print_row([title, figure(seconds), result])


def _closed_forms(seed: int) -> None:
    print_header(
        "Weights", "Explainer s", "Smallest reason s", "Smallest flip s", "Global reason s"
    )
    for count in 100_000, 1_000_000:
        random = np.random.default_rng(seed)
        weights, row = random.integers(-(10**6), 10**6, count), random.integers(2, size=count)
        making, explainer = timed(lambda w=weights: suffice.Explainer(suffice.Perceptron(w, 1)))
        calls = (explainer.why, row), (explainer.why_not, row), (explainer.why, None)
        runs = [timed(lambda ask=ask, at=at: ask(at, size="smallest")) for ask, at in calls]
        assert all(answer.complete for _, answer in runs)
        print_row([f"{count:,}", figure(making), *(figure(seconds) for seconds, _ in runs)])


def _subset_sums(random: Random, count: int, bits: int) -> None:
    """The last weight matters exactly if some of the others add up to the target."""
    for name, planted in ("a sum", True), ("no sum", False):
        explainer = suffice.Explainer(subset_sum(random, count, bits - 2, planted))
        title, ones = f"{count} weights of {bits} bits, {name}", [1] * (count + 1)
        _show(f"{title}: global redundancy", lambda e=explainer: e.is_redundant(count))
        _show(f"{title}: local redundancy", lambda e=explainer, x=ones: e.is_redundant(count, x))
        _show(f"{title}: global reason", explainer.why)


def _counts(random: Random, count: int, below: int, title: str) -> None:
    weights = [random.choice((-1, 1)) * random.randrange(1, below) for _ in range(count)]
    explainer = suffice.Explainer(suffice.Perceptron(weights, below // 3 - sum(weights) // 2))
    row = [random.randrange(2) for _ in weights]
    _show(f"{title}: local count", lambda: explainer.completions([], row))
    for held in 0, count // 4, count // 2, count - 5:
        _show(f"{title}: global count, {held} held", lambda k=held: explainer.completions(range(k)))


def _real_models(seed: int) -> None:
    models = {"credit pipeline": credit_pipeline(seed)}
    for name, load in ("cancer", load_breast_cancer), ("10 classes", load_digits):
        X, y = load(return_X_y=True, as_frame=True)
        models[name] = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y), X
    for name, (model, X) in models.items():
        explainer, row = suffice.Explainer(model, X), X.iloc[[0]]
        for scope, at in ("global", None), ("local", row):
            _show(
                f"{name}: {scope} features",
                lambda e=explainer, at=at: f"{e.features(at, time_limit=2).complete.mean():.0%}",
            )
            _show(
                f"{name}: {scope} count",
                lambda e=explainer, at=at, held=X.columns[:3]: e.completions(
                    held, at, time_limit=1
                ),
            )


def run(seed: int) -> None:
    _closed_forms(seed)
    print_header("Query", "Seconds", "Result")
    random = Random(seed)
    _subset_sums(random, 40, 40)
    _subset_sums(random, 1000, 10)
    _counts(random, 40, 2**40, "40 weights of 40 bits")
    _counts(random, 1000, 1000, "1,000 weights below 1,000")
    majority = suffice.Explainer(suffice.Perceptron([1] * 40, -19))
    _show("majority of 40: 100 reasons", lambda: len(list(islice(majority.reasons([1] * 40), 100))))
    _real_models(seed)
