"""One word's scores in every moment of an index: `words/probability.py`, applied to the stored arrays."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from seewhy.words.index import blocks, items, models
from seewhy.words.index.query import Fact
from seewhy.words.index.snapshot import Snapshot
from seewhy.words.index.tokens import unquoted
from seewhy.words.probability import LabelledRows, combine, model_probabilities
from seewhy.words.text.vocabulary import fold

#: How many moments have their parts searched for a phrase: those that fit it best as a whole.
_RESCORED_MOMENTS = 4096
#: The most moments in the even sample that tells how well those fit. So a search need not score them all.
_SAMPLED_MOMENTS = 16_384
#: Log odds that are added to the margins of the other moments.
_WITHOUT_PARTS = -0.5
#: The probability of a fact that was typed as one bare word, such as the maker Apple. It is 1 as a float32,
#: but puts first those of its items that also show the word.
_BARE_WORD = 1 - 1e-10


class Scores(NamedTuple):
    """How well n moments or items fit a word or a query."""

    values: np.ndarray  # (n,): probabilities, or cosines for a search by example
    matches: np.ndarray  # (n,) bool: whether each is good enough to list


class AllMoments:
    """Gives `words/probability.py` the model's stored scores of every moment, by id: see `ScoredPictures`.

    The phrases among the `expected` words are scored together, which is faster than one at a time. Where
    `is_needed` is false for a moment, their scores may be too low.
    """

    def __init__(
        self, state: Snapshot, expected: Iterable[str] = (), is_needed: np.ndarray | None = None
    ) -> None:
        self._is_needed = state.present if is_needed is None else is_needed
        self._state = state
        self._expected = [word for word in expected if state.is_phrase(word)]
        self._margins: dict[str, np.ndarray] = {}  # of the phrases that were scored and not yet asked for

    def __len__(self) -> int:
        return len(self._state.present)

    def learned_probabilities(self, word: str) -> np.ndarray | None:
        """Return the stored probabilities of one of the model's words, or None for any other word."""
        state = self._state
        if word not in state.learned:
            return None
        return blocks.read_word(state.sql, state.model_id, word, len(self))

    def zero_shot_log_odds(self, word: str) -> np.ndarray | None:
        """Return a phrase's zero-shot scores, or None if the open vocabulary does not answer for it."""
        state = self._state
        if not state.is_phrase(word):
            return None
        vocabulary = state.stored_model.model.open
        assert vocabulary
        query = vocabulary.query(word)
        present = np.flatnonzero(state.present)
        step = len(present) // _SAMPLED_MOMENTS + 1
        sample = present[::step]
        if word not in self._margins:
            is_wanted = self._is_needed.copy()
            is_wanted[sample] = True
            phrases = list(dict.fromkeys([word, *self._expected]))
            queries = np.stack([vocabulary.query(phrase) for phrase in phrases])
            self._margins = dict(zip(phrases, state.margins(queries, is_wanted), strict=True))
        margins = self._margins.pop(word)
        if vocabulary.parts:
            is_among_best = _is_as_good(margins, best_first(sample, margins, _RESCORED_MOMENTS // step))
            best = best_first(np.flatnonzero(self._is_needed & is_among_best), margins, _RESCORED_MOMENTS)
            whole = margins[best, None]
            margins += _WITHOUT_PARTS
            parts = blocks.read_parts(state.sql, state.model_id, best)
            if parts is not None:
                margins[best] = vocabulary.parts.margins(parts, whole, query[None])[:, 0]
        return margins + vocabulary.match_log_odds


def _is_as_good(scores: np.ndarray, ranked: np.ndarray) -> np.ndarray:
    """Return, by moment, whether `best_first` would put it no later than the last of some `ranked` ones."""
    if not len(ranked):
        return np.zeros(len(scores), bool)
    last = ranked[-1]
    return np.concatenate([scores[: last + 1] >= scores[last], scores[last + 1 :] > scores[last]])


def word_scores(
    state: Snapshot, word: str, trust_all: bool = False, moments: AllMoments | None = None
) -> Scores:
    """Return the scores of a word by moment. Unless `trust_all`, a withheld word has only its labels."""
    if state.withholds(word) and not trust_all:
        by_model = np.zeros(len(state.present), np.float32)
    else:
        by_model = model_probabilities(word, moments or AllMoments(state))
    by_classifier = None
    if word in state.taught_words:
        by_classifier = models.classifier_probabilities(state.sql, state.model_id, word, len(state.present))
    probabilities = combine(by_model, by_classifier, _labels(state, word))
    return Scores(probabilities, probabilities >= state.min_probability)


def _labels(state: Snapshot, word: str) -> LabelledRows:
    """Return the moments that a word certainly fits, and those on which it was rejected.

    A tag and a confirmation each hold for all the moments of their item.
    """
    confirmed = state.items_of(items.confirmed_moments(state.sql, word))
    certain = np.concatenate([items.tagged_items(state.sql, word), confirmed])
    return LabelledRows(state.moments_of(certain), items.rejected_moments(state.sql, word))


def fact_scores(state: Snapshot, fact: Fact) -> Scores:
    """Return the scores of a fact by moment. A rejection of the word overrules a bare fact."""
    assert state.facts
    matches = np.zeros(len(state.present), bool)
    matches[state.moments_of(state.facts.items_with(fact))] = True
    for word in items.judged_words(state.sql) if fact.is_bare else ():
        if fold(word) == fold(unquoted(fact.typed)):
            matches[items.rejected_moments(state.sql, word)] = False
    may_be_shown = fact.is_bare and fact.typed.isalpha()
    return Scores(matches * _BARE_WORD if may_be_shown else matches.astype(np.float32), matches)


def moment_probabilities(state: Snapshot, moment: int) -> dict[str, float]:
    """Return the probability in one moment of every learned or taught word, before any label."""
    learned = blocks.read_moment_probabilities(state.sql, state.model_id, moment)
    taught = models.classifier_probabilities_at(state.sql, state.model_id, moment)
    words = list(learned | taught)
    by_model = np.array([learned.get(word, 0.0) for word in words])
    by_classifier = np.array([taught.get(word, np.nan) for word in words])
    return dict(zip(words, combine(by_model, by_classifier).tolist(), strict=True))


def best_first(moments: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """Return the `count` best of some `moments` by `scores`, which are indexed by moment.

    Ties keep their order, so that the pages of a list neither overlap nor leave gaps.
    """
    scores = scores[moments]
    if 0 < count < len(moments):
        good = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        moments = moments[good]
        scores = scores[good]
    return moments[np.argsort(-scores, kind="stable")[:count]]
