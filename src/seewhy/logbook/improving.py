"""*Improve this camera*: a camera's model is trained in another process, while the cameras go on."""

import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from seewhy.logbook.camera_training import CameraJob, camera_job, train_camera
from seewhy.logbook.portraits import as_jpeg
from seewhy.logbook.watching import Watch
from seewhy.people.training.camera import CameraResult
from seewhy.people.wording import common_class, plural
from seewhy.runtime.background import BackgroundTask, wait_for
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.processes import call_in_process

#: How many seconds a cancelled training is given to end and to delete its files.
_STOP_SECONDS = 10


class _Trained(NamedTuple):
    """What a training leaves in the logbook."""

    model: bytes
    sheet: bytes
    verdict: dict[str, Any]  #: the scores "before" and "after", whether it is "better", and of what "things"


class Improver:
    """Teaches one camera at a time. The result waits in the logbook until the owner adopts it."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._store = watch.logbook.store
        self._starting = threading.Lock()
        self._tasks: dict[str, BackgroundTask] = {}  # each camera's latest

    def start(self, camera: str) -> None:
        """Begin to teach a camera, from the model that it uses now. This returns at once."""
        job = camera_job(self._watch, camera)
        with self._starting:
            if any(task.is_busy for task in self._tasks.values()):
                raise SeewhyError("a camera is being improved already; wait until that is done")
            task = BackgroundTask(partial(self._teach, camera, job))
            task.ask()
            self._tasks[camera] = task

    def state(self, camera: str) -> dict[str, Any]:
        """How a camera's latest teaching stands: "running" with its "progress", or ended by a "fault"."""
        task = self._tasks.get(camera)
        if task is None:
            return {}
        progress = task.progress
        if task.is_busy:
            return {"running": True, "progress": progress and asdict(progress)}
        return {} if task.failure is None else {"fault": task.failure}

    def cancel(self, camera: str) -> None:
        """End a camera's teaching, if it is under way. What an earlier one left stays."""
        task = self._tasks.get(camera)
        if task is not None:
            task.stop()
            task.wait(_STOP_SECONDS)

    def adopt(self, camera: str, is_adopted: bool) -> None:
        """Use the taught model from now on, or go back to the usual one."""
        with self._store.writing() as tables:
            tables.cameras.adopt(tables.cameras.named(camera).id, is_adopted)
        self._watch.reconsider(camera, restart=True)

    def stop(self) -> None:
        """End the teaching that is under way, if any."""
        for task in self._tasks.values():
            task.stop()
        wait_for(self._tasks.values(), _STOP_SECONDS)

    def _teach(self, camera: str, job: CameraJob) -> None:
        with tempfile.TemporaryDirectory() as folder:
            taught = call_in_process(partial(_train, train_camera, job, Path(folder)))
        with self._store.writing() as tables:
            sheet = taught.sheet if tables.settings.keep_days() > 0 else None
            number = tables.cameras.named(camera).id
            tables.cameras.set_taught(number, taught.model, sheet, taught.verdict, time.time())


def _train(train: Callable[[CameraJob, Path], CameraResult], job: CameraJob, folder: Path) -> _Trained:
    """Do a job in the training's process."""
    tempfile.tempdir = str(folder)  # so that a kill leaves no picture of anyone behind
    result = train(job, folder)
    result.model.save(folder / "taught")
    verdict = {
        "before": result.before and asdict(result.before),
        "after": result.after and asdict(result.after),
        "better": result.is_better,
        "things": plural(common_class(result.model.architecture.classes)),
    }
    return _Trained((folder / "taught").read_bytes(), as_jpeg(result.sheet), verdict)
