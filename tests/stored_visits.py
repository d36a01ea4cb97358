"""Visits and watched time that are put straight into a logbook's camera "door", with no footage."""

import numpy as np

from seewhy.logbook.store.visits import PathStep, Portrait, VisitUpdate
from seewhy.logbook.times import seconds_of
from seewhy.people.events.rule import Ending

#: A box in shares of the picture, which stands away from `recorders.GATE`.
POSTER = (0.1, 0.2, 0.2, 0.8)
#: The boxes of a walk in through that line.
WALK_IN = [(x, 0.4, x + 0.1, 0.8) for x in (0.2, 0.3, 0.6, 0.7)]


def watch(logbook, start, end, classes=("person", "unknown")):
    with logbook.store.writing() as tables:
        camera = tables.cameras.add("door")
        tables.watched.add(
            camera.id, classes, *(seconds_of(each, 0, zone=camera.zone) for each in (start, end))
        )


def add_visit(logbook, start, boxes, class_name="person", jpeg=None):
    """Add a visit that has one of the `boxes` in each second, and return its id."""
    with logbook.store.writing() as tables:
        camera = tables.cameras.add("door")
        first = seconds_of(start, 0, zone=camera.zone)
        steps = [PathStep(first + second, *box) for second, box in enumerate(boxes)]
        update = VisitUpdate(class_name, False, steps, 0.9, ending=Ending.WENT)
        visit = tables.visits.add(camera.id, update, (320, 160))
        tables.visits.extend(visit, update)
        if jpeg:
            tables.portraits.offer(visit, Portrait(1, first, np.array(boxes[0]), jpeg), first)
    return visit
