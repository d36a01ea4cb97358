"""A picture for each event, of its own person at its own moment."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from seewhy.media.images import encode_image
from seewhy.people.events.event import Event
from seewhy.people.frames import Tracked, TrackedFrame
from seewhy.people.outputs.drawing import draw_person

#: A snapshot's longer side is at most this many pixels.
_SIDE = 1280
#: A clear view is worth this many seconds between it and the event, against one that is wholly hidden.
_SECONDS_FOR_CLEAR = 2


def with_snapshots(results: Iterable[Tracked]) -> Iterator[Tracked]:
    """Yield the same frames and gaps, with a `snapshot` in each of their events."""
    views = _BestViews()
    for result in results:
        if isinstance(result, TrackedFrame):
            views.add(result)
        events = tuple(replace(event, snapshot=views.snapshot(event)) for event in result.events)
        yield replace(result, events=events)
        if isinstance(result, TrackedFrame):
            views.keep_pending(result)
        elif result.ends_tracks:
            views = _BestViews()


class _PersonView(NamedTuple):
    """A frame that shows a person, and the share of them that is hidden in it."""

    frame: TrackedFrame
    hidden: float

    def flaw(self, time: float) -> float:
        """How badly this shows the person at `time`, in seconds."""
        return self.hidden * _SECONDS_FOR_CLEAR + abs(self.frame.seconds - time)


class _Moment(NamedTuple):
    """A time to which an event may be dated, and the best view of its person so far."""

    time: float
    view: _PersonView


class _BestViews:
    """Events are dated back, so this keeps the best view of each moment to which one may yet be dated."""

    def __init__(self) -> None:
        self._latest: dict[int, _PersonView] = {}  # by person: the best for the present
        self._moments: dict[tuple[int, int | None], _Moment] = {}  # by person and frame

    def add(self, frame: TrackedFrame) -> None:
        """Let a frame's views compete for the present moment, and for each earlier one that is kept."""
        now = frame.seconds
        views = {
            person: _PersonView(frame, float(hidden))
            for person, hidden in zip(frame.ids, frame.hidden_shares(), strict=True)
        }
        for person, view in views.items():
            self._latest[person] = _better(view, self._latest.get(person, view), now)
            self._moments[person, frame.frame] = _Moment(now, self._latest[person])
        for (person, index), moment in self._moments.items():
            if person in views:
                best = _better(moment.view, views[person], moment.time)
                self._moments[person, index] = _Moment(moment.time, best)

    def snapshot(self, event: Event) -> bytes:
        """A JPEG of an event.

        A live one may be dated to before its person had an id, and gets a later view.
        """
        moment = self._moments.get((event.track, event.frame))
        view = self._latest[event.track] if moment is None else moment.view
        picture = draw_person(view.frame, event.track)
        picture.thumbnail((_SIDE, _SIDE))
        return encode_image(picture, "JPEG", quality=85)

    def keep_pending(self, frame: TrackedFrame) -> None:
        """Forget the views that no event after `frame` can need."""
        self._moments = {key: moment for key, moment in self._moments.items() if key in frame.pending}
        for person in frame.gone:
            self._latest.pop(person, None)


def _better(first: _PersonView, second: _PersonView, time: float) -> _PersonView:
    return first if first.flaw(time) <= second.flaw(time) else second
