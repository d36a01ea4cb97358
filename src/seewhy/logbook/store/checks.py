"""The table `checks`: the stretches of time that were drawn for checking a line's count."""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from seewhy.logbook.spans import Span
from seewhy.logbook.store.events import Corners
from seewhy.runtime.errors import SeewhyError

_COLUMNS = "id, camera, corners, class, setup, start, end, is_still, still_share, findings, stored"


class CheckedCount(NamedTuple):
    """What a check is of: one class at one line of a camera. A line that is renamed stays the same line."""

    camera: int
    corners: Corners
    class_name: str


class Findings(NamedTuple):
    """What the owner found in one stretch."""

    counted: Sequence[tuple[float, bool]]  #: each crossing that they were shown: when, and whether inwards
    false: Sequence[int]  #: the indices of those that did not happen
    missed: Sequence[tuple[float, float]]  #: each that was not counted: when, and where along the line


class DrawnStretch(NamedTuple):
    """A stretch of time that was drawn for a check."""

    id: int
    checked: CheckedCount
    setup: str  #: as in `watched`
    span: Span
    is_still: bool
    still_share: float  #: of all the stretches from which it was drawn
    findings: Findings | None  #: None until the owner has looked
    has_pictures: bool  #: whether its slice and its clip are stored


class CheckTable:
    """The stretches of all checks."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def get(self, stretch: int) -> DrawnStretch:
        """The stretch with this id."""
        for each in self._where("id = ?", stretch):
            return each
        raise SeewhyError("that stretch is no longer part of a check")

    def of_count(self, count: CheckedCount) -> list[DrawnStretch]:
        """The stretches of a count, in the order in which they were drawn."""
        return self._where("camera = ? AND corners = ? AND class = ?", *_key(count))

    def with_pictures(self, camera: int, corners: Corners) -> list[DrawnStretch]:
        """The stretches of a line, for any class, whose pictures are stored."""
        return self._where("camera = ? AND corners = ? AND stored NOT NULL", camera, json.dumps(corners))

    def add(self, count: CheckedCount, setup: str, span: Span, is_still: bool, still_share: float) -> int:
        """Store a stretch at which the owner has yet to look, and return its id."""
        cursor = self._sql.execute(
            "INSERT INTO checks (camera, corners, class, setup, start, end, is_still, still_share)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (*_key(count), setup, *span, is_still, still_share),
        )
        assert cursor.lastrowid is not None
        return cursor.lastrowid

    def set_findings(self, stretch: int, findings: Findings | None) -> None:
        """Store what the owner found in a stretch, or forget it."""
        text = None if findings is None else json.dumps(findings._asdict())
        self._sql.execute("UPDATE checks SET findings = ? WHERE id = ?", (text, stretch))

    def set_pictures(self, stretch: int, time_slice: bytes, clip: bytes) -> None:
        """Store the slice and the clip of a stretch that no recording holds."""
        statement = "UPDATE checks SET slice = ?, clip = ?, stored = ? WHERE id = ?"
        self._sql.execute(statement, (time_slice, clip, time.time(), stretch))

    def time_slice(self, stretch: int) -> bytes | None:
        """A stretch's stored slice, if it has one."""
        return self._blob("slice", stretch)

    def clip(self, stretch: int) -> bytes | None:
        """A stretch's stored MP4, if it has one."""
        return self._blob("clip", stretch)

    def delete(self, stretches: Iterable[int]) -> None:
        """Delete some stretches."""
        self._sql.executemany("DELETE FROM checks WHERE id = ?", [(each,) for each in stretches])

    def delete_pictures(self, stored_until: float) -> None:
        """Delete the slices and clips that were stored up to a time. What was found in them stays."""
        self._sql.execute("DELETE FROM checks WHERE stored <= ? AND findings IS NULL", (stored_until,))
        statement = "UPDATE checks SET slice = NULL, clip = NULL, stored = NULL WHERE stored <= ?"
        self._sql.execute(statement, (stored_until,))

    def _blob(self, column: str, stretch: int) -> bytes | None:
        row = self._sql.execute(f"SELECT {column} FROM checks WHERE id = ?", (stretch,)).fetchone()
        return row[0] if row else None

    def _where(self, condition: str, *values: object) -> list[DrawnStretch]:
        statement = f"SELECT {_COLUMNS} FROM checks WHERE {condition} ORDER BY id"
        return [_stretch(*row) for row in self._sql.execute(statement, values)]


def _stretch(
    number: int,
    camera: int,
    corners: str,
    class_name: str,
    setup: str,
    start: float,
    end: float,
    is_still: int,
    still_share: float,
    findings: str | None,
    stored: float | None,
) -> DrawnStretch:
    count = CheckedCount(camera, json.loads(corners), class_name)
    found = None if findings is None else Findings(**json.loads(findings))
    return DrawnStretch(
        number, count, setup, (start, end), bool(is_still), still_share, found, stored is not None
    )


def _key(count: CheckedCount) -> tuple[int, str, str]:
    return count.camera, json.dumps(count.corners), count.class_name
