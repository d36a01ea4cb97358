"""What *Improve this camera* trains, and on what. `train_camera` runs in a process of its own."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from seewhy.boxes.detections import PERSON
from seewhy.logbook.examples import LabelledMoment, labelled_moments
from seewhy.logbook.watching import Watch
from seewhy.people.camera.samples import Sample, no_candidates
from seewhy.people.detectors.base import LEAST_MIN_HEIGHT, MIN_HEIGHT
from seewhy.people.detectors.loading import DEFAULT, DETR, own_network
from seewhy.people.network.model import PeopleModel
from seewhy.people.training.camera import CameraResult
from seewhy.people.training.drafts import write_draft
from seewhy.people.training.examples import read_data
from seewhy.people.training.job import Request, train_model
from seewhy.people.training.label_sizes import min_height_for
from seewhy.people.training.request import IMAGENET
from seewhy.runtime.errors import BadFile, SeewhyError, report_skipped
from seewhy.runtime.progress import progress

#: A recorded camera is taught on this many files: the latest of those with anyone in them.
_RECORDINGS = 40
#: A name is learned if it is in at least this many pictures.
_FEWEST_PICTURES = 8


@dataclass(frozen=True)
class TeacherJob:
    """All that it takes for DETR to teach one camera's model. It is pickled."""

    start: PeopleModel  #: the model that the camera uses, which remembers the owner's false alarms
    address: str | None  #: of a live camera
    recordings: list[Path]  #: of any other
    min_height: float | None


@dataclass(frozen=True)
class NamedJob:
    """All that it takes to train a model of what the owner has named at a camera. It is pickled."""

    classes: list[str]
    moments: list[LabelledMoment]
    scene: bytes | None  #: a JPEG of the empty view
    steps: int | None = None  #: in place of the usual minutes


CameraJob = TeacherJob | NamedJob


def camera_job(watch: Watch, camera: str) -> CameraJob:
    """The job that improves a camera. One that cannot be improved is refused here, before the slow work.

    If the owner has named unknown visits, it learns those. Otherwise DETR is the teacher.
    """
    store = watch.logbook.store
    with store.reading() as tables:
        number = tables.cameras.named(camera).id
        names = tables.unknown.classes(number)
        moments = labelled_moments(tables, number) if names else []
        classes = [name for name in names if sum(name in each.names for each in moments) >= _FEWEST_PICTURES]
        if classes:
            return NamedJob(classes, moments, tables.cameras.picture(number))
    if names:
        raise SeewhyError(
            f"a name needs {_FEWEST_PICTURES} pictures, and there are fewer of {', '.join(names)}; "
            "name more unknown visits, or take the names back"
        )
    start = own_network(watch.setup.detector(store, camera)).model
    min_height = watch.setup.options.min_height
    if camera in watch.cameras:
        return TeacherJob(start, watch.cameras[camera].address, [], min_height)
    with store.reading() as tables:
        recordings = tables.recordings.with_visits_first(tables.cameras.named(camera).id)
    existing = (recording.path for recording in recordings if recording.exists)
    return TeacherJob(start, None, sorted(islice(existing, _RECORDINGS)), min_height)


def train_camera(job: CameraJob, folder: Path) -> CameraResult:
    """Train a camera's model. `folder` is empty, and is deleted afterwards."""
    if isinstance(job, NamedJob):
        return _learn_names(job, folder / "named" / "annotations.json")
    footage = job.address or _linked(job.recordings, folder / "footage")
    result = train_model(Request(start=job.start, teacher=DETR, footage=footage, min_height=job.min_height))
    assert isinstance(result, CameraResult)
    return result


def _learn_names(job: NamedJob, labels: Path) -> CameraResult:
    """Write a job's moments as a data set with the file `labels`, and train a quick model on it."""
    from seewhy.people.training.student import draw_sheet  # it needs PyTorch

    samples = []
    truth = []
    for moment in progress(job.moments, "gathering pictures"):
        try:
            samples.append(Sample.of(no_candidates, moment.picture(job.scene), str(moment.time)))
        except BadFile as error:
            report_skipped(error)
        else:
            truth.append(moment.truth(samples[-1].grey.size, job.classes))
    if not any(len(each.xyxy) for each in truth):
        raise SeewhyError("the recordings of the named visits can no longer be read")
    write_draft(labels, samples, truth, job.classes)

    scale = samples[0].grey.height / samples[0].size[1]  # samples are kept small
    min_height = min_height_for(truth, job.classes, max(LEAST_MIN_HEIGHT, MIN_HEIGHT * scale))
    start = DEFAULT if PERSON in job.classes else IMAGENET
    request = Request([labels], start=start, classes=job.classes, min_height=min_height, steps=job.steps)
    trained = train_model(request)
    sheet = draw_sheet(read_data([labels], classes=job.classes).held_out, trained.model, None, min_height)
    model = replace(trained.model, min_height=min_height / scale)
    return CameraResult(model, trained.after, trained.before, [], sheet, heights=None)


def _linked(recordings: list[Path], folder: Path) -> Path:
    """Make a folder of links to some recordings."""
    folder.mkdir()
    for number, path in enumerate(recordings):
        (folder / f"{number:02}{path.suffix}").symlink_to(path)
    return folder
