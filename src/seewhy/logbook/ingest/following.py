"""Following recorders' folders for `serve`: each file is read soon after it comes, and nothing is polled."""

import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from seewhy.logbook.cameras import CameraSetup
from seewhy.logbook.ingest.indexing import index_recordings
from seewhy.logbook.ingest.sources import CameraSource, is_recording
from seewhy.logbook.store import VisitStore
from seewhy.media.folder_watch import FolderWatch
from seewhy.runtime.background import BackgroundTask
from seewhy.runtime.errors import collecting_skipped

#: A file that has not been written to for this many seconds is at rest.
_REST_SECONDS = 2
#: A file that does not come to rest, or could not be finished with, is looked at once in this many seconds.
_AGAIN_SECONDS = 30


class FolderFollower:
    """Indexes some folders and files from `start` until `stop`. `live` names the live cameras."""

    def __init__(
        self, store: VisitStore, sources: Sequence[CameraSource], setup: CameraSetup, live: Collection[str]
    ) -> None:
        self._skipped: list[str] = []  # by the latest reading
        self._store = store
        self._sources = sources
        self._setup = setup
        self._live = live
        self._watch = FolderWatch([source.path for source in sources], self._update, _matters)
        self._reminder = BackgroundTask(self._remind, repeat=_REST_SECONDS)
        self._lock = threading.Lock()  # guards `_due`
        self._due: dict[Path, float] = {}  # when each file that waits is looked at, by `time.monotonic`
        self._read_at: dict[Path, float] = {}  # of the files that were looked at lately

    @property
    def task(self) -> BackgroundTask:
        """The task that reads."""
        return self._watch.task

    @property
    def faults(self) -> list[str]:
        """The sources that are missing or, if none is, the first thing that was last passed over."""
        missing = [
            f"{each.address}: no such file or folder" for each in self._sources if not each.path.exists()
        ]
        return missing or self._skipped[:1]

    def start(self) -> None:
        """Begin with all that is there. This returns at once."""
        self._watch.start()
        self._reminder.ask()

    def stop(self) -> None:
        """Cancel the reading. `task.wait` waits until it has ended."""
        self._reminder.stop()
        self._watch.stop()

    def _update(self, changed: Collection[Path] | None) -> None:
        now = time.monotonic()
        self._read_at = {path: at for path, at in self._read_at.items() if now - at < _AGAIN_SECONDS}
        if changed is not None:
            busy = {path for path in changed if path in self._read_at and _is_being_written(path)}
            self._wait(busy, _REST_SECONDS)
            changed = set(changed) - busy
            self._read_at |= dict.fromkeys(changed, now)
            if not changed:
                return
        with collecting_skipped(pass_on=False) as skipped:
            unfinished = index_recordings(self._store, self._sources, self._setup, changed, self._live)
        self._wait(unfinished, _AGAIN_SECONDS)
        self._skipped = skipped

    def _wait(self, paths: Collection[Path], seconds: float) -> None:
        due = time.monotonic() + seconds
        with self._lock:
            for path in paths:
                self._due[path] = min(due, self._due.get(path, due))

    def _remind(self) -> None:
        now = time.monotonic()
        with self._lock:
            paths = [path for path, due in self._due.items() if due <= now]
            for path in paths:
                del self._due[path]
        if paths:
            self._watch.ask(paths)


def _matters(path: Path) -> bool:
    return is_recording(path) or path.is_dir()


def _is_being_written(path: Path) -> bool:
    with suppress(OSError):
        return abs(time.time() - path.stat().st_mtime) < _REST_SECONDS
    return False
