"""The plain twin of the rule for events: written apart from it, with objects and NumPy, for whole runs."""

from dataclasses import dataclass, field

import numpy as np

from seewhy.people.events.rule import AT_EDGE, BORDER_SECONDS, EXIT_SECONDS, MARGIN, PATIENCE, Step
from seewhy.people.frames import Gap


def plain_events(results, dwell=0):
    """The lines of `--events` for some tracked frames of one size, and the gap that ends them."""
    events = []
    people = {}
    start = frame = None
    for result in results:
        if isinstance(result, Gap):
            for person in people.values():
                if person.last:
                    events += person.goes(frame, frame.seconds - person.last.time <= BORDER_SECONDS)
            people = {}
            start = None
            continue
        frame = result
        start = frame.seconds if start is None else start
        for move in frame.moves:
            person = people.setdefault(move.track, Person(move.track))
            for step in move.steps:
                if person.last is None or step.time > person.last.time:
                    events += person.steps(frame, step, dwell, step.time - start <= BORDER_SECONDS)
        for number, person in people.items():
            if person.last:
                is_out = frame.seconds - person.last.time >= EXIT_SECONDS and outside(person.last, frame.size)
                if number in frame.gone or is_out:
                    events += person.goes(frame, False)
    return events


@dataclass
class Stay:
    first: Step
    latest: Step
    is_cut_short: bool
    is_entered: bool = False


@dataclass
class Passage:
    is_inside: bool
    reach: float
    crossed: Step | None = None


@dataclass
class Person:
    number: int
    last: Step | None = None
    stays: dict = field(default_factory=dict)
    passages: dict = field(default_factory=dict)

    def steps(self, frame, now, dwell, was_there):
        for zone in frame.marks.zones:
            yield from self.at_zone(zone, now, dwell, was_there and self.last is None)
        if self.last is None:
            before = (None if was_there else outside(now, frame.size)) or feet(now)
            for line in frame.marks.lines:
                depth = line_depth(line.corners, before)
                self.passages[line.name] = Passage(depth > 0, abs(depth) / margin(now))
        else:
            before = feet(self.last)
        self.last = now
        for line in frame.marks.lines:
            yield from self.at_line(line, before, feet(now), now)

    def goes(self, frame, is_cut_short):
        beyond = None if is_cut_short else outside(self.last, frame.size)
        for line in frame.marks.lines:
            if beyond:
                yield from self.at_line(line, feet(self.last), beyond, self.last)
            depth = line_depth(line.corners, beyond or feet(self.last))
            if self.passages[line.name].reach + abs(depth) / margin(self.last) > 1:
                yield from self.cross(line)
        for name in list(self.stays):
            yield from self.leave(name, is_cut_short and self.stays[name].latest is self.last)
        self.last = None

    def at_zone(self, zone, now, dwell, was_there):
        depth = zone_depth(zone.corners, feet(now)) / margin(now)
        if depth >= 0:
            stay = self.stays.setdefault(zone.name, Stay(now, now, was_there))
            stay.latest = now
            seconds = now.time - stay.first.time
            is_sure = seconds >= PATIENCE or (seconds > 0 and depth >= 0.5)
            if not stay.is_entered and is_sure and seconds >= dwell:
                stay.is_entered = True
                yield self.event("enter", zone.name, stay.first)
        elif (
            depth < -1
            and zone.name in self.stays
            and now.time - self.stays[zone.name].latest.time >= PATIENCE
        ):
            yield from self.leave(zone.name, False)

    def at_line(self, line, before, after, now):
        passage = self.passages[line.name]
        depth = line_depth(line.corners, after)
        if (line_depth(line.corners, before) > 0) != (depth > 0):
            ends = [line_depth((before, after), end) for end in line.corners]
            is_through = (depth > 0) != passage.is_inside and ends[0] * ends[1] <= 0
            passage.crossed = now if is_through else None
        away = abs(depth) / margin(now)
        if passage.crossed:
            is_sure = away > 1 or (passage.reach + away > 1 and now.time - passage.crossed.time >= PATIENCE)
            if is_sure:
                yield from self.cross(line)
                self.passages[line.name] = Passage(depth > 0, away)
        elif (depth > 0) != passage.is_inside or away > passage.reach:
            self.passages[line.name] = Passage(depth > 0, away)

    def cross(self, line):
        passage = self.passages[line.name]
        if passage.crossed:
            way = {
                "direction": "out" if passage.is_inside else "in",
                "heading": line.heading(not passage.is_inside),
            }
            yield self.event("cross", line.name, passage.crossed) | way

    def leave(self, name, is_cut_short):
        stay = self.stays.pop(name)
        if stay.is_entered:
            event = self.event("leave", name, stay.latest)
            event["seconds"] = round(stay.latest.time - stay.first.time, 3)
            if is_cut_short or stay.is_cut_short:
                event["cut_short"] = True
            yield event

    def event(self, kind, name, step):
        return {"event": kind, "id": self.number, "name": name, "frame": step.frame, "time": step.time}


def feet(step):
    return (step.xyxy[0] + step.xyxy[2]) / 2, step.xyxy[3]


def margin(step):
    return MARGIN * max(step.xyxy[3] - step.xyxy[1], 1)


def outside(step, size):
    """For a box at the picture's edge, the nearest place for its feet that is well out of sight."""
    x1, y1, x2, y2 = step.xyxy
    x, y = feet(step)
    height = y2 - y1
    room, point = min(
        (x1, (-height, y)), (size[0] - x2, (size[0] + height, y)), (size[1] - y2, (x, size[1] + height))
    )
    return point if room <= AT_EDGE * height else None


def line_depth(ends, point):
    along = np.subtract(ends[1], ends[0])
    return float(np.dot((-along[1], along[0]), np.subtract(point, ends[0])) / np.linalg.norm(along))


def zone_depth(corners, point):
    """The distance to the outline, which is positive where the outline winds round the point."""
    a = np.subtract(corners, point)
    b = np.roll(a, -1, axis=0)
    along = (-(a * (b - a)).sum(1) / ((b - a) ** 2).sum(1)).clip(0, 1)
    distance = np.linalg.norm(a + along[:, None] * (b - a), axis=1).min().round(6)
    turns = np.arctan2(a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0], (a * b).sum(1)).sum() / (2 * np.pi)
    return distance if round(turns) % 2 else -distance
