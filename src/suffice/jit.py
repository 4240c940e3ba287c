"""The one way in which this package compiles a function."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.cpython.unsafe import numbers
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


trailing_zeros: Callable[[Any], Any] = numbers.trailing_zeros
leading_zeros: Callable[[Any], Any] = numbers.leading_zeros


def _count_bits(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return word(word), generate


population: Callable[[Any], Any] = intrinsic(_count_bits)


class _Announcer(event.Listener):
    announced = False

    def on_start(self, event: Any) -> None:
        if not self.announced and event.data["dispatcher"].__module__.startswith("suffice."):
            self.announced = True
            print("suffice: compiling the search; this happens once.", file=sys.stderr, flush=True)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
