"""Writing files so that nothing is lost.

The old file stays whole until the new one is complete, a model or a database gives way only to its own kind,
and an output has one writer at a time.
"""

import hashlib
import json
import os
import platform
import re
import secrets
import shutil
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from seewhy.runtime.errors import SeewhyError

_PARTIAL = re.compile(r"\.(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{8}\.partial")
_ABANDONED_SECONDS = 7 * 24 * 3600
_DATABASES = {b"SYHL": "library", b"SYHB": "logbook"}  # by SQLite's application id, which ends the head
_HEAD_BYTES = 72
_MAX_MANIFEST_BYTES = 1 << 28

Kind = Literal["people model", "words model", "library", "logbook"]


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
    _check_kind(path, kind)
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
    """Yield a temporary path with the same suffix, which replaces `path` if the block ends well."""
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
            _check_kind(path, stored_kind(temporary))
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except BrokenPipeError:  # of standard output, as under `| head`
        raise
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        if temporary.exists():
            temporary.unlink()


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


def stored_kind(path: Path) -> str | None:
    """What seewhy stored in a file, going by its content: one of `Kind`, or None for any other file."""
    with suppress(
        OSError, zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, TypeError, ValueError
    ):
        with path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
        if head.startswith(b"SQLite format 3"):
            return _DATABASES.get(head[-4:])
        if head.startswith(b"PK"):
            with zipfile.ZipFile(path) as archive, archive.open("manifest.json") as manifest:
                header = json.loads(manifest.read(_MAX_MANIFEST_BYTES))
            return f"{header['job']} model" if header["format"] == "seewhy" else None
    return None


def hidden_beside(path: Path, suffix: str) -> Path:
    """A hidden file that belongs to `path`, by whichever link that is named and however long its name is."""
    target = Path(os.path.realpath(path))
    return target.parent / f".{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:8]}.{suffix}"


def is_stream(path: Path) -> bool:
    """A device or pipe, such as /dev/stdout, is written in place: a rename would destroy it."""
    return path.is_char_device() or path.is_fifo()


def _check_kind(path: Path, kind: str | None) -> None:
    if (present := stored_kind(path)) not in (None, kind):
        raise SeewhyError(f"{path}: is a {present}, which this would destroy; choose another output")


def _temporary_beside(path: Path) -> Path:
    """A hidden name that tells who writes it, so that it can be removed if the writer is killed."""
    _remove_abandoned(path.parent)
    return path.with_name(f".{_machine()}-{os.getpid()}-{secrets.token_hex(4)}.partial{path.suffix}")


@lru_cache(maxsize=1024)  # once a folder: it may be about to get a hundred thousand sidecars
def _remove_abandoned(folder: Path) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if name := _PARTIAL.match(entry.name):
                with suppress(OSError):
                    is_old = time.time() - entry.stat().st_mtime > _ABANDONED_SECONDS
                    if is_old or (name["machine"] == _machine() and _has_ended(int(name["process"]))):
                        Path(entry).unlink()


@cache
def _machine() -> str:
    """Names the set of processes whose numbers we share: a host, or a container on it."""
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return f"{zlib.crc32(ascii((platform.node(), namespace)).encode()):08x}"


def _has_ended(process: int) -> bool:
    try:
        if os.name == "posix":  # on Windows, signal 0 is Ctrl-C
            os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


def unwritable(path: Path, error: OSError) -> SeewhyError:
    cause = error.strerror or error
    return SeewhyError(f"{path}: cannot be written ({cause}); free some space or choose another output")
