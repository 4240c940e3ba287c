"""A small sound file of each format, and what a user would do with it."""

import json
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import skops.io
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from onnx import TensorProto, helper
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from test_records_damaged import MODEL, ONE
from xgboost import XGBClassifier
from zoo import CATBOOST, LIGHTGBM

from fuzz.damage import a_field, a_line, a_member, a_node, a_number, any_bytes
from suffice import Explainer, verify
from suffice.cli.domain_file import read_domain_file
from suffice.cli.rule_file import read_rule_file
from suffice.columns.column import Column
from suffice.readers.copy import Copy
from suffice.readers.load import read
from suffice.readers.self_check import self_check

_DRAW = np.random.default_rng(0)
X = pd.DataFrame({"a": _DRAW.random(90), "b": _DRAW.integers(5, size=90)})
Y = (X.b % 2 + (X.a > 0.5)).to_numpy()
CODED = X.assign(b=pd.Categorical(np.array(list("vwxyz"))[X.b]))
COLUMNS = {"a": Column("a", True, 1e30), "b": Column("b", True, 1e30)}
DOMAIN = """radius = {a = 3}
threshold = [0.25, 0.5]
[domain]
a = {low = 0, high = 8, whole = false}
b = {values = [0, 1, 3], missing = true}
[groups]
both = {observed = ["a", "b"]}
[why_not]
change = {a = {high = 9}, b = {}}
cost.distance = {a = 0.01}
margin = 0.1
"""
RULE = "prediction = 1\n[conditions]\na = {high = 2}\nb = 3\n"


class Sample(NamedTuple):
    make: Callable[[], bytes]
    damages: tuple = ()
    read: Callable[[Path], object] = lambda path: self_check(Copy(read(path)), None)


def _saved(save, suffix):
    with tempfile.TemporaryDirectory() as folder:
        save(str(path := Path(folder, f"model.{suffix}")))
        return path.read_bytes()


@cache
def _xgboost(suffix):
    options = {"enable_categorical": True, "min_child_weight": 0, "n_jobs": 1}
    return _saved(XGBClassifier(n_estimators=2, **options).fit(CODED, Y).save_model, suffix)


@cache
def _lightgbm():
    options = {"min_child_samples": 2, "min_data_per_group": 1, "num_leaves": 4, **LIGHTGBM}
    text = LGBMClassifier(n_estimators=2, **options).fit(CODED, Y).booster_.model_to_string()
    # With the sizes of its trees, nearly all damage would be caught by those alone.
    lines = [own for own in text.split("\n") if not own.startswith(("tree_sizes", "["))]
    return "\n".join(lines).encode()


@cache
def _catboost(suffix, policy):
    model = CatBoostClassifier(2, depth=2, grow_policy=policy, **CATBOOST).fit(X, Y)
    return _saved(partial(model.save_model, format=suffix), suffix)


@cache
def _skops(last):
    steps = make_column_transformer(
        (OneHotEncoder(sparse_output=False), [1]), (StandardScaler(), [0])
    )
    models = {
        "boosting": GradientBoostingClassifier(n_estimators=2, max_depth=2, random_state=0),
        "histogram": HistGradientBoostingClassifier(max_iter=2, categorical_features=[1]),
        "pipeline": make_pipeline(steps, LogisticRegression()),
    }
    return skops.io.dumps(models[last].fit(X.to_numpy(), Y > 0))


def as_onnx(nodes, constants, shape):
    """From "x" to "y". A constant is given by its shape, or as a list of whole numbers."""
    tensors = [
        helper.make_tensor(name, TensorProto.INT64, [len(own)], own)
        if isinstance(own, list)
        else helper.make_tensor(name, TensorProto.FLOAT, own, np.cos(np.arange(np.prod(own))))
        for name, own in constants.items()
    ]
    row = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph, opset = (
        helper.make_graph(nodes, "g", [row], [output], tensors),
        helper.make_opsetid("", 17),
    )
    return helper.make_model(graph, opset_imports=[opset], ir_version=8).SerializeToString()


def _onnx():
    window = {"kernel_shape": [2, 2], "strides": [1, 1], "pads": [1, 0, 0, 1]}
    nodes = [
        helper.make_node("Pad", ["x", "pads"], ["padded"]),
        helper.make_node("Conv", ["padded", "kernel"], ["z"], dilations=[1, 1], group=1, **window),
        helper.make_node("Relu", ["z"], ["h"]),
        helper.make_node("AveragePool", ["h"], ["pooled"], ceil_mode=0, **window),
        helper.make_node("Reshape", ["pooled", "shape"], ["flat"]),
        helper.make_node("Concat", ["half", "half"], ["weights"], axis=1),
        helper.make_node("Gemm", ["flat", "weights", "bias"], ["scores"], transB=1),
        helper.make_node("Softmax", ["scores"], ["y"], axis=1),
    ]
    constants = {"pads": [0, 0, 1, 0, 0, 0, 0, 1], "kernel": (2, 1, 2, 2), "shape": [1, -1]}
    return as_onnx(nodes, constants | {"half": (3, 9), "bias": (3,)}, [1, 1, 2, 2])


def _json(**document):
    def ask(path):
        explainer = Explainer(path)
        return len(explainer.columns) > 9 or explainer.why(effort=50)

    return Sample(lambda: json.dumps(document).encode(), JSON, ask)


def read_domain(path):
    return read_domain_file(path, COLUMNS)


def read_record(path):
    return str(verify(path, MODEL, effort=300))


JSON, TEXT = (any_bytes, a_number, a_field, a_field), (any_bytes, a_number, a_line)
SAMPLES = {
    "XGBoost JSON": Sample(partial(_xgboost, "json"), JSON),
    "XGBoost UBJSON": Sample(partial(_xgboost, "ubj"), (any_bytes,)),
    "LightGBM": Sample(_lightgbm, TEXT),
    "CatBoost cbm": Sample(partial(_catboost, "cbm", "SymmetricTree"), (any_bytes,)),
    "CatBoost cbm, depthwise": Sample(partial(_catboost, "cbm", "Depthwise"), (any_bytes,)),
    "CatBoost JSON": Sample(partial(_catboost, "json", "SymmetricTree"), JSON),
    "CatBoost JSON, depthwise": Sample(partial(_catboost, "json", "Depthwise"), JSON),
    **{
        f"skops {own}": Sample(partial(_skops, own), (a_member,))
        for own in ("boosting", "histogram", "pipeline")
    },
    "ONNX": Sample(_onnx, (any_bytes, a_node, a_node)),
    "diagram": _json(type="fbdd", n_features=3, nodes=[[1, 0, 1], [2, 2, 1], [0, 3, 2]], root=4),
    "perceptron": _json(type="perceptron", weights=[2, "-3/4", 0.5], bias=-1),
    "JSON network": _json(
        type="mlp", weights=[[[1, 2], [1, "1/3"]], [[1, -2]]], biases=[[0, -1], [0]]
    ),
    "record": Sample(lambda: ONE, JSON, read_record),
    "domain file": Sample(DOMAIN.encode, TEXT, read_domain),
    "rule file": Sample(RULE.encode, TEXT, lambda path: read_rule_file(path, COLUMNS, [0, 1])),
}
