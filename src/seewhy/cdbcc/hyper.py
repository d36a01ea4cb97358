"""Hyper-parameters from the data, each by maximum likelihood or by moments."""

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import chdtri, digamma, rel_entr

from seewhy.cdbcc.joint import log_blocks
from seewhy.cdbcc.state import GammaPrior, group_sums

#: The noise variance is fitted to this quantile of the descriptors' distances from their cluster means.
_COVERED = 0.9
#: It is estimated from at most this many descriptors.
_PROBES = 20_000


def noise_variance(descriptors: np.ndarray, labels: np.ndarray) -> float:
    """Return the variance at which round Gaussians about the cluster means cover `_COVERED` of the data.

    For Gaussian clusters that is their variance. Real descriptors have heavier tails, and at the mean squared
    residual the tails would found new Gaussians without end. It is never 0, so duplicates do no harm.
    """
    sizes = np.bincount(labels)
    means = (group_sums(descriptors, labels) / sizes.clip(1)[:, None]).astype(np.float32)
    probes = slice(None, None, len(labels) // _PROBES + 1)
    residuals = descriptors[probes] - means[labels[probes]]
    others = sizes[labels[probes]] - 1
    # A residual is too small, since its descriptor is part of the mean. A lone descriptor's says nothing.
    squares = np.einsum("nd,nd->n", residuals, residuals) * (1 + 1 / others.clip(1))
    squares = squares[others > 0]
    squared_radius = np.quantile(squares, _COVERED) if len(squares) else 0.0
    chi_squared = chdtri(descriptors.shape[1], 1 - _COVERED)
    floor = 1e-5 * np.square(descriptors[probes]).mean()
    variance = float(max(squared_radius / chi_squared, floor))
    return variance if variance != 0 else 1.0


def concentration(clusters: int, items: int) -> float:
    """Return the concentration at which a Chinese restaurant most likely seats `items` in `clusters`."""
    if items < 3:
        return 1.0
    tables = np.clip(clusters, 1.1, items * 0.9)  # at either end, the estimate would be 0 or infinite
    return brentq(lambda alpha: alpha * (digamma(alpha + items) - digamma(alpha)) - tables, 1e-6, 1e2 * items)


def block_rates(totals: np.ndarray, exposures: np.ndarray) -> GammaPrior:
    """Return the Gamma prior that has the blocks' mean rate, and the shape that maximises eq. 6."""
    mean = totals.sum() / exposures.sum()

    def rates(log_shape: float) -> GammaPrior:
        return GammaPrior(float(np.exp(log_shape)), float(mean / np.exp(log_shape)))

    best = minimize_scalar(
        lambda log_shape: -log_blocks(totals, exposures, rates(log_shape)).sum(),
        bounds=(-5, 5),
        options={"xatol": 0.05},
    )
    return rates(best.x)


def count_weight(counts: np.ndarray, nats_per_word: float) -> float:
    """Return the factor, at most 1, that scales the information in `counts` (K, W) to `nats_per_word`."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
    information = rel_entr(counts, expected).sum()
    allowed = nats_per_word * counts.shape[1]
    return float(allowed / information) if information > allowed else 1.0
