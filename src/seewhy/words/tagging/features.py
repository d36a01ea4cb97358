"""One feature vector for a photo: its encoder's vector and its histogram of the dictionary's Gaussians."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from seewhy.words.stored import Stored, rounded
from seewhy.words.vectors import unit

DIMENSIONS = 512
HISTOGRAM_WEIGHT = 0.6  # beside 1 each for the class token and the mean patch
_SAMPLE = 10_000  # photos
# What the learner sees. The mean patch tells of sky and grass, but more of it lets backgrounds decide.
_PART_WEIGHTS = 1.0, 0.4  # of the class token and the mean patch
_TEXT_IMAGE_WEIGHT = 1.3  # of SigLIP 2's vector, beside 1 for the look


@dataclass(frozen=True, eq=False)
class Features:
    """Centres each part, scales it to its weight, and projects the whole on its principal axes."""

    mean: Annotated[np.ndarray, Stored("mean", "P")]  # of the parts side by side
    weights: Annotated[np.ndarray, Stored("weights", "parts")]  # of the parts; their squares sum to 1
    axes: Annotated[np.ndarray, Stored("axes", "P F")]  # by falling variance
    part_weights: Annotated[np.ndarray, Stored("look_weights", "looked")]  # of the first parts

    @classmethod
    def fit(
        cls, vectors: np.ndarray | None, vector_parts: int, counts: csr_array, rng: np.random.Generator
    ) -> "Features":
        """From the encoder's `vectors`, if it gives any, and each photo's patches per Gaussian, (n, V)."""
        sample = np.sort(rng.permutation(counts.shape[0])[:_SAMPLE])
        parts = _parts(None if vectors is None else vectors[sample], vector_parts, counts[sample].toarray())
        # The mean of a few photos is partly their own content, so it is trusted a little less.
        mean = np.concatenate([part.sum(axis=0) for part in parts]) / (len(sample) + 1)
        weights = unit(np.array([*[1] * vector_parts, HISTOGRAM_WEIGHT], np.float32))
        axes = principal_axes(_joined(parts, mean, weights), DIMENSIONS)
        return cls(mean, weights, axes, np.array(_PART_WEIGHTS, np.float32))

    def __call__(self, vectors: np.ndarray | None, counts: np.ndarray) -> np.ndarray:
        """(n, D). A row's length is at most 1: what the axes miss is like nothing that was learned from."""
        return _joined(_parts(vectors, len(self.weights) - 1, counts), self.mean, self.weights) @ self.axes

    def visual_embeddings(self, vectors: np.ndarray | None, features: np.ndarray) -> np.ndarray:
        """Unit vectors that say most of the subjects and least of the backgrounds."""
        if vectors is None:
            return unit(features)
        parts = zip(self.part_weights, np.split(vectors, len(self.weights) - 1, axis=1), strict=False)
        return unit(np.hstack([weight * unit(part) for weight, part in parts]))


def learner_vectors(visual_embeddings: np.ndarray, keys: np.ndarray | None) -> np.ndarray:
    """What the learner takes of photos: their looks and, from an open vocabulary's `keys`, their meanings."""
    if keys is None:
        return unit(visual_embeddings)
    return unit(np.concatenate([unit(visual_embeddings), _TEXT_IMAGE_WEIGHT * unit(keys[..., :-2])], axis=-1))


def principal_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """(P, at most `count`). Where there are too few rows to fix them, the most variable columns fill in."""
    from sklearn.utils.extmath import randomized_svd  # a second of start-up, which tagging is spared

    scatter = rows.T @ rows
    scatter[np.diag_indices_from(scatter)] *= 1.01
    return rounded(randomized_svd(scatter, min(count, len(scatter)), n_iter=2, random_state=0)[0])


def _parts(vectors: np.ndarray | None, count: int, counts: np.ndarray) -> list[np.ndarray]:
    histogram = unit(np.sqrt(counts, dtype=np.float32))
    return (
        [histogram] if vectors is None else [*np.split(vectors.astype(np.float32), count, axis=1), histogram]
    )


def _joined(parts: list[np.ndarray], mean: np.ndarray, weights: np.ndarray) -> np.ndarray:
    means = np.split(mean, np.cumsum([part.shape[1] for part in parts])[:-1])
    return np.hstack([w * unit(part - m) for part, m, w in zip(parts, means, weights, strict=True)])
