"""Adapting a model to a camera with a teacher's pseudo-labels: choose pictures, label, train and compare."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.geometry import as_boxes
from seewhy.people.camera.labelling import NEIGHBOUR_SECONDS, PseudoLabels, pseudo_label
from seewhy.people.camera.reading import Footage, sample_footage
from seewhy.people.camera.samples import Sample, most_varied
from seewhy.people.camera.scenery import SceneryLearner
from seewhy.people.camera.sheet import draw_comparison, draw_silenced, stacked
from seewhy.people.detectors.base import LEAST_MIN_HEIGHT, Detector
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.training.camera import CameraResult, is_long_enough, raw_detector, silenced_places
from seewhy.people.training.examples import Example, TrainingData, split
from seewhy.people.training.pipeline import TrainingPlan, train
from seewhy.people.training.results import TrainingResult, score
from seewhy.runtime.errors import log
from seewhy.runtime.mapping import map_files
from seewhy.runtime.progress import progress

#: The teacher labels this many pictures for each of the plan's minutes.
_PICTURES_A_MINUTE = 10
#: It labels at least this many in all, if the footage has them.
_FEWEST_PICTURES = 12
#: It labels at most this many.
_MOST_PICTURES = 100
#: A teacher that adds no more than this share to the student's own people is no better at this camera.
_LEAST_ADDED = 0.15
#: The sheet compares the two models on this many pictures.
_SHEET_PICTURES = 3


def learn_from_teacher(
    teacher: Detector, footage: Footage, plan: TrainingPlan, checkpoint: Path | None
) -> CameraResult:
    """Train the student, `plan.start`, on footage that `teacher` labels.

    It also learns the camera's scenery, if the footage is long enough.
    """
    start = plan.start
    assert start is not None
    detect = raw_detector(start, plan.min_height)
    samples = sample_footage(detect, footage, 60 * plan.minutes, NEIGHBOUR_SECONDS)
    scenery = _learn_scenery(start, samples)
    # Samples are kept small, so people are shorter in them than in the footage.
    _, full_height = samples[0].size
    scale = samples[0].grey.height / full_height
    plan = replace(plan, min_height=max(LEAST_MIN_HEIGHT, plan.min_height * scale))

    count = int(np.clip(_PICTURES_A_MINUTE * plan.minutes, _FEWEST_PICTURES, _MOST_PICTURES))
    chosen = most_varied(samples, count)
    student = Network(start)
    labels = _label_all(chosen, student, teacher, plan.min_height, scenery)
    examples = [_example(sample, boxes) for sample, boxes in zip(chosen, labels, strict=True)]
    training, held_out = split(examples)
    is_trained = _is_worth_training(labels)
    if is_trained:
        data = TrainingData([training], negatives=[], background=[], held_out=held_out)
        trained = train(data, plan, checkpoint)
    else:
        unchanged = score(start, held_out or training, plan.min_height)
        trained = TrainingResult(start, unchanged, unchanged)

    model = trained.model
    training_samples, held_out_samples = split(chosen)
    shown = most_varied(held_out_samples or training_samples, _SHEET_PICTURES)
    sheet = draw_comparison(shown, student, Network(model), plan.min_height)
    silenced = []
    if is_long_enough(samples):
        if is_trained:  # the new network has false alarms of its own
            detect = raw_detector(model, plan.min_height)
            scenery = _learn_scenery(model, [sample.redetected(detect) for sample in samples])
        model = model.with_memory(scenery.memory)
        silenced = silenced_places(scenery)
    if silenced:
        sheet = stacked(sheet, draw_silenced(scenery.silenced, samples[0]))
    return CameraResult(model, trained.after, trained.before, silenced, sheet, heights=None)


def _learn_scenery(model: PeopleModel, samples: Sequence[Sample]) -> SceneryLearner:
    learner = SceneryLearner(model.camera, model.threshold)
    learner.learn_footage(samples)
    return learner


def _label_all(
    samples: Sequence[Sample],
    student: Detector,
    teacher: Detector,
    min_height: float,
    scenery: SceneryLearner,
) -> list[PseudoLabels]:
    """Return the pseudo-labels of each sample, in which what `scenery` has silenced is ignored."""
    scenery_boxes = as_boxes([box.relative_xyxy for box in scenery.silenced])

    def label(sample: Sample) -> PseudoLabels:
        return pseudo_label(sample, student, teacher, min_height, scenery_boxes)

    return [labels for _, labels in map_files(label, progress(samples, "asking the teacher"))]


def _is_worth_training(labels: Sequence[PseudoLabels]) -> bool:
    """Return whether the teacher adds enough people to the student's own, and log the counts."""
    known = sum(len(each.by_student) for each in labels)
    added = sum(len(each.by_teacher) for each in labels)
    message = "in %d pictures the model is sure of %d people, and the teacher adds %d"
    log.info(message, len(labels), known, added)
    if added <= _LEAST_ADDED * known:
        log.info("the teacher has little to teach at this camera, so the network stays as it is")
        return False
    return True


def _example(sample: Sample, labels: PseudoLabels) -> Example:
    people = np.concatenate([labels.by_student, labels.by_teacher])
    truth = Annotated(sample.name, xyxy=people, ignore=labels.ignore, size=sample.grey.size)
    return Example(truth, sample.picture.convert("RGB"))
