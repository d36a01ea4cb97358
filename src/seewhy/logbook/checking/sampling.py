"""Choosing the stretches of a camera's time in which a line's count is checked.

A quiet camera's time is nearly all empty. So the stretches in which anything came near the line, counted or
not, are sampled apart from the still ones, and more often.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from seewhy.logbook.marks import events_at
from seewhy.logbook.spans import Span, longer_than, union
from seewhy.logbook.store import Tables
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.events import CameraMark
from seewhy.logbook.store.visits import PathBatch
from seewhy.logbook.store.watched import JOINT_SECONDS
from seewhy.logbook.times import DAY
from seewhy.people.outputs.slices import MARGIN_SECONDS, STRETCH_SECONDS
from seewhy.people.wording import MOVING, UNKNOWN

#: One round of a check has this many stretches, which make five minutes.
ROUND = 15
#: One stretch in this many is a still one, where there are enough of both kinds.
STILL_EVERY = 5
#: Unless a time is given, stretches are drawn from this many seconds before the camera's last footage.
RECENT_SECONDS = 31 * DAY

#: Footage of fewer seconds than this shows too little to be a stretch.
_SHORTEST_SECONDS = 0.5


def cut_into_stretches(spans: Sequence[Span]) -> list[Span]:
    """Cut each span into equal parts of at most `STRETCH_SECONDS`."""
    stretches: list[Span] = []
    for start, end in longer_than(spans, _SHORTEST_SECONDS):
        parts = math.ceil(round(end - start) / STRETCH_SECONDS)
        stretches += pairwise(np.linspace(start, end, parts + 1).tolist())
    return stretches


def recorded_between(tables: Tables, camera: int, start: float, end: float) -> list[Span]:
    """The times that a camera's recordings still hold, of those that reach between two times."""
    recordings = [each for each in tables.recordings.during(camera, start, end) if each.exists]
    return union((span for each in recordings for span in each.held_times), JOINT_SECONDS)


def find_still(
    tables: Tables, camera: StoredCamera, line: CameraMark, stretches: Sequence[Span]
) -> np.ndarray:
    """In which of (n,) ordered stretches all that moved was followed and nothing came near a line."""
    starts, ends = np.transpose(stretches)
    first = starts[0] - MARGIN_SECONDS
    last = ends[-1] + MARGIN_SECONDS
    moments = [events_at(tables, camera, line, first, last).times]
    moments += [_seconds_near(batch, line) for batch in tables.visits.paths_between(camera.id, first, last)]
    near = np.sort(np.concatenate(moments))
    is_still = near.searchsorted(starts - MARGIN_SECONDS) == near.searchsorted(ends + MARGIN_SECONDS)
    for span in tables.watched.between(camera.id, first, last):
        if not {UNKNOWN, MOVING} & set(span.classes):
            is_still[ends.searchsorted(span.start, "right") : starts.searchsorted(span.end)] = False
    return is_still


def choose_stretches(is_still: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """The indices of `count` of (n,) stretches, or of all if they are fewer, in random order."""
    still = random.permutation(np.flatnonzero(is_still))
    active = random.permutation(np.flatnonzero(~is_still))
    active = active[: count - min(len(still), count // STILL_EVERY)]
    return random.permutation(np.concatenate([active, still[: count - len(active)]]))


def _seconds_near(batch: PathBatch, line: CameraMark) -> np.ndarray:
    """The whole seconds in which the middle of any box of some paths was within its longer side of a line."""
    steps = np.diff(batch.paths.stops, prepend=0)
    sizes = np.repeat(batch.paths.sizes, steps, axis=0)
    top_left = batch.paths.boxes[:, :2] * sizes
    sides = batch.paths.boxes[:, 2:] * sizes - top_left
    along = np.subtract(line.corners[1], line.corners[0]) * sizes
    offsets = top_left + sides / 2 - line.corners[0] * sizes
    shares = ((offsets * along).sum(axis=1) / np.square(along).sum(axis=1)).clip(0, 1)
    distances = np.linalg.norm(offsets - shares[:, None] * along, axis=1)
    times = np.repeat(batch.starts, steps) + batch.paths.times
    return np.unique(times[distances <= sides.max(axis=1)].round())
