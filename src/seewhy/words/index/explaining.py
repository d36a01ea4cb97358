"""Telling the user how a query is read: the facts that it names, and what may not be as it was meant."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from seewhy.words.index.parsing import is_plain_in_quotes, parse
from seewhy.words.index.query import Fact, facts_of, words_of
from seewhy.words.index.snapshot import Snapshot
from seewhy.words.index.tokens import tokenise, without, without_request
from seewhy.words.text.vocabulary import has_english

#: Characters from which text in a script without spaces is taken for several words.
_SEVERAL_WORDS = 4
_OPERATORS_NOTE = "operators are English: write AND, OR or NOT to combine things or to leave one out"


@dataclass(frozen=True)
class NamedFact:
    """A fact that a query names."""

    kind: str
    label: str
    negated: bool
    without: str  # the query without it


class QueryReading(NamedTuple):
    """How a query is read."""

    facts: Sequence[NamedFact] = ()
    notes: Sequence[str] = ()


def explain(state: Snapshot, text: str) -> QueryReading:
    """Return the facts that a query names, and any notes on how it is read."""
    if not text.strip():
        return QueryReading()
    query = parse(text, state.lexicon, state.facts)
    is_negated = dict(facts_of(query))
    # A fact within another's name, as 2019 is in the folder "Lisbon 2019", is no part of its own.
    outermost = [fact for fact in is_negated if not any(_is_within(fact, other) for other in is_negated)]
    named = [
        NamedFact(fact.kind, fact.label, is_negated[fact], _without(state, text, fact, outermost))
        for fact in outermost
    ]

    notes = state.facts.notes(list(is_negated)) if state.facts else []
    typed = {fact.typed for fact in is_negated}
    phrases = [word for word, _ in words_of(query) if word not in typed and not state.lexicon.spelled(word)]
    if any(_is_foreign_sentence(phrase) for phrase in phrases):
        notes.append(_OPERATORS_NOTE)
    return QueryReading(named, notes)


def _is_within(fact: Fact, other: Fact) -> bool:
    is_part = fact.typed != other.typed and f" {fact.typed} " in f" {other.typed} ".replace(",", " ")
    return is_part and fact.is_bare and other.is_bare


def _without(state: Snapshot, text: str, fact: Fact, others: Sequence[Fact]) -> str:
    """Return a query without one of its facts. A word on its own stays, for its tags and pictures."""
    for other in others:  # "in Lisbon or London" becomes "in London", or "in Lisbon"
        own = re.escape(fact.typed)
        kept = re.escape(other.typed)
        choice = rf"(?<!\w){own} (?:or|and) (?={kept})|(?<={kept}) (?:or|and) {own}(?!\w)"
        if other.kind == fact.kind and re.search(choice, text):
            return re.sub(choice, "", text)
    tokens = tokenise(without_request(text), state.lexicon, state.facts)
    if tokens == [fact.typed] and is_plain_in_quotes(fact.typed, state.lexicon):
        return f'"{fact.typed}"'
    return without(tokens, tokenise(fact.typed, state.lexicon, state.facts))


def _is_foreign_sentence(phrase: str) -> bool:
    """Return whether a phrase has several words and no English one, so that an operator may hide in it."""
    wide = sum(unicodedata.east_asian_width(character) == "W" for character in phrase)
    return (" " in phrase or wide >= _SEVERAL_WORDS) and not has_english(phrase)
