"""Compiled loops, and running them on every core."""

import ctypes
import platform
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

from geoloc.parallel import CORES

Function = TypeVar("Function", bound=Callable[..., Any])
Task = TypeVar("Task")
Result = TypeVar("Result")
Other = TypeVar("Other")

_SLICES_PER_CORE = 16
_LARGE_PROCESS_KILOBYTES = 2_000_000
_this_thread = threading.local()


def kernel(function: Function) -> Function:
    """Compile `function` once per machine. It runs without the interpreter lock."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel(function: Function) -> Function:
    """A `kernel` that may add floats up in any order, so that its loops can be vectorised."""
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "nsz"})
    return cast(Function, compile_(function))


def in_threads(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """`map` on every core, for work that releases the interpreter lock. Ctrl-C lands between tasks.

    Tasks are drawn only as fast as results are taken.
    """
    if getattr(_this_thread, "is_worker", False):
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(CORES, initializer=setattr, initargs=(_this_thread, "is_worker", True))
    try:
        running: deque[Future[Result]] = deque()
        for task in tasks:
            running.append(pool.submit(work, task))
            while running and (len(running) > 2 * CORES or running[0].done()):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def at_once(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    """The second runs in a thread of its own, which Ctrl-C does not wait for."""
    other: Future[Other] = Future()

    def run() -> None:
        try:
            other.set_result(second())
        except BaseException as error:
            other.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return first(), other.result()


def release_memory() -> None:
    """In a large process, hand back what has been freed. glibc would keep up to a gigabyte of it."""
    if platform.libc_ver()[0] == "glibc":
        import resource  # Windows has none.

        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > _LARGE_PROCESS_KILOBYTES:
            ctypes.CDLL(None).malloc_trim(0)


def across_cores(loop: Callable[..., Any], count: int, *arguments: Any) -> list[Any]:
    """Call `loop(start, stop, *arguments)` on slices of `range(count)`, and return the results in order."""
    step = max(1, -(-count // (CORES * _SLICES_PER_CORE)))
    return list(in_threads(lambda at: loop(at, min(at + step, count), *arguments), range(0, count, step)))
