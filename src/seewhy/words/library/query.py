"""The query language: words, "phrases", AND, OR, NOT and brackets.

any_of := all_of (OR all_of)*        all_of := term (AND? term)*
term   := NOT term | ( any_of ) | "phrase" | word+

With an open vocabulary, words in a row that are not all the owner's own are one phrase.
"without" and "no" mean NOT, but on a sign, and "do not" is no operator.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import dropwhile, product, takewhile
from typing import Literal, NamedTuple

import numpy as np

from seewhy.runtime.errors import SeewhyError
from seewhy.words.text.lexicon import Lexicon
from seewhy.words.text.vocabulary import is_english

MAX_TOKENS = 100
_LONGEST_PHRASE = 6
_OPERATORS = ("AND", "OR", "NOT")
_NEGATIONS = ("not", "no", "without")
_BEFORE_PLAIN_NOT = ("do", "does", "did", "shall", "must")
_WRITTEN_ON = ("sign", "signs", "notice", "sticker", "symbol", "poster", "banner", "label")
_FILLERS = frozenset(("a", "an", "the", "at", "by", "in", "of", "on", "to", "with", "is", "are"))
_TOKEN = re.compile(r'"(?:[^"]|"")*"|[(),"]|-(?=[^\s-])|[^\s(),"]+')
_CURLY_QUOTES = str.maketrans("“”„«»", '"""""')


@dataclass(frozen=True)
class Operation:
    operator: Literal["AND", "OR", "NOT"]
    operands: tuple["Query", ...]


#: A known word, a phrase for the stock model, or an operation on queries.
Query = str | Operation


def parse(text: str, lexicon: Lexicon) -> Query:
    """Raises `UnknownWord`, or `SeewhyError` for a query that is not well formed."""
    if lexicon.spelled(text):  # a tag may itself hold brackets, quotes or AND
        return _Parser([], lexicon).phrase(text)
    tokens = _TOKEN.findall(text.translate(_CURLY_QUOTES))
    if len(tokens) > MAX_TOKENS:
        raise SeewhyError(f"the query has more than {MAX_TOKENS} parts; shorten it")
    return _Parser(_with_negations(tokens, lexicon), lexicon).whole()


def _with_negations(tokens: list[str], lexicon: Lexicon) -> list[str]:
    """The tokens with NOT for each word that negates. One that is a part of a phrase is joined to it."""
    words = [token.lower() for token in tokens]
    result = list[str]()
    for place, (token, word) in enumerate(zip(tokens, words, strict=True)):
        if word not in _NEGATIONS or token == "NOT":
            result.append(token)
            continue
        spans = product(range(max(0, place - 3), place + 1), range(place + 1, place + 4))
        is_plain = any(lexicon.spelled(" ".join(tokens[start:stop])) for start, stop in spans)
        is_plain |= place + 1 == len(tokens) or " ".join(words[place - 1 : place]) in _BEFORE_PLAIN_NOT
        is_plain |= word == "no" and bool(set(words[place + 2 : place + 4]) & set(_WRITTEN_ON))
        while not is_plain and result and result[-1].lower() in _FILLERS:  # as in "with no hat"
            result.pop()
        result.append(token if is_plain else "NOT")
    return result


def evaluate(
    query: Query, of_word: Callable[[str], tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """Each photo's probability of the query, words taken as independent, and whether it matches.

    `of_word` gives the same pair for one word. Matching is plain logic on the words' own matches, so
    that `a` and `NOT a` split a library in two, and `a AND b` finds the photos that both find.
    """
    if isinstance(query, str):
        return of_word(query)
    operands = (evaluate(operand, of_word) for operand in query.operands)
    if query.operator == "AND":
        return reduce(lambda a, b: (a[0] * b[0], a[1] & b[1]), operands)
    if query.operator == "OR":
        return reduce(lambda a, b: (a[0] + b[0] - a[0] * b[0], a[1] | b[1]), operands)
    probability, matches = next(operands)
    return 1 - probability, ~matches


def words_of(query: Query, negated: bool = False) -> Iterator[tuple[str, bool]]:
    """Each word of a query, and whether it stands under an odd number of NOTs."""
    if isinstance(query, str):
        yield query, negated
    else:
        for operand in query.operands:
            yield from words_of(operand, negated != (query.operator == "NOT"))


class _Piece(NamedTuple):
    """Some typed text, the known word that it is, and those of which it is a part."""

    text: str
    word: str | None
    holders: list[str]

    @property
    def is_filler(self) -> bool:
        return not self.word and self.text.lower() in _FILLERS


class _Parser:
    def __init__(self, tokens: list[str], lexicon: Lexicon) -> None:
        self.tokens = tokens
        self.lexicon = lexicon

    def whole(self) -> Query:
        query = self.any_of()
        if self.tokens:
            raise SeewhyError("the query has a ) without its (")
        return query

    def any_of(self) -> Query:
        operands = [self.all_of()]
        while self.accept("OR"):
            operands.append(self.all_of())
        return _join("OR", operands)

    def all_of(self) -> Query:
        operands = [self.term()]
        while self.accept("AND") or self.next_kind() not in ("OR", ")", "end"):
            operands.append(self.term())
        return _join("AND", operands)

    def term(self) -> Query:
        if self.accept("NOT"):
            return Operation("NOT", (self.term(),))
        if self.accept("("):
            inner = self.any_of()
            if not self.accept(")"):
                raise SeewhyError("the query has a ( without its )")
            return inner
        match self.next_kind():
            case "word":
                return self.words()
            case "phrase":
                return self.phrase(self.tokens.pop(0)[1:-1].replace('""', '"'))
            case '"':
                raise SeewhyError("the query has a quote that is not closed")
            case "end":
                raise SeewhyError("the query ends where a word should follow")
            case other:
                raise SeewhyError(f"the query has {other} where a word should stand")

    def words(self) -> Query:
        """Words in a row, each of which must fit."""
        pieces = [self.piece()]
        while self.tokens[:1] != [","] and self.next_kind() == "word":
            pieces.append(self.piece())
        if self.lexicon.is_open:
            return self.openly(pieces)
        if pieces[-1].is_filler and self.next_kind() not in ("word", "phrase", "("):
            raise self.lexicon.unknown(pieces[-1].text)
        found = [self.known(piece) for piece in pieces if not piece.is_filler]
        return _join("AND", found) if found else self.term()

    def piece(self) -> _Piece:
        """The longest run of tokens that is a known word, such as `black and white`, or a part of one."""
        run = list(takewhile(lambda token: token not in (*_OPERATORS, *"(),"), self.tokens[:_LONGEST_PHRASE]))
        for length in range(len(run), 0, -1):
            piece = self.look_up(" ".join(run[:length]))
            if piece.word or (piece.holders and not all(map(self.lexicon.spelled, run[:length]))):
                break
        del self.tokens[:length]
        return piece

    def look_up(self, text: str) -> _Piece:
        if word := self.lexicon.spelled(text):
            return _Piece(text, word, self.lexicon.holding(text) if word in self.lexicon.zero_shot else [])
        if text.lower() in _FILLERS:
            return _Piece(text, None, [])
        word = self.lexicon.find(text)
        return _Piece(
            text, word, [] if word and word not in self.lexicon.zero_shot else self.lexicon.holding(text)
        )

    def known(self, piece: _Piece) -> Query:
        """What is only a part of the owner's words also goes to the stock model: a dog is no hot dog."""
        found: list[Query] = [*piece.holders]
        if piece.word:
            found.append(_any_form(piece.word, self.lexicon))
        elif self.lexicon.is_open:
            found.append(piece.text)
        if not found:
            raise self.lexicon.unknown(piece.text)
        return _join("OR", found)

    def openly(self, pieces: list[_Piece]) -> Query:
        """One phrase, unless the owner has every word. Names stay out of it: the stock model lacks them."""
        content = [piece for piece in pieces if not piece.is_filler]
        own = [piece for piece in content if piece.word and piece.word not in self.lexicon.zero_shot]
        if len(content) == 1 or 0 < len(own) == len(content):
            return _join("AND", [self.known(piece) for piece in content])
        if names := [piece for piece in own if piece.text.istitle() or not is_english(piece.text)]:
            rest = list(dropwhile(lambda piece: piece.is_filler, (p for p in pieces if p not in names)))
            return _join("AND", [*map(self.known, names), self.openly(rest)])
        return " ".join(piece.text for piece in pieces)

    def phrase(self, text: str) -> Query:
        """A tag of several words, a part of one or, as with words learned from captions, all of its words."""
        piece = self.look_up(" ".join(text.split()))
        if self.lexicon.is_open and piece.text:
            return self.known(piece)
        parts = [self.lexicon.find(part) for part in text.split() if part.lower() not in _FILLERS]
        if not piece.word and parts and all(parts):
            return _join("AND", [_any_form(part, self.lexicon) for part in parts if part])
        if not piece.text:
            raise SeewhyError("the query has quotes with nothing between them")
        return self.known(piece)

    def next_kind(self) -> str:
        while self.tokens[:1] == [","]:
            del self.tokens[0]
        if not self.tokens:
            return "end"
        token = self.tokens[0]
        if token in (*_OPERATORS, "(", ")", '"'):
            return token
        if token == "-":
            return "NOT"
        if token.upper() in ("AND", "OR") and not self.lexicon.spelled(token):
            return token.upper()
        return "phrase" if token.startswith('"') else "word"

    def accept(self, kind: str) -> bool:
        if found := self.next_kind() == kind:
            del self.tokens[0]
        return found


def _any_form(word: str, lexicon: Lexicon) -> Query:
    return _join("OR", [word, *lexicon.inflections(word)])


def _join(operator: Literal["AND", "OR"], operands: list[Query]) -> Query:
    return operands[0] if len(operands) == 1 else Operation(operator, tuple(operands))
