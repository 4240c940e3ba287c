"""Run the benchmarks on one thread, and print the tables of docs/benchmarks.md."""

import argparse
import os

for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
    os.environ[variable] = "1"  # Read once, when the libraries load.

from benchmarks import (  # noqa: E402
    batches,
    circuit_reductions,
    circuits,
    completions,
    deployed,
    diagrams,
    everywhere,
    linear,
    network_reductions,
    network_sizes,
    network_workloads,
    networks,
    overheads,
    perceptrons,
    records,
    reports,
    scopes,
    survey,
    transformer_circuits,
    trees,
    workloads,
)


def _networks(given, usual):
    for name in usual if given.workloads is None else given.workloads:
        yield network_workloads.load(name, given.seed)
    for path, radius in given.onnx:
        yield network_workloads.from_onnx(path, float(radius), given.seed)


SUITES = {
    "trees": lambda given: trees.run(given.workloads or workloads.NAMES, given.seed, given.rows),
    "other-trees": lambda given: trees.run(workloads.OTHERS, given.seed, given.rows),
    "everywhere": lambda given: everywhere.run(given.workloads or everywhere.NAMES, given.seed),
    "survey": lambda given: survey.run(given.workloads, given.seed, given.commands),
    "large-models": lambda given: survey.run_large(given.workloads, given.seed, given.rows),
    "linear": lambda given: linear.run(given.seed, given.rows),
    "diagrams": lambda given: diagrams.run(given.seed),
    "perceptrons": lambda given: perceptrons.run(given.seed),
    "scopes": lambda given: scopes.run(given.seed, given.rows),
    "completions": lambda given: completions.run(given.workloads, given.seed, given.rows),
    "overheads": lambda given: overheads.run(given.seed),
    "deployed": lambda given: deployed.run(given.seed, given.rows),
    "cores": lambda given: batches.run_cores(given.seed),
    "long-tables": lambda given: batches.run_long(given.seed),
    "records": lambda given: records.run(given.workloads or records.NAMES, given.seed, given.rows),
    "reports": lambda given: reports.run(given.workloads or reports.NAMES, given.seed),
    "networks": lambda given: networks.run(
        _networks(given, network_workloads.NAMES), given.rows, given.peer_rows, given.limit
    ),
    "networks-everywhere": lambda given: networks.run_everywhere(given.seed),
    "network-reductions": lambda given: network_reductions.run(given.seed),
    "circuits": lambda given: circuits.run(
        given.workloads or ["digits", "mnist_100_50"], given.seed
    ),
    "circuits-everywhere": lambda given: circuits.run_everywhere(given.seed),
    "circuits-large": lambda given: circuits.run_large(given.seed),
    "circuit-reductions": lambda given: circuit_reductions.run(given.seed),
    "network-sizes": lambda given: network_sizes.run(
        _networks(given, ["convolutional"]), min(given.rows, 3), given.limit
    ),
    "heads": lambda given: transformer_circuits.heads(given.seed, given.draws, given.sweeps),
    "edges": lambda given: transformer_circuits.edges(given.seed, given.draws),
    "other-circuits": lambda given: transformer_circuits.others(given.seed),
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; default: all")
parser.add_argument("--workloads", nargs="*", metavar="NAME", help="in place of a suite's own")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--rows", type=int, default=10)
parser.add_argument("--draws", type=int, default=5, help="of prompts, for heads and edges")
parser.add_argument("--sweeps", type=int, default=5, help="draws on which the sweep runs in full")
parser.add_argument("--peer-rows", type=int, default=4, help="of networks, for their slow peers")
parser.add_argument("--commands", type=int, default=20, help="queries of the survey, as commands")
parser.add_argument("--limit", type=float, default=60, help="seconds a row, for networks")
parser.add_argument(
    "--onnx", nargs=2, action="append", default=[], metavar=("FILE", "RADIUS"), help="a network"
)
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(SUITES):
    parser.error(f"no such suite: {', '.join(unknown)}")
for suite in arguments.suites or SUITES:
    SUITES[suite](arguments)
