"""The table `watched`: the times at which each camera's footage was read. Its spans never overlap."""

import json
import sqlite3
from collections.abc import Collection
from math import inf
from typing import NamedTuple

from seewhy.logbook.spans import Span
from seewhy.logbook.store.visits import NAMED_AS
from seewhy.people.wording import UNKNOWN

#: Footage that begins within this many seconds of other footage's end goes on from it. Names round to
#: seconds. A longer hole was not watched.
JOINT_SECONDS = 2

#: The spans of :camera that reach between :start and :end. The inner query lets the primary key skip all
#: those that began earlier.
_REACHING = (
    "camera = :camera AND end > :start AND start < :end AND start >="
    " coalesce((SELECT max(start) FROM watched WHERE camera = :camera AND start <= :start), :start)"
)
_IS_NAMED_CLASS = f"EXISTS (SELECT 1 FROM visits INDEXED BY named_visits WHERE {NAMED_AS})"


class ReadSpan(NamedTuple):
    """A span that was read, with the arguments that `WatchedTable.add` takes for it."""

    start: float
    end: float
    classes: list[str]  #: that were looked for, in order
    is_moved: bool
    setup: str  #: stands for the detector and the view that the camera had

    def is_continued_by(self, later: "ReadSpan") -> bool:
        """Whether a later span is of the same kind, and begins soon enough to be one with this."""
        is_alike = (self.classes, self.is_moved, self.setup) == (later.classes, later.is_moved, later.setup)
        return is_alike and later.start - self.end <= JOINT_SECONDS


class WatchedTable:
    """The times that were read. Those in which the camera had moved do not count as watched."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def spans(self, camera: int, start: float = -inf, end: float = inf) -> list[Span]:
        """The spans that were read and reach between two times, for any class and moved or not, in order."""
        return self._spans(_REACHING, {"camera": camera, "start": start, "end": end})

    def moved(self, camera: int, start: float = -inf, end: float = inf) -> list[Span]:
        """The spans that reach between two times in which the camera had moved, in order."""
        return self._spans(f"{_REACHING} AND is_moved", {"camera": camera, "start": start, "end": end})

    def spans_for(
        self, camera: int, class_name: str, start: float, end: float, is_moved: bool = False
    ) -> list[Span]:
        """The spans that reach between two times in which the camera looked for a class, in order.

        They are those in which it stood in its place or, with `is_moved`, those in which it had moved. A
        class that the owner has named visits as is also seen wherever the unknown things were followed.
        """
        return self._spans(
            f"{_REACHING} AND is_moved = :is_moved AND EXISTS (SELECT 1 FROM json_each(classes)"
            f" WHERE value = :class OR value = '{UNKNOWN}' AND {_IS_NAMED_CLASS})",
            {"camera": camera, "start": start, "end": end, "is_moved": is_moved, "class": class_name},
        )

    def between(self, camera: int, start: float = -inf, end: float = inf) -> list[ReadSpan]:
        """All that is known of the spans that reach between two times, in order."""
        return self._rows(f"{_REACHING} ORDER BY start", {"camera": camera, "start": start, "end": end})

    def latest(self, camera: int) -> ReadSpan | None:
        """The camera's last span, if it has any."""
        return next(iter(self._rows("camera = ? ORDER BY start DESC LIMIT 1", (camera,))), None)

    def extent(self, camera: int) -> Span | None:
        """From the first moment of the camera that was read to the last, or None if none was."""
        first, last = self._sql.execute(
            "SELECT (SELECT min(start) FROM watched WHERE camera = ?1),"
            " (SELECT end FROM watched WHERE camera = ?1 ORDER BY start DESC LIMIT 1)",
            (camera,),
        ).fetchone()
        return None if first is None else (first, last)

    def add(
        self,
        camera: int,
        classes: Collection[str],
        start: float,
        end: float,
        is_moved: bool = False,
        setup: str | None = None,
    ) -> None:
        """Note a span in which the camera looked for some classes, in place of what was known of that time.

        It joins the span before it and the one after it, if they are alike and within `JOINT_SECONDS`.
        Without a `setup`, it has the camera's present one.
        """
        if end <= start:
            return
        self.remove(camera, start, end)
        if setup is None:
            statement = "SELECT detector || ' ' || moves FROM cameras WHERE id = ?"
            (setup,) = self._sql.execute(statement, (camera,)).fetchone()
        row = ReadSpan(start, end, sorted(classes), is_moved, setup)
        for before in self._rows("camera = ? AND start < ? ORDER BY start DESC LIMIT 1", (camera, start)):
            if before.is_continued_by(row):
                row = row._replace(start=before.start)
        for after in self._rows("camera = ? AND start >= ? ORDER BY start LIMIT 1", (camera, end)):
            if row.is_continued_by(after):
                row = row._replace(end=after.end)
        self.remove(camera, row.start, row.end)
        self._put(camera, row)

    def remove(self, camera: int, start: float, end: float) -> list[ReadSpan]:
        """Forget that the time from `start` to `end` was read, and return what was known of it, in order.

        Spans that reach beyond it are cut.
        """
        removed = []
        for row in self.between(camera, start, end):
            self._sql.execute("DELETE FROM watched WHERE camera = ? AND start = ?", (camera, row.start))
            if row.start < start:
                self._put(camera, row._replace(end=start))
            if row.end > end:
                self._put(camera, row._replace(start=end))
            removed.append(row._replace(start=max(start, row.start), end=min(end, row.end)))
        return removed

    def _spans(self, condition: str, values: dict[str, object]) -> list[Span]:
        statement = f"SELECT start, end FROM watched WHERE {condition} ORDER BY start"
        return self._sql.execute(statement, values).fetchall()

    def _rows(self, condition: str, values: tuple[float, ...] | dict[str, float]) -> list[ReadSpan]:
        rows = self._sql.execute(
            f"SELECT start, end, classes, is_moved, setup FROM watched WHERE {condition}", values
        )
        return [
            ReadSpan(start, end, json.loads(classes), bool(is_moved), setup)
            for start, end, classes, is_moved, setup in rows
        ]

    def _put(self, camera: int, row: ReadSpan) -> None:
        self._sql.execute(
            "REPLACE INTO watched (camera, start, end, classes, is_moved, setup) VALUES (?, ?, ?, ?, ?, ?)",
            (camera, row.start, row.end, json.dumps(row.classes), row.is_moved, row.setup),
        )
