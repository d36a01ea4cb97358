"""How many people are in each frame, averaged over intervals, as a table or a chart."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from seewhy.people.frames import SourceFrame
from seewhy.people.outputs.base import Output
from seewhy.people.outputs.text import text_output
from seewhy.runtime.atomic import atomic_write
from seewhy.runtime.tables import csv_line, file_cell

PLOT_SUFFIXES = (".png", ".svg", ".pdf")

#: A plot has at most this many steps. Past that, each step is several intervals.
_MOST_STEPS = 2000
#: A plot's time is in the first of these units of which it has more than five, or else in seconds.
_UNIT_SECONDS = {"hours": 3600, "minutes": 60}
#: What the frames are called in which the marks do not count.
_MOVED = "camera moved"


@dataclass
class _Interval:
    """The frames of one photo, or of one interval of one video."""

    first: SourceFrame
    start: float  # seconds into the video
    total: np.ndarray  # for each zone
    most: np.ndarray  # for each zone
    frames: int = 0  # those that were counted
    moved_frames: int = 0  # those in which the camera had moved. They are counted only if there are no zones

    @property
    def zone_names(self) -> list[str]:
        return [zone.name for zone in self.first.marks.zones] or ["all"]


class _IntervalOutput(Output[SourceFrame]):
    """Sums the frames of each `interval` seconds, or of each photo, and hands each sum to `_add_interval`."""

    def __init__(self, path: Path, interval: float) -> None:
        self._path = path
        self._interval = interval
        self._current: _Interval | None = None

    def add_frame(self, frame: SourceFrame) -> None:
        """Count the people in each zone, or with no zones in the whole picture."""
        found = frame.detections
        people = np.array([zone.holds(found.xyxy).sum() for zone in frame.marks.zones] or [len(found)])
        start = int(frame.seconds / self._interval + 1e-6) * self._interval
        current = self._current
        if current is None or current.first.file != frame.file or current.start != start:
            self._end_interval()
            current = _Interval(frame, start, np.zeros_like(people), np.zeros_like(people))
            self._current = current
        current.moved_frames += frame.camera_moved
        if not (frame.camera_moved and frame.marks.zones):
            current.frames += 1
            current.total += people
            current.most = np.maximum(current.most, people)

    def finish(self) -> None:
        self._end_interval()

    def _end_interval(self) -> None:
        if self._current is not None:
            self._add_interval(self._current)
            self._current = None

    def _add_interval(self, interval: _Interval) -> None:
        raise NotImplementedError


class CountsTable(_IntervalOutput):
    """A CSV file with a row for each interval and zone. With `has_clock`, each has its time of day.

    The frames in which the camera had moved get a row of their own, and a count that is unknown is empty.
    """

    def __init__(self, path: Path, interval: float, is_live: bool, has_clock: bool) -> None:
        super().__init__(path, interval)
        self._is_live = is_live
        self._has_clock = has_clock

    def open(self, resources: ExitStack) -> None:
        """Open the file, and write its header."""
        self._write = resources.enter_context(text_output(self._path, self._is_live))
        columns = ["file", "time", "zone", "frames", "mean", "max"]
        if self._has_clock:
            columns.append("clock")
        self._write(csv_line(columns))

    def _add_interval(self, interval: _Interval) -> None:
        first = interval.first
        time = None if first.time is None else round(interval.start, 6)
        counts: list[tuple[str, int, float | None, int | None]] = []
        for zone, name in enumerate(interval.zone_names):
            if interval.frames:
                mean = round(int(interval.total[zone]) / interval.frames, 3)
                counts.append((name, interval.frames, mean, int(interval.most[zone])))
            else:
                counts.append((name, 0, None, None))
        if interval.moved_frames:
            counts.append((_MOVED, interval.moved_frames, None, None))
        lines = []
        for count in counts:
            row = [file_cell(first.file), time, *count]
            if self._has_clock:
                row.append(first.clock)
            lines.append(csv_line(row))
        self._write("".join(lines))


class CountsPlot(_IntervalOutput):
    """A chart of the mean and the most people. Files lie end to end, and a photo lasts one interval."""

    def __init__(self, path: Path, interval: float) -> None:
        super().__init__(path, interval)
        self._file: str | None = None
        self._file_start = 0.0  # seconds along the plot, as is the end
        self._end = 0.0
        self._photos = 0
        self._videos = 0
        self._zone_names: list[str] = []
        self._has_zones = False

    def open(self, resources: ExitStack) -> None:
        # The intervals wait on disk, so that a month's stream takes no more memory than a minute's.
        self._spool = resources.enter_context(TemporaryFile())  # noqa: SIM115

    def finish(self) -> None:
        """Join the intervals into steps, and draw them."""
        super().finish()
        self._spool.seek(0)
        zones = len(self._zone_names)
        rows = np.frombuffer(self._spool.read()).reshape(-1, 3 + 2 * zones)
        starts, frames, moved, totals, most = np.split(rows, [1, 2, 3, 3 + zones], axis=1)
        firsts = np.arange(0, len(rows), len(rows) // (_MOST_STEPS + 1) + 1)
        frames = np.add.reduceat(frames, firsts)
        means = np.add.reduceat(totals, firsts) / np.where(frames > 0, frames, np.nan)
        is_moved = np.add.reduceat(moved[:, 0], firsts) > 0
        self._draw(np.append(starts[firsts], self._end), means, np.maximum.reduceat(most, firsts), is_moved)

    def _add_interval(self, interval: _Interval) -> None:
        first = interval.first
        if first.file != self._file:
            self._file = first.file
            self._file_start = self._end
            if first.time is None:
                self._photos += 1
            else:
                self._videos += 1
        self._zone_names = interval.zone_names
        self._has_zones = bool(first.marks.zones)
        start = self._file_start + interval.start
        self._end = start + self._interval
        row = np.array(
            [start, interval.frames, interval.moved_frames, *interval.total, *interval.most], float
        )
        self._spool.write(row.tobytes())

    def _draw(self, edges: np.ndarray, means: np.ndarray, most: np.ndarray, is_moved: np.ndarray) -> None:
        """Draw n steps between (n + 1,) `edges` in seconds. `means` and `most` are (n, zones).

        The steps in which the camera `is_moved` (n,) are hatched.
        """
        from matplotlib.figure import Figure  # takes 0.4 s
        from matplotlib.ticker import MaxNLocator

        unit, seconds = self._unit()
        edges = edges / seconds
        figure = Figure((9, 3.5), layout="constrained")
        axes = figure.subplots()
        lines = []
        for zone in range(len(self._zone_names)):
            axes.stairs(most[:, zone], edges, fill=True, color=f"C{zone}", alpha=0.15)
            lines.append(axes.stairs(means[:, zone], edges, baseline=None, color=f"C{zone}", linewidth=1.5))
        axes.set(xlabel=unit, ylabel="in view: mean, and most (shaded)", xlim=edges[[0, -1]])
        axes.set_ylim(0, max(1, axes.get_ylim()[1]))
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        labels = list(self._zone_names)
        if is_moved.any():
            top = axes.get_ylim()[1]
            lines.append(axes.stairs(is_moved * top, edges, color="grey", hatch="//", linewidth=0))
            labels.append(_MOVED)
        if self._has_zones or is_moved.any():
            legend = figure.legend(lines, labels, loc="outside right upper", frameon=False)
            for label in legend.get_texts():
                label.set_parse_math(False)
        with atomic_write(self._path) as temporary:
            figure.savefig(temporary, dpi=130)

    def _unit(self) -> tuple[str, float]:
        """The label of the time axis, and the seconds in one of its units."""
        if not self._videos:
            return "photos", self._interval
        note = ", files end to end" if self._videos + self._photos > 1 else ""
        for name, seconds in _UNIT_SECONDS.items():
            if self._end > 5 * seconds:
                return name + note, seconds
        return "seconds" + note, 1
