"""What an export writes, what it takes out again, and how it knows that a word is right."""

import numpy as np
import pytest
from albums import exif_fields, write, xmp
from clips import write_video
from textures import picture, showing, write_photos

from seewhy import PhotoLibrary
from seewhy.words.collection.formats.xmp import parse_xmp

pytest_plugins = ["textures"]

COUNT = 48
BARS = showing("bars", count=COUNT)


@pytest.fixture
def album(model, tmp_path):
    """A library of 48 photos without tags, in its `folder`."""
    with PhotoLibrary.index(
        model, write_photos(tmp_path / "album", COUNT, 100), tmp_path / "library"
    ) as made:
        yield made


def machine_made(folder):
    """The photos that each machine-made tag is on."""
    found = {}
    for path in folder.glob("*.xmp"):
        for word in parse_xmp(path.read_text(), path).keywords.machine_made():
            found.setdefault(word, set()).add(path.stem)
    return found


def prediction(library, word):
    (only,) = library.predictions(word)
    return only


def check(library, word, is_right, count=10):
    for _ in range(count):
        ((photo, _),) = library.sample(word, 1)
        library.correct(photo.id, word, is_right(photo.file))


def test_only_a_random_sample_of_the_matches_gives_a_precision(album):
    album.correct(sorted(BARS)[:10], "bars", True)
    assert prediction(album, "bars")[2:] == (0, None)
    album.export_xmp(predictions=True)
    assert machine_made(album.folder) == {}

    check(album, "bars", BARS.__contains__, count=9)
    assert prediction(album, "bars")[2:] == (9, None)
    check(album, "bars", BARS.__contains__, count=1)
    assert prediction(album, "bars")[2:] == (10, 11 / 12)
    album.export_xmp(predictions=True)
    assert {word: len(photos) for word, photos in machine_made(album.folder).items()} == {"bars": 4}


def test_a_word_that_is_wider_than_the_owner_means_is_not_sure(album):
    meant = showing("bars", "rain", count=COUNT)  # a third of the matches
    album.correct(sorted(meant)[:3], "bars", True)
    check(album, "bars", meant.__contains__)
    found = prediction(album, "bars")
    assert (found.precision == pytest.approx(5 / 21, abs=0.2), found.is_sure) == (True, False)


def test_new_matches_need_a_new_check(album, model):
    check(album, "bars", BARS.__contains__)
    for number in range(40):
        picture("bars", "rain", 500 + number).save(album.folder / f"new{number}.png")
    album.update(album.folder)
    assert prediction(album, "bars").precision is None


def test_the_predictions_of_each_word_stay_until_it_is_taken_back(album):
    album.correct(sorted(showing("bars", "rain", count=COUNT))[:3], "plaid", True)
    album.teach()
    album.export_xmp(predictions=["plaid"])
    plaid = machine_made(album.folder)["plaid"]
    album.export_xmp(predictions=["bars"])
    assert machine_made(album.folder) == {"plaid": plaid, "bars": BARS}

    album.correct([verdict.id for verdict in album.corrections()], "plaid", None)
    album.teach()
    album.export_xmp()
    assert machine_made(album.folder) == {"bars": BARS}
    assert not any("plaid" in path.read_text() for path in album.folder.glob("*.xmp"))


@pytest.mark.parametrize("target", ["sidecars", "table", "moved"])
def test_an_exported_word_does_not_come_back_as_a_tag(album, target):
    def export():
        return album.export_csv(album.folder / "metadata.csv") if target == "table" else album.export_xmp()

    write(album.folder / "00.png.xmp", xmp(dc_subject=["mine"]))
    album.update(album.folder)
    undo = album.correct(["00.png", "01.png"], "plaid, mine", True)
    export()
    if target == "moved":
        for suffix in ("", ".xmp"):
            (album.folder / f"01.png{suffix}").rename(album.folder / f"moved.png{suffix}")
    album.update(album.folder)
    album.restore(undo)
    album.teach()
    assert "plaid" not in album.words
    export()
    album.update(album.folder)
    assert ("plaid" in album.words, [match.file for match in album.search("mine")]) == (False, ["00.png"])


def test_a_word_that_has_left_the_table_is_the_owners_to_give_again(album):
    undo = album.correct("00.png", "plaid", True)
    album.export_csv(album.folder / "metadata.csv")
    album.restore(undo)
    (album.folder / "metadata.csv").unlink()
    write(album.folder / "00.png.xmp", xmp(dc_subject=["plaid"]))
    album.update(album.folder)
    assert album.tags("00.png")["plaid"] == 1


def test_an_export_with_nothing_to_change_says_so(album, cli):
    undo = album.correct(["00.png", "01.png"], "plaid", True)
    assert (album.unexported(), list(album.folder.glob("*.xmp"))) == (2, [])
    assert "2 photos" in cli("words", "export", album.path, "--xmp").err
    assert album.unexported() == 0
    assert "nothing was written" in cli("words", "export", album.path, "--xmp").err
    album.restore(undo)
    assert album.unexported() == 2
    album.export_xmp()
    assert exif_fields(album.folder / "00.png.xmp", "-XMP:all").keys() == {"SourceFile"}


def own_words(library):
    """The photos that each word is certain on, once the folder has been read again."""
    library.update(library.folder)
    found = {}
    for file in [match.file for match in library.search("name:*")]:
        for word, probability in library.tags(file).items():
            if probability == 1:
                found.setdefault(word, set()).add(file)
    return found


def test_a_clip_does_not_take_the_words_of_the_photo_whose_name_it_shares(album):
    write(album.folder / "00.xmp", xmp(dc_subject=["mine"]))
    write_video(album.folder / "00.mp4", [np.asarray(picture("rain", "rain").convert("RGB"))] * 12, rate=2)
    album.update(album.folder)
    album.correct("00.png", "plaid", True)
    album.correct("00.mp4", "film", True)
    album.export_xmp()
    assert own_words(album) == {"mine": {"00.png"}, "plaid": {"00.png"}, "film": {"00.mp4"}}


@pytest.mark.parametrize("fits", [True, False])
@pytest.mark.parametrize("tagged", ["a.png", "b.png"])
def test_an_identical_copy_does_not_get_the_keyword_of_its_twin(album, tagged, fits):
    (album.folder / "old").mkdir()
    for name in ("a.png", "b.png"):
        picture("bars", "rain", 500).save(album.folder / "old" / name)
    write(album.folder / f"old/{tagged}.xmp", xmp(dc_subject=["mine"]))
    album.update(album.folder)
    undo = album.correct("old/a.png", "mine", fits)
    album.export_xmp()
    (album.folder / "old").rename(album.folder / "new")
    album.update(album.folder)
    album.restore(undo)
    album.export_xmp()
    assert own_words(album) == {"mine": {f"new/{tagged}"}}


@pytest.mark.parametrize("then", ["nothing", "sidecars", "table"])
def test_a_rejected_keyword_returns_when_that_is_taken_back_after_a_table(album, then):
    write(album.folder / "00.png.xmp", xmp(dc_subject=["mine"]))
    album.update(album.folder)
    undo = album.correct("00.png", "mine", False) + album.correct("01.png", "plaid", True)
    album.export_csv(album.folder / "metadata.csv")
    assert own_words(album) == {"plaid": {"01.png"}}
    album.restore(undo)
    if then == "sidecars":
        album.export_xmp()
    if then == "table":
        album.export_csv(album.folder / "metadata.csv")
    assert own_words(album) == {"mine": {"00.png"}}
