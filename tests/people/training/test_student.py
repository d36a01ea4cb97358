"""A teacher that knows the truth teaches `fast` a camera on which it finds nobody."""

import numpy as np
import pytest
from PIL import ImageOps
from street import street

from seewhy import PeopleDetector
from seewhy.boxes.detections import Detections
from seewhy.cli.people import train
from seewhy.people.detectors.base import Detector

pytestmark = pytest.mark.slow


def upside_down(number):
    picture, _ = street((10 + 17 * number % 230, 40 + 7 * (number % 5), 130), seed=number)
    return ImageOps.flip(picture)


class Oracle(Detector):
    threshold = 0.5

    def find(self, frame, threshold, min_height):
        rows, columns = np.nonzero(frame.shown.min(axis=2) < 80)
        return Detections([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], [0.99])


def test_the_student_learns_whom_it_missed(tmp_path, monkeypatch, cli):
    monkeypatch.setattr(train, "choose_detector", lambda *_: Oracle())
    (tmp_path / "camera").mkdir()
    for number in range(12):
        upside_down(number).save(tmp_path / f"camera/{number:02}.png")
    model = tmp_path / "taught.seewhy"
    done = cli(
        "people", "train", "--footage", tmp_path / "camera", "--teacher", "detr", "--steps", 25, "-o", model
    )
    assert "the new model is better" in done.err
    before, after = (
        sum(len(detector.detect(upside_down(number))) == 1 for number in range(20, 26))
        for detector in map(PeopleDetector.load, ("fast", model))
    )
    assert before <= 2
    assert after >= 5
