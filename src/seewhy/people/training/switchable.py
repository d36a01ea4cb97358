"""Teaching the switchable layers: generative pre-training, and keeping their switches in use afterwards."""

import torch
from torch import Tensor

from seewhy.people.training.network import SwitchableDeepNetwork, part_inputs

#: A hidden unit sums a thousand positive inputs, and a larger learning rate would saturate it.
MOST_RATE = 7e-4
_SWITCH_WEIGHT, _EVENING_RATE = 0.03, 0.05


def pretrain(network: SwitchableDeepNetwork, features: Tensor, labels: Tensor) -> None:
    """Fit each layer to its part of the windows' `features`, as a generative model."""
    for part, layer in network.switchable_layers().items():
        layer.fit(part_inputs(features, part), labels, epochs=6, seed=int(torch.randint(2**31, ())))
        with torch.no_grad():  # each layer has learned the whole logit, and is to give a share of it
            layer.U.div_(len(network.parts))
            layer.d.div_(len(network.parts))


def judge_in_training(
    network: SwitchableDeepNetwork, features: Tensor, people: Tensor
) -> tuple[Tensor, Tensor]:
    """The windows' logits, and a loss that is least when the switches are decided and all components used.

    `people` (n,) weighs the windows. This also nudges the switches' biases towards even use, which a gradient
    cannot do: an unused component has none.
    """
    verdicts = network.judge(features)
    weighted = people[:, None, None] * verdicts.switches  # (n, parts, components)
    with torch.no_grad():
        for layer, use in zip(network.switchable_layers().values(), weighted.sum(0).log1p(), strict=True):
            layer.switch_bias.sub_(_EVENING_RATE * layer.temperature * (use - use.mean()))
    weighted = weighted / people.sum().clamp(min=1)
    usage = weighted.sum(0)
    doubt = -(weighted * (verdicts.switches + 1e-6).log()).sum(0)
    evenness = -usage * (usage + 1e-6).log()
    return verdicts.shares.sum(1), _SWITCH_WEIGHT * (doubt - 2 * evenness).sum(1).mean()
