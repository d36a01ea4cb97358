"""Hyper-parameters from the data, each by maximum likelihood or by moments."""

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import chdtri, digamma

from seewhy.cdbcc.joint import log_blocks
from seewhy.cdbcc.state import Rates, group_sums

_COVERED = 0.9
_PROBES = 20_000


def noise_variance(descriptors: np.ndarray, labels: np.ndarray) -> float:
    """The variance at which round Gaussians about the cluster means cover as many descriptors as they should.

    For Gaussian clusters that is their variance. Real descriptors have heavier tails, and at the mean squared
    residual the tails would found new Gaussians without end. It is never 0, so duplicates do no harm.
    """
    sizes = np.bincount(labels)
    means = (group_sums(descriptors, labels) / sizes.clip(1)[:, None]).astype(np.float32)
    probes = slice(None, None, len(labels) // _PROBES + 1)
    residuals, others = descriptors[probes] - means[labels[probes]], sizes[labels[probes]] - 1
    squares = (np.einsum("nd,nd->n", residuals, residuals) * (1 + 1 / others.clip(1)))[others > 0]
    radius = np.quantile(squares, _COVERED) if len(squares) else 0.0
    floor = 1e-5 * np.square(descriptors[probes]).mean()
    return float(max(radius / chdtri(descriptors.shape[1], 1 - _COVERED), floor)) or 1.0


def concentration(clusters: int, items: int) -> float:
    """The concentration at which a Chinese restaurant is most likely to seat `items` at `clusters` tables."""
    if items < 3:
        return 1.0
    tables = np.clip(clusters, 1.1, items * 0.9)  # at either end, the estimate would be 0 or infinite
    return brentq(lambda alpha: alpha * (digamma(alpha + items) - digamma(alpha)) - tables, 1e-6, 1e2 * items)


def block_rates(totals: np.ndarray, exposures: np.ndarray, evidence: float) -> Rates:
    """The Gamma prior that has the blocks' mean rate, and the shape that maximises eq. 6."""
    mean = totals.sum() / exposures.sum()

    def rates(log_shape: float) -> Rates:
        return Rates(float(np.exp(log_shape)), float(mean / np.exp(log_shape)), evidence)

    best = minimize_scalar(
        lambda log_shape: -log_blocks(totals, exposures, rates(log_shape)),
        bounds=(-5, 5),
        options={"xatol": 0.05},
    )
    return rates(best.x)


def evidence(counts: np.ndarray, visual_words: np.ndarray) -> float:
    """What one count of R is worth: 1 / Pearson's dispersion of the rows about their visual words' profiles.

    The descriptors of a photo bring its words many times over, so counts vary far more than Poisson counts.
    """
    totals, rows = group_sums(counts, visual_words), counts.sum(axis=1)
    profiles = totals / totals.sum(axis=1, keepdims=True).clip(1)
    expected = rows[:, None] * profiles[visual_words]
    seen = counts > 0
    pearson = (counts[seen] ** 2 / expected[seen]).sum() - rows.sum()
    members = np.bincount(visual_words, rows > 0)
    freedom = (members - 1).clip(0) @ (np.count_nonzero(totals, axis=1) - 1).clip(0)
    return float(freedom / pearson) if pearson > freedom > 0 else 1.0
