"""Knowledge distillation: a student's losses against its teacher's outputs, and mining hard negatives."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import mse_loss

from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.training.crops import HardNegative
from seewhy.people.training.examples import Example
from seewhy.people.training.first_stage import dense_loss
from seewhy.people.training.network import Proposals, SwitchableDeepNetwork, WindowOutputs
from seewhy.runtime.progress import progress

#: A cell that the teacher scores no higher than this is background.
_BACKGROUND_SCORE = 0.03
#: Both networks' logits for a window are divided by this before they are compared.
_TEMPERATURE = 2
#: The weight of the loss on the stages' features, where that of the scores is 1.
_FEATURE_WEIGHT = 4.0
#: The weight of the loss on the boxes' moves.
_MOVE_WEIGHT = 0.2

#: Hard negatives are mined down to this logit, which is far below a model's floor.
_MINING_FLOOR = -3.0
#: They are at least this many pixels tall.
_MINING_HEIGHT = 80
#: Each picture gives at most this many.
_MINED_A_PICTURE = 2


def mine_hard_negatives(model: PeopleModel, negatives: Sequence[Example]) -> list[HardNegative]:
    """Return the best proposals in the negative pictures. What fools a teacher fools its student too."""
    network = Network(replace(model, floor=_MINING_FLOOR))
    mined = []
    for example in progress(negatives, "looking for hard negatives"):
        boxes, logits = network.propose(example.picture, _MINING_HEIGHT)
        scores = expit(logits.max(axis=1))
        for box, score in zip(boxes[:_MINED_A_PICTURE], scores[:_MINED_A_PICTURE], strict=True):
            mined.append(HardNegative(example, box, score))
    return mined


def proposer_loss(teacher: SwitchableDeepNetwork, pixels: Tensor, proposals: Proposals) -> Tensor:
    """Return how far the student's `proposals` are from the teacher's scores, boxes and features."""
    target = teacher.propose(pixels)
    scores = target.logits.sigmoid()
    output_loss = dense_loss(proposals, scores * (scores > _BACKGROUND_SCORE), target.boxes)
    return output_loss + _feature_loss(proposals.stages, target.stages)


def window_loss(
    teacher: SwitchableDeepNetwork, windows: Tensor, outputs: WindowOutputs, stages: list[Tensor]
) -> Tensor:
    """Return how far the student's second stage is from the teacher's scores, moves and features."""
    target_features, target_stages = teacher.features(windows)
    target = teacher.score_windows(target_features)
    target_logits = target.shares.sum(1).float()
    soft_logits = outputs.shares.sum(1) / _TEMPERATURE
    score_loss = _TEMPERATURE * cross_entropy(soft_logits, (target_logits / _TEMPERATURE).sigmoid())
    move_losses = (outputs.moves - target.moves).abs().sum(1) * target_logits.amax(1).sigmoid()
    return score_loss + _MOVE_WEIGHT * move_losses.mean() + _feature_loss(stages, target_stages)


def _feature_loss(stages: list[Tensor], target_stages: list[Tensor]) -> Tensor:
    """Return the mean over the stages of the squared error, relative to the teacher's mean square."""
    errors = []
    for stage, target_stage in zip(stages, target_stages, strict=True):
        target = target_stage.float()
        errors.append(mse_loss(stage.float(), target) / target.square().mean())
    return _FEATURE_WEIGHT * torch.stack(errors).mean()
