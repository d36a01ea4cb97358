"""A photo's thumbprint: a tiny grey square that a library keeps, to know the shot when its file is gone."""

import io

import numpy as np
from PIL import Image

from seewhy.media.images import encode_image
from seewhy.words.library.overlay import SQUARE_SIDE, Overlay, find_overlay

_QUALITY = 60  # about half a kilobyte
_SAME_SHOT_CORRELATION = 0.7
_BLANK_LEVELS = 3  # of 255: how far the tones of a blank picture spread


def signature(picture: Image.Image) -> bytes:
    square = picture.convert("L").resize((SQUARE_SIDE, SQUARE_SIDE), Image.Resampling.BICUBIC)
    square.info.clear()  # or a colour profile would be stored with it
    return encode_image(square, "WEBP", quality=_QUALITY)


def is_blank(print_: bytes) -> bool:
    return bool(np.ptp(_square(print_)) <= _BLANK_LEVELS)


def overlay_of(first: bytes, second: bytes) -> Overlay | None:
    """How one of two photos lies within the other, if they show the same."""
    one = _square(first)
    other = _square(second)
    if first == second or np.ptp([one, other]) <= _BLANK_LEVELS:
        return Overlay(np.eye(3), True, 1.0)
    overlay = find_overlay(one, other)
    return overlay if overlay and overlay.correlation >= _SAME_SHOT_CORRELATION else None


def _square(print_: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(print_), formats=["WEBP"]).convert("L"), np.float32)
