"""Counts of people over time, for the whole picture or for each zone, as a table and a plot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seewhy.boxes.detections import FrameResult
from seewhy.people.frames import Output
from seewhy.people.marks import Zone
from seewhy.people.outputs.text import text_output
from seewhy.runtime.atomic import atomic_write
from seewhy.runtime.tables import csv_line, file_cell

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_MAX_PLOTTED = 2000  # steps; past that, neighbours are merged, so that a week's stream costs no more memory


def counts_table(path: Path, interval: float, is_live: bool, clock: bool) -> Output:
    with text_output(path, is_live) as write:
        yield from _counting(Counts(interval, write, clock))


def counts_plot(path: Path, interval: float) -> Output:
    counts = Counts(interval, None)
    yield from _counting(counts)
    counts.plot(path)


def _counting(counts: "Counts") -> Output:
    while record := (yield):
        if not record.is_gap:
            counts.add(record, record.marks.zones)
    counts.finish()


@dataclass
class _Interval:
    """The frames of one interval. `total` and `most` hold a count for each zone."""

    start: float
    end: float
    frames: int
    total: np.ndarray
    most: np.ndarray

    def join(self, later: "_Interval") -> "_Interval":
        most = np.maximum(self.most, later.most)
        return _Interval(self.start, later.end, self.frames + later.frames, self.total + later.total, most)


class Counts:
    """Sums results by `interval` seconds, or by photo, and gives each finished row of CSV to `write`."""

    def __init__(self, interval: float, write: Callable[[str], None] | None, clock: bool = False) -> None:
        self._interval = interval
        self._write = write
        self._has_clock = clock
        self._zones: Sequence[Zone] = ()
        self._open: tuple[FrameResult, _Interval] | None = None
        # The plot lays the files end to end, and gives a photo the length of one interval.
        self._plotted: list[_Interval] = []
        self._offset = 0.0
        self._plotted_file = ""
        self._plotted_length = 0.0
        self._photos = self._videos = 0
        self._write_rows([("file", "time", "zone", "frames", "mean", "max", *["clock"] * clock)])

    @property
    def _names(self) -> list[str]:
        return [zone.name for zone in self._zones] or ["all"]

    def add(self, result: FrameResult, zones: Sequence[Zone] = ()) -> None:
        found = result.detections
        self._zones = zones
        people = np.array([zone.holds(found.xyxy).sum() for zone in self._zones] or [len(found)])
        start = int((result.time or 0) / self._interval + 1e-6) * self._interval
        step = _Interval(start, start + self._interval, 1, people, people)
        if self._open and (self._open[0].file, self._open[1].start) == (result.file, start):
            result = self._open[0]
            step = self._open[1].join(step)
        else:
            self.finish()
        self._open = result, step

    def finish(self) -> None:
        """End the current interval."""
        if self._open is None:
            return
        result, step = self._open
        self._open = None
        file = file_cell(result.file)
        time = None if result.time is None else round(step.start, 6)
        self._write_rows(
            [
                (
                    file,
                    time,
                    name,
                    step.frames,
                    round(total / step.frames, 3),
                    most,
                    *[result.clock] * self._has_clock,
                )
                for name, total, most in zip(
                    self._names, step.total.tolist(), step.most.tolist(), strict=True
                )
            ]
        )
        self._add_to_plot(result, step)

    def plot(self, path: Path) -> None:
        from matplotlib.figure import Figure  # takes 0.4 s
        from matplotlib.ticker import MaxNLocator

        steps = self._plotted
        edges = np.array([*(step.start for step in steps), steps[-1].end])
        units = (("hours", 3600), ("minutes", 60))
        unit, seconds = next((each for each in units if edges[-1] > 5 * each[1]), ("seconds", 1))
        if not self._videos:
            unit = "photos"
            edges = edges / self._interval
        else:
            unit = unit + ", files end to end" * (self._videos + self._photos > 1)
            edges = edges / seconds
        figure = Figure((9, 3.5), layout="constrained")
        axes = figure.subplots()
        lines = []
        for zone in range(len(self._names)):
            most, mean = np.array([(step.most[zone], step.total[zone] / step.frames) for step in steps]).T
            axes.stairs(most, edges, fill=True, color=f"C{zone}", alpha=0.15)
            lines.append(axes.stairs(mean, edges, baseline=None, color=f"C{zone}", linewidth=1.5))
        axes.set(xlabel=unit, ylabel="people: mean, and most (shaded)", xlim=edges[[0, -1]])
        axes.set_ylim(0, max(1, axes.get_ylim()[1]))
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        if self._zones:
            legend = figure.legend(lines, self._names, loc="outside right upper", frameon=False)
            for label in legend.get_texts():
                label.set_parse_math(False)
        with atomic_write(path) as temporary:
            figure.savefig(temporary, dpi=130)

    def _write_rows(self, rows: Sequence[Sequence[object]]) -> None:
        if self._write is not None:
            self._write("".join(map(csv_line, rows)))

    def _add_to_plot(self, result: FrameResult, step: _Interval) -> None:
        steps = self._plotted
        if result.file != self._plotted_file:
            self._plotted_file = result.file
            self._offset = steps[-1].end if steps else 0
            self._photos += result.time is None
            self._videos += result.time is not None
        step.start, step.end = step.start + self._offset, step.end + self._offset
        if steps and steps[-1].end - steps[-1].start < self._plotted_length:
            step = steps.pop().join(step)
        steps.append(step)
        if len(steps) == _MAX_PLOTTED:
            steps[:] = [first.join(second) for first, second in zip(steps[::2], steps[1::2], strict=True)]
            self._plotted_length = 0.99 * (steps[-1].end - steps[0].start) / len(steps)
