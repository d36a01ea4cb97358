"""The int8 graphs against the PyTorch network that they were exported from."""

import numpy as np
import pytest
import torch
from street import street

from seewhy.boxes.geometry import iou
from seewhy.media.frames import StillFrame
from seewhy.people.detectors.base import Region
from seewhy.people.network.architecture import Architecture
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.network.windows import cut_windows
from seewhy.people.training.network import SwitchableDeepNetwork, moved
from seewhy.people.training.weights import export, restore

PICTURE, _ = street((20, 40, 150), (150, 90, 100), size=(256, 256))
BOXES = np.array([[20, 50, 115, 200], [150, 97, 215, 197], [100, 10, 130, 80], [200, 160, 256, 256]], "f")


def floats(pixels):
    return torch.tensor(np.asarray(pixels)).permute(0, 3, 1, 2).float()


def windows(shape):
    return cut_windows(PICTURE, BOXES, shape.window)


CROPS = floats([PICTURE])


@pytest.mark.parametrize("name", ["fast", "accurate"])
@torch.no_grad()
def test_shipped_graphs_agree_with_pytorch(name):
    model = PeopleModel.load(name)
    network = Network(model)
    twin = restore(model)
    proposals = twin.propose(CROPS)
    boxes, logits = network.propose(PICTURE, min_height=model.architecture.shortest)
    assert logits[0, 0] == pytest.approx(float(proposals.logits.max()), abs=0.2)
    assert (
        proposals.boxes[0, proposals.logits[0, :, 0] > logits[0, 0] - 1] - torch.tensor(boxes[0])
    ).abs().amax(1).min() < 5

    slopes, offsets = model.arrays["calibration"][1:].T
    expected = (
        twin.score_windows(twin.features(floats(windows(twin.shape)))[0]).shares[..., 0].numpy() * slopes
        + offsets
    )
    np.testing.assert_allclose(
        network.rescore(PICTURE, BOXES, np.zeros((4, 1))).shares[:, 1:], expected, atol=0.2
    )


@torch.no_grad()
def random_twin(mask_steps=1):
    torch.manual_seed(0)
    twin = SwitchableDeepNetwork(Architecture(widths=(8,) * 4, inner_widths=(4,) * 4, mask_steps=mask_steps))
    twin.layers.outputs["window.output"].weight.zero_()  # so that int8 cannot blur the features
    twin.layers.outputs["window.output"].bias.normal_()
    for parameter in twin.parts.parameters():
        parameter.normal_(0, 0.15)
    return twin, export(twin, [(CROPS, floats(windows(twin.shape)))])


@pytest.mark.parametrize("mask_steps", [0, 1, 2])
@torch.no_grad()
def test_switchable_layers_agree_with_pytorch(mask_steps):
    twin, model = random_twin(mask_steps)
    inside = Network(model).activations(windows(twin.shape))
    verdicts = twin.score_windows(twin.features(floats(windows(twin.shape)))[0])
    np.testing.assert_allclose(inside["shares"], verdicts.shares, atol=1e-3)
    for part, field in zip(twin.parts, verdicts.fields, strict=True):
        np.testing.assert_allclose(inside[f"{part}.switch"], field.switch, atol=1e-3)
        if mask_steps:
            np.testing.assert_allclose(inside[f"{part}.mask"], field.mask, atol=1e-4)
    refined = Network(model).rescore(PICTURE, BOXES, np.zeros((4, 1))).xyxy
    np.testing.assert_allclose(refined, moved(torch.tensor(BOXES), verdicts.moves).clamp(0, 256), atol=0.01)
    assert np.abs(refined - BOXES).max() > 1


def test_boxes_that_the_second_stage_moves_onto_each_other_become_one(monkeypatch):
    network = Network(random_twin()[1])
    pair = np.array([[20, 50, 80, 200], [38, 50, 98, 200]], "f")
    monkeypatch.setattr(
        network, "propose", lambda *_: (np.vstack([pair, BOXES[1]]), np.array([[1.0], [2], [0]]))
    )
    np.testing.assert_array_equal(network.scored_boxes(PICTURE, 50).proposed, [pair[1], BOXES[1]])


def test_only_the_region_is_searched_and_boxes_are_in_the_whole_picture():
    network = Network(PeopleModel.load("fast"))
    regions = [Region((0, 0, *PICTURE.size), 50), Region((128, 40, 256, 256), 50)]
    whole, right = network.find_in(StillFrame(PICTURE), 0.5, regions)
    assert (len(whole), len(right)) == (2, 1)
    assert iou(right.xyxy, whole.xyxy).max() > 0.8


def test_a_stored_model_is_restored_without_loss():
    model = PeopleModel.load("fast")
    again = export(restore(model), [(CROPS, floats(windows(model.architecture)))])
    for name, array in again.arrays.items():
        if not name.endswith((".range", "calibration")):
            np.testing.assert_allclose(array, model.arrays[name], rtol=1e-5, err_msg=name)
