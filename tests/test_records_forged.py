"""Made-up claims are verified exactly where trying every point shows them to be true."""

import copy
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from record_worlds import MODELS, edited, failure, saved, small

from suffice import Range, verify

ROWS = range(3)


@pytest.fixture(params=[(kind, 2) for kind in MODELS] + [("boosted", 3), ("linear", 3)], ids=str)
def world(request):
    return small(*request.param)


def agree(world, cases):
    records, truths = zip(*cases, strict=True)
    assert set(truths) == {True, False}
    assert world.rulings(records) == list(truths)


def set_claims(record, family):
    """Every set with every guarantee and bound, and every claim that there is none."""
    least = min(map(len, family.sets), default=99)
    for own, guarantee in product(family.subsets, ["valid", "minimal", "smallest"]):
        truth = own in family
        truth &= guarantee == "valid" or not any(other < own for other in family.sets)
        truth &= guarantee != "smallest" or len(own) == least
        yield edited(record, features=sorted(own), guarantee=guarantee, lower_bound=0), truth
    none = {"exists": False, "features": None, "guarantee": None}
    for size in range(4):
        yield edited(record, lower_bound=size + 1), least > size
        yield edited(record, **none, at_most=size, lower_bound=0), least > size


def test_reasons(world):
    records = [(saved(world.explainer.why(row)), row) for row in world.X[ROWS]]
    agree(world, [c for own, row in records for c in set_claims(own, world.space.reasons(row))])


def test_global_reasons(world):
    family, labels = world.space.reasons(world.X[0]), world.space.labels.reshape([4] * 4)
    matter = {column for column in range(4) if np.ptp(labels, axis=column).any()}
    family.sets = {own for own in family.subsets if own >= matter}
    agree(world, set_claims(saved(world.explainer.why()), family))


def test_contrasts(world):
    cases, points, labels = [], world.space.points, world.space.labels
    for row, costs in product(world.X[ROWS], [None, {0: 5, 1: 2}]):
        record = saved(world.explainer.why_not(row, only_up=[2], cost=costs))
        allowed = points[:, 2] >= row[2]
        family = world.space.contrasts(row, allowed=allowed)
        price = {own: sum((costs or {}).get(c, 1) for c in own) for own in family.subsets}
        for at, guarantee in product(range(5, 256, 13), ["valid", "minimal", "smallest"]):
            moved = np.flatnonzero(points[at] != row).tolist()
            values, own = {str(c): points[at, c].item() for c in moved}, frozenset(moved)
            ranges = {c: Range(v, v, whole=True).to_dict() for c, v in values.items()}
            about = {"features": moved, "cost": price[own], "conditions": ranges, "lower_bound": 0}
            forged = edited(record, guarantee=guarantee, **about)
            forged["witnesses"][0] |= {"values": values, "prediction": labels[at].item()}
            truth = bool(allowed[at] and labels[at] != world.space.label(row))
            truth &= guarantee == "valid" or not any(other < own for other in family.sets)
            truth &= guarantee != "smallest" or price[own] == min(map(price.get, family.sets))
            cases.append((forged, truth))
    agree(world, cases)


def test_impossible_contrasts(world):
    cases, none = [], dict.fromkeys(["features", "guarantee", "lower_bound", "cost", "conditions"])
    for row, column, cost in product(world.X[ROWS], range(4), [None, "distance"]):
        record = saved(world.explainer.why_not(row, change=[column], cost=cost))
        forged = edited(record, exists=False, **none) | {"witnesses": []}
        cases.append((forged, [column] not in world.space.contrasts(row)))
    agree(world, cases)


def test_ranges(world):
    """Each end of each condition, one step further in and one step further out."""
    cases, points, labels = [], world.space.points, world.space.labels

    def holds(conditions, among, label):
        for key, own in conditions.items():
            among = (
                among & (own["low"] <= points[:, int(key)]) & (points[:, int(key)] <= own["high"])
            )
        return bool((labels[among] == label).all())

    for row in world.X[:6]:
        reason, flip = world.explainer.why(row, widen=True), world.explainer.why_not(row)
        for answer in reason, flip:
            record = saved(answer)
            cases.append((record, True))
            steps = [("low", -1), ("high", 1)] + [("low", 1), ("high", -1)] * (answer is reason)
            for (key, own), (end, step) in product(record["claim"]["conditions"].items(), steps):
                moved = own | {end: own[end] + step}
                if moved["low"] > moved["high"]:
                    continue
                conditions, truth = record["claim"]["conditions"] | {key: moved}, False
                if answer is flip and 0 <= moved[end] <= 3:
                    rest = [c for c in range(4) if str(c) not in conditions]
                    among = (points[:, rest] == row[rest]).all(axis=1)
                    truth = holds(conditions, among, flip.prediction)
                cases.append((edited(record, conditions=conditions), truth))
    agree(world, cases)


def test_verdicts_turned_round(world):
    explainer, cases = world.explainer, []
    for row, column in product([*world.X[ROWS], None], range(4)):
        answers = [
            explainer.is_sufficient([c for c in range(4) if c != column], row),
            explainer.can_flip([column, (column + 1) % 4], row),
            explainer.is_necessary(column, row),
            explainer.is_biased(column, row),
            explainer.is_redundant(column, row),
        ]
        if row is None:
            answers += [explainer.is_monotone(column, up) for up in (True, False)]
            answers += [explainer.implies({0: 0, 1: Range(column, 3)}, label) for label in (0, 1)]
        for record in (saved(answer) for answer in answers if answer.complete):
            turned = edited(record, holds=not record["claim"]["holds"])
            cases += [(record, True), (turned, False), (turned | {"witnesses": []}, False)]
    agree(world, cases)


def test_a_witness_for_other_features(world):
    cases = []
    for row, (asked, named) in product([world.X[0], None], product(range(4), repeat=2)):
        if (answer := world.explainer.is_biased(asked, row)).holds:
            cases.append((edited(saved(answer), features=[named]), asked == named))
    agree(world, cases)


def test_shares(world):
    cases, space, step = [], world.space, Fraction(1, 256)
    for row in world.X[ROWS]:
        kept = space.labels == space.label(row)

        def share(held, row=row, kept=kept):
            among = (space.points[:, sorted(held)] == row[sorted(held)]).all(axis=1)
            return Fraction(int(kept[among].sum()), int(among.sum()))

        record, true = saved(world.explainer.completions([2], row)), share({2})
        for low, high in (0, 0), (-1, 1), (1, 1), (-1, -1), (1, 3), (-3, -1):
            bounds = {"lower": str(true + low * step), "upper": str(true + high * step)}
            cases.append((edited(record, **bounds), low <= 0 <= high))
        record, family = saved(world.explainer.why(row, share=0.8)), space.reasons(row)
        family.sets = {own for own in family.subsets if share(own) >= Fraction(4, 5)}
        record["claim"]["share"]["reached"] = "4/5"
        cases += list(set_claims(record, family))
    agree(world, cases)


def test_roles(world):
    cases, statuses = [], ["necessary", "relevant", "redundant"]
    for row in [*world.X[ROWS], None]:
        record = saved(world.explainer.roles(row)) | {"witnesses": []}
        for old, new in product(statuses, repeat=2):
            for name in set(record["claim"][old]) - set(record["claim"]["maybe_necessary"]):
                forged = copy.deepcopy(record)
                forged["claim"][old].remove(name)
                forged["claim"][new].append(name)
                cases.append((forged, old == new))
    agree(world, cases)


def test_a_witness_must_be_real_and_in_the_domain():
    world = small("boosted", 2)
    record = saved(world.explainer.why_not(world.X[0]))
    (key, value), *_ = record["witnesses"][0]["values"].items()
    old = record["row"][key]
    for new in old, 3 * value - 2 * old + 9 * (value - old), value + 0.25 * (value - old):
        forged = copy.deepcopy(record)
        forged["witnesses"][0]["values"][key] = new
        assert failure(verify(forged, world.model)) == "witness"


def test_the_prediction_the_cost_and_the_constraints_are_checked():
    world = small("linear", 2)
    flip = saved(world.explainer.why_not(world.X[0], keep=[1], cost="distance"))
    dear = saved(world.explainer.why_not(world.X[0], keep=[1], margin=0.4, cost="distance"))
    forged = {
        "prediction": edited(flip, prediction=1 - flip["claim"]["prediction"]),
        "cost": edited(flip, cost=flip["claim"]["cost"] / 2),
        "domain": edited(flip, keep=[]),
        "witness": edited(flip, margin=0.499999),
        "smallest": edited(dear, margin=0),
    }
    assert [failure(verify(own, world.model)) for own in forged.values()] == list(forged)
