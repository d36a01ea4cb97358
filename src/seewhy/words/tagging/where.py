"""Where a word is in a photo: a heat map, its peak, and a box round each instance.

The heat comes from the rates that the owner's tags gave the dictionary (`PlaceRates`), from zero-shot margins
(`heat_of_margins`), or from both. `locate` turns it into a `Place`.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
from PIL import Image
from scipy.ndimage import find_objects, gaussian_filter, label, maximum
from scipy.sparse import csr_array
from scipy.special import expit

from seewhy.media.images import ImageSource, image_header, open_image
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.dictionary.rates import Rates
from seewhy.words.encoders import Described
from seewhy.words.stored import Stored, rounded
from seewhy.words.tagging.heat import relative_heat

#: Pixels on the long side at which a picture is described here. The blurs below are in these pixels.
LONG_SIDE = 448
# Cells of the heat map along the side of a patch.
_UPSAMPLING = 4
# The grey level, of 255, up to which a row or column belongs to a dark border.
_DARK = 32
# A word is present if its peak's score is this much above the baseline.
_STANDS_OUT = 0.18

# Heat from tags.
# The blur of the map that the peak is taken from.
_PEAK_BLUR = 17
# The blur of the map that the boxes are taken from.
_BOX_BLUR = 7
# A box holds the region that has at least this share of the peak's heat.
_BOX_SHARE = 0.4
# Another hot region is an instance too if it gets this share of the peak's heat.
_INSTANCE_SHARE = 0.85

# Heat from zero-shot margins.
# The blur of the one map that gives the peak, and that the boxes are fitted to.
_MARGIN_BLUR = 8
# Another instance is reported if it gets this share of the peak's heat,
_OTHER_HEAT = 0.75
# and this share of the area of the one at the peak.
_OTHER_AREA = 0.1
# The margin from which SigLIP 2 is taken to see the word in a picture.
_SEEN_MARGIN = -1.0
# The margin that the owner's tags add at their peak, for each unit of score beyond `_STANDS_OUT`.
_TAGS_MARGIN = 30

Box = tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class Place:
    """Where a word is in a picture, in pixels of the upright picture.

    If the word is absent, `boxes` is empty, and the other fields describe the likeliest place all the same.
    """

    word: str
    heat: np.ndarray  # (rows, columns) from 0 to 1, over the whole picture
    peak: tuple[float, float]  # x and y
    xyxy: Box  # the box round the peak
    score: float  # the chance that a patch like the peak shows the word
    size: tuple[int, int]  # the picture's width and height
    boxes: tuple[Box, ...] = ()  # one for each instance, the best first

    @property
    def found(self) -> bool:
        """Whether the picture shows the word."""
        return bool(self.boxes)


class Heat(NamedTuple):
    """A word's heat map over the described part of a picture, with what `locate` needs to read it."""

    heat: np.ndarray  # (rows, columns) from 0 to 1
    peak_map: np.ndarray  # (rows, columns): a map, perhaps smoother, whose maximum is the peak
    # A box holds the region that has at least this share of the peak's heat. With None, it is fitted.
    box_share: float | None
    score: float  # the chance that a patch like the peak shows the word
    baseline: float = 0.0  # the score of an average patch


@dataclass(frozen=True, eq=False)
class PlaceRates:
    """Locates the owner's words, by the chance that a patch of each Gaussian shows each word."""

    rates: Annotated[np.ndarray, Stored("rates", "V W")]

    @classmethod
    def fit(
        cls, dictionary: Dictionary, counts: csr_array, figure_counts: csr_array, tags: csr_array
    ) -> Self:
        """Estimate the rates from tagged photos. The arguments are those of `Rates.fit`."""
        return cls(rounded(Rates.fit(dictionary, counts, figure_counts, tags).of_gaussians))

    def heat(self, dictionary: Dictionary, described: Described, column: int) -> Heat:
        """Return the heat of word number `column` over a described picture."""
        rates = self.rates[:, column]
        patch_rates = rates_over(dictionary, described, rates)
        smooth = upsampled(blurred(patch_rates, _PEAK_BLUR))
        sharp = upsampled(blurred(patch_rates, _BOX_BLUR))
        return Heat(
            heat=((sharp - smooth.min()) / max(np.ptp(smooth), 1e-6)).clip(0, 1),
            peak_map=smooth,
            box_share=_BOX_SHARE,
            score=float(smooth.max().clip(0, 1)),
            baseline=float(rates.mean()),
        )


def heat_of_margins(margins: np.ndarray, by_tags: Heat | None, knows_word: bool) -> Heat:
    """Return the heat from zero-shot `margins` (rows, columns), to which any heat `by_tags` is added.

    `knows_word` says whether SigLIP 2 understands the word as the owner uses it. If it does not, and does not
    plainly see the word in this picture either, the tags answer alone.
    """
    smooth = upsampled(blurred(margins, _MARGIN_BLUR))
    if by_tags and not knows_word and smooth.max() < _SEEN_MARGIN:
        return by_tags
    score = float(expit(smooth.max()))
    if by_tags:
        lift = by_tags.score - by_tags.baseline
        smooth = smooth + _TAGS_MARGIN * max(0, lift - _STANDS_OUT) * by_tags.heat
        score = max(score, lift)
    heat = relative_heat(smooth)
    return Heat(heat, heat, None, score)


def locate(
    dictionary: Dictionary,
    photo: ImageSource,
    word: str,
    heat_of: Callable[[Described], Heat],
    is_likely: bool,
) -> Place:
    """Describe a photo without any dark border, and find the peak and the boxes of `heat_of` it.

    The word is present if the photo as a whole says that it `is_likely`, or if its peak stands out.
    """
    picture = open_image(photo, 2 * LONG_SIDE)
    inside = _inside_border(picture)
    has_border = inside != (0, 0, *picture.size)
    source = picture.crop(inside) if has_border else photo  # a whole file's descriptors may be in the cache
    described = dictionary.encoder(source, LONG_SIDE)
    found = heat_of(described)

    padding = _border_cells(picture.size, inside, found.heat.shape)
    heat = np.pad(found.heat, padding)
    peak_map = np.pad(found.peak_map + 1, padding)  # raised, so that the peak is never in the padding
    row, column = map(int, np.unravel_index(peak_map.argmax(), heat.shape))

    original = image_header(Path(photo)) if isinstance(photo, str | os.PathLike) else open_image(photo)
    rows, columns = heat.shape
    cell_width = original.width / columns
    cell_height = original.height / rows
    if found.box_share is None:
        cells = _fitted_boxes(found.heat, described.patches, picture.crop(inside)) + np.tile(
            padding[::-1, 0], 2
        )
    else:
        cells = _hot_boxes(heat, (row, column), found.box_share)
    boxes = tuple(map(tuple, (cells * np.tile((cell_width, cell_height), 2)).tolist()))
    is_present = is_likely or found.score >= found.baseline + _STANDS_OUT
    return Place(
        word=word,
        heat=heat,
        peak=(cell_width * (column + 0.5), cell_height * (row + 0.5)),
        xyxy=boxes[0],
        score=found.score,
        size=(original.width, original.height),
        boxes=boxes if is_present else (),
    )


def rates_over(dictionary: Dictionary, described: Described, rates: np.ndarray) -> np.ndarray:
    """Return each patch's rate, (rows, columns): the Gaussians' `rates` (V,), weighted by its posterior."""
    return np.stack([dictionary.posterior(row) @ rates for row in described.patches])


def blurred(grid: np.ndarray, pixels: float) -> np.ndarray:
    """Blur a grid of patches by a Gaussian whose deviation is so many `pixels` at `LONG_SIDE`."""
    return gaussian_filter(grid, pixels * max(grid.shape) / LONG_SIDE, mode="nearest")


def upsampled(grid: np.ndarray) -> np.ndarray:
    """Upsample a grid of patches to the cells of a heat map, as float32."""
    rows, columns = grid.shape
    size = _UPSAMPLING * columns, _UPSAMPLING * rows
    return np.asarray(Image.fromarray(grid.astype(np.float32)).resize(size, Image.Resampling.BICUBIC))


def _fitted_boxes(heat: np.ndarray, patches: np.ndarray, picture: Image.Image) -> np.ndarray:
    """Return the box of the instance at the peak, and then of others nearly as hot, (n, 4) in cells."""
    from seewhy.words.tagging.instances import find_instances  # scikit-image, which a search does without

    rows, columns = heat.shape
    per_patch = np.asarray(Image.fromarray(heat.astype(np.float32)).reduce(_UPSAMPLING))
    instances = find_instances(per_patch, patches, picture)
    if not instances:
        return np.array([[0, 0, columns, rows]])
    first, *others = sorted(instances, key=lambda instance: -(instance.cover * per_patch).max())
    boxes = [first.box]
    for other in others:
        is_hot = per_patch[other.cover > 0].max() >= _OTHER_HEAT * per_patch.max()
        if is_hot and other.cover.sum() >= _OTHER_AREA * first.cover.sum():
            boxes.append(other.box)
    return np.array(boxes) * (columns, rows, columns, rows)


def _hot_boxes(heat: np.ndarray, peak: tuple[int, int], box_share: float) -> np.ndarray:
    """Return the box of the hot region at the `peak`, and then of others nearly as hot, (n, 4) in cells."""
    regions, count = label(heat >= box_share * heat[peak])
    maxima = maximum(heat, regions, np.arange(1, count + 1))
    maxima[regions[peak] - 1] = np.inf  # the peak's region comes first
    instance_count = (maxima >= _INSTANCE_SHARE * heat[peak]).sum()
    boxes = np.array([(xs.start, ys.start, xs.stop, ys.stop) for ys, xs in find_objects(regions)])
    return boxes[np.argsort(-maxima)[:instance_count]]


def _inside_border(picture: Image.Image) -> tuple[int, int, int, int]:
    """Return the box that is left without dark bands along the edges, each at most a third of the picture."""
    grey = np.asarray(picture.convert("L"))
    left, right = _lit_span(np.quantile(grey, 0.95, axis=0) > _DARK)
    top, bottom = _lit_span(np.quantile(grey, 0.95, axis=1) > _DARK)
    return left, top, right, bottom


def _lit_span(is_lit: np.ndarray) -> tuple[int, int]:
    """Return the start and the end of what lies between the dark bands along one axis."""
    widest = len(is_lit) // 3
    before = min(int(is_lit.argmax()), widest)
    after = min(int(is_lit[::-1].argmax()), widest)
    return before, len(is_lit) - after


def _border_cells(
    size: tuple[int, int], inside: tuple[int, int, int, int], shape: tuple[int, ...]
) -> np.ndarray:
    """Return `np.pad`'s widths that extend a heat map of `shape` from the box `inside` to a whole picture."""
    width, height = size
    left, top, right, bottom = inside
    rows, columns = shape
    border_pixels = np.array([[top, height - bottom], [left, width - right]])
    cells_per_pixel = np.array([[rows / (bottom - top)], [columns / (right - left)]])
    return np.ceil(border_pixels * cells_per_pixel).astype(int)
