"""A model from its own file, or from a library, which adds the words that it was taught."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from seewhy.media.images import ImageSource
from seewhy.runtime.errors import BadFile
from seewhy.words.library.database import Database, is_library
from seewhy.words.library.locating import locator
from seewhy.words.library.search import Searcher
from seewhy.words.library.teaching import taught_model
from seewhy.words.model import WITHOUT_WORDS, WordsModel
from seewhy.words.model_file import load_model
from seewhy.words.tagging.where import Place


def open_model(path: Path) -> WordsModel:
    with _library(path) as searcher:
        model = taught_model(searcher) if searcher else load_model(path)
    if not (model.words or model.classifiers):
        raise BadFile(path, WITHOUT_WORDS)
    return model


def open_locator(path: Path, word: str) -> Callable[[ImageSource], Place]:
    """Raises `UnknownWord` before any picture is read."""
    with _library(path) as searcher:
        if searcher:
            return locator(searcher, word)
    model = open_model(path)
    return partial(model.where, typed=model.meant(word))


@contextmanager
def _library(path: Path) -> Iterator[Searcher | None]:
    if not is_library(path):
        yield None
        return
    with closing(Database(path)) as database:
        yield Searcher(database)
