"""Writing files so that the old one stays whole until the new one is complete."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from seewhy.runtime.errors import SeewhyError


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or that is one of the inputs."""
    if path.is_dir():
        raise SeewhyError(f"{path}: is a folder; name a file to write")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise SeewhyError(f"{path}: is also an input; choose another output")
    if path.exists() and not os.access(path, os.W_OK):
        raise SeewhyError(f"{path}: is read-only; choose another output")
    if _is_stream(path):
        return
    if not path.parent.is_dir():
        raise SeewhyError(f"{path}: there is no folder {path.parent}; create it or choose another output")
    probe = _temporary_beside(path)
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise _unwritable(path, error) from error


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block ends well."""
    if _is_stream(path):
        yield path
        return
    target = path.resolve()  # write through a symbolic link
    temporary = _temporary_beside(target)
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        if temporary.exists():
            temporary.unlink()


def _is_stream(path: Path) -> bool:
    """A device or pipe, such as /dev/stdout, is written in place: a rename would destroy it."""
    return path.is_char_device() or path.is_fifo()


def _temporary_beside(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(4)}.partial{path.suffix}")


def _unwritable(path: Path, error: OSError) -> SeewhyError:
    cause = error.strerror or error
    return SeewhyError(f"{path}: cannot be written ({cause}); free some space or choose another output")
