"""The scene without its people, for a report to draw paths on."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import heights
from seewhy.media.sampling import EvenSample
from seewhy.people.frames import SourceFrame
from seewhy.people.marks import Size

#: The picture's longer side is at most this many pixels.
_SIDE = 960
#: It is made of fewer than this many frames, spread over the whole footage.
_FRAMES = 16
#: In short footage, they are this many seconds apart.
_FIRST_INTERVAL = 0.5
#: This much round a box is no background, in its heights, since a shadow may lie there.
_SHADOW = 0.15


class _SampledFrame(NamedTuple):
    pixels: np.ndarray  # (height, width, 3)
    is_covered: np.ndarray  # (height, width): where someone is


class EmptyScene:
    """At each place of a video of `size`, the median of some frames that have nobody there."""

    def __init__(self, size: Size) -> None:
        scale = min(1, _SIDE / max(size))
        self._size = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
        self._sample = EvenSample[_SampledFrame](_FRAMES, _FIRST_INTERVAL)

    def add(self, frame: SourceFrame) -> None:
        """Take the next frame, which has its picture, into the sample if one is due."""
        if not self._sample.is_due(frame.seconds):
            return
        assert frame.picture is not None
        xyxy = frame.detections.xyxy
        with_shadows = xyxy + _SHADOW * heights(xyxy)[:, None] * (-1, -1, 1, 1)
        boxes = with_shadows * np.tile(np.divide(self._size, frame.size), 2)
        is_covered = np.zeros(self._size[::-1], bool)
        for left, top, right, bottom in boxes.clip(0).astype(int).tolist():
            is_covered[top:bottom, left:right] = True
        self._sample.add(_SampledFrame(frame.picture.resized(*self._size), is_covered))

    def picture(self) -> Image.Image:
        """The median so far. Where someone stood in every frame, it is of all of them."""
        pixels = np.array([each.pixels for each in self._sample.items])
        is_covered = np.array([each.is_covered for each in self._sample.items])
        is_covered &= ~is_covered.all(axis=0)
        covered_last = np.sort(np.where(is_covered[..., None], np.uint8(255), pixels), axis=0)
        middle = ((~is_covered).sum(axis=0) - 1) // 2
        return Image.fromarray(np.take_along_axis(covered_last, middle[None, ..., None], axis=0)[0])
