"""Where a word is in a photo: the heat map, its peak and its boxes."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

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

LONG_SIDE = 448
_PEAK_BLUR, _BOX_BLUR = 17, 7  # pixels
_DARK = 32  # of 255
_FINER = 4  # steps of the heat map to a patch
_EDGE = 0.4  # the box holds the area round the peak that is at least this hot
_STANDS_OUT = 0.18  # a score above the usual
_INSTANCE = 0.85  # another such area is an instance if it gets this hot
# From the stock model's margins:
_MARGIN_BLUR, _MARGIN_EDGE, _COLD_SHARE = 8, 0.6, 0.2
_SEEN_MARGIN = -1.0  # from which it sees the word
_TAGS_MARGIN = 30  # that the owner's tags add, for each unit of score by which they do more than stand out


Box = tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class Place:
    """Coordinates are pixels of the upright picture, whose width and height are `size`.

    Where the word is absent, `boxes` is empty, and the rest tells of the likeliest place all the same.
    """

    word: str
    heat: np.ndarray  # (rows, columns) from 0 to 1, over the whole picture
    peak: tuple[float, float]
    xyxy: Box  # round the peak
    score: float  # the chance that a patch like the peak shows the word
    size: tuple[int, int]
    boxes: tuple[Box, ...] = ()  # of each instance, the best first

    @property
    def found(self) -> bool:
        return bool(self.boxes)


class Heat(NamedTuple):
    """How a word lies over a picture. Its box holds the region that is `edge` times as hot as the peak."""

    heat: np.ndarray  # from 0 to 1
    summit: np.ndarray  # a smoother one, whose highest place is the peak
    edge: float
    score: float
    usual: float = 0.0  # the score of just any patch


@dataclass(frozen=True, eq=False)
class Places:
    """For a patch of each Gaussian, the chance that it shows each word."""

    rates: Annotated[np.ndarray, Stored("rates", "V W")]

    @classmethod
    def fit(
        cls, dictionary: Dictionary, counts: csr_array, figure_counts: csr_array, tags: csr_array
    ) -> "Places":
        """The arguments are those of `Rates.fit`."""
        return cls(rounded(Rates.fit(dictionary, counts, figure_counts, tags).of_gaussians))

    def heat(self, dictionary: Dictionary, described: Described, column: int) -> Heat:
        rough = rates_over(dictionary, described, self.rates[:, column])
        smooth, sharp = (finer(blurred(rough, pixels)) for pixels in (_PEAK_BLUR, _BOX_BLUR))
        heat = ((sharp - smooth.min()) / max(np.ptp(smooth), 1e-6)).clip(0, 1)
        return Heat(heat, smooth, _EDGE, float(smooth.max().clip(0, 1)), float(self.rates[:, column].mean()))


def heat_of_margins(margins: np.ndarray, by_tags: Heat | None, knows_word: bool) -> Heat:
    """From the stock model's `margins` at each patch, to which the owner's tags add.

    The tags answer alone unless it `knows_word`, as the owner means it, or plainly sees it here.
    """
    smooth = finer(blurred(margins, _MARGIN_BLUR))
    if by_tags and not knows_word and smooth.max() < _SEEN_MARGIN:
        return by_tags
    score = float(expit(smooth.max()))
    if by_tags:
        smooth = smooth + _TAGS_MARGIN * max(0, by_tags.score - by_tags.usual - _STANDS_OUT) * by_tags.heat
        score = max(score, by_tags.score - by_tags.usual)
    cold = np.quantile(smooth, _COLD_SHARE)
    heat = (smooth - cold).clip(min=0) / max(smooth.max() - cold, 1e-6)
    return Heat(heat, heat, _MARGIN_EDGE, score)


def locate(
    dictionary: Dictionary,
    photo: ImageSource,
    word: str,
    heat_of: Callable[[Described], Heat],
    is_likely: bool,
) -> Place:
    """The picture is described at `LONG_SIDE`, without any dark bands along its edges.

    The word is there if the whole picture says that it `is_likely`, or if its peak stands out.
    """
    picture = open_image(photo, 2 * LONG_SIDE)
    left, top, right, bottom = inside = _inside_border(picture)
    is_whole = inside == (0, 0, *picture.size)  # then a file's descriptors may be in the cache
    heat, summit, edge, score, usual = heat_of(
        dictionary.encoder(photo if is_whole else picture.crop(inside), LONG_SIDE)
    )
    per_pixel = len(heat) / (bottom - top), heat.shape[1] / (right - left)
    border = np.array([[top, picture.height - bottom], [left, picture.width - right]])
    margins = np.ceil(border * np.array(per_pixel)[:, None]).astype(int)
    heat = np.pad(heat, margins)
    summit = np.pad(summit + 1, margins)

    y, x = map(int, np.unravel_index(summit.argmax(), heat.shape))
    regions, count = label(heat >= edge * heat[y, x])
    peaks = maximum(heat, regions, np.arange(1, count + 1))
    peaks[regions[y, x] - 1] = np.inf
    whole = image_header(Path(photo)) if isinstance(photo, str | os.PathLike) else open_image(photo)
    scale = np.divide((whole.width, whole.height), heat.shape[::-1])
    slices = find_objects(regions)
    instances = (slices[n] for n in np.argsort(-peaks)[: (peaks >= _INSTANCE * heat[y, x]).sum()])
    boxes = [
        tuple((np.tile(scale, 2) * (xs.start, ys.start, xs.stop, ys.stop)).tolist()) for ys, xs in instances
    ]
    is_there = is_likely or score >= usual + _STANDS_OUT
    peak = tuple((scale * (x + 0.5, y + 0.5)).tolist())
    return Place(
        word, heat, peak, boxes[0], score, (whole.width, whole.height), tuple(boxes) if is_there else ()
    )


def _inside_border(picture: Image.Image) -> tuple[int, int, int, int]:
    """The box that is left without dark bands along the edges, each a third of the picture at most."""
    grey = np.asarray(picture.convert("L"))
    spans = []
    for axis in (0, 1):
        is_lit = np.quantile(grey, 0.95, axis=axis) > _DARK
        before, after = (min(int(lit.argmax()), len(lit) // 3) for lit in (is_lit, is_lit[::-1]))
        spans.append((before, len(is_lit) - after))
    (left, right), (top, bottom) = spans
    return left, top, right, bottom


def rates_over(dictionary: Dictionary, described: Described, rates: np.ndarray) -> np.ndarray:
    """(rows, columns): for each patch, the Gaussians' `rates` weighed by its posterior."""
    return np.stack([dictionary.posterior(row) @ rates for row in described.patches])


def blurred(grid: np.ndarray, pixels: float) -> np.ndarray:
    return gaussian_filter(grid, pixels * max(grid.shape) / LONG_SIDE, mode="nearest")


def finer(grid: np.ndarray) -> np.ndarray:
    size = _FINER * grid.shape[1], _FINER * grid.shape[0]
    return np.asarray(Image.fromarray(grid.astype(np.float32)).resize(size, Image.Resampling.BICUBIC))
