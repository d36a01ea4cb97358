"""The tables of an evaluation, as text for the terminal and the report alike."""

import os
from collections.abc import Sequence
from math import isfinite

from seewhy.boxes.classes import listed
from seewhy.boxes.evaluation.comparison import Score
from seewhy.boxes.evaluation.intervals import Interval
from seewhy.boxes.evaluation.scoring import ClassPrecision
from seewhy.boxes.evaluation.subsets import counted_people

#: A header and its rows.
Table = tuple[list[str], list[list[str]]]


def labels(scores: Sequence[Score]) -> list[str]:
    """Return a label for each score: its file's name, or all the paths if two share a name."""
    names = [score.file.name for score in scores]
    if len(set(names)) < len(names) or "" in names:
        names = [str(score.file) for score in scores]
    return [os.fsencode(name).decode(errors="replace") for name in names]


def score_table(scores: Sequence[Score]) -> Table:
    """Tabulate each detector's miss rate and AP50 in percent and, of several, its difference to the first."""
    header = ["detections", "miss rate", "AP50"]
    if len(scores) > 1:
        header.append("against the first")
    rows = []
    for label, score in zip(labels(scores), scores, strict=True):
        row = [
            label,
            _percent(score.miss_rate, score.miss_rate_interval),
            _percent(score.ap50, score.ap50_interval),
        ]
        if len(scores) > 1:
            interval = score.difference_interval
            row.append(_percent(score.miss_rate - scores[0].miss_rate, interval, "+") if interval else "")
        rows.append(row)
    return header, rows


def class_table(scores: Sequence[Score]) -> Table:
    """Tabulate each detector's COCO AP in percent for each class and, if there are several, for all."""
    rows = []
    for label, score in zip(labels(scores), scores, strict=True):
        precisions = list(score.classes.items())
        if len(precisions) > 1:
            precisions.append(("all", ClassPrecision(score.people, score.ap, score.ap50, score.ap75)))
        for name, each in precisions:
            figures = [f"{100 * value:.2f}" for value in (each.ap, each.ap50, each.ap75)]
            rows.append([label, name, f"{each.boxes:,}", *figures])
    return ["detections", "class", "boxes", "AP", "AP50", "AP75"], rows


def headline(score: Score) -> str:
    """Say what was scored, and by which rules."""
    if score.rules.scores_people:
        return f"{score.people:,} people of the subset {score.rules.subset!r} in {score.images:,} pictures."
    classes = listed(score.classes)
    return f"{score.people:,} boxes of {classes} in {score.images:,} pictures, matched by COCO's rules."


def threshold_table(scores: Sequence[Score]) -> Table:
    """Tabulate each detector's two operating points: within the false-alarm budget, and at the best F1."""
    rows = []
    for label, score in zip(labels(scores), scores, strict=True):
        points = {f"{score.rules.budget:g} FPPI": score.at_budget, "best F1": score.at_best_f1}
        for aim, point in points.items():
            threshold = str(point.threshold) if isfinite(point.threshold) else "none"
            misses = f"{100 * point.miss_rate:.1f}"
            false_alarms = f"{point.false_alarms_per_image:.3f}"
            rows.append([label, aim, threshold, misses, false_alarms, f"{100 * point.f1:.1f}"])
    return ["detections", "for", "threshold", "misses", "FPPI", "F1"], rows


def subset_table(scores: Sequence[Score]) -> Table:
    """Tabulate each subset's number of people, and every detector's miss rate on it in percent."""
    truth = scores[0].evaluation.truth
    rows = []
    for name in scores[0].subsets:
        people = sum(counted_people(picture, name).sum() for picture in truth if len(picture.xyxy))
        miss_rates = [f"{100 * score.subsets[name]:.2f}" for score in scores]
        rows.append([name, f"{people:,}", *miss_rates])
    return ["subset", "people", *labels(scores)], rows


def _percent(value: float, interval: Interval, sign: str = "") -> str:
    low, high = interval
    return f"{100 * value:{sign}.2f} ({100 * low:{sign}.1f}, {100 * high:{sign}.1f})"
