"""The kinds of vector that stand for a photo, and two helpers for arrays of them.

All of `seewhy.words` uses these terms.

patch descriptor
    An encoder's vector for one cell of an even grid over the photo. The dictionary is learned from these.
photo vector
    An encoder's raw vector for the whole photo: DINOv2's class token, then its mean patch, and with an open
    vocabulary then the text-image embedding. SIFT has none. See `encoders/encoder.py`.
features
    The photo vector and the photo's histogram of the dictionary's Gaussians, reduced by PCA. They are the
    raw material of the search vector. See `tagging/features.py`.
visual embedding
    A unit vector of what the photo looks like: DINOv2's class token, less or with some of its mean patch.
    With SIFT, it is the features. Words are learned from it. See `tagging/features.py`.
text-image embedding
    SigLIP 2's unit vector of a photo, a patch or a phrase, which all lie in one space. For zero-shot scoring,
    a photo's is extended to a *key* and a phrase's to a *query*, so that the score is their dot product.
    See `open/zero_shot.py`.
parts
    The keys of a few representative patches of a photo, packed into bytes. They let a zero-shot search find
    things that are too small to show in the key of the whole photo. See `open/parts.py`.
search vector
    The compact unit vector that search by example compares: the leading features, joined with the photo's
    word probabilities. See `tagging/search_vectors.py`.

In shapes, n counts photos, W text words, V the dictionary's Gaussians and K its visual words. D is the length
of a patch descriptor, and M that of a text-image embedding.
"""

from collections.abc import Iterator

import numpy as np


def unit(rows: np.ndarray) -> np.ndarray:
    """Scale each vector along the last axis to length 1. A vector of zeros stays zero."""
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(min=1e-9)


def chunks(length: int, size: int = 256) -> Iterator[slice]:
    """Yield slices of at most `size` rows that cover `length` rows, to keep temporary arrays small."""
    return (slice(start, start + size) for start in range(0, length, size))
