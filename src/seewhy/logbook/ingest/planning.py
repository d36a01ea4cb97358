"""Planning what to read of one camera's recordings: all that no other file or live stream covered."""

from bisect import insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from seewhy.logbook.ingest.pictures import compare_footage
from seewhy.logbook.ingest.views import Comparison, compare_views
from seewhy.logbook.joints import CONTEXT_SECONDS, visits_between
from seewhy.logbook.spans import Span, difference, intersection, longer_than, total, union
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.recordings import Recording
from seewhy.logbook.store.watched import JOINT_SECONDS
from seewhy.logbook.times import HOUR
from seewhy.people.tracking.linking import LONGEST_GAP
from seewhy.runtime.errors import BadFile, report_skipped

#: A recorder's clock may differ from a live stream's by this many seconds. So much is not read on either side
#: of the time that was watched live, since it may show the same people.
CLOCK_DOUBT_SECONDS = 10
#: A part of a recording is worth reading from this many seconds, or from half of a shorter file.
_LEAST_SECONDS = 0.5


class Piece(NamedTuple):
    """The part of a recording between two times."""

    recording: Recording
    start: float
    end: float


@dataclass(frozen=True)
class Stretch:
    """New pieces of one camera that follow each other, and are tracked as one video.

    So is the footage just `before` and `after` them, which other runs of the tracker store.
    """

    camera: int
    pieces: list[Piece]
    before: Sequence[Piece] = ()
    after: Sequence[Piece] = ()
    #: A still view is skimmed where its key frames are at most this many seconds apart.
    passing_seconds: float = 0

    @property
    def start(self) -> float:
        """When the first new piece begins."""
        return self.pieces[0].start

    @property
    def end(self) -> float:
        """When the last new piece ends."""
        return self.pieces[-1].end


def plan(
    store: VisitStore, camera: int, recordings: Sequence[Recording], until: float, rate: float | None
) -> list[Stretch]:
    """The stretches to read of some of a camera's files, up to the time `until`.

    Of two files that hold one time, the sharper is read. A file of which nothing is left to read is done.
    """
    planned: list[Span] = []
    pieces = []
    for recording in sorted(recordings, key=_preference):
        with store.reading() as tables:
            unread = _unread(tables, camera, recording)
        if not unread and not recording.needs_measuring:
            _close(store, camera, recording, rate)
        for start, end in _worth_reading(recording, difference(unread, planned)):
            if start < until:
                insort(planned, (start, min(end, until)))
                pieces.append(Piece(recording, start, min(end, until)))
    pieces.sort(key=lambda piece: piece.start)
    with store.reading() as tables:
        return list(_with_context(tables, _stretches(tables, camera, pieces)))


def _preference(recording: Recording) -> tuple[float | Path, ...]:
    """The sharpest first, then the earliest, and then the plainest name, since copies get longer ones."""
    rate = round(1 / recording.step)
    return -recording.pixels, -rate, recording.start, len(recording.path.name), recording.path


def _unread(tables: Tables, camera: int, recording: Recording) -> list[Span]:
    """What a file holds of the time that has been watched neither in any file, nor live."""
    around = (recording.start - 2 * CLOCK_DOUBT_SECONDS, recording.end + 2 * CLOCK_DOUBT_SECONDS)
    read = _read(tables, camera, around)
    watched = intersection(tables.watched.spans(camera, *around), [around])
    live = longer_than(difference(watched, read), JOINT_SECONDS + 1e-3)
    near_live = [(start - CLOCK_DOUBT_SECONDS, end + CLOCK_DOUBT_SECONDS) for start, end in live]
    return _worth_reading(recording, difference(recording.held_times, union(read + near_live)))


def _read(tables: Tables, camera: int, span: Span) -> list[Span]:
    """The times that were read in the camera's files that reach into a span."""
    return union(chain.from_iterable(each.read_times for each in tables.recordings.during(camera, *span)))


def _worth_reading(recording: Recording, spans: Sequence[Span]) -> list[Span]:
    return longer_than(spans, min(_LEAST_SECONDS, recording.seconds / 2))


def _close(store: VisitStore, camera: int, recording: Recording, rate: float | None) -> None:
    """Mark a file as done, with the reason for what was not read of it. Footage that is lost so is named."""
    left = difference(recording.held_times, recording.read_times)
    with store.reading() as tables:
        meanwhile = tables.recordings.during(camera, recording.start, recording.end)

    def stands_in_for(other: Recording) -> float:
        return total(intersection(left, other.read_times))

    stand_ins = sorted(filter(stands_in_for, meanwhile), key=stands_in_for, reverse=True)
    why = recording.why
    other = stand_ins[0] if stand_ins else None
    is_in_doubt = other is not None and stands_in_for(other) > JOINT_SECONDS
    verdict = _compare(recording, other, rate) if other and is_in_doubt else Comparison.SAME
    if other and verdict is not Comparison.SAME:
        pictures = "shows other pictures than" if verdict is Comparison.OTHER else "cannot be compared with"
        why = (
            f"{pictures} {other.path}, which has the same time, so {total(left):.0f} s were not read; "
            "if it is of another camera or time, say so with NAME=, --pattern or --clock"
        )
        if why != recording.why:
            report_skipped(BadFile(recording.path, why))
    elif why is None and total(left) > _LEAST_SECONDS:
        where = f"in {other.path}" if other else f"live, give or take {CLOCK_DOUBT_SECONDS} s"
        why = f"its time was watched {where}"
    with store.writing() as tables:
        if tables.recordings.get(recording.id) == recording:  # the owner may have moved it meanwhile
            tables.recordings.put(replace(recording, why=why, is_done=True))


def _compare(recording: Recording, other: Recording, rate: float | None) -> Comparison:
    """Whether a file shows what was read in another. One view at two sizes is two streams of one camera."""
    if recording.pixels != other.pixels and compare_views([recording], [other]) is Comparison.SAME:
        return Comparison.SAME
    return compare_footage(recording, other, rate)


def _stretches(tables: Tables, camera: int, pieces: Sequence[Piece]) -> list[Stretch]:
    """Join sorted pieces over the holes that a track outlasts.

    A stretch also ends with each hour, so that workers can share an archive.
    """
    stretches: list[Stretch] = []
    for piece in pieces:
        last = stretches[-1].pieces[-1] if stretches else None
        if last and piece.start - last.end <= LONGEST_GAP and piece.start // HOUR == last.start // HOUR:
            hole = [(last.end, piece.start)]
            if (
                last.end >= piece.start
                or total(intersection(hole, _read(tables, camera, hole[0]))) < _LEAST_SECONDS
            ):
                stretches[-1].pieces.append(piece)
                continue
        stretches.append(Stretch(camera, [piece]))
    return stretches


def _with_context(tables: Tables, stretches: Sequence[Stretch]) -> Iterator[Stretch]:
    """Give each stretch the footage round it: what has been read, and the end of the stretch before it."""
    earlier: list[Piece] = []
    for stretch in stretches:
        reach = [(stretch.start - CONTEXT_SECONDS, stretch.start)]
        planned = [
            Piece(piece.recording, *span) for piece in earlier for span in intersection([piece[1:]], reach)
        ]
        before = _stored_context(tables, stretch.camera, stretch.start, -1, is_needed=bool(planned))
        after = _stored_context(tables, stretch.camera, stretch.end, 1, is_needed=False)
        yield replace(stretch, before=sorted(planned + before, key=lambda piece: piece.start), after=after)
        earlier = [piece for piece in earlier + stretch.pieces if piece.end > stretch.end - CONTEXT_SECONDS]


def _stored_context(tables: Tables, camera: int, edge: float, side: int, is_needed: bool) -> list[Piece]:
    """The pieces that have been read just before (`side` is -1) or after (1) a time.

    Where nobody was there, a short run-up does, for someone who was only just coming into view.
    """
    start, end = sorted((edge, edge + side * CONTEXT_SECONDS))
    if not is_needed and not visits_between(tables, camera, start, end):
        start, end = sorted((edge, edge + side * JOINT_SECONDS))
    pieces = [
        Piece(recording, *span)
        for recording in tables.recordings.during(camera, start, end)
        if recording.exists
        for span in intersection(recording.read_times, [(start, end)])
    ]
    return sorted(pieces, key=lambda piece: piece.start)
