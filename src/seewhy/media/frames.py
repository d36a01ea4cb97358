"""A frame of video, whose pixels are made only when they are asked for."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from PIL import Image


class Frame:
    """An upright frame. `index` counts from 0, and `time` is in seconds from the first frame.

    `pixel_aspect` is a pixel's width over its height. It is not 1 in anamorphic video, such as that of many
    security recorders, where the stored picture is squeezed.
    """

    def __init__(self, index: int, time: float, pixels: np.ndarray | None, pixel_aspect: float = 1.0) -> None:
        self.index = index
        self.time = round(time, 6)
        self.pixel_aspect = pixel_aspect
        #: In a video that is tracked with a detector that wants them, the (n, 4) boxes of what has moved.
        self.movers: np.ndarray | None = None
        #: Whether this frame was not decoded, and shows the picture of a key frame since which nothing moved.
        self.is_repeat = False
        #: For a live frame, the seconds by which skimming has delayed it.
        self.delay = 0.0
        self._pixels = pixels
        self._greys: dict[int, np.ndarray] = {}

    def repeated(self, index: int, time: float) -> Self:
        """Return a later frame with the same picture, which shares all that has been made of it."""
        repeat = copy(self)
        repeat.index = index
        repeat.time = round(time, 6)
        repeat.is_repeat = True
        repeat.movers = None
        return repeat

    @property
    def pixels(self) -> np.ndarray:
        """The stored picture as (height, width, 3) uint8 RGB. All boxes refer to it."""
        if self._pixels is None:
            self._pixels = self.resized(*self.size)
        return self._pixels

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of `pixels`."""
        return self.pixels.shape[1], self.pixels.shape[0]

    def resized(self, width: int, height: int) -> np.ndarray:
        """Return the picture at another size, as (height, width, 3) uint8 RGB."""
        return np.asarray(Image.fromarray(self.pixels).resize((width, height), Image.Resampling.BILINEAR))

    def grey(self, step: int = 1) -> np.ndarray:
        """Return the mean brightness of each whole block of `step` × `step` pixels, as uint8."""
        return block_means(Image.fromarray(self.pixels).convert("L"), step)

    def shared_grey(self, step: int) -> np.ndarray:
        """Return `grey(step)`, made only once for all who ask. Nobody may change it."""
        if step not in self._greys:
            self._greys[step] = self.grey(step)
        return self._greys[step]

    @property
    def shown(self) -> np.ndarray:
        """The RGB picture as a player shows it, with square pixels. This is what a network is given."""
        return self.pixels if self._shown_size == self.size else self.resized(*self._shown_size)

    @cached_property
    def image(self) -> Image.Image:
        """The picture as a player shows it, as a Pillow image."""
        return Image.fromarray(self.shown)

    @property
    def stretch(self) -> tuple[float, float]:
        """The width and the height of `shown`, each over that of `pixels`."""
        return self._shown_size[0] / self.size[0], self._shown_size[1] / self.size[1]

    @property
    def _shown_size(self) -> tuple[int, int]:
        """The size with square pixels. The squeezed side is stretched, so that no detail is lost."""
        width, height = self.size
        return round(width * max(self.pixel_aspect, 1)), round(height / min(self.pixel_aspect, 1))


class StillFrame(Frame):
    """An upright RGB photo, where a frame is expected."""

    def __init__(self, image: Image.Image) -> None:
        super().__init__(0, 0, None)
        self.image = image

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the photo."""
        return self.image.size

    def resized(self, width: int, height: int) -> np.ndarray:
        """Return the photo at another size, as (height, width, 3) uint8 RGB."""
        return np.asarray(self.image.resize((width, height), Image.Resampling.BILINEAR))


#: A frame's index, and a function that makes the frame: a frame that is skipped need not be made.
PendingFrame = tuple[int, Callable[[], Frame]]


def block_means(grey: Image.Image, step: int) -> np.ndarray:
    """Return the mean of each whole block of `step` × `step` pixels, as uint8 (rows, columns)."""
    # A side that is shorter than one block is kept, and gives one row or column.
    width, height = (side - side % step if side >= step else side for side in grey.size)
    return np.asarray(grey.reduce(step, (0, 0, width, height)))
