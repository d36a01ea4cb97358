"""The tables `marks` and `events`: each camera's lines and zones, and what the visits did at them."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from seewhy.logbook.store.visits import LONGEST_VISIT
from seewhy.people.events.rule import Ending, EventKind
from seewhy.runtime.database import id_list, scalar

#: This many events are read at a time.
_EVENTS_AT_ONCE = 5000

#: The x and the y of each corner of a mark, in shares of the picture.
Corners = list[list[float]]


@dataclass(frozen=True)
class CameraMark:
    """A line or a zone of a camera. One without corners is the whole picture."""

    name: str
    corners: Corners
    id: int | None = None  #: only a stored mark has one, and only its events are stored

    @property
    def is_line(self) -> bool:
        """Whether it is a line, rather than a zone."""
        return len(self.corners) == 2


class StoredEvent(NamedTuple):
    """A crossing, or a whole stay."""

    time: float  #: of the crossing, or of the stay's start
    visit: int
    kind: int  #: an `EventKind`
    seconds: float  #: that the stay has lasted; 0 for a crossing


@dataclass(frozen=True)
class MarkEvents:
    """The events at one mark, as parallel (n,) arrays of the fields of `StoredEvent`."""

    times: np.ndarray
    visits: np.ndarray
    kinds: np.ndarray
    seconds: np.ndarray

    @classmethod
    def of(cls, events: Iterable[tuple[float, int, int, float]]) -> Self:
        """Gather some `StoredEvent`s."""
        times, visits, kinds, seconds = np.array(list(events), float).reshape(-1, 4).T
        return cls(times, visits.astype(int), kinds.astype(int), seconds)

    @classmethod
    def joined(cls, batches: Iterable[Self]) -> Self:
        """Put some batches of events end to end."""
        columns = [(each.times, each.visits, each.kinds, each.seconds) for each in (cls.of([]), *batches)]
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, mask: np.ndarray) -> "MarkEvents":
        return MarkEvents(self.times[mask], self.visits[mask], self.kinds[mask], self.seconds[mask])

    def of_visits(self, visits: np.ndarray) -> "MarkEvents":
        """The events of the visits with these ids."""
        return self[np.isin(self.visits, visits)]

    def of_kind(self, *kinds: EventKind) -> "MarkEvents":
        """The events of these kinds."""
        return self[np.isin(self.kinds, kinds)]


class EventTables:
    """The marks and their events."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def marks(self, camera: int) -> dict[str, CameraMark]:
        """A camera's stored marks by name, in the order in which they were made."""
        rows = self._sql.execute(
            "SELECT name, corners, id FROM marks WHERE camera = ? ORDER BY id", (camera,)
        )
        return {name: CameraMark(name, json.loads(corners), number) for name, corners, number in rows}

    def add_mark(self, camera: int, mark: CameraMark) -> CameraMark:
        """Store a mark, with no events yet, and return it with its id."""
        values = camera, mark.name, json.dumps(mark.corners)
        cursor = self._sql.execute("INSERT INTO marks (camera, name, corners) VALUES (?, ?, ?)", values)
        return CameraMark(mark.name, mark.corners, cursor.lastrowid)

    def rename_marks(self, names: dict[int | None, str]) -> None:
        """Give marks new names, by their ids. All give up the old ones first, since two may be swapped."""
        self._sql.executemany(
            "UPDATE marks SET name = char(0) || id WHERE id = ?", [(each,) for each in names]
        )
        self._sql.executemany("UPDATE marks SET name = ?2 WHERE id = ?1", names.items())

    def move_mark(self, mark: CameraMark) -> None:
        """Store a stored mark's new corners. Its events must then be made again."""
        self._sql.execute("UPDATE marks SET corners = ? WHERE id = ?", (json.dumps(mark.corners), mark.id))

    def delete_mark(self, mark: CameraMark) -> None:
        """Delete a stored mark with its events."""
        self._sql.execute("DELETE FROM marks WHERE id = ?", (mark.id,))

    def delete_marks(self, camera: int) -> None:
        """Delete all of a camera's marks with their events."""
        self._sql.execute("DELETE FROM marks WHERE camera = ?", (camera,))

    def at_mark(self, mark: CameraMark, start: float, end: float, latest_first: bool) -> Iterator[MarkEvents]:
        """The crossings and the stays at a stored mark that reach between two times, in ordered batches."""
        earliest = start if mark.is_line else start - LONGEST_VISIT
        return self._batches(
            "SELECT time, visit, kind, seconds FROM events"
            " WHERE mark = ? AND time >= ? AND time < ? AND time + seconds >= ?",
            (mark.id, earliest, end, start),
            latest_first,
        )

    def in_whole_picture(
        self, camera: int, start: float, end: float, latest_first: bool
    ) -> Iterator[MarkEvents]:
        """A camera's visits that reach between two times, each as a stay, in ordered batches."""
        return self._batches(
            "SELECT start AS time, id, iif(was_there OR ending != ?, ?, ?), end - start FROM visits"
            " WHERE camera = ? AND +end >= ? AND start < ? AND start >= ?",
            (Ending.WENT, EventKind.CUT_STAY, EventKind.STAY, camera, start, end, start - LONGEST_VISIT),
            latest_first,
        )

    def visits_with(self, mark: CameraMark, kinds: Collection[EventKind]) -> np.ndarray:
        """For each event of these kinds that a stored mark ever had, the id of its visit."""
        listed = ",".join(str(kind.value) for kind in kinds)
        statement = f"SELECT visit AS id FROM events WHERE mark = ? AND kind IN ({listed})"
        return id_list(self._sql, statement, mark.id)

    def of_visit(self, visit: int) -> list[tuple[str, StoredEvent]]:
        """A visit's events in order of time, each after the name of its mark."""
        rows = self._sql.execute(
            "SELECT name, time, visit, kind, seconds FROM events JOIN marks ON id = mark"
            " WHERE visit = ? ORDER BY time",
            (visit,),
        )
        return [(name, StoredEvent._make(event)) for name, *event in rows]

    def add(self, mark: CameraMark, events: Iterable[StoredEvent]) -> None:
        """Store events at a stored mark."""
        statement = "INSERT OR IGNORE INTO events (mark, time, visit, kind, seconds) VALUES (?, ?, ?, ?, ?)"
        self._sql.executemany(statement, [(mark.id, *event) for event in events])

    def delete_open_stay(self, mark: CameraMark, visit: int) -> None:
        """Delete a visit's lasting stay in a stored zone, if it has one."""
        # The + makes SQLite search by the visit, which has few events, and not by the mark, which has all.
        statement = "DELETE FROM events WHERE visit = ? AND +mark = ? AND kind = ?"
        self._sql.execute(statement, (visit, mark.id, EventKind.OPEN_STAY))

    def delete_of_visits(self, visits: Iterable[int]) -> None:
        """Delete all the events of some visits."""
        self._sql.executemany("DELETE FROM events WHERE visit = ?", [(visit,) for visit in visits])

    def delete_at_mark(self, mark: CameraMark) -> None:
        """Delete all the events at a stored mark."""
        self._sql.execute("DELETE FROM events WHERE mark = ?", (mark.id,))

    def advance_meter(self, camera: int, mark: str, kind: str, start: int, step: int) -> int:
        """Add `step` to a counter of announced events, and return its reading. A new one reads `start`."""
        key = (camera, mark, kind)
        self._sql.execute(
            "INSERT INTO meters VALUES (?, ?, ?, ?)"
            " ON CONFLICT (camera, mark, kind) DO UPDATE SET count = count + ?",
            (*key, start, step),
        )
        return scalar(self._sql, "SELECT count FROM meters WHERE camera = ? AND mark = ? AND kind = ?", *key)

    def _batches(
        self, statement: str, values: tuple[object, ...], latest_first: bool
    ) -> Iterator[MarkEvents]:
        """The `StoredEvent`s that a statement selects. Each batch is read when it is asked for."""
        order = "DESC" if latest_first else "ASC"
        rows = self._sql.execute(f"{statement} ORDER BY time {order}", values)
        while batch := rows.fetchmany(_EVENTS_AT_ONCE):
            yield MarkEvents.of(batch)
