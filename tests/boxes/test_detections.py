import numpy as np
import pytest

from seewhy import Detections, SeewhyError

TWICE = [[0, 0, 10, 20], [0, 0, 10, 21]]


def test_detections_select_like_arrays():
    found = Detections([[0, 0, 1, 2], [3, 4, 5, 6]], [0.2, 0.9], class_name=["dog", "car"])
    assert found[found.confidence > 0.5].xyxy.tolist() == found[1].xyxy.tolist() == [[3, 4, 5, 6]]
    assert found[1].class_name.tolist() == ["car"]
    assert (len(found), found.xyxy.dtype, Detections.empty().xyxy.shape) == (2, np.float32, (0, 4))


def test_only_boxes_of_one_class_are_duplicates():
    assert Detections(TWICE, [0.25, 0.5]).without_duplicates(0.5).confidence.tolist() == [0.5]
    mixed = Detections(TWICE, [0.25, 0.5], class_name=["person", "bicycle"])
    assert mixed.without_duplicates(0.5).classes.tolist() == ["bicycle", "person"]


def test_arrays_that_do_not_fit_are_refused():
    with pytest.raises(SeewhyError, match="confidence has 1 values for 2 boxes"):
        Detections(TWICE, [0.5])
    with pytest.raises(SeewhyError, match=r"shape \(2, 6\)"):
        Detections(np.zeros((2, 6)), [0.5] * 3)


@pytest.mark.slow
def test_classes_survive_the_way_through_supervision():
    theirs = Detections(TWICE, [0.25, 0.5], class_name=["car", "person"]).to_supervision()
    assert theirs.class_id.tolist() == [1, 0]
    assert Detections.from_supervision(theirs).classes.tolist() == ["car", "person"]
