"""One run of `people detect`: from inputs, through the finder, to every output that was asked for."""

import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from seewhy.media.images import open_image
from seewhy.media.live import LiveVideo
from seewhy.media.video import video_header
from seewhy.people.boxes import FrameResult
from seewhy.people.counts import PLOT_SUFFIXES, Counts
from seewhy.people.drawing import Painter, holds_drawings
from seewhy.people.finder import Finder, Sighting
from seewhy.people.formats import format_results
from seewhy.people.sources import Source, find_sources
from seewhy.runtime.atomic import atomic_write, check_writable, is_stream, unwritable
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.journal import journal_for
from seewhy.runtime.progress import progress


@dataclass(frozen=True)
class Outputs:
    """Where the results go. Without `results`, the boxes go to standard output."""

    format: str
    results: Path | None = None
    drawings: Path | None = None
    counts: Path | None = None
    plot: Path | None = None
    interval: float = 1.0

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.results, self.counts, self.plot) if path is not None]


def detect_in_files(
    finder: Finder, inputs: Sequence[Path], model: Path, outputs: Outputs, scheduler: str | None, resume: bool
) -> None:
    drawings = outputs.drawings
    sources = find_sources(inputs, leave_out=drawings if drawings and holds_drawings(drawings) else None)
    _check_one_sequence(sources, outputs.format)
    total = _expected_results(sources, finder.search.every)
    read = [model, *inputs, *(source.path for source in sources)]
    painter = _prepare(finder, sources, read, outputs)
    with ExitStack() as stack:
        if outputs.results is None or is_stream(outputs.results):
            sightings = finder.in_sources(sources, scheduler)
        else:
            settings = repr((finder.search, str(model), [source.name for source in sources]))
            files = [path for path in read if not path.is_dir()]  # a folder changes with each output in it
            journal = stack.enter_context(journal_for(outputs.results, settings, files, resume))
            sightings = finder.resuming(sources, scheduler, journal)
        stack.callback(sightings.close)
        _write(progress(sightings, "detecting", total), finder, painter, outputs, in_place=False)


def detect_live(finder: Finder, video: LiveVideo, model: Path, outputs: Outputs) -> None:
    """A live source cannot be read again, so its lines go straight to their file. Ctrl-C ends it in order."""
    source = Source(video.source.name, Path(), is_video=True, is_live=True)
    painter = _prepare(finder, [source], [model], outputs)
    with _on_interrupt(video.stop):
        sightings = finder.in_frames(source, video.frames(finder.search.every))
        _write(sightings, finder, painter, outputs, in_place=True)


def _write(
    sightings: Iterator[Sighting], finder: Finder, painter: Painter | None, outputs: Outputs, in_place: bool
) -> None:
    sightings = _begun(sightings)
    pictures = people = 0

    def results(counts: Counts | None) -> Iterator[FrameResult]:
        nonlocal pictures, people
        for sighting in sightings:
            pictures, people = pictures + 1, people + len(sighting.found)
            yield sighting.result
            if painter is not None:
                painter.add(sighting)
            if counts is not None:
                counts.add(sighting.result)

    with ExitStack() as stack:
        write = stack.enter_context(_text_output(outputs.results, in_place))
        write_counts = stack.enter_context(_text_output(outputs.counts, in_place)) if outputs.counts else None
        counts = (
            Counts(finder.search.zones, outputs.interval, write_counts)
            if outputs.counts or outputs.plot
            else None
        )
        if painter is not None:
            stack.enter_context(painter)
        for text in format_results(results(counts), outputs.format):
            write(text)
        if counts is not None:
            counts.finish()
    if counts is not None and outputs.plot is not None:
        counts.plot(outputs.plot)
    if outputs.results is not None:
        log.info("%s: %d detections in %d pictures", outputs.results, people, pictures)


def _begun(sightings: Iterator[Sighting]) -> Iterator[Sighting]:
    """Wait for the first sighting, so that no output is touched by a run that reads nothing."""
    for first in sightings:
        return chain(iter([first]), sightings)
    raise SeewhyError("no photo or frame could be read, so nothing was written")


@contextmanager
def _text_output(path: Path | None, in_place: bool) -> Iterator[Callable[[str], None]]:
    """A function that writes and flushes text: to `path`, or to standard output."""
    with ExitStack() as stack:
        if path is None:
            stream = sys.stdout.buffer
        else:
            stream = (path if in_place else stack.enter_context(atomic_write(path))).open("wb")
            stack.callback(_close_quietly, stream)

        def write(text: str) -> None:
            try:
                stream.write(text.encode(errors="surrogateescape"))
                stream.flush()
            except OSError as error:
                if path is None:
                    raise
                raise unwritable(path, error) from error

        yield write


def _close_quietly(stream: BinaryIO) -> None:
    with suppress(OSError):  # every write was flushed, and has reported its own failure
        stream.close()


@contextmanager
def _on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on Ctrl-C or SIGTERM, instead of ending the process."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    with ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stop()))
        yield


def _prepare(
    finder: Finder, sources: Sequence[Source], read: Sequence[Path], outputs: Outputs
) -> Painter | None:
    """Refuse the outputs that cannot be written or would replace what is read, and set up the drawing."""
    if outputs.plot is not None and outputs.plot.suffix.lower() not in PLOT_SUFFIXES:
        raise SeewhyError(f"{outputs.plot}: a plot is one of {', '.join(PLOT_SUFFIXES)}; change the suffix")
    painter = None
    if outputs.drawings is not None:
        painter = Painter(outputs.drawings, sources, finder.search)
        _check_apart(painter.targets, read)
        painter.prepare([path for path in read if path.is_dir()])
    for path in outputs.files:
        check_writable(path, read)
    written = Counter(path.resolve() for path in [*outputs.files, *(painter.targets if painter else ())])
    if twice := [path for path, count in written.items() if count > 1 and not is_stream(path)]:
        raise SeewhyError(f"{twice[0]}: is named for two outputs; give each its own file")
    return painter


def _check_apart(drawings: Iterable[Path], read: Iterable[Path]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    inputs = {identity(path) for path in read if path.exists()}
    for path in drawings:
        if path.exists() and identity(path) in inputs:
            raise SeewhyError(f"{path}: is also an input; choose another folder for --draw")


def _check_one_sequence(sources: Sequence[Source], format_name: str) -> None:
    if format_name in ("mot", "caltech") and len(sources) > 1 and any(each.is_video for each in sources):
        raise SeewhyError(
            f"--format {format_name}: holds one video or one set of photos; run each alone, or write .jsonl"
        )


def _expected_results(sources: Sequence[Source], every: int) -> int | None:
    """The length of the progress bar. A lone source that cannot be read is an error, rather than skipped."""
    if len(sources) > 1:
        return None if any(source.is_video for source in sources) else len(sources)
    if not (source := sources[0]).is_video:
        open_image(source.path, max_side=64)
        return 1
    frames = video_header(source.path).frames
    return None if source.labelled or not frames else -(-frames // every)
