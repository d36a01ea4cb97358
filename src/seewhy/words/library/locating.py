"""Where a library's word is in a picture."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from seewhy.media.images import ImageSource
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.dictionary.encoding import encode
from seewhy.words.library.search import Searcher
from seewhy.words.library.teaching import taught_model
from seewhy.words.tagging.where import Place, Places

_WITH, _WITHOUT = 12, 36  # the photos that are read to locate a taught word


def locate(searcher: Searcher, picture: ImageSource, typed: str) -> Place:
    return locator(searcher, typed)(picture)


def locator(searcher: Searcher, typed: str) -> Callable[[ImageSource], Place]:
    """A taught word that the model has not learned is located by the library's photos with and without it."""
    with searcher.snapshot() as state:
        word = state.lexicon().find(typed) or typed
    model = taught_model(searcher, word)
    folder = searcher.database.folder()
    places = None
    if word in model.classifiers and word not in model.dictionary.words:
        searcher.read_phrases([word])
        with searcher.snapshot() as state:
            probabilities, matches = state.of_word(word, trust_all=True)
            likeliest = np.argsort(-probabilities, kind="stable")
            having = likeliest[(matches & state.present)[likeliest]][:_WITH].tolist()
            others = np.flatnonzero(~matches & state.present)
            lacking = others[:: len(others) // _WITHOUT + 1].tolist()
            photos = tuple(
                (folder / state.file(photo), state.content(photo), photo in having)
                for photo in having + lacking
                if state.time(photo) is None
            )
        places = _places(model.dictionary, photos) if any(fits for *_, fits in photos) else None
    return lambda picture: model.where(picture, word, places)


@lru_cache(maxsize=8)
def _places(dictionary: Dictionary, photos: tuple[tuple[Path, str, bool], ...]) -> Places:
    """Each photo is a path, a hash for this cache, and whether it shows the word."""
    encoded = encode(dictionary, [path for path, *_ in photos])
    tags = csr_array([[photos[index][2]] for index in encoded.kept], dtype=np.float32)
    return Places.fit(dictionary, encoded.gaussian_counts, encoded.figure_counts, tags)
