"""Progress on standard error: a bar on a terminal, an occasional line in a log, none in a library call.

A caller that shows progress in a place of its own, such as a page, can watch it too.
"""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from seewhy.runtime.errors import log

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 30

#: Takes what a step does, how many items it has done, and how many there are if that is known.
Watcher = Callable[[str, int, int | None], None]
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_is_within_bar: ContextVar[bool] = ContextVar("is_within_bar", default=False)


def progress(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, showing how far the loop has come."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    if watcher := _watcher.get():
        items = _watched(items, what, total, watcher)
    if not log.isEnabledFor(logging.INFO) or _is_within_bar.get():
        return iter(items)
    return (_with_bar if sys.stderr.isatty() else _with_lines)(items, what, total)


def cancellable(items: Iterable[T]) -> Iterator[T]:
    """Yield `items` with no bar of their own, but let a watcher end the work at each."""
    watcher = _watcher.get()
    return _watched(items, "", None, watcher) if watcher else iter(items)


def announce(what: str, level: int = logging.INFO) -> None:
    """Tell of a long step that has no items to count, such as learning or a download."""
    log.log(level, "%s", what)
    if watcher := _watcher.get():
        watcher(what, 0, None)


@contextmanager
def one_bar(what: str, total: int) -> Iterator[Callable[[], None]]:
    """One bar for work of several steps, which show none of their own. Yields what counts an item as done."""
    outer = _watcher.get()
    done = 0
    bar = progress(range(total), what)

    def advance() -> None:
        nonlocal done
        done = next(bar, total)

    next(bar, None)
    token = _is_within_bar.set(True)
    try:
        with watching(lambda *_: outer(what, done, total) if outer else None):
            yield advance
    finally:
        _is_within_bar.reset(token)
        getattr(bar, "close", lambda: None)()


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Tell `watcher` of this thread's steps, and of each item of a loop. What it raises ends the work."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def _watched(items: Iterable[T], what: str, total: int | None, watcher: Watcher) -> Iterator[T]:
    for done, item in enumerate(items):
        watcher(what, done, total)
        yield item


def _with_bar(items: Iterable[T], what: str, total: int | None) -> Iterator[T]:
    from rich.console import Console  # only a terminal pays for loading rich
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total=total, description=what)


def _with_lines(items: Iterable[T], what: str, total: int | None) -> Iterator[T]:
    started = last = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            left = total and done and f", {(last - started) * (total - done) / done / 60:.0f} min left"
            log.info("%s: %s%s", what, f"{done} of {total}" if total else done, left or "")
        yield item
