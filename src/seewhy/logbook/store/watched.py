"""The table `watched`: the times at which each camera was looked at."""

import json
import sqlite3
from collections.abc import Collection

#: Footage that begins within this many seconds of other footage's end goes on from it. Names round to
#: seconds.
JOINT_SECONDS = 2

#: A start and an end, in seconds since 1970.
Span = tuple[float, float]


class WatchedTable:
    """The times that were watched."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def spans(self, camera: int) -> list[Span]:
        """All the spans in which the camera was watched, for any class, in order."""
        statement = "SELECT start, end FROM watched WHERE camera = ? ORDER BY start"
        return self._sql.execute(statement, (camera,)).fetchall()

    def spans_for(self, camera: int, class_name: str, start: float, end: float) -> list[Span]:
        """The spans in which the camera looked for a class, as far as they reach between two times."""
        return self._sql.execute(
            "SELECT start, end FROM watched WHERE camera = ? AND end > ? AND start < ?"
            " AND ? IN (SELECT value FROM json_each(classes))",
            (camera, start, end, class_name),
        ).fetchall()

    def extent(self, camera: int) -> Span | None:
        """From the first moment at which the camera was watched to the last, or None if it never was."""
        first, last = self._sql.execute(
            "SELECT (SELECT min(start) FROM watched WHERE camera = ?1),"
            " (SELECT end FROM watched WHERE camera = ?1 ORDER BY start DESC LIMIT 1)",
            (camera,),
        ).fetchone()
        return None if first is None else (first, last)

    def add(self, camera: int, classes: Collection[str], start: float, end: float) -> None:
        """Note a span in which the camera looked for some classes. Like ones within `JOINT_SECONDS` join."""
        # This query lets the primary key skip all the spans that began long before.
        since = "(SELECT max(start) FROM watched WHERE camera = :camera AND start <= :low)"
        near = (
            "FROM watched WHERE camera = :camera AND classes = :classes AND end >= :low AND start <= :high"
            f" AND start >= coalesce({since}, :low)"
        )
        listed = json.dumps(sorted(classes))
        values = {
            "camera": camera,
            "classes": listed,
            "low": start - JOINT_SECONDS,
            "high": end + JOINT_SECONDS,
        }
        for other_start, other_end in self._sql.execute(f"SELECT start, end {near}", values).fetchall():
            start = min(start, other_start)
            end = max(end, other_end)
        self._sql.execute(f"DELETE {near}", values)
        self._sql.execute("REPLACE INTO watched VALUES (?, ?, ?, ?)", (camera, start, end, listed))
