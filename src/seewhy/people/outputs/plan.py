"""What a run writes: the checks that come before any of it, and the loop that feeds every output."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from seewhy.people.delivery import Receiver
from seewhy.people.footage.pipeline import with_pictures
from seewhy.people.footage.sources import Source
from seewhy.people.frames import FrameRecord, Output
from seewhy.people.outputs.counts import PLOT_SUFFIXES, counts_plot, counts_table
from seewhy.people.outputs.events import events_file, events_to
from seewhy.people.outputs.snapshots import with_snapshots
from seewhy.people.outputs.summary import Summary, report_output
from seewhy.people.outputs.text import boxes_output, yolo_output
from seewhy.people.outputs.videos import clips, drawn_copies, prepare_folder, targets_in
from seewhy.runtime.atomic import check_writable, is_stream
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.locking import claim


@dataclass(frozen=True)
class Outputs:
    """Where the results go. Without `results`, the boxes go to standard output.

    The fields from `events` on are for tracking. `write_report` makes the page at `report` from a summary.
    """

    format: str
    results: Path | None = None
    drawings: Path | None = None
    counts: Path | None = None
    plot: Path | None = None
    interval: float = 1.0
    events: Path | None = None
    receivers: Sequence[Receiver] = ()
    snapshot: bool = False
    clips: Path | None = None
    blur: bool = False
    report: Path | None = None
    write_report: Callable[[Path, Summary], None] | None = None

    def __post_init__(self) -> None:
        if not 0 < self.interval < math.inf:
            raise SeewhyError("--interval: takes a number of seconds")
        if self.plot is not None and self.plot.suffix.lower() not in PLOT_SUFFIXES:
            raise SeewhyError(f"{self.plot}: a plot is one of {', '.join(PLOT_SUFFIXES)}; change the suffix")
        if self.format == "yolo" and self.results is None:
            raise SeewhyError("--format yolo: writes a file for each picture; name a folder with -o")
        if self.snapshot and not (self.events or self.receivers):
            raise SeewhyError("--snapshot: goes with an event; add --events, --webhook or --mqtt")
        if self.blur and not self._has_pictures:
            raise SeewhyError("--blur: no picture is written; add --draw, --clips, --report or --snapshot")
        if self.report is not None and self.report.suffix.lower() not in (".html", ".htm"):
            raise SeewhyError(f"{self.report}: the report is a page; end its name with .html")

    def check(self, sources: Sequence[Source], read: Sequence[Path]) -> None:
        """Refuse an output that cannot be written, or would replace one of the files that are `read`."""
        if self.format in ("mot", "caltech") and len(sources) > 1 and any(each.is_video for each in sources):
            raise SeewhyError(
                f"--format {self.format}: holds one video or one set of photos; "
                "run each alone, or write .jsonl"
            )
        targets = targets_in(self.drawings, sources) if self.drawings else []
        _check_apart(targets, read)
        for folder in filter(None, (self.drawings, self.clips)):
            prepare_folder(folder, [path for path in read if path.is_dir()])
        for path in self._files:
            check_writable(path, read)
        written = Counter(path.resolve() for path in [*self._files, *targets])
        if twice := [path for path, times in written.items() if times > 1 and not is_stream(path)]:
            raise SeewhyError(f"{twice[0]}: is named for two outputs; give each its own file")

    def write(
        self,
        records: Iterable[FrameRecord],
        sources: Sequence[Source],
        every: int,
        summary: Summary | None = None,
    ) -> None:
        """Write everything. A run that tracks has a `summary`, which is kept up to date."""
        is_live = sources[0].live is not None
        if self._has_pictures:
            records = with_pictures(records, sources)
        if self.blur:  # before anything keeps or writes a picture
            from seewhy.people.outputs.blurring import blurred  # SciPy takes 0.2 s, and `detect` needs none

            records = blurred(records, is_live)
        if self.snapshot:
            records = with_snapshots(records)
        if summary is not None:
            records = summary.of(records, has_pictures=self.report is not None)

        folder = self.results if self.format == "yolo" else None
        outputs = [yolo_output(folder) if folder else boxes_output(self.results, self.format, is_live)]
        outputs += [events_to(receiver, is_live) for receiver in self.receivers]
        if self.events:
            outputs.append(events_file(self.events, is_live))
        if self.counts:
            outputs.append(
                counts_table(self.counts, self.interval, is_live, clock=is_live and summary is not None)
            )
        if self.plot:
            outputs.append(counts_plot(self.plot, self.interval))
        if self.drawings:
            outputs.append(drawn_copies(sources, targets_in(self.drawings, sources), every))
        if self.clips:
            outputs.append(clips(sources[0], targets_in(self.clips, sources)[0], every))
        if self.report and self.write_report and summary:
            outputs.append(report_output(self.report, self.write_report, summary, is_live))
        with ExitStack() as stack:
            for path in self._files:
                stack.enter_context(claim(path))
            _feed([stack.enter_context(closing(output)) for output in outputs], records)

    @property
    def _files(self) -> list[Path]:
        results = None if self.format == "yolo" else self.results
        return [path for path in (results, self.counts, self.plot, self.events, self.report) if path]

    @property
    def _has_pictures(self) -> bool:
        return bool(self.drawings or self.clips or self.report or self.snapshot)


def _feed(outputs: list[Output], records: Iterable[FrameRecord]) -> None:
    """An output that fails, as on a full disk, drops out and the others go on. The run then ends in error."""
    failures: list[Exception] = []

    def send(record: FrameRecord | None) -> None:
        for output in outputs[:]:
            try:
                with suppress(StopIteration):
                    output.send(record)
            except BrokenPipeError:  # the reader of standard output has had enough
                raise
            except (OSError, SeewhyError) as error:
                failures.append(error)
                outputs.remove(output)
                if outputs and record:
                    log.warning("%s; the other outputs go on", error)

    has_begun = False
    for record in records:
        if not has_begun:  # so a run that reads nothing leaves its outputs untouched
            has_begun = True
            for output in outputs:
                next(output)
        send(record)
        if not outputs:
            break
    if not has_begun:
        raise SeewhyError("no photo or frame could be read, so nothing was written")
    send(None)
    if failures:
        raise failures[0]


def _check_apart(drawings: Iterable[Path], read: Iterable[Path]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    inputs = {identity(path) for path in read if path.exists()}
    for path in drawings:
        if path.exists() and identity(path) in inputs:
            raise SeewhyError(f"{path}: is also an input; choose another folder for --draw")
