import numpy as np
import pytest
from walkers import SIZE, box

from seewhy.people.events.counter import EventCounter, TrackSteps
from seewhy.people.events.rule import Step
from seewhy.people.marks import Marks

ZONE = "door=100,100 200,100 200,140 100,140"
LINE = "gate=100,150 100,50"


def events(places, zones=(), lines=(), dwell=0, first=0, is_last=False):
    """What one person does who is at these x or (x, y), ten a second, and then goes out of sight."""
    marks = Marks.parse(zones, lines).placed(SIZE, SIZE)
    counter = EventCounter(0, dwell)
    found = []
    for frame, place in enumerate(places, first):
        step = Step(frame, frame / 10, np.clip(box(*np.ravel(place)), 0, SIZE * 2).tolist())
        has_gone = frame == first + len(places) - 1 and not is_last
        found += counter.add(step.time, SIZE, marks, [TrackSteps(7, None, [step])], [7] if has_gone else [])
    return [event.as_json() for event in found + counter.finish()]


def kinds(*arguments, **options):
    return [event.get("direction", event["event"]) for event in events(*arguments, **options)]


def test_a_walk_through_a_zone_is_dated_to_its_edges():
    assert events(range(50, 300, 5), ZONE) == [
        {"event": "enter", "id": 7, "name": "door", "frame": 10, "time": 1.0},
        {"event": "leave", "id": 7, "name": "door", "frame": 30, "time": 3.0, "seconds": 2.0},
    ]


def test_someone_who_lingers_on_an_edge_makes_one_event():
    dither = [*range(50, 100, 5), *100 + 5 * np.sin(np.arange(200)), *range(105, 150, 5)]
    assert kinds(dither, ZONE) == ["enter", "leave"]
    assert kinds(dither, lines=LINE) == ["in"]


def test_someone_who_touches_an_edge_and_turns_back_makes_none():
    places = [*range(50, 100, 5), 102, 103, *range(95, 40, -5)]
    assert kinds(places, ZONE, LINE) == []


@pytest.mark.parametrize(("aside", "expected"), [(5, ["in", "out"]), (2, ["in"])])
def test_a_step_back_over_a_line_counts_if_it_is_as_long_as_the_margin(aside, expected):
    places = [*range(50, 95, 5), *[100 + aside] * 10, *[100 - aside] * 10]
    assert kinds(places, lines=LINE) == expected


def test_someone_who_goes_closely_round_the_end_of_a_line_and_back_through_it_has_crossed():
    places = [(80, 155), (90, 155), (103, 155), (103, 140), (90, 140), (80, 140)]
    assert kinds(places, lines=LINE, is_last=True) == ["out"]


def test_a_box_that_jumps_out_for_a_moment_does_not_end_a_stay():
    assert kinds([150] * 20 + [60] * 3 + [150] * 20, ZONE) == ["enter", "leave"]
    assert kinds([150] * 20 + [60] * 10 + [150] * 20, ZONE) == ["enter", "leave"] * 2


@pytest.mark.parametrize(("dwell", "count"), [(2, 2), (2.5, 0)])
def test_a_stay_shorter_than_the_dwell_time_does_not_count(dwell, count):
    assert len(events(range(50, 300, 5), ZONE, dwell=dwell)) == count


def test_a_line_has_a_direction():
    there_and_back = [*range(52, 150, 5), *range(152, 50, -5)]
    assert events(there_and_back, lines=LINE) == [
        {
            "event": "cross",
            "id": 7,
            "name": "gate",
            "frame": 10,
            "time": 1.0,
            "direction": "in",
            "heading": "right",
        },
        {
            "event": "cross",
            "id": 7,
            "name": "gate",
            "frame": 31,
            "time": 3.1,
            "direction": "out",
            "heading": "left",
        },
    ]
    assert kinds(there_and_back, lines="100,50 100,150") == ["out", "in"]


def test_walking_round_the_end_of_a_line_is_no_crossing():
    assert kinds(range(52, 150, 5), lines="100,110 100,50") == []


def test_someone_who_goes_out_of_sight_just_past_a_line_has_crossed_it():
    assert kinds(range(52, 105, 5), lines=LINE) == ["in"]


def test_shares_of_the_picture_are_the_same_marks():
    shares = {"door": np.divide([(100, 100), (200, 100), (200, 140), (100, 140)], SIZE)}
    assert events(range(52, 300, 5), shares) == events(range(52, 300, 5), ZONE)


DOOR = "door=0.8,0.97 0.2,0.97"  # five pixels from the bottom, where no feet can be clear of it


def test_a_door_at_the_bottom_edge_counts_those_whose_feet_are_out_of_sight():
    coming = [(150, y) for y in range(190, 130, -5)]
    assert kinds(coming, lines=DOOR, first=20) == ["in"]
    assert kinds(coming[::-1], lines=DOOR, first=20) == ["out"]
    assert kinds(coming + coming[::-1], lines=DOOR, first=20) == ["in", "out"]


def test_someone_who_stops_just_past_a_line_has_crossed_it_once():
    standing = [(150, 154 + 3 * np.sin(n / 5)) for n in range(200)]
    assert kinds([(150, y) for y in range(190, 155, -5)] + standing, lines=DOOR, first=20, is_last=True) == [
        "in"
    ]


def test_a_line_along_the_side_counts_those_who_are_found_only_beyond_it():
    assert kinds(range(16, 100, 5), lines="0.02,1 0.02,0", first=20) == ["in"]
    assert kinds(range(96, 15, -5), lines="0.02,1 0.02,0", first=20) == ["out"]


def test_whoever_is_at_the_edge_when_the_footage_starts_or_ends_has_not_passed_it():
    assert kinds(range(16, 100, 5), lines="0.02,1 0.02,0") == []
    assert kinds(range(96, 15, -5), lines="0.02,1 0.02,0", first=20, is_last=True) == []


@pytest.mark.parametrize(
    ("first", "is_last", "cut"), [(20, False, False), (0, False, True), (20, True, True)]
)
def test_a_stay_that_the_footage_cuts_short_says_so(first, is_last, cut):
    *_, leave = events([150] * 30, ZONE, first=first, is_last=is_last)
    assert (leave["seconds"], leave.get("cut_short", False)) == (2.9, cut)
