"""An event, and the JSON in which files, other programs and Python callers get it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from seewhy.people.events.rule import EventKind


@dataclass(frozen=True, slots=True)
class Event:
    """What one track did at one zone or line.

    Times are seconds into the footage or, in a logbook, since 1970. A stay gives two events: an `OPEN_STAY`
    when it is entered, and a `STAY` or a `CUT_STAY` when it is left.
    """

    kind: EventKind
    track: int  #: the tracker's id or, in a logbook, the visit's
    mark: str  #: the name of the zone or the line
    start: float  #: when the line was crossed, or the stay began
    time: float  #: when this happened: later than `start` only where a zone is left
    frame: int | None = None  #: the frame at `time`; a logbook keeps none
    class_name: str | None = None  #: None where no class was asked for
    heading: str | None = None  #: a crossing's way across the screen: left, right, up or down
    wall_time: float | None = None  #: `time` in seconds since 1970, if the footage has a time of day
    camera: str | None = None  #: in a logbook, which may have several
    snapshot: bytes | None = field(default=None, repr=False)  #: a JPEG, if one was asked for

    @property
    def action(self) -> str:
        """What happened, as one word: "in" or "out" at a line, and "enter" or "leave" at a zone."""
        return _ACTIONS[self.kind]

    @property
    def is_crossing(self) -> bool:
        """Whether it happened at a line."""
        return self.kind in (EventKind.IN, EventKind.OUT)

    def as_json(self) -> dict[str, Any]:
        """The event as a line of `--events` gives it."""
        fields = {
            "event": "cross" if self.is_crossing else self.action,
            "id": self.track,
            "camera": self.camera,
            "name": self.mark,
            "frame": self.frame,
            "time": self.time,
            "class": self.class_name,
        }
        if self.is_crossing:
            fields["direction"] = self.action
            fields["heading"] = self.heading
        if self.action == "leave":
            fields["seconds"] = round(self.time - self.start, 3)
        if self.kind is EventKind.CUT_STAY:
            fields["cut_short"] = True
        if self.wall_time is not None:
            fields["clock"] = local_iso(self.wall_time)
        return {name: value for name, value in fields.items() if value is not None}


_ACTIONS = {
    EventKind.IN: "in",
    EventKind.OUT: "out",
    EventKind.OPEN_STAY: "enter",
    EventKind.STAY: "leave",
    EventKind.CUT_STAY: "leave",
}


def local_iso(wall_time: float, precision: str = "milliseconds") -> str:
    """Seconds since 1970 as ISO 8601, with this machine's offset from UTC at that time."""
    return datetime.fromtimestamp(wall_time).astimezone().isoformat(timespec=precision)
