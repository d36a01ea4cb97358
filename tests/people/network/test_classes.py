"""A model of several classes: its file, its graphs, its explanation and its exports."""

from dataclasses import replace

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from street import street

from seewhy import PeopleDetector, SeewhyError
from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.geometry import centred_to_xyxy, iou
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.origins import RESEARCH_DATA, UNRECORDED
from seewhy.people.network.running import Network
from seewhy.people.network.windows import cut_windows
from seewhy.people.training.examples import Example
from seewhy.people.training.gallery import with_gallery
from seewhy.people.training.weights import export, restore, with_classes

PICTURE, FIGURES = street((20, 40, 150), (200, 90, 110), size=(320, 256))
BOXES = np.array(FIGURES, "f")
CLASSES = ("wheelie bin", "<b>scarecrow")


def floats(pixels):
    return torch.tensor(np.asarray(pixels)).permute(0, 3, 1, 2).float()


@pytest.fixture(scope="module")
def twin():
    """The convolutions of `fast`, which now find people as their second class."""
    torch.manual_seed(0)
    network = with_classes(restore(PeopleModel.load("fast")), [CLASSES[0], "person"])
    network.shape = replace(network.shape, classes=CLASSES)
    torch.nn.init.zeros_(network.moves.weight)
    return network


@pytest.fixture(scope="module")
def model(twin, tmp_path_factory):
    model = export(twin, [(floats([PICTURE]), floats(cut_windows(PICTURE, BOXES, twin.shape.window)))])
    truth = Annotated("street", xyxy=BOXES, class_name=np.array([CLASSES[1]] * 2))
    model = with_gallery(replace(model, threshold=0.2, min_height=60), [Example(truth, PICTURE)])
    path = tmp_path_factory.mktemp("model") / "garden.seewhy"
    model.save(path)
    return path


def test_a_model_knows_its_classes_and_its_min_height(model):
    detector = PeopleDetector.load(model)
    found = detector.detect(PICTURE)
    assert detector.classes == CLASSES
    assert list(found.class_name) == [CLASSES[1]] * 2
    assert iou(found.xyxy, BOXES).max(axis=1).min() > 0.5
    np.testing.assert_array_equal(found.xyxy, detector.detect(PICTURE, min_height=60).xyxy)
    assert not np.array_equal(found.xyxy, detector.detect(PICTURE, min_height=50).xyxy)


def test_some_of_its_classes_can_be_asked_for_and_no_others(model):
    assert len(PeopleDetector.load(model, "Wheelie Bin").detect(PICTURE)) == 0
    assert len(PeopleDetector.load(model, CLASSES[1]).detect(PICTURE)) == 2
    with pytest.raises(SeewhyError, match="finds only <b>scarecrow, wheelie bin"):
        PeopleDetector.load(model, "person")


@torch.no_grad()
def test_each_label_unit_of_the_graph_agrees_with_pytorch(twin, model):
    windows = cut_windows(PICTURE, BOXES, twin.shape.window)
    expected = twin.score_windows(twin.features(floats(windows))[0]).shares
    assert expected.shape == (2, 5, 2)
    shares = Network(PeopleModel.load(model)).activations(windows)["shares"]
    np.testing.assert_allclose(shares, expected, atol=0.02)


def test_a_thing_is_measured_by_its_longer_side(twin):
    long_and_low = np.array([[0, 0, 90, 20]])
    assert twin.shape.sizes(long_and_low) == 90
    assert PeopleModel.load("fast").architecture.sizes(long_and_low) == 20


def test_the_explanation_names_the_classes_and_no_person(model, cli, tmp_path):
    PICTURE.save(tmp_path / "a.png")
    assert cli("people", "explain", tmp_path / "a.png", "-m", model, "-o", tmp_path / "why.html").code == 0
    page = (tmp_path / "why.html").read_text()
    assert "is taken for “&lt;b&gt;scarecrow”" in page
    assert "The components of each class" in page
    assert not any(word in page for word in (" person", " people", "shoulders", "<b>scarecrow"))


@pytest.mark.parametrize("layout", ["nms", "yolo"])
def test_both_exports_give_the_classes_in_onnx_runtime_and_in_opencv(model, cli, tmp_path, layout):
    path = tmp_path / "garden.onnx"
    assert cli("people", "export", "-m", model, "--size", "320x256", "--layout", layout, "-o", path).code == 0
    pixels = floats([PICTURE]).numpy() / 255
    opencv = cv2.dnn.readNetFromONNX(path)
    opencv.setInput(pixels)
    ours = PeopleDetector.load(model).detect(PICTURE)
    for (table,) in (*onnxruntime.InferenceSession(path).run(None, {"images": pixels}), opencv.forward()):
        if layout == "nms":
            rows = table[table[:, 4] > 0.2]
            boxes, labels = rows[:, :4], rows[:, 5]
        else:
            rows = table.T[table[4:].max(axis=0) > 0.2]
            boxes, labels = centred_to_xyxy(rows[:, :4]), rows[:, 4:].argmax(axis=1)
        assert list(labels) == [1, 1]
        assert iou(ours.xyxy, boxes).max(axis=1).min() > 0.8
    assert list(PeopleDetector.load(path, CLASSES).detect(PICTURE).class_name) == [CLASSES[1]] * 2


@pytest.mark.parametrize("name", ["fast", "accurate"])
def test_the_shipped_models_are_known_to_come_from_research_data(name):
    origins = PeopleModel.load(name).origins
    assert RESEARCH_DATA in origins
    assert UNRECORDED not in origins


def test_a_command_says_once_that_its_weights_are_non_commercial(model, cli, tmp_path):
    PICTURE.save(tmp_path / "a.png")
    learning = cli("people", "train", "--background", tmp_path / "a.png", "-o", tmp_path / "taught")
    assert learning.err.count("non-commercial") == 1
    assert "--from imagenet" in cli("people", "detect", tmp_path / "a.png", "-m", tmp_path / "taught").err
    assert "non-commercial" not in cli("people", "detect", tmp_path / "a.png", "-m", model).err
