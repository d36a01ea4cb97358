"""What a tracking run comes to: totals, counts over time, stays and crossings, in bounded memory."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seewhy.boxes.detections import PERSON
from seewhy.people.frames import Event, FrameRecord, FrameRecords, Output
from seewhy.people.outputs.scene import KEPT, Scene

_STEPS = 120  # of each series over time
_LIVE_REPORT_SECONDS = 60


def report_output(
    path: Path, write: Callable[[Path, "Summary"], None], summary: "Summary", is_live: bool
) -> Output:
    """The report is written at the end, and every minute of a live run."""
    due = _LIVE_REPORT_SECONDS
    while record := (yield):
        if is_live and record.seconds >= due:
            due = (int(record.seconds) // _LIVE_REPORT_SECONDS + 1) * _LIVE_REPORT_SECONDS
            write(path, summary)
    write(path, summary)


@dataclass
class Tally:
    """What one class did at one mark. A stay that the footage cut short is not in the mean."""

    entered: int = 0
    whole_stays: int = 0
    whole_seconds: float = 0
    longest: float = 0
    inward: int = 0
    outward: int = 0

    @property
    def staying(self) -> str:
        if self.whole_stays:
            return f"staying {self.whole_seconds / self.whole_stays:.1f} s on average"
        return f"staying {self.longest:.1f} s or more" if self.longest else ""


class Summary:
    """The series hold a value for every `step` seconds, which double as the footage goes on."""

    first: FrameRecord  #: for its name, clock, size and marks

    def __init__(self) -> None:
        self.seconds = 0.0
        self.step = 1
        self.people: Counter[str] = Counter()  # by class
        self.tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)  # by mark and class
        self.most = _series()  # in view at once
        self.crossed: dict[tuple[str, str], np.ndarray] = defaultdict(_series)  # by line and direction
        self.stays: deque[Event] = deque(maxlen=KEPT)
        self.crossings: deque[Event] = deque(maxlen=KEPT)
        self.scene: Scene | None = None
        self._stayed: dict[str, np.ndarray] = defaultdict(_series)  # seconds of finished stays, by zone
        self._entered: dict[tuple[str, int], float] = {}  # the times of the open stays, by zone and person
        self._present: set[int] = set()

    def __str__(self) -> str:
        parts = [", ".join(self.counted(name) for name in self.classes)]
        for name in self.classes:
            which = f" ({name})" if self.classes != [PERSON] else ""
            for zone in self.first.marks.zones:
                tally = self.tallies[zone.name, name]
                parts.append(
                    f"{zone.name}{which}: "
                    + ", ".join(filter(None, [f"{tally.entered} entered", tally.staying]))
                )
            for line in self.first.marks.lines:
                tally = self.tallies[line.name, name]
                parts.append(f"{line.name}{which}: {tally.inward} in, {tally.outward} out")
        return "; ".join(parts)

    @property
    def classes(self) -> list[str]:
        return sorted(self.people) or [PERSON]

    def counted(self, class_name: str) -> str:
        count = self.people[class_name]
        if class_name != PERSON:
            return f"{count} × {class_name}"
        return f"{count} {'person' if count == 1 else 'people'}"

    def occupancy(self, zone: str) -> np.ndarray:
        """The mean number of people in a zone in each step, by the stays that were counted."""
        spans = (
            self._span(since, self.seconds) for (name, _), since in self._entered.items() if name == zone
        )
        return sum(spans, self._stayed[zone]) / self._span(0, self.seconds).clip(1e-9)

    def of(self, records: Iterable[FrameRecord], has_pictures: bool) -> FrameRecords:
        """Take in each sighting as it passes."""
        for index, record in enumerate(records):
            if not index:
                self.first = record
                self.scene = Scene(record.size) if has_pictures else None
            self._add(record)
            if self.scene and not record.is_gap:
                self.scene.add(record)
            yield record

    def _add(self, record: FrameRecord) -> None:
        self.seconds = max(self.seconds, record.seconds)
        while self.seconds >= _STEPS * self.step:
            self._halve_series()
        index = int(record.seconds // self.step)
        self.most[index] = max(self.most[index], len(record.detections))
        classes = dict(zip(record.ids, record.detections.classes.tolist(), strict=True))
        self.people.update(name for person, name in classes.items() if person not in self._present)
        self._present = (self._present | set(classes)) - set(record.gone)
        for event in record.events:
            self._count(event)

    def _count(self, event: Event) -> None:
        name = event["name"]
        time = event["time"]
        tally = self.tallies[name, event.get("class", PERSON)]
        if event["event"] == "cross":
            self.crossings.append(event)
            self.crossed[name, event["direction"]][int(time // self.step)] += 1
            tally.inward += event["direction"] == "in"
            tally.outward += event["direction"] == "out"
        elif event["event"] == "enter":
            self._entered[name, event["id"]] = time
            tally.entered += 1
        else:
            self.stays.append(event)
            self._stayed[name] += self._span(self._entered.pop((name, event["id"])), time)
            tally.longest = max(tally.longest, event["seconds"])
            if not event.get("cut_short"):
                tally.whole_stays += 1
                tally.whole_seconds += event["seconds"]

    def _span(self, start: float, stop: float) -> np.ndarray:
        """The seconds of each step that lie between two times."""
        return np.diff((np.arange(_STEPS + 1.0) * self.step).clip(start, stop))

    def _halve_series(self) -> None:
        self.most = np.pad(self.most.reshape(-1, 2).max(axis=1), (0, _STEPS // 2))
        for series in [*self.crossed.values(), *self._stayed.values()]:
            series[:] = np.pad(series.reshape(-1, 2).sum(axis=1), (0, _STEPS // 2))
        self.step *= 2


def _series() -> np.ndarray:
    return np.zeros(_STEPS)
