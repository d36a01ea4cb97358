"""The rate of looks follows the quickest thing in view."""

import pytest

from seewhy import Detections, Tracker
from seewhy.people.footage.pacing import LookSchedule
from seewhy.people.frames import BoxStatus, DetectedFrame

RATE = 30
SIZE = (640, 360)


def looked_at(class_name, speed, seconds):
    """The frames of something 60 pixels tall that comes in after a second, at `speed` heights a second."""
    schedule = LookSchedule(looks=5, threshold=0.5)
    found = Detections.empty()
    for index in range(round(seconds * RATE)):
        time = index / RATE
        status = BoxStatus.STALE
        if time >= schedule.due:
            x = 20 + 60 * speed * (time - 1)
            found = Detections([[x, 200, x + 60, 260]], [0.8], class_name=[class_name])[: int(20 <= x < 570)]
            schedule.add(time, found)
            status = BoxStatus.FRESH
        yield DetectedFrame("", index, time, found, size=SIZE, status=status)


@pytest.mark.parametrize(
    ("class_name", "speed", "looks"), [("person", 1, 5), ("dog", 1, 5), ("person", 3, 8), ("car", 5, 10)]
)
def test_only_what_outruns_a_walker_gets_more_looks(class_name, speed, looks):
    frames = list(looked_at(class_name, speed, 2.5))[-RATE:]
    assert sum(frame.status is BoxStatus.FRESH for frame in frames) == pytest.approx(looks, rel=0.19)


@pytest.mark.parametrize("hindsight", [True, False])
def test_a_car_at_50_km_an_hour_is_one_car_that_crosses_once(hindsight):
    tracker = Tracker(lines="gate=0.5,1 0.5,0", threshold=0.5)
    *frames, _gap = tracker.follow(looked_at("car", 9, 3), hindsight)
    assert {track for frame in frames for track in frame.ids} == {1}
    assert tracker.counts == {("gate", "in"): 1}


def test_a_car_that_is_still_coming_in_is_as_quick_as_its_front():
    waits = []
    for backs in (0, 0), (0, 60):
        schedule = LookSchedule(looks=5, threshold=0.5)
        for time, back, front in zip((0, 0.2), backs, (40, 100), strict=True):
            schedule.add(time, Detections([[back, 200, front, 260]], [0.8], class_name=["car"]))
        waits.append(schedule.due - 0.2)
    assert waits[0] == pytest.approx(waits[1])
    assert waits[0] < 0.1


@pytest.mark.parametrize(("apart", "looks"), [(60, 5), (10, 10)])
def test_people_who_hide_each_other_get_twice_the_looks(apart, looks):
    schedule = LookSchedule(looks=5, threshold=0.5)
    schedule.add(0, Detections([[0, 0, 24, 60], [apart, 0, apart + 24, 60]], [0.8, 0.8]))
    assert 1 / schedule.due == pytest.approx(looks, rel=0.1)
