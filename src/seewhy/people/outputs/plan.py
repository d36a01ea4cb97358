"""What a run is to write: the options, the checks that come before any writing, and the outputs for them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from seewhy.people.announcer import Announcer
from seewhy.people.footage.pipeline import with_pictures
from seewhy.people.footage.sources import Source
from seewhy.people.frames import DetectedFrame, Gap, SourceFrame, Tracked, TrackedFrame, with_unknown
from seewhy.people.outputs.base import Output, feed
from seewhy.people.outputs.blurring import blurred
from seewhy.people.outputs.counts import PLOT_SUFFIXES, CountsPlot, CountsTable
from seewhy.people.outputs.events import Announcements, EventsFile
from seewhy.people.outputs.snapshots import with_snapshots
from seewhy.people.outputs.text import BoxesOutput, YoloOutput
from seewhy.people.outputs.videos import Clips, DrawnCopies, prepare_folder, targets_in
from seewhy.runtime.atomic import check_writable, is_stream, unused_name
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.locking import claim


@dataclass(frozen=True)
class OutputPlan:
    """Where the results go. Without `results`, the boxes go to standard output."""

    format: str
    results: Path | None = None
    drawings: Path | None = None
    counts: Path | None = None
    plot: Path | None = None
    interval: float = 1.0  #: the seconds in a step of `counts` and `plot`

    # Only a run that tracks has these.
    events: Path | None = None
    announcer: Announcer | None = None
    snapshot: bool = False
    clips: Path | None = None
    blur: bool = False
    shows_unknown: bool = False  #: whether the unknown things are among the boxes and the events
    report: Path | None = None  #: it is checked and claimed here, and written by the run's summary

    def __post_init__(self) -> None:
        if not 0 < self.interval < math.inf:
            raise SeewhyError("--interval: takes a number of seconds")
        if self.plot is not None and self.plot.suffix.lower() not in PLOT_SUFFIXES:
            raise SeewhyError(f"{self.plot}: a plot is one of {', '.join(PLOT_SUFFIXES)}; change the suffix")
        if self.format == "yolo" and self.results is None:
            raise SeewhyError("--format yolo: writes a file for each picture; name a folder with -o")
        if self.snapshot and not (self.events or self.announcer):
            raise SeewhyError("--snapshot: goes with an event; add --events, --webhook or --mqtt")
        if self.blur and not self._needs_pictures:
            raise SeewhyError("--blur: no picture is written; add --draw, --clips, --report or --snapshot")
        if self.report is not None and self.report.suffix.lower() not in (".html", ".htm"):
            raise SeewhyError(f"{self.report}: the report is a page; end its name with .html")

    def keeping_earlier_runs(self) -> Self:
        """This plan for a live source, whose past cannot be read again, so that nothing is overwritten.

        A log is added to. What cannot be added to gets a name that is still free.
        """
        results = self.results
        if results is not None and self.format in ("coco", "yolo"):
            results = unused_name(results)
        plot = None if self.plot is None else unused_name(self.plot)
        report = None if self.report is None else unused_name(self.report)
        return replace(self, results=results, plot=plot, report=report)

    def check(self, sources: Sequence[Source], inputs: Sequence[Path]) -> None:
        """Refuse an output that cannot be written, or that would replace one of the `inputs`."""
        if self.format in ("mot", "caltech") and len(sources) > 1 and any(each.is_video for each in sources):
            raise SeewhyError(
                f"--format {self.format}: holds one video or one set of photos; "
                "run each alone, or write .jsonl"
            )
        drawings = targets_in(self.drawings, sources) if self.drawings else []
        _check_apart(drawings, inputs)
        for folder in self.drawings, self.clips:
            if folder is not None:
                prepare_folder(folder, [path for path in inputs if path.is_dir()])
        for path in self._files:
            check_writable(path, inputs)
        for path, times in Counter(path.resolve() for path in [*self._files, *drawings]).items():
            if times > 1 and not is_stream(path):
                raise SeewhyError(f"{path}: is named for two outputs; give each its own file")

    def write_detections(
        self, frames: Iterable[DetectedFrame], sources: Sequence[Source], every: int
    ) -> None:
        """Write everything for a run of `detect`, which gives each `every`th frame of the sources."""
        if self._needs_pictures:
            frames = with_pictures(frames, sources)
        self._feed(self._outputs(sources, every, has_clock=False), frames)

    def write_tracks(
        self, results: Iterable[Tracked], source: Source, every: int, summary: Output[TrackedFrame]
    ) -> None:
        """Write everything for a run of `track`, which gives each `every`th frame, and feed its `summary`."""
        is_live = source.live is not None
        if self._needs_pictures:
            results = with_pictures(results, [source])
        if self.blur:  # before anything keeps or writes a picture
            results = blurred(results, is_live)
        if self.snapshot:
            results = with_snapshots(results, self.shows_unknown)
        self._feed([*self._outputs([source], every, has_clock=is_live), summary], results)

    def _outputs(self, sources: Sequence[Source], every: int, has_clock: bool) -> list[Output[Any]]:
        is_live = sources[0].live is not None
        outputs: list[Output[Any]] = []
        if self.format == "yolo" and self.results:
            outputs.append(YoloOutput(self.results))
        else:
            outputs.append(BoxesOutput(self.results, self.format, is_live))
        if self.announcer:
            outputs.append(Announcements(self.announcer, sources[0].live))
        if self.events:
            outputs.append(EventsFile(self.events, is_live))
        if self.drawings:
            outputs.append(DrawnCopies(sources, targets_in(self.drawings, sources), every))
        if self.clips:
            outputs.append(Clips(sources[0], targets_in(self.clips, sources)[0], every))
        if self.shows_unknown:  # but they are added to no count
            outputs = [_ShowingUnknown(output) for output in outputs]
        if self.counts:
            outputs.append(CountsTable(self.counts, self.interval, is_live, has_clock))
        if self.plot:
            outputs.append(CountsPlot(self.plot, self.interval))
        return outputs

    def _feed(self, outputs: Sequence[Output[Any]], results: Iterable[SourceFrame | Gap]) -> None:
        with ExitStack() as claims:
            for path in self._files:
                claims.enter_context(claim(path))
            feed(outputs, results)

    @property
    def _files(self) -> list[Path]:
        """The outputs that are one file each."""
        results = None if self.format == "yolo" else self.results
        return [path for path in (results, self.counts, self.plot, self.events, self.report) if path]

    @property
    def _needs_pictures(self) -> bool:
        return bool(self.drawings or self.clips or self.report or self.snapshot)


class _ShowingUnknown(Output[TrackedFrame]):
    """Gives another output the unknown things among the tracks and the events."""

    def __init__(self, output: Output[Any]) -> None:
        self.stands_alone = output.stands_alone
        self._output = output

    def open(self, resources: ExitStack) -> None:
        self._output.open(resources)

    def add(self, result: Tracked) -> None:
        self._output.add(with_unknown(result))

    def finish(self) -> None:
        self._output.finish()


def _check_apart(drawings: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse a drawing that is the same file as an input, by whichever link."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    taken = {identity(path) for path in inputs if path.exists()}
    for path in drawings:
        if path.exists() and identity(path) in taken:
            raise SeewhyError(f"{path}: is also an input; choose another folder for --draw")
