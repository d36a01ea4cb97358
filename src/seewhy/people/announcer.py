"""Telling other programs what one camera sees. `track` and the logbook both do it through here."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Self

from seewhy.people.camera_state import CameraState
from seewhy.people.delivery import Camera, receivers_for
from seewhy.people.events.event import Event


@dataclass(frozen=True)
class Destinations:
    """The URLs of the programs that are told. It is true if there is any."""

    webhook: str | None = None
    mqtt: str | None = None

    def __bool__(self) -> bool:
        return bool(self.webhook or self.mqtt)


@dataclass(frozen=True)
class News:
    """What has happened at a camera since the last news, and how things stand now."""

    events: Sequence[Event]
    #: How many are in each zone, by its name.
    occupancy: Mapping[str, int]
    #: The totals that may have changed, by a mark's name and "in", "out", "entered" or "undecided".
    totals: Mapping[tuple[str, str], int]
    state: CameraState
    #: A JPEG of each visit that has ended.
    portraits: Sequence[bytes] = ()
    #: Like `totals`, which a logbook may count again, but these rise with each event and with nothing else.
    meters: Mapping[tuple[str, str], int] = field(default_factory=dict)
    #: How many more are in each zone, whom the query cannot judge.
    undecided: Mapping[str, int] = field(default_factory=dict)


class Announcer:
    """Sends one camera's news to every destination while it is entered. A wrong URL is refused at once."""

    def __init__(self, camera: Camera, destinations: Destinations) -> None:
        self.camera = camera
        self._receivers = receivers_for(camera, destinations.webhook, destinations.mqtt)

    def announce(self, news: News) -> None:
        """Queue the news for every destination. This does not wait for the network."""
        for receiver in self._receivers:
            if news.state is not CameraState.LIVE:  # first, or a zone would seem empty for a moment
                receiver.camera_state(news.state)
            for event in news.events:
                receiver.send(event.as_json(), event.snapshot)
            for portrait in news.portraits:
                receiver.portrait(portrait)
            receiver.totals(news.totals, news.meters)
            for zone, people in news.occupancy.items():
                receiver.occupancy(zone, people, news.undecided.get(zone, 0))
            receiver.camera_state(news.state)

    def __enter__(self) -> Self:
        with ExitStack() as entered:
            for receiver in self._receivers:
                entered.enter_context(receiver)
            self._entered = entered.pop_all()
        return self

    def __exit__(self, *_error: object) -> None:
        self._entered.close()
