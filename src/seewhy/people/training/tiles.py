"""One tile of a mosaic crop: a part of an example, randomly scaled, placed, mirrored and blurred."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.geometry import areas, longer_sides
from seewhy.people.training.batch import IGNORED, OVERSAMPLING, SHORTEST, UNSURE, WANTED
from seewhy.people.training.examples import Example

#: No picture is scaled until its shorter side is under this many pixels.
_SMALLEST_PICTURE = 64
#: Enlarged by more than this factor, a picture would show things that were too small to be labelled.
_MOST_ENLARGEMENT = 1.4
#: A box is learned only if its label says that this share of it is visible.
_LEAST_VISIBLE = 0.3
#: This share of it must also lie inside the tile.
_LEAST_IN_TILE = 0.35
#: A box with no more than this many pixels inside the tile is dropped.
_LEAST_AREA = 4
#: The standard deviation of the logarithm of a tile's horizontal stretch.
_STRETCH_SPREAD = 0.08
#: Where a camera's scale is known, this share of the tiles are near it.
_CAMERA_SCALE_SHARE = 0.85
#: The standard deviation of the logarithm of their scale.
_CAMERA_SCALE_SPREAD = 0.15
#: This share of the tiles are squashed, as a high camera foreshortens people.
_FROM_ABOVE_SHARE = 0.2
#: A squashed tile keeps at least this share of its height.
_LEAST_HEIGHT_KEPT = 0.6
#: In this share of the tiles, an edge cuts through the subject.
_CUT_OFF_SHARE = 0.12
#: It cuts off at most this share of the subject.
_MOST_CUT_OFF = 0.6
#: This share of the tiles are blurred.
_BLURRED_SHARE = 0.1


class LabelledPicture(NamedTuple):
    """A tile or a whole crop. The picture is oversampled, and the boxes are in the crop's own pixels."""

    picture: Image.Image
    boxes: np.ndarray  #: (b, 4) xyxy
    kinds: np.ndarray  #: (b,) WANTED, UNSURE and so on
    class_name: np.ndarray  #: (b,) the class of each WANTED box


def is_learnable(truth: Annotated) -> np.ndarray:
    """Return which of the labelled boxes (n,) are visible and large enough to be a tile's subject."""
    is_large_enough = longer_sides(truth.xyxy) * _MOST_ENLARGEMENT >= SHORTEST
    return (truth.visibility >= _LEAST_VISIBLE) & is_large_enough


def cut_tile(
    random: np.random.Generator,
    example: Example,
    subject: np.ndarray | None,
    room: tuple[int, int],
    camera_scale: float | None,
) -> LabelledPicture:
    """Cut a tile of at most `room` (width, height) out of an example.

    It shows the box `subject` (4,), or any part of the picture if that is None. Most tiles are scaled by
    about `camera_scale`, if there is one.
    """
    picture = example.picture
    scale = _choose_scale(random, picture, subject, room, camera_scale)
    scales = scale * np.exp(random.normal(0, (_STRETCH_SPREAD, 0)))  # across and down
    if camera_scale is None and random.random() < _FROM_ABOVE_SHARE:
        scales[1] *= random.uniform(_LEAST_HEIGHT_KEPT, 1)
    size = np.clip(np.multiply(picture.size, scales).astype(int), 1, room)

    # The tile shows the region of the picture that has this corner and extent.
    extent = np.minimum(size / scales, picture.size)
    corner = random.beta(2, 2, 2) * (picture.size - extent)
    if subject is not None:
        corner = _corner_showing(random, subject, extent).clip(0, picture.size - extent)
    region = (*corner, *np.minimum(corner + extent, picture.size))
    tile = picture.resize(tuple(size * OVERSAMPLING), Image.Resampling.BILINEAR, region, reducing_gap=1.5)
    boxes, kinds = _labels_in_tile(example.truth, corner, extent, size)

    if random.random() < 0.5:
        tile = ImageOps.mirror(tile)
        boxes[:, [0, 2]] = size[0] - boxes[:, [2, 0]]
    if random.random() < _BLURRED_SHARE:
        tile = tile.filter(ImageFilter.BoxBlur(random.uniform(0.2, 0.9) * OVERSAMPLING))
    is_inside = areas(boxes) > _LEAST_AREA
    class_name = np.concatenate([example.truth.class_name, example.truth.ignore_class])
    return LabelledPicture(tile, boxes[is_inside], kinds[is_inside], class_name[is_inside])


def _choose_scale(
    random: np.random.Generator,
    picture: Image.Image,
    subject: np.ndarray | None,
    room: tuple[int, int],
    camera_scale: float | None,
) -> float:
    """Draw a scale at which the subject is large enough to be learned, and about fits into the tile."""
    if camera_scale is not None and random.random() < _CAMERA_SCALE_SHARE:
        scale = camera_scale * math.exp(random.normal(0, _CAMERA_SCALE_SPREAD))
        if subject is None or longer_sides(subject) * scale <= max(room):
            return scale
    least = _SMALLEST_PICTURE / min(picture.size)
    if subject is None:
        most = 2.5 * max(room) / min(picture.size)
    else:
        subject_size = np.maximum(subject[2:] - subject[:2], 1)
        least = max(least, 1.2 * SHORTEST / subject_size.max())
        most = float((np.multiply(room, (1.3, 1.15)) / subject_size).min())  # it may overflow a little
    return _log_uniform(random, least, min(most, _MOST_ENLARGEMENT))


def _corner_showing(random: np.random.Generator, subject: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """Draw the top left corner (2,) of a region of size `extent` that shows the subject, or most of it."""
    top_left = subject[:2]
    bottom_right = subject[2:]
    subject_size = bottom_right - top_left
    spare = extent - subject_size
    corner = top_left - random.uniform(-0.03, 1.03, 2) * spare
    if spare[1] < 0:  # the subject is too tall, so keep the head
        corner[1] = top_left[1] - random.uniform(-0.03, 0.12) * extent[1]
    if random.random() < _CUT_OFF_SHARE:
        axis = random.integers(2)
        cut = random.uniform(0, _MOST_CUT_OFF) * subject_size
        cutting_start = top_left + cut
        cutting_end = bottom_right - cut - extent
        corner[axis] = random.choice([cutting_start, cutting_end])[axis]
    return corner


def _labels_in_tile(
    truth: Annotated, corner: np.ndarray, extent: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels and then the ignore regions as boxes (b, 4) clipped to a tile, and their kinds."""
    in_picture = np.concatenate([truth.xyxy, truth.ignore])
    whole = (in_picture - np.tile(corner, 2)) * np.tile(size / extent, 2)
    clipped = whole.clip(0, np.tile(size, 2))
    is_large_enough = (areas(clipped) >= _LEAST_IN_TILE * areas(whole)) & (longer_sides(clipped) >= SHORTEST)
    labelled = len(truth.xyxy)
    is_learned = (truth.visibility >= _LEAST_VISIBLE) & is_large_enough[:labelled]
    kinds = np.full(len(clipped), IGNORED)
    kinds[:labelled] = np.where(is_learned, WANTED, UNSURE)
    return clipped, kinds


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform. If `low` is above `high`, the result is `high`."""
    return math.exp(random.uniform(math.log(min(low, high)), math.log(high)))
