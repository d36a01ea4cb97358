"""A cache of computed bytes, keyed by content and capped in size.

An entry is one file that starts with its checksum and appears by a rename. So processes share the
cache without locks, and whatever a kill or a power cut leaves behind is a miss. The cache never
fails its caller: where it cannot be written, the work is done again next time.
"""

import hashlib
import os
import secrets
import shutil
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from seewhy.runtime.errors import BadFile, SeewhyError, log

#: The cap on the cache's size, unless SEEWHY_CACHE_GB sets another.
DEFAULT_GIGABYTES = 5.0
# Folders, named by the first two hexadecimal digits of their entries. Each holds an equal share of the cap,
# so that a write lists one small folder only.
_SHARDS = 256
# The cap on the networks' graphs, in bytes. They do not count towards the cap above.
_GRAPH_BYTES = 600_000_000
# The cache leaves this much of the disk to the command's own output.
_FREE_BYTES_LEFT = 200_000_000
# Entries that were used after this time belong to this run. Some file systems round times to two seconds.
_STARTED = time.time() - 2
_CHECKSUM_BYTES = 4


def cache_folder() -> Path:
    """Return the cache's folder: SEEWHY_CACHE, or else the platform's usual place."""
    return Path(os.environ.get("SEEWHY_CACHE") or user_cache_path("seewhy", appauthor=False)).expanduser()


def content_hash(path: str | os.PathLike[str]) -> str:
    """Return the SHA-256 of a file, in hexadecimal."""
    try:
        with Path(path).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise BadFile(path, error.strerror or "cannot be read") from error


def cached(key: str, compute: Callable[[], bytes]) -> bytes:
    """Return the bytes stored for `key`, or `compute` and store them. `key` must name all they depend on."""
    name = _entry_name(key)
    return _fetch(cache_folder() / "entries" / name[:2] / name, compute, _cap_bytes() // _SHARDS)


def cached_graph(key: str, compute: Callable[[], bytes]) -> bytes:
    """Return a network's graph from the cache, or `compute` and store it. Graphs have a cap of their own."""
    return _fetch(cache_folder() / "graphs" / _entry_name(key), compute, _GRAPH_BYTES)


def _entry_name(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def _cap_bytes() -> int:
    setting = os.environ.get("SEEWHY_CACHE_GB") or DEFAULT_GIGABYTES
    try:
        return int(float(setting) * 1e9)
    except (ValueError, OverflowError) as error:
        raise SeewhyError(f"SEEWHY_CACHE_GB={setting}: is not a number; give gigabytes, as in 2.5") from error


def _fetch(path: Path, compute: Callable[[], bytes], room: int) -> bytes:
    """Read the entry at `path`, or compute and write it. Its folder may hold `room` bytes."""
    data = _read(path)
    if data is None:
        data = compute()
        try:
            _write(path, data, room)
        except OSError as error:
            _warn_once(cache_folder(), error.strerror)
    return data


def _checksum(data: bytes) -> bytes:
    """Return the CRC-32 of `data`. It starts from 1, so that four zero bytes are not a valid, empty entry."""
    return zlib.crc32(data, 1).to_bytes(_CHECKSUM_BYTES)


def _read(path: Path) -> bytes | None:
    """Return the data of an entry and mark it as used, or return None if it is missing or damaged."""
    try:
        with path.open("rb") as stream:
            checksum = stream.read(_CHECKSUM_BYTES)
            data = stream.read()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # eviction reads the modification time as the time of last use
    return data if checksum == _checksum(data) else None


def _write(path: Path, data: bytes, room: int) -> None:
    """Store an entry, unless it does not fit in the `room` bytes of its folder or on the disk."""
    entry = _checksum(data) + data
    if len(entry) > room:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # a damaged entry
    if not _evict(path.parent, room - len(entry)):
        return
    if shutil.disk_usage(path.parent).free < len(entry) + _FREE_BYTES_LEFT:
        _warn_once(cache_folder(), "the disk is nearly full")
        return
    temporary = path.with_name(f"{secrets.token_hex(8)}.partial")
    try:
        temporary.write_bytes(entry)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _evict(folder: Path, room: int) -> bool:
    """Drop the least recently used entries until the rest fit in `room` bytes, and return whether they do.

    What this run has used stays: otherwise each pass over a collection larger than the cache would
    drop every entry just before the next pass needs it.
    """
    entries = []
    for entry in list(os.scandir(folder)):
        with suppress(FileNotFoundError):  # another process was faster
            status = entry.stat()
            entries.append((status.st_mtime, status.st_size, entry.name))
    total = sum(size for _, size, _ in entries)
    for used_at, size, name in sorted(entries):
        if total <= room or used_at >= _STARTED:
            break
        (folder / name).unlink(missing_ok=True)
        total -= size
    return total <= room


@cache
def _warn_once(folder: Path, cause: str) -> None:
    log.warning("%s: nothing is cached (%s); set SEEWHY_CACHE to another folder", folder, cause)
