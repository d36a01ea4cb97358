"""A people model of format 2, which refines its boxes, keeps its answers. Never regenerate its files."""

import json
from pathlib import Path

import pytest

from seewhy import PeopleDetector

FOLDER = Path(__file__).with_name("v2-people")
PHOTO = Path(__file__).with_name("v1") / "street.jpg"


def test_it_finds_and_moves_the_same_boxes():
    boxes = PeopleDetector.load(FOLDER / "people.seewhy").explain(PHOTO).boxes
    for box, stored in zip(boxes, json.loads((FOLDER / "answers.json").read_text()), strict=True):
        assert box.xyxy == pytest.approx(stored["box"], abs=0.5)
        assert box.proposed == pytest.approx(stored["proposed"], abs=0.5)
        assert box.score == pytest.approx(stored["score"], abs=0.02)
