"""Watching one live camera: track it, store its visits as they go on, and announce them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from math import inf

from seewhy.boxes.detections import Detections
from seewhy.logbook.cameras import CameraSetup
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.news import NewsReader
from seewhy.logbook.store.events import CameraMark
from seewhy.logbook.visits import VisitBatch, VisitBuilder
from seewhy.logbook.writing import BatchWriter, end_open_visits
from seewhy.media.frames import Frame
from seewhy.media.live import LiveVideo
from seewhy.people.announcer import Announcer, Destinations
from seewhy.people.delivery import Camera
from seewhy.people.detectors.base import Detector, Region
from seewhy.people.footage.sources import find_video
from seewhy.people.frames import Gap, Tracked, TrackedFrame
from seewhy.runtime.background import BackgroundTask
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.threads import one_thread

#: The seconds between two writes while someone is there.
_BATCH_SECONDS = 0.5
#: The seconds between two writes while nobody is.
_QUIET_SECONDS = 5
#: The seconds before a camera that has failed or ended is tried again.
_RETRY_SECONDS = 3
#: A stream's own time may stray from the clock by this many seconds before it is set again.
_CLOCK_SLACK = 2


class LiveCamera:
    """Follows the camera at `address` in its `task`, which tries again for ever when the camera is lost.

    Its news goes to the `destinations`. With a `query`, that is only of the visits that match.
    """

    def __init__(
        self,
        logbook: Logbook,
        name: str,
        address: str,
        setup: CameraSetup,
        destinations: Destinations,
        query: str,
    ) -> None:
        self.name = name
        self.address = address
        self.task = BackgroundTask(self._run, repeat=_RETRY_SECONDS)
        #: The latest frame, with its picture.
        self.latest: TrackedFrame | None = None
        self._store = logbook.store
        self._setup = setup
        self._destinations = destinations
        self._news = NewsReader(logbook.store, logbook.words, name, query)
        self._announcer: Announcer | None = None
        self._connections = ExitStack()
        self._announced_marks: dict[str, CameraMark] | None = None
        self._totals_are_due = True
        self._video: LiveVideo | None = None
        self._detector: _SwappableDetector | None = None
        self._is_receiving = False
        self._is_stopped = False

    @property
    def fault(self) -> str | None:
        """Why no pictures are coming, or None while they are."""
        if self._is_receiving:
            return None
        return self.task.failure or ("connecting" if self.latest is None else "the camera is lost")

    @property
    def people_in_view(self) -> int:
        """How many are in the latest frame, or 0 while no pictures are coming."""
        return len(self.latest.detections) if self._is_receiving and self.latest else 0

    def reconsider(self, restart: bool) -> None:
        """Take up what the owner has changed. Another model needs a `restart`, for its threshold."""
        self._totals_are_due = True
        if self._detector is not None:
            self._detector.detector = self._setup.detector(self._store, self.name)
        if restart and self._video is not None:
            self._video.stop()

    def stop(self) -> None:
        """Make the task end after the present frame. This returns at once."""
        self._is_stopped = True
        if self._video is None:
            self.task.stop()
        else:
            self._video.stop()

    def disconnect(self) -> None:
        """Deliver what still waits, and take leave of the destinations."""
        self._connections.close()

    def _run(self) -> None:
        try:
            with one_thread():
                self._follow()
        except Exception:
            self._is_receiving = False
            with suppress(SeewhyError):
                end_open_visits(self._store, self.name)
                self._announce(())
            raise
        finally:
            self._video = None
            if self._is_stopped:
                self.task.stop()

    def _follow(self) -> None:
        """Track the camera until it ends, fails or is stopped."""
        tracking = self._setup.tracking(self._store, self.name)
        self._news.classes = tracking.classes
        self._detector = _SwappableDetector(tracking.detection.detector)
        tracking = replace(tracking, detection=replace(tracking.detection, detector=self._detector))
        source = find_video(self.address, reconnect=inf, rate=self._setup.options.rate)
        assert source.live is not None
        self._video = source.live
        if self._is_stopped:
            return

        writer = BatchWriter(self._store, self.name, tracking.classes)
        cutter = tracking.portrait_cutter()
        results = self._noting(tracking.track(source, cutter, hindsight=False))
        waiting: VisitBatch | None = None
        for batch in VisitBuilder(_BATCH_SECONDS, cutter).batches(results, _StreamClock().origin):
            if waiting is not None and waiting.end == batch.start:
                batch = batch._replace(start=waiting.start)
            elif waiting is not None:
                writer.write(waiting)
            waiting = batch if self._can_wait(batch) else None
            changed = () if waiting is not None else writer.write(batch).values()
            self._announce(changed)
        if source.live.source.is_pipe:  # it cannot be opened again
            self._is_stopped = True

    def _noting(self, results: Iterable[Tracked]) -> Iterator[Tracked]:
        """Yield the same results, and keep the camera's state up to date with them."""
        for result in results:
            self._is_receiving = not isinstance(result, Gap)
            if isinstance(result, TrackedFrame):
                self.latest = result
                self.task.failure = None
            yield result
            if isinstance(result, Gap):  # it may have made no batch
                self._announce(())

    def _can_wait(self, batch: VisitBatch) -> bool:
        """Whether a batch says only that a little more time was watched, and can go with the next."""
        is_empty = not batch.visits and batch.scene is None
        return is_empty and self._is_receiving and batch.end < batch.start + _QUIET_SECONDS

    def _announce(self, changed: Iterable[int]) -> None:
        if not self._destinations:
            return
        announcer = self._announcer_for_marks()
        with_totals = self._totals_are_due
        self._totals_are_due = False
        announcer.announce(self._news.gather(changed, self._is_receiving, with_totals))

    def _announcer_for_marks(self) -> Announcer:
        """The announcer, which is made anew when a mark comes or goes, since each has its sensors."""
        with self._store.reading() as tables:
            marks = tables.events.marks(tables.cameras.named(self.name).id)
        if marks != self._announced_marks:
            self._announced_marks = marks
            self._totals_are_due = True
        zones = [name for name, mark in marks.items() if not mark.is_line]
        lines = [name for name, mark in marks.items() if mark.is_line]
        camera = Camera(self.name, self.name, zones, lines, is_live=True, has_logbook=True)
        if self._announcer is None or self._announcer.camera != camera:
            self._announcer = None
            self._connections.close()
            self._announcer = self._connections.enter_context(Announcer(camera, self._destinations))
        return self._announcer


class _SwappableDetector(Detector):
    """A camera's detector, which is replaced while it runs when the owner marks a false alarm."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.threshold = detector.threshold
        self.cost = detector.cost
        self.classes = detector.classes

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        return self.detector.find(frame, threshold, min_height)

    def find_in(self, frame: Frame, threshold: float, regions: Sequence[Region]) -> list[Detections]:
        return self.detector.find_in(frame, threshold, regions)


class _StreamClock:
    """Turns a stream's own time into the time of day, without the jitter with which its frames arrive."""

    def __init__(self) -> None:
        self._origin = -inf

    def origin(self, frame: TrackedFrame) -> float:
        """The time of day at the stream's 0.

        It follows a drift, but never turns back while anyone is there.
        """
        assert frame.wall_time is not None
        origin = frame.wall_time - frame.seconds
        has_drifted = abs(origin - self._origin) > _CLOCK_SLACK
        would_turn_paths_back = origin < self._origin and len(frame.detections) > 0
        if has_drifted and not would_turn_paths_back:
            self._origin = origin
        return self._origin
