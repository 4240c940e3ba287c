"""Files that would take far more time or memory than their size suggests. Each must be refused."""

import io
import json
import zipfile

from onnx import helper
from test_records_damaged import ONE

from fuzz.samples import SAMPLES, Sample, as_onnx, read_domain, read_record

MIB = 2**20


def _json(**document):
    return json.dumps(document).encode()


def _archive(schema):
    with zipfile.ZipFile(
        out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("schema.json", schema)
    return out.getvalue()


def _folded(nodes, **constants):
    """The last of these nodes gives a constant that is added to the row."""
    last = helper.make_node("Add", ["x", nodes[-1].output[0]], ["y"])
    return as_onnx([*nodes, last], constants, [1, 2])


def _one_node(kind, *inputs):
    names = [f"c{at}" for at in range(len(inputs))]
    return _folded([helper.make_node(kind, names, ["c"])], **dict(zip(names, inputs, strict=True)))


def _chain(weight, layers):
    return _json(type="mlp", weights=[[[weight]]] * layers, biases=[[1]] * layers)


def _many_classes():
    document = json.loads(SAMPLES["XGBoost JSON"].make())
    counts = {"num_class": "100000", "num_feature": "1000000", "base_score": "0.5"}
    document["learner"]["learner_model_param"] |= counts
    return _json(**document)


_MODELS = {
    "nested JSON": lambda: b'{"type":' + b"[" * 5 * MIB,
    "nested UBJSON": lambda: b"{i\x01a" + b"[" * 5 * MIB,
    "nested skops": lambda: _archive(b"[" * 5 * MIB),
    "JSON of empty lists": lambda: b'{"type":[' + b"[]," * 30 * MIB + b"[]]}",
    "JSON of numbers": lambda: b'{"type":[' + b"0.1," * 48 * MIB + b"0]}",
    "UBJSON of nulls": lambda: b"{i\x01a[" + b"Z" * 20 * MIB,
    "skops of empty lists": lambda: _archive(b"[" + b"[]," * 30 * MIB + b"[]]"),
    "LightGBM of empty trees": lambda: b"tree\n" + b"\nTree=" * 15 * MIB + b"\nend of trees",
    "LightGBM of empty lines": lambda: b"tree\nTree=" + b"\n" * 50 * MIB + b"\nend of trees",
    "XGBoost of many classes": _many_classes,
    "perceptron of huge weights": lambda: _json(
        type="perceptron", weights=["1e9999"] * MIB, bias=0
    ),
    "perceptron of fine weights": lambda: _json(
        type="perceptron", weights=[f"1/{10**4000 + n}" for n in range(500)], bias=0
    ),
    "network of huge weights": lambda: _chain("1e9999", 20_000),
    "network of fine weights": lambda: _chain("1e-9999", 20_000),
    "ONNX that doubles": lambda: _folded(
        [helper.make_node("Concat", [f"c{n}"] * 2, [f"c{n + 1}"], axis=0) for n in range(40)],
        c0=(2,),
    ),
    "ONNX of many constants": lambda: _folded(
        [helper.make_node("ConstantOfShape", ["c"], [f"c{n}"]) for n in range(400)], c=[2**24]
    ),
    "ONNX that broadcasts": lambda: _one_node("Mul", (1, 30_000), (30_000, 1)),
    "ONNX that expands": lambda: _one_node("Expand", (30_000, 1), [1, 30_000]),
    "ONNX that gathers": lambda: _one_node("Gather", (1, 30_000), [0] * 30_000),
    "ONNX that pads its row": lambda: as_onnx(
        [helper.make_node("Pad", ["x", "pads"], ["y"])], {"pads": [0, 0, 0, 2**26]}, [1, 2]
    ),
}
_RECORDS = {
    "nested record": lambda: b'{"a":' * MIB,
    "record of empty lists": lambda: ONE.replace(
        b'"witnesses":[', b'"witnesses":[' + b"[]," * 10**7
    ),
    "long record": lambda: b"{" + b" " * 100 * MIB,
}
_DOMAINS = {
    "nested TOML": lambda: b"threshold = " + b"[" * MIB,
    "TOML with a long key": lambda: b"a." * 200_000 + b"a = 1",
    "TOML with a long value": lambda: b"radius = '" + b"a" * MIB + b"'",
    "long TOML": lambda: b"threshold = [" + b"1," * 50 * MIB + b"]",
}
HOSTILE = {
    **{name: Sample(make) for name, make in _MODELS.items()},
    **{name: Sample(make, read=read_record) for name, make in _RECORDS.items()},
    **{name: Sample(make, read=read_domain) for name, make in _DOMAINS.items()},
}
