"""The options of `people train`, and checks that report a bad option before the slow work begins."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from seewhy.boxes.classes import parse_classes
from seewhy.boxes.datasets.labels import is_annotation_file
from seewhy.media.finding import is_image, is_video
from seewhy.media.sources import live_source
from seewhy.people.camera.reading import Footage
from seewhy.people.detectors.base import check_min_height
from seewhy.people.detectors.loading import MOTION, model_files
from seewhy.people.network.model import PeopleModel
from seewhy.people.training.camera import WrongBox
from seewhy.people.training.drafts import Draft
from seewhy.runtime.atomic import check_writable, is_stream
from seewhy.runtime.errors import BadFile, SeewhyError

#: The `start` of a new network that is as thin as `fast`.
IMAGENET = "imagenet"

#: The formats that a sheet can be written in.
_SHEET_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".pdf")


@dataclass(frozen=True)
class Request:
    """The options of `people train`. `start` is `--from`; without it, data sets train a new, wide network."""

    datasets: Sequence[Path] = ()
    output: Path | None = None
    start: PeopleModel | str | None = None
    teacher: str | None = None
    background: Footage | None = None
    footage: Footage | None = None
    wrong: Sequence[WrongBox] = ()
    sheet: Path | None = None
    negatives: Sequence[Path] = ()
    classes: Sequence[str] = ()  #: the values of `--class`
    minutes: float | None = None
    steps: int | None = None
    min_height: float | None = None  #: by default, that of the model that it starts from
    weights: Path | None = None
    device: str = "cpu"
    seed: int = 0
    #: Shows the teacher's labels to the owner, and returns once the verdicts are saved.
    review: Callable[[Draft], None] | None = None

    @property
    def trains_network(self) -> bool:
        """Whether the network's weights are to be trained, which needs PyTorch."""
        return bool(self.datasets) or self.teacher_labels_footage

    @property
    def teacher_labels_footage(self) -> bool:
        """Whether a teacher is to label the footage. With data sets, `teacher` is distilled instead."""
        needs_teacher = self.teacher or self.classes or self.start == IMAGENET
        return bool(needs_teacher and self.footage) and not self.datasets

    @property
    def checkpoint(self) -> Path | None:
        """The file from which a killed run resumes, if there is an output to put it beside."""
        if self.output is None:
            return None
        return self.output.with_name(f"{self.output.name}.checkpoint")

    @property
    def sheet_path(self) -> Path | None:
        """Where the sheet of a camera is written: as was asked, or else beside the output."""
        if self.sheet or not self.output or is_stream(self.output):
            return self.sheet
        kind = "taught" if self.teacher_labels_footage else "silenced"
        return self.output.with_name(f"{self.output.name}.{kind}.png")


def check_request(request: Request) -> None:
    """Refuse options that do not fit together, missing footage, and outputs that cannot be written."""
    _check_options(request)
    camera_files = []
    for footage in (request.background, request.footage):
        path = footage_path(footage)
        if path is None:
            continue
        if not path.exists():
            raise BadFile(path, "no such file or folder; name a video or photos from the camera")
        camera_files.append(path)
    camera_files += [Path(picture) for picture, _ in request.wrong if isinstance(picture, str | os.PathLike)]
    if request.output:
        _check_output(request, request.output, camera_files)
    if request.sheet:
        _check_sheet(request.sheet, request.output, camera_files)


def footage_path(footage: Footage | None) -> Path | None:
    """Return the file or folder that footage names, or None if there is none or it is live."""
    if not footage or live_source(os.fspath(footage)):
        return None
    return Path(footage)


def _check_options(request: Request) -> None:
    if request.min_height is not None:
        check_min_height(request.min_height)
    parse_classes(request.classes)
    has_camera = request.background or request.footage or request.wrong
    if request.negatives and not request.trains_network:
        raise SeewhyError("--negatives alone would unlearn all; name a DATASET too, or --footage and --class")
    if not request.datasets and not has_camera:
        raise SeewhyError("nothing to learn from; name a DATASET, or give --footage, --background or --wrong")
    if request.sheet and not has_camera:
        raise SeewhyError("--sheet shows what --footage, --background or --wrong taught; give one of them")
    if request.teacher and not (request.datasets or request.footage):
        raise SeewhyError("--teacher needs pictures to teach on; name a DATASET, or give --footage")
    if (request.classes or request.start == IMAGENET) and not request.trains_network:
        raise SeewhyError(
            "--class and --from imagenet need pictures of it; name a DATASET, or give --footage"
        )
    if request.teacher == MOTION and request.datasets:
        raise SeewhyError("--teacher motion: labels a camera's footage; give --footage, and no DATASET")
    if request.review and not request.teacher_labels_footage:
        raise SeewhyError("--review shows a teacher's labels; give --footage, and a --class or a --teacher")
    if not all(each is None or each > 0 for each in (request.minutes, request.steps)):
        raise SeewhyError("the minutes and the steps must be more than 0")
    if request.trains_network and not find_spec("torch"):
        raise SeewhyError('training needs PyTorch; in the seewhy checkout, run: pip install ".[train]"')


def _check_output(request: Request, output: Path, camera_files: Sequence[Path]) -> None:
    """Refuse to write the model where it would replace an input."""
    inputs = list(request.datasets)
    for model in (request.start, request.teacher):
        if isinstance(model, str) and model != IMAGENET:
            inputs += model_files(model)
    if _lies_in(output, request.datasets) and is_annotation_file(output):
        inputs.append(output)
    else:
        inputs += _camera_inputs(camera_files, output)
    check_writable(output, inputs, kind="people model")


def _check_sheet(sheet: Path, output: Path | None, camera_files: Sequence[Path]) -> None:
    if sheet.suffix.lower() not in _SHEET_SUFFIXES:
        raise SeewhyError(f"{sheet}: a sheet is one of {', '.join(_SHEET_SUFFIXES)}; change the suffix")
    if output and sheet.resolve() == output.resolve():
        raise SeewhyError(f"{sheet}: is named for two outputs; give each its own file")
    check_writable(sheet, _camera_inputs(camera_files, sheet))


def _camera_inputs(camera_files: Sequence[Path], output: Path) -> list[Path]:
    """List the camera's files that must not be replaced, with `output` if it would pass for one of them."""
    inputs = list(camera_files)
    for file in camera_files:
        if "@" in file.name:  # a frame, as in day.mp4@120
            video, _, _ = str(file).rpartition("@")
            inputs.append(Path(video))
    if _lies_in(output, camera_files) and (is_image(output) or is_video(output)):
        inputs.append(output)
    return inputs


def _lies_in(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)
