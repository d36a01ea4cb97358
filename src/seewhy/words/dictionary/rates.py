"""How often each visual word goes with each text word: as a photo's subject, or as its ground.

A thing is counted among the patches that were its photos' subjects, and sky or grass among the others.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, eye_array

from seewhy.words.dictionary.dictionary import Dictionary

_PRIOR = 3.0  # the weight of a word's overall rate in each visual word's
_VISUAL_WORD_WEIGHT = 100.0  # the weight of a visual word's rate in that of each of its Gaussians
_GROUND_FROM, _GROUND_SPAN = 1.03, 0.05  # how much more its ground must tell of a word than its subject
_ALONE = 0.15  # and how much more again, if it is its photos' only word
_PAIRS_AT_ONCE = 4096


class Rates(NamedTuple):
    """The chance that a patch shows each word."""

    of_visual_words: np.ndarray  # (K, W)
    #: (V, W): its visual word's, adjusted where a Gaussian has been seen in many photos.
    of_gaussians: np.ndarray

    @classmethod
    def fit(
        cls, dictionary: Dictionary, counts: csr_array, figure_counts: csr_array, tags: csr_array
    ) -> Self:
        """From photos' patches per Gaussian (n, V), all and those of the subject, and their `tags` (n, W).

        Tags may be shares, as a phrase's are. A photo without any is evidence against every word.
        """
        members = eye_array(dictionary.size, dtype=np.float32, format="csr")[dictionary.visual_words]
        coarse = _roles(counts @ members, figure_counts @ members)
        fine = _roles(counts, figure_counts)
        ground = _groundedness(*coarse, tags)

        def sums(figures: csr_array, grounds: csr_array) -> tuple[np.ndarray, np.ndarray]:
            together = (1 - ground / 2) * (figures.T @ tags).toarray() + ground * (grounds.T @ tags).toarray()
            return together, (figures + grounds).sum(axis=0)[:, None]

        together, totals = sums(*coarse)
        usual = tags.mean(axis=0) * coarse[0].sum(axis=0)[:, None] / totals.clip(min=1)
        rates = (together + _PRIOR * usual) / (totals + _PRIOR)
        together, totals = sums(*fine)
        adjusted = (together + _VISUAL_WORD_WEIGHT * rates[dictionary.visual_words]) / (
            totals + _VISUAL_WORD_WEIGHT
        )
        return cls(rates, adjusted)


def _roles(counts: csr_array, figure_counts: csr_array) -> tuple[csr_array, csr_array]:
    """The patches of subjects, and of grounds. Those of one photo are alike, so c of them count as √c."""
    weights = counts.astype(np.float32).sqrt()
    weights.data = 1 / weights.data
    return weights * figure_counts.astype(np.float32), weights * (counts - figure_counts).astype(np.float32)


def _groundedness(figures: csr_array, grounds: csr_array, tags: csr_array) -> np.ndarray:
    """(W,) from 0 for a thing to 1 for a ground, by which of its photos' patches tell more of a word."""
    of_figures, of_grounds = (_information(patches, tags) for patches in (figures, grounds))
    alone = tags.T @ (tags.sum(axis=1) == 1) / tags.sum(axis=0).clip(min=1e-9)
    return ((of_grounds / of_figures.clip(min=0.1) - _GROUND_FROM - _ALONE * alone) / _GROUND_SPAN).clip(0, 1)


def _information(patches: csr_array, tags: csr_array) -> np.ndarray:
    """(W,): the log of how much likelier a photo's patches make its word, by the other photos' rates."""
    pairs = tags.tocoo()
    base = tags.mean(axis=0).clip(min=1e-9)
    together = (tags.T @ patches).toarray()
    sizes = patches.sum(axis=0)
    foretold = np.zeros(len(base))
    for start in range(0, pairs.nnz, _PAIRS_AT_ONCE):
        photos, words, shares = (side[start : start + _PAIRS_AT_ONCE] for side in (*pairs.coords, pairs.data))
        own = patches[photos].toarray()
        rates = (together[words] - shares[:, None] * own + _PRIOR * base[words, None]) / (
            sizes - own + _PRIOR
        )
        means = (rates * own).sum(axis=1) / own.sum(axis=1).clip(min=1e-9)
        foretold += np.bincount(words, shares * means, len(base))
    return np.log((foretold / tags.sum(axis=0).clip(min=1e-9) / base).clip(min=1))
