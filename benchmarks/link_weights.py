"""Fit the weights of the tracker's `link_odds`, and compare them with the shipped ones.

    python benchmarks/link_weights.py [--data ../shared/data/people]

The `fast` model's boxes are followed into tracklets, and each tracklet is labelled with the true person whom
it covers. The true chains are then cut at every moment at which `link` would cut them. Each pair of a head
and a tail is one example for a logistic regression, and is positive if both are the same person.

Only the `train` videos are read, so no figure here is held out for either set of weights.
"""

import argparse
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from tracking import score

from seewhy import PeopleDetector
from seewhy.boxes.geometry import iou, xywh_to_xyxy
from seewhy.media.frames import Frame
from seewhy.media.video import video_header
from seewhy.people.tracking.colours import colours_in
from seewhy.people.tracking.following import WEAKEST, Follower, Observed, edges_at
from seewhy.people.tracking.linking import WEIGHTS, Chains, can_link, link_features
from seewhy.people.tracking.tracklets import Tracklet, as_xyxy

SETS = ("pets-train", "adl-train")
#: A box with this IoU with a true one is of that person.
SAME_PERSON = 0.5

# As in `people track`:
DETECTIONS_A_SECOND = 5
OPENING_SECONDS = 1


def find_tracklets(detector: PeopleDetector, video: Path) -> list[Tracklet]:
    """Follow the detector's boxes through a fixed camera's video, and return the tracklets for `link`."""
    every = int(np.ceil(video_header(video).rate / DETECTIONS_A_SECOND))
    follower = Follower(detector.threshold, cutting=True, start=0)
    for result in detector.detect_video(video, every, threshold=WEAKEST * detector.threshold, pixels=True):
        found = result.detections
        xyxy = found.xyxy.astype(float)
        colours = colours_in(Frame(result.frame, result.time, result.pixels), xyxy)
        observed = Observed(xyxy, found.confidence, found.classes, colours, edges_at(xyxy, result.size))
        follower.update(result.frame, result.time, observed, is_opening=result.time <= OPENING_SECONDS)
    return [tracklet for tracklet in follower.tracklets if len(tracklet.rows) > 1]


def true_person(tracklet: Tracklet, truth: np.ndarray) -> int | None:
    """Return the id in MOT's table `truth` that half of a tracklet's boxes or more are on, or else None."""
    frames = truth[:, 0] - 1
    ids = truth[:, 1].astype(int)
    true_boxes = xywh_to_xyxy(truth[:, 2:6])
    votes = Counter()
    for row in tracklet.rows:
        box = as_xyxy(np.array([[row.x, row.y, row.height, row.width]]))
        in_frame = frames == row.frame
        overlaps = iou(box, true_boxes[in_frame])[0]
        if overlaps.max(initial=0) >= SAME_PERSON:
            votes[ids[in_frame][overlaps.argmax()]] += 1
    person = max(votes, key=votes.get, default=None)
    return person if votes[person] >= len(tracklet.rows) / 2 else None


def examples(tracklets: list[Tracklet], truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the features (pairs, weights) and labels (pairs,) of the pairs that meet across any cut."""
    people = [true_person(tracklet, truth) for tracklet in tracklets]
    # A tracklet that is on nobody is a chain of its own.
    owners = [
        tracklet if person is None else person for tracklet, person in zip(tracklets, people, strict=True)
    ]
    chains = Chains(tracklets, owners)
    pairs = set()
    for moment in chains.moments():
        heads, tails = chains.across(moment)
        pairs.update((head, tail) for head in heads for tail in tails)

    rows = []
    labels = []
    for head, tail in sorted(pairs):
        ends = [chains.end_at(head)]
        starts = [chains.start_at(tail)]
        is_unknown = people[head] is None and people[tail] is None  # they may well be one false alarm
        if can_link(ends, starts).item() and not is_unknown:
            features = link_features(ends, starts)
            rows.append([features[name].item() for name in WEIGHTS])
            labels.append(people[head] == people[tail])
    return np.reshape(rows, (-1, len(WEIGHTS))), np.array(labels, bool)


def print_weights(fitted: dict[str, float], features: np.ndarray, labels: np.ndarray) -> None:
    """Print both sets of weights, and how well each predicts the labels."""
    print(f"{len(labels)} pairs, of which {labels.sum()} are of one person\n")
    print("| feature | shipped | fitted |\n|---|---|---|")
    for name, weight in WEIGHTS.items():
        print(f"| `{name}` | {weight:.2f} | {fitted[name]:.2f} |")
    losses = []
    mistakes = []
    for weights in (WEIGHTS, fitted):
        odds = features @ list(weights.values())
        losses.append(f"{log_loss(labels, expit(odds)):.3f}")
        mistakes.append(str(np.sum((odds > 0) != labels)))
    print(f"| log loss | {' | '.join(losses)} |")
    print(f"| pairs on the wrong side of even odds | {' | '.join(mistakes)} |\n")


def print_tracking(detector: PeopleDetector, data: Path, fitted: dict[str, float]) -> None:
    """Print how well `track` does with each set of weights, with hindsight and without."""
    print(f"| IDF1; HOTA; people counted | {' | '.join(SETS)} |\n|---|{'---|' * len(SETS)}")
    for mode, hindsight in (("`track`", True), ("`--no-hindsight`", False)):
        for origin, weights in (("shipped", dict(WEIGHTS)), ("fitted", fitted)):
            cells = []
            for name in SETS:
                with patch.dict(WEIGHTS, weights):
                    results = detector.track(data / name / "video.mp4", hindsight=hindsight)
                    tracks = {result.frame: result.detections for result in results}
                cells.append(score(data / name / "gt.txt", tracks))
            print(f"| {mode}, {origin} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/people"))
    data = parser.parse_args().data
    detector = PeopleDetector.load("fast")

    all_features = []
    all_labels = []
    for name in SETS:
        tracklets = find_tracklets(detector, data / name / "video.mp4")
        features, labels = examples(tracklets, np.loadtxt(data / name / "gt.txt", delimiter=","))
        all_features.append(features)
        all_labels.append(labels)
    features = np.concatenate(all_features)
    labels = np.concatenate(all_labels)

    # The constant is one of the features. The penalty is slight: a prior of 0 ± 10 on each weight.
    regression = LogisticRegression(C=100, fit_intercept=False, solver="newton-cholesky").fit(
        features, labels
    )
    fitted = dict(zip(WEIGHTS, regression.coef_[0].tolist(), strict=True))
    print_weights(fitted, features, labels)
    print_tracking(detector, data, fitted)


if __name__ == "__main__":
    main()
