"""Entering a source's files in the ledger: which are new, moved or changed, and what footage each holds."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from seewhy.logbook.ingest.sources import CLOSED_FORMATS
from seewhy.logbook.ingest.views import view_of
from seewhy.logbook.spans import Span, difference, intersection, shifted, total, union
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.recordings import Recording, StoredSource
from seewhy.logbook.store.watched import JOINT_SECONDS
from seewhy.media.sampling import subsample
from seewhy.media.skimming import duration
from seewhy.media.video import frame_times, header_and_first_frame
from seewhy.runtime.errors import BadFile

#: A fingerprint is taken of this many bytes at each end of a file.
_END_BYTES = 1 << 16
#: In a time lapse, a hole in the footage is longer than this many of the usual steps between frames.
_HOLE_STEPS = 4
#: A file's first frame is hashed in blocks of this many pixels a side.
_OPENING_STEP = 2
#: This many of a new source's files are tried, to see whether the logbook knows them from another.
_FILES_TRIED = 32


class Finding(NamedTuple):
    """What a look at one file has shown."""

    known: Recording | None  #: the ledger's row for it, or for the file that it was before a move
    recording: Recording  #: that row as it should be now
    fault: str | None = None  #: why all or some of the file cannot be read


class Coverage:
    """Gathers the spans that frames cover, from their rising times. A frame lasts `step` seconds."""

    def __init__(self, step: float) -> None:
        self.spans: list[Span] = []
        self._step = step
        self._longest_pause = max(JOINT_SECONDS, _HOLE_STEPS * step)

    def add(self, time: float) -> None:
        """Take the next frame."""
        if self.spans and time - self.spans[-1][1] <= self._longest_pause:
            self.spans[-1] = (self.spans[-1][0], time + self._step)
        else:
            self.spans.append((time, time + self._step))


def changed_files(store: VisitStore, source: StoredSource, paths: Iterable[Path]) -> list[Path]:
    """Those of some paths that are new to a source, have changed, or are not finished with."""
    with store.reading() as tables:
        finished = tables.recordings.finished_states(source.id)
    return [path for path in paths if str(path) not in finished or finished[str(path)] != _state(path)]


def former_source(store: VisitStore, paths: Sequence[Path]) -> StoredSource | None:
    """The source under which the logbook knows some of these files, at their paths or at others."""
    for path in subsample(paths, _FILES_TRIED):
        with suppress(BadFile):
            content = fingerprint(path)
            with store.reading() as tables:
                for known in tables.recordings.with_fingerprint(content):
                    if known.source is not None and known.held:
                        return tables.sources.get(known.source)
    return None


def survey(store: VisitStore, path: Path, rate: float | None) -> Finding:
    """Look at one file, and measure it unless the ledger knows its content. Nothing is stored."""
    size, modified = _state(path)
    with store.reading() as tables:
        known = tables.recordings.at_path(path)
    if (
        known
        and known.held
        and (known.size, known.modified) == (size, modified)
        and not known.needs_measuring
    ):
        return Finding(known, known)

    recording = replace(known or Recording(None, None, path, 0, 0, ""), size=size, modified=modified)
    try:
        recording = replace(recording, fingerprint=fingerprint(path))
        if known is None:
            known = _before_its_move(store, recording)
        if known and known.held and known.fingerprint == recording.fingerprint and not known.needs_measuring:
            return Finding(known, replace(known, path=path, modified=modified))
        if known is not None:
            recording = replace(
                known, path=path, size=size, modified=modified, fingerprint=recording.fingerprint
            )
        return Finding(known, *_measured(recording, rate))
    except BadFile as error:
        return Finding(known, replace(recording, held=recording.read, is_done=False), error.cause)


def credit_watched(tables: Tables, recording: Recording) -> Recording:
    """Give a file the watched time that it holds and no other file has, where the ledger did not note that.

    If there is none, it was never read, and it loses its camera so that it is placed afresh.
    """
    assert recording.camera is not None
    watched = tables.watched.spans(recording.camera, recording.start, recording.end)
    others = tables.recordings.during(recording.camera, recording.start, recording.end)
    taken = union(span for other in others for span in other.read_times)
    read = difference(intersection(recording.held_times, watched), taken)
    if total(read) <= JOINT_SECONDS < total(recording.held):
        return replace(recording, camera=None)
    return replace(recording, read=shifted(read, -recording.start))


def fingerprint(path: Path) -> str:
    """A hash of a file's size and its two ends."""
    try:
        with path.open("rb") as stream:
            head = stream.read(_END_BYTES)
            size = stream.seek(0, 2)
            stream.seek(max(0, size - _END_BYTES))
            return hashlib.sha256(b"%d" % size + head + stream.read(_END_BYTES)).hexdigest()
    except OSError as error:
        raise BadFile(path, error.strerror or "cannot be read") from error


def _state(path: Path) -> tuple[int, int]:
    """A file's size and date, or zeros if it has none. Reading it then names the cause."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def _before_its_move(store: VisitStore, recording: Recording) -> Recording | None:
    """The row of a file that is gone, and had this one's content and either its name or its date."""
    with store.reading() as tables:
        alike = tables.recordings.with_fingerprint(recording.fingerprint)

    def kinship(other: Recording) -> int:
        """How many of the last parts of their paths are the same."""
        parts = zip(other.path.parts[::-1], recording.path.parts[::-1], strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], parts)))

    for other in sorted(alike, key=kinship, reverse=True):
        if (kinship(other) or other.modified == recording.modified) and not other.exists:
            return replace(other, is_replaced=False)
    return None


def _measured(recording: Recording, rate: float | None) -> tuple[Recording, str | None]:
    """A recording with the footage that its file holds, and why that is not all that it should hold."""
    path = recording.path
    closed_format = CLOSED_FORMATS.get(path.suffix.lower())
    if closed_format:
        raise BadFile(path, f"is in {closed_format}, which only that recorder reads; record or export as MP4")
    header, first_frame = header_and_first_frame(path, rate)
    coverage = Coverage(1 / header.rate)
    fault = None
    try:
        for time in frame_times(path, rate):
            coverage.add(time)
    except BadFile as error:
        fault = error.cause
    if not coverage.spans:
        raise BadFile(path, fault or "is a video with no key frame")
    measured = replace(
        recording,
        seconds=max(total(coverage.spans), duration(path) if fault else 0),
        held=coverage.spans,
        step=1 / header.rate,
        pixels=header.width * header.height,
        opening=hashlib.sha256(first_frame.grey(_OPENING_STEP).tobytes()).hexdigest(),
        view=view_of(first_frame),
        why=None,
        is_done=False,
    )
    return measured, fault
