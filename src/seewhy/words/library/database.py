"""A library's SQLite file and its settings. The scripts in `schema/` lead from each version to the next."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from seewhy.runtime.database import Schema, Script, SqliteFile
from seewhy.runtime.errors import BadFile
from seewhy.runtime.paths import relative_name
from seewhy.words.index import SCHEMA, WordIndex
from seewhy.words.library import files
from seewhy.words.library.facts import LibraryFacts

#: The library's own script for each version.
SCRIPTS = [Path(__file__).with_name("schema") / f"{version}.sql" for version in (1, 2, 3, 4)]
_VERSIONS: list[list[Script]] = [
    [SCRIPTS[0]],
    [SCRIPTS[1]],
    [SCRIPTS[2]],
    [SCRIPTS[3], SCHEMA, files.put_plain_facts],
]
#: How many files are looked for, to tell whether the photos were moved along with the library.
_PROBED_FILES = 20


class Database(SqliteFile):
    """An open library file, with the word `index` that it holds."""

    schema = Schema("library", "words index", 0x5359484C, _VERSIONS)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.index = WordIndex(self, LibraryFacts)

    def folder(self) -> Path:
        """Return the photo folder, also after the library has been moved with it or without it."""
        with self.transaction() as sql:
            absolute, relative = files.folder_settings(sql)
            probes = files.some_records(sql, _PROBED_FILES)
        beside = (self.path.resolve().parent / relative).resolve()
        return beside if any((beside / file.name).exists() for file in probes) else Path(absolute)

    def copy_to(self, path: Path) -> None:
        """Write a copy of the library as it is now."""
        with self.transaction() as sql, closing(sqlite3.connect(path)) as copy:
            sql.backup(copy)

    def start_teaching(self) -> None:
        """Let indexing keep the classifiers up to date from now on, unless the file is read-only."""
        with suppress(BadFile), self.transaction(write=True) as sql:
            files.mark_taught(sql)

    def is_taught(self) -> bool:
        """Return whether `start_teaching` was ever called."""
        with self.transaction() as sql:
            return files.is_marked_taught(sql)


def is_library(path: Path) -> bool:
    """Return whether `path` is an SQLite file, and so a library rather than a model."""
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(6) == b"SQLite"
    return False


def store_folder(sql: sqlite3.Connection, folder: Path, library: Path) -> None:
    """Store where the photos are, both absolutely and relative to the file `library`."""
    relative = relative_name(folder.resolve(), library.resolve().parent)
    files.set_folder_settings(sql, folder.resolve().as_posix(), relative)
