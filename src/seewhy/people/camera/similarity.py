"""Whether a place in the picture looks as it did.

Edges are compared, cell by cell, and not brightness. So a change of light matters little, and a light shirt
before a light wall does not pass for the wall: where both are blank, a cell has no say.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

#: A view is a grey picture of a box and its surroundings, of this (width, height) whatever the box's shape.
VIEW = (48, 72)
_BOX = np.array((24, 48))  # the box's own pixels in the middle of a view
_CELL, _BLOCK, _SHAKE = 4, 6, 3  # in pixels of a view
_BLANK = 1.5  # an edge of this many grey levels a pixel is as likely to be noise
_MIDDLE = np.array((0.6, 0.9))  # the share of a box's width and height that a person in it would fill
_FEWEST_CELLS = 4
_BANDS = 3
_INNER = np.s_[:, 1:-1, 1:-1]

_CELLS = (np.array(VIEW) - 2 * (_SHAKE + 1)) // _CELL  # (columns, rows)


@dataclass(frozen=True, eq=False)
class View:
    """`pixels` are uint8, and `xyxy` is in shares of the picture's width and height."""

    xyxy: np.ndarray
    pixels: np.ndarray

    @classmethod
    def of(cls, picture: Image.Image, xyxy: np.ndarray) -> "View":
        """What lies outside the picture repeats its border."""
        around = surroundings(xyxy) * (picture.size * 2)
        outer = np.concatenate([np.floor(around[:2]), np.ceil(around[2:])]).astype(int)
        inner = outer.clip((0, 0, 1, 1), np.subtract(picture.size * 2, (1, 1, 0, 0)))
        cut = picture.crop(tuple(inner.tolist())).convert("L")
        if (missing := np.abs(outer - inner)).any():
            cut = Image.fromarray(np.pad(np.asarray(cut), (missing[1::2], missing[::2]), "edge"))
        box = tuple((around - np.tile(outer[:2], 2)).tolist())
        return cls(xyxy, np.asarray(cut.resize(VIEW, Image.Resampling.BILINEAR, box, reducing_gap=2)))

    def similarity(self, later: "View", xyxy: np.ndarray | None = None) -> float:
        """How much of the middle of a box, by default our own, is the same in a later view of our place.

        It is near 1 for the same thing, near 0 for another, and in between for one that is partly hidden.
        """
        own = self._cells_in(self.xyxy if xyxy is None else xyxy)
        if own.sum() < _FEWEST_CELLS:
            return 0.0
        own, then, now = self._aligned(later, own)
        shared, before, after = (_cell_means(a * b) for a, b in ((then, now), (then, then), (now, now)))
        agreement = shared / np.sqrt(before * after + 1e-6)
        strength = np.maximum(before, after)
        say = own * (strength / (strength + _BLANK**2)) ** 2
        return float((say * agreement).sum() / (say.sum() + 0.02 * own.sum()))

    def shading(self, later: "View") -> float:
        """The correlation of light and dark over the box, in blocks too large for fine edges to matter."""
        left, top = (VIEW - _BOX) // 2
        box = left, top, left + _BOX[0], top + _BOX[1]
        blocks = (np.asarray(Image.fromarray(each.pixels).reduce(_BLOCK, box)) for each in (self, later))
        then, now = (each.ravel() - each.mean() for each in blocks)
        return float(then @ now / np.sqrt((then @ then) * (now @ now) + 1e-6))

    def sway(self, later: "View") -> float:
        """How far one band of the box has slid sideways against another, in hundredths of the box's width.

        A camera that shakes moves all bands alike. Someone who stands still moves their head over their feet.
        """
        from scipy.ndimage import shift

        _, then, rough = self._aligned(later, self._cells_in(self.xyxy))
        now = rough
        offset = np.zeros(2)
        for _ in range(3):
            offset += _slide(then[_INNER], now[_INNER])
            now = np.stack([shift(each, -offset, mode="nearest") for each in rough])
        bands = zip(*(np.array_split(each[_INNER], _BANDS, axis=1) for each in (then, now)), strict=True)
        return float(np.ptp([_slide(*band)[1] for band in bands]) / _BOX[0] * 100)

    def _aligned(self, later: "View", own: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells that count, our edges in them, and the later edges at the shift that fits best."""
        rows, columns = (
            slice(each[0], each[-1] + 1) for each in map(np.flatnonzero, (own.any(1), own.any(0)))
        )
        top, bottom, left, right = (_CELL * n for n in (rows.start, rows.stop, columns.start, columns.stop))
        then = self._edges[:, top + _SHAKE : bottom + _SHAKE, left + _SHAKE : right + _SHAKE]
        reach = later._edges[:, top : bottom + 2 * _SHAKE, left : right + 2 * _SHAKE]
        shifted = sliding_window_view(reach, then.shape[1:], axis=(1, 2))
        fit = np.einsum("cyxhw,chw->yx", shifted, then)
        y, x = np.unravel_index(fit.argmax(), fit.shape)
        return own[rows, columns], then, shifted[:, y, x]

    @cached_property
    def _edges(self) -> np.ndarray:
        """Sobel's gradients (2, height - 2, width - 2), in grey levels a pixel."""
        grey = self.pixels.astype(np.float32) / 8
        across = grey[:, 2:] - grey[:, :-2]
        down = grey[2:] - grey[:-2]
        return np.stack(
            [across[:-2] + 2 * across[1:-1] + across[2:], down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]]
        )

    def _cells_in(self, xyxy: np.ndarray) -> np.ndarray:
        """The share of each cell (rows, columns) that lies in the middle of a box."""
        around = surroundings(self.xyxy)
        corners = ((xyxy.reshape(2, 2) - around[:2]) / (around[2:] - around[:2]) * VIEW - _SHAKE - 1) / _CELL
        centre = corners.mean(0)
        half = (corners[1] - corners[0]) * _MIDDLE / 2
        across, down = (
            np.diff(np.arange(count + 1).clip(middle - reach, middle + reach))
            for count, middle, reach in zip(_CELLS, centre, half, strict=True)
        )
        return np.outer(down, across)


def surroundings(xyxy: np.ndarray) -> np.ndarray:
    """The part of the picture that the view of each box shows."""
    centre = (xyxy[..., :2] + xyxy[..., 2:]) / 2
    half = (xyxy[..., 2:] - xyxy[..., :2]) * (VIEW / _BOX / 2)
    return np.concatenate([centre - half, centre + half], axis=-1)


def _cell_means(products: np.ndarray) -> np.ndarray:
    _, height, width = products.shape
    return products.sum(0).reshape(height // _CELL, _CELL, width // _CELL, _CELL).mean((1, 3))


def _slide(then: np.ndarray, now: np.ndarray) -> np.ndarray:
    """The (down, across) by which edges have moved, if that is under a pixel: Lucas and Kanade's step."""
    now = now * np.sqrt((np.square(then).sum() + 1) / (np.square(now).sum() + 1))
    slopes = np.stack(np.gradient((then + now) / 2, axis=(1, 2))).reshape(2, -1)
    doubt = np.eye(2) * then.size * _BLANK**2 / 8
    return np.linalg.solve(slopes @ slopes.T + doubt, slopes @ (then - now).ravel())
