"""The models of a library: keeping a copy of the owner's, or learning its own from the photos."""

import hashlib
import io
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from seewhy.media.finding import is_video
from seewhy.media.images import ImageSource, open_image
from seewhy.media.scenes import frame_at
from seewhy.runtime.database import scalar
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.mapping import map_files
from seewhy.words.collection.reading import Collection, Photo
from seewhy.words.dictionary.clustering import Recipe
from seewhy.words.encoders.encoder import LONG_SIDE
from seewhy.words.library.database import Database
from seewhy.words.model import WordsModel
from seewhy.words.model_file import model_from_bytes, model_to_file
from seewhy.words.tagging.embedding import MIN_SIMILARITY
from seewhy.words.text.vocabulary import fold

_FIRST_PHOTOS = 24
_LEARNED_AT_ONCE = 100
_SAMPLED_PATCHES = 30_000
_TAGGED_PHOTOS = 5000
_UNTAGGED_PHOTOS = 1000
_VISUAL_WORDS_PER_PHOTO = 4


@dataclass(frozen=True)
class ModelCopy:
    """A model with its file. Of one that the library learned itself, the photos and the tags are counted."""

    model: WordsModel
    file: bytes
    learned_from: int = 0
    learned_tags: int = 0

    def is_outgrown(self, photos: Sequence[Photo]) -> bool:
        """Whether the library learned it, and now has twice the photos or a fifth more tags.

        So it is if it took the names of folders for words.
        """
        has_grown = len(photos) >= 2 * self.learned_from or _tags(photos) > 1.2 * self.learned_tags
        tags = {fold(word) for photo in photos for word in photo.tags}
        folders = {fold(word) for photo in photos for word in photo.folders} - tags
        knows_folders = any(fold(word) in folders for word in self.model.dictionary.words)
        return bool(self.learned_from) and (has_grown or knows_folders)


@dataclass(frozen=True)
class Stage:
    """A pass of indexing, which of the photos that are new to the library takes `only` these, or all."""

    copy: ModelCopy
    only: frozenset[str] | None = None

    def takes(self, photo: Photo) -> bool:
        return self.only is None or photo.name in self.only


def load_copy(path: Path) -> ModelCopy:
    """The file is read once, so the copy is of the model that answers even if `learn` replaces it."""
    try:
        file = path.read_bytes()
    except OSError as error:
        raise BadFile(path, f"{error.strerror}; name a seewhy words model") from error
    return ModelCopy(model_from_bytes(file, path), file)


def own_models(
    database: Database,
    collection: Collection,
) -> Iterator[Stage]:
    """The stages of indexing where no model is given. Each is learned once the one before has run.

    A library keeps its model, unless it has outgrown it. A new one starts with a quick model of a few
    photos, which makes the others searchable as they come. The better one finds them in the cache.
    """
    tagged, untagged = ([p for p in collection.photos if bool(p.tags) == has] for has in (True, False))
    sample = _spread(tagged, _TAGGED_PHOTOS) + _spread(untagged, _UNTAGGED_PHOTOS)
    copy = _newest(database)
    if copy is None and not sample:
        raise SeewhyError(f"{collection.root}: holds no photos; name a folder of photos")
    if copy is None:
        if len(sample) < _LEARNED_AT_ONCE:
            copy = _learn(sample)
        else:
            copy = _learn(_spread(sample, _FIRST_PHOTOS), "kmeans")
    if copy.is_outgrown(sample):
        yield Stage(copy, frozenset(photo.name for photo in sample))
        copy = _learn(sample)
    yield Stage(copy)


def store_model(sql: sqlite3.Connection, copy: ModelCopy) -> int:
    """The id of a model in the library, which gets a copy of it unless it has one."""
    model = copy.model
    digest = hashlib.sha256(copy.file).hexdigest()
    if known := scalar(sql, "SELECT id FROM models WHERE digest = ?", digest):
        return known
    row = digest, model.embedding.dimensions, model.threshold, MIN_SIMILARITY, copy.file
    sql.execute("INSERT INTO models VALUES (NULL, ?, ?, ?, ?, ?)", row)
    model_id = scalar(sql, "SELECT last_insert_rowid()")
    photos = model.open.photos.tolist() if model.open else [entry.photos for entry in model.reliability]
    words = zip(model.words, model.topics.tolist(), photos, model.withheld.tolist(), strict=True)
    sql.executemany("INSERT INTO words VALUES (?, ?, ?, ?, ?)", [(model_id, *word) for word in words])
    sql.executemany(
        "INSERT INTO stock_words VALUES (?, ?)", [(model_id, word) for word in model.zero_shot_words]
    )
    counts = {"learned_from": copy.learned_from, "learned_tags": copy.learned_tags}
    sql.executemany("REPLACE INTO settings VALUES (?, ?)", counts.items())
    return model_id


def _newest(database: Database) -> ModelCopy | None:
    with database.transaction() as sql:
        row = sql.execute("SELECT file FROM models ORDER BY id DESC LIMIT 1").fetchone()
        setting = "SELECT value FROM settings WHERE name = ?"
        counts = [scalar(sql, setting, name) for name in ("learned_from", "learned_tags")]
    return row and ModelCopy(model_from_bytes(row[0], database.path), row[0], *counts)


def quick_model(pictures: Sequence[ImageSource]) -> ModelCopy:
    """With an open vocabulary, from a few pictures without tags."""
    return _fit(pictures, [()] * len(pictures), "kmeans")


def _learn(photos: Sequence[Photo], method: str = Recipe.method) -> ModelCopy:
    seen = list(map_files(_picture, photos))
    copy = _fit(
        [picture for _, picture in seen],
        [photo.tags for photo, _ in seen],
        method,
    )
    return replace(copy, learned_from=len(photos), learned_tags=_tags(photos))


def _fit(
    pictures: Sequence[ImageSource],
    words: Sequence[Sequence[str]],
    method: str,
) -> ModelCopy:
    from seewhy.words.open.learning import learn_open

    size = min(Recipe.size, _VISUAL_WORDS_PER_PHOTO * len(pictures))
    recipe = Recipe(size=size, method=method, sample_size=_SAMPLED_PATCHES)
    model, _ = learn_open(pictures, words, [()] * len(pictures), recipe)
    model_to_file(model).write(file := io.BytesIO())
    return ModelCopy(model, file.getvalue())


def _picture(photo: Photo) -> ImageSource:
    return open_image(frame_at(photo.path, 0).image, 2 * LONG_SIDE) if is_video(photo.path) else photo.path


def _tags(photos: Sequence[Photo]) -> int:
    return sum(len(photo.tags) for photo in photos)


def _spread(photos: Sequence[Photo], most: int) -> list[Photo]:
    """At most `most`, from all over the folder."""
    count = min(most, len(photos))
    return [photos[place * len(photos) // count] for place in range(count)]
