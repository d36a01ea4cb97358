import numpy as np
from street import street

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import as_boxes, iou
from seewhy.people.camera.labelling import pseudo_label
from seewhy.people.camera.memory import CameraMemory, SceneryTemplate
from seewhy.people.camera.samples import Sample
from seewhy.people.camera.similarity import View
from seewhy.people.detectors.base import Detector
from seewhy.people.detectors.loading import load_detector, own_network

PICTURE, (POSTER, WALKER) = street((40, 60, 120), (200, 60, 120))


class FooledTeacher(Detector):
    threshold = 0.5

    def find(self, frame, threshold, min_height):
        return Detections([POSTER, WALKER], [0.99, 0.99])


def test_a_poster_that_the_student_remembers_is_no_label_though_the_teacher_finds_it():
    template = SceneryTemplate(View.of(PICTURE, np.divide(POSTER, PICTURE.size * 2)), 4 / 3)
    student = own_network(load_detector("fast")).remembering(CameraMemory((template,)))
    sample = Sample.of(lambda _: (as_boxes([]), np.zeros(0)), PICTURE, "street")
    labels = pseudo_label(sample, student, FooledTeacher(), 60, as_boxes([]))
    (labelled,) = Detections.joined([labels.by_student, labels.by_teacher]).xyxy
    assert iou(labelled[None], as_boxes([WALKER])) > 0.5
    assert iou(labels.ignore, as_boxes([POSTER])).max() > 0.5


def test_only_a_new_student_gets_the_teachers_rejected_boxes_as_hard_negatives():
    corner = [0, 0, 20, 40]
    teacher = FooledTeacher()
    teacher.find = lambda *_: Detections([WALKER, corner], [0.99, 0.01])
    sample = Sample.of(lambda _: (as_boxes([]), np.zeros(0)), PICTURE, "street")
    assert pseudo_label(sample, None, teacher, 60, as_boxes([])).rejected.tolist() == [corner]
    student = own_network(load_detector("fast"))
    assert not len(pseudo_label(sample, student, teacher, 60, as_boxes([])).rejected)
