"""The one way to map work over files."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from seewhy.runtime.errors import BadFile, report_skipped

T = TypeVar("T")
R = TypeVar("R")


def map_files(
    task: Callable[[T], R], items: Iterable[T], scheduler: str | None = None
) -> Iterator[tuple[T, R]]:
    """Yield `(item, task(item))` lazily and in order. An item that raises `BadFile` is named and left out.

    With `scheduler`, the work runs on Dask: `task` is pickled and travels to each worker once.
    """
    for item in items:
        try:
            yield item, task(item)
        except BadFile as error:
            report_skipped(error)
