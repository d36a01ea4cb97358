"""The search vector, by which photos are compared: what a photo looks like, and which words fit it."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from seewhy.words.stored import Stored, rounded
from seewhy.words.tagging.features import principal_axes
from seewhy.words.vectors import chunks, unit

#: The cosine from which two photos count as similar. From there on, four pairs in five share a word.
MIN_SIMILARITY = 0.5
#: How many of a photo's leading features are in its search vector.
VISUAL_DIMENSIONS = 176
#: How many principal components of its word probabilities are.
WORD_DIMENSIONS = 80

# The weight of the words, beside 1 for the features.
_WORD_WEIGHT = 1.25
# A word's weight is its inverse frequency to this power.
_RARITY_POWER = 0.25
# For its frequency, every word is taken to have so many more photos.
_RARITY_PHOTOS = 5
# The weight of a photo's neighbours, beside 1 for itself. With a higher one, a search finds more photos of
# the same kind, but a crop less often finds the photo that it was cut from.
_PULL = 0.8
# The most neighbours that pull on a photo.
_NEIGHBOURS = 40
# A small model uses one neighbour for every so many references.
_REFERENCES_PER_NEIGHBOUR = 50


@dataclass(frozen=True, eq=False)
class SearchVectors:
    """Makes search vectors: joins features and word probabilities, then pulls the result to its neighbours.

    The neighbours come from a fixed sample of the photos that the model learned from, as in query expansion.
    """

    word_axes: Annotated[np.ndarray, Stored("word_axes", "W A")]
    word_mean: Annotated[np.ndarray, Stored("word_mean", "W")]
    #: The joined vectors of that sample.
    references: Annotated[np.ndarray, Stored("references", "R S")]

    @classmethod
    def fit(cls, features: np.ndarray, probabilities: np.ndarray) -> Self:
        """Fit to a sample of R photos' `features` (R, F) and word `probabilities` (R, W). W may be 0."""
        mean = probabilities.mean(axis=0)
        axes = np.zeros((0, 0), np.float32)
        if len(mean):
            weights = (mean + _RARITY_PHOTOS / len(features)) ** -_RARITY_POWER
            typical_length = np.sqrt(np.square(probabilities * weights).sum(axis=1).mean())
            axes = principal_axes((probabilities - mean) * weights, WORD_DIMENSIONS)
            axes = rounded(axes * weights[:, None] * _WORD_WEIGHT / typical_length)
        without_references = cls(axes, mean, features[:0])
        references = without_references._joined(features, probabilities)
        return replace(without_references, references=rounded(references))

    @property
    def dimensions(self) -> int:
        """The length of a search vector."""
        return self.references.shape[1]

    def __call__(self, features: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Return the unit search vectors (n, dimensions) of `features` (n, F) and `probabilities` (n, W)."""
        vectors = self._joined(features, probabilities)
        neighbours = min(_NEIGHBOURS, len(self.references) // _REFERENCES_PER_NEIGHBOUR)
        if neighbours:
            for rows in chunks(len(vectors)):
                vectors[rows] += _PULL * self._neighbour_weights(vectors[rows], neighbours) @ self.references
        return unit(vectors)

    def _joined(self, features: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        words = (probabilities - self.word_mean) @ self.word_axes
        return unit(np.hstack([features[:, :VISUAL_DIMENSIONS], words]))

    def _neighbour_weights(self, vectors: np.ndarray, count: int) -> np.ndarray:
        """Return weights (n, R) that are 0 except on each vector's `count` nearest references.

        They sum to about the neighbours' cosine, so a photo that is unlike all references is hardly moved.
        """
        cosines = vectors @ self.references.T
        next_nearest = np.partition(cosines, -count - 1)[:, [-count - 1]]
        weights = (cosines - next_nearest).clip(min=0)
        weights *= cosines.clip(min=0) / weights.sum(axis=1, keepdims=True).clip(min=1e-9)
        return weights
