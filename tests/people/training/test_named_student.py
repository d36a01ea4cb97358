"""`train --footage --class`: a teacher that knows two shapes by their colours teaches a new network."""

import json
import threading

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from seewhy import PeopleDetector, SeewhyError, detector
from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import iou
from seewhy.cli.people import train
from seewhy.media.frames import StillFrame
from seewhy.people.detectors.base import Detector
from seewhy.people.network.architecture import Architecture
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.training import pipeline, student
from seewhy.people.training.crops import Crops, CropSettings
from seewhy.people.training.examples import Example, TrainingData, split
from seewhy.people.training.learner import TrainingModule
from seewhy.people.training.network import SwitchableDeepNetwork
from seewhy.web import label_routes
from seewhy.web.access import Guard

pytestmark = pytest.mark.slow

RED, BLUE, GREEN, YELLOW = (220, 30, 30), (30, 30, 220), (30, 220, 30), (220, 220, 30)


def yard(seed):
    """Return a picture with a long, low bar, a disc and two other things, and the boxes of the first two."""
    random = np.random.default_rng(seed)
    picture = Image.fromarray(random.integers(100, 140, (200, 260, 3), np.uint8))
    pen = ImageDraw.Draw(picture)
    bar = np.array([10, 10, 110, 44]) + np.tile(random.integers(0, 50, 2), 2)
    disc = np.array([170, 10, 240, 80]) + np.tile(random.integers(0, 15, 2), 2)
    pen.rectangle(bar.tolist(), RED)
    pen.ellipse(disc.tolist(), BLUE)
    pen.polygon([(20, 190), (50, 130), (80, 190)], GREEN)
    pen.rectangle((180, 140, 230, 190), YELLOW)
    return picture, np.array([bar, disc], float)


class Colours(Detector):
    """It is sure of the bar and the disc, in doubt about the square, and rejects the triangle."""

    threshold = 0.5

    def __init__(self, classes):
        self.classes = tuple(classes)
        self.asked = 0

    def find(self, frame, threshold, min_height):
        self.asked += 1
        boxes = []
        for colour in (RED, BLUE, YELLOW, GREEN):
            rows, columns = np.nonzero(np.abs(frame.shown - np.array(colour)).max(axis=2) < 40)
            boxes.append([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        found = Detections(boxes, [0.9, 0.8, 0.3, 0.01], class_name=["bar", "disc", "bar", "bar"])
        return found[(found.confidence >= threshold) & np.isin(found.class_name, self.classes)]


@pytest.fixture
def footage(tmp_path):
    (tmp_path / "yard").mkdir()
    for seed in range(8):
        yard(seed)[0].save(tmp_path / f"yard/{seed}.png")
    return tmp_path / "yard"


@pytest.fixture(autouse=True)
def small_crops(monkeypatch):
    small = CropSettings(side=128, batch=4, camera_scale=0.5)
    monkeypatch.setattr(
        pipeline, "_crops_for", lambda data, plan, *_: Crops(data.datasets, small, 0, classes=plan.classes)
    )


@pytest.fixture
def teachers(monkeypatch):
    """The teachers that were loaded, by name."""
    loaded = {}

    def load(name, classes):
        return loaded.setdefault(name, Colours(classes))

    monkeypatch.setattr(train, "choose_detector", load)
    monkeypatch.setattr(detector, "choose_detector", load)
    return loaded


@pytest.fixture
def drafts(monkeypatch):
    """The data and the plan of each run, which ends where training would begin."""
    runs = []

    def stop(data, plan, _checkpoint):
        runs.append((data, plan))
        raise SeewhyError("no training")

    monkeypatch.setattr(student, "train", stop)
    return runs


def test_each_class_is_learned_as_its_own():
    examples = []
    for seed in range(8):
        picture, boxes = yard(seed)
        examples.append(Example(Annotated(str(seed), xyxy=boxes, class_name=["bar", "disc"]), picture))
    data = TrainingData([examples[:6]], negatives=[], background=[], held_out=examples[6:])
    plan = pipeline.TrainingPlan(1, classes=("disc", "bar"), steps=100, min_height=80)
    narrow = Architecture(
        widths=(16,) * 4,
        inner_widths=(16,) * 4,
        proposer_blocks=(1,) * 4,
        window_blocks=(1, 1),
        pyramid_width=16,
        heads=((16,),) * 3,
        window_head=(),
        channels=4,
        components=2,
    )
    torch.manual_seed(0)
    learner = TrainingModule(SwitchableDeepNetwork(narrow.for_classes(plan.classes)), pipeline._FROM_IMAGENET)
    network = Network(pipeline.train(data, plan, learner=learner).model)
    picture, boxes = yard(99)
    found = network.find(StillFrame(picture), 0, 80)
    for name, box in zip(("bar", "disc"), boxes, strict=True):
        best = found[found.class_name == name].xyxy[:1]
        assert iou(best, box[None]).max(initial=0) > 0.5


@pytest.mark.usefixtures("teachers")
def test_two_names_give_a_detector_of_both_that_is_as_thin_as_fast(footage, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "_PRUNING_BATCHES", 2)
    teacher = PeopleDetector.load("open", classes=["bar", "disc"])
    taught = teacher.train(footage=footage, steps=2, sheet=tmp_path / "sheet.png")
    taught.save(tmp_path / "m")
    fast = PeopleModel.load("fast").architecture
    assert PeopleModel.load(tmp_path / "m").architecture == fast.for_classes(["bar", "disc"])
    assert not any(origin.non_commercial for origin in PeopleModel.load(tmp_path / "m").origins)
    assert taught.trained_from["DETR (facebook/detr-resnet-50)"] == "Apache-2.0"
    assert (tmp_path / "sheet.png").exists()


@pytest.mark.parametrize("options", [[], ["--teacher", "detr"]])
def test_a_class_that_detr_lacks_never_gives_a_people_detector(cli, footage, teachers, drafts, options):
    cli("people", "train", "--footage", footage, "--class", "plank=bar", *options, "-o", footage.parent / "m")
    ((data, plan),) = drafts
    assert (list(teachers), plan.classes, plan.start, plan.thin) == (["open"], ("plank",), None, True)
    truth = data.datasets[0][0].truth
    assert list(truth.class_name) == ["plank"]
    assert truth.ignore[0] == pytest.approx([180, 140, 231, 191], abs=2)
    assert truth.others[0] == pytest.approx([20, 130, 81, 191], abs=4)


@pytest.mark.usefixtures("teachers")
@pytest.mark.parametrize(
    ("side", "options", "min_height"), [(260, [], 50), (104, [], 35), (104, ["--min-height", 60], 60)]
)
def test_a_new_model_looks_for_things_as_small_as_its_labels(cli, footage, drafts, side, options, min_height):
    for photo in footage.iterdir():
        Image.open(photo).resize((side, side * 200 // 260), Image.Resampling.NEAREST).save(photo)
    classes = ["--class", "bar", "--class", "disc"]
    cli("people", "train", "--footage", footage, *classes, *options, "-o", footage.parent / "m")
    ((_, plan),) = drafts
    assert plan.min_height == pytest.approx(min_height, abs=2)


@pytest.mark.parametrize(
    ("name", "side", "min_height"), [("bar", 60, 50), ("bar", 28, 35), ("bar", 8, 25), ("person", 28, 50)]
)
def test_so_does_one_of_a_data_set_within_bounds(cli, footage, monkeypatch, name, side, min_height):
    images = [{"id": n, "file_name": f"{n}.png", "width": 260, "height": 200} for n in range(8)]
    boxes = [{"id": n, "image_id": n, "category_id": 1, "bbox": [9, 9, side, side]} for n in range(8)]
    labels = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": name}]}
    (footage / "annotations.json").write_text(json.dumps(labels))

    def stop(_data, plan, _checkpoint):
        raise SeewhyError(f"from {plan.min_height:.0f} pixels")

    monkeypatch.setattr(pipeline, "train", stop)
    done = cli("people", "train", footage, "--class", name, "--from", "imagenet", "-o", footage.parent / "m")
    assert f"from {min_height} pixels" in done.err


@pytest.mark.usefixtures("teachers")
def test_the_teacher_of_a_new_model_looks_closely(cli, footage, drafts, monkeypatch):
    close = Colours(["bar"])
    monkeypatch.setattr(Colours, "for_labelling", lambda _: close)
    cli("people", "train", "--footage", footage, "--class", "bar", "-o", footage.parent / "m")
    assert (close.asked, len(drafts)) == (8, 1)


def test_the_same_command_learns_from_the_corrected_labels(cli, footage, teachers, drafts):
    command = ["people", "train", "--footage", footage, "--class", "bar", "-o", footage / "m"]
    cli(*command)
    (labels,) = footage.glob("m.labels-*/annotations.json")
    document = json.loads(labels.read_text())
    document["annotations"][0]["category_id"] = 2
    labels.write_text(json.dumps(document))
    cli(*command)
    first, second = (data.datasets[0][0].truth for data, _ in drafts)
    assert (len(first.xyxy), len(first.others), len(second.xyxy), len(second.others)) == (1, 1, 0, 2)
    assert teachers["open"].asked == 8

    cli(*command, "--class", "disc")
    assert len(read_dataset(labels, ["bar"])[0].xyxy) == 0


@pytest.mark.usefixtures("teachers")
def test_the_verdicts_of_the_page_are_learned(cli, footage, drafts, tmp_path, monkeypatch):
    def review(draft, **_):
        saved = threading.Event()
        page = label_routes.create_app(draft, Guard("sesame"), saved).test_client()
        assert page.get("/api/boxes").status_code == 403
        boxes = page.get("/api/boxes?token=sesame").json
        assert (boxes["classes"], boxes["verdicts"][:4]) == (["bar", "disc"], [0, 1, 2, 3])
        assert page.get("/boxes/0").mimetype == "image/jpeg"
        verdicts = [3, 2, 1, 3, *boxes["verdicts"][4:]]
        for wrong in (verdicts[1:], [9, *verdicts[1:]], {}):
            assert page.post("/api/verdicts", json=wrong).status_code == 400
        assert [page.post("/api/verdicts", json=verdicts).status_code for _ in range(2)] == [200, 409]
        assert saved.is_set()

    monkeypatch.setattr(label_routes, "review_labels", review)
    classes = ["--class", "bar", "--class", "disc"]
    done = cli("people", "train", "--footage", footage, *classes, "--review", "-o", tmp_path / "m")
    assert "no training" in done.err
    ((data, _),) = drafts
    truth = data.datasets[0][0].truth
    _, (bar, disc) = yard(0)
    assert list(truth.class_name) == ["disc"]
    assert truth.xyxy[0] == pytest.approx([180, 140, 231, 191], abs=2)
    assert truth.ignore[0] == pytest.approx(disc, abs=2)
    assert truth.others[0] == pytest.approx(bar, abs=2)


@pytest.mark.usefixtures("teachers")
def test_a_class_that_the_teacher_does_not_find_is_refused(cli, footage, tmp_path):
    done = cli(
        "people", "train", "--footage", footage, "--class", "bar", "--class", "owl", "-o", tmp_path / "m"
    )
    assert done.code == 2
    assert "--class owl: it is labelled in 0 of 8 pictures" in done.err
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(("pictures", "held_out"), [(12, 3), (48, 12), (100, 15), (5000, 150)])
def test_a_small_set_holds_out_a_quarter_for_the_threshold(pictures, held_out):
    assert len(split(range(pictures))[1]) == held_out
