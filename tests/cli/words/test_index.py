import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from textures import found, learn, picture, showing, stalled, write_photos

from seewhy import PhotoLibrary
from seewhy.words.library import indexing

pytestmark = pytest.mark.slow
pytest_plugins = ["textures"]


@pytest.fixture
def index(cli, model, photos, library):
    return lambda *options, model=model: cli("words", "index", model, photos, "-o", library, *options)


@pytest.fixture(scope="module")
def other_model(tagged_photos):
    return learn(tagged_photos, tagged_photos.parent / "kmeans.model", "--method", "kmeans")


def keep(library, file):
    with PhotoLibrary(library) as opened:
        opened.correct(file, "keeper", True)


def rows(library, statement):
    with closing(sqlite3.connect(library)) as sql:
        return sql.execute(statement).fetchall()


def test_only_new_and_changed_photos_are_encoded(index, photos, library):
    assert "12 photos; 0 encoded, 0 moved, 0 dropped" in index().err
    keep(library, "00.png")
    keep(library, "02.png")
    (photos / "trip").mkdir()
    (photos / "00.png").rename(photos / "trip/moved.png")
    (photos / "01.png").unlink()
    picture("bars", "rain", 1).save(photos / "02.png")
    picture("bars", "rain", 2).save(photos / "new.png")
    os.utime(photos / "03.png", (0, 0))

    assert "12 photos; 2 encoded, 1 moved, 1 dropped" in index().err
    assert set(found(library, "bars rain")) == showing("bars", "rain") | {"02.png", "new.png"}
    assert set(found(library, "keeper")) == {"trip/moved.png"}  # 02.png is now another picture
    assert "01.png" not in found(library, "NOT keeper", top=99)
    assert "0 encoded, 0 moved, 0 dropped" in index().err


def test_photos_that_swap_names_take_their_corrections_along(index, photos, library):
    keep(library, "00.png")
    for old, new in [("00.png", "x"), ("01.png", "00.png"), ("x", "01.png")]:
        (photos / old).rename(photos / new)
    assert "0 encoded, 2 moved" in index().err
    assert found(library, "keeper AND bars") == ["01.png"]


def test_corrections_outlast_an_absence(index, photos, library, tmp_path):
    keep(library, "00.png")
    (photos / "00.png").rename(tmp_path / "away.png")
    index()
    assert found(library, "keeper") == []
    (tmp_path / "away.png").rename(photos / "back.png")
    index()
    assert found(library, "keeper") == ["back.png"]


@pytest.mark.parametrize("mount_point_stays", [True, False])
def test_a_drive_that_is_not_mounted_changes_nothing(index, photos, library, mount_point_stays):
    before = library.read_bytes()
    shutil.rmtree(photos)
    if mount_point_stays:
        photos.mkdir()
    outcome = index()
    assert (outcome.code, "mounted" in outcome.err, library.read_bytes()) == (2, True, before)


def test_losing_most_photos_needs_prune(index, photos, monkeypatch):
    monkeypatch.setattr(indexing, "_FEW_PHOTOS", 5)
    for path in sorted(photos.iterdir())[:7]:
        path.unlink()
    assert "7 of the 12 photos" in index().err
    assert "5 photos; 0 encoded, 0 moved, 7 dropped" in index("--prune").err


def test_a_broken_photo_is_named_and_odd_names_work(index, photos, library, cli):
    (photos / "05.5.png").write_text("no picture")
    odd = os.fsdecode(b"caf\xe9 \xff.png")
    picture("bars", "rain", 3).save(photos / odd)
    outcome = index()
    assert (outcome.code, "05.5.png" in outcome.err) == (1, True)
    assert set(found(library, "bars rain")) == showing("bars", "rain") | {odd}
    assert "caf\ufffd \ufffd.png" in cli("words", "search", library, "bars rain").out


def test_nothing_is_left_or_overwritten_by_a_refusal(cli, model, photos, tmp_path):
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad/a.jpg").touch()
    assert cli("words", "index", model, tmp_path / "bad", "-o", tmp_path / "new").code == 2
    assert not (tmp_path / "new").exists()
    for output in (model, photos / "00.png"):
        before = output.read_bytes()
        assert (cli("words", "index", model, photos, "-o", output).code, output.read_bytes()) == (2, before)


@pytest.mark.parametrize(
    ("place", "count", "number"), [("batch", 3, signal.SIGKILL), ("photo", 11, signal.SIGINT)]
)
def test_a_kill_loses_one_batch_and_search_works_meanwhile(
    index, model, photos, library, place, count, number
):
    library.unlink()
    with stalled(place, count, "words", "index", model, photos, "-o", library) as process:
        assert set(found(library, "bars")) == showing("bars", count=8)
        process.send_signal(number)
        process.wait()
    assert set(found(library, "bars")) == showing("bars", count=8)
    assert "12 photos; 4 encoded" in index().err
    assert rows(library, "PRAGMA integrity_check") == [("ok",)]
    assert sorted(path.name for path in library.parent.iterdir()) == ["photos", "photos.library"]


def test_the_old_model_answers_until_the_new_one_is_complete(index, other_model, photos, library):
    keep(library, "00.png")
    with PhotoLibrary(library) as opened:
        before = opened.search("bars")
        with stalled("batch", 2, "words", "index", other_model, photos, "-o", library):
            assert opened.search("bars") == before
        assert "12 photos; 8 encoded" in index(model=other_model).err
        assert opened.search("bars") != before
        assert {file for file, _ in opened.search("bars")} == showing("bars")
        assert opened.search("keeper") == [("00.png", 1)]
        assert opened.search(like=photos / "04.png")[0].file == "04.png"
    assert rows(library, "SELECT DISTINCT model FROM probabilities") == rows(library, "SELECT id FROM models")


def test_a_full_disk_leaves_the_library_as_it_was(index, other_model, photos, library):
    write_photos(photos / "more", 2, 200)
    before = found(library, "bars")
    limit = library.stat().st_size
    done = subprocess.run(
        [sys.executable, "-m", "seewhy", "words", "index", other_model, photos, "-o", library],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "free some space" in done.stderr) == (2, True), done.stderr
    assert found(library, "bars") == before
    assert "14 photos; 14 encoded" in index(model=other_model).err
