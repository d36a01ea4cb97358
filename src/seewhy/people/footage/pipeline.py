"""Reading frames and running the detector on them.

`detect_all` gives every frame its own boxes. `detect_for_tracking` does only the work that a tracker needs.
"""

import math
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from seewhy.boxes.detections import Detections
from seewhy.media.frames import Frame, StillFrame
from seewhy.media.images import open_image
from seewhy.media.live import Outage
from seewhy.people.detectors.base import MIN_HEIGHT, Cost, Detector, check_min_height, check_threshold
from seewhy.people.events.event import local_iso
from seewhy.people.footage.pacing import LookSchedule
from seewhy.people.footage.resuming import journalled
from seewhy.people.footage.sources import Source, pieces
from seewhy.people.footage.timeline import Timeline
from seewhy.people.frames import BoxStatus, DetectedFrame, SourceFrame
from seewhy.runtime.errors import BadFile, SeewhyError, report_skipped
from seewhy.runtime.journal import Journal
from seewhy.runtime.mapping import has_cluster, map_files, map_on_workers

if TYPE_CHECKING:
    from seewhy.people.background.movers import Movers

T = TypeVar("T")

#: How often in a second of video the detector runs for a tracker that follows walkers, by default.
#: This is `--looks`.
LOOKS = 5


def check_looks(looks: float) -> None:
    """Refuse a rate of detections at which nobody could be followed."""
    if not looks >= 1:
        raise SeewhyError(f"looks is {looks}; it must be a number in a second, 1 or more")


@dataclass(frozen=True)
class DetectionSettings:
    """Which detector runs, and on which frames: `start`, `start + every` and so on."""

    detector: Detector = field(repr=False)
    threshold: float | None = None  #: the detector's own, if None
    min_height: float = MIN_HEIGHT  #: in pixels
    every: int = 1
    start: int = 0
    looks: float = LOOKS  #: for a tracker, the detections in a second while nothing outruns a walker
    with_foreground: bool = False  #: for a tracker, whether each look is to come with its `foreground`

    def __post_init__(self) -> None:
        check_threshold(self.min_score)
        check_min_height(self.min_height)
        check_looks(self.looks)
        if not (self.every >= 1 and self.every % 1 == 0):
            raise SeewhyError(f"every is {self.every}; it must be a whole number of frames, 1 or more")

    @property
    def min_score(self) -> float:
        """The threshold that holds: the one that was given, or else the detector's own."""
        return self.detector.threshold if self.threshold is None else self.threshold


def detect_all(
    sources: Sequence[Source], settings: DetectionSettings, journal: Journal | None = None
) -> Generator[DetectedFrame, None, None]:
    """Yield each photo and frame with its boxes, in order. What a `journal` holds is not detected again."""

    def detect(sources: Sequence[Source]) -> Generator[DetectedFrame, None, None]:
        if has_cluster():
            return _on_cluster(sources, settings)
        if sources[0].live:  # a frame must not wait for later ones
            return _in_turn(sources[0], settings)
        return _on_all_cores(sources, settings)

    return journalled(sources, detect, journal)


def detect_for_tracking(
    source: Source, settings: DetectionSettings, weakest: float, journal: Journal | None = None
) -> Generator[DetectedFrame | Outage, None, None]:
    """Yield each frame of one video with its picture and its boxes, down to a score of `weakest`.

    The detector runs `settings.looks` times a second, or more for quick things, and only where the picture
    has changed. What a `journal` holds is not detected again. A live source also yields its outages.
    Of a skimmed source's repeats, only those are yielded at which the detector is due.
    """
    from seewhy.people.background.movers import Movers  # SciPy takes 0.2 s, and `detect` needs none

    movers = Movers(settings.min_height if settings.detector.cost is Cost.AREA else math.inf, settings.looks)
    frames = journalled([source], lambda rest: _where_changed(rest[0], settings, weakest, movers), journal)
    with closing(frames):
        for result in with_pictures(frames, [source]):
            if isinstance(result, DetectedFrame):
                _catch_up(movers, result)
            yield result


def _catch_up(movers: "Movers", frame: DetectedFrame) -> None:
    """Show `movers` a frame from the journal that the stopped run examined, so that it has that background.

    A new background would hold whoever stands there undetected, and `--blur` would show them.
    """
    picture = frame.picture
    if frame.movers is not None and picture is not None and picture.movers is None:
        picture.movers = movers.find(picture)
        movers.learn(frame.detections)


def with_pictures(results: Iterable[T], sources: Sequence[Source]) -> Iterator[T]:
    """Yield the same results, and read again the picture of each frame that has none."""
    source_being_read = None
    decoded: Iterator[Frame | Outage] = iter(())
    for result in results:
        if not isinstance(result, SourceFrame) or result.picture is not None:
            yield result
            continue
        source = sources[result.source]
        if result.frame is None:
            picture = _photo(source)
        else:
            if source_being_read != source.number:
                source_being_read = source.number
                decoded = replace(source, start=result.frame).frames()
            picture = _skip_to(decoded, result.frame, source)
        yield replace(result, picture=picture)


def _skip_to(decoded: Iterator[Frame | Outage], index: int, source: Source) -> Frame:
    for frame in decoded:
        if isinstance(frame, Frame) and frame.index == index:
            return frame
    raise SeewhyError(f"{source.path}: changed while it was being read; run again")


def _where_changed(
    source: Source, settings: DetectionSettings, weakest: float, movers: "Movers"
) -> Generator[DetectedFrame | Outage, None, None]:
    from seewhy.people.detectors.changes import ChangesOnly

    detector = settings.detector
    changes = ChangesOnly(detector, settings.min_score, weakest, settings.min_height, movers)
    schedule = LookSchedule(settings.looks, settings.min_score)
    timeline = Timeline()
    last: DetectedFrame | None = None
    is_at_rest = False  # whether the latest picture was examined, and had no movers
    for frame in _readable_frames(source, settings):
        if isinstance(frame, Outage):
            yield frame
            continue
        is_due = last is None or frame.size != last.size or frame.time >= schedule.due
        if frame.is_repeat and not is_due:
            continue
        wall_time = _wall_time(source, frame)
        timeline.add(frame.time)
        if frame.is_repeat and is_at_rest and last is not None:
            frame.movers = last.movers
            schedule.add(frame.time, None)
            yield _detected(source, frame, last.detections, wall_time, BoxStatus.UNCHANGED)
            continue

        is_free = detector.cost is Cost.NOTHING
        if (detector.wants_movers if is_free else is_due) or movers.is_due(frame):
            frame.movers = movers.find(frame)

        found: Detections | None = None
        if is_free:
            found = detector.find(frame, weakest, settings.min_height)
        elif is_due:
            found = changes.update(frame, timeline.is_opening)
            schedule.add(frame.time, found)

        if found is not None:
            last = _detected(source, frame, _unstretched(found, frame), wall_time)
        else:
            assert last is not None  # the first frame is always new
            status = BoxStatus.UNCHANGED if is_due else BoxStatus.STALE
            last = _detected(source, frame, last.detections, wall_time, status)
        if frame.movers is not None:
            movers.learn(last.detections)
        is_at_rest = is_due and frame.movers is not None and len(frame.movers) == 0
        if source.stillness is not None and frame.movers is not None:
            is_sure = last.detections.confidence >= settings.min_score
            things = np.concatenate([last.detections.xyxy[is_sure], frame.movers])
            source.stillness.notice(frame.time, things, frame.size)
        yield replace(last, foreground=movers.foreground_boxes()) if settings.with_foreground else last


def _in_turn(source: Source, settings: DetectionSettings) -> Generator[DetectedFrame, None, None]:
    for frame in _readable_frames(source, settings):
        if isinstance(frame, Frame):
            yield _detect(source, frame, settings)


def _on_all_cores(
    sources: Sequence[Source], settings: DetectionSettings
) -> Generator[DetectedFrame, None, None]:
    """Videos are decoded in this thread, and photos in the threads that detect."""

    def items() -> Iterator[tuple[Source, Frame | BadFile | None]]:
        for source in sources:
            if not source.is_video:
                yield source, None
                continue
            try:
                for frame in source.frames(settings.every, settings.start):
                    if isinstance(frame, Frame):
                        yield source, frame
            except BadFile as error:  # passed on, so that it is named after the frames before it
                yield source, error

    def detect(item: tuple[Source, Frame | BadFile | None]) -> DetectedFrame:
        source, frame = item
        if isinstance(frame, BadFile):
            raise frame
        if frame is None:
            return replace(_detect(source, _photo(source), settings), picture=None)  # a photo may be huge
        return _detect(source, frame, settings)

    for _, detected in map_files(detect, items()):
        yield detected


def _on_cluster(
    sources: Sequence[Source], settings: DetectionSettings
) -> Generator[DetectedFrame, None, None]:
    parts = (piece for source in sources for piece in pieces(source, settings.every))
    for _, frames in map_on_workers(partial(_without_pictures, settings=settings), parts):
        yield from frames


def _without_pictures(source: Source, settings: DetectionSettings) -> list[DetectedFrame]:
    return [replace(frame, picture=None) for frame in _in_turn(source, settings)]


def _readable_frames(source: Source, settings: DetectionSettings) -> Iterator[Frame | Outage]:
    """A source's frames as far as they can be read. A file that is damaged is named."""
    try:
        if source.is_video:
            yield from source.frames(settings.every, settings.start)
        else:
            yield _photo(source)
    except BadFile as error:
        report_skipped(error)


def _detect(source: Source, frame: Frame, settings: DetectionSettings) -> DetectedFrame:
    wall_time = _wall_time(source, frame)
    found = settings.detector.find(frame, settings.min_score, settings.min_height)
    return _detected(source, frame, _unstretched(found, frame), wall_time)


def _detected(
    source: Source,
    frame: Frame,
    boxes: Detections,
    wall_time: float | None,
    status: BoxStatus = BoxStatus.FRESH,
) -> DetectedFrame:
    index = frame.index if source.is_video else None
    return DetectedFrame(
        source.name,
        index,
        frame.time if source.is_video else None,
        boxes,
        source.image_id_of(index),
        source.position,
        None if wall_time is None else local_iso(wall_time),
        size=frame.size,
        source=source.number,
        picture=frame,
        wall_time=wall_time,
        status=status,
        movers=frame.movers,
    )


def _unstretched(found: Detections, frame: Frame) -> Detections:
    """From the picture as it is shown, which the detector sees, to the stored one, where the two differ."""
    if frame.pixel_aspect == 1:
        return found
    return replace(found, xyxy=found.xyxy / np.tile(frame.stretch, 2).astype(np.float32))


def _wall_time(source: Source, frame: Frame) -> float | None:
    return time.time() - frame.delay if source.live else None


def _photo(source: Source) -> Frame:
    return StillFrame(open_image(source.path))
