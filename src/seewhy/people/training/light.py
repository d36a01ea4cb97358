"""Training pictures in other light: varied colours by day, and what a camera makes of the night."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

#: Of the night pictures, the shares that are just dark, under an infrared lamp and from a thermal camera.
_DARK, _INFRARED, _THERMAL = 0.6, 0.2, 0.2
#: The light varies over the picture as a smooth surface through this many points each way.
_LAMPS = 3


def vary_colours(pixels: Tensor, strength: float) -> Tensor:
    """From uint8 (n, h, w, 3) to varied floats (n, 3, h, w) from 0 to 255. `strength` is from 0 to 1."""
    x = pixels.permute(0, 3, 1, 2).contiguous() / 255

    def uniform(reach: float, channels: int = 1) -> Tensor:
        return _uniform(x, -reach * strength, reach * strength, channels)

    def sometimes(chance: float) -> Tensor:
        return (_uniform(x, 0, 1) < chance * strength).float()

    x = torch.lerp(x, x.roll(1, 1), sometimes(0.25) * uniform(1).abs())  # hue
    x = torch.lerp(x.mean(1, keepdim=True), x, (1 + uniform(0.6)) * (1 - sometimes(0.1)))  # saturation
    x = (x - 0.45) * uniform(0.3).exp() + 0.45  # contrast
    x = (x * (uniform(0.3) + uniform(0.08, 3)).exp()).clamp(0, 1) ** uniform(0.3).exp()  # exposure, gamma
    return (x + torch.randn_like(x[:1]) * sometimes(0.3) * uniform(0.04)).clamp(0, 1) * 255


def after_dark(pixels: Tensor, share: float) -> Tensor:
    """Floats (n, 3, h, w) from 0 to 255, about a `share` of them turned into night."""
    seen = pixels.clone()
    draws = _uniform(pixels, 0, 1).flatten()
    start = 0.0
    for kind, part in ((_dark, _DARK), (_infrared, _INFRARED), (_thermal, _THERMAL)):
        chosen = (start <= draws) & (draws < start + share * part)
        if chosen.any():
            seen[chosen] = (255 * _filmed(kind(pixels[chosen] / 255))).round().clamp(0, 255)
        start += share * part
    return seen


def _dark(x: Tensor) -> Tensor:
    """Dim and uneven, with deep shadows, little colour of its own and the tint of the street's lamps."""
    x = torch.lerp(x.mean(1, keepdim=True), x, _uniform(x, 0, 1)) ** _uniform(x, 0.9, 1.9)
    exposure = _uniform(x, -1.9, -0.3) + _uniform(x, -0.22, 0.22, 3) + _lamps(x, 0.35)
    return x * exposure.exp() + _uniform(x, 0, 0.06)


def _infrared(x: Tensor) -> Tensor:
    """Grey, with dyes turned pale, and burnt out with a halo where the lamp is near."""
    grey = (x * _uniform(x, -2, 2, 3).softmax(1)).sum(1, keepdim=True) ** _uniform(x, 0.4, 1.2)
    lit = grey * (_uniform(x, -0.7, 0.3) + _lamps(x, 0.5)).exp()
    return lit + _blurred((lit - 0.8).clamp(min=0), 9) + _uniform(x, 0, 0.15)


def _thermal(x: Tensor) -> Tensor:
    """Grey, and light where a photo is dark, since people are warmer than what is round them."""
    return (1 - x.mean(1, keepdim=True)).clamp(min=0) ** _uniform(x, 0.7, 2.5) * _uniform(x, 0.6, 1)


def _filmed(x: Tensor) -> Tensor:
    """A long exposure's blur, and a sensor's noise, which the camera may have smoothed into blotches."""
    noise = torch.lerp(torch.randn_like(x[:, :1]), torch.randn_like(x), _uniform(x, 0, 0.5))
    noise = torch.lerp(noise, 3 * _blurred(noise, 3), _uniform(x, 0, 1))
    return torch.lerp(x, _blurred(x, 3), _uniform(x, 0, 1)) + noise * _uniform(x, 0, 0.14) ** 2


def _lamps(x: Tensor, spread: float) -> Tensor:
    points = spread * torch.randn(len(x), 1, _LAMPS, _LAMPS, device=x.device)
    return interpolate(points, x.shape[2:], mode="bicubic", align_corners=True)


def _blurred(x: Tensor, side: int) -> Tensor:
    rows = avg_pool2d(x, (1, side), 1, (0, side // 2), count_include_pad=False)
    return avg_pool2d(rows, (side, 1), 1, (side // 2, 0), count_include_pad=False)


def _uniform(x: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """A number for each picture, or for each of its channels."""
    return low + (high - low) * torch.rand(len(x), channels, 1, 1, device=x.device)
