"""Other light, other cameras: colour, exposure and noise, applied to a whole batch on its device."""

import torch
from torch import Tensor


def vary_colours(pixels: Tensor, strength: float) -> Tensor:
    """From uint8 (n, h, w, 3) to varied floats (n, 3, h, w) from 0 to 255. `strength` is from 0 to 1."""
    x = pixels.permute(0, 3, 1, 2).contiguous() / 255

    def uniform(reach: float, channels: int = 1) -> Tensor:
        return (torch.rand(len(x), channels, 1, 1, device=x.device) * 2 - 1) * (reach * strength)

    def sometimes(chance: float) -> Tensor:
        return (torch.rand(len(x), 1, 1, 1, device=x.device) < chance * strength).float()

    x = torch.lerp(x, x.roll(1, 1), sometimes(0.25) * uniform(1).abs())  # hue
    x = torch.lerp(x.mean(1, keepdim=True), x, (1 + uniform(0.6)) * (1 - sometimes(0.1)))  # saturation
    x = (x - 0.45) * uniform(0.3).exp() + 0.45  # contrast
    x = (x * (uniform(0.3) + uniform(0.08, 3)).exp()).clamp(0, 1) ** uniform(0.3).exp()  # exposure, gamma
    return (x + torch.randn_like(x[:1]) * sometimes(0.3) * uniform(0.04)).clamp(0, 1) * 255
