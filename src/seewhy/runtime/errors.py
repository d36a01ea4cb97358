"""The errors that users read, the package's log, and the one way to report a file that was skipped."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("seewhy")

# Control characters, which a terminal obeys, and the marks that make it show text in another order.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\udc80-\udc9f]")

# The list of each `collecting_skipped` block that is open, the outermost first.
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("skipped_file_collectors", default=())


class SeewhyError(ValueError):
    """A fault in the user's input or set-up. The message is one line: the culprit, the cause, the way out."""


class BadFile(SeewhyError):
    """One file cannot be used. Work on a batch names it with `report_skipped` and goes on."""

    def __init__(self, path: str | os.PathLike[str], cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)  # all in `args`, so that it survives the trip from a worker
        self.path = path
        self.cause = cause
        self.line = line

    def __str__(self) -> str:
        where = os.fspath(self.path) if self.line is None else f"{os.fspath(self.path)}, line {self.line}"
        return f"{where}: {self.cause}"


def report_skipped(error: BadFile) -> None:
    """Warn that a file was skipped, and record it. A command that has skipped any exits with 1."""
    message = f"skipped {error}"
    log.warning("%s", message)
    record_skipped(message)


def record_skipped(message: str) -> None:
    """Add the message about a skipped file to every open `collecting_skipped` block, without logging it."""
    for collector in _collectors.get():
        collector.append(message)


@contextmanager
def collecting_skipped(*, pass_on: bool = True) -> Iterator[list[str]]:
    """Yield a list that gains a message for each file that is skipped within the block.

    That includes the files skipped by the threads and workers of `map_files`, and by a `BackgroundTask` that
    was made within the block. With `pass_on`, the blocks around this one get the messages too.
    """
    messages: list[str] = []
    outer = _collectors.get() if pass_on else ()
    token = _collectors.set((*outer, messages))
    try:
        yield messages
    finally:
        _collectors.reset(token)


def printable(text: str) -> str:
    """Return `text` as one line that a terminal shows and does not obey: ESC becomes `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def _escape_arguments(record: logging.LogRecord) -> bool:
    """Make a log record `printable`, since its arguments may hold users' text. No record is filtered out."""
    if not record.args:
        return True
    message = record.getMessage()
    if _UNPRINTABLE.search(message):
        # Line breaks are kept only if all of them come from our own format string.
        has_own_line_breaks = message.count("\n") == str(record.msg).count("\n")
        lines = message.split("\n") if has_own_line_breaks else [message]
        record.msg = "\n".join(printable(line) for line in lines)
        record.args = None
    return True


log.addFilter(_escape_arguments)
