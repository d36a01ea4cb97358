"""Blaming a wrong value on its place in a file, and dropping the odd record of many."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seewhy.runtime.errors import BadFile, log

_FAULTS = (LookupError, TypeError, ValueError, AttributeError, RecursionError)


@contextmanager
def reading(path: Path, line: int | None = None, part: str = "") -> Iterator[None]:
    """Blame a missing or wrong value on this line or part of the file."""
    try:
        yield
    except _FAULTS as error:
        if isinstance(error, BadFile):
            raise
        raise _blamed(error, path, line, part) from error


def _blamed(error: BaseException, path: Path, line: int | None, part: str) -> BadFile:
    if isinstance(error, BadFile):
        return error
    if isinstance(error, KeyError):
        cause = f"has no {error}"
    else:
        cause = str(error) if isinstance(error, ValueError) else "is not laid out as its format asks"
    return BadFile(path, f"{part} {cause}".strip(), line)


class Records:
    """Reads a file's records so that an odd one is dropped, with a count, and does not stop the rest.

    If most are odd, the file is not what it was taken for, and leaving the block raises the first fault.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._read = 0
        self._odd = 0
        self._first: BadFile | None = None

    @contextmanager
    def one(self, line: int | None = None, part: str = "") -> Iterator[None]:
        try:
            yield
            self._read += 1
        except _FAULTS as error:
            self._odd, self._first = self._odd + 1, self._first or _blamed(error, self._path, line, part)

    def __enter__(self) -> "Records":
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        if self._first and not raised:
            if self._odd > self._read:
                raise self._first
            log.warning("%s; such odd records, dropped: %d", self._first, self._odd)
