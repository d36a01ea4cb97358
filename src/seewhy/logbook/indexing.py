"""Reading recordings into a logbook: plan the stretches, track each as one video, and write its batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

from seewhy.logbook.cameras import CameraSetup, CameraTracking
from seewhy.logbook.recordings import Piece, Planner, Stretch, is_growing
from seewhy.logbook.sources import CameraSource, files_by_camera
from seewhy.logbook.store import VisitStore
from seewhy.logbook.visits import VisitBatch, VisitBuilder
from seewhy.logbook.writing import BatchWriter
from seewhy.media.frames import Frame
from seewhy.media.sampling import frames_between
from seewhy.people.footage.sources import Source
from seewhy.runtime.errors import BadFile, report_skipped
from seewhy.runtime.mapping import has_cluster, map_on_workers
from seewhy.runtime.progress import progress

#: The seconds of footage in one transaction.
_BATCH_SECONDS = 60
#: A stretch that ends within this many seconds of its last frame was watched to its end.
_LAST_FRAME_SECONDS = 1.5
#: Frames are fetched this many seconds beyond a piece, since a time of day is rounded more than a frame's.
_SLACK_SECONDS = 1e-3


def index_recordings(
    store: VisitStore, sources: Sequence[CameraSource], setup: CameraSetup, clock: float | None
) -> None:
    """Add what is new in some videos and folders. `clock` is when each camera's footage begins, if given."""
    rate = setup.options.rate
    stretches = []
    tracking = {}
    for name, files in files_by_camera(sources).items():
        planned = Planner(store, setup.register(store, name), clock, rate).plan(files)
        if not planned:
            continue
        try:
            tracking[name] = setup.tracking(store, name)
        except BadFile as error:
            report_skipped(error)
        else:
            stretches += planned
    last_pieces = {piece.recording: piece for stretch in stretches for piece in stretch.pieces}

    tracked: Iterable[tuple[Stretch, Iterable[VisitBatch]]]
    if has_cluster():
        tracked = map_on_workers(partial(_all_batches, tracking, rate), stretches)
    else:  # each batch is written as soon as it is made
        tracked = ((stretch, _batches(tracking, rate, stretch)) for stretch in stretches)
    for stretch, batches in progress(tracked, "indexing", len(stretches)):
        _write(BatchWriter(store, stretch.camera, tracking[stretch.camera].classes), stretch, batches)
        finished = [piece.recording for piece in stretch.pieces if last_pieces[piece.recording] == piece]
        with store.writing() as tables:
            tables.recordings.mark_done(finished)


def _batches(
    tracking: Mapping[str, CameraTracking], rate: float | None, stretch: Stretch
) -> Iterator[VisitBatch]:
    camera = tracking[stretch.camera]
    source = _JoinedPieces(stretch.camera, stretch.pieces[0].recording.path, rate=rate, pieces=stretch.pieces)
    cutter = camera.portrait_cutter()
    results = camera.track(source, cutter, hindsight=True)
    return VisitBuilder(_BATCH_SECONDS, cutter).batches(results, lambda _: stretch.start)


def _all_batches(
    tracking: Mapping[str, CameraTracking], rate: float | None, stretch: Stretch
) -> list[VisitBatch]:
    return list(_batches(tracking, rate, stretch))


def _write(writer: BatchWriter, stretch: Stretch, batches: Iterable[VisitBatch]) -> None:
    """Store a stretch's batches. Its start, and its end if that was reached, may join other footage."""
    for number, (batch, following) in enumerate(pairwise(chain(batches, [None]))):
        assert batch is not None
        joints = []
        if number == 0:
            joints.append(batch.start)
        if following is None and stretch.end - batch.end < _LAST_FRAME_SECONDS:
            joints.append(stretch.end)
        writer.write(batch, joints)


@dataclass(frozen=True, slots=True)
class _JoinedPieces(Source):
    """Pieces of recordings as one video, whose time is in seconds from the first one's start."""

    is_video: bool = True
    pieces: Sequence[Piece] = ()

    def frames(self, every: int = 1, first: int = 0) -> Iterator[Frame]:
        """All the frames of the pieces, numbered anew. A file that is damaged is named."""
        origin = self.pieces[0].start
        index = 0
        latest = -1.0
        for piece in self.pieces:
            try:
                for frame, time_of_day in self._frames_of(piece):
                    if time_of_day - origin > latest:
                        latest = round(time_of_day - origin, 6)
                        frame.index = index
                        frame.time = latest
                        index += 1
                        yield frame
            except BadFile as error:
                if not is_growing(piece.recording.path):
                    report_skipped(error)

    def _frames_of(self, piece: Piece) -> Iterator[tuple[Frame, float]]:
        recording = piece.recording
        start = piece.start - recording.start - _SLACK_SECONDS
        end = piece.end - recording.start + _SLACK_SECONDS
        for frame in frames_between(recording.path, start, end, self.rate):
            time_of_day = recording.start + frame.time
            if piece.start <= time_of_day < piece.end:
                yield frame, time_of_day
