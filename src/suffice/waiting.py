"""Put off building an Explainer until a row shows the shape that its network takes."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from suffice.columns.containers import as_source
from suffice.errors import BadInput
from suffice.readers.refusals import NeedsShape, WrongShape


class Waiting:
    """Stands in for every public method of `explainer` until one of them is given rows."""

    def __init__(self, explainer: Any, build: Callable[..., None], lack: NeedsShape) -> None:
        self._explainer, self._build, self.message = explainer, build, str(lack)
        methods = inspect.getmembers(type(explainer), inspect.isfunction)
        self._methods = {name: method for name, method in methods if not name.startswith("_")}
        vars(explainer).update({name: partial(self._call, name) for name in self._methods})

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        explainer, method = self._explainer, self._methods[name]
        if name in vars(explainer):  # The user may hold on to a stand-in for longer.
            given = inspect.signature(method).bind(explainer, *args, **kwargs).arguments
            if (rows := given.get("row", given.get("rows"))) is None:
                raise BadInput(self.message)
            self._build_for(as_source(rows, keep_types=False, keep_axes=True).shape)
            for own in self._methods:
                delattr(explainer, own)
        return method(explainer, *args, **kwargs)

    def _build_for(self, axes: tuple[int, ...]) -> None:
        """The rows may be many or one, and an image may come without its one channel."""
        misfits = []
        for shape in filter(None, [axes[1:], axes, (1, *axes[1:]), (1, *axes)]):
            try:
                return self._build(shape=shape)
            except WrongShape as misfit:
                misfits.append(misfit)
        raise misfits[0]
