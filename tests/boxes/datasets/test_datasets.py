"""What holds for every format."""

import numpy as np
import pytest
from labels import PERSON, boxes_of, coco, photo, voc, write
from PIL import Image

from seewhy.boxes.datasets.labels import list_pictures, read_dataset
from seewhy.media.images import load_image
from seewhy.runtime.errors import BadFile


def test_the_three_shared_copies_give_the_same_18_people(shared):
    copies = [read_dataset(shared / "formats/boxes" / name) for name in ("coco", "voc", "yolo", "")]
    for dataset in copies:
        assert sum(len(each.xyxy) for each in dataset) == 18
        for each, first in zip(dataset, copies[0], strict=True):
            assert each.path == shared / "formats/boxes/images" / first.name
            assert np.sort(each.xyxy, axis=0) == pytest.approx(np.sort(first.xyxy, axis=0), abs=0.01)


@pytest.mark.parametrize(
    ("name", "counts"), [("bbgt", (2, 3, 7)), ("idl", (5, 24, 0)), ("inria-txt", (1, 4, 0))]
)
def test_the_other_shared_samples(shared, name, counts):
    dataset = read_dataset(shared / "formats" / name)
    assert (
        len(dataset),
        sum(len(each.xyxy) for each in dataset),
        sum(len(each.ignore) for each in dataset),
    ) == counts


def test_which_classes_count(tmp_path):
    names = [
        "PERSON",
        "Pedestrian",
        "PASpersonStanding",
        "People",
        "person?",
        "ignore",
        "Worker",
        "personal computer",
    ]
    path = write(tmp_path / "a.xml", voc(*((name, [index, 0, 50, 90]) for index, name in enumerate(names))))
    for classes, people, regions in [(None, [0, 1, 2], [3, 4, 5]), (["worker", "people"], [3, 6], [4, 5])]:
        (one,) = read_dataset(path, classes)
        assert (one.xyxy[:, 0].tolist(), one.ignore[:, 0].tolist()) == (people, regions)


@pytest.mark.parametrize("classes", [None, ["wroker"]])
def test_with_no_class_of_people_the_error_lists_the_classes(tmp_path, classes):
    path = write(tmp_path / "a.xml", voc(("worker", PERSON), ("van", PERSON)))
    with pytest.raises(BadFile, match="--class one of: van, worker"):
        read_dataset(path, classes)
    assert [each.name for each in list_pictures(path)] == ["a.jpg"]


def test_odd_corners_are_read_and_flat_or_repeated_boxes_are_counted(tmp_path, caplog):
    boxes = [50, 120, 10, 20], PERSON, [-5.5, "20,25", 250, 170], [7, 7, 7, 30], [1, 5, 9, 5]
    dataset = read_dataset(write(tmp_path / "a.xml", voc(*(("person", box) for box in boxes))))
    assert boxes_of(dataset) == {"a.jpg": [PERSON, [-5.5, 20.25, 250, 170]]}
    assert "without area, dropped: 2" in caplog.text
    assert "repeated boxes, dropped: 1" in caplog.text


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_on_the_stored_pixels_are_turned_with_the_photo(tmp_path, caplog, orientation):
    image = Image.new("RGB", (200, 160))
    exif = Image.Exif()
    image.paste("white", PERSON)
    exif[0x0112] = orientation
    image.save(tmp_path / "a.jpg", exif=exif, quality=95)
    white = list(Image.fromarray(load_image(tmp_path / "a.jpg")[..., 0] > 127).getbbox())
    (upright,) = read_dataset(write(tmp_path / "a.json", coco({"a.jpg": [white]}, size=(160, 200))))
    assert not caplog.text
    (stored,) = read_dataset(write(tmp_path / "a.json", coco({"a.jpg": [PERSON]})))
    assert stored.xyxy.tolist() == upright.xyxy.tolist() == [white]
    assert stored.size == (160, 200)
    assert "turned with them: 1" in caplog.text


@pytest.mark.parametrize(
    ("size", "orientation", "note"), [((200, 160), 3, "taken as upright"), ((100, 80), 1, "annotated size")]
)
def test_a_doubt_about_the_pixels_is_said(tmp_path, caplog, size, orientation, note):
    photo(tmp_path / "a.jpg", size, orientation)
    assert boxes_of(read_dataset(write(tmp_path / "a.json", coco({"a.jpg": [PERSON]})))) == {
        "a.jpg": [PERSON]
    }
    assert note in caplog.text


def test_of_two_files_about_the_same_photos_the_first_is_read(tmp_path, caplog):
    write(tmp_path / "annotations.json", coco({"a.jpg": [PERSON]}))
    write(tmp_path / "old.json", coco({"a.jpg": []}))
    assert boxes_of(read_dataset(tmp_path)) == {"a.jpg": [PERSON]}
    assert "old.json: passed over" in caplog.text


def test_a_failed_export_is_named(tmp_path, caplog):
    write(tmp_path / "val.json", "")
    with pytest.raises(BadFile, match=r"such as val\.json"):
        read_dataset(tmp_path)
    write(tmp_path / "train.json", coco({"a.jpg": [PERSON]}))
    assert boxes_of(read_dataset(tmp_path)) == {"a.jpg": [PERSON]}
    assert "val.json, line 1: is not valid JSON" in caplog.text


def test_a_missing_photo_does_not_take_its_namesake(tmp_path):
    path = photo(tmp_path / "images/a/1.jpg")
    write(tmp_path / "labels.json", coco({"a/1.jpg": [], "b/1.jpg": [PERSON]}))
    assert [each.path for each in read_dataset(tmp_path)] == [path, None]


def test_namesakes_without_photos_are_kept_apart(tmp_path):
    write(tmp_path / "x/a.xml", voc(("person", PERSON)))
    write(tmp_path / "y/a.xml", voc())
    assert boxes_of(read_dataset(tmp_path)) == {"x/a.jpg": [PERSON], "y/a.jpg": []}


def test_photos_of_a_neighbouring_data_set_are_not_taken(tmp_path):
    photo(tmp_path / "other/a.jpg")
    assert read_dataset(write(tmp_path / "mine/truth.json", coco({"a.jpg": []})))[0].path is None


def test_a_folder_without_labels_and_a_missing_one(tmp_path):
    photo(tmp_path / "a.jpg")
    write(tmp_path / "readme.txt", "Hello")
    write(tmp_path / "empty.txt", "")
    with pytest.raises(BadFile, match="no labelled boxes in a known format"):
        read_dataset(tmp_path)
    with pytest.raises(BadFile, match="gone: no such file"):
        read_dataset(tmp_path / "gone")


def test_a_photo_that_two_names_fit_equally_goes_to_neither(tmp_path):
    photo(tmp_path / "images/c/1.jpg")
    write(tmp_path / "labels.json", coco({"a/1.jpg": [], "b/1.jpg": [PERSON]}))
    assert [each.path for each in read_dataset(tmp_path)] == [None, None]


def test_a_name_that_fits_two_photos_is_reported(tmp_path, caplog):
    first = photo(tmp_path / "images/a/1.jpg")
    second = photo(tmp_path / "images/b/1.jpg")
    write(tmp_path / "labels.json", coco({"1.jpg": [PERSON]}))
    assert read_dataset(tmp_path)[0].path is None
    assert f"1.jpg could be {first} or {second}" in caplog.text


def test_frames_of_many_sequences_find_their_own_photos(tmp_path):
    photos = [photo(tmp_path / f"images/clip{number}/1.jpg") for number in range(6)]
    for number in range(6):
        write(tmp_path / f"annotations/clip{number}/1.xml", voc(("person", PERSON), filename="1.jpg"))
    assert [each.path for each in read_dataset(tmp_path)] == photos
