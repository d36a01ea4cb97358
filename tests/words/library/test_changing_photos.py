"""Photos that are replaced, dated or exported, and videos."""

import os
import shutil

import numpy as np
import pytest
from albums import words, xmp
from clips import write_video
from PIL import Image, ImageEnhance
from skimage import data
from textures import learn, picture, showing, write_photos

from seewhy import PhotoLibrary
from seewhy.words.collection.columns import FOLDERS
from seewhy.words.library import Scope

pytest_plugins = ["textures"]
CAT = Image.fromarray(data.chelsea())


@pytest.fixture
def opened(library):
    with PhotoLibrary(library) as opened:
        yield opened


@pytest.mark.parametrize(
    ("later", "is_kept"),
    [
        (ImageEnhance.Brightness(CAT.crop((30, 0, 451, 280))).enhance(1.2), True),
        (Image.fromarray(data.coffee()), False),
    ],
)
def test_an_edit_keeps_the_verdicts_and_another_picture_of_that_name_has_none(opened, photos, later, is_kept):
    CAT.save(photos / "IMG_1.jpg")
    opened.update(photos)
    opened.correct("IMG_1.jpg", "Nana", True)
    opened.teach()
    later.save(photos / "IMG_1.jpg")
    opened.update(photos)
    assert (("Nana" in opened.tags("IMG_1.jpg")), opened.export_xmp().photos) == (is_kept, is_kept)


def test_a_sidecars_date_counts(opened, photos):
    date = 'xmlns:exif="http://ns.adobe.com/exif/1.0/" exif:DateTimeOriginal="1987-07-14T10:00:00"'
    (photos / "03.png.xmp").write_text(xmp(date), "utf-8")
    opened.update(photos)
    assert [each.file for each in opened.by_date(Scope(date="1987-07-14"), slice(0, 9)).photos] == ["03.png"]


@pytest.mark.parametrize("indexes_between", [False, True])
def test_a_verdict_that_is_taken_back_leaves_the_sidecar_as_it_was(opened, photos, indexes_between):
    (photos / "00.png.xmp").write_text(xmp(dc_subject=["holiday", "heron"]), "utf-8")
    opened.update(photos)
    undo = opened.correct("00.png", "b|w", True) + opened.correct("00.png", "heron", False)
    opened.export_xmp()
    assert sorted(words(photos)["00.png"]) == ["b|w", "holiday"]
    if indexes_between:
        opened.update(photos)
    opened.restore(undo)
    opened.export_xmp()
    assert sorted(words(photos)["00.png"]) == ["heron", "holiday"]


def test_a_table_reads_back_as_typed_with_the_folders_words(model, tmp_path):
    write_photos(tmp_path / "p/trip", 2, 0)
    with PhotoLibrary.index(model, tmp_path / "p", tmp_path / "l") as library:
        library.correct("trip/00.png", "b|w, cats|dogs", True)
        library.export_csv(tmp_path / "p/metadata.csv")
    assert words(tmp_path / "p") == {"trip/00.png": ["trip", "b|w", "cats|dogs"], "trip/01.png": ["trip"]}


def test_only_words_that_the_verdicts_bear_out_are_exported(model, tmp_path):
    with PhotoLibrary.index(model, write_photos(tmp_path / "p", 48, 100), tmp_path / "l") as library:
        library.correct([photo.id for photo, _ in library.sample("bars", 12)], "bars", True)
        library.teach()
        assert [each.word for each in library.predictions() if each.is_sure] == ["bars"]
        rows = library.export_csv(predictions=True).decode().splitlines()[1:]
    assert {row.split(",")[3] for row in rows} == {"", "bars"}


def test_a_name_too_long_for_a_sidecar_costs_only_that_photo(opened, photos):
    long = "x" * 249 + ".png"
    (photos / "00.png").rename(photos / long)
    opened.update(photos)
    opened.correct([long, "01.png"], "keeper", True)
    photos_written, (skipped,) = opened.export_xmp()
    assert (photos_written, long in str(skipped)) == (1, True)


def test_one_new_photo_teaches_no_word_again(model, tmp_path, monkeypatch):
    photos = write_photos(tmp_path / "p", 24, 100)
    with PhotoLibrary.index(model, photos, tmp_path / "l") as library:
        library.correct(sorted(showing("bars", "rain", count=24))[:3], "plaid", True)
        library.teach()
        monkeypatch.setattr("seewhy.words.index.teaching.fit_learner", None)
        picture("rain", "bars", 7).save(photos / "late.png")
        library.update(photos)
        assert "plaid" in library.tags("late.png")


def test_a_taught_word_tags_and_is_located_in_other_photos(cli, opened, tmp_path):
    opened.correct(sorted(showing("rain"))[:4], "drizzle", True)
    opened.teach()
    picture("bars", "rain", 9).save(tmp_path / "new.png")
    assert '"drizzle"' in cli("words", "tag", opened.path, tmp_path / "new.png").out
    assert opened.where(tmp_path / "new.png", "drizzle").peak[0] > 112


def test_a_word_after_a_dash_is_left_out(cli, library):
    lines = cli("words", "search", library, "bars", "-rain").out.splitlines()
    assert {line.split()[1] for line in lines} == showing("bars") - showing("rain")


def test_the_newest_photos_come_first(model, tmp_path):
    photos = write_photos(tmp_path / "p", 3, 0)
    os.utime(photos / "00.png", (0, 0))
    with PhotoLibrary.index(model, photos, tmp_path / "l") as library:
        assert [each.file for each in library.entries([1, 2, 3])] == ["01.png", "02.png", "00.png"]


def test_a_video_is_one_item_that_is_found_at_its_moment(opened, photos):
    scenes = [np.asarray(picture(word, word).convert("RGB")) for word in ("bars", "rain", "bars")]
    write_video(photos / "clip.mp4", [scene for scene in scenes for _ in range(30)])
    write_video(
        photos / "00.mov", [np.asarray(Image.open(photos / "00.png").convert("RGB"))] * 20
    )  # the Live Photo of 00.png
    opened.update(photos)
    (match,) = (each for each in opened.search("rain") if each.file == "clip.mp4")
    assert (len(opened), 3 <= match.time < 6) == (13, True)
    assert [each.file for each in opened.search("bars")].count("clip.mp4") == 1

    shutil.move(photos / "clip.mp4", photos / "trip.mp4")
    assert opened.update(photos) == (0, 1, 0)
    (entry,) = (each for each in opened.results("rain", None, Scope(), slice(0, 99)).photos if each.time)
    assert (entry.file, opened.picture(entry.id, 64)[1]) == ("trip.mp4", True)
    (photos / "trip.mp4").unlink()
    opened.update(photos)
    assert (len(opened), {each.file for each in opened.search("rain")}) == (12, showing("rain"))


@pytest.fixture
def with_video(opened, photos):
    """The library with `trip/clip.mp4`, which shows bars, rain and bars, and has the tag `holiday`."""
    scenes = [np.asarray(picture(word, word).convert("RGB")) for word in ("bars", "rain", "bars")]
    (photos / "trip").mkdir()
    write_video(photos / "trip/clip.mp4", [scene for scene in scenes for _ in range(30)])
    (photos / "metadata.csv").write_text(f"file_name,tags,rejected,{FOLDERS}\ntrip/clip.mp4,holiday,,trip\n")
    opened.update(photos)
    return opened


def video_times(library, query):
    return [match.time for match in library.search(query) if match.file == "trip/clip.mp4"]


@pytest.mark.parametrize("term", ["holiday", "trip", "keeper"])
def test_a_tag_a_folder_and_a_confirmation_hold_for_all_of_a_video(with_video, term):
    with_video.correct("trip/clip.mp4", "keeper", True)
    assert video_times(with_video, term) == [0]
    assert video_times(with_video, f"{term} AND rain") == video_times(with_video, "rain") != []
    assert video_times(with_video, f"NOT {term}") == []


def test_a_video_is_found_at_the_moment_where_a_word_was_confirmed(with_video):
    (rainy,) = (each for each in with_video.results("rain", None, Scope(), slice(0, 99)).photos if each.time)
    with_video.correct(rainy.id, "storm", True)
    assert video_times(with_video, "storm") == [rainy.time]
    assert with_video.tags("trip/clip.mp4")["storm"] == 1


def test_a_rejection_holds_for_all_of_a_video_and_can_be_undone(with_video):
    before = video_times(with_video, "bars")
    replaced = with_video.correct("trip/clip.mp4", "bars", False)
    assert video_times(with_video, "bars") == []
    assert [verdict[1:] for verdict in with_video.corrections()] == [("trip/clip.mp4", "bars", False)]
    with_video.restore(replaced)
    assert (video_times(with_video, "bars"), with_video.corrections()) == (before, [])


def test_a_video_that_grows_keeps_the_verdicts_on_its_moments(with_video, photos):
    (rainy,) = (each for each in with_video.results("rain", None, Scope(), slice(0, 99)).photos if each.time)
    with_video.correct(rainy.id, "storm", True)
    scenes = [np.asarray(picture(word, word).convert("RGB")) for word in ("bars", "rain", "bars", "stripes")]
    write_video(photos / "trip/clip.mp4", [scene for scene in scenes for _ in range(30)])
    assert with_video.update(photos).read == 1
    assert video_times(with_video, "storm") == [rainy.time]


def test_a_mistyped_tag_on_a_video_leaves_no_trace(with_video):
    with_video.correct("trip/clip.mp4", "oops", True)
    with_video.correct("trip/clip.mp4", "oops", False)
    assert ("oops" in with_video.words, with_video.corrections()) == (False, [])


def test_a_video_keeps_its_moments_under_another_model_and_loses_them_when_replaced(
    with_video, photos, tagged_photos, tmp_path
):
    (rainy,) = (each for each in with_video.results("rain", None, Scope(), slice(0, 99)).photos if each.time)
    with_video.correct(rainy.id, "storm", True)
    other = learn(tagged_photos, tmp_path / "other.model", "--method", "kmeans")
    with_video.update(photos, other)
    assert [each.id for each in with_video.results("storm", None, Scope(), slice(0, 9)).photos] == [rainy.id]

    write_video(photos / "trip/clip.mp4", [np.asarray(CAT.resize((224, 112)))] * 20)
    with_video.update(photos)
    assert (len(with_video), with_video.entries([rainy.id]), with_video.search("storm")) == (13, [], [])
