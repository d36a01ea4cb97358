"""What the dictionary knows of a word: how often each Gaussian's patches lie in photos that have it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from seewhy.words.tagging.stored import rounded

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_PRIOR = 3.0  # the weight of a word's overall rate in each Gaussian's


@dataclass(frozen=True, eq=False)
class WordRates:
    """Patches of one photo are far from independent, so c of them in a Gaussian count as √c."""

    together: np.ndarray  # (V, W)
    totals: np.ndarray  # (V,)
    base: np.ndarray  # (W,) the share of photos that have each word

    @classmethod
    def fit(cls, counts: "csr_array", tags: "csr_array") -> "WordRates":
        """From the Gaussian `counts` (n, V) and the `tags` (n, W) of photos that have words."""
        roots = counts.astype(np.float32).sqrt()
        return cls(rounded((roots.T @ tags).toarray()), roots.sum(axis=0), tags.mean(axis=0))

    def of_word(self, word: int) -> np.ndarray:
        """(V,): the probability that a photo has the word, given one patch of each Gaussian."""
        return (self.together[:, word] + _PRIOR * self.base[word]) / (self.totals + _PRIOR)
