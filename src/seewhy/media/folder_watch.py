"""Keeping up with folders that change, at almost no cost while they do not."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import watchfiles

from seewhy.media.finding import find_files
from seewhy.runtime.background import BackgroundTask
from seewhy.runtime.errors import BadFile, log

#: The least seconds between two listings of the folders, and the pause after a failure.
_LISTING_SECONDS = 30
#: The pause between two listings is at least this many times the processor time of one.
_PAUSE_FACTOR = 200
#: Changes are gathered until none has come for this many milliseconds,
_QUIET_MS = 300
#: but for no more than this many.
_GATHERING_MS = 3000


class FolderWatch:
    """Calls `update` in a background `task` whenever something changes below some folders or files.

    `update` is given the paths of the files and folders that came, changed or went. It is given None, for
    everything, at the start, after a failure, and when one of the folders themselves comes or goes. Only
    a path that `matters` counts, so that what `update` writes in a folder need not call it again.

    The system tells of most changes at once. A network disk does not tell of other machines' writes, so the
    folders are also listed again, as often as half a percent of a core allows.
    """

    def __init__(
        self,
        folders: Sequence[Path],
        update: Callable[[Collection[Path] | None], object],
        matters: Callable[[Path], bool] = bool,
    ) -> None:
        self.task = BackgroundTask(self._run, retry=_LISTING_SECONDS)
        self._folders = folders
        self._update = update
        self._matters = matters
        self._lock = threading.Lock()  # guards `_changed`
        self._changed: set[Path] | None = None
        self._stopped = threading.Event()
        self._listener = threading.Thread(target=self._listen, daemon=True)

    def start(self) -> None:
        """Begin with an update of everything. This returns at once."""
        self._listener.start()

    def ask(self, paths: Iterable[Path] | None = None) -> None:
        """Have `update` called for these paths, or for everything."""
        with self._lock:
            if paths is None:
                self._changed = None
            elif self._changed is not None:
                self._changed.update(paths)
        self.task.ask()

    def stop(self) -> None:
        """Stop listening, and cancel the task. `task.wait` waits until that has ended."""
        self._stopped.set()
        self.task.stop()
        if self._listener.is_alive():
            self._listener.join()

    def _run(self) -> None:
        with self._lock:
            changed = self._changed
            self._changed = set()
        try:
            self._update(changed)
        except Exception:
            with self._lock:
                self._changed = None
            raise

    def _listen(self) -> None:
        while not self._stopped.is_set():
            self._listen_to(self._present())

    def _listen_to(self, present: list[Path]) -> None:
        """Pass on the changes below the folders that are present, until one of them comes or goes."""
        listing = None
        for changed in self._notifications(present):
            if listing is None:  # only now, so that no change slips between the update and the listening
                listing = _Listing(present)
                self.ask()
            elif self._present() != present:
                return
            elif listing.is_due:
                earlier = listing
                listing = _Listing(present)
                changed |= listing.differences(earlier)
            changed = set(filter(self._matters, changed))
            if changed:
                self.ask(changed)

    def _notifications(self, folders: list[Path]) -> Iterator[set[Path]]:
        """Yield what the system tells has changed, which may be nothing, a few times a second."""
        try:
            for batch in watchfiles.watch(
                *folders,
                watch_filter=None,
                debounce=_GATHERING_MS,
                step=_QUIET_MS,
                stop_event=self._stopped,
                rust_timeout=_QUIET_MS,
                yield_on_timeout=True,
                force_polling=False,
                ignore_permission_denied=True,
            ):
                yield {Path(path) for _, path in batch}
        except (OSError, RuntimeError) as error:  # such as the system's limit on watched folders
            log.warning("changes will be found more slowly, since the system cannot watch: %s", error)
            while not self._stopped.wait(_QUIET_MS / 1000):
                yield set()

    def _present(self) -> list[Path]:
        return [folder for folder in self._folders if folder.exists()]


class _Listing:
    """The files below some folders, each with a hash of its size and date."""

    def __init__(self, folders: list[Path]) -> None:
        began = time.thread_time()
        self._states: dict[str, int] = {}
        for folder in folders:
            with suppress(BadFile):
                for path in find_files(folder) if folder.is_dir() else [folder]:
                    with suppress(OSError):
                        status = path.stat()
                        self._states[str(path)] = hash((status.st_size, status.st_mtime_ns))
        pause = max(_LISTING_SECONDS, _PAUSE_FACTOR * (time.thread_time() - began))
        self._due = time.monotonic() + pause

    @property
    def is_due(self) -> bool:
        """Whether it is time for the next listing."""
        return time.monotonic() >= self._due

    def differences(self, other: "_Listing") -> set[Path]:
        """The files that are in only one of two listings, or differ between them."""
        return {Path(path) for path, _ in self._states.items() ^ other._states.items()}
