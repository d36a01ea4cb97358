"""Comparing two photos of one scene pixel by pixel, to tell an edited copy from another picture.

An edit changes a little everywhere. Another frame, or another invoice, differs much in some one place.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from seewhy.words.library.overlay import covered, lay, refine

#: What a copy has lost or gained that its fellow has not, the gravest first.
FLAWS = "cropped", "marked", "without colour", "blurred", "framed", "enlarged"

_FIRST_SIDE, _PHOTO_SIDE, LARGEST_SIDE = 256, 1024, 2048  # pixels at which pictures are compared, in turn
_LEAST_CONTAINED = 0.97  # share of the inner picture that lies in the outer one
_LEAST_WHOLE = 0.96  # share of the outer picture that an inner one shows, unless it is a crop
_LEAST_GRAPHIC = 0.5  # share of even pixels in a document or a screenshot
_MARGIN = 0.2  # of each side: where dates and watermarks go
_LEAST_SHARP = 0.7  # share of its fellow's fine contrast that a picture has, unless it is blurred
_LARGER = 1.3  # times its fellow's pixels, from which a picture may be an enlargement
_LEAST_NEW_DETAIL = 0.1  # in a larger picture's finest band, over the band below, unless it is enlarged
_TONE_KNOTS = np.linspace(0, 255, 9)
_SAMPLES = 20_000  # for a curve of tones

# In levels of 255:
_EVEN = 4  # the contrast around an even pixel, and the spread of a plain border
_GREY = 4  # the strongest colour in a grey picture
_VIVID = 20  # the weakest colour whose hue is compared
_LEAST_CHANGE = 10
_CONTRASTS = np.array([4, 8, 16, 32, 64, 128])  # noise is measured apart for pixels between these
_NOISE_FACTOR = 6  # times the median difference is what noise may reach
_MOST_NOISE = 0.1  # of the local contrast: a median difference above it is no noise


class PixelComparison(NamedTuple):
    """`flaws` are the inner picture's and the outer one's."""

    is_copy: bool
    is_graphic: bool
    flaws: Sequence[list[str]]


class _Laid(NamedTuple):
    """Two RGB pictures of one size that show the same, within the mask `inside`."""

    inner: Image.Image
    outer: Image.Image
    inside: np.ndarray
    warp: np.ndarray


def compare(inner: Image.Image, outer: Image.Image, warp: np.ndarray) -> PixelComparison:
    """Of two RGB pictures, and the rough warp from the first to the second."""
    laid = _align(inner, outer, warp, _FIRST_SIDE)
    is_graphic = bool(np.mean(_contrast(_grey(laid.inner)) <= _EVEN) > _LEAST_GRAPHIC)
    different = PixelComparison(False, is_graphic, ([], []))
    if laid.inside.mean() < _LEAST_CONTAINED or _differ_in_hue(laid):
        return different
    if max(laid.inner.size) == _FIRST_SIDE:
        laid = _align(inner, outer, laid.warp, LARGEST_SIDE if is_graphic else _PHOTO_SIDE)
    change = _change(laid)
    flaws: tuple[list[str], list[str]] = [], []
    if np.abs(change).max() > 1:
        if is_graphic or not _is_mark(change):
            return different
        flaws[int(change.sum() < 0)].append("marked")
    if abs(np.linalg.det(laid.warp)) < _LEAST_WHOLE:
        flaws[1].append("framed") if _is_framed(outer, laid.warp) else flaws[0].append("cropped")
    pictures = inner, outer
    sharpness = [_fine_share(each) for each in laid[:2]]
    is_grey = list(map(_is_grey, laid[:2]))
    for own, other in ((0, 1), (1, 0)):
        is_larger = pictures[own].width * pictures[own].height > _LARGER * np.prod(pictures[other].size)
        flaws[own].extend(["without colour"] * (is_grey[own] > is_grey[other]))
        flaws[own].extend(["blurred"] * (sharpness[own] < _LEAST_SHARP * sharpness[other]))
        flaws[own].extend(
            ["enlarged"] * bool(is_larger and _new_detail(pictures[own], pictures[other]) < _LEAST_NEW_DETAIL)
        )
    return PixelComparison(True, is_graphic, flaws)


def _fine_share(picture: Image.Image) -> float:
    """The contrast of its finest detail, over that of coarser detail."""
    sharp, soft, softer = (_grey(picture, blur) for blur in (0.5, 1.2, 3))
    return float(np.abs(sharp - soft).mean() / (np.abs(soft - softer).mean() + 0.1))


def _new_detail(larger: Image.Image, smaller: Image.Image) -> float:
    """What a picture loses at its fellow's size, over what it loses more at half of that."""
    grey = larger.convert("F")
    scale = np.sqrt(np.prod(smaller.size) / np.prod(larger.size))
    lanczos = Image.Resampling.LANCZOS
    fine, coarse = (
        np.asarray(grey.resize(_scaled(grey.size, each), lanczos).resize(grey.size, lanczos))
        for each in (scale, scale / 2)
    )
    return float(np.square(np.asarray(grey) - fine).mean() / (np.square(fine - coarse).mean() + 0.1))


def _align(inner: Image.Image, outer: Image.Image, warp: np.ndarray, side: int) -> _Laid:
    """At the resolution of the coarser picture, and with at most `side` pixels a side."""
    zooms = np.linalg.norm(
        np.diag(outer.size) @ warp[:2, :2] / inner.size, axis=0
    )  # outer pixels to an inner
    scale = min(1, side / max(inner.size), *zooms)
    size = _scaled(inner.size, scale)
    inner = inner.resize(size, Image.Resampling.LANCZOS)
    outer = outer.resize(_scaled(outer.size, min(1, scale / zooms.min())), Image.Resampling.LANCZOS)
    if min(*size, *outer.size) > 2:
        warp = refine(_grey(inner, blur=1), _grey(outer, blur=1), warp, steps=4)
    inside = covered(warp, size[::-1])
    return _Laid(inner, Image.composite(lay(outer, warp, size), inner, Image.fromarray(inside)), inside, warp)


def _scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _grey(picture: Image.Image, blur: float = 0) -> np.ndarray:
    return ndimage.gaussian_filter(np.asarray(picture.convert("F")), blur)


def _contrast(grey: np.ndarray) -> np.ndarray:
    return ndimage.maximum_filter(grey, 5) - ndimage.minimum_filter(grey, 5)


def _colours(picture: Image.Image) -> np.ndarray:
    """Each place's colour as a complex number, whose angle is its hue."""
    chroma = np.asarray(picture.reduce(4).convert("YCbCr"), np.float32) - 128
    return chroma[..., 1] + 1j * chroma[..., 2]


def _is_grey(picture: Image.Image) -> bool:
    return bool(np.abs(_colours(picture)).max() <= _GREY)


def _differ_in_hue(laid: _Laid) -> bool:
    one = _colours(laid.inner)
    other = _colours(laid.outer)
    are_vivid = np.minimum(np.abs(one), np.abs(other)) > _VIVID
    return bool((are_vivid & ((one * other.conj()).real < 0)).any())


def _change(laid: _Laid) -> np.ndarray:
    """How much lighter the inner picture is at each pixel, in units of what an edit's noise reaches there."""
    one, other = (_grey(picture, blur=0.7) for picture in _in_like_tones(laid.inner, laid.outer))
    mean = (one + other) / 2
    difference = one - other
    # Either may be sharper, and either may be shaded towards its corners.
    bands = np.stack([ndimage.gaussian_filter(mean, blur) - mean for blur in (1, 2.5)], axis=-1)
    rows = bands.reshape(-1, 2)
    difference -= bands @ np.linalg.solve(
        rows.T @ rows + np.eye(2, dtype=np.float32), rows.T @ difference.ravel()
    )
    difference -= ndimage.uniform_filter(difference, max(3, max(mean.shape) // 8))
    contrast = _contrast(mean)
    bins = np.searchsorted(_CONTRASTS, contrast)
    noise = np.array(
        [
            np.median(np.abs(difference[bins == b])) if (bins == b).any() else 0
            for b in range(len(_CONTRASTS) + 1)
        ]
    )
    reach = _LEAST_CHANGE + _NOISE_FACTOR * np.minimum(
        np.maximum.accumulate(noise)[bins], _MOST_NOISE * contrast + 1
    )
    return difference / reach * ndimage.minimum_filter(laid.inside, 7, mode="constant")


def _in_like_tones(one: Image.Image, other: Image.Image) -> tuple[Image.Image, Image.Image]:
    """A curve of tones may have lost the highlights or the shadows, so it is sought in both directions."""
    if _is_grey(one) or _is_grey(other):
        one = one.convert("L")
        other = other.convert("L")
    step = 1 + one.width * one.height // _SAMPLES
    first, second = (np.asarray(p).reshape(-1, len(p.getbands()))[::step].T for p in (one, other))
    forth, back = (np.array(list(map(_tone_curve, a, b))) for a, b in ((first, second), (second, first)))
    misses = [
        np.abs(np.take_along_axis(curves, a, axis=1) - b).mean() / (b.std() + 1)
        for curves, a, b in ((forth, first, second), (back, second, first))
    ]
    if misses[0] <= misses[1]:
        return one.point(forth.ravel().tolist()), other
    return one, other.point(back.ravel().tolist())


def _tone_curve(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The table (256,) that takes one channel's tones to another's. A few pixels cannot bend it."""
    levels = np.arange(256)
    basis = np.stack([np.interp(levels, _TONE_KNOTS, row) for row in np.eye(len(_TONE_KNOTS))], axis=1)
    counts = np.bincount(source, minlength=256)
    shifts = np.bincount(source, target.astype(np.float32) - source, minlength=256)
    steps = np.diff(np.eye(len(_TONE_KNOTS)), axis=0)
    stiffness = 0.002 * len(source) * steps.T @ steps
    knots = np.linalg.solve(basis.T * counts @ basis + stiffness, basis.T @ shifts)
    return (levels + basis @ knots).clip(0, 255).round().astype(int)


def _is_mark(change: np.ndarray) -> bool:
    """A date or a watermark lies near the edge, and only lightens."""
    top, left = (round(_MARGIN * side) for side in change.shape)
    lighter, darker = sorted((np.sum(change > 1), np.sum(change < -1)), reverse=True)
    return bool(np.abs(change[top:-top, left:-left]).max(initial=0) <= 1 and darker <= 0.05 * lighter)


def _is_framed(outer: Image.Image, warp: np.ndarray) -> bool:
    grey = _grey(outer.resize((_FIRST_SIDE, _FIRST_SIDE)))
    around = grey[~ndimage.maximum_filter(covered(np.linalg.inv(warp), grey.shape), 5)]
    return bool(around.size and around.std() <= _EVEN)
