"""The one way to work in the background of a server: a task in a thread, with its progress and failure."""

import threading
import time
from collections.abc import Callable, Iterable
from contextvars import copy_context
from dataclasses import dataclass

from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.progress import Pace, watching


class _Cancelled(BaseException):
    """Ends a task between two items, as Ctrl-C would."""


@dataclass(frozen=True)
class TaskProgress:
    """The step that a task is at. `total` and `seconds_left` are None where they are not known."""

    what: str
    done: int = 0
    total: int | None = None
    seconds_left: float | None = None


class BackgroundTask:
    """Runs `task` in a thread of its own whenever it is asked to, and once more if it is asked meanwhile.

    With `repeat`, the task runs again that many seconds after each run. With `retry`, it does so that many
    seconds after a run that failed. A failure is logged and kept in `failure`, and the server goes on. `stop`
    cancels the task the next time that it reports progress.

    Whichever thread asks, the task runs within the blocks that were open where this object was made, such as
    `using_weights` and `collecting_skipped`.
    """

    def __init__(
        self, task: Callable[[], object], repeat: float | None = None, retry: float | None = None
    ) -> None:
        #: The step that the running task has last reported.
        self.progress: TaskProgress | None = None
        #: Why the latest run failed. It stays until a run succeeds, or the task is asked for again.
        self.failure: str | None = None
        self._task = task
        self._repeat = repeat
        self._retry = repeat if retry is None else retry
        self._context = copy_context()
        self._changed = threading.Condition()  # guards the three flags below
        self._has_thread = False
        self._is_due = False
        self._is_stopped = False
        self._pace = Pace()  # of the current step

    @property
    def is_busy(self) -> bool:
        """Whether the task is running, or will run without being asked again."""
        return self._has_thread

    def ask(self) -> None:
        """Run the task as soon as it is not running. This returns at once, and does nothing after `stop`."""
        with self._changed:
            if self._is_stopped:
                return
            self._is_due = True
            self.failure = None
            self._changed.notify_all()
            if not self._has_thread:
                threading.Thread(target=self._context.copy().run, args=[self._work], daemon=True).start()
                self._has_thread = True

    def stop(self) -> None:
        """Cancel the task for good. This returns at once; `wait` waits until it has ended."""
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()

    def wait(self, seconds: float) -> None:
        """Wait until the task is no longer busy, but no longer than `seconds`."""
        with self._changed:
            self._changed.wait_for(lambda: not self._has_thread, seconds)

    def _work(self) -> None:
        pause = None
        while self._wait_for_next_run(pause):
            self._run_once()
            pause = self._repeat if self.failure is None else self._retry

    def _wait_for_next_run(self, pause: float | None) -> bool:
        """Wait out the pause of a task that repeats, and return whether to run. If not, the thread ends."""
        with self._changed:
            if pause is not None:
                self._changed.wait_for(lambda: self._is_due or self._is_stopped, pause)
                self._is_due = True
            should_run = self._is_due and not self._is_stopped
            self._is_due = False
            if not should_run:
                self._has_thread = False
                self._changed.notify_all()
            return should_run

    def _run_once(self) -> None:
        try:
            with watching(self._note_progress):
                self._task()
            self.failure = None
        except _Cancelled:
            pass
        except Exception as error:
            failure = str(error) if isinstance(error, SeewhyError) else repr(error)
            if failure != self.failure:  # a task that keeps failing in the same way is logged once
                log.warning("%s", failure)
            self.failure = failure
        finally:
            self.progress = None

    def _note_progress(self, what: str, done: int, total: int | None) -> None:
        """Keep the step that the task reports, with the time left at its pace so far, or cancel the task."""
        if self._is_stopped:
            raise _Cancelled
        if not what:  # the items of `cancellable` are no step of their own
            return
        if self.progress is None or what != self.progress.what or done < self.progress.done:
            self._pace = Pace()
        self._pace.note(done, time.monotonic())
        self.progress = TaskProgress(what, done, total, self._pace.seconds_left(total))


def wait_for(tasks: Iterable[BackgroundTask], seconds: float) -> None:
    """Wait until none of the tasks is busy, but no longer than `seconds` for all of them together."""
    deadline = time.monotonic() + seconds
    for task in tasks:
        task.wait(max(0, deadline - time.monotonic()))
