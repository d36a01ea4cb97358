"""The words that a model or a library knows, and which of them a user means."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from seewhy.runtime.errors import SeewhyError
from seewhy.words.text.vocabulary import Vocabulary, fold, is_name, lemma, without_accents

_BETWEEN_TOKENS = re.compile(r"[\s\-‐‑–_.,/()]+")
_BETWEEN_TAGS = re.compile(r"[,;\n，；、]")


class UnknownWord(SeewhyError):
    """The user `typed` a word that is not known. `nearest` holds known words to suggest."""

    def __init__(self, typed: str, nearest: list[str]) -> None:
        advice = (
            f"the nearest are {', '.join(nearest)}" if nearest else "there are none, so search by example"
        )
        super().__init__(f"{typed!r} is not a known word; {advice}")
        self.typed = typed
        self.nearest = nearest


class _Token(NamedTuple):
    """A part of a word: as it is written, folded, and also without its accents."""

    text: str
    key: str
    plain: str


class Lexicon:
    """Finds the known word that a user means, whatever its case, accents, hyphens or inflection.

    `words` are a model's, and `added` are the owner's tags, which the model may not have learned. With an
    open vocabulary, `zero_shot` holds those of `words` that no tag has taught; without one it is None.
    Where spellings differ only in case or Unicode form, the owner's first spelling is kept.
    """

    def __init__(
        self, words: Iterable[str], added: Iterable[str] = (), zero_shot: Iterable[str] | None = None
    ) -> None:
        learned = list(words)
        added = list(added)
        zero_shot_words = frozenset(zero_shot or ())
        learned_tags = [word for word in learned if word not in zero_shot_words]
        self._by_key: dict[str, str] = {}
        for word in (*learned_tags, *added, *learned):
            self._by_key.setdefault(fold(word), word)

        #: Whether there is an open vocabulary, which answers for unknown words too.
        self.is_open = zero_shot is not None
        #: All known words, each in one spelling.
        self.words = list(self._by_key.values())
        #: Those of them that the owner has never used as a tag.
        self.zero_shot = zero_shot_words.intersection(self.words) - {self.spelled(word) for word in added}
        self._not_learned = sorted(set(self.words) - set(learned))
        self._vocabulary = Vocabulary(self.words)

    def spelled(self, typed: str) -> str | None:
        """Return the known word that differs from `typed` in case at most. This loads no dictionary."""
        return self._by_key.get(fold(typed))

    def find(self, typed: str) -> str | None:
        """Return the known word that was typed, in any case or inflection, without accents or hyphens."""
        typed = _valid_unicode(typed)
        word = self.spelled(typed)
        if word:
            return word
        tokens = _tokens(typed)
        position = None if len(tokens) > 1 else self._vocabulary.find(typed)
        if position is not None:
            return self.words[position]
        if len(tokens) > 1:
            return next(
                (word for word, other in self._tokens_by_word.items() if _are_alike(tokens, other)), None
            )
        return next(iter(self._accented.get(fold(typed), ())), None)

    def containing(self, typed: str) -> list[str]:
        """Return the owner's words that contain `typed`, as "Sooty Albatross" contains "albatross"."""
        tokens = _tokens(_valid_unicode(typed))
        return [
            word
            for word, word_tokens in self._tokens_by_word.items()
            if word not in self.zero_shot and _contains(word_tokens, tokens)
        ]

    def inflections(self, word: str) -> list[str]:
        """Return the other words that a search for `word` includes, as "raining" for "rain".

        Two words that a model has learned separately, such as "glass" and "glasses", stay separate.
        A word without accents includes those that have them.
        """
        others = self.words if word in self._not_learned else self._not_learned
        tokens = _tokens(word)
        forms = [
            other for other in others if other != word and _are_alike(tokens, self._tokens_by_word[other])
        ]
        return list(dict.fromkeys([*forms, *self._accented.get(fold(word), ())]))

    def tags(self, typed: str) -> list[str]:
        """Split a line that the owner typed into tags. A singular or plural of a known tag becomes that."""
        pieces = [typed] if self.spelled(typed) else _BETWEEN_TAGS.split(typed)
        tags = (self._tag(" ".join(piece.split())) for piece in pieces if piece.strip())
        return list(dict.fromkeys(tags))

    def unknown(self, typed: str) -> UnknownWord:
        """Return the error to raise for a word that is not known."""
        return UnknownWord(typed, self._vocabulary.nearest(typed))

    def _tag(self, typed: str) -> str:
        """Return the owner's tag that `typed` is a form of, or else `typed` itself."""
        word = self.find(typed)
        if word is None or word in self.zero_shot:  # the names Woods and Rose must not become wood and rose
            return typed
        if _has_verb_ending(word) != _has_verb_ending(typed):  # a painting is not paint
            return typed
        if word[0].isupper() and typed[0].isupper() and _keys(word) != _keys(typed):  # Brook is not Brooks
            return typed
        return word

    @cached_property
    def _accented(self) -> dict[str, list[str]]:
        """The words that have accents, by their spelling without them."""
        words = defaultdict(list)
        for word in self.words:
            if without_accents(word) != fold(word):
                words[without_accents(word)].append(word)
        return words

    @cached_property
    def _tokens_by_word(self) -> dict[str, list[_Token]]:
        """Each word's tokens. Shorter words come first, and so win where several fit."""
        return {word: _tokens(word) for word in sorted(self.words, key=len)}


def _valid_unicode(typed: str) -> str:
    """Replace the surrogates that stand for a shell's bytes that were not UTF-8."""
    return typed.encode(errors="replace").decode()


def _tokens(word: str) -> list[_Token]:
    """Split a word at spaces, hyphens and punctuation."""
    return [_Token(text, fold(text), without_accents(text)) for text in _BETWEEN_TOKENS.split(word) if text]


def _keys(word: str) -> list[str]:
    return [token.key for token in _tokens(word)]


def _has_verb_ending(word: str) -> bool:
    return fold(word).endswith(("ing", "ings", "ed"))


def _contains(longer: list[_Token], tokens: list[_Token]) -> bool:
    """Return whether `tokens` occur in a row, in any inflection, in a list of more tokens."""
    if not 0 < len(tokens) < len(longer):
        return False
    return any(_are_alike(tokens, longer[start : start + len(tokens)]) for start in range(len(longer)))


def _are_alike(typed: list[_Token], known: list[_Token]) -> bool:
    """Return whether two lists of tokens differ only in inflection, or in accents that were not typed."""
    # simplemma's dictionary is slow to load, so the initials are compared first.
    if not typed or [token.plain[:1] for token in typed] != [token.plain[:1] for token in known]:
        return False
    return all(_is_form_of(token, other) for token, other in zip(typed, known, strict=True))


def _is_form_of(typed: _Token, known: _Token) -> bool:
    if typed.key in (known.key, known.plain):
        return True
    return lemma(typed.key) == lemma(known.key) and not is_name(known.text)
