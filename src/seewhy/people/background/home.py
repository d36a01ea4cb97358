"""Telling when a camera has moved from the view on which its marks were drawn, and when it is back.

A false alarm takes counts away, so a move needs proof: the view's landmarks are found again, and elsewhere.
Darkness, fog or a lorry only hide them, and the last verdict then stands. The one exception is a view that
is suddenly another, in the same light.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from PIL import Image

from seewhy.media.frames import Frame
from seewhy.people.background import views
from seewhy.people.background.landmarks import STILL, Landmarks, Movement, edge_directions
from seewhy.people.background.model import box_mask, differ
from seewhy.people.background.shift import grey_step
from seewhy.people.background.views import Light, LitView, ViewMatch
from seewhy.people.frames import BoxStatus, DetectedFrame

#: Landmarks are found in a picture whose longer side has this many pixels.
_SIDE = 128
#: The camera has moved when the scene has, by this share of that side. Less is a shake, or a sagging mount.
_MOVED = 0.05
#: It is back when the scene is within this share of its place,
_BACK = 0.04
#: and has been for this many seconds.
_SETTLING_SECONDS = 0.5

#: Landmarks are looked for again when this share of the picture's strongest edges has changed,
_STIRRED = 0.15
#: which are at this share of its pixels,
_EDGE_SHARE = 0.1
#: or else after this many seconds.
_CHECK_SECONDS = 5
#: While the scene slides by this share of the side between two checks, every frame is checked.
_SLIDING = 0.01

#: The view is remembered in up to this many kinds of light.
_MOST_VIEWS = 6
#: Another may be learned every so many seconds,
_LEARNING_SECONDS = 15
#: if this many times as many of its landmarks are found.
_BETTER = 2

#: A camera that is turned right away shows none of its landmarks. That is told from a lorry by how suddenly
#: another view was there: at rest within this many seconds of the full home view, or from the first frame.
_SUDDEN_SECONDS = 1
#: The other view must then keep still for this many seconds,
_OTHER_VIEW_SECONDS = 10
#: or for this many if the footage begins with it,
_FIRST_VIEW_SECONDS = 1
#: and have this many landmarks of its own.
_OTHER_VIEW_LANDMARKS = 12


class HomeView:
    """Remembers a camera's view from its first frame on, and says of each later frame whether it has moved.

    To go on from an earlier run, give the latest `home_view` of that run's frames as `stored`.
    """

    def __init__(self, stored: bytes | None = None) -> None:
        self._views: list[LitView] = []  # the one that was matched last comes first
        self._has_moved = False
        if stored is not None:
            self._views, self._has_moved = views.from_bytes(stored)
        self._back_since = math.inf
        self._candidate: LitView | None = None
        self._learning_due = -math.inf
        self.begin_footage()

    def begin_footage(self) -> None:
        """Take the next frame for the first after a hole, in which anything may have happened."""
        self._checked: _SmallPicture | None = None
        self._match: ViewMatch | None = None  # in that picture
        self._is_sliding = False
        self._still_since = math.inf
        self._full_view_time = -math.inf  # when a view was last seen in full
        self._is_first_view = True  # no view was matched since the footage began

    def judged(self, frame: DetectedFrame) -> DetectedFrame:
        """The next frame with its `camera_moved`, and with a `home_view` if there is a new one to store."""
        if frame.picture is None and not self._views:
            return frame
        before = set(self._views), self._has_moved
        is_new = frame.status is BoxStatus.FRESH or self._is_sliding
        if frame.picture is not None and (is_new or self._may_be_other_view(frame.seconds)):
            self._look(frame, frame.picture)
        if self._match is not None and self._match.is_full:
            self._full_view_time = frame.seconds
        if frame.seconds - self._back_since >= _SETTLING_SECONDS:
            self._has_moved = False

        is_changed = (set(self._views), self._has_moved) != before
        stored = views.to_bytes(self._views, self._has_moved) if is_changed else None
        return replace(frame, camera_moved=self._has_moved, home_view=stored)

    def _look(self, frame: DetectedFrame, picture: Frame) -> None:
        """Check where the camera points, unless the picture is much as it was at the last check."""
        shape = self._views[0].landmarks.shape if self._views else _small_shape(picture)
        small = _SmallPicture(frame, picture, shape)
        self._is_sliding = False
        if self._checked is None or small.has_stirred_since(self._checked):
            self._still_since = small.time
        elif small.time < self._checked.time + _CHECK_SECONDS and not self._may_be_other_view(small.time):
            return
        self._checked = small

        match = views.best_match(self._views, small.edges)
        if not self._views:
            first = small.view(picture)
            if first is not None:
                self._adopt(ViewMatch(first, STILL, len(first.landmarks)))
        elif match is not None:
            self._take_match(match, small, picture)
        else:
            self._take_miss(small, picture)

    def _take_match(self, match: ViewMatch, small: "_SmallPicture", picture: Frame) -> None:
        earlier = STILL if self._match is None else self._match.movement
        self._is_sliding = (
            not self._has_moved and abs(match.movement.shift - earlier.shift) > _SLIDING * _SIDE
        )
        if self._is_first_view and _distance(match) <= _BACK:
            self._has_moved = False  # it was put back while there was no footage
        self._adopt(match)
        if _distance(match) > _MOVED:
            self._has_moved = True
        if _distance(match) > _BACK:
            self._back_since = math.inf
        else:
            self._back_since = min(self._back_since, small.time)
            self._learn(small, picture)

    def _take_miss(self, small: "_SmallPicture", picture: Frame) -> None:
        """No view is found: the camera may be turned right away, or the light may be a new one."""
        self._match = None
        self._back_since = math.inf
        if self._has_moved:
            return
        light = Light.of(picture)
        is_known_light = any(view.light.resembles(light) for view in self._views)
        if self._may_be_other_view(small.time):
            self._is_first_view = False
            self._full_view_time = -math.inf
            other = small.view(picture) if is_known_light else None
            self._has_moved = other is not None and len(other.landmarks) >= _OTHER_VIEW_LANDMARKS
        elif not is_known_light:
            self._learn(small, picture)

    def _may_be_other_view(self, time: float) -> bool:
        """Whether the home view went suddenly, and what came in its place has kept still for long enough."""
        if not self._views or self._match is not None or self._has_moved:
            return False
        if self._is_first_view:
            return time - self._still_since >= _FIRST_VIEW_SECONDS
        was_sudden = self._still_since - self._full_view_time <= _SUDDEN_SECONDS
        return was_sudden and time - self._still_since >= _OTHER_VIEW_SECONDS

    def _learn(self, small: "_SmallPicture", picture: Frame) -> None:
        """Every so often, take the picture as a candidate for the home view in another light.

        It is kept if it fits the next such picture much better than the known views do. A crowd does not.
        """
        if small.time < self._learning_due:
            return
        self._learning_due = small.time + _LEARNING_SECONDS
        trial = self._candidate.match(small.edges) if self._candidate else None
        known = self._match.agreeing if self._match else 0
        if trial and trial.agreeing >= _BETTER * known and _distance(trial) <= _BACK:
            self._adopt(trial)
        self._candidate = small.view(picture, self._match.movement if self._match else STILL)

    def _adopt(self, match: ViewMatch) -> None:
        """Go by a match from now on. Of too many views, the one that was matched longest ago is forgotten."""
        others = [view for view in self._views if view is not match.view]
        self._views = [match.view, *others[: _MOST_VIEWS - 1]]
        self._match = match
        self._is_first_view = False


class _SmallPicture:
    """A frame in grey at some (height, width), and where its boxes are."""

    def __init__(self, frame: DetectedFrame, picture: Frame, shape: tuple[int, ...]) -> None:
        height, width = shape
        reduced = Image.fromarray(picture.shared_grey(grey_step(picture.size[0])))
        self.time = frame.seconds
        self.grey = np.asarray(reduced.resize((width, height), Image.Resampling.BOX))
        self.is_covered = box_mask(frame.detections.xyxy, frame.size, shape)

    @cached_property
    def edges(self) -> np.ndarray:
        return edge_directions(self.grey)

    @cached_property
    def is_edge(self) -> np.ndarray:
        steepness = np.hypot(*np.gradient(self.grey.astype(np.float32)))
        return (steepness >= np.quantile(steepness, 1 - _EDGE_SHARE)) & ~self.is_covered

    def has_stirred_since(self, earlier: "_SmallPicture") -> bool:
        """Whether enough has changed at the edges of an `earlier` picture that the camera may have moved."""
        is_edge = earlier.is_edge & ~self.is_covered
        return differ(earlier.grey[is_edge], self.grey[is_edge]).sum() >= _STIRRED * is_edge.sum()

    def view(self, picture: Frame, movement: Movement = STILL) -> LitView | None:
        """This as a view of a camera that is so far from its place, or None if it has too few landmarks."""
        view = LitView(Landmarks.of(self.edges, self.is_covered, movement), Light.of(picture))
        return view if view.is_usable else None


def _distance(match: ViewMatch) -> float:
    """How far the scene is from its place, as a share of the picture's longer side."""
    return match.movement.distance(match.view.landmarks.shape) / _SIDE


def _small_shape(picture: Frame) -> tuple[int, int]:
    """The height and the width at which landmarks are found. Pixels are square, as a roll needs."""
    shown = np.multiply(picture.size, picture.stretch)
    width, height = (shown * _SIDE / shown.max()).round().clip(2).astype(int).tolist()
    return height, width
