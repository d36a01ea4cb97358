"""Graphs that answer in each maker's layout with one car and one person, and our own export."""

import json

import numpy as np
import onnx
import pytest
from clips import write_video
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from street import street

from seewhy import PeopleDetector, SeewhyError
from seewhy.boxes.geometry import iou

SIDE = 128
CELLS = 16 * 16 + 8 * 8 + 4 * 4
PHOTO = Image.new("RGB", (256, 128))
BOXES = np.array([[40, 20, 80, 110], [120, 50, 220, 110]])  # in the photo
NAMES = {"names": "{0: 'person', 1: 'car'}"}


def corners(fit):
    scale, top = {"centred": (0.5, 32), "top left": (0.5, 0), "stretched": ([0.5, 1] * 2, 0)}[fit]
    return BOXES * scale + [0, top] * 2


def middles(fit):
    boxes = corners(fit)
    return np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])


def scores(count, classes):
    return 0.9 * np.eye(count)[list(classes)]


def table(rows, *columns):
    found = np.column_stack(columns)
    return np.pad(found, [(0, rows - 2), (0, 0)])


def yolox_offsets():
    """As seen from the first two cells, whose stride is 8."""
    boxes = middles("top left") / 8
    return np.hstack([boxes[:, :2] - [(0, 0), (1, 0)], np.log(boxes[:, 2:])])


LAYOUTS = {
    "Ultralytics": ({"output0": table(CELLS, middles("centred"), scores(2, (0, 1))).T}, NAMES),
    "Ultralytics with NMS": ({"output0": table(300, corners("centred"), [0.9] * 2, [0, 1])}, NAMES),
    "transposed": ({"out": table(CELLS, middles("centred"), scores(2, (0, 1)))}, NAMES),
    "transposed, without names": ({"out": table(CELLS, middles("centred"), scores(80, (0, 2)))}, {}),
    "in shares": ({"out": table(CELLS, middles("centred") / SIDE, scores(2, (0, 1))).T}, NAMES),
    "transposed, in shares": ({"out": table(CELLS, middles("centred") / SIDE, scores(80, (0, 2)))}, {}),
    "YOLOv5 in shares": (
        {"out": table(3 * CELLS, middles("centred") / SIDE, [1, 1], scores(2, (0, 1)))},
        NAMES,
    ),
    "YOLO-NAS's batch format": (
        {
            "graph2_num_predictions": [2],
            "graph2_pred_boxes": np.vstack([corners("centred"), (0, 40, 50, 90)]),
            "graph2_pred_scores": np.full(3, 0.9),
            "graph2_pred_classes": [0, 2, 0],
        },
        {},
    ),
    "RF-DETR with names and a spare logit": (
        {"dets": middles("stretched") / SIDE, "labels": 14 * scores(3, (1, 0)) - [10, 10, -5]},
        {"rfdetr_inference": json.dumps({"class_id_to_name": {0: "car", 1: "person"}, "class_names": []})},
    ),
    "YOLOv5": ({"output0": table(3 * CELLS, middles("centred"), [1, 1], scores(2, (0, 1)))}, NAMES),
    "YOLOX": ({"output": table(CELLS, middles("top left"), [1, 1], scores(80, (0, 2)))}, {}),
    "YOLOX undecoded": ({"output": table(CELLS, yolox_offsets(), [1, 1], scores(80, (0, 2)))}, {}),
    "RT-DETR": ({"labels": np.array([0, 2]), "boxes": corners("stretched"), "scores": np.full(2, 0.9)}, {}),
    "RF-DETR": ({"dets": middles("stretched") / SIDE, "labels": 14 * scores(91, (1, 3)) - 10}, {}),
}


def write_model(path, outputs, metadata):
    tensors = {name: numpy_helper.from_array(np.float32(value)[None]) for name, value in outputs.items()}
    graph = helper.make_graph(
        [helper.make_node("Constant", [], [name], value=value) for name, value in tensors.items()],
        "detector",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, SIDE, SIDE])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, each.dims) for name, each in tensors.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def write_fussy_model(path, takes, right, wrong, pixel_type=TensorProto.FLOAT):
    """A network that gives `right` if its input's largest value is in the range `takes`, or else `wrong`."""
    constants = {"low": takes[0], "high": takes[1], "right": right, "wrong": wrong}
    nodes = [
        helper.make_node("Cast", ["images"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("ReduceMax", ["floats"], ["largest"], keepdims=0),
        helper.make_node("Greater", ["largest", "low"], ["above"]),
        helper.make_node("Less", ["largest", "high"], ["below"]),
        helper.make_node("And", ["above", "below"], ["fits"]),
        helper.make_node("Where", ["fits", "right", "wrong"], ["output"]),
    ]
    graph = helper.make_graph(
        nodes,
        "detector",
        [helper.make_tensor_value_info("images", pixel_type, [1, 3, SIDE, SIDE])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, np.shape(right))],
        [numpy_helper.from_array(np.array(value, np.float32), name) for name, value in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


@pytest.mark.parametrize(
    ("takes", "in_wrong_levels"),
    [((100, 256), 0), ((-3, 3), 0), ((-3, 3), 0.8)],
    ids=["new", "silent", "noisy"],
)
def test_a_yolox_gets_the_levels_that_it_wants(tmp_path, takes, in_wrong_levels):
    right = table(CELLS, yolox_offsets(), [1, 0], [0.9, 0.9])[None]
    wrong = right.copy()
    wrong[..., 4:] = in_wrong_levels
    detector = PeopleDetector.load(write_fussy_model(tmp_path / "m.onnx", takes, right, wrong))
    for _ in range(2):
        assert detector.detect(PHOTO).xyxy == pytest.approx(BOXES[:1], abs=0.1)


@pytest.mark.parametrize("count", [0, 1, 2])
@pytest.mark.parametrize("maker", ["YOLO-NAS", "YOLOv7"])
def test_a_flat_table_without_a_batch_axis_is_read(tmp_path, maker, count):
    if maker == "YOLO-NAS":
        rows = np.column_stack([[0, 0], corners("centred"), [0.9, 0.8], [0, 2]])[:count]
        path = write_fussy_model(tmp_path / "m.onnx", (100, 256), rows, 0, TensorProto.UINT8)
    else:
        rows = np.column_stack([[0, 0], corners("centred"), [0, 2], [0.9, 0.8]])[:count]
        path = write_fussy_model(tmp_path / "m.onnx", (0, 1), rows, 0)
    found = PeopleDetector.load(path, classes=["person", "car"]).detect(PHOTO)
    assert found.xyxy == pytest.approx(BOXES[:count], abs=0.1)
    assert list(found.class_name) == ["person", "car"][:count]


@pytest.mark.parametrize("used", [0, 1])
def test_an_rf_detr_with_two_logits_and_no_names_has_one_class(tmp_path, used):
    outputs = {"dets": middles("stretched")[:1] / SIDE, "labels": 14 * scores(2, [used]) - 10}
    found = PeopleDetector.load(write_model(tmp_path / "m.onnx", outputs, {})).detect(PHOTO)
    assert found.xyxy == pytest.approx(BOXES[:1], abs=0.1)


@pytest.mark.parametrize(
    ("scores", "message", "tracked"),
    [([-1], "all are given 1", 1), ([0], "all are given 1", 1), ([0.1, 0.2], "best score is 0.2", 0)],
)
def test_saved_boxes_below_the_threshold_are_tracked_or_explained(tmp_path, cli, scores, message, tracked):
    video = write_video(tmp_path / "a.mp4", [np.asarray(PHOTO)] * 20)
    rows = [f"{n + 1},-1,{20 + 5 * n},20,40,90,{scores[n % len(scores)]},-1,-1,-1" for n in range(20)]
    (tmp_path / "det.txt").write_text("\n".join(rows))
    done = cli("people", "track", video, "--detections", tmp_path / "det.txt")
    assert message in done.err
    assert len(json.loads(done.out.splitlines()[-1])["boxes"]) == tracked


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_boxes_in_the_photos_pixels(tmp_path, layout):
    path = write_model(tmp_path / "m.onnx", *LAYOUTS[layout])
    assert PeopleDetector.load(path).detect(PHOTO).xyxy == pytest.approx(BOXES[:1], abs=0.1)
    cars = PeopleDetector.load(path, classes=["Car"]).detect(PHOTO)
    assert (cars.xyxy, list(cars.class_name)) == (pytest.approx(BOXES[1:], abs=0.1), ["car"])


def test_what_cannot_be_run_is_named(tmp_path):
    with pytest.raises(SeewhyError, match="gives output 1×7×3, which is no known layout"):
        PeopleDetector.load(write_model(tmp_path / "odd.onnx", {"output": np.zeros((7, 3))}, {}))
    with pytest.raises(SeewhyError, match="car, person"):
        PeopleDetector.load(write_model(tmp_path / "m.onnx", *LAYOUTS["Ultralytics"]), classes=["dog"])
    (tmp_path / "text.onnx").write_text("<html>")
    with pytest.raises(SeewhyError, match="cannot be run as an ONNX model"):
        PeopleDetector.load(tmp_path / "text.onnx")


def test_tracks_events_and_labels_keep_their_classes(tmp_path, cli):
    model = (
        "-m",
        write_model(tmp_path / "m.onnx", *LAYOUTS["Ultralytics"]),
        "--class",
        "car",
        "--class",
        "person",
    )
    video = write_video(tmp_path / "a.mp4", [np.asarray(PHOTO)] * 12)
    events = tmp_path / "events"
    done = cli("people", "track", video, *model, "--zone", "0,.5 1,.5 1,1 0,1", "--events", events)
    assert sorted(json.loads(done.out.splitlines()[-1])["classes"]) == ["car", "person"]
    assert {json.loads(line)["class"] for line in events.read_text().splitlines()} == {"car", "person"}

    PHOTO.save(tmp_path / "a.png")
    assert (
        cli("people", "detect", tmp_path / "a.png", *model, "--format", "yolo", "-o", tmp_path / "out").code
        == 0
    )
    rows = np.loadtxt(next((tmp_path / "out").rglob("a.txt")))
    assert sorted(rows[:, 1]) == pytest.approx([60 / 256, 170 / 256], abs=1e-3)
    assert set(rows[:, 0]) == {0, 1}


def test_an_export_finds_what_the_model_finds(tmp_path, cli):
    picture, _ = street((20, 40, 150), (200, 90, 110), size=(320, 256))
    assert cli("people", "export", "-o", tmp_path / "fast.onnx", "--size", "320x256").code == 0
    ours, exported = (PeopleDetector.load(each).detect(picture) for each in ("fast", tmp_path / "fast.onnx"))
    assert len(ours) == len(exported) == 2
    assert iou(ours.xyxy, exported.xyxy).max(axis=1).min() > 0.85


@pytest.mark.slow
def test_detr_finds_people_and_other_things():
    from skimage import data

    assert len(PeopleDetector.load("detr").detect(data.astronaut())) == 1
    assert list(PeopleDetector.load("detr", classes=["cat", "person"]).detect(data.chelsea()).class_name) == [
        "cat"
    ]


@pytest.mark.slow
def test_detr_looks_closely_at_a_megapixel_and_finds_the_same(monkeypatch):
    from skimage import data

    from seewhy.media.frames import StillFrame
    from seewhy.people.detectors import detr

    areas = []
    positions = detr._positions
    monkeypatch.setattr(
        detr, "_positions", lambda *cells: areas.append(np.prod(cells) * 32**2) or positions(*cells)
    )
    frame = StillFrame(Image.fromarray(data.chelsea()))
    usual = detr.Detr(["cat"])
    found, closely = (each.find(frame, 0.9, 50) for each in (usual, usual.for_labelling()))
    assert areas == pytest.approx([0.37e6, 1.07e6], rel=0.05)
    assert closely.xyxy == pytest.approx(found.xyxy, abs=40)
