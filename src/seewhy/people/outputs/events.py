"""The outputs of a run's events: a file, and other programs."""

import json
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from seewhy.media.live import LiveVideo
from seewhy.people.announcer import Announcer, News
from seewhy.people.camera_state import state_at
from seewhy.people.events.event import Event
from seewhy.people.frames import Gap, Tracked, TrackedFrame
from seewhy.people.outputs.base import Output
from seewhy.people.outputs.text import text_output
from seewhy.people.outputs.videos import prepare_folder, time_in_name
from seewhy.people.wording import UNKNOWN
from seewhy.runtime.atomic import atomic_write, is_stream


class EventsFile(Output[TrackedFrame]):
    """A line of JSON for each event. Snapshots go into a folder beside the file."""

    def __init__(self, path: Path, is_live: bool) -> None:
        self._path = path
        self._is_live = is_live

    def open(self, resources: ExitStack) -> None:
        self._write = resources.enter_context(text_output(self._path, self._is_live))

    def add_frame(self, frame: TrackedFrame) -> None:
        self._write_events(frame)

    def add_gap(self, gap: Gap) -> None:
        self._write_events(gap)

    def _write_events(self, result: Tracked) -> None:
        for event in result.events:
            line = event.as_json()
            if event.snapshot and not is_stream(self._path):
                line["snapshot"] = self._save_snapshot(event, event.snapshot)
            self._write(json.dumps(line) + "\n")

    def _save_snapshot(self, event: Event, jpeg: bytes) -> str:
        """Save an event's picture, and return its name as seen from the file of events."""
        moment = time_in_name(event.time, event.wall_time)
        name = f"{self._path.stem}-snapshots/{moment}-{event.frame}-{event.track}.jpg"
        path = self._path.parent / name
        prepare_folder(path.parent)
        with atomic_write(path) as temporary:
            temporary.write_bytes(jpeg)
        return name


class Announcements(Output[TrackedFrame]):
    """Hands each frame's events and occupancy to an announcer, with the lines' totals since the run began."""

    def __init__(self, announcer: Announcer, live: LiveVideo | None) -> None:
        self._announcer = announcer
        self._live = live
        self._crossings: Counter[tuple[str, str]] = Counter()

    def open(self, resources: ExitStack) -> None:
        resources.enter_context(self._announcer)

    def add_frame(self, frame: TrackedFrame) -> None:
        self._announce(frame)

    def add_gap(self, gap: Gap) -> None:
        self._announce(gap)

    def _announce(self, result: Tracked) -> None:
        counted = [event for event in result.events if event.class_name != UNKNOWN]
        crossed = [(event.mark, event.action) for event in counted if event.is_crossing]
        self._crossings.update(crossed)
        totals = {way: self._crossings[way] for way in crossed}
        self._announcer.announce(News(result.events, result.occupancy, totals, state_at(result, self._live)))
