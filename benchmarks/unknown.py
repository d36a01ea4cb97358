"""Whether what the detector misses is shown as unknown, and whether anything else is.

    python benchmarks/unknown.py [--data ../shared/data/people] [--marks 60]

`track` runs at its defaults, with no class. On the clips, each way across the one line of `truth.json` is
compared with its true count. In the other videos only people move, and nearly all are found, so every unknown
crossing at the random lines of `counting.py` is taken to be false. `visits` has no true tracks: its lines are
laid along the detector's paths, and its crossings are the detector's.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
from counting import random_marks, true_counts, true_paths

from seewhy import PeopleDetector
from seewhy.boxes.geometry import feet
from seewhy.media.video import video_header
from seewhy.people.marks import Marks


def crossings(video: Path, lines: object, hindsight: bool) -> tuple[Counter, Counter]:
    """How many were counted each way, and how many were shown as unknown."""
    results = list(PeopleDetector.load().track(video, lines=lines, hindsight=hindsight))
    counted = Counter(event["direction"] for each in results for event in each.events)
    unknown = Counter(event["direction"] for each in results for event in each.unknown_events)
    return counted, unknown


def on_clip(video: Path, truth: dict, hindsight: bool) -> str:
    counted, unknown = crossings(video, truth["line"], hindsight)
    true = Counter({way: truth[way] for way in ("in", "out")})
    accounted = (counted + unknown) & true
    over = (counted + unknown) - true
    cells = [true.total(), counted.total(), unknown.total(), accounted.total(), over.total()]
    return f"| {video.name} | {' | '.join(map(str, cells))} |"


def on_people(folder: Path, count: int, hindsight: bool) -> str:
    video = folder / "video.mp4"
    header = video_header(video)
    size = (header.width, header.height)
    paths = true_paths(folder / "gt.txt", header.rate) if (folder / "gt.txt").exists() else None
    if paths is None:
        places = [feet(each.detections.xyxy) - 1 for each in PeopleDetector.load().track(video)]
    else:
        places = [points for _, points in paths]
    _, lines = random_marks(np.concatenate(places), np.array(size), count, seed=0)
    counted, unknown = crossings(video, lines, hindsight)
    marks = Marks.parse((), lines).placed(size, size)
    true = counted.total() if paths is None else true_counts(paths, marks, np.array(size)).total()
    return f"| {folder.name} | {true} | {unknown.total()} | {100 * unknown.total() / max(1, true):.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/people"))
    parser.add_argument("--clips", nargs="*", help="by default, all of truth.json")
    parser.add_argument("--sets", nargs="*", default=["pets-test", "pets-train", "adl-train", "visits"])
    parser.add_argument("--marks", type=int, default=60, help="the random lines in each set")
    parser.add_argument("--no-hindsight", action="store_true", help="track as if live")
    arguments = parser.parse_args()
    hindsight = not arguments.no_hindsight

    truth = json.loads((arguments.data / "clips/truth.json").read_text())
    print(
        "| clip | true crossings | counted | unknown | accounted for | over the truth |\n" + "|---" * 6 + "|"
    )
    for name in arguments.clips or truth:
        print(on_clip(arguments.data / "clips" / name, truth[name], hindsight))
    print("\n| video | true crossings | unknown | % |\n" + "|---" * 4 + "|")
    for name in arguments.sets:
        print(on_people(arguments.data / name, arguments.marks, hindsight))


if __name__ == "__main__":
    main()
