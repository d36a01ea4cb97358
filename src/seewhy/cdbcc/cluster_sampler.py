"""Collapsed Gibbs sweeps over zˣ (eq. 10) and zʷ (eq. 11), which are one problem, transposed."""

from typing import NamedTuple

import numpy as np

from seewhy.cdbcc.conditionals import draw, gather_candidates, kernel, log_growth, log_seat, vacancy
from seewhy.cdbcc.neighbours import Shortlist, shortlists
from seewhy.cdbcc.state import INFINITE, ChainState, GammaPrior, Partition, Priors, group_sums, renumbered

#: Which clusters a row or a word weighs by default.
SHORTLIST = Shortlist(length=6, margin=20.0)


class Side(NamedTuple):
    """The rows of R, or its columns, summed within the clusters of the other side."""

    counts: np.ndarray  # (items, other side's clusters)
    exposures: np.ndarray  # (items,)
    other_exposures: np.ndarray  # (other side's clusters,)


def row_side(counts: np.ndarray, state: ChainState) -> Side:
    """Return the rows of R = `counts` summed within topics, as the items of a sweep over zˣ."""
    return _side(counts, state.row_exposures, state.topics, state.word_exposures)


def word_side(counts: np.ndarray, state: ChainState) -> Side:
    """Return the columns of R = `counts` summed within visual words, as the items of a sweep over zʷ."""
    return _side(counts.T, state.word_exposures, state.visual_words, state.row_exposures)


def sample_visual_words(
    counts: np.ndarray, state: ChainState, priors: Priors, rng: np.random.Generator
) -> None:
    """Update `state` by one sweep over zˣ, given R = `counts`."""
    side = row_side(counts, state)
    state.visual_words = sample_side(side, state.visual_words, priors.visual_words, priors.rates, rng)


def sample_topics(counts: np.ndarray, state: ChainState, priors: Priors, rng: np.random.Generator) -> None:
    """Update `state` by one sweep over zʷ, given R = `counts`."""
    state.topics = sample_side(word_side(counts, state), state.topics, priors.topics, priors.rates, rng)


def sample_side(
    side: Side,
    labels: np.ndarray,
    prior: Partition,
    rates: GammaPrior,
    rng: np.random.Generator,
    rule: Shortlist = SHORTLIST,
) -> np.ndarray:
    """Return new labels for a side's items, by one sweep. In the infinite model they have no gaps."""
    if prior.size == INFINITE:
        known = labels.max() + 1
        room = known + len(labels)  # every item may found a cluster
    else:
        known = prior.size
        room = prior.size
    totals = group_sums(side.counts, labels, room)
    exposures = np.bincount(labels, side.exposures, room)
    candidates = near_clusters(side, labels, known, rates, rule)
    sizes = np.bincount(labels, minlength=room)
    labels = labels.copy()
    _sweep(side, labels, candidates, known, sizes, totals, exposures, prior, rates, rng)
    return renumbered(labels) if prior.size == INFINITE else labels


def near_clusters(
    side: Side, labels: np.ndarray, size: int, rates: GammaPrior, rule: Shortlist = SHORTLIST
) -> np.ndarray:
    """Return each item's shortlist of clusters, by its log-likelihood at the blocks' mean rates."""
    totals = group_sums(side.counts, labels, size)
    exposures = np.bincount(labels, side.exposures, size)
    shape = rates.shape + totals
    means = shape / (1 / rates.scale + np.outer(exposures, side.other_exposures))
    scores = side.counts @ np.log(means).T - np.outer(side.exposures, means @ side.other_exposures)
    return shortlists(lambda items: scores[items].astype(np.float32), labels, rule)


def _side(
    counts: np.ndarray, exposures: np.ndarray, column_labels: np.ndarray, column_exposures: np.ndarray
) -> Side:
    """Return the rows of `counts` as a side, with the columns summed within their clusters."""
    summed = np.ascontiguousarray(group_sums(counts.T, column_labels).T)
    return Side(summed, exposures, np.bincount(column_labels, column_exposures))


@kernel
def _sweep(
    side: Side,
    labels: np.ndarray,
    shortlist: np.ndarray,
    known: int,
    sizes: np.ndarray,
    totals: np.ndarray,
    exposures: np.ndarray,
    prior: Partition,
    rates: GammaPrior,
    rng: np.random.Generator,
) -> None:
    """Draw each item's label in turn, in place, keeping the clusters' `sizes`, `totals` and `exposures`.

    Clusters below `known` existed when the shortlists were made, and the slots above are free for new ones.
    """
    candidates = np.empty(len(sizes) + 1, np.int64)
    weights = np.empty(len(sizes) + 1)
    finite = prior.size != INFINITE
    used = known
    for item, own in enumerate(labels):
        _update_statistics(side, item, own, -1, sizes, totals, exposures)
        n = gather_candidates(own, shortlist[item], sizes, known, used, finite, candidates)
        if not finite:
            candidates[n] = vacancy(own, sizes, known)
            n += 1
        for place, cluster in enumerate(candidates[:n]):
            weights[place] = log_seat(sizes[cluster], prior) + log_joining(
                totals[cluster],
                exposures[cluster],
                side.counts[item],
                side.exposures[item],
                side.other_exposures,
                rates,
            )
        chosen = candidates[draw(weights[:n], rng)]
        labels[item] = chosen
        used = max(used, chosen + 1)
        _update_statistics(side, item, chosen, 1, sizes, totals, exposures)


@kernel
def _update_statistics(
    side: Side,
    item: int,
    cluster: int,
    sign: int,
    sizes: np.ndarray,
    totals: np.ndarray,
    exposures: np.ndarray,
) -> None:
    """Add an item to a cluster's statistics or, with `sign` -1, take it away."""
    sizes[cluster] += sign
    exposures[cluster] += sign * side.exposures[item]
    if sizes[cluster] == 0:
        exposures[cluster] = 0.0  # exactly, whatever rounding has left
    for other in range(len(side.other_exposures)):
        totals[cluster, other] += sign * side.counts[item, other]


@kernel
def log_joining(
    totals: np.ndarray,
    exposure: float,
    counts: np.ndarray,
    item_exposure: float,
    other_exposures: np.ndarray,
    rates: GammaPrior,
) -> float:
    """Return the log of the braces of eq. 10-11: the factor for an item that joins a cluster.

    The item has `counts` and `item_exposure`, and the cluster has `totals` and `exposure`. `other_exposures`
    are those of the other side's clusters.
    """
    ratio = 0.0
    for other, width in enumerate(other_exposures):
        ratio += log_growth(totals[other], exposure * width, counts[other], item_exposure * width, rates)
    return ratio
