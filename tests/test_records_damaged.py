"""A damaged record gets a clear refusal, and never a traceback."""

import copy
import json
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suffice import BadInput, verify
from suffice.budget import Limits
from suffice.records import LARGEST_RECORD
from suffice.verification.subjects import Subjects
from suffice.verification.verify import verify_each

V1 = Path(__file__).parent / "records_v1"
MODEL, ONE = V1 / "model.json", (V1 / "reason.json").read_bytes()
RECORDS = [json.loads(own) for own in [ONE, *(V1 / "records.jsonl").read_text().splitlines()]]
CIRCUITS = [json.loads(own) for own in (V1 / "circuits.jsonl").read_text().splitlines()]
ODD = [None, True, False, 0, 1, -1, 2, 0.5, 1e308, -1e308, 10**400, 2**62, "", "age", "job", "cook"]
ODD += ["1/0", "3/2", "-1", "smallest", "declined", "rows", "rule", "audit", "\ud800", [], {}]
ODD += [["age"], ["age", "age"], [None], [[]], {"age": 1}, {"values": [], "missing": False}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "it is empty"),
        (b"age,income\n1,2\n", "not a JSON object"),
        (b"\x80\x04\x95", "not a JSON object"),
        (ONE[:-40], "not valid JSON"),
        (b'{"a": "\xff"}', "not valid JSON"),
        (b'{"a":' * 100_000 + b"1" + b"}" * 100_000, "nested more than 16 levels"),
        (b'{"version": ' + b"9" * 5000 + b"}", "not valid JSON"),
        (MODEL.read_bytes(), 'lacks "format"'),
        (ONE.replace(b'"version":1', b'"version":"1"'), "its version is not"),
        (ONE.replace(b'"version":1', b'"version":2'), "newer format, version 2"),
        (ONE.replace(b'"kind":"reason"', b'"kind":"omen"'), "'omen'.*does not know"),
        (ONE.replace(b'"exists":true', b'"exists":false,"exists":true'), "a key twice"),
        (ONE.replace(b'"exists":true', b'"exists":true,"fair":true'), "the unknown 'fair'"),
        (ONE.replace(b'"exists":true,', b""), "claim lacks 'exists'"),
        (ONE.replace(b'"low":19', b'"low":NaN'), "age.low is nan, and should be a finite number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(text, message, tmp_path):
    (path := tmp_path / "record.json").write_bytes(text)
    with pytest.raises(BadInput, match=message):
        verify(path, MODEL)


def test_what_is_no_file_of_records(tmp_path):
    with (large := tmp_path / "large.json").open("wb") as file:
        file.truncate(20 * LARGEST_RECORD)
    refusals = {
        "limit of 32 MiB": large,
        "not a regular": tmp_path,
        "cannot be opened": tmp_path / "x",
    }
    for message, given_record in (refusals | {"is no record": 3, "no record to": []}).items():
        with pytest.raises(BadInput, match=message):
            verify(given_record, MODEL)
    with pytest.raises(BadInput, match=r"^There is no model file"):
        verify(V1 / "reason.json", tmp_path / "x")


def test_a_damaged_line_does_not_stop_the_others(tmp_path):
    (path := tmp_path / "many.jsonl").write_bytes(
        b"\xef\xbb\xbf" + ONE + b"\r\n" + ONE[:99] + b"\n" + ONE
    )
    assert [own.holds for own in verify(path, MODEL).records] == [True, False, True]


@cache
def subjects(model):
    table = pd.read_csv(V1 / "reference.csv")
    return Subjects(model, lambda _: table, False)


def survives(record, model=MODEL):
    try:
        (findings,) = verify_each([record], subjects(model), Limits(None, 300))
    except BadInput as error:
        return "\n" not in str(error)
    return bool(json.dumps(findings.to_dict()) and str(findings).encode())


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.parametrize(("model", "records"), [(MODEL, RECORDS), (V1 / "network.json", CIRCUITS)])
@settings(max_examples=20 * settings().max_examples)
@given(random=st.randoms(use_true_random=True))
def test_fuzzed_fields(model, records, random):
    record = copy.deepcopy(random.choice(records))
    for _ in range(random.choice([1, 1, 2, 3])):
        part = random.choice([record, record.get("claim")])
        node, key = random.choice(list(places(part if part and isinstance(part, dict) else record)))
        alike = [n[k] for n, k in places(random.choice(records)) if k == key]
        node[key] = copy.deepcopy(random.choice(random.choice([ODD, alike or ODD])))
        if random.random() < 0.1:
            del node[key]
    assert survives(record, model)


@settings(max_examples=5 * settings().max_examples)
@given(at=st.integers(0, len(ONE)), lost=st.integers(0, 3), new=st.binary(max_size=3))
def test_fuzzed_bytes(at, lost, new):
    assert survives(ONE[:at] + new + ONE[at + lost :])
