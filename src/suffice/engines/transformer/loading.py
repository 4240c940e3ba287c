"""A model and its tokenizer, by their Hugging Face name or from a folder."""

from __future__ import annotations

from typing import Any

import transformers

from suffice.errors import BadInput, UnsupportedModel
from suffice.readers.load import cause


def load_model(name: str) -> Any:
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
    return _fetch(architecture, name, "model", dtype="float32")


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
