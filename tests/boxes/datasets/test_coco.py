import pytest
from labels import PERSON, boxes_of, coco, photo, write

from seewhy.boxes.datasets.labels import read_dataset
from seewhy.runtime.errors import BadFile


@pytest.fixture
def document():
    return coco({"a.jpg": [PERSON], "b.jpg": []})


@pytest.mark.parametrize("ids", [(0, 1), ("x-1", "x-2"), (10**20, 7)])
def test_ids_are_opaque(tmp_path, document, ids):
    document["images"][0]["id"], document["images"][1]["id"] = ids
    document["categories"][0]["id"] = 0
    document["annotations"][0] |= {"image_id": str(ids[0]), "category_id": 0}
    dataset = read_dataset(write(tmp_path / "a.json", document))
    assert boxes_of(dataset) == {"a.jpg": [PERSON], "b.jpg": []}
    assert tuple(each.image_id for each in dataset) == ids


@pytest.mark.parametrize("flag", [{"iscrowd": 1}, {"iscrowd": True}, {"ignore": "1"}])
def test_crowds_are_ignore_regions(tmp_path, document, flag):
    document["annotations"][0] |= flag
    first, _ = read_dataset(write(tmp_path / "a.json", document))
    assert (first.xyxy.tolist(), first.ignore.tolist()) == ([], [PERSON])


def test_orphans_are_reported(tmp_path, document, caplog):
    document["annotations"] += [
        document["annotations"][0] | change for change in ({"image_id": 99}, {"category_id": 5})
    ]
    assert boxes_of(read_dataset(write(tmp_path / "a.json", document))) == {"a.jpg": [PERSON], "b.jpg": []}
    assert "dropped: 2 (the first has image_id 99)" in caplog.text


def test_an_outline_stands_in_for_a_missing_box(tmp_path, document):
    document["annotations"][0] |= {"bbox": [], "segmentation": [[10, 20, 50, 30, 20, 120]]}
    assert boxes_of(read_dataset(write(tmp_path / "a.json", document)))["a.jpg"] == [PERSON]


def test_visibility_and_pose_are_kept(tmp_path, document):
    document["annotations"][0] |= {"vis_bbox": [10, 20, 40, 25], "upright": 0}
    first, _ = read_dataset(write(tmp_path / "a.json", document))
    assert (first.visibility.tolist(), first.upright.tolist()) == ([0.25], [False])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bbox": [1, 2, 3]}, "four numbers"),
        ({"bbox": [1, 2, 3, "tall"]}, "'tall' where a number belongs"),
        ({"bbox": [1, 2, 3, float("nan")]}, "nan"),
        ({"bbox": [1, 2, 3, 10**400]}, "where a number belongs"),
        ({"image_id": [1]}, "where an id belongs"),
    ],
)
def test_a_wrong_value_is_refused_with_its_place(tmp_path, document, change, cause):
    document["annotations"][0] |= change
    with pytest.raises(BadFile, match=rf"a\.json: annotations\[0\] .*{cause}"):
        read_dataset(write(tmp_path / "a.json", document))


def test_two_pictures_with_one_id_are_refused(tmp_path, document):
    document["images"][1]["id"] = 1
    with pytest.raises(BadFile, match=r"images\[1\] repeats the id 1"):
        read_dataset(write(tmp_path / "a.json", document))


def test_the_layout_of_coco_itself(tmp_path):
    for split in ("train2017", "val2017"):
        photo(tmp_path / split / "1.jpg")
        write(tmp_path / f"annotations/instances_{split}.json", coco({"1.jpg": [PERSON]}))
        write(tmp_path / f"annotations/captions_{split}.json", coco({"1.jpg": []}))
    (one,) = read_dataset(tmp_path / "annotations/instances_val2017.json")
    assert (one.name, one.path) == ("1.jpg", tmp_path / "val2017/1.jpg")
    assert boxes_of(read_dataset(tmp_path)) == {"train2017/1.jpg": [PERSON], "val2017/1.jpg": [PERSON]}


@pytest.mark.parametrize(
    "name", ["C:\\Users\\x\\my photo.JPG", "/data/upload/1/0a1b2c3d-my%20photo.jpg", "my photo.png"]
)
def test_a_name_from_another_machine_finds_its_photo(tmp_path, name):
    path = photo(tmp_path / "images/my photo.jpg")
    (one,) = read_dataset(write(tmp_path / "result.json", coco({name: [PERSON]})))
    assert (one.name, one.path) == ("my photo.jpg", path)
