"""Carrying people on while they are hidden, before their first box and after their last.

Nobody vanishes in the middle of the floor. Someone whose boxes end behind another person is still there, and
crosses the lines that this person crosses. Linking fills the gaps between two boxes; this fills the ends.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from seewhy.boxes.geometry import covered
from seewhy.people.tracking.linking import LONGEST_OVERLAP
from seewhy.people.tracking.tracklets import End, Row, Tracklet, as_xyxy

#: A walker keeps their speed and heading for about this many seconds, so nobody is carried on for longer.
_LONGEST_HIDING = 2
#: Whether they are still hidden is asked at steps of this many seconds.
_STEP = 0.05
#: The detector misses someone when this share of their box lies in the boxes of others.
_HIDDEN_SHARE = 0.3


def with_hidden_ends(people: Sequence[Tracklet]) -> list[Tracklet]:
    """Return each person's whole tracklet, carried on at both ends for as long as others would hide them."""
    firsts = np.array([person.first for person in people])
    lasts = np.array([person.last for person in people])
    completed = []
    for person in people:
        # A track that takes over where this one ends may be the same person's, and so hides nobody.
        is_there_before = (firsts < person.first) & (lasts > person.first + LONGEST_OVERLAP)
        is_there_after = (firsts < person.last - LONGEST_OVERLAP) & (lasts > person.last)
        before = _hidden_rows(person.rows[0], person.start(), -1, list(compress(people, is_there_before)))
        after = _hidden_rows(person.rows[-1], person.end(), 1, list(compress(people, is_there_after)))
        completed.append(replace(person, rows=[*reversed(before), *person.rows, *after]))
    return completed


def _hidden_rows(outermost: Row, end: End, way: int, others: Sequence[Tracklet]) -> list[Row]:
    """Go on from an `end` at its velocity, while `others` hide it. `way` is 1 for later, -1 for earlier."""
    elapsed = way * _STEP * np.arange(1, round(_LONGEST_HIDING / _STEP) + 1)
    times = end.time + elapsed
    centres = end.position + end.velocity * elapsed[:, None]
    centred = np.column_stack([centres, np.tile([end.height, outermost.width], (len(times), 1))])
    others_xyxy = np.reshape([as_xyxy(other.boxes_at(times)) for other in others], (-1, len(times), 4))

    rows = []
    for step, xyxy in enumerate(as_xyxy(centred)):
        if np.nansum(covered(xyxy[None], others_xyxy[:, step])) < _HIDDEN_SHARE:
            break
        x, y, height, _ = centred[step].tolist()
        rows.append(outermost._replace(time=float(times[step]), x=x, y=y, height=height, evidence=0))
    return rows
