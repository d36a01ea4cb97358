"""Deciding who is who: `LiveIds` as the frames come, and `HindsightIds` once the next minutes are known.

Both follow boxes from frame to frame (`following`), which goes wrong where people meet or are hidden, and
then decide which trail continues which by motion and by the colours of clothes (`linking`).
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import heights
from seewhy.people.frames import FrameRecord, Step
from seewhy.people.motion import camera_shift
from seewhy.people.tracking.following import Follower, Observed, Track
from seewhy.people.tracking.linking import LONGEST_GAP, link, link_odds
from seewhy.people.tracking.tracklets import PERSON_EVIDENCE, Tracklet, as_xyxy, colours_in, joined

#: Hindsight reaches over this many seconds of footage at a time, which bounds the memory.
_BATCH_SECONDS = 300
#: A live track that the detector misses keeps its box for this many seconds.
_COASTING_SECONDS = 0.3
#: The camera's own motion is measured on a picture about this many pixels wide.
_SHIFT_WIDTH = 192
_AT_SIDE = 0.15  # heights between a box and the picture's side

#: An id, a box in the tracker's pixels, a score and a class.
_Person = tuple[int, np.ndarray, float, str]


@dataclass(frozen=True, slots=True)
class _CameraMotion:
    """From a frame's pixels to the tracker's: those of the first frame, had the camera kept still."""

    scale: np.ndarray  # (4,), as is the offset
    offset: np.ndarray

    def in_frame(self, xyxy: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return ((xyxy - self.offset) / self.scale).clip(0, size * 2)

    def showing(self, record: FrameRecord, people: Sequence[_Person]) -> FrameRecord:
        ids, boxes, scores, classes = (np.array([each[n] for each in people]) for n in range(4))
        xyxy = self.in_frame(boxes.reshape(-1, 4), record.size)
        found = Detections(xyxy, scores, ids, None if record.detections.class_name is None else classes)
        is_in_view = (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)
        return replace(record, detections=found[is_in_view], untracked=record.detections)


class _Ids:
    """One unbroken stretch of footage, from its `first` sighting. New ids are taken from `numbers`."""

    _cutting: bool

    def __init__(self, first: FrameRecord, threshold: float, numbers: Iterator[int]) -> None:
        self._follower = Follower(threshold, self._cutting, first.seconds)
        self._numbers = numbers
        self._first_size = first.size
        self._view = _CameraMotion(np.ones(4), np.zeros(4))
        self._grey = np.empty((0, 0), np.uint8)
        self._is_panning = False
        self._observed: tuple[Detections, Observed] | None = None

    def _follow(self, record: FrameRecord, is_opening: bool) -> None:
        if not record.is_detection_frame:
            if self._is_panning:
                self._look_round(record)
            return
        # The very same boxes come again while nothing moves.
        if self._observed is None or self._observed[0] is not record.detections:
            self._look_round(record)
            self._observed = record.detections, self._observe(record)
        self._follower.update(record.frame or 0, record.seconds, self._observed[1], is_opening)

    def _look_round(self, record: FrameRecord) -> None:
        """Allow for the picture's size, and for how far the camera has moved."""
        scale = np.tile(np.divide(self._first_size, record.size), 2)
        shift = np.zeros(2)
        if record.picture is not None:
            step = max(1, record.size[0] // _SHIFT_WIDTH)
            earlier = self._grey
            self._grey = record.picture.grey(step)
            shift = camera_shift(earlier, self._grey) * step
        self._view = _CameraMotion(scale, self._view.offset - np.tile(shift, 2) * scale)
        self._is_panning = bool(shift.any())

    def _observe(self, record: FrameRecord) -> Observed:
        found = record.detections
        view = self._view
        margin = _AT_SIDE * heights(found.xyxy)
        is_at_side = (found.xyxy[:, 0] < margin) | (found.xyxy[:, 2] > record.size[0] - margin)
        colours = colours_in(record.picture, found.xyxy)
        return Observed(
            found.xyxy * view.scale + view.offset, found.confidence, found.classes, colours, is_at_side
        )


class LiveIds(_Ids):
    """A track gets an id once it has proved to be a person: that of someone lost nearby, or a new one."""

    _cutting = False

    def __init__(self, first: FrameRecord, threshold: float, numbers: Iterator[int]) -> None:
        super().__init__(first, threshold, numbers)
        self._people: dict[int, Track] = {}

    def add(self, record: FrameRecord, is_opening: bool) -> list[FrameRecord]:
        self._follow(record, is_opening)
        follower = self._follower
        people = self._people
        time = record.seconds
        lead_in = {}
        for track in follower.tracks[:]:
            if track.tracklet.evidence >= PERSON_EVIDENCE and track not in people.values():
                number = self._lost_as(track) or next(self._numbers)
                if number in people:
                    follower.forget(people[number])
                people[number] = track
                lead_in[number] = self._steps(track.tracklet, record.size)[:-1]
            track.tracklet.trim(time - LONGEST_GAP)
        gone = tuple(number for number, track in people.items() if time - track.seen > LONGEST_GAP)
        for number in gone:
            del people[number]
        shown = [
            (number, follower.box_of(track, time), track.tracklet.rows[-1].score, track.tracklet.class_name)
            for number, track in people.items()
            if follower.time - track.seen <= _COASTING_SECONDS and track in follower.tracks
        ]
        return [replace(self._view.showing(record, shown), lead_in=lead_in, gone=gone)]

    def finish(self) -> list[FrameRecord]:
        return []

    def _lost_as(self, track: Track) -> int | None:
        """The id of the lost person whom a new track most likely continues, if any."""
        if not self._people:
            return None
        odds = link_odds([each.tracklet.end() for each in self._people.values()], [track.tracklet.start()])[
            :, 0
        ]
        return list(self._people)[odds.argmax()] if odds.max() > 0 else None

    def _steps(self, tracklet: Tracklet, size: tuple[int, int]) -> list[Step]:
        boxes = self._view.in_frame(
            as_xyxy(tracklet.path(np.array([row.time for row in tracklet.rows]))[0]), size
        )
        return [
            Step(row.frame, row.time, box) for row, box in zip(tracklet.rows, boxes.tolist(), strict=True)
        ]


class HindsightIds(_Ids):
    """Link trails by what came before and after, fill in where people were hidden, and smooth their paths."""

    _cutting = True

    def __init__(self, first: FrameRecord, threshold: float, numbers: Iterator[int]) -> None:
        super().__init__(first, threshold, numbers)
        self._waiting: list[tuple[FrameRecord, _CameraMotion]] = []

    def add(self, record: FrameRecord, is_opening: bool) -> list[FrameRecord]:
        """The sightings that are settled by now, without their pictures."""
        self._follow(record, is_opening)
        self._waiting.append((replace(record, picture=None), self._view))
        if record.seconds - self._waiting[0][0].seconds <= _BATCH_SECONDS:
            return []
        horizon = record.seconds - 2 * LONGEST_GAP  # what comes later can change nothing before this
        settled = self._settle(sum(each.seconds <= horizon for each, _ in self._waiting))
        self._follower.forget_before(horizon - 2 * LONGEST_GAP)
        return settled

    def finish(self) -> list[FrameRecord]:
        return self._settle(len(self._waiting))

    def _settle(self, done: int) -> list[FrameRecord]:
        """The first `done` frames, with their people. Trails remember their id, for the next batch."""
        tracklets = self._follower.tracklets
        times = np.array([each.seconds for each, _ in self._waiting])
        people: dict[int, list[_Person]] = defaultdict(list)
        looks = [
            *(index for index, (each, _) in enumerate(self._waiting) if each.is_detection_frame),
            len(times),
        ]
        done = looks[bisect_left(looks, done)]  # a look stays with the frames that are predicted from it
        gone = defaultdict(list)
        taken = set()
        earlier = {tracklet.person for tracklet in tracklets if tracklet.person and tracklet.last >= times[0]}
        for chain in link(tracklets):
            whole = joined(chain)
            known = [
                tracklet.person for tracklet in chain if tracklet.person and tracklet.person not in taken
            ]
            first = bisect_left(times, whole.first)
            stop = bisect_right(times, whole.last)
            if first >= min(stop, done) or not (known or whole.evidence >= PERSON_EVIDENCE):
                continue
            taken.add(number := known[0] if known else next(self._numbers))
            for tracklet in chain:
                tracklet.person = number
            seen, stop = stop, looks[bisect_left(looks, stop)]  # they stay until a look finds them gone
            boxes, scores = whole.path(times[first:seen], stop - seen)
            for index, box, score in zip(range(first, done), as_xyxy(boxes), scores, strict=False):
                people[index].append((number, box, score, whole.class_name))
            if times[-1] - times[stop - 1] > _COASTING_SECONDS:  # or else the end cuts them short
                gone[stop - 1].append(number)
        gone[0] += earlier - taken
        settled = self._waiting[:done]
        self._waiting = self._waiting[done:]
        return [
            replace(view.showing(record, people[index]), gone=tuple(gone[index]))
            for index, (record, view) in enumerate(settled)
        ]
