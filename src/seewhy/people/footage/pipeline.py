"""The way of a frame: read it, find the people in it, and follow them.

`detect`, `track` and learning from footage all call `records_in`.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from seewhy.boxes.detections import Detections
from seewhy.media.frames import Frame, StillFrame
from seewhy.media.images import open_image
from seewhy.media.live import Outage
from seewhy.people.detectors.base import MIN_HEIGHT, Cost, Detector, check_min_height, check_threshold
from seewhy.people.footage import resuming
from seewhy.people.footage.sources import Source, pieces
from seewhy.people.frames import FrameRecord, FrameRecords
from seewhy.runtime.errors import BadFile, SeewhyError, report_skipped
from seewhy.runtime.journal import Journal
from seewhy.runtime.mapping import has_cluster, map_files, map_on_workers

if TYPE_CHECKING:
    from seewhy.people.tracking.tracker import Tracker

LOOKS = 5  # a second, for a tracker by default
_EARLY = 0.95  # of the time between two looks, since a camera's frames do not come evenly

#: A frame of a video, None for a photo, or the fault at which a video ended.
_Item = tuple[Source, Frame | BadFile | None]


@dataclass(frozen=True)
class Search:
    """What to look for, and in which frames: `start`, `start + every` and so on."""

    detector: Detector = field(repr=False)
    threshold: float | None = None  #: the finder's own, if None
    min_height: float = MIN_HEIGHT
    every: int = 1
    start: int = 0
    looks: float = math.inf  #: the most in a second of one video. A tracker predicts between them

    def __post_init__(self) -> None:
        check_threshold(self.least_score)
        check_min_height(self.min_height)
        if not (self.every >= 1 and self.every % 1 == 0):
            raise SeewhyError(f"every is {self.every}; it must be a whole number of frames, 1 or more")
        if not self.looks >= 1:
            raise SeewhyError(f"looks is {self.looks}; it must be a number in a second, 1 or more")

    @property
    def least_score(self) -> float:
        return self.detector.threshold if self.threshold is None else self.threshold


def records_in(
    sources: Sequence[Source],
    search: Search,
    tracker: "Tracker | None" = None,
    *,
    hindsight: bool = False,
    journal: Journal | None = None,
    watch: Callable[[Iterator[FrameRecord]], Iterator[FrameRecord]] | None = None,
) -> FrameRecords:
    """A sighting for each photo and frame, in order. A `tracker` follows one video.

    What a `journal` holds of an interrupted run is not looked for again. `watch` can show the progress.
    """
    if tracker is not None:  # it wants weak boxes too, and only where something has changed
        search = replace(search, threshold=tracker.weakest)
        if search.detector.cost is Cost.NOTHING:
            search = replace(search, looks=math.inf)
        else:  # imported here since SciPy takes 0.2 s, and `detect` needs none
            from seewhy.people.detectors.changes import ChangesOnly

            search = replace(
                search, detector=ChangesOnly(search.detector, tracker.threshold, tracker.is_opening)
            )

    def found(sources: Sequence[Source]) -> FrameRecords:
        if has_cluster():
            return _on_cluster(sources, search)
        if tracker is not None or sources[0].live:  # each answer depends on the last, or must not wait
            return _one_by_one(sources[0], search)
        return _on_all_cores(sources, search)

    with closing(found(sources) if journal is None else resuming.journalled(sources, found, journal)) as seen:
        records = seen if watch is None else watch(seen)
        if tracker is not None:
            records = tracker.follow(with_pictures(records, sources), hindsight and not sources[0].live)
        yield from records


def with_pictures(records: Iterable[FrameRecord], sources: Sequence[Source]) -> FrameRecords:
    """Read again the pictures that were not decoded just now."""
    number = None
    frames = iter(tuple[Frame | Outage, ...]())
    for record in records:
        source = sources[record.source]
        if record.picture is None and record.frame is None:
            record = replace(record, picture=StillFrame(open_image(source.path)))
        elif record.picture is None and not record.is_gap:
            if source.number != number:
                number = source.number
                frames = replace(source, start=record.frame or 0, pause=0).frames()
            picture = next(
                (each for each in frames if isinstance(each, Frame) and each.index == record.frame), None
            )
            if picture is None:
                raise SeewhyError(f"{source.path}: changed while it was being read; run again")
            record = replace(record, picture=picture)
        yield record


def _look(source: Source, frame: Frame, search: Search, standing: Detections | None = None) -> FrameRecord:
    """The finder's boxes in a frame, unless those of the last look are left `standing`."""
    clock = datetime.now().astimezone().isoformat(timespec="milliseconds") if source.live else None
    if (found := standing) is None:
        found = search.detector.find(frame, search.least_score, search.min_height)
        found = found if frame.pixel_aspect == 1 else _unstretched(found, frame.stretch)
    index, time = (frame.index, frame.time) if source.is_video else (None, None)
    record = source.record(index, time, frame.size, found)
    return replace(record, picture=frame, clock=clock, is_detection_frame=standing is None)


@lru_cache(maxsize=1)  # the very same boxes stay the very same, which the tracker goes by
def _unstretched(found: Detections, stretch: tuple[float, float]) -> Detections:
    return replace(found, xyxy=found.xyxy / np.array(stretch * 2, np.float32))


def _one_by_one(source: Source, search: Search) -> FrameRecords:
    last = None
    due = -math.inf
    try:
        for frame in source.frames(search.every, search.start) if source.is_video else [_photo(source)]:
            if isinstance(frame, Frame):
                standing = last.detections if last and frame.time < due and frame.size == last.size else None
                yield (last := _look(source, frame, search, standing))
                due = frame.time + _EARLY / search.looks if last.is_detection_frame else due
            elif last is not None:
                yield last.gap_after(frame.seconds)
    except BadFile as error:
        report_skipped(error)


def _on_all_cores(sources: Sequence[Source], search: Search) -> FrameRecords:
    def items() -> Iterator[_Item]:
        for source in sources:
            try:
                frames = source.frames(search.every, search.start) if source.is_video else [None]
                yield from ((source, frame) for frame in frames if not isinstance(frame, Outage))
            except BadFile as error:  # passed on, so that it is named after the frames before it
                yield source, error

    def look(item: _Item) -> FrameRecord:
        source, frame = item
        if isinstance(frame, BadFile):
            raise frame
        record = _look(source, frame or _photo(source), search)
        return record if frame else replace(record, picture=None)  # a photo may be huge

    yield from (record for _, record in map_files(look, items()))


def _on_cluster(sources: Sequence[Source], search: Search) -> FrameRecords:
    stretches = (piece for source in sources for piece in pieces(source, search.every))
    for _, records in map_on_workers(partial(_without_pictures, search=search), stretches):
        yield from records


def _without_pictures(source: Source, search: Search) -> list[FrameRecord]:
    return [replace(each, picture=None) for each in _one_by_one(source, search)]


def _photo(source: Source) -> Frame:
    return StillFrame(open_image(source.path))
