"""Synthetic occlusion: pieces of other pictures, pasted in front of the people in a training crop."""

import numpy as np
from PIL import Image, ImageDraw

from seewhy.boxes.geometry import as_boxes

#: The share of the people who get an occluder.
_OCCLUDED_SHARE = 0.16
#: The mean number of occluders in a crop that hide nobody. Without them, an occluder would reveal a person.
_DECOYS = 0.6
#: From a picture that may hold people, a piece of at most this many pixels is taken, so none comes along.
_SAFE_PIECE = 24


def place_occluders(random: np.random.Generator, people: np.ndarray, side: int) -> np.ndarray:
    """Draw boxes (m, 4) for occluders in a square crop: on some of the `people` (n, 4), and elsewhere."""
    corners = random.uniform(0, 0.9 * side, (random.poisson(_DECOYS), 2))
    decoy_heights = random.uniform(30, 120, len(corners))
    decoys = np.hstack([corners, corners + np.outer(decoy_heights, (0.45, 1))])  # shaped like people
    occluded = people[random.random(len(people)) < _OCCLUDED_SHARE]
    return as_boxes([_occluder_for(random, box) for box in [*occluded, *decoys]])


def paste_occluder(
    random: np.random.Generator, canvas: Image.Image, xyxy: np.ndarray, source: Image.Image, is_empty: bool
) -> None:
    """Fill a box of the canvas with a random piece of `source`, with rounded corners.

    `is_empty` says that there is certainly nobody in `source`, so that the piece may be large.
    """
    left, top, right, bottom = xyxy.round().astype(int).tolist()
    size = (max(1, right - left), max(1, bottom - top))
    piece_side: float = min(_SAFE_PIECE, *source.size)
    if is_empty:
        piece_side = min(source.size) * random.uniform(0.25, 0.9)
    extent = np.multiply(size, piece_side / max(size)).clip(1, source.size)
    corner = random.random(2) * (source.size - extent)
    region = (*corner, *np.minimum(corner + extent, source.size))
    piece = source.resize(size, Image.Resampling.BILINEAR, region, reducing_gap=2.0)
    mask = Image.new("L", size)
    radius = random.uniform(0, min(size) / 2)
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, *size), radius, fill=255)
    canvas.paste(piece, (left, top), mask)


def _occluder_for(random: np.random.Generator, person: np.ndarray) -> np.ndarray:
    """Draw the box (4,) of one of four kinds of occluder in front of a person."""
    thickness = random.uniform(0.18, 0.45)
    x = random.uniform(-0.1, 0.9)
    a, b = random.random(2)  # each kind uses these to vary its other edges

    # Each kind is xyxy, in shares of the person's box.
    post = (x, -0.25, x + 0.7 * thickness, 1.15)
    low_wall = (-a, 1 - 0.8 * thickness, 1 + b, 1.12)
    at_left = (-a, 0.3 - b / 2, thickness, 1.1)
    at_right = (1 - thickness, 0.3 - b / 2, 1 + a, 1.1)
    at_side = at_left if x < 0.4 else at_right
    held_top = 0.6 * a - 0.1
    held_up = (x - 0.4, held_top, x + 0.4, held_top + 0.8 * thickness)
    shares = [post, low_wall, at_side, held_up][random.integers(4)]
    return np.tile(person[:2], 2) + np.tile(person[2:] - person[:2], 2) * shares
