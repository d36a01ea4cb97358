"""One writer at a time for an output."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from seewhy.runtime.atomic import (
    is_stream,
)
from seewhy.runtime.errors import SeewhyError


@contextmanager
def claim(path: Path) -> Iterator[None]:
    """Be the only run that writes `path`, or be refused. The system gives up the claim of a killed run."""
    from filelock import FileLock, Timeout  # saves 0.04 s in commands that write no file

    lock = FileLock(
        hidden_beside(path, "lock"), blocking=False, is_singleton=True
    )  # a thread may claim again
    try:
        if not is_stream(path) and Path(lock.lock_file).parent.is_dir():  # or the library would make it
            lock.acquire()
    except Timeout as error:
        raise SeewhyError(
            f"{path}: another run is writing it; wait for that run, or choose another output"
        ) from error
    except OSError:  # a folder that cannot be written, as the writer will say
        pass
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
        lock.release()


def hidden_beside(path: Path, suffix: str) -> Path:
    """A hidden file that belongs to `path`, by whichever link that is named and however long its name is."""
    target = Path(os.path.realpath(path))
    return target.parent / f".{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:8]}.{suffix}"
