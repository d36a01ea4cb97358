"""Several classes in `convert` and `evaluate`, and COCO's AP against pycocotools."""

import json

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from seewhy import SeewhyError, evaluate_people
from seewhy.boxes.classes import parse_classes
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.detections import Detections

NAMES = ["car", "person", "van", "boat"]


def write_scenes(folder, seed):
    """Write labels with crowd regions and no boat, and detections that are shifted, misnamed or made up."""
    random = np.random.default_rng(seed)
    images = []
    annotations = []
    results = []
    for image in range(1, 16):
        images.append({"id": image, "file_name": f"{image:02}.png", "width": 400, "height": 400})
        for _ in range(random.integers(7)):
            box = np.array([*random.uniform(0, 200, 2), *random.uniform(10, 150, 2)]).round(2)
            category = int(random.integers(1, 4))
            place = {"image_id": image, "category_id": category, "bbox": box.tolist()}
            more = {"area": box[2] * box[3], "iscrowd": int(random.random() < 0.15)}
            annotations.append({"id": len(annotations) + 1, **place, **more})
            for _ in range(random.integers(4)):
                shifted = box + random.normal(0, 0.07, 4) * np.tile(box[2:], 2)
                guess = category if random.random() < 0.7 else int(random.integers(1, 5))
                score = round(random.random(), 4)
                results.append({**place, "category_id": guess, "bbox": shifted.tolist(), "score": score})
    categories = [{"id": number, "name": name} for number, name in enumerate(NAMES, 1)]
    document = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    (folder / "truth.json").write_text(json.dumps(document))
    (folder / "found.json").write_text(json.dumps(results))
    return folder / "truth.json", folder / "found.json"


@pytest.mark.parametrize("seed", range(4))
def test_ap_is_that_of_pycocotools_for_each_class_and_in_all(tmp_path, seed):
    truth, found = write_scenes(tmp_path, seed)
    labels = COCO(truth)
    theirs = COCOeval(labels, labels.loadRes(str(found)), "bbox")
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    ours = evaluate_people(truth, found, classes=NAMES)
    assert [ours.ap, ours.ap50, ours.ap75] == pytest.approx(theirs.stats[:3], abs=1e-9)
    by_class = theirs.eval["precision"][:, :, :3, 0, -1].mean(axis=(0, 1))
    assert list(ours.classes) == NAMES[:3]
    assert [each.ap for each in ours.classes.values()] == pytest.approx(by_class, abs=1e-9)


def test_the_tables_and_the_report_call_no_car_a_person(cli, tmp_path):
    truth, found = write_scenes(tmp_path, 0)
    report = tmp_path / "report.html"
    done = cli("people", "evaluate", truth, found, "--class", "car", "--class", "van", "--report", report)
    assert [line.split()[1] for line in done.out.splitlines()[-3:]] == ["car", "van", "all"]
    for text in (done.out, done.err, report.read_text()):
        assert " people" not in text
        assert " person" not in text


def test_joined_labels_are_one_class(tmp_path):
    truth, found = write_scenes(tmp_path, 0)
    apart = evaluate_people(truth, found, classes=["car", "van"])
    joined = evaluate_people(truth, found, classes="vehicle = Car, van")
    assert list(joined.classes) == ["vehicle"]
    assert joined.people == apart.people
    assert joined.ap50 != apart.ap50


def test_a_box_of_another_class_is_no_hit_in_python_either():
    found = Detections([[0, 0, 90, 20]], [0.9], class_name=["car"])
    assert evaluate_people([[[0, 0, 90, 20]]], [found], classes="car").ap == 1
    assert evaluate_people([[[0, 0, 90, 20]]], [found], classes="bus").ap == 0


@pytest.mark.parametrize("options", [["-o", "out.json"], ["-o", "labels", "--format", "yolo"]])
def test_convert_keeps_each_class(cli, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    truth, _ = write_scenes(tmp_path, 0)
    (tmp_path / "images").mkdir()
    for number in range(1, 16):
        Image.new("RGB", (400, 400)).save(f"images/{number:02}.png")
    classes = ["vehicle=car,van", "person"]
    done = cli("people", "convert", truth, "--class", classes[0], "--class", classes[1], *options)
    assert (done.code, "people" in done.err) == (0, False)
    converted = read_dataset(tmp_path / options[1], ["vehicle", "person"])
    for before, after in zip(read_dataset(truth, classes), converted, strict=True):
        for name in ("vehicle", "person"):
            np.testing.assert_allclose(after.of_class(name).xyxy, before.of_class(name).xyxy, atol=0.01)
    assert {name for picture in converted for name in picture.class_name} == {"vehicle", "person"}


def test_the_usual_words_for_a_person_are_one_class():
    assert parse_classes(["Pedestrian", "person", "Cat", "cat"]) == {
        "person": ["Pedestrian", "person"],
        "Cat": ["Cat", "cat"],
    }


@pytest.mark.parametrize(
    ("given", "cause"),
    [(["=car"], "lacks a name"), (["car="], "lacks a name"), (["a=car", "car"], "two classes")],
)
def test_a_senseless_class_is_refused(given, cause):
    with pytest.raises(SeewhyError, match=cause):
        parse_classes(given)
