"""Searching a logbook of the three labelled videos for a dozen descriptions, with no word taught.

A visit is the true track that its portrait's box overlaps most. What each track wears is model-labelled.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from seewhy import Logbook
from seewhy.boxes.geometry import iou
from seewhy.logbook.times import seconds_of
from seewhy.media.video import video_header

VIDEOS = ("pets-train", "pets-test", "adl-train")
CLOCK = "2026-03-02T08:00"
#: The ids of the true tracks that fit, in each video.
TRUTH = {
    "a red jacket": ([11], [3, 6, 10], []),
    "a blue jacket": ([11, 16, 17], [3, 7], []),
    "a black coat": ([1, 9, 12, 13, 14, 15, 19], [1, 2, 4, 5, 9, 14, 18], [2, 8]),
    "blue jeans": ([9, 12, 13, 16, 17], [2, 4, 5, 6, 9, 10], [3, 4, 13, 20]),
    "a sheet of paper": ([11, 14, 15], [3, 10, 14], []),
    "a bag": ([16], [], [1, 3, 6, 7, 11, 13, 14, 20, 24]),
    "shorts": ([], [], [10, 15, 16]),
    "a blue shirt": ([], [], [3, 6, 10]),
    "a pink shirt": ([], [], [19]),
    "a white top": ([], [], [5, 12, 17, 20, 21, 22]),
    "a white hat": ([16], [], [6]),
    "a small child": ([], [], [5]),
}


def true_tracks(logbook, data):
    """For each visit that has one, its video's place in VIDEOS and its track's id."""
    tracks = {}
    for place, name in enumerate(VIDEOS):
        rows = np.loadtxt(data / name / "gt.txt", delimiter=",")
        header = video_header(data / name / "video.mp4")
        visits = [visit["id"] for visit in logbook.search(camera=name)]
        with logbook.store.reading() as tables:
            portraits = {visit: tables.portraits.get(visit) for visit in visits}
        for visit, portrait in portraits.items():
            if portrait is None:
                continue
            now = rows[rows[:, 0] == 1 + round((portrait.time - seconds_of(CLOCK, 0)) * header.rate)]
            found = portrait.box[None] * ((header.width, header.height) * 2)
            overlaps = iou(found, np.hstack([now[:, 2:4], now[:, 2:4] + now[:, 4:6]]))[0]
            if overlaps.max(initial=0) >= 0.3:
                tracks[visit] = place, int(now[overlaps.argmax(), 1])
    return tracks


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/people"))
    data = parser.parse_args().data
    sources = [f"{name}={data / name / 'video.mp4'}" for name in VIDEOS]
    with (
        tempfile.TemporaryDirectory() as folder,
        Logbook.index(sources, Path(folder, "logbook"), clock=CLOCK, words=True) as logbook,
    ):
        tracks = true_tracks(logbook, data)
        print(f"| description | visits with it, of {len(tracks)} | listed | right |\n|---|---|---|---|")
        for query, fitting in TRUTH.items():
            fits = {visit for visit, (place, track) in tracks.items() if track in fitting[place]}
            listed = {visit["id"] for visit in logbook.search(query)} & tracks.keys()
            print(f"| {query} | {len(fits)} | {len(listed)} | {len(fits & listed)} |")
