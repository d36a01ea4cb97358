"""Making one visit of someone who walks from footage that was stored into footage that is added.

New footage is tracked together with a few seconds of the stored footage on either side. Whoever the tracker
follows there is a stored visit, so it is the tracker that decides who goes on, as it does in one long run.
"""

from collections.abc import Collection

import numpy as np
from scipy.optimize import linear_sum_assignment

from seewhy.boxes.geometry import feet, heights
from seewhy.logbook.spans import Span
from seewhy.logbook.store import Tables
from seewhy.logbook.store.visits import Visit, VisitRange
from seewhy.logbook.store.watched import JOINT_SECONDS
from seewhy.logbook.visits import hold_until
from seewhy.logbook.writing import offer_portrait
from seewhy.people.events.rule import BORDER_SECONDS, Ending
from seewhy.people.tracking.linking import LONGEST_GAP
from seewhy.people.wording import UNKNOWN
from seewhy.words.index import items

#: The seconds of stored footage that let the tracker find someone again who was hidden for as long as it
#: allows.
CONTEXT_SECONDS = LONGEST_GAP + JOINT_SECONDS
#: Two paths are one person's if their feet are within this many heights of each other,
_NEAR = 0.5
#: and this many more for each second of a hole between them.
_PACE = 1.2


def join_visits(tables: Tables, camera: int, added: Collection[int], joint: float) -> dict[int, int]:
    """Merge each `added` visit near the time `joint` with any stored visit of the same person.

    Returns, for both ids of each pair, the one that is left.
    """
    near = visits_between(tables, camera, joint - CONTEXT_SECONDS, joint + CONTEXT_SECONDS)
    new = [visit for visit in near if visit.id in added]
    stored = [visit for visit in near if visit.id not in added and visit.ending != Ending.OPEN]
    if not new or not stored:
        return {}
    paths = {visit.id: tables.visits.path(visit.id) for visit in near}
    costs = np.array([[_cost(one, other, paths) for other in stored] for one in new])

    left = {}
    for row, column in zip(*linear_sum_assignment(costs), strict=True):
        if costs[row, column] < 1:
            begins_earlier = new[row].start < stored[column].start - BORDER_SECONDS
            earlier, later = (new[row], stored[column]) if begins_earlier else (stored[column], new[row])
            _merge(tables, later, earlier)
            left[later.id] = earlier.id
            left[earlier.id] = earlier.id
    return left


def visits_between(tables: Tables, camera: int, start: float, end: float) -> list[Visit]:
    """A camera's visits of any class that went on between two times, with the false alarms."""
    ranges = [
        VisitRange(camera, class_name, start, end, is_wrong)
        for class_name in [*tables.visits.classes(camera), UNKNOWN]
        for is_wrong in (False, True)
    ]
    ids = [visit for each in ranges for _, visit in tables.visits.in_range(each, latest_first=False)]
    return [tables.visits.get(visit) for visit in ids]


def outside(tables: Tables, visits: Collection[int], span: Span) -> set[int]:
    """Those of some visits that lie wholly outside a span."""
    start, end = span
    return {visit.id for visit in map(tables.visits.get, visits) if visit.end < start or visit.start >= end}


def _cost(one: Visit, other: Visit, paths: dict[int, np.ndarray]) -> float:
    """How far two visits are from being one person's, from 0 up to 1, which means that they are not."""
    earlier, later = sorted((one, other), key=lambda visit: visit.start)
    hole = later.start - earlier.end
    goes_on = hole <= 0 or (hole <= JOINT_SECONDS and earlier.ending == Ending.CUT_SHORT)
    if one.detected_class != other.detected_class or not goes_on:
        return 1
    before = paths[earlier.id]
    after = paths[later.id]
    shared = after[: max(1, np.searchsorted(after[:, 0], earlier.end, "right"))]
    meanwhile = np.column_stack([np.interp(shared[:, 0], before[:, 0], side) for side in before[:, 1:].T])
    size = np.tile((one.width, one.height), 2)
    boxes = meanwhile * size
    distances = np.linalg.norm(feet(shared[:, 1:] * size) - feet(boxes), axis=1) / heights(boxes).clip(min=1)
    return min(1, float(np.median(distances)) / (_NEAR + _PACE * max(0, hole)))


def _merge(tables: Tables, later: Visit, earlier: Visit) -> None:
    """Make one visit of two, with the better portrait and the verdicts of both."""
    portrait = tables.portraits.get(later.id)
    stored_at = tables.portraits.stored_at(later.id)
    if portrait is not None and stored_at is not None:
        offer_portrait(tables, earlier.id, portrait, stored_at)
    items.merge(tables.sql, later.id, earlier.id)
    if later.start > earlier.end:
        hold_until(tables, earlier.id, later.start)
    tables.visits.merge(later.id, earlier.id)
