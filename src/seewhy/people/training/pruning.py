"""Making a thin network from a wide one: choose the channels to keep, then learn from the wide one.

Inside each residual block, and all along the first stage, the copy keeps the channels from which the others
are best predicted, and folds that prediction into the convolutions that read them. A thin network from random
weights would need far more time.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import mse_loss, pad

from seewhy.people.network.architecture import Architecture, Bundle, prunable
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.training.crops import HardNegative
from seewhy.people.training.examples import Example
from seewhy.people.training.losses import imitation_loss
from seewhy.people.training.network import Proposals, SwitchableDeepNetwork, Verdicts
from seewhy.runtime.progress import progress

#: What makes `fast`: these shares of the first stage's channels and of those inside the later blocks, and a
#: smaller picture. The int8 kernels work on 16 channels at a time, so 24 would cost as much as 32.
_FIRST_KEPT, _LATER_KEPT, _SHORTEST = 0.5, 0.375, 25
_FEATURE_WEIGHT = 4.0
_MOVE_WEIGHT = 0.2
#: Lures are looked for down to this logit, which is far below a model's floor, and this height.
_HARD_NEGATIVE_FLOOR, _HARD_NEGATIVE_HEIGHT = -3.0, 80


def pruned_shape(wide: Architecture) -> Architecture:
    first = max(1, round(min(wide.widths[0], wide.inner_widths[0]) * _FIRST_KEPT))
    later = (max(1, round(width * _LATER_KEPT)) for width in wide.inner_widths[1:])
    return replace(wide, widths=(first, *wide.widths[1:]), inner_widths=(first, *later), shortest=_SHORTEST)


@torch.no_grad()
def pruned(network: SwitchableDeepNetwork, samples: Sequence[tuple[Tensor, Tensor]]) -> SwitchableDeepNetwork:
    """`network` is a restored one, and `samples` are crops and windows like those that it is to see."""
    thin = SwitchableDeepNetwork(pruned_shape(network.shape), False)
    weights = network.state_dict()
    wanted = thin.state_dict()
    paths = {module: path for path, module in network.named_modules()}
    keys = {conv.name: paths[unit[0]] for conv, unit in network.layers.convs.items()}
    bundles = prunable(network.shape)
    moments = _input_moments(network, bundles, samples)
    for writers, readers in bundles:
        filters = {name: weights[f"{keys[name]}.weight"] for name in readers}
        following = torch.cat([pad(each, [0, 3 - each.shape[3]] * 2) for each in filters.values()])
        together = torch.stack([moments[name] for name in readers]).mean(0)
        kept = choose_channels(together, following, len(wanted[f"{keys[writers[0]]}.bias"]))
        for key in (f"{keys[name]}.{field}" for name in writers for field in ("weight", "bias")):
            weights[key] = weights[key][kept]
        for name, each in filters.items():
            folded = torch.einsum("ochw,ck->okhw", each, prediction(moments[name], kept))
            weights[f"{keys[name]}.weight"] = folded
    thin.load_state_dict(weights)
    return thin


def choose_channels(moments: Tensor, following: Tensor, count: int) -> list[int]:
    """Greedily, the channels that explain most of what the filters `following` read.

    `moments` is E[x xᵀ] (c, c).
    """
    use = torch.einsum("ochw,odhw->cd", following, following).double()
    unexplained = _invertible(moments)
    kept = list[int]()
    used = use @ unexplained
    for _ in range(count):
        gains = (used * unexplained).sum(0) / unexplained.diag().clamp(min=1e-12)
        gains[kept] = -1
        kept.append(int(gains.argmax()))
        column = unexplained[kept[-1]]
        used = used - (use @ column).outer(column / column[kept[-1]])
        unexplained = unexplained - column.outer(column / column[kept[-1]])
    return kept


def prediction(moments: Tensor, kept: list[int]) -> Tensor:
    """The least-squares prediction (c, kept) of all channels from those kept."""
    moments = _invertible(moments)
    return torch.linalg.solve(moments[kept][:, kept], moments[kept]).T.float()


def _invertible(moments: Tensor) -> Tensor:
    return moments.double() + 1e-6 * moments.diag().mean() * torch.eye(len(moments))


def _input_moments(
    network: SwitchableDeepNetwork, bundles: Sequence[Bundle], samples: Sequence[tuple[Tensor, Tensor]]
) -> dict[str, Tensor]:
    """Σ x xᵀ over the inputs of each convolution that reads one of the `bundles`."""
    readers = {name for each in bundles for name in each.readers}
    names: dict[nn.Module, str] = {
        unit: conv.name for conv, unit in network.layers.convs.items() if conv.name in readers
    }
    moments: dict[str, Tensor] = {}

    def record(unit: nn.Module, inputs: tuple[Tensor]) -> None:
        x = inputs[0].transpose(0, 1).flatten(1)
        moments[names[unit]] = x @ x.T + moments.get(names[unit], 0)

    hooks = [unit.register_forward_pre_hook(record) for unit in names]
    for crops, windows in samples:
        network.propose(crops)
        network.features(windows)
    for hook in hooks:
        hook.remove()
    return moments


def hard_negatives(model: PeopleModel, negatives: Sequence[Example]) -> list[HardNegative]:
    """The two likeliest boxes of each picture. What tempts a wide proposer fools its thin copy too."""
    network = Network(replace(model, floor=_HARD_NEGATIVE_FLOOR))
    found = []
    for example in progress(negatives, "looking for hard negatives"):
        boxes, logits = network.propose(example.picture, _HARD_NEGATIVE_HEIGHT)
        found += [HardNegative(example, *pair) for pair in zip(boxes[:2], expit(logits[:2]), strict=True)]
    return found


def proposer_loss(teacher: SwitchableDeepNetwork, pixels: Tensor, proposals: Proposals) -> Tensor:
    """How far the thin proposer is from the wide one's scores, boxes and features."""
    taught = teacher.propose(pixels)
    scores = taught.logits.sigmoid()
    answers = imitation_loss(proposals, scores * (scores > 0.03), taught.boxes)
    return answers + _feature_loss(proposals.stages, taught.stages)


def window_loss(
    teacher: SwitchableDeepNetwork, windows: Tensor, verdicts: Verdicts, stages: list[Tensor]
) -> Tensor:
    """The same for the second stage."""
    features, taught_stages = teacher.features(windows)
    taught = teacher.judge(features)
    logits = taught.shares.sum(1).float()
    answers = 2 * cross_entropy(verdicts.shares.sum(1) / 2, (logits / 2).sigmoid())
    misfit = (verdicts.moves - taught.moves).abs().sum(1) * logits.sigmoid()
    return answers + _MOVE_WEIGHT * misfit.mean() + _feature_loss(stages, taught_stages)


def _feature_loss(stages: list[Tensor], taught_stages: list[Tensor]) -> Tensor:
    """The share of each stage's power that the thin network gets wrong."""
    pairs = ((own.float(), taught.float()) for own, taught in zip(stages, taught_stages, strict=True))
    wrong = [mse_loss(own, taught) / taught.square().mean() for own, taught in pairs]
    return _FEATURE_WEIGHT * torch.stack(wrong).mean()
