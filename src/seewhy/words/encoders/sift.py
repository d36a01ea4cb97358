"""Dense RootSIFT: an upright descriptor every 8 pixels, over 4×4 cells of 4 pixels and 8 directions.

Neighbouring descriptors share cells, so each cell's histogram is computed once. For that, the Gaussian
window weighs whole cells and not single pixels.
"""

import math

import numpy as np
from numba import njit

from seewhy.words.encoders.encoder import Described, Encoder

#: Pixels on each side of a cell.
CELL = 4
#: Pixels between neighbouring descriptors.
STEP = 2 * CELL
#: Gradient histograms weaker than this, in grey levels, are compression noise and fade to zero.
FLAT = 8.0

# The centres of a descriptor's four cells along one axis, in cells from its middle.
_OFFSETS = np.arange(4) - 1.5
# (4, 4): the Gaussian weight of each cell in a descriptor.
_WINDOW = np.exp(-(_OFFSETS[:, None] ** 2 + _OFFSETS**2) / 8).astype(np.float32)
# (8,): the bilinear weight, along one axis, of each pixel that votes for a cell.
_TRIANGLE = (1 - np.abs(np.arange(2 * CELL) + 0.5 - CELL) / CELL).astype(np.float32)
# Pixels from the picture's edge to the far side of the outermost cell's triangle.
_MARGIN = CELL + CELL // 2
# Literals are wrapped in this, or Numba would compute in float64.
_f32 = np.float32
# No `fastmath`: with it, fresh kernels round differently from cached ones, and one seed gives two models.
_kernel = njit(cache=True, nogil=True, error_model="numpy")


class DenseSift(Encoder):
    """Dense RootSIFT of the grey picture. It needs no weights, and has no photo vector and no attention."""

    name = "sift"
    step = STEP
    key = "sift 2"

    def run(self, pixels: np.ndarray) -> Described:
        return Described(dense_sift(_grey(np.ascontiguousarray(pixels))))


@_kernel
def _grey(pixels: np.ndarray) -> np.ndarray:
    """Convert contiguous uint8 RGB pixels to float32 luma."""
    samples = pixels.reshape(-1)
    grey = np.empty(len(samples) // 3, np.float32)
    for i in range(len(grey)):
        red = samples[3 * i]
        green = samples[3 * i + 1]
        blue = samples[3 * i + 2]
        grey[i] = _f32(0.299) * red + _f32(0.587) * green + _f32(0.114) * blue
    return grey.reshape(pixels.shape[:2])


def dense_sift(grey: np.ndarray) -> np.ndarray:
    """Return the descriptors (rows, columns, 128) of a float32 grey picture (rows × 8, columns × 8).

    A descriptor's numbers are ordered by cell row, then cell column, then direction.
    """
    return _descriptors(_cell_histograms(grey))


@_kernel
def _cell_histograms(grey: np.ndarray) -> np.ndarray:
    """Return each cell's histogram of gradient directions, (height / 4 + 2, width / 4 + 2, 8).

    A ring of cells lies outside the picture. The bilinear vote is separable: pixels are first summed
    vertically into strips, one for each row of cells, and the strips then horizontally into cells.
    """
    height, width = grey.shape
    strips = np.zeros((height // CELL + 2, width + 2 * _MARGIN, 8), np.float32)
    dx = np.empty(width, np.float32)
    dy = np.empty(width, np.float32)
    strength = np.empty(width, np.float32)
    angle = np.empty(width, np.float32)
    for y in range(height):
        _gradients(grey[max(y - 1, 0)], grey[y], grey[min(y + 1, height - 1)], dx, dy)
        _to_polar(dx, dy, strength, angle)
        cell, offset = divmod(y + _MARGIN, CELL)
        _vote(strength, angle, _TRIANGLE[offset], strips[cell, _MARGIN:], strips[cell - 1, _MARGIN:])

    cells = np.zeros((len(strips), width // CELL + 2, 8), np.float32)
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            strip = strips[row, column * CELL :]
            for direction in range(8):
                total = _f32(0)
                for x in range(2 * CELL):
                    total += _TRIANGLE[x] * strip[x, direction]
                cells[row, column, direction] = total
    return cells


@_kernel
def _gradients(above: np.ndarray, row: np.ndarray, below: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> None:
    """Write the central differences of one `row` of pixels to `dx` and `dy`."""
    for x in range(len(row)):
        dy[x] = _f32(0.5) * (below[x] - above[x])
    for x in range(len(row) - 2):
        dx[x + 1] = _f32(0.5) * (row[x + 2] - row[x])
    dx[0] = 0.5 * (row[1] - row[0])
    dx[-1] = 0.5 * (row[-1] - row[-2])


@_kernel
def _to_polar(dx: np.ndarray, dy: np.ndarray, strength: np.ndarray, angle: np.ndarray) -> None:
    """Write each gradient's magnitude to `strength`, and its direction in eighths of a turn to `angle`.

    The arc tangent is approximated by a cubic, which is good to 0.1° and vectorises.
    """
    for x in range(len(dx)):
        across = abs(dx[x])
        down = abs(dy[x])
        ratio = min(across, down) / (max(across, down) + _f32(1e-12))
        eighths = ratio + ratio * (_f32(1) - ratio) * (_f32(0.3116) + _f32(0.0844) * ratio)
        eighths = _f32(2) - eighths if down > across else eighths
        eighths = _f32(4) - eighths if dx[x] < 0 else eighths
        angle[x] = _f32(8) - eighths if dy[x] < 0 else eighths
        strength[x] = math.sqrt(across * across + down * down)


@_kernel
def _vote(
    strength: np.ndarray, angle: np.ndarray, share: float, lower: np.ndarray, upper: np.ndarray
) -> None:
    """Split each pixel of a row between its two nearest directions and the two nearest rows of cells."""
    for x in range(len(strength)):
        whole = np.uint32(angle[x])
        second = strength[x] * (angle[x] - _f32(whole))
        first = strength[x] - second
        # Unsigned indices spare Numba its test for negative ones.
        before = np.uint32(whole & 7)
        after = np.uint32((whole + 1) & 7)
        lower[x, before] += share * first
        lower[x, after] += share * second
        upper[x, before] += (_f32(1) - share) * first
        upper[x, after] += (_f32(1) - share) * second


@_kernel
def _descriptors(cells: np.ndarray) -> np.ndarray:
    """Gather every second 4×4 block of `cells` into a windowed and normalised descriptor."""
    rows = cells.shape[0] // 2 - 1
    columns = cells.shape[1] // 2 - 1
    lines = cells.reshape(len(cells), -1)
    window = _WINDOW.repeat(8)
    descriptors = np.empty((rows, columns, 128), np.float32)
    for row in range(rows):
        for column in range(columns):
            descriptor = descriptors[row, column]
            for i in range(4):
                line = lines[2 * row + i, 16 * column :]
                for j in range(32):
                    descriptor[32 * i + j] = window[32 * i + j] * line[j]
            _normalize(descriptor)
    return descriptors


@njit(error_model="numpy", inline="always")
def _normalize(descriptor: np.ndarray) -> None:
    """Turn a raw descriptor into RootSIFT, in place.

    Each entry is capped at a fifth of the length, as in SIFT, and then becomes the root of its share.
    """
    squares = _f32(0)
    total = _f32(0)
    for i in range(len(descriptor)):
        squares += descriptor[i] * descriptor[i]
    length = math.sqrt(squares)
    for i in range(len(descriptor)):
        descriptor[i] = min(descriptor[i], _f32(0.2) * length)
        total += descriptor[i]
    scale = min(squares / _f32(FLAT * FLAT), _f32(1)) / (total + _f32(1e-12))
    for i in range(len(descriptor)):
        descriptor[i] = math.sqrt(descriptor[i] * scale)
