"""A picture for each event, of its own person at its own moment."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from seewhy.media.images import encode_image
from seewhy.people.events.event import Event
from seewhy.people.frames import Tracked, TrackedFrame, with_unknown
from seewhy.people.outputs.drawing import draw_person

#: A snapshot's longer side is at most this many pixels.
_SIDE = 1280
#: A clear view is worth this many seconds between it and the event, against one that is wholly hidden.
_SECONDS_FOR_CLEAR = 2


def with_snapshots(results: Iterable[Tracked], shows_unknown: bool = False) -> Iterator[Tracked]:
    """Yield the same frames and gaps, with a `snapshot` in each of their events that is to be shown."""
    views = _BestViews()
    for result in results:
        shown = with_unknown(result) if shows_unknown else result
        if isinstance(shown, TrackedFrame):
            views.add(shown)
        unknown: Any = tuple(views.pictured(each) if shows_unknown else each for each in result.unknown)
        yield replace(views.pictured(result), unknown=unknown)
        if isinstance(shown, TrackedFrame):
            views.keep_pending(shown)
        elif shown.ends_tracks:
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

    def pictured(self, result: Tracked) -> Tracked:
        """A frame or a gap with a snapshot in each of its own events."""
        events = tuple(replace(event, snapshot=self._snapshot(event)) for event in result.events)
        return replace(result, events=events)

    def _snapshot(self, event: Event) -> bytes | None:
        """A JPEG of an event.

        A live one may be dated to before its person had an id, and gets a later view. An unknown thing may
        have gone before it had one, and gets none.
        """
        moment = self._moments.get((event.track, event.frame))
        view = self._latest.get(event.track) if moment is None else moment.view
        if view is None:
            return None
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
