import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seewhy.boxes import geometry

corner = st.integers(-8, 8)
side = st.integers(1, 8)
xywh = st.tuples(corner, corner, side, side).map(lambda box: np.array([box], float))
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def pixels(xyxy):
    x1, y1, x2, y2 = xyxy[0].astype(int)
    return {(x, y) for x in range(x1, x2) for y in range(y1, y2)}


@seeded
@given(xywh)
def test_conversions_undo_each_other(box):
    xyxy = geometry.xywh_to_xyxy(box)
    assert (geometry.xyxy_to_xywh(xyxy) == box).all()
    assert (geometry.ordered(xyxy[:, [2, 1, 0, 3]]) == xyxy).all()
    assert geometry.areas(xyxy) == len(pixels(xyxy))


@seeded
@given(xywh, xywh)
def test_overlaps_agree_with_counting_pixels(a, b):
    a = geometry.xywh_to_xyxy(a)
    b = geometry.xywh_to_xyxy(b)
    shared = len(pixels(a) & pixels(b))
    assert geometry.iou(a, b)[0, 0] == pytest.approx(shared / len(pixels(a) | pixels(b)))
    assert geometry.covered(a, b)[0, 0] == pytest.approx(shared / len(pixels(a)))


def test_reshaping_keeps_centre_and_height():
    assert geometry.with_aspect(np.array([[0.0, 0, 100, 100]]), 0.5).tolist() == [[25, 0, 75, 100]]


def test_a_suppressed_box_suppresses_no_other():
    xyxy = np.array([[4, 0, 14, 10], [0, 0, 10, 10], [2, 0, 12, 10], [50, 0, 60, 10]], float)
    scores = np.array([0.5, 0.9, 0.7, 0.6])
    assert geometry.suppress(xyxy, scores, 0.6).tolist() == [1, 3, 0]
    assert geometry.suppress(xyxy, scores, 0.6, most=2).tolist() == [1, 3]


def test_few_boxes_are_suppressed_as_many_are(monkeypatch):
    chance = np.random.default_rng(0)
    corners = chance.uniform(0, 30, (60, 2))
    crowd = np.hstack([corners, corners + chance.uniform(0, 30, (60, 2))]), chance.random(60), 0.3
    kept = geometry.suppress(*crowd).tolist()
    monkeypatch.setattr(geometry, "_FEW_BOXES", 0)
    assert geometry.suppress(*crowd).tolist() == kept
    assert 1 < len(kept) < 60
