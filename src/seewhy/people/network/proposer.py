"""The first stage: run the proposer over an image pyramid, tile by tile, and merge its boxes.

A *pass* is one level of the pyramid. Each is responsible for boxes within a range of sizes.
"""

import math
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import areas, duplicates
from seewhy.people.detectors.base import HEIGHT_SLACK
from seewhy.people.network.architecture import STRIDES, TALLEST, Architecture
from seewhy.runtime.errors import log
from seewhy.runtime.inference import Session

#: Each pass sees the picture this many times smaller than the one before.
_PASS_RATIO = 3
#: A pass finds boxes up to this multiple of `TALLEST`.
_REACH = 1.1
#: The next pass takes over from this share of `TALLEST`, so that the two overlap.
_TAKE_OVER = 0.8
#: A pass is cut into tiles of at most this many pixels a side, which bounds the memory.
_TILE = 1088
#: A tile reaches this many pixels beyond the area that it owns: more than half of the largest box.
_TILE_MARGIN = 144
#: The logarithm of a box's size, relative to the prior's, is clipped to ± this.
MAX_LOG_SIZE = 4.0
#: Box voting: the boxes that overlap a kept one by this IoU are averaged into it.
VOTING_IOU = 0.65
#: A picture keeps at most this many merged boxes.
_MOST_BOXES = 10_000


class PyramidLevel(NamedTuple):
    """One pass: its scale, and the sizes of the boxes that it finds, in the picture's own pixels."""

    scale: float
    shortest: float
    tallest: float


class _Span(NamedTuple):
    """A tile along one axis, in the pass's pixels. Tiles overlap, but each cell is owned by just one."""

    start: int
    stop: int
    own_start: float
    own_stop: float

    def owns(self, positions: np.ndarray) -> np.ndarray:
        """Return which of the positions lie in the tile's own range."""
        return (positions >= self.own_start) & (positions < self.own_stop)


def propose(
    session: Session, shape: Architecture, picture: Image.Image, min_height: float, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the box (n, 4) and logits (n, classes) of every cell whose best logit is above `floor`.

    `session` runs the graph of the proposer of `shape`.
    """
    limits = np.tile(picture.size, 2)
    all_boxes = [np.empty((0, 4))]
    all_logits = [np.empty((0, len(shape.classes)), np.float32)]
    for level in pyramid(shape, picture.size, min_height):
        for boxes, logits in _scan(session, shape, picture, level.scale, floor):
            boxes = boxes.clip(0, limits)
            sizes = shape.sizes(boxes)
            is_kept = (sizes >= level.shortest) & (sizes <= level.tallest) & (areas(boxes) > 0)
            all_boxes.append(boxes[is_kept])
            all_logits.append(logits[is_kept])
    return np.concatenate(all_boxes), np.concatenate(all_logits)


def pyramid(shape: Architecture, size: tuple[int, int], min_height: float) -> Iterator[PyramidLevel]:
    """Yield the passes that find boxes from `min_height` up in a picture of this width and height."""
    largest = float(shape.sizes(np.array([0, 0, *size])))
    return passes(largest, shape.shortest / min_height, min_height * HEIGHT_SLACK)


def passes(largest: float, scale: float, shortest: float) -> Iterator[PyramidLevel]:
    """Yield the passes for sizes from `shortest` to `largest`, given the first's `scale`."""
    while largest * scale > _REACH * TALLEST:
        yield PyramidLevel(scale, shortest, _REACH * TALLEST / scale)
        shortest = _TAKE_OVER * TALLEST / scale
        scale /= _PASS_RATIO
    yield PyramidLevel(scale, shortest, math.inf)


def merge(boxes: np.ndarray, logits: np.ndarray, nms_iou: float) -> tuple[np.ndarray, np.ndarray]:
    """Suppress duplicates, and replace each box that stays by the mean of its voters, weighted by score.

    Returns the merged boxes (m, 4), best first, and the index (m,) of the best box of each.
    """
    groups = islice(duplicates(boxes, logits, nms_iou), _MOST_BOXES + 1)
    all_voters = [group[overlaps >= VOTING_IOU] for group, overlaps in groups]
    if len(all_voters) > _MOST_BOXES:
        log.warning("a picture has over %d candidates, and only the best are kept; cut it up", _MOST_BOXES)
        all_voters.pop()
    scores = 1 / (1 + np.exp(-logits.clip(min=-50)))
    merged = [scores[voters] @ boxes[voters] / scores[voters].sum() for voters in all_voters]
    best = [voters[0] for voters in all_voters]
    return np.array(merged, np.float32).reshape(-1, 4), np.array(best, int)


def _scan(
    session: Session, shape: Architecture, picture: Image.Image, scale: float, floor: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the boxes and logits of one pass, for each tile and stride, in the picture's own pixels."""
    width = max(1, round(picture.width * scale))
    height = max(1, round(picture.height * scale))
    to_picture = np.tile([picture.width / width, picture.height / height], 2)
    for across, down in product(_spans(width), _spans(height)):
        in_pass = (across.start, down.start, across.stop, down.stop)
        source = np.minimum(in_pass * to_picture, np.tile(picture.size, 2))
        size = (across.stop - across.start, down.stop - down.start)
        tile = picture.resize(size, Image.Resampling.BILINEAR, tuple(source), reducing_gap=2.0)
        maps = session.run(None, {"pixels": _padded(tile)})
        for stride, (cell_map,) in zip(STRIDES, maps, strict=True):
            logit_maps = cell_map[:-4]
            rows, columns = np.nonzero(logit_maps.max(axis=0) > floor)
            if len(rows) == 0:  # as in most maps of a small crop
                continue
            x = (columns + 0.5) * stride + across.start
            y = (rows + 0.5) * stride + down.start
            boxes = _decode(cell_map[-4:, rows, columns].T, np.stack([x, y], axis=1), stride, shape.prior)
            is_own = across.owns(x) & down.owns(y)
            yield (boxes * to_picture)[is_own], logit_maps[:, rows, columns].T[is_own]


def _decode(
    outputs: np.ndarray, cell_centres: np.ndarray, stride: int, prior: tuple[float, float]
) -> np.ndarray:
    """Turn cells' outputs (n, 4), which are (dx, dy, log width, log height), into `xyxy`."""
    centres = cell_centres + outputs[:, :2] * stride
    half_sizes = np.exp(outputs[:, 2:].clip(-MAX_LOG_SIZE, MAX_LOG_SIZE)) * prior * (stride / 2)
    return np.hstack([centres - half_sizes, centres + half_sizes])


def _spans(length: int) -> list[_Span]:
    """Cut an axis of `length` pixels into the fewest tiles, all of a size, since that needs least memory."""
    inner = max(1, length - 2 * _TILE_MARGIN)
    count = math.ceil(inner / (_TILE - 2 * _TILE_MARGIN))
    step = math.ceil(inner / count)
    starts = range(0, inner, step)
    borders = [-math.inf, *(start + _TILE_MARGIN for start in starts[1:]), math.inf]
    return [
        _Span(start, min(start + step + 2 * _TILE_MARGIN, length), borders[index], borders[index + 1])
        for index, start in enumerate(starts)
    ]


def _padded(tile: Image.Image) -> np.ndarray:
    """Return a tile as uint8 (1, h, w, 3), padded with black until the largest stride divides its sides."""
    stride = STRIDES[-1]
    height = math.ceil(tile.height / stride) * stride
    width = math.ceil(tile.width / stride) * stride
    pixels = np.zeros((1, height, width, 3), np.uint8)
    pixels[0, : tile.height, : tile.width] = np.asarray(tile)
    return pixels
