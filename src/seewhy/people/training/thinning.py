"""A thin copy of a network, for distillation to start from.

Inside each residual block it keeps the channels from which the others are best predicted, and folds that
prediction into the next convolution. A thin network from random weights would need far more data and time.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from seewhy.people.training.network import SwitchableDeepNetwork

#: What makes `fast`: this share of the channels inside the blocks, and a smaller picture.
_KEPT, _SHORTEST = 0.375, 26


@torch.no_grad()
def thinned(
    network: SwitchableDeepNetwork, samples: Sequence[tuple[Tensor, Tensor]]
) -> SwitchableDeepNetwork:
    """`network` is a restored one, and `samples` are crops and windows like those that it is to see."""
    shape = replace(network.shape, inner=network.shape.inner * _KEPT, shortest=_SHORTEST)
    thin = SwitchableDeepNetwork(shape, normalised=False)
    weights, wanted = network.state_dict(), thin.state_dict()
    for name, moments in _inner_moments(network, samples).items():
        first, second = (f"layers.units.{name.removesuffix('conv2')}{each}.0" for each in ("conv1", "conv2"))
        following = weights[f"{second}.weight"]
        kept, prediction = choose_channels(moments, following, len(wanted[f"{first}.bias"]))
        weights |= {key: weights[key][kept] for key in (f"{first}.weight", f"{first}.bias")}
        weights[f"{second}.weight"] = torch.einsum("ochw,ck->okhw", following, prediction)
    thin.load_state_dict(weights)
    return thin


def choose_channels(moments: Tensor, following: Tensor, count: int) -> tuple[list[int], Tensor]:
    """Greedily, the channels that explain most of what the convolution `following` reads.

    `moments` is E[x xᵀ] (c, c). Also returns the least-squares prediction (c, count) of all from the kept.
    """
    moments = moments.double() + 1e-6 * moments.diag().mean() * torch.eye(len(moments))
    use = torch.einsum("ochw,odhw->cd", following, following).double()
    unexplained, kept = moments.clone(), list[int]()
    used = use @ unexplained
    for _ in range(count):
        gains = (used * unexplained).sum(0) / unexplained.diag().clamp(min=1e-12)
        gains[kept] = -1
        kept.append(int(gains.argmax()))
        column = unexplained[kept[-1]]
        used = used - (use @ column).outer(column / column[kept[-1]])
        unexplained = unexplained - column.outer(column / column[kept[-1]])
    return kept, torch.linalg.solve(moments[kept][:, kept], moments[kept]).T.float()


def _inner_moments(
    network: SwitchableDeepNetwork, samples: Sequence[tuple[Tensor, Tensor]]
) -> dict[str, Tensor]:
    """Σ x xᵀ over the inputs of each block's second convolution, by its key among the units."""
    names = {unit: name for name, unit in network.layers.units.items() if name.endswith("conv2")}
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
