"""The news of a live camera, read from its logbook, so that nothing is announced before it is stored."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from seewhy.boxes.detections import PERSON
from seewhy.logbook.logbook import Logbook
from seewhy.logbook.store import Tables
from seewhy.logbook.store.events import CameraMark
from seewhy.logbook.store.visits import Visit
from seewhy.logbook.words import Judgement
from seewhy.people.announcer import News
from seewhy.people.camera_state import CameraState
from seewhy.people.events.event import Event
from seewhy.people.events.rule import Ending, EventKind
from seewhy.people.marks import Line
from seewhy.people.wording import UNKNOWN
from seewhy.runtime.errors import SeewhyError, log

#: While portraits are being described, the totals are counted again after this many seconds.
_RECOUNT_SECONDS = 10

#: A count for each mark's name and kind of total, such as "in".
_Totals = dict[tuple[str, str], int]


class NewsReader:
    """Gathers what has not been told yet of one camera. With a `query`, only the visits that match count.

    The events of unknown things are told only `with_unknown`, and are in no total.
    """

    def __init__(self, logbook: Logbook, camera: str, query: str, with_unknown: bool = False) -> None:
        self._with_unknown = with_unknown
        #: What the camera looks for now. The totals leave out any other class that it once looked for.
        self.classes: Collection[str] = ()
        self._logbook = logbook
        self._store = logbook.store
        self._camera = camera
        self._query = query
        # For each visit that may have more to tell, the `_key` of each event that has been told.
        self._told: dict[int, set[tuple[str, str, float]]] = {}
        # The visit and the `_key` of each of their events that the query could not judge at the last news.
        self._undecided: set[tuple[int, str, str, float]] = set()
        self._waiting: set[int] = set()  # the visits that had no words at the last news
        self._undescribed = 0  # the number of portraits without words, at the last check
        self._next_check = 0.0  # by `time.monotonic`
        self._query_fault: str | None = None

    def gather(self, changed: Iterable[int], state: CameraState, with_totals: bool) -> News:
        """The news of the `changed` visits, and of the earlier ones that were not over or had no words yet.

        It has the totals if they may have changed, or if `with_totals` asks for them.
        """
        changed = set(changed)
        for number in changed:
            self._told.setdefault(number, set())
        visits = self._unfinished_visits()
        waiting = self._waiting_for_words(visits)
        judgement = self._judge([visit.id for visit in visits if visit.id not in waiting])
        finished = [visit for visit in visits if visit.ending != Ending.OPEN and visit.id not in waiting]

        counted: list[Event] = []
        undecided: list[Event] = []
        with self._store.reading() as tables:
            marks = tables.events.marks(tables.cameras.named(self._camera).id)
            for visit in visits:
                if visit.is_wrong:
                    continue
                is_undecided = visit.id in waiting or visit.id in judgement.undecided
                if visit.id in judgement.scores:
                    counted += self._events(tables, visit, marks)
                elif is_undecided and (visit.ending == Ending.OPEN or visit.id in changed):
                    undecided += self._events(tables, visit, marks)
            portraits = [
                tables.portraits.get(visit.id)
                for visit in finished
                if visit.id in judgement.scores and not visit.is_wrong
            ]

        events = [event for event in counted if _key(event) not in self._told[event.track]]
        events.sort(key=lambda event: event.time)  # a visit that has waited for its words tells all at once
        undecided_keys = {(event.track, *_key(event)) for event in undecided}
        words_have_come = self._earlier_words_have_come() or bool(self._waiting - waiting)
        totals_are_due = with_totals or events or words_have_come or undecided_keys != self._undecided
        totals = self._totals() if self.classes and totals_are_due else {}
        meters = self._advance_meters(totals, events)

        # Nothing counts as told until all that can fail is done.
        self._undecided = undecided_keys
        self._waiting = waiting
        for event in events:
            self._told[event.track].add(_key(event))
        for visit in finished:
            del self._told[visit.id]
        return News(
            events,
            _occupancy(marks, counted),
            totals,
            state,
            portraits=[portrait.jpeg for portrait in portraits if portrait is not None],
            meters=meters,
            undecided=_occupancy(marks, undecided),
        )

    def _unfinished_visits(self) -> list[Visit]:
        """The visits that may have more to tell."""
        with self._store.reading() as tables:
            # One that no longer exists was merged into another.
            stored = [tables.visits.get(each) for each in sorted(self._told) if tables.visits.exists(each)]
        visits = [visit for visit in stored if self._is_told(visit)]
        self._told = {visit.id: self._told[visit.id] for visit in visits}
        return visits

    def _is_told(self, visit: Visit) -> bool:
        """Whether a visit is of a class that is announced. One that the owner has named may be of any."""
        if visit.class_name == UNKNOWN:
            return self._with_unknown
        return self._with_unknown or not self.classes or visit.class_name in self.classes

    def _waiting_for_words(self, visits: Sequence[Visit]) -> set[int]:
        """The ids of those visits whose portraits are still to be described, if there is a query."""
        if not self._query:
            return set()
        with self._store.reading() as tables:
            return {
                visit.id
                for visit in visits
                if (visit.ending == Ending.OPEN or tables.portraits.stored_at(visit.id) is not None)
                and not tables.portraits.is_described(visit.id)
            }

    def _earlier_words_have_come(self) -> bool:
        """Whether portraits have been described of late, so that the query may decide on earlier visits."""
        if not self._query or time.monotonic() < self._next_check:
            return False
        self._next_check = time.monotonic() + _RECOUNT_SECONDS
        before = self._undescribed
        with self._store.reading() as tables:
            self._undescribed = tables.portraits.count_undescribed()
        return self._undescribed != before

    def _judge(self, visits: list[int]) -> Judgement:
        """What the query says of some visits. All match if there is none, and none is decided if it fails."""
        if not self._query or not visits:
            return Judgement(dict.fromkeys(visits, 1.0), np.empty(0, int))
        try:
            return self._logbook.words.judge(self._query, np.array(visits))
        except SeewhyError as error:
            self._report(error)
            return Judgement({}, np.array(visits))

    def _report(self, error: SeewhyError) -> None:
        if str(error) != self._query_fault:
            log.warning("%s: visits are undecided, since --only fails: %s", self._camera, error)
        self._query_fault = str(error)

    def _events(self, tables: Tables, visit: Visit, marks: dict[str, CameraMark]) -> Iterator[Event]:
        """A visit's stored events as `track` would give them, with an entry before each stay's end."""
        class_name = None if visit.class_name == PERSON else visit.class_name
        for name, stored in tables.events.of_visit(visit.id):
            kind = EventKind(stored.kind)
            start = round(stored.time, 2)
            event = Event(
                kind,
                visit.id,
                name,
                start,
                start,
                class_name=class_name,
                wall_time=stored.time,
                camera=self._camera,
            )
            if event.is_crossing:
                corners = tuple((x * visit.width, y * visit.height) for x, y in marks[name].corners)
                yield replace(event, heading=Line(name, corners).heading(is_inward=kind is EventKind.IN))
                continue
            yield replace(event, kind=EventKind.OPEN_STAY)
            if kind is not EventKind.OPEN_STAY:
                end = stored.time + stored.seconds
                yield replace(event, start=round(end, 2) - stored.seconds, time=round(end, 2), wall_time=end)

    def _totals(self) -> _Totals:
        """What the logbook holds from its beginning. If the query fails, all of that is undecided."""
        queries = self._logbook.queries
        try:
            return queries.totals(self._camera, self.classes, self._query)
        except SeewhyError as error:
            everyone = queries.totals(self._camera, self.classes)
            self._report(error)
        undecided: Counter[tuple[str, str]] = Counter()
        for (mark, _), count in everyone.items():
            undecided[mark, "undecided"] += count
        return undecided

    def _advance_meters(self, totals: _Totals, events: Sequence[Event]) -> _Totals:
        """Add the new `events` to the meter of each total, and return the readings.

        A meter begins at its total. It then ignores every recount, which a receiver would take for traffic.
        """
        if not totals:
            return {}
        steps = Counter(
            (event.mark, "entered" if event.action == "enter" else event.action)
            for event in events
            if (event.class_name or PERSON) in self.classes and event.class_name != UNKNOWN
        )
        with self._store.writing() as tables:
            camera = tables.cameras.named(self._camera).id
            return {
                (mark, kind): tables.events.advance_meter(camera, mark, kind, total, steps[mark, kind])
                for (mark, kind), total in totals.items()
                if kind != "undecided"
            }


def _occupancy(marks: Mapping[str, CameraMark], events: Sequence[Event]) -> dict[str, int]:
    """How many are in each zone, going by all the events of some visits. Unknown things are not counted."""
    events = [event for event in events if event.class_name != UNKNOWN]
    present = Counter(event.mark for event in events if event.action == "enter")
    present.subtract(event.mark for event in events if event.action == "leave")
    return {name: present[name] for name, mark in marks.items() if not mark.is_line}


def _key(event: Event) -> tuple[str, str, float]:
    """What tells an event from the others of its visit."""
    return event.mark, event.action, event.time
