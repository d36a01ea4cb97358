"""The news of a live camera, read from its logbook, so that nothing is announced before it is stored."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from seewhy.boxes.detections import PERSON
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.events import CameraMark
from seewhy.logbook.store.visits import Visit
from seewhy.logbook.words import VisitWords
from seewhy.people.announcer import News
from seewhy.people.events.event import Event
from seewhy.people.events.rule import Ending, EventKind
from seewhy.people.marks import Line
from seewhy.runtime.errors import SeewhyError

#: The kinds of event that each total adds up, for a line and for a zone.
_LINE_TOTALS = {"in": [EventKind.IN], "out": [EventKind.OUT]}
_ZONE_TOTALS = {"entered": [EventKind.STAY, EventKind.CUT_STAY, EventKind.OPEN_STAY]}


class NewsReader:
    """Gathers what has not been told yet of one camera. With a `query`, only the visits that match count."""

    def __init__(self, store: VisitStore, words: VisitWords, camera: str, query: str) -> None:
        #: What the camera looks for now. The totals leave out any other class that it once looked for.
        self.classes: Collection[str] = ()
        self._store = store
        self._words = words
        self._camera = camera
        self._query = query
        # For each visit that may have more to tell, the `_key` of each event that has been told.
        self._told: dict[int, set[tuple[str, str, float]]] = {}

    def gather(self, changed: Iterable[int], is_available: bool, with_totals: bool) -> News:
        """The news of the `changed` visits, and of the earlier ones that were not over or had no words yet.

        It has the totals if there is a new event, or if `with_totals` asks for them.
        """
        for number in changed:
            self._told.setdefault(number, set())
        visits = self._judgeable_visits()
        counted = self._matching(np.array([visit.id for visit in visits if not visit.is_wrong], int))

        events: list[Event] = []
        ended = [visit.id for visit in visits if visit.ending != Ending.OPEN]
        present: Counter[str] = Counter()
        with self._store.reading() as tables:
            marks = tables.events.marks(tables.cameras.named(self._camera).id)
            for visit in visits:
                if visit.id in counted:
                    own_events = list(self._events(tables, visit, marks))
                    events += [event for event in own_events if _key(event) not in self._told[visit.id]]
                    present.update(event.mark for event in own_events if event.action == "enter")
                    present.subtract(event.mark for event in own_events if event.action == "leave")
            portraits = [tables.portraits.get(visit) for visit in ended if visit in counted]

        occupancy = {name: present[name] for name, mark in marks.items() if not mark.is_line}
        totals = self._totals(marks.values()) if self.classes and (events or with_totals) else {}

        # Nothing counts as told until all that can fail is done.
        for event in events:
            self._told[event.track].add(_key(event))
        for number in ended:
            del self._told[number]
        jpegs = [portrait.jpeg for portrait in portraits if portrait is not None]
        return News(events, occupancy, totals, is_available, jpegs)

    def _judgeable_visits(self) -> list[Visit]:
        """The visits that have more to tell, less those whose portraits the query must wait for."""
        visits = []
        with self._store.reading() as tables:
            for number in sorted(self._told):
                if not tables.visits.exists(number):  # it was merged into another
                    del self._told[number]
                    continue
                visit = tables.visits.get(number)
                may_get_words = visit.ending == Ending.OPEN or tables.portraits.stored_at(number) is not None
                must_wait = bool(self._query) and may_get_words and not tables.portraits.is_described(number)
                if not must_wait:
                    visits.append(visit)
        return visits

    def _matching(self, visits: np.ndarray) -> set[int]:
        """Those of some visits that match the query, or all of them if there is none."""
        if not self._query or not len(visits):
            return set(visits.tolist())
        with suppress(SeewhyError):  # no visit has words yet
            return set(self._words.scores(self._query, visits))
        return set()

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

    def _totals(self, marks: Iterable[CameraMark]) -> dict[tuple[str, str], int]:
        """The crossings and the entries that the logbook holds from its beginning, of the `classes`."""
        with self._store.reading() as tables:
            camera = tables.cameras.named(self._camera)
            former = [name for name in tables.visits.classes(camera.id) if name not in self.classes]
            left_out = np.append(tables.visits.wrong(camera.id), tables.visits.of_classes(camera.id, former))
        totals = {}
        for mark in marks:
            for name, kinds in (_LINE_TOTALS if mark.is_line else _ZONE_TOTALS).items():
                with self._store.reading() as tables:
                    visits = tables.events.visits_with(mark, kinds)
                visits = visits[~np.isin(visits, left_out)]
                if self._query:
                    visits = visits[np.isin(visits, list(self._matching(np.unique(visits))))]
                totals[mark.name, name] = len(visits)
        return totals


def _key(event: Event) -> tuple[str, str, float]:
    """What tells an event from the others of its visit."""
    return event.mark, event.action, event.time
