"""Boxes round whatever differs from a camera's background, found with no weights at all."""

import numpy as np
from scipy import ndimage

from seewhy.boxes.geometry import as_boxes
from seewhy.media.frames import Frame
from seewhy.people.background.model import Background, as_planes, box_mask

#: Movers are found in a picture whose longer side has this many pixels.
_SIDE = 192
#: A pixel is of a mover if the logarithms of its channels are this far from the background's.
_DISTANCE = 0.25
#: This many levels are added to both first, so that noise in dim parts is no mover.
_DIM = 16
#: A shadow may take this much from the logarithm of every channel.
_SHADE = 0.1
#: Parts that are up to this many pixels apart are one mover.
_JOINING = 4
#: A mover covers at least this share of the picture.
_LEAST_AREA = 1 / 500


def small_planes(frame: Frame) -> np.ndarray:
    """A frame at the size at which movement is looked for, as (3, height, width)."""
    width, height = (np.multiply(frame.size, _SIDE) / max(frame.size)).round().clip(1).astype(int).tolist()
    return as_planes(frame.resized(width, height))


def boxes_round(blobs: np.ndarray, frame: Frame) -> np.ndarray:
    """The (n, 4) boxes of the blobs that are numbered from 1 in a small picture, in a frame's pixels."""
    boxes = as_boxes([(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(blobs)])
    return boxes * np.tile(np.divide(frame.size, blobs.shape[::-1]), 2)


class Movers:
    """Finds the things that have come into one video's view, frame by frame."""

    def __init__(self) -> None:
        self._background: Background | None = None

    def find(self, frame: Frame, known: np.ndarray) -> np.ndarray:
        """The (n, 4) boxes of the movers in the next frame, in its stored pixels.

        What lies in the `known` boxes (m, 4) never becomes background, however long it keeps still.
        """
        picture = small_planes(frame)
        is_covered = box_mask(known, frame.size, picture.shape[1:])
        if self._background is None or self._background.shape != picture.shape:
            self._background = Background(picture, frame.time, is_covered)
        self._background.learn(picture, frame.time, is_covered)

        empty = self._background.lit_as(picture)
        is_different = _differs(picture, empty)
        if is_different.mean() < _LEAST_AREA / 2:
            return as_boxes([])
        without_specks = ndimage.grey_opening(is_different, size=2)
        blobs, count = ndimage.label(ndimage.grey_closing(without_specks, size=_JOINING + 1))

        is_ghost = _are_ghosts(blobs, count, picture, empty)
        self._background.take(picture, np.append(False, is_ghost)[blobs])
        areas = np.bincount(blobs.ravel(), minlength=count + 1)[1:]
        return boxes_round(blobs, frame)[~is_ghost & (areas >= _LEAST_AREA * blobs.size)]


def _differs(picture: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """Where a picture shows something other than the `empty` view, a soft shadow, or leaves that sway."""
    darkest = _in_neighbourhood(np.minimum, empty)
    brightest = _in_neighbourhood(np.maximum, empty)
    levels = picture.astype(np.float32)
    log_ratios = np.log((levels + _DIM) / (levels.clip(darkest, brightest) + _DIM))
    log_ratios -= log_ratios.mean(axis=0).clip(-_SHADE, 0)
    return (log_ratios**2).sum(axis=0) > _DISTANCE**2


def _in_neighbourhood(extreme: np.ufunc, levels: np.ndarray) -> np.ndarray:
    """The least or the greatest of each 3 × 3 pixels of each channel."""
    padded = np.pad(levels, ((0, 0), (1, 1), (1, 1)), "edge")
    rows = extreme(extreme(padded[:, :-2], padded[:, 1:-1]), padded[:, 2:])
    return extreme(extreme(rows[..., :-2], rows[..., 1:-1]), rows[..., 2:])


def _are_ghosts(blobs: np.ndarray, count: int, picture: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """Which blobs are only where something was, (count,): their outline is in the `empty` view."""
    sharper_in_empty = np.zeros(count + 1)
    for first, second in (np.s_[..., :-2], np.s_[..., 2:]), (np.s_[..., :-2, :], np.s_[..., 2:, :]):
        is_outline = blobs[first] != blobs[second]
        blob = np.maximum(blobs[first], blobs[second])[is_outline]
        for sign, levels in (1, empty), (-1, picture):
            steps = levels[first][:, is_outline].astype(np.float32) - levels[second][:, is_outline]
            sharper_in_empty += sign * np.bincount(blob, np.abs(steps).sum(axis=0), count + 1)
    return sharper_in_empty[1:] > 0
