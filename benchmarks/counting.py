"""How often a count is wrong, at lines and zones laid at random, beside supervision's on ByteTrack.

    python benchmarks/counting.py [--data ../shared/data/people] [--marks 60]

The first row is `track` at its defaults. In the others, both sides get the same boxes: `fast` on the whole of
every frame. A true count is plain geometry on the true tracks' feet, without excursions of under half a
second. The peer's figure is its best over several settings.
"""

import argparse
import json
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import supervision as sv
from trackers import ByteTrackTracker

from seewhy import PeopleDetector
from seewhy.boxes.geometry import feet, xywh_to_xyxy
from seewhy.media.video import video_header
from seewhy.people.events.rule import depth_beyond_line, passes_between
from seewhy.people.marks import Line, Marks, Zone

EXCURSION_SECONDS = 0.5
CORNERS = [sv.Position.TOP_LEFT, sv.Position.TOP_RIGHT, sv.Position.BOTTOM_LEFT, sv.Position.BOTTOM_RIGHT]


def true_paths(truth: Path, rate: float) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each person's times and feet."""
    rows = np.loadtxt(truth, delimiter=",")
    people = (rows[rows[:, 1] == person] for person in np.unique(rows[:, 1]))
    return [((each[:, 0] - 1) / rate, feet(xywh_to_xyxy(each[:, 2:6]))) for each in people]


def random_marks(places: np.ndarray, size: np.ndarray, count: int, seed: int) -> tuple[dict, dict]:
    """Lines and zones where people walk. Every third lies along the picture's left, right or bottom edge."""
    random = np.random.default_rng(seed)
    zones = {}
    lines = {}
    places = places[((places > 0) & (places < size)).all(axis=1)] / size
    for n in range(count):
        angle = random.uniform(0, 2 * np.pi)
        reach = random.uniform(0.1, 0.3)
        half = reach * np.array([np.cos(angle), np.sin(angle)])
        centre = random.choice(places) + random.normal(0, 0.02, 2)
        sides = random.uniform(0.08, 0.2, 2)
        if n % 3 == 0:
            axis, edge = [(0, 0), (0, 1), (1, 1)][n // 3 % 3]
            centre[axis] = abs(edge - random.uniform(0.04, 0.12))
            half = np.eye(2)[1 - axis] * 2 * reach
        lines[f"line {n}"] = np.clip([centre - half, centre + half], 0, 1)
        zones[f"zone {n}"] = (centre + sides * [(-1, -1), (1, -1), (1, 1), (-1, 1)]).clip(0, 1)
    return zones, lines


def true_crossings(times: np.ndarray, points: np.ndarray, line: Line) -> list[tuple[float, str]]:
    """The time and the direction of each crossing of one person's feet."""
    crossings = []
    for time, (before, after) in zip(times[1:], pairwise(points.tolist()), strict=True):
        was_inside, is_inside = (depth_beyond_line(line.segment, at) > 0 for at in (before, after))
        if was_inside != is_inside and passes_between(line.segment, before, after):
            way = "in" if is_inside else "out"
            if crossings and crossings[-1][1] != way and time - crossings[-1][0] < EXCURSION_SECONDS:
                crossings.pop()
            else:
                crossings.append((time, way))
    return crossings


def true_counts(paths: list[tuple[np.ndarray, np.ndarray]], marks: Marks, size: np.ndarray) -> Counter:
    counts = Counter()
    for times, points in paths:
        for line in marks.lines:
            counts.update((line.name, way) for _, way in true_crossings(times, points, line))
        for zone in marks.zones:
            inside = times[zone.holds(np.tile(points.clip(0, size), 2))]
            stays = np.split(inside, np.flatnonzero(np.diff(inside) > EXCURSION_SECONDS) + 1)
            counts[zone.name, "enter"] += sum(len(stay) > 1 for stay in stays)
    return counts


def our_counts(results) -> Counter:
    events = (event for result in results for event in result.events if event["event"] != "leave")
    return Counter((each["name"], each.get("direction", "enter")) for each in events)


def peers_lines(tracks: list[sv.Detections], lines: tuple[Line, ...], anchors: list, frames: int) -> Counter:
    counts = Counter()
    for line in lines:  # supervision's "in" is to the other side
        counter = sv.LineZone(*(sv.Point(*end) for end in line.corners[::-1]), anchors, frames)
        for each in tracks:
            counter.trigger(each)
        counts[line.name, "in"] = counter.in_count
        counts[line.name, "out"] = counter.out_count
    return counts


def peers_zones(tracks: list[sv.Detections], zones: tuple[Zone, ...]) -> Counter:
    """Each id counts once, which does better than counting each time that it comes in."""
    ids = defaultdict(set)
    for zone in zones:
        polygon = sv.PolygonZone(np.array(zone.corners).round().astype(int))
        for each in tracks:
            ids[zone.name, "enter"].update(each.tracker_id[polygon.trigger(each)])
    return Counter({key: len(people) for key, people in ids.items()})


def miscounts(counts: Counter, truth: Counter, kind: str) -> float:
    """The sum of the counts' errors, in percent of the sum of the true counts."""
    keys = [key for key in counts.keys() | truth.keys() if key[0].startswith(kind)]
    return 100 * sum(abs(counts[key] - truth[key]) for key in keys) / sum(truth[key] for key in keys)


def measure(folder: Path, count: int, seed: int, scratch: Path) -> dict[str, str]:
    video = folder / "video.mp4"
    detector = PeopleDetector.load("fast")
    saved = scratch / "found.jsonl"
    header = video_header(video)
    size = (header.width, header.height)
    paths = true_paths(folder / "gt.txt", header.rate)
    zones, lines = random_marks(np.concatenate([points for _, points in paths]), np.array(size), count, seed)
    marks = Marks.parse(zones, lines).placed(size, size)
    truth = true_counts(paths, marks, np.array(size))

    def cell(results):
        ours = our_counts(results)
        return "; ".join(f"{miscounts(ours, truth, kind):.1f}" for kind in ("line", "zone"))

    cells = {"`track`, at its defaults": cell(detector.track(video, zones=zones, lines=lines))}
    found = [result.detections for result in detector.detect_video(video, threshold=0.1)]
    rows = (
        {"file": video.name, "frame": n, "boxes": each.xyxy.tolist(), "scores": each.confidence.tolist()}
        for n, each in enumerate(found)
    )
    saved.write_text("\n".join(map(json.dumps, rows)))
    for name, hindsight in (("with boxes in every frame", True), ("the same with `--no-hindsight`", False)):
        options = {"detections": saved, "threshold": detector.threshold, "hindsight": hindsight}
        cells[name] = cell(detector.track(video, zones=zones, lines=lines, **options))

    tracker = ByteTrackTracker(
        frame_rate=header.rate, track_activation_threshold=0.5, high_conf_det_threshold=0.5
    )
    tracks = [
        each[each.tracker_id >= 0] for each in (tracker.update(each.to_supervision()) for each in found)
    ]
    settings = [(CORNERS, 1), *(([sv.Position.BOTTOM_CENTER], frames) for frames in (1, 2, 4))]
    at_lines = [miscounts(peers_lines(tracks, marks.lines, *each), truth, "line") for each in settings]
    at_zones = miscounts(peers_zones(tracks, marks.zones), truth, "zone")
    cells["supervision on ByteTrack, at its best"] = f"{min(at_lines):.1f}; {at_zones:.1f}"
    cells["the same with `LineZone`'s defaults"] = f"{at_lines[0]:.1f}; {at_zones:.1f}"
    totals = (sum(n for key, n in truth.items() if key[0].startswith(kind)) for kind in ("line", "zone"))
    return cells | {"true crossings; entries": "; ".join(map(str, totals))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/people"))
    parser.add_argument("--sets", nargs="+", default=["pets-test", "pets-train", "adl-train"])
    parser.add_argument("--marks", type=int, default=60, help="lines, and as many zones")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        columns = [
            measure(arguments.data / each, arguments.marks, arguments.seed, Path(scratch))
            for each in arguments.sets
        ]
    print(f"| miscounts at lines; zones, % | {' | '.join(arguments.sets)} |\n|---|{'---|' * len(columns)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
