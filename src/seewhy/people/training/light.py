"""Photometric augmentation: colour jitter, and simulated night, infrared and thermal cameras.

The private functions take and return floats (n, 3 or 1, h, w) from 0 to about 1.
"""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

#: Of the night pictures, the share that are just dark.
_DARK_SHARE = 0.6
#: The share that are lit by an infrared lamp.
_INFRARED_SHARE = 0.2
#: The share that are from a thermal camera.
_THERMAL_SHARE = 0.2
#: Uneven light is a smooth surface through this many random points each way.
_LIGHT_POINTS = 3
#: Contrast is stretched about this grey.
_MIDDLE_GREY = 0.45


def vary_colours(pixels: Tensor, strength: float) -> Tensor:
    """Jitter the colours of uint8 pictures (n, h, w, 3), and return floats (n, 3, h, w) from 0 to 255.

    `strength` is from 0 to 1.
    """
    x = pixels.permute(0, 3, 1, 2).contiguous() / 255

    def jitter(reach: float, channels: int = 1) -> Tensor:
        return _uniform(x, -reach * strength, reach * strength, channels)

    def sometimes(chance: float) -> Tensor:
        return (_uniform(x, 0, 1) < chance * strength).float()

    hue_shift = sometimes(0.25) * jitter(1).abs()
    x = torch.lerp(x, x.roll(1, 1), hue_shift)
    saturation = (1 + jitter(0.6)) * (1 - sometimes(0.1))
    x = torch.lerp(_grey(x), x, saturation)
    contrast = jitter(0.3).exp()
    x = (x - _MIDDLE_GREY) * contrast + _MIDDLE_GREY
    exposure = (jitter(0.3) + jitter(0.08, channels=3)).exp()
    gamma = jitter(0.3).exp()
    x = (x * exposure).clamp(0, 1) ** gamma
    noise = torch.randn_like(x[:1]) * sometimes(0.3) * jitter(0.04)
    return (x + noise).clamp(0, 1) * 255


def after_dark(pixels: Tensor, share: float) -> Tensor:
    """Turn about a `share` of some pictures into night. They are floats (n, 3, h, w) from 0 to 255."""
    result = pixels.clone()
    draws = _uniform(pixels, 0, 1).flatten()
    start = 0.0
    for simulate, kind_share in [
        (_dark, _DARK_SHARE),
        (_infrared, _INFRARED_SHARE),
        (_thermal, _THERMAL_SHARE),
    ]:
        end = start + share * kind_share
        chosen = (start <= draws) & (draws < end)
        if chosen.any():
            night = _with_sensor_noise(simulate(pixels[chosen] / 255))
            result[chosen] = (255 * night).round().clamp(0, 255)
        start = end
    return result


def _dark(x: Tensor) -> Tensor:
    """Make pictures dim and uneven, with deep shadows, little colour, and the tint of street lamps."""
    saturation = _uniform(x, 0, 1)
    gamma = _uniform(x, 0.9, 1.9)
    x = torch.lerp(_grey(x), x, saturation) ** gamma
    dimming = _uniform(x, -1.9, -0.3)
    tint = _uniform(x, -0.22, 0.22, channels=3)
    log_exposure = dimming + tint + _uneven_light(x, 0.35)
    black_level = _uniform(x, 0, 0.06)
    return x * log_exposure.exp() + black_level


def _infrared(x: Tensor) -> Tensor:
    """Make pictures grey, with dyes turned pale, and burnt out with a halo where the lamp is near."""
    channel_weights = _uniform(x, -2, 2, channels=3).softmax(1)
    gamma = _uniform(x, 0.4, 1.2)
    grey = (x * channel_weights).sum(1, keepdim=True) ** gamma
    lit = grey * (_uniform(x, -0.7, 0.3) + _uneven_light(x, 0.5)).exp()
    halo = _blurred((lit - 0.8).clamp(min=0), 9)
    black_level = _uniform(x, 0, 0.15)
    return lit + halo + black_level


def _thermal(x: Tensor) -> Tensor:
    """Make pictures grey, and light where a photo is dark, since people are warmer than the scene."""
    gamma = _uniform(x, 0.7, 2.5)
    gain = _uniform(x, 0.6, 1)
    return (1 - _grey(x)).clamp(min=0) ** gamma * gain


def _with_sensor_noise(x: Tensor) -> Tensor:
    """Add a long exposure's blur, and noise, which the camera may have smoothed into blotches."""
    grey_noise = torch.randn_like(x[:, :1])
    colour_noise = torch.randn_like(x)
    noise = torch.lerp(grey_noise, colour_noise, _uniform(x, 0, 0.5))
    noise = torch.lerp(noise, 3 * _blurred(noise, 3), _uniform(x, 0, 1))
    blurred = torch.lerp(x, _blurred(x, 3), _uniform(x, 0, 1))
    return blurred + noise * _uniform(x, 0, 0.14) ** 2


def _uneven_light(x: Tensor, spread: float) -> Tensor:
    """Draw a smooth surface (n, 1, h, w) about 0, to add to the logarithm of the exposure."""
    points = spread * torch.randn(len(x), 1, _LIGHT_POINTS, _LIGHT_POINTS, device=x.device)
    return interpolate(points, x.shape[2:], mode="bicubic", align_corners=True)


def _grey(x: Tensor) -> Tensor:
    return x.mean(1, keepdim=True)


def _blurred(x: Tensor, side: int) -> Tensor:
    """Apply a box blur of `side` × `side` pixels."""
    rows = avg_pool2d(x, (1, side), 1, (0, side // 2), count_include_pad=False)
    return avg_pool2d(rows, (side, 1), 1, (side // 2, 0), count_include_pad=False)


def _uniform(x: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """Draw a number for each picture of `x`, or for each of its channels, as (n, channels, 1, 1)."""
    return low + (high - low) * torch.rand(len(x), channels, 1, 1, device=x.device)
