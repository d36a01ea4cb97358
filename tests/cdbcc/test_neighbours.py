"""The fast searches against plain ones, and the estimates of hyper-parameters."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from seewhy.cdbcc import hyper
from seewhy.cdbcc.neighbours import Shortlist, lloyd, nearest, shortlists


def test_nearest_equals_the_plain_search():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1300, 5))
    centres = rng.normal(size=(70, 5))
    bonus = rng.normal(size=70)
    expected = (bonus - cdist(points, centres, "sqeuclidean") / 2).argmax(axis=1)
    assert np.array_equal(nearest(points.astype(np.float32), centres, bonus), expected)


@pytest.mark.parametrize("clusters", [1, 3, 64, 150])
@pytest.mark.parametrize("rule", [Shortlist(4, np.inf), Shortlist(8, 0.7)])
def test_shortlists_equal_a_plain_sort(clusters, rule):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(600, clusters)).astype(np.float32)
    own = rng.integers(clusters, size=600)
    for row, mine, found in zip(scores, own, shortlists(scores.copy().__getitem__, own, rule), strict=True):
        others = [cluster for cluster in np.argsort(-row) if cluster != mine][: rule.length]
        near = [cluster for cluster in others if row[cluster] >= row[others[0]] - rule.margin]
        assert found.tolist() == near + [-1] * (rule.length - len(near))


def test_lloyd_weighs_its_points_and_keeps_an_empty_centre():
    points = np.array([[0], [1], [10], [12]], np.float32)
    labels, centres = lloyd(points, np.array([[0.0], [3], [99]]), 9, np.array([3.0, 1, 1, 1]))
    assert (labels.tolist(), centres.ravel().tolist()) == ([0, 0, 1, 1], [0.25, 11, 99])


def test_hyper_parameters_come_back_from_data_that_they_generated():
    rng = np.random.default_rng(0)
    labels = rng.integers(500, size=3000)
    x = (rng.normal(0, 9, (500, 6))[labels] + rng.normal(0, 2, (3000, 6))).astype(np.float32)
    assert hyper.noise_variance(x, labels) == pytest.approx(4, rel=0.05)

    tables = round(np.sum(20 / (20 + np.arange(5000))))
    assert hyper.concentration(tables, 5000) == pytest.approx(20, rel=0.01)

    exposures = rng.uniform(1, 30, (60, 60))
    rates = hyper.block_rates(rng.poisson(exposures * rng.gamma(0.5, 3, exposures.shape)), exposures)
    assert rates == pytest.approx((0.5, 3), rel=0.1)
