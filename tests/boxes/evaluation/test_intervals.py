import numpy as np
import pytest
from labels import PERSON

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.detections import Detections
from seewhy.boxes.evaluation.intervals import interval, resampled_scores
from seewhy.boxes.evaluation.scoring import evaluate


def miss_rate_interval(frames, seed=0):
    """One person in each of 400 pictures, found in all but the first 120."""
    truth = [Annotated("a", frame=frame, xyxy=[PERSON]) for frame in frames]
    found = [Detections.empty()] * 120 + [Detections([PERSON], [1])] * 280
    return interval(resampled_scores(evaluate(truth, found), seed)[0])


def test_independent_photos_give_the_binomial_interval():
    half = 1.96 * np.sqrt(0.3 * 0.7 / 400)
    assert miss_rate_interval([None] * 400) == pytest.approx((0.3 - half, 0.3 + half), abs=0.006)


def test_a_video_counts_as_20_stretches_of_20_frames():
    half = 1.96 * np.sqrt(0.3 * 0.7 / 20)
    assert miss_rate_interval(range(400)) == pytest.approx((0.3 - half, 0.3 + half), abs=0.051)
