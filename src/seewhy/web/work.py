"""What the server does behind the page, each in a thread of its own: teaching, and indexing a folder."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.progress import watching
from seewhy.words.library import NoPhotosYet, PhotoLibrary
from seewhy.words.library.indexing import Changed, MissingPhotos

_SECONDS_TO_STOP = 10


class _Stopped(BaseException):
    """Ends indexing between two photos, as Ctrl-C would."""


class _BackgroundTask:
    """A task that runs when it is asked to, and once more if it is asked meanwhile."""

    def __init__(self, task: Callable[[], object]) -> None:
        self._task = task
        self._lock = threading.Lock()
        self._is_due = False
        self.thread: threading.Thread | None = None
        self.failure: str | None = None

    def ask(self) -> None:
        with self._lock:
            self._is_due = True
            if self.thread is None:
                self.thread = threading.Thread(target=self._run, daemon=True)
                self.thread.start()

    def _run(self) -> None:
        while self._take_turn():
            self.failure = None
            try:
                with suppress(_Stopped):
                    self._task()
            except Exception as error:  # the page goes on with what the library has, and shows why
                self.failure = str(error) if isinstance(error, SeewhyError) else repr(error)
                log.error("%s", self.failure)

    def _take_turn(self) -> bool:
        with self._lock:
            is_due = self._is_due
            self._is_due = False
            if not is_due:
                self.thread = None
            return is_due


class _SkippedFiles(logging.Handler):
    """Gathers what `report_skipped` reports."""

    def __init__(self) -> None:
        super().__init__()
        self.reports: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "skipped"):
            self.reports.add(record.getMessage())


class Work:
    """Teaches a library and, where the page shows a folder, runs `index`."""

    def __init__(self, library: PhotoLibrary, index: Callable[..., Changed] | None = None) -> None:
        self.library = library
        self.index = index
        self.indexing, self.teaching = _BackgroundTask(self._index), _BackgroundTask(self._teach)
        self._step: tuple[str, int, int | None] = "looking for photos", 0, None
        self._skipped = _SkippedFiles()
        self._is_stopping = self._prunes = self._misses_photos = False
        self._began = 0.0, 0  # when the step began, and how far it was then
        self._changed: dict[str, int] | None = None

    def start(self) -> None:
        self.teaching.ask()  # a verdict may have been the last thing before a kill
        if self.index:
            self.indexing.ask()
        else:
            self.library.warm_up()
            if not (folder := self.library.folder).is_dir():
                log.warning("%s: not found, so photos may not show; is its drive mounted?", folder)

    def ask_to_index(self, prune: bool = False) -> None:
        """With `prune`, missing photos are dropped however many they are."""
        self._prunes |= prune
        self.indexing.ask()

    def status(self) -> dict[str, Any]:
        what, done, total = self._step
        began, first = self._began
        left = (
            (time.monotonic() - began) * (total - done) / (done - first) if total and done > first else None
        )
        work = {"what": what, "done": done, "total": total, "seconds": left}
        return {
            "work": work if self.indexing.thread else None,
            "teaching": self.teaching.thread is not None,
            "failure": self.indexing.failure or self.teaching.failure,
            "changed": self._changed,
            "missing": self._misses_photos,
            "skipped": len(self._skipped.reports),
        }

    def stop(self) -> None:
        self._is_stopping = True
        for thread in filter(None, (self.indexing.thread, self.teaching.thread)):
            thread.join(_SECONDS_TO_STOP)

    def _watch(self, what: str, done: int, total: int | None) -> None:
        if self._is_stopping:
            raise _Stopped
        if what != self._step[0]:
            self._began = time.monotonic(), done
        self._step = what, done, total

    def _index(self) -> None:
        assert self.index is not None
        self._skipped.reports.clear()
        self._watch("looking for photos", 0, None)
        log.addHandler(self._skipped)
        prune = self._prunes
        self._prunes = False
        self._misses_photos = False
        self._changed = None
        try:
            with watching(self._watch):
                self._changed = self.index(prune=prune)._asdict()
        except MissingPhotos:
            self._misses_photos = True
            raise
        finally:
            log.removeHandler(self._skipped)

    def _teach(self) -> None:
        with suppress(NoPhotosYet):
            self.library.teach()
