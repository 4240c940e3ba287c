"""skops files load only known types, and pickles load only on request."""

import io
import json
import pickle
import sys
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pytest
import sklearn
from click.testing import CliRunner
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from test_wrappers import FOREST, LOGISTIC, MODELS, WORDS, X, fit

from suffice import BadInput, Explainer, UnsupportedModel
from suffice.cli.main import commands
from suffice.readers import saved
from suffice.readers.copy import Copy
from suffice.readers.load import read

skops = pytest.importorskip("skops.io")
SAVED = MODELS | {"histogram": (HistGradientBoostingClassifier(max_iter=3), WORDS)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.mark.parametrize(
    "name",
    [
        *("histogram", "tweedie", "grid", "halving", "tuned calibrated", "vote of libraries"),
        *("nested vote", "many tempered", "log target", "mean", "support vectors"),
    ],
)
def test_skops_files_predict_as_the_model_does(name, path):
    model = fit(*SAVED[name])
    skops.dump(model, path, compression=zipfile.ZIP_DEFLATED)
    assert Copy(read(path)).predict(X.to_numpy()) == pytest.approx(model.predict(X))


def doubled(rows):
    return 2 * rows


@pytest.mark.parametrize("trust_pickle", [False, True])
def test_other_types_are_named(path, trust_pickle):
    skops.dump(fit(make_pipeline(FunctionTransformer(doubled), LOGISTIC), WORDS), path)
    with pytest.raises(UnsupportedModel, match=r"test_saved_models\.doubled.*could run code"):
        read(path, trust_pickle=trust_pickle)


@pytest.mark.parametrize(
    ("field", "value"), [("left_child", 0), ("right_child", 999), ("feature", 99)]
)
@pytest.mark.parametrize("in_selector", [False, True])
def test_damaged_trees_never_run(path, field, value, in_selector):
    model = fit(make_pipeline(SelectFromModel(FOREST), FOREST), WORDS)
    tree = (model[0].estimator_ if in_selector else model[1]).estimators_[0].tree_
    tree.__getstate__()["nodes"][field][0] = value
    skops.dump(model, path)
    with pytest.raises(BadInput, match="is damaged"):
        read(path)


@pytest.mark.parametrize("limit", ["LARGEST_UNPACKED", "LARGEST_SCHEMA"])
def test_the_unpacked_size_is_limited(path, limit, monkeypatch):
    skops.dump(fit(LOGISTIC, WORDS), path)
    monkeypatch.setattr(saved, limit, 1000)
    with pytest.raises(BadInput, match="unpacks to more than"):
        read(path)


def test_other_archives_and_objects_are_told_apart(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data.pkl", pickle.dumps(1))
    with pytest.raises(BadInput, match="not a skops file"):
        read(path, trust_pickle=True)
    path.write_bytes(skops.dumps(fit(LOGISTIC, WORDS))[:-40])
    with pytest.raises(BadInput, match="damaged or incomplete"):
        read(path)
    skops.dump([1, 2], path)
    with pytest.raises(UnsupportedModel, match="list is not supported"):
        read(path)


def test_a_file_that_this_release_cannot_load_names_its_own(path):
    whole = io.BytesIO(skops.dumps(fit(FOREST, WORDS)))
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name == "schema.json":  # A tree's arguments differ, as between 1.9 and 1.10.
                content = content.replace(sklearn.__version__.encode(), b"1.0.2")
                schema = json.loads(content, object_hook=without_an_argument)
                content = json.dumps(schema, indent=2)
            new.writestr(name, content)
    with pytest.raises(UnsupportedModel, match=r"pip install scikit-learn==1\.0\.2$"):
        read(path)


def without_an_argument(node):
    if node.get("__loader__") == "TreeNode":
        node["__reduce__"]["args"]["content"].pop()
    return node


def test_trees_with_categories_of_their_own_are_refused():
    model = RandomForestClassifier(2).fit([[0], [1]], [0, 1])
    model.estimators_[1].is_categorical_ = np.array([True])  # as scikit-learn 1.10 marks them
    with pytest.raises(UnsupportedModel, match="categorical_features"):
        read(model)


def test_without_skops_the_command_is_named(path, monkeypatch):
    skops.dump(fit(LOGISTIC, WORDS), path)
    monkeypatch.setitem(sys.modules, "skops", None)
    with pytest.raises(UnsupportedModel, match="pip install skops"):
        read(path)


@pytest.mark.parametrize("how", [0, 5, "plain", "zlib", "gzip", "xz"])
def test_trusted_pickles_load(path, how):
    model = fit(FOREST, WORDS)
    if isinstance(how, int):
        path.write_bytes(pickle.dumps(model, how))
    else:
        joblib.dump(model, path, compress=0 if how == "plain" else how)
    assert np.array_equal(Explainer(path, trust_pickle=True).predict(X), model.predict(X))


class LeavesAMark:
    def __init__(self, mark):
        self.mark = mark

    def __reduce__(self):
        return Path.touch, (self.mark,)


@pytest.mark.parametrize("options", [{}, {"trust_pickle": "false"}])
def test_nothing_runs_without_trust(path, options):
    mark = path.with_name("mark")
    path.write_bytes(pickle.dumps(LeavesAMark(mark)))
    with pytest.raises(UnsupportedModel, match="--trust-pickle, or trust_pickle=True"):
        Explainer(path, **options)
    assert not mark.exists()


def test_a_pickle_from_another_release_warns(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.0.0")
        joblib.dump(fit(LOGISTIC, WORDS), stored := io.BytesIO())
    path.write_bytes(stored.getvalue())
    with pytest.warns(UserWarning, match="version 1.0.0"):
        read(path, trust_pickle=True)


def test_the_command_line_needs_the_flag(path):
    joblib.dump(fit(FOREST, WORDS), path)
    X[:2].to_csv(rows := path.with_name("rows.csv"), index=False)
    arguments = ["why", str(path), str(rows)]
    assert CliRunner().invoke(commands, arguments).exit_code == 2
    assert CliRunner().invoke(commands, [*arguments, "--trust-pickle"]).exit_code == 0
    assert (
        "Write bad=0.3 or good=0.3"
        in CliRunner().invoke(commands, [*arguments, "--trust-pickle", "--threshold", "0.3"]).stderr
    )
