import logging

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from skimage import data

from seewhy.runtime.cache import content_hash
from seewhy.words.copies.neighbours import near_pairs
from seewhy.words.library.duplicates import KnownPhoto, find_duplicates

CAT = Image.fromarray(data.chelsea())
COFFEE = Image.fromarray(data.coffee())


def drawn(picture, box):
    picture = picture.copy()
    ImageDraw.Draw(picture).ellipse(box, "white")
    return picture


EDITS = {
    "small": lambda picture: picture.reduce(3),
    "brighter": lambda picture: ImageEnhance.Brightness(picture).enhance(1.3),
    "grey": ImageOps.grayscale,
    "cropped": lambda picture: picture.crop((40, 0, 451, 270)),
    "straightened": lambda picture: ImageOps.crop(picture.rotate(3, Image.Resampling.BILINEAR), 15),
    "mirrored": ImageOps.mirror,
    "framed": lambda picture: ImageOps.expand(picture, 20, "white"),
    "stamped": lambda picture: drawn(picture, (400, 275, 430, 290)),
}


def save(picture, path, time=None, fraction=None, quality=90):
    exif = Image.Exif()
    tags = {ExifTags.Base.DateTimeOriginal: time and f"2024:05:01 {time}"}
    tags[ExifTags.Base.SubsecTimeOriginal] = fraction
    exif[ExifTags.IFD.Exif] = {tag: value for tag, value in tags.items() if value}
    picture.save(path, exif=exif, quality=quality)


def groups(folder, lose=None):
    """With all vectors alike, every pair is proposed, and pixels and clocks alone decide."""
    paths = sorted(folder.iterdir())
    entries = [KnownPhoto(path.name, content_hash(path), path.stat().st_size) for path in paths]
    if lose:
        (folder / lose).unlink()
    return [group[:2] for group in find_duplicates(folder, entries, np.ones((len(paths), 1), np.float32))]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_is_found_and_another_photo_is_not(tmp_path, edit):
    save(CAT, tmp_path / "cat.jpg")
    save(EDITS[edit](CAT), tmp_path / "copy.jpg", quality=40)
    save(COFFEE.resize(CAT.size), tmp_path / "coffee.jpg")
    ((files, kind),) = groups(tmp_path)
    assert (sorted(files), kind) == (["cat.jpg", "copy.jpg"], "copies")


def test_a_copy_that_was_resized_without_a_filter_is_found(tmp_path):
    photo = COFFEE.copy()
    ImageDraw.Draw(photo).line((200, 150, 260, 153), "black")  # a wire, which comes out uneven
    size = photo.width * 3 // 4, photo.height * 3 // 4
    small = photo.transform(size, Image.Transform.EXTENT, (0, 0, *photo.size), Image.Resampling.BILINEAR)
    save(photo, tmp_path / "a.jpg")
    save(small, tmp_path / "b.jpg", quality=70)
    assert groups(tmp_path) == [(["a.jpg", "b.jpg"], "copies")]


def test_a_resized_frame_in_which_someone_small_moved_is_no_copy(tmp_path):
    save(drawn(COFFEE, (230, 140, 236, 158)), tmp_path / "a.jpg")
    save(drawn(COFFEE, (242, 140, 248, 158)).resize((450, 300)), tmp_path / "b.jpg", quality=70)
    assert groups(tmp_path) == []


def test_a_subject_that_moved_makes_a_burst_of_the_best_copies(tmp_path):
    save(drawn(CAT, (200, 130, 225, 160)), tmp_path / "1.jpg")
    save(drawn(CAT, (200, 130, 225, 160)).reduce(2), tmp_path / "0 for mail.jpg")
    save(drawn(CAT, (240, 130, 265, 160)), tmp_path / "2.jpg")
    assert groups(tmp_path) == [(["1.jpg", "0 for mail.jpg"], "copies"), (["1.jpg", "2.jpg"], "burst")]


def test_the_clock_tells_shots_apart_that_look_the_same(tmp_path):
    save(CAT, tmp_path / "a.jpg", "12:00:00", "75")
    save(CAT, tmp_path / "b.jpg", "12:00:00", "250")
    save(CAT, tmp_path / "c.jpg", "12:00:02")
    save(CAT, tmp_path / "later.jpg", "15:00:00")
    assert groups(tmp_path) == [(["b.jpg", "a.jpg", "c.jpg"], "burst")]


def test_a_copy_without_a_time_does_not_join_two_shots(tmp_path):
    save(CAT.reduce(2), tmp_path / "0.jpg")
    save(CAT, tmp_path / "a.jpg", "12:00:00")
    save(CAT, tmp_path / "b.jpg", "12:00:01")
    assert groups(tmp_path) == [(["a.jpg", "0.jpg"], "copies"), (["a.jpg", "b.jpg"], "burst")]


def test_blank_pictures_of_other_colours_are_no_copies(tmp_path):
    for name, colour in {"a": "red", "a (1)": "red", "b": "blue"}.items():
        Image.new("RGB", (1, 1), colour).save(tmp_path / f"{name}.png")
    assert groups(tmp_path) == [(["a.png", "a (1).png"], "copies")]


def test_black_frames_are_copies_whatever_their_clocks_say(tmp_path):
    save(Image.new("RGB", (300, 200)), tmp_path / "a.jpg", "12:00:00")
    save(Image.new("RGB", (300, 200)), tmp_path / "b.jpg", "15:00:00")
    assert groups(tmp_path) == [(["a.jpg", "b.jpg"], "copies")]


@pytest.mark.parametrize("size", [(800, 1100), (600, 825)])
def test_documents_that_differ_in_a_figure_are_no_copies(tmp_path, size):
    for name, total in {"a": "120.00", "b": "720.00"}.items():
        page = Image.new("RGB", (800, 1100), "white")
        lines = ["INVOICE", *(f"Item {n}      {n}.00" for n in range(20)), f"Total {total}"]
        ImageDraw.Draw(page).multiline_text((80, 80), "\n".join(lines), "black", font_size=22, spacing=18)
        page.save(tmp_path / f"{name}.png")
    page.resize(size).save(tmp_path / "b for mail.jpg", quality=80)
    ((files, kind),) = groups(tmp_path)
    assert (sorted(files), kind) == (["b for mail.jpg", "b.png"], "copies")


def test_frames_in_which_someone_small_moved_are_no_copies(tmp_path):
    for name, x in {"a": 30, "b": 42}.items():
        save(drawn(COFFEE, (x, 40, x + 6, 58)), tmp_path / f"{name}.jpg")
    assert groups(tmp_path) == [(["a.jpg", "b.jpg"], "burst")]


@pytest.mark.parametrize(("blur", "reason"), [(0, "enlarged"), (3, "blurred")])
def test_an_enlargement_ranks_below_its_original(tmp_path, blur, reason):
    save(CAT, tmp_path / "own.jpg")
    save(
        CAT.resize((902, 600), Image.Resampling.BICUBIC).filter(ImageFilter.GaussianBlur(blur)),
        tmp_path / "big.jpg",
    )
    entries = [KnownPhoto(path.name, content_hash(path), path.stat().st_size) for path in tmp_path.iterdir()]
    (group,) = find_duplicates(tmp_path, entries, np.ones((2, 1), np.float32))
    assert (group.files, reason in group.reasons[1]) == (["own.jpg", "big.jpg"], True)


def test_a_link_is_no_copy(tmp_path):
    save(CAT, tmp_path / "cat.jpg")
    (tmp_path / "a.jpg").symlink_to("cat.jpg")
    (tmp_path / "b.jpg").hardlink_to(tmp_path / "cat.jpg")
    assert groups(tmp_path) == []


def test_a_missing_photo_is_named_and_left_out(tmp_path, caplog):
    for number in (1, 2, 3):
        save(COFFEE.reduce(number + 1), tmp_path / f"{number}.jpg")
    with caplog.at_level(logging.WARNING):
        assert groups(tmp_path, lose="1.jpg") == [(["2.jpg", "3.jpg"], "copies")]
    assert "1.jpg" in caplog.text


def test_no_photos_make_no_groups(tmp_path):
    assert groups(tmp_path) == []


def test_the_trees_find_the_planted_pairs():
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((5000, 128), np.float32)
    vectors[-200:] = vectors[:200] + 0.4 * vectors[-200:]
    pairs, _ = near_pairs(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    assert len(pairs) >= 198
    assert (pairs[:, 1] - pairs[:, 0] == 4800).all()
