"""The one rule for events: when a track has crossed a line, entered a zone or left it.

The rule is a state machine for one track at one mark. A person is where their feet are, and the feet must be
clear of a mark by a margin, or beyond it for a while, so that someone who lingers on it makes one event.

`counter.py` steps the machine frame by frame, as Python. `replay` runs it over a year of stored paths,
compiled by Numba. So the functions here use only numbers, tuples and arrays, and they stay in one file, since
Numba renews its cache only when the file of the outermost function changes. Distances are in pixels.
"""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

#: Feet within this share of a person's height from a mark's outline are on it.
MARGIN = 0.12
#: Someone who is on a zone's outline has entered after this many seconds inside, and someone on a line has
#: crossed after as many beyond it, if they have come a margin's way. Someone clear of a zone has left after
#: as many outside, which forgives a box that loses its legs for a moment. It is not 0.6, where a frame falls
#: and rounding would decide.
PATIENCE = 0.598
#: Someone who turns up or vanishes within this many heights of the picture's edge has passed that edge.
AT_EDGE = 0.15
#: Someone who vanishes there has left after this many seconds. Elsewhere they may only be hidden.
EXIT_SECONDS = 1
#: The time between two frames counts for at most this many seconds out of sight. Nobody looked in the rest of
#: it, as when a stream stalls or there is a hole between two recordings.
LONGEST_STEP = 0.5
#: Whoever is seen within this many seconds of the footage's start or end was there before it, or stays on.
BORDER_SECONDS = 0.5

#: Feet that are this many margins inside a zone have entered it by their second frame there.
_WELL_INSIDE = 0.5
#: A point within this many pixels of a polygon's outline is on it.
_ON_OUTLINE = 1e-6
#: The times of a stored path are rounded to this many seconds.
STORED_ROUNDING = 1e-3

Point = tuple[float, float]
Box = tuple[float, float, float, float]
Segment = tuple[Point, Point]
#: The x or the y of each corner of a mark.
Coordinates = Sequence[float] | np.ndarray

_Function = TypeVar("_Function", bound=Callable[..., Any])
_COMPILABLE: list[Callable[..., Any]] = []


def _compilable(function: _Function) -> _Function:
    """List a function as one that `replay` compiles. It stays plain Python for every other caller."""
    _COMPILABLE.append(function)
    return function


class EventKind(IntEnum):
    """What a track did at a mark. Logbooks store these numbers."""

    NONE = -1
    IN = 0  #: it crossed a line inwards
    OUT = 1  #: it crossed a line outwards
    STAY = 2  #: it left a zone, after a stay that was seen whole
    CUT_STAY = 3  #: it left a zone, but the stay began before the footage or lasted beyond it
    OPEN_STAY = 4  #: it entered a zone, and is still there


class Ending(IntEnum):
    """How a path ends. Logbooks store these numbers."""

    WENT = 0  #: the person went out of sight
    CUT_SHORT = 1  #: the footage ended while they were in view
    OPEN = 2  #: they may be seen again


class Step(NamedTuple):
    """One person's box in one frame, `time` seconds into the footage."""

    frame: int
    time: float
    xyxy: Box


class Stay(NamedTuple):
    """A track's state at a zone: its stay from the `first` step inside to the `latest`."""

    is_open: bool  #: the feet have been inside, and have not left since
    is_entered: bool  #: the stay is certain, and long enough to count
    began_unseen: bool  #: the person was inside when the footage began
    first: Step
    latest: Step


class Passage(NamedTuple):
    """A track's state at a line."""

    feet: Point  #: where the feet were last
    is_inside: bool  #: the side on which the person is counted
    reach: float  #: the furthest that they have been from the line on that side, in margins
    has_crossed: bool  #: they have since gone through the line, and that is not yet certain
    crossing: Step  #: the first step beyond the line, in the latest crossing


# Zones


@_compilable
def no_stay(step: Step) -> Stay:
    """The state at a zone of a track that is about to take its first `step`."""
    return Stay(False, False, False, step, step)


@_compilable
def step_at_zone(
    stay: Stay, xs: Coordinates, ys: Coordinates, step: Step, dwell: float, was_there: bool
) -> tuple[Stay, EventKind]:
    """Advance a track by one step at a zone. Returns the new state, and the event that this made certain.

    A stay of under `dwell` seconds is no entry. `was_there` is true for the first step of someone who was in
    view when the footage began.
    """
    feet = feet_of(step.xyxy)
    if not stay.is_open and not is_in_bounds(xs, ys, feet):
        return stay, EventKind.NONE
    margins_inside = depth_in_polygon(xs, ys, feet) / _margin(step.xyxy)
    if margins_inside < 0:
        if margins_inside < -1 and step.time - stay.latest.time >= PATIENCE:
            return end_at_zone(stay, step, False)
        return stay, EventKind.NONE

    if not stay.is_open:
        stay = Stay(True, False, was_there, step, step)
    seconds = step.time - stay.first.time
    is_certain = seconds >= PATIENCE or (seconds > 0 and margins_inside >= _WELL_INSIDE)
    enters = not stay.is_entered and is_certain and seconds >= dwell
    stay = Stay(True, stay.is_entered or enters, stay.began_unseen, stay.first, step)
    return stay, EventKind.OPEN_STAY if enters else EventKind.NONE


@_compilable
def end_at_zone(stay: Stay, last: Step, is_cut_short: bool) -> tuple[Stay, EventKind]:
    """Close a track's stay, if it has one. `is_cut_short` says that the footage ended at its `last` step."""
    closed = Stay(False, False, False, stay.first, stay.latest)
    if not stay.is_entered:
        return closed, EventKind.NONE
    ended_unseen = is_cut_short and stay.latest.time == last.time
    if stay.began_unseen or ended_unseen:
        return closed, EventKind.CUT_STAY
    return closed, EventKind.STAY


# Lines


@_compilable
def begin_at_line(line: Segment, first: Step, size: Point, was_there: bool) -> Passage:
    """The state at a line of a track that is about to take its `first` step, in a picture of `size`.

    Someone who turns up at the picture's edge has come from beyond it, unless `was_there` is true.
    """
    feet = feet_of(first.xyxy)
    if not was_there and is_at_edge(first.xyxy, size):
        feet = _beyond_edge(first.xyxy, size)
    depth = depth_beyond_line(line, feet)
    return Passage(feet, depth > 0, abs(depth) / _margin(first.xyxy), False, first)


@_compilable
def step_at_line(passage: Passage, line: Segment, feet: Point, step: Step) -> tuple[Passage, EventKind]:
    """Move a track's feet on at a line. Returns the new state, and the event that this made certain."""
    depth = depth_beyond_line(line, feet)
    is_inside = depth > 0
    has_crossed = passage.has_crossed
    crossing = passage.crossing
    if is_inside != (_cross_product(line, passage.feet) > 0):
        has_crossed = is_inside != passage.is_inside and passes_between(line, passage.feet, feet)
        crossing = step

    margins = abs(depth) / _margin(step.xyxy)
    if not has_crossed:  # they are on their own side, or have gone round an end of the line
        reach = max(passage.reach, margins) if is_inside == passage.is_inside else margins
        return Passage(feet, is_inside, reach, False, crossing), EventKind.NONE
    has_stayed = passage.reach + margins > 1 and step.time - crossing.time >= PATIENCE
    if margins > 1 or has_stayed:
        return Passage(feet, is_inside, margins, False, crossing), _direction(passage)
    return Passage(feet, passage.is_inside, passage.reach, True, crossing), EventKind.NONE


@_compilable
def end_at_line(
    passage: Passage, line: Segment, last: Step, size: Point, is_cut_short: bool
) -> tuple[Passage, EventKind]:
    """Settle a track's doubtful crossing after its `last` step, in a picture of `size`.

    Someone who vanishes at the picture's edge has gone beyond it, unless the footage `is_cut_short`.
    """
    kind = EventKind.NONE
    if not is_cut_short and is_at_edge(last.xyxy, size):
        passage, kind = step_at_line(passage, line, _beyond_edge(last.xyxy, size), last)
    margins = abs(depth_beyond_line(line, passage.feet)) / _margin(last.xyxy)
    if passage.has_crossed and passage.reach + margins > 1:
        kind = _direction(passage)
    return passage, kind


@_compilable
def _direction(passage: Passage) -> EventKind:
    return EventKind.OUT if passage.is_inside else EventKind.IN


# The picture's edge


@_compilable
def has_left(last: Step, size: Point, unseen_seconds: float) -> bool:
    """Whether someone has left the picture, who has been out of sight since their `last` step."""
    return unseen_seconds >= EXIT_SECONDS and is_at_edge(last.xyxy, size)


@_compilable
def is_at_edge(box: Box, size: Point) -> bool:
    """Whether a box is at the left, the right or the bottom of a picture of `size`, a width and a height."""
    left, top, right, bottom = box
    return min(left, size[0] - right, size[1] - bottom) <= AT_EDGE * (bottom - top)


@_compilable
def _beyond_edge(box: Box, size: Point) -> Point:
    """The nearest place for a box's feet that is one height out of sight."""
    left, top, right, bottom = box
    x, y = feet_of(box)
    height = bottom - top
    nearest = min(left, size[0] - right, size[1] - bottom)
    if nearest == left:
        return -height, y
    if nearest == size[1] - bottom:
        return x, size[1] + height
    return size[0] + height, y


# Geometry


@_compilable
def feet_of(box: Box) -> Point:
    """The middle of a box's bottom edge."""
    return (box[0] + box[2]) / 2, box[3]


@_compilable
def depth_beyond_line(line: Segment, point: Point) -> float:
    """How far a point is on a line's inner side, which is to the right as seen from the line's first end."""
    (x1, y1), (x2, y2) = line
    return _cross_product(line, point) / max(math.sqrt((x2 - x1) ** 2 + (y2 - y1) ** 2), 1e-12)


@_compilable
def is_in_bounds(xs: Coordinates, ys: Coordinates, point: Point) -> bool:
    """Whether a point is in the upright rectangle around a polygon. It rules most points out quickly."""
    x, y = point
    is_between_sides = min(xs) - _ON_OUTLINE <= x <= max(xs) + _ON_OUTLINE
    return is_between_sides and min(ys) - _ON_OUTLINE <= y <= max(ys) + _ON_OUTLINE


@_compilable
def depth_in_polygon(xs: Coordinates, ys: Coordinates, point: Point) -> float:
    """How far inside a polygon a point is: 0 on the outline, and negative outside."""
    least_squared = math.inf
    is_inside = False
    for corner in range(len(xs)):
        # The edge runs from a to b, with the point at the origin.
        ax = xs[corner - 1] - point[0]
        ay = ys[corner - 1] - point[1]
        bx = xs[corner] - point[0]
        by = ys[corner] - point[1]
        squared_length = max((bx - ax) ** 2 + (by - ay) ** 2, 1e-12)
        along = min(max(-(ax * (bx - ax) + ay * (by - ay)) / squared_length, 0.0), 1.0)
        least_squared = min(least_squared, (ax + along * (bx - ax)) ** 2 + (ay + along * (by - ay)) ** 2)
        if (ay > 0) != (by > 0) and (ax * by - ay * bx > 0) == (by > 0):  # a ray to the right meets it
            is_inside = not is_inside
    distance = math.sqrt(least_squared)
    return distance if is_inside or distance < _ON_OUTLINE else -distance


@_compilable
def _margin(box: Box) -> float:
    return MARGIN * max(box[3] - box[1], 1.0)


@_compilable
def _cross_product(line: Segment, point: Point) -> float:
    (x1, y1), (x2, y2) = line
    return (x2 - x1) * (point[1] - y1) - (y2 - y1) * (point[0] - x1)


@_compilable
def passes_between(line: Segment, before: Point, after: Point) -> bool:
    """Whether a move from one side to the other went through the line, rather than round an end of it."""
    return _cross_product((before, after), line[0]) * _cross_product((before, after), line[1]) <= 0


# Whole paths


class StoredPaths(NamedTuple):
    """The steps of p paths, laid end to end, as n rows."""

    times: np.ndarray  #: (n,) seconds from the path's own start
    boxes: np.ndarray  #: (n, 4) xyxy in shares of the picture
    stops: np.ndarray  #: (p,) the row after each path's last
    sizes: np.ndarray  #: (p, 2) the width and the height of the picture
    was_there: np.ndarray  #: (p,) whether the person was in view when the footage began
    endings: np.ndarray  #: (p,) each an `Ending`
    now: np.ndarray  #: (p,) how far the footage has come, in seconds from the path's start


#: An event of `replay`: the path's place among the paths, an `EventKind`, its start and its seconds.
ReplayedEvent = tuple[int, int, float, float]


def replay(
    corners: np.ndarray, paths: StoredPaths, dwell: float, is_moved: np.ndarray | None = None
) -> list[ReplayedEvent]:
    """The events of many paths at one mark, whose (k, 2) `corners` are in shares of the picture.

    Two corners make a line, and more a zone. A stay that lasts gives an `OPEN_STAY`, and one that has ended
    only its `STAY` or `CUT_STAY`. `is_moved` says at which of the (n,) steps the camera had moved: those are
    left out, as if there were no footage of them.
    """
    xs, ys = np.array(corners, float).T.copy()
    if is_moved is None:
        is_moved = np.zeros(len(paths.times), bool)
    return _compiled_replay()(xs, ys, paths, float(dwell), is_moved)


@cache
def _compiled_replay() -> Callable[..., list[ReplayedEvent]]:
    from numba import njit  # it takes 0.4 s and 100 MB, which tracking does without
    from numba.extending import register_jitable

    for function in _COMPILABLE:
        register_jitable(error_model="numpy", forceinline=True)(function)
    return njit(cache=True, nogil=True, error_model="numpy")(_replay)


def _replay(
    xs: np.ndarray, ys: np.ndarray, paths: StoredPaths, dwell: float, is_moved: np.ndarray
) -> list[ReplayedEvent]:
    """Each path is cut wherever its person left the picture, since they may come again by another way."""
    events = [(0, 0, 0.0, 0.0) for _ in range(0)]  # Numba needs the type of an empty list
    first = 0
    for path in range(len(paths.stops)):
        size = paths.sizes[path, 0], paths.sizes[path, 1]
        stop = paths.stops[path]
        was_there = paths.was_there[path]
        for row in range(first, stop):
            if is_moved[row]:
                first = row + 1
                was_there = True
                continue
            step = _stored_step(paths.times, paths.boxes, row, size)
            if row + 1 < stop:
                unseen_seconds = paths.times[row + 1] - step.time - STORED_ROUNDING
                if has_left(step, size, unseen_seconds):
                    ending = Ending.WENT.value
                elif is_moved[row + 1]:
                    ending = Ending.CUT_SHORT.value
                else:
                    continue
            else:
                ending = paths.endings[path]
                if ending == Ending.OPEN and has_left(step, size, paths.now[path] - step.time):
                    ending = Ending.WENT.value
            rows = range(first, row + 1)
            if len(xs) == 2:
                _replay_at_line(events, xs, ys, paths, path, rows, was_there, ending)
            else:
                _replay_at_zone(events, xs, ys, paths, path, rows, was_there, ending, dwell)
            first = row + 1
            was_there = False
    return events


@_compilable
def _replay_at_line(
    events: list[ReplayedEvent],
    xs: np.ndarray,
    ys: np.ndarray,
    paths: StoredPaths,
    path: int,
    rows: range,
    was_there: bool,
    ending: int,
) -> None:
    """Add to `events` the crossings in some `rows` of a path."""
    size = paths.sizes[path, 0], paths.sizes[path, 1]
    line = (xs[0] * size[0], ys[0] * size[1]), (xs[1] * size[0], ys[1] * size[1])
    step = _stored_step(paths.times, paths.boxes, rows.start, size)
    passage = begin_at_line(line, step, size, was_there)
    for row in rows:
        step = _stored_step(paths.times, paths.boxes, row, size)
        passage, kind = step_at_line(passage, line, feet_of(step.xyxy), step)
        if kind != EventKind.NONE:
            events.append((path, kind.value, passage.crossing.time, 0.0))
    if ending != Ending.OPEN:
        passage, kind = end_at_line(passage, line, step, size, ending == Ending.CUT_SHORT)
        if kind != EventKind.NONE:
            events.append((path, kind.value, passage.crossing.time, 0.0))


@_compilable
def _replay_at_zone(
    events: list[ReplayedEvent],
    xs: np.ndarray,
    ys: np.ndarray,
    paths: StoredPaths,
    path: int,
    rows: range,
    was_there: bool,
    ending: int,
    dwell: float,
) -> None:
    """Add to `events` the stays in some `rows` of a path."""
    size = paths.sizes[path, 0], paths.sizes[path, 1]
    xs = xs * size[0]
    ys = ys * size[1]
    step = _stored_step(paths.times, paths.boxes, rows.start, size)
    stay = no_stay(step)
    for row in rows:
        step = _stored_step(paths.times, paths.boxes, row, size)
        stay, kind = step_at_zone(stay, xs, ys, step, dwell, was_there and row == rows.start)
        if kind in (EventKind.STAY, EventKind.CUT_STAY):
            events.append((path, kind.value, stay.first.time, stay.latest.time - stay.first.time))
    if ending == Ending.OPEN:
        kind = EventKind.OPEN_STAY if stay.is_entered else EventKind.NONE
    else:
        stay, kind = end_at_zone(stay, step, ending == Ending.CUT_SHORT)
    if kind != EventKind.NONE:
        events.append((path, kind.value, stay.first.time, stay.latest.time - stay.first.time))


@_compilable
def _stored_step(times: np.ndarray, boxes: np.ndarray, row: int, size: Point) -> Step:
    width, height = size
    box = boxes[row, 0] * width, boxes[row, 1] * height, boxes[row, 2] * width, boxes[row, 3] * height
    return Step(row, times[row], box)
