import itertools
import math

import numpy as np
import pytest
from street import street

from seewhy.media.frames import StillFrame
from seewhy.people.detectors.base import Region
from seewhy.people.network import proposer
from seewhy.people.network.architecture import TALLEST
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.proposer import _spans, merge, passes
from seewhy.people.network.running import Network


@pytest.mark.parametrize("height", [1, 480, 1080, 9000])
def test_passes_cover_every_height_without_a_gap(height):
    found = list(passes(height, 0.8, 40))
    assert (found[0][:2], found[-1][2]) == ((0.8, 40), math.inf)
    assert all(later[1] < earlier[2] for earlier, later in itertools.pairwise(found))
    assert height * found[-1][0] <= 1.1 * TALLEST


@pytest.mark.parametrize("length", [1, 1088, 1089, 1888, 1889, 12_000])
def test_each_pixel_has_one_tile_that_sees_a_whole_person_round_it(length):
    owners = np.zeros(length, int)
    for start, stop, low, high in _spans(length):
        own = np.flatnonzero((np.arange(length) >= low) & (np.arange(length) < high))
        owners[own] += 1
        assert start <= max(0, own[0] - TALLEST / 2)
        assert stop >= min(length, own[-1] + TALLEST / 2)
    assert (owners == 1).all()


def test_merge_averages_near_boxes_drops_loose_ones_and_keeps_neighbours():
    boxes = np.array([[0, 0, 40, 100], [2, 0, 42, 100], [12, 0, 52, 100], [30, 0, 70, 100]], float)
    merged, kept = merge(boxes, np.array([1.0, 1.0, 0.5, -1.0]), 0.5)
    assert merged.tolist() == [[1, 0, 41, 100], [30, 0, 70, 100]]
    assert kept.tolist() == [0, 3]


def test_a_crowd_is_kept_whole_or_with_a_warning(monkeypatch, caplog):
    corners = 50.0 * np.array(list(np.ndindex(50, 30)))
    crowd = np.hstack([corners, corners + 40]), np.zeros(1500), 0.5
    assert (len(merge(*crowd)[0]), caplog.text) == (1500, "")
    monkeypatch.setattr(proposer, "_MOST_BOXES", 100)
    assert len(merge(*crowd)[0]) == 100
    assert "over 100 candidates" in caplog.text


def test_regions_that_are_run_together_give_what_each_gives_alone():
    network = Network(PeopleModel.load("fast"))
    frame = StillFrame(street((20, 40, 100), (150, 90, 100), (280, 20, 200), size=(400, 256))[0])
    boxes = (0, 20, 120, 160), (130, 70, 240, 210), (0, 0, 400, 256), (0, 200, 40, 256)
    regions = [Region(box, 50) for box in boxes]
    together = network.find_in(frame, 0.5, regions)
    assert [len(found) for found in together] == [1, 1, 3, 0]
    for region, found in zip(regions, together, strict=True):
        np.testing.assert_allclose(found.xyxy, network.find_in(frame, 0.5, [region])[0].xyxy, atol=1e-3)
