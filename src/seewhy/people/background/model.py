"""The background model: what each place of a camera's picture shows when nothing is there.

`movers.py` keeps the one of a running camera. `scene.py` learns a larger one, as the picture of a report.
"""

import numpy as np

from seewhy.boxes.geometry import grown, heights
from seewhy.people.marks import Size

#: A pixel has changed if it differs by more than this many levels.
_CHANGE = 12
#: This much round a box is no background, in its heights, since a shadow may lie there.
_SHADOW = 0.15
#: What has kept still for this many seconds, with no box on it, has become background.
_STILL_SECONDS = 10
#: Elsewhere the background moves towards each picture by this many levels a second, as a running median does,
_DRIFT = 2
#: but by no more than this many for one picture.
_MOST_DRIFT = 2
#: If this share of a picture differs from the background, the camera has moved or the lamps have changed.
_ALL_CHANGED = 0.5
#: The light, and that share, are measured at one pixel in this many each way.
_SAMPLING = 6
#: This many levels are added before two are divided, since the ratio of two dark ones is noise.
_DARK = 8


def differ(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Where two pictures of one shape, with levels from 0 to 255, differ by more than noise."""
    return np.maximum(before, after) - np.minimum(before, after) > _CHANGE


def box_mask(xyxy: np.ndarray, size: Size, shape: tuple[int, ...]) -> np.ndarray:
    """Where (n, 4) boxes in a frame of `size`, with their shadows, lie in a picture of (height, width)."""
    with_shadows = grown(xyxy, _SHADOW * heights(xyxy)[:, None])
    boxes = with_shadows * np.tile(np.divide(shape[::-1], size), 2)
    is_covered = np.zeros(shape, bool)
    for left, top, right, bottom in boxes.clip(0, max(shape)).round().astype(int).tolist():
        is_covered[top:bottom, left:right] = True
    return is_covered


def as_planes(pixels: np.ndarray) -> np.ndarray:
    """An RGB picture as a `Background` takes it: (3, height, width)."""
    return np.ascontiguousarray(pixels.transpose(2, 0, 1))


class Background:
    """Learns a view from its pictures, where no box is. It begins as the `first`, which is taken at `time`.

    Pictures are uint8 (channels, height, width), of any one shape. Masks are (height, width), and
    `is_covered` is where the boxes are.
    """

    def __init__(self, first: np.ndarray, time: float, is_covered: np.ndarray) -> None:
        self._time = time
        self._begin(first, time, is_covered)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of its pictures."""
        return self._levels.shape

    @property
    def levels(self) -> np.ndarray:
        """The empty view, as float32. Where a box has always been, it shows what was in the box."""
        return self._levels

    def changes(self, picture: np.ndarray) -> np.ndarray:
        """Where a picture differs from what was last learned of each place, be that background or not."""
        return np.logical_or.reduce(differ(picture, self._latest))

    def lit_as(self, picture: np.ndarray) -> np.ndarray:
        """The empty view, made as bright in each channel as most of a picture is."""
        sample = np.s_[:, ::_SAMPLING, ::_SAMPLING]
        ratios = (picture[sample] + np.float32(_DARK)) / (self._levels[sample] + _DARK)
        ratios = ratios.reshape(len(ratios), -1)
        middle = ratios.shape[1] // 2
        gains = np.partition(ratios, middle)[:, middle, None, None]
        return self._levels * gains + _DARK * (gains - 1)

    def foreground(self, picture: np.ndarray) -> np.ndarray:
        """Where a picture differs from the empty view, other than by its overall light."""
        return np.logical_or.reduce(differ(picture, self.lit_as(picture)))

    def learn(self, picture: np.ndarray, time: float, is_covered: np.ndarray) -> bool:
        """Take in the next picture. Returns False if it is so unlike the view that the model began anew."""
        sample = np.s_[..., ::_SAMPLING, ::_SAMPLING]
        is_unlike = differ(picture[sample], self._levels[sample]).any(axis=0) & ~is_covered[sample]
        if is_unlike.mean() > _ALL_CHANGED and (self.foreground(picture) & ~is_covered).mean() > _ALL_CHANGED:
            self._begin(picture, time, is_covered)
            return False

        has_changed = self.changes(picture)
        np.copyto(self._latest, picture, where=has_changed)
        self._still_since[has_changed | is_covered] = time
        drift = np.float32(min(_DRIFT * (time - self._time), _MOST_DRIFT))
        self._levels += (picture - self._levels).clip(-drift, drift) * ~is_covered
        self._time = time
        self.take(picture, ~is_covered & (self._is_unseen | (self._still_since <= time - _STILL_SECONDS)))
        return True

    def take(self, picture: np.ndarray, is_background: np.ndarray) -> None:
        """Take some places of a picture for background at once."""
        if is_background.any():
            np.copyto(self._levels, picture, where=is_background)
            self._is_unseen &= ~is_background

    def _begin(self, picture: np.ndarray, time: float, is_covered: np.ndarray) -> None:
        self._levels = picture.astype(np.float32)
        self._is_unseen = is_covered.copy()  # the places where a box has always been
        self._latest = picture.copy()  # what each place showed when it was last seen to change
        self._still_since = np.full(is_covered.shape, float(time))
        self._time = time
