import numpy as np
import pytest
import torch
from PIL import Image

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.people.network.architecture import Window
from seewhy.people.training import crops, occluders
from seewhy.people.training.batch import IGNORED, OCCLUDER, UNSURE, WANTED, Batch
from seewhy.people.training.candidates import sample_windows
from seewhy.people.training.crops import Crops, CropSettings
from seewhy.people.training.examples import Example
from seewhy.people.training.first_stage import is_ignored
from seewhy.people.training.network import Proposals

PICTURE = Image.new("RGB", (400, 300), "blue")
PICTURE.paste("red", (60, 80, 110, 200))
RED_PERSON = Example(Annotated("a", xyxy=[[60, 80, 110, 200]]), PICTURE)
GREEN = Example(Annotated("b"), Image.new("RGB", (200, 200), "lime"))


def test_boxes_follow_their_people_through_scaling_mirroring_and_the_mosaic(monkeypatch):
    monkeypatch.setattr(Crops, "_occlude", lambda *_: np.zeros((0, 4)))
    batch = Crops([[RED_PERSON]], CropSettings(side=256, batch=32), seed=0)[0]
    for pixels, _, boxes, kinds, _ in zip(*batch, strict=True):
        red = (pixels[..., 0] > 128).numpy()
        for x1, y1, x2, y2 in boxes[kinds == WANTED].round().int().tolist():
            assert red[y1 + 1 : y2 - 1, x1 + 1 : x2 - 1].all()
        for x1, y1, x2, y2 in boxes[kinds > 0].int().tolist():
            red[max(0, y1 - 1) : y2 + 2, max(0, x1 - 1) : x2 + 2] = False
        assert np.count_nonzero(red) < 10
    assert (batch.kinds == WANTED).sum() > 32


def test_photos_without_people_become_tiles(monkeypatch):
    monkeypatch.setattr(Crops, "_occlude", lambda *_: np.zeros((0, 4)))
    pixels = Crops([[RED_PERSON]], CropSettings(side=128, batch=64), 0, [GREEN])[0].pixels
    assert 0.05 < (pixels[..., 1] > 128).float().mean() < 0.3


def test_the_cells_that_count_as_covered_are_those_that_show_an_occluder(monkeypatch):
    monkeypatch.setattr(occluders, "_OCCLUDED_SHARE", 1)
    batch = Crops([[RED_PERSON]], CropSettings(side=192, batch=8, negative_share=0), 0, [GREEN])[0]
    torch.manual_seed(0)
    proposals = Proposals((batch.kinds == WANTED)[..., None] * 5.0, batch.boxes, None, None, [])
    found = sample_windows(proposals, batch, Window(), colours=0)
    green = torch.nn.functional.avg_pool2d(found.windows[:, 1], 8) / 255
    assert (batch.kinds == OCCLUDER).sum() > 8
    assert np.corrcoef(green.flatten(), found.cover.flatten())[0, 1] > 0.85


def test_ignore_regions_excuse_what_lies_in_them_and_unsure_people_only_themselves():
    regions = torch.tensor([[[0.0, 0, 100, 100], [200, 0, 300, 100]]])
    batch = Batch(None, None, regions, torch.tensor([[IGNORED, UNSURE]]), None)
    boxes = torch.tensor([[[10.0, 10, 20, 40], [210, 10, 220, 40], [205, 0, 290, 100], [90, 0, 150, 100]]])
    assert is_ignored(boxes, batch).tolist() == [[True, False, True, False]]


def test_a_hard_negative_is_framed_as_a_person_would_be_and_is_not_labelled(monkeypatch):
    monkeypatch.setattr(Crops, "_occlude", lambda *_: np.zeros((0, 4)))
    monkeypatch.setattr(crops, "_HARD_NEGATIVE_SHARE", 1)
    field = Image.new("RGB", (2000, 2000))
    field.paste("lime", (1700, 100, 1750, 200))
    hard_negative = crops.HardNegative(
        Example(Annotated("field"), field), np.array([1700, 100, 1750, 200]), 0.3
    )
    batch = Crops([[RED_PERSON]], CropSettings(side=128, batch=16), 0, hard_negatives=[hard_negative])[0]
    assert ((batch.pixels[..., 1] > 128).sum((1, 2)) > 200).all()
    assert not batch.kinds.any()


def test_a_rare_class_is_the_subject_of_as_many_tiles_as_a_common_one(monkeypatch):
    monkeypatch.setattr(crops, "_SUBJECT_SHARE", 1)
    boxes = [[30 * n, 0, 30 * n + 25, 25] for n in range(10)]
    shelf = Example(Annotated("shelf", xyxy=boxes, class_name=["jar"] + ["tin"] * 9), PICTURE)
    stream = Crops([[shelf]], CropSettings(side=128, batch=1), 0, classes=["jar", "tin"])
    random = np.random.default_rng(0)
    lefts = np.array([stream._draw_subject(random)[1][0] for _ in range(1000)])
    assert np.mean(lefts == 0) == pytest.approx(0.5, abs=0.05)


def test_a_picture_of_a_rare_class_is_drawn_more_often():
    pictures = [
        Example(Annotated(name, xyxy=[[0, 0, 30, 30]], class_name=[name]), PICTURE) for name in "abbbb"
    ]
    weights = crops._draw_weights(pictures)
    assert weights[0] / weights[1] == pytest.approx(np.sqrt((1 + 2.5) / (1 + 0.625)))


def test_a_rare_class_gets_its_part_of_the_windows():
    boxes = torch.tensor(
        [[30.0 * (n % 4), 30 * (n // 4), 30 * (n % 4) + 25, 30 * (n // 4) + 25] for n in range(10)]
    )
    boxes = boxes.expand(40, -1, -1)
    pixels = torch.zeros(40, 256, 256, 3, dtype=torch.uint8)
    labels = torch.tensor([1] + [0] * 9).expand(40, -1)
    batch = Batch(pixels[:, ::2, ::2], pixels, boxes, torch.full((40, 10), WANTED), labels)
    assert batch.class_shares()[0].tolist() == pytest.approx([1 / 9] + [1] * 9)
    torch.manual_seed(0)
    found = sample_windows(
        Proposals(torch.zeros(40, 10, 2), boxes, None, None, []), batch, Window(), colours=0
    )
    assert found.labels.float().mean() > 0.18  # it would be 0.1 by its boxes
