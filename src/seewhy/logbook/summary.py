"""What a run of `people track` comes to. It is a logbook of one camera in memory, and is counted as one.

Its times are seconds into the footage, and each visit has the id of its track.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np

from seewhy.boxes.detections import PERSON
from seewhy.logbook import counts
from seewhy.logbook.empty_scene import EmptyScene
from seewhy.logbook.marks import WHOLE_PICTURE, events_at
from seewhy.logbook.paths import HEAT_MAP_VISITS
from seewhy.logbook.portraits import PortraitCutter
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.events import CameraMark, MarkEvents, StoredEvent
from seewhy.logbook.visits import VisitBatch, VisitBuilder
from seewhy.people.events.event import Event
from seewhy.people.events.rule import EventKind
from seewhy.people.frames import Gap, TrackedFrame
from seewhy.people.marks import Line, Mark
from seewhy.people.outputs.base import Output

#: A report lists the latest so many people, stays and crossings. Its totals and charts count everyone.
LISTED = 300
#: The seconds of footage between two writes to the store, and between two reports of a live run.
_BATCH_SECONDS = 60


@dataclass(frozen=True)
class MarkTotals:
    """What one class did at one mark in a whole run."""

    mark: Mark
    class_name: str
    events: MarkEvents

    def count(self, kind: EventKind) -> int:
        """How many events are of one kind."""
        return len(self.events.of_kind(kind))

    @property
    def mean_stay(self) -> float | None:
        """The mean seconds of the stays that the footage did not cut short, if there are any."""
        (mean,) = counts.mean_stays(self.events, np.array([-inf, inf]))
        return mean

    @property
    def longest_stay(self) -> float:
        """The seconds of the longest stay that has ended, or 0."""
        return self.events.seconds.max(initial=0)

    @property
    def figures(self) -> str:
        """The counts in words: "5 in, 9 out" or "14 entered"."""
        if isinstance(self.mark, Line):
            return f"{self.count(EventKind.IN)} in, {self.count(EventKind.OUT)} out"
        return f"{len(self.events)} entered"

    @property
    def staying(self) -> str:
        """How long people stayed in a zone, in words, or "" if no stay has ended."""
        if self.mean_stay is not None:
            return f"staying {self.mean_stay:.1f} s on average"
        return f"staying {self.longest_stay:.1f} s or more" if self.longest_stay else ""


@dataclass(frozen=True)
class RunTotals:
    """The visits of a run by class, and what each class did at each mark. As text, it is one line."""

    visits: dict[str, int]
    at_marks: list[MarkTotals]

    @property
    def who_came(self) -> str:
        """The visits in words: "12 people", or "2 × car, 1 person"."""
        parts = []
        for class_name, count in self.visits.items():
            if class_name == PERSON:
                parts.append(f"{count} {'person' if count == 1 else 'people'}")
            else:
                parts.append(f"{count} × {class_name}")
        return ", ".join(parts)

    def title(self, totals: MarkTotals) -> str:
        """A mark's name, with the class after it unless there are only people."""
        if list(self.visits) == [PERSON]:
            return totals.mark.name
        return f"{totals.mark.name} ({totals.class_name})"

    def __str__(self) -> str:
        parts = [self.who_came]
        for totals in self.at_marks:
            text = f"{self.title(totals)}: {totals.figures}"
            parts.append(f"{text}, {totals.staying}" if totals.staying else text)
        return "; ".join(parts)


class RunSummary(Output[TrackedFrame]):
    """Stores a run's visits and events, from which `totals` and the report are made.

    With `write_report`, it also keeps portraits of the boxes from `threshold` up, and the empty scene. That
    function is called at the end, and every minute of a live run.
    """

    #: The run's first frame, for its name, size, marks and clock.
    first: TrackedFrame
    #: The scene without its people, if there is a report.
    scene: EmptyScene

    def __init__(self, threshold: float, write_report: Callable[["RunSummary"], None] | None = None) -> None:
        self.stands_alone = write_report is not None
        self.store = VisitStore(path=None)
        #: How far the footage has come.
        self.seconds = 0.0
        self._write_report = write_report
        self._cutter = PortraitCutter(threshold) if write_report else None
        self._builder = VisitBuilder(_BATCH_SECONDS, self._cutter)
        self._report_due: float = _BATCH_SECONDS
        self._unwritten: list[Event] = []
        self._marks: dict[str, CameraMark] | None = None
        with self.store.writing() as tables:
            self._camera = tables.cameras.add("")

    def add_frame(self, frame: TrackedFrame) -> None:
        """Gather a frame's steps and events, and store them once a batch is full."""
        if self._marks is None:
            self._begin(frame)
        self.seconds = frame.seconds
        self._unwritten += frame.events
        if self._cutter is not None:
            self._cutter.cut(frame.detected, frame.picture)
            self.scene.add(frame)
        self._write(self._builder.add_frame(frame, origin=0))
        is_live = frame.wall_time is not None
        if is_live and frame.seconds >= self._report_due:
            self._report_due = frame.seconds + _BATCH_SECONDS
            self._write(self._builder.end_batch())
            self.finish()

    def add_gap(self, gap: Gap) -> None:
        """Store all that has been gathered."""
        self._unwritten += gap.events
        self._write(self._builder.add_gap(gap))

    def finish(self) -> None:
        """Write the report, if there is one."""
        if self._write_report is not None:
            self._write_report(self)

    def events_at(self, mark: Mark | None) -> MarkEvents:
        """All the events at one of the marks, or with None each visit as a stay in the whole picture."""
        assert self._marks is not None
        stored = WHOLE_PICTURE if mark is None else self._marks[mark.name]
        with self.store.reading() as tables:
            return events_at(tables, self._camera, stored, -inf, inf)

    def totals(self) -> RunTotals:
        """The totals of all that has been stored."""
        with self.store.reading() as tables:
            classes = tables.visits.classes(self._camera.id) or [PERSON]
            members = {name: tables.visits.of_classes(self._camera.id, [name]) for name in classes}
        events = {mark: self.events_at(mark) for mark in self.first.marks}
        at_marks = [
            MarkTotals(mark, name, events[mark].of_visits(members[name]))
            for name in classes
            for mark in events
        ]
        return RunTotals({name: len(members[name]) for name in classes}, at_marks)

    def _begin(self, first: TrackedFrame) -> None:
        self.first = first
        self.scene = EmptyScene(first.size)
        self._marks = {}
        with self.store.writing() as tables:
            for mark in first.marks:
                in_shares = CameraMark(mark.name, np.divide(mark.corners, first.size).tolist())
                self._marks[mark.name] = tables.events.add_mark(self._camera.id, in_shares)

    def _write(self, batch: VisitBatch | None) -> None:
        """Store a batch, if any, with the tracker's own events, so that the totals are `--events`' too."""
        if batch is None:
            return
        assert self._marks is not None
        with self.store.writing() as tables:
            for track, update in batch.visits.items():
                if not tables.visits.exists(track):
                    tables.visits.add(self._camera.id, update, batch.size, track)
                tables.visits.extend(track, update)
                if update.portrait is not None:
                    tables.portraits.offer(track, update.portrait, stored=batch.end)
            for event in self._unwritten:
                mark = self._marks[event.mark]
                seconds = round(event.time - event.start, 3)
                tables.events.delete_open_stay(mark, event.track)
                tables.events.add(mark, [StoredEvent(event.start, event.track, event.kind, seconds)])
            tables.visits.keep_latest(paths=HEAT_MAP_VISITS, portraits=LISTED)
        self._unwritten.clear()
