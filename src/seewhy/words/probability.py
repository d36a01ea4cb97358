"""A word's probability, put together from all that is known of it. Tagging and searching both use this.

There are three sources, and each overrules the one before:

1. the model: its learner for a word that it has learned, or else the zero-shot score of an open vocabulary;
2. a classifier that the word was taught with later, which takes the first as its prior;
3. the owner's labels, which are certain.

Every `words search` imports this module, and most need no SciPy, so that is imported where it is used.
"""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

if TYPE_CHECKING:
    from seewhy.words.learner import Learner

#: A probability. As a prior, the model's answer is capped here, so that its log odds stay finite.
_SUREST_PRIOR = 0.998


class ScoredPictures(Protocol):
    """What a model makes of n pictures, whether they were just read or are stored in an index."""

    def __len__(self) -> int: ...

    def learned_probabilities(self, word: str) -> np.ndarray | None:
        """Return the probabilities (n,) of one of the model's own words, or None for any other word."""

    def zero_shot_log_odds(self, word: str) -> np.ndarray | None:
        """Return the zero-shot scores (n,) of any phrase, or None without an open vocabulary."""


class LabelledRows(NamedTuple):
    """The rows at which the owner says that a word fits, and those at which it does not, which win."""

    fitting: np.ndarray
    rejected: np.ndarray


class WordClassifier(NamedTuple):
    """A learner of one word, fitted to the owner's labels after the model was made."""

    learner: "Learner"
    #: Whether its prior is the model's probability of the word, and not the zero-shot score.
    builds_on_model: bool

    def probabilities(self, word: str, pictures: ScoredPictures, vectors: np.ndarray) -> np.ndarray:
        """Return the probabilities (n,) of `word` in `pictures`, whose learner's `vectors` are (n, L)."""
        return self.learner(vectors, classifier_prior(word, pictures, self.builds_on_model))[:, 0]


def model_probabilities(word: str, pictures: ScoredPictures) -> np.ndarray:
    """Return the probabilities (n,) of a word by the model alone. They are 0 if it cannot answer."""
    learned = pictures.learned_probabilities(word)
    if learned is not None:
        return learned
    log_odds = pictures.zero_shot_log_odds(word)
    if log_odds is None:
        return np.zeros(len(pictures), np.float32)

    from seewhy.words.open.vocabulary import probability

    return probability(log_odds)


def classifier_prior(word: str, pictures: ScoredPictures, builds_on_model: bool) -> np.ndarray | None:
    """Return the log odds (n, 1) that a word's classifier starts from, or None if it has no prior."""
    from scipy.special import logit

    from seewhy.words.learner import MAX_PROBABILITY, NO_PRIOR

    if builds_on_model:
        capped = model_probabilities(word, pictures).clip(max=_SUREST_PRIOR)
        return logit(capped[:, None] / MAX_PROBABILITY).clip(min=NO_PRIOR)
    log_odds = pictures.zero_shot_log_odds(word)
    return None if log_odds is None else log_odds[:, None]


def combine(
    by_model: np.ndarray, by_classifier: np.ndarray | None, labels: LabelledRows | None = None
) -> np.ndarray:
    """Return the final probabilities (n,) from the three sources, in a new array.

    `by_classifier` (n,) is None if the word was not taught, and NaN where its classifier has not answered.
    """
    if by_classifier is None:
        probabilities = by_model.copy()
    else:
        probabilities = np.where(np.isnan(by_classifier), by_model, by_classifier)
    if labels is not None:
        probabilities[labels.fitting] = 1
        probabilities[labels.rejected] = 0
    return probabilities
