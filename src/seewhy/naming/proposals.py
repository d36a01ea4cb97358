"""The boxes that are worth naming, from three sources: DETR, the heat map of `where`, and what moved.

DETR's boxes fit well and part neighbours, but only round things that are like COCO's. The heat map finds any
thing that is not too small, and its boxes fit worse. Each is also evidence for the other's boxes.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from seewhy.boxes.geometry import areas, as_boxes, covered, iou
from seewhy.naming.regions import HotRegion
from seewhy.people.detectors.general import Candidates
from seewhy.words.tagging.heat import relative_heat

#: DETR's score from which it is sure of a thing, whatever it takes that for.
SURE = 0.5

# The two sets of weights are rounded logistic regressions, for a box's having an IoU of 0.5 with a thing of
# the phrase. They were fitted on the training parts of the sets that docs/open.md names,
# by a script that was not kept.
#: For a box of DETR's: a constant, its margin, its best IoU with a region, and its support.
_DETR_WEIGHTS = np.array([-5.3, 0.75, 4.0, 4.5])
#: For a region: a constant, its margin, its heat, the logarithm of its size, and its best IoU with DETR.
_REGION_WEIGHTS = np.array([-3.75, 0.7, 3.6, 1.1, 1.8])
#: Beyond these margins, a box of DETR's is no likelier and no less likely.
_DETR_MARGINS = (-5, 2)
#: Beyond this margin, a region is no likelier.
_REGION_MARGIN = 3
#: The mean heat from which a box is as hot as a thing's can be, since a thing does not fill its box.
_FULL_HEAT = 0.5
#: The quality from which a box that DETR is sure of replaces the regions in its place.
_REPLACES_REGIONS = 0.2
#: Two boxes are in one place if this share of either lies in the other.
_SAME_PLACE = 0.6
#: Two boxes with a higher IoU than this are one thing.
_SAME_THING = 0.5
#: The quality from which a box may be a thing of its own, though it lies in a better one.
_GOOD = 0.2
#: DETR's score from which a box is not merely another guess at a thing that has a box already.
_CERTAIN = 0.9
#: The heat map may overlook a thing whose box has fewer patches than this.
_OVERLOOKED_PATCHES = 9
#: The quality of a box that only DETR speaks for, at a score of 1.
_OBJECT_QUALITY = 0.7
#: The quality of a box that has moved. It may hold several things, or a shadow.
_MOTION_QUALITY = 0.5


class Basis(Enum):
    """What speaks for a box."""

    HEAT = auto()  #: the heat map of its phrase
    LABEL = auto()  #: DETR, whose own name for it is its phrase
    OBJECT = auto()  #: DETR, which sees some thing there
    MOTION = auto()  #: it moved


class Proposal(NamedTuple):
    """A box that may hold one of the phrases."""

    box: np.ndarray  #: (4,) in pixels
    quality: float  #: the chance that it fits one thing, if that is rightly named
    basis: Basis
    phrase: int | None = None  #: the number of the phrase, or None if any may fit
    objectness: float = 0  #: DETR's score, if it is a box of DETR's


def from_heat(
    detr: Candidates, regions: Sequence[HotRegion], margins: np.ndarray, size: tuple[int, int], phrase: int
) -> list[Proposal]:
    """Weigh DETR's boxes and a phrase's `regions` by its `margins` (rows, columns) in a picture of `size`."""
    region_boxes = as_boxes([region.box for region in regions])
    overlaps = iou(detr.xyxy, region_boxes)
    shares = detr.xyxy / np.tile(size, 2)
    # A soft maximum, so that a thing's own patches count for more than the corners of its box.
    margin = 2 * np.log(_box_means(np.exp(margins / 2), shares))
    heat = _box_means(relative_heat(margins), shares)
    fit = overlaps.max(axis=1, initial=0)
    support = np.maximum(fit, detr.scores * (heat / _FULL_HEAT).clip(max=1))
    features = np.column_stack([np.ones(len(fit)), margin.clip(*_DETR_MARGINS), fit, support])
    qualities = expit(features @ _DETR_WEIGHTS)
    proposals = [
        Proposal(box, quality, Basis.HEAT, phrase, score)
        for box, quality, score in zip(detr.xyxy, qualities, detr.scores, strict=True)
    ]

    better = detr.xyxy[(detr.scores >= SURE) & (qualities >= _REPLACES_REGIONS)]
    for region, agreement in zip(regions, overlaps.max(axis=0, initial=0), strict=True):
        if not in_same_place(region.box, better).any():
            terms = (1, min(region.margin, _REGION_MARGIN), region.heat, np.log(region.size), agreement)
            proposals.append(Proposal(region.box, expit(_REGION_WEIGHTS @ terms), Basis.HEAT, phrase))
    return proposals


def overlooked(detr: Candidates, margins: np.ndarray, size: tuple[int, int]) -> list[Proposal]:
    """Return DETR's things that are too small for `margins` (phrases, rows, columns), hottest first."""
    hottest = margins.max(axis=0)
    shares = detr.xyxy / np.tile(size, 2)
    order = np.argsort(-_box_means(hottest, shares))
    is_small = areas(shares) * hottest.size < _OVERLOOKED_PATCHES
    return from_objects(detr.selected(order[is_small[order]]))


def from_objects(detr: Candidates) -> list[Proposal]:
    """Return the things that DETR is sure of, in its order."""
    return [
        Proposal(box, _OBJECT_QUALITY * score, Basis.OBJECT, objectness=score)
        for box, score in zip(detr.xyxy, detr.scores, strict=True)
        if score >= SURE
    ]


def from_motion(movers: np.ndarray) -> list[Proposal]:
    """Return the boxes (n, 4) of what moved as proposals."""
    return [Proposal(box, _MOTION_QUALITY, Basis.MOTION) for box in movers]


def distinct(proposals: Sequence[Proposal]) -> list[Proposal]:
    """Return one proposal for each thing, best first.

    A box gives way to a better one that it overlaps, lies in or holds. But a thing may stand before another,
    or carry it: so boxes of different phrases, and good ones that DETR is certain of, may nest.
    """
    kept: list[Proposal] = []
    for proposal in sorted(proposals, key=_rank):
        boxes = as_boxes([each.box for each in kept])
        may_nest = np.array([_may_nest(proposal, each) for each in kept], bool)
        is_duplicate = iou(proposal.box[None], boxes)[0] > _SAME_THING
        for index in np.flatnonzero(
            is_duplicate
        ):  # one that DETR has named may have come before a better one
            kept[index] = kept[index]._replace(quality=max(kept[index].quality, proposal.quality))
        if not (is_duplicate | (in_same_place(proposal.box, boxes) & ~may_nest)).any():
            kept.append(proposal)
    return kept


def _rank(proposal: Proposal) -> tuple[bool, float]:
    """Order proposals by their quality, but first those that DETR itself calls by their phrase."""
    is_named = proposal.basis is Basis.LABEL and proposal.quality >= _GOOD
    return not is_named, -proposal.quality


def _may_nest(worse: Proposal, better: Proposal) -> bool:
    if worse.phrase is None or better.phrase is None:  # that is decided once both have a name
        return True
    is_other_thing = worse.phrase != better.phrase or min(worse.objectness, better.objectness) >= _CERTAIN
    return is_other_thing and worse.quality >= _GOOD


def in_same_place(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return which of the `others` (n, 4) lie mostly in a `box` (4,), or hold most of it, (n,)."""
    return np.maximum(covered(box[None], others)[0], covered(others, box[None])[:, 0]) >= _SAME_PLACE


def _box_means(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the mean of a map (rows, columns) in each of some boxes (n, 4), in shares of the map."""
    rows, columns = values.shape
    down = _cover(shares[:, 1::2] * rows, rows)
    across = _cover(shares[:, 0::2] * columns, columns)
    return ((down @ values) * across).sum(axis=1) / (down.sum(axis=1) * across.sum(axis=1))


def _cover(spans: np.ndarray, count: int) -> np.ndarray:
    """Return how much of each of `count` cells lies within each of the `spans` (n, 2), as (n, count)."""
    starts = np.arange(count)
    return (np.minimum(spans[:, 1:], starts + 1) - np.maximum(spans[:, :1], starts)).clip(min=0)
