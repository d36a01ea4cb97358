"""Learning from a wider model: its scores, its boxes, and the features that it brought from ImageNet."""

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from seewhy.people.training import losses
from seewhy.people.training.network import Proposals, SwitchableDeepNetwork

_FEATURE_WEIGHT = 4.0


def proposer_loss(teacher: SwitchableDeepNetwork, pixels: Tensor, proposals: Proposals) -> Tensor:
    taught = teacher.propose(pixels)
    scores = taught.logits.sigmoid()
    answers = losses.imitation_loss(proposals, scores * (scores > 0.03), taught.boxes)
    return answers + _feature_loss(proposals.stages, taught.stages)


def window_loss(
    teacher: SwitchableDeepNetwork, windows: Tensor, logits: Tensor, stages: list[Tensor]
) -> Tensor:
    features, taught_stages = teacher.features(windows)
    taught = teacher.judge(features).shares.sum(1)
    answers = 2 * losses.window_loss(logits / 2, (taught / 2).sigmoid(), torch.ones_like(logits))
    return answers + _feature_loss(stages, taught_stages)


def _feature_loss(stages: list[Tensor], taught_stages: list[Tensor]) -> Tensor:
    """The share of each stage's power that the student gets wrong."""
    pairs = ((own.float(), taught.float()) for own, taught in zip(stages, taught_stages, strict=True))
    return (
        _FEATURE_WEIGHT
        * torch.stack([mse_loss(own, taught) / taught.square().mean() for own, taught in pairs]).mean()
    )
