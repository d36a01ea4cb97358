import random
import shutil

import pytest
from albums import write, xmp
from spotter import wait_until
from textures import picture, write_photos, write_tags

from seewhy import PhotoLibrary
from seewhy.web.work import Work
from seewhy.words.collection import nearby
from seewhy.words.library import following, locating
from seewhy.words.library.following import FolderIndexer
from seewhy.words.library.indexing import IndexOptions, MissingPhotos

pytest_plugins = ["textures"]


@pytest.fixture
def served(library, photos, monkeypatch):
    """An open library, and its indexer after a first run. No amount of change makes that read everything."""
    monkeypatch.setattr(following, "_CHANGED_SHARE", 1000)
    with PhotoLibrary(library) as opened:
        indexer = FolderIndexer(photos, opened.path, None, IndexOptions(sources=["metadata", "sidecar"]))
        indexer()
        yield opened, indexer


def contents(library):
    return {match.file: library.tags(match.file) for match in library.search("name:*")}


@pytest.mark.parametrize("small_folder", [2000, 4])
def test_taking_in_single_changes_gives_what_reading_everything_does(
    served, photos, monkeypatch, small_folder
):
    monkeypatch.setattr(following, "_SMALL_FOLDER", small_folder)
    library, indexer = served
    rng = random.Random(small_folder)
    for step, change in enumerate(["add", "tag", "move", "tag", "rename", "edit", "delete", "untag"] * 2):
        photo = rng.choice(sorted(photos.rglob("*.png")))
        paths = [photo]
        if change == "add":
            paths = [photos / f"new {step}.png"]
            picture("bars", "rain", step).save(paths[0])
        elif change == "tag":
            paths = [write(photo.with_suffix(".xmp"), xmp(dc_subject=["Anna" if step < 3 else f"x{step}"]))]
        elif change == "untag":
            paths = sorted(photos.rglob("*.xmp"))[:1]
            paths[0].unlink()
        elif change == "move":
            (photos / "trip").mkdir()
            paths.append(photo.rename(photos / "trip" / photo.name))
        elif change == "rename":
            paths = [photos / "trip", (photos / "trip").rename(photos / f"trip {step}")]
        elif change == "edit":
            picture("stripes", "bars", step).save(photo)
        else:
            photo.unlink()
        indexer(paths=paths)
        taken_in = contents(library)
        assert (indexer(), contents(library)) == ((0, 0, 0), taken_in), change


def test_a_change_opens_no_other_folder_and_keeps_the_spelling_of_tags(served, photos, monkeypatch):
    library, indexer = served
    indexer(paths=[write(photos / "00.xmp", xmp(dc_subject=["Anna"]))])
    write(write_photos(photos / "new", 1, 7) / "00.xmp", xmp(dc_subject=["anna"]))
    listed = []
    original = nearby._list_companions
    monkeypatch.setattr(nearby, "_list_companions", lambda folder: listed.append(folder) or original(folder))
    assert indexer(paths=[photos / "new"]) == (1, 0, 0)
    assert (listed, sorted(dict(library.search("Anna")))) == ([photos / "new"], ["00.png", "new/00.png"])


def test_a_table_of_words_is_read_again_and_none_of_them_is_lost(served, photos):
    library, indexer = served
    write_tags(photos, {"01.png": ["Anna"], "02.png": ["Anna"]})
    indexer(paths=[photos / "metadata.csv"])
    picture("bars", "rain", 1).save(photos / "02.png")
    assert indexer(paths=[photos / "02.png"]).read == 1
    assert sorted(dict(library.search("Anna"))) == ["01.png", "02.png"]


def test_a_folder_that_is_emptied_drops_nothing(served, photos):
    library, indexer = served
    paths = list(photos.iterdir())
    for path in paths:
        path.unlink()
    with pytest.raises(MissingPhotos, match="12 of the 12"):
        indexer(paths=paths)
    assert len(library) == 12


def test_only_photos_their_words_and_folders_matter(photos):
    indexer = FolderIndexer(photos, photos / "0", None, IndexOptions())
    names = ["00.png", "00.xmp", "gone", "0-wal", ".1f.lock", "@eaDir/00.png", "notes.pdf"]
    write(photos / "notes.pdf", "%PDF")
    assert [name for name in names if indexer.matters(photos / name)] == names[:3]


def test_a_served_folder_is_watched(served, photos):
    library, indexer = served
    work = Work(library, indexer, [photos], indexer.matters)
    work.start()
    try:
        wait_until(lambda: work.status()["work"] is None)
        (photos / "00.png").unlink()
        picture("bars", "rain", 1).save(photos / "01.png")
        wait_until(lambda: work.status()["changed"] == {"read": 1, "moved": 0, "dropped": 1})
    finally:
        work.stop()


def test_a_renamed_or_copied_folder_keeps_its_verdicts_and_another_gets_none(
    model, photos, tmp_path, monkeypatch
):
    (tmp_path / "data").mkdir()
    monkeypatch.setattr(locating, "user_data_path", lambda *_, **__: tmp_path / "data")
    with PhotoLibrary.of_folder(photos) as library:
        library.update(photos, model)
        library.correct("03.png", "favourite", True)

    def verdicts_of(folder):
        with PhotoLibrary.of_folder(folder) as library:
            assert library.folder == folder
            return len(library) and [verdict.file for verdict in library.corrections()]

    renamed = photos.rename(tmp_path / "renamed")
    assert verdicts_of(renamed) == ["03.png"]
    assert verdicts_of(shutil.copytree(renamed, tmp_path / "copy")) == ["03.png"]

    # The folder's own later verdicts win over those under its first name, and over a newer copy's.
    for folder, file in ((renamed, "04.png"), (tmp_path / "copy", "05.png")):
        with PhotoLibrary.of_folder(folder) as library:
            library.correct(file, "favourite", True)
    assert verdicts_of(renamed.rename(photos)) == ["04.png", "03.png"]

    # It was only unplugged while another copy took over, whose photos have all been moved since.
    shutil.rmtree(tmp_path / "copy")
    away = photos.rename(tmp_path / "away")
    laptop = shutil.copytree(away, tmp_path / "laptop")
    assert verdicts_of(laptop)
    shutil.copytree(away, laptop / "best")
    for photo in laptop.glob("*.png"):
        photo.unlink()
    with PhotoLibrary.of_folder(laptop) as library:
        library.update(laptop)
    assert verdicts_of(away.rename(photos))
    assert not verdicts_of(write_photos(tmp_path / "others", 12, 500))
