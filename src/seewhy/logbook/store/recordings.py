"""The tables `sources` and `recordings`: where footage comes from, and the ledger of every file."""

import json
import os
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from seewhy.logbook.spans import Span, intersection, shifted, total, union
from seewhy.runtime.database import decode_path, encode_path, scalar

#: A stored time of a visit may lie this many seconds before that of its frame, by rounding.
_ROUNDING_SECONDS = 1e-3
#: A camera with no signal writes the same file again and again. Only this many such twins are looked through.
_MOST_TWINS = 32
#: The date of a file that is to be measured again. No file has it.
_UNMEASURED = -1


@dataclass(frozen=True)
class StoredSource:
    """A folder, a file or a live camera, with what the owner has said of it."""

    id: int
    address: str  #: an absolute path, or a hash that stands for a live camera
    name: str | None = None  #: the NAME= that it was last given
    camera: int | None = None  #: that camera, whatever it is called now
    pattern: str | None = None
    timezone: str | None = None
    clock: float | None = None  #: if its files lie end to end, from when

    @property
    def is_live(self) -> bool:
        """Whether it is a live camera."""
        return not Path(self.address).is_absolute()

    @property
    def folder(self) -> Path:
        """The source itself, or the folder of a source that is one file."""
        path = Path(self.address)
        return path.parent if path.is_file() else path


class SourceTable:
    """The sources."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def get(self, source: int) -> StoredSource:
        """The source with this id."""
        return self._where("id = ?", source)[0]

    def at(self, address: str) -> StoredSource | None:
        """The source at an address, if the logbook has been given it before."""
        return next(iter(self._where("address = ?", encode_path(address))), None)

    def of_camera(self, camera: int) -> list[StoredSource]:
        """The sources that have given a camera footage."""
        has_recording = "EXISTS (SELECT 1 FROM recordings WHERE source = sources.id AND camera = ?1)"
        return self._where(f"camera = ?1 OR {has_recording} ORDER BY address", camera)

    def add(self, address: str) -> StoredSource:
        """Add a source, of which nothing has been said yet."""
        cursor = self._sql.execute("INSERT INTO sources (address) VALUES (?)", (encode_path(address),))
        assert cursor.lastrowid is not None
        return StoredSource(cursor.lastrowid, address)

    def save(self, source: StoredSource) -> None:
        """Store what has been said of a source."""
        self._sql.execute(
            "UPDATE sources SET (name, camera, pattern, timezone, clock) = (?, ?, ?, ?, ?) WHERE id = ?",
            (source.name, source.camera, source.pattern, source.timezone, source.clock, source.id),
        )

    def hand_over(self, camera: int, heir: int) -> None:
        """Let the sources of one camera be another's."""
        self._sql.execute("UPDATE sources SET camera = ? WHERE camera = ?", (heir, camera))

    def _where(self, condition: str, *values: object) -> list[StoredSource]:
        columns = "id, address, name, camera, pattern, timezone, clock"
        rows = self._sql.execute(f"SELECT {columns} FROM sources WHERE {condition}", values)
        return [StoredSource(number, decode_path(address), *rest) for number, address, *rest in rows]


@dataclass(frozen=True)
class Recording:
    """One file, as it was last seen. `held` and `read` are in seconds since its first frame."""

    id: int | None
    source: int | None
    path: Path
    size: int  #: in bytes
    modified: int  #: in nanoseconds since 1970, or `_UNMEASURED`
    fingerprint: str  #: a hash of its size and its two ends
    series: str = ""  #: its path, less the time and the numbers
    camera: int | None = None  #: None until it is placed
    start: float = 0  #: in seconds since 1970, once it is placed
    seconds: float = 0  #: of footage, as far as the file tells
    held: Sequence[Span] = ()  #: where it has frames, less those that failed to decode
    read: Sequence[Span] = ()  #: what was watched in this file, and in no other
    step: float = 0  #: the usual seconds between frames; 0 until it is measured
    pixels: int = 0  #: in a frame
    opening: str = ""  #: a hash of its first frame, which stays the same while it grows
    view: bytes = b""  #: how brightness falls across that frame; empty if it is blank
    why: str | None = None  #: the rest of it was not watched
    is_done: bool = False  #: nothing more is to be read of it
    is_replaced: bool = False  #: other footage has taken its place

    @property
    def length(self) -> float:
        """The seconds from its first frame to the end of its last."""
        return self.held[-1][1] if self.held else 0

    @property
    def end(self) -> float:
        """When its last frame ends, in seconds since 1970."""
        return self.start + self.length

    @property
    def held_times(self) -> list[Span]:
        """`held` in seconds since 1970."""
        return shifted(self.held, self.start)

    @property
    def read_times(self) -> list[Span]:
        """`read` in seconds since 1970."""
        return shifted(self.read, self.start)

    @property
    def exists(self) -> bool:
        """Whether its pictures can still be seen at its path."""
        return not self.is_replaced and self.path.is_file()

    @property
    def needs_measuring(self) -> bool:
        """Whether its spans are not to be relied on: it was marked so, or its header claimed them."""
        return self.modified == _UNMEASURED or (self.step == 0 and not self.is_done)

    def as_new(self) -> "Recording":
        """The same file, as one that has no row yet and of which nothing has been read."""
        return replace(self, id=None, camera=None, read=(), why=None, is_done=False)

    def to_be_measured(self) -> "Recording":
        """The same recording, marked so that it is measured again whether or not its file changes."""
        return replace(self, modified=_UNMEASURED, is_done=False)

    def having_read(self, times: Iterable[Span]) -> "Recording":
        """The same recording, with some more spans in `read`. They are given in seconds since 1970."""
        added = shifted(times, -self.start)
        return replace(self, read=union([*self.read, *added], reach=_ROUNDING_SECONDS))


_FIELDS = [field.name for field in fields(Recording)]


class RecordingTable:
    """The ledger."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def get(self, recording: int | None) -> Recording | None:
        """The recording with this id, unless it has been removed with its camera."""
        return next(iter(self._where("id = ?", recording)), None)

    def at_path(self, path: Path) -> Recording | None:
        """What is known of the file at `path`, if anything."""
        return next(iter(self._where("path = ? AND NOT is_replaced", encode_path(str(path)))), None)

    def with_fingerprint(self, fingerprint: str) -> list[Recording]:
        """The latest files of any camera that have this content."""
        return self._where("fingerprint = ? ORDER BY id DESC LIMIT ?", fingerprint, _MOST_TWINS)

    def original_of(self, copy: Recording) -> Recording | None:
        """Another file of the same content that has footage and a camera, if there is one."""
        condition = "fingerprint = ? AND id != ? AND camera NOT NULL AND held != '[]' LIMIT 1"
        return next(iter(self._where(condition, copy.fingerprint, copy.id)), None)

    def of_source(self, source: int) -> list[Recording]:
        """All the files of a source, also those that are gone."""
        return self._where("source = ?", source)

    def of_camera(self, camera: int) -> list[Recording]:
        """All the files of a camera, in order of time."""
        return self._where("camera = ? ORDER BY start", camera)

    def of_series(self, series: str, count: int) -> list[Recording]:
        """The latest `count` files of a series that have a camera."""
        return self._where("series = ? AND camera NOT NULL ORDER BY start DESC LIMIT ?", series, count)

    def count_of_camera(self, camera: int) -> int:
        """How many files a camera has."""
        return scalar(self._sql, "SELECT count(*) FROM recordings WHERE camera = ?", camera)

    def cameras_of(self, source: int) -> list[int]:
        """The cameras that have a file of a source."""
        statement = "SELECT DISTINCT camera FROM recordings WHERE source = ? AND camera NOT NULL"
        return [camera for (camera,) in self._sql.execute(statement, (source,))]

    def finished_states(self, source: int) -> dict[str, tuple[int, int]]:
        """The size and the date of each file of a source that needs nothing more, by its path."""
        rows = self._sql.execute(
            "SELECT path, size, modified FROM recordings"
            " WHERE source = ? AND is_done AND camera NOT NULL AND held != '[]' AND NOT is_replaced"
            " AND series != ''",
            (source,),
        )
        return {decode_path(path): (size, modified) for path, size, modified in rows}

    def to_read(self, source: int) -> list[Recording]:
        """The files of a source of which more is to be read."""
        return self._where("source = ? AND NOT is_done", source)

    def during(self, camera: int, start: float, end: float) -> list[Recording]:
        """The camera's files that reach between two times, in order."""
        longest = "(SELECT max(end - start) FROM recordings WHERE camera = ?1)"
        condition = f"camera = ?1 AND start BETWEEN ?2 - {longest} AND ?3 AND end > ?2 ORDER BY start"
        return self._where(condition, camera, start, end)

    def showing(self, camera: int, start: float, end: float) -> list[Recording]:
        """The files that show what a camera saw between two times, in order.

        They are those in which it was watched or, if it was watched live, any that hold the time.
        """
        asked = [(start, max(start, end) + _ROUNDING_SECONDS)]
        near = self.during(camera, *asked[0])
        read = [each for each in near if total(intersection(each.read_times, asked)) > _ROUNDING_SECONDS / 2]
        return read or [each for each in near if intersection(each.held_times, asked)]

    def holding(self, camera: int, time: float) -> Recording | None:
        """The file that shows what a camera saw at a moment, unless another has been written over it."""
        return next((each for each in self.showing(camera, time, time) if not each.is_replaced), None)

    def latest(self, camera: int, count: int) -> list[Recording]:
        """The camera's last `count` files that have frames, the latest first."""
        return self._where("camera = ? AND held != '[]' ORDER BY start DESC LIMIT ?", camera, count)

    def with_visits_first(self, camera: int) -> list[Recording]:
        """The files in which a camera was watched: first those with a visit, and of each kind the latest."""
        has_visit = (
            "EXISTS (SELECT 1 FROM visits WHERE visits.camera = recordings.camera"
            " AND visits.start < recordings.end AND visits.end > recordings.start)"
        )
        condition = "camera = ? AND read != '[]' AND NOT is_replaced"
        return self._where(f"{condition} ORDER BY {has_visit} DESC, start DESC", camera)

    def all(self) -> list[Recording]:
        """Every file, in order of time."""
        return self._where("1 ORDER BY start, path")

    def page(self, camera: int, count: int, offset: int) -> list[Recording]:
        """Some of a camera's files, and of those that have no camera.

        Those that were not read whole come first, and within each kind the latest.
        """
        order = "why IS NULL AND is_done, start DESC"
        condition = f"camera = ? OR camera IS NULL ORDER BY {order} LIMIT ? OFFSET ?"
        return self._where(condition, camera, count, offset)

    def put(self, recording: Recording) -> Recording:
        """Store a recording, and return it with its id."""
        is_placed = recording.camera is not None
        values = vars(recording) | {
            "path": encode_path(str(recording.path)),
            "start": recording.start if is_placed else None,
            "end": recording.end if is_placed else None,
            "held": _as_json(recording.held),
            "read": _as_json(recording.read),
        }
        places = ", ".join(f":{name}" for name in values)
        cursor = self._sql.execute(f"REPLACE INTO recordings ({', '.join(values)}) VALUES ({places})", values)
        return replace(recording, id=cursor.lastrowid)

    def adopt(self, source: StoredSource) -> None:
        """Give a source the files below it that have none, as is so for those of version 1."""
        prefix = encode_path(source.address + os.sep)
        self._sql.execute(
            "UPDATE recordings SET source = ? WHERE source IS NULL AND substr(path, 1, ?) = ?",
            (source.id, len(prefix), prefix),
        )

    def delete_of_camera(self, camera: int) -> None:
        """Forget all the files of a camera."""
        self._sql.execute("DELETE FROM recordings WHERE camera = ?", (camera,))

    def _where(self, condition: str, *values: object) -> list[Recording]:
        rows = self._sql.execute(f"SELECT {', '.join(_FIELDS)} FROM recordings WHERE {condition}", values)
        return [_recording(dict(zip(_FIELDS, row, strict=True))) for row in rows]


def _as_json(spans: Sequence[Span]) -> str:
    return json.dumps([(round(start, 6), round(end, 6)) for start, end in spans])


def _recording(row: dict[str, Any]) -> Recording:
    row["path"] = Path(decode_path(row["path"]))
    row["start"] = row["start"] or 0
    for name in ("held", "read"):
        row[name] = [tuple(span) for span in json.loads(row[name])]
    return Recording(**row)
