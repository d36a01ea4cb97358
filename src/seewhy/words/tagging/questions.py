"""Choosing what to ask an owner next."""

import numpy as np

from seewhy.words.vectors import unit

_MISSES_FIRST = 7  # a power, which puts the greatest doubt at 1 / (1 + it)
_WITH_A_WORD = 0.3  # the worth of a question on a photo that has another word, beside 1
_CANDIDATES = 20  # for each question
_CENTRE_SAMPLE = 1000  # photos


def best_questions(
    vectors: np.ndarray, probabilities: np.ndarray, answered: np.ndarray, count: int
) -> list[tuple[int, int]]:
    """The (photo, word) pairs whose answers would teach most: doubtful ones, unlike each other.

    A photo that the model misses teaches more than one that it finds, so doubt is greatest at a probability
    of an eighth. A word's answers count for less as it gets more, and so does a photo that has another word.
    """
    doubt = np.sqrt(probabilities * (1 - probabilities) ** _MISSES_FIRST / (1 + answered.sum(axis=0)))
    doubt[(answered & (probabilities >= 0.5)).any(axis=1)] *= _WITH_A_WORD
    doubt[answered] = -1
    best = np.argsort(-doubt, axis=None, kind="stable")[: min(_CANDIDATES * count, (~answered).sum())]
    photos, words = np.unravel_index(best, doubt.shape)
    points = unit(vectors[photos] - vectors[:: len(vectors) // _CENTRE_SAMPLE + 1].mean(axis=0))
    worth = doubt[photos, words]
    asked = []
    for _ in range(min(count, len(best))):
        pick = int(worth.argmax())
        asked.append((int(photos[pick]), int(words[pick])))
        worth = np.where(worth < 0, -1, worth * (1 - (points @ points[pick]).clip(0, 1)))
        worth[pick] = -1
    return asked
