from pathlib import Path

import pytest
from labels import result

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.results import SavedDetections
from seewhy.boxes.evaluation.pairing import pair
from seewhy.boxes.evaluation.sequences import stride
from seewhy.runtime.errors import BadFile

SOURCE = Path("found.txt")


@pytest.mark.parametrize(
    ("truth", "found", "indices"),
    [
        ("a/1.jpg b/1.jpg", "b/1.jpg a/1.jpg", [1, 0]),
        ("a/1.jpg b/1.jpg", "/home/x/b/1.png", [1]),
        ("a/1.jpg b/1.jpg", "1.jpg c/1.jpg", [None, None]),
        ("1.jpg 2.jpg", "images/2.JPG 1.png", [1, 0]),
        ("1.jpg 1.png", "x/1.png x/1.jpg", [1, 0]),
        ("a/1.jpg", "b/1.jpg a/1.jpg", [None, 0]),
        ("1.jpg", "a/1.jpg b/1.jpg", [None, None]),
        ("caf\u00e9.jpg v1.2.jpg v1.3.jpg", "cafe\u0301.jpg v1.3", [0, 2]),
    ],
)
def test_by_path_then_by_a_unique_stem(truth, found, indices):
    assert (
        pair([Annotated(name) for name in truth.split()], [result(name) for name in found.split()], SOURCE)
        == indices
    )


def test_where_the_photo_lies_tells_it_from_its_mask():
    truth = [Annotated("1.png", Path("/set/images/1.png"))]
    assert pair(truth, [result("masks/1.png"), result("images/1.png")], SOURCE) == [None, 0]


def test_names_come_before_ids(caplog):
    truth = [Annotated("a.jpg", image_id=1), Annotated("b.jpg", image_id="2"), Annotated("000139.jpg")]
    found = [
        result("a.jpg", image_id=2),
        result("renamed.jpg", image_id=2),
        result("", image_id=139),
        result("x.jpg", image_id=1),
    ]
    assert pair(truth, found, SOURCE) == [0, 1, 2, None]
    assert "paired by id, as the truth has other names for them: 1" in caplog.text


def test_frames_of_videos():
    truth = [Annotated(name, Path("/set", name), frame) for name in ("a.mp4", "b.mp4") for frame in range(2)]
    found = [result("x/b.mp4", frame=1), result("a.mp4", frame=2), result("c.mp4", frame=0)]
    assert pair(truth, found, SOURCE) == [3, None, None]
    assert pair(truth[:2], [result("c.mp4", frame=0)], SOURCE) == [None]
    assert pair(truth[:2], [result("", frame=1)], SOURCE) == [1]
    assert pair(truth, [result("", frame=1)], Path("results/b.txt")) == [3]
    with pytest.raises(BadFile, match="which of the 2 videos"):
        pair(truth, [result("", frame=1)], SOURCE)


def test_frames_against_photos_that_were_cut_from_videos():
    caltech = [Annotated("set06_V000_I00029.jpg"), Annotated("set07_V000_I00029.jpg")]
    assert pair(caltech, [result("set07/V000", frame=29)], SOURCE) == [1]
    mot = [Annotated(f"MOT17-02/img1/{number:06}.jpg") for number in (1, 2)]
    assert (
        pair(mot, [result("MOT17-02", frame=1)], SOURCE)
        == pair(mot, [result("v.mp4", frame=1)], SOURCE)
        == [1]
    )


def test_bare_numbers_count_the_photos():
    truth = [Annotated("a.jpg", image_id=2), Annotated("b.jpg", image_id=1)]
    assert pair(truth, [result("", frame=1), result("", frame=2)], SOURCE) == [1, None]


@pytest.mark.parametrize(
    ("frames", "step"),
    [
        ([0, 5, 15], (5, 0)),
        ([0, 2, 4, 6, 10], (2, 0)),
        ([0, 2, 4], (1, 0)),
        ([0, 50], (1, 0)),
        ([0, 5, 10, 11], (1, 0)),
        ([7, 12, 22], (1, 0)),
        ([7, 12, 22, 27, 32, 37], (5, 2)),
    ],
)
def test_the_stride_is_believed_only_beyond_chance(frames, step):
    assert stride(SavedDetections(SOURCE, [result("", frame=frame) for frame in frames])) == step
