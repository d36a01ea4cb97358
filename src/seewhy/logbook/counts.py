"""Counts by the hour or the day, from a camera's events and the times that were watched."""

import sqlite3
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from seewhy.logbook.marks import events_between, stored_marks
from seewhy.logbook.paths import CUT_STAY, IN, OUT, STAY, WENT
from seewhy.runtime.database import id_list
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.tables import csv_line, file_cell

Row = dict[str, Any]
By = Literal["hour", "day"]

#: The name of the zone that is the whole picture.
ALL = "all"
COLUMNS = "camera", "name", "start", "watched", "in", "out", "entered", "mean_seconds", "most"
_MOST_ROWS = 200_000
_LONGEST_STAY = 7 * 24 * 3600  # seconds before a period, from which a stay may last into it


def periods(start: float, end: float, by: By) -> np.ndarray:
    """The edges of the local hours or days that hold these times.

    The hour that the clocks repeat is there twice.
    """
    if by not in ("hour", "day"):
        raise SeewhyError(f"by is {by!r}; choose hour or day")
    if (end - start) / (3600 if by == "hour" else 86400) > _MOST_ROWS:
        raise SeewhyError(f"that is over {_MOST_ROWS} {by}s; choose a shorter time")
    first = datetime.fromtimestamp(start).replace(minute=0, second=0, microsecond=0)
    if by == "hour":
        return np.arange(first.timestamp(), max(end, start + 1e-3) + 3600, 3600)
    days = (datetime.fromtimestamp(max(end - 1e-3, start)).date() - first.date()).days + 2
    return np.array([(first.replace(hour=0) + timedelta(day)).timestamp() for day in range(days)])


def events_of(
    sql: sqlite3.Connection, camera: int, mark: str | ArrayLike, start: float, end: float
) -> np.ndarray:
    """(n, 4): time, visit, kind and seconds, at a stored mark by its name, or at any corners."""
    if not isinstance(mark, str):
        rows = list(events_between(sql, camera, mark, start, end))
    elif mark in (marks := stored_marks(sql, camera)):
        statement = "SELECT time, visit, kind, seconds FROM events WHERE mark = ? AND time >= ? AND time < ?"
        earliest = start - _LONGEST_STAY * (len(marks[mark][1]) > 2)
        rows = sql.execute(
            f"{statement} AND time + seconds >= ?", (marks[mark][0], earliest, end, start)
        ).fetchall()
    elif mark == ALL:
        columns = f"start, id, iif(was_there OR ending != {WENT}, {CUT_STAY}, {STAY}), end - start"
        times = "end >= ?2 AND start < ?3 AND start >= ?2 - ?4"
        rows = sql.execute(
            f"SELECT {columns} FROM visits WHERE camera = ?1 AND {times}", (camera, start, end, _LONGEST_STAY)
        ).fetchall()
    else:
        raise SeewhyError(f"{mark}: the camera has no such line or zone; it has {', '.join(marks) or 'none'}")
    events = np.array(rows, float).reshape(-1, 4)
    wrong = id_list(sql, "SELECT id FROM visits WHERE camera = ? AND is_wrong", camera)
    return events[~np.isin(events[:, 1], wrong)]


def watched_seconds(sql: sqlite3.Connection, camera: int, edges: np.ndarray) -> np.ndarray:
    statement = "SELECT start, end FROM watched WHERE camera = ? AND end > ? AND start < ? ORDER BY start"
    times = np.array(sql.execute(statement, (camera, edges[0], edges[-1])).fetchall()).reshape(-1, 2)
    if not len(times):
        return np.zeros(len(edges) - 1)
    lengths = np.diff(times)[:, 0]
    totals = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])
    return np.diff(np.interp(edges, times.ravel(), totals.ravel()))


def counted(events: np.ndarray, is_line: bool, edges: np.ndarray, watched: np.ndarray) -> Iterator[Row]:
    """A row for each period. Where nothing was watched, the figures are None."""
    times, _, kinds, seconds = events.T

    def totals(chosen: np.ndarray, weights: np.ndarray | None = None) -> list[Any]:
        inside = chosen & (times < edges[-1])
        return np.histogram(times[inside], edges, weights=None if weights is None else weights[inside])[
            0
        ].tolist()

    if is_line:
        columns = {"in": totals(kinds == IN), "out": totals(kinds == OUT)}
    else:
        whole = zip(totals(kinds == STAY, seconds), totals(kinds == STAY), strict=True)
        means = [round(total / count, 1) if count else None for total, count in whole]
        columns = {
            "entered": totals(kinds >= STAY),
            "mean_seconds": means,
            "most": _most(times, seconds, edges),
        }
    for place, looked in enumerate(watched.round(1).tolist()):
        yield {"watched": looked} | {
            name: values[place] if looked else None for name, values in columns.items()
        }


def as_csv(rows: Sequence[Row], columns: Sequence[str] = COLUMNS) -> str:
    cells = (
        [file_cell(cell) if isinstance(cell, str) else cell for cell in map(row.get, columns)] for row in rows
    )
    return "".join(map(csv_line, [columns, *cells]))


def _most(starts: np.ndarray, seconds: np.ndarray, edges: np.ndarray) -> list[int]:
    """The most stays at once in each period, which is reached as it begins or as one does."""
    moments = np.concatenate([edges[:-1], starts[(starts >= edges[0]) & (starts < edges[-1])]])
    present = np.sort(starts).searchsorted(moments, "right") - np.sort(starts + seconds).searchsorted(moments)
    most = np.zeros(len(edges) - 1, int)
    np.maximum.at(most, edges.searchsorted(moments, "right") - 1, present)
    return most.tolist()


def span_at(moment: datetime, span: str) -> tuple[float, float]:
    """The local hour, day, or week from Monday, that holds a moment."""
    if span == "hour":
        start = moment.replace(minute=0, second=0, microsecond=0).timestamp()
        return start, start + 3600
    days = 7 if span == "week" else 1
    first = datetime.combine(moment.date(), time()) - timedelta(moment.weekday() % days)
    return first.timestamp(), (first + timedelta(days)).timestamp()
