"""Reading recordings into a logbook: plan the stretches, track each as one video, and write its pages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise

from seewhy.logbook.cameras import finder_for
from seewhy.logbook.database import LogbookFile
from seewhy.logbook.recordings import Given, Stretch, is_growing, plan
from seewhy.logbook.visits import Page, Scribe
from seewhy.logbook.writing import Writer
from seewhy.media.frames import Frame
from seewhy.media.video import read_frames, video_header
from seewhy.people.finders.finder import MIN_HEIGHT, Finder
from seewhy.people.footage.pipeline import LOOKS, Search, sightings_in
from seewhy.people.footage.sources import Source
from seewhy.people.tracking.tracker import Tracker
from seewhy.runtime.database import encode_path
from seewhy.runtime.errors import BadFile, report_skipped
from seewhy.runtime.mapping import map_files
from seewhy.runtime.progress import heeding, progress

_PAGE_SECONDS = 60
_LAST_FRAME_SECONDS = 1.5  # a recording that ends within so long after its last frame was watched to its end
_SEEK_SECONDS = 5  # before the first frame that is wanted, since a rate is only a mean


@dataclass(frozen=True)
class Looking:
    """How a logbook's cameras are looked at."""

    finder: Finder
    threshold: float | None = None
    min_height: float = MIN_HEIGHT
    rate: float | None = None
    has_pictures: bool = True

    def start(self) -> tuple[Search, Tracker, Scribe]:
        search = Search(self.finder, self.threshold, self.min_height, looks=LOOKS)
        return search, Tracker(threshold=search.least_score), Scribe(search.least_score, self.has_pictures)


@dataclass(frozen=True, slots=True)
class _Timeline(Source):
    """A stretch of recordings as one video, whose time is in seconds from its start."""

    stretch: Stretch = ()

    def frames(self, every: int = 1, first: int = 0) -> Iterator[Frame]:
        origin, index, last = self.stretch[0].start, 0, -1.0
        for recording, start, end in self.stretch:
            try:
                skipped = max(0, start - recording.start - _SEEK_SECONDS)
                seek = int(skipped and skipped * video_header(recording.path, self.rate).rate)
                for frame in read_frames(recording.path, start=seek, rate=self.rate):
                    if (now := recording.start + frame.time) >= end:
                        break
                    if now >= start and now - origin > last:
                        frame.index, frame.time = index, round(now - origin, 6)
                        index, last = index + 1, frame.time
                        yield frame
            except BadFile as error:
                if not is_growing(recording.path):
                    report_skipped(error)


def index(
    file: LogbookFile, sources: Sequence[Given], looking: Looking, clock: float | None, scheduler: str | None
) -> None:
    stretches = plan(file, sources, clock, looking.rate)
    last = {piece.recording: piece for stretch in stretches for piece in stretch}
    cameras = {stretch[0].recording.camera for stretch in stretches}
    task = partial(
        _pages, {name: replace(looking, finder=finder_for(file, name, looking.finder)) for name in cameras}
    )
    read = (
        map_files(partial(_all_of, task), stretches, scheduler)
        if scheduler
        else ((each, task(each)) for each in stretches)
    )
    for stretch, pages in progress(read, "indexing", len(stretches)):
        writer = Writer(file, stretch[0].recording.camera)
        for page, following in pairwise(chain(pages, [None])):
            assert page
            is_whole = following is None and stretch[-1].end - page.end < _LAST_FRAME_SECONDS
            writer.write(page, stretch[-1].end if is_whole else None)
        with file.transaction(write=True) as sql:
            done = (piece.recording for piece in stretch if last[piece.recording] is piece)
            paths = [(encode_path(str(recording.path)), writer.camera) for recording in done]
            sql.executemany("UPDATE recordings SET is_done = 1 WHERE (path, camera) = (?, ?)", paths)


def _pages(lookings: dict[str, Looking], stretch: Stretch) -> Iterator[Page]:
    first = stretch[0].recording
    search, tracker, scribe = (looking := lookings[first.camera]).start()
    source = _Timeline(first.camera, first.path, is_video=True, rate=looking.rate, stretch=stretch)
    seen = sightings_in(
        [source], search, tracker, hindsight=True, watch=lambda found: scribe.looking(heeding(found))
    )
    return scribe.pages(seen, lambda _: stretch[0].start, _PAGE_SECONDS)


def _all_of(task: Callable[[Stretch], Iterator[Page]], stretch: Stretch) -> list[Page]:
    return list(task(stretch))
