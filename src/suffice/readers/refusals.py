"""The refusals that every reader makes, worded once."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from suffice.arrays import Bools
from suffice.errors import BadInput, UnsupportedModel

WHAT_IS_READ = (
    "Supported are decision trees, forests, bagging, boosting and linear models from scikit-learn, "
    "tree models from XGBoost, LightGBM and CatBoost, ReLU networks from scikit-learn, torch and "
    "ONNX, and pipelines and wrappers around them."
)


class Damaged(Exception):
    """A model contradicts its own format. `read` adds which model it is, and the way out."""


class NeedsShape(BadInput):
    """A network does not tell the shape of its rows, and nor does anything else that was given."""


class WrongShape(BadInput):
    """A network does not run on rows of the shape that was tried."""


def require(condition: bool | np.bool_ | Bools, otherwise: str) -> None:
    if not (condition if isinstance(condition, bool) else condition.all()):
        raise Damaged(otherwise)


def require_within(count: int, most: int, what: str) -> None:
    """For what a file makes its parser hold, which can be far more than the file's own size."""
    if count > most:
        raise BadInput(
            f"This file has more than {most:,} {what}, which is the limit. Load it in Python and "
            "pass what it holds."
        )


def require_exact_type(model: object, known: Collection[type]) -> None:
    """Attributes say nothing about what `predict` does with them, so only known code is copied."""
    name = type(model).__name__
    if type(model) not in known:
        for base in type(model).__mro__:
            if base in known:
                raise UnsupportedModel(
                    f"{name} is a subclass of {base.__name__} and may predict differently, so it "
                    f"is not supported. {WHAT_IS_READ}"
                )
        raise unknown_kind(model)
    if any(callable(getattr(type(model), key, None)) for key in vars(model) if "predict" in key):
        raise UnsupportedModel(
            f"This {name} has had its predict method replaced. Pass the model as it was fitted."
        )


def unknown_kind(model: object) -> UnsupportedModel:
    if isinstance(model, type):
        return UnsupportedModel(f"{model.__name__} is a class. Pass a fitted instance of it.")
    return UnsupportedModel(f"{type(model).__name__} is not supported. {WHAT_IS_READ}")


def unfitted(model: object) -> BadInput:
    return BadInput(f"This {type(model).__name__} is not fitted. Call its fit method first.")


def categorical(library: str) -> UnsupportedModel:
    return UnsupportedModel(
        f"This {library} model has native categorical features, which are not supported. "
        "Encode them as numbers and fit it again."
    )


def several_targets(library: str) -> UnsupportedModel:
    return UnsupportedModel(
        f"This {library} model predicts several targets, which is not supported. "
        "Fit one model for each target."
    )


def unknown_objective(library: str, objective: object) -> UnsupportedModel:
    named = f"the objective {objective!r}" if isinstance(objective, str) else "a custom objective"
    return UnsupportedModel(
        f"This {library} model has {named}, which is not supported. "
        "Use a built-in objective for classification or regression."
    )
