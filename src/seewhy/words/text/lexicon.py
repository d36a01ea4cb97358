"""The words that a model or a library knows, and which of them a user means."""

import re
from collections.abc import Iterable
from functools import cached_property

from seewhy.runtime.errors import SeewhyError
from seewhy.words.text.vocabulary import Vocabulary, fold, lemma

_BETWEEN_PARTS = re.compile(r"[\s\-‐‑–_.,/()]+")
_BETWEEN_TAGS = re.compile(r"[,;\n，；、]")


class UnknownWord(SeewhyError):
    def __init__(self, typed: str, nearest: list[str]) -> None:
        way_out = (
            f"the nearest are {', '.join(nearest)}" if nearest else "there are none, so search by example"
        )
        super().__init__(f"{typed!r} is not a known word; {way_out}")
        self.typed = typed
        self.nearest = nearest


class Lexicon:
    """Of spellings that differ only in case or in the composition of accents, the owner's first is kept.

    `words` are a model's, and `added` are the owner's tags, which it may not have learned. With an open
    vocabulary, `zero_shot` holds those of `words` that are model-labelled; without one it is None.
    """

    def __init__(
        self, words: Iterable[str], added: Iterable[str] = (), zero_shot: Iterable[str] | None = None
    ) -> None:
        self._learned = list(words)
        added = list(added)
        self._by_key: dict[str, str] = {}
        self.is_open = zero_shot is not None
        names = frozenset(zero_shot or ())
        for word in (*(word for word in self._learned if word not in names), *added, *self._learned):
            self._by_key.setdefault(fold(word), word)
        self.words = list(self._by_key.values())
        self.zero_shot = names.intersection(self.words) - {self.spelled(word) for word in added}
        self._added = sorted(set(self.words) - set(self._learned))
        self._vocabulary = Vocabulary(self.words)

    def spelled(self, typed: str) -> str | None:
        """The word that was typed, in any case. This is quick: it loads no dictionary."""
        return self._by_key.get(fold(typed))

    def find(self, typed: str) -> str | None:
        """The word that was typed, in any case or inflection, with hyphens or spaces between its parts."""
        typed = typed.encode(errors="replace").decode()  # a shell passes any bytes
        if word := self.spelled(typed):
            return word
        parts = _parts(typed)
        if len(parts) > 1:
            return next((word for word, other in self._parts.items() if _are_alike(parts, other)), None)
        place = self._vocabulary.find(typed)
        return None if place is None else self.words[place]

    def holding(self, typed: str) -> list[str]:
        """The owner's words of which `typed` is a part, as "albatross" is of "Sooty Albatross"."""
        parts = _parts(typed.encode(errors="replace").decode())
        return [
            word
            for word, other in self._parts.items()
            if 0 < len(parts) < len(other)
            and word not in self.zero_shot
            and any(_are_alike(parts, other[start : start + len(parts)]) for start in range(len(other)))
        ]

    def inflections(self, word: str) -> list[str]:
        """The other words that a search for `word` includes, as "raining" for "rain".

        Two words that a model has learned apart, such as "glass" and "glasses", stay apart.
        """
        others = self.words if word in self._added else self._added
        parts = _parts(word)
        return [other for other in others if other != word and _are_alike(parts, _parts(other))]

    def tags(self, typed: str) -> list[str]:
        """The tags in a line that the owner typed. One that is theirs but for its number becomes that."""
        pieces = [typed] if self.spelled(typed) else _BETWEEN_TAGS.split(typed)
        return list(dict.fromkeys(self._tag(" ".join(piece.split())) for piece in pieces if piece.strip()))

    def unknown(self, typed: str) -> UnknownWord:
        return UnknownWord(typed, self._vocabulary.nearest(typed))

    def _tag(self, typed: str) -> str:
        word = self.find(typed) or typed
        if word in self.zero_shot:  # the owner's Woods and Rose are no wood and no rose
            return typed
        is_verb = [fold(form).endswith(("ing", "ings", "ed")) for form in (word, typed)]
        return word if is_verb[0] == is_verb[1] else typed  # a painting is not paint

    @cached_property
    def _parts(self) -> dict[str, list[str]]:
        return {word: _parts(word) for word in sorted(self.words, key=len)}


def _parts(word: str) -> list[str]:
    return [part for part in _BETWEEN_PARTS.split(fold(word)) if part]


def _are_alike(parts: list[str], others: list[str]) -> bool:
    """Whether they differ only in inflection. The dictionary is slow to load, so it is asked last."""
    if not parts or [part[0] for part in parts] != [other[0] for other in others]:
        return False
    differing = (pair for pair in zip(parts, others, strict=True) if pair[0] != pair[1])
    return all(lemma(part) == lemma(other) for part, other in differing)
