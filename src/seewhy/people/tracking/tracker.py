"""The tracker: from any detector's boxes to ids, and to events at zones and lines."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

from seewhy.boxes.detections import Detections
from seewhy.media.frames import Frame
from seewhy.media.images import ImageSource, load_image
from seewhy.people.detectors.base import FOREIGN_THRESHOLD, LEAST_MIN_HEIGHT, check_threshold
from seewhy.people.frames import Event, FrameRecord, FrameRecords
from seewhy.people.marks import GivenMarks, Marks
from seewhy.people.tracking.counting import EventCounter
from seewhy.people.tracking.following import WEAKEST
from seewhy.people.tracking.identities import HindsightIds, LiveIds
from seewhy.people.tracking.linking import LONGEST_GAP
from seewhy.runtime.errors import SeewhyError

if TYPE_CHECKING:
    import supervision

#: Whoever is there in these first seconds counts without having moved.
_OPENING_SECONDS = 1
#: Footage breaks off where no frame comes for `LONGEST_GAP` seconds, and for so many times the last pause.
_BREAK_PAUSES = 3
_UNKNOWN_SIZE = (10**6, 10**6)  # so that no box is near the right or the bottom edge


class Tracker:
    """Gives ids to the boxes of one video, and tells who entered, left and crossed.

    `zones` and `lines` give points by name, in pixels or in shares of the picture. Shares need the pictures,
    or their `size` as (width, height). A stay of under `dwell` seconds does not count. A box starts a track
    from a score of `threshold`, and weaker ones down to `weakest` continue one. `rate` is in frames a second.
    `min_height` is the detector's: a mark that nobody so tall can stand on is refused.
    """

    def __init__(
        self,
        rate: float = 25,
        *,
        zones: GivenMarks = (),
        lines: GivenMarks = (),
        dwell: float = 0,
        threshold: float = FOREIGN_THRESHOLD,
        size: tuple[int, int] | None = None,
        min_height: float = LEAST_MIN_HEIGHT,
    ) -> None:
        check_threshold(threshold)
        if not 0 < rate < math.inf:
            raise SeewhyError(f"rate is {rate}; it must be a number of frames a second")
        if not 0 <= dwell < math.inf:
            raise SeewhyError(f"dwell is {dwell}; it must be a number of seconds")
        self.rate = rate
        self.threshold = threshold
        self.weakest = WEAKEST * threshold
        self.marks = Marks.parse(zones, lines)
        #: What became certain in the latest `update` or `finish`.
        self.events: list[Event] = []
        #: How many are in each zone.
        self.occupancy = {zone.name: 0 for zone in self.marks.zones}
        #: How many so far, by a line's name and "in" or "out", or by a zone's name and "enter" or "leave".
        self.counts: Counter[tuple[str, str]] = Counter()
        self._size = None if size is None else (int(size[0]), int(size[1]))
        self._min_height = min_height
        self._first_size: tuple[int, int] | None = None
        self._numbers = count(1)
        self._counter = EventCounter(dwell)
        self._ids: LiveIds | HindsightIds | None = None  # of the unbroken stretch that began at `_start`
        self._start = self._pause = 0.0
        self._last: FrameRecord | None = None

    def update(
        self,
        detections: "Detections | supervision.Detections",
        picture: ImageSource | None = None,
        time: float | None = None,
    ) -> Detections:
        """Take the next frame's boxes, and return the tracked ones, with their `tracker_id`.

        With the RGB `picture`, people are also told apart by their colours. `time` is in seconds, for frames
        that do not come at an even `rate`.
        """
        frame = 0 if self._last is None else (self._last.frame or 0) + 1
        earlier = -math.inf if self._last is None else self._last.seconds
        time = round(frame / self.rate if time is None else time, 6)
        if not earlier < time < math.inf:
            raise SeewhyError(f"time is {time}, after {earlier}; it must rise from frame to frame")
        shown = None if picture is None else Frame(frame, time, load_image(picture))
        self._size = shown.size if shown else self._size
        if self._size is None and any(mark.is_in_shares for mark in self.marks):
            raise SeewhyError(
                "marks in shares need the picture's size; pass the picture, or size=(width, height)"
            )
        found = (
            detections[:] if isinstance(detections, Detections) else Detections.from_supervision(detections)
        )
        record = FrameRecord("", frame, time, found, size=self._size or _UNKNOWN_SIZE, picture=shown)
        return self._told(self._add(record, LiveIds))[-1].detections

    def finish(self) -> list[Event]:
        """End the video: everyone who is in a zone leaves it. Returns the last `events`."""
        self._told(self._break_off())
        return self.events

    def follow(self, records: Iterable[FrameRecord], hindsight: bool) -> FrameRecords:
        """`update` and `finish` for the pipeline. With `hindsight`, the answers come minutes later."""
        for record in records:
            yield from self._told(self._add(record, HindsightIds if hindsight else LiveIds))
        yield from self._told(self._break_off())

    def is_opening(self, time: float) -> bool:
        """Whether a frame at this time would be among the first of an unbroken stretch."""
        return self._ids is None or self._is_break(time) or time <= self._start + _OPENING_SECONDS

    def _add(self, record: FrameRecord, kind: type[LiveIds | HindsightIds]) -> list[FrameRecord]:
        time = record.seconds
        ended = self._break_off() if self._is_break(time) else []
        if record.is_gap:
            return ended or [replace(record, occupancy=self.occupancy)]
        if self._first_size is None:
            self._first_size = record.size
            if record.size != _UNKNOWN_SIZE:
                self.marks.check(record.size, self._min_height)
        record = replace(record, marks=self.marks.placed(record.size, self._first_size))
        if self._ids is None:
            self._ids = kind(record, self.threshold, self._numbers)
            self._start = time
        self._pause = time - (self._last or record).seconds
        self._last = record
        return ended + [self._counter.add(each) for each in self._ids.add(record, self.is_opening(time))]

    def _is_break(self, time: float) -> bool:
        return self._last is not None and time - self._last.seconds > max(
            LONGEST_GAP, _BREAK_PAUSES * self._pause
        )

    def _break_off(self) -> list[FrameRecord]:
        if self._ids is None or self._last is None:
            return []
        rest = [self._counter.add(each) for each in self._ids.finish()]
        self._ids = None
        return [*rest, self._counter.add(self._last.gap_after())]

    def _told(self, records: list[FrameRecord]) -> list[FrameRecord]:
        self.events = [event for each in records for event in each.events]
        self.counts.update((each["name"], each.get("direction") or each["event"]) for each in self.events)
        if records:
            self.occupancy = dict(records[-1].occupancy)
        return records
