"""Keeping a logbook up to date: a task for each live camera, and tasks for recordings, words and expiry."""

from collections.abc import Sequence
from functools import partial

from seewhy.logbook.cameras import CameraSetup
from seewhy.logbook.indexing import index_recordings
from seewhy.logbook.live import LiveCamera
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.sources import CameraSource
from seewhy.media.sources import live_source
from seewhy.people.announcer import Announcer, Destinations
from seewhy.people.delivery import Camera
from seewhy.runtime.background import BackgroundTask, wait_for
from seewhy.runtime.errors import SeewhyError, collecting_skipped

#: The seconds between two scans of the recorders' folders. It is also the least pause after a failure.
_FOLDER_SECONDS = 30
#: The seconds between two checks for portraits to describe.
_WORDS_SECONDS = 1
#: The seconds between two checks for portraits that have expired.
_EXPIRY_SECONDS = 600
#: How many seconds `stop` waits for the tasks, and then as many for the destinations.
_STOP_SECONDS = 40


class Watch:
    """Watches live cameras and recorders' folders from `start` until `stop`, each on its own.

    The live cameras' news goes to the `destinations`; with a `query`, only that of the visits that match it.
    `clock` is when the recordings begin, if their files do not say.
    """

    def __init__(
        self,
        logbook: Logbook,
        sources: Sequence[CameraSource],
        setup: CameraSetup,
        destinations: Destinations,
        query: str = "",
        clock: float | None = None,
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
            name = source.name or live.identity
            if name in self.cameras:
                raise SeewhyError(f"{name}: two cameras have this name; write NAME= before each")
            self.cameras[name] = LiveCamera(logbook, name, source.address, setup, destinations, query)
        Announcer(Camera("", ""), destinations)  # a mistake in a URL is named at once

        self._skipped: list[str] = []  # by the latest scan of the folders
        self._tasks = [
            BackgroundTask(logbook.words.describe, repeat=_WORDS_SECONDS, retry=_FOLDER_SECONDS),
            BackgroundTask(logbook.expire_portraits, repeat=_EXPIRY_SECONDS),
        ]
        if recordings:
            index = partial(self._index, recordings, clock)
            self._tasks.insert(0, BackgroundTask(index, repeat=_FOLDER_SECONDS))

    @property
    def work(self) -> list[str]:
        """What is being done now, beside following the live cameras."""
        steps = [task.progress for task in self._tasks]
        return [step.what for step in steps if step is not None]

    @property
    def faults(self) -> list[str]:
        """Why such work failed when it was last tried, and the first thing that it skipped."""
        failures = [task.failure for task in self._tasks]
        return [failure for failure in failures if failure is not None] + self._skipped[:1]

    def start(self) -> None:
        """Begin to watch. This returns at once."""
        for name in self.cameras:
            self.setup.register(self.logbook.store, name)
        for task in self._all_tasks:
            task.ask()

    def stop(self) -> None:
        """End every task, store the last visits, and deliver their news."""
        for task in self._tasks:
            task.stop()
        for camera in self.cameras.values():
            camera.stop()
        wait_for(self._all_tasks, _STOP_SECONDS)

        farewells = [BackgroundTask(camera.disconnect) for camera in self.cameras.values()]
        for farewell in farewells:
            farewell.ask()
        wait_for(farewells, _STOP_SECONDS)

    def reconsider(self, name: str, restart: bool = False) -> None:
        """Let a camera take up what the owner has changed, if it is live. See `LiveCamera.reconsider`."""
        if name in self.cameras:
            self.cameras[name].reconsider(restart)

    def _index(self, recordings: Sequence[CameraSource], clock: float | None) -> None:
        with collecting_skipped(pass_on=False) as skipped:
            index_recordings(self.logbook.store, recordings, self.setup, clock)
        self._skipped = skipped

    @property
    def _all_tasks(self) -> list[BackgroundTask]:
        return [*(camera.task for camera in self.cameras.values()), *self._tasks]
