"""The errors that users read, and the one way to report a file that was skipped."""

import logging
import os
import re

log = logging.getLogger("seewhy")

# Control characters, which a terminal obeys, and the marks that make it show text in another order.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\udc80-\udc9f]")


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
    """Name a skipped file in the log. A command that has skipped any exits with 1."""
    log.warning("skipped %s", error, extra={"skipped": True})


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey: ESC in a file's name becomes `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def _escape(record: logging.LogRecord) -> bool:
    """Users' text comes in a message's arguments, and the lines of the message itself are our own."""
    if record.args and _UNPRINTABLE.search(message := record.getMessage()):
        is_ours = message.count("\n") == str(record.msg).count("\n")
        record.msg = "\n".join(map(printable, message.split("\n"))) if is_ours else printable(message)
        record.args = None
    return True


log.addFilter(_escape)
