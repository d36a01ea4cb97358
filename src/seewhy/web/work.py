"""What the photo page's server does in the background: teaching the library, and indexing a folder."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from seewhy.runtime.background import BackgroundTask, TaskProgress, wait_for
from seewhy.runtime.errors import collecting_skipped, log
from seewhy.words.library import NoPhotosYet, PhotoLibrary
from seewhy.words.library.indexing import Changed, MissingPhotos

# Seconds to wait for the tasks to end when the server stops.
_SECONDS_TO_STOP = 10


class Work:
    """The two background tasks of a photo page, and their status.

    `teaching` refits the library's words after a verdict. `indexing` calls `index(prune=...)`, which is given
    only where the page shows a folder.
    """

    def __init__(self, library: PhotoLibrary, index: Callable[..., Changed] | None = None) -> None:
        self.library = library
        self.index = index
        self.indexing = BackgroundTask(self._index)
        self.teaching = BackgroundTask(self._teach)
        self._should_prune = False
        # What the latest run of `index` has found.
        self._changed: Changed | None = None
        self._has_missing_photos = False
        self._skipped: list[str] = []

    def start(self) -> None:
        """Begin teaching, and index the folder if there is one."""
        self.teaching.ask()  # the last server may have been killed just after a verdict
        if self.index is not None:
            self.indexing.ask()
            return
        self.library.warm_up()
        if not self.library.folder.is_dir():
            log.warning("%s: not found, so photos may not show; is its drive mounted?", self.library.folder)

    def ask_to_index(self, prune: bool = False) -> None:
        """Index the folder again. With `prune`, missing photos are dropped however many they are."""
        if prune:
            self._should_prune = True
        self.indexing.ask()

    def status(self) -> dict[str, Any]:
        """Return the state of both tasks as the page's JSON. Its "work" is None except while indexing."""
        work = None
        if self.indexing.is_busy:
            step = self.indexing.progress or TaskProgress("looking for photos")
            work = {"what": step.what, "done": step.done, "total": step.total, "seconds": step.seconds_left}
        changed = self._changed
        return {
            "work": work,
            "teaching": self.teaching.is_busy,
            "failure": self.indexing.failure or self.teaching.failure,
            "changed": None if changed is None else changed._asdict(),
            "missing": self._has_missing_photos,
            "skipped": len(set(self._skipped)),  # several passes over the photos may skip the same file
        }

    def stop(self) -> None:
        """Cancel both tasks, and wait a few seconds for them to end."""
        self.indexing.stop()
        self.teaching.stop()
        wait_for([self.indexing, self.teaching], _SECONDS_TO_STOP)

    def _index(self) -> None:
        assert self.index is not None
        prune = self._should_prune
        self._should_prune = False
        self._changed = None
        self._has_missing_photos = False
        with collecting_skipped() as skipped:
            self._skipped = skipped
            try:
                self._changed = self.index(prune=prune)
            except MissingPhotos:
                self._has_missing_photos = True
                raise

    def _teach(self) -> None:
        with suppress(NoPhotosYet):
            self.library.teach()
