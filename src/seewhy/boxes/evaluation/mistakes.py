"""A detector's worst misses and false alarms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seewhy.boxes.evaluation.pairing import place_in_sequence
from seewhy.boxes.evaluation.scoring import FALSE_ALARM, Evaluation
from seewhy.boxes.geometry import heights, iou

_SAME_SPOT = 0.3  # IoU
_MOMENT = 30  # frames
_CANDIDATES = 2000

_Place = tuple[str, int] | None


@dataclass
class Mistake:
    image: int  #: its index in the evaluation's truth
    xyxy: np.ndarray
    score: float  #: of a false alarm, or the score at which a person is found; -inf if never
    repeats: int = 0  #: how many more of the worst are like it, in other frames


def worst_false_alarms(evaluation: Evaluation, count: int) -> list[Mistake]:
    """The highest scores first."""
    mistakes = [
        Mistake(image, found.xyxy[index], float(found.confidence[index]))
        for image, (found, match) in enumerate(zip(evaluation.found, evaluation.matches, strict=True))
        for index in np.flatnonzero(match.outcome == FALSE_ALARM)
    ]
    return _distinct(evaluation, sorted(mistakes, key=lambda each: -each.score), count)


def worst_misses(evaluation: Evaluation, threshold: float, count: int) -> list[Mistake]:
    """The people missed at `threshold`: those who are never found first, and of those the tallest."""
    mistakes = [
        Mistake(image, annotated.xyxy[index], float(match.found_at[index]))
        for image, (annotated, match) in enumerate(zip(evaluation.truth, evaluation.matches, strict=True))
        for index in np.flatnonzero(match.counted & (match.found_at < np.float32(threshold)))
    ]
    return _distinct(evaluation, sorted(mistakes, key=lambda each: (each.score, -heights(each.xyxy))), count)


def _distinct(evaluation: Evaluation, mistakes: Sequence[Mistake], count: int) -> list[Mistake]:
    """The first `count` that differ, or else one lamp post or one passer-by would fill the page."""
    kept: list[tuple[_Place, Mistake]] = []
    for mistake in mistakes[:_CANDIDATES]:
        place = place_in_sequence(evaluation.truth[mistake.image])
        if same := next((other for at, other in kept if _alike(place, mistake.xyxy, at, other.xyxy)), None):
            same.repeats += 1
        elif len(kept) < count:
            kept.append((place, mistake))
    return [mistake for _, mistake in kept]


def _alike(place: _Place, box: np.ndarray, other_place: _Place, other: np.ndarray) -> bool:
    """In different frames of one sequence: on the same spot, or close by at about the same time."""
    if not place or not other_place or place[0] != other_place[0] or place == other_place:
        return False
    is_close = abs(place[1] - other_place[1]) <= _MOMENT and np.abs(box - other).max() <= heights(box)
    return is_close or iou(box[None], other[None])[0, 0] > _SAME_SPOT
