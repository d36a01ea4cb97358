"""A run of `people detect` or `people track`: from its sources to every output that was asked for."""

import math
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from seewhy.media.images import open_image
from seewhy.media.video import video_header
from seewhy.people.footage.pipeline import Search, records_in
from seewhy.people.footage.sources import Source
from seewhy.people.frames import FrameRecord, FrameRecords
from seewhy.people.marks import Marks
from seewhy.people.outputs.plan import Outputs
from seewhy.people.outputs.summary import Summary
from seewhy.runtime.atomic import is_stream
from seewhy.runtime.errors import BadFile, SeewhyError, log, report_skipped
from seewhy.runtime.journal import journal_for
from seewhy.runtime.mapping import has_cluster
from seewhy.runtime.progress import progress

if TYPE_CHECKING:
    from seewhy.people.tracking.tracker import Tracker


def run(
    sources: Sequence[Source],
    search: Search,
    outputs: Outputs,
    read: Sequence[Path],
    *,
    tracker: "Tracker | None" = None,
    hindsight: bool = False,
    keep_in: Marks | None = None,
    resume: bool = False,
) -> None:
    """`read` are the inputs beside the sources' files. None may be overwritten, or change before a resume.

    Without a `tracker`, only the people in the zones of `keep_in` are reported.
    """
    live = sources[0].live
    if live and (has_cluster() or resume or search.start):
        raise SeewhyError(f"{sources[0].name}: is live; give it without --scheduler, --resume or --start")
    if resume and outputs.results is None:
        raise SeewhyError("--resume: needs the -o FILE of the interrupted run")
    read = [*read, *(source.path for source in sources if not live)]
    total = _expected_results(sources, search)
    outputs.check(sources, read)

    with ExitStack() as stack:
        journal = None
        if live:
            stack.enter_context(_on_interrupt(live.stop))
        elif outputs.results and not is_stream(outputs.results):
            settings = repr(
                (
                    search,
                    search.detector.classes,
                    tracker is None,
                    [(each.name, each.rate) for each in sources],
                )
            )
            files = [path for path in read if not path.is_dir()]  # a folder changes with each output in it
            journal = stack.enter_context(journal_for(outputs.results, settings, files, resume))
        # On a screen, the lines of `detect` are the progress.
        is_quiet = live or (tracker is None and outputs.results is None and sys.stdout.isatty())
        counted = (
            None if is_quiet else lambda found: progress(found, "tracking" if tracker else "detecting", total)
        )
        records = records_in(sources, search, tracker, hindsight=hindsight, journal=journal, watch=counted)
        stack.enter_context(closing(records))
        if tracker is None:
            outputs.write(
                _in_zones(records, keep_in or Marks(), search, len(sources) > 1), sources, search.every
            )
        else:
            outputs.write(records, sources, search.every, summary := Summary())
            log.info("%s", summary)


def _in_zones(records: Iterable[FrameRecord], marks: Marks, search: Search, is_batch: bool) -> FrameRecords:
    """A source in which a zone could hold nobody is refused. In a batch, it is named and skipped."""
    number = None
    first_size = (0, 0)
    fits = True
    for record in records:
        if record.source != number:
            number = record.source
            first_size = record.size
            fits = True
            try:
                marks.check(first_size, search.min_height)
            except SeewhyError as error:
                if not is_batch:
                    raise
                report_skipped(BadFile(record.file, str(error)))
                fits = False
        if fits:
            placed = marks.placed(record.size, first_size)
            yield replace(record, marks=placed, detections=placed.in_any_zone(record.detections))


def _expected_results(sources: Sequence[Source], search: Search) -> int | None:
    """The length of the progress bar. A lone source that cannot be read is an error, rather than skipped."""
    if len(sources) > 1 or sources[0].live:
        return None if any(source.is_video for source in sources) else len(sources)
    if not (source := sources[0]).is_video:
        open_image(source.path, max_side=64)
        return 1
    frames = video_header(source.path, source.rate).frames
    step = math.lcm(search.every, source.only.step)
    return None if source.labelled or not frames else len(range(search.start, frames, step))


@contextmanager
def _on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on Ctrl-C, SIGTERM or a closed terminal, instead of ending the process."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    with ExitStack() as stack:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stop()))
        yield
