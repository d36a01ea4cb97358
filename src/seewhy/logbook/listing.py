"""Which visits there were, in order of time. Only as many are read as are asked for."""

import heapq
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import NamedTuple

import numpy as np

from seewhy.boxes.classes import class_key
from seewhy.logbook.marks import event_batches, mark_named
from seewhy.logbook.spans import Span
from seewhy.logbook.store import Tables
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.visits import VisitRange
from seewhy.logbook.times import When, span_of
from seewhy.people.events.rule import EventKind
from seewhy.people.wording import UNKNOWN

_DIRECTIONS = {"in": EventKind.IN, "out": EventKind.OUT}
#: The visits at a mark must be read to be counted, and the count stops at this many.
_MOST_COUNTED = 20_000


@dataclass(frozen=True)
class VisitFilter:
    """Which visits are meant. Each field that is given narrows them down."""

    camera: str | None = None
    start: When = None
    end: When = None
    mark: str | None = None  #: a stored zone that they entered, or a line that they crossed
    direction: str | None = None  #: in which they crossed it: "in" or "out"
    classes: Collection[str] = ()
    wrong: bool = False  #: only the false alarms, which are otherwise left out

    def span_at(self, camera: StoredCamera) -> Span:
        """The start and the end in seconds since 1970. One without an offset is in the camera's time zone."""
        return span_of(self.start, self.end, -inf, inf, zone=camera.zone)


class VisitTotal(NamedTuple):
    """How many visits a filter lets through."""

    visits: int
    is_exact: bool = True  #: otherwise there are more


def visit_ids(
    tables: Tables, wanted: VisitFilter, limit: int | None = None, latest_first: bool = False
) -> np.ndarray:
    """The ids of the first `limit` visits that pass a filter, by their starts or their events at its mark."""
    if wanted.mark:
        timed = [_at_mark(tables, camera, wanted, latest_first) for camera in _cameras(tables, wanted)]
    else:
        timed = [tables.visits.in_range(each, latest_first) for each in _ranges(tables, wanted)]
    ids = (visit for _, visit in heapq.merge(*timed, reverse=latest_first))
    return np.fromiter(islice(ids, limit), int)


def visit_total(tables: Tables, wanted: VisitFilter) -> VisitTotal:
    """How many visits pass a filter."""
    if not wanted.mark:
        return VisitTotal(sum(map(tables.visits.count_in_range, _ranges(tables, wanted))))
    count = len(visit_ids(tables, wanted, _MOST_COUNTED + 1))
    return VisitTotal(min(count, _MOST_COUNTED), count <= _MOST_COUNTED)


def classes_among(classes: Collection[str], wanted: Collection[str]) -> list[str]:
    """Those of some classes that are `wanted`, in any spelling, or all of them if none is named.

    Every camera has the class "unknown" too, but it is given only to who asks for it.
    """
    keys = set(map(class_key, wanted))
    return [name for name in (*classes, UNKNOWN) if class_key(name) in keys] if keys else list(classes)


def _cameras(tables: Tables, wanted: VisitFilter) -> list[StoredCamera]:
    """The filter's cameras. If some of them have its mark, they are only those."""
    cameras = [tables.cameras.named(wanted.camera)] if wanted.camera else tables.cameras.all()
    with_mark = [camera for camera in cameras if wanted.mark in tables.events.marks(camera.id)]
    return with_mark or cameras


def _ranges(tables: Tables, wanted: VisitFilter) -> list[VisitRange]:
    return [
        VisitRange(camera.id, class_name, *wanted.span_at(camera), wanted.wrong)
        for camera in _cameras(tables, wanted)
        for class_name in classes_among(tables.visits.classes(camera.id), wanted.classes)
    ]


def _at_mark(
    tables: Tables, camera: StoredCamera, wanted: VisitFilter, latest_first: bool
) -> Iterator[tuple[float, int]]:
    """The time and the id of each of a camera's visits at the filter's mark, once, in order."""
    assert wanted.mark
    mark = mark_named(tables, camera, wanted.mark)
    classes = classes_among(tables.visits.classes(camera.id), wanted.classes)
    start, end = wanted.span_at(camera)
    seen = set()
    for events in event_batches(tables, camera, mark, start, end, latest_first):
        events = events[events.times >= start]
        if wanted.direction in _DIRECTIONS:
            events = events.of_kind(_DIRECTIONS[wanted.direction])
        if len(events):
            events = events.of_visits(tables.visits.with_class(events.visits, classes))
        for time, visit in zip(events.times.tolist(), events.visits.tolist(), strict=True):
            if visit not in seen:
                seen.add(visit)
                yield time, visit
