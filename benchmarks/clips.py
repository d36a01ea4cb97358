"""What `track` counts on three short clips, and what movement adds to `open` there.

    python benchmarks/clips.py [--data ../shared/data/people] [--clips door.mp4 road.mp4 highway.avi]

Each clip has a class, a line and its counts in `truth.json`. The time is the processor's, on one thread and
with the networks' loading, over the clip's length.
"""

import argparse
import json
import time
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from seewhy import PeopleDetector
from seewhy.boxes.geometry import as_boxes
from seewhy.media.video import video_header
from seewhy.people.background.blobs import things_and_ghosts
from seewhy.runtime.threads import using_threads

WITHOUT_MOVERS = "`--class`, with the movers withheld"


def only_ghosts(picture, empty):
    """What `things_and_ghosts` would give if nothing ever moved."""
    return as_boxes([]), things_and_ghosts(picture, empty)[1]


def count(video: Path, line: str, model: str | None, classes: list[str], hindsight: bool) -> str:
    start = time.process_time()
    results = list(PeopleDetector.load(model, classes).track(video, lines=line, hindsight=hindsight))
    header = video_header(video)
    ratio = (time.process_time() - start) * header.rate / header.frames
    ways = Counter(event["direction"] for result in results for event in result.events)
    ids = {number for result in results for number in result.detections.tracker_id.tolist()}
    return f"{ways['in']}; {ways['out']}; {len(ids)}; {ratio:.1f}"


def measure(video: Path, truth: dict) -> dict[str, str]:
    classes = [truth["class"]]
    runs = {
        "`--class`": (None, classes, True),
        "`--class --no-hindsight`, as when live": (None, classes, False),
        WITHOUT_MOVERS: (None, classes, True),
        "`-m motion`": ("motion", [], True),
    }
    cells = {"the truth": f"{truth['in']}; {truth['out']}"}
    for name, run in runs.items():
        withheld = patch("seewhy.people.background.movers.things_and_ghosts", only_ghosts)
        with withheld if name == WITHOUT_MOVERS else nullcontext():
            cells[name] = count(video, truth["line"], *run)
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/people"))
    parser.add_argument("--clips", nargs="+", default=["door.mp4", "road.mp4", "highway.avi"])
    arguments = parser.parse_args()
    folder = arguments.data / "clips"
    truths = json.loads((folder / "truth.json").read_text())
    with using_threads(1):
        columns = [measure(folder / clip, truths[clip]) for clip in arguments.clips]
    print(f"| in; out; ids; time ÷ length | {' | '.join(arguments.clips)} |\n|---|{'---|' * len(columns)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
