"""The index's packed tables: what a model made of each moment, as arrays indexed by moment id.

A row holds a block of 4,096 moments, so that a search reads thousands at a time. A moment is at place
id % 4096 of block id // 4096. Vectors are stored as int8, each at its own scale, so only directions count.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from seewhy.runtime.database import scalar
from seewhy.words.vectors import chunks

#: Moments in a row of a table.
BLOCK = 4096
#: How a probability is stored.
PROBABILITY = np.dtype("<f2")
#: Zero-shot keys that are scored together: as many as the processor's cache holds.
_KEYS_AT_ONCE = 128

#: The tables that hold a vector for each moment. `vectors` has those for search by example, and marks which
#: moments are present. `visual_embeddings` and `text_image_embeddings` are what classifiers learn from.
Table = Literal["vectors", "visual_embeddings", "text_image_embeddings"]


class _InBlock(NamedTuple):
    """The share of a list of moments that lies in one block."""

    block: int
    rows: np.ndarray  # their positions among the moments that were asked for
    places: np.ndarray  # their places in the block


def write_vectors(
    sql: sqlite3.Connection, table: Table, model: int, moments: np.ndarray, vectors: np.ndarray
) -> None:
    """Store the `vectors` (n, D) of `moments` (n,). Those in the table `vectors` make a moment present."""
    quantised = _quantised(vectors)
    size = BLOCK * quantised.shape[1]
    for block, rows, places in _by_block(moments):
        if table == "vectors":
            blank = "INSERT OR IGNORE INTO vectors VALUES (?, ?, 0, zeroblob(?), zeroblob(?))"
            sql.execute(blank, (model, block, BLOCK, size))
        else:
            sql.execute(f"INSERT OR IGNORE INTO {table} VALUES (?, ?, 0, zeroblob(?))", (model, block, size))
        rowid = scalar(sql, f"SELECT rowid FROM {table} WHERE model = ? AND block = ?", model, block)
        _write_places(sql, table, "data", rowid, places, quantised[rows])
        if table == "vectors":
            _write_places(sql, table, "present", rowid, places, np.ones(len(places), bool))
        _raise_revision(sql, table, rowid)


def write_probabilities(
    sql: sqlite3.Connection, model: int, moments: np.ndarray, words: Sequence[str], probabilities: np.ndarray
) -> None:
    """Store the model's `probabilities` (n, W) of its `words` in `moments` (n,)."""
    blank = "INSERT OR IGNORE INTO probabilities VALUES (?, ?, ?, zeroblob(?))"
    find = "SELECT rowid FROM probabilities WHERE (model, word, block) = (?, ?, ?)"
    for block, rows, places in _by_block(moments):
        for word, column in zip(words, probabilities[rows].T.astype(PROBABILITY), strict=True):
            sql.execute(blank, (model, word, block, BLOCK * PROBABILITY.itemsize))
            _write_places(sql, "probabilities", "data", scalar(sql, find, model, word, block), places, column)


def write_parts(sql: sqlite3.Connection, model: int, moment: int, parts: np.ndarray) -> None:
    """Store a moment's representative patches, as `open/parts.py` packs them."""
    sql.execute("REPLACE INTO parts VALUES (?, ?, ?)", (model, moment, parts.tobytes()))


def mark_absent(sql: sqlite3.Connection, moments: np.ndarray) -> None:
    """Mark moments as absent, for every model. Their vectors stay, as examples of classifiers."""
    for block, _, places in _by_block(moments):
        for (rowid,) in sql.execute("SELECT rowid FROM vectors WHERE block = ?", (block,)).fetchall():
            _write_places(sql, "vectors", "present", rowid, places, np.zeros(len(places), bool))
            _raise_revision(sql, "vectors", rowid)


def wipe(sql: sqlite3.Connection, moments: np.ndarray) -> None:
    """Overwrite all the vectors of some moments with zeros."""
    for table in get_args(Table):
        for block, _, places in _by_block(moments):
            stored = sql.execute(f"SELECT rowid, length(data) FROM {table} WHERE block = ?", (block,))
            for rowid, size in stored.fetchall():
                zeros = np.zeros((len(places), size // BLOCK), np.int8)
                _write_places(sql, table, "data", rowid, places, zeros)
                _raise_revision(sql, table, rowid)


def last_id(sql: sqlite3.Connection) -> int:
    """Return the highest id that a moment has ever had, or 0."""
    return scalar(sql, "SELECT seq FROM sqlite_sequence WHERE name = 'moments'")


def read_present(sql: sqlite3.Connection, model: int) -> np.ndarray:
    """Return, for every id up to the end of the last block, whether the model has encoded that moment."""
    rows = sql.execute("SELECT block, present FROM vectors WHERE model = ?", (model,))
    return _joined(rows, last_id(sql) // BLOCK + 1, np.dtype(bool))


def read_word(sql: sqlite3.Connection, model: int, word: str, length: int) -> np.ndarray:
    """Return the model's probabilities of one of its words, (length,) float32, by moment."""
    rows = sql.execute("SELECT block, data FROM probabilities WHERE model = ? AND word = ?", (model, word))
    return _joined(rows, length // BLOCK, PROBABILITY).astype(np.float32)


def read_moment_probabilities(sql: sqlite3.Connection, model: int, moment: int) -> dict[str, float]:
    """Return the model's probability of each of its words in one moment."""
    block, place = divmod(moment, BLOCK)
    rows = sql.execute(
        "SELECT word, substr(data, ?, ?) FROM words CROSS JOIN probabilities USING (model, word)"
        " WHERE model = ? AND block = ?",
        (place * PROBABILITY.itemsize + 1, PROBABILITY.itemsize, model, block),
    )
    return {word: np.frombuffer(data, PROBABILITY).item() for word, data in rows}


def read_vectors(sql: sqlite3.Connection, table: Table, model: int, moments: np.ndarray) -> np.ndarray:
    """Return the vectors of one or more `moments`, (n, D) float32. Their lengths are arbitrary."""
    statement = f"SELECT data FROM {table} WHERE model = ? AND block = ?"
    positions = []
    vectors = []
    for block, rows, places in _by_block(moments):
        (data,) = sql.execute(statement, (model, block)).fetchone()
        positions.append(rows)
        vectors.append(np.frombuffer(data, np.int8).reshape(BLOCK, -1)[places])
    order = np.argsort(np.concatenate(positions))
    return np.concatenate(vectors)[order].astype(np.float32)


def read_parts(sql: sqlite3.Connection, model: int, moments: np.ndarray) -> np.ndarray | None:
    """Return the packed parts (n, bytes) of `moments`, or None if none has any. Missing ones are zeros."""
    statement = "SELECT data FROM parts WHERE moment = ? AND model = ?"
    packed = []
    for moment in moments.tolist():
        row = sql.execute(statement, (moment, model)).fetchone()
        packed.append(row[0] if row else b"")
    size = max(map(len, packed), default=0)
    if not size:
        return None
    return np.frombuffer(b"".join(data or bytes(size) for data in packed), np.uint8).reshape(-1, size)


def has_zero_shot_keys(sql: sqlite3.Connection, model: int) -> bool:
    """Return whether a model has stored text-image embeddings, as one with an open vocabulary does."""
    return bool(scalar(sql, "SELECT 1 FROM text_image_embeddings WHERE model = ? LIMIT 1", model))


def read_zero_shot_keys(sql: sqlite3.Connection, model: int, moments: np.ndarray) -> np.ndarray:
    """Return the zero-shot keys (n, M + 2) of some `moments`: see `ZeroShot.keys`.

    A key's last number is 1, which gives back the scale that storing it lost.
    """
    keys = read_vectors(sql, "text_image_embeddings", model, moments)
    return keys / keys[:, -1:].clip(min=1)


class KeyCache:
    """One model's zero-shot keys in memory, as they are stored. Only changed blocks are read again."""

    def __init__(self, model: int) -> None:
        self.model = model
        self._keys: dict[int, np.ndarray] = {}
        self._revisions: dict[int, int] = {}

    def margins(self, sql: sqlite3.Connection, queries: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
        """Return the zero-shot margins (Q, n) of phrases: their `queries` (Q, M + 2) times each key.

        A moment that has no key, or for which `is_wanted` (n,) is false, has -inf. The phrases share the work
        of unpacking the keys.
        """
        self._refresh(sql)
        margins = np.full((len(queries), len(is_wanted)), -np.inf, np.float32)
        columns = np.ascontiguousarray(queries.T, np.float32)
        unpacked = np.empty((_KEYS_AT_ONCE, len(columns)), np.float32)
        for block, keys in self._keys.items():
            start = block * BLOCK
            places = np.flatnonzero(is_wanted[start : start + BLOCK])
            wanted = keys if len(places) == BLOCK else keys.take(places, axis=0)  # a copy takes longer
            products = np.empty((len(places), len(queries)), np.float32)
            scales = np.empty(len(places), np.float32)
            for rows in chunks(len(places), _KEYS_AT_ONCE):
                some = unpacked[: len(wanted[rows])]
                some[:] = wanted[rows]
                scales[rows] = some[:, -1]
                np.dot(some, columns, out=products[rows])
            has_key = scales != 0
            margins[:, start + places[has_key]] = products[has_key].T / scales[has_key]
        return margins

    def _refresh(self, sql: sqlite3.Connection) -> None:
        stored = sql.execute(
            "SELECT rowid, block, revision FROM text_image_embeddings WHERE model = ?", (self.model,)
        )
        for rowid, block, revision in stored.fetchall():
            if self._revisions.get(block) != revision:
                with sql.blobopen("text_image_embeddings", "data", rowid, readonly=True) as blob:
                    self._keys[block] = np.frombuffer(blob.read(), np.int8).reshape(BLOCK, -1)
                self._revisions[block] = revision


class VectorCache:
    """One model's vectors of one table in memory, at unit length. Only changed blocks are read again."""

    def __init__(self, model: int, table: Table = "vectors") -> None:
        self.model = model
        self.table = table
        self._matrix = np.zeros((0, 0), np.float32)
        self._revisions: dict[int, int] = {}

    def read(self, sql: sqlite3.Connection, length: int) -> np.ndarray:
        """Return the vectors, (length, D) float32, by moment. D is 0 while the table has none."""
        size = scalar(sql, f"SELECT length(data) FROM {self.table} WHERE model = ? LIMIT 1", self.model)
        dimensions = size // BLOCK
        if length > len(self._matrix) or dimensions != self._matrix.shape[1]:
            # Room to grow is free: zeros take no memory until they are written.
            self._matrix = np.zeros((length + length // 4, dimensions), np.float32)
            self._revisions.clear()
        stored = sql.execute(
            f"SELECT rowid, block, revision FROM {self.table} WHERE model = ?", (self.model,)
        )
        for rowid, block, revision in stored.fetchall():
            if self._revisions.get(block) != revision:
                (data,) = sql.execute(f"SELECT data FROM {self.table} WHERE rowid = ?", (rowid,)).fetchone()
                vectors = self._matrix[block * BLOCK : (block + 1) * BLOCK]
                vectors[:] = np.frombuffer(data, np.int8).reshape(BLOCK, -1)
                vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(min=1)[:, None]
                self._revisions[block] = revision
        return self._matrix[:length]


def _quantised(vectors: np.ndarray) -> np.ndarray:
    """Return vectors (n, D) as int8, each scaled so that its largest number is 127 or -127."""
    largest = np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-12)
    return np.rint(127 * vectors / largest).astype(np.int8)


def _by_block(moments: np.ndarray) -> Iterator[_InBlock]:
    """Group moments by their blocks."""
    blocks, places = np.divmod(moments, BLOCK)
    for block in np.unique(blocks):
        rows = np.flatnonzero(blocks == block)
        yield _InBlock(int(block), rows, places[rows])


def _write_places(
    sql: sqlite3.Connection, table: str, column: str, rowid: int, places: np.ndarray, values: np.ndarray
) -> None:
    """Write `values` at `places` of a blob, rewriting only the stretch that holds them."""
    first = int(places.min())
    size = values[:1].nbytes
    with sql.blobopen(table, column, rowid) as blob:
        blob.seek(first * size)
        stretch = blob.read((int(places.max()) + 1 - first) * size)
        packed = np.frombuffer(stretch, values.dtype).reshape(-1, *values.shape[1:]).copy()
        packed[places - first] = values
        blob.seek(first * size)
        blob.write(packed.tobytes())


def _raise_revision(sql: sqlite3.Connection, table: Table, rowid: int) -> None:
    """Tell every `VectorCache` that a block has changed."""
    sql.execute(f"UPDATE {table} SET revision = revision + 1 WHERE rowid = ?", (rowid,))


def _joined(rows: Iterable[tuple[int, bytes]], count: int, dtype: np.dtype) -> np.ndarray:
    """Return `count` blocks as one array, from rows of (block, data). Missing blocks are zeros."""
    found = dict(rows)
    blank = bytes(BLOCK * dtype.itemsize)
    return np.frombuffer(b"".join(found.get(block, blank) for block in range(count)), dtype)
