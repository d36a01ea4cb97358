"""How many threads work may use: one count for BLAS, ONNX Runtime, FFmpeg and PyTorch."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache

from threadpoolctl import threadpool_limits

#: Each of these brings a pool of threads of its own, which starts as large as the machine.
_POOL_OWNERS = ("numpy", "scipy.linalg", "scipy.special", "sklearn")

_limit: int | None = None
_is_among_many: ContextVar[bool] = ContextVar("is_among_many", default=False)


def thread_count() -> int:
    """The threads that the caller's work should use: its limit, OMP_NUM_THREADS, or every usable core."""
    return 1 if _is_among_many.get() else _process_count()


def limit_threads(count: int | None) -> None:
    """Limit this process, also in the libraries that it loads later. None goes back to the default."""
    global _limit
    before = _limit
    _limit = count
    if count or before or (not _users_limit() and _usable_cores() < (os.cpu_count() or 1)):
        _watch_imports()
        threadpool_limits(_process_count())


@contextmanager
def one_thread() -> Iterator[None]:
    """For work that runs beside more of its kind: within the block, and in this thread, the count is 1."""
    token = _is_among_many.set(True)
    try:
        yield
    finally:
        _is_among_many.reset(token)


class SharedContext:
    """A change to the whole process that threads need at overlapping times: the last to leave undoes it."""

    def __init__(self, make: Callable[[], AbstractContextManager[object]]) -> None:
        self._make = make
        self._turn = threading.RLock()
        self._users = 0
        self._entered = ExitStack()

    def __enter__(self) -> None:
        with self._turn:
            if not self._users:
                self._entered.enter_context(self._make())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._turn:
            self._users -= 1
            if not self._users:
                self._entered.close()


def _process_count() -> int:
    return _limit or _users_limit() or _usable_cores()


@cache
def _usable_cores() -> int:
    """Those that the process may run on, and no more than its container's quota."""
    from joblib import cpu_count  # saves 0.1 s where the user has set the count

    return cpu_count()


def _users_limit() -> int:
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else 0


@cache
def _watch_imports() -> None:
    from wrapt import register_post_import_hook  # saves 0.06 s where there is no limit

    for name in _POOL_OWNERS:
        if name not in sys.modules:
            register_post_import_hook(lambda _: threadpool_limits(_process_count()), name)
