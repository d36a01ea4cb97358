"""Merging clusters between sweeps, which single moves would take thousands of sweeps to do."""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

from seewhy.cdbcc.cluster_sampler import word_side
from seewhy.cdbcc.joint import log_blocks, log_mean_gain, posterior_means
from seewhy.cdbcc.state import ChainState, Observations, Partition, Priors, group_sums, renumbered


def merge_gaussians(data: Observations, state: ChainState, priors: Priors) -> None:
    """Drop the empty Gaussians, and join near pairs for as long as that raises p(X, ω)."""
    while True:
        state.keep_gaussians(state.sizes() > 0)
        renamed = _join_pairs(
            posterior_means(data, state, priors),
            (state.sizes(), state.sums(data)),
            lambda sizes, sums: log_mean_gain(sizes, sums, priors),
            priors.gaussians,
        )
        if renamed is None:
            return
        state.gaussians = renamed[state.gaussians]
        state.extra_counts = group_sums(state.extra_counts, renamed, len(renamed))


def merge_topics(counts: np.ndarray, state: ChainState, priors: Priors) -> None:
    """Join like pairs of topics for as long as that raises the joint, given R = `counts`."""
    side = word_side(counts, state)
    while True:
        totals = group_sums(side.counts, state.topics)
        exposures = np.bincount(state.topics, side.exposures)
        renamed = _join_pairs(
            np.sqrt(totals / exposures.clip(1e-12)[:, None]),
            (np.bincount(state.topics), totals, np.outer(exposures, side.across)),
            lambda _, totals, exposures: log_blocks(totals, exposures, priors.rates).sum(axis=1),
            priors.topics,
        )
        if renamed is None:
            return
        state.topics = renumbered(renamed[state.topics])


def _join_pairs(
    places: np.ndarray,
    statistics: tuple[np.ndarray, ...],
    log_likelihood: Callable[..., np.ndarray],
    prior: Partition,
) -> np.ndarray | None:
    """Join disjoint pairs of a cluster and its nearest, best first, wherever that raises the probability.

    Returns each cluster's new label, or None if no pair gains. `places` (n, d) say which clusters are near.
    `log_likelihood` takes the `statistics`, which add up when clusters join. The first is their sizes.
    """
    places = (places - places.mean(axis=0)).astype(np.float32)
    closeness = places @ places.T
    closeness -= closeness.diagonal() / 2
    np.fill_diagonal(closeness, -np.inf)
    partners = closeness.argmax(axis=1)
    sizes = statistics[0]

    def log_weight(*parts: np.ndarray) -> np.ndarray:
        return log_likelihood(*parts) + gammaln(parts[0]) + np.log(prior.concentration)

    apart = log_weight(*statistics)
    gains = log_weight(*(part + part[partners] for part in statistics)) - apart - apart[partners]
    if len(places) < 2 or gains.max() <= 0:
        return None
    renamed = np.arange(len(places))
    taken: set[int] = set()
    best_first = np.argsort(-gains, kind="stable")
    for one in best_first[: np.count_nonzero(gains > 0)]:
        pair = [one, partners[one]]
        if taken.isdisjoint(pair):
            taken.update(pair)
            renamed[pair] = pair[sizes[pair].argmax()]  # the larger keeps its label
    return renamed
