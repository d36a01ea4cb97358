"""Where the chain starts. Collapsed Gibbs moves one item at a time, so it ends near where it began."""

import numpy as np
from sklearn.cluster import kmeans_plusplus

from seewhy.cdbcc.cluster_sampler import Side
from seewhy.cdbcc.neighbours import lloyd

_DESCRIPTOR_ITERATIONS = 4
_PROFILE_ITERATIONS = 8


def group_descriptors(descriptors: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Labels by a few steps of k-means from random descriptors. The sweeps go on from there."""
    centres = descriptors[rng.choice(len(descriptors), size, replace=size > len(descriptors))]
    return lloyd(descriptors, centres, _DESCRIPTOR_ITERATIONS)[0]


def group_by_profile(side: Side, size: int, rng: np.random.Generator) -> np.ndarray:
    """Labels by k-means on the square roots of the rates, where noise is even, weighted by exposure."""
    if size >= len(side.counts):
        return np.arange(len(side.counts))
    weights = side.exposures.clip(1e-12)
    profiles = np.sqrt(side.counts / weights[:, None]).astype(np.float32)
    centres, _ = kmeans_plusplus(profiles, size, sample_weight=weights, random_state=rng.integers(2**32))
    return lloyd(profiles, centres, _PROFILE_ITERATIONS, weights)[0]
