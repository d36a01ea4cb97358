"""What `people train` and `PeopleDetector.train` do: train a network, teach it a camera's memory, or both."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from seewhy.boxes.datasets.labels import is_annotation_file
from seewhy.media.finding import is_image, is_video
from seewhy.media.live import live_source
from seewhy.people.camera.samples import Footage
from seewhy.people.detectors.base import MIN_HEIGHT, check_min_height
from seewhy.people.detectors.loading import load_detector, model_files, own_network
from seewhy.people.network.model import PeopleModel
from seewhy.people.training.calibration import Trained
from seewhy.people.training.camera import Mistake, Taught, teach_camera
from seewhy.people.training.examples import read_data
from seewhy.runtime.atomic import atomic_write, check_writable, is_stream
from seewhy.runtime.errors import BadFile, SeewhyError, log

_SHEET_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".pdf")
_MINUTES = 5
_MINUTES_FROM_SCRATCH = 30


@dataclass(frozen=True)
class Request:
    """The options of `people train`. Without `start`, labelled pictures train a new network."""

    datasets: Sequence[Path] = ()
    output: Path | None = None
    start: PeopleModel | str | None = None
    teacher: str | None = None
    background: Footage | None = None
    footage: Footage | None = None
    wrong: Sequence[Mistake] = ()
    sheet: Path | None = None
    negatives: Sequence[Path] = ()
    classes: Sequence[str] | None = None
    minutes: float | None = None
    steps: int | None = None
    min_height: float = MIN_HEIGHT
    weights: Path | None = None
    device: str = "cpu"
    seed: int = 0

    @property
    def has_camera(self) -> bool:
        return bool(self.background or self.footage or self.wrong)

    @property
    def checkpoint(self) -> Path | None:
        return self.output and self.output.with_name(f"{self.output.name}.checkpoint")


def train_model(request: Request) -> Trained:
    """The result goes to the request's `output`, if it has one. A killed run goes on from its checkpoint."""
    _check(request)
    start = request.start or (None if request.datasets else "fast")
    model = own_network(load_detector(start)).model if isinstance(start, str) else start
    trained = None
    footage = request.footage
    seconds = 60 * (request.minutes or _MINUTES)
    if request.datasets or request.teacher:
        trained = _unless_worse(train_network(request, model), model, request)
        model, footage = trained.model, footage if request.datasets else None  # a teacher has seen to it
    if request.background or footage or request.wrong:
        assert model is not None
        taught = teach_camera(model, request.background, footage, request.wrong, request.min_height, seconds)
        trained = replace(taught, before=trained.before, after=trained.after) if trained else taught
        if request.output and not trained.is_worse:
            trained.model.save(request.output)
    assert trained is not None
    if isinstance(trained, Taught) and (sheet := _sheet(request)):
        with atomic_write(sheet) as temporary:
            trained.sheet.save(temporary)
        log.info("%s shows what the model has learned", sheet)
    return trained


def train_network(request: Request, start: PeopleModel | None) -> Trained:
    """From labelled pictures, or from footage that a teacher labels. Only this needs PyTorch."""
    # Unless they sleep, PyTorch's waiting threads make it ten times slower on a machine that has other work.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    from seewhy.people.training import pipeline, student

    plan = pipeline.TrainingPlan(
        request.minutes or (_MINUTES if start else _MINUTES_FROM_SCRATCH),
        start=start,
        weights=request.weights,
        min_height=request.min_height,
        device=str(pipeline.check_device(request.device)),
        seed=request.seed,
        steps=request.steps,
    )
    if request.teacher and request.footage and not request.datasets:
        return student.learn_from(load_detector(request.teacher), request.footage, plan, request.checkpoint)
    if request.teacher:
        plan = replace(plan, teacher=own_network(load_detector(request.teacher)).model)
    empty = _files([request.background])
    data = read_data(request.datasets, empty[0] if empty else None, request.classes, request.negatives)
    if request.output:
        check_writable(request.output, data.files, kind="people model")
    return pipeline.train(data, plan, request.checkpoint)


def _unless_worse(trained: Trained, start: PeopleModel | None, request: Request) -> Trained:
    """Write the new model at once. One that is worse gives way to the old, and is kept beside the output."""
    output = request.output
    if trained.is_worse and start:
        log.warning("the new model is worse on the held-out pictures, so the old one stays")
        if output and not is_stream(output):
            trained.model.save(beside := output.with_name(f"{output.name}.worse"))
            log.info("%s holds the new one", beside)
        trained = replace(trained, model=start)
    if output and not (trained.is_worse and output.is_file()):
        trained.model.save(output)
    if request.checkpoint:
        request.checkpoint.unlink(missing_ok=True)
    return trained


def _check(request: Request) -> None:
    """Refuse before the work what would fail after it."""
    check_min_height(request.min_height)
    datasets = request.datasets
    output = request.output
    if request.negatives and not datasets:
        raise SeewhyError("photos without people alone would unlearn people; name a DATASET too")
    if not datasets and not request.has_camera:
        raise SeewhyError("nothing to learn from; name a DATASET, or give --footage, --background or --wrong")
    if request.sheet and not request.has_camera:
        raise SeewhyError("--sheet shows what --footage, --background or --wrong taught; give one of them")
    if request.teacher and not (datasets or request.footage):
        raise SeewhyError("--teacher needs pictures to teach on; name a DATASET, or give --footage")
    if not all(each is None or each > 0 for each in (request.minutes, request.steps)):
        raise SeewhyError("the minutes and the steps must be more than 0")
    if (datasets or request.teacher) and not find_spec("torch"):
        raise SeewhyError('training needs PyTorch; in the seewhy checkout, run: pip install ".[train]"')
    files = _files([request.background, request.footage])
    for path in files:
        if not path.exists():
            raise BadFile(path, "no such file or folder; name a video or photos from the camera")
    files += [Path(picture) for picture, _ in request.wrong if isinstance(picture, str | os.PathLike)]
    if output:
        named = (each for each in (request.start, request.teacher) if isinstance(each, str))
        inputs = [*datasets, *(file for each in named for file in model_files(each))]
        is_inside = any(output.resolve().is_relative_to(each.resolve()) for each in datasets)
        inputs += [output] if is_inside and is_annotation_file(output) else _inputs_among(files, output)
        check_writable(output, inputs, kind="people model")
    if sheet := request.sheet:
        if sheet.suffix.lower() not in _SHEET_SUFFIXES:
            raise SeewhyError(f"{sheet}: a sheet is one of {', '.join(_SHEET_SUFFIXES)}; change the suffix")
        if output and sheet.resolve() == output.resolve():
            raise SeewhyError(f"{sheet}: is named for two outputs; give each its own file")
        check_writable(sheet, _inputs_among(files, sheet))


def _sheet(request: Request) -> Path | None:
    if request.sheet or not request.output or is_stream(request.output):
        return request.sheet
    kind = "taught" if request.teacher and not request.datasets else "silenced"
    return request.output.with_name(f"{request.output.name}.{kind}.png")


def _files(footage: Sequence[Footage | None]) -> list[Path]:
    return [Path(each) for each in footage if each and not live_source(os.fspath(each))]


def _inputs_among(files: Sequence[Path], output: Path) -> list[Path]:
    """The camera's files, the video of each `video@frame`, and `output` if it is among a folder's footage."""
    is_inside = any(output.resolve().is_relative_to(each.resolve()) for each in files)
    videos = [Path(str(each).rpartition("@")[0]) for each in files if "@" in each.name]
    return [*files, *videos, *([output] if is_inside and (is_image(output) or is_video(output)) else [])]
