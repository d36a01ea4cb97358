"""The rate of a text word in a visual word: the chance that a patch of the visual word shows that word.

Tags belong to whole photos, so a rate is estimated from the share of the patches that lie in photos with the
tag. An object is counted among the figure patches of those photos, and sky or grass among the ground patches.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, eye_array

from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.vectors import chunks

# Patches: the weight of a word's overall rate, as the prior of its rate in a visual word.
_OVERALL_WEIGHT = 3.0
# Patches: the weight of a visual word's rate, as the prior of the rate in each of its Gaussians.
_VISUAL_WORD_WEIGHT = 100.0
# A word begins to count as a ground where its grounds are this many times as informative as its figures.
_GROUND_FROM = 1.03
# It counts wholly as a ground where that ratio is higher by this much.
_GROUND_SPAN = 0.05
# The ratio must be higher again by this much for a word that is always its photo's only tag.
_ONLY_TAG_MARGIN = 0.15
# Pairs of a photo and one of its words in a batch.
_PAIRS_AT_ONCE = 4096


class Rates(NamedTuple):
    """The chance that a patch shows each text word, given its visual word or its Gaussian."""

    #: (K, W)
    of_visual_words: np.ndarray
    #: (V, W): the rate of the Gaussian's visual word, adjusted where the Gaussian occurs in many photos.
    of_gaussians: np.ndarray

    @classmethod
    def fit(
        cls, dictionary: Dictionary, counts: csr_array, figure_counts: csr_array, tags: csr_array
    ) -> Self:
        """Estimate the rates from n photos.

        `counts` (n, V) has each photo's patches per Gaussian, and `figure_counts` those of its subject alone.
        `tags` (n, W) are from 0 to 1. A photo without any tag is evidence against every word.
        """
        membership = eye_array(dictionary.size, dtype=np.float32, format="csr")[dictionary.visual_words]
        by_visual_word = _Patches.of(counts @ membership, figure_counts @ membership)
        by_gaussian = _Patches.of(counts, figure_counts)
        groundness = _groundness(by_visual_word, tags)

        totals = by_visual_word.totals()
        overall = tags.mean(axis=0) * by_visual_word.figures.sum(axis=0)[:, None] / totals.clip(min=1)
        showing = by_visual_word.showing(tags, groundness)
        of_visual_words = (showing + _OVERALL_WEIGHT * overall) / (totals + _OVERALL_WEIGHT)

        inherited = _VISUAL_WORD_WEIGHT * of_visual_words[dictionary.visual_words]
        showing = by_gaussian.showing(tags, groundness)
        of_gaussians = (showing + inherited) / (by_gaussian.totals() + _VISUAL_WORD_WEIGHT)
        return cls(of_visual_words, of_gaussians)


class _Patches(NamedTuple):
    """Each photo's discounted counts of patches in C clusters, which are visual words or Gaussians."""

    figures: csr_array  # (n, C)
    grounds: csr_array  # (n, C)

    @classmethod
    def of(cls, counts: csr_array, figure_counts: csr_array) -> Self:
        """Split and discount `counts`. A photo's c patches in one cluster are alike, so they count as √c."""
        discounts = counts.astype(np.float32).sqrt()
        discounts.data = 1 / discounts.data
        ground_counts = counts - figure_counts
        return cls(discounts * figure_counts.astype(np.float32), discounts * ground_counts.astype(np.float32))

    def totals(self) -> np.ndarray:
        """Return each cluster's patches in all photos, (C, 1)."""
        return (self.figures + self.grounds).sum(axis=0)[:, None]

    def showing(self, tags: csr_array, groundness: np.ndarray) -> np.ndarray:
        """Return how many of each cluster's patches are taken to show each word, (C, W).

        For an object, those are the figure patches of the photos that have its tag. For a ground, they are
        the ground patches and half of the figure patches.
        """
        in_figures = (self.figures.T @ tags).toarray()
        in_grounds = (self.grounds.T @ tags).toarray()
        return (1 - groundness / 2) * in_figures + groundness * in_grounds


def _groundness(patches: _Patches, tags: csr_array) -> np.ndarray:
    """Return (W,), from 0 for an object to 1 for a ground, by which patches predict a word better."""
    ratio = _information(patches.grounds, tags) / _information(patches.figures, tags).clip(min=0.1)
    has_one_tag = tags.sum(axis=1) == 1
    only_tag_share = tags.T @ has_one_tag / tags.sum(axis=0).clip(min=1e-9)
    return ((ratio - _GROUND_FROM - _ONLY_TAG_MARGIN * only_tag_share) / _GROUND_SPAN).clip(0, 1)


def _information(patches: csr_array, tags: csr_array) -> np.ndarray:
    """Return how well `patches` (n, C) predict each word, (W,), in nats.

    That is the log of the word's mean rate in the patches of its own photos, over its overall rate.
    Each photo is judged by rates that leave it out.
    """
    pairs = tags.tocoo()
    pair_photos, pair_words = pairs.coords
    overall = tags.mean(axis=0).clip(min=1e-9)
    with_word = (tags.T @ patches).toarray()
    totals = patches.sum(axis=0)
    predicted = np.zeros(len(overall))
    for batch in chunks(pairs.nnz, _PAIRS_AT_ONCE):
        words = pair_words[batch]
        strengths = pairs.data[batch]
        own = patches[pair_photos[batch]].toarray()
        others_with_word = with_word[words] - strengths[:, None] * own
        rates = (others_with_word + _OVERALL_WEIGHT * overall[words, None]) / (totals - own + _OVERALL_WEIGHT)
        mean_rates = (rates * own).sum(axis=1) / own.sum(axis=1).clip(min=1e-9)
        predicted += np.bincount(words, strengths * mean_rates, len(overall))
    return np.log((predicted / tags.sum(axis=0).clip(min=1e-9) / overall).clip(min=1))
