"""Merging Gaussians between sweeps, which single moves would take thousands of sweeps to do."""

import numpy as np
from scipy.special import gammaln

from seewhy.cdbcc.joint import log_mean_gain, posterior_means
from seewhy.cdbcc.state import Data, Priors, State


def merge_gaussians(data: Data, state: State, priors: Priors) -> None:
    """Drop the empty Gaussians, and join near pairs for as long as that raises p(X, ω)."""
    state.keep_gaussians(state.sizes() > 0)
    while pairs := _pairs_worth_joining(data, state, priors):
        sources, targets = np.transpose(pairs)
        renamed = np.arange(state.n_gaussians)
        renamed[sources] = targets
        state.gaussians = renamed[state.gaussians]
        state.extra_counts[targets] += state.extra_counts[sources]
        state.keep_gaussians(state.sizes() > 0)


def _pairs_worth_joining(data: Data, state: State, priors: Priors) -> list[tuple[int, int]]:
    """Disjoint pairs of a Gaussian and its nearest, the smaller first."""
    if state.n_gaussians < 2:
        return []
    sizes, sums = state.sizes(), state.sums(data)
    means = posterior_means(data, state, priors).astype(np.float32)
    closeness = means @ means.T
    closeness -= closeness.diagonal() / 2
    np.fill_diagonal(closeness, -np.inf)
    partner = closeness.argmax(axis=1)

    def log_weight(sizes: np.ndarray, sums: np.ndarray) -> np.ndarray:
        return log_mean_gain(sizes, sums, priors) + gammaln(sizes) + np.log(priors.gaussians.concentration)

    apart = log_weight(sizes, sums)
    gains = log_weight(sizes + sizes[partner], sums + sums[partner]) - apart - apart[partner]
    pairs, taken = [], set[int]()
    for one in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]:
        if taken.isdisjoint(pair := (one, partner[one])):
            taken.update(pair)
            pairs.append(pair if sizes[one] < sizes[partner[one]] else pair[::-1])
    return pairs
