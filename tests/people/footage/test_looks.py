"""A tracker looks a few times a second, and predicts the boxes between."""

import math

import numpy as np
import pytest
from clips import write_video
from walkers import RED, box, picture

from seewhy import Detections, PeopleDetector, SeewhyError, Tracker
from seewhy.people.detectors.base import Detector
from seewhy.people.footage.pipeline import DetectionSettings, detect_for_tracking
from seewhy.people.footage.sources import find_video
from seewhy.people.tracking import identities

RATE = 25
STEP = 2
FRAMES = 99


class Watcher(Detector):
    """Knows where the walker is in each frame."""

    threshold = 0.5

    def __init__(self):
        self.seen = []

    def find(self, frame, threshold, min_height):
        self.seen.append(frame.index)
        return Detections([box(40 + STEP * frame.index)], [0.9])


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("looks") / "walk.mp4"
    write_video(path, [picture([(RED, box(40 + STEP * n))]) for n in range(FRAMES)], RATE)
    return path


@pytest.mark.parametrize("hindsight", [True, False])
def test_every_frame_has_its_box_from_five_looks_a_second(video, hindsight):
    watcher = Watcher()
    results = list(PeopleDetector(watcher).track(video, lines="gate=0.5,1 0.5,0", hindsight=hindsight))
    assert watcher.seen == list(range(0, FRAMES, 5))
    assert [result.frame for result in results] == list(range(FRAMES))
    for result in results[0 if hindsight else RATE :]:
        np.testing.assert_allclose(result.detections.xyxy, [box(40 + STEP * result.frame)], atol=1)
    (crossing,) = (event for result in results for event in result.events)
    assert crossing["frame"] == pytest.approx((160 - 40) / STEP, abs=1)


def test_the_looks_can_be_chosen(video):
    watcher = Watcher()
    list(PeopleDetector(watcher).track(video, looks=math.inf))
    assert len(watcher.seen) > 0.7 * FRAMES  # all in which enough has changed
    with pytest.raises(SeewhyError, match="looks is 0"):
        PeopleDetector(watcher).track(video, looks=0)


def test_blurring_looks_at_every_frame(video, cli, monkeypatch, tmp_path):
    watcher = Watcher()
    monkeypatch.setattr("seewhy.cli.people.track.choose_detector", lambda *_: watcher)
    cli("people", "track", video, "--blur", "--draw", tmp_path)
    assert len(watcher.seen) > 0.7 * FRAMES  # all in which enough has changed


@pytest.mark.parametrize("batch", [1.1, 1.15, 1.2, 1.25])
def test_someone_is_told_gone_wherever_a_batch_of_hindsight_ends(video, monkeypatch, batch):
    monkeypatch.setattr(identities, "_BATCH_SECONDS", batch)
    monkeypatch.setattr(identities, "LONGEST_GAP", 0.3)
    watcher = Watcher()
    find = Watcher().find
    for last in (20, 25, 30, 35):
        watcher.find = lambda frame, *_, last=last: find(frame, 0, 0)[: int(frame.index <= last)]
        tracker = Tracker(threshold=watcher.threshold)
        frames = detect_for_tracking(find_video(video, 0), DetectionSettings(watcher), tracker.weakest)
        *results, _gap = tracker.follow(frames, hindsight=True)
        assert [(each.frame, each.gone) for each in results if each.gone] == [(last + 4, (1,))]
