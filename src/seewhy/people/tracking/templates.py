"""Finding a box again by its pixels, between the runs of a detector that is too slow for every frame."""

import numpy as np
from PIL import Image
from skimage.feature import match_template

from seewhy.boxes.geometry import grown

#: A box is described by this many grey cells each way,
_CELLS = 16
#: and this many more on each side, which hold its outline.
_OUTLINE = 1
#: It is looked for up to this many cells from where it was last.
_REACH = 8
#: Where it is found, it has at least this share of its old contrast. Bare ground may correlate by chance.
_LEAST_CONTRAST = 0.5


class Template:
    """What a `box` (4,) shows in a `grey` picture, which is uint8 (height, width).

    It is found again from a correlation of `least_correlation`. It keeps its size and its first appearance.
    """

    def __init__(self, grey: np.ndarray, box: np.ndarray, least_correlation: float) -> None:
        self._least_correlation = least_correlation
        self._box = np.asarray(box, float)
        self._cell_size = (self._box[2:] - self._box[:2]) / _CELLS
        self._cells = self._cells_round(grey, _OUTLINE)

    def find(self, grey: np.ndarray) -> np.ndarray | None:
        """Return the box (4,) in the next picture, or None if it is hidden, has changed or has gone."""
        around = self._cells_round(grey, _OUTLINE + _REACH)
        correlations = match_template(around, self._cells)
        row, column = np.unravel_index(correlations.argmax(), correlations.shape)
        best = around[row:, column:][: len(self._cells), : len(self._cells)]
        if correlations.max() < self._least_correlation or best.std() < _LEAST_CONTRAST * self._cells.std():
            return None
        self._box = self._box + np.tile((column - _REACH, row - _REACH) * self._cell_size, 2)
        return self._box.clip(0, np.tile(grey.shape[::-1], 2))

    def _cells_round(self, grey: np.ndarray, margin: int) -> np.ndarray:
        """Return the greys of the box's cells and `margin` more on each side. The picture's edges repeat."""
        window = grown(self._box, margin * self._cell_size)
        left, top = np.floor(window[:2]).astype(int)
        right, bottom = np.ceil(window[2:]).astype(int)
        rows = grey.take(np.arange(top, bottom), axis=0, mode="clip")
        crop = Image.fromarray(rows.take(np.arange(left, right), axis=1, mode="clip"))
        side = _CELLS + 2 * margin
        within = tuple((window - (left, top, left, top)).tolist())
        return np.asarray(crop.resize((side, side), Image.Resampling.BILINEAR, within), float)
