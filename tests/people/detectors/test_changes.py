"""Looking only where the picture has changed must find what looking everywhere finds."""

import math
from pathlib import Path

import numpy as np
import pytest
from street import street

from seewhy import Detections, Tracker
from seewhy.boxes.geometry import iou
from seewhy.media.frames import Frame
from seewhy.people.background.movers import Movers
from seewhy.people.background.shift import camera_shift
from seewhy.people.detectors.base import Cost, Detector
from seewhy.people.detectors.changes import ChangesOnly
from seewhy.people.footage.pipeline import DetectionSettings, detect_for_tracking
from seewhy.people.footage.sources import Source
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network

SIZE = (640, 360)


class Counting(Network):
    full_looks = crops = 0

    def find(self, frame, threshold, min_height):
        self.full_looks += 1
        return super().find(frame, threshold, min_height)

    def find_in(self, frame, threshold, regions):
        self.crops += len(regions)
        return super().find_in(frame, threshold, regions)


def watch(pictures, rate=10, cost=Cost.AREA):
    """The boxes and the looks, after an opening in which the first picture stands."""
    first, *rest = pictures
    network = Counting(PeopleModel.load("fast"))
    found = []
    network.cost = cost
    movers = Movers(50)
    changes = ChangesOnly(network, network.threshold, network.threshold / 3, 50, movers)
    for n, picture in enumerate([first] * (2 * rate + 1) + rest):
        network.full_looks *= n != 2 * rate
        frame = Frame(n, n / rate, np.asarray(picture))
        movers.find(frame)
        fresh = changes.update(frame, is_opening=n <= rate)
        found.append(found[-1] if fresh is None else fresh)
        movers.learn(found[-1])
    return [each[each.confidence >= network.threshold].xyxy for each in found[2 * rate :]], network


def assert_found(found, scenes):
    for xyxy, (_, boxes) in zip(found, scenes, strict=True):
        assert len(xyxy) == len(boxes)
        assert (iou(np.reshape(boxes, (-1, 4)), xyxy).max(axis=1, initial=0) > 0.6).all()


def test_those_who_come_walk_and_go_are_found_in_crops():
    def people(n):
        return [(500, 150, 120), *[(40 + 9 * n, 100, 110)] * (2 <= n < 16)]

    scenes = [street(*people(n), size=SIZE, seed=n) for n in range(20)]
    found, network = watch(picture for picture, _ in scenes)
    assert_found(found, scenes)
    assert network.full_looks <= 1


def test_someone_who_stands_still_for_a_minute_stays_found_for_nothing():
    scenes = [street((300, 100, 150), size=SIZE, seed=n) for n in range(3)] * 20
    found, network = watch((picture for picture, _ in scenes), rate=1)
    assert_found(found, scenes)
    assert (network.full_looks, network.crops) == (4, 0)  # ever more seldom


def test_someone_who_is_there_when_the_light_comes_on_is_found_within_seconds():
    picture, boxes = street((300, 100, 150), size=SIZE)
    found, _ = watch([picture.point(lambda _: 0)] + [picture] * 6, rate=1)
    assert_found(found[-1:], [(picture, boxes)])


def test_a_finder_that_cannot_crop_gets_only_the_frames_that_changed():
    scenes = [street((300 + 20 * (n // 4), 100, 150), size=SIZE) for n in range(12)]
    found, network = watch((picture for picture, _ in scenes), cost=Cost.FRAMES)
    assert_found(found, scenes)
    assert (network.full_looks, network.crops) == (2, 0)


def test_a_change_of_light_costs_no_full_look_and_loses_nobody():
    scenes = [street((300 + 4 * n, 100, 150), size=SIZE) for n in range(6)]
    found, network = watch(p.point(lambda v, n=n: v * (1, 0.6)[n >= 3]) for n, (p, _) in enumerate(scenes))
    assert_found(found, scenes)
    assert network.full_looks == 0


@pytest.mark.parametrize(("fooled", "people"), [*(({look}, 0) for look in range(8)), (range(99), 1)])
def test_one_lucky_score_in_a_still_scene_makes_no_person(monkeypatch, fooled, people):
    class Flickering(Detector):
        threshold = 0.5
        looks = 0

        def find(self, *_):
            self.looks += 1
            return Detections([300, 100, 360, 250], [0.785])[: int(self.looks - 1 in fooled)]

    tracker = Tracker(threshold=0.5)
    pixels = np.asarray(street(size=SIZE)[0])
    source = Source("still", Path(), is_video=True)
    monkeypatch.setattr(Source, "frames", lambda *_: (Frame(n, n / 10, pixels) for n in range(120)))
    found = detect_for_tracking(source, DetectionSettings(Flickering(), looks=math.inf), tracker.weakest)
    *tracked, _gap = tracker.follow(found, hindsight=True)
    assert len({number for each in tracked for number in each.detections.tracker_id}) == people


@pytest.mark.parametrize("shift", [(0, 0), (14, -6), (-40, 20)])
def test_the_cameras_shift_is_that_of_the_scene_and_not_of_someone_large(shift):
    blocks = np.random.default_rng(0).integers(0, 256, (45, 80), np.uint8).repeat(8, 0).repeat(8, 1)
    earlier = blocks.copy()
    later = np.roll(blocks, shift, (1, 0))
    earlier[40:320, 200:360] = later[40:320, 230:390] = blocks[::-1][:280, :160]
    assert camera_shift(earlier, later).tolist() == list(shift)
