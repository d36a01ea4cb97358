"""From tracked boxes to events: who entered a zone, left it or crossed a line.

An event comes with the frame that makes it certain, and is dated back to the moment that it happened.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from seewhy.people.frames import Event, FrameRecord, Step
from seewhy.people.marks import Line, Marks, Point

#: Feet within this share of a person's height from a mark's outline are on it.
MARGIN = 0.12
#: Someone who is on a zone's outline has entered after this many seconds inside, and someone on a line has
#: crossed after as many beyond it. Someone clear of a zone has left after as many outside, which forgives a
#: box that loses its legs for a moment. It is not 0.6, where a frame falls and rounding would decide.
PATIENCE = 0.598
#: Someone who turns up or vanishes within this many heights of the picture's edge has passed that edge.
AT_EDGE = 0.15
#: Someone who vanishes there has left after this many seconds. Elsewhere they may only be hidden.
EXIT_SECONDS = 1
#: Whoever is seen within this many seconds of the footage's start or end was there before it, or stays on.
BORDER_SECONDS = 0.5

_Size = tuple[int, int]


class EventCounter:
    """Adds the events and the occupancy to tracked sightings. A stay of under `dwell` seconds is no entry."""

    def __init__(self, dwell: float = 0) -> None:
        self._dwell = dwell
        self._people = dict[int, _Person]()
        self._start: float | None = None  # of the unbroken footage

    def add(self, record: FrameRecord) -> FrameRecord:
        """A sighting that `is_gap` ends the footage, and with it every stay."""
        self._start = record.seconds if self._start is None else self._start
        events = list(self._moves(record, self._start))
        gone = tuple(self._people) if record.is_gap else record.gone
        for number, person in self._people.items():
            if person.last is None:
                continue
            unseen = record.seconds - person.last.time
            if number in gone or (unseen >= EXIT_SECONDS and _outside(person.last, person.size)):
                events += person.goes(record.marks, record.is_gap and unseen <= BORDER_SECONDS)
        self._people = {number: each for number, each in self._people.items() if number not in gone}
        self._start = None if record.is_gap else self._start
        if record.clock is not None:
            events = [event | {"clock": record.clock_at(event["time"])} for event in events]
        people = self._people.values()
        occupancy = {zone.name: sum(each.is_in(zone.name) for each in people) for zone in record.marks.zones}
        pending = frozenset((each.number, frame) for each in people for frame in each.pending_frames())
        return replace(record, events=tuple(events), occupancy=occupancy, pending=pending, gone=gone)

    def _moves(self, record: FrameRecord, start: float) -> Iterator[Event]:
        found = record.detections
        marks = record.marks
        moves = list[tuple[_Person, Step]]()
        for row, (number, box) in enumerate(zip(record.ids, found.xyxy.tolist(), strict=True)):
            if number not in self._people:
                self._people[number] = _Person(
                    number, None if found.class_name is None else str(found.class_name[row])
                )
            steps = [*record.lead_in.get(number, ()), Step(record.frame or 0, record.seconds, box)]
            moves += [(self._people[number], step) for step in steps]
        if not moves or not (marks.zones or marks.lines):
            return
        points = np.array([_feet(step) for _, step in moves])
        depths = [zone.depth(points).tolist() for zone in marks.zones]
        for row, (person, step) in enumerate(moves):
            if person.last is not None and step.time <= person.last.time:
                continue
            was_there = step.time - start <= BORDER_SECONDS
            for zone, depth in zip(marks.zones, depths, strict=True):
                yield from person.at_zone(zone.name, depth[row] / _margin(step), step, self._dwell, was_there)
            yield from person.walks(marks.lines, step, record.size, was_there)


@dataclass
class _Stay:
    """From the first moment inside a zone to the latest. It counts once it `is_entered`."""

    first: Step
    latest: Step
    is_cut_short: bool  # it began before the footage did
    is_entered: bool = False


@dataclass
class _Passage:
    """The side of a line on which someone is counted, and their crossing since, if any."""

    is_inside: bool
    was_clear: bool = False  # of the line, on that side
    crossed: Step | None = None


@dataclass
class _Person:
    number: int
    class_name: str | None
    last: Step | None = None
    size: _Size = (1, 1)  # of the picture at that step
    stays: dict[str, _Stay] = field(default_factory=dict)
    passages: dict[str, _Passage] = field(default_factory=dict)

    def is_in(self, zone: str) -> bool:
        return zone in self.stays and self.stays[zone].is_entered

    def pending_frames(self) -> Iterator[int]:
        steps = [self.last, *(passage.crossed for passage in self.passages.values())]
        steps += [stay.latest if stay.is_entered else stay.first for stay in self.stays.values()]
        return (step.frame for step in steps if step)

    def at_zone(self, zone: str, depth: float, now: Step, dwell: float, was_there: bool) -> Iterator[Event]:
        """`depth` is how far inside the feet are, in margins."""
        if depth >= 0:
            stay = self.stays.setdefault(zone, _Stay(now, now, was_there and self.last is None))
            stay.latest, seconds = now, now.time - stay.first.time
            is_sure = seconds >= PATIENCE or (seconds > 0 and depth >= 0.5)
            if not stay.is_entered and is_sure and seconds >= dwell:
                stay.is_entered = True
                yield self._event("enter", zone, stay.first)
        elif depth < -1 and zone in self.stays and now.time - self.stays[zone].latest.time >= PATIENCE:
            yield from self._leave(zone, False)

    def walks(self, lines: Sequence[Line], now: Step, size: _Size, was_there: bool) -> Iterator[Event]:
        """Take a step past the lines. Someone who turns up at the picture's edge has come from beyond it."""
        if self.last is None:
            before = (None if was_there else _outside(now, size)) or _feet(now)
            for line in lines:
                depth = line.depth(before)
                self.passages[line.name] = _Passage(depth > 0, abs(depth) > _margin(now))
        else:
            x, y = _feet(self.last)
            before = x * size[0] / self.size[0], y * size[1] / self.size[1]
        self.last = now
        self.size = size
        for line in lines:
            yield from self._at_line(line, before, _feet(now), now)

    def goes(self, marks: Marks, is_cut_short: bool) -> Iterator[Event]:
        """Close all that is open. Someone who vanishes at the picture's edge has gone beyond it."""
        assert self.last is not None
        beyond = None if is_cut_short else _outside(self.last, self.size)
        for line in marks.lines:
            if beyond:
                yield from self._at_line(line, _feet(self.last), beyond, self.last)
            if self.passages[line.name].was_clear:
                yield from self._cross(line)
        for zone in list(self.stays):
            yield from self._leave(zone, is_cut_short and self.stays[zone].latest is self.last)
        self.last = None
        self.passages = {}

    def _at_line(self, line: Line, before: Point, after: Point, now: Step) -> Iterator[Event]:
        passage = self.passages[line.name]
        depth = line.depth(after)
        if (line.depth(before) > 0) != (depth > 0):
            is_through = (depth > 0) != passage.is_inside and line.is_between(before, after)
            passage.crossed = now if is_through else None
        is_clear = abs(depth) > _margin(now)
        has_stayed = passage.was_clear and passage.crossed and now.time - passage.crossed.time >= PATIENCE
        if is_clear or has_stayed:
            yield from self._cross(line)
            passage.is_inside = depth > 0
            passage.was_clear = is_clear
            passage.crossed = None

    def _cross(self, line: Line) -> Iterator[Event]:
        if (passage := self.passages[line.name]).crossed:
            is_inward = not passage.is_inside
            way = {"direction": "in" if is_inward else "out", "heading": line.heading(is_inward)}
            yield self._event("cross", line.name, passage.crossed) | way

    def _leave(self, zone: str, is_cut_short: bool) -> Iterator[Event]:
        if (stay := self.stays.pop(zone)).is_entered:
            event = self._event("leave", zone, stay.latest)
            event["seconds"] = round(stay.latest.time - stay.first.time, 3)
            yield event | ({"cut_short": True} if is_cut_short or stay.is_cut_short else {})

    def _event(self, kind: str, name: str, step: Step) -> Event:
        event = {"event": kind, "id": self.number, "name": name, "frame": step.frame, "time": step.time}
        return event if self.class_name is None else event | {"class": self.class_name}


def _feet(step: Step) -> Point:
    return (step.xyxy[0] + step.xyxy[2]) / 2, step.xyxy[3]


def _margin(step: Step) -> float:
    return MARGIN * max(step.xyxy[3] - step.xyxy[1], 1)


def _outside(step: Step, size: _Size) -> Point | None:
    """For a box at the picture's edge, the nearest place for its feet that is well out of sight."""
    x1, y1, x2, y2 = step.xyxy
    x, y = _feet(step)
    height = y2 - y1
    ways_out = [
        (x1, (-height, y)),
        (size[0] - x2, (size[0] + height, y)),
        (size[1] - y2, (x, size[1] + height)),
    ]
    room, point = min(ways_out)
    return point if room <= AT_EDGE * height else None
