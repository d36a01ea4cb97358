"""Template matching by gradients: whether a place in a fixed camera's picture is as it was.

Gradients are compared, cell by cell, and not brightness. So a change of light matters little, and a light
shirt in front of a light wall does not pass for the wall: a cell that is blank in both has no weight.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

#: The (width, height) of a view in pixels, whatever the shape of its box.
VIEW_SIZE = (48, 72)

#: The (width, height) of the box itself, in the middle of a view.
_BOX_SIZE = np.array((24, 48))
#: The side of the cells in which gradients are compared, in a view's pixels.
_CELL = 4
#: The side of the blocks in which shading is compared, in a view's pixels.
_BLOCK = 6
#: The camera may shake by this many of a view's pixels each way.
_SHAKE = 3
#: The (columns, rows) of cells in a view, inside a margin for the shake and for Sobel's filter.
_GRID = (np.array(VIEW_SIZE) - 2 * (_SHAKE + 1)) // _CELL
#: A gradient of this many grey levels a pixel is as likely to be noise as an edge.
_NOISE_GRADIENT = 1.5
#: The share of a box's width and height that a person in it would fill. Only this middle is compared.
_MIDDLE = np.array((0.6, 0.9))
#: A box whose middle covers fewer cells than this matches nothing.
_FEWEST_CELLS = 4
#: Sway is measured between this many horizontal bands of a box.
_BANDS = 3
#: Gradients (2, height, width) without their border, which a sub-pixel shift spoils.
_INNER = np.s_[:, 1:-1, 1:-1]
#: The aspect ratios of two pictures from one camera differ by less than this share.
_ASPECT_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class View:
    """A small grey picture of a box and its surroundings."""

    xyxy: np.ndarray  #: the box (4,), in shares of the whole picture's width and height
    pixels: np.ndarray  #: uint8 (height, width), of `VIEW_SIZE`

    @classmethod
    def of(cls, picture: Image.Image, xyxy: np.ndarray) -> "View":
        """Cut the view of a box out of a picture. Where it reaches outside, the border is repeated."""
        width, height = picture.size
        region = surroundings(xyxy) * (width, height, width, height)
        outer = np.concatenate([np.floor(region[:2]), np.ceil(region[2:])]).astype(int)
        inner = outer.clip((0, 0, 1, 1), (width - 1, height - 1, width, height))  # at least one pixel
        crop = picture.crop(tuple(inner.tolist())).convert("L")
        left, top, right, bottom = np.abs(outer - inner)
        if left or top or right or bottom:
            crop = Image.fromarray(np.pad(np.asarray(crop), ((top, bottom), (left, right)), "edge"))
        region_in_crop = tuple((region - np.tile(outer[:2], 2)).tolist())
        resized = crop.resize(VIEW_SIZE, Image.Resampling.BILINEAR, region_in_crop, reducing_gap=2)
        return cls(xyxy, np.asarray(resized))

    def similarity(self, other: "View", xyxy: np.ndarray | None = None) -> float:
        """Return how much of a box is the same in another view of this place. The default box is our own.

        It is near 1 for the same object, near 0 for another, and in between for one that is partly hidden:
        the cosine of the two views' gradients in each cell, averaged over the cells that have edges.
        """
        cells = self._cells_in(self.xyxy if xyxy is None else xyxy)
        if cells.sum() < _FEWEST_CELLS:
            return 0.0
        cells, ours, theirs = self._aligned(other, cells)
        our_energy = _cell_means(ours * ours)
        their_energy = _cell_means(theirs * theirs)
        cosines = _cell_means(ours * theirs) / np.sqrt(our_energy * their_energy + 1e-6)
        energy = np.maximum(our_energy, their_energy)
        weights = cells * (energy / (energy + _NOISE_GRADIENT**2)) ** 2
        # The last term draws the result towards 0 where the whole box is blank.
        return float((weights * cosines).sum() / (weights.sum() + 0.02 * cells.sum()))

    def shading_correlation(self, other: "View") -> float:
        """Return the correlation of two views' brightness, in blocks too large for fine edges to matter."""
        ours = self._shading()
        theirs = other._shading()
        return float(ours @ theirs / np.sqrt((ours @ ours) * (theirs @ theirs) + 1e-6))

    def sway(self, other: "View") -> float:
        """Return how far one band of the box has slid sideways against another, in hundredths of its width.

        A camera that shakes moves all bands alike. Someone who stands still moves their head over their feet.
        """
        from scipy.ndimage import shift  # SciPy is slow to load, and `detect` does without it

        _, ours, roughly_aligned = self._aligned(other, self._cells_in(self.xyxy))
        theirs = roughly_aligned
        offset = np.zeros(2)
        for _ in range(3):  # align the whole box to a fraction of a pixel
            offset += _subpixel_shift(ours[_INNER], theirs[_INNER])
            theirs = np.stack([shift(gradient, -offset, mode="nearest") for gradient in roughly_aligned])
        our_bands = np.array_split(ours[_INNER], _BANDS, axis=1)
        their_bands = np.array_split(theirs[_INNER], _BANDS, axis=1)
        sideways = []
        for our_band, their_band in zip(our_bands, their_bands, strict=True):
            _, across = _subpixel_shift(our_band, their_band)
            sideways.append(across)
        return float(np.ptp(sideways) / _BOX_SIZE[0] * 100)

    def _shading(self) -> np.ndarray:
        """Return the brightness of each block of the box, less the mean, as a flat vector."""
        left, top = (VIEW_SIZE - _BOX_SIZE) // 2
        width, height = _BOX_SIZE
        box = (left, top, left + width, top + height)
        blocks = np.asarray(Image.fromarray(self.pixels).reduce(_BLOCK, box))
        return blocks.ravel() - blocks.mean()

    def _aligned(self, other: "View", cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Crop both views' gradients to the cells in use, with the other's at the shift that fits best.

        Returns the cropped `cells` (rows, columns), and then our gradients and theirs (2, height, width).
        """
        rows = _span(cells.sum(1))
        columns = _span(cells.sum(0))
        top = _CELL * rows.start
        bottom = _CELL * rows.stop
        left = _CELL * columns.start
        right = _CELL * columns.stop
        ours = self._gradients[:, top + _SHAKE : bottom + _SHAKE, left + _SHAKE : right + _SHAKE]
        search_area = other._gradients[:, top : bottom + 2 * _SHAKE, left : right + 2 * _SHAKE]
        shifted = sliding_window_view(search_area, ours.shape[1:], axis=(1, 2))
        correlations = np.einsum("cyxhw,chw->yx", shifted, ours)
        y, x = np.unravel_index(correlations.argmax(), correlations.shape)
        return cells[rows, columns], ours, shifted[:, y, x]

    @cached_property
    def _gradients(self) -> np.ndarray:
        """Sobel's gradients (2, height - 2, width - 2), in grey levels a pixel."""
        grey = self.pixels.astype(np.float32) / 8
        across = grey[:, 2:] - grey[:, :-2]
        down = grey[2:] - grey[:-2]
        return np.stack(
            [across[:-2] + 2 * across[1:-1] + across[2:], down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]]
        )

    def _cells_in(self, xyxy: np.ndarray) -> np.ndarray:
        """Return the share of each cell (rows, columns) that lies in the middle of a box."""
        region = surroundings(self.xyxy)
        corners_in_view = (xyxy.reshape(2, 2) - region[:2]) / (region[2:] - region[:2]) * VIEW_SIZE
        corners = (corners_in_view - _SHAKE - 1) / _CELL
        centre = corners.mean(0)
        half_size = (corners[1] - corners[0]) * _MIDDLE / 2
        left, top = centre - half_size
        right, bottom = centre + half_size
        columns, rows = _GRID
        across = np.diff(np.arange(columns + 1).clip(left, right))
        down = np.diff(np.arange(rows + 1).clip(top, bottom))
        return np.outer(down, across)


def surroundings(xyxy: np.ndarray) -> np.ndarray:
    """Return the region (..., 4) that the view of each box shows, in the boxes' own units."""
    centre = (xyxy[..., :2] + xyxy[..., 2:]) / 2
    half_size = (xyxy[..., 2:] - xyxy[..., :2]) * (VIEW_SIZE / _BOX_SIZE / 2)
    return np.concatenate([centre - half_size, centre + half_size], axis=-1)


def same_aspect(aspect: float, other: float) -> bool:
    """Return whether pictures with these ratios of width to height may be from one camera."""
    return abs(aspect / other - 1) < _ASPECT_TOLERANCE


def _span(values: np.ndarray) -> slice:
    """Return the slice from the first value that is not 0 to the last."""
    indices = np.flatnonzero(values)
    return slice(indices[0], indices[-1] + 1)


def _cell_means(products: np.ndarray) -> np.ndarray:
    """Sum products of gradients (2, height, width) over both directions, and average them in each cell."""
    _, height, width = products.shape
    return products.sum(0).reshape(height // _CELL, _CELL, width // _CELL, _CELL).mean((1, 3))


def _subpixel_shift(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the (down, across) by which gradients have moved, if under a pixel: one Lucas-Kanade step."""
    after = after * np.sqrt((np.square(before).sum() + 1) / (np.square(after).sum() + 1))  # equal contrast
    slopes = np.stack(np.gradient((before + after) / 2, axis=(1, 2))).reshape(2, -1)
    ridge = np.eye(2) * before.size * _NOISE_GRADIENT**2 / 8
    return np.linalg.solve(slopes @ slopes.T + ridge, slopes @ (before - after).ravel())
