"""The compiled counter of stored paths against its plain twin, the tracker's own."""

import numpy as np
import pytest

from seewhy.boxes.detections import Detections
from seewhy.logbook import counts
from seewhy.logbook.database import LogbookFile
from seewhy.logbook.visits import VisitBuilder
from seewhy.logbook.writing import Writer
from seewhy.people.frames import FrameRecord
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
        yield FrameRecord("", frame, frame / 10, Detections(boxes, np.full(len(boxes), 0.9)), size=SIZE)


@pytest.mark.parametrize("hindsight", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_stored_paths_give_the_trackers_events(tmp_path, seed, hindsight):
    random = np.random.default_rng(seed)
    lines = {f"line{n}": random.uniform((0, 0.2), 1, (2, 2)) for n in range(12)}
    zones = {f"zone{n}": random.uniform((0, 0.2), 1, (3, 2)) for n in range(12)}
    seen = list(Tracker(lines=lines, zones=zones).follow(wanderers(random), hindsight=hindsight))
    told = sorted(
        (
            event["name"],
            event["id"],
            event.get("direction") or ("cut short" if event.get("cut_short") else "stay"),
            round(event["time"] - event.get("seconds", 0), 2),
            round(event.get("seconds", 0), 2),
        )
        for each in seen
        for event in each.events
        if event["event"] != "enter"
    )

    file = LogbookFile.create(tmp_path / "logbook")
    writer = Writer(file, "door")
    people = {}
    for batch in VisitBuilder(0.5, has_pictures=False).batches(seen, lambda _: ORIGIN, 7):
        people |= zip(writer.write(batch), batch.visits, strict=True)
    kinds = "in", "out", "stay", "cut short"
    with file.transaction() as sql:
        stored = sorted(
            (name, people[visit], kinds[int(kind)], round(time - ORIGIN, 2), round(seconds, 2))
            for name, corners in (lines | zones).items()
            for time, visit, kind, seconds in counts.events_of(
                sql, writer.camera, corners, 0, np.inf
            ).tolist()
        )
    assert stored == told
    assert len(told) > 20
