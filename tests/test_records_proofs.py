"""The tree of splits, and the checker that verifies it."""

import copy
import pickle
import subprocess
import sys
import warnings
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from exhaustive import Space
from hypothesis import given, settings
from hypothesis import strategies as st
from record_worlds import edited, failure, saved, small
from sklearn.linear_model import LogisticRegression
from small_models import KINDS, recipes
from test_exhaustive import fitted

from suffice import BadInput, Explainer, Range, verify
from suffice.budget import Limits
from suffice.records import checker
from suffice.records.obligations import obligation
from suffice.records.proving import NoProof, add_proof


def forged_proof(answer, **claim):
    """A proof of any claim, true or not, if the prover can find one."""
    with warnings.catch_warnings(action="ignore", category=NoProof):
        record = edited(saved(answer), guarantee="valid", lower_bound=0, **claim)
        return add_proof(record, answer.question.source, Limits(None, 5000))


@pytest.mark.parametrize(
    ("kind", "classes"), list(product(["boosted", "forest", "linear"], [2, 3]))
)
def test_exactly_the_true_reasons_have_proofs(kind, classes):
    world, proved = small(kind, classes), []
    for row in world.X[:15]:
        reason, family = world.explainer.why(row), world.space.reasons(row)
        for own in family.subsets:
            record = forged_proof(reason, features=sorted(own))
            assert (record["proof"] is not None) == (own in family)
            proved += [record] * (own in family)
    checks = verify(proved, world.model).checks
    assert [check.holds for check in checks if check.part == "proof"] == [True] * len(proved)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=settings().max_examples // 4)
@given(data=st.data())
def test_no_false_claim_has_a_proof_however_the_library_rounds(kind, data):
    model = fitted(data.draw(recipes(kind)))
    explainer, row = Explainer(model.model, model.X), model.X[data.draw(st.integers(0, 15))]
    reason = explainer.why(row)
    values = [model.candidates(c, reason.domain[c], own) for c, own in enumerate(row)]
    family = Space(model.predict, values).reasons(row)
    for own in family.subsets:
        assert own in family or forged_proof(reason, features=sorted(own))["proof"] is None
    assert verify(forged_proof(reason), model.model).holds


@given(seed=st.integers(0, 10**6))
def test_no_tree_of_splits_passes_for_a_false_claim(seed):
    world, random = small("boosted", 2), np.random.default_rng(seed)
    row = world.X[random.integers(80)]
    reason = world.explainer.why(row)
    record = edited(saved(reason), features=list(reason.features[1:]))
    owed = obligation(record, reason.question.source.parts)

    def tree(ranges):
        """Down to single points, in any order."""
        if not (wide := [c for c, (low, high) in ranges.items() if low < high]):
            return [None]
        column = int(random.choice(wide))
        (low, high), cut = ranges[column], int(random.integers(*ranges[column]))
        left, right = ranges | {column: (low, cut)}, ranges | {column: (cut + 1, high)}
        step = {"column": column, "left": cut + 1 - 1e-9, "gap": False}
        return [step, *tree(left), *tree(right)]

    cuts = {c: len(tops) - 1 for c, tops in enumerate(owed.model.tops)}
    free = {c: (0, 3) for c in range(4) if c not in record["claim"]["features"] and cuts[c] == 3}
    with pytest.raises(checker.Flaw, match="not ruled out"):
        checker.check(owed.model, owed.region, owed.options[0], tree(free))


def test_a_sum_that_float32_rounds_the_other_way_has_no_proof():
    model = LogisticRegression().fit(np.eye(2), [0, 1])
    model.coef_, model.intercept_ = np.float32([[1, -1]]), np.float32([0])
    X = np.float32([[1, 0], [1, 1]])
    reason = Explainer(model, X).why(X[0])
    for high, provable in (1 - 2.0**-30, False), (0.999, True):
        ranges = {"0": Range(1, 1).to_dict(), "1": Range(0, high).to_dict()}
        assert model.predict(np.float32([[1, high]])).item() == provable
        record = forged_proof(reason, features=[0, 1], conditions=ranges)
        assert (record["proof"] is not None) == provable


@pytest.mark.parametrize(
    ("leaf", "tie", "blur", "passes"),
    [
        (0.5, False, 0, True),  # A tie that does not count, among leaves that add up exactly.
        (0.5, True, 0, False),
        (0.5, None, 0, False),
        (0.5 + 2**-40, False, 0, False),  # It has so many digits that the sum may be rounded.
        (0.5 + 2**-20, True, 0, True),
        (0.5 + 2**-20, None, 0, False),
        (0.51, None, 0, True),
        (0.51, None, 0.02, False),
    ],
)
def test_rounding_is_charged(leaf, tie, blur, passes):
    terms = [[checker.Leaf({}, {0: Fraction(leaf)})]]
    model = checker.Model([[0.0]], terms, [Fraction(0)], Fraction(1, 1000))
    sums = checker.Sums(model, [1], [checker.Inequality([(0, 1)], 0.5, blur, tie)])
    assert (sums.shortfalls(sums.whole)[0] <= 0) == passes


@pytest.fixture
def branching():
    world = small("boosted", 2)
    records = [saved(world.explainer.why(row, widen=True), proof=True) for row in world.X[:30]]
    record = max(records, key=lambda own: len(own["proof"][0]))
    assert len(record["proof"][0]) >= 5
    return world, record


def test_a_damaged_proof_is_rejected(branching):
    world, record = branching
    (steps,) = record["proof"]
    shorter = [steps[:at] + steps[at + 1 :] for at in range(len(steps))]
    stray = [{"column": 9, "left": 1, "gap": False}, None, None]
    for proof in [[own] for own in (*shorter, [None], [], [*steps, None], stray)] + [
        [],
        [steps] * 2,
    ]:
        assert failure(verify(record | {"proof": proof}, world.model)) == "proof"
    assert "a branch is missing" in str(verify(record | {"proof": [steps[:-1]]}, world.model))


def test_a_proof_does_not_cover_a_wider_claim(branching):
    world, record = branching
    for key in record["claim"]["conditions"]:
        forged = copy.deepcopy(record)
        forged["claim"]["conditions"][key] |= {"low": 0, "high": 3}
        assert failure(verify(forged, world.model)) == "proof"


def test_every_claim_of_emptiness_gets_one():
    world = small("boosted", 2)
    explainer = world.explainer
    row = next(row for row in world.X if [3] not in world.space.contrasts(row))
    answers = [
        explainer.is_sufficient([0, 1, 2], row),
        explainer.can_flip([3], row),
        explainer.why_not(row, change=[3]),
        explainer.audit(row, [3]).answer[0],
        explainer.implies(dict(enumerate(row[:3])), world.space.label(row)),
    ]
    found = verify([saved(answer, proof=True) for answer in answers], world.model)
    assert found.holds
    assert [check.part for check in found.checks].count("proof") == len(answers)
    flip = saved(explainer.why_not(row), proof=True)
    assert flip["proof"] is None  # Its witness is all the proof there is.
    assert failure(verify(flip | {"proof": [[None]]}, world.model)) == "proof"


def test_without_a_proof_the_record_is_still_saved(tmp_path):
    for kind, limits, cause in ("network", {}, "only sums"), ("boosted", {"effort": 0}, "limit"):
        world = small(kind, 2)
        reason = world.explainer.why(world.X[0])
        with pytest.warns(NoProof, match=cause):
            reason.save(tmp_path / "r.json", proof=True, **limits)
        assert verify(tmp_path / "r.json", world.model).holds
    with pytest.raises(BadInput, match="before pickling"):
        pickle.loads(pickle.dumps(reason)).record(proof=True)


ALONE = """
import pickle, sys
before = set(sys.modules)
from suffice.records import checker
model, region, option, proof = pickle.load(sys.stdin.buffer)
print(checker.check(model, region, option, proof))
try:
    checker.check(model, region, option, proof[:-1])
except checker.Flaw as flaw:
    print(flaw)
loaded = set(sys.modules) - before
print(sorted(name for name in loaded if name.split(".")[0] not in sys.stdlib_module_names))
"""


def test_the_checker_runs_on_the_standard_library_alone(branching):
    world, record = branching
    owed = obligation(record, world.explainer.why(world.X[0]).question.source.parts)
    problem = pickle.dumps((owed.model, owed.region, owed.options[0], record["proof"][0]))
    done = subprocess.run(
        [sys.executable, "-c", ALONE], input=problem, capture_output=True, check=True
    )
    assert done.stdout.decode().splitlines() == [
        "True",
        "a branch is missing",
        "['suffice', 'suffice.errors', 'suffice.records', 'suffice.records.checker']",
    ]
