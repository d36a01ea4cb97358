"""Reading recordings into a logbook: plan the stretches, track each as one video, and write its pages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise

from seewhy.logbook.cameras import detector_for
from seewhy.logbook.database import LogbookFile
from seewhy.logbook.recordings import Given, Stretch, is_growing, plan
from seewhy.logbook.visits import VisitBatch, VisitBuilder
from seewhy.logbook.writing import Writer
from seewhy.media.frames import Frame
from seewhy.media.video import read_frames, video_header
from seewhy.people.detectors.base import MIN_HEIGHT, Detector
from seewhy.people.footage.pipeline import LOOKS, Search, records_in
from seewhy.people.footage.sources import Source
from seewhy.people.tracking.tracker import Tracker
from seewhy.runtime.database import encode_path
from seewhy.runtime.errors import BadFile, report_skipped
from seewhy.runtime.mapping import has_cluster, map_on_workers
from seewhy.runtime.progress import cancellable, progress

_BATCH_SECONDS = 60
_LAST_FRAME_SECONDS = 1.5  # a recording that ends within so long after its last frame was watched to its end
_SEEK_SECONDS = 5  # before the first frame that is wanted, since a rate is only a mean


@dataclass(frozen=True)
class CameraSettings:
    """How a logbook's cameras are looked at."""

    detector: Detector
    threshold: float | None = None
    min_height: float = MIN_HEIGHT
    rate: float | None = None
    has_pictures: bool = True

    def start(self) -> tuple[Search, Tracker, VisitBuilder]:
        search = Search(self.detector, self.threshold, self.min_height, looks=LOOKS)
        return (
            search,
            Tracker(threshold=search.least_score),
            VisitBuilder(search.least_score, self.has_pictures),
        )


@dataclass(frozen=True, slots=True)
class _StretchSource(Source):
    """A stretch of recordings as one video, whose time is in seconds from its start."""

    stretch: Stretch = ()

    def frames(self, every: int = 1, first: int = 0) -> Iterator[Frame]:
        origin = self.stretch[0].start
        index = 0
        last = -1.0
        for recording, start, end in self.stretch:
            try:
                skipped = max(0, start - recording.start - _SEEK_SECONDS)
                seek = int(skipped and skipped * video_header(recording.path, self.rate).rate)
                for frame in read_frames(recording.path, start=seek, rate=self.rate):
                    if (now := recording.start + frame.time) >= end:
                        break
                    if now >= start and now - origin > last:
                        frame.index = index
                        frame.time = round(now - origin, 6)
                        index = index + 1
                        last = frame.time
                        yield frame
            except BadFile as error:
                if not is_growing(recording.path):
                    report_skipped(error)


def index(
    file: LogbookFile,
    sources: Sequence[Given],
    settings: CameraSettings,
    clock: float | None,
) -> None:
    stretches = plan(file, sources, clock, settings.rate)
    last = {piece.recording: piece for stretch in stretches for piece in stretch}
    cameras = {stretch[0].recording.camera for stretch in stretches}
    task = partial(
        _batches,
        {name: replace(settings, detector=detector_for(file, name, settings.detector)) for name in cameras},
    )
    read = (
        map_on_workers(partial(_all_of, task), stretches)
        if has_cluster()
        else ((each, task(each)) for each in stretches)
    )
    for stretch, batches in progress(read, "indexing", len(stretches)):
        writer = Writer(file, stretch[0].recording.camera)
        for batch, following in pairwise(chain(batches, [None])):
            assert batch
            is_whole = following is None and stretch[-1].end - batch.end < _LAST_FRAME_SECONDS
            writer.write(batch, stretch[-1].end if is_whole else None)
        with file.transaction(write=True) as sql:
            done = (piece.recording for piece in stretch if last[piece.recording] is piece)
            paths = [(encode_path(str(recording.path)), writer.camera) for recording in done]
            sql.executemany("UPDATE recordings SET is_done = 1 WHERE (path, camera) = (?, ?)", paths)


def _batches(camera_settings: dict[str, CameraSettings], stretch: Stretch) -> Iterator[VisitBatch]:
    first = stretch[0].recording
    search, tracker, builder = (settings := camera_settings[first.camera]).start()
    source = _StretchSource(first.camera, first.path, is_video=True, rate=settings.rate, stretch=stretch)
    seen = records_in(
        [source],
        search,
        tracker,
        hindsight=True,
        watch=lambda found: builder.cut_portraits(cancellable(found)),
    )
    return builder.batches(seen, lambda _: stretch[0].start, _BATCH_SECONDS)


def _all_of(task: Callable[[Stretch], Iterator[VisitBatch]], stretch: Stretch) -> list[VisitBatch]:
    return list(task(stretch))
