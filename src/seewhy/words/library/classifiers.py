"""The table `classifiers`: the probabilities of taught words, as arrays indexed by photo id."""

import sqlite3

import numpy as np

_PROBABILITY = np.dtype("<f2")


def write(
    sql: sqlite3.Connection, model: int, word: str, digest: str, probabilities: np.ndarray, fit: bytes
) -> None:
    data = probabilities.astype(_PROBABILITY).tobytes()
    sql.execute("REPLACE INTO lessons VALUES (?, ?, ?, ?, ?)", (model, word, digest, data, fit))


def forget(sql: sqlite3.Connection, photo: int) -> None:
    """Make every lesson look at a photo again, as it does at a new one."""
    start = photo * _PROBABILITY.itemsize
    for (row,) in sql.execute("SELECT rowid FROM lessons WHERE length(data) > ?", (start,)).fetchall():
        with sql.blobopen("lessons", "data", row) as blob:
            blob.seek(start)
            blob.write(np.array(np.nan, _PROBABILITY).tobytes())


def taught_words(sql: sqlite3.Connection, model: int) -> set[str]:
    return {word for (word,) in sql.execute("SELECT word FROM lessons WHERE model = ?", (model,))}


def read_word(sql: sqlite3.Connection, model: int, word: str, length: int) -> np.ndarray:
    """(length,) float32, with NaN for the photos that the word's lesson has not seen."""
    probabilities = np.full(length, np.nan, np.float32)
    for (data,) in sql.execute("SELECT data FROM lessons WHERE model = ? AND word = ?", (model, word)):
        taught = np.frombuffer(data, _PROBABILITY)
        probabilities[: len(taught)] = taught
    return probabilities


def read_photo(sql: sqlite3.Connection, model: int, photo: int) -> dict[str, float]:
    """The probability of every taught word in one photo."""
    found = {}
    start = photo * _PROBABILITY.itemsize
    for row, word in sql.execute("SELECT rowid, word FROM lessons WHERE model = ?", (model,)).fetchall():
        with sql.blobopen("lessons", "data", row, readonly=True) as blob:
            blob.seek(min(start, len(blob)))
            taught = np.frombuffer(blob.read(_PROBABILITY.itemsize), _PROBABILITY)
        if len(taught) and not np.isnan(taught[0]):
            found[word] = float(taught[0])
    return found
