"""A picture for each event, of its own person at its own moment."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from seewhy.media.images import encode_image
from seewhy.people.outputs.drawing import draw_person
from seewhy.people.sighting import Sighting, Sightings

_SIDE = 1280  # pixels, at most
#: A clear view is worth this many seconds between it and the event, against one that is wholly hidden.
_SECONDS_FOR_CLEAR = 2


class _View(NamedTuple):
    sighting: Sighting
    hidden: float  # the share of the person

    def flaw(self, time: float) -> float:
        return self.hidden * _SECONDS_FOR_CLEAR + abs(self.sighting.seconds - time)


def with_snapshots(sightings: Iterable[Sighting]) -> Sightings:
    """Events are dated back, so the best view is kept of each moment to which one may yet be dated."""
    latest: dict[int, _View] = {}  # for each person, the best for the present moment
    kept: dict[tuple[int, int], tuple[float, _View]] = {}  # by person and frame: its time and best view
    for sighting in sightings:
        now = {
            each: _View(sighting, float(hidden))
            for each, hidden in zip(sighting.ids, sighting.hidden_shares(), strict=True)
        }
        for person, view in now.items():
            latest[person] = _better(view, latest.get(person, view), sighting.seconds)
            kept[person, sighting.frame or 0] = sighting.seconds, latest[person]
        for (person, frame), (time, view) in kept.items():
            kept[person, frame] = time, _better(view, now.get(person, view), time)
        # In a live run, an event may be dated to before its person had an id.
        views = [
            kept.get((each["id"], each["frame"]), (0, latest[each["id"]]))[1] for each in sighting.events
        ]
        jpegs = (_jpeg(view.sighting, each["id"]) for view, each in zip(views, sighting.events, strict=True))
        yield replace(sighting, snapshots=tuple(jpegs))
        kept = {moment: best for moment, best in kept.items() if moment in sighting.pending}
        latest = {person: view for person, view in latest.items() if person not in sighting.gone}


def _better(a: _View, b: _View, time: float) -> _View:
    return a if a.flaw(time) <= b.flaw(time) else b


def _jpeg(sighting: Sighting, person: int) -> bytes:
    picture = draw_person(sighting, person)
    picture.thumbnail((_SIDE, _SIDE))
    return encode_image(picture, "JPEG", quality=85)
