"""What a large recorder's folder costs while nothing in it is new, and how soon a new file is read."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
from processes import seconds_so_far

from seewhy import Logbook
from seewhy.media.recording import recording

SEEWHY = [sys.executable, "-m", "seewhy", "people"]
SEGMENT_SECONDS = 10
#: A file system allows only so many links to one file.
LINKS = 50_000


def path_of(folder, number):
    start = datetime.fromtimestamp(1_767_225_600 + SEGMENT_SECONDS * number)
    path = folder / f"{start:door/%Y-%m-%d/%H/%H.%M.%S}.mp4"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def archive(folder, logbook_path, segments):
    """One segment is indexed. The others are links to it, which are only entered in the ledger."""
    first = path_of(folder, 0)
    with recording(first, 1) as add:
        for second in range(SEGMENT_SECONDS):
            add(np.full((64, 64, 3), 128, np.uint8), second)
    with Logbook.index(folder, logbook_path) as logbook, logbook.store.writing() as tables:
        (row,) = tables.recordings.all()
        for number in range(1, segments):
            path = path_of(folder, number)
            if number % LINKS:
                path.hardlink_to(first)
            else:
                first = shutil.copy2(first, path)
            tables.recordings.put(
                replace(row, id=None, path=path, start=row.start + SEGMENT_SECONDS * number)
            )
        tables.watched.add(row.camera, ["person"], row.start, row.start + SEGMENT_SECONDS * segments)
    return first


def seconds_until_read(logbook, example, path):
    written = time.monotonic()
    shutil.copy(example, path)
    while True:
        with logbook.store.reading() as tables:
            row = tables.recordings.at_path(path)
        if row is not None and row.is_done:
            return time.monotonic() - written
        time.sleep(0.1)


def measure(options, scratch):
    folder = scratch / "recordings"
    path = scratch / "logbook"
    example = archive(folder, path, options.segments)
    indexing = subprocess.Popen([*SEEWHY, "index", folder, "-o", path], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(indexing.pid, 0)
    assert not status
    print(f"| `index` with nothing new | {usage.ru_utime + usage.ru_stime:.1f} s |", flush=True)

    command = [*SEEWHY, "serve", folder, "--logbook", path, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as serving, Logbook(path) as logbook:
        try:
            seconds_until_read(logbook, example, path_of(folder, options.segments))  # it has started up
            time.sleep(min(10, options.seconds))
            before = seconds_so_far(serving.pid)
            time.sleep(options.seconds)
            share = (seconds_so_far(serving.pid) - before) / options.seconds
            print(f"| `serve` with nothing new, over {options.seconds:.0f} s | {share:.2%} of a core |")
            before = seconds_so_far(serving.pid)
            delay = seconds_until_read(logbook, example, path_of(folder, options.segments + 1))
            cost = seconds_so_far(serving.pid) - before
            print(f"| a new file is read after; at a cost of | {delay:.1f} s; {cost:.2f} s |")
        finally:
            serving.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--segments", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=900, help="for which `serve` is left alone")
    arguments = parser.parse_args()
    print(f"| {arguments.segments} segments | result |\n|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        measure(arguments, Path(temporary))
