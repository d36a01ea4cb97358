"""Where the chain starts. Collapsed Gibbs moves one item at a time, so a good start saves many sweeps."""

import numpy as np
from sklearn.cluster import kmeans_plusplus

from seewhy.cdbcc.cluster_sampler import Side
from seewhy.cdbcc.neighbours import lloyd

#: The iterations of k-means on the descriptors, which are many.
_DESCRIPTOR_ITERATIONS = 4
#: The iterations of k-means on centres, rows or words.
_ITERATIONS = 8


def group_descriptors(
    descriptors: np.ndarray, size: int, fine_size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Cluster the descriptors into `fine_size` groups or more by k-means, and join those into `size`.

    Returns the coarse labels (N,) and the fine ones (N,).
    Joining the clusters of a fine k-means misses fewer groups than a coarse one from random points.
    """
    count = max(size, fine_size)
    centres = descriptors[rng.choice(len(descriptors), count, replace=count > len(descriptors))]
    fine, centres = lloyd(descriptors, centres, _DESCRIPTOR_ITERATIONS)
    coarse_of_fine = _group(centres, np.bincount(fine, minlength=count), size, rng)
    return coarse_of_fine[fine], fine


def group_by_profile(side: Side, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return labels for a side's items in `size` clusters, by k-means on their rates, weighted by exposure.

    It takes the rates' square roots, on which Poisson noise is even.
    """
    exposures = side.exposures.clip(1e-12)
    return _group(np.sqrt(side.counts / exposures[:, None]), exposures, size, rng)


def _group(points: np.ndarray, weights: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return the labels of a weighted k-means with `size` clusters, started by k-means++."""
    if size >= len(points):
        return np.arange(len(points))
    points = points.astype(np.float32)
    centres, _ = kmeans_plusplus(points, size, sample_weight=weights, random_state=rng.integers(2**32))
    labels, _ = lloyd(points, centres, _ITERATIONS, weights)
    return labels
