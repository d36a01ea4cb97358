"""The explanation of a whole picture, which `PeopleDetector.explain` returns."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from seewhy.media.finding import is_video
from seewhy.media.images import encode_image, open_image
from seewhy.media.video import read_frames
from seewhy.people.explanation.attribution import BoxExplanation, Component, component_gallery, explain_box
from seewhy.people.explanation.drawing import draw_sheet
from seewhy.people.network.architecture import Window
from seewhy.people.network.running import Network
from seewhy.people.network.windows import cut_windows
from seewhy.runtime.atomic import atomic_write
from seewhy.runtime.errors import SeewhyError

#: The formats that `Explanation.save` can write, by suffix.
_PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why each box of a picture scored as it did. A notebook shows it as `to_image` draws it."""

    picture: Image.Image
    threshold: float  #: the least score of the boxes that were explained
    boxes: list[BoxExplanation]  #: best first
    gallery: dict[str, list[Component]]  #: the model's components, by part
    model_threshold: float  #: the score from which the model takes a box for its class
    classes: tuple[str, ...]  #: all that the model knows
    _window: Window

    def __repr__(self) -> str:
        return f"<Explanation of {len(self.boxes)} boxes at a threshold of {self.threshold}>"

    def cut(self, box: BoxExplanation, zoom: int = 1) -> np.ndarray:
        """Return a box's window as uint8 RGB, at `zoom` times the size at which the network saw it."""
        return cut_windows(self.picture, box.proposed[None], self._window, zoom)[0]

    def to_image(self) -> Image.Image:
        """Draw the picture with numbered boxes, above the window, saliency and shares of the best 24."""
        return draw_sheet(self.picture, self.boxes, self._window)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_image` as PNG, JPEG or WebP, by the suffix of `path`."""
        picture_format = _PICTURE_FORMATS.get(Path(path).suffix.lower())
        if picture_format is None:
            raise SeewhyError(f"{path}: name a picture that ends in one of {', '.join(_PICTURE_FORMATS)}")
        with atomic_write(Path(path)) as temporary:
            self.to_image().save(temporary, picture_format)

    def _repr_png_(self) -> bytes:
        return encode_image(self.to_image(), "PNG")


def explain(
    network: Network, picture: Image.Image, threshold: float | None = None, min_height: float | None = None
) -> Explanation:
    """Explain the boxes that `detect` reports with the same `threshold` and `min_height`, in its order."""
    if threshold is None:
        threshold = network.model.threshold
    if min_height is None:
        min_height = network.min_height
    scored = network.scored_boxes(picture, min_height)
    return Explanation(
        picture=picture,
        threshold=threshold,
        boxes=[explain_box(network, picture, scored, index) for index in scored.ranked(threshold)],
        gallery=component_gallery(network),
        model_threshold=network.threshold,
        classes=network.model.architecture.classes,
        _window=network.model.architecture.window,
    )


def picture_at(path: Path, frame: int | None = None) -> Image.Image:
    """Read the picture to explain: a photo, or the `frame` of a video, counted from 0."""
    if frame is None:
        if is_video(path) and path.is_file():
            raise SeewhyError(f"{path}: is a video; choose a frame with --frame N, counted from 0")
        return open_image(path)
    if not is_video(path):
        raise SeewhyError(f"{path}: is not a video; leave out --frame")
    for found in read_frames(path, start=frame, stop=frame + 1):
        return open_image(found.shown)
    raise SeewhyError(f"{path}: ends before frame {frame}; frames are counted from 0")
