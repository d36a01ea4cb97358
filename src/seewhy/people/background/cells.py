"""Judging a small picture in square cells, since a single pixel may change by noise alone."""

from functools import reduce

import numpy as np

#: The side of a cell, in pixels.
CELL = 4
#: A cell has changed if more than this many of its pixels have.
NOISE_PIXELS = 2


def changed_cells(has_changed: np.ndarray) -> np.ndarray:
    """Which cells of a (height, width) mask have more changed pixels than noise gives."""
    height, width = has_changed.shape
    counts = np.zeros((height + -height % CELL, width + -width % CELL), np.uint8)
    counts[:height, :width] = has_changed
    return _in_cells(counts, np.add) > NOISE_PIXELS


def cell_contrasts(planes: np.ndarray) -> np.ndarray:
    """From the least level to the greatest in each cell of uint8 planes, whose sides are whole cells."""
    return _in_cells(planes, np.maximum) - _in_cells(planes, np.minimum)


def _in_cells(pixels: np.ndarray, combine: np.ufunc) -> np.ndarray:
    """Combine the pixels of each cell, along the last two axes."""
    rows = reduce(combine, (pixels[..., start::CELL, :] for start in range(CELL)))
    return reduce(combine, (rows[..., start::CELL] for start in range(CELL)))
