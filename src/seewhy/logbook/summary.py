"""What a run of `people track` comes to. It is a logbook of one camera in memory, and is counted as one.

Its times are seconds into the footage, and each visit has the id of its track.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf

import numpy as np
from PIL import Image

from seewhy.boxes.detections import PERSON
from seewhy.logbook import counts
from seewhy.logbook.checking.slicing import draw_sampled
from seewhy.logbook.marks import WHOLE_PICTURE, events_at
from seewhy.logbook.paths import HEAT_MAP_VISITS
from seewhy.logbook.portraits import PortraitCutter
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.events import CameraMark, MarkEvents, StoredEvent
from seewhy.logbook.store.watched import Span
from seewhy.logbook.visits import VisitBatch, VisitBuilder
from seewhy.people.background.scene import EmptyScene
from seewhy.people.events.event import Event
from seewhy.people.events.rule import EventKind
from seewhy.people.frames import Gap, TrackedFrame, unknown_events
from seewhy.people.marks import Line, Mark
from seewhy.people.outputs.base import Output
from seewhy.people.outputs.stretches import SliceSampler
from seewhy.people.wording import UNKNOWN, counted
from seewhy.runtime.errors import log

#: A report lists the latest so many people, stays and crossings. Its totals and charts count everyone.
LISTED = 300
#: The seconds of footage between two writes to the store, and between two reports of a live run.
_BATCH_SECONDS = 60
#: A run looks for the same classes throughout, so its time is stored as watched for this one.
_ANY_CLASS = ""


@dataclass(frozen=True)
class MarkTotals:
    """What one class did at one mark in a whole run."""

    mark: Mark
    class_name: str
    events: MarkEvents
    unknown: int = 0  #: the crossings or stays there of things that no detector explained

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
        """How long the stays in a zone were, in words, or "" if no stay has ended."""
        if self.mean_stay is not None:
            return f"staying {self.mean_stay:.1f} s on average"
        return f"staying {self.longest_stay:.1f} s or more" if self.longest_stay else ""


@dataclass(frozen=True)
class RunTotals:
    """The visits of a run by class, and what each class did at each mark. As text, it is one line."""

    visits: dict[str, int]
    at_marks: list[MarkTotals]
    moved: Sequence[Span] = ()  #: when the camera had moved
    unwatched: Sequence[Span] = ()  #: when no frames came
    #: The visits of things that no detector explained. None if the frames were not examined for them.
    unknown: int | None = None

    @property
    def who_came(self) -> str:
        """The visits in words: "12 people", or "2 cars, 1 person"."""
        return ", ".join(counted(count, class_name) for class_name, count in self.visits.items())

    @property
    def unknown_times(self) -> list[str]:
        """The time that the counts leave out, in words: one phrase for each cause that there is."""
        phrases = []
        if self.moved:
            phrases.append(
                f"camera moved for {_length(self.moved):.1f} s, in which lines and zones did not count"
            )
        if self.unwatched:
            phrases.append(f"not watched for {_length(self.unwatched):.1f} s, in which no frames came")
        return phrases

    def title(self, totals: MarkTotals) -> str:
        """A mark's name, with the class after it unless there are only people."""
        if list(self.visits) == [PERSON]:
            return totals.mark.name
        return f"{totals.mark.name} ({totals.class_name})"

    def __str__(self) -> str:
        parts = [self.who_came if self.unknown is None else f"{self.who_came}, {self.unknown} {UNKNOWN}"]
        for totals in self.at_marks:
            phrases = [totals.figures, totals.staying, f"{totals.unknown} {UNKNOWN}" if self.unknown else ""]
            parts.append(f"{self.title(totals)}: {', '.join(filter(None, phrases))}")
        return "; ".join([*parts, *self.unknown_times])


def _length(spans: Sequence[Span]) -> float:
    return sum(end - start for start, end in spans)


class RunSummary(Output[TrackedFrame]):
    """Stores a run's visits and events, from which `totals` and the report are made.

    With `write_report`, it also keeps portraits of the boxes from `threshold` up, and the empty scene. That
    function is called at the end, and every minute of a live run. `classes` are those that were asked for.
    """

    #: The run's first frame, for its name, size, marks and clock.
    first: TrackedFrame
    #: The scene without its people, if there is a report.
    scene: EmptyScene

    def __init__(
        self,
        threshold: float,
        write_report: Callable[["RunSummary"], None] | None = None,
        classes: Sequence[str] = (),
    ) -> None:
        self.stands_alone = write_report is not None
        self.store = VisitStore(path=None)
        #: How far the footage has come.
        self.seconds = 0.0
        self._write_report = write_report
        self._classes = classes
        self._camera_moved = False
        self._is_examined = False  # for what moved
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
        self._write(self._builder.batch_before(frame, origin=0))
        self.seconds = frame.seconds
        self._unwritten += [*frame.events, *unknown_events(frame)]
        self._is_examined |= frame.detected.movers is not None
        if self._cutter is not None:
            self._cutter.cut(frame.detected, frame.picture)
            self.scene.add(frame)
            self._slices.add(frame)
        self._write(self._builder.add_frame(frame, origin=0))
        is_live = frame.wall_time is not None
        if is_live and frame.camera_moved and not self._camera_moved:
            log.warning(
                "%s: camera moved; its lines and zones count nothing until the view is back", frame.file
            )
        self._camera_moved = frame.camera_moved
        if is_live and frame.seconds >= self._report_due:
            self._report_due = frame.seconds + _BATCH_SECONDS
            self._write(self._builder.end_batch())
            self.finish()

    def add_gap(self, gap: Gap) -> None:
        """Store all that has been gathered."""
        self._unwritten += [*gap.events, *unknown_events(gap)]
        self._write(self._builder.add_gap(gap))

    def finish(self) -> None:
        """Write the report, if there is one."""
        if self._write_report is not None:
            self._write_report(self)

    def events_at(self, mark: Mark | None, of_unknown: bool = False) -> MarkEvents:
        """All the events at one of the marks, or with None each visit as a stay in the whole picture.

        They are those of the detector's classes, or else those `of_unknown` things.
        """
        assert self._marks is not None
        stored = WHOLE_PICTURE if mark is None else self._marks[mark.name]
        with self.store.reading() as tables:
            events = events_at(tables, self._camera, stored, -inf, inf)
            unknown = tables.visits.of_classes(self._camera.id, [UNKNOWN])
        return events[np.isin(events.visits, unknown) == of_unknown]

    def slices(self, clock: Callable[[float], str]) -> list[tuple[str, Image.Image]]:
        """Each line's name with a drawing of some of its time slice, if there is a report."""
        with self.store.reading() as tables:
            return draw_sampled(tables, self._camera, self._slices, clock)

    def totals(self) -> RunTotals:
        """The totals of all that has been stored."""
        with self.store.reading() as tables:
            classes = sorted({*self._classes, *tables.visits.classes(self._camera.id)}) or [PERSON]
            read = tables.watched.spans(self._camera.id)
            moved = tables.watched.spans_for(self._camera.id, _ANY_CLASS, -inf, inf, is_moved=True)
            members = {name: tables.visits.of_classes(self._camera.id, [name]) for name in classes}
        events = {mark: self.events_at(mark) for mark in self.first.marks}
        unknown = {mark: len(self.events_at(mark, of_unknown=True)) for mark in [None, *events]}
        at_marks = [
            MarkTotals(mark, name, events[mark].of_visits(members[name]), unknown[mark])
            for name in classes
            for mark in events
        ]
        unwatched = [(end, start) for (_, end), (start, _) in pairwise(read) if start > end]
        visits = {name: len(members[name]) for name in classes}
        return RunTotals(visits, at_marks, moved, unwatched, unknown[None] if self._is_examined else None)

    def _begin(self, first: TrackedFrame) -> None:
        self.first = first
        if self._write_report is not None:
            self.scene = EmptyScene(first)
            self._slices = SliceSampler(first)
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
            tables.watched.add(self._camera.id, [_ANY_CLASS], batch.start, batch.end, batch.camera_moved)
            tables.visits.keep_latest(paths=HEAT_MAP_VISITS, portraits=LISTED)
        self._unwritten.clear()
