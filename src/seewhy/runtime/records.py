"""Reporting a wrong value by its place in a file, and dropping a few bad records among many good ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from seewhy.runtime.errors import BadFile, log

# What code raises when it is given data of another shape than it expects.
_DATA_ERRORS = (LookupError, TypeError, ValueError, AttributeError, RecursionError)


@contextmanager
def reading(path: Path, line: int | None = None, part: str = "") -> Iterator[None]:
    """Turn the error of a missing or wrong value into a `BadFile` that names this line or part."""
    try:
        yield
    except BadFile:
        raise
    except _DATA_ERRORS as error:
        raise _as_bad_file(error, path, line, part) from error


class Records:
    """A context manager for reading a file's records, in which a bad record does not stop the rest.

    Read each record within `one`. At the end, a warning counts the bad ones. If they are the majority, the
    file is not in the format that it was taken for, and the first of their errors is raised instead.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._good = 0
        self._bad = 0
        self._first_error: BadFile | None = None

    @contextmanager
    def one(self, line: int | None = None, part: str = "") -> Iterator[None]:
        """Read one record within the block. A missing or wrong value ends the block, and is counted."""
        try:
            yield
            self._good += 1
        except _DATA_ERRORS as error:
            self._bad += 1
            if self._first_error is None:
                self._first_error = _as_bad_file(error, self._path, line, part)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        if raised is not None or self._first_error is None:
            return
        if self._bad > self._good:
            raise self._first_error
        log.warning("%s; such odd records, dropped: %d", self._first_error, self._bad)


def _as_bad_file(error: BaseException, path: Path, line: int | None, part: str) -> BadFile:
    if isinstance(error, BadFile):
        return error
    if isinstance(error, KeyError):
        cause = f"has no {error}"
    elif isinstance(error, ValueError):
        cause = str(error)
    else:
        cause = "is not laid out as its format asks"
    return BadFile(path, f"{part} {cause}".strip(), line)
