"""What `people train` and `PeopleDetector.train` do: train a network, learn a camera's scenery, or both."""

import os
from dataclasses import replace

from seewhy.people.detectors.loading import load_detector, own_network
from seewhy.people.network.model import PeopleModel
from seewhy.people.training.camera import CameraResult, learn_camera
from seewhy.people.training.examples import read_data
from seewhy.people.training.request import Request, check_request, footage_path
from seewhy.people.training.results import TrainingResult
from seewhy.runtime.atomic import atomic_write, check_writable, is_stream
from seewhy.runtime.errors import log

__all__ = ["Request", "train_model"]

#: The default minutes for adapting a model, and for watching a live source.
_MINUTES = 5
#: The default minutes for training a new network.
_MINUTES_FROM_SCRATCH = 30


def train_model(request: Request) -> TrainingResult:
    """Carry out a request, and write the model to its `output` if it has one.

    A run that was killed resumes from its checkpoint.
    """
    check_request(request)
    model = _starting_model(request)
    result = None
    if request.trains_network:
        result = _keep_better(_train_network(request, model), model, request)
        model = result.model

    # Where a teacher labels the footage, `learn_from_teacher` has learned its scenery already.
    footage = None if request.teacher_labels_footage else request.footage
    if request.background or footage or request.wrong:
        assert model is not None
        live_seconds = 60 * (request.minutes or _MINUTES)
        camera = learn_camera(
            model, request.background, footage, request.wrong, request.min_height, live_seconds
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
    """Return the model to start from. Without one, data sets train a new network and all else uses `fast`."""
    if isinstance(request.start, PeopleModel):
        return request.start
    if not request.start and request.datasets:
        return None
    return _load_model(request.start or "fast")


def _load_model(name: str) -> PeopleModel:
    return own_network(load_detector(name)).model


def _train_network(request: Request, start: PeopleModel | None) -> TrainingResult:
    """Train on labelled pictures, or on footage that a teacher labels. Only this needs PyTorch."""
    # Unless they sleep, PyTorch's waiting threads make it ten times slower on a machine that has other work.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    from seewhy.people.training import pipeline, student

    default_minutes = _MINUTES if start else _MINUTES_FROM_SCRATCH
    plan = pipeline.TrainingPlan(
        minutes=request.minutes or default_minutes,
        start=start,
        weights=request.weights,
        min_height=request.min_height,
        device=str(pipeline.check_device(request.device)),
        seed=request.seed,
        steps=request.steps,
    )
    if request.teacher_labels_footage:
        assert request.teacher
        assert request.footage
        teacher = load_detector(request.teacher)
        return student.learn_from_teacher(teacher, request.footage, plan, request.checkpoint)
    if request.teacher:
        plan = replace(plan, teacher=_load_model(request.teacher))
    data = read_data(request.datasets, footage_path(request.background), request.classes, request.negatives)
    if request.output:
        check_writable(request.output, data.files, kind="people model")
    return pipeline.train(data, plan, request.checkpoint)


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
    if output and not (result.is_worse and output.is_file()):
        result.model.save(output)
    if request.checkpoint:
        request.checkpoint.unlink(missing_ok=True)
    return result
