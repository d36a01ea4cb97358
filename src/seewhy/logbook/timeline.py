"""A camera's time at a glance: when it was not watched, and how many of each class were in view."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from seewhy.boxes.detections import PERSON
from seewhy.logbook.counts import most_at_once
from seewhy.logbook.listing import classes_among
from seewhy.logbook.marks import visits_as_stays
from seewhy.logbook.queries import classes_of, present
from seewhy.logbook.store import Tables
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.events import MarkEvents
from seewhy.logbook.unwatched import Unwatched, unwatched_between
from seewhy.people.wording import UNKNOWN


class Slot(NamedTuple):
    """One of a timeline's equal parts, in which something was in view."""

    place: int  #: from 0
    most: int  #: in view at once
    begun: int  #: the visits that began in it
    visit: int  #: the first of those, or else one that was there already
    start: float  #: of that visit, or of the slot if that is later


class CameraTimeline(NamedTuple):
    """What a camera saw between two times, in seconds since 1970."""

    until: float  #: the time after this is still to come
    gaps: list[Unwatched]
    lanes: dict[str, list[Slot]]  #: by class, people first; the unknown have one only if there were any


def timeline(
    tables: Tables, camera: StoredCamera, start: float, end: float, slots: int, classes: Collection[str] = ()
) -> CameraTimeline:
    """A camera's timeline in so many `slots`, of some classes or of all."""
    names = [name for name in classes_among(classes_of(tables, camera), classes) if name != UNKNOWN]
    names.sort(key=lambda name: name != PERSON)
    until = min(end, present(tables, camera))
    moved = tables.watched.moved(camera.id, start, end)
    if len(names) == 1:
        watched = tables.watched.spans_for(camera.id, names[0], start, end)
    else:
        watched = tables.watched.spans(camera.id, start, end)

    stays = visits_as_stays(tables, camera, start, end)
    edges = np.linspace(start, end, slots + 1)
    lanes = {}
    for name in [*names, UNKNOWN]:
        own = stays.of_visits(tables.visits.with_class(stays.visits, [name]))
        if len(own) or name != UNKNOWN:
            lanes[name] = _slots(own, edges)
    return CameraTimeline(until, unwatched_between(start, until, watched, moved), lanes)


def _slots(stays: MarkEvents, edges: np.ndarray) -> list[Slot]:
    """The slots between some `edges` that any of some stays reach into. The stays are in order of time."""
    most = most_at_once(stays, edges)
    firsts = stays.times.searchsorted(edges)
    ends = stays.times + stays.seconds
    slots = []
    for place in np.flatnonzero(most).tolist():
        first = firsts[place]
        begun = firsts[place + 1] - first
        row = first if begun else ends[:first].argmax()
        start = max(stays.times[row], edges[place])
        slots.append(Slot(place, int(most[place]), int(begun), int(stays.visits[row]), float(start)))
    return slots
