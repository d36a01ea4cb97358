"""The index's tables of models: each model's file, its words, and the classifiers that were taught on it.

The oldest model answers searches. A second one is there only until it has encoded every item.
"""

import hashlib
import sqlite3
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seewhy.runtime.database import scalar
from seewhy.words.index.blocks import PROBABILITY

if TYPE_CHECKING:
    from seewhy.words.model import WordsModel

#: The probability from which a taught word matches, under a model that has no words and so no threshold.
_TAUGHT_THRESHOLD = 0.5


class ModelCopy(NamedTuple):
    """A model with the bytes of its file, as an index keeps it."""

    model: "WordsModel"
    file: bytes
    #: From how many pictures, and tags on them, the holder learned it. Both are 0 for one that it was given.
    learned_from: int = 0
    learned_tags: int = 0


class StoredModel(NamedTuple):
    """A model that an index has, with its id there. It reads the pictures that go into the index."""

    id: int
    model: "WordsModel"


class ActiveModel(NamedTuple):
    """The model that answers searches, with the scores from which a moment matches."""

    id: int
    min_probability: float  # in a search by word
    min_similarity: float  # a cosine, in a search by example


class LearnedWord(NamedTuple):
    """One of a model's words."""

    topic: int
    photos: int  # how many it was learned from
    withheld: bool  # whether the model predicts it too badly to show


class ClassifierRow(NamedTuple):
    """A word's classifier as it is stored."""

    digest: str  # of the labels that it was taught from, to tell when it is out of date
    fit: bytes  # an .npz file, which `teaching.py` writes and reads


def add(sql: sqlite3.Connection, copy: ModelCopy) -> StoredModel:
    """Store a copy of a model, unless the index has that very file already."""
    from seewhy.words.tagging.search_vectors import MIN_SIMILARITY

    model = copy.model
    digest = hashlib.sha256(copy.file).hexdigest()
    known = scalar(sql, "SELECT id FROM models WHERE digest = ?", digest)
    if known:
        return _as_stored(sql, known, model)

    sql.execute(
        "INSERT INTO models"
        " (digest, dimensions, min_probability, min_similarity, file, learned_from, learned_tags)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        (
            digest,
            model.search_vectors.dimensions,
            model.threshold,
            MIN_SIMILARITY,
            copy.file,
            copy.learned_from,
            copy.learned_tags,
        ),
    )
    model_id = scalar(sql, "SELECT last_insert_rowid()")
    photos = model.open.photos.tolist() if model.open else [entry.photos for entry in model.reliability]
    words = zip(model.words, model.topics.tolist(), photos, model.withheld.tolist(), strict=True)
    sql.executemany("INSERT INTO words VALUES (?, ?, ?, ?, ?)", [(model_id, *word) for word in words])
    zero_shot = [(model_id, word) for word in model.zero_shot_words]
    sql.executemany("INSERT INTO zero_shot_words VALUES (?, ?)", zero_shot)
    return StoredModel(model_id, model)


def load(sql: sqlite3.Connection, model_id: int, path: Path) -> StoredModel:
    """Load one of the index's models. `path` names the holder's file in errors."""
    return _as_stored(sql, model_id, _load_copy(sql, model_id, path).model)


def load_newest(sql: sqlite3.Connection, path: Path) -> ModelCopy | None:
    """Load the model that was added last, if there is any. `path` names the holder's file in errors."""
    newest = scalar(sql, "SELECT max(id) FROM models")
    return _load_copy(sql, newest, path) if newest else None


def _load_copy(sql: sqlite3.Connection, model_id: int, path: Path) -> ModelCopy:
    from seewhy.words.model_file import model_from_bytes

    statement = "SELECT file, learned_from, learned_tags FROM models WHERE id = ?"
    file, learned_from, learned_tags = sql.execute(statement, (model_id,)).fetchone()
    return ModelCopy(model_from_bytes(file, path), file, learned_from, learned_tags)


def _as_stored(sql: sqlite3.Connection, model_id: int, model: "WordsModel") -> StoredModel:
    """Pair a model with its id. One from version 1 of a library is adapted to the vectors stored then."""
    from seewhy.words.older import teaching_on_search_vectors

    if scalar(sql, "SELECT teaches_on_search_vectors FROM models WHERE id = ?", model_id):
        model = teaching_on_search_vectors(model)
    return StoredModel(model_id, model)


def drop_others(sql: sqlite3.Connection, model: int) -> bool:
    """Delete every other model, with its vectors and classifiers. Returns whether there was one."""
    return bool(sql.execute("DELETE FROM models WHERE id != ?", (model,)).rowcount)


def active_model(sql: sqlite3.Connection) -> ActiveModel | None:
    """Return the id and the thresholds of the model that answers searches, if there is any."""
    row = sql.execute("SELECT id, min_probability, min_similarity FROM models ORDER BY id LIMIT 1").fetchone()
    if row is None:
        return None
    model, threshold, min_similarity = row
    return ActiveModel(model, threshold if threshold < 1 else _TAUGHT_THRESHOLD, min_similarity)


def learned_words(sql: sqlite3.Connection, model: int) -> dict[str, LearnedWord]:
    """Return a model's words, the most used first."""
    statement = "SELECT word, topic, photos, withheld FROM words WHERE model = ? ORDER BY photos DESC, word"
    rows = sql.execute(statement, (model,))
    return {word: LearnedWord(topic, photos, bool(withheld)) for word, topic, photos, withheld in rows}


def zero_shot_words(sql: sqlite3.Connection, model: int) -> frozenset[str]:
    """Return those of a model's words that come from the open vocabulary's list, and not from tags."""
    rows = sql.execute("SELECT word FROM zero_shot_words WHERE model = ?", (model,))
    return frozenset(word for (word,) in rows)


# Classifiers. Each row also holds its probabilities by moment, with NaN where it has not answered.


def taught_words(sql: sqlite3.Connection, model: int) -> frozenset[str]:
    """Return the words that have a classifier."""
    return frozenset(
        word for (word,) in sql.execute("SELECT word FROM classifiers WHERE model = ?", (model,))
    )


def write_classifier(
    sql: sqlite3.Connection, model: int, word: str, row: ClassifierRow, probabilities: np.ndarray
) -> None:
    """Store a word's classifier, and its `probabilities` by moment."""
    data = probabilities.astype(PROBABILITY).tobytes()
    sql.execute("REPLACE INTO classifiers VALUES (?, ?, ?, ?, ?)", (model, word, row.digest, data, row.fit))


def read_classifier(sql: sqlite3.Connection, model: int, word: str) -> ClassifierRow | None:
    """Return a word's classifier, or None if it has none or only its probabilities are stored."""
    statement = "SELECT digest, fit FROM classifiers WHERE model = ? AND word = ? AND fit IS NOT NULL"
    row = sql.execute(statement, (model, word)).fetchone()
    return ClassifierRow(*row) if row else None


def drop_classifiers(sql: sqlite3.Connection, words: Iterable[str]) -> None:
    """Delete the classifiers of some words, so that the model answers for them again."""
    sql.executemany("DELETE FROM classifiers WHERE word = ?", [(word,) for word in words])


def classifier_probabilities(sql: sqlite3.Connection, model: int, word: str, length: int) -> np.ndarray:
    """Return the probabilities of a word's classifier, (length,) float32, by moment. NaN is no answer."""
    probabilities = np.full(length, np.nan, np.float32)
    for (data,) in sql.execute("SELECT data FROM classifiers WHERE model = ? AND word = ?", (model, word)):
        stored = np.frombuffer(data, PROBABILITY)
        probabilities[: len(stored)] = stored
    return probabilities


def classifier_probabilities_at(sql: sqlite3.Connection, model: int, moment: int) -> dict[str, float]:
    """Return the probability in one moment of each word whose classifier has answered for it."""
    start = moment * PROBABILITY.itemsize
    statement = "SELECT rowid, word FROM classifiers WHERE model = ? AND length(data) > ?"
    found = {}
    for rowid, word in sql.execute(statement, (model, start)).fetchall():
        with sql.blobopen("classifiers", "data", rowid, readonly=True) as blob:
            blob.seek(start)
            probability = np.frombuffer(blob.read(PROBABILITY.itemsize), PROBABILITY).item()
        if not np.isnan(probability):
            found[word] = probability
    return found


def clear_classifier_probabilities(
    sql: sqlite3.Connection, moments: Collection[int], model: int | None = None
) -> None:
    """Set the classifiers' probabilities of some moments to NaN, so that teaching computes them again.

    With `model`, the classifiers of other models keep theirs.
    """
    if not moments:
        return
    no_answer = np.array(np.nan, PROBABILITY).tobytes()
    starts = [moment * PROBABILITY.itemsize for moment in moments]
    statement = "SELECT rowid FROM classifiers WHERE model = coalesce(?, model)"
    for (rowid,) in sql.execute(statement, (model,)).fetchall():
        with sql.blobopen("classifiers", "data", rowid) as blob:
            for start in starts:
                if start < len(blob):
                    blob.seek(start)
                    blob.write(no_answer)
