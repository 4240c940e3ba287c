"""The searches over sets, on properties that are listed in full and checks of any difficulty."""

from types import SimpleNamespace

import numpy as np
from exhaustive import GUARANTEES, Family
from hypothesis import given, settings
from hypothesis import strategies as st

from suffice.budget import Budget, Limits
from suffice.search.find import Wanted, find_from_all

MORE = settings(max_examples=10 * settings().max_examples)


class Toy:
    """Holds of the sets that meet every core. `steps` says how long a set takes to check."""

    pace = 1e6

    def __init__(self, cores, steps=lambda members: 1):
        self.cores, self.steps = cores, steps

    def holds(self, members):
        return all(core & members for core in self.cores)

    def check(self, members, budget, patience):
        members = frozenset(np.flatnonzero(members).tolist())
        needed, used = self.steps(members), 0
        while used < min(needed, patience) and (granted := budget.grant(self.pace)):
            taken = min(granted, min(needed, patience) - used)
            used, budget.spent = used + taken, budget.spent + taken
        return self.holds(members) if used == needed else None

    def sweep(self, members, order, add, budget, patience):
        undecided = []
        for member in order.tolist():
            members[member] = add
            holds = self.check(members, budget, patience)
            if holds is None:
                undecided.append(member)
            if holds is None or holds == add:
                members[member] = not add
        return np.array(undecided, np.int64)


def find(toy, order, size="minimal", at_most=None, effort=None, cost=None, strict=False):
    wanted = Wanted(size, at_most, np.array(order), strict, cost)
    budget = Budget(Limits(None, effort))
    result = find_from_all(toy, wanted, budget)
    features = None if result.members is None else np.flatnonzero(result.members).tolist()
    fields = result._asdict() | {"undecided": result.undecided.tolist()}
    return SimpleNamespace(**fields, features=features)


@st.composite
def toys(draw):
    count = draw(st.sampled_from([8, 6, 4, 1]))
    cores = draw(st.lists(st.sets(st.integers(0, count - 1), min_size=1, max_size=4), max_size=14))
    steps = draw(st.lists(st.sampled_from([1, 1, 3, 20, 300]), min_size=7, max_size=7))
    toy = Toy(cores, lambda members: steps[sum(2**i for i in members) % 7])
    return toy, Family(range(count), toy.holds), draw(st.permutations(range(count)))


SIZES = st.sampled_from([*GUARANTEES, "smallest", "smallest"])
AT_MOST = st.none() | st.integers(0, 5)
EFFORTS = st.none() | st.integers(0, 100) | st.integers(100, 3000)


@MORE
@given(toys(), SIZES, AT_MOST, EFFORTS, st.booleans())
def test_claims_are_true_at_any_effort(case, size, at_most, effort, strict):
    toy, family, order = case
    answer = find(toy, order, size, at_most, effort, strict=strict)
    family.check(answer, size, at_most)
    assert answer.complete or effort is not None


@MORE
@given(toys(), AT_MOST, EFFORTS, st.lists(st.sampled_from([1, 0.5, 2, 7, 0]), min_size=8))
def test_claims_about_costs_are_true_at_any_effort(case, at_most, effort, costs):
    toy, family, order = case
    answer = find(toy, order, "smallest", at_most, effort, np.array(costs[: len(order)], float))
    family.check(answer, "smallest", at_most, lambda members: sum(costs[i] for i in members))
    assert answer.complete or effort is not None


@MORE
@given(toys())
def test_an_order_gives_greedy_deletion_however_hard_the_checks(case):
    toy, family, order = case
    assert set(find(toy, order, strict=True).features) == family.greedy(order)


def test_one_endless_check_leaves_effort_for_the_others():
    toy = Toy([{0, 1}, {5}], lambda members: 1 if 0 in members else 10**12)
    answer = find(toy, range(10), effort=10_000)
    assert (answer.features, answer.undecided, answer.guarantee) == ([0, 5], [0], "valid")


def test_an_endless_check_is_not_read_as_a_failure():
    toy = Toy([{0, 1}, {0, 2}], lambda members: 10**12 if members == {0} else 1)
    answer = find(toy, range(3), "smallest", effort=10_000)
    assert (answer.features, answer.guarantee, answer.lower_bound) == ([1, 2], "minimal", 1)


def test_members_and_cores_beyond_one_machine_word():
    hubs = [3, 64, 129]
    spokes = [i for i in range(140) if i not in hubs]
    toy = Toy(
        [{hub, spoke} for hub in hubs for spoke in spokes if spoke % 3 == hub % 3 or hub > 64]
    )
    answer = find(toy, hubs + spokes, "smallest")
    assert (answer.features, answer.guarantee) == (hubs, "smallest")
