"""Finding the alarms in a camera's footage that are no people, without labels."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import compress

import numpy as np

from seewhy.boxes.geometry import as_boxes, covered, heights, iou
from seewhy.people.camera.memory import CameraMemory, Thing
from seewhy.people.camera.samples import Sample
from seewhy.people.camera.similarity import View
from seewhy.runtime.errors import SeewhyError, log

#: A kind of light must last for this share of the footage, to tell what stays put in it.
SMALLEST_PART = 0.15

_MOST_THINGS = 500
_RIGID, _ALIKE = 0.85, 0.45  # likenesses: nothing has moved; it is still the same thing
_SAME_SHADING = 0.8  # a correlation
_SAME_LIGHT = 30  # grey levels, between most places in two pictures of one scene in one kind of light
_SAME_BOX = 0.7  # IoU
_PROBES = 6
_STEP_SECONDS = 1.0  # in this time, someone who walks has left their box
_SWAY = 0.8  # in hundredths of a box's width. Noise gives about 0.3, and people who stand still 0.8 to 2
_LONGEST_WAIT = 300  # seconds; what keeps one pose for longer is a thing, even if it seems to sway


class _State(Enum):
    """What another picture shows at the place of an alarm."""

    STILL = auto()
    MOVED = auto()  # the same thing, in another pose
    HIDDEN = auto()  # someone is before it
    GONE = auto()


@dataclass(frozen=True)
class Alarm:
    """A candidate of a sample, by its position there."""

    sample: Sample
    index: int

    @property
    def box(self) -> np.ndarray:
        return self.sample.xyxy[self.index]

    @property
    def xyxy(self) -> np.ndarray:
        """In pixels."""
        return self.box * (self.sample.size * 2)

    @property
    def score(self) -> float:
        return float(self.sample.scores[self.index])

    def view(self) -> View:
        return View.of(self.sample.grey, self.box)


class SceneryLearner:
    """Adds things to a memory, and keeps the alarm that each was learned from as `silenced`.

    A box that comes within half of the model's `threshold` counts as an alarm, since its score will vary.
    """

    def __init__(self, memory: CameraMemory | None, threshold: float) -> None:
        self.memory = memory or CameraMemory()
        self._threshold = threshold
        self.silenced: list[Alarm] = []

    def intruders(self, samples: Sequence[Sample]) -> list[Sample]:
        """The samples in which someone moves."""
        moving = {alarm.sample for alarm in self.alarms(samples, self._threshold) if _moves(alarm, samples)}
        return [sample for sample in samples if sample in moving]

    def from_empty(self, samples: Sequence[Sample]) -> None:
        """Silence every alarm."""
        for alarm in self.alarms(samples, self._threshold / 2):
            self._silence(alarm)

    def from_footage(self, samples: Sequence[Sample]) -> None:
        """Silence what is there from the beginning to the end, and never moves."""
        tried: list[View] = []
        people: list[View] = []
        for alarm in self.alarms(samples, self._threshold / 2):
            if _repeats(alarm, tried, 0.97) or _repeats(alarm, people, _ALIKE):
                continue
            others = comparable(alarm.sample, samples)
            if not self._is_heard(alarm, self._threshold / 2) or len(others) < SMALLEST_PART * len(samples):
                continue
            if not _is_still_much_later(alarm, others):
                continue
            if not (still := self._stays(alarm, others)):
                tried.append(alarm.view())
            elif _sways(alarm, still):
                people.append(alarm.view())
            else:
                self._silence(alarm)

    def from_mistake(self, sample: Sample, place: Sequence[float]) -> None:
        """Silence the alarm that a user names by its box, or by a point in it, in pixels."""
        if len(place) not in (2, 4) or not np.isfinite(place).all():
            raise SeewhyError(f"{sample.name}: name the wrong box as x1,y1,x2,y2, or a point in it as x,y")
        boxes = sample.xyxy * (sample.size * 2)
        if len(place) == 4:
            fit = iou(as_boxes(place), boxes)[0] - 0.3
        else:
            fit = ((boxes[:, :2] <= place) & (place <= boxes[:, 2:])).all(1) * sample.scores
        if not (fit > 0).any():
            found = " ".join(
                ",".join(f"{side:.0f}" for side in box)
                for box in boxes[sample.scores >= self._threshold][:10]
            )
            where = ",".join(f"{side:g}" for side in place)
            raise SeewhyError(
                f"{sample.name}: the model finds nobody at {where}; its boxes are: {found or 'none'}"
            )
        self._add(Alarm(sample, int(fit.argmax())))

    def alarms(self, samples: Sequence[Sample], least: float) -> list[Alarm]:
        """The boxes that score `least` or more in spite of the memory, best first."""
        alarms = (
            Alarm(each, int(index)) for each in samples for index in np.flatnonzero(each.scores >= least)
        )
        return sorted((each for each in alarms if self._is_heard(each, least)), key=lambda each: -each.score)

    def heights(self, samples: Sequence[Sample]) -> tuple[float, float] | None:
        """The 2nd and 98th percentiles of people's heights in pixels, if enough people were seen."""
        people = self.alarms(samples, self._threshold)
        if len(people) < 30:
            return None
        shortest, tallest = np.percentile([heights(each.xyxy) for each in people], (2, 98))
        return float(shortest), float(tallest)

    def _stays(self, alarm: Alarm, samples: Sequence[Sample]) -> list[Sample]:
        """The samples in which it is just the same; none if it arrives, leaves or changes its pose."""
        states = list(self._states(alarm, samples))
        still = [sample for sample, state in zip(samples, states, strict=True) if state is _State.STILL]
        seen = [state for state in states if state is not _State.HIDDEN]
        if len(still) < max(3, 0.7 * len(seen)) or _State.GONE in (seen[0], seen[-1]):
            return []
        return still if _seconds(still) >= _seconds(samples) / 2 else []

    def _states(self, alarm: Alarm, samples: Sequence[Sample]) -> Iterator[_State]:
        view = alarm.view()
        for sample in samples:
            later = View.of(sample.grey, alarm.box)
            similarity = view.similarity(later)
            boxes = sample.xyxy[sample.scores >= self._threshold / 2]
            overlap = covered(alarm.box[None], boxes)[0]
            is_itself = iou(alarm.box[None], boxes)[0] >= _SAME_BOX
            # Behind a fence, the edges are much the same whether someone is there or not.
            if similarity >= _RIGID and view.shading(later) >= _SAME_SHADING:
                yield _State.STILL
            elif similarity >= _ALIKE:
                yield _State.HIDDEN if (overlap[~is_itself] > 0.05).any() else _State.MOVED
            else:
                yield _State.HIDDEN if overlap.sum() > 0.3 else _State.GONE

    def _is_heard(self, alarm: Alarm, least: float) -> bool:
        grey = alarm.sample.grey
        logit = (
            alarm.sample.logits[alarm.index] + self.memory.shares(grey, alarm.box[None] * (grey.size * 2))[0]
        )
        return bool(1 / (1 + np.exp(-float(logit))) >= least)

    def _silence(self, alarm: Alarm) -> None:
        if len(self.memory.things) < _MOST_THINGS and self._is_heard(alarm, self._threshold / 2):
            self._add(alarm)
            if len(self.memory.things) == _MOST_THINGS:
                log.warning(
                    "the model now remembers %d things, and takes no more; is the camera fixed?", _MOST_THINGS
                )

    def _add(self, alarm: Alarm) -> None:
        self.memory = replace(
            self.memory, things=(*self.memory.things, Thing(alarm.view(), alarm.sample.shape))
        )
        self.silenced.append(alarm)


def _moves(alarm: Alarm, samples: Sequence[Sample]) -> bool:
    """Whether something else is at its place both a moment before and a moment after."""
    time = alarm.sample.time
    view = alarm.view()
    before = [each for each in samples if each.time <= time - _STEP_SECONDS][-1:]
    after = [each for each in samples if each.time >= time + _STEP_SECONDS][:1]
    around = comparable(alarm.sample, before + after)
    return bool(around) and all(view.similarity(View.of(each.grey, alarm.box)) < _ALIKE for each in around)


def _is_still_much_later(alarm: Alarm, samples: Sequence[Sample]) -> bool:
    """A quick test at a few far times, which spares nearly all people the full one."""
    far = [each for each in samples if abs(each.time - alarm.sample.time) >= _seconds(samples) / 4]
    view = alarm.view()
    return any(
        view.similarity(View.of(each.grey, alarm.box)) >= _RIGID for each in far[:: 1 + len(far) // _PROBES]
    )


def _sways(alarm: Alarm, still: Sequence[Sample]) -> bool:
    """Even someone who stands still through all of the footage does."""
    views = [View.of(each.grey, alarm.box) for each in still[:: 1 + len(still) // 40]]
    pairs = zip(views, views[len(views) // 2 :], strict=False)
    return _seconds(still) < _LONGEST_WAIT and statistics.median(a.sway(b) for a, b in pairs) >= _SWAY


def _repeats(alarm: Alarm, views: Sequence[View], similarity: float) -> bool:
    is_there = iou(alarm.box[None], as_boxes([view.xyxy for view in views]))[0] >= 0.5
    return any(
        view.similarity(View.of(alarm.sample.grey, view.xyxy)) >= similarity
        for view in compress(views, is_there)
    )


def _seconds(samples: Sequence[Sample]) -> float:
    return samples[-1].time - samples[0].time


def comparable(sample: Sample, samples: Sequence[Sample]) -> list[Sample]:
    """Those that show the same scene. With the lights out, a poster is neither there nor gone."""
    overviews = np.array([each.overview for each in samples]).reshape(len(samples), len(sample.overview))
    is_alike = np.median(np.abs(overviews - sample.overview), axis=1) < _SAME_LIGHT
    return [each for each in compress(samples, is_alike) if abs(each.shape / sample.shape - 1) < 0.02]
