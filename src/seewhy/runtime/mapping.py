"""The one way to map work over files."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from seewhy.runtime.errors import BadFile, SeewhyError, report_skipped

T = TypeVar("T")
R = TypeVar("R")


def map_files(
    task: Callable[[T], R], items: Iterable[T], scheduler: str | None = None
) -> Iterator[tuple[T, R]]:
    """Yield `(item, task(item))` lazily and in order. An item that raises `BadFile` is named and left out.

    With `scheduler`, the work runs on Dask: `task` is pickled and travels to each worker once, every `Path`
    in it or in an item arrives absolute, and what the task logs is logged here.
    """
    if scheduler is not None:
        try:
            from seewhy.runtime.cluster import map_on_cluster
        except ImportError as error:
            raise SeewhyError("--scheduler needs Dask; install seewhy with its [cluster] extra") from error
        return map_on_cluster(task, items, scheduler)
    return _map_here(task, items)


def _map_here(task: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    blas = ThreadpoolController().select(user_api="blas")
    for item in items:
        try:
            # After a product BLAS's threads spin, on the cores that the next photo's network needs.
            with blas.limit(limits=1):
                result = task(item)
        except BadFile as error:
            report_skipped(error)
        else:
            yield item, result
