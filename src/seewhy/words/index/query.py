"""A query as a tree of operators over words and facts, and its evaluation. `parsing.py` makes one."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

#: When text that names a fact is taken for it, among other words in a row:
#: - "filter", such as a date: always;
#: - "place": as a name is, and also at the end of words that have no article;
#: - "name", such as a folder's: if it is written as a proper name. Otherwise both readings count;
#: - "incidental", such as the maker Apple: only if it is written as a proper name.
Role = Literal["filter", "place", "name", "incidental"]


@dataclass(frozen=True)
class Fact:
    """Something that a holder knows of its items apart from their pictures, as a query names it."""

    kind: str  # such as "date"
    label: str  # as it is shown, such as "July 2019"
    value: Hashable  # by which the holder finds the items
    role: Role = "filter"
    typed: str = ""  # its text in the query, with any prefix
    is_bare: bool = False  # whether it was typed without the prefix of its kind


class Facts(Protocol):
    """The facts of a holder's items, as they are in one state of its file. No model learns from them."""

    #: The prefixes that a query may use, without their colons.
    kinds: Collection[str]

    def named(self, text: str) -> list[Fact]:
        """Return the facts that some text is the whole name of. Raises `SeewhyError` if it is ambiguous."""

    def of_kind(self, kind: str, text: str) -> Fact:
        """Return the fact that follows a prefix. Raises `SeewhyError` if the text cannot be of that kind."""

    def items_with(self, fact: Fact) -> np.ndarray:
        """Return the ids of the items that have a fact."""

    def notes(self, facts: Sequence[Fact]) -> list[str]:
        """Return what the user should know about the answers for some facts."""

    def names(self) -> list[str]:
        """Return the names that are worth suggesting while a query is typed."""


@dataclass(frozen=True)
class Operation:
    """An operator with its operands. NOT has one, and the others have two or more."""

    operator: Literal["AND", "OR", "NOT"]
    operands: tuple["Query", ...]


#: A known word, a phrase for the zero-shot model, or a fact.
Term = str | Fact
#: A term, or an operation on queries.
Query = Term | Operation


def evaluate(
    query: Query, of_term: Callable[[Term], tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the probabilities (n,) of a query, with its terms taken as independent, and its matches (n,).

    `of_term` gives that pair for one term. Matching is plain logic on the terms' own matches, so
    that `a` and `NOT a` split the pictures in two, and `a AND b` finds those that both find.
    """
    if not isinstance(query, Operation):
        return of_term(query)
    first, *others = query.operands
    probabilities, matches = evaluate(first, of_term)
    if query.operator == "NOT":
        return 1 - probabilities, ~matches
    for operand in others:
        other_probabilities, other_matches = evaluate(operand, of_term)
        if query.operator == "AND":
            probabilities = probabilities * other_probabilities
            matches = matches & other_matches
        else:
            probabilities = probabilities + (1 - probabilities) * other_probabilities  # keeps 1 exact
            matches = matches | other_matches
    return probabilities, matches


def terms_of(query: Query, negated: bool = False) -> Iterator[tuple[Term, bool]]:
    """Yield each term of a query, and whether it stands under an odd number of NOTs."""
    if not isinstance(query, Operation):
        yield query, negated
        return
    if query.operator == "NOT":
        negated = not negated
    for operand in query.operands:
        yield from terms_of(operand, negated)


def words_of(query: Query) -> Iterator[tuple[str, bool]]:
    """Yield each word or phrase of a query, and whether it is negated."""
    return ((term, negated) for term, negated in terms_of(query) if isinstance(term, str))


def facts_of(query: Query) -> Iterator[tuple[Fact, bool]]:
    """Yield each fact of a query, and whether it is negated."""
    return ((term, negated) for term, negated in terms_of(query) if isinstance(term, Fact))
