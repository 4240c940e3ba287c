"""Answers about networks, against exhaustive search or an exact program."""

from time import perf_counter, process_time

import numpy as np
import pytest
from exhaustive import Family, Space
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder
from small_networks import WEIGHTS, as_mlp, balanced, draw_layers, least, scores_of
from test_exhaustive import pick
from test_limits import ctrl_c_after
from worlds import applicant_world, steps

from suffice import Distance, Explainer, OneOf, Range
from suffice.engines.network import search
from suffice.engines.network.kernel.bounds import bound_neurons, bound_sums
from suffice.engines.network.kernel.forward import attack
from suffice.engines.network.kernel.hope import hope
from suffice.engines.network.kernel.relaxation import build, tighten
from suffice.engines.network.kernel.walk import branch, narrow

SEEDS = st.integers(0, 2**31 - 1)
SETTINGS = st.sets(st.sampled_from(["observed", "threshold", "groups", "radius"]), max_size=2)
FEWER = settings(max_examples=settings().max_examples // 5)
HIDDEN = [[], [1], [6], [10], [5, 4], [4, 4, 3]]
DOMAINS = [
    (Range(0, 1, whole=True), [0, 1]),
    (Range(0, 1, whole=True), [0, 1]),
    (Range(-2, 2, whole=True), [-2, -1, 0, 1, 2]),
    (OneOf(-1, 0.5, 2), [-1, 0.5, 2]),
]


@pytest.fixture(scope="module", autouse=True)
def _no_query_compiles():
    yield
    kernels = attack, bound_neurons, bound_sums, build, tighten, branch, narrow, hope
    assert [len(kernel.signatures) for kernel in kernels] == [1] * len(kernels)


def ask(random, query, *arguments, **options):
    """First with little effort, which must repeat, and then to the end."""
    effort = pick(random, [0, 1, 2, 5, 13, 30, 100])
    hurried, again = (query(*arguments, effort=effort, **options) for _ in range(2))
    assert hurried.to_dict() | {"seconds": 0} == again.to_dict() | {"seconds": 0}
    full = query(*arguments, effort=10**6, **options)
    assert full.complete, full
    return hurried, full


def check_sets(random, explainer, row, reasons, contrasts, is_flip, **aim):
    names = reasons.names
    order, at_most = random.permutation(names).tolist(), int(random.integers(len(names)))
    for size, options in [
        ("minimal", {}),
        ("smallest", {}),
        ("minimal", {"order": order}),
        ("minimal", {"at_most": at_most}),
    ]:
        for query, family, more in (
            (explainer.why, reasons, {}),
            (explainer.why_not, contrasts, aim),
        ):
            for answer in ask(random, query, row, size, **options, **more):
                family.check(answer, size, options.get("at_most"))
                if getattr(answer, "row", None) is not None:
                    assert is_flip(answer.row, answer, **aim)
                    assert set(np.flatnonzero(answer.row != row)) <= set(answer.features)
            if "order" in options and answer.exists:
                assert set(answer.features) == family.greedy(order)
    for i in random.permutation(len(reasons.subsets))[:6]:
        held = list(reasons.subsets[i])
        for verdict in ask(random, explainer.is_sufficient, held, row):
            assert verdict.holds in (None, held in reasons)
            for witness in verdict.witness or ():
                assert is_flip(witness, verdict)
                assert (witness[held] == row[held]).all()
    every = explainer.reasons(row, time_limit=None)
    minimal = {own for own in reasons.sets if not any(other < own for other in reasons.sets)}
    assert {frozenset(reason.features) for reason in every} == minimal
    assert every.complete


def flips(predict, row):
    def is_flip(new, answer, target=None):
        assert all(value in answer.domain[column] for column, value in enumerate(new.tolist()))
        (label,) = predict(new[None])
        return label != predict(row[None])[0] if target is None else label == target

    return is_flip


@pytest.mark.parametrize("kind", WEIGHTS)
@FEWER
@given(seed=SEEDS)
def test_finite_domains_equal_exhaustive_search(kind, seed):
    random = np.random.default_rng(seed)
    among = DOMAINS[: pick(random, [2, 3, 4])]
    domains, axes = zip(*(pick(random, among) for _ in range(6)), strict=True)
    points = Space(lambda points: points[:, 0], axes).points
    outputs, dtype = pick(random, [1, 1, 3]), np.float32 if kind == "float32" else np.float64
    layers = draw_layers(random, [6, *pick(random, HIDDEN), outputs], kind)
    model = as_mlp(balanced(layers, points))

    def predict(rows):
        return model.predict(rows.astype(dtype))

    space, row = Space(predict, axes), pick(random, points).astype(dtype)
    explainer = Explainer(model, domain=dict(enumerate(domains)))
    target = pick(random, [None, *range(outputs)])
    families = space.reasons(row), space.contrasts(row, target)
    check_sets(random, explainer, row, *families, flips(predict, row), target=target)


@pytest.mark.parametrize("kind", ["plain", "tiny", "huge", "uneven", "float32"])
@settings(max_examples=settings().max_examples // 7)
@given(seed=SEEDS)
def test_continuous_domains_equal_an_exact_program(kind, seed):
    random, dtype = np.random.default_rng(seed), np.float32 if kind == "float32" else np.float64
    widths = [4, *pick(random, HIDDEN), pick(random, [1, 1, 3])]
    rows, whole = random.uniform(-2, 2, (50, 4)), random.random(4) < 0.2
    # The same draws give the same function, up to a factor.
    layers, plain = (
        balanced(draw_layers(np.random.default_rng(seed), widths, own), rows)
        for own in (kind, "plain")
    )
    model, radius = as_mlp(layers), pick(random, [None, 0.7, 1.3])
    row = np.where(whole, rows[0].round(), rows[0]).astype(dtype)
    low, high = np.clip([row - (radius or 4.0), row + (radius or 4.0)], -2, 2).astype(float)
    low, high = np.where(whole, np.ceil(low), low), np.where(whole, np.floor(high), high)
    (label,), unit = model.predict(row[None]), np.eye(widths[-1])
    sums = [unit[label] - other for other in np.delete(unit, label, 0)] if len(unit) > 1 else []
    sums = sums or [unit[0] * (2 * label - 1)]

    def suffices(held):
        ends = (np.where(np.isin(range(4), list(held)), row, end) for end in (low, high))
        box = tuple(ends)
        return all(least(plain, *box, signs, whole) > 0 for signs in sums)

    reasons = Family(range(4), suffices)
    contrasts = Family(range(4), lambda freed: set(range(4)) - freed not in reasons)
    domain = {column: Range(-2, 2, whole=bool(own)) for column, own in enumerate(whole)}
    explainer, is_flip = Explainer(model, domain=domain, radius=radius), flips(model.predict, row)
    check_sets(random, explainer, row, reasons, contrasts, is_flip)
    nearest = min(least(plain, low, high, signs, whole, origin=row) for signs in sums)
    for flip in ask(random, explainer.why_not, row, cost=Distance(dict.fromkeys(range(4), 1))):
        assert flip.lower_bound <= nearest + 1e-5
        assert not flip.exists or is_flip(flip.row, flip)
    assert (flip.cost if flip.exists else np.inf) == pytest.approx(nearest, 2e-3, 1e-5)


@FEWER
@given(seed=SEEDS)
def test_a_tolerance_is_proved_right_up_to_the_exact_range(seed):
    random = np.random.default_rng(seed)
    layers, row = draw_layers(random, [8, 10, 8, 1]), random.uniform(-1, 1, 8)
    model, box = as_mlp(layers, regressor=True), (-np.ones(8), np.ones(8))
    (value,) = model.predict(row[None])
    reach = max(sign * value - least(layers, *box, np.array([sign])) for sign in (1, -1))
    for factor in 0.9999, 1.0001:
        explainer = Explainer(model, domain=Range(-1, 1), tolerance=reach * factor)
        verdict = explainer.is_sufficient([], row, time_limit=None)
        assert verdict.holds is (factor > 1)
        for witness in verdict.witness or ():
            assert abs(scores_of(layers, witness) - value) > reach * factor


@pytest.mark.parametrize("seed", range(12))
def test_halving_a_region_loses_no_point(seed, monkeypatch):
    """Small networks are decided on one relaxation, unless it is given up at once."""
    for name in "_NODES_A_NEURON", "_GAIN", "_LEAST_WORK":
        monkeypatch.setattr(search, name, 0)
    monkeypatch.setattr(search.Search, "attack", lambda *_: np.inf)
    random = np.random.default_rng(seed)
    layers, row = draw_layers(random, [6, 8, 8, 1]), random.uniform(-1, 1, 6)
    value, box = scores_of(layers, row).item(), (-np.ones(6), np.ones(6))
    reach = max(sign * value - least(layers, *box, np.array([sign])) for sign in (1, -1))
    model = as_mlp(layers, regressor=True)
    explainer = Explainer(model, domain=Range(-1, 1), tolerance=0.999 * reach)
    assert explainer.is_sufficient([], row, effort=10**5).holds is False


def curved_steps(seed):
    logarithm = make_pipeline(MinMaxScaler(clip=True), FunctionTransformer(np.log1p))
    clipped = make_pipeline(SimpleImputer(), MinMaxScaler(clip=True))
    parts = [("age", logarithm, ["age"]), ("debts", clipped, ["debts"])]
    parts += [("job", OneHotEncoder(), ["job"]), ("owns", MinMaxScaler(), ["owns"])]
    return ColumnTransformer(parts, sparse_threshold=0)


@pytest.mark.parametrize("prepare", [steps, curved_steps])
@FEWER
@given(seed=SEEDS, setting=SETTINGS, classes=st.sampled_from([2, 2, 3]))
def test_advice_on_pipelines(prepare, seed, setting, classes):
    network = MLPClassifier((6, 4), solver="lbfgs", max_iter=25, random_state=seed)
    applicant_world(make_pipeline(prepare(seed), network), seed, setting, classes).run()


def test_an_order_is_followed_through_a_tie():
    """The score reaches exactly 0, and so stays in its class, with the first column free."""
    layers = [(np.eye(5), np.zeros(5)), (np.array([[1], [0.5], [0], [0], [0]]), -np.ones(1))]
    explainer = Explainer(as_mlp(layers), domain=Range(0, 1, whole=True))
    assert explainer.why([0] * 5, order=[0, 1, 2, 3, 4]).features == (1,)
    assert explainer.why([0] * 5, order=[1, 0, 2, 3, 4]).features == (0,)


def notch(middle, width):
    """Class 1 only this near the middle."""
    hidden = np.array([[1.0, -1.0]]), np.array([-middle, middle])
    return as_mlp([hidden, (-np.ones((2, 1)), np.array([width]))])


@pytest.mark.parametrize(("dtype", "start"), [(np.float64, 1e14), (np.float32, 1e6)])
def test_a_scalers_own_rounding_is_no_ground_for_a_proof(dtype, start):
    X = (start + np.arange(998.0))[:, None].astype(dtype)
    scaler = MinMaxScaler().fit(X)
    model = make_pipeline(scaler, notch(scaler.transform(X)[400].item(), 1e-11))
    assert np.flatnonzero(model.predict(X)).tolist() == [400]
    assert Explainer(model, X).is_sufficient([], X[0]).witness[0] == X[400]


def test_every_whole_number_behind_a_curve_is_tried():
    X = np.arange(300.0)[:, None]
    logarithm = FunctionTransformer(np.log1p).fit(X)
    for middle, holds in (200, False), (200.5, True):
        model = make_pipeline(logarithm, notch(np.log1p(middle), 1e-4))
        assert Explainer(model, X).is_sufficient([], X[0]).holds is holds


def test_whole_numbers_around_a_fraction_are_priced_from_it():
    explainer = Explainer(notch(7.0, 2.6), domain=Range(0, 12))
    flip = explainer.why_not([7.25], cost="distance", change={0: Range(0, 12, whole=True)})
    assert (flip.row[0], flip.guarantee) == (10, "smallest")
    assert flip.lower_bound <= flip.cost


def test_a_single_column_moves_to_its_nearer_side():
    for domain in Range(-50, 9), Range(-50, 9, whole=True), OneOf(-50, -9, 1, 4, 9):
        assert 3 < Explainer(notch(0.0, 3.01), domain=domain).why_not([1]).row[0] <= 4


@pytest.mark.parametrize("dead", range(3))
def test_a_constant_network_needs_no_reason(dead):
    layers = draw_layers(np.random.default_rng(0), [5, 6, 4, 1])
    layers[dead][0][:] = 0
    explainer = Explainer(as_mlp(layers), domain=Range(-1, 1))
    assert explainer.why(np.zeros(5)).features == ()
    assert explainer.why_not(np.zeros(5), cost="distance").status == "impossible"


def test_listing_reasons_goes_on_after_a_guess_fails(monkeypatch):
    monkeypatch.setattr("suffice.engines.network.deletion._MOST_GUESSES", 0)
    layers = [(np.ones((6, 1)), np.zeros(1)), (np.ones((1, 1)), np.array([-4.5]))]
    every = Explainer(as_mlp(layers), domain=Range(0, 1)).reasons(np.ones(6), time_limit=None)
    assert [len(reason.features) for reason in every] == [5] * 6
    assert every.complete


@pytest.fixture(scope="module")
def wide():
    """Thousands of neurons, at a radius that neither an attack nor linear bounds decide."""
    random = np.random.default_rng(0)
    layers = [(w / len(w) ** 0.5, b / 10) for w, b in draw_layers(random, [100, 1500, 1500, 1])]
    layers[-1][1][:] = 2
    return Explainer(as_mlp(layers), domain=Range(0, 1), radius=0.1), random.random(100)


@pytest.mark.parametrize("seconds", [0.1, 0.7, 2])
def test_a_time_limit_holds_on_a_wide_network(wide, seconds):
    explainer, row = wide
    started, used = perf_counter(), process_time()
    assert explainer.is_sufficient([], row, time_limit=seconds).holds is None
    # Where other work takes the core away, only the time that we had counts.
    assert min(perf_counter() - started, process_time() - used) < 1.1 * seconds + 0.15


def test_ctrl_c_stops_a_wide_network(wide):
    explainer, row = wide
    with ctrl_c_after(0.5):
        explainer.is_sufficient([], row, time_limit=30)
