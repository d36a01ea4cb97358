"""The usual figures of automatic tagging, over the words that the model knows and the test photos have."""

import numpy as np

from seewhy.words.tagging.reliability import average_precision

TAGS_A_PHOTO = 5


def score_tags(probabilities: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """`tag_f1` and `search_by_word_map`, as fractions, from `probabilities` and boolean `truth`, both (n, W).

    F1 is the harmonic mean of precision and recall, each averaged over words, at five tags a photo.
    """
    given = np.zeros_like(truth)
    np.put_along_axis(given, np.argsort(-probabilities, kind="stable")[:, :TAGS_A_PHOTO], True, axis=1)
    words = np.flatnonzero(truth.any(axis=0))
    right = (given & truth).sum(axis=0)[words]
    precision = np.mean(right / given.sum(axis=0)[words].clip(min=1))
    recall = np.mean(right / truth.sum(axis=0)[words])
    rankings = [average_precision(probabilities[:, word], truth[:, word]) for word in words]
    return {
        "tag_f1": float(2 * precision * recall / max(precision + recall, 1e-12)),
        "search_by_word_map": float(np.mean(rankings)),
    }
