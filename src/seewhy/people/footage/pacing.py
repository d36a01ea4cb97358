"""How often the detector must run, to follow the quickest thing in view and those that hide each other."""

import math

import numpy as np

from seewhy.boxes.classes import people_among
from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import covered, heights
from seewhy.people.wording import UNKNOWN

#: A look is due after this share of the time between two, since a camera's frames do not come evenly.
_EARLY = 0.95
#: The usual rate of looks suits things up to this speed, in their own heights a second: a brisk walk.
WALKING_SPEED = 1.5
#: It is raised by at most this factor.
_MOST_FACTOR = 6
#: In a crowd it is raised by at least this factor.
_CROWD_FACTOR = 2
#: A crowd is this many things, each with `_HIDDEN_SHARE` of its box in another's.
_CROWD = 2
_HIDDEN_SHARE = 0.25
#: A box may be off by this many of its heights without having moved.
_JITTER = 0.1
#: A person who is further than this many heights from all those of the last look is another.
_LONGEST_STRIDE = 0.8
#: Two boxes may be of one thing if their heights are within this factor.
_SAME_HEIGHT = 1.6


class LookSchedule:
    """Says when to look next: `looks` times a second, and more often for a crowd or a quick thing.

    Only the boxes from a score of `threshold` are things.
    """

    def __init__(self, looks: float, threshold: float) -> None:
        #: The time of the next look, in seconds.
        self.due = -math.inf
        self._looks = looks
        self._threshold = threshold
        self._found = Detections.empty()
        self._time = -math.inf

    def add(self, time: float, found: Detections | None) -> None:
        """Take note of a look and its boxes, which are None if nothing had changed."""
        factor = 1.0
        if found is not None:
            things = found[found.confidence >= self._threshold]
            step = _longest_step(self._found, things)
            if step > 0:
                speed = step / (time - self._time) if step < math.inf else math.inf
                factor = min(max(speed / WALKING_SPEED, 1), _MOST_FACTOR)
            if _is_crowd(things):
                factor = max(factor, _CROWD_FACTOR)
            self._found = found
        self._time = time
        self.due = time + _EARLY / (self._looks * factor)


def _is_crowd(things: Detections) -> bool:
    """Whether several of the things hide each other. Each is then seen only now and again."""
    xyxy = things.xyxy[things.classes != UNKNOWN]
    shares = covered(xyxy, xyxy)
    np.fill_diagonal(shares, 0)
    return int(np.count_nonzero(shares.max(axis=1, initial=0) >= _HIDDEN_SHARE)) >= _CROWD


def _longest_step(before: Detections, now: Detections) -> float:
    """The furthest that a box is from the nearest like it `before`, in its heights and less the jitter.

    A newcomer's speed only another look can tell, so its step is infinite, unless it is a person.
    """
    if not len(now):
        return 0
    own_heights = heights(now.xyxy)[:, None].clip(min=1)
    is_person = np.isin(now.classes, list(people_among(now.classes)))
    # Of a car that is still coming in, only the front moves. But limbs swing, and so do leaves and rain.
    is_rigid = ~is_person & (now.classes != UNKNOWN)
    sides = (now.xyxy[:, None] - before.xyxy).reshape(len(now), len(before), 2, 2)
    offsets = np.where(is_rigid[:, None, None], np.abs(sides).max(axis=2), sides.mean(axis=2))
    steps = np.linalg.norm(offsets, axis=2) / own_heights
    ratios = heights(before.xyxy) / own_heights
    is_alike = (
        (ratios < _SAME_HEIGHT) & (ratios > 1 / _SAME_HEIGHT) & (now.classes[:, None] == before.classes)
    )
    nearest = steps.min(axis=1, where=is_alike, initial=math.inf)
    is_new_person = (nearest > _LONGEST_STRIDE) & is_person
    return float(nearest[~is_new_person].max(initial=0)) - _JITTER
