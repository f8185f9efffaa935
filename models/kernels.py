"""The project's way of compiling with Numba."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compiles on first use, caches on disk and releases the GIL."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A kernel for inner loops, where a call would spend its time counting references to arrays."""
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True)(function))
