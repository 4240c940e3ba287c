"""A torch module with the inputs, the way of removal and the criterion that circuits are about."""

from __future__ import annotations

import math
import os
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np
import torch

from suffice.arrays import Bools, Floats, Ints
from suffice.columns import names
from suffice.engines.transformer.batches import Batch, Request, by_row, floats
from suffice.engines.transformer.fills import Average, Constant, Counterfactual, Fill
from suffice.engines.transformer.inputs import Inputs
from suffice.engines.transformer.rig import Rig
from suffice.engines.transformer.self_test import self_test
from suffice.engines.transformer.trial import Passes, TorchTrial
from suffice.engines.units import criteria
from suffice.engines.units.subject import Clamp, Coverage, Experiment, Mean, Source, Subject
from suffice.errors import BadInput, UnsupportedModel

_OPTIONS = "tokenizer", "positions", "scored", "batch_size"
_TESTED_ROWS = 2


def open_module(
    model: Any,
    inputs: Any,
    units: Any,
    *,
    removed: Any,
    keeps: Any,
    domain: Any = None,
    radius: Any = None,
    **options: Any,
) -> TorchSubject:
    for name in options.keys() - set(_OPTIONS):
        raise names.unknown(name, _OPTIONS, "Circuits")
    if domain is not None or radius is not None:
        raise BadInput(
            "This model is only run, so its circuits hold on given inputs alone. Leave out domain "
            "and radius, which are for ReLU networks."
        )
    model, tokenizer = _loaded(model, options.get("tokenizer"))
    rig = Rig(model, tokenizer, inputs, units, options.get("scored"), options.get("batch_size"))
    if keeps is None and rig.host.unembedding is not None:
        raise BadInput(
            "A language model has no default for keeps. Give LogitDifference(answers, "
            "distractors), KL(at_most), a function, or 'top' for the same top token."
        )
    return TorchSubject(rig, rig.inputs, removed, keeps, options.get("positions"), searched=True)


def _loaded(model: Any, tokenizer: Any) -> tuple[Any, Any]:
    if isinstance(model, str | os.PathLike) or isinstance(tokenizer, str | os.PathLike):
        from suffice.engines.transformer.loading import load_model, load_tokenizer

        if isinstance(model, str | os.PathLike):
            model = load_model(name := os.fspath(model))
            text = model.main_input_name == "input_ids"
            tokenizer = name if tokenizer is None and text else tokenizer
        if isinstance(tokenizer, str | os.PathLike):
            tokenizer = load_tokenizer(os.fspath(tokenizer))
    if not isinstance(model, torch.nn.Module) or isinstance(model, torch.jit.ScriptModule):
        raise UnsupportedModel(
            f"These options need hooks, which a {type(model).__name__} does not take. Pass a "
            "torch.nn.Module that is not scripted, or a Hugging Face name."
        )
    return model, tokenizer


class TorchSubject(Subject):
    def __init__(
        self, rig: Rig, inputs: Inputs, removed: Any, keeps: Any, positions: Any, searched: bool
    ) -> None:
        """Inputs that are only scored get the model's own pass, which needs no self-test."""
        rig.host.require_unchanged()
        self.rig, self.units, self._inputs = rig, rig.layout.units, inputs
        self.wiring, self._keeps, self._positions = rig.layout.wiring, keeps, positions
        places = None if positions is None else by_row(positions, len(inputs), "positions")
        self._batches = rig.batches(inputs, places)
        token = rig.encoder.token if rig.encoder.text else None
        self._columns = criteria.columns_of(keeps, (len(inputs), rig.classes), token)
        self._fill = fill = self._fill_for(removed)
        self._band = None
        if searched or rig.layout.kind == "edges":
            first = np.arange(min(self._batches[0].rows.stop, _TESTED_ROWS))
            sample = rig.batches(inputs.take(first), places and places[: len(first)])[0]
            self._band = self_test(rig, sample, fill)
        started = perf_counter()
        self._logits = self._gathered(lambda batch, request: floats(self._own(batch, request)))
        self._seconds = perf_counter() - started
        baseline = self._gathered(fill.logits) if isinstance(fill, Counterfactual) else None
        self._judge = self._bound(self._logits, baseline)

    def _own(self, batch: Batch, request: Request) -> torch.Tensor:
        return self.rig.host.record(batch, (), request)[0]

    def _gathered(self, run: Any) -> Floats:
        columns = self._columns
        requests = (
            Request(columns=None if columns is None else columns[own.rows]) for own in self._batches
        )
        return np.concatenate(list(map(run, self._batches, requests)))

    def _bound(self, target: Floats, baseline: Floats | None) -> criteria.Judge:
        host = self.rig.host

        def native(logits: Floats) -> torch.Tensor:
            return torch.as_tensor(logits, dtype=host.dtype, device=host.device)

        return criteria.bind_narrowed(self._keeps, self._columns, target, baseline, native)

    def _fill_for(self, removed: Any) -> Fill:
        rig, sites = self.rig, self.rig.layout.sites
        if isinstance(removed, Fill):
            return removed
        if isinstance(removed, str) and removed == "zero":
            return Constant(0.0, len(sites))
        if isinstance(removed, str) and removed == "mean":
            return Average(rig.host, sites, self._batches)
        if isinstance(removed, Mean):
            others = rig.encoder.read(removed.inputs, "Mean")
            if others.lengths is None:
                self._inputs.require_aligned(
                    others.take(np.zeros(len(self._inputs), np.int64)), "Mean"
                )
            return Average(rig.host, sites, rig.batches(others, scoring=False))
        if removed is None or (
            isinstance(removed, str) and (len(self._inputs) > 1 or " " not in removed)
        ):
            raise BadInput(
                f"removed is {removed!r:.60}. Give 'zero', 'mean', Mean(other_inputs), or a list "
                "with a counterfactual for each input."
            )
        partners = removed if isinstance(removed, Inputs) else rig.encoder.read(removed, "removed")
        self._inputs.require_aligned(partners, "removed")
        if partners.keys() == self._inputs.keys():
            raise BadInput(
                "removed is the same as the inputs, so removing a unit changes nothing. Give "
                "counterfactuals that differ in what the behaviour depends on."
            )
        return Counterfactual(rig.host, sites, partners)

    @property
    def coverage(self) -> Coverage:
        count, noun, judge = len(self._inputs), self._inputs.noun, self._judge
        removal = {
            Constant: "outputs zero",
            Average: "outputs its mean",
            Counterfactual: f"outputs what it does on the counterfactual {noun}",
        }[type(self._fill)]
        if self.rig.layout.kind == "edges":
            removal = removal.replace("outputs", "carries")
        elif self.rig.layout.kind == "blocks":
            removal = removal.replace("outputs", "adds")
        removal += "" if self._positions is None else " at the chosen positions"
        top = self._keeps is None or isinstance(self._keeps, str)
        return Coverage(
            f"the {count:,} given {noun}{'s' * (count != 1)}",
            judge.behaviour,
            removal,
            judge.measure,
            one_class=top and not np.ptp(self._logits.argmax(axis=1)),
            loss=judge.loss,
        )

    def trial(self, experiment: Experiment) -> TorchTrial:
        rig, fill, judge, whole = self.rig, self._fill, self._judge, self._logits
        rig.host.require_unchanged()
        if isinstance(experiment.fill, Clamp):
            fill = Constant(_number(experiment.fill.value, "value"), len(rig.layout.sites))
        elif isinstance(experiment.fill, Source):
            source = rig.encoder.read(experiment.fill.inputs, "source")
            source = (
                source.take(np.zeros(len(self._inputs), np.int64)) if len(source) == 1 else source
            )
            self._inputs.require_aligned(source, "source")
            fill = Counterfactual(rig.host, rig.layout.sites, source)
            judge = self._bound(self._gathered(fill.logits), whole)
        parts = None if self._band is None else rig.in_parts(fill, self._inputs)
        surest = rig.hooked(fill) or parts
        assert surest is not None
        band = self._band if parts not in (None, surest) else None
        passes = Passes(self._batches, surest, parts or surest, band or 0.0, whole, self._seconds)
        return TorchTrial(self.units, experiment, judge, passes, self._inputs.shown.__getitem__)

    def elsewhere(self, inputs: Any, removed: Any, keeps: Any) -> TorchSubject:
        others = self.rig.encoder.read(inputs, "the other inputs")
        known = {key: row for row, key in enumerate(self._inputs.keys())}
        found = [known.get(key, -1) for key in others.keys()]  # noqa: SIM118
        rows: Ints | None = None if -1 in found else np.array(found)
        if removed is None and isinstance(self._fill, Counterfactual):
            if rows is None:
                raise BadInput(
                    "Other inputs need counterfactuals of their own. Give them as removed, as in "
                    "held_out=HeldOut(inputs, counterfactuals, keeps)."
                )
            removed = self._fill.partners.take(rows)
        keeps = criteria.for_rows(self._keeps, rows) if keeps is None else keeps
        positions = self._positions
        if positions is not None:
            places = by_row(positions, len(self._inputs), "positions")
            if rows is None and any(own != places[0] for own in places):
                raise BadInput(
                    "positions differ from prompt to prompt, so they say nothing of other prompts. "
                    "Give one list for all, or check the circuit with a Circuits of their own."
                )
            positions = places[0] if rows is None else [places[row] for row in rows]
        removed = self._fill if removed is None else removed
        return TorchSubject(self.rig, others, removed, keeps, positions, searched=False)

    def reaching(self, inputs: Any, threshold: Any) -> Bools:
        rig, level = self.rig, _number(threshold, "threshold")
        rig.host.require_unchanged()
        if rig.layout.kind == "edges":
            raise BadInput("An edge has no activation of its own. Use units='neurons' or 'heads'.")
        reached = [np.zeros((0, len(self.units.names)), bool)]
        if hasattr(inputs, "__len__") and not len(inputs):
            return reached[0]
        given, places = rig.encoder.read(inputs, "the group"), None
        if self._positions is not None:
            places = by_row(self._positions, len(given), "positions")
        for batch in rig.batches(given, places):
            values = rig.host.record(batch, rig.layout.sites, Request())[1]
            sizes = (site.size for site in rig.layout.sites)
            reached.append(
                np.hstack([_activity(batch, *own) for own in zip(values, sizes, strict=True)])
                >= level
            )
        return np.vstack(reached)

    def extras(self, experiment: Experiment, members: Bools) -> dict[str, Any]:
        return {"wiring": self.wiring}


def _activity(batch: Batch, values: torch.Tensor, size: int) -> Floats:
    """(rows, units): the greatest over the chosen positions, the scored one, or else all.

    A unit of several channels has the length of their vector.
    """
    touched, lengths = batch.touched(values), batch.inputs.lengths
    if values.shape[-1] > size:
        values = values.unflatten(-1, (size, -1)).float().norm(dim=-1)
    own = floats(values).reshape(len(values), -1, size)
    counted = np.ones((*own.shape[:2], 1), bool)
    if touched is not None:
        counted = floats(touched) > 0
    elif values.ndim == 3 and batch.scored is not None:
        counted = (np.arange(own.shape[1]) == batch.scored[:, None])[..., None]
    elif values.ndim == 3 and lengths is not None:
        counted = (np.arange(own.shape[1]) < lengths[:, None])[..., None]
    return np.asarray(own.max(axis=1, where=counted, initial=-np.inf))


def _number(given: Any, name: str) -> float:
    if not (isinstance(given, Real) and math.isfinite(given)):
        raise BadInput(f"{name} is {given!r:.60}. Give a finite number.")
    return float(given)
