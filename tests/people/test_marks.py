import numpy as np
import pytest
from matplotlib.path import Path as Outline

from seewhy.people.marks import Marks, Zone
from seewhy.runtime.errors import SeewhyError

TRIANGLE = ((0, 0), (10, 0), (10, 5.5))


def standing_at(feet):
    x, y = np.array(feet, np.float32).T
    return np.stack([x - 4, y - 20, x + 4, y], axis=1)


def test_it_agrees_with_matplotlib_on_random_polygons():
    random = np.random.default_rng(0)
    for corners in range(3, 12):
        polygon = random.uniform(0, 100, (corners, 2))
        feet = random.uniform(0, 100, (300, 2))
        held = Zone("", tuple(map(tuple, polygon))).holds(standing_at(feet))
        assert (held == Outline(polygon).contains_points(feet)).all()


def test_the_outline_is_inside_so_a_zone_can_reach_the_pictures_edge():
    zone = Zone("", ((0, 0), (640, 0), (640, 480), (0, 480)))
    feet = [(300, 480), (0, 0), (640, 9), (300, 481), (-1, 480), (700, 0)]
    assert zone.holds(standing_at(feet)).tolist() == [True] * 3 + [False] * 3


@pytest.mark.parametrize(
    "text", ["0,0 10,0 10,5.5", "0,0,10,0,10,5.5", "0,0;10,0;10,5.5", "[[0, 0], [10, 0], [10, 5.5]]"]
)
def test_ways_to_write_a_zone(text):
    assert Marks.parse([text, f"Tür 2={text}"]).zones == (Zone("zone 1", TRIANGLE), Zone("Tür 2", TRIANGLE))


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["0,0 9,0 9"], "x,y pairs"),
        (["door"], "x,y pairs"),
        ([""], "three or more"),
        (["0,0 5,5 9,9"], "round an area"),
        (["0,0 nan,0 9,9"], "in no picture"),
        (["=1+1=0,0 9,0 9,9"], "begin with a letter"),
        (["a=0,0 9,0 9,9"] * 2, "same name"),
        (["0,0 9,0 9,9"] * 1001, "the limit is 1000"),
    ],
)
def test_zones_that_are_refused(texts, cause):
    with pytest.raises(SeewhyError, match=cause):
        Marks.parse(texts)


def test_shares_may_reach_past_the_pictures_edge():
    marks = Marks.parse("0.5,0.5 1.05,0.5 1.05,1.1", "-0.1,0.9 1.2,0.9").placed((200, 100), (200, 100))
    assert np.allclose(marks.zones[0].corners, [(100, 50), (210, 50), (210, 110)])
    assert np.allclose(marks.lines[0].corners, [(-20, 90), (240, 90)])


@pytest.mark.parametrize(
    ("zones", "lines", "cause"),
    [
        ("49,46 73,46 73,100 49,100", (), "in percent or in pixels"),
        ((), "50,0 50,100", "in percent or in pixels"),
        ((), "0.5,100 0.5,400", "mixes shares"),
        ("0.2,100 0.8,100 0.8,400", (), "mixes shares"),
        ("0,0 1,0 1,0.05 0,0.05", (), "too near the top"),
        ("300,200 302,200 302,400", (), "too small"),
        ((), "0.5,0.5 0.501,0.5", "too small"),
        ("767,100 900,100 900,400 767,400", (), "too small"),
        ((), "800,100 900,400", "lies outside the picture, which is 768×432"),
    ],
)
def test_a_mark_that_could_count_nobody_is_refused(zones, lines, cause):
    with pytest.raises(SeewhyError, match=cause):
        Marks.parse(zones, lines).check((768, 432), min_height=50)


@pytest.mark.parametrize(
    ("zones", "lines"),
    [("-1,-1 2,-1 2,2 -1,2", ()), ("0.25,10 700.5,300 20,400", ()), ((), "0,1 1,1"), ((), "0,100 0,400")],
)
def test_marks_at_and_beyond_the_edges_are_taken(zones, lines):
    assert [mark.fault((768, 432), 50) for mark in Marks.parse(zones, lines)] == [None]


def test_a_name_that_is_not_utf8_becomes_text():
    assert Marks.parse("T\udcfcr=0,0 9,0 9,9").zones[0].name == "T?r"
