"""Learning from a larger model: its scores, its boxes, and the features that it brought from ImageNet."""

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from seewhy.people.architecture import Architecture, Backbone
from seewhy.people.training.losses import imitation_loss, window_loss
from seewhy.people.training.network import Proposals, SwitchableDeepNetwork

_FEATURE_WEIGHT = 2.0


class Distillation(nn.Module):
    """Losses that draw a student towards a teacher. The parameters map one's stages to the other's."""

    def __init__(self, teacher: SwitchableDeepNetwork, student: Architecture) -> None:
        super().__init__()
        self.teacher = teacher.requires_grad_(False)
        self.proposer_maps = _maps(student.proposer, teacher.shape.proposer)
        self.window_maps = _maps(student.window, teacher.shape.window)

    def proposer_loss(self, pixels: Tensor, proposals: Proposals) -> Tensor:
        taught = self.teacher.propose(pixels)
        scores = taught.logits.sigmoid()
        answers = imitation_loss(proposals, scores * (scores > 0.03), taught.boxes)
        return answers + _feature_loss(self.proposer_maps, proposals.stages, taught.stages)

    def window_loss(self, windows: Tensor, logits: Tensor, stages: list[Tensor]) -> Tensor:
        features, taught_stages = self.teacher.features(windows)
        taught = self.teacher.judge(features).shares.sum(1)
        answers = 2 * window_loss(logits / 2, (taught / 2).sigmoid(), torch.ones_like(logits))
        return answers + _feature_loss(self.window_maps, stages, taught_stages)


def _maps(student: Backbone, teacher: Backbone) -> nn.ModuleList:
    pairs = zip(student.widths[1:], teacher.widths[1:], strict=True)
    return nn.ModuleList(nn.Conv2d(own, other, 1) for own, other in pairs)


def _feature_loss(maps: nn.ModuleList, stages: list[Tensor], taught_stages: list[Tensor]) -> Tensor:
    losses = [
        mse_loss(project(stage).float(), taught.float() / taught.float().std())
        for project, stage, taught in zip(maps, stages, taught_stages, strict=True)
    ]
    return _FEATURE_WEIGHT * torch.stack(losses).mean()
