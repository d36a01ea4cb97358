"""Applying the rule for events to tracks as their frames come.

An event comes with the frame that makes it certain, and is dated back to the moment that it happened.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from seewhy.people.events import rule
from seewhy.people.events.event import Event
from seewhy.people.events.rule import BORDER_SECONDS, LONGEST_STEP, EventKind, Passage, Stay, Step
from seewhy.people.marks import Line, Marks, Size


@dataclass(frozen=True, slots=True)
class TrackSteps:
    """What one frame adds to one track."""

    track: int
    class_name: str | None
    #: The step in this frame. Where a live track has just got its id, the earlier ones come before it.
    steps: Sequence[Step]


class EventCounter:
    """Finds the events in one unbroken run of frames. A stay of under `dwell` seconds is no entry."""

    def __init__(self, start: float, dwell: float = 0) -> None:
        self._start = start
        self._time = start
        self._skipped = -math.inf  # the time of the latest frame that was passed over
        self._dwell = dwell
        self._marks = Marks()
        self._tracks: dict[int, _TrackAtMarks] = {}

    def add(
        self, time: float, size: Size, marks: Marks, moves: Sequence[TrackSteps], gone: Collection[int]
    ) -> list[Event]:
        """Take in one frame, and return the events that it makes certain.

        `marks` are in the pixels of a picture of `size`. The tracks that are `gone` will not be seen again.
        """
        unwatched = max(0, time - self._time - LONGEST_STEP)
        self._time = time
        self._marks = marks
        if not (marks.zones or marks.lines):
            return []
        for track in self._tracks.values():
            track.unwatched += unwatched
        events: list[Event] = []
        for move in moves:
            if move.track not in self._tracks:
                self._tracks[move.track] = _TrackAtMarks(move.track, move.class_name)
            for step in move.steps:
                if step.time <= self._skipped:
                    continue
                was_there = step.time - self._start <= BORDER_SECONDS
                events += self._tracks[move.track].advance(step, size, marks, self._dwell, was_there)
        for number, track in self._tracks.items():
            if number in gone or track.has_left(time):
                events += track.end(marks, is_cut_short=False)
        for number in gone:
            self._tracks.pop(number, None)
        return events

    def skip(self, time: float, marks: Marks) -> list[Event]:
        """Pass over a frame in which the camera has moved. To the marks, the footage ends and begins anew."""
        events = self.finish()
        self._skipped = time
        self._start = time
        self._time = time
        self._marks = marks
        return events

    def finish(self) -> list[Event]:
        """End the footage after the last frame, and return the events of those who were still there."""
        events: list[Event] = []
        for track in self._tracks.values():
            is_in_view = track.last is not None and self._time - track.last.time <= BORDER_SECONDS
            events += track.end(self._marks, is_cut_short=is_in_view)
        self._tracks.clear()
        return events

    def occupancy(self) -> dict[str, int]:
        """How many have entered each zone and not left it, by the zone's name."""
        people = {zone.name: 0 for zone in self._marks.zones}
        for track in self._tracks.values():
            for name, stay in track.stays.items():
                people[name] += stay.is_entered
        return people

    def pending(self) -> frozenset[tuple[int, int]]:
        """The pairs of a track's id and a frame to which a later event may yet be dated."""
        return frozenset(
            (number, step.frame) for number, track in self._tracks.items() for step in track.pending_steps()
        )


@dataclass
class _TrackAtMarks:
    """One track's state at every mark, by the mark's name. It has none while it is out of the picture."""

    number: int
    class_name: str | None
    last: Step | None = None
    size: Size = (1, 1)  # of the picture at the last step
    unwatched: float = 0  # the seconds since the last step for which there is no footage
    stays: dict[str, Stay] = field(default_factory=dict)
    passages: dict[str, Passage] = field(default_factory=dict)

    def advance(self, step: Step, size: Size, marks: Marks, dwell: float, was_there: bool) -> Iterator[Event]:
        """Take one step at every mark, and yield the events that this makes certain."""
        if self.last is not None and step.time <= self.last.time:
            return
        is_first = self.last is None
        if is_first:
            self._begin(step, size, marks, was_there)
        elif size != self.size:
            self._rescale(size)
        self.last = step
        self.size = size
        self.unwatched = 0

        for zone in marks.zones:
            stay = self.stays[zone.name]
            stay, kind = rule.step_at_zone(stay, zone.xs, zone.ys, step, dwell, was_there and is_first)
            self.stays[zone.name] = stay
            if kind is not EventKind.NONE:
                yield self._zone_event(kind, zone.name, stay)
        feet = rule.feet_of(step.xyxy)
        for line in marks.lines:
            passage, kind = rule.step_at_line(self.passages[line.name], line.segment, feet, step)
            self.passages[line.name] = passage
            if kind is not EventKind.NONE:
                yield self._line_event(kind, line, passage)

    def has_left(self, now: float) -> bool:
        """Whether the person has gone out by the picture's edge since their last step."""
        if self.last is None:
            return False
        return rule.has_left(self.last, self.size, now - self.last.time - self.unwatched)

    def end(self, marks: Marks, is_cut_short: bool) -> Iterator[Event]:
        """Settle every doubtful crossing, and close every stay, the earliest first."""
        if self.last is None:
            return
        for line in marks.lines:
            passage = self.passages[line.name]
            passage, kind = rule.end_at_line(passage, line.segment, self.last, self.size, is_cut_short)
            if kind is not EventKind.NONE:
                yield self._line_event(kind, line, passage)
        for name in sorted(self.stays, key=lambda name: self.stays[name].first.time):
            stay, kind = rule.end_at_zone(self.stays[name], self.last, is_cut_short)
            if kind is not EventKind.NONE:
                yield self._zone_event(kind, name, stay)
        self.last = None
        self.stays = {}
        self.passages = {}

    def pending_steps(self) -> Iterator[Step]:
        """The steps to which a later event may yet be dated."""
        if self.last is not None:
            yield self.last
        for passage in self.passages.values():
            if passage.has_crossed:
                yield passage.crossing
        for stay in self.stays.values():
            if stay.is_open:
                yield stay.latest if stay.is_entered else stay.first

    def _begin(self, first: Step, size: Size, marks: Marks, was_there: bool) -> None:
        for zone in marks.zones:
            self.stays[zone.name] = rule.no_stay(first)
        for line in marks.lines:
            self.passages[line.name] = rule.begin_at_line(line.segment, first, size, was_there)

    def _rescale(self, size: Size) -> None:
        """Keep the feet in their place in the scene when a stream changes its size."""
        for name, passage in self.passages.items():
            x, y = passage.feet
            feet = x * size[0] / self.size[0], y * size[1] / self.size[1]
            self.passages[name] = passage._replace(feet=feet)

    def _zone_event(self, kind: EventKind, zone: str, stay: Stay) -> Event:
        step = stay.first if kind is EventKind.OPEN_STAY else stay.latest
        return Event(kind, self.number, zone, stay.first.time, step.time, step.frame, self.class_name)

    def _line_event(self, kind: EventKind, line: Line, passage: Passage) -> Event:
        step = passage.crossing
        heading = line.heading(is_inward=kind is EventKind.IN)
        return Event(kind, self.number, line.name, step.time, step.time, step.frame, self.class_name, heading)
