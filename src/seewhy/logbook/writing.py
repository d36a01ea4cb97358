"""Writing a camera's pages into a logbook. Each is one transaction, so a kill leaves whole pages."""

import sqlite3
import time

import numpy as np
from scipy.optimize import linear_sum_assignment

from seewhy.boxes.geometry import feet, heights
from seewhy.logbook.database import LogbookFile, camera_id
from seewhy.logbook.marks import recount
from seewhy.logbook.paths import CUT_SHORT, OPEN, packed, unpacked
from seewhy.logbook.recordings import JOINT_SECONDS
from seewhy.logbook.visits import Visit, VisitBatch

_NEAR = 0.5  # heights between the end of one path and the start of the next, at once
_PACE = 1.2  # and so many more for each second between them
_ROUNDING = 0.002  # seconds; a run that was cut off reads its last frame again
_WORTH_DESCRIBING = 1.3  # times the quality of a portrait that has its words already


class Writer:
    """For one unbroken run of a tracker. The visits that a kill left open are ended first."""

    def __init__(self, file: LogbookFile, camera: str) -> None:
        self._file, self._ids = file, dict[int, int]()  # the open visits, by the tracker's ids
        self._began: float | None = None
        with file.transaction(write=True) as sql:
            self.camera = camera_id(sql, camera, make=True)
            latest = "SELECT id FROM visits WHERE camera = ? ORDER BY id DESC LIMIT 1000"
            left = sql.execute(
                f"SELECT id FROM visits WHERE ending = {OPEN} AND id IN ({latest})", (self.camera,)
            )
            ids = [each for (each,) in left]
            sql.executemany(f"UPDATE visits SET ending = {CUT_SHORT} WHERE id = ?", zip(ids))
            recount(sql, self.camera, ids, 0)

    def write(self, batch: VisitBatch, until: float | None = None, joins: bool = True) -> list[int]:
        """Returns the visits that it changed. With `until`, it is the last of footage that lasted so long."""
        with self._file.transaction(write=True) as sql:
            size = "width = ?, height = ?, picture = coalesce(?, picture)"
            sql.execute(f"UPDATE cameras SET {size} WHERE id = ?", (*batch.size, batch.scene, self.camera))
            ids = dict(self._ids)
            for person, visit in batch.visits.items():
                ids[person] = self._store(sql, ids.get(person), visit, batch.size)
            joints = [*[batch.start] * (self._began is None), *filter(None, [until])]
            for later, earlier in (pair for joint in joints * joins for pair in self._join(sql, joint)):
                ids = {person: earlier if each == later else each for person, each in ids.items()}
                recount(sql, self.camera, [earlier], batch.end)
            changed = [ids[person] for person in batch.visits]
            recount(sql, self.camera, changed, batch.end)
            note_watched(sql, self.camera, batch.start, until or batch.end)
        self._began = self._began or batch.start
        self._ids = {person: ids[person] for person, visit in batch.visits.items() if visit.ending == OPEN}
        return changed

    def _store(self, sql: sqlite3.Connection, id_: int | None, visit: Visit, size: tuple[int, int]) -> int:
        steps = np.reshape(visit.steps, (-1, 5))
        if id_ is None:
            row = self.camera, steps[0, 0], *size, visit.was_there
            id_ = (
                sql.execute(
                    "INSERT INTO visits VALUES (NULL, ?1, ?2, ?2, ?3, ?4, ?5, 0, 0, 0)", row
                ).lastrowid
                or 0
            )
        sql.execute(
            "UPDATE visits SET ending = ?, score = max(score, ?) WHERE id = ?",
            (visit.ending, visit.score, id_),
        )
        if len(steps):
            _lengthen(sql, id_, steps)
        if visit.portrait:
            quality, moment, box, jpeg = visit.portrait
            _offer_portrait(sql, id_, time.time(), moment, quality, box.astype("<f4").tobytes(), jpeg)
        return id_

    def _join(self, sql: sqlite3.Connection, joint: float) -> list[tuple[int, int]]:
        """Where footage of two runs meets, make one visit of two that go on from each other.

        Returns their ids.
        """
        reach = 2 * JOINT_SECONDS
        select = "SELECT id FROM visits WHERE camera = ? AND"
        near = self.camera, joint - reach, joint, self.camera, joint, joint + reach
        before = [
            each for (each,) in sql.execute(f"{select} end BETWEEN ? AND ? AND ending != {OPEN}", near[:3])
        ]
        after = [
            each for (each,) in sql.execute(f"{select} start BETWEEN ? AND ?", near[3:]) if each not in before
        ]
        if not before or not after:
            return []
        size = np.tile(sql.execute("SELECT width, height FROM cameras WHERE id = ?", near[:1]).fetchone(), 2)
        ends, starts = (
            np.array([path_of(sql, each)[at] for each in ids]) for ids, at in ((before, -1), (after, 0))
        )
        seconds = starts[:, 0] - ends[:, :1]
        last = ends[:, 1:] * size
        first = starts[:, 1:] * size
        distances = np.linalg.norm(feet(first) - feet(last)[:, None], axis=2) / heights(last)[:, None].clip(
            min=1
        )
        costs = np.where(
            (seconds > -_ROUNDING) & (seconds <= reach), distances / (_NEAR + _PACE * seconds.clip(0)), 1
        ).clip(max=1)
        pairs = [
            (after[j], before[i])
            for i, j in zip(*linear_sum_assignment(costs), strict=True)
            if costs[i, j] < 1
        ]
        for later, earlier in pairs:
            _merge(sql, later, earlier)
        return pairs


def path_of(sql: sqlite3.Connection, visit: int) -> np.ndarray:
    """(n, 5): each step's time, and its box in shares of the picture."""
    row = sql.execute(
        "SELECT steps, start FROM paths JOIN visits ON id = visit WHERE id = ?", (visit,)
    ).fetchone()
    return unpacked(*row) if row else np.zeros((0, 5))


def note_watched(sql: sqlite3.Connection, camera: int, start: float, end: float) -> None:
    """Times that all but meet become one."""
    first = "coalesce((SELECT max(start) FROM watched WHERE camera = ?1 AND start <= ?2), ?2)"
    near = f"FROM watched WHERE camera = ?1 AND start BETWEEN {first} AND ?3 AND end >= ?2"
    values = camera, start - JOINT_SECONDS, end + JOINT_SECONDS
    times = [start, end, *(each for row in sql.execute(f"SELECT start, end {near}", values) for each in row)]
    sql.execute(f"DELETE {near}", values)
    sql.execute("INSERT INTO watched VALUES (?, ?, ?)", (camera, min(times), max(times)))


def _lengthen(sql: sqlite3.Connection, visit: int, steps: np.ndarray) -> None:
    path = np.concatenate([path_of(sql, visit), steps])
    sql.execute("REPLACE INTO paths VALUES (?, ?)", (visit, packed(path)))
    sql.execute("UPDATE visits SET end = ? WHERE id = ?", (path[-1, 0], visit))


def _offer_portrait(sql: sqlite3.Connection, visit: int, *portrait: object) -> None:
    """When it was stored and taken, its quality, box and picture. One that the owner has judged stays."""
    is_better = f"?4 > quality * iif(is_described, {_WORTH_DESCRIBING}, 1)"
    is_judged = (
        "(SELECT is_wrong FROM visits WHERE id = ?1) OR 'visit ' || ?1 IN (SELECT content FROM corrections)"
    )
    sql.execute(
        "INSERT INTO portraits VALUES (?1, ?2, ?3, ?4, ?5, 0, ?6) ON CONFLICT DO UPDATE SET"
        " (stored, time, quality, box, is_described, jpeg) = (?2, ?3, ?4, ?5, 0, ?6)"
        f" WHERE ({is_better}) AND NOT ({is_judged})",
        (visit, *portrait),
    )


def _merge(sql: sqlite3.Connection, later: int, earlier: int) -> None:
    _lengthen(sql, earlier, path_of(sql, later))
    for portrait in sql.execute(
        "SELECT stored, time, quality, box, jpeg FROM portraits WHERE visit = ?", (later,)
    ).fetchall():
        _offer_portrait(sql, earlier, *portrait)
    facts = (
        "SELECT ending, max(score, visits.score), is_wrong OR visits.is_wrong FROM visits AS later"
        " WHERE id = ?"
    )
    sql.execute(f"UPDATE visits SET (ending, score, is_wrong) = ({facts}) WHERE id = ?", (later, earlier))
    sql.execute(
        "UPDATE OR IGNORE corrections SET content = 'visit ' || ? WHERE content = 'visit ' || ?",
        (earlier, later),
    )
    sql.execute("UPDATE OR IGNORE kept_words SET visit = ? WHERE visit = ?", (earlier, later))
    sql.execute("DELETE FROM visits WHERE id = ?", (later,))
