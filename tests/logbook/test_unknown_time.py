"""A hole in the footage and a camera that has moved make no events, in a tracker or in stored paths."""

from dataclasses import replace

import numpy as np
import pytest
from walkers import SIZE, box

from seewhy import Detections, Tracker
from seewhy.logbook.marks import moved_steps
from seewhy.logbook.store import VisitStore
from seewhy.logbook.summary import RunSummary
from seewhy.logbook.visits import VisitBuilder, hold_until
from seewhy.media.live import Outage
from seewhy.people.events.rule import EventKind, replay
from seewhy.people.frames import DetectedFrame

#: Someone at x = 305 is at the picture's edge, just short of the door, and in the porch.
DOOR = [(0.98, 1), (0.98, 0)]
PORCH = [(0.8, 0.5), (1, 0.5), (1, 1), (0.8, 1)]
GATE = [(0.5, 1), (0.5, 0)]

both_ways = pytest.mark.parametrize("hindsight", [True, False])


def frames(places, start=0.0, score=0.9, **fields):
    """Ten frames a second, each with someone at an x, or with nobody for None."""
    made = []
    for number, x in enumerate(places):
        found = Detections.empty() if x is None else Detections([box(x)], [score])
        time = round(start + number / 10, 3)
        made.append(DetectedFrame("camera", round(10 * time), time, found, size=SIZE, **fields))
    return made


class Stored:
    """Stores tracks as a live camera does, and keeps every crossing of the door that it would announce."""

    def __init__(self):
        self.store = VisitStore(path=None)
        self.visits = []
        self.moved = []
        self.announced = set()
        with self.store.writing() as tables:
            self.camera = tables.cameras.add("door").id

    def add(self, results):
        ids = {}
        for batch in VisitBuilder(0.5).batches(results, lambda _: 1000):
            with self.store.writing() as tables:
                for track, update in batch.visits.items():
                    if track not in ids:
                        ids[track] = tables.visits.add(self.camera, update, batch.size)
                        self.visits.append(ids[track])
                    tables.visits.extend(ids[track], update)
            if batch.camera_moved:
                self.moved.append((batch.start, batch.end))
            if self.visits:
                self.announced.update(self.kinds(DOOR, batch.end))
        return self

    def kinds(self, corners, now=np.inf):
        with self.store.reading() as tables:
            batch = tables.visits.paths_of(self.visits, now)
        events = replay(np.array(corners), batch.paths, 0, moved_steps(batch, self.moved))
        return [EventKind(kind) for _, kind, _, _ in events]


@both_ways
@pytest.mark.parametrize("hole", [1.2, 3, 5.5])
@pytest.mark.parametrize("missed", [0, 1])
def test_someone_who_stands_at_a_door_over_a_hole_stays_and_crosses_nothing(hindsight, hole, missed):
    before = frames([305] * 20)
    outages = [Outage(1.9, seconds, "stalled") for seconds in range(2, int(hole)) if not hindsight]
    after = frames([None] * missed + [305] * 20, start=2 + hole, score=0.7)
    tracker = Tracker(lines={"door": DOOR}, zones={"porch": PORCH})
    stored = Stored().add(tracker.follow([*before, *outages, *after], hindsight))
    assert tracker.counts == {("porch", "enter"): 1, ("porch", "leave"): 1}
    assert (len(stored.visits), stored.announced, stored.kinds(PORCH)) == (1, set(), [EventKind.CUT_STAY])


@both_ways
def test_someone_who_is_gone_after_a_hole_has_left_by_the_door(hindsight):
    tracker = Tracker(lines={"door": DOOR})
    stored = Stored().add(tracker.follow([*frames([305] * 20), *frames([None] * 20, start=5)], hindsight))
    assert (tracker.counts, stored.kinds(DOOR)) == ({("door", "in"): 1}, [EventKind.IN])


def test_a_visit_that_goes_on_in_another_run_is_held_over_the_hole():
    stored = Stored()
    for start in (0, 3.2):
        stored.add(Tracker().follow(frames([305] * 20, start), hindsight=True))
    earlier, later = stored.visits
    with stored.store.writing() as tables:
        hold_until(tables, earlier, tables.visits.get(later).start)
        tables.visits.merge(later, earlier)
    stored.visits = [earlier]
    assert (stored.kinds(DOOR), stored.kinds(PORCH)) == ([], [EventKind.CUT_STAY])


@both_ways
def test_only_what_happens_while_the_camera_is_in_its_place_is_counted(hindsight):
    """They cross the gate, come back while the camera has moved, and cross it again."""
    there = np.linspace(100, 270, 30)
    footage = [*frames(there), *frames(there[::-1], 3, camera_moved=True), *frames(there, 6)]
    tracker = Tracker(lines={"gate": GATE}, zones={"porch": PORCH})
    results = list(tracker.follow(footage, hindsight))
    stored = Stored().add(results)
    assert tracker.counts == {("gate", "in"): 2, ("porch", "enter"): 2, ("porch", "leave"): 2}
    assert stored.kinds(GATE) == [EventKind.IN] * 2
    assert stored.kinds(PORCH) == [EventKind.CUT_STAY] * 2
    assert (len(stored.visits), stored.moved[0][0], stored.moved[-1][1]) == pytest.approx(
        (1, 1002.95, 1005.95)
    )


def totals(footage, **options):
    summary = RunSummary(0.5, **options)
    for result in Tracker(lines={"gate": GATE}).follow(footage, hindsight=True):
        summary.add(result)
    return str(summary.totals()).split("; ")


def test_the_totals_say_what_time_they_leave_out():
    footage = [*frames([100] * 20), *frames([100] * 15, 2, camera_moved=True), *frames([100] * 20, 3.5)]
    footage += [replace(frame, frame=frame.frame + 100) for frame in frames([100] * 20, 8.4)]
    assert totals(footage) == [
        "1 person",
        "gate: 0 in, 0 out",
        "camera moved for 1.5 s, in which lines and zones did not count",
        "not watched for 3.0 s, in which no frames came",
    ]


@pytest.mark.parametrize(
    ("classes", "said"),
    [((), "0 people"), (["car"], "0 cars"), (["bus", "man with a dog"], "0 buses, 0 men with a dog")],
)
def test_a_class_that_was_not_found_is_named_in_the_totals(classes, said):
    assert totals(frames([None] * 3), classes=classes)[0] == said
