import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from seewhy import PhotoLibrary, SeewhyError
from seewhy.words.library.database import Database

STORED = Path(__file__).parents[2] / "stored"
#: For each table of version 1, the statement that gives its rows now.
OLD_TABLES = {
    "settings": "SELECT * FROM settings",
    "photos": "SELECT * FROM files",
    "tags": "SELECT * FROM tags",
    "corrections": "SELECT word, key, fits, made FROM verdicts",
    "models": "SELECT id, digest, dimensions, min_probability, min_similarity, file FROM models",
    "words": "SELECT * FROM words",
    "vectors": "SELECT * FROM vectors",
    "probabilities": "SELECT * FROM probabilities",
}


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(STORED / "v1", tmp_path / "v1") / "photos.library"


def rows(path, statement):
    with closing(sqlite3.connect(path)) as sql:
        return sql.execute(statement).fetchall()


def test_a_library_that_cannot_be_written_is_read_through_a_copy(old):
    before = old.read_bytes()
    read_only = sqlite3.connect(f"{old.as_uri()}?mode=ro", isolation_level=None, uri=True)
    with closing(Database.schema.migrated(read_only)) as sql:
        assert sql.execute("PRAGMA user_version").fetchone() == (4,)
        assert sql.execute("SELECT count(*) FROM files").fetchone() == (4,)
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            sql.execute("DELETE FROM verdicts")
    assert old.read_bytes() == before


def test_opening_migrates_it_whole(old, tmp_path):
    before = {table: rows(old, f"SELECT * FROM {table}") for table in OLD_TABLES}
    Database(old).close()
    for table, kept in before.items():
        assert rows(old, OLD_TABLES[table]) == kept
    assert rows(old, "SELECT data FROM visual_embeddings") == rows(old, "SELECT data FROM vectors")
    Database.create(tmp_path / "new").close()
    for statement in ("PRAGMA user_version", "SELECT name, sql FROM sqlite_master ORDER BY name"):
        assert rows(old, statement) == rows(tmp_path / "new", statement)
    assert rows(old, "PRAGMA user_version") == [(4,)]


def test_a_video_becomes_one_item_and_no_id_is_used_again(tmp_path):
    path = shutil.copy(STORED / "v3-library/photos.library", tmp_path)
    moments = rows(path, "SELECT id, coalesce(video, id), time FROM photos ORDER BY id")
    last_id = rows(path, "SELECT seq FROM sqlite_sequence WHERE name = 'photos'")
    verdicts = rows(path, "SELECT word, fits, made FROM corrections ORDER BY 1, 2, 3")
    Database(Path(path)).close()
    assert rows(path, "SELECT * FROM moments ORDER BY id") == moments
    assert rows(path, "SELECT id, key FROM items ORDER BY id") == rows(
        path, "SELECT id, content FROM files ORDER BY id"
    )
    assert rows(path, "SELECT seq FROM sqlite_sequence WHERE name = 'moments'") == last_id
    assert rows(path, "SELECT word, fits, made FROM verdicts ORDER BY 1, 2, 3") == verdicts
    assert rows(path, "SELECT DISTINCT length(key) FROM verdicts") == [(64,)]
    assert rows(path, "PRAGMA foreign_key_check") == []


def test_a_library_of_version_1_is_taught_and_takes_new_photos(old):
    """It has only search vectors to teach with, so the photos that come later must be taught on those too."""
    photos = old.with_name("photos")
    Image.open(photos / "1.png").crop((0, 0, 220, 110)).save(photos / "like.png")
    with PhotoLibrary(old) as library:
        assert "favourite" in library.teach()
        library.update(photos, old.with_name("words.seewhy"))
        stored = dict(library.search("favourite", top=5))["like.png"]
        read = library.model().tags(photos / "like.png", top=1, words=["favourite"])["favourite"]
    assert stored > 0.5
    assert read == pytest.approx(stored, abs=0.05)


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


@pytest.mark.parametrize("lacking", [None, 1, 4])
def test_one_photo_of_version_2_without_an_embedding_is_noticed(tmp_path, lacking):
    path = Path(shutil.copy(STORED / "v2-library/photos.library", tmp_path))
    ((data,),) = rows(path, "SELECT data FROM looks")
    size = len(data) // 4096
    embeddings = [
        b"\1" * size if 1 <= photo <= 4 and photo != lacking else bytes(size) for photo in range(4096)
    ]
    with closing(sqlite3.connect(path)) as sql, sql:
        sql.execute("UPDATE looks SET data = ?", [b"".join(embeddings)])
    Database(path).close()
    assert rows(path, "SELECT teaches_on_search_vectors FROM models") == [(lacking is not None,)]
