"""Teaching a logbook's camera by DETR, in a process of its own, so that the cameras go on meanwhile."""

import json
import os
import subprocess
import sys
import threading
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from seewhy.logbook.cameras import detector_for
from seewhy.logbook.database import camera_id
from seewhy.logbook.watching import Watch
from seewhy.people.detectors.loading import own_network
from seewhy.people.network.model import PeopleModel
from seewhy.runtime.database import decode_path
from seewhy.runtime.errors import SeewhyError

_RECORDINGS = 40  # the latest with anyone in them
_COMMAND = [sys.executable, "-m", "seewhy", "people", "train", "--teacher", "detr", "--json"]


class Improver:
    """One camera at a time. The result waits in the logbook until the owner adopts it."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._file = watch.logbook.file
        self._turn = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self.states: dict[str, dict[str, Any]] = {}

    def start(self, camera: str) -> None:
        model = own_network(detector_for(self._file, camera, self._watch.settings.detector)).model
        if not self._turn.acquire(blocking=False):
            raise SeewhyError("a camera is being improved already; wait until that is done")
        self.states[camera] = {"running": True}
        threading.Thread(target=self._run, args=(camera, model), daemon=True).start()

    def adopt(self, camera: str, is_adopted: bool) -> None:
        """Use the taught model from now on, or go back to the usual one."""
        with self._file.transaction(write=True) as sql:
            sql.execute(
                "UPDATE cameras SET model = iif(?, taught, NULL) WHERE id = ?",
                (is_adopted, camera_id(sql, camera)),
            )
        self._watch.reconsider(camera, restart=True)

    def stop(self) -> None:
        if self._process:
            self._process.kill()

    def _run(self, camera: str, model: PeopleModel) -> None:
        try:
            with TemporaryDirectory() as folder:
                self.states[camera] = self._teach(camera, model, Path(folder))
        except (OSError, SeewhyError) as error:
            self.states[camera] = {"fault": str(error)}
        finally:
            self._turn.release()

    def _teach(self, camera: str, model: PeopleModel, folder: Path) -> dict[str, Any]:
        model.save(folder / "start")
        footage, environment = self._footage(camera, folder / "footage")
        files = ["--from", folder / "start", "-o", folder / "taught", "--sheet", folder / "sheet.jpg"]
        command = [*_COMMAND, "--footage", footage, "--min-height", self._watch.settings.min_height, *files]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            list(map(str, command)), stdout=pipe, stderr=pipe, text=True, env=environment
        )
        report, errors = self._process.communicate()
        if self._process.returncode not in (0, 1):
            raise SeewhyError(errors.strip().rpartition("\n")[2].removeprefix("error: "))
        taught, sheet = ((folder / name).read_bytes() for name in ("taught", "sheet.jpg"))
        with self._file.transaction(write=True) as sql:
            values = taught, sheet if self._watch.settings.has_pictures else None, time.time(), camera
            sql.execute("UPDATE cameras SET (taught, sheet, sheet_stored) = (?, ?, ?) WHERE name = ?", values)
        return {
            name: value for name, value in json.loads(report).items() if name in ("before", "after", "better")
        }

    def _footage(self, camera: str, folder: Path) -> tuple[str, dict[str, str]]:
        """A URL goes through the environment, where other users cannot read its password."""
        if live := self._watch.cameras.get(camera):
            is_url = "://" in live.address
            return "env:SEEWHY_FOOTAGE" if is_url else live.address, {
                **os.environ,
                "SEEWHY_FOOTAGE": live.address,
            }
        anyone = "SELECT 1 FROM visits WHERE camera = own.camera AND start < own.end AND end > own.start"
        with self._file.transaction() as sql:
            statement = (
                "SELECT path FROM recordings AS own WHERE camera = ?"
                f" ORDER BY EXISTS ({anyone}) DESC, start DESC"
            )
            paths = [Path(decode_path(path)) for (path,) in sql.execute(statement, (camera_id(sql, camera),))]
        folder.mkdir()
        for number, path in enumerate(sorted(islice(filter(Path.is_file, paths), _RECORDINGS))):
            (folder / f"{number:02}{path.suffix}").symlink_to(path)
        return str(folder), dict(os.environ)
