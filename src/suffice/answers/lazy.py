"""A field that costs nothing until it is asked for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from suffice.errors import SufficeError

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    """A pickle leaves the model behind, so it works out a `cheap` value and forgoes a dear one."""

    __slots__ = ("_cheap", "_found", "_work")

    def __init__(self, work: Callable[[], Value] | None, *, cheap: bool = True) -> None:
        self._work, self._cheap = work, cheap
        self._found: tuple[Value] | None = None

    @property
    def known(self) -> bool:
        return self._found is not None

    def get(self) -> Value:
        if self._found is None:
            if self._work is None:
                raise SufficeError(
                    "This field needs the model. Read it before pickling the answer."
                )
            self._found, self._work = (self._work(),), None
        return self._found[0]

    def __getstate__(self) -> dict[str, Any]:
        return {"found": (self.get(),) if self._cheap else self._found}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._found, self._work, self._cheap = state["found"], None, False
