import pytest
from labels import PERSON, boxes_of, photo, write

from seewhy.boxes.datasets.labels import read_dataset
from seewhy.runtime.errors import BadFile


def annotation(name, origin, corners, label="PASperson", count=1):
    x1, y1, x2, y2 = corners
    return f"""# Compatible with PASCAL Annotation Version 1.00
Image filename : "{name}"
Image size (X x Y x C) : 200 x 160 x 3
Database : "Rhône"
Objects with ground truth : {count} {{ "{label}" }}
# Top left pixel co-ordinates : ({origin}, {origin})
Bounding box for object 1 "{label}" (Xmin, Ymin) - (Xmax, Ymax) : ({x1}, {y1}) - ({x2}, {y2})
"""


def test_inria_as_it_unpacks(tmp_path):
    for file in ("Train/pos/a.png", "Train/neg/b.png", "train_64x128_H96/pos/a.png"):
        photo(tmp_path / file)
    write(tmp_path / "Train/annotations/a.txt", annotation("Train/pos/a.png", 0, PERSON), "latin-1")
    write(tmp_path / "Train/pos.lst", "Train/pos/a.png\n")
    for entry in (tmp_path, tmp_path / "Train/annotations"):
        (one,) = read_dataset(entry)
        assert (one.path, one.xyxy.tolist()) == (tmp_path / "Train/pos/a.png", [PERSON])


def test_penn_fudan_counts_from_1(tmp_path):
    photo(tmp_path / "PNGImages/a.png")
    photo(tmp_path / "PedMasks/a_mask.png")
    write(
        tmp_path / "Annotation/a.txt",
        annotation("PennFudanPed/PNGImages/a.png", 1, [11, 21, 51, 121], "PASpersonWalking"),
    )
    write(tmp_path / "readme.txt", "Two campuses.\n")
    write(tmp_path / "added-object-list.txt", "# image object\na.png 2\n")
    assert boxes_of(read_dataset(tmp_path)) == {"a.png": [PERSON]}


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    with pytest.raises(BadFile, match="announces 2 objects but has boxes for 1"):
        read_dataset(write(tmp_path / "a.txt", annotation("a.png", 0, PERSON, count=2)))
