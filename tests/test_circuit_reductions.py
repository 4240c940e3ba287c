"""Circuits that answer hard problems, against the answers of those problems."""

from random import Random

import pytest

import suffice
from benchmarks import circuit_reductions, reductions


@pytest.mark.parametrize("seed", range(4))
def test_known_answers(seed):
    sizes = 4 + seed, 2 + seed % 2, 2 + seed // 2
    for title, ask, known in circuit_reductions.instances(Random(seed), *sizes):
        assert circuit_reductions.bounds(ask()) == (known, known), title


def test_disjoint_edges_have_exponentially_many_minimal_circuits():
    model = reductions.hitting_outputs(12, [(v, v + 1) for v in range(0, 12, 2)])
    count = suffice.Circuits(model).sufficient().count("minimal")
    assert count.lower == count.upper == 2**6
