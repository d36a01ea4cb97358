"""Writing a file so that nothing is lost: the old one stays whole until the new one is complete."""

import os
import platform
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path

from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.stored_kinds import Kind, check_kind, stored_kind

# The name of a temporary file, as `_temporary_beside` makes it.
_PARTIAL = re.compile(r"\.(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{8}\.partial")
# A temporary file that has not changed for so long is removed, whichever machine wrote it.
_ABANDONED_SECONDS = 7 * 24 * 3600


def check_writable(path: Path, inputs: Iterable[Path] = (), kind: Kind | None = None) -> None:
    """Refuse, before any long work, an output that cannot be written or whose file must not be replaced.

    `kind` is what will be written, if that is a model, a library or a logbook.
    """
    if path.is_dir():
        raise SeewhyError(f"{path}: is a folder; name a file to write")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise SeewhyError(f"{path}: is also an input; choose another output")
    if path.exists() and not os.access(path, os.W_OK):
        raise SeewhyError(f"{path}: is read-only; choose another output")
    if is_stream(path):
        return
    check_kind(path, kind)
    if not path.parent.is_dir():
        raise SeewhyError(f"{path}: there is no folder {path.parent}; create it or choose another output")
    probe = _temporary_beside(path.resolve())
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise unwritable(path, error) from error


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block ends well.

    A device or a pipe is yielded itself, and so written in place.
    """
    if is_stream(path):
        yield path
        return
    target = path.resolve()  # write through a symbolic link
    temporary = _temporary_beside(target)
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            check_kind(path, stored_kind(temporary))
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except BrokenPipeError:  # of standard output, as under `| head`
        raise
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        if temporary.exists():
            temporary.unlink()


def is_stream(path: Path) -> bool:
    """Return whether `path` is a device or a pipe, such as /dev/stdout, which a rename would destroy."""
    return path.is_char_device() or path.is_fifo()


def unused_name(path: Path) -> Path:
    """Return `path`, or else the first of `name-2`, `name-3`, … at which nothing would be overwritten."""
    name = path
    number = 1
    while name.is_file() or (name.is_dir() and any(name.iterdir())):
        number += 1
        name = path.with_stem(f"{path.stem}-{number}")
    if name != path:
        log.info("%s is kept; writing to %s", path, name.name)
    return name


def unwritable(path: Path, error: OSError) -> SeewhyError:
    """Return the error for the user when writing `path` has failed with `error`."""
    cause = error.strerror or error
    return SeewhyError(f"{path}: cannot be written ({cause}); free some space or choose another output")


def _temporary_beside(path: Path) -> Path:
    """Return a hidden name that tells who writes it, so that it can be removed if the writer is killed."""
    _remove_abandoned(path.parent)
    return path.with_name(f".{_machine()}-{os.getpid()}-{secrets.token_hex(4)}.partial{path.suffix}")


@lru_cache(maxsize=1024)  # scan each folder only once, as it may get a hundred thousand sidecars
def _remove_abandoned(folder: Path) -> None:
    """Remove the temporary files that killed runs have left in a folder."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            writer = _PARTIAL.match(entry.name)
            if writer is None:
                continue
            with suppress(OSError):
                is_old = time.time() - entry.stat().st_mtime > _ABANDONED_SECONDS
                is_from_here = writer["machine"] == _machine()
                if is_old or (is_from_here and _has_ended(int(writer["process"]))):
                    Path(entry).unlink()


@cache
def _machine() -> str:
    """Return a short id of this host and its PID namespace. Process ids are unique only within those."""
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return f"{zlib.crc32(ascii((platform.node(), namespace)).encode()):08x}"


def _has_ended(process: int) -> bool:
    """Return whether no process has this id. On Windows, where that is not checked, return False."""
    try:
        if os.name == "posix":  # on Windows, signal 0 is Ctrl-C
            os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False
