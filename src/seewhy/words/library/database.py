"""A library's SQLite file. The scripts in `schema/` describe it, and lead from each version to the next."""

import hashlib
import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from seewhy.runtime.database import Schema, SqliteFile, decode_path, encode_path
from seewhy.runtime.paths import relative_name

SCRIPTS = [Path(__file__).with_name("schema") / f"{version}.sql" for version in (1, 2, 3)]


class Database(SqliteFile):
    schema = Schema("library", "words index", 0x5359484C, [[script] for script in SCRIPTS])

    def folder(self) -> Path:
        """The photo folder, also after the library has been moved with it or without it."""
        with self.transaction() as sql:
            stored = {
                name: decode_path(value)
                for name, value in sql.execute("SELECT * FROM settings WHERE name LIKE '%folder'")
            }
            some = [decode_path(path) for (path,) in sql.execute("SELECT path FROM items LIMIT 20")]
        beside = (self.path.resolve().parent / stored["relative_folder"]).resolve()
        return beside if any((beside / name).exists() for name in some) else Path(stored["folder"])


def is_library(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(6) == b"SQLite"
    return False


def library_of(folder: Path, path: Path | None) -> Path:
    """The file of a folder's library, which is made, empty, if there is none."""
    from platformdirs import user_data_path

    from seewhy.runtime.atomic import check_writable
    from seewhy.runtime.locking import claim

    if path is None:
        folder = folder.resolve()
        mark = hashlib.sha256(encode_path(os.path.normcase(folder))).hexdigest()[:8]
        home = user_data_path("seewhy", appauthor=False, ensure_exists=True)
        path = home / f"{folder.name[:40] or 'photos'}-{mark}.library"
    if not path.is_file() or not path.stat().st_size:
        check_writable(path, kind="library")
        with claim(path), closing(Database.create(path)) as database, database.transaction(write=True) as sql:
            store_folder(sql, folder, path)
    return path


def store_folder(sql: sqlite3.Connection, folder: Path, library: Path) -> None:
    relative = relative_name(folder.resolve(), library.resolve().parent)
    sql.executemany(
        "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2 WHERE value != ?2",
        [("folder", encode_path(folder.resolve().as_posix())), ("relative_folder", encode_path(relative))],
    )
