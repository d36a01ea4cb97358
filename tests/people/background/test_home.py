"""When a camera has moved, and when it only seems to."""

import csv
from functools import cache

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from walkers import RED, box, write_walkers

from seewhy import Detections, Tracker
from seewhy.media.frames import Frame
from seewhy.people.background.home import HomeView
from seewhy.people.background.landmarks import SIDE, Landmarks, edge_directions
from seewhy.people.frames import DetectedFrame

WIDTH = 256
HEIGHT = 144


@cache
def scenery(seed):
    """Coloured patches of many sizes, twice as wide and tall as the camera's view."""
    noise = np.random.default_rng(seed).normal(size=(2 * HEIGHT, 2 * WIDTH, 3))
    return (70 + 110 * (ndimage.gaussian_filter(noise, (5, 5, 0)) > 0)).astype(np.uint8)


def view(right=0.0, down=0.0, roll=0.0, zoom=1.0, seed=0):
    """What the camera sees if it is turned by shares of its width, and rolled by degrees."""
    whole = Image.fromarray(scenery(seed)).rotate(roll, Image.Resampling.BILINEAR)
    centre = np.array([WIDTH * (1 + right), HEIGHT + WIDTH * down])
    half = np.array([WIDTH, HEIGHT]) / 2 / zoom
    return np.array(whole.resize((WIDTH, HEIGHT), box=(*(centre - half), *(centre + half))))


def dimmed(pixels, share, seed=0):
    noise = np.random.default_rng(seed).normal(0, 3, pixels.shape)
    return (pixels * share + noise).clip(0, 255).astype(np.uint8)


def infrared(pixels):
    """Grey, with much of what was bright now dark."""
    return (pixels @ [-0.6, 0.9, -0.3] + 120).astype(np.uint8)[..., None].repeat(3, axis=2)


def with_lorry(front):
    """A patterned lorry, twice as long as the view is wide, has come in by `front` pixels."""
    road = np.tile(view(), (1, 5, 1))
    road[:, front : front + 2 * WIDTH] = scenery(1)[:HEIGHT]
    return road[:, 2 * WIDTH : 3 * WIDTH].copy()


def with_caption(pixels):
    pixels[2:11, 4:200] = np.random.default_rng(0).choice([0, 255], (3, 49, 1)).repeat(3, 0).repeat(4, 1)
    return pixels


def judged(pictures, stored=None, pace=0.5):
    home = HomeView(stored)
    for index, pixels in enumerate(pictures):
        picture = Frame(index, index * pace, pixels)
        yield home.judged(
            DetectedFrame("", index, picture.time, Detections.empty(), size=picture.size, picture=picture)
        )


def verdicts(pictures, stored=None, pace=0.5):
    """An x for each picture in which the camera has moved, and a dot for each other."""
    return "".join(".x"[frame.camera_moved] for frame in judged(pictures, stored, pace))


def stored_after(pictures, stored=None, pace=0.5):
    changes = [frame.home_view for frame in judged(pictures, stored, pace) if frame.home_view]
    return changes[-1] if changes else stored


@pytest.mark.parametrize(
    "knock", [{"right": 0.07}, {"right": -0.4}, {"down": 0.1}, {"roll": 12}, {"zoom": 1.2}], ids=str
)
def test_a_camera_has_moved_from_the_knock_until_its_view_is_back(knock):
    pictures = [view()] * 2 + [view(**knock)] * 3 + [view(right=0.01)] * 3
    assert verdicts(map(with_caption, pictures)) == "..xxxx.."


def test_a_slow_creep_is_a_move_once_it_adds_up():
    assert verdicts((view(right=0.012 * step) for step in range(8)), pace=20) == ".....xxx"


NOT_MOVES = {
    "dusk": lambda: [dimmed(view(), share, seed) for seed, share in enumerate(np.geomspace(1, 0.01, 12))],
    "infrared": lambda: [view(), *[infrared(view())] * 30],
    "lights on": lambda: [dimmed(view(), 0.01), *[view()] * 30],
    "lights off": lambda: [view(), *[dimmed(view(), 0.01)] * 30],
    "shake": lambda: [view(*step) for step in np.random.default_rng(0).uniform(-0.012, 0.012, (12, 2))],
    "lorry": lambda: [with_lorry(front) for front in range(0, 3 * WIDTH, 48)],
    "lorry that stops": lambda: [with_lorry(min(front, 300)) for front in range(0, 3000, 60)],
    "lorry that leaves": lambda: [with_lorry(front) for front in range(160, -1, -20)],
}


@pytest.mark.parametrize("name", NOT_MOVES)
def test_what_only_hides_or_lights_the_view_is_no_move(name):
    assert "x" not in verdicts(NOT_MOVES[name]())


def test_a_car_on_a_bare_road_is_no_move():
    pictures = np.full((5, HEIGHT, WIDTH, 3), 120, np.uint8)
    for step, pixels in enumerate(pictures):
        pixels[42:102, 32 + 16 * step : 128 + 16 * step] = scenery(1)[:60, :96]
    assert verdicts(pictures) == "....."


def test_a_knock_is_seen_in_infrared_and_lasts_through_the_dark():
    knocked = view(right=0.15)
    pictures = [view(), infrared(knocked), dimmed(knocked, 0), knocked, infrared(view()), view()]
    assert verdicts(pictures) == ".xxxx."


def test_a_light_that_shows_other_landmarks_is_learned():
    night = infrared(view(seed=2))
    stored = stored_after([view(), *[night] * 4], pace=16)
    assert verdicts([night, infrared(view(right=0.2, seed=2))], stored) == ".x"
    assert verdicts([view(), view(right=0.2)], stored) == ".x"


def test_another_run_goes_on_from_what_was_stored():
    stored = stored_after([view()])
    assert verdicts([view(right=0.2)] * 2, stored) == "xx"
    stored = stored_after([view(right=0.2)], stored)
    assert verdicts([dimmed(view(), 0), view(), view()], stored) == "x.."


def test_a_view_that_is_suddenly_another_is_a_move_once_it_has_kept_still():
    assert verdicts([view(), *[view(seed=1)] * 22]) == "." * 21 + "xx"
    assert verdicts([view(seed=1)] * 4, stored_after([view()])) == "..xx"


def test_correlations_are_the_plain_cosines():
    edges = edge_directions(view()[:40, :48, 0])
    landmarks = Landmarks.of(edges, np.zeros((40, 48), bool))
    squares = np.lib.stride_tricks.sliding_window_view(edges, (SIDE, SIDE), axis=(1, 2))
    products = np.einsum("nchw,cyxhw->nyx", landmarks.patches, squares)
    lengths = np.sqrt(
        (squares**2).sum(axis=(0, 3, 4)) * (landmarks.patches**2).sum(axis=(1, 2, 3), keepdims=True)[:, 0]
    )
    assert len(landmarks) == 6
    np.testing.assert_allclose(landmarks._correlations(edges), products / lengths, atol=1e-4)


def test_a_tracker_without_marks_does_not_mind_a_camera_that_moves():
    trackers = Tracker(), Tracker(lines="0.5,1 0.5,0")
    for tracker in trackers:
        for pixels in view(), view(right=0.2):
            tracker.update(Detections.empty(), pixels)
    assert [tracker.camera_moved for tracker in trackers] == [False, True]


@pytest.mark.parametrize("hindsight", [[], ["--no-hindsight"]])
def test_a_pan_takes_nobody_over_a_line_and_every_output_says_so(cli, tmp_path, hindsight):
    shifts = [0] * 15 + [*range(10, 100, 10)] + [100] * 20 + [*range(90, 0, -10)] + [0] * 17
    video, saved = write_walkers(tmp_path, [[(RED, box(120 + shift))] for shift in shifts], shifts=shifts)
    marks = ["--line", "gate=0.5,1 0.5,0", "--zone", "far=0.6,0.5 1,0.5 1,1 0.6,1"]
    outputs = ["--counts", tmp_path / "c.csv", "--plot", tmp_path / "p.svg", "--report", tmp_path / "r.html"]
    totals = cli("people", "track", video, "--detections", saved, *marks, *outputs, *hindsight).err
    assert "1 person, 0 unknown; far: 0 entered; gate: 0 in, 0 out; camera moved for 4.1 s" in totals
    with (tmp_path / "c.csv").open() as file:
        third_second = [row[2:] for row in csv.reader(file) if row[1] == "2.0"]
    assert third_second == [["far", "0", "", ""], ["camera moved", "10", "", ""]]
    assert "<b>Camera moved</b>: 0:02 to 0:06." in (tmp_path / "r.html").read_text()
    assert "camera moved" in (tmp_path / "p.svg").read_text()
