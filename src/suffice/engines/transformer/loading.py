"""A model and its tokenizer, by their Hugging Face name or from a folder."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import transformers

from suffice.errors import BadInput, UnsupportedModel
from suffice.readers.load import cause


def load_model(name: str, device: str = "cpu") -> Any:
    """In float32, since half precision is slow on a CPU and blurs small differences.

    No code from the model's repository is run.
    """
    config = _fetch(transformers.AutoConfig, name, "model", trust_remote_code=False)
    architecture = getattr(transformers, next(iter(config.architectures or ()), ""), None)
    if not (
        isinstance(architecture, type) and issubclass(architecture, transformers.PreTrainedModel)
    ):
        raise UnsupportedModel(
            f"{name} does not name a class of transformers as its architecture. Load it yourself, "
            "and pass the model."
        )
    model = _fetch(architecture, name, "model", dtype="float32")
    try:
        return model.to(device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise BadInput(
            f"The device {device!r:.40} cannot be used ({cause(error)}). Give one such as cpu or "
            "cuda that this torch has."
        ) from error


@contextmanager
def quietly() -> Iterator[None]:
    """Without the library's progress bars, unless they go to a terminal."""
    hidden = transformers.logging.is_progress_bar_enabled() and not sys.stderr.isatty()
    if hidden:
        transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        if hidden:
            transformers.logging.enable_progress_bar()


def load_tokenizer(name: str) -> Any:
    return _fetch(transformers.AutoTokenizer, name, "tokenizer", trust_remote_code=False)


def _fetch(kind: Any, name: str, what: str, **options: Any) -> Any:
    try:
        return kind.from_pretrained(name, **options)
    except Exception as error:  # The hub, the file formats and the configs each have their own.
        raise BadInput(
            f"The {what} {name!r:.100} cannot be loaded ({cause(error)}). Give a Hugging Face "
            "name such as 'openai-community/gpt2', or a folder that save_pretrained wrote."
        ) from error
