"""What *Improve this camera* trains, and on what. `train_camera` runs in a process of its own."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from seewhy.logbook.watching import Watch
from seewhy.people.detectors.loading import DETR, own_network
from seewhy.people.network.model import PeopleModel
from seewhy.people.training.camera import CameraResult
from seewhy.people.training.job import Request, train_model

#: A recorded camera is taught on this many files: the latest of those with anyone in them.
_RECORDINGS = 40


@dataclass(frozen=True)
class CameraJob:
    """All that it takes to train one camera's model. It is pickled."""

    start: PeopleModel  #: the model that the camera uses, which remembers the owner's false alarms
    address: str | None  #: of a live camera
    recordings: list[Path]  #: of any other
    min_height: float | None


def camera_job(watch: Watch, camera: str) -> CameraJob:
    """The job that improves a camera. One that cannot be improved is refused here, before the slow work."""
    store = watch.logbook.store
    start = own_network(watch.setup.detector(store, camera)).model
    min_height = watch.setup.options.min_height
    if camera in watch.cameras:
        return CameraJob(start, watch.cameras[camera].address, [], min_height)
    with store.reading() as tables:
        recordings = tables.recordings.with_visits_first(tables.cameras.named(camera).id)
    existing = (recording.path for recording in recordings if recording.exists)
    return CameraJob(start, None, sorted(islice(existing, _RECORDINGS)), min_height)


def train_camera(job: CameraJob, folder: Path) -> CameraResult:
    """Let DETR teach the camera's model. `folder` is empty, and is deleted afterwards."""
    footage = job.address or _linked(job.recordings, folder / "footage")
    result = train_model(Request(start=job.start, teacher=DETR, footage=footage, min_height=job.min_height))
    assert isinstance(result, CameraResult)
    return result


def _linked(recordings: list[Path], folder: Path) -> Path:
    """Make a folder of links to some recordings."""
    folder.mkdir()
    for number, path in enumerate(recordings):
        (folder / f"{number:02}{path.suffix}").symlink_to(path)
    return folder
