"""The tables of an evaluation, as text for the terminal and the report alike."""

import os
from collections.abc import Sequence
from math import isfinite

from seewhy.people.evaluation.comparison import Entry
from seewhy.people.evaluation.intervals import Interval

Table = tuple[list[str], list[list[str]]]


def labels(entries: Sequence[Entry]) -> list[str]:
    """The files' names, or their paths if two share a name."""
    names = [entry.file.name for entry in entries]
    if len(set(names)) < len(names) or "" in names:
        names = [str(entry.file) for entry in entries]
    return [os.fsencode(name).decode(errors="replace") for name in names]


def score_table(entries: Sequence[Entry]) -> Table:
    header, rows = ["detections", "miss rate", "AP50", "against the first"], []
    for label, entry in zip(labels(entries), entries, strict=True):
        miss_rate, ap50 = entry.evaluation.miss_rate, entry.evaluation.ap50
        row = [label, _percent(miss_rate, entry.miss_rate_interval), _percent(ap50, entry.ap50_interval), ""]
        if entry.difference_interval:
            row[-1] = _percent(miss_rate - entries[0].evaluation.miss_rate, entry.difference_interval, "+")
        rows.append(row)
    return (header, rows) if len(rows) > 1 else (header[:-1], [rows[0][:-1]])


def threshold_table(entries: Sequence[Entry], budget: float) -> Table:
    rows = [
        [
            label,
            aim,
            str(point.threshold) if isfinite(point.threshold) else "none",
            f"{100 * point.miss_rate:.1f}",
            f"{point.false_alarms_per_image:.3f}",
            f"{100 * point.f1:.1f}",
        ]
        for label, entry in zip(labels(entries), entries, strict=True)
        for aim, point in ((f"{budget:g} FPPI", entry.at_budget), ("best F1", entry.evaluation.best_f1()))
    ]
    return ["detections", "for", "threshold", "misses", "FPPI", "F1"], rows


def subset_table(entries: Sequence[Entry]) -> Table:
    rows = [
        [name, f"{first.people:,}", *(f"{100 * entry.subsets[name].miss_rate:.2f}" for entry in entries)]
        for name, first in entries[0].subsets.items()
    ]
    return ["subset", "people", *labels(entries)], rows


def _percent(value: float, interval: Interval, sign: str = "") -> str:
    return f"{100 * value:{sign}.2f} ({100 * interval[0]:{sign}.1f}, {100 * interval[1]:{sign}.1f})"
