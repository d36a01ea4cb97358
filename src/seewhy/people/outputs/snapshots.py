"""A picture for each event, of its own person at its own moment."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from seewhy.media.images import encode_image
from seewhy.people.frames import FrameRecord, FrameRecords
from seewhy.people.outputs.drawing import draw_person

_SIDE = 1280  # pixels, at most
#: A clear view is worth this many seconds between it and the event, against one that is wholly hidden.
_SECONDS_FOR_CLEAR = 2


class _KeptFrame(NamedTuple):
    record: FrameRecord
    hidden: float  # the share of the person

    def flaw(self, time: float) -> float:
        return self.hidden * _SECONDS_FOR_CLEAR + abs(self.record.seconds - time)


def with_snapshots(records: Iterable[FrameRecord]) -> FrameRecords:
    """Events are dated back, so the best view is kept of each moment to which one may yet be dated."""
    latest: dict[int, _KeptFrame] = {}  # for each person, the best for the present moment
    kept: dict[tuple[int, int], tuple[float, _KeptFrame]] = {}  # by person and frame: its time and best view
    for record in records:
        now = {
            each: _KeptFrame(record, float(hidden))
            for each, hidden in zip(record.ids, record.hidden_shares(), strict=True)
        }
        for person, view in now.items():
            latest[person] = _better(view, latest.get(person, view), record.seconds)
            kept[person, record.frame or 0] = record.seconds, latest[person]
        for (person, frame), (time, view) in kept.items():
            kept[person, frame] = time, _better(view, now.get(person, view), time)
        # In a live run, an event may be dated to before its person had an id.
        views = [kept.get((each["id"], each["frame"]), (0, latest[each["id"]]))[1] for each in record.events]
        jpegs = (_jpeg(view.record, each["id"]) for view, each in zip(views, record.events, strict=True))
        yield replace(record, snapshots=tuple(jpegs))
        kept = {moment: best for moment, best in kept.items() if moment in record.pending}
        latest = {person: view for person, view in latest.items() if person not in record.gone}


def _better(a: _KeptFrame, b: _KeptFrame, time: float) -> _KeptFrame:
    return a if a.flaw(time) <= b.flaw(time) else b


def _jpeg(record: FrameRecord, person: int) -> bytes:
    picture = draw_person(record, person)
    picture.thumbnail((_SIDE, _SIDE))
    return encode_image(picture, "JPEG", quality=85)
