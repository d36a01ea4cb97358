"""The tracker: from any detector's boxes to ids, and to events at zones and lines."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, Any

from seewhy.boxes.detections import Detections
from seewhy.media.frames import Frame
from seewhy.media.images import ImageSource, load_image
from seewhy.media.live import Outage
from seewhy.people.background.home import HomeView
from seewhy.people.detectors.base import FOREIGN_THRESHOLD, LEAST_MIN_HEIGHT, check_threshold
from seewhy.people.events.counter import EventCounter
from seewhy.people.events.event import Event
from seewhy.people.footage.timeline import Timeline
from seewhy.people.frames import DetectedFrame, Gap, Tracked, TrackedFrame
from seewhy.people.marks import GivenMarks, Marks, Size
from seewhy.people.tracking.following import WEAKEST
from seewhy.people.tracking.identities import HindsightIds, Identified, LiveIds
from seewhy.people.tracking.unexplained import UnknownIds
from seewhy.people.tracking.unknown_size import EdgeGuard
from seewhy.runtime.errors import SeewhyError

if TYPE_CHECKING:
    import supervision

#: A picture of unknown size is taken to be so large that no box is near its right or its bottom edge.
_UNKNOWN_SIZE = (10**6, 10**6)


def check_dwell(dwell: float) -> None:
    """Refuse a shortest stay that is no number of seconds."""
    if not 0 <= dwell < math.inf:
        raise SeewhyError(f"dwell is {dwell}; it must be a number of seconds")


@dataclass(frozen=True)
class _Run:
    """The state of one unbroken run of frames. No track outlasts it."""

    ids: LiveIds | HindsightIds
    counter: EventCounter
    unknown_ids: UnknownIds
    unknown_counter: EventCounter


class Tracker:
    """Gives ids to the boxes of one video, and tells who entered, left and crossed.

    `zones` and `lines` give points by name, in pixels or in shares of the picture. Shares, and a line at the
    picture's edge, need the pictures or their `size` as (width, height), and raise an error without. A stay
    of under `dwell` seconds does not count. A box starts a track from a score of `threshold`, and weaker ones
    down to `weakest` continue one. `rate` is in frames a second. `min_height` is the detector's: a mark that
    nobody so tall can stand on is refused.

    Marks count only while the pictures show the view that the first one did. A `home` that is given holds
    that view in its place, and is watched even if there are no marks.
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
        home: HomeView | None = None,
    ) -> None:
        check_threshold(threshold)
        check_dwell(dwell)
        if not 0 < rate < math.inf:
            raise SeewhyError(f"rate is {rate}; it must be a number of frames a second")
        self.rate = rate
        self.threshold = threshold
        self.weakest = WEAKEST * threshold
        self.marks = Marks.parse(zones, lines)
        #: What became certain in the latest `update` or `finish`, each as a line of `--events` gives it.
        self.events: list[dict[str, Any]] = []
        #: How many are in each zone.
        self.occupancy = {zone.name: 0 for zone in self.marks.zones}
        #: How many so far, by a line's name and "in" or "out", or by a zone's name and "enter" or "leave".
        self.counts: Counter[tuple[str, str]] = Counter()
        #: Whether the camera has moved from where the marks were drawn, so that they count nobody.
        self.camera_moved = False
        self._home = HomeView() if home is None and any(self.marks) else home
        self._dwell = dwell
        self._min_height = min_height
        self._size = None if size is None else (int(size[0]), int(size[1]))
        self._first_size: Size | None = None
        self._edge_guard = EdgeGuard(self.marks.lines)
        self._new_ids = count(1)
        self._timeline = Timeline()
        self._run: _Run | None = None
        self._last: DetectedFrame | None = None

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
        index = 0
        earlier = -math.inf
        if self._last is not None:
            index = (self._last.frame or 0) + 1
            earlier = self._last.seconds
        time = round(index / self.rate if time is None else time, 6)
        if not earlier < time < math.inf:
            raise SeewhyError(f"time is {time}, after {earlier}; it must rise from frame to frame")

        shown = None
        if picture is not None:
            shown = Frame(index, time, load_image(picture))
            self._size = shown.size
        if self._size is None and any(mark.is_in_shares for mark in self.marks):
            raise SeewhyError(
                "points in shares need the picture's size; pass the picture, or size=(width, height)"
            )
        if not isinstance(detections, Detections):
            detections = Detections.from_supervision(detections)

        frame = DetectedFrame("", index, time, detections, size=self._size or _UNKNOWN_SIZE, picture=shown)
        results = self._add_frame(frame, hindsight=False)
        self._publish(results)
        tracked = results[-1]
        assert isinstance(tracked, TrackedFrame)  # without hindsight, a frame is answered at once
        if self._size is None:
            self._edge_guard.add(tracked)
        return tracked.detections

    def finish(self) -> list[dict[str, Any]]:
        """End the video: everyone who is in a zone leaves it. Returns the last `events`."""
        self._publish(self._break_off())
        if self._size is None:
            self._edge_guard.finish()
        return self.events

    def follow(self, frames: Iterable[DetectedFrame | Outage], hindsight: bool) -> Iterator[Tracked]:
        """Track a whole video: yield each frame with its tracks, and a `Gap` wherever the footage stops.

        With `hindsight`, the frames come minutes later, and without their pictures.
        """
        for frame in frames:
            if isinstance(frame, Outage):
                results = self._add_outage(frame)
            else:
                results = self._add_frame(frame, hindsight)
            self._publish(results)
            yield from results
        results = self._break_off()
        self._publish(results)
        yield from results

    def _add_frame(self, frame: DetectedFrame, hindsight: bool) -> list[Tracked]:
        """The frames that are settled by this one, after the end of the earlier run if time has jumped."""
        results = self._break_off() if self._timeline.breaks_before(frame.seconds) else []
        if self._first_size is None:
            self._first_size = frame.size
            if frame.size != _UNKNOWN_SIZE:
                self.marks.check(frame.size, self._min_height)
        if self._run is None:
            kind = HindsightIds if hindsight else LiveIds
            ids = kind(frame, self.threshold, self._new_ids)
            self._run = _Run(
                ids,
                EventCounter(frame.seconds, self._dwell),
                UnknownIds(self._new_ids, is_live=not hindsight),
                EventCounter(frame.seconds, self._dwell),
            )
            self._timeline.begin_at(frame.seconds)
        if self._home is not None:
            if self._timeline.stalls_before(frame.seconds):
                self._home.begin_footage()
            frame = self._home.judged(frame)
            self.camera_moved = frame.camera_moved
        self._timeline.add(frame.seconds)
        self._last = frame
        settled = self._run.ids.add(frame, self._timeline.is_opening)
        return results + [self._accounted(each, self._run) for each in settled]

    def _add_outage(self, outage: Outage) -> list[Tracked]:
        if self._run is not None and self._timeline.breaks_before(outage.time + outage.seconds):
            return self._break_off()
        return [Gap(ends_tracks=False, events=(), occupancy=self.occupancy)]

    def _break_off(self) -> list[Tracked]:
        """End the run of frames: those that hindsight still held back, and then the gap."""
        if self._run is None or self._last is None:
            return []
        run = self._run
        self._run = None
        rest = [self._accounted(each, run) for each in run.ids.finish()]
        unknown = [self._counted(each, run.unknown_counter) for each in run.unknown_ids.finish()]
        unknown_gap = _last_gap(run.unknown_counter, self._last)
        return [*rest, replace(_last_gap(run.counter, self._last), unknown=(*unknown, unknown_gap))]

    def _accounted(self, identified: Identified, run: _Run) -> TrackedFrame:
        """A frame with the events of its tracks, and with what else has moved."""
        unknown = [self._counted(each, run.unknown_counter) for each in run.unknown_ids.add(identified)]
        return self._counted(identified, run.counter, tuple(unknown))

    def _counted(
        self, identified: Identified, counter: EventCounter, unknown: tuple[TrackedFrame, ...] = ()
    ) -> TrackedFrame:
        frame = identified.frame
        marks = self.marks.placed(frame.size, self._first_size)
        if frame.camera_moved:
            events = counter.skip(frame.seconds, marks)
        else:
            events = counter.add(frame.seconds, frame.size, marks, identified.moves, identified.gone)
        return TrackedFrame(
            **frame.shared_fields(detections=identified.tracks, marks=marks),
            detected=frame if frame.picture is None else replace(frame, picture=None),
            moves=identified.moves,
            gone=identified.gone,
            events=_dated(events, frame),
            occupancy=counter.occupancy(),
            pending=counter.pending(),
            unknown=unknown,
        )

    def _publish(self, results: list[Tracked]) -> None:
        """Bring `events`, `counts` and `occupancy` up to date."""
        events = [event for result in results for event in result.events]
        self.events = [event.as_json() for event in events]
        self.counts.update((event.mark, event.action) for event in events)
        if results:
            self.occupancy = dict(results[-1].occupancy)


def _last_gap(counter: EventCounter, last: DetectedFrame) -> Gap:
    """End a counter's run after its `last` frame."""
    events = _dated(counter.finish(), last)
    return Gap(ends_tracks=True, events=events, occupancy=counter.occupancy())


def _dated(events: Iterable[Event], frame: DetectedFrame) -> tuple[Event, ...]:
    """The events with their times of day, if `frame` is of a live source."""
    return tuple(replace(event, wall_time=frame.wall_time_at(event.time)) for event in events)
