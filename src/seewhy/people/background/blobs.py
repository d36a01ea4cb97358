"""Sorting the patches in which a picture differs from the empty view into things and the rest.

A thing is solid, brings a sharp outline of its own, and hides what is behind it. A *ghost*, the place that
something has left, has its outline in the empty view. Light, shade and what crawls over the lens have a soft
outline, or leave the ground's pattern as it was. Rain and leaves are ragged.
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
#: At least this share of its pixels have only pixels round them that differ too.
_LEAST_SOLID = 0.15
#: Across its outline, the change steps by at least this share of its mean within the blob.
_LEAST_SHARPNESS = 0.38
#: The ground shows through a blob if the slopes inside it correlate by this much with the empty view's,
_SEE_THROUGH = 0.7
#: at this many pixels or more.
_LEAST_INSIDE = 12

#: Things are looked for again within the blobs of light or shade that cover this share of the picture.
_WIDE_LIGHT = 0.03
#: The light there is the median change of 9 × 9 pixels, which lie this share of the longer side apart.
_LIGHT_SPACING = 1 / 40


def things_and_ghosts(picture: np.ndarray, empty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compare a picture with the `empty` view in the same overall light, both (3, height, width).

    Returns the (n, 4) boxes of the things in it, and a mask (height, width) of the ghosts.
    """
    shown = np.log(picture + np.float32(_DIM))
    ground = np.log(empty + np.float32(_DIM))
    is_different = _differs(shown, ground)
    if np.count_nonzero(is_different) < _LEAST_AREA / 2 * is_different.size:
        return as_boxes([]), np.zeros_like(is_different)

    blobs = _Blobs(shown, ground, is_different)
    things = blobs.boxes(blobs.is_thing)
    is_wide_light = blobs.is_light & (blobs.shares >= _WIDE_LIGHT)
    if is_wide_light.any():
        ground += _local_light(shown - ground)
        within = _Blobs(shown, ground, _differs(shown, ground) & blobs.mask(is_wide_light))
        things = np.concatenate([things, within.boxes(within.is_thing)])
    return things, blobs.mask(blobs.is_ghost)


class _Blobs:
    """The blobs of a mask of where the logarithms of a picture and of the ground differ.

    Its public arrays have a value for each blob.
    """

    def __init__(self, shown: np.ndarray, ground: np.ndarray, is_different: np.ndarray) -> None:
        self._shown = shown
        self._ground = ground
        is_kept = _without_specks(is_different)
        joining = round(_JOINING / 2 * max(is_kept.shape))
        self._labels, self._count = ndimage.label(_eroded(_dilated(is_kept, joining), joining))
        places = np.flatnonzero(self._labels)
        blobs = self._labels.take(places)
        pixels = self._sums(blobs)
        change = self._sums(blobs, np.abs(_at(shown, places) - _at(ground, places)).mean(axis=0)) / pixels
        shown_step, ground_step, change_step = self._outline_steps()
        is_solid = self._sums(self._labels[_eroded(is_kept, 1)]) >= _LEAST_SOLID * pixels

        self.shares = pixels / is_kept.size
        self.is_light = (change_step < _LEAST_SHARPNESS * change) | self._are_see_through()
        self.is_ghost = (ground_step > shown_step) & ~self.is_light
        has_size = (self.shares >= _LEAST_AREA) & (self.shares <= _MOST_AREA)
        self.is_thing = has_size & is_solid & ~self.is_ghost & ~self.is_light

    def boxes(self, is_chosen: np.ndarray) -> np.ndarray:
        """The (n, 4) boxes of some blobs."""
        return boxes_of(self._labels)[is_chosen]

    def mask(self, is_chosen: np.ndarray) -> np.ndarray:
        """Where some blobs are, (height, width)."""
        return np.append(False, is_chosen).take(self._labels)

    def _outline_steps(self) -> np.ndarray:
        """The mean step across each outline, (3, count): in the picture, the ground, and their difference."""
        labels = self._labels.ravel()
        width = self._labels.shape[1]
        across = np.flatnonzero(labels[:-2] != labels[2:])
        across = across[across % width < width - 2]
        down = np.flatnonzero(labels[: -2 * width] != labels[2 * width :])
        before = np.concatenate([across, down])
        after = np.concatenate([across + 2, down + 2 * width])
        blobs = np.maximum(labels[before], labels[after])
        shown = _at(self._shown, before) - _at(self._shown, after)
        ground = _at(self._ground, before) - _at(self._ground, after)
        sums = [self._sums(blobs, np.abs(steps).mean(axis=0)) for steps in (shown, ground, shown - ground)]
        return sums / np.maximum(self._sums(blobs), 1)

    def _are_see_through(self) -> np.ndarray:
        """Which blobs show the ground's own pattern, only brighter or darker."""
        is_inside = self._labels > 0
        is_inside[[0, -1]] = False
        is_inside[:, [0, -1]] = False
        places = np.flatnonzero(_eroded(is_inside, 2))
        blobs = self._labels.take(places)
        shown = _slopes(self._shown[1], places)
        ground = _slopes(self._ground[1], places)
        shared, own, grounds = (
            self._sums(blobs, (first * second).sum(axis=0))
            for first, second in ((shown, ground), (shown, shown), (ground, ground))
        )
        return (shared > _SEE_THROUGH * np.sqrt(own * grounds)) & (self._sums(blobs) >= _LEAST_INSIDE)

    def _sums(self, blobs: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """For each blob, the sum of the `values` that are labelled with it, or else their number."""
        return np.bincount(blobs, values, self._count + 1)[1:]


def boxes_of(labels: np.ndarray) -> np.ndarray:
    """The (n, 4) boxes of the blobs that are numbered from 1 in a picture."""
    return as_boxes([(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(labels)])


def _differs(shown: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """Where the logarithms of a picture are not those of the ground, of a soft shadow, or of a shake.

    A shake moves the view by a pixel, so a pixel may have any level that the 3 × 3 round it have when empty.
    """
    _, height, width = shown.shape
    is_different = np.square(shown - ground).sum(axis=0) > _DISTANCE**2
    places = np.flatnonzero(is_different)
    rows, columns = np.divmod(places, width)
    offsets = np.array([[-1], [0], [1]])
    near = (rows + offsets).clip(0, height - 1)[:, None] * width + (columns + offsets).clip(0, width - 1)
    around = _at(ground, near.reshape(9, len(places)))
    levels = _at(shown, places)
    excess = levels - levels.clip(around.min(axis=1), around.max(axis=1))
    excess -= excess.mean(axis=0).clip(-_SHADE, 0)
    is_different.put(places, np.square(excess).sum(axis=0) > _DISTANCE**2)
    return is_different


def _local_light(change: np.ndarray) -> np.ndarray:
    """The part of a change (3, height, width) that is as broad as light is, in the same shape."""
    spacing = max(1, round(_LIGHT_SPACING * max(change.shape)))
    coarse = ndimage.median_filter(change[:, ::spacing, ::spacing], (1, 9, 9), mode="nearest")
    fine = coarse.repeat(spacing, axis=1).repeat(spacing, axis=2)
    return fine[:, : change.shape[1], : change.shape[2]]


def _at(planes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The three channels at some flat `places`, (3, ...)."""
    return planes.reshape(3, -1).take(places, axis=1)


def _slopes(plane: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The slopes across and down, (2, n), at n flat `places` that are not on a plane's border."""
    strides = np.array([[1], [plane.shape[1]]])
    return plane.take(places + strides) - plane.take(places - strides)


def _without_specks(mask: np.ndarray) -> np.ndarray:
    """The opening of a mask by a square of 2 × 2 pixels."""
    is_corner = mask[:-1, :-1] & mask[:-1, 1:] & mask[1:, :-1] & mask[1:, 1:]
    opened = np.zeros_like(mask)
    for part in opened[:-1, :-1], opened[:-1, 1:], opened[1:, :-1], opened[1:, 1:]:
        part |= is_corner
    return opened


def _dilated(mask: np.ndarray, radius: int) -> np.ndarray:
    """The dilation of a mask by a square. SciPy's filters take several times as long at these sizes."""
    grown = mask.copy()
    for _ in range(radius):
        for view in grown, grown.T:
            view[1:] |= view[:-1]
            view[:-1] |= view[1:]
    return grown


def _eroded(mask: np.ndarray, radius: int) -> np.ndarray:
    return ~_dilated(~mask, radius)
