"""Writing a camera's batches into a logbook. Each is one transaction, so a kill leaves whole batches.

A joint is a time at which one run's footage begins or ends, and may meet the footage of another run.
"""

import time
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from seewhy.boxes.geometry import feet, heights
from seewhy.logbook.marks import recount_visits
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.visits import Portrait
from seewhy.logbook.store.watched import JOINT_SECONDS
from seewhy.logbook.visits import VisitBatch
from seewhy.people.events.rule import Ending
from seewhy.people.marks import Size
from seewhy.words.index import items

#: At a joint, a visit may go on from one that ended up to this many seconds before it.
_REACH_SECONDS = 2 * JOINT_SECONDS
#: It must then begin within this many heights of the other's end,
_NEAR = 0.5
#: and this many more for each second between them.
_PACE = 1.2
#: It may also begin this many seconds before that end, since a run that was cut off reads its last frame
#: again.
_OVERLAP_SECONDS = 0.002


def end_open_visits(store: VisitStore, camera: str) -> None:
    """End the visits of a camera that a kill or a fault left open."""
    with store.writing() as tables:
        stored = tables.cameras.named(camera)
        recount_visits(tables, stored, tables.visits.cut_short_open(stored.id), now=0)


class BatchWriter:
    """Stores the batches of one run of a tracker that looks for `classes`, with their events.

    Visits that an earlier run left open end first.
    """

    def __init__(self, store: VisitStore, camera: str, classes: Sequence[str]) -> None:
        self._classes = classes
        self._store = store
        self._camera = camera
        self._open_visits: dict[int, int] = {}  # by the tracker's id
        end_open_visits(store, camera)

    def write(self, batch: VisitBatch, joints: Sequence[float] = ()) -> dict[int, int]:
        """Store a batch, and return the id of each of its visits by the tracker's id.

        Someone who walks across one of the `joints` makes one visit.
        """
        with self._store.writing() as tables:
            camera = tables.cameras.named(self._camera)
            tables.cameras.set_view(camera.id, batch.size, batch.scene)
            visits = {}
            for track, update in batch.visits.items():
                visit = self._open_visits.get(track)
                if visit is None:
                    visit = tables.visits.add(camera.id, update, batch.size)
                tables.visits.extend(visit, update)
                if update.portrait is not None:
                    _offer_portrait(tables, visit, update.portrait, time.time())
                visits[track] = visit

            changed = set(visits.values())
            for joint in joints:
                for later, earlier in _continuations(tables, camera, batch.size, joint):
                    _merge(tables, later, earlier)
                    visits = {track: earlier if visit == later else visit for track, visit in visits.items()}
                    changed = (changed - {later}) | {earlier}
            recount_visits(tables, camera, changed, batch.end)
            tables.watched.add(camera.id, self._classes, batch.start, max((batch.end, *joints)))
        self._open_visits = {
            track: visits[track] for track, update in batch.visits.items() if update.ending is Ending.OPEN
        }
        return visits


def _continuations(tables: Tables, camera: StoredCamera, size: Size, joint: float) -> list[tuple[int, int]]:
    """Pair each visit that begins just after a joint with the one that it goes on from, if there is one."""
    before = tables.visits.ending_between(camera.id, joint - _REACH_SECONDS, joint)
    starting = tables.visits.starting_between(camera.id, joint, joint + _REACH_SECONDS)
    after = [visit for visit in starting if visit not in before]
    if not before or not after:
        return []
    last_steps = np.array([tables.visits.path(visit)[-1] for visit in before])
    first_steps = np.array([tables.visits.path(visit)[0] for visit in after])
    last_boxes = last_steps[:, 1:] * np.tile(size, 2)
    first_boxes = first_steps[:, 1:] * np.tile(size, 2)

    # Each of these is (before, after).
    seconds = first_steps[:, 0] - last_steps[:, :1]
    pixels = np.linalg.norm(feet(first_boxes) - feet(last_boxes)[:, None], axis=2)
    distances = pixels / heights(last_boxes)[:, None].clip(min=1)
    costs = (distances / (_NEAR + _PACE * seconds.clip(min=0))).clip(max=1)
    costs[(seconds <= -_OVERLAP_SECONDS) | (seconds > _REACH_SECONDS)] = 1
    for row, earlier in enumerate(before):
        class_name = tables.visits.get(earlier).class_name
        costs[row, [tables.visits.get(later).class_name != class_name for later in after]] = 1

    rows, columns = linear_sum_assignment(costs)
    return [(after[j], before[i]) for i, j in zip(rows, columns, strict=True) if costs[i, j] < 1]


def _merge(tables: Tables, later: int, earlier: int) -> None:
    """Make one visit of two, with the better portrait and the verdicts of both."""
    portrait = tables.portraits.get(later)
    stored_at = tables.portraits.stored_at(later)
    if portrait is not None and stored_at is not None:
        _offer_portrait(tables, earlier, portrait, stored_at)
    items.merge(tables.sql, later, earlier)
    tables.visits.merge(later, earlier)


def _offer_portrait(tables: Tables, visit: int, portrait: Portrait, stored_at: float) -> None:
    """A portrait on which the owner has given a verdict stays, even if a better one comes."""
    has_one = tables.portraits.stored_at(visit) is not None
    if not (has_one and items.is_judged(tables.sql, visit)):
        tables.portraits.offer(visit, portrait, stored_at)
