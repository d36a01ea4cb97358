"""DINOv2 with a second pass over a photo's subject, which shows the details that tell look-alikes apart."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from seewhy.media.images import ImageSource, open_image
from seewhy.words.encoders.dinov2 import Dinov2
from seewhy.words.encoders.encoder import LONG_SIDE, Described, Encoder, PhotoFile, grid_size

# Raise this with any change to the close-up, so that old cache entries are missed.
_VERSION = 1
# The share of the attention on the subject that its box leaves out on each side.
_LEFT_OUT = 0.03
# The margin that is then added on each side, as a share of the box's width or height.
_MARGIN = 0.1


@dataclass(frozen=True)
class Dinov2WithCloseUp(Encoder):
    """DINOv2's output, with the mean of two class tokens: the photo's, and that of its subject's close-up.

    The close-up is mirrored, so that it is another view even where the subject fills the photo.
    """

    name = "dinov2+close-up"
    step = Dinov2.step
    vector_segments = Dinov2.vector_segments
    semantic = Dinov2.semantic

    def __call__(self, image: ImageSource, long_side: int = LONG_SIDE) -> Described:
        """Describe a photo. At another `long_side`, which is asked for its patches, it has no close-up."""
        photo = PhotoFile.of(image)
        described = self._dinov2(photo, long_side)
        if long_side != LONG_SIDE:
            return described

        def compute() -> bytes:
            source = photo.small if isinstance(photo, PhotoFile) else photo
            pixels = _close_up(open_image(source, max_side=2 * LONG_SIDE), described)
            class_token, _ = _segments(self._dinov2.run(pixels))
            return class_token.astype("<f4").tobytes()

        key = f"close-up {_VERSION} {self._dinov2.key}"
        packed = photo.cached(key, compute) if isinstance(photo, PhotoFile) else compute()
        class_token, mean_patch = _segments(described)
        both = (class_token + np.frombuffer(packed, "<f4")) / 2
        return described._replace(vector=np.concatenate([both, mean_patch]))

    def patches(self, image: ImageSource) -> np.ndarray:
        return self._dinov2.patches(image)

    @property
    def _dinov2(self) -> Dinov2:
        return Dinov2(self.weights, self.sha256)


def subject_box(described: Described, size: tuple[int, int]) -> tuple[float, float, float, float]:
    """Return the box round a photo's subject, by DINOv2's attention, as `xyxy` in a picture of `size`."""
    assert described.attention is not None
    attention = described.attention * described.figure.reshape(described.attention.shape)
    width, height = size
    left, right = _span(attention.sum(axis=0), width)
    top, bottom = _span(attention.sum(axis=1), height)
    return left, top, right, bottom


def _span(attention: np.ndarray, length: int) -> tuple[float, float]:
    """Return where the subject starts and ends along `length` pixels, from the attention on each stretch."""
    shares = np.cumsum([0, *attention]) / attention.sum()
    start, end = np.interp([_LEFT_OUT, 1 - _LEFT_OUT], shares, np.linspace(0, length, len(shares)))
    margin = _MARGIN * (end - start)
    return max(start - margin, 0), min(end + margin, length)


def _close_up(picture: Image.Image, described: Described) -> np.ndarray:
    """Return the pixels of a picture's subject, mirrored, at the size of a whole photo's."""
    box = subject_box(described, picture.size)
    left, top, right, bottom = box
    size = grid_size((right - left, bottom - top), LONG_SIDE, Dinov2.step)
    return np.asarray(picture.resize(size, Image.Resampling.BICUBIC, box))[:, ::-1]


def _segments(described: Described) -> list[np.ndarray]:
    """Return DINOv2's class token and its mean patch."""
    assert described.vector is not None
    return np.split(described.vector, Dinov2.vector_segments)
