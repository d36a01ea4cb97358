"""A library's photos as pictures: shrunk JPEGs without metadata, examples to search by, and heat maps."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seewhy.media.images import ImageSource, encode_image, load_image, open_image
from seewhy.runtime.cache import cached, content_hash
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.words.index.scores import best_first, word_scores
from seewhy.words.index.search import Example
from seewhy.words.library import browsing, files
from seewhy.words.library.database import Database
from seewhy.words.library.files import Record

if TYPE_CHECKING:
    from seewhy.words.dictionary.dictionary import Dictionary
    from seewhy.words.tagging.where import Place, PlaceRates

#: Pixels a side of the largest picture that is cached.
_LARGEST_CACHED = 2000
#: Pixels of a heat map's picture for each of its cells.
_HEAT_ZOOM = 6
#: How many photos with a taught word its heat map is fitted to.
_PHOTOS_WITH = 12
#: How many photos without the word it is fitted to.
_PHOTOS_WITHOUT = 36


class _Indexed(NamedTuple):
    """What the library knows of a photo, or of a moment of a video."""

    folder: Path
    record: Record
    time: float | None

    @property
    def path(self) -> Path:
        """Where its file was when it was indexed."""
        return self.folder / self.record.name

    def is_untouched(self) -> bool:
        """Return whether the file is there, with the size and the date that it was indexed with."""
        try:
            status = self.path.stat()
        except OSError:
            return False
        return (status.st_size, status.st_mtime_ns) == (self.record.size, self.record.modified)


class _Sample(NamedTuple):
    """A photo that a taught word's heat map is fitted to."""

    path: Path
    content: str  # so that the fit is not reused after the file has changed
    shows_word: bool


class _Edited(Exception):
    """Raised with the `jpeg` of a file that has changed since it was indexed, so that it is not cached."""

    def __init__(self, jpeg: bytes) -> None:
        self.jpeg = jpeg


def find_file(database: Database, photo: int) -> tuple[Path, bool]:
    """Return the file to show for a photo, and whether it still holds what was indexed.

    Where two photos have swapped names since, this is the file that now has the photo's content, since that
    is what a verdict is stored under.
    """
    indexed = _look_up(database, photo)
    if indexed.time is not None and indexed.is_untouched():  # a video is too large to hash
        return indexed.path, True
    actual = _content_now(indexed.path)
    if actual == indexed.record.content:
        return indexed.path, True
    with database.transaction() as sql:
        others = [indexed.folder / other.name for other in files.records_with_content(sql, actual)]
    for other in others:
        if other.is_file() and _content_now(other) == indexed.record.content:
            return other, True
    if others:
        raise BadFile(indexed.path, "now holds another photo of the library; index again")
    return indexed.path, False


def is_out_of_reach(folder: Path) -> bool:
    """Return whether a library's folder is missing or empty, as it is while its drive is not mounted."""
    try:
        with os.scandir(folder) as entries:
            return next(entries, None) is None
    except OSError:
        return True


def picture(database: Database, photo: int, side: int) -> tuple[bytes, bool]:
    """Return a JPEG of at most `side` pixels, and whether it shows what was indexed and may be cached."""

    def shrink() -> bytes:
        """Return the JPEG, or raise it as `_Edited` if it must not be cached."""
        source, is_as_indexed = _source_of(database, photo)
        jpeg = encode_image(open_image(source, side), "JPEG", quality=86)
        if not is_as_indexed:
            raise _Edited(jpeg)
        return jpeg

    indexed = _look_up(database, photo)
    key = f"checked picture {side} {indexed.record.content}"
    if indexed.time is not None:
        key += f" at {indexed.time} s"
    # The cache also answers while the drive is not mounted, but not for a file that was deleted.
    uses_cache = side <= _LARGEST_CACHED and (indexed.is_untouched() or is_out_of_reach(indexed.folder))
    try:
        return cached(key, shrink) if uses_cache else shrink(), True
    except _Edited as edited:
        return edited.jpeg, False


def vector_of(database: Database, source: ImageSource, crop: Sequence[float] | None = None) -> np.ndarray:
    """Return the search vector of any picture, or of the box `crop` in it, in pixels."""
    model = database.index.current_model().model
    return model.read_photo(source if crop is None else _cropped(source, crop)).vector


def example_of(database: Database, like: ImageSource | int, crop: Sequence[float] | None) -> Example:
    """Return the example to search by: for any picture, for a photo's id, or for a box in that photo.

    `crop` is xyxy, in shares of the photo's sides.
    """
    if not isinstance(like, int):
        return vector_of(database, like)
    if crop is None:
        return like
    source, _ = _source_of(database, like)
    whole = open_image(source)
    return vector_of(database, whole, np.multiply(crop, [*whole.size, *whole.size]).tolist())


def heat(database: Database, photo: int, word: str) -> bytes:
    """Return a PNG to lay over a photo, which leaves bright where the model sees `word`."""
    from seewhy.words.tagging.heatmap import heat_layer  # the first thumbnails need not wait for SciPy

    source, _ = _source_of(database, photo)
    place = locator(database, word)(source)
    rows, columns = place.heat.shape
    return encode_image(heat_layer(place, (_HEAT_ZOOM * columns, _HEAT_ZOOM * rows)), "PNG", compress_level=1)


def locator(database: Database, typed: str) -> "Callable[[ImageSource], Place]":
    """Return a function that finds where any picture shows a word of the library.

    A taught word that the model has not learned is located by the library's photos with and without it.
    """
    with database.index.snapshot() as state:
        word = state.lexicon.find(typed) or typed
    model = database.index.taught_model(word)
    places = None
    if word in model.classifiers and word not in model.dictionary.words:
        samples = _samples(database, word)
        if any(sample.shows_word for sample in samples):
            places = _fit_places(model.dictionary, samples)
    return lambda source: model.where(source, word, places)


def _samples(database: Database, word: str) -> tuple[_Sample, ...]:
    """Return the likeliest photos of a word, and others from all over the library. Videos are left out."""
    folder = database.folder()
    database.index.encode_phrases([word])
    with database.index.snapshot() as state:
        probabilities, matches = word_scores(state, word, trust_all=True)
        having = best_first(np.flatnonzero(matches & state.present), probabilities, _PHOTOS_WITH)
        others = np.flatnonzero(~matches & state.present)
        lacking = others[:: len(others) // _PHOTOS_WITHOUT + 1]
        chosen = browsing.entries(state, [*having, *lacking])
    return tuple(
        _Sample(folder / entry.file, entry.content, bool(matches[entry.id]))
        for entry in chosen
        if entry.time is None
    )


@lru_cache(maxsize=8)
def _fit_places(dictionary: "Dictionary", samples: tuple[_Sample, ...]) -> "PlaceRates":
    """Fit the heat map of one word to photos with and without it."""
    # Imported here, so that the first thumbnails need not wait for SciPy.
    from scipy.sparse import csr_array

    from seewhy.words.dictionary.encoding import encode
    from seewhy.words.tagging.where import PlaceRates

    encoded = encode(dictionary, [sample.path for sample in samples])
    tags = csr_array([[samples[index].shows_word] for index in encoded.kept], dtype=np.float32)
    return PlaceRates.fit(dictionary, encoded.gaussian_counts, encoded.figure_counts, tags)


def _content_now(path: Path) -> str:
    """Return the hash of a file, which is read only once while it stays as it is."""
    try:
        status = path.stat()
    except OSError as error:
        raise BadFile(path, error.strerror or "cannot be read") from error
    return _content_of_version(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=256)
def _content_of_version(path: Path, _version: tuple[int, ...]) -> str:
    return content_hash(path)


def _look_up(database: Database, photo: int) -> _Indexed:
    """Return what the library knows of a photo. Raises `NoSuchMoment`."""
    folder = database.folder()
    with database.index.snapshot() as state:
        state.require(photo)
        location = files.locations(state.sql, [photo])[photo]
        return _Indexed(folder, files.record(state.sql, state.item_of(photo)), location.time)


def _source_of(database: Database, photo: int) -> tuple[ImageSource, bool]:
    """Return a photo's file or a video's frame, and whether the file still holds what was indexed."""
    path, is_as_indexed = find_file(database, photo)
    time = _look_up(database, photo).time
    if time is None:
        return path, is_as_indexed

    from seewhy.media.sampling import frame_at  # a search by example need not wait for PyAV

    return frame_at(path, time).image, is_as_indexed


def _cropped(source: ImageSource, box: Sequence[float]) -> np.ndarray:
    """Return the pixels of a picture that lie within a box (xyxy)."""
    pixels = load_image(source)
    height, width = pixels.shape[:2]
    x1, y1, x2, y2 = np.rint(np.clip(np.nan_to_num(box), 0, (width, height, width, height))).astype(int)
    if x1 >= x2 or y1 >= y2:
        raise SeewhyError(f"the crop holds nothing of the {width}×{height} picture; give its x1, y1, x2, y2")
    return pixels[y1:y2, x1:x2]
