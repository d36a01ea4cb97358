"""What `people train` and `PeopleDetector.train` do: train a network, learn a camera's scenery, or both."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from seewhy.boxes.classes import COCO_IN_ORDER, class_key, class_names, parse_classes, people_among
from seewhy.boxes.detections import PERSON
from seewhy.people.detectors.base import MIN_HEIGHT, Detector
from seewhy.people.detectors.loading import DEFAULT, DETR, MOTION, OPEN, load_detector, own_network
from seewhy.people.network import origins
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.origins import TrainingSource
from seewhy.people.network.running import Network
from seewhy.people.training.camera import CameraResult, learn_camera
from seewhy.people.training.examples import read_data
from seewhy.people.training.label_sizes import min_height_for
from seewhy.people.training.request import IMAGENET, Request, check_request, footage_path
from seewhy.people.training.results import TrainingResult
from seewhy.runtime.atomic import atomic_write, check_writable, is_stream
from seewhy.runtime.errors import log

__all__ = ["Request", "train_model"]

#: Loads a detector by its name, to find some classes.
Loader = Callable[[str, Sequence[str]], Detector]

#: The default minutes for adapting a model, and for watching a live source.
_MINUTES = 5
#: The default minutes for a new, thin network.
_MINUTES_FROM_IMAGENET = 10
#: The default minutes for a new, wide network.
_MINUTES_FROM_SCRATCH = 30
#: A model that misses more than this share of the held-out labels gets a warning.
_POOR_MISS_SHARE = 0.7
#: What the teachers that have a name were trained from.
_TEACHERS = {DETR: [origins.DETR], OPEN: [origins.DETR, origins.SIGLIP, origins.DINOV2], MOTION: []}


def train_model(request: Request, load_teacher: Loader = load_detector) -> TrainingResult:
    """Carry out a request, and write the model to its `output` if it has one.

    `open` lies above this package, so a request that needs it needs a `load_teacher` that knows it. A run
    that was killed resumes from its checkpoint.
    """
    check_request(request)
    model = _starting_model(request)
    if model and request.min_height:
        model = replace(model, min_height=request.min_height)
    result = None
    if request.trains_network:
        result = _keep_better(_train_network(request, model, load_teacher), model, request)
        model = result.model

    # Where a teacher labels the footage, `learn_from_teacher` has learned its scenery already.
    footage = None if request.teacher_labels_footage else request.footage
    if request.background or footage or request.wrong:
        assert model is not None
        live_seconds = 60 * (request.minutes or _MINUTES)
        camera = learn_camera(
            model, request.background, footage, request.wrong, model.min_height, live_seconds
        )
        # If a network was trained, its scores are the ones to report.
        result = replace(camera, before=result.before, after=result.after) if result else camera
        if request.output and not result.is_worse:
            result.model.save(request.output)

    assert result is not None
    if isinstance(result, CameraResult) and request.sheet_path:
        with atomic_write(request.sheet_path) as temporary:
            result.sheet.save(temporary)
        log.info("%s shows what the model has learned", request.sheet_path)
    return result


def _starting_model(request: Request) -> PeopleModel | None:
    """Return the model to start from, or None for ImageNet. By default, only a camera's people use `fast`."""
    if isinstance(request.start, PeopleModel):
        return request.start
    if request.start:
        return None if request.start == IMAGENET else _load_model(request.start)
    if request.datasets or class_names(request.classes) != (PERSON,):
        return None
    return _load_model(DEFAULT)


def _load_model(name: str) -> PeopleModel:
    return own_network(load_detector(name)).model


def _train_network(request: Request, start: PeopleModel | None, load_teacher: Loader) -> TrainingResult:
    """Train on labelled pictures, or on footage that a teacher labels. Only this needs PyTorch."""
    # Unless they sleep, PyTorch's waiting threads make it ten times slower on a machine that has other work.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    from seewhy.people.training import pipeline, student

    distilled = _load_model(request.teacher) if request.teacher and request.datasets else None
    request = _with_default_classes(request, start or distilled)
    is_thin = request.start == IMAGENET or request.teacher_labels_footage
    default_minutes = _MINUTES_FROM_IMAGENET if is_thin else _MINUTES_FROM_SCRATCH
    usual_height = request.min_height or (start.min_height if start else MIN_HEIGHT)
    plan = pipeline.TrainingPlan(
        minutes=request.minutes or (_MINUTES if start else default_minutes),
        start=start,
        teacher=distilled,
        classes=_class_order(request.classes, start or distilled),
        thin=is_thin,
        weights=request.weights,
        min_height=usual_height,
        device=str(pipeline.check_device(request.device)),
        seed=request.seed,
        steps=request.steps,
    )
    result: TrainingResult
    if request.teacher_labels_footage:
        labels = list(chain(*parse_classes(request.classes).values()))
        name = _teacher_name(request.teacher, labels)
        teacher = load_teacher(name, () if name == MOTION else labels)
        result = student.learn_from_teacher(teacher, replace(request, teacher=name), plan)
        learned_from = [*_origins_of_teacher(name, teacher), origins.supplied("footage")]
    else:
        data = read_data(
            request.datasets, footage_path(request.background), request.classes, request.negatives
        )
        if request.output:
            check_writable(request.output, data.files, kind="people model")
        if not plan.baseline and request.min_height is None:
            pictures = [example.truth for example in chain(*data.datasets)]
            plan = replace(plan, min_height=min_height_for(pictures, plan.classes, plan.min_height))
        result = pipeline.train(data, plan, request.checkpoint)
        result = replace(result, model=replace(result.model, min_height=plan.min_height))
        learned_from = list(distilled.origins) if distilled else []
        learned_from += [origins.supplied(f"the data set {path.resolve().name}") for path in request.datasets]
    if result.model.min_height < usual_height:
        message = "many of the labels are small, so the model finds things from %d pixels, and is slower"
        log.info(message, result.model.min_height)
    learned_from += [origins.supplied(f"the negatives {path.resolve().name}") for path in request.negatives]

    started_from = start.origins if start else [origins.IMAGENET]
    all_origins = origins.distinct([*started_from, *learned_from])
    origins.note_terms(all_origins)
    return replace(result, model=replace(result.model, origins=all_origins))


def _with_default_classes(request: Request, model: PeopleModel | None) -> Request:
    """Return the request with the classes of `model`, if it names none and they are not just people."""
    if request.classes or model is None or model.architecture.finds_people:
        return request
    return replace(request, classes=model.architecture.classes)


def _class_order(given: Sequence[str], model: PeopleModel | None) -> tuple[str, ...]:
    """Return the names of the classes: in the order of `model`, if they are the same as its own."""
    names = class_names(given)
    if model and set(names) == set(model.architecture.classes):
        return model.architecture.classes
    return names


def _teacher_name(given: str | None, labels: Sequence[str]) -> str:
    """Return the teacher of these labels: by default DETR for people alone, and `open` for all else."""
    others = [label for label in labels if not people_among([label])]
    if given is None:
        return OPEN if others else DETR
    unknown = [label for label in others if class_key(label) not in COCO_IN_ORDER]
    if given == DETR and unknown:
        log.info("DETR has no class %s, so the teacher is open, which names DETR's boxes", unknown[0])
        return OPEN
    return given


def _origins_of_teacher(name: str, teacher: Detector) -> Sequence[TrainingSource]:
    if isinstance(teacher, Network):
        return teacher.model.origins
    return _TEACHERS.get(name, [origins.supplied(f"the teacher {Path(name).name}")])


def _keep_better(result: TrainingResult, start: PeopleModel | None, request: Request) -> TrainingResult:
    """Write the better of the new model and `start` to the output, return it, and delete the checkpoint.

    A new model that is worse is put beside the output, and leaves any file that is there as it is.
    """
    output = request.output
    if result.is_worse and start:
        log.warning("the new model is worse on the held-out pictures, so the old one stays")
        if output and not is_stream(output):
            beside = output.with_name(f"{output.name}.worse")
            result.model.save(beside)
            log.info("%s holds the new one", beside)
        result = replace(result, model=start)
    elif result.after and result.after.misses > _POOR_MISS_SHARE * result.after.people:
        log.warning(
            "the new model misses %d of the %d held-out labels; give it more --minutes, or more pictures",
            result.after.misses,
            result.after.people,
        )
    if output and not (result.is_worse and output.is_file()):
        result.model.save(output)
    if request.checkpoint:
        request.checkpoint.unlink(missing_ok=True)
    return result
