import numpy as np
import pytest
from scipy.sparse import csr_array

from seewhy.words.tagging import ridge
from seewhy.words.tagging.features import unit

PENALTY = 0.2
RNG = np.random.default_rng(0)
POINTS, NEW = (unit(RNG.normal(size=(count, 20))).astype(np.float32) for count in (30, 5))
TAGS = (RNG.random((30, 3)) < 0.3).astype(np.float32)


@pytest.fixture(autouse=True)
def one_penalty(monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", [PENALTY])


def plain(points, targets, new, landmarks, weights=None):
    """Weighted ridge regression in the span of the landmarks' kernels, by its normal equations."""
    design, weights = ridge.kernel(points @ landmarks.T).astype(float), weights or [1] * len(points)
    normal = design.T * weights @ design + PENALTY * ridge.kernel(landmarks @ landmarks.T)
    return ridge.kernel(new @ landmarks.T) @ np.linalg.solve(normal, design.T * weights @ targets)


@pytest.mark.parametrize("count", [30, 8])
def test_predictions_and_leaving_one_out_match_refitting(count):
    landmarks = POINTS[:count]
    coefficients, leverage = ridge.fit_ridge(POINTS, csr_array(TAGS), landmarks, {})
    assert ridge.kernel(NEW @ landmarks.T) @ coefficients == pytest.approx(
        plain(POINTS, TAGS, NEW, landmarks), abs=2e-3
    )
    refitted = [
        plain(np.delete(POINTS, i, 0), np.delete(TAGS, i, 0), POINTS[i], landmarks) for i in range(30)
    ]
    held_out = ridge.left_out(ridge.kernel(POINTS @ landmarks.T) @ coefficients, leverage, TAGS)
    assert held_out == pytest.approx(np.array(refitted), abs=5e-3)


def test_a_rejection_is_a_heavy_observation_of_its_own_word_alone():
    both = np.concatenate([POINTS, NEW])
    coefficients, _ = ridge.fit_ridge(POINTS, csr_array(TAGS), both, {1: NEW})
    expected = plain(POINTS, TAGS, both, both)
    targets = np.append(TAGS[:, 1], [ridge._REJECTED_TARGET] * 5)
    expected[:, 1] = plain(both, targets, both, both, [1] * 30 + [ridge._REJECTED_WEIGHT] * 5)
    assert ridge.kernel(both @ both.T) @ coefficients == pytest.approx(expected, abs=3e-3)
