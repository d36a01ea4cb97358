from math import inf

from labels import PERSON

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.detections import Detections
from seewhy.boxes.evaluation.mistakes import worst_false_alarms, worst_misses
from seewhy.boxes.evaluation.scoring import evaluate


def test_misses_that_are_never_found_come_first_and_the_tallest_of_them():
    people = [PERSON, [100, 0, 140, 90], [200, 0, 260, 150], [300, 0, 340, 99], [400, 0, 410, 20]]
    evaluation = evaluate([Annotated("a", xyxy=people)], [Detections([PERSON, people[3]], [0.25, 0.75])])
    assert [(each.xyxy[0], each.score) for each in worst_misses(evaluation, 0.5, 9)] == [
        (200, -inf),
        (100, -inf),
        (10, 0.25),
    ]


def test_a_lamp_post_is_one_false_alarm():
    truth = [Annotated("v.mp4", frame=frame) for frame in range(50)]
    found = [Detections([PERSON], [0.75])] * 49 + [Detections([[300, 0, 340, 99]], [0.5])]
    assert [(each.score, each.repeats) for each in worst_false_alarms(evaluate(truth, found), 5)] == [
        (0.75, 48),
        (0.5, 0),
    ]
