"""The tables of the visits: themselves, their paths, their portraits, and the words that outlast those."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import product
from typing import NamedTuple

import numpy as np

from seewhy.people.events.rule import Ending, StoredPaths
from seewhy.people.marks import Size
from seewhy.people.wording import UNKNOWN
from seewhy.runtime.database import id_list, scalar
from seewhy.runtime.errors import SeewhyError

#: A stored step: milliseconds since the visit's start, and a box in units of `_WHOLE_PICTURE`.
_STEP = np.dtype([("time", "<u4"), ("box", "<u2", 4)])
_WHOLE_PICTURE = 65535
#: A path's last part is closed when it has this many bytes, and its new steps begin another.
_PART_BYTES = 4000
#: The name of what is no thing. Such a visit is stored as an unknown one that is a false alarm.
NOTHING = "nothing"
#: No visit is taken to last longer than this many seconds, which bounds a search by time.
LONGEST_VISIT = 7 * 24 * 3600
#: This many paths are read at a time for counting, which keeps their arrays in the processor's cache.
_PATHS_AT_ONCE = 250
#: Of two visits that are merged, one that ends up to this many seconds before the other ends with it.
_SAME_END_SECONDS = 0.5
#: Of the visits to which the owner has given one name at a camera, the latest so many keep their portraits.
_KEPT_EXAMPLES = 50
#: A portrait that is in the word index is replaced only by one of this many times its quality.
_WORTH_DESCRIBING = 1.3

_NAMED_VISIT = f"id, iif(is_wrong, '{NOTHING}', class), naming, example"
#: A condition on `visits`: it is of :camera, and a name has given it the class :class.
NAMED_AS = "camera = :camera AND naming AND naming IN (1, 2) AND class = :class"
_PATHS = "SELECT id, start, width, height, was_there, ending, steps FROM visits JOIN paths ON visit = id"
#: The visits of a `VisitRange` are those that began in it, and those that were already there as it began.
_OF_KIND = "FROM visits WHERE camera = :camera AND class = :class_name AND is_wrong = :is_wrong"
_BEGUN_IN_RANGE = f"{_OF_KIND} AND start >= :start AND start < :end"
_ALREADY_THERE = f"{_OF_KIND} AND start >= :start - {LONGEST_VISIT} AND start < :start AND +end >= :start"


class NoSuchVisit(SeewhyError):
    """An id that the logbook does not have, or a visit whose portrait is gone."""

    def __init__(self, visit: int) -> None:
        super().__init__(f"the logbook has no visit {visit}")


class Naming(IntEnum):
    """Where the class of a visit that no detector explained has come from."""

    NONE = 0  #: it has none yet, or a detector did explain it
    BY_OWNER = 1
    FOLLOWS = 2  #: it looks like one that the owner has named


class PathStep(NamedTuple):
    """A moment of a path: a time, and a box in shares of the picture."""

    time: float
    left: float
    top: float
    right: float
    bottom: float


class Portrait(NamedTuple):
    """The best picture of a visit. The JPEG shows twice its box's width, and 1.5 times its height."""

    quality: float
    time: float
    box: np.ndarray  #: (4,) xyxy in shares of the frame
    jpeg: bytes


@dataclass
class VisitUpdate:
    """What is new of one visit since it was last stored."""

    class_name: str
    was_there: bool  #: whether the visit was under way when the footage began
    steps: list[PathStep] = field(default_factory=list)
    score: float = 0  #: the detector's best
    portrait: Portrait | None = None
    ending: Ending = Ending.OPEN


class Visit(NamedTuple):
    """One person or thing, from when it came into a camera's view until it went."""

    id: int
    camera: int
    class_name: str
    start: float
    end: float
    width: int  #: of the picture, in pixels
    height: int
    ending: int  #: an `Ending`
    score: float  #: the detector's best
    is_wrong: bool  #: the owner said that it is a false alarm
    naming: int  #: a `Naming`

    @property
    def detected_class(self) -> str:
        """The class that it had before any name was given."""
        return UNKNOWN if self.naming else self.class_name


class NamedVisit(NamedTuple):
    """A visit that no detector explained, with what it is taken for."""

    id: int
    name: str  #: a class, `NOTHING`, or "unknown"
    naming: int  #: a `Naming`
    example: int | None  #: the id of the named visit that it was last found to look like


class VisitRange(NamedTuple):
    """A camera's visits of one class that went on between two times."""

    camera: int
    class_name: str
    start: float
    end: float
    is_wrong: bool  #: whether the false alarms are meant, or the others


class PathBatch(NamedTuple):
    """The paths of p visits, ready for the rule for events."""

    visits: Sequence[int]  #: (p,) their ids
    starts: Sequence[float]  #: (p,) when each began. The times in `paths` are seconds from then
    paths: StoredPaths


class VisitTables:
    """The visits and their paths."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def get(self, visit: int) -> Visit:
        """The visit with this id. Raises `NoSuchVisit`."""
        row = self._sql.execute(
            "SELECT id, camera, class, start, end, width, height, ending, score, is_wrong, naming FROM visits"
            " WHERE id = ?",
            (visit,),
        ).fetchone()
        if row is None:
            raise NoSuchVisit(visit)
        return Visit._make(row)

    def exists(self, visit: int) -> bool:
        """Whether there is a visit with this id."""
        return bool(scalar(self._sql, "SELECT count(*) FROM visits WHERE id = ?", visit))

    def count(self) -> int:
        """How many visits there are at all cameras, less the false alarms and the unknown things."""
        return scalar(self._sql, "SELECT count(*) FROM visits WHERE NOT is_wrong AND class != ?", UNKNOWN)

    def count_unknown(self) -> int:
        """How many visits at all cameras are still unknown."""
        return scalar(self._sql, "SELECT count(*) FROM visits WHERE NOT is_wrong AND class = ?", UNKNOWN)

    def revision(self) -> tuple[int | None, float | None]:
        """Two values that change when a visit is added or a recent one goes on."""
        return self._sql.execute(
            "SELECT max(id), max(end) FROM (SELECT id, end FROM visits ORDER BY id DESC LIMIT 50)"
        ).fetchone()

    def in_range(self, wanted: VisitRange, latest_first: bool) -> Iterator[tuple[float, int]]:
        """The start and the id of each visit of a range, in order. They are read as they are asked for."""
        order = "DESC" if latest_first else "ASC"
        both = f"SELECT start, id {_ALREADY_THERE} UNION ALL SELECT start, id {_BEGUN_IN_RANGE}"
        return self._sql.execute(f"{both} ORDER BY start {order}", wanted._asdict())

    def count_in_range(self, wanted: VisitRange) -> int:
        """How many visits a range has."""
        statement = f"SELECT (SELECT count(*) {_ALREADY_THERE}) + (SELECT count(*) {_BEGUN_IN_RANGE})"
        (count,) = self._sql.execute(statement, wanted._asdict()).fetchone()
        return count

    def starting_between(self, camera: int, start: float, end: float) -> list[int]:
        """The ids of a camera's visits that began between two times."""
        statement = "SELECT id FROM visits WHERE camera = ? AND start BETWEEN ? AND ?"
        return id_list(self._sql, statement, camera, start, end).tolist()

    def wrong(self, camera: int, first: float = 0, last: float = np.inf) -> np.ndarray:
        """The ids, from `first` to `last`, of a camera's visits that the owner called false alarms."""
        statement = (
            "SELECT id FROM visits INDEXED BY wrong_visits WHERE camera = ? AND is_wrong"
            " AND id BETWEEN ? AND ?"
        )
        return id_list(self._sql, statement, camera, first, last)

    def of_camera(self, camera: int) -> np.ndarray:
        """The ids of all of a camera's visits."""
        return id_list(self._sql, "SELECT id FROM visits WHERE camera = ?", camera)

    def of_classes(self, camera: int, classes: Sequence[str]) -> np.ndarray:
        """The ids of a camera's visits of some classes."""
        statement = "SELECT id FROM visits WHERE camera = ? AND class IN (SELECT value FROM json_each(?))"
        return id_list(self._sql, statement, camera, json.dumps(classes))

    def with_class(self, visits: np.ndarray, classes: Sequence[str]) -> np.ndarray:
        """The ids of those of some visits that are of one of the classes."""
        statement = (
            "SELECT id FROM visits WHERE id IN (SELECT value FROM json_each(?))"
            " AND class IN (SELECT value FROM json_each(?))"
        )
        return id_list(self._sql, statement, json.dumps(visits.tolist()), json.dumps(classes))

    def classes(self, camera: int) -> list[str]:
        """The classes of a camera's visits, in order. That of the unknown things is left out.

        It jumps from one class to the next in the index, where SELECT DISTINCT would read every visit.
        """
        names: list[str] = []
        while True:
            (name,) = self._sql.execute(
                "SELECT min(class) FROM visits WHERE camera = ? AND class > ?",
                (camera, names[-1] if names else ""),
            ).fetchone()
            if name is None:
                return [name for name in names if name != UNKNOWN]
            names.append(name)

    def path(self, visit: int) -> np.ndarray:
        """A visit's path as (n, 5) rows, each a `PathStep`. It is empty if there is no such visit."""
        row = self._sql.execute(
            "SELECT steps, start FROM paths JOIN visits ON id = visit WHERE id = ?", (visit,)
        ).fetchone()
        if row is None:
            return np.zeros((0, 5))
        last_part, start = row
        (data,) = self._whole_paths([visit], [last_part])
        steps = np.frombuffer(data, _STEP)
        return np.column_stack([start + steps["time"] / 1000, steps["box"] / _WHOLE_PICTURE])

    def paths_between(self, camera: int, start: float, end: float) -> Iterator[PathBatch]:
        """The paths of a camera's visits that went on between two times.

        Nobody whose visit is open is taken to have left since its last step.
        """
        rows = self._sql.execute(
            f"{_PATHS} WHERE camera = ? AND end >= ? AND start < ?", (camera, start, end)
        )
        while batch := rows.fetchmany(_PATHS_AT_ONCE):
            yield self._path_batch(batch, now=-np.inf)

    def paths_of(self, visits: Collection[int], now: float) -> PathBatch:
        """The paths of some visits, one at least, with the footage at the time `now`."""
        rows = self._sql.execute(f"{_PATHS} WHERE id IN ({','.join(map(str, visits))})").fetchall()
        return self._path_batch(rows, now)

    def add(self, camera: int, update: VisitUpdate, size: Size, visit: int | None = None) -> int:
        """Begin a visit at its first step, under a new id or the one given. `extend` stores the rest."""
        start = update.steps[0].time
        cursor = self._sql.execute(
            "INSERT INTO visits (id, camera, class, start, end, width, height, was_there, ending, score)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
            (visit, camera, update.class_name, start, start, *size, update.was_there, Ending.OPEN),
        )
        assert cursor.lastrowid is not None
        return cursor.lastrowid

    def extend(self, visit: int, update: VisitUpdate) -> None:
        """Store a visit's new steps, its best score and its ending."""
        self._sql.execute(
            "UPDATE visits SET ending = ?, score = max(score, ?) WHERE id = ?",
            (update.ending, update.score, visit),
        )
        if update.steps:
            self._lengthen(visit, np.array(update.steps))

    def merge(self, later: int, earlier: int) -> None:
        """Let the `earlier` visit go on with the `later` one, which is deleted. The two may overlap."""
        first = self.get(earlier)
        second = self.get(later)
        steps = self.path(later)
        steps = steps[steps[:, 0] > first.end]
        if len(steps):
            self._lengthen(earlier, steps)
        ending = second.ending if second.end >= first.end - _SAME_END_SECONDS else first.ending
        self._sql.execute(
            "UPDATE visits SET ending = ?, score = max(score, ?), is_wrong = is_wrong OR ? WHERE id = ?",
            (ending, second.score, second.is_wrong, earlier),
        )
        if second.naming and first.naming != Naming.BY_OWNER:
            self._sql.execute(
                "UPDATE visits SET (class, naming, example) ="
                " (SELECT class, naming, example FROM visits WHERE id = ?) WHERE id = ?",
                (later, earlier),
            )
        self._sql.execute("UPDATE visits SET example = ? WHERE example = ?", (earlier, later))
        self._sql.execute("UPDATE OR IGNORE kept_words SET visit = ? WHERE visit = ?", (earlier, later))
        self.delete([later])

    def move(self, visits: Iterable[int], camera: int, seconds: float) -> None:
        """Give some visits to a camera, and make them `seconds` later. Their events must be made again."""
        rows = [{"visit": int(visit), "camera": camera, "seconds": seconds} for visit in visits]
        self._sql.executemany(
            "UPDATE visits SET camera = :camera, start = start + :seconds, end = end + :seconds"
            " WHERE id = :visit",
            rows,
        )
        self._sql.executemany("UPDATE portraits SET time = time + :seconds WHERE visit = :visit", rows)

    def delete(self, visits: Iterable[int]) -> None:
        """Delete some visits with their paths, portraits, events and kept words, but not their vectors."""
        self._sql.executemany("DELETE FROM visits WHERE id = ?", [(int(visit),) for visit in visits])

    def cut_short_open(self, camera: int) -> list[int]:
        """End the visits of a camera that are still open, as cut short by the footage. Returns their ids."""
        statement = (
            f"SELECT id FROM visits INDEXED BY open_visits WHERE camera = ? AND ending = {Ending.OPEN:d}"
        )
        ids = id_list(self._sql, statement, camera).tolist()
        changes = [(Ending.CUT_SHORT, visit) for visit in ids]
        self._sql.executemany("UPDATE visits SET ending = ? WHERE id = ?", changes)
        return ids

    def set_wrong(self, visit: int, is_wrong: bool) -> None:
        """Store that a visit is a false alarm, or that it is none. Raises `NoSuchVisit`.

        For one that no detector explained, that is a name too.
        """
        stored = self.get(visit)
        is_named = is_wrong or stored.class_name != UNKNOWN
        naming = Naming.BY_OWNER if stored.detected_class == UNKNOWN and is_named else Naming.NONE
        self._sql.execute(
            "UPDATE visits SET is_wrong = ?, naming = ? WHERE id = ?", (is_wrong, naming, visit)
        )

    def keep_latest(self, paths: int, portraits: int) -> None:
        """Keep only so many of the latest paths and portraits, and those of the visits that are open.

        The unknown things are numbered apart, so that they displace nobody.
        """
        for (table, count), is_unknown in product([("paths", paths), ("portraits", portraits)], [0, 1]):
            of_kind = "FROM visits WHERE (class = :unknown) = :is_unknown"
            self._sql.execute(
                f"DELETE FROM {table}"
                f" WHERE visit <= (SELECT id {of_kind} ORDER BY id DESC LIMIT 1 OFFSET :count)"
                f" AND EXISTS (SELECT 1 {of_kind} AND id = visit AND ending != {Ending.OPEN:d})",
                {"unknown": UNKNOWN, "is_unknown": is_unknown, "count": count},
            )

    def _lengthen(self, visit: int, steps: np.ndarray) -> None:
        """Append (n, 5) steps to a visit's path. Only its last part is written again."""
        start, last_part = self._sql.execute(
            "SELECT start, coalesce(steps, x'') FROM visits LEFT JOIN paths ON visit = id WHERE id = ?",
            (visit,),
        ).fetchone()
        if len(last_part) >= _PART_BYTES:
            self._sql.execute("INSERT INTO earlier_steps (visit, steps) VALUES (?, ?)", (visit, last_part))
            last_part = b""
        stored = np.empty(len(steps), _STEP)
        stored["time"] = np.rint(1000 * (steps[:, 0] - start))
        stored["box"] = np.rint(_WHOLE_PICTURE * steps[:, 1:].clip(0, 1))
        self._sql.execute(
            "INSERT INTO paths VALUES (?1, ?2) ON CONFLICT (visit) DO UPDATE SET steps = ?2",
            (visit, last_part + stored.tobytes()),
        )
        self._sql.execute("UPDATE visits SET end = ? WHERE id = ?", (steps[-1, 0], visit))

    def _whole_paths(self, visits: Sequence[int], last_parts: Sequence[bytes]) -> list[bytes]:
        """The stored steps of some visits, with their earlier parts put before their last ones."""
        earlier = defaultdict(list)
        rows = self._sql.execute(
            "SELECT visit, steps FROM earlier_steps WHERE visit IN (SELECT value FROM json_each(?))"
            " ORDER BY visit, id",
            (json.dumps(visits),),
        )
        for visit, steps in rows:
            earlier[visit].append(steps)
        return [b"".join([*earlier[visit], last]) for visit, last in zip(visits, last_parts, strict=True)]

    def _path_batch(self, rows: Sequence[tuple], now: float) -> PathBatch:
        ids, starts, widths, heights, was_there, endings, last_parts = zip(*rows, strict=True)
        blobs = self._whole_paths(ids, last_parts)
        steps = np.frombuffer(b"".join(blobs), _STEP)
        paths = StoredPaths(
            times=steps["time"] / 1000,
            boxes=steps["box"] * (1 / _WHOLE_PICTURE),
            stops=np.cumsum([len(blob) for blob in blobs]) // _STEP.itemsize,
            sizes=np.column_stack([widths, heights]).astype(float),
            was_there=np.array(was_there, bool),
            endings=np.array(endings),
            now=now - np.array(starts),
        )
        return PathBatch(ids, starts, paths)


class UnknownTable:
    """The columns of `visits` that say what an unexplained visit is."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def unnamed(self, camera: int) -> list[NamedVisit]:
        """A camera's visits that are still unknown, the latest first."""
        return self._rows("camera = ? AND class = ? AND NOT is_wrong", camera, UNKNOWN)

    def named(self, camera: int) -> list[NamedVisit]:
        """A camera's visits that the owner has named, and those that follow them, the latest first."""
        return self._rows("camera = ? AND naming", camera)

    def by_owner(self, camera: int) -> dict[int, str]:
        """The name of each of a camera's visits that the owner has named, by its id."""
        visits = self._rows("camera = ? AND naming AND naming = ?", camera, Naming.BY_OWNER)
        return {visit.id: visit.name for visit in visits}

    def named_until(self, camera: int) -> float:
        """The end of the latest of a camera's visits that the owner has named, or 0 if there is none."""
        statement = (
            "SELECT max(end) FROM visits INDEXED BY named_visits WHERE camera = ? AND naming AND naming = ?"
        )
        (end,) = self._sql.execute(statement, (camera, Naming.BY_OWNER)).fetchone()
        return end or 0

    def classes(self, camera: int) -> list[str]:
        """The classes that a camera's visits have got by a name, in order."""
        statement = f"SELECT 1 FROM visits INDEXED BY named_visits WHERE {NAMED_AS}"
        return [
            name
            for name in VisitTables(self._sql).classes(camera)
            if self._sql.execute(statement, {"camera": camera, "class": name}).fetchone()
        ]

    def followers(self, examples: Collection[int]) -> np.ndarray:
        """The ids of the visits that were last found to look like any of some others."""
        statement = "SELECT id FROM visits WHERE example IN (SELECT value FROM json_each(?))"
        return id_list(self._sql, statement, json.dumps(list(examples)))

    def among(self, visits: Collection[int]) -> dict[int, list[NamedVisit]]:
        """Those of some visits that no detector explained, by their cameras."""
        statement = (
            f"SELECT camera, {_NAMED_VISIT} FROM visits WHERE id IN (SELECT value FROM json_each(?))"
            " AND (naming OR class = ?)"
        )
        by_camera = defaultdict(list)
        for camera, *row in self._sql.execute(statement, (json.dumps(list(visits)), UNKNOWN)):
            by_camera[camera].append(NamedVisit._make(row))
        return by_camera

    def put(self, visits: Iterable[NamedVisit]) -> None:
        """Store what some visits are taken for. Their events stay, and count under the new class."""
        rows = [
            (UNKNOWN if name == NOTHING else name, name == NOTHING, Naming(naming), example, visit)
            for visit, name, naming, example in visits
        ]
        statement = "UPDATE visits SET class = ?, is_wrong = ?, naming = ?, example = ? WHERE id = ?"
        self._sql.executemany(statement, rows)

    def _rows(self, condition: str, *values: object) -> list[NamedVisit]:
        statement = f"SELECT {_NAMED_VISIT} FROM visits WHERE {condition} ORDER BY start DESC"
        return list(map(NamedVisit._make, self._sql.execute(statement, values)))


class PortraitTable:
    """The visits' portraits."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def get(self, visit: int) -> Portrait | None:
        """A visit's portrait, if it has one."""
        row = self._sql.execute(
            "SELECT quality, time, box, jpeg FROM portraits WHERE visit = ?", (visit,)
        ).fetchone()
        if row is None:
            return None
        quality, time, box, jpeg = row
        return Portrait(quality, time, np.frombuffer(box, "<f4"), jpeg)

    def stored_at(self, visit: int) -> float | None:
        """When a visit's portrait was stored, or None if it has none."""
        row = self._sql.execute("SELECT stored FROM portraits WHERE visit = ?", (visit,)).fetchone()
        return row[0] if row else None

    def is_described(self, visit: int) -> bool:
        """Whether a visit has a portrait that is in the word index."""
        return bool(scalar(self._sql, "SELECT is_described FROM portraits WHERE visit = ?", visit))

    def all(self) -> np.ndarray:
        """The ids of the visits that have a portrait."""
        return id_list(self._sql, "SELECT visit AS id FROM portraits")

    def undescribed(self) -> np.ndarray:
        """The ids of the visits whose portraits are not in the word index yet, the latest first."""
        return id_list(self._sql, "SELECT visit AS id FROM portraits WHERE NOT is_described ORDER BY 1 DESC")

    def count_undescribed(self) -> int:
        """How many portraits are not in the word index yet."""
        return scalar(self._sql, "SELECT count(*) FROM portraits WHERE NOT is_described")

    def stored_until(self, time: float, keeps_examples: bool) -> np.ndarray:
        """The ids of the visits whose portraits were stored up to a time, less those that the camera needs.

        Those are of the detector's false alarms and, if it `keeps_examples`, the latest of each given name.
        """
        statement = (
            "SELECT id FROM portraits JOIN visits ON id = visit WHERE stored <= ?"
            " AND (naming OR NOT is_wrong)"
            " EXCEPT SELECT id FROM ("
            "  SELECT id, row_number() OVER (PARTITION BY camera, class, is_wrong ORDER BY start DESC)"
            f"  AS place FROM visits WHERE naming AND naming = {Naming.BY_OWNER:d}"
            ") WHERE place <= ?"
        )
        return id_list(self._sql, statement, time, _KEPT_EXAMPLES if keeps_examples else 0)

    def offer(self, visit: int, portrait: Portrait, stored: float) -> None:
        """Store a portrait if the visit has none, or a worse one. A false alarm keeps the one that it has."""
        self._sql.execute(
            "INSERT INTO portraits VALUES (:visit, :stored, :time, :quality, :box, 0, :jpeg)"
            " ON CONFLICT (visit) DO UPDATE SET (stored, time, quality, box, is_described, jpeg) ="
            " (:stored, :time, :quality, :box, 0, :jpeg)"
            " WHERE :quality > quality * iif(is_described, :margin, 1)"
            " AND NOT (SELECT is_wrong FROM visits WHERE id = :visit)",
            {
                "visit": visit,
                "stored": stored,
                "time": portrait.time,
                "quality": portrait.quality,
                "box": portrait.box.astype("<f4").tobytes(),
                "jpeg": portrait.jpeg,
                "margin": _WORTH_DESCRIBING,
            },
        )

    def mark_described(self, visit: int, jpeg: bytes) -> None:
        """Note that a visit's portrait is in the word index, unless a better one has come meanwhile."""
        self._sql.execute("UPDATE portraits SET is_described = 1 WHERE visit = ? AND jpeg = ?", (visit, jpeg))

    def delete(self, visits: Iterable[int]) -> None:
        """Delete the portraits of some visits."""
        self._sql.executemany("DELETE FROM portraits WHERE visit = ?", [(visit,) for visit in visits])


class KeptWordTables:
    """What is known of the visits whose portraits have expired, and the queries for which it is kept."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def visits(self, word: str, fits: bool, first: int, last: int) -> np.ndarray:
        """The ids, from `first` to `last`, of the visits that a word is known to fit, or known not to."""
        statement = "SELECT visit AS id FROM kept_words WHERE word = ? AND fits = ? AND visit BETWEEN ? AND ?"
        return id_list(self._sql, statement, word, fits, first, last)

    def fitting(self, visit: int) -> list[str]:
        """The kept words that fit a visit."""
        rows = self._sql.execute("SELECT word FROM kept_words WHERE visit = ? AND fits", (visit,))
        return [word for (word,) in rows]

    def put(self, word: str, fits: Mapping[int, bool]) -> None:
        """Keep whether a word fits some visits, by their ids. A visit that is gone is passed over."""
        rows = [(word, is_fitting, visit) for visit, is_fitting in fits.items()]
        self._sql.executemany("REPLACE INTO kept_words SELECT ?, id, ? FROM visits WHERE id = ?", rows)

    def delete_all_but(self, words: Sequence[str]) -> None:
        """Delete what is kept of every other word than these."""
        statement = "DELETE FROM kept_words WHERE word NOT IN (SELECT value FROM json_each(?))"
        self._sql.execute(statement, (json.dumps(words),))

    def counted_queries(self) -> list[str]:
        """The queries that the owner has counted by."""
        return [query for (query,) in self._sql.execute("SELECT query FROM counted_queries")]

    def add_counted_query(self, query: str) -> None:
        """Note that the owner counts by a query."""
        self._sql.execute("INSERT OR IGNORE INTO counted_queries VALUES (?)", (query,))

    def delete_counted_queries(self) -> None:
        """Forget every query that the owner has counted by."""
        self._sql.execute("DELETE FROM counted_queries")
