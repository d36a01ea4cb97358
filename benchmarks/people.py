"""The people models beside YOLO's nano models: misses, box fit, alarms on birds, speed, size and memory.

The peers' detections are read from the data folder. `--peer FILE` is YOLOX-nano's published 416×416 ONNX
graph, which is timed in the same run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from seewhy import PeopleDetector
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.detections import Detections
from seewhy.boxes.evaluation.comparison import ScoringRules, compare
from seewhy.boxes.evaluation.intervals import interval, resampled_scores
from seewhy.boxes.evaluation.scoring import Evaluation, evaluate
from seewhy.boxes.geometry import heights, iou, xywh_to_xyxy
from seewhy.media.finding import find_photos
from seewhy.media.images import load_image
from seewhy.media.recording import recording
from seewhy.media.video import read_frames
from seewhy.people.network.model import SHIPPED, model_path
from seewhy.runtime.inference import Session
from seewhy.runtime.threads import limit_threads

Detect = Callable[[np.ndarray], object]

SETS = {"coco-test": "annotations.json", "city-test": "annotations.json", "inria-test": "with-ignore.json"}
#: Each peer's files, and its makers' default threshold.
PEERS = {"YOLOX-nano": ("yolox-nano-416", 0.3), "YOLOv8n": ("yolov8n-640", 0.25)}


def hog(**settings: object) -> Callable[[np.ndarray], Detections]:
    descriptor = cv2.HOGDescriptor()
    descriptor.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())

    def detect(pixels: np.ndarray) -> Detections:
        windows, scores = descriptor.detectMultiScale(pixels, winStride=(8, 8), scale=1.05, **settings)
        boxes = xywh_to_xyxy(np.reshape(windows, (-1, 4)).astype(float))
        margins = (boxes[:, 2:] - boxes[:, :2]) * (0.19, 0.125)  # a person is 96 of the window's 128 pixels
        return Detections(boxes + np.hstack([margins, -margins]), scores)

    return detect


def yolox(graph: Path) -> Detect:
    """Resizing, padding and the graph. Decoding its boxes is left out, in its favour."""
    session = Session(lambda: graph)

    def detect(pixels: np.ndarray) -> object:
        scale = 416 / max(pixels.shape)
        square = np.full((416, 416, 3), 114, np.uint8)
        small = cv2.resize(pixels, None, fx=scale, fy=scale)
        square[: small.shape[0], : small.shape[1]] = small[..., ::-1]
        return session.run(None, {"images": np.ascontiguousarray(square.transpose(2, 0, 1)[None], "f")})

    return detect


def evaluations(detectors: dict[str, PeopleDetector], data: Path, name: str) -> dict[str, Evaluation]:
    labels = data / name / SETS[name]
    truth = read_dataset(labels)
    ours = {
        model: evaluate(truth, [detector.detect(each.path, 0.01) for each in truth])
        for model, detector in detectors.items()
    }
    files = [data / "peers" / f"{stem}.{name}.jsonl" for stem, _ in PEERS.values()]
    theirs = (score.evaluation for score in compare(labels, files, ScoringRules()))
    return ours | dict(zip(PEERS, theirs, strict=True))


def fit(evaluation: Evaluation, threshold: float) -> str:
    """The share of the people of 50 px or more that are found at IoU 0.5, and the median IoU of those."""
    best = np.concatenate(
        [
            iou(truth.xyxy[heights(truth.xyxy) >= 50], found.xyxy[found.confidence >= threshold]).max(
                1, initial=0
            )
            for truth, found in zip(evaluation.truth, evaluation.found, strict=True)
        ]
    )
    return f"{np.mean(best >= 0.5):.0%}; {np.median(best[best >= 0.5]):.2f}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def quality(detectors: dict[str, PeopleDetector], data: Path) -> None:
    scored = {name: evaluations(detectors, data / "people", name) for name in SETS}
    thresholds = {name: each.threshold for name, each in detectors.items()}
    thresholds |= {name: threshold for name, (_, threshold) in PEERS.items()}
    row("", *thresholds)
    row(*["---"] * (1 + len(thresholds)))
    for name, each in scored.items():
        row(f"miss rate, {name}", *(f"{evaluation.miss_rate:.1%}" for evaluation in each.values()))
    standard = read_dataset(data / "people/inria-test/annotations.json")
    rates = (evaluate(standard, each.found).miss_rate for each in scored["inria-test"].values())
    row("the same on INRIA's standard labels", *(f"{rate:.1%}" for rate in rates))
    fits = (fit(scored["coco-test"][name], threshold) for name, threshold in thresholds.items())
    row("coco-test: people found; their median IoU", *fits)
    birds = find_photos(data / "words/birds/test")
    alarms = [sum(len(each.detect(photo)) > 0 for photo in birds) for each in detectors.values()]
    row(f"photos of birds with a box, of {len(birds)}", *alarms, *[""] * len(PEERS))

    pairs = [(model, peer) for model in detectors for peer in PEERS]
    print()
    row("difference in points (95% interval)", *(f"{model} − {peer}" for model, peer in pairs))
    row(*["---"] * (1 + len(pairs)))
    for name, each in scored.items():
        resampled = {who: resampled_scores(evaluation, seed=0)[0] for who, evaluation in each.items()}
        cells = (
            "{:+.1f} ({:+.1f} to {:+.1f})".format(
                100 * (each[model].miss_rate - each[peer].miss_rate),
                *interval(100 * (resampled[model] - resampled[peer])),
            )
            for model, peer in pairs
        )
        row(name, *cells)


def milliseconds(detectors: dict[str, Detect], frames: list[np.ndarray]) -> dict[str, float]:
    """Each detector's processor time a frame, in the median of five rounds in which they take turns."""
    rounds: dict[str, list[float]] = {name: [] for name in detectors}
    for _ in range(5):
        for name, detect in detectors.items():
            started = time.process_time()
            for frame in frames:
                detect(frame)
            rounds[name].append(1000 * (time.process_time() - started) / len(frames))
    return {name: float(np.median(each)) for name, each in rounds.items()}


def peak_megabytes(*arguments: object) -> float:
    """Of a `seewhy people` command, started by a small process so that this one's memory is not counted."""
    measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=2); "
    measure += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", measure, sys.executable, "-m", "seewhy", "people", *map(str, arguments)]
    return int(subprocess.check_output(command)) * (1 if sys.platform == "darwin" else 1024) / 1e6


def costs(
    detectors: dict[str, PeopleDetector], data: Path, peer: Path | None, with_hog: bool, scratch: Path
) -> None:
    frames = [cv2.resize(each.pixels, (640, 480)) for each in read_frames(data / "pets-test/video.mp4", 10)]
    timed: dict[str, Detect] = {name: each.detect for name, each in detectors.items()}
    timed |= ({"YOLOX-nano": yolox(peer)} if peer else {}) | ({"HOG": hog()} if with_hog else {})
    times = milliseconds(timed, frames)
    with recording(scratch / "1080p.mp4", 7) as add:
        for index, frame in enumerate(frames):
            add(cv2.resize(frame, (1920, 1080)), index / 7)
    print("\n| | ms a frame | speed ÷ YOLOX-nano | file, MB | memory, MB |\n|---|---|---|---|---|")
    for name, own in times.items():
        size = memory = ""
        if name in detectors:
            size = f"{model_path(name).stat().st_size / 1e6:.1f}"
            memory = f"{peak_megabytes('detect', scratch / '1080p.mp4', '-m', name, '-o', os.devnull):.0f}"
        row(name, f"{own:.1f}", f"{times['YOLOX-nano'] / own:.2f}" if peer else "", size, memory)
    if with_hog:
        truth = read_dataset(data / "inria-test/with-ignore.json")
        detect = hog(hitThreshold=-0.3, padding=(16, 16))
        rate = evaluate(truth, [detect(load_image(each.path)) for each in truth]).miss_rate
        print(f"\nHOG's miss rate on inria-test: {rate:.1%}.")


def camera(model: str, data: Path, steps: int, scratch: Path) -> None:
    learned = scratch / "camera.seewhy"
    memory = peak_megabytes("train", data / "pets-train", "--from", model, "--steps", steps, "-o", learned)
    truth = read_dataset(data / "pets-test")
    rates = []
    for detector in map(PeopleDetector.load, (model, learned)):
        found = [detector.detect(frame.pixels, 0.01) for frame in read_frames(data / "pets-test/video.mp4")]
        rates.append(evaluate(truth, found).miss_rate)
    print(f"\n{model} on pets-test, before and after {steps} steps on pets-train:", end=" ")
    print("{:.1%} and {:.1%}.".format(*rates), f"Training peaked at {memory:.0f} MB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=SHIPPED)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--peer", type=Path, metavar="FILE")
    parser.add_argument("--hog", action="store_true", help="also OpenCV's HOG")
    parser.add_argument("--steps", type=int, default=300, help="of learning a camera; 0 leaves it out")
    arguments = parser.parse_args()
    limit_threads(1)
    cv2.setNumThreads(1)
    loaded = {name: PeopleDetector.load(name) for name in arguments.models}
    quality(loaded, arguments.data)
    with tempfile.TemporaryDirectory() as folder:
        costs(loaded, arguments.data / "people", arguments.peer, arguments.hog, Path(folder))
        if arguments.steps:
            camera(arguments.models[0], arguments.data / "people", arguments.steps, Path(folder))
