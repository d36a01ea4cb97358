"""The first stage: run the proposer over an image pyramid, tile by tile, and merge its boxes.

A *pass* is one level of the pyramid. Each is responsible for boxes within a range of sizes.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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
#: Tiles are run together up to this many pixels in all.
_BATCH_PIXELS = 256 * 256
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


class _Tile(NamedTuple):
    """A part of one pass over one picture, which the network sees at once."""

    number: int  #: of the picture
    picture: Image.Image
    level: PyramidLevel
    across: _Span
    down: _Span
    to_picture: tuple[float, float]  #: the width and the height of one of its pixels, in the picture's

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height."""
        return self.across.stop - self.across.start, self.down.stop - self.down.start

    @property
    def padded_size(self) -> tuple[int, int]:
        """The same, grown until the largest stride divides them."""
        width, height = self.size
        return width + -width % STRIDES[-1], height + -height % STRIDES[-1]

    def pixels(self) -> np.ndarray:
        """Cut it out of the picture, as uint8 (height, width, 3)."""
        x, y = self.to_picture
        right = min(self.across.stop * x, self.picture.width)
        bottom = min(self.down.stop * y, self.picture.height)
        source = (self.across.start * x, self.down.start * y, right, bottom)
        return np.asarray(self.picture.resize(self.size, Image.Resampling.BILINEAR, source, reducing_gap=2.0))


def propose(
    session: Session, shape: Architecture, pictures: Sequence[tuple[Image.Image, float]], floor: float
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each picture and its `min_height`, return the cells whose best logit is above `floor`.

    They come as boxes (n, 4) and logits (n, classes). `session` runs the graph of the proposer of `shape`.
    """
    tiles = [
        tile
        for number, (picture, min_height) in enumerate(pictures)
        for tile in _tiles(number, picture, pyramid(shape, picture.size, min_height))
    ]
    found = [_scan(session, shape, batch, floor) for batch in _batches(tiles)]
    numbers, boxes, logits = map(np.concatenate, zip(*found, strict=True))
    return [(boxes[numbers == number], logits[numbers == number]) for number in range(len(pictures))]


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


def _tiles(number: int, picture: Image.Image, levels: Iterable[PyramidLevel]) -> Iterator[_Tile]:
    for level in levels:
        width = max(1, round(picture.width * level.scale))
        height = max(1, round(picture.height * level.scale))
        for across, down in product(_spans(width), _spans(height)):
            yield _Tile(
                number, picture, level, across, down, (picture.width / width, picture.height / height)
            )


def _batches(tiles: Iterable[_Tile]) -> Iterator[list[_Tile]]:
    """Group small tiles of one padded size, so that the weights are fetched from memory once for them all."""
    by_size = defaultdict(list)
    for tile in tiles:
        by_size[tile.padded_size].append(tile)
    for (width, height), alike in by_size.items():
        count = max(1, _BATCH_PIXELS // (width * height))
        for start in range(0, len(alike), count):
            yield alike[start : start + count]


def _scan(
    session: Session, shape: Architecture, tiles: Sequence[_Tile], floor: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Run a batch of tiles. Returns each box's picture (n,), its place in that (n, 4), and its logits."""
    width, height = tiles[0].padded_size
    pixels = np.zeros((len(tiles), height, width, 3), np.uint8)
    for padded, tile in zip(pixels, tiles, strict=True):
        padded[: tile.size[1], : tile.size[0]] = tile.pixels()
    tile_of, centres, strides, outputs = _cells_above(session.run(None, {"pixels": pixels}), floor)

    spans = np.array([(tile.across, tile.down) for tile in tiles])[tile_of]  # (n, 2, 4)
    starts, _, own_starts, own_stops = spans.transpose(2, 0, 1)
    centres += starts
    is_own = ((centres >= own_starts) & (centres < own_stops)).all(axis=1)

    to_picture = np.array([tile.to_picture * 2 for tile in tiles])[tile_of]
    limits = np.array([tile.picture.size * 2 for tile in tiles])[tile_of]
    boxes = (_decode(outputs[:, -4:], centres, strides, shape.prior) * to_picture).clip(0, limits)
    _, shortest, tallest = np.array([tile.level for tile in tiles])[tile_of].T
    sizes = shape.sizes(boxes)
    is_kept = is_own & (sizes >= shortest) & (sizes <= tallest) & (areas(boxes) > 0)
    numbers = np.array([tile.number for tile in tiles])[tile_of]
    return numbers[is_kept], boxes[is_kept], outputs[is_kept, :-4]


def _cells_above(maps: Sequence[np.ndarray], floor: float) -> tuple[np.ndarray, ...]:
    """Find the cells whose best logit is above `floor`, in each stride's maps (tiles, channels, h, w).

    Returns their tiles (n,), their centres in those (n, 2), their strides (n, 1) and their channels (n, c).
    """
    cells = []
    for stride, cell_maps in zip(STRIDES, maps, strict=True):
        tiles, rows, columns = np.nonzero(cell_maps[:, :-4].max(axis=1) > floor)
        centres = (np.column_stack([columns, rows]) + 0.5) * stride
        cells.append((tiles, centres, np.full((len(tiles), 1), stride), cell_maps[tiles, :, rows, columns]))
    return tuple(map(np.concatenate, zip(*cells, strict=True)))


def _decode(
    outputs: np.ndarray, cell_centres: np.ndarray, strides: np.ndarray, prior: tuple[float, float]
) -> np.ndarray:
    """Turn cells' outputs (n, 4), which are (dx, dy, log width, log height), into `xyxy`."""
    centres = cell_centres + outputs[:, :2] * strides
    half_sizes = np.exp(outputs[:, 2:].clip(-MAX_LOG_SIZE, MAX_LOG_SIZE)) * prior * (strides / 2)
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
