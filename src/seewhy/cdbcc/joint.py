"""The marginal distribution (eq. 7), one function to a factor, in logarithms."""

import numpy as np
from scipy.special import gammaln, xlogy

from seewhy.cdbcc.state import INFINITE, ChainState, GammaPrior, Observations, Partition, Priors, blocks


def log_joint(data: Observations, state: ChainState, priors: Priors) -> float:
    """Return log p(X, R, ω, zˣ, zʷ), by eq. 7."""
    counts = state.counts(data)
    return (
        log_partition(state.sizes(), priors.gaussians)
        + log_partition(np.bincount(state.visual_words), priors.visual_words)
        + log_partition(np.bincount(state.topics), priors.topics)
        + log_descriptors(data, state, priors)
        + log_blocks(*blocks(state, counts), priors.rates).sum()
        + _log_cells(counts, state)
    )


def log_partition(sizes: np.ndarray, prior: Partition) -> float:
    """Return the log prior of an assignment with these cluster sizes: eq. 2-4, or the product of eq. 13."""
    sizes = sizes[sizes > 0]
    alpha = prior.concentration
    if prior.size == INFINITE:
        clusters = np.log(alpha) + gammaln(sizes)
    else:
        clusters = gammaln(sizes + alpha / prior.size) - gammaln(alpha / prior.size)
    return float(clusters.sum() + gammaln(alpha) - gammaln(sizes.sum() + alpha))


def log_descriptors(data: Observations, state: ChainState, priors: Priors) -> float:
    """Return log p(X | ω) with the means integrated out, by eq. 5."""
    x = data.descriptors
    about_zero = x.size * np.log(2 * np.pi * priors.noise) + _squared_norm(x) / priors.noise
    return float(log_mean_gain(state.sizes(), state.sums(data), priors).sum() - about_zero / 2)


def log_mean_gain(sizes: np.ndarray, sums: np.ndarray, priors: Priors) -> np.ndarray:
    """Return what each Gaussian gains from a free mean, (V,): the log of eq. 5's factor that has ω."""
    variances = mean_variances(sizes, priors)
    return (np.log(variances / priors.spread) + variances * (sums / priors.noise) ** 2).sum(axis=1) / 2


def mean_variances(sizes: np.ndarray, priors: Priors) -> np.ndarray:
    """Return the posterior variance of each Gaussian's mean, (V, D): the diagonal of Σ_v."""
    return 1 / (1 / priors.spread + sizes[:, None] / priors.noise)


def posterior_means(data: Observations, state: ChainState, priors: Priors) -> np.ndarray:
    """Return the posterior mean μ̄_v of each Gaussian, (V, D)."""
    return mean_variances(state.sizes(), priors) * state.sums(data) / priors.noise


def log_blocks(totals: np.ndarray, exposures: np.ndarray, rates: GammaPrior) -> np.ndarray:
    """Return each block's log marginal over its rate: eq. 6 without R^{k,l}. An empty block gives 0."""
    shape = rates.shape + totals
    rate = 1 / rates.scale + exposures
    prior = gammaln(rates.shape) + rates.shape * np.log(rates.scale)
    return gammaln(shape) - shape * np.log(rate) - prior


def _log_cells(counts: np.ndarray, state: ChainState) -> float:
    """Return the log of the product of all R^{k,l} and of the exposures' share of the Poisson terms."""
    rows = xlogy(counts.sum(axis=1), state.row_exposures).sum()
    words = xlogy(counts.sum(axis=0), state.word_exposures).sum()
    return float(rows + words - gammaln(counts[counts > 0] + 1).sum())


def _squared_norm(x: np.ndarray) -> float:
    return float(np.einsum("nd,nd->n", x, x).sum(dtype=np.float64))
