"""A record of finished work beside its output, from which a run goes on after a kill or a full disk.

Its name holds a digest of the run's settings and inputs, so no other run reads or replaces it. Each line is a
JSON list: one record, and then the messages about the files that were skipped since the record before.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from seewhy.runtime.atomic import unwritable
from seewhy.runtime.errors import SeewhyError, collecting_skipped, log, record_skipped
from seewhy.runtime.locking import claim, hidden_beside

_HOW_TO_GO_ON = "the same command, with or without --resume, goes on from here"


class Journal:
    """An open journal. `journal_for` makes one.

    The file is cut to its first `length` bytes. `skipped` is the list of a `collecting_skipped` block, which
    is emptied into the file with each record.
    """

    def __init__(self, path: Path, length: int, skipped: list[str]) -> None:
        self._path = path
        self._skipped = skipped
        self._stream = path.open("ab")
        self._stream.truncate(length)
        self.is_empty = length == 0

    def replay(self) -> Iterator[Any]:
        """Yield the earlier run's records, and report its skipped files again. Call it before `append`."""
        with self._path.open("rb") as stream:
            for line in stream:
                record, *skipped = json.loads(line)
                for message in skipped:
                    log.warning("%s", message)
                    record_skipped(message)
                self._skipped.clear()  # they are in the file already
                yield record

    def append(self, record: Any) -> None:
        """Write a record, which is any JSON value, so that it outlasts a kill."""
        line = json.dumps([record, *self._skipped], separators=(",", ":")).encode() + b"\n"
        self._skipped.clear()
        try:
            self._stream.write(line)
            self._stream.flush()
        except OSError as error:
            raise unwritable(self._path.parent, error) from error
        self.is_empty = False

    def close(self) -> None:
        """Close the file, which stays on disk."""
        with suppress(OSError):  # `append` has reported it
            self._stream.close()


@contextmanager
def journal_for(output: Path, settings: str, inputs: Iterable[Path], resume: bool) -> Iterator[Journal]:
    """Yield the journal of the run that writes `output`. It is removed when the block ends well.

    It holds the records of a stopped run with the same `settings` and `inputs`. With `resume`, it is an error
    if only a run with others was stopped.
    """
    with claim(output), collecting_skipped() as skipped:
        path = hidden_beside(output, f"{_digest(settings, inputs)}.resume")
        if resume and not path.exists():
            if _journals_of(output):
                raise SeewhyError(
                    f"{output}: the inputs or options changed since it was begun; omit --resume"
                )
            log.info("%s: nothing to resume", output)
        try:
            journal = Journal(path, _intact_length(path, output), skipped)
        except OSError as error:
            raise unwritable(output, error) from error

        try:
            with closing(journal):
                yield journal
        except BaseException as error:
            if journal.is_empty:
                path.unlink(missing_ok=True)
            elif isinstance(error, SeewhyError):
                raise SeewhyError(f"{error}; {_HOW_TO_GO_ON}") from error
            else:
                log.info(_HOW_TO_GO_ON)
            raise
        for finished in _journals_of(output):
            finished.unlink(missing_ok=True)


def _journals_of(output: Path) -> list[Path]:
    """Return the journals of every stopped run that was to write `output`."""
    pattern = hidden_beside(output, "*.resume")
    return list(pattern.parent.glob(pattern.name))


def _digest(settings: str, inputs: Iterable[Path]) -> str:
    """Return a digest of the release, the settings, and each input's place, size and date."""
    digest = hashlib.sha256(ascii((version("seewhy"), settings)).encode())
    for path in inputs:
        with suppress(OSError):  # whoever reads the input will report it
            status = path.stat()
            place = os.path.normpath(path.absolute())  # the records hold the folders' names too
            digest.update(ascii((place, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()[:16]


def _intact_length(path: Path, output: Path) -> int:
    """Return the bytes of an earlier journal up to its last whole record, or 0 if it has none."""
    records = 0
    length = 0
    # A line that a power cut has damaged raises ValueError.
    with suppress(FileNotFoundError, ValueError), path.open("rb") as stream:
        for line in stream:
            if not line.endswith(b"\n") or not json.loads(line):
                break
            records += 1
            length += len(line)
    if records:
        log.info("%s: resuming after %d results", output, records)
    return length
