"""A stand-in for the detector whose answers are known: the one person is the picture's blue rectangle.

`python -m spotter ARGUMENTS` is `seewhy ARGUMENTS` with it. If SPOTTER_LOG names a file, it logs each look
there, and stalls before the one that would pass SPOTTER_LIMIT, so that a test can kill it at a known point.
"""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from clips import write_video
from PIL import Image

from seewhy.boxes.detections import Detections
from seewhy.people.detectors.base import Detector

_TESTS = Path(__file__).parent
ENVIRONMENT = {**os.environ, "PYTHONPATH": f"{_TESTS}{os.pathsep}{_TESTS.with_name('src')}"}


@dataclass
class Spotter(Detector):
    delay: float = 0
    threshold = 0.5

    def find(self, frame, threshold, min_height):
        pixels = frame.shown.astype(int)
        if log := os.environ.get("SPOTTER_LOG"):
            with Path(log).open("a") as looks:
                looks.write(".")
            if Path(log).stat().st_size > int(os.environ.get("SPOTTER_LIMIT", 10**9)):
                time.sleep(600)
        time.sleep(self.delay)
        rows, columns = np.nonzero(pixels[..., 2] - pixels[..., 0] > 128)
        if not len(rows) or np.ptp(rows) + 1 < min_height or threshold > 0.75:
            return Detections.empty()
        return Detections([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], [0.75])


def scene(step):
    """A 160×96 picture whose person is at `box_at(step)`, or that has nobody for None."""
    pixels = np.full((96, 160, 3), 90, np.uint8)
    if step is not None:
        x1, y1, x2, y2 = box_at(step)
        pixels[y1:y2, x1:x2] = (0, 0, 255)
    return pixels


def box_at(step):
    x = 2 * (step % 70)
    return [x, 20, x + 20, 80]


def write_photos(folder, steps):
    """`steps` maps each file's name to its scene."""
    for name, step in steps.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(scene(step)).save(folder / name, "PNG")
    return folder


def write_walk(target, frames, **settings):
    return write_video(target, [scene(step) for step in range(frames)], **settings)


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


def start(*arguments, environment=None, **settings):
    command = [sys.executable, "-m", "spotter", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=ENVIRONMENT | (environment or {}), **pipes, **settings)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def install(patch, delay=0):
    """Put it in the detector's place. `patch` is `monkeypatch.setattr`, or `setattr`."""
    from seewhy.cli.people import detect

    patch(detect, "choose_detector", lambda *_: Spotter(delay))


if __name__ == "__main__":
    import spotter  # under its own name, by which workers can import it

    from seewhy.cli import main

    spotter.install(setattr, float(os.environ.get("SPOTTER_DELAY", 0)))
    main()
