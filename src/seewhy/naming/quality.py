"""The quality of a box for a phrase: the chance that it fits one thing of which the heat map speaks.

It is one logistic model, whatever the box's source. A good box is hot inside and cool round about, the other
sources draw it too, and it is neither a part of a better box nor a group of them.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from seewhy.boxes.geometry import areas, covered, grown, iou
from seewhy.people.detectors.general import Candidates
from seewhy.words.tagging.heat import relative_heat

#: The weight of each of `box_features` in the log odds, as `benchmarks/open_weights.py` fits them.
WEIGHTS = {
    "constant": -5.16,
    "margin": 0.77,
    "peak": -0.50,
    "heat": 5.03,
    "heat round about": -2.56,
    "size": 0.30,
    "is a region": -1.82,
    "own score": -1.88,
    "agreement of regions": 2.90,
    "agreement of DETR": 5.85,
    "is a part": -2.23,
    "is a group": -2.37,
}

#: Beyond these margins, a box is no likelier and no less likely.
_MARGINS = (-5, 2)
#: The same for the highest margin of a picture.
_PEAK_MARGINS = (-5, 3)
#: The surroundings of a box reach this share of its sides, and half a patch, beyond it.
_SURROUNDINGS = 0.25
#: Beyond this logarithm of its number of patches, a box is no likelier.
_LARGE = 5
#: A box is a part of another if this share of it lies in that, and it has at most `_PART_AREA` of its area.
_PART_INSIDE = 0.8
_PART_AREA = 0.6
#: Boxes with this IoU are guesses at one thing, and are averaged.
_VOTING_IOU = 0.55


class Guesses(NamedTuple):
    """All the boxes of a picture that may fit one phrase."""

    upright: Candidates  #: DETR's
    upside_down: Candidates  #: DETR's in the picture turned upside down, and turned back
    regions: np.ndarray  #: (n, 4), of the phrase's heat map

    @property
    def xyxy(self) -> np.ndarray:
        """The boxes (n, 4) of the three sources, in that order."""
        return np.concatenate([self.upright.xyxy, self.upside_down.xyxy, self.regions])


def qualities(guesses: Guesses, margins: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return the quality (n,) of each box, given the `margins` (rows, columns) over a picture of `size`."""
    features = box_features(guesses, margins, size)
    return expit(sum(weight * features[name] for name, weight in WEIGHTS.items()))


def box_features(guesses: Guesses, margins: np.ndarray, size: tuple[int, int]) -> dict[str, np.ndarray]:
    """Return what speaks for and against each box, as an array (n,) for each name in `WEIGHTS`."""
    boxes = guesses.xyxy
    shares = boxes / np.tile(size, 2)
    by_detr = (guesses.upright, guesses.upside_down)
    scores = np.concatenate([*(each.scores for each in by_detr), np.zeros(len(guesses.regions))])
    heat_map = relative_heat(margins)
    heat = box_means(heat_map, shares)
    agreement = np.mean([_agreement(boxes, each) for each in by_detr], axis=0)
    # Row i of `is_part` says of which boxes box i is a part.
    is_part = (covered(boxes, boxes) > _PART_INSIDE) & (areas(boxes)[:, None] < _PART_AREA * areas(boxes))
    strength = agreement * heat
    return {
        "constant": np.ones(len(boxes)),
        # A soft maximum, so that a thing's own patches count for more than the corners of its box.
        "margin": np.clip(2 * np.log(box_means(np.exp(margins / 2), shares)), *_MARGINS),
        "peak": np.full(len(boxes), margins.max().clip(*_PEAK_MARGINS)),
        "heat": heat,
        "heat round about": _mean_round_about(heat_map, shares),
        "size": np.log(areas(shares) * margins.size).clip(0, _LARGE),
        "is a region": np.arange(len(boxes)) >= len(boxes) - len(guesses.regions),
        "own score": np.sqrt(scores),
        "agreement of regions": iou(boxes, guesses.regions).max(axis=1, initial=0),
        "agreement of DETR": agreement,
        "is a part": (is_part * strength).max(axis=1, initial=0),
        "is a group": (is_part.T * strength).max(axis=1, initial=0),
    }


def voted(boxes: np.ndarray, quality: np.ndarray) -> np.ndarray:
    """Return each of the `boxes` (n, 4) averaged with the other guesses at its thing, by their `quality`."""
    weights = (iou(boxes, boxes) >= _VOTING_IOU) * np.square(quality)
    return weights @ boxes / weights.sum(axis=1, keepdims=True)


def box_means(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the mean of a map (rows, columns) in each of some boxes (n, 4), in shares of the map."""
    rows, columns = values.shape
    down = _cover(shares[:, 1::2] * rows, rows)
    across = _cover(shares[:, 0::2] * columns, columns)
    return ((down @ values) * across).sum(axis=1) / (down.sum(axis=1) * across.sum(axis=1))


def _agreement(boxes: np.ndarray, found: Candidates) -> np.ndarray:
    """Return how surely and how exactly DETR has drawn each of the `boxes` (n, 4), from 0 to 1."""
    return (np.square(iou(boxes, found.xyxy)) * np.sqrt(found.scores)).max(axis=1, initial=0)


def _mean_round_about(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the mean of a map in the surroundings of each box, or 0 for a box that fills the map."""
    half_patch = 0.5 / np.array(values.shape[::-1])
    outer = grown(shares, _SURROUNDINGS * (shares[:, 2:] - shares[:, :2]) + half_patch).clip(0, 1)
    total = box_means(values, outer) * areas(outer) - box_means(values, shares) * areas(shares)
    return total / (areas(outer) - 0.999 * areas(shares))


def _cover(spans: np.ndarray, count: int) -> np.ndarray:
    """Return how much of each of `count` cells lies within each of the `spans` (n, 2), as (n, count)."""
    starts = np.arange(count)
    return (np.minimum(spans[:, 1:], starts + 1) - np.maximum(spans[:, :1], starts)).clip(min=0)
