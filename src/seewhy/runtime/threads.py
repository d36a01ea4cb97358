"""How many threads work may use: one count for BLAS, OpenMP, ONNX Runtime, FFmpeg and PyTorch.

The limit of a process is its variable OMP_NUM_THREADS, whether the user has set it or `limit_threads` has.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache

from threadpoolctl import threadpool_limits

# OpenMP and the BLAS libraries size their pools of threads by these variables when they are loaded.
_POOL_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS")

_is_one_thread: ContextVar[bool] = ContextVar("is_one_thread", default=False)


def thread_count() -> int:
    """Return the threads that the caller may use: 1 in `one_thread`, else the limit or the usable cores."""
    return 1 if _is_one_thread.get() else _process_thread_count()


def limit_threads(count: int) -> None:
    """Limit this process from now on, in the libraries that are loaded and in those that will be."""
    os.environ.update(dict.fromkeys(_POOL_VARIABLES, str(count)))
    threadpool_limits(count)


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Limit this process to `count` threads within the block, and then restore its environment and pools.

    With None, OMP_NUM_THREADS is left as it is if it is set. Otherwise the process is limited to its usable
    cores, since the libraries overlook a container's quota.
    """
    if count is None and _limit_in_environment() is None and _usable_cores() < (os.cpu_count() or 1):
        count = _usable_cores()
    if count is None:
        yield
        return

    before = {name: os.environ.get(name) for name in _POOL_VARIABLES}
    limit_threads(count)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        threadpool_limits(
            _process_thread_count()
        )  # this also reaches the pools that were loaded within the block


@contextmanager
def one_thread() -> Iterator[None]:
    """Make this thread's `thread_count` 1 within the block, for work that runs beside more of its kind."""
    token = _is_one_thread.set(True)
    try:
        yield
    finally:
        _is_one_thread.reset(token)


class SharedContext:
    """A context manager that changes the whole process, shared by threads that need it at overlapping times.

    The first thread to enter calls `make` and enters the result, and the last to leave exits it.
    """

    def __init__(self, make: Callable[[], AbstractContextManager[object]]) -> None:
        self._make = make
        self._lock = threading.RLock()
        self._users = 0
        self._entered = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._entered.enter_context(self._make())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._entered.close()


def _process_thread_count() -> int:
    return _limit_in_environment() or _usable_cores()


def _limit_in_environment() -> int | None:
    """Return the count in OMP_NUM_THREADS, if any. The variable may list one for each level of nesting."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return int(outermost)
    return None


@cache
def _usable_cores() -> int:
    """Return the number of cores that the process may run on, and no more than its container's quota."""
    from joblib import cpu_count  # saves 0.1 s where the user has set the count

    return cpu_count()
