"""Scoring detectors from end to end: read, pair, choose the frames, score and resample."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from math import isfinite
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seewhy.boxes.classes import class_names
from seewhy.boxes.datasets.dataset import Annotated, Dataset
from seewhy.boxes.datasets.labels import read_labels
from seewhy.boxes.datasets.results import SavedDetections, read_detections
from seewhy.boxes.datasets.results_builder import Context
from seewhy.boxes.detections import PERSON
from seewhy.boxes.evaluation.arrays import detections_from, truth_from
from seewhy.boxes.evaluation.intervals import Interval, ResampledScores, interval, resampled_scores
from seewhy.boxes.evaluation.pairing import PairedDetections, pair_with_truth
from seewhy.boxes.evaluation.scoring import ClassPrecision, Evaluation, OperatingPoint, evaluate
from seewhy.boxes.evaluation.sequences import EVERY_FRAME, Stride, sequence_frame, stride
from seewhy.boxes.evaluation.subsets import SUBSETS, holds_anyone, why_not_counted
from seewhy.media.names import stem
from seewhy.runtime.errors import BadFile, SeewhyError, log, report_skipped

TruthInput = str | os.PathLike[str] | Mapping[str, ArrayLike] | Iterable[ArrayLike]
DetectionsInput = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]

# The frames that Caltech's protocol scores: 29, 59 and so on.
_CALTECH_STRIDE = Stride(30, 29)


@dataclass(frozen=True)
class ScoringRules:
    """The options of `people evaluate`."""

    subset: str = "reasonable"  #: a key of `SUBSETS`
    budget: float = 0.1  #: false alarms per image, for the operating point `at_budget`
    classes: Collection[str] = ()  #: the values of `--class`; without any, people are scored
    every: int | None = None  #: score every Nth frame; None infers N from the detections
    skip_unlabelled: bool = False  #: leave out detections in pictures that the truth lacks
    seed: int = 0  #: of the bootstrap

    def __post_init__(self) -> None:
        if self.subset not in SUBSETS:
            raise SeewhyError(f"subset {self.subset!r}: is not one of {', '.join(SUBSETS)}")
        if not self.budget >= 0:
            raise SeewhyError(f"budget {self.budget}: is a number of false alarms per image, 0 or more")
        if self.every is not None and self.every < 1:
            raise SeewhyError(f"every {self.every}: is a number of frames, 1 or more")
        if not self.scores_people and self.subset != ScoringRules.subset:
            raise SeewhyError(f"subset {self.subset!r}: subsets are of people alone; leave out --subset")

    @property
    def scores_people(self) -> bool:
        """Whether the one class is the person, so that the Caltech protocol and its subsets apply."""
        return class_names(self.classes) == (PERSON,)


@dataclass(frozen=True)
class Score:
    """How well one detector did. Rates are fractions. An interval holds 95% of the bootstrap's resamples."""

    miss_rate: float  #: the log-average miss rate of the Caltech protocol; lower is better
    ap50: float  #: COCO's average precision at IoU 0.5, as the mean over the classes
    people: int  #: how many labelled boxes count
    images: int
    at_budget: OperatingPoint = field(repr=False)
    at_best_f1: OperatingPoint = field(repr=False)
    file: Path = field(repr=False, compare=False)
    rules: ScoringRules = field(repr=False, compare=False)
    evaluation: Evaluation = field(repr=False, compare=False)
    baseline: "Score | None" = field(repr=False, compare=False)  #: the first of several detectors

    @property
    def classes(self) -> dict[str, ClassPrecision]:
        """COCO's `ap`, `ap50` and `ap75` of each class that has a label, by its name."""
        return self.evaluation.by_class

    @property
    def ap(self) -> float:
        """COCO's average precision: the mean over the classes, and over the IoUs from 0.5 to 0.95."""
        return fmean(each.ap for each in self.classes.values())

    @property
    def ap75(self) -> float:
        """COCO's average precision at IoU 0.75, as the mean over the classes."""
        return fmean(each.ap75 for each in self.classes.values())

    @property
    def miss_rate_interval(self) -> Interval:
        """The 95% interval of the miss rate."""
        return interval(self._resampled.miss_rates)

    @property
    def ap50_interval(self) -> Interval:
        """The 95% interval of AP50."""
        return interval(self._resampled.ap50s)

    @property
    def difference_interval(self) -> Interval | None:
        """The 95% interval of this miss rate minus the baseline's, or None for the baseline itself."""
        if self.baseline is None:
            return None
        return interval(self._resampled.miss_rates - self.baseline._resampled.miss_rates)

    @cached_property
    def subsets(self) -> dict[str, float]:
        """The miss rate on each subset that holds anyone, by the subset's name. Only people have subsets."""
        if not self.rules.scores_people:
            return {}
        truth = self.evaluation.truth
        detections = self.evaluation.found
        names = [name for name in SUBSETS if holds_anyone(truth, name)]
        return {name: evaluate(truth, detections, name).miss_rate for name in names}

    def to_dict(self, all_subsets: bool = False) -> dict[str, Any]:
        """Return the figures as `people evaluate --json` prints them."""
        result: dict[str, Any] = {
            "file": str(self.file),
            "subset": self.rules.subset if self.rules.scores_people else None,
            "images": self.images,
            "people": self.people,
            "miss_rate": self.miss_rate,
            "miss_rate_interval": self.miss_rate_interval,
            "difference_interval": self.difference_interval,
            "ap50": self.ap50,
            "ap50_interval": self.ap50_interval,
            "ap": self.ap,
            "ap75": self.ap75,
            "classes": {name: asdict(precision) for name, precision in self.classes.items()},
            "at_budget": _point_as_dict(self.at_budget),
            "at_best_f1": _point_as_dict(self.at_best_f1),
        }
        if all_subsets:
            result["subsets"] = self.subsets
        return result

    @cached_property
    def _resampled(self) -> ResampledScores:
        return resampled_scores(self.evaluation, self.rules.seed)


def _point_as_dict(point: OperatingPoint) -> dict[str, float | None]:
    return {
        "threshold": point.threshold if isfinite(point.threshold) else None,
        "miss_rate": point.miss_rate,
        "false_alarms_per_image": point.false_alarms_per_image,
        "f1": point.f1,
    }


def evaluate_people(
    truth: TruthInput,
    detections: DetectionsInput,
    *,
    subset: str = ScoringRules.subset,
    budget: float = ScoringRules.budget,
    classes: str | Collection[str] = (),
    every: int | None = None,
    skip_unlabelled: bool = False,
    seed: int = 0,
) -> Score:
    """Score a detector by the Caltech protocol and by COCO's AP, as `seewhy people evaluate` does.

    Each argument is a path, a dictionary by picture's name, or a list with an item for each picture. An item
    of `truth` is an (n, 4) array of `xyxy` boxes. An item of `detections` is what `PeopleDetector.detect` or
    `detect_video` gives, supervision's `Detections`, (boxes, scores), or an (n, 5) array with the score last.
    """
    classes = (classes,) if isinstance(classes, str) else tuple(classes)
    rules = ScoringRules(subset.lower(), budget, classes, every, skip_unlabelled, seed)
    (score,) = compare(truth, [detections], rules)
    return score


def compare(truth: TruthInput, detections: Sequence[DetectionsInput], rules: ScoringRules) -> list[Score]:
    """Score several detectors on the same pictures. The first is the baseline of the others."""
    dataset, skipped_stems = _read_truth(truth, rules.classes)
    names = class_names(rules.classes)
    detectors = []
    for given in detections:
        saved = _read_detections(given, dataset, rules)
        detectors.append(pair_with_truth(dataset.pictures, saved, skipped_stems, rules.skip_unlabelled))
    scored = _scored_indices(dataset.pictures, [paired.saved for paired in detectors], rules.every)
    pictures = [dataset.pictures[index] for index in scored]
    source = Path(truth if isinstance(truth, str | os.PathLike) else "truth")
    if rules.scores_people and not holds_anyone(pictures, rules.subset):
        raise BadFile(source, _why_nobody(dataset, pictures, rules.subset))
    if not any(len(picture.xyxy) for picture in pictures):
        cause = dataset.why_nobody() or f"the scored pictures have no {' or '.join(names)}"
        raise BadFile(source, f"has nothing to find: {cause}")

    scores: list[Score] = []
    for paired in detectors:
        _check_frames_covered(dataset.pictures, paired, scored)
        evaluation = evaluate(pictures, [paired.detections[index] for index in scored], rules.subset, names)
        score = Score(
            miss_rate=evaluation.miss_rate,
            ap50=evaluation.ap50,
            people=evaluation.people,
            images=len(pictures),
            at_budget=evaluation.within_budget(rules.budget),
            at_best_f1=evaluation.best_f1(),
            file=paired.saved.path,
            rules=rules,
            evaluation=evaluation,
            baseline=scores[0] if scores else None,
        )
        scores.append(score)
    return scores


def _read_truth(truth: TruthInput, classes: Collection[str]) -> tuple[Dataset, set[str]]:
    """Return the labels, and the stems of the label files that could not be read."""
    skipped_stems: set[str] = set()

    def skip(error: BadFile) -> None:
        report_skipped(error)
        skipped_stems.add(stem(Path(error.path).stem))

    if isinstance(truth, str | os.PathLike):
        return read_labels(Path(truth), classes, trailing=True, skip=skip), skipped_stems
    pictures = truth_from(truth)
    if not pictures:
        raise SeewhyError("truth: has no pictures")
    name, *further = class_names(classes)
    if further:
        raise SeewhyError(
            "truth: arrays of boxes have one class; for several, give a file or folder of labels"
        )
    pictures = [replace(picture, class_name=np.full(len(picture.xyxy), name)) for picture in pictures]
    return Dataset(pictures), skipped_stems


def _read_detections(given: DetectionsInput, dataset: Dataset, rules: ScoringRules) -> SavedDetections:
    videos = {place.sequence for place in map(sequence_frame, dataset.pictures) if place}
    context = Context(rules.classes, dataset.class_names, videos)
    if isinstance(given, str | os.PathLike):
        return read_detections(Path(given), context)
    return detections_from(given, dataset.pictures, context)


def _scored_indices(
    truth: Sequence[Annotated], files: Sequence[SavedDetections], every: int | None
) -> list[int]:
    """Choose the pictures to score: all photos, Caltech's own frames, and those that every detector saw."""
    strides = set()
    if any(picture.frame is not None and not picture.caltech for picture in truth):
        strides = {stride(saved, every) for saved in files} - {EVERY_FRAME}
    for step, _ in sorted(strides):
        log.info("scoring one frame in %d, as after `detect --every %d`; --every 1 scores all", step, step)

    def is_scored(picture: Annotated) -> bool:
        if picture.frame is None:
            return True
        if picture.caltech:
            return _CALTECH_STRIDE.includes(picture.frame)
        return all(each.includes(picture.frame) for each in strides)

    return [index for index, picture in enumerate(truth) if is_scored(picture)]


def _check_frames_covered(
    truth: Sequence[Annotated], paired: PairedDetections, scored: Sequence[int]
) -> None:
    """Refuse a detector that was run on none of the scored frames, and warn of one that lacks some."""
    frames = [index for index in scored if sequence_frame(truth[index])]
    missing = [truth[index] for index in frames if index not in paired.mentioned]
    if not missing:
        return
    path = paired.saved.path
    way_out = "detect on the frames that are scored"
    if missing[0].caltech:
        way_out = "Caltech scores frames 29, 59, … from 0, so detect with --start 29 --every 30"
    if paired.mentioned and paired.mentioned.isdisjoint(scored):
        raise BadFile(path, f"has none of the frames that are scored, such as {missing[0].title}; {way_out}")
    if paired.saved.lists_empty:
        note = "%s: lacks %d of the %d frames that are scored, whose labels count as missed; %s"
        log.warning(note, path, len(missing), len(frames), way_out)


def _why_nobody(dataset: Dataset, scored: Sequence[Annotated], subset: str) -> str:
    """Explain why the subset holds nobody in the scored pictures."""
    if not any(len(picture.xyxy) for picture in dataset.pictures):
        return f"has nobody to find: {dataset.why_nobody() or 'it has no box of a person'}"
    if not any(len(picture.xyxy) for picture in scored):
        return f"has nobody to find in the frames that are scored, {len(scored)} of {len(dataset.pictures)}"
    others = ", ".join(name for name in SUBSETS if holds_anyone(scored, name))
    way_out = f"give --subset one of: {others}" if others else "no other subset holds anyone either"
    return f"has nobody to find in the subset {subset!r} ({why_not_counted(scored, subset)}); {way_out}"
