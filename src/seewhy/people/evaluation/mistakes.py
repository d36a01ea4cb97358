"""A detector's worst misses and false alarms."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from seewhy.people.boxes import heights, iou
from seewhy.people.evaluation.pairing import place_in_sequence
from seewhy.people.scoring import FALSE_ALARM, Evaluation

_SAME_PLACE = 0.3
_CANDIDATES = 2000


@dataclass
class Mistake:
    image: int  #: its index in the evaluation's truth
    xyxy: np.ndarray
    score: float  #: of a false alarm, or the score at which a person is found; -inf if never
    repeats: int = 1  #: how many of the worst are at this place in this sequence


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


def _distinct(evaluation: Evaluation, mistakes: Iterable[Mistake], count: int) -> list[Mistake]:
    """The first `count`. Those at one place in a sequence are one, or a lamp post would fill the page."""
    kept: list[tuple[str | None, Mistake]] = []
    for mistake, _ in zip(mistakes, range(_CANDIDATES), strict=False):
        place = place_in_sequence(evaluation.truth[mistake.image])
        neighbours = [other for sequence, other in kept if place and sequence == place[0]]
        overlaps = iou(mistake.xyxy[None], np.reshape([other.xyxy for other in neighbours], (-1, 4)))[0]
        if overlaps.max(initial=0) > _SAME_PLACE:
            neighbours[overlaps.argmax()].repeats += 1
        elif len(kept) < count:
            kept.append((place[0] if place else None, mistake))
    return [mistake for _, mistake in kept]
