"""An SQLite file of ours beside other programs, after a kill, and where it cannot be written."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from seewhy.runtime import database
from seewhy.runtime.database import Schema, SqliteFile
from seewhy.runtime.errors import BadFile

NOBODY = 65534


@pytest.fixture
def kind(tmp_path, monkeypatch):
    """A private kind of file with one table, which waits a second at most for other programs."""
    monkeypatch.setattr(database, "_PATIENCE_SECONDS", 1)
    script = tmp_path / "1.sql"
    script.write_text("PRAGMA application_id = 7;\nPRAGMA user_version = 1;\nCREATE TABLE notes (text);\n")

    class Notes(SqliteFile):
        schema = Schema("notebook", "write", 7, [[script]], is_private=True)

        def add(self, text):
            with self.transaction(write=True) as sql:
                sql.execute("INSERT INTO notes VALUES (?)", [text])

        def texts(self):
            with self.transaction() as sql:
                return [text for (text,) in sql.execute("SELECT text FROM notes")]

    return Notes


def test_another_programs_open_read_holds_up_no_write(kind, tmp_path):
    path = tmp_path / "a ?#%20 ü.db"
    kind.create(path).close()
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM notes").fetchall()
        with closing(kind(path)) as notes:
            notes.add("one")
            assert notes.texts() == ["one"]
        assert other.execute("SELECT * FROM notes").fetchall() == []
    with closing(kind(path)) as notes:
        assert notes.texts() == ["one"]
    assert sorted(each.name for each in tmp_path.iterdir()) == ["1.sql", path.name]


def test_the_open_file_alone_is_whole_and_what_was_deleted_is_nowhere(kind, tmp_path):
    with closing(kind.create(tmp_path / "notes")) as notes:
        notes.add("a portrait")
        notes.add("a count")
        with notes.transaction(write=True) as sql:
            sql.execute("DELETE FROM notes WHERE text = 'a portrait'")
        assert not any(b"a portrait" in each.read_bytes() for each in tmp_path.iterdir())
        with closing(kind(shutil.copy(tmp_path / "notes", tmp_path / "copy"))) as copy:
            assert copy.texts() == ["a count"]


def test_a_new_file_takes_nothing_from_the_log_of_a_deleted_one(kind, tmp_path):
    path = tmp_path / "notes"
    kind.create(path).close()
    with closing(sqlite3.connect(path, isolation_level=None)) as killed:
        killed.execute("INSERT INTO notes VALUES ('old')")
        log = (tmp_path / "notes-wal").read_bytes()
    (tmp_path / "notes-wal").write_bytes(log)
    path.unlink()
    with closing(kind.create(path)) as notes:
        assert notes.texts() == []


@contextmanager
def without_privileges():
    """Within this block the permissions of files hold, also for root."""
    before = os.getresuid()
    if os.getuid() == 0:
        os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        os.setresuid(*before)


@pytest.mark.skipif(not hasattr(os, "setresuid"), reason="needs POSIX's users")
def test_a_file_in_a_folder_that_cannot_be_written_is_read(kind):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "notes")
        with closing(kind.create(path)) as notes:
            notes.add("one")
        path.chmod(0o444)
        path.parent.chmod(0o555)
        with without_privileges(), closing(kind(path)) as notes:
            assert notes.texts() == ["one"]
            with pytest.raises(BadFile, match="check the permissions"):
                notes.add("two")
