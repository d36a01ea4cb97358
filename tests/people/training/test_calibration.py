import numpy as np
import pytest

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.detections import Detections
from seewhy.boxes.evaluation.scoring import evaluate
from seewhy.people.training.calibration import choose_threshold

BOX = np.array([[0, 0, 41, 100]], np.float32)


def scored(hits, alarms):
    """A picture for each score, with one box, on a person or on nobody."""
    truth = [Annotated("hit", xyxy=BOX)] * len(hits) + [Annotated("alarm")] * len(alarms)
    return evaluate(truth, [Detections(BOX, [score]) for score in (*hits, *alarms)])


@pytest.mark.parametrize(
    ("hits", "alarms", "threshold"),
    [
        ([0.99] * 100 + [0.62] * 3, [0.62] * 2, 0.65),  # avoiding them costs half a point of F1
        ([0.99] * 100 + [0.62] * 10, [0.62] * 2, 0.5),  # and here four points
        ([0.99] * 100, [], 0.5),
    ],
)
def test_the_threshold_gives_up_a_little_f1_for_fewer_false_alarms_and_no_more(hits, alarms, threshold):
    assert choose_threshold(scored(hits, alarms)) == threshold


@pytest.mark.parametrize(
    ("hits", "alarms", "threshold"),
    [
        ([0.99] * 20, [0.62], 0.5),  # one false alarm does not move it
        ([0.99] * 6 + [0.05] * 4, [], 0.38),
        ([0.99] + [0.05] * 9, [], 0.3),
    ],
)
def test_on_few_labels_the_threshold_is_half_the_best_f1(hits, alarms, threshold):
    assert choose_threshold(scored(hits, alarms)) == pytest.approx(threshold, abs=0.01)
