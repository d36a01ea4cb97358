"""A camera's lines and zones, and the events that its stored paths give at them."""

from collections.abc import Collection, Iterator, Sequence
from math import inf

import numpy as np

from seewhy.logbook.store import Tables
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.events import CameraMark, MarkEvents, StoredEvent
from seewhy.logbook.store.visits import PathBatch
from seewhy.people.detectors.base import LEAST_MIN_HEIGHT
from seewhy.people.events.rule import replay
from seewhy.people.marks import Marks
from seewhy.runtime.errors import SeewhyError

#: The zone that every camera has.
WHOLE_PICTURE = CameraMark("all", corners=[])
#: Marks in pixels are taken to be drawn on a picture of this size until the camera has given one.
_USUAL_SIZE = (1920, 1080)


def in_shares(marks: Marks, camera: StoredCamera) -> list[CameraMark]:
    """Marks as the user gave them, in shares of a camera's picture.

    One that could count nobody is refused.
    """
    size = camera.size or _USUAL_SIZE
    marks.check(size, LEAST_MIN_HEIGHT)
    return [
        CameraMark(mark.name, np.divide(mark.corners, 1 if mark.is_in_shares else size).tolist())
        for mark in marks
    ]


def mark_named(tables: Tables, camera: StoredCamera, name: str) -> CameraMark:
    """A camera's stored mark of this name, or its whole picture for the name "all"."""
    stored = tables.events.marks(camera.id)
    if name in stored:
        return stored[name]
    if name == WHOLE_PICTURE.name:
        return WHOLE_PICTURE
    raise SeewhyError(f"{name}: the camera has no such line or zone; it has {', '.join(stored) or 'none'}")


def replace_marks(tables: Tables, camera: StoredCamera, marks: Sequence[CameraMark]) -> None:
    """Make these the camera's stored marks. Only those that are new or have moved are counted again."""
    stored = tables.events.marks(camera.id)
    changed = []
    for mark in marks:
        if mark.name in stored and stored[mark.name].corners == mark.corners:
            del stored[mark.name]
        else:
            changed.append(mark)

    # Of the marks that are left, one in the same place as a changed one has only been renamed.
    new_names = {}
    new_marks = []
    for mark in changed:
        same_place = next((old for old in stored.values() if old.corners == mark.corners), None)
        if same_place is None:
            new_marks.append(mark)
        else:
            new_names[same_place.id] = mark.name
            del stored[same_place.name]

    for old in stored.values():
        tables.events.delete_mark(old)
    tables.events.rename_marks(new_names)
    for mark in new_marks:
        recount_mark(tables, camera, tables.events.add_mark(camera.id, mark))


def recount_mark(tables: Tables, camera: StoredCamera, mark: CameraMark) -> None:
    """Make the events at a stored mark again, from all the camera's paths."""
    tables.events.delete_at_mark(mark)
    tables.events.add(mark, _replayed_between(tables, camera, mark, -inf, inf))


def recount_visits(tables: Tables, camera: StoredCamera, visits: Collection[int], now: float) -> None:
    """Make the events of some visits again, at every stored mark, when the footage has come to `now`."""
    marks = tables.events.marks(camera.id)
    if not visits or not marks:
        return
    tables.events.delete_of_visits(visits)
    batch = tables.visits.paths_of(visits, now)
    for mark in marks.values():
        tables.events.add(mark, _replayed(batch, mark, camera.dwell))


def events_at(tables: Tables, camera: StoredCamera, mark: CameraMark, start: float, end: float) -> MarkEvents:
    """The events at any mark that may reach between two times, less those of false alarms."""
    if mark.id is not None:
        events = tables.events.at_mark(mark, start, end)
    elif mark.corners:
        events = MarkEvents.of(_replayed_between(tables, camera, mark, start, end))
    else:
        events = tables.events.in_whole_picture(camera.id, start, end)
        events = events[events.seconds >= camera.dwell]
    return events[~np.isin(events.visits, tables.visits.wrong(camera.id))]


def _replayed_between(
    tables: Tables, camera: StoredCamera, mark: CameraMark, start: float, end: float
) -> Iterator[StoredEvent]:
    for batch in tables.visits.paths_between(camera.id, start, end):
        yield from _replayed(batch, mark, camera.dwell)


def _replayed(batch: PathBatch, mark: CameraMark, dwell: float) -> list[StoredEvent]:
    return [
        StoredEvent(batch.starts[path] + time, batch.visits[path], kind, seconds)
        for path, kind, time, seconds in replay(np.array(mark.corners), batch.paths, dwell)
    ]
