"""What a model remembers of one fixed camera: the things that raised an alarm, and how they looked.

A network cannot be taught this from empty footage alone: with no people to hold on to, it unlearns them
together with the poster. Pixels are compared instead, so a person before the poster is still found.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import as_boxes, covered
from seewhy.people.camera.similarity import VIEW, View, surroundings

#: What `explain` calls the memory's share of a logit.
SOURCE = "empty scene"
#: What a box that looks just as a remembered thing did loses from its logit.
PENALTY = 16.0
#: The likenesses at which the penalty begins, and is whole. A thing may be a third hidden.
_RAMP, _SCENE_RAMP = (0.45, 0.65), (0.6, 0.8)
_IN_VIEW = 0.8  # the share of a box that a view must show, to have a say on it

_VIEWS = "camera/views"
_BOXES = "camera/boxes"
_SHAPES = "camera/shapes"
_SCENE = "scene"


@dataclass(frozen=True)
class Thing:
    """One look of something that is no person, in pictures whose width over height is `shape`."""

    view: View
    shape: float


@dataclass(frozen=True)
class CameraMemory:
    """`scene` (n, height, width) holds the whole grey pictures that the first release kept instead."""

    things: tuple[Thing, ...] = ()
    scene: np.ndarray | None = None

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> "CameraMemory | None":
        """The memory among a model's arrays, if it was taught a camera. Damage raises ValueError."""
        scene = arrays.get(_SCENE)
        if scene is not None and (scene.dtype != np.uint8 or scene.ndim != 3 or not scene.size):
            raise ValueError(f"`{_SCENE}` holds no grey pictures")
        if not any(name in arrays for name in (_VIEWS, _BOXES, _SHAPES)):
            return None if scene is None else cls((), scene)
        views, boxes, shapes = (arrays.get(name, np.zeros(())) for name in (_VIEWS, _BOXES, _SHAPES))
        if views.dtype != np.uint8 or views.shape[1:] != VIEW[::-1] or shapes.shape != views.shape[:1]:
            raise ValueError(f"`{_VIEWS}` and `{_SHAPES}` do not describe the same things")
        if (
            boxes.shape != (len(views), 4)
            or not (np.abs(boxes) <= 2).all()
            or (boxes[:, 2:] <= boxes[:, :2]).any()
        ):
            raise ValueError(f"`{_BOXES}` holds no box for each thing")
        return cls(tuple(map(Thing, map(View, boxes, views), shapes.tolist())), scene)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        views = [thing.view for thing in self.things]
        return {
            _VIEWS: np.array([view.pixels for view in views], np.uint8).reshape(-1, *VIEW[::-1]),
            _BOXES: as_boxes([view.xyxy for view in views]),
            _SHAPES: np.array([thing.shape for thing in self.things], np.float32),
        } | ({} if self.scene is None else {_SCENE: self.scene})

    def shares(self, picture: Image.Image | np.ndarray, xyxy: np.ndarray) -> np.ndarray:
        """What the memory adds to the logit of each box in a whole picture: from -PENALTY to 0."""
        shares = np.zeros(len(xyxy), np.float32)
        if not len(xyxy) or (not self.things and self.scene is None):
            return shares
        picture = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
        boxes = xyxy / np.array(picture.size * 2, np.float32)
        views = [thing.view for thing in self.things if _fits(thing.shape, picture)]
        is_in_view = covered(boxes, surroundings(as_boxes([view.xyxy for view in views]))) >= _IN_VIEW
        for index, box in enumerate(boxes):
            near = (views[each] for each in np.flatnonzero(is_in_view[index]))
            similarities = (view.similarity(View.of(picture, view.xyxy), box) for view in near)
            shares[index] = min(
                _penalty(similarities, _RAMP), _penalty(self._in_scene(picture, box), _SCENE_RAMP)
            )
        return shares

    def _in_scene(self, picture: Image.Image, box: np.ndarray) -> Iterator[float]:
        """Those pictures do not say what raised an alarm. But a box whose edges are all the same did."""
        if self.scene is not None and _fits(self.scene.shape[2] / self.scene.shape[1], picture):
            now = View.of(picture, box)
            yield from (View.of(Image.fromarray(then), box).similarity(now) for then in self.scene)


def _fits(shape: float, picture: Image.Image) -> bool:
    """Whether a picture has the camera's shape, at whatever size."""
    return abs(shape * picture.height / picture.width - 1) < 0.02


def _penalty(similarities: Iterable[float], ramp: tuple[float, float]) -> float:
    best = 0.0
    for similarity in similarities:
        if (best := max(best, similarity)) >= ramp[1]:
            break
    return float(np.interp(best, ramp, (0, -PENALTY)))
