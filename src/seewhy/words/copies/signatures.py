"""A photo's signature: a tiny grey square that is small enough to store, and recognises an edited copy."""

import io

import numpy as np
from PIL import Image

from seewhy.media.images import encode_image
from seewhy.words.copies.overlay import SQUARE_SIDE, Overlay, find_overlay

# WebP's quality setting, at which a signature takes about half a kilobyte.
_QUALITY = 60
# The correlation of detail from which two aligned signatures show the same shot.
_SAME_SHOT_CORRELATION = 0.7
# The widest range of grey levels, of 255, in a blank picture.
_BLANK_LEVELS = 3


def signature(picture: Image.Image) -> bytes:
    """Return a picture's signature: the picture squashed to a grey square, as a WebP file."""
    square = picture.convert("L").resize((SQUARE_SIDE, SQUARE_SIDE), Image.Resampling.BICUBIC)
    square.info.clear()  # or a colour profile would be stored with it
    return encode_image(square, "WEBP", quality=_QUALITY)


def is_blank(signature: bytes) -> bool:
    """Return whether a signature is one even grey."""
    return bool(np.ptp(_decode(signature)) <= _BLANK_LEVELS)


def overlay_of(first: bytes, second: bytes) -> Overlay | None:
    """Return how one of two signatures lies within the other, or None if they show different shots."""
    first_square = _decode(first)
    second_square = _decode(second)
    are_equally_blank = np.ptp([first_square, second_square]) <= _BLANK_LEVELS
    if first == second or are_equally_blank:
        return Overlay(np.eye(3), is_first_inner=True, correlation=1.0)
    overlay = find_overlay(first_square, second_square)
    if overlay and overlay.correlation >= _SAME_SHOT_CORRELATION:
        return overlay
    return None


def _decode(signature: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(signature), formats=["WEBP"]).convert("L"), np.float32)
