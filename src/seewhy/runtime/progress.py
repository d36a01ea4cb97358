"""Progress on standard error: a bar on a terminal, an occasional line in a log, none in a library call.

A caller that shows progress in a place of its own, such as a page, can watch it too.
"""

import logging
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from seewhy.runtime.errors import log

T = TypeVar("T")

# Seconds between two lines of progress, where standard error is not a terminal.
_SECONDS_BETWEEN_LINES = 30

#: Is called with what a step does, how many items it has done, and how many there are if that is known.
Watcher = Callable[[str, int, int | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_is_within_bar: ContextVar[bool] = ContextVar("is_within_bar", default=False)


def progress(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, showing how far the loop has come. `what` names the step, as in "indexing"."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    watcher = _watcher.get()
    if watcher is not None:
        items = _with_watcher(items, what, total, watcher)
    if not log.isEnabledFor(logging.INFO) or _is_within_bar.get():
        return iter(items)
    if sys.stderr.isatty():
        return _with_bar(items, what, total)
    return _with_lines(items, what, total)


def cancellable(items: Iterable[T]) -> Iterator[T]:
    """Yield `items` without showing progress. The watcher is told of each, as step "", so it can cancel."""
    watcher = _watcher.get()
    if watcher is None:
        return iter(items)
    return _with_watcher(items, "", None, watcher)


def announce(what: str, level: int = logging.INFO) -> None:
    """Tell the log and the watcher of a long step that has no items to count, such as a download."""
    log.log(level, "%s", what)
    watcher = _watcher.get()
    if watcher is not None:
        watcher(what, 0, None)


@contextmanager
def one_bar(what: str, total: int) -> Iterator[Callable[[], None]]:
    """Show one bar of `total` items for the whole block, in which other loops show none of their own.

    Yields a function to call whenever an item is done.
    """
    outer_watcher = _watcher.get()
    done = 0
    bar = progress(range(total), what)

    def advance() -> None:
        nonlocal done
        done = next(bar, total)

    def report_as_this_step(*_inner_step: object) -> None:
        if outer_watcher is not None:
            outer_watcher(what, done, total)

    next(bar, None)  # the bar is drawn when its first item is taken
    token = _is_within_bar.set(True)
    try:
        with watching(report_as_this_step):
            yield advance
    finally:
        _is_within_bar.reset(token)
        if isinstance(bar, Generator):
            bar.close()


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Tell `watcher` of this thread's steps, and of each item of a loop. What it raises ends the work."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def _with_watcher(items: Iterable[T], what: str, total: int | None, watcher: Watcher) -> Iterator[T]:
    for done, item in enumerate(items):
        watcher(what, done, total)
        yield item


def _with_bar(items: Iterable[T], what: str, total: int | None) -> Iterator[T]:
    from rich.console import Console  # saves 0.05 s where there is no terminal
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total=total, description=what)


def _with_lines(items: Iterable[T], what: str, total: int | None) -> Iterator[T]:
    started = time.monotonic()
    logged_at = started
    for done, item in enumerate(items):
        now = time.monotonic()
        if now - logged_at > _SECONDS_BETWEEN_LINES:
            logged_at = now
            log.info("%s: %s", what, _how_far(done, total, now - started))
        yield item


def _how_far(done: int, total: int | None, seconds: float) -> str:
    """Describe a loop that has run for `seconds`, as in "20 of 80, 3 min left"."""
    if not total:
        return str(done)
    if done == 0:
        return f"0 of {total}"
    minutes_left = seconds * (total - done) / done / 60
    return f"{done} of {total}, {minutes_left:.0f} min left"
