"""`PeopleDetector.explain` and `.train`."""

import io

import numpy as np
import pytest
from PIL import Image
from street import street, write_streets

from seewhy import PeopleDetector, SeewhyError

pytestmark = pytest.mark.slow


def test_an_explanation_has_the_boxes_of_detect_and_draws_itself():
    detector = PeopleDetector.load()
    picture, _ = street((20, 40, 150), (200, 90, 100))
    why, nobody = detector.explain([np.asarray(picture), street()[0]])
    found = detector.detect(picture)
    np.testing.assert_array_equal([box.xyxy for box in why.boxes], found.xyxy)
    assert [box.score for box in why.boxes] == pytest.approx(found.confidence)
    assert list(why.gallery) == list(why.boxes[0].parts)
    sheet = Image.open(io.BytesIO(why._repr_png_()))
    empty = nobody.to_image()
    assert sheet.height > empty.height


def test_training_gives_a_new_detector_and_leaves_the_old(tmp_path):
    detector = PeopleDetector.load()
    picture, _ = street((20, 40, 150))
    before = detector.detect(picture)
    detector.train(str(write_streets(tmp_path / "streets")), steps=1).save(tmp_path / "m")
    after = PeopleDetector.load(tmp_path / "m").detect(picture)
    assert len(after) == 1
    assert after.confidence[0] != before.confidence[0] == detector.detect(picture).confidence[0]


def test_training_on_nothing_is_refused():
    with pytest.raises(SeewhyError, match="nothing to learn from"):
        PeopleDetector.load().train()
