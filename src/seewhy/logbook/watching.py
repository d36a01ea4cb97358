"""Keeping a logbook up to date: a thread for each live camera, one for the recordings, and one for the
words.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import inf

from seewhy.boxes.detections import Detections
from seewhy.logbook.announcing import Announcer, Announcing
from seewhy.logbook.cameras import detector_for
from seewhy.logbook.database import camera_id
from seewhy.logbook.indexing import CameraSettings, index
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.recordings import Given
from seewhy.logbook.writing import Writer
from seewhy.media.frames import Frame
from seewhy.media.live import live_source
from seewhy.people.delivery import Camera
from seewhy.people.detectors.base import Detector, Region
from seewhy.people.footage.pipeline import records_in
from seewhy.people.footage.sources import Source, find_live
from seewhy.people.frames import FrameRecord
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.progress import watching
from seewhy.runtime.threads import one_thread

_BATCH_SECONDS, _QUIET_SECONDS = 0.5, 5  # between two writes: while someone is there, and while nobody is
_RETRY_SECONDS = 3
_FOLDER_SECONDS = 30
_WORDS_SECONDS = 1
_FORGETTING_SECONDS = 600
_CLOCK_SLACK = 2  # seconds by which a stream's own time may stray from the clock
_STOP_SECONDS = 40


class _Cancelled(BaseException):
    """Ends a thread's work between two frames."""


class _Changing(Detector):
    """A camera's finder, which is replaced while it runs when the owner teaches it."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.threshold = detector.threshold
        self.cost = detector.cost

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        return self.detector.find(frame, threshold, min_height)

    def find_in(self, frame: Frame, threshold: float, regions: Sequence[Region]) -> list[Detections]:
        return self.detector.find_in(frame, threshold, regions)


@dataclass
class LiveCamera:
    address: str = field(repr=False)
    latest: FrameRecord | None = None
    fault: str | None = "connecting"
    source: Source | None = None
    detector: _Changing | None = None
    is_changed: bool = False  # by the owner, so that its totals are due


class Watch:
    """`start` and `stop` it once. A camera that is lost is tried again for ever, and the others go on."""

    def __init__(
        self,
        logbook: Logbook,
        sources: Sequence[Given],
        settings: CameraSettings,
        announcing: Announcing,
        clock: float | None = None,
    ) -> None:
        self.logbook = logbook
        self.settings = settings
        self._announcing = announcing
        self._clock = clock
        self.cameras: dict[str, LiveCamera] = {}
        self.recordings = [each for each in sources if not live_source(each.address)]
        #: What the threads for recordings and words are doing, and why they last failed.
        self.work: dict[str, str] = {}
        self.faults: dict[str, str] = {}
        self._stopped = threading.Event()
        self._threads = list[threading.Thread]()
        for name, address in sources:
            if live := live_source(address):
                if (name := name or live.identity) in self.cameras:
                    raise SeewhyError(f"{name}: two cameras have this name; write NAME= before each")
                self.cameras[name] = LiveCamera(address)
        announcing.receivers(Camera("", ""))  # a mistake in a URL is named at once

    def start(self) -> None:
        with self.logbook.file.transaction(write=True) as sql:
            for name in self.cameras:
                camera_id(sql, name, make=True)
        for name in self.cameras:
            self._spawn(self._follow, name)
        if self.recordings:
            self._spawn(self._repeat, "recordings", self._index, _FOLDER_SECONDS)
        self._spawn(self._repeat, "words", self.logbook.words.describe, _WORDS_SECONDS)
        self._spawn(
            self._repeat,
            "forgetting",
            lambda: self.logbook.words.forget_old(self.logbook.keep),
            _FORGETTING_SECONDS,
        )

    def stop(self) -> None:
        self._stopped.set()
        for camera in self.cameras.values():
            if camera.source and camera.source.live:
                camera.source.live.stop()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def reconsider(self, name: str, restart: bool = False) -> None:
        """Take up what the owner has changed of a camera.

        Another model needs a `restart`, for its threshold.
        """
        if (camera := self.cameras.get(name)) and camera.detector and camera.source and camera.source.live:
            camera.detector.detector = detector_for(self.logbook.file, name, self.settings.detector)
            camera.is_changed = True
            if restart:
                camera.source.live.stop()

    def _spawn(self, task: Callable[..., None], *values: object) -> None:
        self._threads.append(threading.Thread(target=task, args=values, daemon=True))
        self._threads[-1].start()

    def _repeat(self, name: str, task: Callable[[], object], seconds: float) -> None:
        def on_progress(what: str, *_: object) -> None:
            if self._stopped.is_set():
                raise _Cancelled
            self.work[name] = what or self.work.get(name, "")

        with suppress(_Cancelled), watching(on_progress):
            while True:
                pause = seconds
                try:
                    task()
                    self.faults.pop(name, None)
                except Exception as error:  # the page goes on, and shows why
                    self._fail(name, error)
                    pause = max(seconds, _FOLDER_SECONDS)
                self.work.pop(name, None)
                if self._stopped.wait(pause):
                    return

    def _fail(self, name: str, error: Exception) -> str:
        fault = str(error) if isinstance(error, SeewhyError) else repr(error)
        if self.faults.get(name) != fault:
            log.warning("%s", fault)
        self.faults[name] = fault
        return fault

    def _index(self) -> None:
        index(self.logbook.file, self.recordings, self.settings, self._clock)

    def _follow(self, name: str) -> None:
        camera = self.cameras[name]
        with one_thread(), closing(Announcer(self.logbook, name, self._announcing)) as announcer:
            while not self._stopped.is_set():
                try:
                    self._watch(name, camera, announcer)
                    if camera.source and camera.source.live and camera.source.live.source.is_pipe:
                        return
                except Exception as error:
                    camera.fault = self._fail(f"camera {name}", error)
                    with suppress(SeewhyError):
                        Writer(self.logbook.file, name)  # which ends the visits that were open
                        announcer.tell((), is_available=False)
                self._stopped.wait(_RETRY_SECONDS)

    def _watch(self, name: str, camera: LiveCamera, announcer: Announcer) -> None:
        camera.detector = _Changing(detector_for(self.logbook.file, name, self.settings.detector))
        camera.source = source = find_live([camera.address], inf, self.settings.rate)
        if source is None or self._stopped.is_set():
            return
        search, tracker, builder = replace(self.settings, detector=camera.detector).start()
        writer = Writer(self.logbook.file, name)
        clock = _Clock()
        unwritten = None

        def shown(records: Iterable[FrameRecord]) -> Iterator[FrameRecord]:
            for each in records:
                camera.latest, camera.fault = each, "the camera is lost" if each.is_gap else None
                self.faults.pop(f"camera {name}", None)
                yield each
                if each.is_gap:
                    announcer.tell((), is_available=False)

        seen = shown(records_in([source], search, tracker, watch=builder.cut_portraits))
        for batch in builder.batches(seen, clock, _BATCH_SECONDS):
            batch = batch._replace(start=unwritten or batch.start)
            if not (batch.visits or batch.scene or camera.fault) and batch.end < batch.start + _QUIET_SECONDS:
                unwritten = batch.start
                changed = []
            else:
                unwritten = None
                changed = writer.write(batch, joins=False)
            recount = camera.is_changed
            camera.is_changed = False
            announcer.tell(changed, camera.fault is None, recount)


class _Clock:
    """The time of day at a stream's 0. It is set again after a gap, and when the two have drifted apart."""

    def __init__(self) -> None:
        self._origin = -inf

    def __call__(self, record: FrameRecord) -> float:
        origin = datetime.fromisoformat(record.clock or "").timestamp() - record.seconds
        if abs(origin - self._origin) > _CLOCK_SLACK and not (
            len(record.detections) and origin < self._origin
        ):
            self._origin = origin
        return self._origin
