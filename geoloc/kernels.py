"""Compiled loops, and running them on every core."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

from geoloc.parallel import CORES

Function = TypeVar("Function", bound=Callable[..., Any])

_SLICES_PER_CORE = 16


def kernel(function: Function) -> Function:
    """Compile `function` once per machine. It runs without the interpreter lock."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def across_cores(loop: Callable[..., Any], count: int, *arguments: Any) -> list[Any]:
    """Call `loop(start, stop, *arguments)` on slices of `range(count)`, and return the results in order.

    Threads rather than numba's `prange`: Ctrl-C lands between slices, and callers may be threads too.
    """
    step = max(1, -(-count // (CORES * _SLICES_PER_CORE)))
    pool = ThreadPoolExecutor(CORES)
    try:
        return list(pool.map(lambda at: loop(at, min(at + step, count), *arguments), range(0, count, step)))
    finally:
        pool.shutdown(cancel_futures=True)
