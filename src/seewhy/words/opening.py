"""Opening a model from its own file, or from a library, which adds the words that it was taught."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from seewhy.media.images import ImageSource
from seewhy.runtime.errors import BadFile
from seewhy.words.library.database import Database, is_library
from seewhy.words.library.pictures import locator
from seewhy.words.model import WITHOUT_WORDS, WordsModel
from seewhy.words.model_file import load_model
from seewhy.words.tagging.where import Place


def open_model(path: Path) -> WordsModel:
    """Return the model in a model file or a library. Raises `BadFile` if it knows no word."""
    if is_library(path):
        with closing(Database(path)) as database:
            model = database.index.taught_model()
    else:
        model = load_model(path)
    if not (model.words or model.classifiers):
        raise BadFile(path, WITHOUT_WORDS)
    return model


def open_locator(path: Path, word: str) -> Callable[[ImageSource], Place]:
    """Return a function that finds where a picture shows `word`, by the model file or the library at `path`.

    A model file raises `UnknownWord` here, before any picture is read.
    """
    if is_library(path):
        with closing(Database(path)) as database:
            return locator(database, word)
    model = open_model(path)
    return partial(model.where, typed=model.meant(word))
