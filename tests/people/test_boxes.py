import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seewhy.people import boxes

corner, side = st.integers(-8, 8), st.integers(1, 8)
xywh = st.tuples(corner, corner, side, side).map(lambda box: np.array([box], float))
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def pixels(xyxy):
    x1, y1, x2, y2 = xyxy[0].astype(int)
    return {(x, y) for x in range(x1, x2) for y in range(y1, y2)}


@seeded
@given(xywh)
def test_conversions_undo_each_other(box):
    xyxy = boxes.xywh_to_xyxy(box)
    assert (boxes.xyxy_to_xywh(xyxy) == box).all()
    assert (boxes.ordered(xyxy[:, [2, 1, 0, 3]]) == xyxy).all()
    assert boxes.areas(xyxy) == len(pixels(xyxy))


@seeded
@given(xywh, xywh)
def test_overlaps_agree_with_counting_pixels(a, b):
    a, b = boxes.xywh_to_xyxy(a), boxes.xywh_to_xyxy(b)
    shared = len(pixels(a) & pixels(b))
    assert boxes.iou(a, b)[0, 0] == pytest.approx(shared / len(pixels(a) | pixels(b)))
    assert boxes.covered(a, b)[0, 0] == pytest.approx(shared / len(pixels(a)))


def test_reshaping_keeps_centre_and_height():
    assert boxes.with_aspect(np.array([[0.0, 0, 100, 100]]), 0.5).tolist() == [[25, 0, 75, 100]]


def test_detections_select_like_arrays():
    found = boxes.Detections([[0, 0, 1, 2], [3, 4, 5, 6]], [0.2, 0.9])
    assert found[found.confidence > 0.5].xyxy.tolist() == found[1].xyxy.tolist() == [[3, 4, 5, 6]]
    assert (len(found), found.xyxy.dtype, boxes.Detections.empty().xyxy.shape) == (2, np.float32, (0, 4))
