"""The collapsed Gibbs sweep over ω (eq. 9, and eq. 13 in the infinite model)."""

import math
from typing import NamedTuple

import numpy as np

from seewhy.cdbcc.cluster_sampler import log_joining
from seewhy.cdbcc.conditionals import draw, gather_candidates, kernel, log_growth, log_seat, vacancy
from seewhy.cdbcc.joint import mean_variances, posterior_means
from seewhy.cdbcc.neighbours import Shortlist, shortlists
from seewhy.cdbcc.state import INFINITE, ChainState, GammaPrior, Observations, Priors, block_totals

#: Which Gaussians a descriptor weighs by default.
SHORTLIST = Shortlist(length=8, margin=12.0)
#: One sweep has room for this many new Gaussians.
_MAX_BIRTHS = 64


class _Mixture(NamedTuple):
    """Each Gaussian's descriptors, and the posterior predictive density that follows from them."""

    sizes: np.ndarray  # (V,)
    sums: np.ndarray  # (V, D)
    means: np.ndarray  # (V, D)
    precisions: np.ndarray  # (V, D)
    log_peaks: np.ndarray  # (N + 1,) prior weight times peak density, by size; NaN until needed


class _Table(NamedTuple):
    """The counts R and their blocks, which a sweep updates in place. `ChainState` explains the fields."""

    counts: np.ndarray  # (V, W)
    visual_words: np.ndarray  # (V,)
    row_exposures: np.ndarray  # (V,)
    anchored: np.ndarray  # (V,)
    totals: np.ndarray  # (K, L)
    cluster_sizes: np.ndarray  # (K,)
    cluster_exposures: np.ndarray  # (K,)
    topic_exposures: np.ndarray  # (L,)
    topics: np.ndarray  # (W,)
    word_exposures: np.ndarray  # (W,)
    new_exposure: float


def near_gaussians(
    data: Observations, state: ChainState, priors: Priors, rule: Shortlist = SHORTLIST
) -> np.ndarray:
    """Return each descriptor's shortlist of Gaussians, by isotropic forms of their predictive densities."""
    sizes = state.sizes()
    means = posterior_means(data, state, priors)
    variances = priors.noise + mean_variances(sizes, priors)
    precision = 1 / variances.mean(axis=1)
    log_sizes = np.log(np.maximum(sizes, 1))
    offset = log_sizes - (np.log(variances) + precision[:, None] * means**2).sum(axis=1) / 2
    # The log density is linear in (x, ‖x‖², 1), so one product scores all Gaussians.
    weights = np.vstack([means.T * precision, -precision / 2, offset]).astype(np.float32, order="C")

    def scores(rows: slice) -> np.ndarray:
        x = data.descriptors[rows]
        return np.column_stack([x, np.einsum("nd,nd->n", x, x), np.ones(len(x), np.float32)]) @ weights

    return shortlists(scores, state.gaussians, rule)


def sample_gaussians(
    data: Observations,
    state: ChainState,
    priors: Priors,
    rng: np.random.Generator,
    rule: Shortlist = SHORTLIST,
) -> None:
    """Update `state` by one sweep over ω. The infinite model appends Gaussians, and keeps empty ones."""
    shortlist = near_gaussians(data, state, priors, rule)
    known = state.n_gaussians
    n_clusters = priors.visual_words.size
    if priors.gaussians.size == INFINITE:
        births = min(len(state.gaussians), _MAX_BIRTHS)
        live = state.sizes() > 0  # an empty Gaussian no longer exists
    else:
        births = 0
        live = np.ones(known, bool)
    cluster_sizes = np.bincount(state.visual_words[live], minlength=n_clusters)
    cluster_exposures = np.bincount(state.visual_words[live], state.row_exposures[live], n_clusters)

    # Append empty slots for the Gaussians that the sweep may found.
    state.visual_words = np.pad(state.visual_words, (0, births))
    state.extra_counts = np.pad(state.extra_counts, ((0, births), (0, 0)))
    state.row_exposures = np.pad(state.row_exposures, (0, births), constant_values=state.new_exposure)
    state.anchored = np.pad(state.anchored, (0, births))

    counts = state.counts(data)
    sums = state.sums(data)
    totals = np.ascontiguousarray(block_totals(counts, state.visual_words, state.topics, n_clusters))
    table = _Table(
        counts=counts,
        visual_words=state.visual_words,
        row_exposures=state.row_exposures,
        anchored=state.anchored,
        totals=totals,
        cluster_sizes=cluster_sizes,
        cluster_exposures=cluster_exposures,
        topic_exposures=np.bincount(state.topics, state.word_exposures),
        topics=state.topics,
        word_exposures=state.word_exposures,
        new_exposure=state.new_exposure,
    )
    mixture = _Mixture(
        sizes=state.sizes(),
        sums=sums,
        means=np.empty(sums.shape, np.float32),
        precisions=np.empty(sums.shape, np.float32),
        log_peaks=np.full(len(state.gaussians) + 1, np.nan),
    )
    words_csr = (data.words.indptr.astype(np.int64), data.words.indices.astype(np.int64), data.words.data)
    _sweep(
        data.descriptors,
        *words_csr,
        state.gaussians,
        shortlist,
        rule.margin,
        known,
        mixture,
        table,
        priors,
        rng,
    )


@kernel
def _sweep(
    descriptors: np.ndarray,
    starts: np.ndarray,
    all_words: np.ndarray,
    all_repeats: np.ndarray,
    gaussians: np.ndarray,
    shortlist: np.ndarray,
    margin: float,
    known: int,
    mixture: _Mixture,
    table: _Table,
    priors: Priors,
    rng: np.random.Generator,
) -> None:
    """Draw each descriptor's Gaussian in turn, in place, keeping `mixture` and `table` up to date.

    `starts`, `all_words` and `all_repeats` are the three arrays of the words' CSR matrix. Gaussians below
    `known` existed when the shortlists were made, and the slots above are free for new ones.
    """
    sizes = mixture.sizes
    finite = priors.gaussians.size != INFINITE
    used = known
    candidates = np.empty(len(sizes) + 1, np.int64)
    weights = np.empty(len(sizes) + 1)
    by_topic = np.zeros(len(table.topic_exposures))
    for gaussian in range(len(sizes)):
        _update_predictive(mixture, gaussian, priors)

    for item, own in enumerate(gaussians):
        if not finite and table.anchored[own] and sizes[own] == 1:
            continue  # an anchored Gaussian may not vanish, so its last descriptor stays
        x = descriptors[item]
        span = slice(starts[item], starts[item + 1])
        words = all_words[span]
        repeats = all_repeats[span]
        _update_statistics(mixture, table, own, x, words, repeats, -1, priors)

        n = gather_candidates(own, shortlist[item], sizes, known, used, finite, candidates)
        for place in range(n):
            weights[place] = _log_predictive(mixture, candidates[place], x)
        n = _prune(candidates[:n], weights[:n], margin)
        _add_word_factor(table, candidates[:n], weights[:n], words, repeats, by_topic, priors.rates)

        new = -1 if finite else vacancy(own, sizes, known)
        if new < 0:
            place = draw(weights[:n], rng)
        else:
            # The words' factor of a new row is at most 1. Drawing against that bound, and working the
            # factor out only if the bound wins, is exact.
            candidates[n] = new
            weights[n] = _log_predictive(mixture, new, x)
            place = draw(weights[: n + 1], rng)
            if place == n:
                if new != own:
                    table.visual_words[new] = _draw_visual_word(table, priors, rng)
                factor = _log_new_row(table, table.visual_words[new], words, repeats, priors.rates)
                if math.log(rng.random()) > factor:
                    weights[n] += factor
                    place = draw(weights[: n + 1], rng)

        chosen = candidates[place]
        gaussians[item] = chosen
        used = max(used, chosen + 1)
        _update_statistics(mixture, table, chosen, x, words, repeats, 1, priors)


@kernel
def _update_statistics(
    mixture: _Mixture,
    table: _Table,
    gaussian: int,
    x: np.ndarray,
    words: np.ndarray,
    repeats: np.ndarray,
    sign: int,
    priors: Priors,
) -> None:
    """Add a descriptor to a Gaussian or, with `sign` -1, take it away. Its words follow it."""
    cluster = table.visual_words[gaussian]
    before = mixture.sizes[gaussian]
    mixture.sizes[gaussian] += sign
    for d in range(len(x)):
        mixture.sums[gaussian, d] += sign * x[d]
    _update_predictive(mixture, gaussian, priors)
    for place, word in enumerate(words):
        table.counts[gaussian, word] += sign * repeats[place]
        table.totals[cluster, table.topics[word]] += sign * repeats[place]
    is_born_or_emptied = min(before, before + sign) == 0
    if priors.gaussians.size == INFINITE and is_born_or_emptied:  # its row of R comes or goes with it
        table.cluster_sizes[cluster] += sign
        table.cluster_exposures[cluster] += sign * table.new_exposure


@kernel
def _update_predictive(mixture: _Mixture, gaussian: int, priors: Priors) -> None:
    """Work out a Gaussian's posterior predictive density again, from its size and its sum."""
    size = mixture.sizes[gaussian]
    noise = priors.noise
    spread = priors.spread
    sums = mixture.sums[gaussian]
    means = mixture.means[gaussian]
    precisions = mixture.precisions[gaussian]
    for d in range(len(spread)):
        shrinkage = spread[d] / (noise + size * spread[d])
        means[d] = shrinkage * sums[d]
        precisions[d] = 1 / (noise * (1 + shrinkage))
    if math.isnan(mixture.log_peaks[size]):
        mixture.log_peaks[size] = log_seat(size, priors.gaussians)
        for precision in precisions:
            mixture.log_peaks[size] += math.log(precision) / 2


@kernel
def _log_predictive(mixture: _Mixture, gaussian: int, x: np.ndarray) -> float:
    """Return the log of a Gaussian's prior weight times its density at `x`: eq. 9's first two factors."""
    distance = np.float32(0)
    for d in range(len(x)):
        offset = x[d] - mixture.means[gaussian, d]
        distance += mixture.precisions[gaussian, d] * offset * offset
    return mixture.log_peaks[mixture.sizes[gaussian]] - distance / 2


@kernel
def _prune(candidates: np.ndarray, weights: np.ndarray, margin: float) -> int:
    """Move the candidates within `margin` of the best to the front, and return how many they are."""
    floor = weights.max() - margin if len(weights) else 0.0
    kept = 0
    for place in range(len(weights)):
        if weights[place] >= floor:
            candidates[kept] = candidates[place]
            weights[kept] = weights[place]
            kept += 1
    return kept


@kernel
def _add_word_factor(
    table: _Table,
    candidates: np.ndarray,
    weights: np.ndarray,
    words: np.ndarray,
    repeats: np.ndarray,
    by_topic: np.ndarray,
    rates: GammaPrior,
) -> None:
    """Add the last factor of eq. 9 to each candidate's weight. `by_topic` is scratch space of zeros."""
    for place, gaussian in enumerate(candidates):
        cluster = table.visual_words[gaussian]
        for index, word in enumerate(words):
            expected = table.row_exposures[gaussian] * table.word_exposures[word]
            weights[place] += _log_cell(table.counts[gaussian, word], repeats[index], expected)
            by_topic[table.topics[word]] += repeats[index]
        for word in words:
            topic = table.topics[word]
            exposure = table.cluster_exposures[cluster] * table.topic_exposures[topic]
            weights[place] += log_growth(table.totals[cluster, topic], exposure, by_topic[topic], 0.0, rates)
            by_topic[topic] = 0.0


@kernel
def _log_cell(count: float, added: float, exposure: float) -> float:
    """Return the change in log(exposureʳ / r!) when a cell's count r grows by `added`."""
    if added == 1:
        return math.log(exposure / (count + 1))
    return added * math.log(exposure) + math.lgamma(count + 1) - math.lgamma(count + added + 1)


@kernel
def _draw_visual_word(table: _Table, priors: Priors, rng: np.random.Generator) -> int:
    """Draw a new Gaussian's zˣ from its prior. In expectation this sums it out (Neal's algorithm 8)."""
    return draw(np.array([log_seat(size, priors.visual_words) for size in table.cluster_sizes]), rng)


@kernel
def _log_new_row(
    table: _Table, cluster: int, words: np.ndarray, repeats: np.ndarray, rates: GammaPrior
) -> float:
    """Return the log probability of a new row of R in `cluster` that holds one descriptor's words."""
    row = np.zeros(len(table.topic_exposures))
    cells = 0.0
    for index, word in enumerate(words):
        row[table.topics[word]] += repeats[index]
        cells += _log_cell(0.0, repeats[index], table.new_exposure * table.word_exposures[word])
    totals = table.totals[cluster]
    exposure = table.cluster_exposures[cluster]
    joining = log_joining(totals, exposure, row, table.new_exposure, table.topic_exposures, rates)
    return joining + cells
