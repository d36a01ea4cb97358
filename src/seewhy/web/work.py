"""What the photo page's server does in the background: teaching the library, and indexing a folder."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from seewhy.media.folder_watch import FolderWatch
from seewhy.runtime.background import BackgroundTask, TaskProgress, wait_for
from seewhy.runtime.errors import collecting_skipped, log
from seewhy.words.library import NoPhotosYet, PhotoLibrary
from seewhy.words.library.indexing import Changed, MissingPhotos

# Seconds to wait for the tasks to end when the server stops.
_SECONDS_TO_STOP = 10


class Work:
    """The two background tasks of a photo page, and their status.

    `teaching` refits the library's words after a verdict. `indexing` is there only where the page shows a
    folder. It calls `index(prune=...)` for all of that, and `index(paths=...)` for the paths below `watched`
    that change, if that `matters`.
    """

    def __init__(
        self,
        library: PhotoLibrary,
        index: Callable[..., Changed] | None = None,
        watched: Sequence[Path] = (),
        matters: Callable[[Path], bool] = bool,
    ) -> None:
        self.library = library
        self.index = index
        self._watch = FolderWatch(watched, self._index, matters)
        self.indexing = self._watch.task
        self.teaching = BackgroundTask(self._teach)
        self._should_prune = False
        self._is_asked = False  # whether the whole folder is about to be indexed
        self._is_indexing = False
        self._changed = Changed(0, 0, 0)  # by all the runs together
        # What the latest run has found.
        self._has_missing_photos = False
        self._skipped: list[str] = []

    def start(self) -> None:
        """Begin teaching, and index and watch the folder if there is one."""
        self.teaching.ask()  # the last server may have been killed just after a verdict
        if self.index is not None:
            self._is_asked = True
            self._watch.start()
            return
        self.library.warm_up()
        if not self.library.folder.is_dir():
            log.warning("%s: not found, so photos may not show; is its drive mounted?", self.library.folder)

    def ask_to_index(self, prune: bool = False) -> None:
        """Index the whole folder again. With `prune`, missing photos are dropped however many they are."""
        if prune:
            self._should_prune = True
        self._is_asked = True
        self._watch.ask()

    def status(self) -> dict[str, Any]:
        """Return the state of both tasks as the page's JSON. Its "work" is None except while indexing."""
        work = None
        if self._is_asked or self._is_indexing:
            step = self.indexing.progress or TaskProgress("looking for photos")
            work = {"what": step.what, "done": step.done, "total": step.total, "seconds": step.seconds_left}
        return {
            "work": work,
            "teaching": self.teaching.is_busy,
            "failure": self.indexing.failure or self.teaching.failure,
            "changed": self._changed._asdict(),
            "missing": self._has_missing_photos,
            "skipped": len(set(self._skipped)),  # several passes over the photos may skip the same file
        }

    def stop(self) -> None:
        """Cancel both tasks, and wait a few seconds for them to end."""
        self._watch.stop()
        self.teaching.stop()
        wait_for([self.indexing, self.teaching], _SECONDS_TO_STOP)

    def _index(self, paths: Collection[Path] | None) -> None:
        assert self.index is not None
        self._is_indexing = True
        self._has_missing_photos = False
        try:
            with collecting_skipped() as skipped:
                self._skipped = skipped
                if paths is None:
                    prune = self._should_prune
                    self._should_prune = False
                    self._is_asked = False
                    changed = self.index(prune=prune)
                else:
                    changed = self.index(paths=paths)
            self._changed = self._changed.plus(changed)
        except MissingPhotos:
            self._has_missing_photos = True
            raise
        finally:
            self._is_indexing = False

    def _teach(self) -> None:
        with suppress(NoPhotosYet):
            self.library.teach()
