"""Bootstrap intervals: how far a score would move on another data set of the same kind."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import isqrt

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.evaluation.pairing import place_in_sequence
from seewhy.boxes.evaluation.scoring import Evaluation

RESAMPLES = 1000

Interval = tuple[float, float]


def resampled_scores(evaluation: Evaluation, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The miss rate and AP50 on each resample. A seed gives every detector the same resamples."""
    people = evaluation.ranking.people
    ranking = evaluation.ranking
    coco_ranking = evaluation.coco_ranking
    scores = [
        (ranking.log_average_miss_rate(weights), coco_ranking.average_precision(weights))
        for weights in _resamples(evaluation.truth, seed)
        if weights @ people
    ]
    miss_rates, average_precisions = np.transpose(scores)
    return miss_rates, average_precisions


def interval(samples: np.ndarray) -> Interval:
    """The middle 95%."""
    low, high = np.percentile(samples, [2.5, 97.5])
    return float(low), float(high)


def _resamples(truth: Sequence[Annotated], seed: int) -> Iterator[np.ndarray]:
    """How often each picture is drawn, in each resample."""
    units = _units(truth)
    random = np.random.default_rng(seed)
    count = units.max() + 1
    for _ in range(RESAMPLES):
        yield np.bincount(random.integers(count, size=count), minlength=count)[units]


def _units(truth: Sequence[Annotated]) -> np.ndarray:
    """What is drawn as one: a photo or, as neighbouring frames are alike, √n of a sequence's n frames."""
    sequences = [
        place[0] if (place := place_in_sequence(each)) else index for index, each in enumerate(truth)
    ]
    lengths: Counter[str | int] = Counter(sequences)
    seen: Counter[str | int] = Counter()
    numbers: dict[tuple[str | int, int], int] = {}
    units = []
    for sequence in sequences:
        units.append(numbers.setdefault((sequence, seen[sequence] // isqrt(lengths[sequence])), len(numbers)))
        seen[sequence] += 1
    return np.array(units)
