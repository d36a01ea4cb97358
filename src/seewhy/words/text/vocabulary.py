"""The text words that a model knows, and finding one of them from what a user typed.

Every `words search` imports this module at start-up, and most need none of its libraries. simplemma and the
stemmer take about 0.1 s to import, and SciPy more, so each is imported by the function that uses it.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache, cached_property
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Accents are these marks. Those of other scripts, such as Japanese or Hindi, make other letters.
_ACCENTS = re.compile("[\u0300-\u036f]")
# Letters that Unicode does not take apart, as they are typed without their keys.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})


def fold(word: str) -> str:
    """Return the key that all spellings of a word share: it ignores case, Unicode form and spacing."""
    return " ".join(unicodedata.normalize("NFC", unicodedata.normalize("NFD", word).casefold()).split())


def without_accents(word: str) -> str:
    """Return a word's `fold` as it is typed on an English keyboard: "zoe" for "Zoë"."""
    if word.isascii():
        return " ".join(word.lower().split())
    plain = _ACCENTS.sub("", unicodedata.normalize("NFD", fold(word)))
    return unicodedata.normalize("NFC", plain).translate(_PLAIN_LETTERS)


def lemma(word: str, language: str = "en") -> str:
    """Return the key that all inflections of a word share: its dictionary form, in lower case."""
    from simplemma import lemmatize

    form = lemmatize(word, lang=language, low_memory=True).lower()
    if language != "en":
        return form
    if word.endswith("ing"):
        form = _without_ending(word) or form
    base = _without_ending(form)
    while base:  # as from "paintings" to "painting" to "paint"
        form = base
        base = _without_ending(form)
    return form


def is_english(word: str) -> bool:
    """Return whether the English dictionary has a word, or each of several that spaces separate."""
    from simplemma import is_known

    return all(is_known(part, "en", low_memory=True) for part in fold(word).split())


def is_ordinary(text: str) -> bool:
    """Return whether text has only numbers and English words that are no proper names, in any case."""
    from simplemma import is_known, lemmatize

    return all(
        part.isdigit()
        or (is_known(part, "en", low_memory=True) and lemmatize(part, "en", low_memory=True).islower())
        for part in fold(text).split()
    )


def is_name(word: str) -> bool:
    """Return whether a word is written with a capital and is no ordinary word. A name has no inflections."""
    return word[:1].isupper() and not is_ordinary(word)


def has_english(phrase: str) -> bool:
    """Return whether a phrase has any English word of two letters or more."""
    return any(map(is_english, re.findall(r"\w{2,}", phrase)))


def _without_ending(word: str) -> str | None:
    """Return the English word that is left without an ending -s or -ing, or None if there is none.

    simplemma leaves "plays" and "sitting" as they are. The stemmer tells those from "news" and "ring".
    """
    if not word.endswith(("s", "ing")):
        return None
    from simplemma import is_known
    from snowballstemmer import stemmer

    stem = stemmer("english").stemWord
    if word.endswith("s"):
        bases = [word.removesuffix("s")]
    else:
        root = word.removesuffix("ing")
        bases = [root, f"{root}e", root[:-1]]  # as for "walking", "riding" and "sitting"
    alike = (base for base in bases if base and stem(base) == stem(word))
    return next((base for base in alike if is_known(base, "en", low_memory=True)), None)


def common_spellings(counts: Mapping[tuple[str, str], int]) -> dict[str, str]:
    """Return each key's commonest spelling, from counts of (key, spelling). The shorter one wins a tie."""

    def preference(pair: tuple[str, str]) -> tuple[int, int, str]:
        _, spelling = pair
        return counts[pair], -len(spelling), spelling

    return dict(sorted(counts, key=preference))  # a later spelling replaces an earlier one


def nearest(typed: str, known: Iterable[str], count: int = 3) -> list[str]:
    """Return at most `count` known words to suggest for `typed`.

    Phrases that share a whole word with it come first, then near spellings, then words that contain it.
    """
    key = without_accents(typed)
    words = {without_accents(word): word for word in known}
    keys = [other for other in words if key in other.split() or other in key.split()]
    keys += get_close_matches(key, words, count)
    keys += [other for other in words if key in other]
    if not keys:
        keys = get_close_matches(key, words, count, cutoff=0)
    return [words[other] for other in dict.fromkeys(keys)][:count]


class Vocabulary:
    """Words in a fixed order, which is that of the columns of a photo-by-word matrix."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)
        self._by_key = {fold(word): index for index, word in enumerate(self.words)}

    @classmethod
    def fit(
        cls, word_lists: Iterable[Iterable[str]], min_count: int = 1, max_size: int | None = None
    ) -> Self:
        """Collect the `max_size` commonest words that `min_count` photos or more have, alphabetically."""
        photos: Counter[str] = Counter()
        spellings: Counter[tuple[str, str]] = Counter()
        for words in word_lists:
            found = {fold(word): word for word in words}
            found.pop("", None)
            photos.update(found.keys())
            spellings.update(found.items())
        common = [key for key in photos if photos[key] >= min_count]
        common.sort(key=lambda key: (-photos[key], key))
        spelling = common_spellings(spellings)
        return cls(spelling[key] for key in sorted(common[:max_size]))

    def __len__(self) -> int:
        return len(self.words)

    def find(self, typed: str) -> int | None:
        """Return the position of a word that was typed in any case or English inflection, or None."""
        key = fold(typed)
        if key in self._by_key:
            return self._by_key[key]
        position = self._find_inflected(key)
        if position is None or _lacks_a_name(typed, self.words[position]):
            return None
        return position

    def nearest(self, typed: str, count: int = 3) -> list[str]:
        """Return at most `count` of the words, as suggestions for `typed`."""
        return nearest(typed, self.words, count)

    def matrix(self, word_lists: Iterable[Iterable[str]]) -> "csr_array":
        """Return the float32 matrix (photos, words) of 1 where a photo has a word. Others are ignored."""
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

    def _find_inflected(self, key: str) -> int | None:
        # A plain plural is not worth loading simplemma's dictionary for.
        for form in (key.removesuffix("s"), f"{key}s"):
            if form in self._by_key:
                return self._by_key[form]
        return self._by_lemma.get(_phrase_lemma(key))

    @cached_property
    def _by_lemma(self) -> dict[str, int]:
        """Each lemma's position. Where several words share one, it is that of the shortest."""
        shortest_last = sorted(self._by_key, key=len, reverse=True)
        return {_phrase_lemma(key): self._by_key[key] for key in shortest_last}


def _lacks_a_name(typed: str, known: str) -> bool:
    """Return whether a known word has a name that was not typed, as "Adam" was not in "Adams"."""
    parts = fold(typed).split()
    return any(is_name(part) for part in known.split() if fold(part) not in parts)


def _phrase_lemma(key: str) -> str:
    return " ".join(map(lemma, key.split()))
