"""The one way in which this package compiles a function."""

from __future__ import annotations

import gc
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils, event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. It may not allocate, nor return an array.

    The cache watches only the function's own file, so its callees and tuples must live there too.
    """
    options: dict[str, Any] = {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No cache folder can be written.
        return cast(Function, numba.njit(**options)(function))


def kernel_with(*packages: ModuleType) -> Callable[[Function], Function]:
    """For kernels whose callees are spread over their own package and these others.

    They are cached under the checksum of all those files.
    """

    def compiled(function: Function) -> Function:
        homes = [function.__code__.co_filename, *(str(package.__file__) for package in packages)]
        files = [file for home in homes for file in sorted(Path(home).parent.glob("*.py"))]
        function.__qualname__ += f"_{zlib.crc32(b''.join(file.read_bytes() for file in files)):08x}"
        return kernel(function)

    return compiled


package_kernel = kernel_with()


def step(function: Function) -> Function:
    """Compile a part of a kernel."""
    options: dict[str, Any] = {
        "_nrt": False,
        "forceinline": True,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    return cast(Function, numba.njit(**options)(function))


def in_any_order(function: Function) -> Function:
    """A step whose sums may be reordered, and so vectorised. Its error bound must allow it."""
    options: dict[str, Any] = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(fastmath={"reassoc", "contract"}, **options)(function))


def stage(function: Function) -> Function:
    """A step pasted into its caller: a large one with one caller, or one that returns a view."""
    return cast(Function, numba.njit(inline="always")(function))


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


class _Compiling(event.Listener):
    """Says once that compilation is under way, and spares it the garbage collector's time."""

    announced, depth, collecting = False, 0, False

    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"].__module__.startswith("suffice."):
            if not self.announced:
                self.announced = True
                print("suffice: compiling the search; this happens once.", file=sys.stderr)
            if self.depth == 0:
                self.collecting = gc.isenabled()
                gc.disable()
            self.depth += 1

    def on_end(self, event: Any) -> None:
        if event.data["dispatcher"].__module__.startswith("suffice."):
            self.depth -= 1
            if self.depth == 0 and self.collecting:
                gc.enable()


event.register("numba:compile", _Compiling())  # type: ignore[no-untyped-call]
