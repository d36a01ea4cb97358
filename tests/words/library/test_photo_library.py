import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from textures import found, picture, showing

from seewhy import PhotoLibrary, SeewhyError

pytest_plugins = ["textures"]


def test_verdicts_count_at_once_and_can_be_taken_back(library):
    with PhotoLibrary(library) as opened, PhotoLibrary(library) as other:
        before = other.search("bars")
        opened.correct("00.png", "BARS", False)
        opened.correct("01.png", "bars", True)
        assert other.search("bars")[0] == ("01.png", 1)
        assert {file for file, _ in other.search("bars")} == showing("bars") ^ {"00.png", "01.png"}
        assert list(other.tags("00.png")) == ["stripes"]
        opened.correct("00.png", "bars", None)
        opened.correct("01.png", "bars", None)
        assert other.search("bars") == before


@pytest.mark.parametrize("word", ["<b>x</b>", "=1+1", "'); DROP TABLE photos; --", "Großglockner"])
def test_a_new_tag_stays_text(library, word):
    with PhotoLibrary(library) as opened:
        opened.correct("03.png", f"  {word} ", True)
        assert (opened.search(word), word in opened.words, len(opened)) == ([("03.png", 1)], True, 12)


@pytest.mark.parametrize(
    ("file", "word", "message"),
    [("00.png", " ", "1 to 200"), ("00.png", "a\0", "1 to 200"), ("none.png", "a", "is not in")],
)
def test_bad_verdicts_are_refused(library, file, word, message):
    with PhotoLibrary(library) as opened, pytest.raises(SeewhyError, match=message):
        opened.correct(file, word, True)


def test_an_example_may_be_a_picture_in_memory(library):
    assert set(found(library, like=picture("bars", "rain", 7), top=2)) == showing("bars", "rain")


def test_threads_share_a_library(library):
    with PhotoLibrary(library) as opened, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: opened.correct(f"{n:02}.png", "seen", True), range(12)))
        assert len(opened.search("seen")) == 12


def test_the_photos_are_found_after_a_move_with_them_or_without(library, photos, indexed, tmp_path):
    with PhotoLibrary(library) as opened:
        assert opened.folder == photos
    (tmp_path / "elsewhere").mkdir()
    with PhotoLibrary(shutil.move(library, tmp_path / "elsewhere")) as opened:
        assert opened.folder == indexed / "photos"


def test_other_files_are_refused_by_name(library, model, tmp_path):
    (tmp_path / "cut").write_bytes(library.read_bytes()[:9000])
    with closing(sqlite3.connect(library)) as sql, closing(sqlite3.connect(tmp_path / "foreign")) as foreign:
        sql.execute("PRAGMA user_version = 99")
        foreign.execute("CREATE TABLE photos (id)")
    for path, cause in [
        (library, "comes from a newer seewhy"),
        (model, "is not a seewhy library"),
        (tmp_path / "foreign", "is not a seewhy library"),
        (tmp_path / "cut", "is a truncated or damaged library"),
        (tmp_path / "none", "no such library"),
    ]:
        with pytest.raises(SeewhyError, match=f"{path.name}: {cause}"):
            found(path, "bars")
    assert not (tmp_path / "none").exists()
