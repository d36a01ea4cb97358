"""The space in which the dictionary's Gaussians are round. This fixes Σx, which the paper leaves open."""

import numpy as np
from scipy import linalg, sparse

#: The dimensions of the space, d.
DIMENSIONS = 96
# The ridge penalty, in photos: a word of fewer photos than this hardly counts.
_RIDGE_PHOTOS = 5.0
# The share of the signal that is all the variation between photos, whether the words explain it or not.
_PHOTO_SHARE = 0.05
# The weight of the descriptors' Euclidean metric, beside the sum of the squared canonical correlations.
_EUCLIDEAN_WEIGHT = 3.0
# The share of the mean variance that is added to the covariance's diagonal.
_SHRINKAGE = 0.05


def principal_axes(covariance: np.ndarray) -> np.ndarray:
    """Return the directions of most variance, as the columns of a (D, d) matrix."""
    _, axes = linalg.eigh(covariance)
    return axes[:, ::-1][:, :DIMENSIONS]


def word_axes(covariance: np.ndarray, photo_means: np.ndarray, words: sparse.csr_array) -> np.ndarray:
    """Return the directions (D, d) in which a patch predicts its photo's words, scaled by how well each does.

    This is canonical correlation analysis of the patches, whose `covariance` is (D, D), and the `words`
    (n, W) of photos whose mean descriptors are `photo_means` (n, D). For what the words leave out, some
    weight goes to all that sets photos apart, and some to the Euclidean metric.
    """
    depth = len(covariance)
    variance = np.trace(covariance) / depth
    if variance == 0:
        variance = 1.0
    means = photo_means - photo_means.mean(axis=0, dtype=np.float64)
    signal = (1 - _PHOTO_SHARE) * _explained(means, words) + _PHOTO_SHARE * means.T @ means / len(means)
    total = covariance + _SHRINKAGE * variance * np.eye(depth)
    metric = linalg.solve(total, linalg.solve(total, signal).T)
    metric += _EUCLIDEAN_WEIGHT * np.eye(depth) / (variance * depth)
    root = linalg.cholesky(metric, lower=True)
    return root @ principal_axes(root.T @ covariance @ root)


def _explained(means: np.ndarray, words: sparse.csr_array) -> np.ndarray:
    """Return the covariance of the centred `means` that a ridge regression on the words accounts for."""
    words = words.astype(np.float64)
    totals = words.sum(axis=0)
    cross = words.T @ means
    gram = (words.T @ words).toarray() - np.outer(totals, totals / len(means))
    gram[np.diag_indices_from(gram)] += _RIDGE_PHOTOS
    return cross.T @ linalg.solve(gram, cross, assume_a="pos", overwrite_a=True) / len(means)
