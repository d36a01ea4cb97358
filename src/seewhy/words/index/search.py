"""Ranking an index's items by a query, by an example, or by both. An item scores as its best moment does."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from seewhy.words.index import items
from seewhy.words.index.query import Query, evaluate, words_of
from seewhy.words.index.scores import Scores, best_first, word_scores
from seewhy.words.index.snapshot import Snapshot

#: What scores a word: the owner's labels and what was learned from them, or the zero-shot model alone.
Answerer = Literal["tags", "stock"]
#: What to search by example with: a moment's id, or a unit search vector.
Example = int | np.ndarray


@dataclass(frozen=True)
class Ranking:
    """A part of a search's results."""

    scores: dict[int, float]  # by the id of each item's best moment, best first
    total: int  # how many items the whole list has
    words: list[str]  # that the query asks for, in the index's spelling
    withheld: list[str]  # of the query's words, those whose predictions were left out
    answered: dict[str, Answerer]  # for each of the query's words and phrases


def rank(
    state: Snapshot,
    query: Query | None,
    like: Example | None,
    part: slice,
    trust_all: bool,
    among: np.ndarray | None,
) -> Ranking:
    """Return a `part` of the results, as `WordIndex.search` describes them."""
    is_negated = dict(words_of(query)) if query else {}
    wanted = [word for word in is_negated if not is_negated[word]]
    scores, matches = _moment_scores(state, query, like, trust_all)

    moments = np.flatnonzero(state.present if trust_all else matches & state.present)
    if among is not None:
        moments = moments[np.isin(state.items_of(moments), among)]
    moments = best_moments(state, moments, scores, wanted)
    if query is None and like is None:
        listed = moments[::-1][part]
    else:
        stop = len(moments) if part.stop is None else part.stop
        listed = best_first(moments, scores, stop)[part]
    return Ranking(
        scores=dict(zip(listed.tolist(), scores[listed].tolist(), strict=True)),
        total=len(moments),
        words=wanted,
        withheld=[word for word in is_negated if state.withholds(word) and not trust_all],
        answered={word: answerer(state, word) for word in is_negated},
    )


def best_moments(
    state: Snapshot, moments: np.ndarray, scores: np.ndarray, words: Iterable[str]
) -> np.ndarray:
    """Return only each item's best of `moments`, by `scores`, which are indexed by moment.

    `moments` and the result are sorted. Of equal moments, one at which any of `words` was confirmed wins, and
    otherwise the earliest.
    """
    has_siblings = state.has_siblings[moments]
    if not has_siblings.any():
        return moments
    siblings = moments[has_siblings]
    is_confirmed = np.zeros(len(state.present), bool)
    for word in words:
        is_confirmed[items.confirmed_moments(state.sql, word)] = True
    ranked = siblings[np.lexsort((~is_confirmed[siblings], -scores[siblings]))]
    _, firsts = np.unique(state.items_of(ranked), return_index=True)
    return np.sort(np.concatenate([moments[~has_siblings], ranked[firsts]]))


def retired_scores(state: Snapshot, query: Query, among: np.ndarray) -> dict[int, float]:
    """Return the scores of the retired items of `among` that match, in that order.

    A word that an item kept counts as just likely enough to match, and any other as 0.
    """
    retired = among[np.isin(among, items.retired_items(state.sql))]
    retired = retired[~np.isin(retired, np.flatnonzero(state.present))]

    def of_word(word: str) -> Scores:
        has_word = np.isin(retired, items.items_that_kept(state.sql, word))
        return Scores(np.where(has_word, state.min_probability, 0.0), has_word)

    scores, matches = evaluate(query, of_word)
    return dict(zip(retired[matches].tolist(), scores[matches].tolist(), strict=True))


def _moment_scores(state: Snapshot, query: Query | None, like: Example | None, trust_all: bool) -> Scores:
    """Return the scores by moment. With neither a query nor an example, every moment matches."""
    if query is not None:
        probabilities, matches = evaluate(query, lambda word: word_scores(state, word, trust_all))
        if like is not None:  # the words choose the moments, and the example orders them
            probabilities *= (1 + _cosines(state, like)) / 2
        return Scores(probabilities, matches)
    if like is not None:
        cosines = _cosines(state, like)
        return Scores(cosines, cosines >= state.min_similarity)
    return Scores(np.ones(len(state.present), np.float32), state.present)


def _cosines(state: Snapshot, like: Example) -> np.ndarray:
    """Return the cosine between an example and each moment."""
    vectors = state.vectors()
    if isinstance(like, int):
        state.require(like)
        like = vectors[like]
    return vectors @ like if vectors.size else np.zeros(len(vectors), np.float32)


def answerer(state: Snapshot, word: str) -> Answerer:
    """Return what scores one of a query's words or phrases."""
    lexicon = state.lexicon
    is_own = lexicon.spelled(word) and word not in lexicon.zero_shot
    return "tags" if is_own or word in state.taught_words else "stock"
