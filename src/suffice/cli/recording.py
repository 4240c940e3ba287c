"""`--record`: a JSON record a line."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suffice.answers.answer import Answer
from suffice.errors import SufficeError
from suffice.files import replacing
from suffice.records import writing


@dataclass
class Recorder:
    path: Path
    options: dict[str, Any]  # of `Answer.record`

    def line(self, answer: Answer, label: Any) -> str:
        return writing.line(answer.record(label, **self.options))


@contextmanager
def recording(recorder: Recorder | None) -> Iterator[Callable[[Answer, Any], object]]:
    """Gives the function that records an answer. If the command stops early, those are kept."""
    if recorder is None:
        yield lambda *_: None
        return
    stopped = None
    with replacing(recorder.path) as draft, draft.open("w", encoding="ascii", newline="") as file:
        try:
            yield lambda answer, label: file.write(recorder.line(answer, label))
        except (KeyboardInterrupt, BrokenPipeError, SufficeError) as error:
            if not file.tell():
                raise
            stopped = error
    if stopped is not None:
        raise stopped
