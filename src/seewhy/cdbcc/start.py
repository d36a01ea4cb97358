"""Where the chain starts. Collapsed Gibbs moves one item at a time, so a good start saves many sweeps."""

import numpy as np
from sklearn.cluster import kmeans_plusplus

from seewhy.cdbcc.cluster_sampler import Side
from seewhy.cdbcc.neighbours import lloyd

_DESCRIPTOR_ITERATIONS = 4
_ITERATIONS = 8


def group_descriptors(
    descriptors: np.ndarray, size: int, fine_size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Labels for `size` clusters, and for `fine_size` or more, of which the first are unions.

    Joining the clusters of a fine k-means misses fewer groups than a coarse one from random points.
    """
    count = max(size, fine_size)
    centres = descriptors[rng.choice(len(descriptors), count, replace=count > len(descriptors))]
    fine, centres = lloyd(descriptors, centres, _DESCRIPTOR_ITERATIONS)
    return _group(centres, np.bincount(fine, minlength=count), size, rng)[fine], fine


def group_by_profile(side: Side, size: int, rng: np.random.Generator) -> np.ndarray:
    """Labels by k-means on the square roots of the rates, where noise is even, weighted by exposure."""
    exposures = side.exposures.clip(1e-12)
    return _group(np.sqrt(side.counts / exposures[:, None]), exposures, size, rng)


def _group(points: np.ndarray, weights: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    if size >= len(points):
        return np.arange(len(points))
    points = points.astype(np.float32)
    centres, _ = kmeans_plusplus(points, size, sample_weight=weights, random_state=rng.integers(2**32))
    return lloyd(points, centres, _ITERATIONS, weights)[0]
