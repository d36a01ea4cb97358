"""A camera's lines and zones, and the events that its stored paths give at them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from math import inf

import numpy as np

from seewhy.logbook.spans import Span
from seewhy.logbook.store import Tables
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.events import CameraMark, Corners, MarkEvents, StoredEvent
from seewhy.logbook.store.visits import LONGEST_VISIT, PathBatch
from seewhy.people.detectors.base import LEAST_MIN_HEIGHT
from seewhy.people.events.rule import STORED_ROUNDING, replay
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


def marks_to_count(tables: Tables, camera: StoredCamera, given: Marks) -> list[CameraMark]:
    """The marks that are `given`, or else a camera's stored ones, or else its whole picture."""
    return in_shares(given, camera) or list(tables.events.marks(camera.id).values()) or [WHOLE_PICTURE]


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
    if new_marks:
        accept_view(tables, camera)


def moved_since(tables: Tables, camera: StoredCamera) -> float | None:
    """Since when a camera has been away from the view that its marks were drawn on, if it still is."""
    latest = tables.watched.latest(camera.id)
    if latest is None or not latest.is_moved or tables.cameras.home_view(camera.id) is None:
        return None
    return latest.start


def accept_view(tables: Tables, camera: StoredCamera) -> bool:
    """Let the marks of a camera that has moved belong to its present view. Returns whether it had moved."""
    has_moved = moved_since(tables, camera) is not None
    if has_moved:
        tables.cameras.set_home_view(camera.id, None)
    return has_moved


def add_mark(tables: Tables, camera: StoredCamera, name: str, corners: Corners) -> CameraMark:
    """Store one more mark, and count the past at it. A name that is missing or taken gets a free number."""
    taken = tables.events.marks(camera.id)
    stem = name.strip() or ("line" if len(corners) == 2 else "zone")
    numbered = (f"{stem} {number}" for number in count(1))
    free_name = next(each for each in chain([name.strip()], numbered) if each and each not in taken)
    mark = tables.events.add_mark(camera.id, _checked(camera, free_name, corners))
    recount_mark(tables, camera, mark)
    return mark


def mark_with_id(tables: Tables, camera: StoredCamera, number: int) -> CameraMark:
    """A camera's stored mark with this id."""
    for mark in tables.events.marks(camera.id).values():
        if mark.id == number:
            return mark
    raise SeewhyError("that line or zone has been deleted meanwhile")


def rename_mark(tables: Tables, camera: StoredCamera, mark: CameraMark, name: str) -> None:
    """Give a stored mark another name, which no other mark of the camera may have."""
    name = _checked(camera, name.strip(), mark.corners).name
    if name != mark.name and name in tables.events.marks(camera.id):
        raise SeewhyError(f"{name}: two zones or lines have the same name; give each its own")
    tables.events.rename_marks({mark.id: name})


def move_mark(tables: Tables, camera: StoredCamera, mark: CameraMark, corners: Corners) -> None:
    """Give a stored mark other corners, and count the past at it again."""
    moved = replace(_checked(camera, mark.name, corners), id=mark.id)
    tables.events.move_mark(moved)
    recount_mark(tables, camera, moved)


def _checked(camera: StoredCamera, name: str, corners: Corners) -> CameraMark:
    """One mark as the user gave it, or a refusal that says what is wrong with it."""
    given = Marks.parse(lines={name: corners}) if len(corners) == 2 else Marks.parse(zones={name: corners})
    (mark,) = in_shares(given, camera)
    return mark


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
    moved = tables.watched.moved(camera.id, min(batch.starts), max(batch.starts) + LONGEST_VISIT)
    for mark in marks.values():
        tables.events.add(mark, _replayed(batch, mark, camera.dwell, moved))


def events_at(tables: Tables, camera: StoredCamera, mark: CameraMark, start: float, end: float) -> MarkEvents:
    """All the events of `event_batches` at once."""
    return MarkEvents.joined(event_batches(tables, camera, mark, start, end))


def visits_as_stays(tables: Tables, camera: StoredCamera, start: float, end: float) -> MarkEvents:
    """Each of a camera's visits between two times as a stay, however short, less the false alarms."""
    return events_at(tables, replace(camera, dwell=0), WHOLE_PICTURE, start, end)


def event_batches(
    tables: Tables,
    camera: StoredCamera,
    mark: CameraMark,
    start: float,
    end: float,
    latest_first: bool = False,
) -> Iterator[MarkEvents]:
    """The events at any mark that may reach between two times, less those of false alarms.

    Those of a stored mark and of the whole picture come in order of time.
    """
    batches: Iterable[MarkEvents]
    if mark.id is not None:
        batches = tables.events.at_mark(mark, start, end, latest_first)
    elif mark.corners:
        batches = [MarkEvents.of(_replayed_between(tables, camera, mark, start, end))]
    else:
        stays = tables.events.in_whole_picture(camera.id, start, end, latest_first)
        batches = (batch[batch.seconds >= camera.dwell] for batch in stays)
    for events in filter(len, batches):
        wrong = tables.visits.wrong(camera.id, int(events.visits.min()), int(events.visits.max()))
        yield events[~np.isin(events.visits, wrong)]


def _replayed_between(
    tables: Tables, camera: StoredCamera, mark: CameraMark, start: float, end: float
) -> Iterator[StoredEvent]:
    moved = tables.watched.moved(camera.id, start - LONGEST_VISIT, end + LONGEST_VISIT)
    for batch in tables.visits.paths_between(camera.id, start, end):
        yield from _replayed(batch, mark, camera.dwell, moved)


def _replayed(batch: PathBatch, mark: CameraMark, dwell: float, moved: Sequence[Span]) -> list[StoredEvent]:
    """The events of some paths at a mark. Their steps count for nothing while the camera had `moved`."""
    events = replay(np.array(mark.corners), batch.paths, dwell, moved_steps(batch, moved))
    return [
        StoredEvent(batch.starts[path] + time, batch.visits[path], kind, seconds)
        for path, kind, time, seconds in events
    ]


def moved_steps(batch: PathBatch, moved: Sequence[Span]) -> np.ndarray:
    """Which of a batch's (n,) steps lie in the spans, given in order, in which the camera had `moved`."""
    if not moved:
        return np.zeros(len(batch.paths.times), bool)
    times = np.repeat(batch.starts, np.diff(batch.paths.stops, prepend=0)) + batch.paths.times
    starts, ends = np.transpose(moved)
    begun = np.searchsorted(starts, times + STORED_ROUNDING)
    ended = np.searchsorted(ends, times - STORED_ROUNDING)
    return begun > ended
