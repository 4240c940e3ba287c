"""Which engine finds the circuits of which model."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from suffice.engines.units.subject import Subject
from suffice.errors import UnsupportedModel
from suffice.optional import require_installed

_HOOK_OPTIONS = "tokenizer", "positions", "scored", "batch_size"
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")


def subject_for(model: Any, inputs: Any, units: Any, **options: Any) -> Subject:
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in type(model).__mro__}
    module, named = ("torch", "Module") in bases, names_a_transformer(model)
    asks_for_hooks = any(options.get(name) is not None for name in _HOOK_OPTIONS)
    if (
        named
        or ("transformers", "PreTrainedModel") in bases
        or (module and (asks_for_hooks or _has_words(units)))
    ):
        if named:
            require_transformers()
        from suffice.engines.transformer.subject import open_module

        return open_module(model, inputs, units, **options)
    from suffice.engines.neurons.subject import open_network

    try:
        return open_network(model, inputs, units, **options)
    except UnsupportedModel as error:
        if not module:
            raise
        leaves = [name for name, own in model.named_modules() if name and not list(own.children())]
        raise UnsupportedModel(
            f"{error} For circuits on given inputs any module will do, if you name the submodules "
            f"whose channels are the units, as in units={leaves[:2]}."
        ) from error


def require_transformers() -> None:
    require_installed("A transformer", "torch", "transformers", error=UnsupportedModel)


def names_a_transformer(model: Any) -> bool:
    """A folder that holds one, or a Hugging Face name that cannot be a mistyped path."""
    if not isinstance(model, str | os.PathLike):
        return False
    path = Path(os.fsdecode(model))
    if os.path.lexists(path):
        return (path / "config.json").is_file()
    file_like = path.suffix[1:].isalpha() or (len(path.parts) > 1 and os.path.isdir(path.parent))
    return isinstance(model, str) and bool(_HUB_NAME.fullmatch(model)) and not file_like


def _has_words(units: Any) -> bool:
    """Whether it names submodules, or parts of a transformer."""
    if isinstance(units, str):
        return units != "neurons"
    listed = units if isinstance(units, Iterable) and hasattr(units, "__len__") else ()
    firsts = (own[0] if isinstance(own, tuple | list) and own else own for own in listed)
    return any(isinstance(own, str) for own in firsts)
