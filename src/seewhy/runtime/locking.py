"""A lock on an output file, so that two runs never write it at once."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from seewhy.runtime.atomic import is_stream
from seewhy.runtime.errors import SeewhyError


@contextmanager
def claim(path: Path) -> Iterator[None]:
    """Lock `path` for the block, or raise `SeewhyError` at once if another run has it.

    A thread may claim a path that it has already. The system releases the lock of a run that is killed.
    """
    from filelock import FileLock, Timeout  # saves 0.04 s in commands that write no file

    lock_file = hidden_beside(path, "lock")
    lock = FileLock(lock_file, blocking=False, is_singleton=True)
    try:
        if not is_stream(path) and lock_file.parent.is_dir():  # filelock would create a missing folder
            lock.acquire()
    except Timeout as error:
        raise SeewhyError(
            f"{path}: another run is writing it; wait for that run, or choose another output"
        ) from error
    except OSError:  # the folder cannot be written, which whoever writes the file will report
        pass
    try:
        yield
    finally:
        if lock.lock_counter == 1:  # the outermost claim ends
            with suppress(OSError):
                lock_file.unlink()
        lock.release()


def hidden_beside(path: Path, suffix: str) -> Path:
    """Return a short, hidden name beside `path`, which is the same for every symbolic link to that file."""
    target = Path(os.path.realpath(path))
    digest = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:8]
    return target.parent / f".{digest}.{suffix}"
