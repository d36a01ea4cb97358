"""How well and how fast `people track` follows people, beside ByteTrack and a detector on every frame.

    python benchmarks/tracking.py [--data ../shared/data/people] [--peer yolox_nano.onnx]

IDF1 and HOTA are those of the `trackers` library. `--peer`, YOLOX-nano's 416×416 graph, adds the timing.
"""

import argparse
import json
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import supervision
from processes import run_python
from scipy.optimize import linear_sum_assignment
from trackers import ByteTrackTracker
from trackers.eval.hota import compute_hota_metrics
from trackers.eval.identity import compute_identity_metrics

from seewhy import PeopleDetector
from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import iou, xywh_to_xyxy
from seewhy.media.recording import recording
from seewhy.media.video import read_frames, video_header

TABLE = "0.44,0.7 0.72,0.7 0.72,1 0.44,1"
STAYS = [(6, 19), (22, 44), (50, 69), (74, 86), (92, 119), (123, 135)]  # in `visits`, model-labelled

# The least that a program must do to run the peer on a video: it neither decodes boxes nor tracks them.
PEER = """
import sys, av, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
for frame in av.open(sys.argv[2]).decode(video=0):
    height = round(416 * frame.height / frame.width)
    images = numpy.full((1, 3, 416, 416), 114, numpy.float32)
    images[0, :, :height] = frame.to_ndarray(width=416, height=height, format="bgr24").transpose(2, 0, 1)
    session.run(None, {"images": images})
"""


def score(truth: Path, tracks: dict[int, Detections]) -> str:
    """IDF1, HOTA and the count. As in MOTChallenge, a box on a person whose flag is 0 is left out."""
    rows = np.loadtxt(truth, delimiter=",")
    true_ids = []
    ids = []
    overlaps = []
    for frame, found in tracks.items():
        people = rows[rows[:, 0] == frame + 1]
        overlap = iou(xywh_to_xyxy(people[:, 2:6]), found.xyxy)
        counts = people[:, 6] > 0
        a, b = linear_sum_assignment(overlap * (overlap >= 0.5), maximize=True)
        kept = np.setdiff1d(np.arange(len(found)), b[~counts[a] & (overlap[a, b] >= 0.5)])
        true_ids.append(people[counts, 1].astype(int))
        ids.append(found.tracker_id[kept])
        overlaps.append(overlap[counts][:, kept])
    idf1 = compute_identity_metrics(true_ids, ids, overlaps)["IDF1"]
    hota = compute_hota_metrics(true_ids, ids, overlaps)["HOTA"]
    counted = len({person for found in tracks.values() for person in found.tracker_id.tolist()})
    return f"{100 * idf1:.1f}; {100 * hota:.1f}; {counted} of {len(np.unique(rows[:, 1]))}"


def byte_track(detector: PeopleDetector, video: Path) -> dict[int, Detections]:
    rate = video_header(video).rate
    tracks = {}
    tracker = ByteTrackTracker(frame_rate=rate, track_activation_threshold=0.5, high_conf_det_threshold=0.5)
    for result in detector.detect_video(video, threshold=0.1):
        found: supervision.Detections = tracker.update(result.detections.to_supervision())
        tracks[result.frame] = Detections(found.xyxy, found.confidence, found.tracker_id)[
            found.tracker_id >= 0
        ]
    return tracks


def quality(data: Path, sets: list[str]) -> None:
    fast = PeopleDetector.load("fast")

    def ours(video: Path, detector: PeopleDetector = fast, **options: object) -> dict[int, Detections]:
        return {result.frame: result.detections for result in detector.track(video, **options)}

    runs = {
        "`track`": ours,
        "`--every 2`": lambda video: ours(video, every=2),
        "`--no-hindsight`, as when live": lambda video: ours(video, hindsight=False),
        "`-m accurate`": lambda video: ours(video, PeopleDetector.load("accurate")),
        "`fast` on whole frames, with ByteTrack": lambda video: byte_track(fast, video),
    }
    print(f"| IDF1; HOTA; people counted | {' | '.join(sets)} |\n|---|{'---|' * len(sets)}")
    for name, run in runs.items():
        cells = (score(data / each / "gt.txt", run(data / each / "video.mp4")) for each in sets)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    events = [
        event for result in fast.track(data / "visits/video.mp4", zones=TABLE) for event in result.events
    ]
    stays = [(each["time"] - each["seconds"], each["time"]) for each in events if each["event"] == "leave"]
    print("\nstays at the table in visits:", json.dumps(np.round(stays, 1).tolist()), "labelled:", STAYS)


def speed(data: Path, peer: Path, rounds: int) -> None:
    print(
        "\n| video | `track`, s | peer, s | speed ÷ peer | hours of footage an hour |\n|---|---|---|---|---|"
    )
    with TemporaryDirectory() as folder:
        visits = data / "visits/video.mp4"
        large = Path(folder, "1080p.mp4")
        with recording(large, 10) as add:
            for frame in read_frames(visits):
                add(frame.resized(1920, 1080), frame.time)
        for name, video in {
            "visits": visits,
            "visits at 1080p": large,
            **{each: data / each / "video.mp4" for each in ("pets-test", "pets-train", "adl-train")},
        }.items():
            commands = ("-m", "seewhy", "people", "track", video, "--threads", 1), ("-c", PEER, peer, video)
            times = [[run_python(*command).seconds for command in commands] for _ in range(rounds)]
            ours, theirs = map(statistics.median, zip(*times, strict=True))
            header = video_header(video)
            pace = header.frames / header.rate / ours
            print(f"| {name} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f}× | {pace:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/people"))
    parser.add_argument("--sets", nargs="*", default=["pets-test", "pets-train", "adl-train"])
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.sets:
        quality(arguments.data, arguments.sets)
    if arguments.peer:
        speed(arguments.data, arguments.peer, arguments.rounds)


if __name__ == "__main__":
    main()
