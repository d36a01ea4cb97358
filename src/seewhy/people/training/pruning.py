"""Channel pruning: a narrow copy of a wide network, as the start for distillation or training.

Inside each residual block, and all along the first stage, the copy keeps the channels from which the others
are best predicted, and folds that prediction into the convolutions that read them. A narrow network from
random weights would need far more training.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from seewhy.people.network.architecture import Architecture, prunable
from seewhy.people.training.network import NetworkInputs, SwitchableDeepNetwork

# These three make `fast` from `accurate`. The int8 kernels work on 16 channels at a time, so 24 channels
# would cost as much as 32.
#: The share of the first stage's channels that are kept.
_FIRST_KEPT = 0.5
#: The share that are kept inside the blocks of the later stages.
_LATER_KEPT = 0.375
#: The copy scales a picture so that the shortest person is this many pixels tall.
_SHORTEST = 25


def pruned_shape(wide: Architecture) -> Architecture:
    """Return the architecture of a network's pruned copy."""
    first = max(1, round(min(wide.widths[0], wide.inner_widths[0]) * _FIRST_KEPT))
    later = (max(1, round(width * _LATER_KEPT)) for width in wide.inner_widths[1:])
    return replace(wide, widths=(first, *wide.widths[1:]), inner_widths=(first, *later), shortest=_SHORTEST)


@torch.no_grad()
def pruned(network: SwitchableDeepNetwork, samples: Sequence[NetworkInputs]) -> SwitchableDeepNetwork:
    """Return a pruned copy of a network in evaluation mode, fitted to inputs like `samples`."""
    copy = SwitchableDeepNetwork(pruned_shape(network.shape), network.layers.normalised)
    weights = network.state_dict()
    narrow_weights = copy.state_dict()
    module_keys = {module: key for key, module in network.named_modules()}
    units = {conv.name: unit for conv, unit in network.layers.convs.items()}
    key_of = {name: module_keys[unit[0]] for name, unit in units.items()}
    bundles = prunable(network.shape)
    moments = _input_moments(network, {name for bundle in bundles for name in bundle.readers}, samples)
    for writers, readers in bundles:
        filters = {name: weights[f"{key_of[name]}.weight"] for name in readers}
        all_filters = torch.cat([_padded_to_3x3(each) for each in filters.values()])
        mean_moments = torch.stack([moments[name] for name in readers]).mean(0)
        count = len(narrow_weights[f"{key_of[writers[0]]}.weight"])
        kept = choose_channels(mean_moments, all_filters, count)
        for name in writers:
            for key in units[name].state_dict(prefix=f"{module_keys[units[name]]}."):
                if weights[key].ndim:  # all but a batch norm's count of batches
                    weights[key] = weights[key][kept]
        for name in readers:
            folded = torch.einsum("ochw,ck->okhw", filters[name], reconstruction(moments[name], kept))
            weights[f"{key_of[name]}.weight"] = folded
    copy.load_state_dict(weights)
    return copy


def choose_channels(moments: Tensor, filters: Tensor, count: int) -> list[int]:
    """Greedily choose the `count` channels that best reconstruct the output of the filters that read them.

    `moments` (c, c) is E[x xᵀ] of the channels, and `filters` is (outputs, c, height, width).
    """
    gram = torch.einsum("ochw,odhw->cd", filters, filters).double()
    residual = _regularised(moments)  # the moments of what the kept channels leave unexplained
    gram_residual = gram @ residual
    kept = list[int]()
    for _ in range(count):
        gains = (gram_residual * residual).sum(0) / residual.diag().clamp(min=1e-12)
        gains[kept] = -1
        best = int(gains.argmax())
        kept.append(best)
        column = residual[best]
        coefficients = column / column[best]
        gram_residual = gram_residual - (gram @ column).outer(coefficients)
        residual = residual - column.outer(coefficients)
    return kept


def reconstruction(moments: Tensor, kept: list[int]) -> Tensor:
    """Return the matrix (c, kept) that predicts all channels from the kept ones, by least squares."""
    moments = _regularised(moments)
    return torch.linalg.solve(moments[kept][:, kept], moments[kept]).T.float()


def _regularised(moments: Tensor) -> Tensor:
    """Add a small ridge, so that the matrix can be inverted."""
    return moments.double() + 1e-6 * moments.diag().mean() * torch.eye(len(moments))


def _padded_to_3x3(filters: Tensor) -> Tensor:
    missing = 3 - filters.shape[3]
    return pad(filters, [0, missing, 0, missing])


def _input_moments(
    network: SwitchableDeepNetwork, names: set[str], samples: Sequence[NetworkInputs]
) -> dict[str, Tensor]:
    """Return Σ x xᵀ (c, c) over the inputs of each of the named convolutions."""
    name_of: dict[nn.Module, str] = {
        unit: conv.name for conv, unit in network.layers.convs.items() if conv.name in names
    }
    moments: dict[str, Tensor] = {}

    def record(unit: nn.Module, inputs: tuple[Tensor]) -> None:
        name = name_of[unit]
        x = inputs[0].transpose(0, 1).flatten(1)
        moments[name] = x @ x.T + moments.get(name, 0)

    hooks = [unit.register_forward_pre_hook(record) for unit in name_of]
    for crops, windows in samples:
        network.propose(crops)
        network.features(windows)
    for hook in hooks:
        hook.remove()
    return moments
