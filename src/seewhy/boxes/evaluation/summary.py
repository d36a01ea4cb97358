"""The tables of an evaluation, as text for the terminal and the report alike."""

import os
from collections.abc import Sequence
from math import isfinite

from seewhy.boxes.evaluation.comparison import Score
from seewhy.boxes.evaluation.intervals import Interval
from seewhy.boxes.evaluation.scoring import counted_people

Table = tuple[list[str], list[list[str]]]


def labels(scores: Sequence[Score]) -> list[str]:
    """The files' names, or their paths if two share a name."""
    names = [score.file.name for score in scores]
    if len(set(names)) < len(names) or "" in names:
        names = [str(score.file) for score in scores]
    return [os.fsencode(name).decode(errors="replace") for name in names]


def score_table(scores: Sequence[Score]) -> Table:
    header = ["detections", "miss rate", "AP50", "against the first"]
    rows = []
    for label, score in zip(labels(scores), scores, strict=True):
        miss_rate = score.miss_rate
        ap50 = score.ap50
        row = [label, _percent(miss_rate, score.miss_rate_interval), _percent(ap50, score.ap50_interval), ""]
        if score.difference_interval:
            row[-1] = _percent(miss_rate - scores[0].miss_rate, score.difference_interval, "+")
        rows.append(row)
    return (header, rows) if len(rows) > 1 else (header[:-1], [rows[0][:-1]])


def threshold_table(scores: Sequence[Score]) -> Table:
    rows = [
        [
            label,
            aim,
            str(point.threshold) if isfinite(point.threshold) else "none",
            f"{100 * point.miss_rate:.1f}",
            f"{point.false_alarms_per_image:.3f}",
            f"{100 * point.f1:.1f}",
        ]
        for label, score in zip(labels(scores), scores, strict=True)
        for aim, point in ((f"{score.rules.budget:g} FPPI", score.at_budget), ("best F1", score.at_best_f1))
    ]
    return ["detections", "for", "threshold", "misses", "FPPI", "F1"], rows


def subset_table(scores: Sequence[Score]) -> Table:
    rows = []
    for name in scores[0].subsets:
        people = sum(
            counted_people(each, name).sum() for each in scores[0].evaluation.truth if len(each.xyxy)
        )
        rows.append([name, f"{people:,}", *(f"{100 * score.subsets[name]:.2f}" for score in scores)])
    return ["subset", "people", *labels(scores)], rows


def _percent(value: float, interval: Interval, sign: str = "") -> str:
    return f"{100 * value:{sign}.2f} ({100 * interval[0]:{sign}.1f}, {100 * interval[1]:{sign}.1f})"
