"""Aligning two pictures of one scene, allowing for a crop, quarter turns and mirroring.

The *inner* picture is the one that lies within the other, the *outer* one. A *warp* is a (3, 3) affine
matrix. It takes a point (x, y, 1) of the inner picture to the same point of the scene in the outer one, with
x and y from 0 to 1 across each picture.

A coarse search compares tiny thumbnails of every crop and orientation, and Lucas-Kanade refines the best.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

#: Pixels on each side of the grey squares that `find_overlay` compares.
SQUARE_SIDE = 64

# Pixels on each side of a thumbnail in the coarse search.
_THUMBNAIL_SIDE = 10
# The coarse search crops in steps of this share of a side.
_CROP_STEP = 0.08
# It takes at most so many steps off the two ends of a side together.
_CROP_STEPS = 5
# The least correlation of the best thumbnails at which they are refined.
_LEAST_THUMBNAIL_CORRELATION = 0.85
# The blur in pixels, and the number of Lucas-Kanade steps, of each stage of the refinement.
_STAGES = ((2.5, 5), (1.0, 4))
# The least share of the inner picture that must lie within the outer one.
_LEAST_OVERLAP = 0.5
# The mean deviation in grey levels, of 255, below which a row or column belongs to a plain border.
_BORDER_LEVELS = 12
# The most pixels that a Lucas-Kanade step uses.
_MOST_SAMPLES = 30_000

# The start and the length of each crop along one side, as shares of it.
_SPANS = [
    (start * _CROP_STEP, 1 - cut * _CROP_STEP) for cut in range(_CROP_STEPS + 1) for start in range(cut + 1)
]
_FLIP_X = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])
_FLIP_Y = np.array([[1, 0, 0], [0, -1, 1], [0, 0, 1]])
_TRANSPOSE = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1]])


def _samplers() -> np.ndarray:
    """Return the Gaussian weights that average a square's rows into the thumbnail rows of each span.

    Their shape is (spans × _THUMBNAIL_SIDE, SQUARE_SIDE). The first span is the whole side.
    """
    centres = (np.arange(_THUMBNAIL_SIDE) + 0.5) / _THUMBNAIL_SIDE
    pixels = (np.arange(SQUARE_SIDE) + 0.5) / SQUARE_SIDE
    distances = [((pixels - start) / length - centres[:, None]) * _THUMBNAIL_SIDE for start, length in _SPANS]
    weights = np.exp(-2 * np.concatenate(distances) ** 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


_SAMPLERS = _samplers()


class Overlay(NamedTuple):
    """How one of two pictures lies within the other."""

    warp: np.ndarray
    is_first_inner: bool
    correlation: float  # of the two pictures' detail, once they are aligned


def find_overlay(first: np.ndarray, second: np.ndarray) -> Overlay | None:
    """Return how one of two grey squares of `SQUARE_SIDE` lies within the other, or None if neither does."""
    first = _without_border(first)
    second = _without_border(second)
    first_in_second = _coarse_search(first, second)
    second_in_first = _coarse_search(second, first)._replace(is_first_inner=False)
    coarse = max(first_in_second, second_in_first, key=lambda overlay: overlay.correlation)
    if coarse.correlation < _LEAST_THUMBNAIL_CORRELATION:
        return None

    inner, outer = (first, second) if coarse.is_first_inner else (second, first)
    warp = coarse.warp
    for blur, steps in _STAGES:
        smooth_inner = ndimage.gaussian_filter(inner, blur)
        smooth_outer = ndimage.gaussian_filter(outer, blur)
        warp = refine(smooth_inner, smooth_outer, warp, steps)
    inside = covered(warp, inner.shape)
    if inside.mean() < _LEAST_OVERLAP:
        return None

    warped_outer = np.asarray(warp_outer(Image.fromarray(smooth_outer), warp, (SQUARE_SIDE, SQUARE_SIDE)))
    inner_detail = _detail(smooth_inner, inside)
    outer_detail = _detail(warped_outer, inside)
    norm = np.sqrt((inner_detail**2).sum() * (outer_detail**2).sum() + 1e-9)
    correlation = float((inner_detail * outer_detail).sum() / norm)
    if abs(np.linalg.det(warp)) > 1:  # the supposed inner picture turned out to show more of the scene
        return Overlay(np.linalg.inv(warp), not coarse.is_first_inner, correlation)
    return Overlay(warp, coarse.is_first_inner, correlation)


def refine(inner: np.ndarray, outer: np.ndarray, warp: np.ndarray, steps: int) -> np.ndarray:
    """Improve the warp between two smooth grey pictures of about one scale, by steps of Lucas-Kanade.

    Each step solves for the six numbers of an affine change, and for a gain and an offset of brightness.
    """
    height, width = inner.shape
    dy, dx = np.gradient(inner)
    edges = np.flatnonzero(np.abs(dy) + np.abs(dx) > 0.1)
    rows, columns = np.divmod(edges[:: 1 + len(edges) // _MOST_SAMPLES], width)
    ones = np.ones(len(rows))
    points = np.stack([(columns + 0.5) / width, (rows + 0.5) / height, ones])
    x_terms = dx[rows, columns] * width * points
    y_terms = dy[rows, columns] * height * points
    tones = inner[rows, columns] - inner.mean()
    jacobian = np.vstack([x_terms, y_terms, tones, ones]).T

    outer_shape = np.array(outer.shape)[:, None]
    for _ in range(steps):
        x, y, _ = warp @ points
        positions = np.stack([y, x]) * outer_shape - 0.5
        inside = ((positions >= 1) & (positions <= outer_shape - 2)).all(axis=0)
        used = jacobian[inside]
        sampled = ndimage.map_coordinates(outer, positions[:, inside], order=1)
        *change, gain, _ = np.linalg.solve(used.T @ used + 1e-3 * np.eye(8), used.T @ sampled)
        warp = warp @ (np.eye(3) - np.reshape([*change, 0, 0, 0], (3, 3)) / max(gain, 0.3))
    return warp


def warp_outer(outer: Image.Image, warp: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """Return the outer picture, resampled to lie under an inner one of `size`."""
    width, height = size
    matrix = np.diag([*outer.size, 1]) @ warp @ np.diag([1 / width, 1 / height, 1])
    coefficients = matrix[:2].ravel().tolist()
    return outer.transform(size, Image.Transform.AFFINE, coefficients, Image.Resampling.BICUBIC)


def covered(warp: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the mask of the pixels of an inner picture of `shape` that lie within the outer one."""
    y, x = ((np.arange(side, dtype=np.float32) + 0.5) / side for side in shape)
    inside = np.ones(shape, bool)
    for by_x, by_y, offset in warp[:2].tolist():  # the outer picture's x, and then its y
        from_middle = by_x * x + (by_y * y + offset - 0.5)[:, None]
        inside &= np.abs(from_middle) <= 0.5
    return inside


def _without_border(square: np.ndarray) -> np.ndarray:
    """Extend the picture over any plain border, whose edge would outweigh all other detail."""
    kept = []
    for lines in (square, square.T):
        is_plain = np.abs(lines - lines[0].mean()).mean(axis=1) < _BORDER_LEVELS
        is_plain_at_both_ends = (is_plain & is_plain[::-1])[: SQUARE_SIDE // 6]
        border = int(is_plain_at_both_ends.cumprod().sum())
        margin = border + 1 if border else 0
        kept.append(np.arange(SQUARE_SIDE).clip(margin, SQUARE_SIDE - 1 - margin))
    return square[np.ix_(*kept)]


def _coarse_search(inner: np.ndarray, outer: np.ndarray) -> Overlay:
    """Find the crop of `outer` whose thumbnail is most like that of `inner`, in any orientation."""
    whole_side = _SAMPLERS[:_THUMBNAIL_SIDE]
    upright = whole_side @ inner @ whole_side.T
    # The inner picture's thumbnail in all eight orientations, and the warp of each.
    thumbnails = [upright, upright.T]
    orientations = [np.eye(3), _TRANSPOSE]
    for axis, flip in ((1, _FLIP_X), (0, _FLIP_Y)):
        thumbnails += [np.flip(thumbnail, axis) for thumbnail in thumbnails]
        orientations += [flip @ orientation for orientation in orientations]

    spans = len(_SPANS)
    crops = (_SAMPLERS @ outer @ _SAMPLERS.T).reshape(spans, _THUMBNAIL_SIDE, spans, _THUMBNAIL_SIDE)
    scores = _standardised(crops.swapaxes(1, 2)) @ _standardised(np.stack(thumbnails)).T
    vertical, horizontal, orientation = np.unravel_index(scores.argmax(), (spans, spans, len(orientations)))
    top, height = _SPANS[vertical]
    left, width = _SPANS[horizontal]
    crop = np.array([[width, 0, left], [0, height, top], [0, 0, 1]])
    return Overlay(crop @ orientations[orientation], is_first_inner=True, correlation=float(scores.max()))


def _standardised(thumbnails: np.ndarray) -> np.ndarray:
    """Flatten thumbnails to rows of mean 0 and length 1, whose dot products are correlations."""
    rows = thumbnails.reshape(-1, _THUMBNAIL_SIDE**2)
    rows = rows - rows.mean(axis=1, keepdims=True)
    return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None].clip(min=1e-3)


def _detail(square: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Subtract the local mean, which a filter or a vignette would change, within the mask `inside`."""
    weights = ndimage.gaussian_filter(inside.astype(np.float32), 3)
    local_mean = ndimage.gaussian_filter(square * inside, 3) / weights.clip(min=1e-3)
    return inside * (square - local_mean)
