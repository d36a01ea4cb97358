"""The query language: words, "phrases", facts, AND, OR, NOT and brackets.

    any_of := all_of (OR all_of)*
    all_of := term (AND? term)*
    term   := NOT term | ( any_of ) | kind:value | "phrase" | word+

With an open vocabulary, words in a row that are not all the owner's own are one phrase. Bare text that is the
whole name of a fact matches that fact, or whatever it would match if there were no such fact.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, takewhile
from typing import Literal

from seewhy.runtime.errors import SeewhyError
from seewhy.words.index.query import Fact, Facts, Operation, Query
from seewhy.words.index.tokens import FILLERS, LEAD_INS, PREPOSITIONS, tokenise, unquoted, without_request
from seewhy.words.text.lexicon import Lexicon, UnknownWord
from seewhy.words.text.vocabulary import is_ordinary

#: Tokens in a row that may be one known word, or one fact.
_LONGEST_PHRASE = 6
_ARTICLES = ("a", "an", "the")
_OPERATORS = ("AND", "OR", "NOT")
_ENDS_OF_WORDS = (*_OPERATORS, "(", ")", ",")


def parse(text: str, lexicon: Lexicon, facts: Facts | None = None) -> Query:
    """Return the query in `text`. Raises `UnknownWord`, or `SeewhyError` if it is not well formed."""
    text = " ".join(text.split())
    if lexicon.spelled(text):  # a tag may itself hold brackets, quotes or AND
        parser = _Parser([], lexicon, facts)
        return parser.query_of(parser.look_up(text))
    tokens = tokenise(without_request(text), lexicon, facts)
    parser = _Parser(tokens, lexicon, facts)
    # The name of a folder or a file may be long, and hold brackets, commas or dashes.
    is_one_piece = parser.next_words() == text.split()
    has_negated_word = any(word.lstrip("(").startswith("-") and word != "-" for word in text.split())
    readings: list[Query] = [] if is_one_piece or has_negated_word else [*parser.facts_named(text)]
    if readings:
        parser.tokens = [token for token in tokens if token != "-"]
    try:
        readings.append(parser.whole())
    except SeewhyError:
        if not readings:
            raise
    return _join("OR", readings)


def is_plain_in_quotes(text: str, lexicon: Lexicon) -> bool:
    """Return whether quotes keep text from naming a fact, as they do for one ordinary or known word.

    One word needs no quotes otherwise, so they can say that "apple" is the fruit and "June" the person.
    """
    return text.isalpha() and bool(lexicon.spelled(text) or (lexicon.is_open and is_ordinary(text)))


@dataclass(frozen=True, eq=False)
class _TypedText:
    """Some typed text, with the known words and the facts that it may stand for."""

    text: str
    word: str | None = None  # the known word that it is
    longer_words: Sequence[str] = ()  # the owner's words that contain it
    facts: Sequence[Fact] = ()
    choices: Sequence["_TypedText"] = ()  # its parts, if it is like "Lisbon or London"

    @property
    def is_filler(self) -> bool:
        """Whether it is a small word such as "the", which is passed over."""
        return not self.word and self.text.lower() in FILLERS

    @property
    def is_known(self) -> bool:
        """Whether it is a known word or names a fact."""
        return bool(self.word or self.facts)


class _Parser:
    """A recursive descent over the tokens, with a method for each rule of the grammar."""

    def __init__(self, tokens: list[str], lexicon: Lexicon, facts: Facts | None, taken: str = "") -> None:
        self.tokens = tokens
        self.lexicon = lexicon
        self.facts = facts
        self.taken = taken  # text whose facts the caller has, so that it is read in another way

    # The grammar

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

    def term(self, is_negated: bool = False) -> Query:
        """Parse a negation, a query in brackets, a prefixed fact, a quoted phrase or words in a row."""
        if self.accept("NOT"):
            return Operation("NOT", (self.term(is_negated=True),))
        if self.accept("("):
            inner = self.any_of()
            if not self.accept(")"):
                raise SeewhyError("the query has a ( without its )")
            return inner
        match self.next_kind():
            case "word":
                return self.words(is_negated)
            case "fact":
                return self.prefixed_fact()
            case "phrase":
                return self.phrase(self.tokens.pop(0))
            case '"':
                raise SeewhyError("the query has a quote that is not closed")
            case "end":
                raise SeewhyError("the query ends where a word should follow")
            case other:
                raise SeewhyError(f"the query has {other} where a word should stand")

    def prefixed_fact(self) -> Fact:
        """Parse `kind:value`. The value needs no quotes if it is a whole name, as in `place:New York`."""
        assert self.facts
        token = self.tokens.pop(0)
        prefix, _, value = token.partition(":")
        kind = prefix.lower()
        value = unquoted(value.strip())
        if not value.strip():
            raise SeewhyError(f"the query has nothing after {prefix}:")
        more = self.next_words()
        while more and all(fact.kind != kind for fact in self.facts.named(" ".join([value, *more]))):
            more.pop()
        del self.tokens[: len(more)]
        return replace(self.facts.of_kind(kind, " ".join([value, *more])), typed=" ".join([token, *more]))

    def phrase(self, token: str) -> Query:
        """Return quoted text as a tag of several words, as a part of one, or else as all of its words."""
        text = " ".join(unquoted(token).split())
        if not text:
            raise SeewhyError("the query has quotes with nothing between them")
        piece = self.look_up(text)
        facts = [replace(fact, typed=token) for fact in piece.facts]
        if facts and is_plain_in_quotes(text, self.lexicon):
            facts = []
        if self.lexicon.is_open:
            return _join("OR", [*facts, *self.word_readings(piece)])
        readings = self.word_readings(piece)
        parts = [self.lexicon.find(part) for part in text.split() if part.lower() not in FILLERS]
        if not piece.word and parts and all(parts):
            readings = [_join("AND", [_any_form(part, self.lexicon) for part in parts if part])]
        if not facts and not readings:
            raise self.lexicon.unknown(text)
        return _join("OR", [*facts, *readings])

    # Words in a row

    def words(self, is_negated: bool) -> Query:
        """Parse words in a row, each of which must fit."""
        pieces = [self.choice()]
        while self.tokens[:1] != [","] and (self.next_kind() == "word" or self.has_plain_and()):
            pieces.append(self.choice())
        end = self.end_of_term(pieces, is_negated)
        self.tokens[:0] = [token for piece in pieces[end:] for token in piece.text.split()]
        pieces = pieces[:end]
        if self.next_kind() == "fact":
            pieces = self.without_lead_in(pieces)
            if not pieces:
                return self.term()
        if self.lexicon.is_open:
            return self.open_words(pieces)
        if pieces[-1].is_filler and self.next_kind() not in ("word", "phrase", "("):
            raise self.lexicon.unknown(pieces[-1].text)
        with_facts = [piece for piece in pieces if piece.facts]
        others = [piece for piece in self.apart_from(pieces, with_facts) if not piece.is_filler]
        found = [self.query_of(piece) for piece in pieces if piece in with_facts or piece in others]
        return _join("AND", found) if found else self.term()

    def has_plain_and(self) -> bool:
        """Return whether an "and" before a word is next, which an open vocabulary may take into a phrase."""
        is_and = bool(self.tokens) and self.tokens[0] in ("and", "And")
        return (
            self.lexicon.is_open and is_and and len(self.tokens) > 1 and self.kind(self.tokens[1]) == "word"
        )

    def end_of_term(self, pieces: list[_TypedText], is_negated: bool) -> int:
        """Return how many of some pieces in a row make one term.

        "and" ends it between two known things, as in "cat and dog" but not in "black and white". A negation
        stops at a fact, as in "no people in Lisbon", unless it is that fact's own.
        """
        for place in range(1, len(pieces)):
            is_and = pieces[place].is_filler and pieces[place].text.lower() == "and"
            if is_and and pieces[place - 1].is_known and any(piece.is_known for piece in pieces[place:]):
                return place
            if is_negated and self.is_fact_apart(pieces, place - 1):
                return place
            if is_negated and self.is_fact_apart(pieces, place) and self.without_lead_in(pieces[:place]):
                return len(self.without_lead_in(pieces[:place]))
        return len(pieces)

    def open_words(self, pieces: list[_TypedText]) -> Query:
        """Return words in a row as one phrase for the zero-shot model, unless the owner has every one.

        Proper names and dates stay out of the phrase, since that model does not know them.
        """
        content = [piece for piece in pieces if not piece.is_filler]
        own = [piece for piece in content if self.is_own(piece)]
        if len(content) == 1 or 0 < len(own) == len(content):
            return _join("AND", [self.query_of(piece) for piece in content])
        names = [
            piece
            for place, piece in enumerate(pieces)
            if self.is_fact_apart(pieces, place)
            or (piece in own and (piece.text.istitle() or not is_ordinary(piece.text)))
        ]
        if names:
            rest = self.apart_from(pieces, names)
            return _join("AND", [*map(self.query_of, names), *([self.open_words(rest)] if rest else [])])
        if not any(piece.facts for piece in content):
            return _text_of(pieces)

        # With a folder "Sports", "sports car" is a sports car, or a car in that folder.
        readings = [self.reread(_text_of(pieces), None)]
        for piece in content:
            facts: list[Query] = [fact for fact in piece.facts if fact.role != "incidental"]
            if facts:
                rest = self.apart_from(pieces, [piece])
                described = [self.reread(_text_of(rest), None)] if rest else []
                readings.append(_join("AND", [_join("OR", facts), *described]))
        return _join("OR", readings)

    def is_fact_apart(self, pieces: list[_TypedText], place: int) -> bool:
        """Return whether one of some pieces in a row names a fact, and is no part of a description."""
        piece = pieces[place]
        roles = {fact.role for fact in piece.facts}
        if not roles:
            return False
        if "filter" in roles or not self.lexicon.is_open:
            return True
        if not is_ordinary(piece.text) or (place > 0 and piece.text[0].isupper()):
            return True
        if place == 0 or not all(other.is_filler or other.facts for other in pieces[place + 1 : place + 2]):
            return False  # as in "woman in red dress"
        if pieces[place - 1].text.lower() in PREPOSITIONS:
            return True
        has_article = any(other.text.lower() in _ARTICLES for other in pieces[:place])
        return "place" in roles and not has_article  # "dog london", but not "a roast turkey"

    def apart_from(self, pieces: list[_TypedText], taken: list[_TypedText]) -> list[_TypedText]:
        """Return the other pieces than those `taken`, without the small words that only led to those."""
        rest: list[_TypedText] = []
        for piece in pieces:
            if piece not in taken:
                rest.append(piece)
            elif piece.facts:
                rest = self.without_lead_in(rest)
        if taken and not self.without_lead_in(rest):
            return []
        return list(dropwhile(lambda piece: piece.is_filler, rest))

    def without_lead_in(self, pieces: list[_TypedText]) -> list[_TypedText]:
        """Return pieces without the words at their end that may lead to a fact, such as "taken in"."""
        kept = dropwhile(
            lambda piece: piece.text.lower() in LEAD_INS and not self.is_own(piece), pieces[::-1]
        )
        return list(kept)[::-1]

    # Single pieces

    def choice(self) -> _TypedText:
        """Take a piece, or several facts of one kind with "or" between them, as in "Lisbon or London".

        Nothing has two dates or lies in two towns, so between those, "and" means the same.
        """
        choices = [self.piece()]
        texts = [choices[0].text]
        kinds = {fact.kind for fact in choices[0].facts}
        taken = choices[0]
        rest = self.tokens.copy()
        while (
            len(self.tokens) > 1
            and self.tokens[0] in ("or", "and", ",")
            and self.kind(self.tokens[1]) == "word"
        ):
            joint = self.tokens.pop(0)
            other = self.piece()
            shared = [fact for fact in other.facts if fact.kind in kinds]
            if not any(joint != "and" or fact.role in ("filter", "place") for fact in shared):
                break
            choices = [*(self.with_end_of(other, choice) for choice in choices), other]
            texts += ["or", other.text]
            if joint != ",":  # commas count only in a list that goes on with "or" or "and"
                facts = [fact for choice in choices for fact in choice.facts]
                taken = _TypedText(" ".join(texts), facts=facts, choices=tuple(choices))
                rest = self.tokens.copy()
        self.tokens[:] = rest
        return taken

    def with_end_of(self, later: _TypedText, earlier: _TypedText) -> _TypedText:
        """Return a choice with the last word of a later one if that narrows it, as in "May or June 2019"."""
        _, *rest = later.text.split()
        facts = self.facts_named(f"{earlier.text} {rest[-1]}") if rest else []
        narrower = [replace(fact, typed=earlier.text) for fact in facts if fact.role == "filter"]
        return replace(earlier, facts=narrower) if narrower else earlier

    def piece(self) -> _TypedText:
        """Take the longest run of tokens that is a known word, a part of one, or the name of a fact."""
        run = self.next_words()
        for length in range(len(run), 0, -1):
            piece = self.look_up(" ".join(run[:length]))
            if piece.is_known:
                break
            # Tokens that are all known words are searched for one by one, even if a longer word has them.
            if piece.longer_words and not all(map(self.lexicon.spelled, run[:length])):
                break
        del self.tokens[:length]
        return piece

    def look_up(self, text: str) -> _TypedText:
        """Return what is known of some text. One of the owner's words stands for itself alone."""
        word = self.lexicon.spelled(text)
        if not word and text.lower() in FILLERS:
            return _TypedText(text)
        piece = _TypedText(text, word or self.lexicon.find(text), facts=self.facts_named(text))
        return piece if self.is_own(piece) else replace(piece, longer_words=self.lexicon.containing(text))

    def facts_named(self, text: str) -> list[Fact]:
        """Return the facts that some bare text is the whole name of."""
        if self.facts is None or text == self.taken:
            return []
        try:
            return [replace(fact, typed=text, is_bare=True) for fact in self.facts.named(text)]
        except SeewhyError:
            if self.lexicon.spelled(text):  # such as a tag that would be an ambiguous date
                return []
            raise

    def is_own(self, piece: _TypedText) -> bool:
        """Return whether a piece is one of the owner's words."""
        return piece.word is not None and piece.word not in self.lexicon.zero_shot

    def query_of(self, piece: _TypedText) -> Query:
        """Return a query for any of the facts and the words that a piece may stand for."""
        if piece.choices:
            return _join("OR", [self.query_of(choice) for choice in piece.choices])
        readings = self.word_readings(piece)
        if piece.facts and not piece.word and " " in piece.text:
            # A folder "Lisbon 2019" does not hide the other photos of that town and year.
            has_parts = all(fact.role != "filter" for fact in piece.facts)
            with suppress(UnknownWord):
                readings = [self.reread(piece.text, self.facts if has_parts else None)]
        if not piece.facts and not readings:
            raise self.lexicon.unknown(piece.text)
        return _join("OR", [*piece.facts, *readings])

    def word_readings(self, piece: _TypedText) -> list[Query]:
        """Return the words that a piece may stand for, of which there may be none.

        What is only a part of the owner's words also goes to the zero-shot model: "dog" must find dogs, and
        not only the tag "hot dog".
        """
        found: list[Query] = [*piece.longer_words]
        if piece.word:
            found.append(_any_form(piece.word, self.lexicon))
        elif self.lexicon.is_open:
            found.append(piece.text)
        return found

    def reread(self, text: str, facts: Facts | None) -> Query:
        """Parse some words again, in which at most parts may name any of `facts`."""
        return _Parser(text.split(), self.lexicon, facts, taken=text).whole()

    # Tokens

    def next_words(self) -> list[str]:
        """Return the tokens that are next and may be one known word or one fact, without taking them."""
        tokens = self.tokens[:_LONGEST_PHRASE]
        return list(takewhile(lambda token: token not in _ENDS_OF_WORDS and token != "-", tokens))

    def next_kind(self) -> str:
        """Skip commas, and return the `kind` of the next token, or "end"."""
        while self.tokens[:1] == [","]:
            del self.tokens[0]
        return self.kind(self.tokens[0]) if self.tokens else "end"

    def kind(self, token: str) -> str:
        """Return what a token is: an operator, a bracket, a comma or a quote, "fact", "phrase" or "word"."""
        if token in (*_ENDS_OF_WORDS, '"'):
            return token
        if token == "-":
            return "NOT"
        if token.upper() in ("AND", "OR") and not self.lexicon.spelled(token):
            return token.upper()
        prefix, colon, _ = token.partition(":")
        if colon and self.facts and prefix.lower() in self.facts.kinds and not self.lexicon.spelled(token):
            return "fact"
        return "phrase" if token.startswith('"') else "word"

    def accept(self, kind: str) -> bool:
        """Take the next token if it is of that kind. Returns whether it was."""
        if self.next_kind() != kind:
            return False
        del self.tokens[0]
        return True


def _text_of(pieces: list[_TypedText]) -> str:
    return " ".join(piece.text for piece in pieces)


def _any_form(word: str, lexicon: Lexicon) -> Query:
    """Return a query for a word or any of its other forms that the lexicon has."""
    return _join("OR", [word, *lexicon.inflections(word)])


def _join(operator: Literal["AND", "OR"], operands: Sequence[Query]) -> Query:
    return operands[0] if len(operands) == 1 else Operation(operator, tuple(operands))
