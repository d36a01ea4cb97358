"""The table `recordings`: each camera's files."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from seewhy.runtime.database import decode_path, encode_path

#: No recording is taken to last longer than this many seconds, which bounds a search by time.
_LONGEST_SECONDS = 86400

_RECORDINGS = "SELECT camera, path, size, modified, fingerprint, start, end, is_done FROM recordings"


@dataclass(frozen=True)
class Recording:
    """One file of a camera, as it was last seen."""

    camera: int
    path: Path
    size: int  #: in bytes
    modified: int  #: in nanoseconds since 1970
    fingerprint: str  #: a hash of its size and its two ends
    start: float
    end: float
    is_done: bool = False  #: whether it has been read to its end


class RecordingTables:
    """The recordings."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def at_path(self, camera: int, path: Path) -> Recording | None:
        """What is known of the camera's file at `path`, if anything."""
        found = self._where("path = ? AND camera = ?", _stored(path), camera)
        return found[0] if found else None

    def done_with_fingerprint(self, fingerprint: str) -> list[Recording]:
        """The files of any camera that have this content, and have been read."""
        return self._where("fingerprint = ? AND is_done", fingerprint)

    def during(self, camera: int, start: float, end: float) -> list[Recording]:
        """The camera's files that hold any of the time from `start` to `end`, in order."""
        condition = "camera = ? AND start BETWEEN ? AND ? AND end > ? ORDER BY start"
        return self._where(condition, camera, start - _LONGEST_SECONDS, end, start)

    def holding(self, camera: int, time: float) -> Recording | None:
        """The camera's file that holds a moment. Of several that overlap, it is the one that began last."""
        latest = "SELECT rowid FROM recordings WHERE camera = ? AND start <= ? ORDER BY start DESC LIMIT 3"
        condition = f"rowid IN ({latest}) AND end > ? ORDER BY start DESC LIMIT 1"
        found = self._where(condition, camera, time + 1e-3, time)
        return found[0] if found else None

    def latest(self, camera: int, count: int) -> list[Recording]:
        """The camera's last `count` files, the latest first."""
        return self._where("camera = ? ORDER BY start DESC LIMIT ?", camera, count)

    def with_visits_first(self, camera: int) -> list[Recording]:
        """All the camera's files: first those with a visit in them, and within each kind the latest first."""
        has_visit = (
            "EXISTS (SELECT 1 FROM visits WHERE visits.camera = recordings.camera"
            " AND visits.start < recordings.end AND visits.end > recordings.start)"
        )
        return self._where(f"camera = ? ORDER BY {has_visit} DESC, start DESC", camera)

    def put(self, recording: Recording) -> None:
        """Store a recording, in place of what was known of its path."""
        self._sql.execute(
            "REPLACE INTO recordings VALUES (:camera, :path, :size, :modified, :fingerprint, :start, :end,"
            " :is_done)",
            vars(recording) | {"path": _stored(recording.path)},
        )

    def move(self, recording: Recording, path: Path, modified: int) -> None:
        """Follow a recording that has been renamed or touched."""
        self._sql.execute(
            "UPDATE OR REPLACE recordings SET path = ?, modified = ? WHERE path = ? AND camera = ?",
            (_stored(path), modified, _stored(recording.path), recording.camera),
        )

    def mark_done(self, recordings: Iterable[Recording]) -> None:
        """Note that some recordings have been read to their ends."""
        keys = [(_stored(recording.path), recording.camera) for recording in recordings]
        self._sql.executemany("UPDATE recordings SET is_done = 1 WHERE path = ? AND camera = ?", keys)

    def _where(self, condition: str, *values: object) -> list[Recording]:
        rows = self._sql.execute(f"{_RECORDINGS} WHERE {condition}", values)
        return [
            Recording(camera, Path(decode_path(path)), size, modified, fingerprint, start, end, bool(is_done))
            for camera, path, size, modified, fingerprint, start, end, is_done in rows
        ]


def _stored(path: Path) -> bytes:
    return encode_path(str(path))
