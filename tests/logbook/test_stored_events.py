"""The rule for events, frame by frame and compiled over stored paths, against its plain twin."""

from dataclasses import replace

import numpy as np
import pytest
from plain_counter import plain_events

from seewhy.boxes.detections import Detections
from seewhy.logbook.marks import events_at
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.events import CameraMark
from seewhy.logbook.visits import VisitBuilder
from seewhy.logbook.writing import BatchWriter
from seewhy.people.events.rule import EventKind
from seewhy.people.frames import DetectedFrame
from seewhy.people.tracking.tracker import Tracker

SIZE = (640, 480)
ORIGIN = 1_772_434_800


def wanderers(random, frames=400, people=12):
    starts = random.integers(-40, frames - 30, people)
    steps = random.normal(0, 0.5, (people, 150, 2)).cumsum(axis=1) + random.normal(0, 3, (people, 1, 2))
    places = random.uniform((0, 120), SIZE, (people, 1, 2)) + steps.cumsum(axis=1)
    for frame in range(frames):
        feet = np.reshape(
            [path[frame - at] for at, path in zip(starts, places, strict=True) if 0 <= frame - at < 150],
            (-1, 2),
        )
        boxes = (np.tile(feet, 2) + np.array([-18, -90, 18, 0])).clip(0, SIZE * 2)
        boxes = boxes[(boxes[:, 2:] - boxes[:, :2] > (12, 50)).all(axis=1)]
        yield DetectedFrame("", frame, frame / 10, Detections(boxes, np.full(len(boxes), 0.9)), size=SIZE)


def tracked(seed, hindsight, dwell):
    """Random marks by name, and what a tracker makes of random walks among them."""
    random = np.random.default_rng(seed)
    lines = {f"line{n}": random.uniform((0, 0.2), 1, (2, 2)) for n in range(12)}
    zones = {f"zone{n}": random.uniform((0, 0.2), 1, (3 + n % 3, 2)) for n in range(12)}
    tracker = Tracker(lines=lines, zones=zones, dwell=dwell)
    return lines | zones, list(tracker.follow(wanderers(random), hindsight=hindsight))


cases = pytest.mark.parametrize(
    ("seed", "hindsight", "dwell"),
    [
        (seed, hindsight, dwell)
        for seed in (0, 1, 2)
        for hindsight, dwell in [(True, 0), (False, 0), (True, 1.25)]
    ],
)


@cases
def test_the_trackers_events_are_the_twins(seed, hindsight, dwell):
    _, results = tracked(seed, hindsight, dwell)
    events = [event.as_json() for result in results for event in result.events]
    assert events == plain_events(results, dwell)
    assert len(events) > 20


@cases
def test_stored_paths_give_the_twins_events(seed, hindsight, dwell):
    marks, results = tracked(seed, hindsight, dwell)
    expected = []
    for event in plain_events(results, dwell):
        if event["event"] != "enter":
            kind = event.get("direction") or ("cut_stay" if event.get("cut_short") else "stay")
            seconds = event.get("seconds", 0)
            start = event["time"] - seconds
            expected.append((event["name"], event["id"], kind, round(start, 2), round(seconds, 2)))

    store = VisitStore(path=None)
    with store.writing() as tables:
        camera = replace(tables.cameras.add("door"), dwell=dwell)
    writer = BatchWriter(store, "door", ["person"])
    tracks = {}
    for batch in VisitBuilder(7).batches(results, lambda _: ORIGIN):
        tracks |= {visit: track for track, visit in writer.write(batch).items()}
    stored = []
    with store.reading() as tables:
        for name, corners in marks.items():
            events = events_at(tables, camera, CameraMark(name, corners.tolist()), 0, np.inf)
            for time, visit, kind, seconds in zip(*vars(events).values(), strict=True):
                kind = EventKind(kind).name.lower()
                stored.append((name, tracks[visit], kind, round(time - ORIGIN, 2), round(seconds, 2)))
    assert sorted(stored) == sorted(expected)
    assert len(expected) > 20
