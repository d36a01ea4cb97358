"""Deciding who is who: `LiveIds` as the frames come, and `HindsightIds` once the next minutes are known.

Both follow boxes from frame to frame (`following`), which goes wrong where people meet or are hidden, and
then decide which tracklet continues which by motion and by the colours of clothes (`linking`). They work in
*scene coordinates*: the pixels of the first frame, had the camera kept still.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seewhy.boxes.detections import Detections
from seewhy.people.background.movers import are_explained
from seewhy.people.background.shift import camera_shift, grey_step
from seewhy.people.events.counter import TrackSteps
from seewhy.people.events.rule import Step
from seewhy.people.frames import BoxStatus, DetectedFrame
from seewhy.people.marks import Size
from seewhy.people.tracking.colours import colours_in
from seewhy.people.tracking.following import Follower, Observed, Track, edges_at
from seewhy.people.tracking.hidden import with_hidden_ends
from seewhy.people.tracking.linking import LONGEST_GAP, link, link_odds
from seewhy.people.tracking.tracklets import PERSON_EVIDENCE, Tracklet, as_xyxy, joined

#: Hindsight reaches over this many seconds of footage at a time, which bounds the memory.
_BATCH_SECONDS = 300
#: A live track that the detector misses keeps its box for this many seconds.
_COASTING_SECONDS = 0.3


@dataclass(frozen=True, slots=True)
class Identified:
    """A frame whose people have ids."""

    frame: DetectedFrame
    tracks: Detections  #: the boxes of those in view, in the frame's pixels, with their `tracker_id`
    moves: Sequence[TrackSteps]  #: what the frame adds to each of these tracks
    gone: tuple[int, ...]  #: the ids that will not be seen after this frame
    #: The earliest time to which someone who has no id yet may later be traced back, in a live run.
    unproven_since: float = math.inf


class _Person(NamedTuple):
    """Someone in one frame."""

    number: int
    xyxy: np.ndarray  # in scene coordinates
    score: float
    class_name: str
    earlier_steps: Sequence[Step] = ()  # those that were taken before the id was given


@dataclass(frozen=True, slots=True)
class _SceneTransform:
    """From one frame's pixels to scene coordinates: xyxy × `scale` + `offset`, each (4,)."""

    scale: np.ndarray
    offset: np.ndarray

    def to_scene(self, xyxy: np.ndarray) -> np.ndarray:
        return xyxy * self.scale + self.offset

    def to_frame(self, xyxy: np.ndarray, size: Size) -> np.ndarray:
        return ((xyxy - self.offset) / self.scale).clip(0, np.tile(size, 2))


class _Ids:
    """Follows the boxes of one unbroken run of frames, from the `first`. Ids are taken from `new_ids`."""

    def __init__(self, first: DetectedFrame, follower: Follower, new_ids: Iterator[int]) -> None:
        self._follower = follower
        self._new_ids = new_ids
        self._first_size = first.size
        self._transform = _SceneTransform(np.ones(4), np.zeros(4))
        self._grey = np.empty((0, 0), np.uint8)
        self._is_panning = False
        self._observed: Observed | None = None

    def _follow(self, frame: DetectedFrame, is_opening: bool) -> None:
        if frame.status is BoxStatus.STALE:
            if self._is_panning:
                self._follow_camera(frame)
            return
        if frame.status is BoxStatus.FRESH or self._observed is None:
            self._follow_camera(frame)
            self._observed = self._observe(frame)
        self._follower.update(frame.frame or 0, frame.seconds, self._observed, is_opening)

    def _follow_camera(self, frame: DetectedFrame) -> None:
        """Allow for the picture's size, and for how far the camera has moved."""
        scale = np.tile(np.divide(self._first_size, frame.size), 2)
        shift = np.zeros(2)
        if frame.picture is not None:
            step = grey_step(frame.size[0])
            earlier = self._grey
            self._grey = frame.picture.shared_grey(step)
            shift = camera_shift(earlier, self._grey) * step
        self._transform = _SceneTransform(scale, self._transform.offset - np.tile(shift, 2) * scale)
        self._is_panning = bool(shift.any())

    def _observe(self, frame: DetectedFrame) -> Observed:
        found = frame.detections
        edges = edges_at(found.xyxy, frame.size)
        colours = colours_in(frame.picture, found.xyxy)
        xyxy = self._transform.to_scene(found.xyxy)
        return Observed(xyxy, found.confidence, found.classes, colours, edges)


class LiveIds(_Ids):
    """Gives a track an id once it has proved to be a person: that of someone lost nearby, or a new one."""

    def __init__(self, first: DetectedFrame, threshold: float, new_ids: Iterator[int]) -> None:
        super().__init__(first, Follower(threshold, cutting=False, start=first.seconds), new_ids)
        self._people: dict[int, Track] = {}
        self._ended: list[int] = []  # the ids that `end_at` has taken since the last frame

    def add(self, frame: DetectedFrame, is_opening: bool) -> list[Identified]:
        """Take in the next frame, and return it at once with its people."""
        self._follow(frame, is_opening)
        follower = self._follower
        time = frame.seconds
        earlier_steps = {}
        for track in follower.tracks[:]:
            if track.tracklet.evidence >= PERSON_EVIDENCE and track not in self._people.values():
                number = self._give_id(track)
                earlier_steps[number] = self._steps(track.tracklet, frame.size)[:-1]
            track.tracklet.trim(time - LONGEST_GAP)

        gone = tuple(number for number, track in self._people.items() if time - track.seen > LONGEST_GAP)
        for number in gone:
            del self._people[number]
        gone += tuple(self._ended)
        self._ended.clear()

        people = []
        for number, track in self._people.items():
            if follower.time - track.seen <= _COASTING_SECONDS and track in follower.tracks:
                box = follower.box_of(track, time)
                score = track.tracklet.rows[-1].score
                steps = earlier_steps.get(number, ())
                people.append(_Person(number, box, score, track.tracklet.class_name, steps))
        unproven = [track for track in follower.tracks if track not in self._people.values()]
        since = min((track.tracklet.first for track in unproven), default=math.inf)
        return [replace(_identified(frame, self._transform, people, gone), unproven_since=since)]

    def end_at(self, xyxy: np.ndarray) -> None:
        """End for good the tracks that were last seen as the things in some (n, 4) boxes, in pixels."""
        known = self._transform.to_scene(xyxy)

        def is_there(track: Track) -> bool:
            return bool(are_explained(as_xyxy(track.tracklet.boxes_at(np.array([track.seen]))), known)[0])

        self._follower.forget(*filter(is_there, self._follower.tracks))
        for number, track in list(self._people.items()):
            if is_there(track):
                del self._people[number]
                self._ended.append(number)

    def finish(self) -> list[Identified]:
        """The frames that were held back, of which a live run has none."""
        return []

    def _give_id(self, track: Track) -> int:
        """Give a new track the id of the lost person whom it most likely continues, or else a new id."""
        number = None
        if self._people:
            ends = [each.tracklet.end() for each in self._people.values()]
            odds = link_odds(ends, [track.tracklet.start()])[:, 0]
            if odds.max() > 0:
                number = list(self._people)[odds.argmax()]
                self._follower.forget(self._people[number])
        if number is None:
            number = next(self._new_ids)
        self._people[number] = track
        return number

    def _steps(self, tracklet: Tracklet, size: Size) -> list[Step]:
        """A tracklet's smoothed boxes so far, in the pixels of the present frame."""
        centred, _ = tracklet.path(np.array([row.time for row in tracklet.rows]))
        boxes = self._transform.to_frame(as_xyxy(centred), size).tolist()
        return [Step(row.frame, row.time, box) for row, box in zip(tracklet.rows, boxes, strict=True)]


class HindsightIds(_Ids):
    """Links tracklets by what came before and after, fills in where people were hidden, and smooths paths."""

    def __init__(self, first: DetectedFrame, threshold: float, new_ids: Iterator[int]) -> None:
        super().__init__(first, Follower(threshold, cutting=True, start=first.seconds), new_ids)
        self._frames: list[DetectedFrame] = []  # those that are held back
        self._transforms: list[_SceneTransform] = []  # one for each of them
        self._present: set[int] = set()  # the ids that the earlier frames had, and that are not gone

    def add(self, frame: DetectedFrame, is_opening: bool) -> list[Identified]:
        """Take in the next frame, and return those that are settled by now, without their pictures."""
        self._follow(frame, is_opening)
        self._frames.append(replace(frame, picture=None))
        self._transforms.append(self._transform)
        if frame.seconds - self._frames[0].seconds <= _BATCH_SECONDS:
            return []
        horizon = frame.seconds - 2 * LONGEST_GAP  # what comes later can change nothing before this
        settled = self._settle(sum(each.seconds <= horizon for each in self._frames))
        self._follower.forget_before(horizon - 2 * LONGEST_GAP)
        return settled

    def finish(self) -> list[Identified]:
        """Settle and return all the frames that were held back."""
        return self._settle(len(self._frames))

    def _settle(self, count: int) -> list[Identified]:
        """Hand out the first `count` frames with their people. Tracklets keep their id for the next batch."""
        count = self._next_detection(count)  # a detection stays with the frames that are predicted from it
        times = np.array([each.seconds for each in self._frames])
        people_in, gone_after = self._people_by_frame(times, count)
        settled = [
            _identified(self._frames[index], self._transforms[index], people_in[index], gone_after[index])
            for index in range(count)
        ]
        del self._frames[:count]
        del self._transforms[:count]
        return settled

    def _people_by_frame(
        self, times: np.ndarray, count: int
    ) -> tuple[dict[int, list[_Person]], dict[int, list[int]]]:
        """Link the tracklets into people, and give ids to those who appear in the first `count` frames.

        Returns who is in each frame, and the ids that are gone after each, by the frame's place in `times`.
        """
        chains = [chain for chain in link(self._follower.tracklets) if _is_person(chain)]
        wholes = with_hidden_ends([joined(chain) for chain in chains])
        people_in: dict[int, list[_Person]] = defaultdict(list)
        gone_after: dict[int, list[int]] = defaultdict(list)
        taken: set[int] = set()
        for chain, whole in sorted(zip(chains, wholes, strict=True), key=lambda pair: pair[1].first):
            known_ids = [each.person for each in chain if each.person and each.person not in taken]
            first = bisect_left(times, whole.first)
            unseen_from = bisect_right(times, whole.last)
            if first >= min(unseen_from, count):
                continue
            number = known_ids[0] if known_ids else next(self._new_ids)
            taken.add(number)
            for tracklet in chain:
                tracklet.person = number

            stop = self._next_detection(unseen_from)  # they stay until a detection finds them gone
            boxes, scores = whole.path(times[first:unseen_from], stop - unseen_from)
            for index, box, score in zip(range(first, count), as_xyxy(boxes), scores, strict=False):
                people_in[index].append(_Person(number, box, score, whole.class_name))
            if times[-1] - times[stop - 1] > _COASTING_SECONDS:  # or else the end cuts them short
                gone_after[stop - 1].append(number)
        gone_after[0] += self._present - taken
        self._present = taken.difference(*(gone_after[index] for index in range(count)))
        return people_in, gone_after

    def _next_detection(self, index: int) -> int:
        """The place of the first frame from `index` on whose boxes are not stale, or else the end."""
        while index < len(self._frames) and self._frames[index].status is BoxStatus.STALE:
            index += 1
        return index


def _is_person(chain: Sequence[Tracklet]) -> bool:
    """Whether a chain has had an id, or has the evidence for one."""
    return any(each.person for each in chain) or joined(chain).evidence >= PERSON_EVIDENCE


def _identified(
    frame: DetectedFrame, transform: _SceneTransform, people: Sequence[_Person], gone: Sequence[int]
) -> Identified:
    """Put people into a frame's pixels, and leave out those who are then beyond its edge."""
    xyxy = transform.to_frame(np.reshape([person.xyxy for person in people], (-1, 4)), frame.size)
    rows = np.flatnonzero((xyxy[:, 2:] > xyxy[:, :2]).all(axis=1))
    in_view = [people[row] for row in rows.tolist()]
    has_classes = frame.detections.class_name is not None
    tracks = Detections(
        xyxy[rows],
        np.array([person.score for person in in_view]),
        np.array([person.number for person in in_view]),
        np.array([person.class_name for person in in_view]) if has_classes else None,
    )
    moves = []
    for person, box in zip(in_view, tracks.xyxy.tolist(), strict=True):
        steps = [*person.earlier_steps, Step(frame.frame or 0, frame.seconds, box)]
        moves.append(TrackSteps(person.number, person.class_name if has_classes else None, steps))
    return Identified(frame, tracks, moves, tuple(gone))
