"""`train --footage --teacher`: learn from a camera's early frames, and score the later ones.

    python benchmarks/teacher.py [--cases "adl-train night" pets-train] [--minutes 5]

A case is a labelled video and, if it is to be made harder, a way to spoil it. The labels only score.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import spoiling

from seewhy import PeopleDetector
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.evaluation.scoring import evaluate
from seewhy.media.recording import recording
from seewhy.media.video import read_frames, video_header

#: The share of a video's frames that are learned from.
EARLY_SHARE = 0.62
#: About this many of the later frames are scored.
SCORED_FRAMES = 30
CASES = [
    "pets-train fence",
    "pets-train blind",
    "pets-train thermal",
    "adl-train night",
    "adl-train",
    "pets-train",
]


def measure(folder, spoil, teacher, settings, scratch):
    """Return one row's cells: the scores of `fast`, the teacher and the student, and the training time."""
    video = folder / "video.mp4"
    random = np.random.default_rng(0)
    truth = read_dataset(folder)
    cut = int(EARLY_SHARE * len(truth))
    stride = max(1, (len(truth) - cut) // SCORED_FRAMES)
    scored = {each.frame: each for each in truth[cut + 10 :: stride]}
    header = video_header(video)
    later = []
    with recording(scratch / "early.mp4", header.rate) as add:
        for frame in read_frames(video):
            if frame.index < cut:
                add(spoil(frame.pixels, random), frame.time)
            elif frame.index in scored:
                later.append(spoil(frame.pixels, random))
    fast = PeopleDetector.load()
    started = time.process_time()
    taught = fast.train(footage=scratch / "early.mp4", teacher=teacher, **settings)
    seconds = time.process_time() - started
    cells = []
    for detector in (fast, PeopleDetector.load(teacher), taught):
        result = evaluate(list(scored.values()), detector.detect(later, threshold=0.01))
        point = result.at(detector.threshold)
        cells.append(f"{100 * result.miss_rate:.0f}; {100 * (1 - point.miss_rate):.0f}")
    return [*cells, f"{seconds:.0f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/people"))
    parser.add_argument("--cases", nargs="+", default=CASES)
    parser.add_argument("--teacher", default="detr")
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--steps", type=int)
    options = parser.parse_args()
    print("| miss rate; found at the threshold, % | `fast` | teacher | taught | processor seconds |")
    print("|---|---|---|---|---|")
    for case in options.cases:
        name, _, way = case.partition(" ")
        spoil = getattr(spoiling, way or "unchanged")
        with TemporaryDirectory() as temporary:
            settings = {"minutes": options.minutes, "steps": options.steps}
            row = measure(options.data / name, spoil, options.teacher, settings, Path(temporary))
        print(f"| {case} | {' | '.join(row)} |", flush=True)
