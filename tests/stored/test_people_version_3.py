"""A people model of format 3, which has classes, keeps its answers. Never regenerate its files."""

import json
from pathlib import Path

import numpy as np
import pytest

from seewhy import PeopleDetector

FOLDER = Path(__file__).with_name("v3-people")
PHOTO = Path(__file__).with_name("v1") / "street.jpg"


def test_it_keeps_its_classes_its_origin_and_its_boxes():
    detector = PeopleDetector.load(FOLDER / "things.seewhy")
    assert (detector.classes, detector.trained_from) == (("bin", "walker"), {"drawn figures": "Apache-2.0"})
    found = detector.detect(PHOTO)
    stored = json.loads((FOLDER / "answers.json").read_text())
    assert found.class_name.tolist() == stored["classes"] == ["walker"]
    assert found.xyxy == pytest.approx(np.array(stored["boxes"]), abs=0.5)
    assert found.confidence == pytest.approx(stored["scores"], abs=0.02)
