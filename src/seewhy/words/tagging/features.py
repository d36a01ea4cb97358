"""A photo's features and its visual embedding, from its photo vector and its histogram of Gaussians.

A photo vector is made of *segments* of equal length: DINOv2's class token, its mean patch, and with an open
vocabulary the two halves of the text-image embedding. The histogram is one more segment.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy.sparse import csr_array

from seewhy.words.open.zero_shot import EMBEDDING
from seewhy.words.stored import Stored, rounded
from seewhy.words.vectors import unit

#: The most features of a photo, F.
DIMENSIONS = 512
#: The histogram's weight in the features, beside 1 for each segment of the photo vector.
HISTOGRAM_WEIGHT = 0.6

# The most photos that the principal axes are fitted on.
_SAMPLE = 10_000
# The mean patch shows sky and grass, which owners of many tags name. Where a photo has one tag, that names
# its subject, and the background would mislead. So two settings go by so many tags a photo.
_TAGS_A_PHOTO = (1, 3)
# The weight of the mean patch in the visual embedding, beside 1 for the class token.
_MEAN_PATCH_WEIGHTS = (0.0, 0.8)
# The share of the mean patch that is taken off the class token, which holds some of the background too.
_BACKGROUND_SHARES = (0.3, 0.0)
# The weight of the text-image embedding in the learner's vector, beside 1 for the visual embedding.
_TEXT_IMAGE_WEIGHT = 1.3


@dataclass(frozen=True, eq=False)
class Features:
    """Makes features: centres each segment, scales it to its weight, and projects them all by PCA."""

    #: The mean of the segments, side by side.
    mean: Annotated[np.ndarray, Stored("mean", "P")]
    #: Each segment's weight. Their squares sum to 1.
    weights: Annotated[np.ndarray, Stored("weights", "parts")]
    #: The principal axes, by falling variance.
    axes: Annotated[np.ndarray, Stored("axes", "P F")]
    #: The weights of the first segments in the visual embedding, which leaves out the others.
    embedding_weights: Annotated[np.ndarray, Stored("look_weights", "looked")]
    #: The share of the mean patch that the visual embedding takes off the class token, both at unit length.
    background_share: Annotated[float, Stored("background_share")]

    @classmethod
    def fit(
        cls,
        vectors: np.ndarray | None,
        vector_segments: int,
        counts: csr_array,
        tags: csr_array,
        rng: np.random.Generator,
    ) -> Self:
        """Fit to n photos' `counts` of patches per Gaussian (n, V), and their photo `vectors` if any.

        A photo vector has `vector_segments` segments. `tags` (n, W) says which photos have which words.
        """
        sample = np.sort(rng.permutation(counts.shape[0])[:_SAMPLE])
        sample_vectors = None if vectors is None else vectors[sample]
        segments = _segments(sample_vectors, vector_segments, counts[sample].toarray())
        # The mean of a few photos is partly their own content, so it is shrunk a little.
        mean = np.concatenate([segment.sum(axis=0) for segment in segments]) / (len(sample) + 1)
        weights = unit(np.array([1] * vector_segments + [HISTOGRAM_WEIGHT], np.float32))
        axes = principal_axes(_joined(segments, mean, weights), DIMENSIONS)
        tags_a_photo = _tags_a_photo(tags)
        mean_patch_weight = np.interp(tags_a_photo, _TAGS_A_PHOTO, _MEAN_PATCH_WEIGHTS)
        background_share = float(np.interp(tags_a_photo, _TAGS_A_PHOTO, _BACKGROUND_SHARES))
        return cls(mean, weights, axes, np.array([1, mean_patch_weight], np.float32), background_share)

    def __call__(self, vectors: np.ndarray | None, counts: np.ndarray) -> np.ndarray:
        """Return the features (n, F) of photo `vectors` and dense `counts` (n, V).

        A row's length is at most 1, and is less for a photo that is unlike all that were learned from.
        """
        segments = _segments(vectors, self._vector_segments, counts)
        return _joined(segments, self.mean, self.weights) @ self.axes

    def visual_embeddings(self, vectors: np.ndarray | None, features: np.ndarray) -> np.ndarray:
        """Return n photos' visual embeddings: from their photo `vectors` if any, or else their `features`."""
        if vectors is None:
            return unit(features)
        class_token, mean_patch, *_ = map(unit, np.split(vectors, self._vector_segments, axis=1))
        subject = unit(class_token - self.background_share * mean_patch)
        weighted = zip(self.embedding_weights, (subject, mean_patch), strict=False)
        return unit(np.hstack([weight * segment for weight, segment in weighted]))

    @property
    def _vector_segments(self) -> int:
        return len(self.weights) - 1


def learner_vectors(visual_embeddings: np.ndarray, keys: np.ndarray | None) -> np.ndarray:
    """Return the unit vectors that words are learned from, for one photo or for rows of them.

    They are the visual embeddings, joined with the text-image embeddings in any zero-shot `keys`.
    """
    if keys is None:
        return unit(visual_embeddings)
    text_image_embeddings = unit(keys[..., EMBEDDING])
    joined = np.concatenate([unit(visual_embeddings), _TEXT_IMAGE_WEIGHT * text_image_embeddings], axis=-1)
    return unit(joined)


def principal_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """Return at most `count` principal axes of centred `rows` (n, P), as the columns of a matrix."""
    from sklearn.utils.extmath import randomized_svd  # takes a second to import, and only learning needs it

    scatter = rows.T @ rows
    # Where there are too few rows to fix all the axes, this makes the most variable columns fill in.
    scatter[np.diag_indices_from(scatter)] *= 1.01
    axes, _, _ = randomized_svd(scatter, min(count, len(scatter)), n_iter=2, random_state=0)
    return rounded(axes)


def _tags_a_photo(tags: csr_array) -> float:
    """Return the mean number of `tags` (n, W) of a tagged photo. Without any, it is a middling number."""
    counts = np.diff(tags.indptr)
    return float(counts[counts > 0].mean() if counts.any() else np.mean(_TAGS_A_PHOTO))


def _segments(vectors: np.ndarray | None, vector_segments: int, counts: np.ndarray) -> list[np.ndarray]:
    """Return the segments of any photo `vectors`, and then the unit square roots of the `counts`."""
    histogram = unit(np.sqrt(counts, dtype=np.float32))
    if vectors is None:
        return [histogram]
    return [*np.split(vectors.astype(np.float32), vector_segments, axis=1), histogram]


def _joined(segments: list[np.ndarray], mean: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Centre each segment on its share of `mean`, scale it to its weight, and put them side by side."""
    ends = np.cumsum([segment.shape[1] for segment in segments])
    centres = np.split(mean, ends[:-1])
    scaled = [
        weight * unit(segment - centre)
        for segment, centre, weight in zip(segments, centres, weights, strict=True)
    ]
    return np.hstack(scaled)
