"""Compiled pieces that the three conditionals (eq. 9-11) share."""

import math

import numpy as np
from numba import njit

from seewhy.cdbcc.state import INFINITE, GammaPrior, Partition

#: Compiles a function. It may reorder sums, so that they vectorise, but keeps infinities.
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp", "nsz"})


@kernel
def log_seat(size: int, prior: Partition) -> float:
    """Return the log prior weight of joining a cluster of `size` others: eq. 12, or eq. 13."""
    if prior.size != INFINITE:
        return math.log(size + prior.concentration / prior.size)
    return math.log(size if size > 0 else prior.concentration)


@kernel
def log_growth(total: float, exposure: float, count: float, more_exposure: float, rates: GammaPrior) -> float:
    """Return the log of the factor by which `count` and `more_exposure` change a block's marginal (eq. 6).

    Eq. 9-11 as printed lack the denominator, and are not the conditionals of eq. 7.
    """
    shape = rates.shape + total
    rate = 1 / rates.scale + exposure
    grown = rate + more_exposure
    ratio = shape * math.log(rate / grown) if more_exposure else 0.0
    if count == 1:
        return ratio + math.log(shape / grown)
    if count:
        return ratio + math.lgamma(shape + count) - math.lgamma(shape) - count * math.log(grown)
    return ratio


@kernel
def draw(log_weights: np.ndarray, rng: np.random.Generator) -> int:
    """Draw an index, with a probability proportional to the exponential of its entry."""
    top = log_weights.max()
    total = 0.0
    for log_weight in log_weights:
        total += math.exp(log_weight - top)
    left = rng.random() * total
    for index, log_weight in enumerate(log_weights):
        left -= math.exp(log_weight - top)
        if left < 0:
            return index
    return int(log_weights.argmax())  # only rounding leads here


@kernel
def gather_candidates(
    own: int, shortlist: np.ndarray, sizes: np.ndarray, known: int, used: int, finite: bool, into: np.ndarray
) -> int:
    """Write the clusters that an item may join `into` a buffer, and return how many they are.

    They are its own, those of its shortlist, which ends at -1 and names clusters below `known`, and those
    founded since it was made, below `used`. In the infinite model, an empty cluster no longer exists.
    """
    n = 0
    if finite or sizes[own] > 0:
        into[n] = own
        n += 1
    for cluster in shortlist:
        if cluster < 0:
            break
        if cluster != own and (finite or sizes[cluster] > 0):
            into[n] = cluster
            n += 1
    for cluster in range(known, used):
        if cluster != own and sizes[cluster] > 0:
            into[n] = cluster
            n += 1
    return n


@kernel
def vacancy(own: int, sizes: np.ndarray, known: int) -> int:
    """Return the empty slot in which an item would found a cluster, by preference its own, or else -1."""
    if sizes[own] == 0:
        return own
    for cluster in range(known, len(sizes)):
        if sizes[cluster] == 0:
            return cluster
    return -1
