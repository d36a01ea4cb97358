"""Looking only where the picture has changed must find what looking everywhere finds."""

from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from street import street

from seewhy.media.video import Frame
from seewhy.people.boxes import Detections, iou
from seewhy.people.footage.motion import camera_shift, watching
from seewhy.people.footage.sighting import Sighting
from seewhy.people.footage.sources import Source
from seewhy.people.footage.tracking import tracking_with_hindsight
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Judged, Network

SIZE = (640, 360)


class Counting(Network):
    full_looks = crops = 0

    def judge(self, picture, min_height, within=None):
        self.full_looks, self.crops = self.full_looks + (within is None), self.crops + (within is not None)
        return super().judge(picture, min_height, within)


def watched(pictures, network, rate):
    source, threshold = Source("a", Path(), is_video=True), network.model.threshold
    frames = (Frame(n, n / rate, np.asarray(picture)) for n, picture in enumerate(pictures))
    sightings = (Sighting.of(source, f.index, f.time, f.size, Detections.empty(), f) for f in frames)
    return watching(sightings, network, threshold, threshold / 3, 50)


def watch(pictures, rate=10):
    """The boxes and the looks, after an opening in which the first picture stands."""
    (first, *rest), network = pictures, Counting(PeopleModel.load("fast"))
    sightings = watched([first] * (2 * rate + 1) + rest, network, rate)
    list(islice(sightings, 2 * rate))
    network.full_looks = 0
    found = [each.detections for each in sightings]
    return [each[each.confidence >= network.model.threshold].xyxy for each in found], network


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
    assert (network.full_looks, network.crops) == (12, 0)


def test_a_change_of_light_costs_a_full_look_and_loses_nobody():
    scenes = [street((300 + 4 * n, 100, 150), size=SIZE) for n in range(6)]
    found, network = watch(p.point(lambda v, n=n: v * (1, 0.6)[n >= 3]) for n, (p, _) in enumerate(scenes))
    assert_found(found, scenes)
    assert network.full_looks == 1


@pytest.mark.parametrize(("fooled", "people"), [*(({look}, 0) for look in range(8)), (range(99), 1)])
def test_one_lucky_score_in_a_still_scene_makes_no_person(fooled, people):
    class Flickering(Counting):
        def judge(self, *_):
            logit, self.full_looks = 1.3 if self.full_looks in fooled else -5, self.full_looks + 1
            return Judged(np.array([[300.0, 100, 360, 250]]), np.array([[logit]]))

    network = Flickering(PeopleModel.load("fast"))
    sightings = watched([street(size=SIZE)[0]] * 120, network, 10)
    tracked = tracking_with_hindsight(sightings, network.model.threshold)
    assert len({number for each in tracked for number in each.detections.tracker_id}) == people


@pytest.mark.parametrize("shift", [(0, 0), (14, -6), (-40, 20)])
def test_the_cameras_shift_is_that_of_the_scene_and_not_of_someone_large(shift):
    blocks = np.random.default_rng(0).integers(0, 256, (45, 80), np.uint8).repeat(8, 0).repeat(8, 1)
    earlier, later = blocks.copy(), np.roll(blocks, shift, (1, 0))
    earlier[40:320, 200:360] = later[40:320, 230:390] = blocks[::-1][:280, :160]
    assert camera_shift(earlier, later).tolist() == list(shift)
