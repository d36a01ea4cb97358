"""Following what moves and no track explains, as things of the class "unknown".

Movers are judged against tracks and not against the detector's boxes, so a stretch in which the detector
missed someone is explained if their track goes on after it. The rest are followed as any boxes are. One is a
thing once it has travelled, which leaves, rain and a bag that was put down do not. It ends where a track
takes it over, so no stretch of a way is counted by both.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from seewhy.boxes.geometry import areas, grown, heights, iou
from seewhy.people.background.movers import are_explained, as_unknown
from seewhy.people.events.rule import Step
from seewhy.people.frames import BoxStatus, DetectedFrame
from seewhy.people.marks import Size
from seewhy.people.tracking.identities import Identified, LiveIds
from seewhy.people.tracking.linking import LONGEST_GAP

#: Someone who is lost may go this many of their heights in a second.
_PACE = 2
#: Movers are sure boxes, so any threshold below their score of 1 will do.
_THRESHOLD = 0.5

#: A thing travels this many times its own size,
_TRAVEL = 1.5
#: but at least and at most these shares of the picture's shorter side.
_TRAVEL_SHARES = (0.12, 0.3)
#: It does that in one go, with no pause of more than this many seconds beyond the usual between two frames,
_LONGEST_PAUSE = 0.4
#: within this many seconds,
_TRAVEL_SECONDS = 20
#: and by a way that is at most this many times as long as a straight one.
_MOST_DETOUR = 1.3
#: Meanwhile its track has a mover, with this IoU or more,
_ON_TRACK = 0.3
#: in this share of the frames that were examined, as drops or leaves that happen to lie in a row have not.
_LEAST_SEEN = 0.75
#: That is in at least this many frames if it covers this share of the picture. Chance lines up small movers
#: more easily, so one that is half as wide and tall needs twice as many.
_FEWEST_SEEN = 4
_LARGE = 0.05


class _Examined(NamedTuple):
    """A candidate's step in a frame that was examined, and whether it had a mover there."""

    step: Step
    is_seen: bool


@dataclass
class _Waiting:
    """A frame, and those of its movers that no track has explained so far, (n, 4)."""

    frame: DetectedFrame
    movers: np.ndarray


class UnknownIds:
    """Takes the frames of one unbroken run with their tracks, and gives frames of the unknown things.

    Those take their ids from `new_ids`. If the run `is_live`, a track may yet explain a mover of some seconds
    ago, and that frame waits. While nothing is unexplained, no frames are given.
    """

    def __init__(self, new_ids: Iterator[int], is_live: bool) -> None:
        self._new_ids = new_ids
        self._is_live = is_live
        self._waiting: deque[_Waiting] = deque()
        self._last_steps: dict[int, Step] = {}  # of the known tracks that are not gone
        self._first_steps: list[Step] = []  # of the new ones, until their frames are followed
        self._candidates: LiveIds | None = None
        self._busy_until = -math.inf  # when the candidates will all be gone, if no mover comes
        self._paths: dict[int, list[_Examined]] = {}  # of the candidates that have not travelled yet
        self._ids: dict[int, int] = {}  # of those that have
        self._movers: dict[float, np.ndarray] = {}  # the unexplained ones of late, by their frames' times

    def add(self, known: Identified) -> list[Identified]:
        """Take in the next frame, and return the frames of unknown things that are settled by now."""
        frame = known.frame
        first_steps = [move.steps[0] for move in known.moves if move.track not in self._last_steps]
        self._explain_earlier(known)
        movers = np.zeros((0, 4)) if frame.movers is None else frame.movers
        movers = movers[~are_explained(movers, known.tracks.xyxy)]
        if len(movers) or self._waiting or self._candidates is not None:
            self._waiting.append(_Waiting(replace(frame, picture=None), movers))
            self._first_steps += first_steps
        settled = []
        while self._waiting and not self._may_be_explained(self._waiting[0], known.unproven_since):
            settled += self._follow(self._waiting.popleft())
        return settled

    def finish(self) -> list[Identified]:
        """Settle and return all the frames that still wait."""
        settled = [each for waiting in self._waiting for each in self._follow(waiting)]
        self._waiting.clear()
        return settled

    def _explain_earlier(self, known: Identified) -> None:
        """Strike out the waiting movers that lie on the way by which a track has come to this frame."""
        for move in known.moves:
            last = self._last_steps.get(move.track)
            steps = list(move.steps)
            if last is not None:
                steps = [last, *(step for step in steps if step.time > last.time)]
            self._last_steps[move.track] = steps[-1]
            for waiting in reversed(self._waiting):
                if waiting.frame.seconds < steps[0].time:
                    break
                if len(waiting.movers):
                    box = _box_at(steps, waiting.frame.seconds)
                    waiting.movers = waiting.movers[~are_explained(waiting.movers, box[None])]
        for track in known.gone:
            self._last_steps.pop(track, None)

    def _may_be_explained(self, waiting: _Waiting, unproven_since: float) -> bool:
        """Whether a frame's movers may be someone who has no id yet, or who is lost for the moment."""
        if not self._is_live or not len(waiting.movers):
            return False
        time = waiting.frame.seconds
        is_detected = are_explained(waiting.movers, waiting.frame.detections.xyxy).any()
        if is_detected and unproven_since <= time:
            return True
        for last in self._last_steps.values():
            if last.time < time:
                box = np.array([last.xyxy])
                reach = _PACE * (time - last.time) * heights(box)
                if are_explained(waiting.movers, grown(box, reach[:, None])).any():
                    return True
        return False

    def _follow(self, waiting: _Waiting) -> list[Identified]:
        """Follow a frame's unexplained movers. Returns it with its things, unless nothing is followed."""
        status = BoxStatus.STALE if waiting.frame.movers is None else BoxStatus.FRESH
        frame = replace(waiting.frame, detections=as_unknown(waiting.movers), status=status)
        if len(waiting.movers):
            self._movers[frame.seconds] = waiting.movers
            while next(iter(self._movers)) < frame.seconds - LONGEST_GAP:
                del self._movers[next(iter(self._movers))]
            self._busy_until = frame.seconds + LONGEST_GAP
            self._candidates = self._candidates or LiveIds(frame, _THRESHOLD, count(1))
        begun = [step.xyxy for step in self._first_steps if step.time <= frame.seconds]
        self._first_steps = [step for step in self._first_steps if step.time > frame.seconds]
        if self._candidates is None:
            return []
        if begun:
            self._candidates.end_at(np.array(begun))
        (candidates,) = self._candidates.add(frame, is_opening=False)
        if frame.seconds > self._busy_until and not self._ids and not self._paths:
            self._candidates = None
        return [self._things_among(candidates)]

    def _things_among(self, candidates: Identified) -> Identified:
        """Keep the candidates that have travelled. One that has just done so brings its whole path."""
        frame = candidates.frame
        rows = []
        moves = []
        for row, move in enumerate(candidates.moves):
            if move.track not in self._ids:
                if frame.status is BoxStatus.STALE:
                    continue
                path = [*self._paths.get(move.track, ()), *map(self._examined, move.steps)]
                path = [each for each in path if each.step.time > frame.seconds - _TRAVEL_SECONDS]
                self._paths[move.track] = path
                if not _has_travelled(path, frame.size):
                    continue
                move = replace(move, steps=[each.step for each in self._paths.pop(move.track)])
                self._ids[move.track] = next(self._new_ids)
            rows.append(row)
            moves.append(replace(move, track=self._ids[move.track]))

        gone = tuple(self._ids.pop(track) for track in candidates.gone if track in self._ids)
        for track in candidates.gone:
            self._paths.pop(track, None)
        ids = np.array([move.track for move in moves], int)
        return Identified(frame, replace(candidates.tracks[rows], tracker_id=ids), moves, gone)

    def _examined(self, step: Step) -> _Examined:
        """A step with its mover's own box. A smoothed one is too large while a thing comes into view."""
        movers = self._movers.get(step.time, np.zeros((0, 4)))
        overlaps = iou(np.array([step.xyxy]), movers)[0]
        if overlaps.max(initial=0) < _ON_TRACK:
            return _Examined(step, is_seen=False)
        return _Examined(step._replace(xyxy=movers[overlaps.argmax()].tolist()), is_seen=True)


def _box_at(steps: Sequence[Step], time: float) -> np.ndarray:
    """The box (4,) of a path at a time between its steps."""
    times = [step.time for step in steps]
    return np.array([np.interp(time, times, side) for side in np.transpose([step.xyxy for step in steps])])


def _has_travelled(path: Sequence[_Examined], size: Size) -> bool:
    """Whether a path has come to its last step from far enough and fairly straight, in full view."""
    if len(path) < _FEWEST_SEEN:
        return False
    intervals = np.diff([each.step.time for each in path])
    pauses = np.flatnonzero(intervals > np.median(intervals) + _LONGEST_PAUSE)
    backwards = path[pauses.max(initial=-1) + 1 :][::-1]
    boxes = np.array([each.step.xyxy for each in backwards])
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    distances = np.linalg.norm(centres - centres[0], axis=1)
    ways = np.linalg.norm(np.diff(centres, axis=0, prepend=centres[:1]), axis=1).cumsum()
    side = np.sqrt(np.median(areas(boxes)))
    needed = np.clip(_TRAVEL * side, *np.multiply(_TRAVEL_SHARES, min(size)))
    is_far = (distances >= needed) & (ways <= _MOST_DETOUR * distances)
    times_seen = np.cumsum([each.is_seen for each in backwards])
    fewest = _FEWEST_SEEN * max(1, np.sqrt(_LARGE * math.prod(size)) / max(side, 1))
    is_seen = (times_seen >= fewest) & (times_seen >= _LEAST_SEEN * np.arange(1, len(backwards) + 1))
    return bool((is_far & is_seen).any())
