"""Tracking a stretch of recordings as one video, and storing its visits with the time that was decoded."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path

from seewhy.logbook.cameras import CameraTracking
from seewhy.logbook.ingest.ledger import note_fault
from seewhy.logbook.ingest.planning import Piece, Stretch
from seewhy.logbook.ingest.survey import Coverage, fingerprint
from seewhy.logbook.joints import join_visits, outside
from seewhy.logbook.marks import recount_visits
from seewhy.logbook.spans import Span, difference, intersection, shifted, total
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.recordings import Recording
from seewhy.logbook.store.watched import JOINT_SECONDS
from seewhy.logbook.visits import VisitBatch, VisitBuilder
from seewhy.logbook.writing import add_batch
from seewhy.media.frames import Frame
from seewhy.media.key_frames import Skimming
from seewhy.media.sampling import frames_between
from seewhy.people.footage.sources import Source
from seewhy.people.footage.stillness import Stillness
from seewhy.runtime.errors import BadFile

#: The seconds of footage in one transaction.
_BATCH_SECONDS = 60
#: Frames are fetched this many seconds beyond a piece, since a time of day is rounded more than a frame's.
_SLACK_SECONDS = 1e-3
#: Packets may promise this many more seconds than decode, in a file that is whole.
_TOLERANCE_SECONDS = 1


@dataclass
class Decoded:
    """What has been decoded of one new piece, and why no more was."""

    coverage: Coverage
    fault: str | None = None


def new_log(stretch: Stretch) -> list[Decoded]:
    """A `Decoded` for each new piece of a stretch, with nothing in it yet."""
    return [Decoded(Coverage(piece.recording.step)) for piece in stretch.pieces]


def track_stretch(
    stretch: Stretch, tracking: CameraTracking, rate: float | None, log: Sequence[Decoded]
) -> Iterator[VisitBatch]:
    """Yield the batches of a stretch and its context, and keep the `log` of its new pieces ahead of them."""
    pieces = [*stretch.before, *stretch.pieces, *stretch.after]
    logs = [None] * len(stretch.before) + [*log] + [None] * len(stretch.after)
    stillness = Stillness(stretch.passing_seconds)
    source = _JoinedPieces(
        "", pieces[0].recording.path, rate=rate, stillness=stillness, pieces=pieces, logs=logs
    )
    cutter = tracking.portrait_cutter()
    results = tracking.track(source, cutter, hindsight=True)
    return VisitBuilder(_BATCH_SECONDS, cutter).batches(results, lambda _: pieces[0].start)


@dataclass(frozen=True, slots=True)
class _JoinedPieces(Source):
    """Pieces of recordings as one video, whose time is in seconds from the first one's start."""

    is_video: bool = True
    pieces: Sequence[Piece] = ()
    logs: Sequence[Decoded | None] = field(default=(), compare=False)

    def frames(self, every: int = 1, first: int = 0) -> Iterator[Frame]:
        """All the frames of the pieces, numbered anew."""
        origin = self.pieces[0].start
        index = 0
        latest = -1.0
        assert self.stillness is not None
        skimming = Skimming(self.stillness)
        for piece, decoded, later in zip(self.pieces, self.logs, [*self.pieces[1:], None], strict=True):
            skimming.following = _file_after(piece, later)
            for frame, time_of_day in self._frames_of(piece, decoded or Decoded(Coverage(0)), skimming):
                if time_of_day - origin > latest:
                    latest = round(time_of_day - origin, 6)
                    frame.index = index
                    frame.time = latest
                    index += 1
                    yield frame

    def _frames_of(self, piece: Piece, decoded: Decoded, skimming: Skimming) -> Iterator[tuple[Frame, float]]:
        """A piece that ends with its file is read to the very end, since damage may show only there."""
        recording = piece.recording
        start = piece.start - recording.start - _SLACK_SECONDS
        end = piece.end - recording.start - _SLACK_SECONDS
        is_last = piece.end >= recording.end - _SLACK_SECONDS
        fetched_until = end + JOINT_SECONDS if is_last else end
        try:
            for frame in frames_between(recording.path, start, fetched_until, self.rate, skimming):
                if frame.time < end:
                    decoded.coverage.add(recording.start + frame.time)
                    yield frame, max(piece.start, recording.start + frame.time)
        except BadFile as error:
            decoded.fault = error.cause


def _file_after(piece: Piece, later: Piece | None) -> Path | None:
    """The file of the `later` piece, if it begins where the file of `piece` ends."""
    if later is None or abs(later.recording.start - piece.recording.end) > JOINT_SECONDS:
        return None
    return later.recording.path if later.recording.path != piece.recording.path else None


class StretchWriter:
    """Stores the batches of one stretch, in which the camera looked for `classes`."""

    def __init__(
        self, store: VisitStore, stretch: Stretch, classes: Sequence[str], log: Sequence[Decoded]
    ) -> None:
        self._store = store
        self._stretch = stretch
        self._classes = classes
        self._log = log
        self._open_visits: dict[int, int] = {}
        self._added: set[int] = set()
        self._written_until = -inf

    def write_all(self, batches: Iterable[VisitBatch]) -> None:
        """Store the batches as they come. Those round either end wait, to be stored with its joint."""
        waiting = []
        for batch in batches:
            waiting.append(batch)
            if self._stretch.start + JOINT_SECONDS < batch.end < self._stretch.end - JOINT_SECONDS:
                self.write(waiting, is_last=False)
                waiting = []
        self.write(waiting, is_last=True)

    def write(self, batches: Sequence[VisitBatch], is_last: bool) -> None:
        """Store some batches in one transaction, with the time that they cover."""
        stretch = self._stretch
        joints = [stretch.start] if self._written_until == -inf else []
        joints += [stretch.end] if is_last else []
        with self._store.writing() as tables:
            camera = tables.cameras.get(stretch.camera)
            changed: set[int] = set()
            for batch in batches:
                changed.update(add_batch(tables, camera.id, batch, self._open_visits).values())
                self._credit(
                    tables, inf if is_last and batch is batches[-1] else batch.end, batch.camera_moved
                )
            self._added |= changed
            if is_last:
                self._credit(tables, inf, is_moved=False)
                self._note_shortfalls(tables)

            joined: set[int] = set()
            for joint in joints:
                left = join_visits(tables, camera.id, self._added, joint)
                self._open_visits = {
                    track: left.get(visit, visit) for track, visit in self._open_visits.items()
                }
                self._added = {left.get(visit, visit) for visit in self._added}
                changed = (changed - left.keys()) | set(left.values())
                joined |= set(left.values())
            if joints:
                over = changed - joined - set(self._open_visits.values())
                doubles = outside(tables, over, (stretch.start - _SLACK_SECONDS, stretch.end))
                tables.visits.delete(doubles)
                changed -= doubles
            recount_visits(tables, camera, changed, batches[-1].end if batches else 0)

    def _credit(self, tables: Tables, until: float, is_moved: bool) -> None:
        """Note what was decoded since the last call, up to a time, as watched and as read in its file."""
        for piece, decoded in zip(self._stretch.pieces, self._log, strict=True):
            due = (max(piece.start, self._written_until), min(piece.end, until))
            spans = intersection(_closed(piece, decoded), [due]) if due[0] < due[1] else []
            for start, end in spans:
                tables.watched.add(self._stretch.camera, self._classes, start, end, is_moved)
            recording = tables.recordings.get(piece.recording.id) if spans else None
            if recording is not None:
                tables.recordings.put(recording.having_read(spans))
        self._written_until = until

    def _note_shortfalls(self, tables: Tables) -> None:
        """Strike from each file what did not decode, so that another may give that time, and name it."""
        for piece, decoded in zip(self._stretch.pieces, self._log, strict=True):
            missing = difference([(piece.start, piece.end)], _closed(piece, decoded))
            recording = tables.recordings.get(piece.recording.id)
            if recording is None or not (missing or decoded.fault):
                continue
            held = difference(recording.held, shifted(missing, -recording.start))
            recording = replace(recording, held=held)
            why = decoded.fault
            if why is None and total(missing) > _TOLERANCE_SECONDS + recording.step:
                why = f"has {total(missing):.0f} s that do not decode"
            if why is None:
                tables.recordings.put(recording)
            else:
                note_fault(
                    tables, recording if _is_as_measured(recording) else recording.to_be_measured(), why
                )


def _closed(piece: Piece, decoded: Decoded) -> list[Span]:
    """The decoded spans of a piece. One that comes within two frames of an end of the piece reaches it."""
    reach = 2 * piece.recording.step + _SLACK_SECONDS
    return [
        (piece.start if start - piece.start < reach else start, piece.end if piece.end - end < reach else end)
        for start, end in list(decoded.coverage.spans)
    ]


def _is_as_measured(recording: Recording) -> bool:
    """Whether a file that failed to decode is still there and the same, so that the fault is its own."""
    try:
        return fingerprint(recording.path) == recording.fingerprint
    except BadFile:
        return False
