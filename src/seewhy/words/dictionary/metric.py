"""The space in which the Gaussians are round: in other words Σx, which the paper leaves open."""

import numpy as np
from scipy import linalg, sparse

DIMENSIONS = 96
_RIDGE_PHOTOS = 5.0  # a word of fewer photos than this hardly counts
_PHOTO_SHARE = 0.05
_PLAIN_WEIGHT = 3.0  # against the sum of the squared canonical correlations
_SHRINKAGE = 0.05


def principal_axes(covariance: np.ndarray) -> np.ndarray:
    """(D, d): the directions of most variance."""
    return linalg.eigh(covariance)[1][:, ::-1][:, :DIMENSIONS]


def word_axes(covariance: np.ndarray, photo_means: np.ndarray, words: sparse.csr_array) -> np.ndarray:
    """(D, d): the directions in which a patch foretells its photo's words, each scaled by how well it does.

    These are the canonical correlations of patches (`covariance`, D×D) and words (n×W). Some weight goes to
    all that sets photos apart, and some to the descriptors' own metric, for what the words leave unsaid.
    """
    depth = len(covariance)
    variance = np.trace(covariance) / depth or 1.0
    means = photo_means - photo_means.mean(axis=0, dtype=np.float64)
    signal = (1 - _PHOTO_SHARE) * _explained(means, words) + _PHOTO_SHARE * means.T @ means / len(means)
    total = covariance + _SHRINKAGE * variance * np.eye(depth)
    metric = linalg.solve(total, linalg.solve(total, signal).T)
    metric += _PLAIN_WEIGHT * np.eye(depth) / (variance * depth)
    root = linalg.cholesky(metric, lower=True)
    return root @ principal_axes(root.T @ covariance @ root)


def _explained(means: np.ndarray, words: sparse.csr_array) -> np.ndarray:
    """The covariance of the centred `means` that a ridge regression on the words accounts for."""
    words = words.astype(np.float64)
    totals = words.sum(axis=0)
    cross = words.T @ means
    gram = (words.T @ words).toarray() - np.outer(totals, totals / len(means))
    gram[np.diag_indices_from(gram)] += _RIDGE_PHOTOS
    return cross.T @ linalg.solve(gram, cross, assume_a="pos", overwrite_a=True) / len(means)
