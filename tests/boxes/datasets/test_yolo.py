import pytest
from labels import PERSON, boxes_of, photo, write

from seewhy.boxes.datasets.labels import read_dataset
from seewhy.runtime.errors import BadFile

ROW = "0.15 0.4375 0.2 0.625"  # PERSON, in a photo of 200 × 160


@pytest.fixture
def folder(tmp_path):
    photo(tmp_path / "images/train/a.jpg")
    write(tmp_path / "labels/train/a.txt", f"0 0.5 0.5 0.1 0.1\n1 {ROW}\n")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.yaml", "train: images/train\nnames: [no, person]"),
        ("data.yaml", "path: /elsewhere\ntrain: train.txt\nnames:\n\t0: dog\n\t1: Person"),
        ("obj.names", "dog\nperson\n"),
        ("classes.txt", "dog\r\npedestrian\r\n\r\n"),
        ("labels/train/classes.txt", "dog\nperson"),
    ],
)
def test_class_names_come_from_any_of_their_files(folder, name, text):
    names = write(folder / name, text)
    for entry in (folder, names, folder / "labels/train", folder / "labels/train/a.txt"):
        assert boxes_of(read_dataset(entry)) == {"a.jpg": [PERSON]}


def test_a_data_yaml_may_lie_elsewhere(folder):
    settings = write(folder / "configs/mine.yaml", "path: ..\ntrain: images/train\nnames: [dog, person]")
    assert boxes_of(read_dataset(settings)) == {"a.jpg": [PERSON]}


def test_several_classes_without_names_need_a_choice(folder):
    with pytest.raises(BadFile, match="--class one of: 0, 1"):
        read_dataset(folder)
    assert boxes_of(read_dataset(folder, ["1"])) == {"a.jpg": [PERSON]}


@pytest.mark.parametrize(
    "row",
    [
        "0,0.15,0.4375,0.2,0.625",
        "0, 0.15, 0.4375, 0.2, 0.625",
        "0 0,15 0,4375 0,2 0,625",
        "0.0\t1.5e-1\t.4375\t0.2\t0.625 # by the door",
        f"0 {ROW} 0.98",
        f"0 {ROW} 0.9 0.9 2 0.1 0.1 0",
        "0 0.05 0.125 0.25 0.2 0.1 0.75",
        "0 0.05 0.125 0.25 0.2 0.1 0.75 0.98",
        "0 0.15 0.125 0.25 0.4 0.15 0.75 0.05 0.4",
        f"0 {ROW} 12",
        f"0 {ROW} 0.98 12",
        f"0 {ROW}{' 0.1 0.3' * 16} 0 0",
    ],
)
def test_commas_scores_joints_and_outlines(folder, row):
    write(folder / "labels/train/a.txt", row)
    assert boxes_of(read_dataset(folder)) == {"a.jpg": [PERSON]}


def test_slightly_over_1_is_read(folder):
    write(folder / "labels/train/a.txt", "0 0.5 0.5 0.5 1.01")
    assert boxes_of(read_dataset(folder)) == {"a.jpg": [[50, -0.8, 150, 160.8]]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 30 70 40 100", "pixels"),
        ("0 0.5 0.5", "3 numbers"),
        (f"2 {ROW}", "class 2"),
        (f"person {ROW}", "'person'"),
    ],
)
def test_a_wrong_row_is_refused_with_file_and_line(folder, row, cause):
    write(folder / "classes.txt", "person\ndog")
    write(folder / "labels/train/a.txt", f"0 {ROW}\n\n{row}\n")
    with pytest.raises(BadFile, match=rf"a\.txt, line 3: .*{cause}"):
        read_dataset(folder)


def test_an_empty_file_is_background_and_a_missing_one_is_warned_of(folder, caplog):
    photo(folder / "images/none/empty.jpg")
    write(folder / "labels/none/empty.txt", "")
    assert boxes_of(read_dataset(folder, ["1"])) == {"none/empty.jpg": [], "train/a.jpg": [PERSON]}
    assert not caplog.text
    photo(folder / "images/train/missing.jpg")
    assert boxes_of(read_dataset(folder, ["1"]))["train/missing.jpg"] == []
    assert "no label file, taken as background: 1" in caplog.text


def test_a_file_of_words_is_skipped_and_not_taken_as_background(folder, caplog):
    photo(folder / "images/train/b.jpg")
    write(folder / "labels/train/b.txt", "a man by a door")
    assert list(boxes_of(read_dataset(folder, ["1"]))) == ["a.jpg"]
    assert "b.txt, line 1" in caplog.text


@pytest.mark.parametrize("layout", ["{kind}/{split}", "{split}/{kind}"])
def test_the_same_name_in_two_splits(tmp_path, layout):
    for split, width in (("train", 200), ("val", 400)):
        photo(tmp_path / layout.format(kind="images", split=split) / "a.jpg", (width, 160))
        write(tmp_path / layout.format(kind="labels", split=split) / "a.txt", f"0 {ROW}")
    assert list(boxes_of(read_dataset(tmp_path)).values()) == [[PERSON], [[20, 20, 100, 120]]]
    assert boxes_of(read_dataset(tmp_path / layout.format(kind="labels", split="train"))) == {
        "a.jpg": [PERSON]
    }


def test_labels_whose_photo_is_lost_do_not_take_that_of_another_split(folder, caplog):
    write(folder / "labels/test/a.txt", "1 0.5 0.5 0.9 0.9")
    assert boxes_of(read_dataset(folder, ["1"])) == {"a.jpg": [PERSON]}
    assert "test/a.txt: has no photo of its name" in caplog.text


def test_the_export_of_label_studio(tmp_path):
    photo(tmp_path / "images/a.jpg")
    write(tmp_path / "labels/0a1b2c3d-a.txt", f"0 {ROW}")
    write(tmp_path / "classes.txt", "person\n")
    write(tmp_path / "notes.json", {"categories": [{"id": 0, "name": "person"}], "info": {}})
    assert boxes_of(read_dataset(tmp_path)) == {"a.jpg": [PERSON]}


def test_kpt_shape_tells_joints_from_an_outline(folder):
    write(folder / "labels/train/a.txt", f"0 {ROW} 0.1 0.3 0.2 0.5")
    write(folder / "labels/classes.txt", "person")
    assert boxes_of(read_dataset(folder)) == {"a.jpg": [[20, 48, 40, 100]]}
    write(folder / "data.yaml", "kpt_shape: [2, 2]\nnames: [person]")
    assert boxes_of(read_dataset(folder)) == {"a.jpg": [PERSON]}
