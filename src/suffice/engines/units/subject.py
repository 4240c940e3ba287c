"""A model with the inputs that its circuits are about, and the experiments that it can undergo."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.domain import Domain, Domains
from suffice.decisions.decision import Decision
from suffice.models.units import Units
from suffice.models.wiring import Wiring
from suffice.search.nonmonotone.trial import Trial

KEPT = "share of predictions kept"
MEAN_OF_DATA = "mean of the reference"


@dataclass(frozen=True, eq=False)
class Mean:
    """A removed unit outputs its mean over these inputs."""

    inputs: Any


class Clamp(NamedTuple):
    value: Any


class Source(NamedTuple):
    """One input, or one for each. Its prediction takes the place of each input's own."""

    inputs: Any


@dataclass(frozen=True, eq=False)
class Experiment:
    """Some units of the pool are replaced: a set's members, or else all the others."""

    pool: Ints  # numbers of units, rising
    members_stay: bool
    keeps: bool  # whether the behaviour must stay, or must change
    every: bool  # whether on every input, or on some
    fill: Clamp | Source | None = None  # what a replaced unit outputs; None for as if removed

    def replaced(self, members: Bools) -> Ints:
        return self.pool[~members if self.members_stay else members]


class Coverage(NamedTuple):
    """What answers say of the inputs and of the behaviour. It holds nothing of the model."""

    inputs: str  # such as "the 20 given inputs"
    behaviour: str = "the prediction"  # such as "85% of the logit difference"
    removal: str = "outputs zero"  # what a removed unit does
    measure: str = KEPT  # what a score is
    domain: Domain | None = None
    everywhere: bool = False  # No input lies outside it.
    one_class: bool = False  # All of its inputs get one prediction.
    loss: str | None = None  # the opposite of keeping the behaviour, where "change" would mislead


class Setting(NamedTuple):
    """All that a record needs to set a subject up again."""

    decision: Decision
    inputs: Floats | None
    domains: Domains | None  # unless it is about the inputs alone
    removed: str | Floats  # "zero", "mean", MEAN_OF_DATA, or counterfactuals
    data: Floats | None  # where the domains or the mean stem from it


class Subject(ABC):
    units: Units
    wiring: Wiring | None = None  # of a transformer

    @property
    @abstractmethod
    def coverage(self) -> Coverage: ...

    @abstractmethod
    def trial(self, experiment: Experiment) -> Trial:
        """Its members are the pool, and its layers theirs in `units`."""

    @abstractmethod
    def elsewhere(self, inputs: Any, removed: Any, keeps: Any) -> Subject:
        """The same model and units on other inputs. What is None stays as it is, where it can."""

    @abstractmethod
    def reaching(self, inputs: Any, threshold: Any) -> Bools:
        """(inputs, units): whether the activation is at least the threshold. There may be none."""

    @property
    def setting(self) -> Setting | str:
        """Or else why its answers have no record, and the way out."""
        return (
            "Only circuits of the neurons of a ReLU network have one. Keep to_dict(), and give its "
            "units to check() to test them again."
        )

    def extras(self, experiment: Experiment, members: Bools) -> dict[str, Any]:
        """Further fields of the `Circuit` for this set."""
        return {}
