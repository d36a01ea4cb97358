"""The packed tables of a library, its vectors and probabilities, as arrays indexed by photo id."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Literal, get_args

import numpy as np

from seewhy.runtime.database import scalar

BLOCK = 4096
_KEYS_AT_ONCE = 128
_PROBABILITY = np.dtype("<f2")

#: The tables that hold a vector for each photo.
Table = Literal["vectors", "looks", "meanings"]


def write(
    sql: sqlite3.Connection,
    model: int,
    photos: np.ndarray,
    vectors: np.ndarray,
    words: Sequence[str],
    probabilities: np.ndarray,
) -> None:
    """Store the `vectors` (n, D) of `photos` (n,), and their `probabilities` (n, W) of `words`."""
    small = _as_bytes(vectors)
    for block, rows, places in _by_block(photos):
        sql.execute(
            "INSERT OR IGNORE INTO vectors VALUES (?, ?, 0, zeroblob(?), zeroblob(?))",
            (model, block, BLOCK, BLOCK * small.shape[1]),
        )
        row = scalar(sql, "SELECT rowid FROM vectors WHERE model = ? AND block = ?", model, block)
        _put(sql, "vectors", "data", row, places, small[rows])
        _mark(sql, row, places, present=True)
        for word, column in zip(words, probabilities[rows].T.astype(_PROBABILITY), strict=True):
            key = (model, word, block)
            sql.execute(
                "INSERT OR IGNORE INTO probabilities VALUES (?, ?, ?, zeroblob(?))", (*key, 2 * BLOCK)
            )
            row = scalar(sql, "SELECT rowid FROM probabilities WHERE (model, word, block) = (?, ?, ?)", *key)
            _put(sql, "probabilities", "data", row, places, column)


def write_more(
    sql: sqlite3.Connection, table: Table, model: int, photos: np.ndarray, vectors: np.ndarray
) -> None:
    """Store more `vectors` (n, D) of `photos` (n,), in `visual_embeddings` or `text_image_embeddings`."""
    small = _as_bytes(vectors)
    for block, rows, places in _by_block(photos):
        blank = (model, block, BLOCK * small.shape[1])
        sql.execute(f"INSERT OR IGNORE INTO {table} VALUES (?, ?, 0, zeroblob(?))", blank)
        row = scalar(sql, f"SELECT rowid FROM {table} WHERE model = ? AND block = ?", model, block)
        _put(sql, table, "data", row, places, small[rows])
        sql.execute(f"UPDATE {table} SET revision = revision + 1 WHERE rowid = ?", (row,))


def erase(sql: sqlite3.Connection, photos: Iterable[int]) -> None:
    """Mark photos as not encoded, by any model."""
    for block, _, places in _by_block(np.fromiter(photos, np.int64)):
        for (row,) in sql.execute("SELECT rowid FROM vectors WHERE block = ?", (block,)).fetchall():
            _mark(sql, row, places, present=False)


def wipe(sql: sqlite3.Connection, photos: np.ndarray) -> None:
    """`erase`, and overwrite their vectors."""
    erase(sql, photos.tolist())
    for table, (block, _, places) in product(get_args(Table), _by_block(photos)):
        for row, size in sql.execute(
            f"SELECT rowid, length(data) FROM {table} WHERE block = ?", (block,)
        ).fetchall():
            _put(sql, table, "data", row, places, np.zeros((len(places), size // BLOCK), np.int8))


def read_present(sql: sqlite3.Connection, model: int) -> np.ndarray:
    """For every id that has been given out, and some more, whether the model has encoded that photo."""
    blocks = scalar(sql, "SELECT seq FROM sqlite_sequence WHERE name = 'photos'") // BLOCK + 1
    rows = sql.execute("SELECT block, present FROM vectors WHERE model = ?", (model,))
    return _join(rows, blocks, np.dtype(bool))


def read_word(sql: sqlite3.Connection, model: int, word: str, length: int) -> np.ndarray:
    """The probability of a word, (length,) float32; zeros if the model has not learned it."""
    rows = sql.execute("SELECT block, data FROM probabilities WHERE model = ? AND word = ?", (model, word))
    return _join(rows, length // BLOCK, _PROBABILITY).astype(np.float32)


def read_photo(sql: sqlite3.Connection, model: int, photo: int) -> dict[str, float]:
    """The probability of every learned word in one photo."""
    block, place = divmod(photo, BLOCK)
    rows = sql.execute(
        "SELECT word, substr(data, ?, 2) FROM words CROSS JOIN probabilities USING (model, word)"
        " WHERE model = ? AND block = ?",
        (2 * place + 1, model, block),
    )
    return {word: float(np.frombuffer(data, _PROBABILITY)[0]) for word, data in rows}


def read_rows(sql: sqlite3.Connection, table: Table, model: int, photos: np.ndarray) -> np.ndarray:
    """The vectors of some `photos`, (n, D) float32, each up to its scale."""
    statement = f"SELECT data FROM {table} WHERE model = ? AND block = ?"
    found = []
    for block, rows, places in _by_block(photos):
        (data,) = sql.execute(statement, (model, block)).fetchone()
        found.append((rows, np.frombuffer(data, np.int8).reshape(BLOCK, -1)[places]))
    rows, vectors = map(np.concatenate, zip(*found, strict=True))
    return vectors[np.argsort(rows)].astype(np.float32)


def read_parts(sql: sqlite3.Connection, model: int, photos: np.ndarray) -> np.ndarray | None:
    """The packed parts (n, bytes) of some `photos`, if the model makes any."""
    statement = "SELECT data FROM parts WHERE photo = ? AND model = ?"
    rows = [sql.execute(statement, (photo, model)).fetchone() for photo in photos.tolist()]
    if not (size := max((len(row[0]) for row in rows if row), default=0)):
        return None
    return np.frombuffer(b"".join(row[0] if row else bytes(size) for row in rows), np.uint8).reshape(-1, size)


def read_keys(sql: sqlite3.Connection, model: int, photos: np.ndarray) -> np.ndarray:
    """The rows of `text_image_embeddings`, at the scale at which their last number is 1."""
    keys = read_rows(sql, "meanings", model, photos)
    return keys / keys[:, -1:].clip(min=1)


def read_margins(sql: sqlite3.Connection, model: int, query: np.ndarray, length: int) -> np.ndarray:
    """`query` times each photo's key in `text_image_embeddings`, whose last number stands for 1.

    Keys are large, so they are read a few at a time, which the processor's cache can hold.
    """
    margins = np.full((length // BLOCK, BLOCK // _KEYS_AT_ONCE, _KEYS_AT_ONCE), -np.inf, np.float32)
    for row, block in sql.execute("SELECT rowid, block FROM meanings WHERE model = ?", (model,)).fetchall():
        with sql.blobopen("meanings", "data", row, readonly=True) as blob:
            for some in margins[block]:
                keys = np.frombuffer(blob.read(_KEYS_AT_ONCE * len(query)), np.int8).reshape(-1, len(query))
                np.divide(keys.astype(np.float32) @ query, keys[:, -1], out=some, where=keys[:, -1] != 0)
    return margins.ravel()


class VectorCache:
    """One model's vectors in memory, at unit length. Only blocks that have changed are read again."""

    def __init__(self, model: int, table: Table = "vectors") -> None:
        self.model = model
        self.table = table
        self._matrix = np.zeros((0, 0), np.float32)
        self._revisions: dict[int, int] = {}

    def read(self, sql: sqlite3.Connection, length: int) -> np.ndarray:
        """(length, D) float32, by photo id. D is 0 while the table has none."""
        statement = f"SELECT rowid, block, revision, length(data) FROM {self.table} WHERE model = ?"
        listed = sql.execute(statement, (self.model,)).fetchall()
        dimensions = listed[0][3] // BLOCK if listed else 0
        if length > len(self._matrix) or dimensions != self._matrix.shape[1]:
            # Room to grow is free: zeros take no memory until they are written.
            self._matrix = np.zeros((length + length // 4, dimensions), np.float32)
            self._revisions.clear()
        for row, block, revision, _ in listed:
            if self._revisions.get(block) != revision:
                (data,) = sql.execute(f"SELECT data FROM {self.table} WHERE rowid = ?", (row,)).fetchone()
                vectors = self._matrix[block * BLOCK : (block + 1) * BLOCK]
                vectors[:] = np.frombuffer(data, np.int8).reshape(BLOCK, -1)
                vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(min=1)[:, None]
                self._revisions[block] = revision
        return self._matrix[:length]


def _as_bytes(vectors: np.ndarray) -> np.ndarray:
    largest = np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-12)
    return np.rint(127 * vectors / largest).astype(np.int8)


def _by_block(photos: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each block that `photos` touch, their positions in `photos`, and their places in the block."""
    blocks, places = np.divmod(photos, BLOCK)
    for block in np.unique(blocks):
        rows = np.flatnonzero(blocks == block)
        yield int(block), rows, places[rows]


def _put(
    sql: sqlite3.Connection, table: str, column: str, row: int, places: np.ndarray, values: np.ndarray
) -> None:
    """Rewrite only the stretch of a blob that holds `places`."""
    first = int(places.min())
    size = values[:1].nbytes
    with sql.blobopen(table, column, row) as blob:
        blob.seek(first * size)
        stretch = blob.read((int(places.max()) + 1 - first) * size)
        packed = np.frombuffer(stretch, values.dtype).reshape(-1, *values.shape[1:]).copy()
        packed[places - first] = values
        blob.seek(first * size)
        blob.write(packed.tobytes())


def _mark(sql: sqlite3.Connection, row: int, places: np.ndarray, present: bool) -> None:
    _put(sql, "vectors", "present", row, places, np.full(len(places), present))
    sql.execute("UPDATE vectors SET revision = revision + 1 WHERE rowid = ?", (row,))


def _join(rows: Iterable[tuple[int, bytes]], blocks: int, dtype: np.dtype) -> np.ndarray:
    found = dict(rows)
    blank = bytes(BLOCK * dtype.itemsize)
    return np.frombuffer(b"".join(found.get(block, blank) for block in range(blocks)), dtype)
