"""The query language: words, "phrases", AND, OR, NOT and brackets.

    any_of := all_of (OR all_of)*
    all_of := term (AND? term)*
    term   := NOT term | ( any_of ) | "phrase" | word+

With an open vocabulary, words in a row that are not all the owner's own are one phrase.
"without" and "no" mean NOT, except in the text of a sign, and "do not" is no operator.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import dropwhile, product, takewhile
from typing import Literal, NamedTuple

import numpy as np

from seewhy.runtime.errors import SeewhyError
from seewhy.words.text.lexicon import Lexicon
from seewhy.words.text.vocabulary import is_english

#: Words, operators and brackets in a query.
MAX_TOKENS = 100
#: Tokens in a row that may be one known word.
_LONGEST_PHRASE = 6
_OPERATORS = ("AND", "OR", "NOT")
_NEGATIONS = ("not", "no", "without")
#: After one of these, "not" is a part of a phrase, as in "do not enter".
_BEFORE_PLAIN_NOT = ("do", "does", "did", "shall", "must")
#: Shortly before one of these, "no" is a part of a phrase, as in "no parking sign".
_WRITTEN_ON = ("sign", "signs", "notice", "sticker", "symbol", "poster", "banner", "label")
#: Words that are passed over, unless they are known words or within a phrase.
_FILLERS = frozenset(("a", "an", "the", "at", "by", "in", "of", "on", "to", "with", "is", "are"))
#: A quoted phrase, a bracket, a comma, a stray quote, a minus before a word, or a word.
_TOKEN = re.compile(r'"(?:[^"]|"")*"|[(),"]|-(?=[^\s-])|[^\s(),"]+')
_CURLY_QUOTES = str.maketrans("“”„«»", '"""""')


@dataclass(frozen=True)
class Operation:
    """An operator with its operands. NOT has one, and the others have two or more."""

    operator: Literal["AND", "OR", "NOT"]
    operands: tuple["Query", ...]


#: A known word, a phrase for the zero-shot model, or an operation on queries.
Query = str | Operation


def parse(text: str, lexicon: Lexicon) -> Query:
    """Return the query in `text`. Raises `UnknownWord`, or `SeewhyError` if it is not well formed."""
    if lexicon.spelled(text):  # a tag may itself hold brackets, quotes or AND
        return _Parser([], lexicon).phrase(text)
    tokens = _TOKEN.findall(text.translate(_CURLY_QUOTES))
    if len(tokens) > MAX_TOKENS:
        raise SeewhyError(f"the query has more than {MAX_TOKENS} parts; shorten it")
    return _Parser(_with_negations(tokens, lexicon), lexicon).whole()


def evaluate(
    query: Query, of_word: Callable[[str], tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the probabilities (n,) of a query, with its words taken as independent, and its matches (n,).

    `of_word` gives that pair for one word. Matching is plain logic on the words' own matches, so
    that `a` and `NOT a` split the pictures in two, and `a AND b` finds those that both find.
    """
    if isinstance(query, str):
        return of_word(query)
    first, *others = query.operands
    probabilities, matches = evaluate(first, of_word)
    if query.operator == "NOT":
        return 1 - probabilities, ~matches
    for operand in others:
        other_probabilities, other_matches = evaluate(operand, of_word)
        if query.operator == "AND":
            probabilities = probabilities * other_probabilities
            matches = matches & other_matches
        else:
            probabilities = probabilities + other_probabilities - probabilities * other_probabilities
            matches = matches | other_matches
    return probabilities, matches


def words_of(query: Query, negated: bool = False) -> Iterator[tuple[str, bool]]:
    """Yield each word of a query, and whether it stands under an odd number of NOTs."""
    if isinstance(query, str):
        yield query, negated
        return
    if query.operator == "NOT":
        negated = not negated
    for operand in query.operands:
        yield from words_of(operand, negated)


def _with_negations(tokens: list[str], lexicon: Lexicon) -> list[str]:
    """Return the tokens with NOT in place of each English word that negates."""
    result: list[str] = []
    for place, token in enumerate(tokens):
        if token != "NOT" and token.lower() in _NEGATIONS and not _is_within_phrase(tokens, place, lexicon):
            while result and result[-1].lower() in _FILLERS:  # as in "with no hat"
                result.pop()
            result.append("NOT")
        else:
            result.append(token)
    return result


def _is_within_phrase(tokens: list[str], place: int, lexicon: Lexicon) -> bool:
    """Return whether the "not", "no" or "without" at `place` is plain text, and no operator."""
    if place == len(tokens) - 1:
        return True
    if place > 0 and tokens[place - 1].lower() in _BEFORE_PLAIN_NOT:
        return True
    is_on_sign = any(token.lower() in _WRITTEN_ON for token in tokens[place + 2 : place + 4])
    if tokens[place].lower() == "no" and is_on_sign:
        return True
    spans = product(range(max(0, place - 3), place + 1), range(place + 1, place + 4))
    return any(lexicon.spelled(" ".join(tokens[start:stop])) for start, stop in spans)


class _Piece(NamedTuple):
    """Some typed text, with the known words that it may stand for."""

    text: str
    word: str | None  # the known word that it is
    longer_words: list[str]  # the owner's words that contain it

    @property
    def is_filler(self) -> bool:
        """Whether it is a small word such as "the", which is passed over."""
        return not self.word and self.text.lower() in _FILLERS


class _Parser:
    """A recursive descent over the tokens, with a method for each rule of the grammar."""

    def __init__(self, tokens: list[str], lexicon: Lexicon) -> None:
        self.tokens = tokens
        self.lexicon = lexicon

    def whole(self) -> Query:
        """Parse all the tokens."""
        query = self.any_of()
        if self.tokens:
            raise SeewhyError("the query has a ) without its (")
        return query

    def any_of(self) -> Query:
        """Parse operands with OR between them."""
        operands = [self.all_of()]
        while self.accept("OR"):
            operands.append(self.all_of())
        return _join("OR", operands)

    def all_of(self) -> Query:
        """Parse terms with AND or nothing between them."""
        operands = [self.term()]
        while self.accept("AND") or self.next_kind() not in ("OR", ")", "end"):
            operands.append(self.term())
        return _join("AND", operands)

    def term(self) -> Query:
        """Parse a negation, a query in brackets, a quoted phrase or words in a row."""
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
        """Parse words in a row, each of which must fit."""
        pieces = [self.piece()]
        while self.tokens[:1] != [","] and self.next_kind() == "word":
            pieces.append(self.piece())
        if self.lexicon.is_open:
            return self.open_words(pieces)
        if pieces[-1].is_filler and self.next_kind() not in ("word", "phrase", "("):
            raise self.lexicon.unknown(pieces[-1].text)
        found = [self.query_of(piece) for piece in pieces if not piece.is_filler]
        return _join("AND", found) if found else self.term()

    def open_words(self, pieces: list[_Piece]) -> Query:
        """Return words in a row as one phrase for the zero-shot model, unless the owner has every one.

        The owner's proper names stay out of the phrase, since that model does not know them.
        """
        content = [piece for piece in pieces if not piece.is_filler]
        own = [piece for piece in content if piece.word and piece.word not in self.lexicon.zero_shot]
        if len(content) == 1 or 0 < len(own) == len(content):
            return _join("AND", [self.query_of(piece) for piece in content])
        names = [piece for piece in own if piece.text.istitle() or not is_english(piece.text)]
        if not names:
            return " ".join(piece.text for piece in pieces)
        others = [piece for piece in pieces if piece not in names]
        rest = list(dropwhile(lambda piece: piece.is_filler, others))
        return _join("AND", [*map(self.query_of, names), self.open_words(rest)])

    def phrase(self, text: str) -> Query:
        """Return quoted text as a tag of several words, as a part of one, or else as all of its words."""
        piece = self.look_up(" ".join(text.split()))
        if self.lexicon.is_open and piece.text:
            return self.query_of(piece)
        parts = [self.lexicon.find(part) for part in text.split() if part.lower() not in _FILLERS]
        if not piece.word and parts and all(parts):
            return _join("AND", [_any_form(part, self.lexicon) for part in parts if part])
        if not piece.text:
            raise SeewhyError("the query has quotes with nothing between them")
        return self.query_of(piece)

    def piece(self) -> _Piece:
        """Take the longest run of tokens that is a known word, like `black and white`, or a part of one."""
        ends = (*_OPERATORS, "(", ")", ",")
        run = list(takewhile(lambda token: token not in ends, self.tokens[:_LONGEST_PHRASE]))
        for length in range(len(run), 0, -1):
            piece = self.look_up(" ".join(run[:length]))
            if piece.word:
                break
            # Tokens that are all known words are searched for one by one, even if a longer word has them.
            if piece.longer_words and not all(map(self.lexicon.spelled, run[:length])):
                break
        del self.tokens[:length]
        return piece

    def look_up(self, text: str) -> _Piece:
        """Return what the lexicon knows of some text. One of the owner's words stands for itself alone."""
        word = self.lexicon.spelled(text)
        if not word and text.lower() in _FILLERS:
            return _Piece(text, None, [])
        word = word or self.lexicon.find(text)
        is_own = word and word not in self.lexicon.zero_shot
        return _Piece(text, word, [] if is_own else self.lexicon.containing(text))

    def query_of(self, piece: _Piece) -> Query:
        """Return a query for any of the words that a piece may stand for.

        What is only a part of the owner's words also goes to the zero-shot model: "dog" must find dogs, and
        not only the tag "hot dog".
        """
        found: list[Query] = [*piece.longer_words]
        if piece.word:
            found.append(_any_form(piece.word, self.lexicon))
        elif self.lexicon.is_open:
            found.append(piece.text)
        if not found:
            raise self.lexicon.unknown(piece.text)
        return _join("OR", found)

    def next_kind(self) -> str:
        """Skip commas, and return what is next: an operator, bracket or quote, "phrase", "word" or "end"."""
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
        """Take the next token if it is of that kind. Returns whether it was."""
        if self.next_kind() != kind:
            return False
        del self.tokens[0]
        return True


def _any_form(word: str, lexicon: Lexicon) -> Query:
    """Return a query for a word or any of its inflections that the lexicon has."""
    return _join("OR", [word, *lexicon.inflections(word)])


def _join(operator: Literal["AND", "OR"], operands: list[Query]) -> Query:
    return operands[0] if len(operands) == 1 else Operation(operator, tuple(operands))
