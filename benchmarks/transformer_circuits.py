"""Circuits of real language models, beside a sweep over heads and EAP-IG's ranking of edges.

Every share in these tables comes from `plain_patching`, and none from suffice.
"""

import math
import resource
import time
from functools import cache

import numpy as np
import torch
import transformers

import suffice
from benchmarks.measure import figure, print_header, print_row
from benchmarks.plain_patching import EdgePatcher, NodePatcher
from benchmarks.prompt_tasks import PUBLISHED, Task, greater_than, indirect_object

GPT2, SMOL = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"
SHARE, SEARCHED, HELD_OUT = 0.85, 48, 64
_TIMED_PASSES = 5
_ROWS_AT_ONCE = 16  # for the plain edge patcher, which takes much memory


@cache
def _load(name):
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    return model.requires_grad_(False), transformers.AutoTokenizer.from_pretrained(name)


def _draws(seed, count, task=indirect_object, name=GPT2, searched=SEARCHED):
    for draw in range(1000 + 100 * seed, 1000 + 100 * seed + 2 * count, 2):
        sizes = (searched, draw), (HELD_OUT, draw + 1)
        yield draw, *(task(*own, _load(name)[1]) for own in sizes)


def _clocked(call, *arguments, **options):
    start = time.process_time()
    result = call(*arguments, **options)
    return result, time.process_time() - start


class Checker:
    def __init__(self, name, task, units):
        model, tokenizer = _load(name)
        ids = [tokenizer(list(own), add_special_tokens=False).input_ids for own in task]
        groups = {}  # The plain patchers take no padding.
        for row in zip(*ids, strict=True):
            groups.setdefault(len(row[0]), []).append(row)
        size = _ROWS_AT_ONCE if units == "edges" else len(task.prompts)
        self.parts = []
        for rows in (
            own[at : at + size] for own in groups.values() for at in range(0, len(own), size)
        ):
            clean, other, *sides = map(torch.tensor, zip(*rows, strict=True))
            own = (
                EdgePatcher(model, clean, other)
                if units == "edges"
                else NodePatcher(model, clean, other, units)
            )
            self.parts.append((own, self._lead(torch.cat(sides, 1))))
        self.floor = sum(lead(own.floor) for own, lead in self.parts)
        self.gap = sum(lead(own.whole) for own, lead in self.parts) - self.floor

    @staticmethod
    def _lead(columns):
        return lambda logits: -logits.gather(1, columns).diff().sum()

    def share(self, units):
        return float(
            (sum(lead(own.logits(units)) for own, lead in self.parts) - self.floor) / self.gap
        )


def _circuits(name, task: Task, units):
    model, tokenizer = _load(name)
    keeps = suffice.LogitDifference(task.answers, task.distractors, SHARE)
    options = {"removed": task.counterfactuals, "keeps": keeps, "units": units}
    return suffice.Circuits(model, task.prompts, tokenizer=tokenizer, **options).sufficient()


def _find(name, task, units, size="irreducible", limit=None):
    """With the set-up and the self-test."""
    return _clocked(lambda: _circuits(name, task, units).find(size, time_limit=limit))


def _sweep(task):
    """As ACDC does, last to first: drop each head that the share can do without."""
    checker = Checker(GPT2, task, "heads")
    kept = set(np.ndindex(checker.parts[0][0].shape))
    for head in sorted(kept, reverse=True):
        kept -= {head} if checker.share(kept - {head}) >= SHARE else set()
    return kept, checker


def _confirmed(checker, circuit):
    if (share := checker.share(circuit.units)) < SHARE:
        raise AssertionError(f"A plain pass gives {share} for {circuit}")
    return f"{share:.3f}"


def _sweep_cost(task):
    """Its passes all cost the same, so a few of them stand for the 144."""
    checker, seconds = _clocked(Checker, GPT2, task, "heads")
    timed = [_clocked(checker.share, [(0, head)])[1] for head in range(_TIMED_PASSES)]
    return checker, seconds + np.mean(timed) * math.prod(checker.parts[0][0].shape)


def heads(seed: int, draws: int, sweeps: int) -> None:
    """The sweep runs in full on the first `sweeps` draws, and its cost is scaled on the others."""
    print_header(
        *("Draw", "heads", "guarantee", "published", "share", "held out", "CPU s"),
        *("quasi-minimal", "CPU s", "sweep's heads", "held out", "CPU s"),
    )
    for number, (draw, task, unseen) in enumerate(_draws(seed, draws)):
        circuit, seconds = _find(GPT2, task, "heads")
        rough, rough_seconds = _find(GPT2, task, "heads", "quasi-minimal")
        other = Checker(GPT2, unseen, "heads")
        if number < sweeps:
            (swept, checker), cost = _clocked(_sweep, task)
            sweep = len(swept), f"{other.share(swept):.2f}", figure(cost)
        else:
            checker, cost = _sweep_cost(task)
            sweep = "", "", f"({figure(cost)})"
        _confirmed(checker, rough)
        ours = len(circuit.units), circuit.guarantee, len(PUBLISHED.intersection(circuit.units))
        shares = _confirmed(checker, circuit), f"{other.share(circuit.units):.2f}"
        print_row(
            [draw, *ours, *shares, figure(seconds), len(rough.units), figure(rough_seconds), *sweep]
        )


def _shortest_prefix(kind, order):
    """Up by steps of a third, then bisected to 3%. suffice's pass is the faster, so it probes."""
    low, high = 0, 200
    while high < len(order) and not kind.check(order[:high], time_limit=None).holds:
        low, high = high, math.ceil(high * 4 / 3)
    while high - low > max(0.03 * high, 1):
        middle = (low + high) // 2
        holds = kind.check(order[:middle], time_limit=None).holds
        low, high = (low, middle) if holds else (middle, high)
    return order[:high]


def _connected(edges):
    """Without the edges that lie on no path from the input to the logits, as EAP-IG prunes them."""
    pairs = {edge: edge.partition("<")[0].split("->") for edge in edges}
    while True:
        parents, children = ({own[side] for own in pairs.values()} for side in (0, 1))
        live = (parents & children) | {"input", "logits"}
        if len(rest := {k: own for k, own in pairs.items() if live.issuperset(own)}) == len(pairs):
            return list(pairs)
        pairs = rest


def edges(seed: int, draws: int) -> None:
    print_header(
        *("Draw", "edges", "guarantee", "share", "held out", "CPU s", "peak GB"),
        *("EAP-IG's edges", "connected", "share", "held out"),
    )
    # All the searches come first, so that the peak of memory is theirs.
    tasks = list(_draws(seed, draws))
    found = [_find(GPT2, task, "edges") for _, task, _ in tasks]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    for (draw, task, unseen), (circuit, seconds) in zip(tasks, found, strict=True):
        checker = Checker(GPT2, task, "edges")
        parts = [own.eap_ig(lead) for own, lead in checker.parts]
        scores = {name: sum(own[name] for own in parts) for name in parts[0]}
        ranked = _shortest_prefix(
            _circuits(GPT2, task, "edges"), sorted(scores, key=scores.get, reverse=True)
        )
        shares = _confirmed(checker, circuit), f"{checker.share(ranked):.3f}"
        checker = Checker(GPT2, unseen, "edges")
        held = [f"{checker.share(own):.2f}" for own in (circuit.units, ranked)]
        ours = (
            len(circuit.units),
            circuit.guarantee,
            shares[0],
            held[0],
            figure(seconds),
            figure(peak),
        )
        print_row([draw, *ours, len(ranked), len(_connected(ranked)), shares[1], held[1]])


def others(seed: int) -> None:
    print_header("Model, task", "prompts", "units", "guarantee", "share", "held out", "CPU s")
    for name, task, searched, units, size in (
        (GPT2, indirect_object, 16, "neurons", "quasi-minimal"),
        (GPT2, greater_than, SEARCHED, "heads", "irreducible"),
        (SMOL, indirect_object, 24, "heads", "irreducible"),
    ):
        ((_, own, unseen),) = _draws(seed, 1, task, name, searched)
        circuit, seconds = _find(name, own, units, size)
        share = _confirmed(Checker(name, own, units), circuit)
        held = Checker(name, unseen, units).share(circuit.units)
        title = f"{name.partition('/')[2]}, {task.__name__.replace('_', ' ')}"
        count = f"{len(circuit.units):,} of {circuit.feature_count:,} {units}"
        print_row(
            [title, searched, count, circuit.guarantee, share, f"{held:.2f}", figure(seconds)]
        )
