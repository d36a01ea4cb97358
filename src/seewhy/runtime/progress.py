"""Progress on standard error: a bar on a terminal, an occasional line in a log, none in a library call.

A caller that shows progress in a place of its own, such as a page, can watch it too.
"""

import logging
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from seewhy.runtime.errors import log

T = TypeVar("T")

# Seconds between two lines of progress, where standard error is not a terminal.
_SECONDS_BETWEEN_LINES = 30
# A loop's pace is measured over at least so many seconds.
_LEAST_PACE_SECONDS = 5
# Of the items that are done within so many seconds, only the last is kept for that.
_SECONDS_BETWEEN_NOTES = 1

#: Is called with what a step does, how many items it has done, and how many there are if that is known.
Watcher = Callable[[str, int, int | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_phase: ContextVar[str] = ContextVar("phase", default="")


class Pace:
    """Estimates the time that a loop still needs, from the later half of the time that it has run.

    The first items are a poor guide, since they wait for networks to load or come from the cache.
    """

    def __init__(self) -> None:
        self._began: float | None = None
        self._recent: deque[tuple[float, int]] = deque()  # the times at which so many items were done

    def note(self, done: int, now: float) -> None:
        """Note that `done` items are done at the time `now`, in seconds."""
        if self._began is None:
            self._began = now
        if not self._recent or done > self._recent[-1][1]:
            if len(self._recent) > 1 and now - self._recent[-2][0] < _SECONDS_BETWEEN_NOTES:
                self._recent.pop()
            self._recent.append((now, done))
        while len(self._recent) > 1 and self._recent[0][0] < (self._began + now) / 2:
            self._recent.popleft()

    def seconds_left(self, total: int | None) -> float | None:
        """Return the seconds until `total` items are done, or None if it is too early to tell."""
        if not total or not self._recent:
            return None
        first_time, first_done = self._recent[0]
        last_time, last_done = self._recent[-1]
        if last_time - first_time < _LEAST_PACE_SECONDS:
            return None
        return (last_time - first_time) * (total - last_done) / (last_done - first_done)


def progress(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, showing how far the loop has come. `what` names the step, as in "indexing"."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    if _phase.get():
        what = f"{_phase.get()}, {what}"
    watcher = _watcher.get()
    if watcher is not None:
        items = _with_watcher(items, what, total, watcher)
    if not log.isEnabledFor(logging.INFO):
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
    tell_watcher(what, 0, None)


def tell_watcher(what: str, done: int, total: int | None) -> None:
    """Tell the watcher alone how far a step has come, where that step is no loop over items."""
    watcher = _watcher.get()
    if watcher is not None:
        watcher(what, done, total)


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Put `name` before the names of the block's steps. Between its loops, the watcher is told it alone."""
    token = _phase.set(name)
    try:
        _report_phase()
        yield
    finally:
        _phase.reset(token)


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
    if what:
        _report_phase()  # or the bar would stand almost full during whatever follows the loop


def _report_phase() -> None:
    if _phase.get():
        tell_watcher(_phase.get(), 0, None)


def _with_bar(items: Iterable[T], what: str, total: int | None) -> Iterator[T]:
    from rich.console import Console  # saves 0.05 s where there is no terminal
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total=total, description=what)


def _with_lines(items: Iterable[T], what: str, total: int | None) -> Iterator[T]:
    pace = Pace()
    logged_at = time.monotonic()
    for done, item in enumerate(items):
        now = time.monotonic()
        pace.note(done, now)
        if now - logged_at > _SECONDS_BETWEEN_LINES:
            logged_at = now
            log.info("%s: %s", what, _how_far(done, total, pace))
        yield item


def _how_far(done: int, total: int | None, pace: Pace) -> str:
    """Describe a loop, as in "20 of 80, 3 min left"."""
    if not total:
        return str(done)
    seconds = pace.seconds_left(total)
    return f"{done} of {total}" if seconds is None else f"{done} of {total}, {seconds / 60:.0f} min left"
