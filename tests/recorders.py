"""Recorders' folders of coloured blocks that walk, and a detector that knows them by their colours.

PYTEST_DONT_REWRITE, since it is imported before it is named as a plugin.
"""

import os
from datetime import datetime

import numpy as np
import pytest
from clips import write_video
from walkers import BLUE, GREEN, RED, box, picture

from seewhy.boxes.detections import Detections
from seewhy.people.detectors import loading
from seewhy.people.detectors.base import Detector
from seewhy.people.network.running import Network

GATE = {"gate": [(0.5, 1), (0.5, 0.3)]}  # in is to the right


class Blocks(Detector):
    threshold = 0.5

    def find(self, frame, threshold, min_height):
        pixels = frame.shown[::2, ::2].astype(np.int16)
        boxes = []
        for colour in RED, BLUE, GREEN:
            rows, columns = np.nonzero(np.abs(pixels - colour).sum(axis=2) < 60)
            if len(rows) > 50:
                boxes.append([2 * columns.min(), 2 * rows.min(), 2 * columns.max() + 2, 2 * rows.max() + 2])
        return Detections(boxes, [0.9] * len(boxes)) if boxes else Detections.empty()


def _blocks_for(model, classes=()):
    if set(classes) - {"person"}:
        Network(model, classes)  # which refuses them
    return Blocks()


@pytest.fixture
def blocks(monkeypatch, set_machine_zone):
    """Blocks are found, and the clocks are Berlin's."""
    monkeypatch.setattr(loading, "Network", _blocks_for)
    set_machine_zone("CET-1CEST,M3.5.0,M10.5.0/3")


def footage(first=0, last=12, view=0):
    """Seconds of a scene in which red walks right from 2 s to 6 s, and blue left from 7 s to 11 s.

    Each `view` has a wall of its own.
    """
    return [
        picture(
            [(RED, box(40 + 6 * (n - 20)))] * (20 <= n < 60)
            + [(BLUE, box(280 - 6 * (n - 70)))] * (70 <= n < 110),
            shift=80 * view,
        )
        for n in range(10 * first, 10 * last)
    ]


def aged(path, modified="2026-01-01"):
    """Date a file so that no recorder can still be writing it."""
    os.utime(path, (datetime.fromisoformat(modified).timestamp(),) * 2)
    return path


def record(path, first=0, last=12, modified="2026-01-01", view=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, footage(first, last, view))
    return aged(path, modified)


def segment(folder, first, last):
    return record(folder / "door" / "2026-03-02" / f"08.00.{first:02}.mp4", first, last)


def spans(logbook, **asked):
    """Each visit's whole seconds within the minute."""
    return [
        tuple(round(float(visit[end][17:23])) for end in ("start", "end"))
        for visit in logbook.search(**asked)
    ]
