"""Writing a camera's batches into a logbook. Each is in one transaction, so a kill leaves whole batches."""

import time
from collections.abc import Sequence

from seewhy.logbook.marks import recount_visits
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.visits import Portrait
from seewhy.logbook.visits import VisitBatch
from seewhy.people.events.rule import Ending
from seewhy.words.index import items


def end_open_visits(store: VisitStore, camera: str) -> None:
    """End the visits of a camera that a kill or a fault left open."""
    with store.writing() as tables:
        stored = tables.cameras.named(camera)
        recount_visits(tables, stored, tables.visits.cut_short_open(stored.id), now=0)


def add_batch(tables: Tables, camera: int, batch: VisitBatch, open_visits: dict[int, int]) -> dict[int, int]:
    """Store a batch's visits and pictures, and return the id of each visit by the tracker's id.

    `open_visits` holds those ids for the visits that are not over, and is kept up to date.
    """
    tables.cameras.set_view(camera, batch.size, batch.scene)
    if batch.home_view is not None:
        tables.cameras.set_home_view(camera, batch.home_view)
    visits = {}
    for track, update in batch.visits.items():
        visit = open_visits.pop(track, None)
        if visit is None:
            visit = tables.visits.add(camera, update, batch.size)
        tables.visits.extend(visit, update)
        if update.portrait is not None:
            offer_portrait(tables, visit, update.portrait, time.time())
        visits[track] = visit
        if update.ending is Ending.OPEN:
            open_visits[track] = visit
    return visits


def offer_portrait(tables: Tables, visit: int, portrait: Portrait, stored_at: float) -> None:
    """Store a visit's portrait if it is better, unless the owner has given a verdict on the one it has."""
    has_one = tables.portraits.stored_at(visit) is not None
    if not (has_one and items.is_judged(tables.sql, visit)):
        tables.portraits.offer(visit, portrait, stored_at)


class BatchWriter:
    """Stores the batches of a live camera that looks for `classes`, with their events.

    Visits that an earlier run left open end first.
    """

    def __init__(self, store: VisitStore, camera: str, classes: Sequence[str]) -> None:
        self._classes = classes
        self._store = store
        self._camera = camera
        self._open_visits: dict[int, int] = {}
        end_open_visits(store, camera)

    def write(self, batch: VisitBatch) -> dict[int, int]:
        """Store a batch, and return the id of each of its visits by the tracker's id."""
        with self._store.writing() as tables:
            camera = tables.cameras.named(self._camera)
            visits = add_batch(tables, camera.id, batch, self._open_visits)
            tables.watched.add(camera.id, self._classes, batch.start, batch.end, batch.camera_moved)
            recount_visits(tables, camera, list(visits.values()), batch.end)
        return visits
