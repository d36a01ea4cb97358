"""The Caltech protocol (Dollár et al., PAMI 2012) for people, and COCO's matching and AP for any classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.detections import PERSON, Detections
from seewhy.boxes.evaluation.subsets import HEIGHT_TOLERANCE, SUBSETS, counted_people
from seewhy.boxes.geometry import covered, heights, iou, with_aspect

# The outcomes of a detection.
HIT = 1
FALSE_ALARM = 0
DROPPED = -1  # it lies in an ignore region or outside the subset's heights, and counts for nothing

#: The false alarms per image at which the miss rate is read.
REFERENCE_RATES = np.logspace(-2, 0, 9)

# COCO's AP is the mean over IoU 0.5 and these.
_STRICTER_OVERLAPS = (0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
# The width over the height that the protocol gives every box before matching.
_ASPECT = 0.41
# By default, the least IoU of a hit, and the least fraction of a detection that an ignore region must cover.
_OVERLAP = 0.5
# Detections are kept if they are within this factor of the subset's range of heights.
_HEIGHT_SLACK = 1.25
# The most detections of one class in a picture that COCO's AP considers.
_COCO_DETECTIONS = 100
# The most overlaps that are computed at once, which bounds the memory on a crowd.
_OVERLAPS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class PictureMatch:
    """The result of matching one picture's detections to its people."""

    outcome: np.ndarray  #: per detection: HIT, FALSE_ALARM or DROPPED
    counted: np.ndarray  #: per person: whether the subset counts them
    found_at: np.ndarray  #: per person: the score of the detection that took them, or -inf


@dataclass(frozen=True)
class OperatingPoint:
    """The counts of a detector that keeps the scores at or above `threshold`, over `images` pictures."""

    threshold: float
    hits: int
    misses: int
    false_alarms: int
    images: int

    @property
    def miss_rate(self) -> float:
        """The fraction of the people who are missed."""
        return self.misses / max(self.hits + self.misses, 1)

    @property
    def false_alarms_per_image(self) -> float:
        """The mean number of false alarms in a picture, or FPPI."""
        return self.false_alarms / max(self.images, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.hits / max(2 * self.hits + self.misses + self.false_alarms, 1)


@dataclass(frozen=True, eq=False)
class RankedDetections:
    """The hits and false alarms of a whole data set, by falling score.

    The `weights` of a method are (pictures,) integers that say how often each picture counts, as in a
    bootstrap resample. By default each counts once.
    """

    scores: np.ndarray  #: per detection
    is_hit: np.ndarray  #: per detection
    image: np.ndarray  #: per detection: the index of its picture
    people: np.ndarray  #: per picture: how many people count

    @classmethod
    def of(cls, detections: Sequence[Detections], matches: Sequence[PictureMatch]) -> "RankedDetections":
        """Rank the detections of all pictures, given their matches. Dropped ones are left out."""
        scores = np.concatenate([np.zeros(0, np.float32), *(each.confidence for each in detections)])
        outcome = np.concatenate([np.zeros(0, np.int8), *(each.outcome for each in matches)])
        image = np.repeat(np.arange(len(detections)), [len(each) for each in detections])
        order = np.argsort(-scores, kind="stable")
        order = order[outcome[order] != DROPPED]
        people = np.array([np.count_nonzero(each.counted) for each in matches], int)
        return cls(scores[order], outcome[order] == HIT, image[order], people)

    @cached_property
    def steps(self) -> np.ndarray:
        """The index of the last detection of each score, since no threshold can part equal scores."""
        return np.flatnonzero(np.diff(self.scores, append=-inf))

    def totals(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Count the hits and the false alarms down to each detection, as two (detections,) arrays."""
        counts = np.ones(len(self.image), int) if weights is None else weights[self.image]
        hits = np.cumsum(counts * self.is_hit)
        return hits, np.cumsum(counts) - hits

    def totals_at_steps(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Count the hits and the false alarms at each distinct threshold, each as (steps,)."""
        hits, false_alarms = self.totals(weights)
        return hits[self.steps], false_alarms[self.steps]

    def curve(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the false alarms per image and the miss rates as the threshold falls, from (0, 1)."""
        weights = np.ones_like(self.people) if weights is None else weights
        hits, false_alarms = self.totals_at_steps(weights)
        false_alarms_per_image = np.append(0, false_alarms) / max(weights.sum(), 1)
        miss_rates = 1 - np.append(0, hits) / max(weights @ self.people, 1)
        return false_alarms_per_image, miss_rates

    def log_average_miss_rate(self, weights: np.ndarray | None = None) -> float:
        """Return the geometric mean of the miss rates at the nine `REFERENCE_RATES`."""
        rates, misses = self.curve(weights)
        # Take the last point of the curve at or below each reference rate, allowing for rounding.
        sampled = misses[np.searchsorted(rates, REFERENCE_RATES * (1 + 1e-12), side="right") - 1]
        return float(np.exp(np.log(np.maximum(sampled, 1e-10)).mean()))

    def average_precision(self, weights: np.ndarray | None = None) -> float:
        """Return the mean of the best precision at or beyond each of 101 recalls, as pycocotools does."""
        hits, false_alarms = self.totals(weights)
        hits = hits[self.is_hit]
        false_alarms = false_alarms[self.is_hit]
        recall = hits / max(self.people.sum() if weights is None else weights @ self.people, 1)
        precision = np.append(hits / np.maximum(hits + false_alarms, 1), 0)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return float(envelope[np.searchsorted(recall, np.linspace(0, 1, 101))].mean())


@dataclass(frozen=True)
class ClassPrecision:
    """COCO's average precisions of one class, from 0 to 1."""

    boxes: int  #: how many are labelled
    ap: float  #: the mean over the ten IoUs from 0.5 to 0.95
    ap50: float
    ap75: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One detector's results on one subset of a data set. Each sequence has an item for each picture."""

    truth: Sequence[Annotated]
    found: Sequence[Detections]
    matches: Sequence[PictureMatch]
    classes: Sequence[str] = (PERSON,)

    @cached_property
    def ranking(self) -> RankedDetections:
        """The detections ranked, with their outcomes as in `matches`."""
        return RankedDetections.of(self.found, self.matches)

    @cached_property
    def _apart(self) -> dict[str, tuple[list[Annotated], list[Detections]]]:
        """The truth and the detections of each class that has a label."""
        apart = {}
        for name in self.classes:
            truth = [each.of_class(name) for each in self.truth]
            if any(len(each.xyxy) for each in truth):
                apart[name] = (truth, [each[each.classes == name] for each in self.found])
        return apart

    @cached_property
    def _coco_rankings(self) -> dict[str, RankedDetections]:
        """Each labelled class's detections, ranked and matched by COCO's rules at IoU 0.5."""
        return {name: self._coco_ranking(name, _OVERLAP) for name in self._apart}

    def _coco_ranking(self, name: str, overlap: float) -> RankedDetections:
        truth, found = self._apart[name]
        matches = [_match_class(labels, boxes, overlap) for labels, boxes in zip(truth, found, strict=True)]
        return RankedDetections.of(found, matches)

    @cached_property
    def by_class(self) -> dict[str, ClassPrecision]:
        """COCO's average precisions of each class. As in pycocotools, a class without a label is left out."""
        precisions = {}
        for name, ranking in self._coco_rankings.items():
            ap50 = ranking.average_precision()
            stricter = {
                each: self._coco_ranking(name, each).average_precision() for each in _STRICTER_OVERLAPS
            }
            ap = float(np.mean([ap50, *stricter.values()]))
            precisions[name] = ClassPrecision(int(ranking.people.sum()), ap, ap50, stricter[0.75])
        return precisions

    def mean_ap50(self, weights: np.ndarray | None = None) -> float:
        """Return the mean AP50 of the classes that have a label. `weights` are as in `RankedDetections`."""
        rankings = [each for each in self._coco_rankings.values() if weights is None or weights @ each.people]
        return sum(each.average_precision(weights) for each in rankings) / max(len(rankings), 1)

    @property
    def people(self) -> int:
        """The number of people that the subset counts."""
        return int(self.ranking.people.sum())

    @property
    def miss_rate(self) -> float:
        """The log-average miss rate, from 0 to 1."""
        return self.ranking.log_average_miss_rate()

    @property
    def ap50(self) -> float:
        """COCO's average precision at IoU 0.5, from 0 to 1: the mean over the classes."""
        return self.mean_ap50()

    def at(self, threshold: float) -> OperatingPoint:
        """Return the operating point that keeps the scores at or above `threshold`."""
        kept = self.ranking.is_hit[self.ranking.scores >= np.float32(threshold)]
        hits = int(kept.sum())
        return OperatingPoint(threshold, hits, self.people - hits, len(kept) - hits, len(self.truth))

    def best_f1(self) -> OperatingPoint:
        """Return the operating point with the best F1. Its threshold is inf if nobody was found."""
        hits, false_alarms = self.ranking.totals_at_steps()
        half_f1 = hits / (hits + false_alarms + self.people)
        return self._at_best(half_f1)

    def within_budget(self, false_alarms_per_image: float) -> OperatingPoint:
        """Return the point of fewest misses within a false-alarm budget. Its threshold is inf if none is."""
        hits, false_alarms = self.ranking.totals_at_steps()
        is_within = false_alarms <= false_alarms_per_image * len(self.truth) + 1e-9
        return self._at_best(np.where(is_within, hits, 0))

    def _at_best(self, merit: np.ndarray) -> OperatingPoint:
        """Return the operating point at the step with the greatest positive `merit`, which is (steps,)."""
        if not merit.any():
            return self.at(inf)
        score = self.ranking.scores[self.ranking.steps[merit.argmax()]]
        return self.at(float(str(score)))  # by way of str, float32's 0.3 stays 0.3


def evaluate(
    truth: Sequence[Annotated],
    detections: Sequence[Detections],
    subset: str = "reasonable",
    classes: Sequence[str] = (PERSON,),
) -> Evaluation:
    """Score `detections[i]` against the labels `truth[i]`, for every picture i.

    People alone are matched by the Caltech protocol, on its `subset`. It gives every box a person's shape, so
    any other `classes` are matched by COCO's rules, and all their boxes count.
    """
    pairs = zip(truth, detections, strict=True)
    if tuple(classes) == (PERSON,):
        matches = [match(annotated, boxes, subset) for annotated, boxes in pairs]
    else:
        matches = [_match_classes(annotated, boxes) for annotated, boxes in pairs]
    return Evaluation(truth, detections, matches, classes)


def match(annotated: Annotated, detections: Detections, subset: str = "reasonable") -> PictureMatch:
    """Match the detections of one picture to its people by the Caltech protocol.

    People outside the subset become ignore regions.
    """
    min_height, max_height = SUBSETS[subset].height
    counted = counted_people(annotated, subset)
    height = heights(detections.xyxy) + HEIGHT_TOLERANCE
    is_in_range = (height >= min_height / _HEIGHT_SLACK) & (height < max_height * _HEIGHT_SLACK)
    # Equal scores are ordered by their coordinates, so that the order of a file's rows does not matter.
    order = np.lexsort((*detections.xyxy.T, -detections.confidence))
    order = _without_distractors(annotated, detections, order[is_in_range[order]])
    reshaped = Detections(with_aspect(detections.xyxy, _ASPECT), detections.confidence)
    ignore = np.concatenate([_ignore_regions(annotated), annotated.xyxy[~counted]])
    return _match_greedily(reshaped, order, with_aspect(annotated.xyxy, _ASPECT), counted, ignore)


def _ignore_regions(annotated: Annotated) -> np.ndarray:
    """Return the (m, 4) ignore regions, without those that are scored as MOT's distractors or objects."""
    if not len(annotated.distractors) and not len(annotated.objects):
        return annotated.ignore
    mot_boxes = np.concatenate([annotated.distractors, annotated.objects])
    is_mot_box = (annotated.ignore[:, None] == mot_boxes).all(axis=2).any(axis=1)
    return annotated.ignore[~is_mot_box]


def _without_distractors(annotated: Annotated, detections: Detections, order: np.ndarray) -> np.ndarray:
    """Remove from the indices `order` the detections of distractors, by TrackEval's rule.

    Detections are assigned to the boxes of all classes, for the greatest sum of IoUs.
    """
    if not len(annotated.distractors) or not len(order):
        return order
    from scipy.optimize import linear_sum_assignment  # saves 0.4 s on data without distractors

    boxes = np.concatenate(
        [annotated.distractors, annotated.xyxy, annotated.objects, _ignore_regions(annotated)]
    )
    overlaps = iou(detections.xyxy.astype(float), boxes.astype(float))
    overlaps[overlaps < _OVERLAP] = 0
    rows, columns = linear_sum_assignment(overlaps, maximize=True)
    is_distractor = (columns < len(annotated.distractors)) & (overlaps[rows, columns] > 0)
    return order[~np.isin(order, rows[is_distractor])]


def _match_classes(annotated: Annotated, detections: Detections) -> PictureMatch:
    """Match the detections of one picture by COCO's rules at IoU 0.5, each to the labels of its class."""
    outcome = np.empty(len(detections), np.int8)
    found_at = np.full(len(annotated.xyxy), -inf, np.float32)
    for name in set(detections.classes):
        is_of_class = detections.classes == name
        of_class = _match_class(annotated.of_class(name), detections[is_of_class], _OVERLAP)
        outcome[is_of_class] = of_class.outcome
        found_at[annotated.class_name == name] = of_class.found_at
    return PictureMatch(outcome, np.ones(len(annotated.xyxy), bool), found_at)


def _match_class(annotated: Annotated, detections: Detections, overlap: float) -> PictureMatch:
    """Match one class in one picture by COCO's rules: every label counts, and boxes keep their shape."""
    order = np.argsort(-detections.confidence, kind="stable")
    order = _without_distractors(annotated, detections, order)[:_COCO_DETECTIONS]
    everyone = np.ones(len(annotated.xyxy), bool)
    return _match_greedily(detections, order, annotated.xyxy, everyone, _ignore_regions(annotated), overlap)


def _match_greedily(
    detections: Detections,
    order: np.ndarray,
    people: np.ndarray,
    counted: np.ndarray,
    ignore: np.ndarray,
    overlap: float = _OVERLAP,
) -> PictureMatch:
    """Let each detection of `order` in turn take the unmatched person that it overlaps most.

    `people` is (n, 4), `counted` (n,) and `ignore` (m, 4). Detections that are not in `order` are dropped.
    """
    outcome = np.full(len(detections), DROPPED, np.int8)
    found_at = np.full(len(people), -inf, np.float32)
    is_unmatched = counted.copy()
    batch_size = max(_OVERLAPS_AT_ONCE // (len(people) + len(ignore) + 1), 1)
    for start in range(0, len(order), batch_size):
        indices = order[start : start + batch_size]
        boxes = detections.xyxy[indices].astype(float)
        outcome[indices] = FALSE_ALARM
        if len(ignore):
            outcome[indices[covered(boxes, ignore).max(axis=1) >= overlap]] = DROPPED
        if not is_unmatched.any():
            continue
        overlaps = iou(boxes, people.astype(float))
        for row in np.flatnonzero(overlaps.max(axis=1) >= overlap):
            available = overlaps[row] * is_unmatched
            person = available.argmax()
            if available[person] >= overlap:
                is_unmatched[person] = False
                outcome[indices[row]] = HIT
                found_at[person] = detections.confidence[indices[row]]
    return PictureMatch(outcome, counted, found_at)
