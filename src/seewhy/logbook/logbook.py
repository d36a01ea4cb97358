"""The logbook's front door."""

import os
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Any, Self

import numpy as np

from seewhy.logbook import counts, marks
from seewhy.logbook.counts import By, Row
from seewhy.logbook.database import LogbookFile, When, camera_id, seconds_of, written
from seewhy.logbook.paths import IN, OUT
from seewhy.logbook.words import Words
from seewhy.people.detectors.base import MIN_HEIGHT
from seewhy.people.marks import GivenMarks, Marks
from seewhy.runtime.database import decode_path, scalar
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.locking import claim
from seewhy.runtime.mapping import using_scheduler
from seewhy.runtime.pretrained import using_weights

KEEP_DAYS = 30

_Path = str | os.PathLike[str]


class Logbook:
    """Opens a logbook that `Logbook.index`, `seewhy people index` or `seewhy people serve` made.

    It sees what other processes write to the file, and threads may share it.
    """

    def __init__(self, path: _Path, *, weights: _Path | None = None) -> None:
        self.path = Path(path)
        self.file = LogbookFile(Path(path))
        with using_weights(weights):
            self.words = Words(self.file)

    @classmethod
    def index(
        cls,
        sources: _Path | Iterable[_Path],
        path: _Path,
        *,
        model: _Path = "fast",
        clock: When = None,
        words: bool = False,
        keep: float | None = None,
        threshold: float | None = None,
        min_height: float = MIN_HEIGHT,
        rate: float | None = None,
        scheduler: str | None = None,
        weights: _Path | None = None,
    ) -> Self:
        """Make the logbook at `path`, or add what is new in some videos and recorders' folders, and open it.

        A source may begin with `NAME=`. `clock` is when the footage begins, if its files do not say. `words`
        and `keep`, the days for which portraits are kept, hold for later runs too.
        """
        from seewhy.logbook.indexing import CameraSettings, index
        from seewhy.logbook.recordings import Given
        from seewhy.media.live import live_source
        from seewhy.people.detectors.loading import load_detector

        given = list(map(Given.parse, [sources] if isinstance(sources, str | os.PathLike) else sources))
        for each in given:
            if live := live_source(each.checked().address):
                raise SeewhyError(f"{live.name}: is live; watch it with `people serve`")
        detector = load_detector(model)
        start = None if clock is None else seconds_of(clock, 0)
        with using_weights(weights), using_scheduler(scheduler), claim(Path(path)):
            logbook = cls.prepared(path, words=words, keep=keep)
            index(
                logbook.file,
                given,
                CameraSettings(detector, threshold, min_height, rate, logbook.keep > 0),
                start,
            )
            logbook.words.describe()
            logbook.words.forget_old(logbook.keep)
        with logbook.file.transaction() as sql:
            if not scalar(sql, "SELECT count(*) FROM watched"):
                raise SeewhyError(f"{given[0].address}: holds no recording that could be read")
            count = scalar(sql, "SELECT count(*) FROM visits WHERE NOT is_wrong")
        log.info("%s: %d visit%s", path, count, "s" * (count != 1))
        return logbook

    @classmethod
    def prepared(cls, path: _Path, *, words: bool, keep: float | None) -> Self:
        """The logbook at `path`, which is made if there is none, with these settings stored."""
        if keep is not None and not 0 <= keep <= inf:
            raise SeewhyError(f"keep is {keep}; give a number of days")
        LogbookFile.opened_or_made(Path(path)).close()
        logbook = cls(path)
        if words:
            logbook.words.want(logbook.keep if keep is None else keep)
        if keep is not None:
            with logbook.file.transaction(write=True) as sql:
                sql.execute("REPLACE INTO settings VALUES ('keep', ?)", (keep,))
        return logbook

    @property
    def keep(self) -> float:
        """The days for which portraits are kept."""
        with self.file.transaction() as sql:
            stored = sql.execute("SELECT value FROM settings WHERE name = 'keep'").fetchone()
        return stored[0] if stored else KEEP_DAYS

    @property
    def cameras(self) -> list[str]:
        with self.file.transaction() as sql:
            return [name for (name,) in sql.execute("SELECT name FROM cameras ORDER BY name")]

    def marks(self, camera: str) -> dict[str, list[list[float]]]:
        """The corners of a camera's lines and zones by name, in shares of the picture."""
        with self.file.transaction() as sql:
            return {
                name: corners
                for name, (_, corners) in marks.stored_marks(sql, camera_id(sql, camera)).items()
            }

    def set_marks(self, camera: str, *, zones: GivenMarks = (), lines: GivenMarks = ()) -> None:
        """Replace a camera's lines and zones. They count the past too."""
        with self.file.transaction(write=True) as sql:
            number = camera_id(sql, camera)
            marks.store_marks(sql, number, marks.in_shares(sql, number, Marks.parse(zones, lines)))

    def counts(
        self,
        by: By = "hour",
        *,
        camera: str | None = None,
        start: When = None,
        end: When = None,
        zones: GivenMarks = (),
        lines: GivenMarks = (),
        words: str = "",
    ) -> list[Row]:
        """A row for each camera, mark and period.

        `words` is a query, such as "NOT staff", that visits must match.

        The marks are the stored ones, unless `zones` or `lines` are given. A camera with none has the zone
        "all".
        """
        given = Marks.parse(zones, lines)
        rows = list[Row]()
        for name in [camera] if camera else self.cameras:
            with self.file.transaction() as sql:
                chosen = marks.in_shares(sql, camera_id(sql, name), given) or list(
                    marks.stored_marks(sql, camera_id(sql, name))
                )
            rows += self.counts_at(name, chosen or [counts.ALL], by, start, end, words)
        return rows

    def counts_at(
        self, camera: str, chosen: Sequence[str] | dict[str, Any], by: By, start: When, end: When, words: str
    ) -> list[Row]:
        """`counts` for one camera's stored marks by name, or for a dictionary of corners in shares."""
        with self.file.transaction() as sql:
            number = camera_id(sql, camera)
            first, last = sql.execute(
                "SELECT min(start), max(end) FROM watched WHERE camera = ?", (number,)
            ).fetchone()
            if first is None and None in (start, end):
                return []
            first, last = _in_order(start, end, first, last)
            starts = counts.periods(first, last, by)
            edges = starts.clip(first if start else -inf, last if end else inf)
            watched = counts.watched_seconds(sql, number, edges)
            stored = marks.stored_marks(sql, number)
            events = {
                name: counts.events_of(
                    sql, number, chosen[name] if isinstance(chosen, dict) else name, edges[0], edges[-1]
                )
                for name in chosen
            }
        if words.strip():
            matching = list(
                self.words.scores(words, np.unique(np.concatenate([*events.values()])[:, 1]).astype(int))
            )
            events = {name: each[np.isin(each[:, 1], matching)] for name, each in events.items()}
        corners = chosen if isinstance(chosen, dict) else {name: each for name, (_, each) in stored.items()}
        return [
            {"camera": camera, "name": name, "start": written(begin, "seconds"), **row}
            for name, own in events.items()
            for begin, row in zip(
                starts, counts.counted(own, len(corners.get(name, ())) == 2, edges, watched), strict=False
            )
        ]

    def search(
        self,
        query: str = "",
        *,
        camera: str | None = None,
        start: When = None,
        end: When = None,
        mark: str | None = None,
        direction: str | None = None,
        top: int | None = None,
        wrong: bool = False,
    ) -> list[Row]:
        """The visits that match `query`, best first; with no query, all of them in order of time.

        `mark` names a stored zone that they entered, or a line that they crossed, "in" or "out" by
        `direction`. With `wrong`, it lists what was marked as no person instead.
        """
        if top is not None and top < 1:
            raise SeewhyError(f"top is {top}; ask for 1 visit or more")
        ids = self.visits_at(camera, *_in_order(start, end, -inf, inf), mark, direction, wrong)
        scores = self.scores(query, ids)
        with self.file.transaction() as sql:
            return [described(sql, visit, score) for visit, score in list(scores.items())[:top]]

    def scores(self, query: str, ids: np.ndarray) -> Mapping[int, float | None]:
        """Those of some visits that match, best first. With no query, all of them, as they are."""
        return self.words.scores(query, ids) if query.strip() else dict.fromkeys(ids.tolist())

    def visits_at(
        self,
        camera: str | None,
        start: float,
        end: float,
        mark: str | None,
        direction: str | None,
        wrong: bool,
    ) -> np.ndarray:
        """The ids of the visits that `search` chooses among, in order of time."""
        found = list[tuple[float, int]]()
        cameras = [camera] if camera else self.cameras
        with self.file.transaction() as sql:
            numbers = [camera_id(sql, name) for name in cameras]
            having = [each for each in numbers if mark in marks.stored_marks(sql, each)]
            for number in having or numbers:
                if mark:
                    times, visits, kinds, _ = counts.events_of(sql, number, mark, start, end).T
                    chosen = (times >= start) & (kinds == {"in": IN, "out": OUT}.get(direction or "", kinds))
                    found += zip(times[chosen].tolist(), visits[chosen].astype(int).tolist(), strict=True)
                else:
                    statement = (
                        "SELECT start, id FROM visits WHERE camera = ? AND end >= ? AND start < ?"
                        " AND is_wrong = ?"
                    )
                    found += sql.execute(statement, (number, start, end, wrong))
        return np.array(list(dict.fromkeys(visit for _, visit in sorted(found))), int)

    def set_wrong(self, visit: int, is_wrong: bool = True) -> None:
        """Say that a visit is no person, or take that back.

        It leaves the counts, and the camera remembers it.
        """
        with self.file.transaction(write=True) as sql:
            if not sql.execute("UPDATE visits SET is_wrong = ? WHERE id = ?", (is_wrong, visit)).rowcount:
                raise NoSuchVisit(visit)

    def teach(self, visits: int | Sequence[int], word: str, fits: bool | None = True) -> None:
        """Say that a word fits some visits or does not, or with None take that back. Like visits follow."""
        self.words.judge([visits] if isinstance(visits, int) else visits, word, fits)
        self.words.teach()

    def close(self) -> None:
        self.file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


class NoSuchVisit(SeewhyError):
    def __init__(self, visit: int) -> None:
        super().__init__(f"the logbook has no visit {visit}")


def _in_order(start: When, end: When, first: float | None, last: float | None) -> tuple[float, float]:
    begin = seconds_of(start, first or 0)
    stop = seconds_of(end, last or 0, is_end=True)
    if start is not None and end is not None and stop <= begin:
        raise SeewhyError(f"the time from {start} to {end} is empty; the end must come after the start")
    return (min(begin, stop - 1), stop) if start is None else (begin, max(stop, begin + 1e-3))


def described(sql: sqlite3.Connection, visit: int, score: float | None) -> Row:
    """`file` and `time` are where it begins in the recordings.

    Without a query, the score is the detector's.
    """
    statement = (
        "SELECT name, camera, start, end, score FROM visits JOIN cameras ON cameras.id = camera"
        " WHERE visits.id = ?"
    )
    if not (row := sql.execute(statement, (visit,)).fetchone()):
        raise NoSuchVisit(visit)
    name, camera, start, end, own = row
    statement = (
        "SELECT path, start, end FROM recordings WHERE camera = ? AND start <= ? ORDER BY start DESC LIMIT 3"
    )
    holding = (
        (path, begin)
        for path, begin, stop in sql.execute(statement, (camera, start + 1e-3)).fetchall()
        if stop > start
    )
    path, begin = next(holding, (None, 0))
    where = {"file": path and decode_path(path), "time": path and round(max(0, start - begin), 3)}
    times = {"start": written(start), "end": written(end)}
    return {"id": visit, "camera": name, **times, **where, "score": round(own if score is None else score, 4)}
