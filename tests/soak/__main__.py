"""Deal out random cases until enough queries have been checked, and report each that fails."""

import sys
import traceback
import warnings
from collections import Counter
from contextlib import suppress
from random import Random, SystemRandom
from time import process_time

import click
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.errors import UnsatisfiedAssumption

from soak.cases import ENGINES, SHARES
from soak.meter import metered


def run(engine, seed):
    """Returns its tally. A seed always gives the same case."""
    random, tally = Random(f"{engine} {seed}"), Counter(cases=1)

    @settings(database=None, deadline=None)
    @given(st.none())  # The shared checks take notes, which needs a test around them.
    def case(_):
        try:
            with suppress(UnsatisfiedAssumption), metered(tally, by_time=random.random() < 0.5):
                random.choice(ENGINES[engine])(random)
        except Exception:
            tally["failures"] += 1
            print(f"FAILED: --engine {engine} --case {seed}\n{traceback.format_exc()}", flush=True)

    case()
    return tally


@click.command()
@click.option("--queries", default=100_000, help="At least so many, shared among the engines.")
@click.option("--engine", "engines", multiple=True, type=click.Choice(list(ENGINES)))
@click.option("--seed", type=int, help="Of the first case; by default a fresh one.")
@click.option("--case", type=int, help="Run only this case again.")
def main(queries, engines, seed, case):
    warnings.simplefilter("ignore")
    engines, total = engines or list(ENGINES), Counter()
    seed = SystemRandom().randrange(10**9) if seed is None else seed
    columns = "cases", "queries", "left open", "failures", "CPU seconds"
    print(f"{f'seed {seed}':24}", *(f"{name:>11}" for name in columns), flush=True)
    for engine in engines:
        tally, started = Counter() if case is None else run(engine, case), process_time()
        wanted = queries * SHARES[engine] / sum(SHARES[own] for own in engines)
        while case is None and tally["queries"] < wanted and tally["failures"] < 10:
            tally += run(engine, seed + tally["cases"])
        tally["CPU seconds"] = round(process_time() - started)
        total += tally
        print(f"{engine:24}", *(f"{tally[name]:11,}" for name in columns), flush=True)
    print(f"{'all':24}", *(f"{total[name]:11,}" for name in columns))
    sys.exit(bool(total["failures"]))


main()
