"""The Caltech protocol (Dollár et al., PAMI 2012), and COCO's average precision at IoU 0.5."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import covered, heights, iou, with_aspect

HIT = 1
FALSE_ALARM = 0
DROPPED = -1

#: The false alarms per image at which the miss rate is read.
REFERENCE_RATES = np.logspace(-2, 0, 9)

_ASPECT = 0.41
_OVERLAP = 0.5
_HEIGHT_SLACK = 1.25
_CALTECH_MARGIN = 5
_CALTECH_SIZE = (640, 480)
_COCO_DETECTIONS = 100
# A box given as exactly 50 px tall must stay so after its corners were rounded to float32.
_ROUNDING = 5e-4
_MATCHES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Subset:
    """Who counts: ranges of height, in pixels, and of the visible share. Only Caltech's heights end open."""

    height: tuple[float, float]
    visibility: tuple[float, float]


SUBSETS = {
    "reasonable": Subset((50, inf), (0.65, 1)),
    "all": Subset((20, inf), (0.2, 1)),
    "large": Subset((100, inf), (1, 1)),
    "near": Subset((80, inf), (1, 1)),
    "medium": Subset((30, 80), (1, 1)),
    "far": Subset((20, 30), (1, 1)),
    "unoccluded": Subset((50, inf), (1, 1)),
    "partial": Subset((50, inf), (0.65, 0.999999)),
    "heavy": Subset((50, inf), (0.2, 0.65)),
}


@dataclass(frozen=True)
class PictureMatch:
    """How the detections of one picture met its people."""

    outcome: np.ndarray  #: per detection: HIT, FALSE_ALARM or DROPPED
    counted: np.ndarray  #: per person: whether the subset counts them
    found_at: np.ndarray  #: per person: the score of the detection that took them, or -inf


@dataclass(frozen=True)
class OperatingPoint:
    """What a detector does when it keeps the scores at or above `threshold`."""

    threshold: float
    hits: int
    misses: int
    false_alarms: int
    images: int

    @property
    def miss_rate(self) -> float:
        return self.misses / max(self.hits + self.misses, 1)

    @property
    def false_alarms_per_image(self) -> float:
        return self.false_alarms / max(self.images, 1)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(2 * self.hits + self.misses + self.false_alarms, 1)


@dataclass(frozen=True, eq=False)
class RankedDetections:
    """The hits and false alarms of a whole data set, by falling score."""

    scores: np.ndarray
    is_hit: np.ndarray
    image: np.ndarray  #: per detection: the index of its picture
    people: np.ndarray  #: per picture: how many people count

    @classmethod
    def of(cls, found: Sequence[Detections], matches: Sequence[PictureMatch]) -> "RankedDetections":
        scores = np.concatenate([np.zeros(0, np.float32), *(each.confidence for each in found)])
        outcome = np.concatenate([np.zeros(0, np.int8), *(each.outcome for each in matches)])
        image = np.repeat(np.arange(len(found)), [len(each) for each in found])
        order = np.argsort(-scores, kind="stable")
        order = order[outcome[order] != DROPPED]
        people = np.array([np.count_nonzero(each.counted) for each in matches], int)
        return cls(scores[order], outcome[order] == HIT, image[order], people)

    @cached_property
    def steps(self) -> np.ndarray:
        """The last detection of each score: no threshold can part equal scores."""
        return np.flatnonzero(np.diff(self.scores, append=-inf))

    def totals(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Hits and false alarms down to each detection. `weights` says how often each picture counts."""
        each = np.ones(len(self.image), int) if weights is None else weights[self.image]
        hits = np.cumsum(each * self.is_hit)
        return hits, np.cumsum(each) - hits

    def curve(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """False alarms per image and miss rates as the threshold falls, starting from (0, 1)."""
        weights = np.ones_like(self.people) if weights is None else weights
        hits, false_alarms = (np.append(0, total[self.steps]) for total in self.totals(weights))
        return false_alarms / max(weights.sum(), 1), 1 - hits / max(weights @ self.people, 1)

    def log_average_miss_rate(self, weights: np.ndarray | None = None) -> float:
        rates, misses = self.curve(weights)
        sampled = misses[np.searchsorted(rates, REFERENCE_RATES * (1 + 1e-12), side="right") - 1]
        return float(np.exp(np.log(np.maximum(sampled, 1e-10)).mean()))

    def average_precision(self, weights: np.ndarray | None = None) -> float:
        """The best precision at or beyond each of 101 recalls, averaged, as pycocotools has it."""
        hits, false_alarms = (total[self.is_hit] for total in self.totals(weights))
        recall = hits / max(self.people.sum() if weights is None else weights @ self.people, 1)
        precision = np.append(hits / np.maximum(hits + false_alarms, 1), 0)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return float(envelope[np.searchsorted(recall, np.linspace(0, 1, 101))].mean())


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One detector on one subset of a data set. `truth`, `found` and `matches` are aligned."""

    truth: Sequence[Annotated]
    found: Sequence[Detections]
    matches: Sequence[PictureMatch]

    @cached_property
    def ranking(self) -> RankedDetections:
        return RankedDetections.of(self.found, self.matches)

    @cached_property
    def coco_ranking(self) -> RankedDetections:
        """By COCO's rules: every person counts, boxes keep their shape, and a picture has 100 detections."""
        return RankedDetections.of(self.found, list(map(_match_as_coco, self.truth, self.found)))

    @property
    def people(self) -> int:
        return int(self.ranking.people.sum())

    @property
    def miss_rate(self) -> float:
        return self.ranking.log_average_miss_rate()

    @property
    def ap50(self) -> float:
        return self.coco_ranking.average_precision()

    def at(self, threshold: float) -> OperatingPoint:
        kept = self.ranking.is_hit[self.ranking.scores >= np.float32(threshold)]
        hits = int(kept.sum())
        return OperatingPoint(threshold, hits, self.people - hits, len(kept) - hits, len(self.truth))

    def best_f1(self) -> OperatingPoint:
        """The point of the best F1. Its threshold is inf if nothing was found."""
        hits, false_alarms = (total[self.ranking.steps] for total in self.ranking.totals())
        return self._at_best(hits / (hits + false_alarms + self.people))

    def within_budget(self, false_alarms_per_image: float) -> OperatingPoint:
        """The point of fewest misses within a false-alarm budget. Its threshold is inf if there is none."""
        hits, false_alarms = (total[self.ranking.steps] for total in self.ranking.totals())
        return self._at_best(hits * (false_alarms <= false_alarms_per_image * len(self.truth) + 1e-9))

    def _at_best(self, merit: np.ndarray) -> OperatingPoint:
        if not merit.any():
            return self.at(inf)
        # By way of str, float32's 0.3 stays 0.3.
        return self.at(float(str(self.ranking.scores[self.ranking.steps[merit.argmax()]])))


def evaluate(
    truth: Sequence[Annotated], found: Sequence[Detections], subset: str = "reasonable"
) -> Evaluation:
    """Score `found[i]` against `truth[i]`."""
    return Evaluation(truth, found, [match(*pair, subset) for pair in zip(truth, found, strict=True)])


def match(annotated: Annotated, detections: Detections, subset: str = "reasonable") -> PictureMatch:
    """Match the detections of one picture to its people by the Caltech protocol."""
    low, high = SUBSETS[subset].height
    counted = counted_people(annotated, subset)
    height = heights(detections.xyxy) + _ROUNDING
    # Equal scores are taken in order of place, so that the order of a file's rows does not matter.
    order = np.lexsort((*detections.xyxy.T, -detections.confidence))
    order = order[((height >= low / _HEIGHT_SLACK) & (height < high * _HEIGHT_SLACK))[order]]
    order = _without_distractors(annotated, detections, order)
    reshaped = Detections(with_aspect(detections.xyxy, _ASPECT), detections.confidence)
    ignore = np.concatenate([_regions(annotated), annotated.xyxy[~counted]])
    return _match_greedily(reshaped, order, with_aspect(annotated.xyxy, _ASPECT), counted, ignore)


def counted_people(annotated: Annotated, subset: str) -> np.ndarray:
    """Which people the subset counts. The others are ignore regions."""
    return np.logical_and.reduce(list(_conditions(annotated, subset).values()))


def why_not_counted(truth: Sequence[Annotated], subset: str) -> str:
    """How many people fail each condition of the subset."""
    failing: Counter[str] = Counter()
    for annotated in truth:
        failing.update({name: np.count_nonzero(~met) for name, met in _conditions(annotated, subset).items()})
    low, high = SUBSETS[subset].height
    least, most = SUBSETS[subset].visibility
    words = {
        "tall": f"under {low:g} px tall",
        "short": f"past {high:g} px",
        "seen": f"less than {least:.0%} visible",
        "hidden": f"more than {most:.0%} visible" if most < 0.99 else "wholly visible",
        "inside": f"within {_CALTECH_MARGIN} px of the border",
    }
    return ", ".join(f"{words[name]}: {count:,}" for name, count in (+failing).items())


def _conditions(annotated: Annotated, subset: str) -> dict[str, np.ndarray]:
    low, high = SUBSETS[subset].height
    least, most = SUBSETS[subset].visibility
    height = heights(annotated.xyxy)
    visibility = annotated.visibility
    met = {
        "tall": height >= low - _ROUNDING,
        "short": height <= high + (-_ROUNDING if annotated.caltech else _ROUNDING),
        "seen": visibility >= least,
        "hidden": visibility <= most,
    }
    if annotated.caltech:
        far_corner = np.subtract(annotated.size or _CALTECH_SIZE, _CALTECH_MARGIN)
        is_inside = (annotated.xyxy[:, :2] >= _CALTECH_MARGIN) & (annotated.xyxy[:, 2:] <= far_corner)
        met["inside"] = is_inside[:, 0] & is_inside[:, 1]
    return met


def _regions(annotated: Annotated) -> np.ndarray:
    """The ignore regions that forgive whatever lies in them: all but those under MOT's rule."""
    if not len(annotated.distractors) and not len(annotated.objects):
        return annotated.ignore
    own_rule = np.concatenate([annotated.distractors, annotated.objects])
    return annotated.ignore[~(annotated.ignore[:, None] == own_rule).all(2).any(1)]


def _without_distractors(annotated: Annotated, detections: Detections, order: np.ndarray) -> np.ndarray:
    """TrackEval's rule: pair detections with boxes of all classes, and drop those that get a distractor."""
    if not len(annotated.distractors) or not len(order):
        return order
    from scipy.optimize import linear_sum_assignment

    boxes = np.concatenate([annotated.distractors, annotated.xyxy, annotated.objects, _regions(annotated)])
    overlaps = iou(detections.xyxy.astype(float), boxes.astype(float))
    overlaps[overlaps < _OVERLAP] = 0
    rows, columns = linear_sum_assignment(overlaps, maximize=True)
    return order[
        ~np.isin(order, rows[(columns < len(annotated.distractors)) & (overlaps[rows, columns] > 0)])
    ]


def _match_as_coco(annotated: Annotated, detections: Detections) -> PictureMatch:
    order = np.argsort(-detections.confidence, kind="stable")
    order = _without_distractors(annotated, detections, order)[:_COCO_DETECTIONS]
    everyone = np.ones(len(annotated.xyxy), bool)
    return _match_greedily(detections, order, annotated.xyxy, everyone, _regions(annotated))


def _match_greedily(
    detections: Detections, order: np.ndarray, people: np.ndarray, counted: np.ndarray, ignore: np.ndarray
) -> PictureMatch:
    """Each detection of `order` in turn takes the free person that it overlaps most. The rest are dropped."""
    outcome = np.full(len(detections), DROPPED, np.int8)
    found_at = np.full(len(people), -inf, np.float32)
    free = counted.copy()
    step = max(_MATCHES_AT_ONCE // (len(people) + len(ignore) + 1), 1)  # bounds the memory on a crowd
    for start in range(0, len(order), step):
        indices = order[start : start + step]
        boxes = detections.xyxy[indices].astype(float)
        outcome[indices] = FALSE_ALARM
        if len(ignore):
            outcome[indices[covered(boxes, ignore).max(axis=1) >= _OVERLAP]] = DROPPED
        if not free.any():
            continue
        overlaps = iou(boxes, people.astype(float))
        for row in np.flatnonzero(overlaps.max(axis=1) >= _OVERLAP):
            candidates = overlaps[row] * free
            if candidates[person := candidates.argmax()] >= _OVERLAP:
                free[person] = False
                outcome[indices[row]] = HIT
                found_at[person] = detections.confidence[indices[row]]
    return PictureMatch(outcome, counted, found_at)
