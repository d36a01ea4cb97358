"""A run of `people detect` or `people track`: from its sources to every output that was asked for."""

import math
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING

from seewhy.media.images import open_image
from seewhy.media.video import video_header
from seewhy.people.footage.pipeline import DetectionSettings, detect_all, detect_for_tracking
from seewhy.people.footage.sources import Source
from seewhy.people.frames import DetectedFrame, TrackedFrame
from seewhy.people.marks import Marks
from seewhy.people.outputs.base import Output
from seewhy.people.outputs.plan import OutputPlan
from seewhy.runtime.atomic import is_stream
from seewhy.runtime.errors import BadFile, SeewhyError, report_skipped
from seewhy.runtime.journal import Journal, journal_for
from seewhy.runtime.mapping import has_cluster
from seewhy.runtime.progress import progress

if TYPE_CHECKING:  # SciPy takes 0.4 s, and `detect` needs none
    from seewhy.people.tracking.tracker import Tracker


def run_detect(
    sources: Sequence[Source],
    settings: DetectionSettings,
    plan: OutputPlan,
    other_inputs: Sequence[Path],
    *,
    zones: Marks,
    resume: bool,
) -> None:
    """Detect in every source, and write the boxes. If there are `zones`, only the people in them are kept.

    `other_inputs` are the files and folders that the run reads beside the sources' own. No input may be
    overwritten, or change before the run is resumed.
    """
    if sources[0].live:
        plan = plan.keeping_earlier_runs()
    with (
        _prepared("detect", sources, settings, plan, other_inputs, resume) as (journal, total),
        closing(detect_all(sources, settings, journal)) as detected,
    ):
        frames: Iterable[DetectedFrame] = detected
        prints_on_screen = plan.results is None and sys.stdout.isatty()  # then the lines are the progress
        if not (sources[0].live or prints_on_screen):
            frames = progress(frames, "detecting", total)
        frames = _in_zones(frames, zones, settings.min_height, is_batch=len(sources) > 1)
        plan.write_detections(frames, sources, settings.every)


def run_track(
    source: Source,
    settings: DetectionSettings,
    plan: OutputPlan,
    other_inputs: Sequence[Path],
    *,
    tracker: "Tracker",
    summary: Output[TrackedFrame],
    hindsight: bool,
    resume: bool,
) -> None:
    """Track one video, write the tracks and their events, and feed them to `summary`.

    A live source has no `hindsight`. `other_inputs` are as for `run_detect`.
    """
    with (
        _prepared("track", [source], settings, plan, other_inputs, resume) as (journal, total),
        closing(detect_for_tracking(source, settings, tracker.weakest, journal)) as detected,
    ):
        frames = detected if source.live else progress(detected, "tracking", total)
        results = tracker.follow(frames, hindsight and not source.live)
        plan.write_tracks(results, source, settings.every, summary)


@contextmanager
def _prepared(
    command: str,
    sources: Sequence[Source],
    settings: DetectionSettings,
    plan: OutputPlan,
    other_inputs: Sequence[Path],
    resume: bool,
) -> Iterator[tuple[Journal | None, int | None]]:
    """Check a run before it begins. Yields its journal, if it can be resumed, and its number of frames."""
    live = sources[0].live
    if live and (has_cluster() or resume or settings.start):
        raise SeewhyError(f"{sources[0].name}: is live; give it without --scheduler, --resume or --start")
    if resume and plan.results is None:
        raise SeewhyError("--resume: needs the -o FILE of the interrupted run")
    inputs = list(other_inputs)
    if not live:
        inputs += [source.path for source in sources]
    total = _expected_frames(sources, settings)
    plan.check(sources, inputs)

    if live:
        with _on_interrupt(live.stop):
            yield None, total
    elif plan.results is None or is_stream(plan.results):
        yield None, total
    else:
        names_and_rates = [(source.name, source.rate) for source in sources]
        key = repr((command, settings, settings.detector.classes, names_and_rates))
        files = [path for path in inputs if not path.is_dir()]  # a folder changes with each output in it
        with journal_for(plan.results, key, files, resume) as journal:
            yield journal, total


def _in_zones(
    frames: Iterable[DetectedFrame], zones: Marks, min_height: float, is_batch: bool
) -> Iterator[DetectedFrame]:
    """Keep the boxes in the zones. A source in which a zone could hold nobody is refused, or skipped."""
    for _, own_frames in groupby(frames, lambda frame: frame.source):
        first = next(own_frames)
        try:
            zones.check(first.size, min_height)
        except SeewhyError as error:
            if not is_batch:
                raise
            report_skipped(BadFile(first.file, str(error)))
            continue
        for frame in chain([first], own_frames):
            placed = zones.placed(frame.size, first.size)
            yield replace(frame, marks=placed, detections=placed.in_any_zone(frame.detections))


def _expected_frames(sources: Sequence[Source], settings: DetectionSettings) -> int | None:
    """The length of the progress bar. A lone source that cannot be read is an error, rather than skipped."""
    if len(sources) > 1 or sources[0].live:
        return None if any(source.is_video for source in sources) else len(sources)
    source = sources[0]
    if not source.is_video:
        open_image(source.path, max_side=64)
        return 1
    frames = video_header(source.path, source.rate).frames
    if source.labelled or not frames:
        return None
    return len(range(settings.start, frames, math.lcm(settings.every, source.only.step)))


@contextmanager
def _on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on Ctrl-C, SIGTERM or a closed terminal, instead of ending the process."""
    signals = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signals.append(signal.SIGHUP)
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            for number in signals:
                earlier_handler = signal.signal(number, lambda *_: stop())
                restore.callback(signal.signal, number, earlier_handler)
        yield
