"""A record of finished work beside its output, from which `--resume` goes on after a kill or a full disk.

The first line holds a digest of the run's settings and inputs. Each further line is a JSON list: one record,
and then the messages about the files that were skipped since the record before.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from seewhy.runtime.atomic import unwritable
from seewhy.runtime.errors import SeewhyError, collecting_skipped, log, record_skipped
from seewhy.runtime.locking import claim, hidden_beside

_VERSION = 1


class Journal:
    """An open journal. `journal_for` makes one.

    The file is cut to its first `length` bytes. `skipped` is the list of a `collecting_skipped` block, which
    is emptied into the file with each record.
    """

    def __init__(self, path: Path, header: bytes, length: int, skipped: list[str]) -> None:
        self._path = path
        self._header = header
        self._skipped = skipped
        self._stream = path.open("ab")
        self._stream.truncate(length)
        self.is_empty = length == 0

    def replay(self) -> Iterator[Any]:
        """Yield the earlier run's records, and report its skipped files again. Call it before `append`."""
        with self._path.open("rb") as stream:
            stream.readline()  # the header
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
            self._stream.write(self._header + line if self.is_empty else line)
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

    With `resume` it holds the earlier run's records, provided that `settings` and `inputs` have not changed.
    """
    with claim(output), collecting_skipped() as skipped:
        path = hidden_beside(output, "resume")
        header = _header(settings, inputs)
        try:
            length = _intact_length(path, header, output) if resume else 0
            journal = Journal(path, header, length, skipped)
        except OSError as error:
            raise unwritable(output, error) from error

        can_resume = False
        try:
            yield journal
        except BaseException as error:
            can_resume = not journal.is_empty
            if can_resume and isinstance(error, SeewhyError):
                raise SeewhyError(f"{error}; --resume keeps the work done so far") from error
            if can_resume:
                log.info("run the same command with --resume to go on from here")
            raise
        finally:
            journal.close()
            if not can_resume:
                path.unlink(missing_ok=True)


def _header(settings: str, inputs: Iterable[Path]) -> bytes:
    """Return the first line, which changes with the settings and with each input's place, size and date."""
    digest = hashlib.sha256(ascii(settings).encode())
    for path in inputs:
        with suppress(OSError):  # whoever reads the input will report it
            status = path.stat()
            place = os.path.normpath(path.absolute())  # the records hold the folders' names too
            digest.update(ascii((place, status.st_size, status.st_mtime_ns)).encode())
    return f"seewhy journal {_VERSION} {digest.hexdigest()}\n".encode()


def _intact_length(path: Path, header: bytes, output: Path) -> int:
    """Return the bytes of an earlier journal up to its last whole record, or 0 if it has none."""
    records = 0
    length = len(header)
    with suppress(FileNotFoundError), path.open("rb") as stream:
        first_line = stream.readline()
        if first_line.endswith(b"\n") and first_line != header:
            raise SeewhyError(f"{output}: the inputs or options changed since it was begun; omit --resume")
        with suppress(ValueError):  # a line that a power cut has damaged
            for line in stream:
                if not line.endswith(b"\n") or not json.loads(line):
                    break
                records += 1
                length += len(line)
    if records == 0:
        log.info("%s: nothing to resume", output)
        return 0
    log.info("%s: resuming after %d results", output, records)
    return length
