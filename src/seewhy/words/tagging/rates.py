"""What the dictionary knows of a word: how often each Gaussian's patches lie in photos that have it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from seewhy.words.tagging.stored import rounded

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_PRIOR = 5.0  # the weight of a word's overall rate in each Gaussian's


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
        base = (tags.sum(axis=0) + 0.5) / (tags.shape[0] + 1)
        return cls(rounded((roots.T @ tags).toarray()), roots.sum(axis=0), base.astype(np.float32))

    @cached_property
    def rates(self) -> np.ndarray:
        """(V, W): the probability that a photo has a word, given one patch."""
        return _smoothed(self.together, self.totals, self.base)

    def evidence(self, counts: np.ndarray, own_tags: "csr_array | None" = None) -> list[np.ndarray]:
        """Two means over each photo's patches, (n, W) each: one of all its patches, one led by its best.

        For photos that were counted in `fit`, `own_tags` takes their words out again.
        """
        roots = np.sqrt(counts, dtype=np.float32)
        shares = roots / roots.sum(axis=1, keepdims=True)
        used = np.flatnonzero(counts.any(axis=0))
        logs, cubes = (shares[:, used] @ table[used] for table in self._tables)
        if own_tags is not None:
            for photo, words in enumerate(np.split(own_tags.indices, own_tags.indptr[1:-1])):
                own = np.flatnonzero(counts[photo])
                others = (self.together[np.ix_(own, words)] - roots[photo, own, None]).clip(min=0)
                rates = _smoothed(others, self.totals[own], self.base[words])
                logs[photo, words], cubes[photo, words] = shares[photo, own] @ np.stack(
                    [np.log(rates), rates**3]
                )
        return [logs - np.log(self.base), np.log(cubes + 1e-12) / 3]

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        return np.log(self.rates), self.rates**3


def _smoothed(together: np.ndarray, totals: np.ndarray, base: np.ndarray) -> np.ndarray:
    return (together + _PRIOR * base) / (totals[:, None] + _PRIOR)
