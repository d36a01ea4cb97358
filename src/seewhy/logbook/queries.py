"""The questions that a logbook answers: counts by period, and which visits there were."""

import operator
import time
from collections.abc import Collection, Mapping, Sequence
from datetime import tzinfo
from math import inf
from typing import NamedTuple

import numpy as np

from seewhy.boxes.classes import class_key
from seewhy.boxes.detections import PERSON
from seewhy.logbook.checking.checks import accuracy_fields
from seewhy.logbook.counts import Row, count_rows, seconds_in_periods, unknown_counts
from seewhy.logbook.listing import VisitFilter, classes_among, visit_ids
from seewhy.logbook.marks import events_at
from seewhy.logbook.spans import Span
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.events import CameraMark
from seewhy.logbook.times import DAY, By, When, iso, period_edges, span_of
from seewhy.logbook.unwatched import (
    NOT_WATCHED,
    Unwatched,
    between_long_holes,
    cut_into_periods,
    unwatched_between,
)
from seewhy.logbook.words import Judgement, VisitWords
from seewhy.people.events.rule import EventKind
from seewhy.people.wording import UNKNOWN
from seewhy.runtime.errors import SeewhyError, log

#: A hole in a camera's footage of more seconds than this is one row, and not one for each of its periods.
_LONGEST_LISTED_HOLE = 31 * DAY
#: A live camera's last seconds are not stored yet, and are no gap.
_UNSTORED_SECONDS = 10
#: The kinds of event that each total adds up, for a line and for a zone.
_LINE_TOTALS = {"in": [EventKind.IN], "out": [EventKind.OUT]}
_ZONE_TOTALS = {"entered": [EventKind.STAY, EventKind.CUT_STAY, EventKind.OPEN_STAY]}


class _Coverage(NamedTuple):
    """When a camera looked for one class, in some periods."""

    in_place: list[Span]
    moved: list[Span]
    gaps: list[list[Unwatched]]  #: for each period, the times that are not `in_place`

    def at(self, mark: CameraMark) -> list[Span]:
        """When a mark was counted. The whole picture is, wherever the camera looks."""
        return self.in_place if mark.corners else self.in_place + self.moved


def present(tables: Tables, camera: StoredCamera) -> float:
    """The time, in seconds since 1970, after which a camera's footage is still to come, and is no gap."""
    _, last_read = tables.watched.extent(camera.id) or (0, 0)
    return max(last_read, time.time() - _UNSTORED_SECONDS)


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
        unless the logbook has only people. Its `unknown` does not depend on the query.
        """
        with self._store.reading() as tables:
            extent = tables.watched.extent(camera.id)
            if extent is None and (start is None or end is None):
                return []
            first, last = span_of(start, end, *(extent or (0, 0)), zone=camera.zone)
            starts = _period_starts(tables, camera, first, last, by)
            edges = starts.clip(-inf if start is None else first, inf if end is None else last)
            events = [events_at(tables, camera, mark, edges[0], edges[-1]) for mark in marks]
            visits = np.unique(np.concatenate([each.visits for each in events]))
            unknown = tables.visits.with_class(visits, [UNKNOWN])
            examined = _coverage(tables, camera, UNKNOWN, edges)
            names = classes_among(classes_of(tables, camera), classes)
            has_classes = all_classes(tables) != [PERSON] or UNKNOWN in names
            if UNKNOWN not in names:
                visits = np.setdiff1d(visits, unknown, assume_unique=True)
            coverage = {name: _coverage(tables, camera, name, edges) for name in names}
            members = {
                name: tables.visits.with_class(visits, [name]) if has_classes else visits for name in names
            }
            checked = {
                (mark.name, name): accuracy_fields(tables, camera, mark, name, edges)
                for mark in marks
                for name in members
            }
        judgement = self._counted_by(query, visits) if query.strip() else None

        rows = []
        period_names = [iso(each, camera.zone) for each in starts[:-1]]
        for mark, mark_events in zip(marks, events, strict=True):
            for name in members:
                counted = mark_events.of_visits(members[name])
                undecided = None
                if judgement is not None:
                    undecided = counted.of_visits(judgement.undecided)
                    counted = counted.of_visits(judgement.matching)
                watched = coverage[name].at(mark)
                all_figures = count_rows(counted, mark.is_line, edges, watched, undecided)
                if judgement is None:  # a check says nothing of a query
                    all_figures = map(operator.or_, all_figures, checked[mark.name, name])
                others = unknown_counts(mark_events.of_visits(unknown), edges, watched, examined.at(mark))
                periods = zip(period_names, all_figures, others, coverage[name].gaps, strict=True)
                for period, figures, other, own_gaps in periods:
                    row = {"camera": camera.name, "name": mark.name, "start": period, **figures}
                    row["unknown"] = other
                    if has_classes:
                        row["class"] = name
                    rows.append(row | _gap_fields(own_gaps, camera.zone, moved_is_watched=not mark.corners))
        return rows

    def with_gaps(self, wanted: VisitFilter) -> dict[str, Row]:
        """The cameras that did not watch all of a filter's time, by name. Without a time, there are none.

        Each has that time's `start` and `end`, and its `watched`, `unwatched` and `gaps` as in the counts.
        """
        if wanted.start is None and wanted.end is None:
            return {}
        with self._store.reading() as tables:
            cameras = [camera for camera in tables.cameras.all() if wanted.camera in (None, camera.name)]
            rows = {camera.name: _time_of_list(tables, camera, wanted) for camera in cameras}
        return {name: row for name, row in rows.items() if row and (row["gaps"] or not row["watched"])}

    def totals(self, camera: str, classes: Collection[str], query: str = "") -> dict[tuple[str, str], int]:
        """What has been counted of some classes since a camera's first day, by a mark's name and a kind.

        The kinds are "in" and "out" for a line, and "entered" for a zone. With a `query`, only matching
        visits count, and each mark has the kind "undecided" too.
        """
        with self._store.reading() as tables:
            stored = tables.cameras.named(camera)
            other_classes = [name for name in tables.visits.classes(stored.id) if name not in classes]
            other_classes.append(UNKNOWN)
            left_out = np.append(
                tables.visits.wrong(stored.id), tables.visits.of_classes(stored.id, other_classes)
            )
            visits = {}
            for mark in tables.events.marks(stored.id).values():
                for kind, event_kinds in (_LINE_TOTALS if mark.is_line else _ZONE_TOTALS).items():
                    ids = tables.events.visits_with(mark, event_kinds)
                    visits[mark.name, kind] = ids[~np.isin(ids, left_out)]
        if not query.strip() or not visits:
            return {key: len(ids) for key, ids in visits.items()}

        judgement = self._counted_by(query, np.unique(np.concatenate(list(visits.values()))))
        totals = {(name, "undecided"): 0 for name, _ in visits}
        for (name, kind), ids in visits.items():
            totals[name, kind] = int(np.isin(ids, judgement.matching).sum())
            totals[name, "undecided"] += int(np.isin(ids, judgement.undecided).sum())
        return totals

    def check_classes(self, classes: Collection[str]) -> None:
        """Refuse a class that no camera has seen or looks for, since its count would be a false 0."""
        with self._store.reading() as tables:
            known = all_classes(tables)
        for name in classes:
            if not classes_among(known, [name]):
                raise SeewhyError(f"{name}: the logbook has no such class; it has {', '.join(known)}")

    def visits(self, wanted: VisitFilter) -> np.ndarray:
        """The ids of the visits that a filter lets through, in order of time."""
        with self._store.reading() as tables:
            return visit_ids(tables, wanted)

    def ranked(self, query: str, visits: np.ndarray) -> Mapping[int, float | None]:
        """Those of some visits that match a query, by score. With no query, all of them, with no scores.

        A warning says how many the query could not judge.
        """
        if not query.strip():
            return dict.fromkeys(visits.tolist())
        judgement = self._words.judge(query, visits)
        if len(judgement.undecided):
            log.warning(
                "undecided: %d of %d visits, whose portraits have expired or are not described yet",
                len(judgement.undecided),
                len(visits),
            )
        return judgement.scores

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
                camera = cameras[visit.camera]
                recording = tables.recordings.holding(visit.camera, visit.start)
                row = {
                    "id": number,
                    "camera": camera.name,
                    "start": iso(visit.start, camera.zone, "milliseconds"),
                    "end": iso(visit.end, camera.zone, "milliseconds"),
                    "file": None if recording is None else str(recording.path),
                    "time": None if recording is None else round(max(0, visit.start - recording.start), 3),
                    "score": round(visit.score if score is None else score, 4),
                }
                if has_classes or visit.class_name != PERSON:
                    row["class"] = visit.class_name
                rows.append(row)
        return rows

    def _counted_by(self, query: str, visits: np.ndarray) -> Judgement:
        judgement = self._words.judge(query, visits)
        self._words.count_by(query)
        return judgement


def _period_starts(tables: Tables, camera: StoredCamera, first: float, last: float, by: By) -> np.ndarray:
    """The (n + 1,) edges of the n periods that hold the time from `first` to `last`. A long hole is one."""
    read = tables.watched.spans(camera.id, first, last)
    stretches = between_long_holes(first, last, read, _LONGEST_LISTED_HOLE)
    return np.concatenate([period_edges(start, end, by, camera.zone) for start, end in stretches])


def _time_of_list(tables: Tables, camera: StoredCamera, wanted: VisitFilter) -> Row | None:
    """How much of a filter's time a camera watched for its class. An open end is that of the footage."""
    classes = classes_among(classes_of(tables, camera), wanted.classes or camera.looks_for)
    extent = tables.watched.extent(camera.id)
    if not classes or extent is None:
        return None
    edges = np.array(span_of(wanted.start, wanted.end, *extent, zone=camera.zone))
    in_place, moved, (gaps,) = _coverage(tables, camera, classes[0], edges)
    watched = in_place if wanted.mark else in_place + moved
    return {
        "start": iso(edges[0], camera.zone),
        "end": iso(edges[1], camera.zone),
        "watched": seconds_in_periods(watched, edges).round(1).item(),
        **_gap_fields(gaps, camera.zone, moved_is_watched=not wanted.mark),
    }


def _coverage(tables: Tables, camera: StoredCamera, class_name: str, edges: np.ndarray) -> _Coverage:
    """What a camera saw of one class between the (n + 1,) `edges` of n periods. Time to come is no gap."""
    in_place = tables.watched.spans_for(camera.id, class_name, edges[0], edges[-1])
    moved = tables.watched.spans_for(camera.id, class_name, edges[0], edges[-1], is_moved=True)
    gaps = unwatched_between(edges[0], min(edges[-1], present(tables, camera)), in_place, moved)
    return _Coverage(in_place, moved, cut_into_periods(gaps, edges))


def _gap_fields(gaps: Sequence[Unwatched], zone: tzinfo | None, moved_is_watched: bool) -> Row:
    """The fields `unwatched` and `gaps` of a row."""
    missed = [gap for gap in gaps if gap.why == NOT_WATCHED or not moved_is_watched]
    listed = [
        {
            "start": iso(gap.start, zone),
            "end": iso(gap.end, zone),
            "seconds": round(gap.end - gap.start, 1),
            "why": gap.why,
        }
        for gap in gaps
    ]
    return {"unwatched": round(sum((gap.end - gap.start for gap in missed), 0.0), 1), "gaps": listed}
