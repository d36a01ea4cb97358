"""The results that Python callers get of a video: one for each frame, without the pipeline's own state."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from seewhy.people.events.event import Event
from seewhy.people.frames import Gap, SourceFrame, Tracked, TrackedFrame, unknown_events


@dataclass(frozen=True, slots=True, kw_only=True)
class TrackResult(SourceFrame):
    """One frame of `PeopleDetector.track`. Its `detections` have a `tracker_id`."""

    #: What became certain in this frame, each as a line of `--events` gives it.
    events: tuple[dict[str, Any], ...]
    #: How many are in each zone, by its name.
    occupancy: Mapping[str, int]
    #: The same as `events`, of the things that moved and that no detector explained.
    unknown_events: tuple[dict[str, Any], ...] = ()


def results_of_file(tracked: Iterable[Tracked]) -> Iterator[TrackResult]:
    """A result for each frame.

    The events at a gap come with the frame before it, so each waits for the next.
    """
    held: TrackResult | None = None
    for each in tracked:
        if not isinstance(each, Gap):
            if held is not None:
                yield held
            held = _result(each)
        elif held is not None:
            held = replace(
                held,
                events=held.events + _as_json(each.events),
                unknown_events=held.unknown_events + _as_json(unknown_events(each)),
                occupancy=each.occupancy,
            )
    if held is not None:
        yield held


def results_of_stream(tracked: Iterable[Tracked]) -> Iterator[TrackResult]:
    """A result for each frame, at once. The events at a gap come as one more, with nobody in view."""
    last: TrackResult | None = None
    for each in tracked:
        if not isinstance(each, Gap):
            last = _result(each)
            yield last
        elif last is not None and (each.events or unknown_events(each)):
            yield replace(last, detections=last.detections[:0], **_news(each))


def _result(frame: TrackedFrame) -> TrackResult:
    return TrackResult(**frame.shared_fields(), **_news(frame))


def _news(tracked: Tracked) -> dict[str, Any]:
    """The fields of a `TrackResult` that a gap has too."""
    return {
        "events": _as_json(tracked.events),
        "unknown_events": _as_json(unknown_events(tracked)),
        "occupancy": tracked.occupancy,
    }


def _as_json(events: Iterable[Event]) -> tuple[dict[str, Any], ...]:
    return tuple(event.as_json() for event in events)
