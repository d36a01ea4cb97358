"""Sorting the patches in which a picture differs from the empty view into things and the rest.

A thing brings an outline of its own, and hides what is behind it. A *ghost*, the place that something has
left, has its outline in the empty view. Light, shade and what crawls over the lens have a soft outline, or
leave the ground's pattern as it was.
"""

import numpy as np
from scipy import ndimage

from seewhy.boxes.geometry import as_boxes

#: A pixel is of a blob if the logarithms of its channels are this far from the empty view's.
_DISTANCE = 0.25
#: This many levels are added to both first, so that noise in dim parts is no blob.
_DIM = 16
#: A soft shadow may take this much from the logarithm of every channel.
_SHADE = 0.1
#: Parts that are up to this share of the picture's longer side apart are one blob.
_JOINING = 1 / 48
#: A thing covers at least this share of the picture,
_LEAST_AREA = 1 / 500
#: and at most this share. More is a change of the light, or a camera that turns.
_MOST_AREA = 0.6
#: Across a thing's outline, the logarithm of the change steps by this much on average.
_LEAST_STEP = 0.1
#: The ground shows through a blob if the slopes inside it correlate by this much with the empty view's,
_SEE_THROUGH = 0.7
#: at this many pixels or more.
_LEAST_INSIDE = 12


class Blobs:
    """The blobs of a `picture` against the `empty` view in the same light, both (3, height, width)."""

    #: The (n, 4) boxes of the things, in the picture's pixels.
    things: np.ndarray
    #: Where the ghosts are, (height, width).
    ghosts: np.ndarray

    def __init__(self, picture: np.ndarray, empty: np.ndarray) -> None:
        self._shown = np.log(picture + np.float32(_DIM))
        self._empty = np.log(empty + np.float32(_DIM))
        is_different = _differs(self._shown, self._empty)
        if np.count_nonzero(is_different) < _LEAST_AREA / 2 * is_different.size:
            self.things = as_boxes([])
            self.ghosts = np.zeros_like(is_different)
            return

        joining = round(_JOINING / 2 * max(picture.shape))
        is_joined = ~_dilated(~_dilated(_without_specks(is_different), joining), joining)
        self._labels, self._count = ndimage.label(is_joined)
        shown_step, empty_step, change_step = self._outline_steps()
        is_ghost = empty_step > shown_step
        shares = self._sums(self._labels[is_joined]) / self._labels.size
        is_thing = (shares >= _LEAST_AREA) & (shares <= _MOST_AREA) & (change_step >= _LEAST_STEP)
        is_thing &= ~is_ghost & ~self._are_see_through()
        boxes = [(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(self._labels)]
        self.things = as_boxes(boxes)[is_thing]
        self.ghosts = np.isin(self._labels, 1 + np.flatnonzero(is_ghost))

    def _outline_steps(self) -> np.ndarray:
        """The mean step across each outline, (3, count): in the picture, the empty view and their ratio."""
        labels = self._labels.ravel()
        width = self._labels.shape[1]
        across = np.flatnonzero(labels[:-2] != labels[2:])
        across = across[across % width < width - 2]
        down = np.flatnonzero(labels[: -2 * width] != labels[2 * width :])
        before = np.concatenate([across, down])
        after = np.concatenate([across + 2, down + 2 * width])
        blobs = np.maximum(labels[before], labels[after])
        shown = _at(self._shown, before) - _at(self._shown, after)
        empty = _at(self._empty, before) - _at(self._empty, after)
        sums = [self._sums(blobs, np.abs(steps).mean(axis=0)) for steps in (shown, empty, shown - empty)]
        return sums / np.maximum(self._sums(blobs), 1)

    def _are_see_through(self) -> np.ndarray:
        """Which blobs show the ground's own pattern, only brighter or darker, (count,)."""
        is_outside = self._labels == 0
        is_outside[[0, -1]] = True
        is_outside[:, [0, -1]] = True
        places = np.flatnonzero(~_dilated(is_outside, 2))
        blobs = self._labels.ravel()[places]
        shown = _slopes(self._shown[1], places)
        empty = _slopes(self._empty[1], places)
        shared, own, grounds = (
            self._sums(blobs, (first * second).sum(axis=0))
            for first, second in ((shown, empty), (shown, shown), (empty, empty))
        )
        return (shared > _SEE_THROUGH * np.sqrt(own * grounds)) & (self._sums(blobs) >= _LEAST_INSIDE)

    def _sums(self, blobs: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """For each blob, the sum of the `values` that are labelled with it, or their number, (count,)."""
        return np.bincount(blobs, values, self._count + 1)[1:]


def _differs(shown: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """Where the logarithms of a picture are not those of the empty view, of a soft shadow, or of a shake.

    A shake moves the view by a pixel, so a pixel may have any level that the 3 × 3 round it have when empty.
    """
    _, height, width = shown.shape
    is_different = np.square(shown - empty).sum(axis=0) > _DISTANCE**2
    places = np.flatnonzero(is_different)
    rows, columns = np.divmod(places, width)
    offsets = np.array([[-1], [0], [1]])
    near = (rows + offsets).clip(0, height - 1)[:, None] * width + (columns + offsets).clip(0, width - 1)
    around = _at(empty, near.reshape(9, -1))
    levels = _at(shown, places)
    excess = levels - levels.clip(around.min(axis=1), around.max(axis=1))
    excess -= excess.mean(axis=0).clip(-_SHADE, 0)
    is_different.ravel()[places] = np.square(excess).sum(axis=0) > _DISTANCE**2
    return is_different


def _at(planes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The three channels at some flat `places`, (3, ...)."""
    return planes.reshape(3, -1).take(places, axis=1)


def _without_specks(mask: np.ndarray) -> np.ndarray:
    """The opening of a mask by a square of 2 × 2 pixels."""
    is_corner = mask[:-1, :-1] & mask[:-1, 1:] & mask[1:, :-1] & mask[1:, 1:]
    opened = np.zeros_like(mask)
    for part in opened[:-1, :-1], opened[:-1, 1:], opened[1:, :-1], opened[1:, 1:]:
        part |= is_corner
    return opened


def _dilated(mask: np.ndarray, radius: int) -> np.ndarray:
    """The dilation of a mask by a square. At these sizes, it takes a tenth of SciPy's time."""
    grown = mask.copy()
    for _ in range(radius):
        for view in grown, grown.T:
            view[1:] |= view[:-1]
            view[:-1] |= view[1:]
    return grown


def _slopes(plane: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The slopes across and down, (2, n), at n flat `places` that are not on a plane's border."""
    strides = np.array([[1], [plane.shape[1]]])
    return plane.take(places + strides) - plane.take(places - strides)
