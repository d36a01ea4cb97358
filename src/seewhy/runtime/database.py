"""An SQLite file of ours: making it, opening it, migrating it, and working in transactions.

The file has a write-ahead log, so that another program that reads it holds up no write. The log is emptied
into the file after each write. So the file alone is whole, for whoever copies it, and what was deleted does
not linger in the log.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self
from urllib.parse import quote

import numpy as np

from seewhy.runtime.errors import BadFile, log

#: Seconds to wait for another program that is writing the file.
_PATIENCE_SECONDS = 120

#: A step of a migration: a file of SQL, or a function for what SQL cannot do.
Script = Path | Callable[[sqlite3.Connection], None]


@dataclass(frozen=True)
class Schema:
    """A kind of SQLite file, with the scripts that make it."""

    kind: str  # its name in messages
    made_by: str  # the command that makes one
    application_id: int
    versions: Sequence[Sequence[Script]]  # for each version, the scripts that make it from the one before
    is_private: bool = False  # only its owner may read it, and what is deleted is overwritten

    def migrated(self, sql: sqlite3.Connection) -> sqlite3.Connection:
        """Bring a file or an empty database to the newest version, and return the connection to use.

        A file that cannot be written is copied, and the connection is then to the read-only copy.
        """
        if scalar(sql, "PRAGMA user_version") == len(self.versions):
            return sql
        try:
            self._migrate(sql)
        except sqlite3.OperationalError as error:
            if _primary_code(error) not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                raise
            copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)  # a temporary file
            sql.backup(copy)
            sql.close()
            self._migrate(copy)
            copy.execute("PRAGMA query_only = ON")
            return copy
        sql.execute("PRAGMA journal_mode = WAL")  # the file keeps this
        return sql

    def _migrate(self, sql: sqlite3.Connection) -> None:
        """Run the scripts of the later versions in one transaction.

        Foreign keys are off meanwhile, so that a script can rebuild a table that others refer to.
        """
        sql.execute("PRAGMA foreign_keys = OFF")
        with sql:
            sql.execute("BEGIN IMMEDIATE")
            for scripts in self.versions[scalar(sql, "PRAGMA user_version") :]:
                for script in scripts:
                    if isinstance(script, Path):
                        _run_script(sql, script)
                    else:
                        script(sql)


def _run_script(sql: sqlite3.Connection, script: Path) -> None:
    """Run a script one statement at a time, since `executescript` would end the transaction."""
    statement = ""
    for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            sql.execute(statement)
            statement = ""


class SqliteFile:
    """An open file of the subclass's `schema`. Threads may share it, and take turns by transaction."""

    schema: ClassVar[Schema]

    def __init__(self, path: Path | None) -> None:
        """Open the file at `path`, and migrate it. With None, make an empty database in memory."""
        self.path = path or Path(":memory:")
        self._turn = threading.Lock()
        if path is not None and not path.is_file():
            cause = "is a folder" if path.is_dir() else f"no such {self.schema.kind}"
            raise BadFile(path, f"{cause}; name a file made by `{self.schema.made_by}`")
        with self._plain_errors(self.path):
            address = ":memory:" if path is None else _uri(path)
            sql = sqlite3.connect(
                address, _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )
            sql.execute(f"PRAGMA secure_delete = {self.schema.is_private}")
            if path is not None:
                self._check_header(sql)
            self._sql = self.schema.migrated(sql)
            self._sql.execute("PRAGMA foreign_keys = ON")

    def _check_header(self, sql: sqlite3.Connection) -> None:
        """Refuse a file of another kind, or of a later release, and tell of an older one's migration."""
        if scalar(sql, "PRAGMA application_id") != self.schema.application_id:
            raise BadFile(self.path, self._not_ours())
        version = scalar(sql, "PRAGMA user_version")
        if version > len(self.schema.versions):
            raise BadFile(self.path, f"comes from a newer seewhy (schema {version}); upgrade seewhy")
        if version < len(self.schema.versions):
            log.info("%s: upgrading this %s from version %d", self.path, self.schema.kind, version)

    @classmethod
    def create(cls, path: Path) -> Self:
        """Make an empty file of the newest version at `path`, and open it."""
        from seewhy.runtime.atomic import atomic_write  # a cold search only reads, and is spared its imports

        with atomic_write(path) as temporary, cls._plain_errors(path):
            if cls.schema.is_private:
                temporary.touch()
                temporary.chmod(0o600)
            with closing(sqlite3.connect(temporary, isolation_level=None)) as empty:
                empty.execute("PRAGMA journal_mode = MEMORY")
                cls.schema.migrated(empty)
            _log_of(path).unlink(missing_ok=True)  # SQLite would take an earlier file's log for this one's
        return cls(path)

    def close(self) -> None:
        """Close the file, once any transaction of another thread has ended."""
        with self._turn:
            self._sql.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Begin a transaction: reads see one state of the file, and writes are stored whole or not at all.

        Transactions do not nest. SQLite's errors leave it as `BadFile`.
        """
        with self._turn, self._plain_errors(self.path):
            with self._sql:
                self._sql.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield self._sql
            if write:
                self._empty_log()

    def _empty_log(self) -> None:
        """Move the log into the file. What another program's read holds back is left to a later write."""
        self._sql.execute("PRAGMA busy_timeout = 0")
        try:
            self._sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self._sql.execute(f"PRAGMA busy_timeout = {1000 * _PATIENCE_SECONDS}")

    @classmethod
    @contextmanager
    def _plain_errors(cls, path: Path) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise BadFile(path, cls._cause(error)) from error

    @classmethod
    def _not_ours(cls) -> str:
        return f"is not a seewhy {cls.schema.kind}; name a file made by `{cls.schema.made_by}`"

    @classmethod
    def _cause(cls, error: sqlite3.Error) -> str:
        """Return an error of SQLite's as a cause and a way out."""
        match _primary_code(error):
            case sqlite3.SQLITE_NOTADB:
                return cls._not_ours()
            case sqlite3.SQLITE_CORRUPT:
                return f"is a truncated or damaged {cls.schema.kind}; restore a copy, or index again"
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                kept = "what was stored is kept, partly in a file beside it whose name ends in -wal"
                return f"cannot be written ({error}); free some space and run again: {kept}"
            case sqlite3.SQLITE_BUSY:
                return "is locked by another program; close that one and try again"
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN:
                return f"{error}; check the permissions of the file and its folder"
            case _:
                return str(error)


def _log_of(path: Path) -> Path:
    """Return where the write-ahead log of a file is, while any program has it open."""
    return Path(f"{path.resolve()}-wal")


def _uri(path: Path) -> str:
    """Return the URI that opens a file. Where no log can be made, SQLite must be told to do without."""
    file = path.resolve()
    is_writable = os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)
    # An empty authority comes first, so that the server of a Windows share stays a part of the path.
    uri = "file:///" + quote(os.fsencode(file.as_posix().removeprefix("/")), safe="/:")
    return uri if is_writable or _log_of(file).exists() else f"{uri}?immutable=1"


def _primary_code(error: sqlite3.Error) -> int:
    """Return SQLite's result code without its extended part."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def revision(sql: sqlite3.Connection) -> tuple[int, int]:
    """Return two numbers that change when another connection writes to the file, and when this one does."""
    scalar(sql, "PRAGMA schema_version")  # a transaction's first read is what fixes the state that it sees
    return scalar(sql, "PRAGMA data_version"), sql.total_changes


def scalar(sql: sqlite3.Connection, statement: str, *values: object) -> int:
    """Return the one number that a statement gives, or 0 if it gives none."""
    row = sql.execute(statement, values).fetchone()
    return int(row[0] or 0) if row else 0


def id_list(sql: sqlite3.Connection, statement: str, *values: object) -> np.ndarray:
    """Return a statement's column `id` as an array. Fetching it as one text is far faster than a row each."""
    (text,) = sql.execute(f"SELECT group_concat(id) FROM ({statement})", values).fetchone()
    return np.fromstring(text or "", np.int64, sep=",")


def encode_path(name: str) -> bytes:
    """Return a path as the bytes to store, since a file name need not be UTF-8."""
    return name.encode("utf-8", "surrogateescape")


def decode_path(stored: bytes) -> str:
    """Return the path that `encode_path` stored."""
    return stored.decode("utf-8", "surrogateescape")
