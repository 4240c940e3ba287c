"""The model as each record's writer had it: read alike, with the same domain and settings."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suffice.columns.column import Name
from suffice.columns.domain import Domains
from suffice.columns.features import Observed
from suffice.columns.schema import Schema
from suffice.errors import BadInput
from suffice.explainer import Explainer
from suffice.queries.context import Context
from suffice.readers.load import read
from suffice.readers.reading import Reading
from suffice.readers.refusals import NeedsShape
from suffice.records import encoding, fingerprint
from suffice.records.decoding import Decoder
from suffice.records.shapes import Misshapen
from suffice.records.source import described

_REMEMBERED = 8  # models and settings, for a file that mixes several
_MOST_CELLS = 50_000_000

Table = Callable[[Reading], Any]


class Unusable(BadInput):
    """The model or the reference is at fault, and not the record."""


class Subject(NamedTuple):
    context: Context
    decoder: Decoder
    from_data: dict[str, Any] | None  # the domain that the settings give, if that can be told
    too_narrow: list[Name]  # where it cannot, the columns that no data could give


class Subjects:
    """Each method takes JSON text, so that a file of many records sets things up once."""

    def __init__(self, model: Any, table: Table | None, trust_pickle: bool) -> None:
        self._model, self.table, self._trust_pickle = model, table, trust_pickle
        self._read = lru_cache(_REMEMBERED)(self._read_as)
        self._build = lru_cache(_REMEMBERED)(self._build_as)

    def reading(self, record: Mapping[str, Any]) -> tuple[Reading, dict[str, Any]]:
        """With its description, as a record would hold it."""
        return self._read(json.dumps(record["model"]))

    def subject(self, record: Mapping[str, Any]) -> Subject:
        usual = record["usual_domain"] or record["domain"]
        parts = [record["model"], record["settings"], usual, record["reference"]]
        return self._build(json.dumps(parts))

    def data(self, reading: Reading, reference: Mapping[str, Any] | None) -> Any:
        """The writer's table, if there was one and it was given."""
        if reference is None or self.table is None:
            return None
        return _checked_table(self.table, reading, schema_of(reading), reference)

    def _read_as(self, text: str) -> tuple[Reading, dict[str, Any]]:
        model = json.loads(text)
        table = _stand_in(model)
        try:
            try:
                reading = read(self._model, table, trust_pickle=self._trust_pickle)
            except NeedsShape:
                shape = model["shape"] or [len(model["columns"])]
                reading = read(self._model, shape=shape, trust_pickle=self._trust_pickle)
        except BadInput as error:
            raise Unusable(str(error)) from error
        return reading, described(reading)

    def _build_as(self, text: str) -> Subject:
        model, settings, usual, reference = json.loads(text)
        reading, _ = self._read(json.dumps(model))
        schema, data = schema_of(reading), self.data(reading, reference)
        decoder = Decoder(schema)
        decoder.require_every_column(usual, "domain")
        domain, radius = decoder.by_name(usual), settings["radius"]
        explainer = Explainer(
            reading,
            data,
            domain=domain,
            radius=radius and {schema.names[decoder.column(k)]: v for k, v in radius.items()},
            groups=_groups(settings["groups"]),
            **decision_options(reading, settings),
        )
        context = explainer._context
        if encoding.encoded(context.decision.classes) != settings["classes"]:
            raise Misshapen("its classes do not go with its other settings")
        # Every column was stated above, so as to give it the record's values.
        context.domains.stated[:] = False
        context.domains.stated[[decoder.column(str(name)) for name in settings["stated"]]] = True
        stated = {n: v for n, v in domain.items() if context.domains.stated[schema.position[n]]}
        if reference is not None and data is None:
            return Subject(context, decoder, None, _too_narrow(context, stated))
        anew = Domains(context.schema, context.model.grid, context.data, stated, None, [])
        return Subject(context, decoder, encoding.domain(anew.usual), [])


def schema_of(reading: Reading) -> Schema:
    return Schema(reading.columns, reading.shape, network=reading.shape is not None)


def _too_narrow(context: Context, stated: Mapping[Name, Any]) -> list[Name]:
    """The columns that lack a side of a split or a category, which any data would have given."""
    grid, box = context.model.grid, context.domains.usual.box
    ends = np.array([*box.ends(), np.where(box.missing, np.nan, box.ends()[0])])
    least = Domains(context.schema, grid, ends, stated, None, [])
    lacking = np.unique(grid.column[grid.meets(least.usual.box) & ~grid.meets(box)])
    return [context.schema.names[column] for column in lacking.tolist()]


def _checked_table(
    table: Table, reading: Reading, schema: Schema, wanted: Mapping[str, Any]
) -> Any:
    try:
        values = schema.many(data := table(reading)).values
    except BadInput as error:
        raise Unusable(f"The reference cannot be used. {error}") from error
    if (
        len(values) != wanted["rows"]
        or fingerprint.of_table(schema, values) != wanted["fingerprint"]
    ):
        raise Unusable(
            "The reference is not the table that the record was made with, which had "
            f"{wanted['rows']:,} rows; this one has {len(values):,}. Give the same values in the "
            "same order, or leave the reference out."
        )
    return data


def _stand_in(model: Mapping[str, Any]) -> pd.DataFrame | None:
    """A table that tells a reader what the writer's did: spellings, categories and dtypes."""
    names, categories = model["columns"], model["categories"]
    if not (categories or model["float32"] or any(" " in str(name) for name in names)):
        return None
    count = max(map(len, categories.values()), default=1)
    if count * len(names) > _MOST_CELLS:
        raise Misshapen(f"its columns times its categories pass the limit of {_MOST_CELLS:,}")
    singles, typed = set(model["float32"]), set(model["pandas_categories"])

    def column(name: Any) -> Any:
        if (known := categories.get(str(name))) is None:
            return np.zeros(count, np.float32 if name in singles else np.float64)
        if not 0 < len(known) == len(set(known)):
            raise Misshapen(f"its categories of {name!r:.40} are none, or not distinct")
        values = pd.Series(np.resize(np.array(known, object), count), dtype=object)
        if name in singles:
            return pd.to_numeric(values, errors="coerce").astype(np.float32)
        return pd.Categorical(values, known) if name in typed else values

    try:
        return pd.DataFrame({name: column(name) for name in names})
    except (UnicodeError, OverflowError) as error:
        raise Misshapen("no table can hold its columns and categories") from error


def _groups(groups: list[dict[str, Any]]) -> dict[Any, Any]:
    return {g["name"]: Observed(g["columns"]) if g["observed"] else g["columns"] for g in groups}


def decision_options(reading: Reading, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The `Explainer` refuses names for the classes that would swap the model's own."""
    given, classes = settings["threshold"], settings["classes"]
    threshold: Any = None
    if given is not None:
        if len(given["cuts"]) != len(given["types"]):
            raise Misshapen("its threshold does not have one type for each cut")
        with np.errstate(over="ignore"):
            threshold = [
                float(cut) if kind == "float" else np.dtype(kind).type(cut)
                for cut, kind in zip(given["cuts"], given["types"], strict=True)
            ]
        if given["class"] is not None:
            own = [] if reading.classes is None else reading.classes.tolist()
            names = classes if classes and len(threshold) == 1 else own
            if given["class"] >= len(names):
                raise Misshapen("its threshold is for a class that the model lacks")
            threshold = {names[given["class"]]: threshold}
    if given is None and classes == encoding.encoded(reading.classes):
        classes = None
    return {"threshold": threshold, "tolerance": settings["tolerance"], "classes": classes}
