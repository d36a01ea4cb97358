"""A model's memory of one fixed camera: templates of its false alarms, which lower the score of a match.

A network cannot learn this from empty footage alone: with no people among its examples, it unlearns them
together with the poster. Templates are matched instead, so a person in front of the poster is still found.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import as_boxes, covered
from seewhy.people.camera.similarity import VIEW_SIZE, View, same_aspect, surroundings

#: What `explain` calls the memory's share of a logit.
SOURCE = "empty scene"
#: What a box that fully matches a template loses from its logit.
PENALTY = 16.0

#: The penalty rises from none to `PENALTY` between these similarities to a template. So an object still
#: matches fully when a third of it is hidden.
_TEMPLATE_RAMP = (0.45, 0.65)
#: The stricter ramp for a whole picture of the scene, which does not say where the false alarms were.
_SCENE_RAMP = (0.6, 0.8)
#: A template applies only to boxes of which it shows this share.
_LEAST_SHOWN = 0.8

# The names of the arrays in a model file.
_VIEWS = "camera/views"
_BOXES = "camera/boxes"
_ASPECTS = "camera/shapes"
_SCENE = "scene"


@dataclass(frozen=True)
class SceneryTemplate:
    """A template of something that is no person, for pictures whose width over height is `aspect`."""

    view: View
    aspect: float


@dataclass(frozen=True)
class CameraMemory:
    """The templates of one camera's false alarms.

    A stored model may hold `scene` too: whole grey pictures (n, height, width) of the view with nobody in it.
    """

    templates: tuple[SceneryTemplate, ...] = ()
    scene: np.ndarray | None = None

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> "CameraMemory | None":
        """Return the memory among a model's arrays, if it has one. Damage raises ValueError."""
        scene = arrays.get(_SCENE)
        if scene is not None and (scene.dtype != np.uint8 or scene.ndim != 3 or not scene.size):
            raise ValueError(f"`{_SCENE}` holds no grey pictures")
        if any(name in arrays for name in (_VIEWS, _BOXES, _ASPECTS)):
            return cls(_read_templates(arrays), scene)
        return None if scene is None else cls((), scene)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """The memory as the arrays of a model file, by name."""
        views = [template.view for template in self.templates]
        arrays = {
            _VIEWS: np.array([view.pixels for view in views], np.uint8).reshape(-1, *VIEW_SIZE[::-1]),
            _BOXES: as_boxes([view.xyxy for view in views]),
            _ASPECTS: np.array([template.aspect for template in self.templates], np.float32),
        }
        if self.scene is not None:
            arrays[_SCENE] = self.scene
        return arrays

    def shares(self, picture: Image.Image | np.ndarray, xyxy: np.ndarray) -> np.ndarray:
        """Return what the memory adds to the logit of each box (n, 4) in pixels, from -PENALTY to 0."""
        shares = np.zeros(len(xyxy), np.float32)
        if not len(xyxy) or (not self.templates and self.scene is None):
            return shares
        if not isinstance(picture, Image.Image):
            picture = Image.fromarray(picture)
        boxes = xyxy / np.tile(picture.size, 2).astype(np.float32)
        aspect = picture.width / picture.height
        views = [template.view for template in self.templates if same_aspect(template.aspect, aspect)]
        is_shown = covered(boxes, surroundings(as_boxes([view.xyxy for view in views]))) >= _LEAST_SHOWN
        for index, box in enumerate(boxes):
            nearby = [views[each] for each in np.flatnonzero(is_shown[index])]
            similarities = (view.similarity(View.of(picture, view.xyxy), box) for view in nearby)
            by_templates = _penalty(similarities, _TEMPLATE_RAMP)
            by_scene = _penalty(self._scene_similarities(picture, box), _SCENE_RAMP)
            shares[index] = min(by_templates, by_scene)
        return shares

    def _scene_similarities(self, picture: Image.Image, box: np.ndarray) -> Iterator[float]:
        """Yield the similarity of a box to the same place in each picture of `scene`.

        A box whose edges are all as they were there would have been a false alarm there too.
        """
        if self.scene is None:
            return
        _, height, width = self.scene.shape
        if same_aspect(width / height, picture.width / picture.height):
            current = View.of(picture, box)
            for empty in self.scene:
                yield View.of(Image.fromarray(empty), box).similarity(current)


def _read_templates(arrays: Mapping[str, np.ndarray]) -> tuple[SceneryTemplate, ...]:
    missing = np.zeros(())  # its shape fails each check below
    views = arrays.get(_VIEWS, missing)
    boxes = arrays.get(_BOXES, missing)
    aspects = arrays.get(_ASPECTS, missing)
    if views.dtype != np.uint8 or views.shape[1:] != VIEW_SIZE[::-1] or aspects.shape != views.shape[:1]:
        raise ValueError(f"`{_VIEWS}` and `{_ASPECTS}` do not describe the same things")
    are_boxes = boxes.shape == (len(views), 4) and (boxes[:, 2:] > boxes[:, :2]).all()
    if not (are_boxes and (np.abs(boxes) <= 2).all()):
        raise ValueError(f"`{_BOXES}` holds no box for each thing")
    return tuple(
        SceneryTemplate(View(box, pixels), aspect)
        for box, pixels, aspect in zip(boxes, views, aspects.tolist(), strict=True)
    )


def _penalty(similarities: Iterable[float], ramp: tuple[float, float]) -> float:
    """Return the change in logit for the best of the similarities. It stops reading at a full match."""
    _, full_match = ramp
    best = 0.0
    for similarity in similarities:
        best = max(best, similarity)
        if best >= full_match:
            break
    return float(np.interp(best, ramp, (0, -PENALTY)))
