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

    def candidates(self, picture, min_height):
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
    assert boxes == {"fox": list(fox), "bin": pytest.approx(bin_, abs=6)}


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
    for each in (both, both.for_video()):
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


def test_a_track_is_named_and_not_each_frame(by_colour):
    foxes = detector.OpenDetector(["fox"])
    video = foxes.for_video()
    for index in range(25):
        box = (20 + 6 * index, 100, 120 + 6 * index, 180)
        found = video.find(Frame(index, index / 5, np.asarray(garden(fox=box))), foxes.threshold, 25)
        assert found.xyxy.tolist() == [list(box)]
    assert foxes.namer.namings == 3


def test_a_thing_that_only_the_heat_map_finds_stands_between_two_maps(by_colour):
    bins = detector.OpenDetector(["bin"]).for_video()
    pixels = np.asarray(garden(bin=(200, 60, 260, 180)))
    assert [len(bins.find(Frame(index, index / 5, pixels), 0.2, 25)) for index in range(3)] == [1, 1, 1]


def test_a_thing_that_only_moves_is_tracked_and_counted(by_colour, tmp_path, cli):
    walk = [garden(mole=(x, 100, x + 50, 150)) for x in range(-50, 320, 5)]
    video = write_video(tmp_path / "a.mp4", [np.asarray(each) for each in [garden()] * 20 + walk])
    events = tmp_path / "events"
    done = cli("people", "track", video, "--class", "mole", "--line", "0.5,1 0.5,0", "--events", events)
    assert done.code == 0, done.err
    assert [json.loads(line)["class"] for line in events.read_text().splitlines()] == ["mole"]


@pytest.mark.slow
def test_the_real_networks_find_a_thing_that_is_not_among_cocos():
    from skimage import data

    found = PeopleDetector.load(classes=["space helmet", "raccoon"]).detect(data.astronaut())
    assert set(found.class_name) == {"space helmet"}
    assert iou(found.xyxy[:1], as_boxes([278, 343, 504, 512])) > 0.5
