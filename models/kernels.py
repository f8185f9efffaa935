"""The project's way of compiling with Numba."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compiles on first use, caches on disk and releases the GIL."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=True)(function))


def borrowing(function: Function) -> Function:
    """A kernel for inner loops. It may not make or return an array, and so counts no references to any."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False)(function))
