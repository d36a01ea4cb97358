"""The background model, the movers that it gives, and `-m motion`."""

import numpy as np
import pytest
from clips import write_video
from spotter import parse
from walkers import BLUE, RED, box, picture

from seewhy import Detections
from seewhy.media.frames import Frame
from seewhy.people.background.model import Background, as_planes
from seewhy.people.background.movers import Movers

EMPTY = picture([])
NO_BOXES = np.zeros((0, 4))


def with_red(x):
    return picture([(RED, box(x))])


def movers_in(pictures, known=NO_BOXES, pace=0.2):
    movers = Movers()
    found = []
    for n, pixels in enumerate(pictures):
        found.append(movers.find(Frame(n, n * pace, pixels)).tolist())
        movers.learn(Detections(known, np.ones(len(known))) if n else Detections.empty())
    return found


def at(x):
    return [pytest.approx(box(x), abs=5)]


def test_the_background_is_learned_only_where_no_box_is():
    is_covered = np.zeros(EMPTY.shape[:2], bool)
    is_covered[50:130, 80:120] = True
    background = Background(as_planes(EMPTY), 0, is_covered & False)
    both = as_planes(picture([(RED, box(100)), (BLUE, box(200))]))
    for second in range(1, 13):
        background.learn(both, second, is_covered)
    assert np.array_equal(background.levels, as_planes(picture([(BLUE, box(200))])))
    assert np.flatnonzero(background.foreground(both).any(axis=0))[[0, -1]].tolist() == [88, 111]
    assert not background.changes(both).any()


def test_what_comes_is_a_mover_until_it_has_stood_for_ten_seconds():
    found = movers_in([EMPTY, *[with_red(100)] * 13], pace=1)
    assert found == [[], *[at(100)] * 11, [], []]


def test_what_a_detector_knows_stays_a_mover():
    found = movers_in([EMPTY, *[with_red(100)] * 15], known=[box(100)], pace=4)
    assert found[1:] == [at(100)] * 15


def test_the_place_that_something_has_left_is_no_mover():
    assert movers_in([with_red(100), with_red(160), with_red(220)]) == [[], at(160), at(220)]


def test_light_a_soft_shadow_and_a_shake_are_no_movers():
    shaded = EMPTY.copy()
    shaded[40:120, 60:160] = shaded[40:120, 60:160] * 0.8
    dimmed = (EMPTY * [0.5, 0.55, 0.7]).astype(np.uint8)
    assert movers_in([EMPTY, shaded, dimmed, picture([], shift=1)]) == [[]] * 4


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    """Two things pass from left to right at nine of their heights a second, as a car does at 50 km/h."""
    cars = [
        [(colour, [x, 90, x + 60, 120])] * (x > -60) for colour in (RED, BLUE) for x in range(-170, 330, 11)
    ]
    return write_video(tmp_path_factory.mktemp("road") / "road.mp4", [picture(each) for each in cars], 25)


@pytest.mark.parametrize("hindsight", [[], ["--no-hindsight"]])
def test_whatever_moves_is_counted_with_no_weights(cli, road, hindsight):
    outcome = cli("people", "track", road, "-m", "motion", "--line", "gate=0.5,1 0.5,0", *hindsight)
    assert outcome.err == "2 moving things, 0 unknown; gate (moving): 2 in, 0 out\n"
    assert {name for line in parse(outcome.out) for name in line.get("classes", ())} == {"moving"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["detect"], "use it with track"), (["track", "--class", "car"], "has only the class moving")],
)
def test_motion_is_refused_where_it_cannot_work(cli, road, arguments, said):
    outcome = cli("people", *arguments, road, "-m", "motion")
    assert (outcome.code, said in outcome.err) == (2, True)
