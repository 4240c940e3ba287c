"""The entry point for questions about a model's insides: inputs in, circuits out."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from suffice.answers.circuit import Circuit, CircuitVerdict, Count
from suffice.arrays import Ints
from suffice.budget import CIRCUIT_TIME_LIMIT, Limits
from suffice.columns import names
from suffice.engines.choose_subject import subject_for
from suffice.engines.units.subject import Clamp, Experiment, Mean, Source
from suffice.errors import BadInput
from suffice.models.units import INNER, INPUT, OUTPUT, Unit
from suffice.queries.circuits import robustness
from suffice.queries.circuits.gnostic import gnostic
from suffice.queries.circuits.kind import Kind, whole
from suffice.queries.circuits.necessity import Necessity
from suffice.queries.circuits.study import ORIGINS, Study
from suffice.readers import eap
from suffice.search.nonmonotone.trial import Shape, Trial


class HeldOut(NamedTuple):
    """Inputs that no search sees, with their own counterfactuals and criterion if they need any."""

    inputs: Any
    removed: Any = None
    keeps: Any = None


class Circuits:
    """Proofs about the units of one network, or of the one saved at a path.

    Answers hold on `inputs`; with `radius`, on everything that near them; and with `domain` and no
    inputs, on the whole domain. `units` are what a circuit is made of, and all else stays as it
    is. `removed` is what a removed unit outputs: "zero", "mean", `Mean(other_inputs)`, or its
    output on the counterfactual inputs given here. `keeps` is what counts as the same behaviour.
    `held_out` inputs are scored beside each answer. The other options are those of `Explainer`,
    and for a text model its `tokenizer`.
    """

    def __init__(
        self,
        model: Any,
        inputs: Any = None,
        *,
        domain: Any = None,
        radius: Any = None,
        units: Any = None,
        removed: Any = "zero",
        keeps: Any = None,
        held_out: Any = None,
        **options: Any,
    ) -> None:
        options |= {"domain": domain, "radius": radius, "removed": removed, "keeps": keeps}
        self._subject = subject = subject_for(model, inputs, units, **options)
        self._held_out = None if held_out is None else subject.elsewhere(*_parts(held_out))
        self.units: tuple[Unit, ...] = subject.units.named(self._pool(None))

    def sufficient(self, max_width: int | None = None, max_depth: int | None = None) -> Kind:
        """Sets that keep the behaviour when the other units are removed."""
        coverage = self._subject.coverage
        claim = f"keep {coverage.behaviour} on {coverage.inputs}"
        claim += f", when every other {self._subject.units.noun} {coverage.removal}"
        experiment = Experiment(self._pool(None), True, True, True)
        study = self._study(
            "sufficient", claim, experiment, max_width=max_width, max_depth=max_depth
        )
        width = len(self.units) if max_width is None else whole(max_width, "max_width")
        depth = len(self.units) if max_depth is None else whole(max_depth, "max_depth")
        claim_limits = {f"at most {width} a layer": max_width, f"at most {depth} layers": max_depth}
        study.claim += "".join(
            f", with {text}" for text, n in claim_limits.items() if n is not None
        )
        return self._kind(study, np.full_like(self._widths, min(width, len(self.units))), depth)

    def ablation(self, on: str = "every", keep_layers: bool = False, *, among: Any = None) -> Kind:
        """Sets whose removal changes the behaviour on "every" input, or on "some".

        With `keep_layers`, no layer may be emptied.
        """
        study = self._ablation(on, among, bool(keep_layers))
        return self._kind(study, self._widths - bool(keep_layers))

    def clamping(self, value: Any, *, among: Any = None) -> Kind:
        """Sets that change the behaviour on every input when they are held at this value."""
        experiment = Experiment(self._pool(among, INPUT), False, False, True, Clamp(value))
        claim = f"{self._change('every')}, when held at {value}"
        return self._kind(
            self._study("clamping", claim, experiment, value=value, among=among), self._widths
        )

    def patching(self, source: Any, *, among: Any = None) -> Kind:
        """Sets that give every input the prediction of `source`, when copied from its run."""
        experiment = Experiment(self._pool(among), False, True, True, Source(source))
        coverage = self._subject.coverage
        claim = (
            f"bring {coverage.behaviour} of the source to {coverage.inputs}, when copied from it"
        )
        return self._kind(
            self._study("patching", claim, experiment, source=source, among=among), self._widths
        )

    def necessary(self, each: bool = False, *, among: Any = None) -> Kind:
        """Sets that meet every sufficient circuit; with `each`, every circuit of any one input."""
        pool, usual, coverage = self._pool(among), self._pool(None), self._subject.coverage
        inputs = f"any one of {coverage.inputs}" if each else coverage.inputs
        claim = f"meet every circuit that keeps {coverage.behaviour} on {inputs}"
        experiment = Experiment(pool, False, False, bool(each))
        study = self._study("necessary", claim, experiment, each=bool(each), among=among)
        circuits = partial(self._subject.trial, Experiment(usual, True, True, not each))
        return Kind(study, lambda: Necessity(circuits(), np.searchsorted(usual, pool)))

    def is_robust(
        self,
        at_most: int,
        *,
        among: Any = None,
        time_limit: float | None = CIRCUIT_TIME_LIMIT,
        effort: int | None = None,
    ) -> CircuitVerdict:
        """Whether no removal of so few units changes anything; if one does, its `units`."""
        study, limits = self._ablation("some", among), Limits(time_limit, effort)
        return robustness.is_robust(study, whole(at_most, "at_most"), limits)

    def robustness(
        self,
        *,
        among: Any = None,
        time_limit: float | None = CIRCUIT_TIME_LIMIT,
        effort: int | None = None,
    ) -> Count:
        """The largest number for which `is_robust` holds."""
        return robustness.robustness(self._ablation("some", among), Limits(time_limit, effort))

    def gnostic(
        self,
        on: Any,
        off: Any,
        threshold: Any,
        at_least: int = 0,
        causal: bool = False,
        *,
        among: Any = None,
        time_limit: float | None = CIRCUIT_TIME_LIMIT,
        effort: int | None = None,
    ) -> Circuit:
        """All units at or above the threshold on the inputs `on`, and below it on those `off`.

        With `causal`, only those whose removal changes the behaviour on some input of `on`.
        """
        pool, least = self._pool(among, INPUT, OUTPUT), whole(at_least, "at_least")
        limits = Limits(time_limit, effort)
        return gnostic(self._subject, pool, (on, off), threshold, least, causal, limits)

    def agreement(self, circuit: Any, inputs: Any, removed: Any = None, keeps: Any = None) -> float:
        """The criterion's score on other inputs, or else the share of predictions that stay.

        A `Circuit` undergoes what it was found for. A list of units is taken as a sufficient one.
        """
        experiment = Experiment(self._pool(None), True, True, True)
        if isinstance(circuit, Circuit):
            if circuit.units is None:
                raise BadInput("This answer has no circuit to score. Check its `exists` first.")
            if circuit.kind != "sufficient" and circuit in ORIGINS:
                experiment = replace(ORIGINS[circuit], pool=np.zeros(0, np.int64))
            circuit = circuit.units
        numbers = self._subject.units.numbers(circuit, "circuit")
        if not experiment.members_stay:
            experiment = replace(experiment, pool=numbers)
        trial = self._subject.elsewhere(inputs, removed, keeps).trial(experiment)
        score = trial.score(np.isin(experiment.pool, numbers))
        assert score is not None
        return score

    def read_eap(
        self, source: Any, top: int | None = None, absolute: bool = False
    ) -> tuple[Unit, ...]:
        """The heads or edges in a JSON file of EAP-IG or MIB, to `check` or to score.

        With `top`, so many with the highest scores, or with `absolute` the largest.
        """
        top = None if top is None else whole(top, "top")
        return eap.read(self._subject.wiring, source, top, absolute)

    @property
    def _widths(self) -> Ints:
        return np.bincount(self._subject.units.layers)

    def _pool(self, among: Any, *also: int) -> Ints:
        units = self._subject.units
        if among is None:
            return np.flatnonzero(units.usual)
        pool = units.numbers(among, "among")
        for number in pool[~units.usual[pool] & ~np.isin(units.roles[pool], also)][:1].tolist():
            what = {INNER: "not one of `units`", INPUT: "an input", OUTPUT: "an output"}
            raise BadInput(
                f"among has {units.names[number]}, which is {what[units.roles[number]]} and cannot "
                "be chosen here. Leave it out."
            )
        return pool

    def _change(self, on: str) -> str:
        coverage = self._subject.coverage
        change = coverage.loss or f"change {coverage.behaviour}"
        if " mean " in change:  # It is judged once, for all the inputs together.
            return f"{change} on {coverage.inputs}"
        return f"{change} on {'all' if on == 'every' else on} of {coverage.inputs}"

    def _ablation(self, on: str, among: Any, keep_layers: bool = False) -> Study:
        if on not in ("every", "some"):
            raise names.unknown(on, ["every", "some"], "on")
        experiment = Experiment(self._pool(among, INPUT), False, False, on == "every")
        claim = f"{self._change(on)}, when each {self._subject.coverage.removal}"
        claim += ", and leave no layer empty" * keep_layers
        return self._study(
            "ablation", claim, experiment, on=on, keep_layers=keep_layers, among=among
        )

    def _study(self, kind: str, claim: str, experiment: Experiment, **options: Any) -> Study:
        if options.get("among") is not None:  # It may be an iterator, which is spent.
            options["among"] = self._subject.units.named(experiment.pool)
        return Study(self._subject, self._held_out, experiment, kind, claim, options)

    def _kind(self, study: Study, widths: Ints, depth: int | None = None) -> Kind:
        def make() -> Trial:
            trial = self._subject.trial(study.experiment)
            own, layers = trial.shape
            trial.shape = Shape(
                np.minimum(own, widths[: len(own)]), layers if depth is None else depth
            )
            return trial

        return Kind(study, make)


def _parts(held_out: Any) -> HeldOut:
    """A tuple is `HeldOut`'s fields, unless it is itself a batch of rows or prompts."""
    if isinstance(held_out, Mapping) and "inputs" in held_out:
        for key in held_out.keys() - set(HeldOut._fields):
            raise names.unknown(key, HeldOut._fields, "held_out")
        return HeldOut(**held_out)
    if isinstance(held_out, tuple) and 1 <= len(held_out) <= len(HeldOut._fields):
        first, rest = held_out[0], held_out[1:]
        settings = any(own is None or isinstance(own, Mean) or callable(own) for own in rest)
        if isinstance(held_out, HeldOut) or settings or _is_batch(first):
            return HeldOut(*held_out)
    return HeldOut(held_out)


def _is_batch(given: Any) -> bool:
    if hasattr(given, "ndim"):
        return bool(given.ndim > 1)
    many = isinstance(given, Collection) and not isinstance(given, str)
    return many and all(isinstance(own, Collection) for own in given)
