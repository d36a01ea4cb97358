"""Watching one live camera: track it, store its visits as they go on, and announce them."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from math import inf

from seewhy.boxes.detections import Detections
from seewhy.logbook.cameras import CameraSetup
from seewhy.logbook.checking.next_minutes import LiveChecker
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.news import NewsReader
from seewhy.logbook.passing import renewing_gap
from seewhy.logbook.store.events import CameraMark
from seewhy.logbook.stream_clock import StreamClock
from seewhy.logbook.visits import VisitBatch, VisitBuilder
from seewhy.logbook.writing import BatchWriter, end_open_visits
from seewhy.media.frames import Frame
from seewhy.media.live import LiveVideo
from seewhy.people.announcer import Announcer, Destinations, News
from seewhy.people.camera_state import CameraState, state_at
from seewhy.people.delivery import Camera
from seewhy.people.detectors.base import Detector, Region
from seewhy.people.footage.sources import find_video
from seewhy.people.footage.stillness import Stillness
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


@dataclass(frozen=True)
class Condition:
    """How a live camera stands, since when in seconds since 1970, and the cause if it is lost."""

    state: CameraState
    since: float
    cause: str = ""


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
        self.condition = Condition(CameraState.CONNECTING, time.time())
        self.checker = LiveChecker()
        self._store = logbook.store
        self._setup = setup
        self._destinations = destinations
        self._news = NewsReader(logbook, name, query, setup.announces_unknown)
        self._has_query = bool(query)
        self._announcer: Announcer | None = None
        self._connections = ExitStack()
        self._announced_marks: dict[str, CameraMark] | None = None
        self._totals_are_due = True
        self._video: LiveVideo | None = None
        self._detector: _SwappableDetector | None = None
        self._is_stopped = False

    @property
    def _is_receiving(self) -> bool:
        return self.condition.state in (CameraState.LIVE, CameraState.MOVED)

    @property
    def fault(self) -> str | None:
        """Why no pictures are coming, or None while they are."""
        if self._is_receiving:
            return None
        return self.condition.cause or self.condition.state

    @property
    def people_in_view(self) -> int | None:
        """How many are in the latest frame, or None while no pictures are coming."""
        return len(self.latest.detections) if self._is_receiving and self.latest else None

    def reconsider(self, restart: bool) -> None:
        """Take up what the owner has changed. Another model needs a `restart`, for its threshold.

        So does a detector of other classes, which a name that is given or taken back may bring.
        """
        self._totals_are_due = True
        if self._detector is not None:
            detector = self._setup.detector(self._store, self.name)
            if detector.classes == self._detector.classes:
                self._detector.detector = detector
            else:
                restart = True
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
        except Exception as error:
            self._enter(CameraState.LOST, str(error))
            if self._announcer is not None:  # first, and without the logbook, whose disk may be full
                self._announcer.announce(News((), {}, {}, CameraState.LOST))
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
        stillness = Stillness(longest_gap=0)
        source = replace(source, stillness=stillness)
        assert source.live is not None
        self._video = source.live
        if self._is_stopped:
            return

        writer = BatchWriter(self._store, self.name, tracking.classes)
        cutter = tracking.portrait_cutter()
        clock = StreamClock()
        results = clock.following(self._noting(tracking.track(source, cutter, hindsight=False), source.live))
        results = self.checker.following(results, clock.origin, source.live)
        waiting: VisitBatch | None = None
        batches = VisitBuilder(_BATCH_SECONDS, cutter).batches(results, clock.origin)
        for batch in renewing_gap(batches, stillness, self._store, self.name):
            if waiting is not None and _goes_on_from(batch, waiting):
                batch = batch._replace(start=waiting.start)
            elif waiting is not None:
                writer.write(waiting)
            waiting = batch if self._can_wait(batch) else None
            changed = () if waiting is not None else writer.write(batch).values()
            self._announce(changed)
        if source.live.source.is_pipe:  # it cannot be opened again
            self._is_stopped = True
        if not source.live.is_stopped:
            self._enter(CameraState.LOST, "the stream ended")
            self._announce(())

    def _noting(self, results: Iterable[Tracked], video: LiveVideo) -> Iterator[Tracked]:
        """Yield the same results, and keep the camera's condition up to date with them."""
        for result in results:
            if isinstance(result, TrackedFrame):
                self.latest = result
                self.task.failure = None
            state = state_at(result, video)
            if state is CameraState.STOPPED and not self._is_stopped:  # it restarts
                state = CameraState.CONNECTING
            self._enter(state, video.loss or "")
            yield result
            if isinstance(result, Gap):  # it may have made no batch
                self._announce(())

    def _enter(self, state: CameraState, cause: str) -> None:
        """Take on a state. An outage dates from the last picture, also when a stall turns into a loss."""
        since = self.condition.since
        is_outage = state in (CameraState.STALLED, CameraState.LOST)
        if is_outage and self.latest is not None and self.latest.wall_time is not None:
            since = self.latest.wall_time
        elif not is_outage and state is not self.condition.state:
            since = time.time()
        self.condition = Condition(state, since, cause)

    def _can_wait(self, batch: VisitBatch) -> bool:
        """Whether a batch says only that a little more time was watched, and can go with the next."""
        is_empty = not batch.visits and batch.scene is None and batch.home_view is None
        return is_empty and self._is_receiving and batch.end < batch.start + _QUIET_SECONDS

    def _announce(self, changed: Iterable[int]) -> None:
        if not self._destinations:
            return
        announcer = self._announcer_for_marks()
        with_totals = self._totals_are_due
        self._totals_are_due = False
        state = self.condition.state
        if state is CameraState.MOVED and not self._announced_marks:  # nothing depends on its view
            state = CameraState.LIVE
        announcer.announce(self._news.gather(changed, state, with_totals))

    def _announcer_for_marks(self) -> Announcer:
        """The announcer, which is made anew when a mark comes or goes, since each has its sensors."""
        with self._store.reading() as tables:
            marks = tables.events.marks(tables.cameras.named(self.name).id)
        if marks != self._announced_marks:
            self._announced_marks = marks
            self._totals_are_due = True
        zones = [name for name, mark in marks.items() if not mark.is_line]
        lines = [name for name, mark in marks.items() if mark.is_line]
        camera = Camera(
            self.name, self.name, zones, lines, is_live=True, has_logbook=True, has_query=self._has_query
        )
        if self._announcer is None or self._announcer.camera != camera:
            self._announcer = None
            self._connections.close()
            self._announcer = self._connections.enter_context(Announcer(camera, self._destinations))
        return self._announcer


def _goes_on_from(batch: VisitBatch, earlier: VisitBatch) -> bool:
    """Whether two batches can be stored as one span of time."""
    return earlier.end == batch.start and earlier.camera_moved == batch.camera_moved


class _SwappableDetector(Detector):
    """A camera's detector, which is replaced while it runs when the owner marks a false alarm."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.threshold = detector.threshold
        self.cost = detector.cost
        self.classes = detector.classes
        self.min_height = detector.min_height
        self.wants_movers = detector.wants_movers

    def for_video(self, threshold: float) -> Detector:
        """The detector for one video. Only a network is ever replaced, and that remembers no frames."""
        own = self.detector.for_video(threshold)
        return self if own is self.detector else own

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        return self.detector.find(frame, threshold, min_height)

    def find_in(self, frame: Frame, threshold: float, regions: Sequence[Region]) -> list[Detections]:
        return self.detector.find_in(frame, threshold, regions)
