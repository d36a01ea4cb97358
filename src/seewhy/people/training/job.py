"""What `people train` and `PeopleDetector.train` do. PyTorch is loaded only to learn from labels."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from seewhy.media.finding import is_image, is_video
from seewhy.media.opening import live_source
from seewhy.people.camera.samples import Footage
from seewhy.people.datasets.labels import is_annotation_file
from seewhy.people.network.model import PeopleModel, model_path
from seewhy.people.network.running import MIN_HEIGHT, check_min_height
from seewhy.people.training.calibration import Trained, score
from seewhy.people.training.camera import Mistake, Taught, teach_camera
from seewhy.people.training.examples import read_data
from seewhy.runtime.atomic import atomic_write, check_writable, is_stream
from seewhy.runtime.errors import BadFile, SeewhyError, log

_SHEET_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".pdf")


def train_model(
    datasets: Sequence[Path],
    output: Path | None = None,
    *,
    start: PeopleModel | str | None = None,
    teacher: str | None = None,
    background: Footage | None = None,
    footage: Footage | None = None,
    wrong: Sequence[Mistake] = (),
    sheet: Path | None = None,
    negatives: Sequence[Path] = (),
    classes: Sequence[str] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    min_height: float = MIN_HEIGHT,
    weights: Path | None = None,
    device: str = "cpu",
    seed: int = 0,
) -> Trained:
    """Adapt the model `start`, distil `teacher` into a thin one, or else train one from ImageNet's weights.

    `background`, `footage` and `wrong` then teach it a camera, and make the result a `Taught`.
    With an `output`, the model is written there, and a killed run goes on from the checkpoint beside it.
    """
    started = time.monotonic()
    check_min_height(min_height)
    if negatives and not datasets:
        raise SeewhyError("photos without people alone would unlearn people; name a DATASET too")
    has_camera = bool(background or footage or wrong)
    if not datasets and not has_camera:
        raise SeewhyError("nothing to learn from; name a DATASET, or give --footage, --background or --wrong")
    if sheet and not has_camera:
        raise SeewhyError("--sheet shows what --footage, --background or --wrong silenced; give one of them")
    if teacher and not datasets:
        raise SeewhyError("--teacher needs pictures to teach on; name a DATASET")
    if (minutes is not None and not minutes > 0) or (steps is not None and steps < 1):
        raise SeewhyError("the minutes and the steps must be more than 0")
    if datasets and not find_spec("torch"):
        raise SeewhyError('training needs PyTorch; in the seewhy checkout, run: pip install ".[train]"')
    start = start or (None if datasets else "fast")
    files = [Path(each) for each in (background, footage) if each and not live_source(os.fspath(each))]
    for path in files:
        if not path.exists():
            raise BadFile(path, "no such file or folder; name a video or photos from the camera")
    files += [Path(picture) for picture, _ in wrong if isinstance(picture, str | os.PathLike)]
    if output:
        models = [model_path(each) for each in (start, teacher) if isinstance(each, str)]
        _check_output(output, datasets, [*models, *_inputs_among(files, output)])
    if sheet:
        _check_sheet(sheet, output, files)
    elif output and has_camera and not is_stream(output):
        sheet = output.with_name(f"{output.name}.silenced.png")
    model = PeopleModel.load(start) if isinstance(start, str) else start

    def taught(model: PeopleModel) -> Taught:
        result = teach_camera(model, background, footage, wrong, min_height, 60 * (minutes or 5))
        if output:
            result.model.save(output)
        if sheet:
            with atomic_write(sheet) as temporary:
                result.sheet.save(temporary)
            log.info("%s shows what was silenced; check that no person is among it", sheet)
        return result

    if not datasets:
        assert model is not None
        result = taught(model)
        if result.is_better is False and not (footage or wrong):
            log.warning("the new model is no better on the held-out pictures, and may not be needed")
        return result

    # Unless they sleep, PyTorch's waiting threads make it ten times slower on a machine that has other work.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    from seewhy.people.training import pipeline

    plan = pipeline.Plan(
        minutes or (5 if start else 30),
        start=model,
        teacher=PeopleModel.load(teacher) if teacher else None,
        weights=weights,
        min_height=min_height,
        device=str(pipeline.check_device(device)),
        seed=seed,
        steps=steps,
    )
    empty = Path(background) if background and Path(background) in files else None
    data = read_data(datasets, empty, classes, negatives)
    checkpoint = output and output.with_name(f"{output.name}.checkpoint")
    if output:
        check_writable(output, data.files, kind="people model")
    trained = pipeline.train(data, plan, checkpoint, started)
    if output and checkpoint:  # at once, so that no fault in the camera's footage costs the training
        trained.model.save(output)
        checkpoint.unlink(missing_ok=True)
    if not has_camera:
        return trained
    result = taught(trained.model)
    after = score(result.model, data.held_out, min_height) if data.held_out else trained.after
    return replace(result, before=trained.before, after=after)


def _check_output(output: Path, datasets: Sequence[Path], others: Sequence[Path]) -> None:
    inside = any(output.resolve().is_relative_to(each.resolve()) for each in datasets)
    labels = [output] if inside and is_annotation_file(output) else []
    check_writable(output, [*datasets, *others, *labels], kind="people model")


def _check_sheet(sheet: Path, output: Path | None, files: Sequence[Path]) -> None:
    if sheet.suffix.lower() not in _SHEET_SUFFIXES:
        raise SeewhyError(f"{sheet}: a sheet is one of {', '.join(_SHEET_SUFFIXES)}; change the suffix")
    if output and sheet.resolve() == output.resolve():
        raise SeewhyError(f"{sheet}: is named for two outputs; give each its own file")
    check_writable(sheet, _inputs_among(files, sheet))


def _inputs_among(files: Sequence[Path], output: Path) -> list[Path]:
    """The camera's files, the video of each `video@frame`, and `output` if it is among a folder's footage."""
    is_inside = any(output.resolve().is_relative_to(each.resolve()) for each in files)
    videos = [Path(str(each).rpartition("@")[0]) for each in files if "@" in each.name]
    return [*files, *videos, *([output] if is_inside and (is_image(output) or is_video(output)) else [])]
