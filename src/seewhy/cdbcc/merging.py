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
        new_labels = _join_pairs(
            posterior_means(data, state, priors),
            (state.sizes(), state.sums(data)),
            lambda sizes, sums: log_mean_gain(sizes, sums, priors),
            priors.gaussians,
        )
        if new_labels is None:
            return
        state.gaussians = new_labels[state.gaussians]
        state.extra_counts = group_sums(state.extra_counts, new_labels, len(new_labels))


def merge_topics(counts: np.ndarray, state: ChainState, priors: Priors) -> None:
    """Join pairs of similar topics for as long as that raises the joint, given R = `counts`."""
    side = word_side(counts, state)
    while True:
        totals = group_sums(side.counts, state.topics)
        exposures = np.bincount(state.topics, side.exposures)
        new_labels = _join_pairs(
            np.sqrt(totals / exposures.clip(1e-12)[:, None]),
            (np.bincount(state.topics), totals, np.outer(exposures, side.other_exposures)),
            lambda _, totals, exposures: log_blocks(totals, exposures, priors.rates).sum(axis=1),
            priors.topics,
        )
        if new_labels is None:
            return
        state.topics = renumbered(new_labels[state.topics])


def _join_pairs(
    positions: np.ndarray,
    statistics: tuple[np.ndarray, ...],
    log_likelihood: Callable[..., np.ndarray],
    prior: Partition,
) -> np.ndarray | None:
    """Join disjoint pairs of a cluster and its nearest, best first, wherever that raises the probability.

    Returns each cluster's new label, or None if no pair gains. Nearness is between `positions` (n, d).
    `log_likelihood` takes the `statistics`, which add up when clusters join. The first is their sizes.
    """
    positions = (positions - positions.mean(axis=0)).astype(np.float32)
    # x·y - ‖y‖²/2 is greatest for the y that is nearest to x.
    closeness = positions @ positions.T
    closeness -= closeness.diagonal() / 2
    np.fill_diagonal(closeness, -np.inf)
    partners = closeness.argmax(axis=1)
    sizes = statistics[0]

    def log_weight(cluster_sizes: np.ndarray, *others: np.ndarray) -> np.ndarray:
        """Return each cluster's term of the log probability: its likelihood and its prior."""
        return log_likelihood(cluster_sizes, *others) + gammaln(cluster_sizes) + np.log(prior.concentration)

    apart = log_weight(*statistics)
    together = log_weight(*(values + values[partners] for values in statistics))
    gains = together - apart - apart[partners]
    if len(positions) < 2 or gains.max() <= 0:
        return None
    new_labels = np.arange(len(positions))
    taken: set[int] = set()
    best_first = np.argsort(-gains, kind="stable")
    for one in best_first[: np.count_nonzero(gains > 0)]:
        pair = [one, partners[one]]
        if taken.isdisjoint(pair):
            taken.update(pair)
            new_labels[pair] = pair[sizes[pair].argmax()]  # the larger keeps its label
    return new_labels
