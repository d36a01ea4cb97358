"""The boxes that are worth naming, from DETR and from the heat map of `where`.

DETR's boxes fit well and part neighbours, but only round what it takes for a thing. The heat map finds any
thing that is not too small, and its boxes fit worse. Each is also evidence for the other's boxes.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from seewhy.boxes.geometry import areas, as_boxes, covered, iou
from seewhy.naming.quality import Guesses, box_means, qualities, voted
from seewhy.people.detectors.general import Candidates

#: DETR's score from which it is sure of a thing, whatever it takes that for.
SURE = 0.5

#: Two boxes are in one place if this share of either lies in the other.
_SAME_PLACE = 0.75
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


class Basis(Enum):
    """What speaks for a box."""

    HEAT = auto()  #: the heat map of its phrase
    LABEL = auto()  #: DETR, whose own name for it is its phrase
    OBJECT = auto()  #: DETR, which sees some thing there


class Proposal(NamedTuple):
    """A box that may hold one of the phrases."""

    box: np.ndarray  #: (4,) in pixels
    quality: float  #: the chance that it fits one thing, if that is rightly named
    basis: Basis
    phrase: int | None = None  #: the number of the phrase, or None if any may fit
    objectness: float = 0  #: DETR's score, if it has drawn this box in the upright picture


def from_heat(guesses: Guesses, margins: np.ndarray, size: tuple[int, int], phrase: int) -> list[Proposal]:
    """Weigh the `guesses` by a phrase's `margins` (rows, columns) in a picture of `size`."""
    quality = qualities(guesses, margins, size)
    boxes = voted(guesses.xyxy, quality)
    is_same = iou(boxes, guesses.upright.xyxy) > _SAME_THING
    objectness = (is_same * guesses.upright.scores).max(axis=1, initial=0)
    rows = zip(boxes, quality, objectness, strict=True)
    return [Proposal(box, chance, Basis.HEAT, phrase, score) for box, chance, score in rows]


def overlooked(detr: Candidates, margins: np.ndarray, size: tuple[int, int]) -> list[Proposal]:
    """Return DETR's things that are too small for `margins` (phrases, rows, columns), hottest first."""
    hottest = margins.max(axis=0)
    shares = detr.xyxy / np.tile(size, 2)
    order = np.argsort(-box_means(hottest, shares))
    is_small = areas(shares) * hottest.size < _OVERLOOKED_PATCHES
    return from_objects(detr.selected(order[is_small[order]]))


def from_objects(detr: Candidates) -> list[Proposal]:
    """Return the things that DETR is sure of, in its order."""
    return [
        Proposal(box, _OBJECT_QUALITY * score, Basis.OBJECT, objectness=score)
        for box, score in zip(detr.xyxy, detr.scores, strict=True)
        if score >= SURE
    ]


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
        # One that DETR has named may have come before a better one.
        for index in np.flatnonzero(is_duplicate):
            kept[index] = kept[index]._replace(quality=max(kept[index].quality, proposal.quality))
        if not (is_duplicate | (_in_same_place(proposal.box, boxes) & ~may_nest)).any():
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


def _in_same_place(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return which of the `others` (n, 4) lie mostly in a `box` (4,), or hold most of it, (n,)."""
    return np.maximum(covered(box[None], others)[0], covered(others, box[None])[:, 0]) >= _SAME_PLACE
