"""The other visits of a thing that stands in one place, such as a poster that is taken for a person."""

import io
from collections.abc import Iterator
from math import inf

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import iou
from seewhy.logbook.portraits import BOX_IN_PORTRAIT
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.visits import Portrait
from seewhy.people.camera.similarity import View
from seewhy.people.events.rule import StoredPaths

#: From this IoU on, two boxes are at the same place.
_SAME_PLACE = 0.5
#: A visit stays at a place if this share of its steps is there. Someone who walks up to it has fewer.
_STAYING_SHARE = 0.9
#: With no portraits to compare, every box must have this IoU, which nobody who came and went keeps.
_EXACT_PLACE = 0.8
#: From this similarity on, two portraits show the same thing.
_SAME_LOOK = 0.55
#: This many paths are read in one transaction, since the cameras wait for it to end.
_PATHS_AT_ONCE = 1000


def repeats_of(store: VisitStore, visit: int) -> list[int]:
    """The ids of a camera's other visits of one class that stayed where this one did, and look as it does.

    One whose portrait has expired must have kept exactly to that place. The latest come first, and false
    alarms are left out.
    """
    with store.reading() as tables:
        stored = tables.visits.get(visit)
        path = tables.visits.path(visit)
        portrait = tables.portraits.get(visit)
        others = np.setdiff1d(
            tables.visits.of_classes(stored.camera, [stored.class_name]),
            [visit, *tables.visits.wrong(stored.camera)],
        )
    if not len(path):
        return []
    place = np.median(path[:, 1:], axis=0)
    view = portrait and _view(portrait)

    repeats = []
    for first in range(0, len(others), _PATHS_AT_ONCE):
        with store.reading() as tables:
            batch = tables.visits.paths_of(others[first : first + _PATHS_AT_ONCE].tolist(), -inf)
            staying = [
                (batch.starts[row], batch.visits[row], overlap, tables.portraits.get(batch.visits[row]))
                for row, overlap in _staying(batch.paths, place)
            ]
        for start, other, least_overlap, own_portrait in staying:
            if view is None or own_portrait is None:
                is_same = least_overlap >= _EXACT_PLACE
            else:
                is_same = view.similarity(_view(own_portrait)) >= _SAME_LOOK
            if is_same:
                repeats.append((start, other))
    return [number for _, number in sorted(repeats, reverse=True)]


def _staying(paths: StoredPaths, place: np.ndarray) -> Iterator[tuple[int, float]]:
    """The index of each path that stays at a place, which is a (4,) box, and its least IoU with that."""
    overlaps = iou(paths.boxes, place[None])[:, 0]
    steps = np.diff(paths.stops, prepend=0)
    firsts = paths.stops - steps
    steps_there = np.add.reduceat(overlaps >= _SAME_PLACE, firsts, dtype=int)
    for row in np.flatnonzero(steps_there >= _STAYING_SHARE * steps).tolist():
        yield row, float(overlaps[firsts[row] : paths.stops[row]].min())


def _view(portrait: Portrait) -> View:
    return View.of(Image.open(io.BytesIO(portrait.jpeg)), BOX_IN_PORTRAIT)
