"""Choosing a detector's worst misses and false alarms, for its report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seewhy.boxes.evaluation.scoring import FALSE_ALARM, Evaluation
from seewhy.boxes.evaluation.sequences import SequenceFrame, sequence_frame
from seewhy.boxes.geometry import heights, iou

# Two mistakes in one sequence are on the same spot if their IoU is above this.
_SAME_SPOT_IOU = 0.3
# Two mistakes are at about the same time within this many frames.
_SAME_TIME_FRAMES = 30
# How many of the worst mistakes are compared with each other.
_MAX_CANDIDATES = 2000


@dataclass
class Mistake:
    """A false alarm, or a person who was missed."""

    image: int  #: its picture's index in the evaluation's truth
    xyxy: np.ndarray  #: (4,)
    score: float  #: of a false alarm, or the score at which a person is found; -inf if never
    repeats: int = 0  #: how many similar mistakes in other frames were merged into this one


def worst_false_alarms(evaluation: Evaluation, count: int) -> list[Mistake]:
    """Return up to `count` distinct false alarms, the highest scores first."""
    mistakes = []
    for image, (detections, match) in enumerate(zip(evaluation.found, evaluation.matches, strict=True)):
        for index in np.flatnonzero(match.outcome == FALSE_ALARM):
            mistakes.append(Mistake(image, detections.xyxy[index], float(detections.confidence[index])))
    mistakes.sort(key=lambda mistake: -mistake.score)
    return _distinct(evaluation, mistakes, count)


def worst_misses(evaluation: Evaluation, threshold: float, count: int) -> list[Mistake]:
    """Return up to `count` distinct people missed at `threshold`, by rising score and falling height."""
    mistakes = []
    for image, (picture, match) in enumerate(zip(evaluation.truth, evaluation.matches, strict=True)):
        for index in np.flatnonzero(match.counted & (match.found_at < np.float32(threshold))):
            mistakes.append(Mistake(image, picture.xyxy[index], float(match.found_at[index])))
    mistakes.sort(key=lambda mistake: (mistake.score, -heights(mistake.xyxy)))
    return _distinct(evaluation, mistakes, count)


def _distinct(evaluation: Evaluation, mistakes: Sequence[Mistake], count: int) -> list[Mistake]:
    """Keep the first `count` mistakes that differ, so that one lamp post does not fill the report."""
    kept: list[tuple[SequenceFrame | None, Mistake]] = []
    for mistake in mistakes[:_MAX_CANDIDATES]:
        place = sequence_frame(evaluation.truth[mistake.image])
        for earlier_place, earlier in kept:
            if place and earlier_place and _is_repeat(place, mistake.xyxy, earlier_place, earlier.xyxy):
                earlier.repeats += 1
                break
        else:
            if len(kept) < count:
                kept.append((place, mistake))
    return [mistake for _, mistake in kept]


def _is_repeat(place: SequenceFrame, box: np.ndarray, other_place: SequenceFrame, other: np.ndarray) -> bool:
    """Tell whether boxes in two frames of one sequence are on one spot, or close by at about one time."""
    if place.sequence != other_place.sequence or place.frame == other_place.frame:
        return False
    is_same_time = abs(place.frame - other_place.frame) <= _SAME_TIME_FRAMES
    if is_same_time and np.abs(box - other).max() <= heights(box):
        return True
    return iou(box[None], other[None])[0, 0] > _SAME_SPOT_IOU
