"""Comparing two photos of one scene pixel by pixel, to tell an edited copy from another picture.

An edit changes a little everywhere. Another frame, or another invoice, differs much in some one place.
`overlay.py` explains the *inner* and the *outer* picture, and the *warp* between them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from seewhy.words.copies.overlay import covered, refine, warp_outer

#: The ways in which one copy can be worse than another, the gravest first.
FLAWS = ("cropped", "marked", "without colour", "blurred", "framed", "enlarged")

# Pixels on the long side at which pictures are compared first.
_FIRST_SIDE = 256
# Pixels on the long side at which photographs are then compared.
_PHOTO_SIDE = 1024
#: Pixels on the long side at which documents and screenshots are then compared.
LARGEST_SIDE = 2048

# The least share of the inner picture that lies within the outer one, in a copy.
_LEAST_CONTAINED = 0.97
# An inner picture that shows a smaller share of the outer one is a crop.
_LEAST_WHOLE = 0.96
# A picture with a larger share of flat pixels is a graphic: a document or a screenshot.
_LEAST_GRAPHIC = 0.5
# The share of each side, at either end, in which dates and watermarks are put.
_MARGIN = 0.2
# A copy with a smaller share of the other's sharpness is blurred.
_LEAST_SHARP = 0.7
# A copy with so many times the other's pixels may be an enlargement.
_LARGER = 1.3
# It is one if `_new_detail` is less than this.
_LEAST_NEW_DETAIL = 0.1
# Pictures whose scales differ by more than this share are an original and a resized copy.
_SAME_SCALE = 0.02
# The blur in pixels under which two pictures are subtracted.
_BLUR = 0.7
# The same where one was resized. Without a low-pass filter, that leaves thin lines uneven.
_BLUR_OF_RESIZED = 1.3
# The grey levels at which a tone curve may bend.
_TONE_KNOTS = np.linspace(0, 255, 9)
# The most pixels that a tone curve is fitted on.
_TONE_SAMPLES = 20_000

# The following are in levels of 255.
# The most contrast round a flat pixel, and the largest standard deviation of a plain frame.
_FLAT = 4
# The strongest chroma in a grey picture.
_GREY = 4
# The weakest chroma whose hue is compared.
_VIVID = 20
# A smaller difference between two pixels is always noise.
_LEAST_CHANGE = 10
# Noise is measured separately for the pixels between each two of these local contrasts.
_CONTRASTS = np.array([4, 8, 16, 32, 64, 128])

# Noise may reach so many times the median difference.
_NOISE_FACTOR = 6
# The median difference counts as noise only up to this share of the local contrast.
_MOST_NOISE = 0.1


class PixelComparison(NamedTuple):
    """The verdict on two pictures."""

    is_copy: bool
    is_graphic: bool  # a document or a screenshot, rather than a photograph
    flaws: Sequence[list[str]]  # the inner picture's `FLAWS`, and then the outer one's


class _Aligned(NamedTuple):
    """Two RGB pictures of one size that show the same within the mask `inside`."""

    inner: Image.Image
    outer: Image.Image
    inside: np.ndarray
    warp: np.ndarray  # refined
    is_resized: bool  # whether the two had different scales


def compare(inner: Image.Image, outer: Image.Image, warp: np.ndarray) -> PixelComparison:
    """Decide whether two RGB pictures are copies, and find each one's flaws. `warp` may be rough."""
    aligned = _align(inner, outer, warp, _FIRST_SIDE)
    is_graphic = bool(np.mean(_contrast(_grey(aligned.inner)) <= _FLAT) > _LEAST_GRAPHIC)
    different = PixelComparison(is_copy=False, is_graphic=is_graphic, flaws=([], []))
    if aligned.inside.mean() < _LEAST_CONTAINED or _differ_in_hue(aligned):
        return different
    if max(aligned.inner.size) == _FIRST_SIDE:  # both pictures have more pixels to compare
        aligned = _align(inner, outer, aligned.warp, LARGEST_SIDE if is_graphic else _PHOTO_SIDE)

    inner_flaws = []
    outer_flaws = []
    change = _change(aligned, _BLUR_OF_RESIZED if aligned.is_resized else _BLUR)
    if np.abs(change).max() > 1:
        if is_graphic or not _is_mark(change):
            return different
        if change.sum() < 0:  # a mark is light, so the lighter picture has it
            outer_flaws.append("marked")
        else:
            inner_flaws.append("marked")
    if abs(np.linalg.det(aligned.warp)) < _LEAST_WHOLE:
        if _is_framed(outer, aligned.warp):
            outer_flaws.append("framed")
        else:
            inner_flaws.append("cropped")
    inner_quality = _Quality.of(inner, aligned.inner)
    outer_quality = _Quality.of(outer, aligned.outer)
    inner_flaws += inner_quality.flaws_beside(outer_quality)
    outer_flaws += outer_quality.flaws_beside(inner_quality)
    return PixelComparison(is_copy=True, is_graphic=is_graphic, flaws=(inner_flaws, outer_flaws))


class _Quality(NamedTuple):
    """What decides whether a copy has lost colour or detail."""

    original: Image.Image
    is_grey: bool
    sharpness: float  # the contrast of its finest detail, over that of coarser detail

    @classmethod
    def of(cls, original: Image.Image, aligned: Image.Image) -> "_Quality":
        """Measure a picture on its `aligned` form, which has the other copy's scale."""
        sharp, soft, softer = (_grey(aligned, blur) for blur in (0.5, 1.2, 3))
        sharpness = np.abs(sharp - soft).mean() / (np.abs(soft - softer).mean() + 0.1)
        return cls(original, _is_grey(aligned), float(sharpness))

    def flaws_beside(self, other: "_Quality") -> list[str]:
        """Return the ways in which this copy is worse than the `other`."""
        flaws = []
        if self.is_grey and not other.is_grey:
            flaws.append("without colour")
        if self.sharpness < _LEAST_SHARP * other.sharpness:
            flaws.append("blurred")
        is_larger = np.prod(self.original.size) > _LARGER * np.prod(other.original.size)
        if is_larger and _new_detail(self.original, other.original) < _LEAST_NEW_DETAIL:
            flaws.append("enlarged")
        return flaws


def _new_detail(larger: Image.Image, smaller: Image.Image) -> float:
    """Return the energy that `larger` loses at the size of `smaller`, over that of the next octave down."""
    grey = larger.convert("F")

    def reduced_and_restored(scale: float) -> np.ndarray:
        reduced = grey.resize(_scaled(grey.size, scale), Image.Resampling.LANCZOS)
        return np.asarray(reduced.resize(grey.size, Image.Resampling.LANCZOS))

    scale = np.sqrt(np.prod(smaller.size) / np.prod(larger.size))
    fine = reduced_and_restored(scale)
    coarse = reduced_and_restored(scale / 2)
    return float(np.square(np.asarray(grey) - fine).mean() / (np.square(fine - coarse).mean() + 0.1))


def _align(inner: Image.Image, outer: Image.Image, warp: np.ndarray, side: int) -> _Aligned:
    """Align two pictures at the resolution of the coarser one, with at most `side` pixels on a side."""
    # The outer picture's pixels for each of the inner one's, along x and along y.
    zooms = np.linalg.norm(np.diag(outer.size) @ warp[:2, :2] / inner.size, axis=0)
    scale = min(1, side / max(inner.size), *zooms)
    inner = inner.resize(_scaled(inner.size, scale), Image.Resampling.LANCZOS)
    outer = outer.resize(_scaled(outer.size, min(1, scale / zooms.min())), Image.Resampling.LANCZOS)
    if min(*inner.size, *outer.size) > 2:
        warp = refine(_grey(inner, blur=1), _grey(outer, blur=1), warp, steps=4)
    inside = covered(warp, (inner.height, inner.width))
    warped = Image.composite(warp_outer(outer, warp, inner.size), inner, Image.fromarray(inside))
    return _Aligned(inner, warped, inside, warp, is_resized=bool(np.abs(zooms - 1).max() > _SAME_SCALE))


def _scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    width, height = size
    return max(1, round(width * scale)), max(1, round(height * scale))


def _grey(picture: Image.Image, blur: float = 0) -> np.ndarray:
    return ndimage.gaussian_filter(np.asarray(picture.convert("F")), blur)


def _contrast(grey: np.ndarray) -> np.ndarray:
    """Return the range of grey levels in the 5×5 pixels round each pixel."""
    return ndimage.maximum_filter(grey, 5) - ndimage.minimum_filter(grey, 5)


def _chroma(picture: Image.Image) -> np.ndarray:
    """Return the colour of each 4×4 block as the complex number Cb + i·Cr, whose angle is its hue."""
    centred = np.asarray(picture.reduce(4).convert("YCbCr"), np.float32) - 128
    return centred[..., 1] + 1j * centred[..., 2]


def _is_grey(picture: Image.Image) -> bool:
    return bool(np.abs(_chroma(picture)).max() <= _GREY)


def _differ_in_hue(aligned: _Aligned) -> bool:
    """Return whether some place is vivid in both pictures, with hues more than 90° apart."""
    inner = _chroma(aligned.inner)
    outer = _chroma(aligned.outer)
    are_vivid = np.minimum(np.abs(inner), np.abs(outer)) > _VIVID
    are_opposed = (inner * outer.conj()).real < 0
    return bool((are_vivid & are_opposed).any())


def _change(aligned: _Aligned, blur: float) -> np.ndarray:
    """Return how much lighter the inner picture is at each pixel. Within ±1, that is an edit's noise."""
    inner, outer = (_grey(picture, blur) for picture in _match_tones(aligned.inner, aligned.outer))
    mean = (inner + outer) / 2
    difference = inner - outer

    # Either picture may be sharper, so take out what two high-pass bands explain.
    bands = np.stack([ndimage.gaussian_filter(mean, sigma) - mean for sigma in (1, 2.5)], axis=-1)
    rows = bands.reshape(-1, 2)
    band_gains = np.linalg.solve(rows.T @ rows + np.eye(2, dtype=np.float32), rows.T @ difference.ravel())
    difference -= bands @ band_gains
    # Either may be shaded towards its corners, so take out the local mean.
    difference -= ndimage.uniform_filter(difference, max(3, max(mean.shape) // 8))

    well_inside = ndimage.minimum_filter(aligned.inside, 7, mode="constant")
    return difference / _noise_limit(difference, _contrast(mean)) * well_inside


def _noise_limit(difference: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """Return the largest difference that noise explains at each pixel. It grows with the local `contrast`."""
    bins = np.searchsorted(_CONTRASTS, contrast)
    medians = []
    for number in range(len(_CONTRASTS) + 1):
        in_bin = difference[bins == number]
        medians.append(np.median(np.abs(in_bin)) if len(in_bin) else 0)
    noise = np.minimum(np.maximum.accumulate(medians)[bins], _MOST_NOISE * contrast + 1)
    return _LEAST_CHANGE + _NOISE_FACTOR * noise


def _match_tones(one: Image.Image, other: Image.Image) -> tuple[Image.Image, Image.Image]:
    """Return both pictures, with the tones of one mapped to those of the other.

    An edit may have clipped highlights or shadows, which no curve restores, so both directions are tried.
    """
    if _is_grey(one) or _is_grey(other):
        one = one.convert("L")
        other = other.convert("L")
    step = 1 + one.width * one.height // _TONE_SAMPLES
    channels = len(one.getbands())
    one_samples = np.asarray(one).reshape(-1, channels)[::step].T
    other_samples = np.asarray(other).reshape(-1, channels)[::step].T
    forward, forward_error = _tone_curves(one_samples, other_samples)
    backward, backward_error = _tone_curves(other_samples, one_samples)
    if forward_error <= backward_error:
        return one.point(forward.ravel().tolist()), other
    return one, other.point(backward.ravel().tolist())


def _tone_curves(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the curves (channels, 256) between two sets of pixels (channels, n), and how far they miss."""
    curves = np.array([_tone_curve(*channel) for channel in zip(source, target, strict=True)])
    mapped = np.take_along_axis(curves, source, axis=1)
    return curves, np.abs(mapped - target).mean() / (target.std() + 1)


def _tone_curve(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the look-up table (256,) that best takes one channel's `source` levels to its `target` levels.

    It is piecewise linear, with a penalty on bends so that a few pixels cannot move it.
    """
    levels = np.arange(256)
    basis = np.stack([np.interp(levels, _TONE_KNOTS, row) for row in np.eye(len(_TONE_KNOTS))], axis=1)
    counts = np.bincount(source, minlength=256)
    shifts = np.bincount(source, target.astype(np.float32) - source, minlength=256)
    steps = np.diff(np.eye(len(_TONE_KNOTS)), axis=0)
    penalty = 0.002 * len(source) * steps.T @ steps
    knots = np.linalg.solve(basis.T * counts @ basis + penalty, basis.T @ shifts)
    return (levels + basis @ knots).clip(0, 255).round().astype(int)


def _is_mark(change: np.ndarray) -> bool:
    """Return whether a `change` is a date or a watermark: near the edge, and nearly all of one sign."""
    top, left = (round(_MARGIN * side) for side in change.shape)
    is_middle_unchanged = np.abs(change[top:-top, left:-left]).max(initial=0) <= 1
    fewer, more = sorted((np.sum(change > 1), np.sum(change < -1)))
    return bool(is_middle_unchanged and fewer <= 0.05 * more)


def _is_framed(outer: Image.Image, warp: np.ndarray) -> bool:
    """Return whether all that the outer picture shows beyond the inner one is a plain frame."""
    grey = _grey(outer.resize((_FIRST_SIDE, _FIRST_SIDE)))
    near_inner = ndimage.maximum_filter(covered(np.linalg.inv(warp), grey.shape), 5)
    around = grey[~near_inner]
    return bool(around.size and around.std() <= _FLAT)
