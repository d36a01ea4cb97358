"""The outputs of events: a file, and other programs."""

import json
from itertools import zip_longest
from pathlib import Path

from seewhy.people.delivery import Receiver
from seewhy.people.frames import Event, Output
from seewhy.people.outputs.text import text_output
from seewhy.people.outputs.videos import prepare_folder, stamp
from seewhy.runtime.atomic import atomic_write, is_stream


def events_file(path: Path, is_live: bool) -> Output:
    with text_output(path, is_live) as write:
        while record := (yield):
            for event, snapshot in zip_longest(record.events, record.snapshots):
                if snapshot and not is_stream(path):
                    event = event | {"snapshot": _keep(snapshot, event, path)}
                write(json.dumps(event) + "\n")


def events_to(receiver: Receiver, is_live: bool) -> Output:
    with receiver:
        while record := (yield):
            for event, snapshot in zip_longest(record.events, record.snapshots):
                receiver.send(event, snapshot)
            for zone, people in record.occupancy.items():
                receiver.occupancy(zone, people)
            receiver.availability(not (is_live and record.is_gap))


def _keep(snapshot: bytes, event: Event, file: Path) -> str:
    """Save a snapshot in a folder beside the file of events, and return its name as seen from there."""
    moment = stamp(event["time"], event.get("clock"))
    name = f"{file.stem}-snapshots/{moment}-{event['frame']}-{event['id']}.jpg"
    prepare_folder((path := file.parent / name).parent)
    with atomic_write(path) as temporary:
        temporary.write_bytes(snapshot)
    return name
