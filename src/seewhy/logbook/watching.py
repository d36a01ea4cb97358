"""Keeping a logbook up to date: a task for each live camera, and tasks for recordings, words and expiry."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from seewhy.logbook.cameras import CameraSetup
from seewhy.logbook.ingest.following import FolderFollower
from seewhy.logbook.ingest.sources import CameraSource
from seewhy.logbook.live import LiveCamera
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.store import VisitStore
from seewhy.media.sources import LiveSource, live_source
from seewhy.people.announcer import Announcer, Destinations
from seewhy.people.delivery import Camera
from seewhy.runtime.background import BackgroundTask, wait_for
from seewhy.runtime.errors import SeewhyError

#: The seconds before words are tried again after a failure.
_RETRY_SECONDS = 30
#: The seconds between two checks for portraits to describe.
_WORDS_SECONDS = 1
#: The seconds between two checks for portraits that have expired.
_EXPIRY_SECONDS = 600
#: How many seconds `stop` waits for the tasks, and then as many for the destinations.
_STOP_SECONDS = 40


class Watch:
    """Watches live cameras and recorders' folders from `start` until `stop`, each on its own.

    The live cameras' news goes to the `destinations`; with a `query`, only that of the visits that match it.
    """

    def __init__(
        self,
        logbook: Logbook,
        sources: Sequence[CameraSource],
        setup: CameraSetup,
        destinations: Destinations,
        query: str = "",
    ) -> None:
        self.logbook = logbook
        self.setup = setup
        #: The live cameras, by name.
        self.cameras: dict[str, LiveCamera] = {}
        recordings = []
        for source in sources:
            live = live_source(source.address)
            if live is None:
                recordings.append(source)
                continue
            name = _live_camera(logbook.store, source.name, live)
            if name in self.cameras:
                raise SeewhyError(f"{name}: two cameras have this name; write NAME= before each")
            self.cameras[name] = LiveCamera(logbook, name, source.address, setup, destinations, query)
        Announcer(Camera("", ""), destinations)  # a mistake in a URL is named at once

        self._folders = FolderFollower(logbook.store, recordings, setup, self.cameras) if recordings else None
        self._tasks = [
            BackgroundTask(logbook.words.describe, repeat=_WORDS_SECONDS, retry=_RETRY_SECONDS),
            BackgroundTask(logbook.expire_portraits, repeat=_EXPIRY_SECONDS),
        ]

    @property
    def work(self) -> list[str]:
        """What is being done now, beside following the live cameras."""
        steps = [task.progress for task in self._work_tasks]
        return [step.what for step in steps if step is not None]

    @property
    def faults(self) -> list[str]:
        """Why such work failed when it was last tried, and the first thing that it skipped."""
        failures = [task.failure for task in self._work_tasks]
        return [failure for failure in failures if failure is not None] + (
            self._folders.faults if self._folders else []
        )

    def start(self) -> None:
        """Begin to watch. This returns at once."""
        for name in self.cameras:
            self.setup.register(self.logbook.store, name)
        for task in [*(camera.task for camera in self.cameras.values()), *self._tasks]:
            task.ask()
        if self._folders is not None:
            self._folders.start()

    def stop(self) -> None:
        """End every task, store the last visits, and deliver their news."""
        for task in self._tasks:
            task.stop()
        for camera in self.cameras.values():
            camera.stop()
        if self._folders is not None:
            self._folders.stop()
        wait_for([*(camera.task for camera in self.cameras.values()), *self._work_tasks], _STOP_SECONDS)

        farewells = [BackgroundTask(camera.disconnect) for camera in self.cameras.values()]
        for farewell in farewells:
            farewell.ask()
        wait_for(farewells, _STOP_SECONDS)

    def reconsider(self, name: str, restart: bool = False) -> None:
        """Let a camera take up what the owner has changed, if it is live. See `LiveCamera.reconsider`."""
        if name in self.cameras:
            self.cameras[name].reconsider(restart)

    @property
    def _work_tasks(self) -> list[BackgroundTask]:
        return self._tasks if self._folders is None else [self._folders.task, *self._tasks]


def _live_camera(store: VisitStore, name: str | None, live: LiveSource) -> str:
    """The name of the camera that a live source feeds: that which it fed before, or else the given one."""
    address = hashlib.sha256(ascii((name, live.identity)).encode()).hexdigest()
    with store.writing() as tables:
        source = tables.sources.at(address) or tables.sources.add(address)
        if source.camera is not None:
            return tables.cameras.get(source.camera).name
        if name is None and live.url is not None:  # version 1 named such a camera by all of its URL's path
            by_url = tables.cameras.find(live.url.address(with_login=False))
            if by_url is not None and tables.cameras.find(live.identity) is None:
                tables.cameras.rename(by_url.id, live.identity)
        camera = tables.cameras.add(name or live.identity)
        tables.sources.save(replace(source, name=name, camera=camera.id))
    return camera.name
