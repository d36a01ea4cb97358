from labels import PERSON, photo, write

from seewhy.boxes.datasets.labels import read_dataset


def test_full_boxes_visibility_and_masks(tmp_path):
    path = photo(tmp_path / "Images/273271,c9db.jpg")
    boxes = [
        {"tag": "person", "fbox": [10, 20, 40, 100], "vbox": [10, 20, 40, 50], "head_attr": {"ignore": 1}},
        {"tag": "person", "fbox": [1, 1, 9, 9], "extra": {"ignore": 1}},
        {"tag": "mask", "fbox": [2, 2, 9, 9]},
    ]
    (one,) = read_dataset(write(tmp_path / "val.odgt", {"ID": "273271,c9db", "gtboxes": boxes}))
    assert (one.path, one.xyxy.tolist(), one.visibility.tolist()) == (path, [PERSON], [0.5])
    assert one.ignore.tolist() == [[1, 1, 10, 10], [2, 2, 11, 11]]
