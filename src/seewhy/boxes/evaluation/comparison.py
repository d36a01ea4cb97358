"""Scoring detectors from end to end: read, pair, choose the frames, score and resample."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seewhy.boxes.datasets.dataset import Annotated, Dataset
from seewhy.boxes.datasets.found import Context
from seewhy.boxes.datasets.labels import read_labels
from seewhy.boxes.datasets.pictures import stem
from seewhy.boxes.datasets.results import SavedDetections, read_detections
from seewhy.boxes.evaluation.arrays import detections_from, truth_from
from seewhy.boxes.evaluation.intervals import Interval, interval, resampled_scores
from seewhy.boxes.evaluation.pairing import Pairs, place_in_sequence, stride
from seewhy.boxes.evaluation.scoring import (
    SUBSETS,
    Evaluation,
    OperatingPoint,
    counted_people,
    evaluate,
    why_not_counted,
)
from seewhy.runtime.errors import BadFile, SeewhyError, log, report_skipped

Truth = str | os.PathLike[str] | Mapping[str, ArrayLike] | Iterable[ArrayLike]
Found = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]

_CALTECH_STEP = 30


@dataclass(frozen=True)
class ScoringRules:
    subset: str = "reasonable"
    budget: float = 0.1  #: false alarms per image
    classes: Collection[str] = ()
    every: int | None = None  #: score every Nth frame; None reads N from the detections
    skip_unlabelled: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if self.subset not in SUBSETS:
            raise SeewhyError(f"subset {self.subset!r}: is not one of {', '.join(SUBSETS)}")
        if not self.budget >= 0:
            raise SeewhyError(f"budget {self.budget}: is a number of false alarms per image, 0 or more")
        if self.every is not None and self.every < 1:
            raise SeewhyError(f"every {self.every}: is a number of frames, 1 or more")


@dataclass(frozen=True)
class Score:
    """How well one detector did. Rates are fractions. An interval holds 95% of the bootstrap's resamples."""

    miss_rate: float  #: the log-average miss rate of the Caltech protocol; lower is better
    ap50: float
    people: int
    images: int
    at_budget: OperatingPoint = field(repr=False)
    at_best_f1: OperatingPoint = field(repr=False)
    file: Path = field(repr=False, compare=False)
    rules: ScoringRules = field(repr=False, compare=False)
    evaluation: Evaluation = field(repr=False, compare=False)
    baseline: "Score | None" = field(repr=False, compare=False)  #: the first of several detectors

    @property
    def miss_rate_interval(self) -> Interval:
        return interval(self._resampled[0])

    @property
    def ap50_interval(self) -> Interval:
        return interval(self._resampled[1])

    @property
    def difference_interval(self) -> Interval | None:
        """Of its miss rate less the baseline's."""
        return interval(self._resampled[0] - self.baseline._resampled[0]) if self.baseline else None

    @cached_property
    def subsets(self) -> dict[str, float]:
        """The miss rate on each subset that holds anyone."""
        truth = self.evaluation.truth
        found = self.evaluation.found
        return {
            name: evaluate(truth, found, name).miss_rate for name in SUBSETS if _holds_anyone(truth, name)
        }

    def to_dict(self, all_subsets: bool = False) -> dict[str, Any]:
        """As `people evaluate --json` prints it."""
        plain = (
            "images",
            "people",
            "miss_rate",
            "miss_rate_interval",
            "difference_interval",
            "ap50",
            "ap50_interval",
        )
        result: dict[str, Any] = {"file": str(self.file), "subset": self.rules.subset}
        result |= {name: getattr(self, name) for name in plain}
        for name, point in (("at_budget", self.at_budget), ("at_best_f1", self.at_best_f1)):
            result[name] = {
                "threshold": point.threshold if isfinite(point.threshold) else None,
                "miss_rate": point.miss_rate,
                "false_alarms_per_image": point.false_alarms_per_image,
                "f1": point.f1,
            }
        return result | ({"subsets": self.subsets} if all_subsets else {})

    @cached_property
    def _resampled(self) -> tuple[np.ndarray, np.ndarray]:
        return resampled_scores(self.evaluation, self.rules.seed)


def evaluate_people(
    truth: Truth,
    detections: Found,
    *,
    subset: str = ScoringRules.subset,
    budget: float = ScoringRules.budget,
    classes: str | Collection[str] = (),
    every: int | None = None,
    skip_unlabelled: bool = False,
    seed: int = 0,
) -> Score:
    """Score a detector by the Caltech protocol and by AP50, as `seewhy people evaluate` does.

    Each argument is a path, a dictionary by picture's name, or a list with an item for each picture. An item
    of `truth` is an (n, 4) array of `xyxy` boxes. An item of `detections` is what `PeopleDetector.detect` or
    `detect_video` gives, supervision's `Detections`, (boxes, scores), or an (n, 5) array with the score last.
    """
    classes = (classes,) if isinstance(classes, str) else tuple(classes)
    return compare(
        truth, [detections], ScoringRules(subset.lower(), budget, classes, every, skip_unlabelled, seed)
    )[0]


def compare(truth: Truth, detections: Sequence[Found], rules: ScoringRules) -> list[Score]:
    """Score several detectors on the same pictures."""
    source = Path(truth if isinstance(truth, str | os.PathLike) else "truth")
    dataset, unread = _read_truth(truth, rules.classes)
    pairs = [
        Pairs(dataset.pictures, _read_found(each, dataset, rules), unread, rules.skip_unlabelled)
        for each in detections
    ]
    scored = _scored_pictures(dataset.pictures, [each.saved for each in pairs], rules.every)
    pictures = [dataset.pictures[index] for index in scored]
    if not _holds_anyone(pictures, rules.subset):
        raise BadFile(source, _why_nobody(dataset, pictures, rules.subset))
    scores: list[Score] = []
    for each in pairs:
        _check_looked_at(each, scored)
        evaluation = evaluate(pictures, [each.found[index] for index in scored], rules.subset)
        figures = evaluation.miss_rate, evaluation.ap50, evaluation.people, len(pictures)
        points = evaluation.within_budget(rules.budget), evaluation.best_f1()
        scores.append(Score(*figures, *points, each.saved.path, rules, evaluation, next(iter(scores), None)))
    return scores


def _read_truth(truth: Truth, classes: Collection[str]) -> tuple[Dataset, set[str]]:
    """The labels, and the stems of the files that could not be read."""
    unread: set[str] = set()

    def skip(error: BadFile) -> None:
        report_skipped(error)
        unread.add(stem(Path(error.path).stem))

    if isinstance(truth, str | os.PathLike):
        return read_labels(Path(truth), classes, True, skip), unread
    if not (pictures := truth_from(truth)):
        raise SeewhyError("truth: has no pictures")
    return Dataset(pictures), unread


def _read_found(found: Found, dataset: Dataset, rules: ScoringRules) -> SavedDetections:
    videos = {place[0] for each in dataset.pictures if (place := place_in_sequence(each))}
    context = Context(rules.classes, dataset.numbering, videos)
    if isinstance(found, str | os.PathLike):
        return read_detections(Path(found), context)
    return detections_from(found, dataset.pictures, context)


def _scored_pictures(
    truth: Sequence[Annotated], files: Sequence[SavedDetections], every: int | None
) -> list[int]:
    """Every photo; of Caltech's videos, frames 29, 59 and so on; of others, those that all detectors saw."""
    strides = set()
    if any(each.frame is not None and not each.caltech for each in truth):
        strides = {stride(each, every) for each in files} - {(1, 0)}
    for step, _ in sorted(strides):
        log.info("scoring one frame in %d, as after `detect --every %d`; --every 1 scores all", step, step)

    def is_scored(frame: int, caltech: bool) -> bool:
        rules = {(_CALTECH_STEP, _CALTECH_STEP - 1)} if caltech else strides
        return all(frame % step == first for step, first in rules)

    return [
        index for index, each in enumerate(truth) if each.frame is None or is_scored(each.frame, each.caltech)
    ]


def _check_looked_at(pairs: Pairs, scored: Sequence[int]) -> None:
    """A miss rate of 100% must not come from a detector that was run on other frames."""
    truth = pairs.truth
    path = pairs.saved.path
    frames = [index for index in scored if place_in_sequence(truth[index])]
    if not (unseen := [index for index in frames if index not in pairs.mentioned]):
        return
    way_out = "detect on the frames that are scored"
    if truth[unseen[0]].caltech:
        way_out = "Caltech scores frames 29, 59, … from 0, so detect with --start 29 --every 30"
    if pairs.mentioned and pairs.mentioned.isdisjoint(scored):
        raise BadFile(
            path, f"has none of the frames that are scored, such as {truth[unseen[0]].title}; {way_out}"
        )
    if pairs.saved.lists_empty:
        note = "%s: lacks %d of the %d frames that are scored, whose people count as missed; %s"
        log.warning(note, path, len(unseen), len(frames), way_out)


def _why_nobody(dataset: Dataset, scored: Sequence[Annotated], subset: str) -> str:
    if not any(len(each.xyxy) for each in dataset.pictures):
        return f"has nobody to find: {dataset.why_nobody() or 'it has no box of a person'}"
    if not any(len(each.xyxy) for each in scored):
        return f"has nobody to find in the frames that are scored, {len(scored)} of {len(dataset.pictures)}"
    others = ", ".join(name for name in SUBSETS if _holds_anyone(scored, name))
    way_out = f"give --subset one of: {others}" if others else "no other subset holds anyone either"
    return f"has nobody to find in the subset {subset!r} ({why_not_counted(scored, subset)}); {way_out}"


def _holds_anyone(truth: Sequence[Annotated], subset: str) -> bool:
    return any(counted_people(each, subset).any() for each in truth if len(each.xyxy))
