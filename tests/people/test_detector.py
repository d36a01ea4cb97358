import pickle

import numpy as np
import pytest
from PIL import Image
from street import street

from seewhy import PeopleDetector, SeewhyError
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.evaluation.scoring import evaluate
from seewhy.boxes.geometry import iou
from seewhy.people.network.model import SHIPPED, model_path


@pytest.fixture(scope="module")
def fast():
    return PeopleDetector.load()


@pytest.mark.parametrize("model", SHIPPED)
@pytest.mark.parametrize("height", [70, 200, 450, 1000])
def test_one_setting_finds_a_person_of_any_size_once(model, height):
    picture, boxes = street((150, 5, height), size=(1100, 1080))
    found = PeopleDetector.load(model).detect(picture, threshold=0.5)
    assert (iou(found.xyxy, np.array(boxes)) > 0.5).tolist() == [[True]]


def test_a_path_an_image_and_an_array_give_the_same(fast, tmp_path):
    picture, _ = street((20, 40, 150), (200, 90, 100))
    picture.save(tmp_path / "a.png")
    sources = (tmp_path / "a.png", str(tmp_path / "a.png"), picture, np.asarray(picture))
    first, *others = (fast.detect(source, 0.5) for source in sources)
    assert len(first) == 2
    assert 1 >= first.confidence[0] >= first.confidence[1]
    for other in [*others, pickle.loads(pickle.dumps(fast)).detect(picture, 0.5)]:
        np.testing.assert_array_equal(other.xyxy, first.xyxy)
        np.testing.assert_array_equal(other.confidence, first.confidence)


def test_people_along_a_panorama_are_each_found_once_across_its_tiles(fast):
    picture, boxes = street(*[(left, 50, 150) for left in range(100, 5800, 290)], size=(6000, 260))
    matches = iou(fast.detect(picture, 0.5).xyxy, np.array(boxes)) > 0.5
    assert matches.sum(0).tolist() == [1] * len(boxes)


def test_min_height_leaves_out_shorter_people(fast):
    picture, boxes = street((10, 10, 220), (230, 100, 80))
    assert iou(fast.detect(picture, 0.5, min_height=150).xyxy, np.array(boxes)).argmax(1).tolist() == [0]


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (640, 480)])
def test_a_blank_picture_has_nobody(fast, size):
    found = fast.detect(Image.new("RGB", size, "white"))
    assert (found.xyxy.shape, found.confidence.shape) == ((0, 4), (0,))


@pytest.mark.parametrize("setting", [{"threshold": 50}, {"min_height": 0}, {"min_height": float("nan")}])
def test_bad_settings_are_refused_by_name(fast, setting):
    with pytest.raises(SeewhyError, match=next(iter(setting))):
        fast.detect(Image.new("RGB", (64, 64)), **setting)


def test_an_unknown_model_names_the_shipped_ones():
    with pytest.raises(SeewhyError, match=r"quick: no such model.*fast, accurate"):
        PeopleDetector.load("quick")


def test_the_shipped_models_fit_in_30_megabytes():
    assert sum(model_path(name).stat().st_size for name in SHIPPED) < 30e6


@pytest.mark.parametrize("model", SHIPPED)
def test_miss_rate_on_inria(shared, model):
    truth = read_dataset(shared / "people/inria-test/with-ignore.json")
    detector = PeopleDetector.load(model)
    assert evaluate(truth, [detector.detect(each.path, 0.01) for each in truth]).miss_rate <= 0.04
