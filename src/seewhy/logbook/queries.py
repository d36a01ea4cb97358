"""The questions that a logbook answers: counts by period, and which visits there were."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from seewhy.boxes.classes import class_key
from seewhy.boxes.detections import PERSON
from seewhy.logbook.counts import Row, count_rows
from seewhy.logbook.marks import events_at, mark_named
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.events import CameraMark
from seewhy.logbook.times import By, When, period_edges, span_of
from seewhy.logbook.words import VisitWords
from seewhy.people.events.event import local_iso
from seewhy.people.events.rule import EventKind
from seewhy.runtime.errors import SeewhyError

_DIRECTIONS = {"in": EventKind.IN, "out": EventKind.OUT}


@dataclass(frozen=True)
class VisitFilter:
    """Which visits are meant. Each field that is given narrows them down."""

    camera: str | None = None
    start: float = -inf
    end: float = inf
    mark: str | None = None  #: a stored zone that they entered, or a line that they crossed
    direction: str | None = None  #: in which they crossed it: "in" or "out"
    classes: Collection[str] = ()
    wrong: bool = False  #: only the false alarms, which are otherwise left out


def classes_of(tables: Tables, camera: StoredCamera) -> list[str]:
    """The classes that a camera has seen or looks for, in order."""
    seen = tables.visits.classes(camera.id)
    seen_keys = set(map(class_key, seen))
    unseen = [name for name in camera.looks_for if class_key(name) not in seen_keys]
    return sorted([*seen, *unseen])


def all_classes(tables: Tables) -> list[str]:
    """The classes that any camera has seen or looks for, in order."""
    return sorted({name for camera in tables.cameras.all() for name in classes_of(tables, camera)})


class Queries:
    """Answers from a logbook's store and its words."""

    def __init__(self, store: VisitStore, words: VisitWords) -> None:
        self._store = store
        self._words = words

    def counts(
        self,
        camera: StoredCamera,
        marks: Sequence[CameraMark],
        by: By,
        start: When,
        end: When,
        query: str = "",
        classes: Collection[str] = (),
    ) -> list[Row]:
        """A row for each mark, class and period of one camera. With a `query`, only matching visits count.

        Without `start` or `end`, the periods reach as far as the camera was watched. A row names its class
        unless the logbook has only people.
        """
        with self._store.reading() as tables:
            extent = tables.watched.extent(camera.id)
            if extent is None and (start is None or end is None):
                return []
            first, last = span_of(start, end, *(extent or (0, 0)))
            starts = period_edges(first, last, by)
            edges = starts.clip(first if start else -inf, last if end else inf)
            events = [events_at(tables, camera, mark, edges[0], edges[-1]) for mark in marks]
            chosen_classes = _among(classes_of(tables, camera), classes)
            watched = {
                name: tables.watched.spans_for(camera.id, name, edges[0], edges[-1])
                for name in chosen_classes
            }
            has_classes = all_classes(tables) != [PERSON]
            members = {
                name: tables.visits.of_classes(camera.id, [name]) for name in chosen_classes if has_classes
            }
        if query.strip():
            visits = np.unique(np.concatenate([each.visits for each in events]))
            matching = np.array(list(self._words.scores(query, visits)), int)
            events = [each.of_visits(matching) for each in events]

        rows = []
        period_names = [local_iso(time, "seconds") for time in starts[:-1]]
        for mark, mark_events in zip(marks, events, strict=True):
            for class_name in chosen_classes:
                own = mark_events.of_visits(members[class_name]) if has_classes else mark_events
                all_figures = count_rows(own, mark.is_line, edges, watched[class_name])
                for period, figures in zip(period_names, all_figures, strict=True):
                    row = {"camera": camera.name, "name": mark.name, "start": period, **figures}
                    if has_classes:
                        row["class"] = class_name
                    rows.append(row)
        return rows

    def check_classes(self, classes: Collection[str]) -> None:
        """Refuse a class that no camera has seen or looks for, since its count would be a false 0."""
        with self._store.reading() as tables:
            known = all_classes(tables)
        for name in classes:
            if not _among(known, [name]):
                raise SeewhyError(f"{name}: the logbook has no such class; it has {', '.join(known)}")

    def visits(self, wanted: VisitFilter) -> np.ndarray:
        """The ids of the visits that a filter lets through, in order of time."""
        timed: list[tuple[float, int]] = []
        with self._store.reading() as tables:
            cameras = [tables.cameras.named(wanted.camera)] if wanted.camera else tables.cameras.all()
            with_mark = [camera for camera in cameras if wanted.mark in tables.events.marks(camera.id)]
            for camera in with_mark or cameras:
                timed += _timed_visits(tables, camera, wanted)
        return np.array(list(dict.fromkeys(visit for _, visit in sorted(timed))), int)

    def ranked(self, query: str, visits: np.ndarray) -> Mapping[int, float | None]:
        """Those of some visits that match a query, by score. With no query, all of them, with no scores."""
        if query.strip():
            return self._words.scores(query, visits)
        return dict.fromkeys(visits.tolist())

    def visit_rows(self, scores: Mapping[int, float | None]) -> list[Row]:
        """A row of `people search` for each visit, with its score or else the detector's.

        Raises `NoSuchVisit`.
        """
        rows = []
        with self._store.reading() as tables:
            cameras = {camera.id: camera for camera in tables.cameras.all()}
            has_classes = all_classes(tables) != [PERSON]
            for number, score in scores.items():
                visit = tables.visits.get(number)
                recording = tables.recordings.holding(visit.camera, visit.start)
                row = {
                    "id": number,
                    "camera": cameras[visit.camera].name,
                    "start": local_iso(visit.start),
                    "end": local_iso(visit.end),
                    "file": None if recording is None else str(recording.path),
                    "time": None if recording is None else round(max(0, visit.start - recording.start), 3),
                    "score": round(visit.score if score is None else score, 4),
                }
                if has_classes:
                    row["class"] = visit.class_name
                rows.append(row)
        return rows


def _timed_visits(tables: Tables, camera: StoredCamera, wanted: VisitFilter) -> list[tuple[float, int]]:
    """A camera's visits that pass a filter, each after its start or the time of its event at the mark."""
    classes = _among(tables.visits.classes(camera.id), wanted.classes)
    if not wanted.mark:
        return tables.visits.between(camera.id, classes, wanted.start, wanted.end, wanted.wrong)
    events = events_at(tables, camera, mark_named(tables, camera, wanted.mark), wanted.start, wanted.end)
    events = events[events.times >= wanted.start]
    if wanted.direction in _DIRECTIONS:
        events = events.of_kind(_DIRECTIONS[wanted.direction])
    if wanted.classes:
        events = events.of_visits(tables.visits.of_classes(camera.id, classes))
    return list(zip(events.times.tolist(), events.visits.tolist(), strict=True))


def _among(classes: Collection[str], wanted: Collection[str]) -> list[str]:
    """Those of some classes that are `wanted`, in any spelling, or all of them if none is named."""
    keys = set(map(class_key, wanted))
    return [name for name in classes if not keys or class_key(name) in keys]
