"""The tracker's appearance descriptor: colour histograms of horizontal stripes of a box.

Descriptors are compared by their cosine, so a weighted sum of several is a descriptor too. A vector of zeros
means that no picture was seen.
"""

import numpy as np

from seewhy.media.frames import Frame

#: The cosine at which two descriptors say nothing for or against being one person's.
NEUTRAL_SIMILARITY = 0.85

#: A box is cut into this many stripes from head to foot, each with a histogram of its own.
_STRIPES = 6
#: Where pixels are sampled, as shares of a box's width. The sides are mostly background, and are left out.
_SAMPLE_COLUMNS = np.linspace(0.2, 0.8, 12)
#: Where pixels are sampled, as shares of a box's height.
_SAMPLE_ROWS = (np.arange(48) + 0.5) / 48
#: The weight of each sampled column, (columns, 1): a Gaussian about the middle of the box.
_COLUMN_WEIGHTS = np.exp(-0.5 * (np.linspace(-1, 1, 12, dtype=np.float32) / 0.6) ** 2)[:, None]
#: The centres of the bins of lightness, which runs from 0 to 1.
_LIGHTNESS_BINS = np.linspace(0.15, 0.95, 7, dtype=np.float32)
#: The centres of the bins on each of two opponent axes, red-green and yellow-blue.
_HUE_BINS = np.linspace(-0.1, 0.1, 5, dtype=np.float32)
#: The length of a descriptor.
_LENGTH = _STRIPES * len(_LIGHTNESS_BINS) * len(_HUE_BINS) ** 2


def colours_in(picture: Frame | None, xyxy: np.ndarray) -> np.ndarray:
    """Return the descriptors (n, length) of the (n, 4) boxes, or zeros if there is no picture.

    Each is the square root of a normalised histogram. So it is a unit vector, and the cosine of two is their
    Bhattacharyya coefficient.
    """
    n = len(xyxy)
    if picture is None or n == 0:
        return no_colours(n)
    samples = _sample_pixels(picture, xyxy)
    red, green, blue = np.sqrt(np.moveaxis(samples, -1, 0) / np.float32(255))
    lightness = _soft_bins((red + green + blue) / 3, _LIGHTNESS_BINS) * _COLUMN_WEIGHTS
    red_green = _soft_bins(red - green, _HUE_BINS)
    yellow_blue = _soft_bins((red + green) / 2 - blue, _HUE_BINS)
    hues = red_green[..., None] * yellow_blue[..., None, :]

    # With both as (n, stripes, samples, bins), their product over the samples is the joint histogram.
    lightness = lightness.reshape(n, _STRIPES, -1, len(_LIGHTNESS_BINS))
    hues = hues.reshape(n, _STRIPES, -1, len(_HUE_BINS) ** 2)
    counts = (lightness.swapaxes(2, 3) @ hues).reshape(n, _LENGTH)
    return np.sqrt(counts / counts.sum(axis=1, keepdims=True))


def no_colours(*shape: int) -> np.ndarray:
    """Return descriptors (*shape, length) of zeros, which stand for colours that were not seen."""
    return np.zeros((*shape, _LENGTH), np.float32)


def similarities(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the cosines (n, m) between n and m descriptors, or `NEUTRAL_SIMILARITY` where one is zeros."""
    norms = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
    return np.divide(a @ b.T, norms, out=np.full_like(norms, NEUTRAL_SIMILARITY), where=norms > 0)


def _sample_pixels(picture: Frame, xyxy: np.ndarray) -> np.ndarray:
    """Return a grid of RGB pixels from each box, (n, rows, columns, 3)."""
    width, height = picture.size
    x1, y1, x2, y2 = xyxy.T[..., None]
    columns = (x1 + (x2 - x1) * _SAMPLE_COLUMNS).clip(0, width - 1).astype(int)
    rows = (y1 + (y2 - y1) * _SAMPLE_ROWS).clip(0, height - 1).astype(int)
    return picture.pixels[rows[:, :, None], columns[:, None]]


def _soft_bins(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Share each value among evenly spaced bins by a Gaussian kernel. The bins are a new last axis."""
    # The bins' axis comes first while computing, since NumPy is slow along a short last axis.
    steps = np.subtract.outer(bins, values.clip(bins[0], bins[-1])) / (bins[1] - bins[0])
    weights = np.exp(-steps * steps)
    return np.moveaxis(weights / weights.sum(axis=0), 0, -1)
