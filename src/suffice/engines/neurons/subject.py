"""A ReLU network, and the inputs that its circuits are about."""

from __future__ import annotations

import copy
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns import names
from suffice.decisions.choose import choose
from suffice.engines.neurons.behaviour import Borders, borders
from suffice.engines.neurons.cases import Cases
from suffice.engines.neurons.dense import Dense
from suffice.engines.neurons.everywhere import RegionTrial
from suffice.engines.neurons.fills import Fill
from suffice.engines.neurons.pruning import prune
from suffice.engines.neurons.scope import Scope
from suffice.engines.neurons.searcher import load_kernels
from suffice.engines.neurons.trial import ListedTrial
from suffice.engines.units.black_box import BlackBox
from suffice.engines.units.criteria import TOP, Judge, bind, for_rows
from suffice.engines.units.subject import (
    MEAN_OF_DATA,
    Clamp,
    Coverage,
    Experiment,
    Mean,
    Setting,
    Source,
    Subject,
)
from suffice.errors import BadInput
from suffice.models.exact import exact_number
from suffice.models.units import INNER, INPUT, OUTPUT, Units
from suffice.readers.copy import Copy
from suffice.readers.load import read
from suffice.readers.reading import Reading
from suffice.readers.self_check import self_check
from suffice.search.nonmonotone.trial import Trial

_LARGEST_VALUE = 1e30  # at which a neuron may be clamped
_OPTIONS = (
    "domain",
    "radius",
    "removed",
    "keeps",
    "data",
    "threshold",
    "tolerance",
    "classes",
    "shape",
    "trust_pickle",
)


def open_network(model: Any, inputs: Any, units: Any, **options: Any) -> NetworkSubject:
    for name in [name for name in options if name not in _OPTIONS and options[name] is not None]:
        raise names.unknown(name, _OPTIONS, "Circuits, for a ReLU network,")
    option = options.get
    if not isinstance(model, Reading):
        like = next((own for own in (option("data"), inputs) if own is not None), None)
        model = read(model, like, shape=option("shape"), trust_pickle=bool(option("trust_pickle")))
    dense = Dense(own := Copy(model))
    decision = choose(own, option("threshold"), option("tolerance"), option("classes"))
    scope = Scope(dense, decision, inputs, option("data"), option("domain"), option("radius"))
    decision.check(self_check(own, None if scope.given is None else scope.given.values))
    load_kernels()
    return NetworkSubject(scope, _units(dense, units), option("removed"), option("keeps"))


def _units(dense: Dense, chosen: Any) -> Units:
    layers = np.repeat(np.arange(len(dense.widths)), dense.widths)
    roles = np.select([layers == 0, layers == layers[-1]], [INPUT, OUTPUT], INNER)
    named = [(layer, index) for layer, width in enumerate(dense.widths) for index in range(width)]
    widths = ", ".join(map(str, dense.widths))
    form = (
        f"Give (layer, index), both from 0. From the inputs on, its layers have {widths} neurons."
    )
    units = Units("neuron", named, layers, roles, roles == INNER, form)
    if chosen is not None and not (isinstance(chosen, str) and chosen == "neurons"):
        numbers = units.numbers(chosen, "units")
        for number in numbers[roles[numbers] != INNER][:1].tolist():
            raise BadInput(
                f"units has {named[number]}, which is no hidden neuron. To ablate or clamp inputs, "
                "name them in among."
            )
        units.usual[:] = np.isin(np.arange(len(named)), numbers)
    return units


def _same(first: Floats | None, second: Floats | None) -> bool:
    return not (first is None or second is None) and np.array_equal(first, second, equal_nan=True)


class NetworkSubject(Subject):
    def __init__(self, scope: Scope, units: Units, removed: Any, keeps: Any) -> None:
        self.scope, self.units = scope, units
        self.dense, self.decision = scope.dense, scope.decision
        self._removed, self._removal = self._read_removed(removed)
        self._mean_of_own = isinstance(removed, str) and removed == "mean"
        self._set_keeps(keeps)

    def _set_keeps(self, keeps: Any) -> None:
        self._keeps = None if isinstance(keeps, str) and keeps == TOP else keeps
        if self._keeps is not None:
            if self.scope.given is None or self.scope.radius is not None:
                raise BadInput(
                    "Over a radius or a domain, only the prediction can be kept. Leave keeps out, "
                    "or give inputs alone."
                )
            self._judge(None)

    def _read_removed(self, removed: Any) -> tuple[Fill, str]:
        if isinstance(removed, Mean):
            rows = self.scope.schema.many(removed.inputs).values
        elif not isinstance(removed, str):
            return self._one_or_each(removed, "removed"), "outputs what it does on a counterfactual"
        elif removed == "zero":
            return Fill(self.dense), "outputs zero"
        elif removed == "mean":
            rows = self.scope.for_a_mean()
        else:
            raise names.unknown(removed, ["zero", "mean"], "removed")
        return Fill(self.dense, rows=rows, mean=True), "outputs its mean"

    def _one_or_each(self, given: Any, name: str) -> Fill:
        rows, inputs = self.scope.schema.many(given).values, self.scope.given
        if len(rows) not in (1, 1 if inputs is None else len(inputs.values)):
            each = "" if inputs is None else f", or one for each of the {len(inputs.values)} inputs"
            raise BadInput(f"{name} has {len(rows)} rows. Give one{each}.")
        return Fill(self.dense, rows=rows)

    @cached_property
    def coverage(self) -> Coverage:
        coverage = self.scope.coverage()._replace(removal=self._removal)
        if self._keeps is None:
            return coverage
        judge = self._judge(None)
        return coverage._replace(behaviour=judge.behaviour, measure=judge.measure, one_class=False)

    @cached_property
    def setting(self) -> Setting | str:
        if self._keeps is not None:
            return "Only a claim about the prediction has one. Leave keeps out, or use to_dict()."
        scope, fill = self.scope, self._removed
        inputs = None if scope.given is None else scope.given.values
        domains = None if self.coverage.domain is None else scope.domains
        data = None if domains is None else scope.data
        removed: str | Floats = "zero" if fill.counterfactuals is None else fill.counterfactuals
        if self._mean_of_own or (_same(fill.rows, inputs) and fill.counterfactuals is None):
            removed = "mean"
        elif fill.rows is not None and fill.counterfactuals is None:
            if not _same(fill.rows, scope.data):
                return (
                    "It would have to hold the rows of Mean. Give the same rows as data, of which "
                    "a record holds only a hash."
                )
            removed, data = MEAN_OF_DATA, scope.data
        return Setting(self.decision, inputs, domains, removed, data)

    def _fill(self, experiment: Experiment) -> Fill:
        if isinstance(experiment.fill, Source):
            return self._one_or_each(experiment.fill.inputs, "source")
        if not isinstance(experiment.fill, Clamp):
            return self._removed
        value = exact_number(experiment.fill.value, "value")
        if not -_LARGEST_VALUE <= value <= _LARGEST_VALUE:
            raise BadInput(f"value is too large. Give a number up to {_LARGEST_VALUE:g} in size.")
        return Fill(self.dense, value)

    def trial(self, experiment: Experiment) -> Trial:
        scope, fill, layers = self.scope, self._fill(experiment), self.units.layers[experiment.pool]
        source = fill.rows if isinstance(experiment.fill, Source) else None
        if self._keeps is not None:
            assert scope.given is not None
            run, row = partial(self._scores, fill), partial(scope.given.changed, changes={})
            return BlackBox(layers, experiment, self._judge(source), run, row)
        first = int(layers.min(initial=len(self.dense.widths) - 2))
        targets = None if source is None else self.decision.outcomes(source)
        listing = partial(self._cases, first, fill, targets)
        if scope.listed is not None:
            return ListedTrial(listing(*scope.listed, scope.borders), experiment, scope.show)
        each = [None] if targets is None else targets.tolist()
        each *= len(scope.regions) // len(each)
        return RegionTrial(scope.regions, listing, each, experiment, scope.show)

    def _cases(
        self,
        first: int,
        fill: Fill,
        targets: Any,
        rows: Floats,
        origins: Ints,
        own: Borders | None = None,
    ) -> Cases:
        exact = self.dense.exact is not None
        if targets is not None:
            own = borders(self.decision, targets, exact).take(origins * fill.varies)
        elif own is None:
            own = borders(self.decision, self.decision.outcomes(rows), exact)
        return Cases.of(self.dense, first, fill, rows, origins, own)

    def _scores(
        self, fill: Fill | None, numbers: Ints | None, rows: Floats | None = None
    ) -> Floats:
        """For a criterion. The one score of two classes is the second's lead over the first."""
        assert self.scope.given is not None
        dense, given = self.dense, self.scope.given.values
        inputs = dense.inputs(given if rows is None else np.broadcast_to(rows, given.shape))
        replaced = None if numbers is None else np.isin(np.arange(dense.count), numbers)
        scores = dense.run(inputs, 0, replaced, None if fill is None else fill.values)[-1]
        two = scores.shape[1] == 1 and dense.copy.reading.classes is not None
        return np.hstack([0 * scores, scores]) if two else scores

    def _judge(self, source: Floats | None) -> Judge:
        own, other = self._scores(None, None), self._removed.counterfactuals
        if source is not None:
            return bind(self._keeps, self._scores(None, None, source), own)
        return bind(self._keeps, own, None if other is None else self._scores(None, None, other))

    def elsewhere(self, inputs: Any, removed: Any, keeps: Any) -> Subject:
        other = copy.copy(self)
        vars(other).pop("coverage", None)
        other.scope = Scope(self.dense, self.decision, inputs)
        if other.scope.given is None:
            raise BadInput("There are no inputs to score a circuit on. Give some rows.")
        if removed is not None and not (
            isinstance(removed, str) and self._removal.endswith(removed)
        ):
            other._removed, other._removal = other._read_removed(removed)
        elif self._removed.varies:
            raise BadInput(
                "Other inputs need counterfactuals of their own. Give them as removed, as in "
                "held_out=HeldOut(inputs, removed)."
            )
        other._set_keeps(for_rows(self._keeps, None) if keeps is None else keeps)
        return other

    def reaching(self, inputs: Any, threshold: Any) -> Bools:
        dense, exact = self.dense, self.dense.exact is not None
        if not (exact or isinstance(threshold, Real)) or threshold != threshold:
            raise BadInput(f"threshold is {threshold!r:.60}. Give a number.")
        level = exact_number(threshold, "threshold") if exact else threshold
        if inputs is None or (hasattr(inputs, "__len__") and not len(inputs)):
            return np.zeros((0, len(self.units.names)), bool)
        outputs = dense.outputs(self.scope.schema.many(inputs).values, exact)
        if exact and self.decision.classes is not None:  # An output is its bit.
            outputs[:, dense.count :] = (outputs[:, dense.count :] > 0).astype(np.int64)
        return np.asarray(outputs >= level, bool)

    def extras(self, experiment: Experiment, members: Bools) -> dict[str, Any]:
        replaced = np.isin(np.arange(self.dense.count), experiment.replaced(members))
        build = partial(prune, self.dense, self.decision, replaced, self._fill(experiment))
        return {"build": build, "wiring": self.dense.floats.weights}
