"""Load saved scikit-learn objects: skops files, and pickles that the user has said to trust."""

from __future__ import annotations

import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import sklearn
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.tree._tree import Tree

from suffice.columns.names import listed
from suffice.errors import BadInput, UnsupportedModel
from suffice.optional import require_installed
from suffice.readers import documents, files
from suffice.readers.nodes import Nodes, assemble
from suffice.readers.refusals import require

LARGEST_UNPACKED = 2**30
LARGEST_SCHEMA = 128 * 2**20
_RELEASE = re.compile(rb'"_sklearn_version": {[^{}]{0,300}"content": "\\"(\d[\w.]{0,20})\\""')

# Beyond skops's own defaults. Constructing or calling these runs nothing that the file chooses,
# which is not so for SciPy's distributions, for instance.
_TRUSTED_BY_MODULE = {
    "catboost.core": "CatBoost CatBoostClassifier CatBoostRegressor",
    "collections": "OrderedDict defaultdict",
    "functools": "partial",
    "lightgbm.basic": "Booster",
    "lightgbm.sklearn": "LGBMClassifier LGBMRegressor",
    "numpy": "dtype",
    "sklearn._loss.loss": "HalfTweedieLoss HalfTweedieLossIdentity",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.compose._column_transformer": "_RemainderColsList make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.feature_selection._mutual_info": "mutual_info_classif mutual_info_regression",
    "sklearn.feature_selection._univariate_selection": "chi2 f_classif f_regression r_regression",
    "sklearn.metrics._classification": (
        "accuracy_score balanced_accuracy_score brier_score_loss f1_score fbeta_score "
        "jaccard_score log_loss matthews_corrcoef precision_score recall_score"
    ),
    "sklearn.metrics._ranking": "average_precision_score roc_auc_score",
    "sklearn.metrics._regression": (
        "explained_variance_score mean_absolute_error mean_absolute_percentage_error "
        "mean_gamma_deviance mean_poisson_deviance mean_squared_error mean_squared_log_error "
        "median_absolute_error r2_score root_mean_squared_error root_mean_squared_log_error"
    ),
    "sklearn.metrics._scorer": "_CurveScorer _MultimetricScorer _PassthroughScorer _Scorer",
    "sklearn.model_selection._search_successive_halving": (
        "HalvingGridSearchCV HalvingRandomSearchCV"
    ),
    "sklearn.model_selection._split": (
        "GroupKFold GroupShuffleSplit KFold LeaveOneOut RepeatedKFold RepeatedStratifiedKFold "
        "ShuffleSplit StratifiedGroupKFold StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit"
    ),
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
    "sklearn.utils.validation": "check_array",
    "xgboost.core": "Booster",
    "xgboost.sklearn": "XGBClassifier XGBRegressor XGBRFClassifier XGBRFRegressor",
}
TRUSTED = frozenset(
    f"{module}.{name}" for module, names in _TRUSTED_BY_MODULE.items() for name in names.split()
)


def load(path: Path, kind: str, data: bytes) -> Any:
    """`kind` is what `files.open_model` found, which is a pickle only if that is trusted."""
    with warnings.catch_warnings():
        # Proofs are about the model as it predicts here, which another release need not match.
        warnings.simplefilter("once", InconsistentVersionWarning)
        try:
            model = joblib.load(io.BytesIO(data)) if kind == files.PICKLE else _skops(path, data)
        except ImportError as error:
            raise UnsupportedModel(
                f"{path} needs {error.name or 'a module'}, which cannot be imported. Install it."
            ) from error
    for tree in _trees_inside(model):
        _check(tree)
    return model


def _skops(path: Path, data: bytes) -> Any:
    _require_modest_size(path, data)
    require_installed(f"Reading {path}", "skops", error=UnsupportedModel)
    import skops
    import skops.io

    needed = skops.io.get_untrusted_types(data=data)
    if unknown := sorted(set(needed) - TRUSTED):
        raise UnsupportedModel(
            f"{path} holds {listed(unknown)}, which could run code, so it is not loaded. "
            "If you trust it, load it in Python with skops.io.load and pass the model itself."
        )
    try:
        return skops.io.loads(data, trusted=needed)
    except (AttributeError, TypeError, ValueError) as error:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            found = _RELEASE.search(archive.read("schema.json"))
        if found is None or (release := found[1].decode()) == sklearn.__version__:
            raise
        raise UnsupportedModel(
            f"{path} was saved with scikit-learn {release}, and {sklearn.__version__} cannot load "
            f"it. Install that release with: pip install scikit-learn=={release}"
        ) from error


def _require_modest_size(path: Path, data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
        if any(name.endswith("/data.pkl") for name in sizes):
            raise UnsupportedModel(
                f"{path} was saved by torch, and needs its own code to be loaded. Load it in "
                "Python and pass the module, or export it to ONNX."
            )
        if "schema.json" not in sizes:
            raise BadInput(f"{path} is a zip archive, but not a skops file. {files.FORMATS}")
        unpacked = sizes["schema.json"]

        def count(node: dict[str, Any]) -> None:  # A member is unpacked for every mention of it.
            nonlocal unpacked
            if isinstance(name := node.get("file"), str):
                unpacked += sizes.get(name, 0)

        if unpacked <= LARGEST_SCHEMA:
            documents.require_modest_json(schema := archive.read("schema.json"))
            json.loads(schema, object_hook=count)
    if sizes["schema.json"] > LARGEST_SCHEMA or unpacked > LARGEST_UNPACKED:
        raise BadInput(
            f"{path} unpacks to more than the limit of {LARGEST_UNPACKED >> 20} MiB, or "
            f"{LARGEST_SCHEMA >> 20} MiB of JSON. Load it in Python and pass the model itself."
        )


def _trees_inside(model: Any) -> Iterator[Any]:
    """Also those that no reader copies, such as the ones that a selector ranks columns with."""
    waiting, seen = [model], set()
    while waiting:
        if id(item := waiting.pop()) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, Tree):
            yield item
        elif isinstance(item, dict):
            waiting += item.values()
        elif isinstance(item, list | tuple):
            waiting += item
        elif isinstance(item, np.ndarray) and item.dtype == object:
            waiting += item.ravel().tolist()
        elif type(item).__module__.startswith("sklearn."):
            waiting += getattr(item, "__dict__", {}).values()


def _check(tree: Any) -> None:
    require(0 < tree.node_count <= tree.capacity, "a tree miscounts its nodes")
    nodes = Nodes(
        sizes=np.array([tree.node_count]),
        left=tree.children_left,
        right=tree.children_right,
        input=tree.feature,
        cut=tree.threshold,
        missing_left=tree.missing_go_to_left.astype(bool),
        value=np.zeros((tree.node_count, 1)),
    )
    assemble(nodes, tree.n_features, np.zeros(1))
