"""How long it takes to pass a camera, going by its visits. Key frames that are skimmed must be closer."""

from collections.abc import Iterable, Iterator
from itertools import islice
from math import inf

from seewhy.boxes.geometry import iou
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.visits import VisitRange
from seewhy.logbook.visits import VisitBatch
from seewhy.people.events.rule import Ending
from seewhy.people.footage.stillness import Stillness
from seewhy.people.wording import UNKNOWN

#: Until its visits show otherwise, passing a camera is taken to need this many seconds. It is just over 2,
#: which is the usual time between a camera's key frames.
_USUAL_SECONDS = 2.1
#: It takes this many visits to show that it needs longer,
_LEAST_VISITS = 20
#: and it is never taken to need longer than this.
_MOST_SECONDS = 10.1
#: Of each class, the latest so many visits count.
_LATEST_VISITS = 100
#: One in this many of them may be shorter, as a glimpse in a corner is.
_GLIMPSES = 20
#: A live camera's visits are asked again after this many seconds.
_REFRESH_SECONDS = 60


def passing_seconds(tables: Tables, camera: int) -> float:
    """The seconds for which whatever passes a camera is in view at least. Unknown things count too."""
    classes = [*tables.visits.classes(camera), UNKNOWN]
    lengths = [_lengths(tables, camera, class_name) for class_name in classes]
    longest = _MOST_SECONDS if sum(map(len, lengths)) >= _LEAST_VISITS else _USUAL_SECONDS
    return min([longest, *(each[len(each) // _GLIMPSES] for each in lengths if each)])


def renewing_gap(
    batches: Iterable[VisitBatch], stillness: Stillness, store: VisitStore, camera: str
) -> Iterator[VisitBatch]:
    """Yield a live camera's batches, and keep the `longest_gap` of its `stillness` true to its visits."""
    renewed = -inf
    for batch in batches:
        yield batch
        if abs(batch.end - renewed) >= _REFRESH_SECONDS:
            renewed = batch.end
            with store.reading() as tables:
                stillness.longest_gap = passing_seconds(tables, tables.cameras.named(camera).id)


def _lengths(tables: Tables, camera: int, class_name: str) -> list[float]:
    """The seconds of the latest visits of a class that were seen to their end, shortest first."""
    latest = tables.visits.in_range(
        VisitRange(camera, class_name, -inf, inf, is_wrong=False), latest_first=True
    )
    visits = [tables.visits.get(visit) for _, visit in list(islice(latest, _LATEST_VISITS))]
    return sorted(
        visit.end - visit.start
        for visit in visits
        if visit.ending == Ending.WENT and (class_name != UNKNOWN or _has_travelled(tables, visit.id))
    )


def _has_travelled(tables: Tables, visit: int) -> bool:
    """Whether a visit ended clear of where it began. An unknown one that did not is mostly a flicker."""
    boxes = tables.visits.path(visit)[:, 1:]
    return not iou(boxes[:1], boxes[-1:]).any()
