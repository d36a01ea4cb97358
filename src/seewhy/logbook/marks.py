"""A camera's lines and zones, and the events that its stored paths give at them."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from seewhy.people.detectors.base import LEAST_MIN_HEIGHT
from seewhy.people.marks import Marks

#: A time, a visit, a kind, and a stay's seconds.
Event = tuple[float, int, int, float]

_VISITS = "SELECT id, start, width, height, was_there, ending, steps FROM visits JOIN paths ON visit = id"
_AT_ONCE = 5000


def stored_marks(sql: sqlite3.Connection, camera: int) -> dict[str, tuple[int, list[list[float]]]]:
    """Each one's id and corners, by name."""
    rows = sql.execute("SELECT name, id, corners FROM marks WHERE camera = ? ORDER BY id", (camera,))
    return {name: (mark, json.loads(corners)) for name, mark, corners in rows}


def in_shares(sql: sqlite3.Connection, camera: int, marks: Marks) -> dict[str, list[list[float]]]:
    """Their corners by name. A mark that could count nobody at this camera is refused."""
    size = sql.execute(
        "SELECT coalesce(width, 1920), coalesce(height, 1080) FROM cameras WHERE id = ?", (camera,)
    ).fetchone()
    marks.check(size, LEAST_MIN_HEIGHT)
    return {mark.name: (np.divide(mark.corners, 1 if mark.is_in_shares else size)).tolist() for mark in marks}


def store_marks(sql: sqlite3.Connection, camera: int, marks: Mapping[str, Sequence[Sequence[float]]]) -> None:
    """Make these the camera's marks. Only those that are new or have moved are counted again."""
    old = stored_marks(sql, camera)
    gone = {name: each for name, each in old.items() if marks.get(name) != each[1]}
    for mark, _ in gone.values():  # a name is given up first, since two may be swapped
        sql.execute("UPDATE marks SET name = char(0) || id WHERE id = ?", (mark,))
    for name, corners in marks.items():
        if name in old and name not in gone:
            continue
        if renamed := next((each for each, (_, same) in gone.items() if same == corners), None):
            sql.execute("UPDATE marks SET name = ? WHERE id = ?", (name, gone.pop(renamed)[0]))
            continue
        made = sql.execute(
            "INSERT INTO marks VALUES (NULL, ?, ?, ?)", (camera, name, json.dumps(corners))
        ).lastrowid
        _store_events(sql, made, events_between(sql, camera, corners, -np.inf, np.inf))
    sql.executemany("DELETE FROM marks WHERE id = ?", [(mark,) for mark, _ in gone.values()])


def events_between(
    sql: sqlite3.Connection, camera: int, corners: ArrayLike, start: float, end: float
) -> Iterator[Event]:
    """At any mark, of the visits that went on between two times."""
    from seewhy.logbook.crossing import events_at  # numba takes 0.4 s and 100 MB

    rows = sql.execute(f"{_VISITS} WHERE camera = ? AND end >= ? AND start < ?", (camera, start, end))
    while visits := rows.fetchmany(_AT_ONCE):
        yield from events_at(np.asarray(corners), visits)


def recount(sql: sqlite3.Connection, camera: int, ids: Sequence[int], now: float) -> None:
    """Make the events of some visits again, as of `now`."""
    if not ids or not (marks := stored_marks(sql, camera)):
        return
    from seewhy.logbook.crossing import events_at

    some = ",".join(map(str, ids))
    sql.execute(f"DELETE FROM events WHERE visit IN ({some})")
    visits = sql.execute(f"{_VISITS} WHERE id IN ({some})").fetchall()
    for mark, corners in marks.values():
        _store_events(sql, mark, events_at(np.array(corners), visits, now))


def _store_events(sql: sqlite3.Connection, mark: int | None, events: Iterable[Event]) -> None:
    sql.executemany(f"INSERT OR IGNORE INTO events VALUES ({mark}, ?, ?, ?, ?)", list(events))
