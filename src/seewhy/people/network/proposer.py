"""The first stage: run the proposer over a picture at every scale that it needs, and merge its boxes."""

import math
from collections.abc import Iterator
from itertools import islice, product

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import duplicates, heights
from seewhy.people.detectors.base import HEIGHT_SLACK
from seewhy.people.network.architecture import PRIOR, STRIDES, TALLEST
from seewhy.runtime.errors import log
from seewhy.runtime.inference import Session

#: Each pass sees the picture this much smaller than the one before, for the people too tall for that one.
_PASS_RATIO = 3
#: A pass answers for people up to the second share of `TALLEST`, and the next takes over at the first.
_TAKE_OVER, _REACH = 0.8, 1.1
#: A larger pass is cut into tiles, which bounds the memory. They overlap by more than a person.
_TILE, _TILE_MARGIN = 1088, 144
#: Boxes that overlap a kept one by this IoU have a say in where it lies.
VOTERS = 0.65
_MOST_BOXES = 10_000


def propose(
    network: Session, picture: Image.Image, min_height: float, scale: float, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """The box (n, 4) and logit (n,) of every cell above `floor`. The first pass is at `scale`."""
    all_boxes = [np.empty((0, 4))]
    all_logits = [np.empty(0, np.float32)]
    for pass_scale, shortest, tallest in passes(picture.height, scale, min_height * HEIGHT_SLACK):
        for boxes, logits in _scan(network, picture, pass_scale, floor):
            boxes = boxes.clip(0, picture.size * 2)
            keep = (heights(boxes) >= shortest) & (heights(boxes) <= tallest) & (boxes[:, 2] > boxes[:, 0])
            all_boxes.append(boxes[keep])
            all_logits.append(logits[keep])
    return np.concatenate(all_boxes), np.concatenate(all_logits)


def passes(height: int, scale: float, shortest: float) -> Iterator[tuple[float, float, float]]:
    """Each pass's scale, and the heights in the picture's own pixels that it answers for. They overlap."""
    while height * scale > _REACH * TALLEST:
        yield scale, shortest, _REACH * TALLEST / scale
        scale, shortest = scale / _PASS_RATIO, _TAKE_OVER * TALLEST / scale
    yield scale, shortest, math.inf


def merge(boxes: np.ndarray, logits: np.ndarray, same_person: float) -> tuple[np.ndarray, np.ndarray]:
    """One box for each person, as the weighted mean of those much like the best, and the best's index."""
    groups = [
        group[overlap >= VOTERS]
        for group, overlap in islice(duplicates(boxes, logits, same_person), _MOST_BOXES + 1)
    ]
    if len(groups) > _MOST_BOXES:
        log.warning("a picture has over %d candidates, and only the best are kept; cut it up", _MOST_BOXES)
        groups.pop()
    weights = 1 / (1 + np.exp(-logits.clip(min=-50)))
    merged = [weights[group] @ boxes[group] / weights[group].sum() for group in groups]
    return np.array(merged, np.float32).reshape(-1, 4), np.array([group[0] for group in groups], int)


def _scan(
    network: Session, picture: Image.Image, scale: float, floor: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The boxes of each tile of one pass, in the picture's own pixels."""
    width, height = (max(1, round(side * scale)) for side in picture.size)
    unscale = np.array([picture.width / width, picture.height / height] * 2)
    for (left, right, *own_x), (top, bottom, *own_y) in product(_spans(width), _spans(height)):
        source = np.minimum((left, top, right, bottom) * unscale, picture.size * 2)
        tile = picture.resize((right - left, bottom - top), Image.Resampling.BILINEAR, tuple(source), 2.0)
        pixels = np.zeros((1, _padded(tile.height), _padded(tile.width), 3), np.uint8)
        pixels[0, : tile.height, : tile.width] = np.asarray(tile)
        for stride, (values,) in zip(STRIDES, network.run(None, {"pixels": pixels}), strict=True):
            rows, columns = np.nonzero(values[0] > floor)
            if not len(rows):  # as in most maps of a small crop
                continue
            x = (columns + 0.5) * stride + left
            y = (rows + 0.5) * stride + top
            own = (x >= own_x[0]) & (x < own_x[1]) & (y >= own_y[0]) & (y < own_y[1])
            cells = values[:, rows, columns].T
            centres = np.stack([x, y], axis=1) + cells[:, 1:3] * stride
            halves = np.exp(cells[:, 3:].clip(-4, 4)) * PRIOR * (stride / 2)
            yield (np.hstack([centres - halves, centres + halves]) * unscale)[own], cells[own, 0]


def _spans(length: int) -> list[tuple[int, int, float, float]]:
    """Along one axis: where each tile starts and stops, and the stretch for which it alone answers."""
    inner = max(1, length - 2 * _TILE_MARGIN)
    step = math.ceil(inner / math.ceil(inner / (_TILE - 2 * _TILE_MARGIN)))  # equal tiles need least memory
    starts = range(0, inner, step)
    size = step + 2 * _TILE_MARGIN
    borders = [-math.inf, *(start + _TILE_MARGIN for start in starts[1:]), math.inf]
    return [(start, min(start + size, length), borders[i], borders[i + 1]) for i, start in enumerate(starts)]


def _padded(side: int) -> int:
    return math.ceil(side / STRIDES[-1]) * STRIDES[-1]
