import pytest
from labels import PERSON, boxes_of, photo, voc, write

from seewhy.boxes.datasets.labels import read_dataset
from seewhy.runtime.errors import BadFile


def test_difficult_people_are_ignore_regions_and_parts_are_not_people(tmp_path):
    head = "<part><name>person</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax>"
    head += "</bndbox></part>"
    difficult = "<difficult>1</difficult>"
    objects = (
        ("person", PERSON, head),
        ("person", [60, 0, 90, 70], difficult),
        ("dog", [0, 0, 9, 9], difficult),
    )
    (one,) = read_dataset(write(tmp_path / "a.xml", voc(*objects)))
    assert (one.xyxy.tolist(), one.ignore.tolist()) == ([PERSON], [[60, 0, 90, 70]])


def test_size_0_and_a_wrong_filename(tmp_path):
    photo(tmp_path / "a.png", (300, 200))
    photo(tmp_path / "other.jpg")
    (one,) = read_dataset(
        write(tmp_path / "a.xml", voc(("person", PERSON), filename="other.jpg", size=(0, 0)))
    )
    assert (one.name, one.size, one.xyxy.tolist()) == ("a.png", (300, 200), [PERSON])


def test_the_filename_serves_where_no_photo_has_the_stem(tmp_path):
    path = photo(tmp_path / "a.jpg")
    assert read_dataset(write(tmp_path / "labels of a.xml", voc(("person", PERSON))))[0].path == path


def test_the_layout_of_vocdevkit(tmp_path):
    for file in ("JPEGImages/a.jpg", "JPEGImages/unlabelled.jpg", "SegmentationClass/a.png"):
        photo(tmp_path / file)
    write(tmp_path / "Annotations/a.xml", voc(("person", PERSON), filename="a.png"))
    write(tmp_path / "ImageSets/Main/person_train.txt", "a 1\n")
    for entry in (tmp_path, tmp_path / "Annotations", tmp_path / "Annotations/a.xml"):
        assert [each.path for each in read_dataset(entry)] == [tmp_path / "JPEGImages/a.jpg"]


@pytest.mark.parametrize("damaged", ["", "<annotation><object>", voc(("person", [1, 2, "", 4]))])
def test_one_bad_file_is_named_and_the_rest_stay_aligned(tmp_path, caplog, damaged):
    for name, text in {
        "a": voc(("person", PERSON)),
        "b": damaged,
        "c": voc(("person", [1, 2, 3, 4])),
    }.items():
        photo(tmp_path / f"{name}.jpg")
        write(tmp_path / f"{name}.xml", text)
    assert boxes_of(read_dataset(tmp_path)) == {"a.jpg": [PERSON], "c.jpg": [[1, 2, 3, 4]]}
    assert f"skipped {tmp_path / 'b.xml'}" in caplog.text


def test_other_xml_is_refused(tmp_path):
    with pytest.raises(BadFile, match="<svg> where Pascal VOC has <annotation>"):
        read_dataset(write(tmp_path / "a.xml", "<svg/>"))
