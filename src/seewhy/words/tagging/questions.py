"""Active learning: choosing the photos and words that the owner is asked about next."""

import numpy as np

from seewhy.words.vectors import unit

# The power of 1 - p in a question's worth. It makes the worth greatest at p = 1 / (1 + this).
_MISS_POWER = 7
# The worth of a question on a photo that already has another word, beside 1 for any other photo.
_WITH_A_WORD = 0.3
# Each question is chosen among so many of the worthiest.
_CANDIDATES = 20
# The most photos that the mean vector is taken from.
_CENTRE_SAMPLE = 1000


def best_questions(
    vectors: np.ndarray, probabilities: np.ndarray, answered: np.ndarray, count: int
) -> list[tuple[int, int]]:
    """Return at most `count` pairs of photo and word that are uncertain, and unlike each other.

    `vectors` is (n, L). `probabilities` and the boolean `answered` are (n, W).
    A photo that the model misses teaches more than one that it finds, so a question is worth most at a
    probability of an eighth. It is worth less the more answers its word has.
    """
    worths = np.sqrt(probabilities * (1 - probabilities) ** _MISS_POWER / (1 + answered.sum(axis=0)))
    worths[(answered & (probabilities >= 0.5)).any(axis=1)] *= _WITH_A_WORD
    worths[answered] = -1
    candidate_count = min(_CANDIDATES * count, (~answered).sum())
    candidates = np.argsort(-worths, axis=None, kind="stable")[:candidate_count]
    photos, words = np.unravel_index(candidates, worths.shape)
    centre = vectors[:: len(vectors) // _CENTRE_SAMPLE + 1].mean(axis=0)
    points = unit(vectors[photos] - centre)

    remaining = worths[photos, words]  # -1 once asked
    asked = []
    for _ in range(min(count, candidate_count)):
        pick = int(remaining.argmax())
        asked.append((int(photos[pick]), int(words[pick])))
        similarities = (points @ points[pick]).clip(0, 1)
        remaining = np.where(remaining < 0, -1, remaining * (1 - similarities))
        remaining[pick] = -1
    return asked
