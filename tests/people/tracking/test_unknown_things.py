"""What moves and no detector explains is followed, shown beside the counts, and never added to them."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from nuisances import NUISANCES, RATE, cloud_shadow, filmed, leaves, rain
from spotter import parse
from walkers import BLUE, GREEN, RED, box, picture, write_walkers

from seewhy import Detections, PeopleDetector, Tracker
from seewhy.media.frames import Frame
from seewhy.media.video import read_frames
from seewhy.people.detectors.base import Cost, Detector
from seewhy.people.footage.pipeline import DetectionSettings, detect_for_tracking
from seewhy.people.footage.sources import Source
from seewhy.people.frames import TrackedFrame, unknown_events

GATE = "gate=0.5,1 0.5,0"
BOTH_WAYS = pytest.mark.parametrize("hindsight", [True, False])


class Told(Detector):
    """Finds the boxes that it was given for each frame."""

    threshold = 0.5
    cost = Cost.NOTHING

    def __init__(self, boxes, score=0.9):
        self.boxes = boxes
        self.score = score

    def find(self, frame, threshold, min_height):
        boxes = self.boxes[frame.index] if self.boxes else []
        return Detections(boxes, [self.score] * len(boxes))


@pytest.fixture
def follow(monkeypatch):
    """Track some pictures, and give the number of unknown things, their crossings and the known ones'."""

    def run(pictures, boxes=(), hindsight=True, rate=RATE, score=0.9):
        frames = (Frame(n, n / rate, pixels) for n, pixels in enumerate(pictures))
        monkeypatch.setattr(Source, "frames", lambda *_: frames)
        tracker = Tracker(lines=GATE, threshold=0.5)
        source = Source("view", Path(), is_video=True)
        found = detect_for_tracking(source, DetectionSettings(Told(boxes, score)), tracker.weakest)
        results = list(tracker.follow(found, hindsight))
        unknown = [each for result in results for each in result.unknown if isinstance(each, TrackedFrame)]
        crossings = Counter(event.action for result in results for event in unknown_events(result))
        return len({track for each in unknown for track in each.ids}), crossings, tracker.counts.total()

    return run


@pytest.fixture(params=["drawn", "visits/video.mp4", "clips/road.mp4"])
def view(request):
    """An empty view, 320 pixels wide: a drawn wall, a real room, or a real road."""
    if request.param == "drawn":
        return picture([])
    frames = read_frames(request.getfixturevalue("shared") / "people" / request.param)
    return next(frames).resized(320, 180)


def walk(x_from=10, steps=50):
    return [x_from + 6 * step for step in range(steps)]


@pytest.mark.parametrize("nuisance", NUISANCES)
def test_what_is_no_thing_is_not_counted(follow, view, nuisance):
    random = np.random.default_rng(0)
    assert follow(filmed(nuisance(view, random), random)) == (0, {}, 0)


def test_a_thing_is_followed_at_one_frame_a_second(follow):
    pictures = [picture([(RED, [x - 30, 70, x + 30, 120])]) for x in range(-30, 350, 20)]
    assert follow(pictures, rate=1) == (1, {"in": 1}, 0)


def test_a_camera_that_pans_makes_no_things(follow):
    assert follow([picture([(GREEN, box(60 + 2 * n))], shift=2 * n) for n in range(60)]) == (0, {}, 0)


@pytest.mark.parametrize("nuisance", [cloud_shadow, rain, leaves])
def test_a_thing_is_counted_in_any_weather(follow, view, nuisance):
    random = np.random.default_rng(0)
    pictures = filmed(nuisance(view, random), random)
    for pixels, x in zip(pictures[8:], walk(), strict=False):
        pixels[122:150, x : x + 40] = RED
        pixels[126:134, x + 8 : x + 32] = 30
    assert follow(pictures)[1:] == ({"in": 1}, 0)


@BOTH_WAYS
@pytest.mark.parametrize("missed", [(18, 32), (10, 38)])
def test_a_stretch_that_the_detector_missed_is_not_counted_again(follow, missed, hindsight):
    people = [[]] + [[(RED, box(x))] for x in walk()]
    boxes = [[] if n in range(*missed) else [xyxy for _, xyxy in each] for n, each in enumerate(people)]
    assert follow(map(picture, people), boxes, hindsight) == (0, {}, 1)


@BOTH_WAYS
def test_someone_who_is_slow_to_get_an_id_is_not_counted_again(follow, hindsight):
    people = [[]] * 15 + [[(RED, box(x))] for x in walk()]
    boxes = [[xyxy for _, xyxy in each] for each in people]
    assert follow(map(picture, people), boxes, hindsight, score=0.555) == (0, {}, 1)


@BOTH_WAYS
@pytest.mark.parametrize("first", [5, 19])
def test_someone_who_is_detected_only_near_the_line_crosses_it_once(follow, first, hindsight):
    people = [[]] * 15 + [[(RED, box(x))] for x in walk()]
    boxes = [[xyxy for _, xyxy in each if first <= n - 15 < 32] for n, each in enumerate(people)]
    assert follow(map(picture, people), boxes, hindsight)[1:] == ({}, 1)


@BOTH_WAYS
def test_a_thing_that_crosses_behind_a_bystander_is_counted(follow, hindsight):
    scenes = [[(BLUE, box(x, 110)), (RED, box(150))] for x in walk()]
    pictures = map(picture, [[(RED, box(150))]] * 15 + scenes)
    assert follow(pictures, [[box(150)]] * 65, hindsight) == (1, {"in": 1}, 0)


@BOTH_WAYS
def test_a_crossing_after_the_detector_has_lost_someone_for_good_is_unknown(follow, hindsight):
    people = [[]] + [[(RED, box(x))] for x in walk()]
    boxes = [[xyxy for _, xyxy in each if n < 15] for n, each in enumerate(people)]
    assert follow(map(picture, people), boxes, hindsight) == (1, {"in": 1}, 0)


@BOTH_WAYS
def test_a_bag_is_no_thing_when_it_is_pulled_nor_when_it_is_left(follow, hindsight):
    scenes = [[(GREEN, [min(x, 230) - 44, 98, min(x, 230) - 26, 120]), (RED, box(x))] for x in walk(steps=70)]
    boxes = [[], *([box(x)] * (x < 320) for x in walk(steps=70))]
    assert follow(map(picture, [[], *scenes]), boxes, hindsight) == (0, {}, 1)


def test_someones_long_shadow_is_no_thing(follow, view):
    pictures = [view]
    for x in walk():
        pixels = view.copy()
        pixels[112:124, x : x + 110] //= 2
        pixels[60:120, max(0, x - 12) : x + 12] = RED
        pictures.append(pixels)
    assert follow(pictures, [[], *([box(x)] for x in walk())]) == (0, {}, 1)


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    """Red walks to the right, and is detected. Then blue, which is not, goes to the left."""
    frames = [[], *([(RED, box(x))] for x in walk()), *[[]] * 10, *([(BLUE, box(320 - x))] for x in walk())]
    return write_walkers(tmp_path_factory.mktemp("yard"), frames, lambda _, colour: colour == BLUE)


@pytest.mark.parametrize("is_asked_for", [False, True])
def test_the_totals_always_tell_of_them_and_the_lines_and_events_when_asked(
    cli, yard, tmp_path, is_asked_for
):
    video, found = yard
    outputs = ["--events", tmp_path / "events.jsonl", "--snapshot", "--counts", tmp_path / "counts.csv"]
    asked = ["--class", "Unknown"] * is_asked_for
    outcome = cli("people", "track", video, "--detections", found, "--line", GATE, *outputs, *asked)
    assert outcome.err == "1 person, 1 unknown; gate: 1 in, 0 out, 1 unknown\n"
    lines = parse(outcome.out)
    assert {track for line in lines for track in line["ids"]} == ({1, 2} if is_asked_for else {1})
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    expected = [("in", None), ("out", "unknown")]
    assert [(each["direction"], each.get("class")) for each in events] == expected[: 1 + is_asked_for]
    assert all((tmp_path / each["snapshot"]).exists() for each in events)
    assert (tmp_path / "counts.csv").read_text().splitlines()[-2].endswith(",0.0,0")


def test_the_report_shows_them_apart(cli, yard, tmp_path):
    video, found = yard
    cli("people", "track", video, "--detections", found, "--line", GATE, "--report", tmp_path / "yard.html")
    page = (tmp_path / "yard.html").read_text()
    assert "1 person came into view" in page
    assert "and 1 unknown" in page
    assert 'alt="Unknown thing 2"' in page


def test_one_that_the_detector_doubts_has_a_portrait(cli, tmp_path):
    video, found = write_walkers(tmp_path, [[]] * 15 + [[(BLUE, box(x))] for x in walk()])
    found.write_text(found.read_text().replace("0.9]", "0.51]"))
    options = ["--detections", found, "--threshold", 0.5, "--report", tmp_path / "yard.html"]
    assert cli("people", "track", video, *options).err.startswith("0 people, 1 unknown")
    assert 'alt="Unknown thing 1"' in (tmp_path / "yard.html").read_text()


@pytest.mark.parametrize("classes", [[], ["unknown"]])
def test_python_gets_their_events_beside_the_others(yard, classes):
    video, found = yard
    results = list(PeopleDetector.load(classes=classes).track(video, detections=found, lines=GATE))
    assert [event["direction"] for each in results for event in each.unknown_events] == ["out"]
    assert sum(len(each.events) for each in results) == 1 + len(classes)
    assert {name for each in results for name in each.detections.classes} == {"person", *classes}
