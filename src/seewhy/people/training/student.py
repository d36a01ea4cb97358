"""A student of a teacher's pseudo-labels: choose varied pictures of footage, label them, train and compare.

The student is a new detector of the named classes, or a model that knows them and is adapted to a camera.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from seewhy.boxes.classes import assign_classes
from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import as_boxes
from seewhy.media.frames import StillFrame
from seewhy.media.sampling import subsample
from seewhy.people.camera.labelling import NEIGHBOUR_SECONDS, PseudoLabels, pseudo_label
from seewhy.people.camera.motion_teacher import MotionTeacher
from seewhy.people.camera.reading import sample_footage
from seewhy.people.camera.samples import Sample, most_varied, no_candidates
from seewhy.people.camera.scenery import SceneryLearner
from seewhy.people.camera.sheet import draw_comparison, draw_silenced, stacked
from seewhy.people.detectors.base import LEAST_MIN_HEIGHT, Detector
from seewhy.people.detectors.motion import Motion
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.training.camera import CameraResult, is_long_enough, raw_detector, silenced_places
from seewhy.people.training.drafts import Draft, draft_file, write_draft
from seewhy.people.training.examples import Example, read_data, split
from seewhy.people.training.label_sizes import min_height_for
from seewhy.people.training.pipeline import TrainingPlan, train
from seewhy.people.training.request import Request
from seewhy.people.training.results import TrainingResult, score
from seewhy.runtime.atomic import is_stream
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.mapping import map_files
from seewhy.runtime.progress import progress

#: The teacher labels this many pictures for each of the plan's minutes.
_PICTURES_A_MINUTE = 10
#: It labels at least this many in all, if the footage has them.
_FEWEST_PICTURES = 32
#: It labels at most this many.
_MOST_PICTURES = 100
#: A teacher that adds no more than this share to the student's own boxes is no better at this camera.
_LEAST_ADDED = 0.15
#: A new class needs labels in at least this many pictures.
_FEWEST_OF_A_CLASS = 4
#: Training gets at least this share of the minutes, however long watching, downloading and labelling took.
_LEAST_TRAINING_SHARE = 0.5
#: The sheet shows this many held-out pictures.
_SHEET_PICTURES = 6


def learn_from_teacher(teacher: Detector, request: Request, plan: TrainingPlan) -> CameraResult:
    """Train a student on the request's footage, as `teacher` labels it.

    A model of people also learns the camera's scenery, if the footage is long enough. Any other does not,
    since a bin or a parcel is wanted however long it stands still.
    """
    if isinstance(teacher, Motion) and len(plan.classes) > 1:
        raise SeewhyError("--teacher motion: takes all that moves for one class; give just one --class")
    samples = _sample(request, plan)
    if isinstance(teacher, Motion):
        teacher = MotionTeacher(samples, plan.classes[0])
    # Samples are kept small, so everything is smaller in them than in the footage.
    scale = float(np.median([sample.grey.height / sample.size[1] for sample in samples]))
    min_height = plan.min_height
    plan = replace(plan, min_height=max(LEAST_MIN_HEIGHT, min_height * scale))

    with TemporaryDirectory() as temporary:
        stem = Path(temporary, "model")
        if request.output and not is_stream(request.output):
            stem = request.output
        settings = (request.teacher, list(request.classes), plan.classes, plan.min_height)
        draft = draft_file(stem, samples, settings)
        trained, held_out, learned_height = _learn(teacher, samples, draft, request, plan)
        if learned_height < plan.min_height:
            plan = replace(plan, min_height=learned_height)
            min_height = round(learned_height / scale)
        sheet = draw_sheet(held_out, trained.model, plan.baseline, plan.min_height)

    model = trained.model
    silenced = []
    if model.architecture.finds_people and is_long_enough(samples):
        if model is not plan.baseline:  # the new network has false alarms of its own
            detect = raw_detector(model, plan.min_height)
            samples = [sample.redetected(detect) for sample in samples]
        scenery = _learn_scenery(model, samples)
        model = model.with_memory(scenery.memory)
        silenced = silenced_places(scenery)
        if silenced:
            sheet = stacked(sheet, draw_silenced(scenery.silenced, samples[0]))
    model = replace(model, min_height=min_height)
    return CameraResult(model, trained.after, trained.before, silenced, sheet, heights=None)


def _sample(request: Request, plan: TrainingPlan) -> list[Sample]:
    """Read samples from all over the footage.

    A student that knows the classes detects in them, and gets their neighbouring frames to confirm its boxes.
    """
    assert request.footage
    seconds = (1 - _LEAST_TRAINING_SHARE) * 60 * plan.minutes  # for a live source
    if plan.baseline:
        detect = raw_detector(plan.baseline, plan.min_height)
        return sample_footage(detect, request.footage, seconds, NEIGHBOUR_SECONDS, request.output)
    return sample_footage(
        no_candidates, request.footage, seconds, output=request.output, prefers_movement=True
    )


def _learn(
    teacher: Detector, samples: Sequence[Sample], draft: Path, request: Request, plan: TrainingPlan
) -> tuple[TrainingResult, list[Example], float]:
    """Have the teacher write `draft` unless it is there, and train on it.

    Also returns pictures to show, and the `min_height` that was trained for, in the samples' pixels.
    """
    if draft.exists():
        log.info("using the labels in %s; to have them made again, delete that folder", draft.parent)
    else:
        count = int(np.clip(_PICTURES_A_MINUTE * plan.minutes, _FEWEST_PICTURES, _MOST_PICTURES))
        chosen = most_varied(samples, count)
        labels = _label_all(chosen, teacher, plan, _scenery_boxes(plan.baseline, samples))
        truth = [_truth(*pair, request.classes) for pair in zip(chosen, labels, strict=True)]
        if plan.baseline and not _is_worth_training(labels):
            examples = [Example(each, sample.jpeg) for each, sample in zip(truth, chosen, strict=True)]
            training, held_out = split(examples)
            unchanged = score(plan.baseline, held_out or training, plan.min_height)
            return TrainingResult(plan.baseline, unchanged, unchanged), held_out or training, plan.min_height
        write_draft(draft, chosen, truth, plan.classes)
        if request.output and not request.review:
            log.info("%s has the labels; to correct them, run this again with --review", draft.parent)

    seconds_spent = min(time.monotonic() - plan.started, (1 - _LEAST_TRAINING_SHARE) * 60 * plan.minutes)
    if request.review:
        request.review(Draft(draft, plan.classes))
    plan = replace(plan, started=time.monotonic() - seconds_spent)
    if not plan.baseline:
        pictures = Draft(draft, plan.classes).pictures
        _check_enough_labels(pictures, plan.classes)
        if request.min_height is None:
            plan = replace(plan, min_height=min_height_for(pictures, plan.classes, plan.min_height))
    data = read_data([draft], classes=plan.classes, negatives=request.negatives)
    of_footage = [each for each in data.held_out if each.truth.image_id is not None]  # no negative photo
    return train(data, plan, request.checkpoint), of_footage or data.datasets[0], plan.min_height


def _learn_scenery(model: PeopleModel, samples: Sequence[Sample]) -> SceneryLearner:
    learner = SceneryLearner(model.camera, model.threshold)
    learner.learn_footage(samples)
    return learner


def _scenery_boxes(student: PeopleModel | None, samples: Sequence[Sample]) -> np.ndarray:
    """Return what a model of people finds that never moves, as (n, 4) in shares of the picture."""
    if student is None or not student.architecture.finds_people:
        return as_boxes([])
    return as_boxes([box.relative_xyxy for box in _learn_scenery(student, samples).silenced])


def _label_all(
    samples: Sequence[Sample], teacher: Detector, plan: TrainingPlan, scenery: np.ndarray
) -> list[PseudoLabels]:
    """Return the pseudo-labels of each sample, in which the boxes of `scenery` are ignored."""
    student = Network(plan.baseline) if plan.baseline else None
    if student is None:  # it has no boxes of its own, so it will fit no better than the teacher's
        teacher = teacher.for_labelling()
    # What is too small for the student is labelled too, or an enlarged crop would teach it as background.
    min_height = min(plan.min_height, teacher.min_height)

    def label(sample: Sample) -> PseudoLabels:
        return pseudo_label(sample, student, teacher, min_height, scenery)

    return [labels for _, labels in map_files(label, progress(samples, "asking the teacher"))]


def _truth(sample: Sample, labels: PseudoLabels, classes: Sequence[str]) -> Annotated:
    """Return a sample's pseudo-labels as ground truth. `classes` are the values of `--class`."""
    found = Detections.joined([labels.by_student, labels.by_teacher])
    names = set(found.classes.tolist())
    class_of = assign_classes(names, None) | assign_classes(names, classes)
    return Annotated(
        sample.name,
        xyxy=found.xyxy,
        class_name=np.array([class_of.get(name, name) for name in found.classes]),
        ignore=labels.ignore,
        others=labels.rejected,
        size=sample.grey.size,
    )


def _is_worth_training(labels: Sequence[PseudoLabels]) -> bool:
    """Return whether the teacher adds enough boxes to the student's own, and log the counts."""
    known = sum(len(each.by_student) for each in labels)
    added = sum(len(each.by_teacher) for each in labels)
    message = "in %d pictures the model is sure of %d boxes, and the teacher adds %d"
    log.info(message, len(labels), known, added)
    if added <= _LEAST_ADDED * known:
        log.info("the teacher has little to teach at this camera, so the network stays as it is")
        return False
    return True


def _check_enough_labels(truth: Sequence[Annotated], classes: Sequence[str]) -> None:
    """Log how often each class is labelled, and refuse one that is too rare to be learned."""
    for name in classes:
        counts = [np.count_nonzero(each.class_name == name) for each in truth]
        pictures = np.count_nonzero(counts)
        if pictures < _FEWEST_OF_A_CLASS:
            raise SeewhyError(
                f"--class {name}: it is labelled in {pictures} of {len(truth)} pictures, and learning "
                f"needs {_FEWEST_OF_A_CLASS}; give footage that shows it more often, another name for it, "
                "or a lower --min-height, or say yes to doubtful boxes with --review"
            )
        log.info("%s: %d boxes, in %d of %d pictures", name, sum(counts), pictures, len(truth))


def draw_sheet(
    examples: Sequence[Example], model: PeopleModel, baseline: PeopleModel | None, min_height: float
) -> Image.Image:
    """Draw the new model's boxes on some examples, beside the old model's or else the teacher's labels."""
    new = Network(model)
    old = Network(baseline) if baseline else None
    rows = []
    for example in subsample(examples, _SHEET_PICTURES):
        frame = StillFrame(example.picture)
        found = new.find(frame, new.threshold, min_height)
        if old:
            sides = {"before": old.find(frame, old.threshold, min_height), "after": found}
        else:
            truth = example.truth
            labels = Detections(truth.xyxy, np.ones(len(truth.xyxy)), class_name=truth.class_name)
            sides = {"the teacher": labels, "the new model": found}
        rows.append(draw_comparison(example.picture, sides, with_names=len(new.classes) > 1))
    return stacked(*rows)
