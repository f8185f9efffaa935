"""The project's way of compiling with Numba."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compiles on first use, caches on disk and releases the GIL."""
    return cast(Function, numba.njit(cache=True, nogil=True)(function))
