"""The times of which a count knows nothing: they were not watched, or the camera had moved."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seewhy.logbook.spans import Span, difference, longer_than, union
from seewhy.logbook.store.watched import JOINT_SECONDS

NOT_WATCHED = "not watched"
CAMERA_MOVED = "camera moved"


class Unwatched(NamedTuple):
    """A time of which nothing is known, in seconds since 1970, and why not."""

    start: float
    end: float
    why: str  #: `NOT_WATCHED` or `CAMERA_MOVED`


def unwatched_between(
    start: float, end: float, watched: Sequence[Span], moved: Sequence[Span]
) -> list[Unwatched]:
    """What lies between two times outside the `watched` spans, in order.

    A hole of up to `JOINT_SECONDS` is left out, since footage that is so near goes on without a break.
    """
    holes = longer_than(difference([(start, end)], union([*watched, *moved])), JOINT_SECONDS)
    gaps = [Unwatched(float(first), float(last), NOT_WATCHED) for first, last in holes]
    gaps += [Unwatched(first, last, CAMERA_MOVED) for first, last in moved]
    return sorted(gaps)


def cut_into_periods(gaps: Sequence[Unwatched], edges: np.ndarray) -> list[list[Unwatched]]:
    """For each of the n periods between (n + 1,) `edges`, the parts of some gaps that lie in it."""
    times = edges.tolist()
    parts: list[list[Unwatched]] = [[] for _ in times[1:]]
    for gap in gaps:
        first = max(0, int(edges.searchsorted(gap.start, "right")) - 1)
        stop = min(len(parts), int(edges.searchsorted(gap.end)))
        for period in range(first, stop):
            start = max(gap.start, times[period])
            end = min(gap.end, times[period + 1])
            parts[period].append(Unwatched(start, end, gap.why))
    return parts


def between_long_holes(start: float, end: float, spans: Sequence[Span], longest_hole: float) -> list[Span]:
    """The time from `start` to `end`, less each hole between two of some ordered spans that is longer."""
    holes = [(hole_start, hole_end) for (_, hole_start), (hole_end, _) in pairwise(spans)]
    return difference([(start, end)], longer_than(holes, longest_hole))
