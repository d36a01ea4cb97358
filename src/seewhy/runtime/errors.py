"""The errors that users read, and the one way to report a file that was skipped."""

import logging
import os

log = logging.getLogger("seewhy")


class SeewhyError(ValueError):
    """A fault in the user's input or set-up. The message is one line: the culprit, the cause, the way out."""


class BadFile(SeewhyError):
    """One file cannot be used. Work on a batch names it with `report_skipped` and goes on."""

    def __init__(self, path: str | os.PathLike[str], cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)  # all in `args`, so that it survives the trip from a worker
        self.path, self.cause, self.line = path, cause, line

    def __str__(self) -> str:
        where = os.fspath(self.path) if self.line is None else f"{os.fspath(self.path)}, line {self.line}"
        return f"{where}: {self.cause}"


def report_skipped(error: BadFile) -> None:
    """Name a skipped file in the log. A command that has skipped any exits with 1."""
    log.warning("skipped %s", error, extra={"skipped": True})
