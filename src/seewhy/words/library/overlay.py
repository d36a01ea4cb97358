"""Laying one picture over another, allowing for a crop, a turn and a mirror.

A warp is a (3, 3) affine matrix. It takes a point (x, y, 1) of the inner picture, in shares of its sides,
to the same point of the scene in the outer one.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

SQUARE_SIDE = 64  # pixels
_VIEW_SIDE = 10  # samples, of the views among which the search starts
_CROP_STEP, _CROP_STEPS = 0.08, 5  # a crop takes up to this many steps off a side, each a share of it
_LEAST_VIEW_CORRELATION = 0.85
_LEAST_OVERLAP = 0.5
_BORDER_LEVELS = 12  # of 255: how far the tones of a plain border spread
_MOST_SAMPLES = 30_000  # for a step of alignment

_SPANS = [
    (start * _CROP_STEP, 1 - cut * _CROP_STEP) for cut in range(_CROP_STEPS + 1) for start in range(cut + 1)
]
_FLIP_X = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])
_FLIP_Y = np.array([[1, 0, 0], [0, -1, 1], [0, 0, 1]])
_SWAP = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1]])


def _samplers() -> np.ndarray:
    """(spans × _VIEW_SIDE, SQUARE_SIDE): the weights that average a square's rows into those of each view."""
    centres = (np.arange(_VIEW_SIDE) + 0.5) / _VIEW_SIDE
    pixels = (np.arange(SQUARE_SIDE) + 0.5) / SQUARE_SIDE
    distances = [((pixels - start) / length - centres[:, None]) * _VIEW_SIDE for start, length in _SPANS]
    weights = np.exp(-2 * np.concatenate(distances) ** 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


_SAMPLERS = _samplers()


class Overlay(NamedTuple):
    warp: np.ndarray
    is_first_inner: bool
    correlation: float  # of the two squares' detail


def find_overlay(first: np.ndarray, second: np.ndarray) -> Overlay | None:
    """How one of two grey squares lies within the other, if it does."""
    first = _unframed(first)
    second = _unframed(second)
    starts = [(*_best_view(first, second), True), (*_best_view(second, first), False)]
    similarity, warp, is_first_inner = max(starts, key=lambda start: start[0])
    if similarity < _LEAST_VIEW_CORRELATION:
        return None
    inner, outer = (first, second) if is_first_inner else (second, first)
    for blur, steps in ((2.5, 5), (1.0, 4)):
        smooth = [ndimage.gaussian_filter(square, blur) for square in (inner, outer)]
        warp = refine(smooth[0], smooth[1], warp, steps)
    inside = covered(warp, inner.shape)
    if inside.mean() < _LEAST_OVERLAP:
        return None
    one, other = (_detail(square, inside) for square in (smooth[0], _laid(smooth[1], warp, inner.shape)))
    correlation = float((one * other).sum() / np.sqrt((one**2).sum() * (other**2).sum() + 1e-9))
    if abs(np.linalg.det(warp)) > 1:
        return Overlay(np.linalg.inv(warp), not is_first_inner, correlation)
    return Overlay(warp, is_first_inner, correlation)


def _unframed(square: np.ndarray) -> np.ndarray:
    """The picture spread over any plain border, whose edge would outweigh all other detail."""
    kept = []
    for lines in (square, square.T):
        is_plain = np.abs(lines - lines[0].mean()).mean(axis=1) < _BORDER_LEVELS
        border = int((is_plain & is_plain[::-1])[: SQUARE_SIDE // 6].cumprod().sum())
        margin = border + 1 if border else 0
        kept.append(np.arange(SQUARE_SIDE).clip(margin, SQUARE_SIDE - 1 - margin))
    return square[np.ix_(*kept)]


def _best_view(inner: np.ndarray, outer: np.ndarray) -> tuple[float, np.ndarray]:
    """The correlation and the warp of the crop of `outer` that is most like `inner` in any of eight turns."""
    whole = _SAMPLERS[:_VIEW_SIDE] @ inner @ _SAMPLERS[:_VIEW_SIDE].T
    turns = [(whole, np.eye(3)), (whole.T, _SWAP)]
    turns += [(view[:, ::-1], _FLIP_X @ turn) for view, turn in turns]
    turns += [(view[::-1], _FLIP_Y @ turn) for view, turn in turns]
    views = (_SAMPLERS @ outer @ _SAMPLERS.T).reshape(len(_SPANS), _VIEW_SIDE, len(_SPANS), _VIEW_SIDE)
    scores = _unit(views.swapaxes(1, 2)) @ _unit(np.stack([view for view, _ in turns])).T
    row, column, turn = np.unravel_index(scores.argmax(), (len(_SPANS), len(_SPANS), len(turns)))
    top, height = _SPANS[row]
    left, width = _SPANS[column]
    return float(scores.max()), np.array([[width, 0, left], [0, height, top], [0, 0, 1]]) @ turns[turn][1]


def _unit(views: np.ndarray) -> np.ndarray:
    rows = views.reshape(-1, _VIEW_SIDE**2)
    rows = rows - rows.mean(axis=1, keepdims=True)
    return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None].clip(min=1e-3)


def refine(inner: np.ndarray, outer: np.ndarray, warp: np.ndarray, steps: int) -> np.ndarray:
    """Lucas and Kanade's steps towards the warp between two smooth grey pictures of about one scale."""
    height, width = inner.shape
    down, across = np.gradient(inner)
    edges = np.flatnonzero(np.abs(down) + np.abs(across) > 0.1)
    rows, columns = np.divmod(edges[:: 1 + len(edges) // _MOST_SAMPLES], width)
    points = np.stack([(columns + 0.5) / width, (rows + 0.5) / height, np.ones(len(rows))])
    slopes = across[rows, columns] * width, down[rows, columns] * height
    tones = inner[rows, columns] - inner.mean()
    terms = np.vstack([slopes[0] * points, slopes[1] * points, tones, points[2]]).T
    for _ in range(steps):
        places = (warp @ points)[1::-1] * np.array(outer.shape)[:, None] - 0.5
        inside = ((places >= 1) & (places <= np.array(outer.shape)[:, None] - 2)).all(axis=0)
        used = terms[inside]
        laid = ndimage.map_coordinates(outer, places[:, inside], order=1)
        *shift, gain, _ = np.linalg.solve(used.T @ used + 1e-3 * np.eye(8), used.T @ laid)
        warp = warp @ (np.eye(3) - np.reshape([*shift, 0, 0, 0], (3, 3)) / max(gain, 0.3))
    return warp


def lay(outer: Image.Image, warp: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """The outer picture as it lies under an inner one of `size`."""
    matrix = np.diag([*outer.size, 1]) @ warp @ np.diag([1 / size[0], 1 / size[1], 1])
    return outer.transform(
        size, Image.Transform.AFFINE, matrix[:2].ravel().tolist(), Image.Resampling.BICUBIC
    )


def covered(warp: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which pixels of an inner picture of `shape` lie within the outer one."""
    y, x = ((np.arange(side, dtype=np.float32) + 0.5) / side for side in shape)
    across, down = (np.abs(a * x + (b * y + c - 0.5)[:, None]) <= 0.5 for a, b, c in warp[:2].tolist())
    return across & down


def _laid(outer: np.ndarray, warp: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.asarray(lay(Image.fromarray(outer), warp, (shape[1], shape[0])))


def _detail(square: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """What is left without the local mean, which a filter or a vignette would change."""
    weights = ndimage.gaussian_filter(inside.astype(np.float32), 3)
    return inside * (square - ndimage.gaussian_filter(square * inside, 3) / weights.clip(min=1e-3))
