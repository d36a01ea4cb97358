"""A library's tables of files: their names, dates, sizes and folders, and what `export` wrote beside them.

A file's id is that of its item in the word index. Every function works within the caller's transaction.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from seewhy.runtime.database import decode_path, encode_path, id_list, scalar
from seewhy.words.index.labels import Source

if TYPE_CHECKING:
    from seewhy.words.library.details import Details

_DETAILS = "LEFT JOIN details ON file = files.id"
#: A file's date: a sidecar's, or else the camera's, or else when the file was changed.
_DATE = (
    "coalesce(dated, taken, datetime(modified / 1000000000, 'unixepoch', 'localtime'), '0000-01-01 00:00:00')"
)
_IDS_PER_STATEMENT = 5000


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


class FolderNames:
    """The library's `Facts`: a query may name a folder that files lie in."""

    def terms(self, sql: sqlite3.Connection) -> list[str]:
        """Return the names of the folders."""
        return [name for (name,) in sql.execute("SELECT DISTINCT name FROM folders")]

    def items_with(self, sql: sqlite3.Connection, term: str) -> np.ndarray:
        """Return the ids of the files that lie in a folder of that name."""
        return id_list(sql, "SELECT file AS id FROM folders WHERE name = ?", term)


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


def some_names(sql: sqlite3.Connection, most: int) -> list[str]:
    """Return the names of at most `most` files, no matter which."""
    return [decode_path(path) for (path,) in sql.execute("SELECT path FROM files LIMIT ?", (most,))]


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
    """Return the ids of the videos of which an older version has compared only some frames."""
    videos = "moments LEFT JOIN details ON file = id WHERE id = item AND time IS NOT NULL"
    return set(id_list(sql, f"SELECT id FROM {videos} AND seconds IS NULL").tolist())


def shot_of(sql: sqlite3.Connection, file: int) -> Shot:
    """Return when a file's picture was taken and its signature, as far as the library has them."""
    row = sql.execute("SELECT taken, signature FROM details WHERE file = ?", (file,)).fetchone()
    return Shot(*row) if row else Shot(None, None)


# Listing files


def locations(sql: sqlite3.Connection, moments: Sequence[int]) -> dict[int, Location]:
    """Return the file and the time of each of some moments that the library has."""
    rows = _of_moments(
        sql, "SELECT moments.id, path, time FROM moments JOIN files ON files.id = item", moments
    )
    return {moment: Location(decode_path(path), time) for moment, path, time in rows}


def entries(sql: sqlite3.Connection, moments: Sequence[int]) -> dict[int, Entry]:
    """Return the entry of each of some moments that the library has."""
    columns = (
        f"moments.id, path, content, size, {_DATE}, coalesce(dated, taken), width, height, time, seconds"
    )
    rows = _of_moments(
        sql, f"SELECT {columns} FROM moments JOIN files ON files.id = item {_DETAILS}", moments
    )
    return {
        moment: Entry(moment, decode_path(path), content, size, date, bool(taken), *others)
        for moment, path, content, size, date, taken, *others in rows
    }


def _of_moments(sql: sqlite3.Connection, select: str, moments: Sequence[int]) -> Iterator[Any]:
    """Yield the rows of a statement on the table `moments`, for some of them."""
    for start in range(0, len(moments), _IDS_PER_STATEMENT):
        ids = ",".join(map(str, moments[start : start + _IDS_PER_STATEMENT]))
        yield from sql.execute(f"{select} WHERE moments.id IN ({ids})")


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
    """Replace the folder names under which a file is found. Nothing is written if they are the same."""
    if names != {name for (name,) in sql.execute("SELECT name FROM folders WHERE file = ?", (file,))}:
        sql.execute("DELETE FROM folders WHERE file = ?", (file,))
        sql.executemany("INSERT INTO folders VALUES (?, ?)", [(name, file) for name in names])


# For export


def folders_by_file(sql: sqlite3.Connection) -> dict[int, list[str]]:
    """Return the folder names under which each file is found, for the files that have any."""
    names = defaultdict(list)
    for name, file in sql.execute("SELECT name, file FROM folders ORDER BY name"):
        names[file].append(name)
    return names


def word_sources(sql: sqlite3.Connection) -> dict[int, str]:
    """Return the kind of source that each file's own words came from, for the files that have any."""
    return dict(sql.execute("SELECT file, words_from FROM details WHERE words_from IS NOT NULL"))


def exported_by_content(sql: sqlite3.Connection) -> dict[str, dict[str, bool]]:
    """Return the words whose verdicts were exported, by a file's hash.

    Each word maps to whether the file had it as a tag before the export.
    """
    words: dict[str, dict[str, bool]] = defaultdict(dict)
    for word, content, was_own in sql.execute("SELECT word, content, was_own FROM exported"):
        words[content][word] = bool(was_own)
    return words


def note_exported(sql: sqlite3.Connection, content: str, word: str, was_own: bool) -> None:
    """Note that the verdict on a word was written to a file's sidecar."""
    sql.execute("INSERT OR IGNORE INTO exported VALUES (?, ?, ?)", (word, content, was_own))


def forget_exported(sql: sqlite3.Connection, content: str, words: Iterable[str]) -> None:
    """Note that a file's sidecar no longer holds the verdicts on some words."""
    sql.executemany(
        "DELETE FROM exported WHERE content = ? AND word = ?", [(content, word) for word in words]
    )


def copy_exported(sql: sqlite3.Connection, old_content: str, new_content: str) -> None:
    """Copy the record of what was exported for a file to the hash of its edited version."""
    rows = "SELECT word, ?, was_own FROM exported WHERE content = ?"
    sql.execute(f"INSERT OR IGNORE INTO exported {rows}", (new_content, old_content))


def note_sampled(sql: sqlite3.Connection, word: str, file_ids: Iterable[int]) -> None:
    """Note that some files were drawn at random from a word's matches."""
    rows = [(word, file) for file in file_ids]
    sql.executemany("INSERT OR IGNORE INTO sampled SELECT ?, id FROM files WHERE id = ?", rows)


def sampled_files(sql: sqlite3.Connection, word: str) -> np.ndarray:
    """Return the ids of the files that were drawn at random from a word's matches."""
    return id_list(sql, "SELECT file AS id FROM sampled WHERE word = ?", word)
