"""A library's tables of files: their names, dates, sizes and facts, and what `export` wrote beside them.

A file's id is that of its item in the word index. Every function works within the caller's transaction.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from seewhy.runtime.database import decode_path, encode_path, id_list, scalar
from seewhy.words.index.labels import Source
from seewhy.words.index.search import Evidence
from seewhy.words.text.vocabulary import without_accents

if TYPE_CHECKING:
    from seewhy.words.library.details import Details

_DETAILS = "LEFT JOIN details ON file = files.id"
#: A file's date: a sidecar's, or else the camera's, or else when the file was changed.
_DATE = (
    "coalesce(dated, taken, datetime(modified / 1000000000, 'unixepoch', 'localtime'), '0000-01-01 00:00:00')"
)
_IDS_PER_STATEMENT = 5000

#: The columns of the table `facts` that a query may name.
FactColumn = Literal["date", "folder", "name", "camera", "place", "rating"]
#: Where an export writes.
Target = Literal["sidecar", "table"]
#: What separates a camera's make from its model there, and the places that a file lies in.
BETWEEN_NAMES = "\t"
#: What counts as a space in a name.
_SEPARATORS = re.compile(r"[_,()\-–]")


@dataclass(frozen=True, slots=True)
class Record:
    """A file as it was when it was indexed."""

    id: int
    name: str  # relative to the library's folder, with slashes
    size: int  # bytes
    modified: int  # nanoseconds since 1970
    content: str  # a hash of the file
    has_signature: bool = False


class Entry(NamedTuple):
    """A photo, or a moment of a video, in a list."""

    id: int  # of the moment
    file: str
    content: str
    bytes: int
    date: str
    taken: bool  # whether `date` is when it was taken, and not merely when its file was changed
    width: int | None
    height: int | None
    time: float | None  # seconds into a video
    seconds: float | None  # a video's length
    score: float = 1.0
    source: Source = "predicted"  # of the word, in a list that is about one word
    matched: tuple[Evidence, ...] = ()  # what made it a search's result


class Location(NamedTuple):
    """Where a moment is: in which `file` and, for a video, at which `time` in seconds."""

    file: str
    time: float | None


class Shot(NamedTuple):
    """What tells whether two versions of a file show the same shot."""

    taken: str | None
    signature: bytes | None


@dataclass(frozen=True)
class Scope:
    """The files within a `folder` of the library, of a `date` such as "2019", "2019-07" or "2019-07-04"."""

    folder: str = ""
    date: str = ""


class ReadFacts(NamedTuple):
    """The facts that were read from one `version` of a file and of its sidecars."""

    file: int
    version: str
    make: str
    model: str
    places: Sequence[str]
    rating: int


# Settings


def folder_settings(sql: sqlite3.Connection) -> tuple[str, str]:
    """Return where the photos are: absolutely, and relative to the library's own folder."""
    stored = dict(sql.execute("SELECT name, value FROM settings"))
    return decode_path(stored["folder"]), decode_path(stored["relative_folder"])


def set_folder_settings(sql: sqlite3.Connection, absolute: str, relative: str) -> None:
    """Store what `folder_settings` returns. Nothing is written if it is the same."""
    sql.executemany(
        "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2 WHERE value != ?2",
        [("folder", encode_path(absolute)), ("relative_folder", encode_path(relative))],
    )


def mark_taught(sql: sqlite3.Connection) -> None:
    """Store that indexing is to keep the classifiers up to date."""
    sql.execute("INSERT OR IGNORE INTO settings VALUES ('taught', 1)")


def is_marked_taught(sql: sqlite3.Connection) -> bool:
    """Return whether `mark_taught` was ever called."""
    return bool(scalar(sql, "SELECT count(*) FROM settings WHERE name = 'taught'"))


# Finding files


def count(sql: sqlite3.Connection) -> int:
    """Return how many files the library has."""
    return scalar(sql, "SELECT count(*) FROM files")


def video_ids(sql: sqlite3.Connection) -> np.ndarray:
    """Return the ids of the files that are videos."""
    return id_list(sql, "SELECT id FROM moments WHERE id = item AND time IS NOT NULL")


def id_of(sql: sqlite3.Connection, name: str) -> int | None:
    """Return the id of the file with a name, if there is one."""
    return scalar(sql, "SELECT id FROM files WHERE path = ?", encode_path(name)) or None


def some_records(sql: sqlite3.Connection, most: int) -> list[Record]:
    """Return at most `most` files from all over the library."""
    last = scalar(sql, "SELECT max(id) FROM files")
    starts = {last * place // most for place in range(1, most + 1)}
    found = (_records(sql, "WHERE id >= ? ORDER BY id LIMIT 1", start) for start in sorted(starts))
    return list(dict.fromkeys(chain.from_iterable(found)))


def records_at(sql: sqlite3.Connection, names: Iterable[str]) -> list[Record]:
    """Return the files that have one of some names, or lie within a folder that has, by id."""
    found = set()
    for name in names:
        within_it, values = _condition(Scope(name))
        found.update(_records(sql, f"WHERE path = ? OR {within_it}", encode_path(name), *values))
    return sorted(found, key=lambda record: record.id)


def all_records(sql: sqlite3.Connection) -> list[Record]:
    """Return every file, by id."""
    return _records(sql, "ORDER BY id")


def judged_photo_records(sql: sqlite3.Connection) -> list[Record]:
    """Return every file that has a verdict and is no video, by id."""
    is_judged = "content IN (SELECT key FROM verdicts)"
    return _records(sql, f"JOIN moments USING (id) WHERE time IS NULL AND {is_judged} ORDER BY id")


def records_with_content(sql: sqlite3.Connection, content: str) -> list[Record]:
    """Return the files that had a hash when they were indexed."""
    return _records(sql, "WHERE content = ?", content)


def record(sql: sqlite3.Connection, file: int) -> Record:
    """Return the file with an id, which must be in the library."""
    (found,) = _records(sql, "WHERE id = ?", file)
    return found


def _records(sql: sqlite3.Connection, clause: str, *values: object) -> list[Record]:
    columns = "id, path, size, modified, content, signature IS NOT NULL"
    rows = sql.execute(f"SELECT {columns} FROM files {_DETAILS} {clause}", values)
    return [
        Record(file, decode_path(path), size, modified, content, bool(has_signature))
        for file, path, size, modified, content, has_signature in rows
    ]


def lacking_details(sql: sqlite3.Connection) -> set[int]:
    """Return the ids of the files that have no details, or that have verdicts and no signature."""
    needs_signature = "signature IS NULL AND content IN (SELECT key FROM verdicts)"
    ids = id_list(sql, f"SELECT id FROM files {_DETAILS} WHERE file IS NULL OR {needs_signature}")
    return set(ids.tolist())


def unscanned_videos(sql: sqlite3.Connection) -> set[int]:
    """Return the ids of the videos that have no stored length, whose scenes are still to be found."""
    videos = "moments LEFT JOIN details ON file = id WHERE id = item AND time IS NOT NULL"
    return set(id_list(sql, f"SELECT id FROM {videos} AND seconds IS NULL").tolist())


def shot_of(sql: sqlite3.Connection, file: int) -> Shot:
    """Return when a file's picture was taken and its signature, as far as the library has them."""
    row = sql.execute("SELECT taken, signature FROM details WHERE file = ?", (file,)).fetchone()
    return Shot(*row) if row else Shot(None, None)


# Listing files


def locations(sql: sqlite3.Connection, moments: Sequence[int]) -> dict[int, Location]:
    """Return the file and the time of each of some moments that the library has."""
    rows = _rows_by_id(
        sql, "SELECT moments.id, path, time FROM moments JOIN files ON files.id = item", "moments.id", moments
    )
    return {moment: Location(decode_path(path), time) for moment, path, time in rows}


def entries(sql: sqlite3.Connection, moments: Sequence[int]) -> dict[int, Entry]:
    """Return the entry of each of some moments that the library has."""
    columns = (
        f"moments.id, path, content, size, {_DATE}, coalesce(dated, taken), width, height, time, seconds"
    )
    rows = _rows_by_id(
        sql, f"SELECT {columns} FROM moments JOIN files ON files.id = item {_DETAILS}", "moments.id", moments
    )
    return {
        moment: Entry(moment, decode_path(path), content, size, date, bool(taken), *others)
        for moment, path, content, size, date, taken, *others in rows
    }


def _rows_by_id(sql: sqlite3.Connection, select: str, column: str, ids: Sequence[int]) -> Iterator[Any]:
    """Yield the rows of a statement whose `column` has one of some `ids`."""
    for start in range(0, len(ids), _IDS_PER_STATEMENT):
        listed = ",".join(map(str, ids[start : start + _IDS_PER_STATEMENT]))
        yield from sql.execute(f"{select} WHERE {column} IN ({listed})")


def within(sql: sqlite3.Connection, scope: Scope) -> np.ndarray | None:
    """Return the ids of the files within a scope, or None if that is the whole library."""
    if scope == Scope():
        return None
    condition, values = _condition(scope)
    return id_list(sql, f"SELECT id FROM files {_DETAILS} WHERE {condition}", *values)


def latest_first(sql: sqlite3.Connection, scope: Scope) -> np.ndarray:
    """Return the ids of the files within a scope, by falling date."""
    condition, values = _condition(scope)
    rows = sql.execute(
        f"SELECT id FROM files {_DETAILS} WHERE {condition} ORDER BY {_DATE} DESC, id DESC", values
    )
    return np.fromiter((file for (file,) in rows), np.int64)


def names_and_months(sql: sqlite3.Connection, folder: str) -> Iterator[tuple[int, str, str]]:
    """Yield the id, the name and the month, such as "2019-07", of each file within a folder, by name."""
    condition, values = _condition(Scope(folder))
    statement = (
        f"SELECT id, path, substr({_DATE}, 1, 7) FROM files {_DETAILS} WHERE {condition} ORDER BY path"
    )
    for file, path, month in sql.execute(statement, values):
        yield file, decode_path(path), month


def _condition(scope: Scope) -> tuple[str, list[object]]:
    """Return a scope as a condition in SQL, with its values."""
    conditions = ["TRUE"]
    values: list[object] = []
    if scope.folder:
        conditions.append("path >= ? AND path < ?")
        values += [encode_path(scope.folder + "/"), encode_path(scope.folder + "0")]  # "0" follows "/"
    if scope.date:
        conditions.append(f"substr({_DATE}, 1, ?) = ?")
        values += [len(scope.date), scope.date]
    return " AND ".join(conditions), values


# Writing files. A file's rows are deleted along with its item's.


def put(sql: sqlite3.Connection, file: Record) -> None:
    """Add or update a file, whose item the word index must have."""
    sql.execute(
        "INSERT INTO files VALUES (?1, ?2, ?3, ?4, ?5)"
        " ON CONFLICT (id) DO UPDATE SET size = ?3, modified = ?4, content = ?5",
        (file.id, encode_path(file.name), file.size, file.modified, file.content),
    )


def move(sql: sqlite3.Connection, moved: Sequence[Record]) -> None:
    """Give some files their new names and dates."""
    # Files may have swapped names, so all give theirs up first.
    sql.executemany("UPDATE files SET path = id WHERE id = ?", [(file.id,) for file in moved])
    rows = [(encode_path(file.name), file.modified, file.id) for file in moved]
    sql.executemany("UPDATE files SET path = ?, modified = ? WHERE id = ?", rows)


def put_details(sql: sqlite3.Connection, file: int, details: "Details", signature: bytes | None) -> None:
    """Store what a file says of its picture. Without a `signature`, it keeps the one that it has."""
    sql.execute(
        "INSERT INTO details (file, taken, width, height, signature, seconds) VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
        " ON CONFLICT (file) DO UPDATE SET taken = ?2, width = ?3, height = ?4,"
        " signature = coalesce(?5, signature), seconds = ?6",
        (file, details.taken, details.width, details.height, signature, details.seconds),
    )


def set_metadata(sql: sqlite3.Connection, file: int, dated: str | None, words_from: str | None) -> None:
    """Store a sidecar's date for a file and the kind of source of its words, if either has changed."""
    sql.execute(
        "UPDATE details SET dated = ?1, words_from = ?2"
        " WHERE file = ?3 AND (dated IS NOT ?1 OR words_from IS NOT ?2)",
        (dated, words_from, file),
    )


def set_folders(sql: sqlite3.Connection, file: int, names: set[str]) -> None:
    """Replace those of a file's words that only name a folder. Nothing is written if they are the same."""
    if names != {name for (name,) in sql.execute("SELECT name FROM folders WHERE file = ?", (file,))}:
        sql.execute("DELETE FROM folders WHERE file = ?", (file,))
        sql.executemany("INSERT INTO folders VALUES (?, ?)", [(name, file) for name in names])


# Facts


def name_key(name: str) -> str:
    """Return the key that all ways to type a name share: "img 1.jpg" for "IMG_1.JPG"."""
    return without_accents(_SEPARATORS.sub(" ", name.encode("utf-8", "replace").decode()))


def put_plain_facts(sql: sqlite3.Connection, file_ids: Sequence[int] | None = None) -> None:
    """Store the facts that the other tables give for some files, or for all: name, folder and date."""
    select = f"SELECT id, path, {_DATE} FROM files {_DETAILS}"
    rows = []
    for file, path, date in (
        sql.execute(select) if file_ids is None else _rows_by_id(sql, select, "id", file_ids)
    ):
        folder, slash, name = path.decode("utf-8", "replace").rpartition("/")
        rows.append((file, name_key(name), folder + slash, date))
    sql.executemany(
        "INSERT INTO facts (file, name, folder, date) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (file)"
        " DO UPDATE SET name = ?2, folder = ?3, date = ?4 WHERE (name, folder, date) != (?2, ?3, ?4)",
        rows,
    )


def fact_versions(sql: sqlite3.Connection, file_ids: Sequence[int]) -> Iterator[tuple[int, str, str | None]]:
    """Yield the id of each of some files, its hash, and the version that its facts were read from."""
    return _rows_by_id(sql, "SELECT id, content, version FROM files JOIN facts ON file = id", "id", file_ids)


def put_read_facts(sql: sqlite3.Connection, facts: Iterable[ReadFacts]) -> None:
    """Store the cameras, places and ratings of some files, which have their plain facts."""

    def joined(names: Sequence[str]) -> str | None:
        return BETWEEN_NAMES.join(" ".join(name.split()) for name in names) if any(names) else None

    sql.executemany(
        "UPDATE facts SET version = ?, camera = ?, place = ?, rating = ? WHERE file = ?",
        [
            (each.version, joined([each.make, each.model]), joined(each.places), each.rating, each.file)
            for each in facts
        ],
    )


def put_other_place_names(sql: sqlite3.Connection, other_names: Mapping[str, Iterable[str]]) -> None:
    """Store what else some places are called."""
    rows = [(name_key(other), place) for place, others in other_names.items() for other in others]
    sql.executemany("INSERT OR IGNORE INTO place_names VALUES (?, ?)", rows)


def places_also_called(sql: sqlite3.Connection, key: str) -> list[str]:
    """Return the places that have another name with this key."""
    return [place for (place,) in sql.execute("SELECT place FROM place_names WHERE key = ?", (key,))]


def count_unread_facts(sql: sqlite3.Connection) -> int:
    """Return how many files' cameras, places and ratings have never been read."""
    return scalar(sql, "SELECT count(*) FROM facts WHERE version IS NULL")


def fact_values(sql: sqlite3.Connection, column: FactColumn) -> list[str]:
    """Return the different values of a column, by skipping through its index from each to the next."""
    least = f"SELECT min({column}) FROM facts WHERE {column}"
    rows = sql.execute(
        f"WITH RECURSIVE found (value) AS ({least} NOT NULL"
        f" UNION ALL SELECT ({least} > value) FROM found WHERE value NOT NULL)"
        " SELECT value FROM found WHERE value NOT NULL"
    )
    return [value for (value,) in rows]


def names_with_stem(sql: sqlite3.Connection, key: str) -> list[str]:
    """Return the keys of the file names that are `key`, with a suffix or without."""
    rows = sql.execute(
        "SELECT name FROM facts WHERE name = ?1 UNION SELECT name FROM facts"
        " WHERE name > ?1 || '.' AND name < ?1 || '/' AND NOT instr(substr(name, length(?1) + 2), '.')",
        (key,),
    )
    return [name for (name,) in rows]


def with_fact_between(sql: sqlite3.Connection, column: FactColumn, low: object, high: object) -> np.ndarray:
    """Return the ids of the files whose value in a column is from `low` to `high`."""
    return id_list(sql, f"SELECT file AS id FROM facts WHERE {column} BETWEEN ? AND ?", low, high)


def with_name_like(sql: sqlite3.Connection, pattern: str) -> np.ndarray:
    """Return the ids of the files whose name's key, between two spaces, fits a GLOB pattern."""
    return id_list(sql, "SELECT file AS id FROM facts WHERE ' ' || name || ' ' GLOB ?", pattern)


# For export


def folders_by_file(sql: sqlite3.Connection) -> dict[int, list[str]]:
    """Return those of each file's words that only name a folder, for the files that have any."""
    names = defaultdict(list)
    for name, file in sql.execute("SELECT name, file FROM folders ORDER BY name"):
        names[file].append(name)
    return names


def word_sources(sql: sqlite3.Connection) -> dict[int, str]:
    """Return the kind of source that each file's own words came from, for the files that have any."""
    return dict(sql.execute("SELECT file, words_from FROM details WHERE words_from IS NOT NULL"))


class ExportedWord(NamedTuple):
    """A word whose verdict an export wrote for a file."""

    word: str
    file: int | None  # None if the file has left the library since, or is not known
    target: Target
    was_own: bool  # whether the file had the word as a tag before


def exported_by_content(sql: sqlite3.Connection) -> dict[str, list[ExportedWord]]:
    """Return the words whose verdicts were exported, by the hashes of their files."""
    words = defaultdict(list)
    rows = sql.execute(
        "SELECT exported.content, word, id, target, was_own FROM exported LEFT JOIN files ON id = file"
    )
    for content, word, file, target, was_own in rows:
        words[content].append(ExportedWord(word, file, target, bool(was_own)))
    return dict(words)


def note_exported(sql: sqlite3.Connection, content: str, exported: Iterable[ExportedWord]) -> None:
    """Note that the verdicts on some words were written for a file with this hash."""
    sql.executemany("REPLACE INTO exported VALUES (?, ?, ?, ?, ?)", [(content, *each) for each in exported])


def forget_exported(sql: sqlite3.Connection, file: Record, target: Target, words: Iterable[str]) -> None:
    """Note that a target no longer has the verdicts on some words of one file. Copies keep their notes."""
    sql.executemany(
        "DELETE FROM exported WHERE content = ?1 AND word = ?2 AND target = ?3"
        " AND file NOT IN (SELECT id FROM files WHERE content = ?1 AND id != ?4)",
        [(file.content, word, target, file.id) for word in words],
    )


def copy_exported(sql: sqlite3.Connection, old_content: str, new_content: str) -> None:
    """Copy the record of what was exported for a file to the hash of its edited version."""
    rows = "SELECT ?, word, file, target, was_own FROM exported WHERE content = ?"
    sql.execute(f"INSERT OR IGNORE INTO exported {rows}", (new_content, old_content))


def note_sampled(sql: sqlite3.Connection, word: str, file_ids: Iterable[int]) -> None:
    """Note that some files were drawn at random from a word's matches."""
    rows = [(word, file) for file in file_ids]
    sql.executemany("INSERT OR IGNORE INTO sampled SELECT ?, id FROM files WHERE id = ?", rows)


def sampled_files(sql: sqlite3.Connection, word: str) -> np.ndarray:
    """Return the ids of the files that were drawn at random from a word's matches."""
    return id_list(sql, "SELECT file AS id FROM sampled WHERE word = ?", word)
