"""Bootstrap intervals: how far a score would move on another data set of the same kind."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import isqrt
from typing import NamedTuple

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.evaluation.scoring import Evaluation
from seewhy.boxes.evaluation.sequences import sequence_frame

#: How many times the pictures are resampled.
RESAMPLES = 1000

#: The lower and the upper end.
Interval = tuple[float, float]


class ResampledScores(NamedTuple):
    """A detector's scores on each resample that holds anyone, as two arrays of up to `RESAMPLES` values."""

    miss_rates: np.ndarray
    ap50s: np.ndarray


def resampled_scores(evaluation: Evaluation, seed: int) -> ResampledScores:
    """Score a detector on each bootstrap resample. One seed gives every detector the same resamples."""
    miss_rates = []
    ap50s = []
    for weights in _resamples(evaluation.truth, seed):
        if weights @ evaluation.ranking.people:
            miss_rates.append(evaluation.ranking.log_average_miss_rate(weights))
            ap50s.append(evaluation.mean_ap50(weights))
    return ResampledScores(np.array(miss_rates), np.array(ap50s))


def interval(samples: np.ndarray) -> Interval:
    """Return the 2.5th and the 97.5th percentile of the samples."""
    low, high = np.percentile(samples, [2.5, 97.5])
    return float(low), float(high)


def _resamples(truth: Sequence[Annotated], seed: int) -> Iterator[np.ndarray]:
    """Yield for each resample how often each picture is drawn, as (pictures,)."""
    blocks = _blocks(truth)
    random = np.random.default_rng(seed)
    count = blocks.max() + 1
    for _ in range(RESAMPLES):
        draws = np.bincount(random.integers(count, size=count), minlength=count)
        yield draws[blocks]


def _blocks(truth: Sequence[Annotated]) -> np.ndarray:
    """Number the block of each picture, as (pictures,), for a block bootstrap.

    A photo is a block by itself. Neighbouring frames are alike, so √n of a sequence's n frames make one.
    """
    places = map(sequence_frame, truth)
    sequences = [place.sequence if place else index for index, place in enumerate(places)]
    lengths: Counter[str | int] = Counter(sequences)
    seen: Counter[str | int] = Counter()
    numbers: dict[tuple[str | int, int], int] = {}
    blocks = []
    for sequence in sequences:
        block_in_sequence = seen[sequence] // isqrt(lengths[sequence])
        blocks.append(numbers.setdefault((sequence, block_in_sequence), len(numbers)))
        seen[sequence] += 1
    return np.array(blocks)
