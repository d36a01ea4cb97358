"""From a word's heat map to a box round each instance.

A heat map is coarse. It is hottest on a thing's most telling part, it spills past the thing's edge, and
neighbours melt together in it. So:

1. The heat is spread to the patches whose descriptors are like the hot ones. That fills the whole thing.
2. It is weighted by how typical each pixel's colour is of the hot pixels. That sharpens the edge.
3. The hot area is cut at every neck.
4. Pieces are joined again unless they are alike and have a gap between them. The parts of one thing differ
   and make a compact whole, whereas two things repeat each other's parts.

The constants were chosen on the training parts of the sets that docs/figures-people.md names.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial import ConvexHull
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from seewhy.words.tagging.heat import relative_heat
from seewhy.words.vectors import unit

# Cells along the side of a patch.
_CELLS = 6
# The heat from which a patch is an example of the thing.
_EXAMPLE_HEAT = 0.6
# The share of the heat that comes from a patch's similarity to those examples.
_SPREAD = 0.5
# The heat from which a cell's colour is an example of the thing's.
_COLOUR_EXAMPLE_HEAT = 0.5
# Red, green and blue are each counted in this many ranges.
_COLOUR_RANGES = 8
# Cells: a colour is taken to have so many cold cells more, so that a rare one is not typical by chance.
_COLOUR_PRIOR = 3
# The share of the heat that a cell of an untypical colour loses.
_COLOUR_SHARE = 0.7
# The blur of the sharpened heat, in cells.
_BLUR = 1.5
# The sharpened heats among which the edge of the instances is sought.
_EDGE_LEVELS = np.linspace(0.35, 0.7, 7)
# A cell lies on the edge if its sharpened heat is this near to the edge's.
_EDGE_WIDTH = 0.05
# Pieces are neighbours if cells of at least this heat connect them.
_CONNECTING = 0.35
# A neck is at most this share as wide as the pieces on both sides of it.
_NECK = 0.95
# A piece with less than this share of its neighbour's area is a part of that.
_CRUMB = 0.03
# What a gap counts for, beside the similarity of two pieces.
_GAP_WEIGHT = 2
# Two pieces are two things if their similarity and their weighted gap add up to this.
_APART = 0.75
# A box is grown by this share on each side, since a thing's thin ends are too cool to be in it.
_MARGIN = 0.03


class Instance(NamedTuple):
    """One thing in a heat map."""

    box: np.ndarray  # (4,): `xyxy`, in shares of the picture
    cover: np.ndarray  # (rows, columns): the share of each patch that it covers
    heat: float  # its mean heat, from 0 to 1


@dataclass(frozen=True, eq=False)
class _Piece:
    """A part of the hot area."""

    cells: np.ndarray  # (n, 2): the row and column of each
    cover: np.ndarray  # (patches,): the share of each patch that it covers
    hull: ConvexHull

    def joined(self, other: "_Piece") -> "_Piece":
        """Return the piece that this and another make together."""
        return _Piece(
            np.vstack([self.cells, other.cells]), self.cover + other.cover, _common_hull(self, other)
        )


def find_instances(
    heat: np.ndarray, patches: np.ndarray, picture: Image.Image, level: float | None = None
) -> list[Instance]:
    """Return the things in a `picture`, which has a `heat` (rows, columns) and `patches` (rows, columns, D).

    The heat goes from 0 to 1. One that is 0 everywhere has no things. `level` is the heat at a thing's
    edge. By default, the edge is where the heat falls most steeply.
    """
    if not heat.any():
        return []
    descriptors = patches.reshape(heat.size, -1)
    smooth = _per_cell(_spread(heat / heat.max(), descriptors))
    sharp = _sharpened(smooth, picture)
    is_inside = sharp >= (_steepest_level(sharp, smooth) if level is None else level)
    basins = _cut_at_necks(sharp, is_inside, is_inside | (smooth >= _CONNECTING))
    pieces = _joined(_pieces(basins * is_inside), _neighbours(basins), descriptors)

    instances = []
    for piece in pieces:
        top_left = piece.cells.min(axis=0)
        bottom_right = piece.cells.max(axis=0) + 1
        margin = _MARGIN * (bottom_right - top_left)
        corners = np.stack([top_left - margin, bottom_right + margin]) / sharp.shape
        box = corners[:, ::-1].ravel().clip(0, 1)
        mean_heat = float(sharp[tuple(piece.cells.T)].mean())
        instances.append(Instance(box, piece.cover.reshape(heat.shape), mean_heat))
    return instances


def _spread(heat: np.ndarray, descriptors: np.ndarray) -> np.ndarray:
    """Mix the `heat` (rows, columns) with each patch's similarity to the hot ones."""
    points = unit(descriptors - descriptors.mean(axis=0))
    example = (heat.ravel() - _EXAMPLE_HEAT).clip(min=0) @ points
    similarity = relative_heat(points @ example).reshape(heat.shape)
    mixed = (1 - _SPREAD) * heat + _SPREAD * similarity
    return mixed / mixed.max()


def _per_cell(heat: np.ndarray) -> np.ndarray:
    """Upsample a heat map from patches to cells."""
    rows, columns = heat.shape
    image = Image.fromarray(heat.astype(np.float32))
    return np.asarray(image.resize((_CELLS * columns, _CELLS * rows), Image.Resampling.BICUBIC)).clip(0, 1)


def _sharpened(heat: np.ndarray, picture: Image.Image) -> np.ndarray:
    """Cool the cells whose colour is mostly found in the cold parts of the picture."""
    pixels = np.asarray(picture.resize(heat.shape[::-1], Image.Resampling.BOX))
    ranges = np.moveaxis(pixels // (256 // _COLOUR_RANGES), -1, 0)
    colours = np.ravel_multi_index(tuple(ranges), (_COLOUR_RANGES,) * 3)
    is_hot = heat >= _COLOUR_EXAMPLE_HEAT * heat.max()
    hot_shares = np.bincount(colours.ravel(), is_hot.ravel()) / (np.bincount(colours.ravel()) + _COLOUR_PRIOR)
    typical = (hot_shares[colours] / np.quantile(hot_shares[colours[is_hot]], 0.75)).clip(max=1)
    sharp = ndimage.gaussian_filter(heat * (1 - _COLOUR_SHARE + _COLOUR_SHARE * typical), _BLUR)
    return sharp / sharp.max()


def _steepest_level(sharp: np.ndarray, smooth: np.ndarray) -> float:
    """Return the level of the `sharp` heat along whose outline the `smooth` heat falls most steeply."""
    slopes = np.hypot(*np.gradient(smooth))
    outlines = np.abs(sharp - _EDGE_LEVELS[:, None, None]) < _EDGE_WIDTH
    steepness = (outlines * slopes).sum(axis=(1, 2)) / outlines.sum(axis=(1, 2)).clip(min=1)
    return float(_EDGE_LEVELS[steepness.argmax()])


def _cut_at_necks(heat: np.ndarray, is_inside: np.ndarray, is_reached: np.ndarray) -> np.ndarray:
    """Number the cells that `is_reached` from 1, by the thick part of the inside that each belongs to."""
    if is_inside.all():
        return is_inside.astype(int)
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(is_inside), 1) * is_inside
    is_summit = local_maxima(reconstruction(_NECK * depth, depth)) & is_inside
    summits, _ = ndimage.label(is_summit, np.ones((3, 3)))
    return watershed(-(depth + heat), summits, mask=is_reached)


def _pieces(numbers: np.ndarray) -> dict[int, _Piece]:
    """Return the pieces by their number, from each cell's number. Cells with 0 are in no piece."""
    rows, columns = (side // _CELLS for side in numbers.shape)
    pieces = {}
    for number, indices in ndimage.value_indices(numbers, ignore_value=0).items():
        cells = np.column_stack(indices)
        patch_of_cell = np.ravel_multi_index(tuple(cells.T // _CELLS), (rows, columns))
        cover = np.bincount(patch_of_cell, minlength=rows * columns) / _CELLS**2
        corners = cells[:, None] + [(0, 0), (0, 1), (1, 0), (1, 1)]
        pieces[int(number)] = _Piece(cells, cover, ConvexHull(corners.reshape(-1, 2)))
    return pieces


def _neighbours(numbers: np.ndarray) -> set[frozenset[int]]:
    """Return the pairs of numbers, other than 0, that lie side by side in a map."""
    down = np.column_stack([numbers[1:].ravel(), numbers[:-1].ravel()])
    across = np.column_stack([numbers[:, 1:].ravel(), numbers[:, :-1].ravel()])
    pairs = np.vstack([down, across])
    is_border = pairs.all(axis=1) & (pairs[:, 0] != pairs[:, 1])
    return {frozenset(pair) for pair in pairs[is_border].tolist()}


def _joined(
    pieces: dict[int, _Piece], neighbours: set[frozenset[int]], descriptors: np.ndarray
) -> list[_Piece]:
    """Join neighbouring pieces, those that are least apart first, until the rest are separate things."""
    pieces = dict(pieces)
    # With the mean of all pieces taken off, a descriptor tells which part of the thing its patch shows.
    cover = np.sum([piece.cover for piece in pieces.values()], axis=0)
    parts = unit(descriptors - np.average(descriptors, axis=0, weights=cover).astype(np.float32))

    def apartness(pair: frozenset[int]) -> float:
        first, second = pair
        return _apartness(pieces[first], pieces[second], parts)

    scores = {pair: apartness(pair) for pair in neighbours}
    while scores and min(scores.values()) < _APART:
        closest = min(scores, key=scores.__getitem__)
        kept, gone = sorted(closest)
        pieces[kept] = pieces[kept].joined(pieces.pop(gone))
        others = {number for pair in scores if pair & closest for number in pair - closest}
        scores = {pair: score for pair, score in scores.items() if not pair & closest}
        for other in others:
            pair = frozenset((kept, other))
            scores[pair] = apartness(pair)
    return list(pieces.values())


def _apartness(first: _Piece, second: _Piece, parts: np.ndarray) -> float:
    """Return the evidence that two pieces are two things: their similarity, and the gap between them."""
    smaller, larger = sorted([len(first.cells), len(second.cells)])
    of_first = first.cover > second.cover
    of_second = second.cover > first.cover
    if smaller < _CRUMB * larger or not of_first.any() or not of_second.any():
        return -np.inf
    cosines = parts[of_first] @ parts[of_second].T
    first_in_second = np.average(cosines.max(axis=1), weights=first.cover[of_first])
    second_in_first = np.average(cosines.max(axis=0), weights=second.cover[of_second])
    # In two dimensions, a hull's `volume` is its area.
    gap = 1 - (first.hull.volume + second.hull.volume) / _common_hull(first, second).volume
    return float((first_in_second + second_in_first) / 2 + _GAP_WEIGHT * gap)


def _common_hull(first: _Piece, second: _Piece) -> ConvexHull:
    return ConvexHull(np.vstack([hull.points[hull.vertices] for hull in (first.hull, second.hull)]))
