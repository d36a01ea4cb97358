"""Checking the photos and words that `VisualDictionary` and `PhotoTagger` are given, in their many forms."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from seewhy.media.images import ImageSource
from seewhy.runtime.errors import SeewhyError

AnyPath = str | os.PathLike[str]


def as_list(photos: Iterable[ImageSource]) -> list[ImageSource]:
    """Return the photos as a list. A single path or picture is refused."""
    if isinstance(photos, str | os.PathLike) or not isinstance(photos, Iterable):
        raise SeewhyError("photos must be a list of paths, pictures or arrays; put a single one in a list")
    return list(photos)


def word_lists(words: Any, photo_count: int) -> list[list[str]]:
    """Return a list of words for each photo.

    `words` is None, a photo-by-word matrix, or an iterable with a list, one word or None for each photo.
    A matrix's words are the numbers of its columns, as text.
    """
    if words is None:
        lists: list[list[str]] = [[] for _ in range(photo_count)]
    elif is_word_matrix(words):
        lists = [list(map(str, columns)) for columns in sparse.lil_array(words).rows]
    else:
        lists = [_words_of_photo(entry) for entry in words]
    if len(lists) != photo_count:
        raise SeewhyError(
            f"there are {photo_count} photos, but words for {len(lists)}; give [] where one has none"
        )
    return lists


def is_word_matrix(words: Any) -> bool:
    """Return whether `words` is a photo-by-word matrix of numbers, dense or sparse."""
    if sparse.issparse(words):
        return True
    return getattr(words, "ndim", 1) == 2 and np.asarray(words).dtype.kind in "biuf"


def is_missing(value: Any) -> bool:
    """Return whether a value is None or NaN, which is how a table gives an empty cell."""
    if isinstance(value, str):  # the usual case, which need not wait for NumPy
        return False
    return value is None or not np.all(value == value)


def _words_of_photo(entry: Any) -> list[str]:
    is_list = isinstance(entry, Iterable) and not isinstance(entry, str)
    values = entry if is_list else [entry]
    words = [str(value) for value in values if not is_missing(value)]
    return [word for word in words if word.strip()]
