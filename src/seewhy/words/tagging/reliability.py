"""How far each word's predictions can be trusted, and the threshold from which words are shown."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from seewhy.words.learner import FITS, THRESHOLD, UNKNOWN
from seewhy.words.stored import Stored

# A word's average precision must be at least this share of the way from chance to 1.
_MIN_SKILL = 0.1
# Its AUC must be so many standard deviations above a half, which a random ranking is once in twenty times.
_MIN_DEVIATIONS = 1.645
# With fewer pairs of a photo with the word and one without, no ranking could pass that test.
_FEWEST_PAIRS = 20
# A word with too few photos for those tests may be wrongly predicted for at most so many photos.
_MOST_MISTAKES = 8
# The thresholds that are tried. The first whose F1 is within `_F1_SLACK` of the best is taken.
_THRESHOLDS = (THRESHOLD, 0.3, 0.25, 0.2, 0.15)
_F1_SLACK = 0.005
# From this F1 on, few tags are missing. A lower threshold would mostly give words to strangers.
_COMPLETE_F1 = 0.9
# With fewer tags than this in all, the default threshold is kept.
_FEWEST_TAGS = 200


@dataclass(frozen=True, eq=False)
class Grades:
    """The reliability of each of the owner's words."""

    #: How many photos have the word.
    photos: Annotated[np.ndarray, Stored("photos", "W")]
    #: The average precision of a search for it, in leave-one-out.
    precision: Annotated[np.ndarray, Stored("precision", "W")]
    #: Whether it is too unreliable to be predicted.
    withheld: Annotated[np.ndarray, Stored("withheld", "W")]

    @classmethod
    def of(cls, photos: np.ndarray, held_out: np.ndarray, labels: np.ndarray) -> Self:
        """Grade the words by their leave-one-out probabilities `held_out` and the true `labels`, both (n, W).

        `photos` (W,) counts each word's photos.
        """
        # A word that every tagged photo has can be tested only against the untagged ones.
        is_on_all_tagged = ((labels == FITS) | (labels == UNKNOWN)).all(axis=0)
        precision = np.zeros(len(photos))
        withheld = np.zeros(len(photos), bool)
        for word, (probabilities, word_labels) in enumerate(zip(held_out.T, labels.T, strict=True)):
            is_tested = (word_labels != UNKNOWN) | is_on_all_tagged[word]
            truth = word_labels[is_tested] == FITS
            precision[word] = average_precision(probabilities[is_tested], truth)
            withheld[word] = _is_unreliable(probabilities[is_tested], truth, precision[word])
        if is_on_all_tagged.all():  # the owner has no other words, so these are all that can be shown
            withheld[:] = False
        return cls(photos.astype(np.int32), precision, withheld)


def best_threshold(held_out: np.ndarray, labels: np.ndarray) -> float:
    """Return the threshold of the best F1, from leave-one-out probabilities and true `labels`, both (n, W).

    It is lower for an owner who gives a word to only some of the photos that show it.
    """
    probabilities = held_out[labels != UNKNOWN]
    fits = labels[labels != UNKNOWN] == FITS
    if fits.sum() < _FEWEST_TAGS:
        return THRESHOLD
    f1 = {}
    for threshold in _THRESHOLDS:
        matches = probabilities >= threshold
        f1[threshold] = 2 * fits[matches].sum() / (matches.sum() + fits.sum())
    enough = min(max(f1.values()) - _F1_SLACK, _COMPLETE_F1)
    return next(threshold for threshold in _THRESHOLDS if f1[threshold] >= enough)


def average_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    """Return the average precision of ranking by `scores` (n,), or 0 if the boolean `truth` is all False.

    Equal scores share the precision at the last of them.
    """
    if not truth.any():
        return 0.0
    hits = np.sort(-scores[truth])
    hits_so_far = np.searchsorted(hits, hits, "right")
    seen_so_far = np.searchsorted(np.sort(-scores), hits, "right")
    return float(np.mean(hits_so_far / seen_so_far))


def _is_unreliable(probabilities: np.ndarray, truth: np.ndarray, precision: float) -> bool:
    """Return whether a word's average `precision` is too near chance, or it fails the Mann-Whitney test."""
    having = int(truth.sum())
    lacking = int((~truth).sum())
    if not lacking:
        return having > _MOST_MISTAKES
    if having < 2 or having * lacking < _FEWEST_PAIRS:
        mistakes = (probabilities[~truth] >= THRESHOLD).sum()
        return bool(mistakes > _MOST_MISTAKES)
    chance = having / len(truth)
    auc = np.searchsorted(np.sort(probabilities[~truth]), probabilities[truth]).mean() / lacking
    auc_deviation = np.sqrt((len(truth) + 1) / (12 * having * lacking))
    is_near_chance = precision < chance + _MIN_SKILL * (1 - chance)
    return bool(is_near_chance or auc < 0.5 + _MIN_DEVIATIONS * auc_deviation)
