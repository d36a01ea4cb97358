"""Writing files so that nothing is lost.

The old file stays whole until the new one is complete, a model or a library gives way only to its own kind,
and an output has one writer at a time.
"""

import hashlib
import json
import os
import platform
import re
import secrets
import shutil
import sys
import threading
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
_LIBRARY_MARK = b"SYHL"  # SQLite's application id, at byte 68 of the file

Kind = Literal["people model", "words model", "library"]

_claimed: set[tuple[int, Path]] = set()  # each claim that is held here: its thread and its lock file


def check_writable(path: Path, inputs: Iterable[Path] = (), kind: Kind | None = None) -> None:
    """Refuse, before any long work, an output that cannot be written or whose file must not be replaced.

    `kind` is what will be written, if that is a model or a library.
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
    lock = hidden_beside(path, "lock")
    holder = threading.get_ident(), lock
    if holder in _claimed or is_stream(path):
        yield
        return
    try:
        descriptor = _lock(lock)
    except BlockingIOError as error:
        raise SeewhyError(
            f"{path}: another run is writing it; wait for that run, or choose another output"
        ) from error
    except OSError:  # a file system without locks, or a folder that cannot be written, as the writer will say
        descriptor = None
    _claimed.add(holder)
    try:
        yield
    finally:
        _claimed.discard(holder)
        if descriptor is not None:
            _unlock(lock, descriptor)


def stored_kind(path: Path) -> str | None:
    """What seewhy stored in a file, going by its content: one of `Kind`, or None for any other file."""
    with suppress(
        OSError, zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, TypeError, ValueError
    ):
        with path.open("rb") as stream:
            head = stream.read(72)
        if head.startswith(b"SQLite format 3") and head.endswith(_LIBRARY_MARK):
            return "library"
        if head.startswith(b"PK"):
            with zipfile.ZipFile(path) as archive, archive.open("manifest.json") as manifest:
                header = json.loads(manifest.read(1 << 28))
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


if sys.platform == "win32":  # where a file that is open cannot be removed

    def _lock(lock: Path) -> int:
        try:
            lock.unlink(missing_ok=True)
            return os.open(lock, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        except (FileExistsError, PermissionError) as error:
            raise (BlockingIOError() if lock.exists() else error) from None

    def _unlock(lock: Path, descriptor: int) -> None:
        os.close(descriptor)
        with suppress(OSError):
            lock.unlink()

else:
    import fcntl

    def _lock(lock: Path) -> int:
        while True:
            descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                with suppress(FileNotFoundError):  # its holder may have removed it since we opened it
                    if os.path.samestat(os.fstat(descriptor), lock.stat()):
                        return descriptor
            except OSError:
                os.close(descriptor)
                raise
            os.close(descriptor)

    def _unlock(lock: Path, descriptor: int) -> None:
        with suppress(OSError):
            lock.unlink()
        os.close(descriptor)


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
