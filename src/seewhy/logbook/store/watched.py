"""The table `watched`: the times at which each camera's footage was read. Its spans never overlap."""

import json
import sqlite3
from collections.abc import Collection
from typing import NamedTuple

#: Footage that begins within this many seconds of other footage's end goes on from it. Names round to
#: seconds. A longer hole was not watched.
JOINT_SECONDS = 2

#: A start and an end, in seconds since 1970.
Span = tuple[float, float]

_ROWS = "SELECT start, end, classes, is_moved FROM watched"
#: The spans of :camera that reach between :start and :end. The inner query lets the primary key skip all
#: those that began earlier.
_REACHING = (
    "camera = :camera AND end > :start AND start < :end AND start >="
    " coalesce((SELECT max(start) FROM watched WHERE camera = :camera AND start <= :start), :start)"
)


class _Row(NamedTuple):
    """A row of the table, less its camera."""

    start: float
    end: float
    classes: str  #: as JSON
    is_moved: bool

    def is_continued_by(self, later: "_Row") -> bool:
        """Whether a later span is of the same kind, and begins soon enough to be one with this."""
        is_alike = self.classes == later.classes and self.is_moved == later.is_moved
        return is_alike and later.start - self.end <= JOINT_SECONDS


class WatchedTable:
    """The times that were read. Those in which the camera had moved do not count as watched."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def spans(self, camera: int) -> list[Span]:
        """All the spans of the camera that were read, for any class and moved or not, in order."""
        statement = "SELECT start, end FROM watched WHERE camera = ? ORDER BY start"
        return self._sql.execute(statement, (camera,)).fetchall()

    def spans_for(
        self, camera: int, class_name: str, start: float, end: float, is_moved: bool = False
    ) -> list[Span]:
        """The spans that reach between two times in which the camera looked for a class, in order.

        They are those in which it stood in its place or, with `is_moved`, those in which it had moved.
        """
        return self._sql.execute(
            f"SELECT start, end FROM watched WHERE {_REACHING} AND is_moved = :is_moved"
            " AND :class IN (SELECT value FROM json_each(classes)) ORDER BY start",
            {"camera": camera, "start": start, "end": end, "is_moved": is_moved, "class": class_name},
        ).fetchall()

    def extent(self, camera: int) -> Span | None:
        """From the first moment of the camera that was read to the last, or None if none was."""
        first, last = self._sql.execute(
            "SELECT (SELECT min(start) FROM watched WHERE camera = ?1),"
            " (SELECT end FROM watched WHERE camera = ?1 ORDER BY start DESC LIMIT 1)",
            (camera,),
        ).fetchone()
        return None if first is None else (first, last)

    def add(
        self, camera: int, classes: Collection[str], start: float, end: float, is_moved: bool = False
    ) -> None:
        """Note a span in which the camera looked for some classes, in place of what was known of that time.

        It joins the span before it and the one after it, if they are alike and within `JOINT_SECONDS`.
        """
        if end <= start:
            return
        self.remove(camera, start, end)
        row = _Row(start, end, json.dumps(sorted(classes)), is_moved)
        for before in self._rows("camera = ? AND start < ? ORDER BY start DESC LIMIT 1", (camera, start)):
            if before.is_continued_by(row):
                row = row._replace(start=before.start)
        for after in self._rows("camera = ? AND start >= ? ORDER BY start LIMIT 1", (camera, end)):
            if row.is_continued_by(after):
                row = row._replace(end=after.end)
        self.remove(camera, row.start, row.end)
        self._put(camera, row)

    def remove(self, camera: int, start: float, end: float) -> None:
        """Forget that the time from `start` to `end` was read. Spans that reach beyond it are cut."""
        values = {"camera": camera, "start": start, "end": end}
        for row in self._rows(_REACHING, values):
            self._sql.execute("DELETE FROM watched WHERE camera = ? AND start = ?", (camera, row.start))
            if row.start < start:
                self._put(camera, row._replace(end=start))
            if row.end > end:
                self._put(camera, row._replace(start=end))

    def _rows(self, condition: str, values: tuple[float, ...] | dict[str, float]) -> list[_Row]:
        return [_Row._make(row) for row in self._sql.execute(f"{_ROWS} WHERE {condition}", values)]

    def _put(self, camera: int, row: _Row) -> None:
        statement = "REPLACE INTO watched (camera, start, end, classes, is_moved) VALUES (?, ?, ?, ?, ?)"
        self._sql.execute(statement, (camera, *row))
