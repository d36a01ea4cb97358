"""*Improve this camera*: DETR teaches its detector, in another process, while the cameras go on."""

import json
import os
import subprocess
import sys
import threading
import time
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from seewhy.logbook.watching import Watch
from seewhy.people.detectors.loading import own_network
from seewhy.people.network.model import PeopleModel
from seewhy.runtime.background import BackgroundTask
from seewhy.runtime.errors import SeewhyError

#: A recorded camera is taught on this many files: the latest of those with anyone in them.
_RECORDINGS = 40
_COMMAND = [sys.executable, "-m", "seewhy", "people", "train", "--teacher", "detr", "--json"]
#: A camera's URL reaches the command in this variable, where other users cannot read its password.
_URL_VARIABLE = "SEEWHY_FOOTAGE"


class Improver:
    """Teaches one camera at a time. The result waits in the logbook until the owner adopts it."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._store = watch.logbook.store
        self._starting = threading.Lock()
        self._tasks: dict[str, BackgroundTask] = {}  # each camera's latest
        self._verdicts: dict[str, dict[str, Any]] = {}
        self._process: subprocess.Popen[str] | None = None

    def start(self, camera: str) -> None:
        """Begin to teach a camera, from the model that it uses now. This returns at once."""
        model = own_network(self._watch.setup.detector(self._store, camera)).model
        with self._starting:
            if any(task.is_busy for task in self._tasks.values()):
                raise SeewhyError("a camera is being improved already; wait until that is done")
            task = BackgroundTask(partial(self._teach, camera, model))
            task.ask()
            self._tasks[camera] = task

    def state(self, camera: str) -> dict[str, Any]:
        """How a camera's latest teaching stands: "running", a "fault", or "before", "after" and "better"."""
        task = self._tasks.get(camera)
        if task is None:
            return {}
        if task.is_busy:
            return {"running": True}
        if task.failure is not None:
            return {"fault": task.failure}
        return self._verdicts[camera]

    def adopt(self, camera: str, is_adopted: bool) -> None:
        """Use the taught model from now on, or go back to the usual one."""
        with self._store.writing() as tables:
            tables.cameras.adopt(tables.cameras.named(camera).id, is_adopted)
        self._watch.reconsider(camera, restart=True)

    def stop(self) -> None:
        """End the teaching that is under way, if any."""
        if self._process is not None:
            self._process.kill()

    def _teach(self, camera: str, model: PeopleModel) -> None:
        with TemporaryDirectory() as name:
            folder = Path(name)
            model.save(folder / "start")
            report = self._train(camera, folder)
            taught = (folder / "taught").read_bytes()
            sheet = (folder / "sheet.jpg").read_bytes()
        with self._store.writing() as tables:
            has_pictures = tables.settings.keep_days() > 0
            number = tables.cameras.named(camera).id
            tables.cameras.set_taught(number, taught, sheet if has_pictures else None, time.time())
        self._verdicts[camera] = {key: report[key] for key in ("before", "after", "better") if key in report}

    def _train(self, camera: str, folder: Path) -> dict[str, Any]:
        """Run `people train` from the model "start" in a folder, into "taught" and "sheet.jpg" there."""
        environment = dict(os.environ)
        live = self._watch.cameras.get(camera)
        if live is None:
            footage = str(self._linked_recordings(camera, folder / "footage"))
        elif "://" in live.address:
            environment[_URL_VARIABLE] = live.address
            footage = f"env:{_URL_VARIABLE}"
        else:
            footage = live.address
        options = {
            "--footage": footage,
            "--min-height": self._watch.setup.options.min_height,
            "--from": folder / "start",
            "-o": folder / "taught",
            "--sheet": folder / "sheet.jpg",
        }
        command = list(_COMMAND)
        for option, value in options.items():
            if value is not None:
                command += [option, str(value)]
        self._process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment
        )
        report, errors = self._process.communicate()
        if self._process.returncode not in (0, 1) or not report.strip():  # 1 with a report: a skipped file
            last_line = errors.strip().rpartition("\n")[2].removeprefix("error: ")
            raise SeewhyError(last_line or f"the training was ended with the code {self._process.returncode}")
        return json.loads(report)

    def _linked_recordings(self, camera: str, folder: Path) -> Path:
        """Make a folder of links to the camera's recordings that it is to be taught on."""
        with self._store.reading() as tables:
            recordings = tables.recordings.with_visits_first(tables.cameras.named(camera).id)
        existing = (recording.path for recording in recordings if recording.exists)
        folder.mkdir()
        for number, path in enumerate(sorted(islice(existing, _RECORDINGS))):
            (folder / f"{number:02}{path.suffix}").symlink_to(path)
        return folder
