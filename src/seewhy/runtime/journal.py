"""A record of finished work beside its output, from which `--resume` goes on after a kill or a full disk."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from seewhy.runtime.atomic import unwritable
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.locking import claim, hidden_beside

_VERSION = 1


class Journal(logging.Handler):
    """JSON records, a line each. The files skipped on the way are kept too, to be named again."""

    def __init__(self, path: Path, header: bytes, length: int) -> None:
        super().__init__()
        self._path = path
        self._header = header
        self._length = length
        self._skipped: list[str] = []
        self._stream = path.open("ab")
        self._stream.truncate(length)
        self.is_empty = length == 0

    def replay(self) -> Iterator[Any]:
        """The records of the earlier run. Read them before appending."""
        with self._path.open("rb") as stream:
            stream.readline()
            for line in stream:
                record, *skipped = json.loads(line)
                for message in skipped:
                    log.warning("%s", message, extra={"skipped": True})
                self._skipped.clear()
                yield record

    def append(self, record: Any) -> None:
        line = json.dumps([record, *self._skipped], separators=(",", ":")).encode() + b"\n"
        self._skipped.clear()
        try:
            self._stream.write(self._header + line if self.is_empty else line)
            self._stream.flush()
        except OSError as error:
            raise unwritable(self._path.parent, error) from error
        self.is_empty = False

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "skipped"):
            self._skipped.append(record.getMessage())

    def close(self) -> None:
        with suppress(OSError):  # `append` has reported it
            self._stream.close()
        super().close()


@contextmanager
def journal_for(output: Path, settings: str, inputs: Iterable[Path], resume: bool) -> Iterator[Journal]:
    """The journal of the run that writes `output`. It is removed when the block ends well.

    With `resume` it holds the earlier run's records, provided that `settings` and `inputs` have not changed.
    """
    with claim(output), _journal(output, _header(settings, inputs), resume) as journal:
        yield journal


@contextmanager
def _journal(output: Path, header: bytes, resume: bool) -> Iterator[Journal]:
    path = hidden_beside(output, "resume")
    try:
        journal = Journal(path, header, _whole_length(path, header, output) if resume else 0)
    except OSError as error:
        raise unwritable(output, error) from error
    log.addHandler(journal)
    is_needed = False
    try:
        yield journal
    except BaseException as error:
        is_needed = not journal.is_empty
        if is_needed and isinstance(error, SeewhyError):
            raise SeewhyError(f"{error}; --resume keeps the work done so far") from error
        if is_needed:
            log.info("run the same command with --resume to go on from here")
        raise
    finally:
        log.removeHandler(journal)
        journal.close()
        if not is_needed:
            path.unlink(missing_ok=True)


def _header(settings: str, inputs: Iterable[Path]) -> bytes:
    digest = hashlib.sha256(ascii(settings).encode())
    for path in inputs:
        with suppress(OSError):  # its reader will name it
            status = path.stat()
            place = os.path.normpath(path.absolute())  # the records hold the folders' names too
            digest.update(ascii((place, status.st_size, status.st_mtime_ns)).encode())
    return f"seewhy journal {_VERSION} {digest.hexdigest()}\n".encode()


def _whole_length(path: Path, header: bytes, output: Path) -> int:
    """The bytes of an earlier journal up to its last whole record, or 0 if it has none."""
    records = length = 0
    with suppress(FileNotFoundError), path.open("rb") as stream:
        first = stream.readline()
        if first.endswith(b"\n") and first != header:
            raise SeewhyError(f"{output}: the inputs or options changed since it was begun; omit --resume")
        with suppress(ValueError):
            for line in stream:
                if not line.endswith(b"\n") or not json.loads(line):
                    break
                records = records + 1
                length = length + len(line)
    log.info("%s: %s", output, f"resuming after {records} results" if records else "nothing to resume")
    return length and len(header) + length
