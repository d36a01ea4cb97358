import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from seewhy import PhotoLibrary, SeewhyError
from seewhy.words.library.database import Database

OLD_TABLES = ["settings", "photos", "tags", "corrections", "models", "words", "vectors", "probabilities"]


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parents[2] / "stored/v1", tmp_path / "v1") / "photos.library"


def rows(path, statement):
    with closing(sqlite3.connect(path)) as sql:
        return sql.execute(statement).fetchall()


def test_a_library_that_cannot_be_written_is_read_through_a_copy(old):
    before = old.read_bytes()
    read_only = sqlite3.connect(f"{old.as_uri()}?mode=ro", isolation_level=None, uri=True)
    with closing(Database.schema.migrated(read_only)) as sql:
        assert sql.execute("PRAGMA user_version").fetchone() == (3,)
        assert sql.execute("SELECT count(*) FROM photos").fetchone() == (4,)
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            sql.execute("DELETE FROM corrections")
    assert old.read_bytes() == before


def test_opening_migrates_it_whole(old, tmp_path):
    before = {table: rows(old, f"SELECT * FROM {table}") for table in OLD_TABLES}
    Database(old).close()
    for table, kept in before.items():
        now = [row[: len(kept[0])] for row in rows(old, f"SELECT * FROM {table}")]
        assert now == kept + [("without_looks", 1)] * (table == "settings")
    Database.create(tmp_path / "new").close()
    for statement in ("PRAGMA user_version", "SELECT name, sql FROM sqlite_master ORDER BY name"):
        assert rows(old, statement) == rows(tmp_path / "new", statement)
    assert rows(old, "PRAGMA user_version") == [(3,)]


def test_a_migration_that_fails_changes_nothing(old):
    rows(old, "CREATE TABLE lessons (in_the_way)")
    before = old.read_bytes()
    with pytest.raises(SeewhyError, match="already exists"):
        PhotoLibrary(old)
    assert old.read_bytes() == before


def test_indexing_adds_the_details_and_an_open_reader_sees_them(old):
    with closing(Database(old)) as reader:

        def sizes():
            with reader.transaction() as sql:
                return sql.execute("SELECT width, height FROM details").fetchall()

        assert sizes() == []
        PhotoLibrary.index(old.with_name("words.seewhy"), old.with_name("photos"), old).close()
        assert sizes() == [(224, 112)] * 4
