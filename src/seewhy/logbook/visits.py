"""From tracks to visits: gathering what is new of each, in batches that a store takes one at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seewhy.boxes.detections import PERSON
from seewhy.logbook.portraits import PortraitCutter
from seewhy.logbook.store import Tables
from seewhy.logbook.store.visits import PathStep, Portrait, VisitUpdate
from seewhy.people.events.counter import TrackSteps
from seewhy.people.events.rule import BORDER_SECONDS, EXIT_SECONDS, LONGEST_STEP, STORED_ROUNDING, Ending
from seewhy.people.footage.timeline import Timeline
from seewhy.people.frames import Gap, Tracked, TrackedFrame
from seewhy.people.marks import Size

#: A box whose sides move by no more than this share of the picture is still.
_STILL = 0.001
#: A still box is stored once in this many seconds.
_STILL_SECONDS = 0.5


class VisitBatch(NamedTuple):
    """What a camera saw from `start` to `end`."""

    start: float
    end: float
    size: Size
    visits: dict[int, VisitUpdate]  #: by the tracker's ids; every visit that is not over is among them
    scene: bytes | None  #: a JPEG in which nobody was found, if a new one was taken
    camera_moved: bool = False  #: whether the camera was away from where its marks belong, all the while
    home_view: bytes | None = None  #: what a `HomeView` needs to go on from here, if that has changed


class VisitBuilder:
    """Makes a batch of every `batch_seconds` of tracks. A `cutter` adds portraits.

    A batch also ends where the footage stalls or stops, and where the camera moves or comes back.
    """

    def __init__(self, batch_seconds: float, cutter: PortraitCutter | None = None) -> None:
        self._batch_seconds = batch_seconds
        self._cutter = cutter
        self._updates: dict[int, VisitUpdate] = {}
        self._paths: dict[int, _ThinnedPath] = {}  # of the visits that are not over
        self._footage_start: float | None = None
        self._batch_start: float | None = None  # None while no batch has begun
        self._timeline = Timeline()
        self._origin = 0.0
        self._now = 0.0
        self._camera_moved = False
        self._home_view: bytes | None = None
        self._size = (0, 0)

    def batches(
        self, results: Iterable[Tracked], origin_of: Callable[[TrackedFrame], float]
    ) -> Iterator[VisitBatch]:
        """Yield the batches of a whole video. `origin_of` gives each frame's `origin` for `add_frame`."""
        for result in results:
            if isinstance(result, Gap):
                made = [self.add_gap(result)]
            else:
                origin = origin_of(result)
                made = [self.batch_before(result, origin), self.add_frame(result, origin)]
            yield from (batch for batch in made if batch is not None)

    def batch_before(self, frame: TrackedFrame, origin: float) -> VisitBatch | None:
        """End the batch if the next frame cannot be a part of it. Call this before `add_frame`."""
        if self._batch_start is None:
            return None
        if origin != self._origin or self._timeline.stalls_before(frame.seconds):
            return self.end_batch()  # the time over which a clock or the footage jumps was not watched
        if frame.camera_moved == self._camera_moved:
            return None
        self._now = (self._now + origin + frame.seconds) / 2
        batch = self.end_batch()
        self._batch_start = self._now
        return batch

    def add_frame(self, frame: TrackedFrame, origin: float) -> VisitBatch | None:
        """Take the next frame, and return a batch if one is full. `origin` is the store's time at its 0."""
        self._advance(origin + frame.seconds)
        self._timeline.add(frame.seconds)
        self._origin = origin
        self._size = frame.size
        self._camera_moved = frame.camera_moved
        self._home_view = frame.detected.home_view or self._home_view
        if self._footage_start is None:
            self._footage_start = self._now
        if self._batch_start is None:
            self._batch_start = self._now

        self._add_tracks(frame, self._cutter.portraits(frame, self._now) if self._cutter else {})
        self._add_unknown(frame)

        if self._now < self._batch_start + self._batch_seconds:
            return None
        if any(path.only_seems_gone(self._now) for path in self._paths.values()):
            return None  # a store would take them to have left
        batch = self.end_batch()
        self._batch_start = self._now
        return batch

    def add_gap(self, gap: Gap) -> VisitBatch | None:
        """End the batch, since a gap is not watched, and the visits too if the gap ends their tracks."""
        if gap.ends_tracks:
            self._add_unknown(gap)
            self._footage_start = None
            if self._updates and self._batch_start is None:
                self._batch_start = self._now  # a batch of no length, for the endings alone
            for track, path in list(self._paths.items()):
                is_in_view = self._now - path.latest.time <= BORDER_SECONDS
                self._end(track, Ending.CUT_SHORT if is_in_view else Ending.WENT)
        return self.end_batch()

    def end_batch(self) -> VisitBatch | None:
        """End the batch at the latest frame, if one has begun. The next frame begins another."""
        if self._batch_start is None:
            return None
        scene = self._cutter.take_scene() if self._cutter else None
        batch = VisitBatch(
            self._batch_start,
            self._now,
            self._size,
            self._updates,
            scene,
            self._camera_moved,
            self._home_view,
        )
        self._batch_start = None
        self._home_view = None
        self._updates = {
            track: VisitUpdate(batch.visits[track].class_name, batch.visits[track].was_there)
            for track in self._paths
        }
        return batch

    def _add_unknown(self, result: Tracked) -> None:
        for frame in result.unknown:
            if isinstance(frame, TrackedFrame):
                self._add_tracks(
                    frame, self._cutter.mover_portraits(frame, self._origin) if self._cutter else {}
                )

    def _add_tracks(self, frame: TrackedFrame, portraits: dict[int, Portrait]) -> None:
        assert self._footage_start is not None
        for move, score in zip(frame.moves, frame.detections.confidence.tolist(), strict=True):
            self._add_move(move, score, self._origin, self._footage_start)
        for track, portrait in portraits.items():
            best = self._updates[track].portrait
            if portrait.quality > (best.quality if best else 0):
                self._updates[track].portrait = portrait
        for track in frame.gone:
            if track in self._paths:
                self._end(track, Ending.WENT)

    def _advance(self, now: float) -> None:
        """Move on to the next frame's time. A hole in the footage is no time out of sight."""
        hole = now - self._now - LONGEST_STEP
        self._now = now
        if hole > 0:
            for path in self._paths.values():
                path.unwatched += hole

    def _add_move(self, move: TrackSteps, score: float, origin: float, footage_start: float) -> None:
        width, height = self._size
        for _, time, (left, top, right, bottom) in move.steps:
            step = PathStep(origin + time, left / width, top / height, right / width, bottom / height)
            if move.track in self._paths:
                self._updates[move.track].steps += self._paths[move.track].add(step)
            else:
                was_there = step.time - footage_start <= BORDER_SECONDS
                update = self._updates.setdefault(
                    move.track, VisitUpdate(move.class_name or PERSON, was_there)
                )
                update.steps.append(step)
                update.ending = Ending.OPEN  # the tracker may give an id again after it was gone
                self._paths[move.track] = _ThinnedPath(step)
        self._paths[move.track].unwatched = 0
        self._updates[move.track].score = max(self._updates[move.track].score, score)

    def _end(self, track: int, ending: Ending) -> None:
        path = self._paths.pop(track)
        update = self._updates[track]
        if path.skipped is not None:
            update.steps.append(path.skipped)
        update.ending = ending


def hold_until(tables: Tables, visit: int, time: float) -> None:
    """Keep a stored visit where it ended until `time`, over a hole after which it goes on."""
    stored = tables.visits.get(visit)
    last = PathStep(*tables.visits.path(visit)[-1])
    update = VisitUpdate(stored.class_name, was_there=False, steps=_held_steps(last, time))
    tables.visits.extend(visit, update)


def _held_steps(last: PathStep, until: float) -> list[PathStep]:
    """The steps that keep someone in place over a hole in the footage.

    To the rule for events, a path that pauses at the picture's edge is of someone who left and came again.
    """
    if until - last.time <= EXIT_SECONDS + STORED_ROUNDING:
        return []
    times = np.arange(last.time + _STILL_SECONDS, until - STORED_ROUNDING, _STILL_SECONDS)
    return [last._replace(time=time) for time in times.tolist()]


@dataclass
class _ThinnedPath:
    """Chooses which steps of one path are stored: all while it moves, and few while it is still."""

    stored: PathStep  # the last one
    skipped: PathStep | None = None  # the latest step, if that was not stored
    unwatched: float = 0  # the seconds since the latest step for which there is no footage

    @property
    def latest(self) -> PathStep:
        return self.skipped or self.stored

    def only_seems_gone(self, time: float) -> bool:
        """Whether the pause until `time` is long enough to leave in, but only for a hole in the footage."""
        pause = time - self.latest.time
        return pause - self.unwatched < EXIT_SECONDS <= pause

    def add(self, step: PathStep) -> list[PathStep]:
        """Take the next step, and return those to store. Where a move sets off, its start is among them."""
        if step.time <= self.latest.time:
            return []
        if step.time - self.stored.time < _STILL_SECONDS and _is_still(self.stored, step):
            self.skipped = step
            return []
        steps = [step]
        if self.only_seems_gone(step.time):
            steps = [*_held_steps(self.latest, step.time), step]
        is_pause = step.time - self.stored.time > EXIT_SECONDS
        if self.skipped is not None and (is_pause or not _is_still(self.skipped, step)):
            steps.insert(0, self.skipped)
        self.stored = step
        self.skipped = None
        return steps


def _is_still(before: PathStep, after: PathStep) -> bool:
    return all(abs(old - new) <= _STILL for old, new in zip(before[1:], after[1:], strict=True))
