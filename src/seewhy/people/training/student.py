"""Teaching a model one camera by another detector: choose pictures, label them, train, and compare."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.geometry import as_boxes
from seewhy.people.camera.labelling import MOMENT, Labels, label, varied
from seewhy.people.camera.learning import SceneryLearner
from seewhy.people.camera.samples import Footage, Sample, sample_footage
from seewhy.people.camera.sheet import draw_comparison, draw_sheet, stacked
from seewhy.people.detectors.base import LEAST_MIN_HEIGHT, Detector
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.training.calibration import Trained, score
from seewhy.people.training.camera import Taught, is_long_enough, sampling, silenced_by
from seewhy.people.training.examples import Example, TrainingData, split
from seewhy.people.training.pipeline import TrainingPlan, train
from seewhy.runtime.errors import log
from seewhy.runtime.mapping import map_files
from seewhy.runtime.progress import progress

_PICTURES_A_MINUTE = 10  # that the teacher labels, for each of the plan's minutes
_FEWEST_PICTURES = 12
_MOST_PICTURES = 100
#: A teacher that adds less than this share to the pupil's own people is not the better at this camera.
_LEAST_ADDED = 0.15
_SHEET_PICTURES = 3


def learn_from(teacher: Detector, footage: Footage, plan: TrainingPlan, checkpoint: Path | None) -> Taught:
    """`plan.start` is the pupil. It also learns the camera's scenery, if the footage is long enough."""
    start = plan.start
    assert start is not None
    samples = sample_footage(sampling(start, plan.min_height), footage, 60 * plan.minutes, MOMENT)
    count = int(np.clip(_PICTURES_A_MINUTE * plan.minutes, _FEWEST_PICTURES, _MOST_PICTURES))
    chosen = varied(samples, count)
    student = Network(start)
    learner = _scenery(start, samples)
    scenery = as_boxes([alarm.box for alarm in learner.silenced])
    shrunk = samples[0].grey.height / samples[0].size[1]
    min_height = max(LEAST_MIN_HEIGHT, plan.min_height * shrunk)

    def labelled(sample: Sample) -> Labels:
        return label(sample, student, teacher, min_height, scenery)

    labels = [each for _, each in map_files(labelled, progress(chosen, "asking the teacher"))]
    own, added = (sum(len(each[kind]) for each in labels) for kind in (0, 1))
    log.info(
        "in %d pictures the model is sure of %d people, and the teacher adds %d", len(labels), own, added
    )
    examples = list(map(_example, chosen, labels))
    learned, held_out = split(examples)
    if added <= _LEAST_ADDED * own:
        log.info("the teacher has little to teach at this camera, so the network stays as it is")
        result = score(start, held_out or learned, min_height)
        trained = Trained(start, result, result)
    else:
        trained = train(
            TrainingData([learned], [], [], held_out), replace(plan, min_height=min_height), checkpoint
        )

    model = trained.model
    shown = varied([chosen[examples.index(each)] for each in held_out or learned], _SHEET_PICTURES)
    sheet = draw_comparison(shown, [student, Network(model)], min_height)
    if not is_long_enough(samples):
        return Taught(model, trained.after, trained.before, [], sheet, None)
    if model is not start:  # the new network has alarms of its own
        look = sampling(model, min_height)
        learner = _scenery(model, [each.seen_by(look) for each in samples])
    model = replace(model, arrays={**model.arrays, **learner.memory.arrays})
    sheet = stacked(sheet, draw_sheet(learner.silenced, samples[0])) if learner.silenced else sheet
    return Taught(model, trained.after, trained.before, silenced_by(learner), sheet, None)


def _scenery(model: PeopleModel, samples: Sequence[Sample]) -> SceneryLearner:
    learner = SceneryLearner(model.camera, model.threshold)
    learner.from_footage(samples)
    return learner


def _example(sample: Sample, labels: Labels) -> Example:
    people = np.concatenate([labels.own, labels.added])
    truth = Annotated(sample.name, xyxy=people, ignore=labels.doubtful, size=sample.grey.size)
    return Example(truth, sample.picture.convert("RGB"))
