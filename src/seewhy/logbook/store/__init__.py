"""The store of visits: a logbook's SQLite file, or the same tables in memory. All its SQL is in here.

Times are seconds since 1970, and places are shares of the picture. The scripts in `schema/` describe every
column. The file also holds a word index of the visits' portraits.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from seewhy.logbook.store.cameras import CameraTable, CheckTable, SettingTable
from seewhy.logbook.store.events import EventTables
from seewhy.logbook.store.recordings import RecordingTable, SourceTable
from seewhy.logbook.store.visits import KeptWordTables, PortraitTable, UnknownTable, VisitTables
from seewhy.logbook.store.watched import WatchedTable
from seewhy.runtime.atomic import check_writable
from seewhy.runtime.database import Schema, SqliteFile

_OWN_SCRIPTS = Path(__file__).with_name("schema")
_WORDS = Path(__file__).parents[2] / "words"
#: Version 1 began with the tables of version 3 of a photo library, and version 2 makes a word index of those.
_VERSIONS = [
    [*(_WORDS / f"library/schema/{version}.sql" for version in (1, 2, 3)), _OWN_SCRIPTS / "1.sql"],
    [_WORDS / "index/schema.sql", _OWN_SCRIPTS / "2.sql"],
]


class Tables:
    """The store's tables within one transaction. `sql` is there for the word index."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self.sql = sql
        self.settings = SettingTable(sql)
        self.cameras = CameraTable(sql)
        self.sources = SourceTable(sql)
        self.recordings = RecordingTable(sql)
        self.watched = WatchedTable(sql)
        self.visits = VisitTables(sql)
        self.unknown = UnknownTable(sql)
        self.portraits = PortraitTable(sql)
        self.kept_words = KeptWordTables(sql)
        self.events = EventTables(sql)
        self.checks = CheckTable(sql)


class VisitStore(SqliteFile):
    """An open store. Threads may share it, and it sees what other processes write to its file."""

    schema = Schema("logbook", "people index", 0x53594842, _VERSIONS, is_private=True)

    @classmethod
    def opened_or_made(cls, path: Path) -> Self:
        """Open the logbook at `path`, after making an empty one if there is none."""
        if path.is_file() and path.stat().st_size:
            return cls(path)
        check_writable(path, kind="logbook")
        return cls.create(path)

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        """A transaction whose reads all see one state of the store."""
        with self.transaction() as sql:
            yield Tables(sql)

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        """A transaction whose writes are stored whole or not at all."""
        with self.transaction(write=True) as sql:
            yield Tables(sql)
