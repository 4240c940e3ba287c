"""A saved model reads as the model that saved it, and any other file gets one clear message."""

from __future__ import annotations

import json
import os
import pickle
import re
import sys
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from test_readers import CLASSIFIERS, OTHERS, assert_faithful, cat, fitted, lgbm, table, walk
from zoo import CATBOOST, ZOO

from suffice.errors import BadInput, SufficeError, UnsupportedModel
from suffice.readers import files
from suffice.readers.load import read

FORMATS = [
    ("xgboost", "json"),
    ("xgboost", "ubj"),
    ("xgboost pruned", "json"),
    ("xgboost dart", "ubj"),
    ("lightgbm", "txt"),
    ("lightgbm forest", "txt"),
    ("lightgbm without splits", "txt"),
    ("catboost max", "cbm"),
    ("catboost max", "json"),
    ("catboost lossguide", "cbm"),
    ("catboost lossguide", "json"),
]


@cache
def classifier(name: str, classes: int = 2):
    return fitted(CLASSIFIERS[name], classes)


def save(model, suffix: str, directory):
    """Under a name that does not give the format away."""
    path = directory / f"model.{suffix}"
    if type(model).__name__.startswith("Cat"):
        model.save_model(str(path), format=suffix)
    else:
        getattr(model, "booster_", model).save_model(path)
    return path.replace(directory / "model.bin")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("name", "suffix"), FORMATS)
def test_saved_classifier_is_copied(name, suffix, classes, tmp_path, capfd):
    model, X = classifier(name, classes)
    reading = read(str(save(model, suffix, tmp_path)))
    assert capfd.readouterr() == ("", "")
    assert_faithful(reading, model.predict, X)
    assert [column.name for column in reading.columns] == [0, 1, 2, 3]
    np.testing.assert_allclose(reading.importance, model.feature_importances_)


@pytest.mark.parametrize(
    ("name", "suffix"),
    [
        ("xgboost poisson", "json"),
        ("xgboost chances", "ubj"),
        ("softmax", "json"),
        ("lightgbm sqrt", "txt"),
        ("catboost poisson", "cbm"),
        ("catboost poisson", "json"),
    ],
)
def test_saved_objective_is_copied(name, suffix, tmp_path):
    classes, unfitted = OTHERS[name]
    model, X = fitted(unfitted, classes)
    assert_faithful(read(save(model, suffix, tmp_path)), model.predict, X)


@pytest.mark.parametrize("name", ["logitraw", "hinge", "softmax"])
def test_a_bare_booster_labels_as_its_estimator_would(name, tmp_path):
    classes, unfitted = OTHERS[name]
    model, X = fitted(unfitted, classes)
    assert_faithful(read(save(model.get_booster(), "ubj", tmp_path)), model.predict, X)


@pytest.mark.parametrize("suffix", ["cbm", "json"])
def test_catboost_file_keeps_its_threshold_and_names(suffix, tmp_path):
    model, X = ZOO["catboost_oblivious"](0)
    model.set_probability_threshold(0.2)
    reading = read(save(model, suffix, tmp_path))
    assert_faithful(reading, model.predict, X)
    assert [column.name for column in reading.columns] == list(X.columns)


def test_catboost_keeps_its_remarks_on_settings_to_itself(tmp_path, capfd):
    path = save(fitted(cat(learning_rate=1.5))[0], "json", tmp_path)
    capfd.readouterr()
    read(path)
    assert capfd.readouterr() == ("", "")


def test_early_stopping_follows_the_interface_that_saved_the_file(tmp_path):
    model, X = ZOO["xgb_early_stopping"](0)
    assert_faithful(read(save(model, "json", tmp_path)), model.predict, X)
    best = model.best_iteration + 1
    with pytest.raises(UnsupportedModel, match=rf"stopped early.*deployed.*booster\[:{best}\]"):
        read(save(model.get_booster(), "json", tmp_path))
    assert_faithful(read(save(model.get_booster()[:best], "json", tmp_path)), model.predict, X)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r'"weight":\s*[\d.]+', '"weight":null', "a leaf has no weight"),
        (r'"scale_and_bias":', '"scale_and_bias":[1,[]],"other":', "its biases do not match"),
        (r'"scale_and_bias":', '"a":NaN,"scale_and_bias":', "Out of range float"),
        (r'"scale_and_bias":', f'"a":{10**400},"scale_and_bias":', "a number is too large"),
    ],
)
def test_what_would_crash_catboost_never_reaches_it(old, new, message, tmp_path):
    model = CatBoostClassifier(2, depth=2, grow_policy="Depthwise", **CATBOOST)
    path = save(model.fit(np.arange(60).reshape(30, 2), np.arange(30) // 10), "json", tmp_path)
    path.write_text(re.sub(old, new, path.read_text(), count=1))
    with pytest.raises(BadInput, match=message):
        read(path)


def test_files_survive_an_editor(tmp_path):
    X = pd.DataFrame(table()[0], columns=["a b", "é", "c", "d"])
    model = lgbm().fit(X, table()[1])
    path = save(model, "txt", tmp_path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert_faithful(read(path), model.predict, X)
    assert [column.name for column in read(path).columns] == ["a_b", "é", "c", "d"]

    model, rows = classifier("xgboost")
    path = save(model, "json", tmp_path)
    path.write_text("\n" + json.dumps(json.loads(path.read_text()), indent=2))
    assert_faithful(read(path), model.predict, rows)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"age,income\n1,2\n", "is not a model file"),
        (b"treehouse\n", "is not a model file"),
        (b'{"age": 3}', "holds JSON, but not a saved model"),
        (b'{"learner": {}}', "has no entry 'gradient_booster'"),
        (b'{"learner": ', "not valid JSON"),
        (b'{"a":' + b"[" * 100_000, "nested more than 200 levels"),
        (b"{i\x01a" + b"[" * 100_000, "nested more than 200 levels"),
        (b"{i\x01a[$d#L\x7f" + b"\0" * 7, "does not fit the file"),
        (b"CBM1", "ends too early"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model_is_refused(contents, message, tmp_path):
    path = tmp_path / "model.json"
    path.write_bytes(contents)
    with pytest.raises(BadInput, match=message):
        read(path)


def test_a_path_that_is_no_file_is_refused(tmp_path):
    with pytest.raises(BadInput, match="There is no model file at"):
        read(tmp_path / "absent")
    with pytest.raises(BadInput, match="is a directory"):
        read(tmp_path)
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        with pytest.raises(BadInput, match="not a regular file"):
            read(tmp_path / "pipe")


def test_a_file_past_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_FILE", 2**20)
    path = tmp_path / "model.json"
    path.write_bytes(b"{" + b" " * 2**20)
    with pytest.raises(BadInput, match="larger than the limit of 1 MiB"):
        read(path)


def test_pickles_are_never_loaded(tmp_path):
    model, _ = classifier("tree")
    path = tmp_path / "model.json"
    writers = [lambda p=p: path.write_bytes(pickle.dumps(model, p)) for p in range(6)]
    writers += [lambda c=c: joblib.dump(model, path, c) for c in (0, 3, "gzip", "bz2", "xz")]
    for write in writers:
        write()
        with pytest.raises(UnsupportedModel, match="runs code from the file, so it is not loaded"):
            read(path)


@pytest.mark.parametrize(
    ("name", "suffix"), [("xgboost", "ubj"), ("lightgbm", "txt"), ("catboost", "cbm")]
)
def test_a_missing_library_names_the_command(name, suffix, tmp_path, monkeypatch):
    path = save(classifier(name)[0], suffix, tmp_path)
    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(UnsupportedModel, match=f"pip install {name}"):
        read(path)


@pytest.mark.parametrize(
    ("name", "suffix", "old", "new", "message"),
    [
        ("xgboost", "json", r'left_children":\[1', 'left_children":[0', "not adjacent"),
        ("xgboost", "json", r'split_indices":\[\d', 'split_indices":[9', "column that does not"),
        ("xgboost", "json", r'(parents":\[\d+),0', r"\1,9999999", "parent is not in its tree"),
        ("xgboost", "json", '"id":0', '"id":77', "misnumbered"),
        ("xgboost", "json", r'tree_info":\[0', 'tree_info":[5', "class that does not exist"),
        ("xgboost", "json", r'default_left":\[\d,', 'default_left":[', "differ in length"),
        ("lightgbm", "txt", r"left_child=\d", "left_child=0", "cycle"),
        ("lightgbm", "txt", r"left_child=\d", "left_child=9", "outside its tree"),
        ("lightgbm", "txt", r"split_feature=\d", "split_feature=9", "column that does not"),
        ("lightgbm", "txt", "num_leaves=7", "num_leaves=8", "miscounts its leaf_value"),
        ("lightgbm", "txt", "threshold=.", "threshold=x", "threshold is not a number"),
        ("lightgbm", "txt", "threshold=.", "threshold=", "stated sizes"),
        ("catboost", "json", r'split_index":\d+', 'split_index":99999', "border that does not"),
        ("catboost", "json", r'leaf_values":\s*\[', 'leaf_values":[1,', "leaves do not match"),
        ("catboost", "json", r'to_label":\s*\[\s*0', 'to_label":[9', "labels do not match"),
    ],
)
def test_damage_is_named(name, suffix, old, new, message, tmp_path, capfd):
    path = save(classifier(name)[0], suffix, tmp_path)
    path.write_text(re.sub(old, new, path.read_text(), count=1), newline="\n")
    with pytest.raises(BadInput, match=f"is damaged or incomplete: .*{message}"):
        read(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("name", "suffix"), FORMATS)
def test_a_cut_or_corrupted_file_is_refused_or_still_copied(name, suffix, tmp_path, capfd):
    model, X = classifier(name)
    path = save(model, suffix, tmp_path)
    whole = path.read_bytes()
    for length in np.linspace(1, whole.find(b"end of trees") % len(whole), 8, dtype=int):
        path.write_bytes(whole[:length])
        with pytest.raises(BadInput, match=r"damaged or incomplete|not a model file"):
            read(path)
    rng = np.random.default_rng(0)
    for place, source in rng.integers(len(whole), size=(12, 2)):
        path.write_bytes(whole[:place] + whole[source : source + 1] + whole[place + 1 :])
        try:
            reading = read(path)
        except SufficeError:
            continue
        difference = walk(reading.scorer, X)[0] - reading.original.scores(X)
        assert np.abs(difference).max() <= reading.scorer.error
    assert capfd.readouterr() == ("", "")
