"""The index's tables of items: their moments, tags and verdicts.

Every function works within the caller's transaction, so a holder can change its own tables in the same one.
"""

import sqlite3
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seewhy.runtime.database import id_list, scalar
from seewhy.words.index import blocks, models
from seewhy.words.index.models import StoredModel

if TYPE_CHECKING:
    from seewhy.words.model import Reading

#: Two readings of a video may first see one scene so many milliseconds apart.
_SAME_MOMENT_MILLISECONDS = 1000


class Moment(NamedTuple):
    """One picture of an item, as a model has read it."""

    reading: "Reading"
    time: float | None = None  # seconds into a video


class Item(NamedTuple):
    """An item to store, with its moments in order of time."""

    moments: Sequence[Moment]
    #: The id of the item to replace, or a new one that the holder has chosen. None takes the next free id.
    #: Further moments take free ids too, so a holder that chooses its ids must give each item one moment.
    id: int | None = None
    #: What its verdicts are stored under. Items with the same key share them. The default is the id.
    key: str | None = None


class MomentVerdict(NamedTuple):
    """The user's verdict that `word` fits a moment or does not. Where `fits` is None, there is none."""

    moment: int
    word: str
    fits: bool | None


# Adding and removing items


def put(sql: sqlite3.Connection, stored: StoredModel, new_items: Sequence[Item]) -> list[int]:
    """Add or replace items whose moments the `stored` model has read. Returns their ids.

    An item that is replaced keeps its tags. If its key is the same, it also keeps other models' vectors.
    """
    ids = []
    readings = {}
    last_old_id = blocks.last_id(sql)
    for item in new_items:
        item_id = blocks.last_id(sql) + 1 if item.id is None else item.id
        _put_item(sql, item_id, str(item_id) if item.key is None else item.key)
        moment_ids = _put_moments(sql, item_id, [moment.time for moment in item.moments])
        if item.moments[0].time is not None:
            _fit_verdicts(sql, item_id)
        for moment_id, moment in zip(moment_ids, item.moments, strict=True):
            readings[moment_id] = moment.reading
        ids.append(item_id)
    if readings:
        may_be_replaced = [moment for moment in readings if moment <= last_old_id]
        models.clear_classifier_probabilities(sql, may_be_replaced, stored.id)
        _put_readings(sql, stored, readings)
    return ids


def _put_item(sql: sqlite3.Connection, item: int, key: str) -> None:
    """Write an item's row. A changed key means changed content, so its moments become absent."""
    if scalar(sql, "SELECT key != ? FROM items WHERE id = ?", key, item):
        outdated = moments_of(sql, item)
        blocks.mark_absent(sql, np.array(outdated, np.int64))
        models.clear_classifier_probabilities(sql, outdated)
    sql.execute(
        "INSERT INTO items (id, key) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET key = ?2", (item, key)
    )


def _put_moments(sql: sqlite3.Connection, item: int, times: Sequence[float | None]) -> list[int]:
    """Give an item the moments at `times`, and return their ids. One that it had already keeps its id."""
    first, *further = times
    sql.execute(
        "INSERT INTO moments VALUES (?1, ?1, ?2) ON CONFLICT (id) DO UPDATE SET time = ?2", (item, first)
    )
    old = dict(sql.execute("SELECT time, id FROM moments WHERE item = ?1 AND id != ?1", (item,)))
    ids = [item]
    for time in further:
        if time in old:
            ids.append(old.pop(time))
        else:
            sql.execute("INSERT INTO moments VALUES (NULL, ?, ?)", (item, time))
            ids.append(scalar(sql, "SELECT last_insert_rowid()"))
    if old:
        _delete_moments(sql, list(old.values()), wipe=False)
    return ids


def _fit_verdicts(sql: sqlite3.Connection, item: int) -> None:
    """Keep a video's verdicts when its moments change.

    A verdict moves to a moment close by, or else to the last one before it, which stands for its scene. A
    rejection holds for every moment, unless the word was also confirmed.
    """
    (key,) = sql.execute("SELECT key FROM items WHERE id = ?", (item,)).fetchone()
    times = sorted(
        time for (time,) in sql.execute("SELECT millisecond FROM keyed_moments WHERE item = ?", (item,))
    )
    statement = "SELECT word, millisecond, fits, made FROM verdicts WHERE key = ? ORDER BY fits"
    verdicts = sql.execute(statement, (key,)).fetchall()
    confirmed = {word for word, _, fits, _ in verdicts if fits}
    fitted = {}
    for word, old_time, fits, made in verdicts:
        scene = min(times, key=lambda time: abs(time - old_time))
        if abs(scene - old_time) > _SAME_MOMENT_MILLISECONDS:
            scene = times[bisect_right(times, old_time) - 1]
        for time in [scene] if word in confirmed else times:
            fitted[word, time] = (word, key, time, fits, made)
    sql.execute("DELETE FROM verdicts WHERE key = ?", (key,))
    sql.executemany("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?)", fitted.values())


def _put_readings(sql: sqlite3.Connection, stored: StoredModel, by_moment: Mapping[int, "Reading"]) -> None:
    """Write the vectors, probabilities and parts that the `stored` model made of some moments."""
    moments = np.array(list(by_moment))
    readings = by_moment.values()
    vectors = np.stack([reading.vector for reading in readings])
    blocks.write_vectors(sql, "vectors", stored.id, moments, vectors)
    visual_embeddings = np.stack([reading.visual_embedding for reading in readings])
    blocks.write_vectors(sql, "visual_embeddings", stored.id, moments, visual_embeddings)
    embeddings = [each.text_image_embedding for each in readings if each.text_image_embedding is not None]
    if embeddings:
        blocks.write_vectors(sql, "text_image_embeddings", stored.id, moments, np.stack(embeddings))
    probabilities = np.stack([reading.probabilities for reading in readings])
    blocks.write_probabilities(sql, stored.id, moments, stored.model.words, probabilities)
    for moment, reading in by_moment.items():
        if reading.parts is not None:
            blocks.write_parts(sql, stored.id, moment, reading.parts)


def remove(sql: sqlite3.Connection, item_ids: Iterable[int], wipe: bool = True) -> None:
    """Remove items, if the index has them. Their verdicts stay, for an item that comes with the same key.

    Their vectors are overwritten, unless `wipe` is False. Then a classifier that has one of them among its
    examples goes on working until it is fitted again.
    """
    ids = [int(item) for item in item_ids]
    _delete_moments(sql, [moment for item in ids for moment in moments_of(sql, item)], wipe)
    sql.executemany("DELETE FROM items WHERE id = ?", [(item,) for item in ids])


def merge(sql: sqlite3.Connection, source: int, target: int) -> None:
    """Hand an item's labels to `target`, whose own verdicts win, then wipe and remove it.

    The index need not have either item yet.
    """
    row = sql.execute("SELECT key FROM items WHERE id = ?", (source,)).fetchone()
    if row is None:
        return
    (key,) = row
    sql.execute("INSERT OR IGNORE INTO items (id, key) VALUES (?1, ?1)", (target,))
    (target_key,) = sql.execute("SELECT key FROM items WHERE id = ?", (target,)).fetchone()
    if key != target_key:
        copy_verdicts(sql, key, target_key)
        sql.execute("DELETE FROM verdicts WHERE key = ?", (key,))
    sql.execute("UPDATE OR IGNORE tags SET item = ? WHERE item = ?", (target, source))
    remove(sql, [source])


def _delete_moments(sql: sqlite3.Connection, moments: Sequence[int], wipe: bool) -> None:
    ids = np.array(moments, np.int64)
    blocks.mark_absent(sql, ids)
    if wipe:
        blocks.wipe(sql, ids)
    sql.executemany("DELETE FROM moments WHERE id = ?", [(moment,) for moment in moments])


# Reading items and moments


def encoded_items(sql: sqlite3.Connection) -> np.ndarray:
    """Return the ids of the items that have moments."""
    return id_list(sql, "SELECT id FROM moments WHERE id = item")


def moments_of(sql: sqlite3.Connection, item: int) -> list[int]:
    """Return the ids of an item's moments."""
    return [moment for (moment,) in sql.execute("SELECT id FROM moments WHERE item = ? ORDER BY id", (item,))]


def further_moments(sql: sqlite3.Connection) -> dict[int, int]:
    """Return the item of each moment that is not its item's first."""
    return dict(sql.execute("SELECT id, item FROM moments WHERE id != item"))


# Tags


def set_tags(sql: sqlite3.Connection, item: int, words: set[str]) -> None:
    """Replace an item's tags. Nothing is written if they are the same."""
    if words != tags_of(sql, item):
        sql.execute("DELETE FROM tags WHERE item = ?", (item,))
        rows = [(word, item) for word in words]
        sql.executemany("INSERT INTO tags SELECT ?, id FROM items WHERE id = ?", rows)


def tags_of(sql: sqlite3.Connection, item: int) -> set[str]:
    """Return the words that an item is tagged with."""
    return {word for (word,) in sql.execute("SELECT word FROM tags WHERE item = ?", (item,))}


def tags_by_item(sql: sqlite3.Connection) -> dict[int, list[str]]:
    """Return the tags of every item that has any."""
    tags = defaultdict(list)
    for word, item in sql.execute("SELECT word, item FROM tags"):
        tags[item].append(word)
    return tags


def tag_words(sql: sqlite3.Connection) -> list[str]:
    """Return every word that an item is tagged with."""
    return [word for (word,) in sql.execute("SELECT DISTINCT word FROM tags")]


def tagged_items(sql: sqlite3.Connection, word: str | None = None) -> np.ndarray:
    """Return the ids of the items that are tagged with `word` or, without one, with any word."""
    if word is None:
        return id_list(sql, "SELECT DISTINCT item AS id FROM tags")
    return id_list(sql, "SELECT item AS id FROM tags WHERE word = ?", word)


# Verdicts


def write_verdict(sql: sqlite3.Connection, verdict: MomentVerdict) -> None:
    """Store a verdict on one moment, or delete it if its `fits` is None."""
    moment, word, fits = verdict
    statement = "SELECT key, millisecond FROM keyed_moments WHERE moment = ?"
    key, millisecond = sql.execute(statement, (moment,)).fetchone()
    if fits is None:
        sql.execute(
            "DELETE FROM verdicts WHERE (word, key, millisecond) = (?, ?, ?)", (word, key, millisecond)
        )
    else:
        statement = "REPLACE INTO verdicts VALUES (?, ?, ?, ?, strftime('%Y-%m-%d %H:%M:%f', 'now'))"
        sql.execute(statement, (word, key, millisecond, fits))


def copy_verdicts(sql: sqlite3.Connection, old_key: str, new_key: str) -> None:
    """Copy the verdicts under one key to another, without replacing any that it has."""
    rows = "SELECT word, ?, millisecond, fits, made FROM verdicts WHERE key = ?"
    sql.execute(f"INSERT OR IGNORE INTO verdicts {rows}", (new_key, old_key))


def respell_verdicts(sql: sqlite3.Connection, spell: Callable[[str], str | None]) -> None:
    """Rename each judged word for which `spell` gives another spelling, such as a new model's."""
    for word in judged_words(sql):
        spelling = spell(word)
        if spelling and spelling != word:
            sql.execute("UPDATE OR REPLACE verdicts SET word = ? WHERE word = ?", (spelling, word))


def all_verdicts(sql: sqlite3.Connection) -> list[MomentVerdict]:
    """Return the verdicts on the moments that the index has, the latest first."""
    return _verdicts(sql, "moment_verdicts ORDER BY made DESC, moment")


def verdicts_on_item(sql: sqlite3.Connection, item: int) -> list[MomentVerdict]:
    """Return the verdicts on all the moments of one item."""
    return _verdicts(sql, "keyed_moments JOIN verdicts USING (key, millisecond) WHERE item = ?", item)


def _verdicts(sql: sqlite3.Connection, source: str, *values: object) -> list[MomentVerdict]:
    rows = sql.execute(f"SELECT moment, word, fits FROM {source}", values)
    return [MomentVerdict(moment, word, bool(fits)) for moment, word, fits in rows]


def confirmed_moments(sql: sqlite3.Connection, word: str | None = None) -> np.ndarray:
    """Return the ids of the moments on which `word` was confirmed or, without one, any word."""
    if word is None:
        return id_list(sql, "SELECT moment AS id FROM moment_verdicts WHERE fits")
    return id_list(sql, "SELECT moment AS id FROM moment_verdicts WHERE word = ? AND fits", word)


def rejected_moments(sql: sqlite3.Connection, word: str) -> np.ndarray:
    """Return the ids of the moments on which a word was rejected."""
    return id_list(sql, "SELECT moment AS id FROM moment_verdicts WHERE word = ? AND NOT fits", word)


def confirmed_words(sql: sqlite3.Connection) -> list[str]:
    """Return the words that were confirmed on any item, also on one that is absent."""
    return [word for (word,) in sql.execute("SELECT DISTINCT word FROM verdicts WHERE fits")]


def judged_words(sql: sqlite3.Connection, with_absent: bool = True) -> list[str]:
    """Return the words that have any verdict, the latest first.

    Without `with_absent`, only the verdicts on moments that the index has count.
    """
    table = "verdicts" if with_absent else "moment_verdicts"
    rows = sql.execute(f"SELECT word FROM {table} GROUP BY word ORDER BY max(made) DESC")
    return [word for (word,) in rows]


def judged_items(sql: sqlite3.Connection) -> np.ndarray:
    """Return the ids of the items that have any verdict."""
    return id_list(sql, "SELECT id FROM items WHERE key IN (SELECT key FROM verdicts)")


def is_judged(sql: sqlite3.Connection, item: int) -> bool:
    """Return whether an item has any verdict."""
    return bool(scalar(sql, "SELECT 1 FROM items JOIN verdicts USING (key) WHERE id = ? LIMIT 1", item))
