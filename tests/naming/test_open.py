"""`open`, with stand-ins for its networks that know things by their colours, and once with the real ones."""

import json
import pickle

import numpy as np
import pytest
from clips import write_video
from PIL import Image
from street import street

from seewhy import PeopleDetector, SeewhyError
from seewhy.boxes.classes import COCO_BY_ID
from seewhy.boxes.geometry import as_boxes, iou
from seewhy.media.frames import Frame
from seewhy.naming import detector
from seewhy.naming.namer import HeatMaps
from seewhy.people.detectors.general import Candidates

COLOURS = {
    "fox": (230, 110, 20),
    "bin": (20, 40, 230),
    "cat": (250, 250, 250),
    "mole": (0, 0, 0),
    "dog": (120, 60, 120),
}
GRASS = (60, 160, 60)
#: What the stand-in for DETR calls the things that it sees.
SEEN_BY_DETR = {"fox": "dog", "cat": "cat"}
#: The heat map never shows this thing.
COLD = "mole"


def shows(picture, thing):
    return (np.abs(np.asarray(picture, int) - COLOURS[thing]) < 30).all(axis=2)


class ColourDetr:
    nms_iou = 0.7
    runs = 0

    def candidates(self, picture, min_height):
        self.runs += 1
        boxes = {
            label: Image.fromarray(shows(picture, thing)).getbbox() for thing, label in SEEN_BY_DETR.items()
        }
        labels = np.array([COCO_BY_ID.index(label) for label, box in boxes.items() if box], int)
        return Candidates(
            as_boxes([box for box in boxes.values() if box]), np.full(len(labels), 0.95), labels
        )


class ColourNamer:
    def __init__(self, phrases):
        self.phrases = phrases
        self.namings = 0

    def name(self, picture, box):
        self.namings += 1
        crop = picture.crop(box.tolist())
        return np.array([4 if shows(crop, phrase).mean() > 0.3 else -5 for phrase in self.phrases], float)

    def patches(self, picture, long_side):
        grid = [max(1, round(side * long_side / 14 / max(picture.size))) for side in picture.size]
        return np.asarray(picture.resize(grid, Image.Resampling.NEAREST), np.float32)

    def view(self, picture):
        patches = self.patches(picture, 448)
        margins = [np.where(shows(patches, phrase) & (phrase != COLD), 4.0, -5.0) for phrase in self.phrases]
        return HeatMaps(picture, patches, np.array(margins))


@pytest.fixture
def by_colour(monkeypatch):
    monkeypatch.setattr(detector, "Detr", ColourDetr)
    monkeypatch.setattr(detector, "Namer", ColourNamer)


def garden(**things):
    picture = Image.new("RGB", (320, 240), GRASS)
    for thing, box in things.items():
        picture.paste(COLOURS[thing], box)
    return picture


def test_each_source_finds_what_the_other_cannot(by_colour):
    fox = (20, 100, 120, 180)
    bin_ = (200, 60, 260, 180)
    found = PeopleDetector.load(classes=["fox", "bin"]).detect(
        garden(fox=fox, bin=bin_, cat=(130, 20, 180, 70))
    )
    boxes = dict(zip(found.class_name, found.xyxy.tolist(), strict=True))
    assert len(found) == 2
    assert boxes == {"fox": pytest.approx(fox, abs=1), "bin": pytest.approx(bin_, abs=6)}


def test_neighbours_that_detr_sees_only_upside_down_are_parted(by_colour):
    bins = as_boxes([(100, 130, 160, 220), (160, 130, 220, 220)])

    class BlindUpright(ColourDetr):
        def candidates(self, picture, min_height):
            if shows(picture, "bin")[120:].any():
                return Candidates.none()
            return Candidates(bins - (0, 110, 0, 110), np.array([0.6, 0.6]), np.array([1, 1]))

    finder = detector.OpenDetector(["bin"])
    picture = garden(bin=(100, 130, 220, 220))
    assert len(PeopleDetector(finder).detect(picture)) == 1
    finder._detr = BlindUpright()
    found = PeopleDetector(finder).detect(picture)
    assert len(found) == 2
    assert (iou(bins, found.xyxy).max(axis=1) > 0.9).all()


def test_what_is_rejected_is_reported_at_a_threshold_of_0(by_colour):
    cat = (130, 20, 230, 120)
    foxes = PeopleDetector.load("open", "fox")
    assert len(foxes.detect(garden(cat=cat))) == 0
    rejected = foxes.detect(garden(cat=cat), threshold=0)
    assert rejected.xyxy.tolist() == [list(cat)]
    assert rejected.confidence[0] < 0.01


def test_a_class_of_detrs_own_needs_no_naming(by_colour):
    cats = detector.OpenDetector(["cat"])
    assert len(PeopleDetector(cats).detect(garden(cat=(130, 20, 230, 120)))) == 1
    assert cats.namer.namings == 0


def test_a_thing_that_detr_takes_for_another_of_the_classes_gets_its_own_name(by_colour):
    picture = garden(fox=(20, 100, 120, 180))
    both = detector.OpenDetector(["dog", "fox"])
    for each in (both, both.for_video(both.threshold)):
        assert list(each.find(Frame(0, 0, np.asarray(picture)), both.threshold, 25).class_name) == ["fox"]


def test_without_a_model_people_are_found_by_fast_and_the_rest_by_open(by_colour):
    picture, _ = street((20, 40, 150), size=(320, 256))
    picture = Image.fromarray(np.asarray(picture))
    picture.paste(COLOURS["bin"], (220, 100, 280, 200))
    both = PeopleDetector.load(classes=["bin", "person", "Bin "])
    found = pickle.loads(pickle.dumps(both)).detect(picture)
    assert sorted(found.class_name) == ["bin", "person"]
    people = found[found.class_name == "person"]
    assert people.confidence == pytest.approx(PeopleDetector.load("fast").detect(picture).confidence)


def test_an_empty_class_is_refused():
    with pytest.raises(SeewhyError, match="is empty"):
        PeopleDetector.load(classes=[" "])


def counted(cli, folder, pictures, *classes, threshold=detector.THRESHOLD):
    """The classes of what crosses the middle of a video that begins with the empty garden."""
    video = write_video(folder / "a.mp4", [np.asarray(each) for each in [garden()] * 20 + pictures])
    events = folder / "events"
    options = [word for name in classes for word in ("--class", name)]
    options += ["--threshold", threshold]
    done = cli("people", "track", video, *options, "--line", "0.5,1 0.5,0", "--events", events)
    assert done.code == 0, done.err
    return [json.loads(line)["class"] for line in events.read_text().splitlines()]


def found_in(finder, pictures, movers=lambda index: []):
    """What `finder` reports in each of five frames a second."""
    video = finder.for_video(finder.threshold)
    for index, picture in enumerate(pictures):
        frame = Frame(index, index / 5, np.asarray(picture))
        frame.movers = as_boxes(movers(index))
        yield video.find(frame, finder.threshold, 25)


def test_no_network_runs_on_every_frame_of_a_video(by_colour):
    foxes = detector.OpenDetector(["fox"])
    boxes = [(20 + 6 * index, 100, 120 + 6 * index, 180) for index in range(25)]
    for found, box in zip(found_in(foxes, [garden(fox=box) for box in boxes]), boxes, strict=True):
        assert found.xyxy.tolist() == [pytest.approx(box, abs=4)]
    assert foxes.namer.namings <= 3
    assert foxes._detr.runs <= 8


def test_a_still_thing_is_reported_whenever_it_is_not_hidden(by_colour):
    bin_ = (200, 60, 260, 180)
    pictures = [garden(bin=bin_), garden(bin=bin_), garden(), garden(bin=bin_)]
    assert [len(found) for found in found_in(detector.OpenDetector(["bin"]), pictures)] == [1, 1, 0, 1]


def test_detr_parts_two_things_that_are_one_mover(by_colour):
    fox = (40, 100, 100, 180)
    cat = (104, 100, 164, 180)
    pictures = [garden(fox=fox, cat=cat)] * 3
    *_, found = found_in(detector.OpenDetector(["fox", "cat"]), pictures, lambda _: [(40, 100, 164, 180)])
    boxes = dict(zip(found.class_name, found.xyxy.tolist(), strict=True))
    assert len(found) == 2
    assert boxes == {"fox": pytest.approx(fox, abs=1), "cat": pytest.approx(cat, abs=1)}


def test_movers_are_left_out_while_the_camera_moves(by_colour):
    wall = np.random.default_rng(0).integers(70, 180, (30, 40, 1), np.uint8).repeat(8, 0).repeat(8, 1)
    pictures = [np.roll(wall.repeat(3, 2), 6 * index, axis=1) for index in range(3)]
    reported = found_in(detector.OpenDetector(["mole"]), pictures, lambda _: [(40, 100, 100, 180)])
    assert [len(found) for found in reported] == [1, 0, 0]


@pytest.mark.parametrize(
    ("classes", "expected"), [(["mole"], ["mole"]), (["bin", "mole"], ["mole"]), (["bin"], [])]
)
def test_a_thing_that_only_moves_is_counted_under_its_name(by_colour, tmp_path, cli, classes, expected):
    walk = [garden(mole=(x, 100, x + 50, 150)) for x in range(-50, 320, 10)]
    assert counted(cli, tmp_path, walk, *classes) == expected


@pytest.mark.parametrize("threshold", [detector.THRESHOLD, 0.4])
def test_a_thing_that_is_recognised_only_beyond_a_line_has_crossed_it(by_colour, tmp_path, cli, threshold):
    walk = []
    for step, x in enumerate(range(100, 250, 6)):
        side = 30 + 2 * step
        shade = max(0, 48 - 2 * step)  # the namer knows it from a shade of under 30, when it is past the line
        picture = garden()
        picture.paste((shade, shade, shade), (x, 180 - side, x + side, 180))
        walk.append(picture)
    assert counted(cli, tmp_path, walk, "mole", threshold=threshold) == ["mole"]


@pytest.mark.slow
def test_the_real_networks_find_a_thing_that_is_not_among_cocos():
    from skimage import data

    found = PeopleDetector.load(classes=["space helmet", "raccoon"]).detect(data.astronaut())
    assert set(found.class_name) == {"space helmet"}
    assert iou(found.xyxy[:2], as_boxes([278, 343, 504, 512])).max() > 0.5  # the suit scores about as high
