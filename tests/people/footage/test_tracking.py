import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from walkers import BLUE, GREEN, RED, SIZE, box, picture, write_walkers

from seewhy import PeopleDetector
from seewhy.media.video import Frame
from seewhy.people.boxes import Detections
from seewhy.people.footage import summary, tracking
from seewhy.people.footage.events import noticing, placing
from seewhy.people.footage.sighting import Sighting
from seewhy.people.footage.sources import Source
from seewhy.people.footage.zones import parse_lines, parse_zones

both_ways = pytest.mark.parametrize("hindsight", [True, False])


@pytest.fixture
def track(tmp_path):
    def run(frames, unseen=lambda frame, colour: False, shifts=None, **options):
        video, saved = write_walkers(tmp_path, frames, unseen, shifts)
        return list(PeopleDetector.load().track(video, detections=saved, **options))

    return run


def ids(result):
    """From left to right."""
    return result.detections.tracker_id[result.detections.xyxy[:, 0].argsort()].tolist()


def everyone(results):
    return {person for result in results for person in ids(result)}


@both_ways
def test_someone_who_is_hidden_for_two_seconds_keeps_their_id(track, hindsight):
    frames = [[(RED, box(40 + 4 * n))] for n in range(60)]
    results = track(frames, lambda frame, _: 20 <= frame < 40, hindsight=hindsight)
    assert everyone(results) == {1}
    assert results[30].detections.xyxy.tolist() == ([pytest.approx(box(160), abs=1)] if hindsight else [])


def test_colours_tell_who_leaves_a_meeting(track):
    """Both turn back while one hides the other, so motion alone would swap them."""
    away = [*range(80, 0, -4), *[0] * 15, *range(4, 84, 4)]
    frames = [[(RED, box(160 - step)), (BLUE, box(160 + step))] for step in away]
    results = track(frames, lambda frame, colour: colour == RED and away[frame] < 10)
    assert ids(results[0]) == ids(results[-1])
    assert len(everyone(results)) == 2


@both_ways
def test_someone_else_who_comes_to_the_same_place_is_counted(track, hindsight):
    frames = [[(RED, box(100))]] * 20 + [[]] * 20 + [[(GREEN, box(100))]] * 20
    assert everyone(track(frames, hindsight=hindsight)) == {1, 2}


@both_ways
def test_a_flicker_is_nobody(track, hindsight):
    frames = [[]] * 5 + [[(RED, box(100))]] * 2 + [[]] * 5
    assert everyone(track(frames, hindsight=hindsight)) == set()


@both_ways
@pytest.mark.parametrize(("first", "pace", "people"), [(20, 0, set()), (20, 2, {1}), (0, 0, {1})])
def test_a_doubtful_box_that_turns_up_without_moving_is_furniture(tmp_path, hindsight, first, pace, people):
    frames = [[(RED, box(100 + pace * n))] * (n >= first) for n in range(60)]
    video, saved = write_walkers(tmp_path, frames)
    lines = [json.loads(line) for line in saved.read_text().splitlines()]
    saved.write_text("".join(json.dumps(x | {"scores": [0.7] * len(x["boxes"])}) + "\n" for x in lines))
    assert everyone(PeopleDetector.load().track(video, detections=saved, hindsight=hindsight)) == people


@both_ways
def test_a_knock_to_the_camera_keeps_everyones_id(track, hindsight):
    """After the knock, the first of two look-alikes stands where the second did."""
    shifts = [0] * 15 + [48] * 15
    frames = [[(RED, box(100 + shift)), (RED, box(148 + shift))] for shift in shifts]
    results = track(frames, shifts=shifts, hindsight=hindsight)
    assert ids(results[14]) == ids(results[-1])
    assert sorted(results[15].detections.xyxy[:, 0]) == pytest.approx([136, 184], abs=1)


def test_ids_last_from_one_batch_of_hindsight_to_the_next(track, monkeypatch):
    frames = [[(RED, box(60)), *[(BLUE, box(120 + n % 100))] * (n % 200 < 100)] for n in range(320)]
    whole = track(frames, zones="0,0 1,0 1,1 0,1")
    monkeypatch.setattr(tracking, "_BATCH", 15)
    batched = track(frames, zones="0,0 1,0 1,1 0,1")
    assert [(ids(each), each.events) for each in batched] == [(ids(each), each.events) for each in whole]
    assert len(everyone(batched)) == 3


def sightings(frames):
    """Frames of a live source, each as its pixels and boxes."""
    source = Source("camera", Path(), is_video=True, live=object())
    for index, (pixels, boxes) in enumerate(frames):
        frame, found = Frame(index, index / 4, pixels), Detections(boxes, [0.9] * len(boxes))
        yield Sighting.of(source, index, frame.time, frame.size, found, frame)


def test_a_stream_that_changes_its_size_keeps_its_people_and_zones():
    small = picture([(RED, box(100))])
    large = small.repeat(2, 0).repeat(2, 1)
    frames = [(small, [box(100)])] * 8 + [(large, [np.multiply(box(100), 2)])] * 8
    placed = placing(sightings(frames), parse_zones("door=80,100 120,100 120,140 80,140"))
    results = list(noticing(tracking.tracking_live(placed, 0.35)))
    assert [event["event"] for each in results for event in each.events] == ["enter"]
    assert (ids(results[-1]), results[-1].occupancy) == ([1], {"door": 1})
    assert results[-1].detections.xyxy[0] == pytest.approx(np.multiply(box(100), 2), abs=1)


def test_memory_stays_flat_however_many_people_pass(monkeypatch):
    monkeypatch.setattr(summary, "KEPT", 5)
    walks = [[box(40 + 30 * step)] for step in range(8)]
    views = [[(picture([(colour, boxes[0])]), boxes) for boxes in walks] for colour in (RED, BLUE, GREEN)]
    frames = (frame for person in range(50) for frame in [*views[person % 3], *[(picture([]), [])] * 2])
    marks = parse_zones("0.3,0 0.7,0 0.7,1 0.3,1"), parse_lines("0.5,0 0.5,1")
    chain = noticing(tracking.tracking_live(placing(sightings(frames), *marks), 0.35))
    published, sizes = [], {}
    tracemalloc.start()
    try:
        for sighting in summary.summarising(chain, lambda whole: published.append(whole.people)):
            if sighting.frame in (199, 499):
                sizes[sighting.frame] = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert (len(published), published[-1]) == (3, 50)  # every minute, and at the end
    assert sizes[499] - sizes[199] < 50 * 1000  # one person's colours alone take 4 kB
    assert sighting.size == SIZE
