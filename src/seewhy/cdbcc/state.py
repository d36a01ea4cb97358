"""The model's data, priors and state, in the paper's notation.

There are N descriptors of D dimensions, V Gaussians, K visual words, W text words and L topics. ω assigns
descriptors to Gaussians, zˣ Gaussians to visual words, and zʷ text words to topics. R (V, W) counts how often
each Gaussian meets each word. A *block* is the cells of R that share a visual word and a topic. A cell's
expected count is its block's rate times the *exposures* of its row and its word.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

#: As a number of clusters: there is no bound, and the prior is the Chinese restaurant's (eq. 13).
INFINITE = 0


class Observations(NamedTuple):
    """The observations, in coordinates where Σx is a multiple of the identity and Σ₀ is diagonal."""

    descriptors: np.ndarray  # (N, D) float32, centred
    words: sparse.csr_array  # (N, W) float64


class Partition(NamedTuple):
    """A symmetric Dirichlet prior over `size` clusters, or its limit where `size` is `INFINITE`."""

    size: int
    concentration: float


class GammaPrior(NamedTuple):
    """The Gamma prior of a block's rate."""

    shape: float  # β
    scale: float  # φ


class Priors(NamedTuple):
    """All hyper-parameters of the model."""

    noise: float  # Σx = noise · I
    spread: np.ndarray  # (D,) the diagonal of Σ₀
    gaussians: Partition  # V, γ
    visual_words: Partition  # K, ζ
    topics: Partition  # L, η
    rates: GammaPrior


@dataclass
class ChainState:
    """The three assignments, and what a sweep holds fixed. As published, R₀ is 0 and every exposure is 1."""

    gaussians: np.ndarray  # (N,) ω
    visual_words: np.ndarray  # (V,) zˣ
    topics: np.ndarray  # (W,) zʷ
    extra_counts: np.ndarray  # (V, W) R₀
    row_exposures: np.ndarray  # (V,) a
    word_exposures: np.ndarray  # (W,) b
    anchored: np.ndarray  # (V,) Gaussians with an exposure or R₀ of their own, which a sweep may not remove
    new_exposure: float = 1.0  # the exposure of every other Gaussian

    @property
    def n_gaussians(self) -> int:
        """The current number of Gaussians, V, which includes any empty ones."""
        return len(self.visual_words)

    def sizes(self) -> np.ndarray:
        """Return the number of descriptors in each Gaussian, m, of shape (V,)."""
        return np.bincount(self.gaussians, minlength=self.n_gaussians)

    def sums(self, data: Observations) -> np.ndarray:
        """Return the sum of each Gaussian's descriptors, of shape (V, D)."""
        return group_sums(data.descriptors, self.gaussians, self.n_gaussians).astype(np.float64)

    def counts(self, data: Observations) -> np.ndarray:
        """Return the counts R = R₀ + R(ω), of shape (V, W)."""
        return self.extra_counts + group_sums(data.words, self.gaussians, self.n_gaussians)

    def keep_gaussians(self, kept: np.ndarray) -> None:
        """Renumber the Gaussians to those of the mask `kept`. The others must be empty."""
        self.gaussians = (np.cumsum(kept) - 1)[self.gaussians]
        self.visual_words = self.visual_words[kept]
        self.extra_counts = self.extra_counts[kept]
        self.row_exposures = self.row_exposures[kept]
        self.anchored = self.anchored[kept]


def group_sums(rows: np.ndarray | sparse.csr_array, labels: np.ndarray, size: int = 0) -> np.ndarray:
    """Sum the rows (n, d) that share each label (n,), into a dense array with at least `size` rows."""
    shape = (max(size, labels.max() + 1), len(labels))
    members = sparse.csc_array((np.ones(len(labels), rows.dtype), labels, np.arange(len(labels) + 1)), shape)
    return (members.tocsr() @ rows).toarray() if sparse.issparse(rows) else members @ rows


def block_totals(
    counts: np.ndarray, visual_words: np.ndarray, topics: np.ndarray, n_clusters: int = 0
) -> np.ndarray:
    """Sum R = `counts` (V, W) within each block, into (K, L). K is at least `n_clusters`."""
    by_visual_word = group_sums(counts, visual_words, n_clusters)
    return group_sums(by_visual_word.T, topics).T


def renumbered(labels: np.ndarray) -> np.ndarray:
    """Return the labels numbered from 0 without gaps, in the same order."""
    _, numbers = np.unique(labels, return_inverse=True)
    return numbers


def blocks(state: ChainState, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each block's total count and its exposure, both (K, L): m[k, l] and n[k, l] of eq. 6.

    As published, a block's exposure is its number of cells.
    """
    totals = block_totals(counts, state.visual_words, state.topics)
    rows = np.bincount(state.visual_words, state.row_exposures)
    return totals, np.outer(rows, np.bincount(state.topics, state.word_exposures))
