"""Ranking an index's items by a query, by an example, or by both. An item scores as its best moment does."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

import numpy as np

from seewhy.words.index import items
from seewhy.words.index.query import Fact, Operation, Query, Term, evaluate, facts_of, words_of
from seewhy.words.index.scores import AllMoments, Scores, best_first, fact_scores, word_scores
from seewhy.words.index.snapshot import Snapshot
from seewhy.words.index.tokens import unquoted
from seewhy.words.text.vocabulary import fold

#: What scores a word: the owner's labels and what was learned from them, or the zero-shot model alone.
Answerer = Literal["tags", "stock"]
#: What to search by example with: a moment's id, or a unit search vector.
Example = int | np.ndarray
#: What makes an item match: one of its holder's facts, one of its labels, or what a model sees in it.
Evidence = Literal["fact", "tag", "picture"]

_FLAGS: dict[Evidence, int] = {"fact": 1, "tag": 2, "picture": 4}


@dataclass(frozen=True)
class Ranking:
    """A part of a search's results."""

    scores: dict[int, float]  # by the id of each item's best moment, best first
    matched: dict[int, tuple[Evidence, ...]]  # by the same ids, what made each a match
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
    wanted = _wanted_words(query) if query else []
    by_term = _term_scores(state, query, trust_all) if query else {}
    scores, matches = _moment_scores(state, query, by_term, like)

    moments = np.flatnonzero(state.present if trust_all else matches & state.present)
    if among is not None:
        moments = moments[np.isin(state.items_of(moments), among)]
    moments = best_moments(state, moments, scores, wanted)
    if query is None and like is None:
        listed = moments[::-1][part]
    else:
        stop = len(moments) if part.stop is None else part.stop
        listed = best_first(moments, scores, stop)[part]

    if query is None:
        flags = (matches[listed] & (like is not None)) * _FLAGS["picture"]
    else:
        at_listed = {term: Scores(values[listed], fits[listed]) for term, (values, fits) in by_term.items()}
        flags = _evidence_flags(query, at_listed)
    ids = listed.tolist()
    return Ranking(
        scores=dict(zip(ids, scores[listed].astype(np.float32).tolist(), strict=True)),
        matched=dict(zip(ids, map(_evidence_of, flags.tolist()), strict=True)),
        total=len(moments),
        words=wanted,
        withheld=[word for word in is_negated if state.withholds(word) and not trust_all],
        answered={word: answerer(state, word) for word in is_negated},
    )


def _wanted_words(query: Query) -> list[str]:
    """Return the words that a query asks for.

    A date or a rating is none, and another fact's name, or a part of that, is one only if there is no other.
    """
    roles = {fold(unquoted(fact.typed)): fact.role for fact, _ in facts_of(query)}
    roles = {part: role for name, role in roles.items() for part in name.split()} | roles
    wanted = [word for word, is_negated in dict(words_of(query)).items() if not is_negated]
    plain = [word for word in wanted if fold(word) not in roles]
    return plain or [word for word in wanted if roles[fold(word)] != "filter"]


def _term_scores(state: Snapshot, query: Query, trust_all: bool) -> dict[Term, Scores]:
    """Return the scores by moment of each of a query's terms.

    Phrases are slow, so of the operands that must all match, theirs come last, and spare what has failed.
    A negated word holds for all of an item, so that a video is either `rain` or `NOT rain`.
    """
    negated = {word for word, is_negated in words_of(query) if is_negated}
    by_term: dict[Term, Scores] = {}

    def of_term(moments: AllMoments, term: Term) -> Scores:
        if term not in by_term:
            if isinstance(term, Fact):
                by_term[term] = fact_scores(state, term)
            else:
                by_term[term] = word_scores(state, term, trust_all, moments)
            if term in negated:
                by_term[term] = Scores(*map(state.most_of_item, by_term[term]))
        return by_term[term]

    def has_phrase(operand: Query) -> bool:
        return any(state.is_phrase(word) for word, _ in words_of(operand))

    is_needed = state.present
    for operand in sorted(_required(query), key=has_phrase):
        moments = AllMoments(state, (word for word, _ in words_of(operand)), is_needed)
        _, matches = evaluate(operand, partial(of_term, moments))
        if not trust_all:
            is_needed = is_needed & state.most_of_item(matches)
    return by_term


def _required(query: Query) -> list[Query]:
    """Return the parts of a query that must all match."""
    if isinstance(query, Operation) and query.operator == "AND":
        return [part for operand in query.operands for part in _required(operand)]
    return [query]


def _evidence_flags(query: Query, by_term: Mapping[Term, Scores]) -> np.ndarray:
    """Return for n moments what made each match a query, as sums of `_FLAGS`. What is absent adds nothing."""
    values, matches = evaluate(query, by_term.__getitem__)
    if isinstance(query, Fact):
        return matches * _FLAGS["fact"]
    if isinstance(query, str):  # only a label is certain
        return matches * np.where(values == 1, _FLAGS["tag"], _FLAGS["picture"])
    return matches * np.bitwise_or.reduce([_evidence_flags(operand, by_term) for operand in query.operands])


@cache
def _evidence_of(flags: int) -> tuple[Evidence, ...]:
    return tuple(evidence for evidence, flag in _FLAGS.items() if flags & flag)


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


def _moment_scores(
    state: Snapshot, query: Query | None, by_term: Mapping[Term, Scores], like: Example | None
) -> Scores:
    """Return the scores by moment. With neither a query nor an example, every moment matches."""
    if query is not None:
        probabilities, matches = evaluate(query, by_term.__getitem__)
        if like is not None:  # the words choose the moments, and the example orders them
            probabilities = probabilities * (1 + _cosines(state, like)) / 2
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
