"""Prompts, token ids or any other tensors, as rows that can be cut into batches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from suffice.arrays import Bools, Ints
from suffice.errors import BadInput
from suffice.readers.load import cause

IDS, MASK, TYPES = "input_ids", "attention_mask", "token_type_ids"
PLAIN = ""  # the name of an argument that is passed by position


@dataclass(frozen=True, eq=False)
class Inputs:
    """The model's arguments. Prompts are padded on the right, and have `lengths`."""

    tensors: dict[str, torch.Tensor]
    lengths: Ints | None
    shown: Sequence[Any]  # each row as the user gave it, free of tensors

    def __len__(self) -> int:
        return len(self.shown)

    @property
    def noun(self) -> str:
        return "input" if self.lengths is None else "prompt"

    def take(self, rows: Ints) -> Inputs:
        lengths = None if self.lengths is None else self.lengths[rows]
        tensors = {name: own[rows.tolist()] for name, own in self.tensors.items()}
        if lengths is not None:
            tensors = {name: own[:, : lengths.max()] for name, own in tensors.items()}
        return Inputs(tensors, lengths, [self.shown[row] for row in rows.tolist()])

    def keys(self) -> list[bytes]:
        """Equal for equal rows."""
        ends = [None] * len(self) if self.lengths is None else self.lengths.tolist()
        return [
            b"".join(
                own[row : row + 1][..., :end].double().numpy().tobytes()
                for own in self.tensors.values()
            )
            for row, end in enumerate(ends)
        ]

    def differences(self, other: Inputs) -> Bools:
        """For aligned prompts: by row and position, whether the tokens differ."""
        return np.asarray((self.tensors[IDS] != other.tensors[IDS]).numpy())

    def require_aligned(self, other: Inputs, name: str) -> None:
        if len(other) != len(self):
            raise BadInput(
                f"{name} has {len(other)} {self.noun}s, and there are {len(self)} to match. "
                "Give one for each."
            )
        if self.lengths is not None and other.lengths is not None:
            for row in np.flatnonzero(self.lengths != other.lengths)[:1].tolist():
                raise BadInput(
                    f"Prompt {row} does not align with its partner in {name}: "
                    f"{self.shown[row]!r:.100} has {self.lengths[row]} tokens, and "
                    f"{other.shown[row]!r:.100} has {other.lengths[row]}. Activations are copied "
                    "position by position, so reword one until both have the same length."
                )
        elif (shapes := other._shapes()) != self._shapes():
            raise BadInput(
                f"{name} has the shape {shapes}. Give that of the inputs, {self._shapes()}."
            )

    def _shapes(self) -> list[tuple[int, ...]]:
        return [tuple(own.shape) for own in self.tensors.values()]


class Encoder:
    """Reads inputs for one model."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.tokenizer, self._config = tokenizer, getattr(model, "config", None)
        self._main = getattr(model, "main_input_name", PLAIN)
        self._vocabulary = (
            model.get_input_embeddings().weight.shape[0] if self._main == IDS else None
        )
        self.text = self._main == IDS or tokenizer is not None

    def read(self, given: Any, name: str) -> Inputs:
        if given is None:
            raise BadInput(f"Give {name}: the prompts or tensors on which to run the model.")
        try:
            inputs = self._prompts(given, name) if self.text else self._tensors(given, name)
        except BadInput:
            raise
        except (TypeError, ValueError, RuntimeError, KeyError, IndexError) as error:
            wanted = (
                "strings, or rows of token ids" if self.text else "a tensor or an array of rows"
            )
            raise BadInput(f"{name} cannot be read ({cause(error)}). Give {wanted}.") from error
        return inputs

    def token(self, word: str) -> int:
        """The one token that spells an answer."""
        ids = self._tokenize([word], add_special_tokens=False)[IDS][0]
        if len(ids) != 1:
            pieces = [self.tokenizer.decode([own]) for own in ids[:8]]
            raise BadInput(
                f"The answer or distractor {word!r:.60} is {len(ids)} tokens, {pieces}, and only "
                "one position is scored. Give a word of one token; most begin with a space."
            )
        return int(ids[0])

    def _tokenize(self, texts: list[str], **options: Any) -> Any:
        if self.tokenizer is None:
            raise BadInput(f"{texts[0]!r:.60} is text. Give tokenizer=, or token ids in its place.")
        return self.tokenizer(texts, **options)

    def _prompts(self, given: Any, name: str) -> Inputs:
        texts = None
        if not isinstance(given, Mapping):
            rows = given.tolist() if hasattr(given, "tolist") else given
            rows = [rows] if isinstance(rows, str) else list(rows)
            _require_some(len(rows), name)
            if all(isinstance(own, str) for own in rows):
                given, texts = self._tokenize(rows), rows
            else:
                given = {IDS: rows if np.ndim(rows[0]) else [rows]}
        for key in set(given) - {IDS, MASK, TYPES}:
            raise BadInput(f"{name} has {key!r}. Give only {IDS}, {MASK} and {TYPES}.")
        parts = {key: [torch.as_tensor(row).cpu() for row in given[key]] for key in given}
        _require_some(len(parts[IDS]), name)
        if masks := parts.pop(MASK, None):
            parts = {
                key: [row[mask.bool()] for row, mask in zip(rows, masks, strict=True)]
                for key, rows in parts.items()
            }
        for number, ids in enumerate(parts[IDS]):
            self._require_tokens(ids, f"Prompt {number} of {name}")
        lengths = np.array([len(ids) for ids in parts[IDS]])
        pad = max(getattr(self._config, "pad_token_id", None) or 0, 0)  # Some configs say -1.
        tensors = {
            key: pad_sequence([row.long() for row in rows], True, pad * (key == IDS))
            for key, rows in parts.items()
        }
        return Inputs(tensors, lengths, texts or [ids.tolist() for ids in parts[IDS]])

    def _require_tokens(self, ids: torch.Tensor, which: str) -> None:
        if not ids.numel():
            raise BadInput(f"{which} is empty. Leave it out.")
        most = self._vocabulary or 2**63 - 1
        if ids.ndim != 1 or ids.is_floating_point() or ids.min() < 0 or int(ids.max()) >= most:
            raise BadInput(
                f"{which} is not a row of this model's token ids, which are under {most}."
            )
        if len(ids) > (longest := getattr(self._config, "max_position_embeddings", len(ids))):
            raise BadInput(f"{which} has {len(ids):,} tokens. The model takes at most {longest:,}.")

    def _tensors(self, given: Any, name: str) -> Inputs:
        parts = given if isinstance(given, Mapping) else {self._main: given}
        tensors = {key: _tensor(own) for key, own in parts.items()}
        first = next(iter(tensors.values()), torch.zeros(0))
        _require_some(len(first), name)
        if any(len(own) != len(first) or not own.isfinite().all() for own in tensors.values()):
            raise BadInput(f"{name} has gaps or infinite values. Give finite numbers in every row.")
        return Inputs(
            tensors, None, list((first.float() if first.dtype == torch.bfloat16 else first).numpy())
        )


def _tensor(given: Any) -> torch.Tensor:
    """A copy, since answers are about the inputs as they were given."""
    if isinstance(given, list | tuple) and given and isinstance(given[0], torch.Tensor):
        given = torch.stack(list(given))
    own = given if isinstance(given, torch.Tensor) else torch.tensor(np.ascontiguousarray(given))
    return own.detach().to("cpu", copy=True)


def _require_some(count: int, name: str) -> None:
    if not count:
        raise BadInput(f"{name} is empty. Give at least one input.")
