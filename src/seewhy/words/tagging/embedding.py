"""The compact vector by which photos are compared: what a photo looks like, and which words fit it."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from seewhy.words.stored import Stored, rounded
from seewhy.words.tagging.features import principal_axes
from seewhy.words.vectors import chunks, unit

MIN_SIMILARITY = 0.5  # from here on, four pairs of photos in five share a word
VISUAL_DIMENSIONS = 176
WORD_DIMENSIONS = 80
_WORD_WEIGHT = 1.25
_RARITY = 0.25  # a word counts by this power of one over its frequency
_PULL = 0.8  # more finds more photos of the same kind, and less often the very photo that a crop is from
_NEIGHBOURS = 40
_PHOTOS_PER_NEIGHBOUR = 50
_RARITY_PHOTOS = 5  # every word counts as if it had so many more


@dataclass(frozen=True, eq=False)
class Embedding:
    """Joins features and word probabilities, then pulls the result towards its nearest known photos."""

    word_axes: Annotated[np.ndarray, Stored("word_axes", "W A")]
    word_mean: Annotated[np.ndarray, Stored("word_mean", "W")]
    references: Annotated[np.ndarray, Stored("references", "R S")]  # of photos that were learned from

    @classmethod
    def fit(cls, features: np.ndarray, probabilities: np.ndarray) -> "Embedding":
        """From a sample of photos: `features` (R, D) and word `probabilities` (R, W); W may be 0."""
        mean = probabilities.mean(axis=0)
        weights = (mean + _RARITY_PHOTOS / len(features)) ** -_RARITY
        weighted = (probabilities - mean) * weights
        axes = np.zeros((0, 0), np.float32)
        if len(mean):
            length = np.sqrt(np.square(probabilities * weights).sum(axis=1).mean())
            axes = rounded(
                principal_axes(weighted, WORD_DIMENSIONS) * weights[:, None] * _WORD_WEIGHT / length
            )
        bare = cls(axes, mean, features[:0])
        return replace(bare, references=rounded(bare._joined(features, probabilities)))

    @property
    def dimensions(self) -> int:
        return self.references.shape[1]

    def __call__(self, features: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """(n, dimensions) of unit length. A photo unlike all the references is hardly moved."""
        vectors = self._joined(features, probabilities)
        if count := min(_NEIGHBOURS, len(self.references) // _PHOTOS_PER_NEIGHBOUR):
            for rows in chunks(len(vectors)):
                similarities = vectors[rows] @ self.references.T
                floor = np.partition(similarities, -count - 1)[:, [-count - 1]]
                weights = (similarities - floor).clip(min=0)
                weights *= similarities.clip(min=0) / weights.sum(axis=1, keepdims=True).clip(min=1e-9)
                vectors[rows] += _PULL * weights @ self.references
        return unit(vectors)

    def _joined(self, features: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        words = (probabilities - self.word_mean) @ self.word_axes
        return unit(np.hstack([features[:, :VISUAL_DIMENSIONS], words]))
