"""Moving what was watched to another time or camera, as a corrected clock or a merge asks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from math import inf
from typing import NamedTuple

from seewhy.logbook.joints import join_visits
from seewhy.logbook.marks import recount_mark, recount_visits
from seewhy.logbook.spans import Span, difference, intersection, longer_than, shifted, total, union
from seewhy.logbook.store import Tables
from seewhy.logbook.store.cameras import DrawnStretch, StoredCamera
from seewhy.logbook.store.recordings import Recording
from seewhy.logbook.store.watched import JOINT_SECONDS
from seewhy.runtime.errors import log
from seewhy.words.index import items

#: The events of this many visits are made again at a time.
_VISITS_AT_ONCE = 500
#: A visit may begin this many seconds before the span that it was watched in, by rounding.
_ROUNDING_SECONDS = 1e-3


class _Route(NamedTuple):
    """From which camera to which, and by how many seconds."""

    camera: int
    target: int
    seconds: float


def move_recordings(tables: Tables, changes: Iterable[tuple[Recording, Recording]]) -> None:
    """Store new cameras and times of some recordings, given as (stored, new). Their visits go with them."""
    spans: dict[_Route, list[Span]] = defaultdict(list)
    moved = []
    for before, after in changes:
        if before.camera is None or (before.camera, before.start) == (after.camera, after.start):
            tables.recordings.put(after)
            continue
        assert after.camera is not None
        spans[_Route(before.camera, after.camera, round(after.start - before.start, 6))] += before.read_times
        moved.append(after)
    for route in islice((route for route in spans if route.seconds), 1):
        name = tables.cameras.get(route.target).name
        log.info("%s: recordings have moved with their visits, the first by %+.0f s", name, route.seconds)
    taken = _move(tables, [(route, span) for route in spans for span in union(spans[route], JOINT_SECONDS)])
    _store_moved(tables, moved, taken)
    for camera in {route.camera for route in spans}:
        _tidy(tables, camera)


def merge_cameras(tables: Tables, camera: StoredCamera, target: StoredCamera) -> None:
    """Let `target` have all of a camera's footage, its marks and their checks.

    Where both were watched at one time, the target's visits stay.
    """
    marks = tables.events.marks(target.id)
    for mark in tables.events.marks(camera.id).values():
        if mark.name not in marks or marks[mark.name].corners != mark.corners:
            name = mark.name
            while name in tables.events.marks(target.id):
                name = f"{name} of {camera.name}"
            recount_mark(tables, target, tables.events.add_mark(target.id, replace(mark, name=name)))
    taken = _move(tables, [(_Route(camera.id, target.id, 0), (-inf, inf))])
    _store_moved(
        tables, [replace(each, camera=target.id) for each in tables.recordings.of_camera(camera.id)], taken
    )
    tables.sources.hand_over(camera.id, target.id)
    remove_camera(tables, camera)


def remove_camera(tables: Tables, camera: StoredCamera) -> None:
    """Delete a camera with its visits, marks and models, and its files' rows in the ledger."""
    _delete_visits(tables, tables.visits.of_camera(camera.id).tolist())
    tables.events.delete_marks(camera.id)
    tables.watched.remove(camera.id, -inf, inf)
    tables.recordings.delete_of_camera(camera.id)
    tables.cameras.delete(camera.id)


def _move(tables: Tables, moves: Sequence[tuple[_Route, Span]]) -> dict[int, list[Span]]:
    """Move the watched time, the visits and the checks of some spans.

    Returns, by target, what it had watched already.
    """
    checked = [
        (route, stretch)
        for route, (start, end) in moves
        for stretch in tables.checks.starting_between(
            route.camera, start - _ROUNDING_SECONDS, end - _ROUNDING_SECONDS
        )
    ]
    lifted = [
        (
            tables.watched.remove(route.camera, start, end),
            tables.visits.starting_between(route.camera, start - _ROUNDING_SECONDS, end - _ROUNDING_SECONDS),
        )
        for route, (start, end) in moves
    ]
    targets = {route.target for route, _ in moves}
    taken = {target: longer_than(tables.watched.spans(target), JOINT_SECONDS) for target in targets}
    for (route, _), (_, visits) in zip(moves, lifted, strict=True):
        tables.visits.move(visits, route.target, route.seconds)
    for route, stretch in checked:
        _move_stretch(tables, stretch, route, taken[route.target])

    moved = {visit for _, visits in lifted for visit in visits}
    changed: dict[int, set[int]] = defaultdict(set)
    for (route, _), (rows, visits) in zip(moves, lifted, strict=True):
        free = []
        for row in rows:
            for start, end in difference(shifted([(row.start, row.end)], route.seconds), taken[route.target]):
                tables.watched.add(route.target, row.classes, start, end, row.is_moved, row.setup)
                free.append((start, end))
        changed[route.target] |= _settle(
            tables, route.target, visits, moved, union(free), taken[route.target]
        )
    for target, visits_left in changed.items():
        camera = tables.cameras.get(target)
        ids = filter(tables.visits.exists, visits_left)
        while some := list(islice(ids, _VISITS_AT_ONCE)):
            recount_visits(tables, camera, some, now=0)
    return taken


def _move_stretch(tables: Tables, stretch: DrawnStretch, route: _Route, taken: list[Span]) -> None:
    """Move a stretch of a check. One of a time that the target had watched goes, as its visits do."""
    if total(intersection(shifted([stretch.span], route.seconds), taken)) > JOINT_SECONDS:
        tables.checks.delete([stretch.id])
    else:
        tables.checks.move(stretch, route.target, route.seconds)


def _settle(
    tables: Tables, camera: int, visits: Collection[int], moved: set[int], free: list[Span], taken: list[Span]
) -> set[int]:
    """Join moved visits with the camera's own, and delete those of a time that it had watched already.

    `free` is the time that they bring, and `taken` the camera's own. Returns the visits that need recounting.
    """
    joined: dict[int, int] = {}
    for joint in (edge for span in free for edge in span):
        if intersection([(joint - JOINT_SECONDS, joint + JOINT_SECONDS)], taken):
            joined |= join_visits(tables, camera, moved, joint)
    left = [
        tables.visits.get(visit) for visit in visits if visit not in joined and tables.visits.exists(visit)
    ]
    spans = {visit.id: [(visit.start, visit.end + _ROUNDING_SECONDS)] for visit in left}
    doubles = {
        visit for visit, span in spans.items() if not intersection(span, free) and intersection(span, taken)
    }
    if doubles:
        name = tables.cameras.get(camera).name
        log.warning(
            "%s: %d moved visits were of times that it had watched already, and are dropped",
            name,
            len(doubles),
        )
    _delete_visits(tables, doubles)
    return (spans.keys() - doubles) | set(joined.values())


def _store_moved(tables: Tables, recordings: Iterable[Recording], taken: dict[int, list[Span]]) -> None:
    """Store recordings at their new places. What one could not bring along is looked at again."""
    for recording in recordings:
        assert recording.camera is not None
        read = difference(recording.read_times, taken.get(recording.camera, []))
        tables.recordings.put(_reopened(replace(recording, read=shifted(read, -recording.start))))


def _tidy(tables: Tables, camera: int) -> None:
    """After files have left a camera, forget the joints between them, and read what they stood in for."""
    recordings = tables.recordings.of_camera(camera)
    read = union(span for recording in recordings for span in recording.read_times)
    for start, end in tables.watched.spans(camera):
        if end - start <= JOINT_SECONDS and not intersection([(start, end)], read):
            tables.watched.remove(camera, start, end)
    for recording in recordings:
        reopened = _reopened(recording)
        if reopened != recording:
            tables.recordings.put(reopened)


def _reopened(recording: Recording) -> Recording:
    if total(recording.held) - total(recording.read) <= JOINT_SECONDS:
        return recording
    return replace(recording, why=None, is_done=False)


def _delete_visits(tables: Tables, visits: Collection[int]) -> None:
    items.remove(tables.sql, visits)
    tables.visits.delete(visits)
