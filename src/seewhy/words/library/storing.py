"""Writing what was read of a folder's files into a library's tables."""

import sqlite3
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from seewhy.runtime.database import encode_path, scalar
from seewhy.words.collection.reading import Photo
from seewhy.words.library import blocks, classifiers
from seewhy.words.library.changes import Changes, Found
from seewhy.words.library.reading import Moment
from seewhy.words.library.signatures import overlay_of
from seewhy.words.model import Reading
from seewhy.words.text.lexicon import Lexicon

Batch = Sequence[tuple[Found, list[Moment]]]
#: A word as the model spells it, or None if the model has not learned it from tags.
Spelling = Callable[[str], str | None]


def drop_and_move(sql: sqlite3.Connection, changes: Changes) -> None:
    _drop(sql, [record.id for record in changes.missing])
    moves = [(encode_path(f.photo.name), f.modified, f.id) for f in changes.moved]
    # Photos may have swapped names, so all give theirs up first.
    sql.executemany("UPDATE photos SET path = id WHERE id = ?", [move[2:] for move in moves])
    sql.executemany("UPDATE photos SET path = ?, modified = ? WHERE id = ?", moves)


def store_batch(
    sql: sqlite3.Connection, model: int, words: Sequence[str], batch: Batch, spell: Spelling
) -> None:
    ids: list[int] = []
    for found, (first, *others) in batch:
        if found.record and found.record.content != first.content:
            _replace(sql, found.id, found.record.content, first)
        ids.append(photo := _store_row(sql, encode_path(found.photo.name), found, first, None))
        ids += [_store_row(sql, b"\0%d@%a" % (photo, each.time), found, each, photo) for each in others]
        store_words(sql, photo, found.photo, spell)
    store_readings(sql, model, words, ids, [each.reading for _, moments in batch for each in moments])


def store_readings(
    sql: sqlite3.Connection, model: int, words: Sequence[str], ids: Sequence[int], readings: Sequence[Reading]
) -> None:
    photos = np.array(ids)
    probabilities, vectors, visual_embeddings, text_image_embeddings, parts = zip(*readings, strict=True)
    blocks.write(sql, model, photos, np.stack(vectors), words, np.stack(probabilities))
    blocks.write_more(sql, "looks", model, photos, np.stack(visual_embeddings))
    if text_image_embeddings[0] is not None:
        blocks.write_more(sql, "meanings", model, photos, np.stack(text_image_embeddings))
    rows = [
        (model, photo, each.tobytes()) for photo, each in zip(ids, parts, strict=True) if each is not None
    ]
    sql.executemany("REPLACE INTO parts VALUES (?, ?, ?)", rows)


def store_words(sql: sqlite3.Connection, id_: int, photo: Photo, spell: Spelling) -> None:
    """Store what the folder says of a photo, writing nothing if it is so.

    A folder's name is a tag only if the model has learned it, as from `cats/` and `dogs/`.
    """
    folders = {word for word in photo.folders if not spell(word)}
    tags = {spell(word) or word for word in photo.words if word not in folders}
    for table, words in {"tags": tags, "folders": folders}.items():
        if words != {word for (word,) in sql.execute(f"SELECT word FROM {table} WHERE photo = ?", (id_,))}:
            sql.execute(f"DELETE FROM {table} WHERE photo = ?", (id_,))
            sql.executemany(f"INSERT INTO {table} VALUES (?, ?)", [(word, id_) for word in words])
    changed = "photo = ?3 AND (dated IS NOT ?1 OR words_from IS NOT ?2)"
    sql.execute(
        f"UPDATE details SET dated = ?1, words_from = ?2 WHERE {changed}", (photo.taken, photo.kind, id_)
    )


def respell_corrections(sql: sqlite3.Connection, spell: Spelling) -> None:
    """A new model may write a word in another letter case."""
    for (word,) in sql.execute("SELECT DISTINCT word FROM corrections").fetchall():
        if (spelling := spell(word) or word) != word:
            sql.execute("UPDATE OR REPLACE corrections SET word = ? WHERE word = ?", (spelling, word))


def spelling(words: Sequence[str]) -> Spelling:
    return cache(Lexicon(words).spelled)


def _store_row(sql: sqlite3.Connection, path: bytes, found: Found, moment: Moment, video: int | None) -> int:
    row = path, found.size, found.modified, moment.content, video, moment.time
    if photo := scalar(sql, "SELECT id FROM photos WHERE path = ?", path):
        sql.execute(
            "UPDATE photos SET (size, modified, content, video, time) = (?, ?, ?, ?, ?) WHERE id = ?",
            (*row[1:], photo),
        )
    else:
        sql.execute("INSERT INTO photos VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
        photo = scalar(sql, "SELECT last_insert_rowid()")
    sql.execute(
        "INSERT INTO details (photo, taken, width, height, thumbprint) VALUES (?1, ?2, ?3, ?4, ?5)"
        " ON CONFLICT (photo) DO UPDATE SET taken = ?2, width = ?3, height = ?4,"
        " thumbprint = coalesce(?5, thumbprint)",
        (photo, *moment.details, moment.signature),
    )
    return photo


def _replace(sql: sqlite3.Connection, photo: int, old_content: str, new: Moment) -> None:
    """A name holds other content. An edit of the same shot keeps the verdicts. Another picture has none."""
    _drop(sql, _moments_of(sql, photo))
    blocks.erase(sql, [photo])
    classifiers.forget(sql, photo)
    old = sql.execute("SELECT taken, thumbprint FROM details WHERE photo = ?", (photo,)).fetchone()
    if old and _is_same_shot(old[0], old[1], new):
        for table, columns in {"corrections": "fits, made", "exported": "was_own"}.items():
            rows = f"SELECT word, ?, {columns} FROM {table} WHERE content = ?"
            sql.execute(f"INSERT OR IGNORE INTO {table} {rows}", (new.content, old_content))


def _is_same_shot(taken: str | None, signature: bytes | None, new: Moment) -> bool:
    if signature is None or new.signature is None:
        return taken is not None and taken == new.details.taken
    are_two_moments = taken and new.details.taken and taken != new.details.taken
    return signature == new.signature or (not are_two_moments and bool(overlay_of(signature, new.signature)))


def _drop(sql: sqlite3.Connection, photos: list[int]) -> None:
    """With any further moments of theirs."""
    blocks.erase(sql, [*photos, *(moment for photo in photos for moment in _moments_of(sql, photo))])
    sql.executemany("DELETE FROM photos WHERE id = ?", zip(photos))


def _moments_of(sql: sqlite3.Connection, video: int) -> list[int]:
    return [moment for (moment,) in sql.execute("SELECT id FROM photos WHERE video = ?", (video,))]
