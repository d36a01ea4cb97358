"""What stored paths did at a line or a zone.

It is `people/tracking/counting.py`, compiled for a year of them.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from seewhy.logbook.paths import CUT_SHORT, CUT_STAY, IN, OPEN, OPEN_STAY, OUT, STAY, STEP, WHOLE
from seewhy.people.tracking.counting import AT_EDGE, EXIT_SECONDS, MARGIN, PATIENCE

_ROUNDING = 5e-4  # seconds; stored times are whole milliseconds


def events_at(
    corners: np.ndarray, visits: Sequence[tuple], now: float = 0
) -> list[tuple[float, int, int, float]]:
    """The time, visit, kind and seconds of each event at a mark, whose `corners` are shares of the picture.

    A visit is its id, start, width, height, `was_there`, `ending` and steps. `now` counts for those that are
    open.
    """
    if not visits:
        return []
    ids, *facts, paths = zip(*visits, strict=True)
    steps = np.frombuffer(b"".join(paths), STEP)
    ends = np.cumsum(list(map(len, paths))) // STEP.itemsize
    return _events(
        np.asarray(corners, float),
        np.array(ids),
        np.array(facts, float).T.copy(),
        ends,
        steps["time"],
        steps["box"],
        now,
    )


@njit(cache=True, nogil=True)
def _events(
    corners: np.ndarray,
    ids: np.ndarray,
    facts: np.ndarray,
    ends: np.ndarray,
    times: np.ndarray,
    boxes: np.ndarray,
    now: float,
) -> list[tuple[float, int, int, float]]:
    events = [(0.0, 0, 0, 0.0)][:0]
    first = 0
    for visit, stop in enumerate(ends):
        start, width, height, was_there, ending = facts[visit]
        size = np.array([width, height, width, height])
        own = boxes[first:stop] * (size / WHOLE)
        seconds = times[first:stop] / 1000
        placed = corners * size[:2]
        begin = 0
        first = stop
        # Someone who is out of sight beyond the edge has gone, and may come again.
        for step in range(len(own)):
            is_last = step == len(own) - 1
            unseen = (
                now - start - seconds[step] if is_last else seconds[step + 1] - seconds[step] - 2 * _ROUNDING
            )
            has_left = unseen >= EXIT_SECONDS and _outside(own[step], width, height)[0]
            if is_last or has_left:
                how = ending if is_last and not (has_left and ending == OPEN) else 0
                part = slice(begin, step + 1)
                from_start = bool(was_there) and not begin
                if len(corners) == 2:
                    found = _at_line(placed, own[part], seconds[part], width, height, from_start, how)
                else:
                    found = _in_zone(placed, own[part], seconds[part], from_start, how)
                for time, kind, length in found:
                    events.append((start + time, ids[visit], kind, length))
                begin = step + 1
    return events


@njit(cache=True)
def _at_line(
    line: np.ndarray,
    boxes: np.ndarray,
    times: np.ndarray,
    width: float,
    height: float,
    was_there: bool,
    ending: float,
) -> list[tuple[float, int, float]]:
    events = [(0.0, 0, 0.0)][:0]
    x1, y1 = line[0]
    x2, y2 = line[1]
    is_beyond, x, y = _outside(boxes[0], width, height)
    x, y = (x, y) if is_beyond and not was_there else ((boxes[0, 0] + boxes[0, 2]) / 2, boxes[0, 3])
    before = _side(x1, y1, x2, y2, x, y)
    is_inside = before > 0
    was_clear = abs(before) > _margin(boxes[0])
    crossed = -1.0
    leaves, last_x, last_y = _outside(boxes[-1], width, height)
    for step in range(len(boxes) + (leaves and ending not in (CUT_SHORT, OPEN))):
        box = boxes[min(step, len(boxes) - 1)]
        time = times[min(step, len(boxes) - 1)]
        new_x, new_y = ((box[0] + box[2]) / 2, box[3]) if step < len(boxes) else (last_x, last_y)
        depth = _side(x1, y1, x2, y2, new_x, new_y)
        if (before > 0) != (depth > 0):
            is_between = _side(x, y, new_x, new_y, x1, y1) * _side(x, y, new_x, new_y, x2, y2) <= 0
            crossed = time if (depth > 0) != is_inside and is_between else -1.0
        is_clear = abs(depth) > _margin(box)
        if is_clear or (was_clear and crossed >= 0 and time - crossed >= PATIENCE):
            if crossed >= 0:
                events.append((crossed, OUT if is_inside else IN, 0.0))
            is_inside = depth > 0
            was_clear = is_clear
            crossed = -1.0
        x = new_x
        y = new_y
        before = depth
    if was_clear and crossed >= 0 and ending != OPEN:
        events.append((crossed, OUT if is_inside else IN, 0.0))
    return events


@njit(cache=True)
def _in_zone(
    zone: np.ndarray, boxes: np.ndarray, times: np.ndarray, was_there: bool, ending: float
) -> list[tuple[float, int, float]]:
    events = [(0.0, 0, 0.0)][:0]
    first = -1
    latest = -1
    is_entered = False
    for step, box in enumerate(boxes):
        depth = _depth(zone, (box[0] + box[2]) / 2, box[3]) / _margin(box)
        if depth >= 0:
            first = step if first < 0 else first
            latest = step
            seconds = times[step] - times[first]
            is_entered |= seconds >= PATIENCE or (seconds > 0 and depth >= 0.5)
        has_left = depth < -1 and first >= 0 and times[step] - times[latest] >= PATIENCE
        if has_left or step == len(boxes) - 1:
            if is_entered:
                is_cut = (was_there and not first) or (ending == CUT_SHORT and latest == len(boxes) - 1)
                kind = OPEN_STAY if ending == OPEN and not has_left else CUT_STAY if is_cut else STAY
                events.append((times[first], kind, times[latest] - times[first]))
            first = -1
            is_entered = False
    return events


@njit(cache=True, inline="always")
def _margin(box: np.ndarray) -> float:
    return MARGIN * max(box[3] - box[1], 1)


@njit(cache=True, inline="always")
def _side(x1: float, y1: float, x2: float, y2: float, x: float, y: float) -> float:
    return ((x2 - x1) * (y - y1) - (y2 - y1) * (x - x1)) / max(
        np.sqrt((x2 - x1) ** 2 + (y2 - y1) ** 2), 1e-12
    )


@njit(cache=True)
def _outside(box: np.ndarray, width: float, height: float) -> tuple[bool, float, float]:
    """Whether a box is at the picture's edge, and the nearest place for its feet that is well out of
    sight.
    """
    tall = box[3] - box[1]
    room = min(box[0], width - box[2], height - box[3])
    if room == box[0]:
        return room <= AT_EDGE * tall, -tall, box[3]
    if room == height - box[3]:
        return room <= AT_EDGE * tall, (box[0] + box[2]) / 2, height + tall
    return room <= AT_EDGE * tall, width + tall, box[3]


@njit(cache=True)
def _depth(zone: np.ndarray, x: float, y: float) -> float:
    nearest = np.inf
    is_inside = False
    for corner in range(len(zone)):
        ax = zone[corner - 1, 0] - x
        ay = zone[corner - 1, 1] - y
        bx = zone[corner, 0] - x
        by = zone[corner, 1] - y
        squared_length = max((bx - ax) ** 2 + (by - ay) ** 2, 1e-12)
        along = min(max(-(ax * (bx - ax) + ay * (by - ay)) / squared_length, 0), 1)
        nearest = min(nearest, (ax + along * (bx - ax)) ** 2 + (ay + along * (by - ay)) ** 2)
        is_inside ^= (ay > 0) != (by > 0) and (ax * by - ay * bx > 0) == (by > 0)
    return np.sqrt(nearest) if is_inside or nearest < 1e-12 else -np.sqrt(nearest)
