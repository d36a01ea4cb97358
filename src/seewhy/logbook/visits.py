"""From tracks to visits: gathering what is new of each, in batches that a store takes one at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from seewhy.boxes.detections import PERSON
from seewhy.logbook.portraits import PortraitCutter
from seewhy.logbook.store.visits import PathStep, VisitUpdate
from seewhy.people.events.counter import TrackSteps
from seewhy.people.events.rule import BORDER_SECONDS, Ending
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


class VisitBuilder:
    """Makes a batch of every `batch_seconds` of tracks, and one at each gap. A `cutter` adds portraits."""

    def __init__(self, batch_seconds: float, cutter: PortraitCutter | None = None) -> None:
        self._batch_seconds = batch_seconds
        self._cutter = cutter
        self._updates: dict[int, VisitUpdate] = {}
        self._paths: dict[int, _ThinnedPath] = {}  # of the visits that are not over
        self._footage_start: float | None = None
        self._batch_start: float | None = None  # None while no batch has begun
        self._now = 0.0
        self._size = (0, 0)

    def batches(
        self, results: Iterable[Tracked], origin_of: Callable[[TrackedFrame], float]
    ) -> Iterator[VisitBatch]:
        """Yield the batches of a whole video. `origin_of` gives each frame's `origin` for `add_frame`."""
        origin = 0.0
        for result in results:
            if isinstance(result, Gap):
                made = [self.add_gap(result)]
            else:
                origin_before, origin = origin, origin_of(result)
                # The time over which a clock jumps was not watched.
                made = [self.end_batch()] if origin != origin_before else []
                made.append(self.add_frame(result, origin))
            yield from (batch for batch in made if batch is not None)

    def add_frame(self, frame: TrackedFrame, origin: float) -> VisitBatch | None:
        """Take the next frame, and return a batch if one is full. `origin` is the store's time at its 0."""
        self._now = origin + frame.seconds
        self._size = frame.size
        if self._footage_start is None:
            self._footage_start = self._now
        if self._batch_start is None:
            self._batch_start = self._now

        for move, score in zip(frame.moves, frame.detections.confidence.tolist(), strict=True):
            self._add_move(move, score, origin, self._footage_start)
        if self._cutter is not None:
            for track, portrait in self._cutter.portraits(frame, self._now).items():
                best = self._updates[track].portrait
                if portrait.quality > (best.quality if best else 0):
                    self._updates[track].portrait = portrait
        for track in frame.gone:
            if track in self._paths:
                self._end(track, Ending.WENT)

        if self._now < self._batch_start + self._batch_seconds:
            return None
        batch = self.end_batch()
        self._batch_start = self._now
        return batch

    def add_gap(self, gap: Gap) -> VisitBatch | None:
        """End the batch, since a gap is not watched, and the visits too if the gap ends their tracks."""
        if gap.ends_tracks:
            self._footage_start = None
            if self._paths and self._batch_start is None:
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
        batch = VisitBatch(self._batch_start, self._now, self._size, self._updates, scene)
        self._batch_start = None
        self._updates = {
            track: VisitUpdate(batch.visits[track].class_name, batch.visits[track].was_there)
            for track in self._paths
        }
        return batch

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
        self._updates[move.track].score = max(self._updates[move.track].score, score)

    def _end(self, track: int, ending: Ending) -> None:
        path = self._paths.pop(track)
        update = self._updates[track]
        if path.skipped is not None:
            update.steps.append(path.skipped)
        update.ending = ending


@dataclass
class _ThinnedPath:
    """Chooses which steps of one path are stored: all while it moves, and few while it is still."""

    stored: PathStep  # the last one
    skipped: PathStep | None = None  # the latest step, if that was not stored

    @property
    def latest(self) -> PathStep:
        return self.skipped or self.stored

    def add(self, step: PathStep) -> list[PathStep]:
        """Take the next step, and return those to store. Where a move sets off, its start is among them."""
        if step.time <= self.latest.time:
            return []
        if step.time - self.stored.time < _STILL_SECONDS and _is_still(self.stored, step):
            self.skipped = step
            return []
        steps = [step]
        if self.skipped is not None and not _is_still(self.skipped, step):
            steps.insert(0, self.skipped)
        self.stored = step
        self.skipped = None
        return steps


def _is_still(before: PathStep, after: PathStep) -> bool:
    return all(abs(old - new) <= _STILL for old, new in zip(before[1:], after[1:], strict=True))
