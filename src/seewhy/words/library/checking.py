"""How often a word's predictions are right, by the owner's verdicts on a random sample of its matches.

No other verdict counts: owners confirm the clearest photos, and reject the ones that catch their eye.

Each word ranks the files in a fixed random order, and its matches are drawn in that order. A sample counts up
to the first match that was not drawn. So when new photos or new verdicts bring new matches, it shrinks until
some of those are judged too.
"""

import zlib
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from seewhy.runtime.progress import progress
from seewhy.words.index import WordIndex, items
from seewhy.words.index.scores import word_scores
from seewhy.words.index.search import best_moments
from seewhy.words.index.snapshot import Snapshot
from seewhy.words.library import files
from seewhy.words.library.asking import Question
from seewhy.words.library.browsing import entries
from seewhy.words.library.database import Database

#: The fewest verdicts that give a precision.
_SMALLEST_SAMPLE = 10
#: The most that count. Every verdict teaches the word, so the earliest say little about it as it is now.
_LARGEST_SAMPLE = 20
#: The least precision of a sure word.
_SURE_PRECISION = 0.85


class Prediction(NamedTuple):
    """How often and how well the model predicts a word."""

    word: str
    photos: int  # how many match it without having a label for it
    checked: int  # how many random matches the owner has judged
    precision: float | None  # None until those are enough

    @property
    def is_sure(self) -> bool:
        """Whether the word is right often enough to be exported without being named."""
        return (self.precision or 0) >= _SURE_PRECISION


def preview(index: WordIndex, typed: str | None = None) -> list[Prediction]:
    """Return the words whose predictions can be exported, the surest first, or only the one `typed`."""
    with index.snapshot() as state:
        words = [known_word(state, typed)] if typed else state.lexicon.words
        listed = state.lexicon.zero_shot
    index.encode_phrases(words)
    found = []
    for word in progress(words, "measuring the words"):
        with index.snapshot() as state:  # one for each word, so that searches need not wait for all
            predicted = predicted_items(state, word)
            if len(predicted):
                answers = _answers(state, word, predicted)
                found.append(Prediction(word, len(predicted), len(answers), _precision(answers)))
    return sorted(
        found, key=lambda each: (-(each.precision or 0), each.word in listed, -each.photos, each.word)
    )


def known_word(state: Snapshot, typed: str) -> str:
    """Return the library's word that was typed. Raises `UnknownWord`."""
    word = state.lexicon.find(typed)
    if not word:
        raise state.lexicon.unknown(typed)
    return word


def predicted_items(state: Snapshot, word: str) -> np.ndarray:
    """Return the ids of the items that match a word without a label for it."""
    moments, _ = _predicted_moments(state, word)
    return np.unique(state.items_of(moments))


def draw_sample(database: Database, typed: str, count: int, skip: Collection[int]) -> list[Question]:
    """Return the next `count` of a word's matches in its random order, without the photos `skip`."""
    with database.index.snapshot() as state:
        word = known_word(state, typed)
    database.index.encode_phrases([word])
    with database.index.snapshot() as state:
        skipped = [state.item_of(photo) for photo in skip if state.has(photo)]
        moments = best_moments(state, *_predicted_moments(state, word), words=())
        moments = moments[~np.isin(state.items_of(moments), skipped)]
        drawn = moments[np.argsort(_ranks(state, word)[state.items_of(moments)])[:count]]
        questions = [Question(entry, word) for entry in entries(state, drawn)]
        drawn_files = state.items_of(drawn).tolist()
    with database.transaction(write=True) as sql:
        files.note_sampled(sql, word, drawn_files)
    return questions


def _predicted_moments(state: Snapshot, word: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the moments that match a word without a label, and its probabilities by moment."""
    scores = word_scores(state, word)
    return np.flatnonzero(scores.matches & (scores.values < 1) & state.present), scores.values


def _ranks(state: Snapshot, word: str) -> np.ndarray:
    """Return a random number for each id, which stays the same as the library grows."""
    return np.random.default_rng(zlib.crc32(word.encode())).random(len(state.present))


def _answers(state: Snapshot, word: str, predicted: np.ndarray) -> np.ndarray:
    """Return whether the word fits each file of its sample, given the files that it is `predicted` for."""
    drawn = files.sampled_files(state.sql, word)
    if not len(drawn):
        return np.zeros(0, bool)
    confirmed = state.items_of(items.confirmed_moments(state.sql, word))
    rejected = state.items_of(items.rejected_moments(state.sql, word))
    ranks = _ranks(state, word)
    end = ranks[np.setdiff1d(predicted, drawn)].min(initial=1)
    judged = np.intersect1d(drawn, np.append(confirmed, rejected))
    sample = judged[ranks[judged] < end]
    latest = sample[np.argsort(ranks[sample])[-_LARGEST_SAMPLE:]]
    return np.isin(latest, confirmed)


def _precision(answers: np.ndarray) -> float | None:
    """Return the share of right answers by Laplace's rule, so that a few do not make it 1."""
    if len(answers) < _SMALLEST_SAMPLE:
        return None
    return float(answers.sum() + 1) / (len(answers) + 2)
