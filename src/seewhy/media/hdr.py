"""Tone-mapping HDR video to the ordinary range, by the formulas of ITU-R BT.2100.

FFmpeg's own scaler takes seconds to set up for each thread and size, and either clips or darkens the picture.
"""

from functools import cache

import numpy as np
from PIL import Image, ImageFilter

#: FFmpeg's numbers for the two transfer functions of HDR, which are those of ITU-T H.273.
PQ = 16
HLG = 18
#: FFmpeg's number for the wide primaries of HDR.
BT2020 = 9

#: The brightness of white paper in HDR video, by BT.2408.
_WHITE_NITS = 203
#: Light below this share of that white is kept as it is, and brighter light is compressed.
_KNEE = 0.7
#: The gamma of an ordinary display, by BT.1886.
_DISPLAY_GAMMA = 2.4
#: The points along each side of the look-up table: one at every fifth level.
_TABLE_SIDE = 52
#: The weights of red, green and blue in BT.2020's luminance.
_LUMINANCE = (0.2627, 0.6780, 0.0593)
#: The matrix from linear RGB in BT.2020's primaries to that in BT.709's.
_TO_BT709 = ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187))


def tone_mapped(pixels: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """Convert uint8 RGB (height, width, 3) that is coded in `PQ` or `HLG` to BT.709."""
    return np.asarray(Image.fromarray(pixels).filter(_table(transfer, primaries)))


@cache
def _table(transfer: int, primaries: int) -> ImageFilter.Color3DLUT:
    """Return the whole conversion as a look-up table."""
    levels = np.linspace(0, 1, _TABLE_SIDE)
    signal = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], axis=-1)
    light = (_pq_nits(signal) if transfer == PQ else _hlg_nits(signal)) / _WHITE_NITS
    if primaries == BT2020:
        light = (light @ np.transpose(_TO_BT709)).clip(0)
    # The brightest channel decides, so that a highlight keeps its hue.
    brightest = light.max(axis=-1, keepdims=True).clip(_KNEE)
    excess = (brightest - _KNEE) / (1 - _KNEE)
    light *= (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / brightest
    return ImageFilter.Color3DLUT(_TABLE_SIDE, (light ** (1 / _DISPLAY_GAMMA)).astype(np.float32))


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    """Return the light of a PQ signal from 0 to 1. The constants have their names from BT.2100."""
    m1 = 2610 / 16384
    m2 = 2523 / 32
    c1 = 3424 / 4096
    c2 = 2413 / 128
    c3 = 2392 / 128
    power = signal ** (1 / m2)
    return 10_000 * ((power - c1).clip(0) / (c2 - c3 * power)) ** (1 / m1)


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    """Return the light of an HLG signal from 0 to 1 on the reference display, whose peak is 1,000 nits."""
    a = 0.17883277
    b = 0.28466892
    c = 0.55991073
    gamma = 1.2
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return 1000 * scene * (scene @ _LUMINANCE)[..., None] ** (gamma - 1)
