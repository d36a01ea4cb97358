"""The text words that a model knows, and finding one of them from what a user typed.

`search` starts cold through this module, so it imports its libraries only where they are needed.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def fold(word: str) -> str:
    """The key under which spellings of a word meet: case, composition of accents and spacing are dropped."""
    return " ".join(unicodedata.normalize("NFC", unicodedata.normalize("NFD", word).casefold()).split())


def lemma(word: str, language: str = "en") -> str:
    """The key under which a word's inflections meet: its dictionary form, in lower case."""
    from simplemma import lemmatize

    form = lemmatize(word, lang=language, low_memory=True).lower()
    if language != "en":
        return form
    if word.endswith("ing"):
        form = _without_ending(word) or form
    while base := _without_ending(form):
        form = base
    return form


def is_english(word: str) -> bool:
    """Whether the dictionary has every part of a word."""
    from simplemma import is_known

    return all(is_known(part, "en", low_memory=True) for part in fold(word).split())


def has_english(phrase: str) -> bool:
    return any(map(is_english, re.findall(r"\w{2,}", phrase)))


def _without_ending(word: str) -> str | None:
    """The dictionary leaves "plays" and "sitting" alone. The stemmer tells them from "news" and "ring"."""
    if not word.endswith(("s", "ing")):
        return None
    from simplemma import is_known
    from snowballstemmer import stemmer

    stem = stemmer("english").stemWord
    bases = [word[:-1]] if word.endswith("s") else [word[:-3], f"{word[:-3]}e", word[:-4]]
    alike = (base for base in bases if base and stem(base) == stem(word))
    return next((base for base in alike if is_known(base, "en", low_memory=True)), None)


def common_spellings(counts: Mapping[tuple[str, str], int]) -> dict[str, str]:
    """From counts of (key, spelling), each key's most common spelling. The shorter one wins a tie."""
    rising = sorted(counts, key=lambda pair: (counts[pair], -len(pair[1]), pair[1]))
    return dict(rising)


def nearest(typed: str, known: Iterable[str], count: int = 3) -> list[str]:
    """The known words that `typed` most looks like: phrases that hold it, near spellings, completions."""
    from difflib import get_close_matches

    key = _without_accents(typed)
    words = {_without_accents(word): word for word in known}
    keys = [other for other in words if key in other.split() or other in key.split()]
    keys += get_close_matches(key, words, count)
    keys += [other for other in words if key in other]
    return [words[other] for other in dict.fromkeys(keys or get_close_matches(key, words, count, 0))][:count]


def _without_accents(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", fold(word)) if not unicodedata.combining(c))


class Vocabulary:
    """Words in a fixed order. `Vocabulary(words)` restores one from its `words`."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)
        self._by_key = {fold(word): index for index, word in enumerate(self.words)}

    @classmethod
    def fit(
        cls, word_lists: Iterable[Iterable[str]], min_count: int = 1, max_size: int | None = None
    ) -> "Vocabulary":
        """The `max_size` most common words of `min_count` photos or more, in alphabetical order."""
        photos: Counter[str] = Counter()
        spellings: Counter[tuple[str, str]] = Counter()
        for words in word_lists:
            found = {key: word for word in words if (key := fold(word))}
            photos.update(found.keys())
            spellings.update(found.items())
        common = sorted((key for key in photos if photos[key] >= min_count), key=lambda k: (-photos[k], k))
        spelling = common_spellings(spellings)
        return cls(spelling[key] for key in sorted(common[:max_size]))

    def __len__(self) -> int:
        return len(self.words)

    def find(self, typed: str) -> int | None:
        """The position of a word, typed in any case or, failing that, in another English inflection."""
        key = fold(typed)
        for form in (
            key,
            key.removesuffix("s"),
            f"{key}s",
        ):  # a plain plural is not worth loading a dictionary
            if form in self._by_key:
                return self._by_key[form]
        return self._by_lemma.get(_phrase_lemma(key))

    def nearest(self, typed: str, count: int = 3) -> list[str]:
        return nearest(typed, self.words, count)

    def matrix(self, word_lists: Iterable[Iterable[str]]) -> "csr_array":
        """(photos, words) float32, with 1 where a photo has a word. Unknown words are left out."""
        import numpy as np
        from scipy.sparse import csr_array

        find = cache(self.find)
        columns: list[int] = []
        starts = [0]
        for words in word_lists:
            columns += sorted({column for column in map(find, words) if column is not None})
            starts.append(len(columns))
        entries = np.ones(len(columns), np.float32), np.array(columns, np.int32), np.array(starts, np.int32)
        return csr_array(entries, shape=(len(starts) - 1, len(self)))

    @cached_property
    def _by_lemma(self) -> dict[str, int]:
        shortest_last = sorted(self._by_key, key=len, reverse=True)
        return {_phrase_lemma(key): self._by_key[key] for key in shortest_last}


def _phrase_lemma(key: str) -> str:
    return " ".join(map(lemma, key.split()))
