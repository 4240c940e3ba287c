"""The one way in which this package compiles a function."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils, event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk.

    The cache watches only the function's own file, so its callees and tuples must live there too.
    """
    try:
        return cast(Function, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # No cache folder can be written.
        return cast(Function, numba.njit(nogil=True)(function))


def step(function: Function) -> Function:
    """Compile a part of a kernel. It may not allocate, which spares it all reference counting."""
    options: dict[str, Any] = {
        "_nrt": False,
        "forceinline": True,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    return cast(Function, numba.njit(**options)(function))


def _bit_function(instruction: Callable[[Any, Any], Any]) -> Callable[[Any], int]:
    """One machine instruction on a 64-bit word, with a signed result."""

    def typed(typing_context: Any, word: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return instruction(builder, arguments[0])

        return numba.int64(numba.uint64), generate

    return cast(Callable[[Any], int], intrinsic(typed))


# The first two must not be given 0.
lowest_bit = _bit_function(lambda builder, word: builder.cttz(word, cgutils.true_bit))
leading_zeros = _bit_function(lambda builder, word: builder.ctlz(word, cgutils.true_bit))
population = _bit_function(lambda builder, word: builder.ctpop(word))
# In a kernel `int` keeps an unsigned type, and mixing that with a signed one gives a float.
signed = cast(Callable[[Any], int], np.int64)


class _Announcer(event.Listener):
    announced = False

    def on_start(self, event: Any) -> None:
        if not self.announced and event.data["dispatcher"].__module__.startswith("suffice."):
            self.announced = True
            print("suffice: compiling the search; this happens once.", file=sys.stderr, flush=True)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]
