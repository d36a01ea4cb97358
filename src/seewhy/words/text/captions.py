"""From captions to content words: ICU segments, stop lists filter, and simplemma finds the lemmas."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from icu4py.breakers import WordBreaker
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from stop_words import get_stop_words

from seewhy.runtime.text import clean
from seewhy.words.text.vocabulary import common_spellings, lemma

# The languages that have both a stop list and a dictionary of lemmas. The earlier one wins a tie.
LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs sk hu ro ca tr id ru uk bg el ar fa he hi".split()  # noqa: SIM905

# Stop lists are made for documents. In a caption, these words of theirs say what is in the picture.
_PICTORIAL = """
    bill bottom cry empty fire mill mine thick thin top
    gente persone personne personnes pièce caminho cara povo люди человек 人
"""
# Function words that scikit-learn's English stop list lacks.
_NOT_IN_THE_ENGLISH_LIST = "does did doing having gets getting got goes going just near atop"
# French and Italian elisions such as l', English endings such as 's, and whole negations such as isn't.
_APOSTROPHE = re.compile(
    r"^(?:[cdjlmnst]|qu|un|(?:d|n|qu)ell|[ad]a?ll|sull)'|'(?:s|re|ve|ll|d|m)$|.*n't$", re.I
)
_HIRAGANA = re.compile(r"[\u3040-\u309f]+")
# HTML tags, links, and character references that are too long to decode.
_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>|https?://\S+|&#\d{9,};?")
# The first character of the CJK blocks. From there on, one character can be a word.
_FIRST_CJK = "\u2e80"
# The most photos that the collection's main language is guessed from.
_SAMPLE = 2000
# A caption is in another language than the main one if it has so many more of that one's stop words.
_LEAD = 2


class _ContentWord(NamedTuple):
    lemma: str
    spelling: str  # to show


def caption_words(photos: Sequence[Sequence[str]]) -> list[list[str]]:
    """Return the content words of each photo, given each photo's captions.

    A photo has each word once, and all inflections of a word get its commonest spelling in the collection.
    """
    main_language = _main_language(photos)
    content_word = cache(_content_word)
    counts: Counter[tuple[str, str]] = Counter()
    lemmas_by_photo = []
    for captions in photos:
        found = []
        for caption in captions:
            tokens = list(_tokens(caption))
            language = _language(tokens, main_language)
            candidates = (content_word(token, language) for token in tokens)
            found += [word for word in candidates if word is not None]
        counts.update(found)
        lemmas_by_photo.append(list(dict.fromkeys(word.lemma for word in found)))
    spellings = common_spellings(counts)
    return [[spellings[key] for key in lemmas] for lemmas in lemmas_by_photo]


def _tokens(caption: str) -> Iterator[str]:
    """Yield a caption's words, without markup, numbers or punctuation."""
    text = clean(html.unescape(_MARKUP.sub(" ", caption)))
    for token in WordBreaker(text.replace("’", "'"), "en"):
        if token[0].isalpha():
            yield token


def _main_language(photos: Sequence[Sequence[str]]) -> str:
    """Guess the language of a collection's captions from a sample of its photos."""
    tokens: list[str] = []
    for captions in photos[:: len(photos) // _SAMPLE + 1]:
        for caption in captions:
            tokens += _tokens(caption)
    return _language(tokens, default="en")


def _language(tokens: Sequence[str], default: str) -> str:
    """Return the language with the most stop words among the tokens, if it clearly leads the `default`."""
    languages = _languages_by_stop_word()
    votes = Counter(language for token in tokens for language in languages.get(token.lower(), ()))
    best = max(votes, key=votes.__getitem__, default=default)
    return best if votes[best] >= votes[default] + _LEAD else default


def _content_word(written: str, language: str) -> _ContentWord | None:
    """Return a token's lemma and spelling, or None if it is a function word."""
    written = _APOSTROPHE.sub("", written)
    token = written.lower()
    is_letter = len(token) < 2 and token < _FIRST_CJK
    is_ending = len(token) < 3 and _HIRAGANA.fullmatch(token)  # ICU splits these off Japanese verbs
    if is_letter or is_ending or token in _stop_words(language) or token in _cjk_stop_words():
        return None
    key = lemma(written if language == "de" else token, language)  # in German, a capital marks a noun
    # A vocabulary finds other inflections in English only, so other languages show the lemma itself.
    return _ContentWord(key, token if language == "en" else key)


@cache
def _stop_words(language: str) -> frozenset[str]:
    if language == "en":  # the `stop_words` package lists 1,300 English words, "man" and "young" among them
        words = [*ENGLISH_STOP_WORDS, *_NOT_IN_THE_ENGLISH_LIST.split()]
    else:
        words = get_stop_words(language)
    return frozenset(words) - set(_PICTORIAL.split())


@cache
def _cjk_stop_words() -> frozenset[str]:
    """Return the Chinese and Japanese stop words, which their script marks in a caption of any language."""
    return _stop_words("zh") | _stop_words("ja")


@cache
def _languages_by_stop_word() -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for language in LANGUAGES:
        for word in _stop_words(language):
            languages.setdefault(word, []).append(language)
    return languages
