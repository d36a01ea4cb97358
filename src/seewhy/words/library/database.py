"""A library's SQLite file and its settings. The scripts in `schema/` lead from each version to the next."""

import hashlib
import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from seewhy.runtime.database import Schema, SqliteFile, decode_path, encode_path, scalar
from seewhy.runtime.errors import BadFile
from seewhy.runtime.paths import relative_name
from seewhy.words.index import SCHEMA, WordIndex
from seewhy.words.library import files

#: The library's own script for each version.
SCRIPTS = [Path(__file__).with_name("schema") / f"{version}.sql" for version in (1, 2, 3, 4)]
_VERSIONS = [[SCRIPTS[0]], [SCRIPTS[1]], [SCRIPTS[2]], [SCRIPTS[3], SCHEMA]]
#: How many files are looked for, to tell whether the photos were moved along with the library.
_PROBED_FILES = 20


class Database(SqliteFile):
    """An open library file, with the word `index` that it holds."""

    schema = Schema("library", "words index", 0x5359484C, _VERSIONS)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.index = WordIndex(self, files.FolderNames())

    def folder(self) -> Path:
        """Return the photo folder, also after the library has been moved with it or without it."""
        with self.transaction() as sql:
            rows = sql.execute("SELECT name, value FROM settings WHERE name IN ('folder', 'relative_folder')")
            stored = {name: decode_path(value) for name, value in rows}
            names = files.some_names(sql, _PROBED_FILES)
        beside = (self.path.resolve().parent / stored["relative_folder"]).resolve()
        return beside if any((beside / name).exists() for name in names) else Path(stored["folder"])

    def start_teaching(self) -> None:
        """Let indexing keep the classifiers up to date from now on, unless the file is read-only."""
        with suppress(BadFile), self.transaction(write=True) as sql:
            sql.execute("INSERT OR IGNORE INTO settings VALUES ('taught', 1)")

    def is_taught(self) -> bool:
        """Return whether `start_teaching` was ever called."""
        with self.transaction() as sql:
            return bool(scalar(sql, "SELECT count(*) FROM settings WHERE name = 'taught'"))


def is_library(path: Path) -> bool:
    """Return whether `path` is an SQLite file, and so a library rather than a model."""
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(6) == b"SQLite"
    return False


def library_of(folder: Path, path: Path | None) -> Path:
    """Return the file of a folder's library, which is made, empty, if there is none.

    Without `path`, it lies among the user's application data, under a name that only this folder gets.
    """
    # Imported here, so that `words search` starts faster.
    from platformdirs import user_data_path

    from seewhy.runtime.atomic import check_writable
    from seewhy.runtime.locking import claim

    if path is None:
        folder = folder.resolve()
        digest = hashlib.sha256(encode_path(os.path.normcase(folder))).hexdigest()[:8]
        home = user_data_path("seewhy", appauthor=False, ensure_exists=True)
        path = home / f"{folder.name[:40] or 'photos'}-{digest}.library"
    if not path.is_file() or not path.stat().st_size:
        check_writable(path, kind="library")
        with claim(path), closing(Database.create(path)) as database, database.transaction(write=True) as sql:
            store_folder(sql, folder, path)
    return path


def store_folder(sql: sqlite3.Connection, folder: Path, library: Path) -> None:
    """Store where the photos are, both absolutely and relative to the file `library`."""
    relative = relative_name(folder.resolve(), library.resolve().parent)
    sql.executemany(
        "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2 WHERE value != ?2",
        [("folder", encode_path(folder.resolve().as_posix())), ("relative_folder", encode_path(relative))],
    )
