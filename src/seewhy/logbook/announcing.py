"""Telling other programs what a camera's logbook holds. Nothing is announced before it is stored."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from seewhy.logbook.database import camera_id, written
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.paths import IN, OPEN, OPEN_STAY, OUT, STAY
from seewhy.people.delivery import Camera, Receiver, receivers_for
from seewhy.runtime.database import id_list
from seewhy.runtime.errors import SeewhyError


@dataclass(frozen=True)
class Announcing:
    """Where events go. With `words`, a query, only the visits that match it count."""

    webhook: str | None = None
    mqtt: str | None = None
    words: str = ""

    def receivers(self, camera: Camera) -> list[Receiver]:
        return receivers_for(camera, self.webhook, self.mqtt)


class Announcer:
    """For one camera, in one thread. Its receivers are made again when its marks change."""

    def __init__(self, logbook: Logbook, camera: str, how: Announcing) -> None:
        self._logbook = logbook
        self._camera = camera
        self._how = how
        self._held = ExitStack()
        self._receivers = list[Receiver]()
        self._marks: dict[str, list[list[float]]] | None = None
        self._told: dict[int, set[tuple[str, str, float]]] = {}  # for each visit that may have more to tell
        self._lines = list[str]()
        self._totals_are_due = True

    def tell(self, visits: Iterable[int], is_available: bool, recount: bool = False) -> None:
        """Announce what is new of these visits, and of the earlier ones that were not done with."""
        if not (self._how.webhook or self._how.mqtt):
            return
        self._connect()
        self._told |= {visit: set() for visit in visits if visit not in self._told}
        ready = self._ready()
        occupancy = Counter[str]()
        for visit, (is_open, counts, portrait) in ready.items():
            for event, lasts in self._events(visit) if counts else ():
                occupancy[event["name"]] += lasts
                if (key := (event["name"], event["event"], event["time"])) not in self._told[visit]:
                    self._told[visit].add(key)
                    self._totals_are_due = True
                    self._each("send", event)
            if not is_open:
                del self._told[visit]
                if portrait and counts:
                    self._each("portrait", portrait)
        if self._totals_are_due or recount:
            self._each("totals", self._totals())
            self._totals_are_due = False
        for name, corners in (self._marks or {}).items():
            if len(corners) > 2:
                self._each("occupancy", name, occupancy[name])
        self._each("availability", is_available)

    def close(self) -> None:
        self._held.close()

    def _each(self, method: str, *values: Any) -> None:
        for receiver in self._receivers:
            getattr(receiver, method)(*values)

    def _connect(self) -> None:
        if (marks := self._logbook.marks(self._camera)) == self._marks:
            return
        zones, lines = ([name for name in marks if (len(marks[name]) == 2) == kind] for kind in (False, True))
        if self._marks is None or (list(marks), lines) != (list(self._marks), self._lines):
            self.close()
            self._receivers = self._how.receivers(
                Camera(self._camera, self._camera, zones, lines, True, True)
            )
            for receiver in self._receivers:
                self._held.enter_context(receiver)
        self._marks = marks
        self._lines = lines
        self._totals_are_due = True

    def _ready(self) -> dict[int, tuple[bool, bool, bytes | None]]:
        """Of the visits whose words are known, if they are needed: whether each is open, and counts; its
        portrait.
        """
        statement = (
            "SELECT id, ending, is_wrong, jpeg, is_described FROM visits LEFT JOIN portraits ON visit = id"
        )
        with self._logbook.file.transaction() as sql:
            rows = sql.execute(f"{statement} WHERE id IN ({','.join(map(str, self._told))})").fetchall()
        self._told = {visit: self._told[visit] for visit, *_ in rows}
        rows = [row for row in rows if not self._how.words or row[4] or (row[3] is None and row[1] != OPEN)]
        matching = self._matching(np.array([visit for visit, *_ in rows], int))
        return {
            visit: (ending == OPEN, not wrong and visit in matching, jpeg)
            for visit, ending, wrong, jpeg, _ in rows
        }

    def _matching(self, visits: np.ndarray) -> set[int]:
        if not self._how.words or not len(visits):
            return set(visits.tolist())
        with suppress(SeewhyError):  # no visit has words yet
            return set(self._logbook.words.scores(self._how.words, visits))
        return set()

    def _events(self, visit: int) -> Iterator[tuple[dict[str, Any], bool]]:
        """Each as `track` would give it, and whether it is the entry of a stay that lasts."""
        with self._logbook.file.transaction() as sql:
            statement = (
                "SELECT name, kind, time, seconds FROM events JOIN marks ON id = mark WHERE visit = ?"
                " ORDER BY time"
            )
            rows = sql.execute(statement, (visit,)).fetchall()
        for name, kind, time, seconds in rows:

            def event(what: str, moment: float, name: str = name) -> dict[str, Any]:
                return {
                    "event": what,
                    "id": visit,
                    "camera": self._camera,
                    "name": name,
                    "time": round(moment, 2),
                    "clock": written(moment),
                }

            if kind in (IN, OUT):
                yield event("cross", time) | {"direction": "in" if kind == IN else "out"}, False
                continue
            yield event("enter", time), kind == OPEN_STAY
            if kind != OPEN_STAY:
                yield (
                    event("leave", time + seconds)
                    | {"seconds": round(seconds, 3)}
                    | ({} if kind == STAY else {"cut_short": True}),
                    False,
                )

    def _totals(self) -> dict[tuple[str, str], int]:
        totals = dict[tuple[str, str], int]()
        marks = self._marks or {}
        for name, corners in marks.items():
            with self._logbook.file.transaction() as sql:
                statement = (
                    "SELECT visit * 8 + kind AS id FROM events JOIN marks ON marks.id = mark"
                    " WHERE camera = ?1 AND name = ?2"
                )
                right = "visit NOT IN (SELECT id FROM visits WHERE camera = ?1 AND is_wrong)"
                visits, kinds = np.divmod(
                    id_list(sql, f"{statement} AND {right}", camera_id(sql, self._camera), name), 8
                )
            kinds = (
                kinds[np.isin(visits, list(self._matching(np.unique(visits))))] if self._how.words else kinds
            )
            ways = (
                {"in": kinds == IN, "out": kinds == OUT} if len(corners) == 2 else {"entered": kinds >= STAY}
            )
            totals |= {(name, what): int(chosen.sum()) for what, chosen in ways.items()}
        return totals
