"""The one way to map work over files: on every core of this machine, or on a cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from threadpoolctl import threadpool_limits

from seewhy.runtime.errors import BadFile, SeewhyError, report_skipped
from seewhy.runtime.outcomes import Outcome, attempt, replay
from seewhy.runtime.threads import SharedContext, one_thread, thread_count

T = TypeVar("T")
R = TypeVar("R")

# Items under way for each thread, so that one slow item does not leave the other threads idle.
_ITEMS_PER_THREAD = 3

# Limits BLAS to one thread. After a matrix product, its idle threads would spin on the cores that the next
# photo's network needs.
_serial_blas = SharedContext(lambda: threadpool_limits(1, user_api="blas"))
_scheduler: ContextVar[str | None] = ContextVar("scheduler", default=None)


def map_files(task: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    """Yield `(item, task(item))` lazily and in order. An item that raises `BadFile` is named and left out.

    The task runs in several threads at once, each with a `thread_count` of 1. What it logs is logged in the
    order of the items. `items` is read in the caller's thread, a little ahead of the results.
    """
    with _serial_blas:
        threads = thread_count()
        if threads > 1:
            with closing(_in_threads(task, iter(items), threads)) as outcomes:
                yield from replay(outcomes)
            return
        for item in items:
            try:
                result = task(item)
            except BadFile as error:
                report_skipped(error)
            else:
                yield item, result


def map_all(task: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return `task(item)` for every item, computed in threads. A `BadFile` is raised, and not skipped."""
    with _serial_blas, closing(_in_threads(task, iter(items), thread_count())) as outcomes:
        return [result for _, result in replay(outcomes, skip_bad_files=False)]


def map_on_workers(task: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    """Yield `(item, task(item))` as `map_files` does, on the Dask cluster of `using_scheduler` if any.

    On a cluster, `task` is pickled and travels to each worker once, and every `Path` in it or in an item
    arrives absolute.
    """
    scheduler = _scheduler.get()
    if scheduler is None:
        return map_files(task, items)
    try:
        from seewhy.runtime.cluster import map_on_cluster  # Dask is optional
    except ImportError as error:
        raise SeewhyError("--scheduler needs Dask; install seewhy with its [cluster] extra") from error
    return map_on_cluster(task, items, scheduler)


@contextmanager
def using_scheduler(address: str | None) -> Iterator[None]:
    """Make `map_on_workers` use the Dask scheduler at `address` within the block. None changes nothing."""
    token = _scheduler.set(_scheduler.get() if address is None else address)
    try:
        yield
    finally:
        _scheduler.reset(token)


def has_cluster() -> bool:
    """Return whether `map_on_workers` would send its work to other processes."""
    return _scheduler.get() is not None


def _in_threads(
    task: Callable[[T], R], items: Iterator[T], threads: int
) -> Generator[tuple[T, Outcome], None, None]:
    """Yield each item with its outcome, in order. If `items` itself raises, that comes after the results.

    Threads are enough, since decoders, networks and BLAS all release Python's global lock.
    """

    def attempt_on_one_thread(item: T) -> Outcome:
        with one_thread():
            return attempt(task, item)

    unsubmitted: list[T] = []
    under_way: deque[tuple[T, Future[Outcome]]] = deque()
    iteration_error = None
    pool = ThreadPoolExecutor(threads, "seewhy")
    try:
        while True:
            try:
                unsubmitted.append(next(items))
            except StopIteration:
                break
            except Exception as error:  # such as the end of a damaged video, whose frames come first
                iteration_error = error
                break
            # The first item is held back until another comes: a lone item runs here, with all the threads.
            if under_way or len(unsubmitted) > 1:
                for item in unsubmitted:
                    under_way.append((item, pool.submit(copy_context().run, attempt_on_one_thread, item)))
                unsubmitted.clear()
            if len(under_way) >= _ITEMS_PER_THREAD * threads:
                item, future = under_way.popleft()
                yield item, future.result()
        for only_item in unsubmitted:
            yield only_item, attempt(task, only_item)
        for item, future in under_way:
            yield item, future.result()
    finally:
        pool.shutdown(cancel_futures=True)
    if iteration_error is not None:
        raise iteration_error
