"""How far each word's predictions can be trusted."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from seewhy.words.learner import FITS, THRESHOLD, UNKNOWN
from seewhy.words.stored import Stored

_MIN_SKILL = 0.1  # of the gap between chance and perfection
_MIN_DEVIATIONS = 1.645  # a ranking by chance passes once in twenty times
_FEWEST_PAIRS = 20  # of a photo with a word and one without; with fewer, no ranking could pass
_MOST_MISTAKES = 8  # tagged photos that may wrongly get a word that has too few photos to test
_THRESHOLDS = THRESHOLD, 0.3, 0.25, 0.2, 0.15  # the first that is nearly the best is taken
_FEWEST_TAGS = 200
_F1_SLACK = 0.005


@dataclass(frozen=True, eq=False)
class Grades:
    """For each of the owner's words: its photos, its average precision, and whether it is too weak."""

    photos: Annotated[np.ndarray, Stored("photos", "W")]
    precision: Annotated[np.ndarray, Stored("precision", "W")]
    withheld: Annotated[np.ndarray, Stored("withheld", "W")]

    @classmethod
    def of(cls, photos: np.ndarray, held_out: np.ndarray, labels: np.ndarray) -> Self:
        """From the probabilities (n, W) that photos get without what was `labels` of them."""
        is_everywhere = ((labels == FITS) | (labels == UNKNOWN)).all(axis=0)
        precision = np.zeros(len(photos))
        withheld = np.zeros(len(photos), bool)
        for word, (probabilities, column) in enumerate(zip(held_out.T, labels.T, strict=True)):
            judges = (column != UNKNOWN) | is_everywhere[word]  # or only the untagged photos can test it
            precision[word], withheld[word] = _grade(probabilities[judges], column[judges] == FITS)
        return cls(photos.astype(np.int32), precision, withheld & ~is_everywhere.all())


def best_threshold(held_out: np.ndarray, labels: np.ndarray) -> float:
    """Of the best F1 on the tagged photos. It is lower for an owner who tags a word only now and then."""
    probabilities = held_out[labels != UNKNOWN]
    fits = labels[labels != UNKNOWN] == FITS
    if fits.sum() < _FEWEST_TAGS:
        return THRESHOLD
    f1 = [2 * fits[probabilities >= t].sum() / ((probabilities >= t).sum() + fits.sum()) for t in _THRESHOLDS]
    return next(each for each, score in zip(_THRESHOLDS, f1, strict=True) if score >= max(f1) - _F1_SLACK)


def average_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    """Of ranking by `scores`; equal scores share the precision at the last of them. 0 if nothing is true."""
    hits = np.sort(-scores[truth])
    found, seen = (np.searchsorted(among, hits, "right") for among in (hits, np.sort(-scores)))
    return float(np.mean(found / seen)) if len(hits) else 0.0


def _grade(probabilities: np.ndarray, truth: np.ndarray) -> tuple[float, bool]:
    """A word's average precision, and whether that is too near chance or fails the Mann-Whitney test."""
    precision = average_precision(probabilities, truth)
    having = int(truth.sum())
    lacking = int((~truth).sum())
    if having < 2 or having * lacking < _FEWEST_PAIRS:
        is_everywhere = not lacking and having > _MOST_MISTAKES
        return precision, is_everywhere or (probabilities[~truth] >= THRESHOLD).sum() > _MOST_MISTAKES
    chance = having / len(truth)
    ahead = np.searchsorted(np.sort(probabilities[~truth]), probabilities[truth]).mean() / lacking
    deviation = np.sqrt((len(truth) + 1) / (12 * having * lacking))
    is_weak = precision < chance + _MIN_SKILL * (1 - chance) or ahead < 0.5 + _MIN_DEVIATIONS * deviation
    return precision, bool(is_weak)
