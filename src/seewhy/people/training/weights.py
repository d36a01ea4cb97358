"""Moving weights into the PyTorch network, from ImageNet or a stored model, and out of it as int8."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from seewhy.people.network.architecture import PRETRAINED, STRIDES
from seewhy.people.network.model import PeopleModel
from seewhy.people.training.network import NetworkInputs, SwitchableDeepNetwork
from seewhy.runtime.errors import BadFile
from seewhy.runtime.pretrained import pretrained_weights

#: The commit of the pretrained weights on the model hub.
_REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
#: Weights are quantised to seven bits: on an x86 without VNNI, sums of two eight-bit products overflow.
_LARGEST_WEIGHT = 63


def load_imagenet(network: SwitchableDeepNetwork, folder: Path | None) -> None:
    """Copy ImageNet's weights into the backbones, from a `folder` or else from the download."""
    advice = "name a folder that holds it with --weights, or use --from"
    path = pretrained_weights(PRETRAINED, folder, advice, revision=_REVISION)
    try:
        pretrained = load_file(path)
        for conv, unit in network.layers.convs.items():
            for module, source in zip(unit, conv.origin or (), strict=False):
                module.load_state_dict({key: pretrained[f"{source}.{key}"] for key in module.state_dict()})
    except Exception as error:  # safetensors has an error type of its own, PyTorch several
        raise BadFile(path, f"does not hold the weights of {PRETRAINED}; download them again") from error


def restore(model: PeopleModel) -> SwitchableDeepNetwork:
    """Return a stored model as a PyTorch network, which can be trained further."""
    network = SwitchableDeepNetwork(model.architecture, normalised=False)

    def stored(layer: str, field: str) -> Tensor:
        return torch.tensor(model.arrays[f"{layer}.{field}"])

    for conv, unit in network.layers.convs.items():
        weight = stored(conv.name, "weight") * stored(conv.name, "scale").view(-1, 1, 1, 1)
        unit[0].load_state_dict({"weight": weight, "bias": stored(conv.name, "bias")})
    for name, module in _float_modules(network).items():
        module.load_state_dict({field: stored(name, field) for field in module.state_dict()})
    return network


@torch.no_grad()
def with_classes(network: SwitchableDeepNetwork, classes: Sequence[str]) -> SwitchableDeepNetwork:
    """Return a network for other classes, with this one's convolutions and new switchable layers.

    The proposer keeps its boxes, and its logits of the classes that stay.
    """
    old = network.shape
    copy = SwitchableDeepNetwork(old.for_classes(classes), network.layers.normalised)
    for conv, unit in copy.layers.convs.items():
        unit.load_state_dict(network.layers.convs[conv].state_dict())
    kept = [name for name in classes if name in old.classes]
    box_rows = [-4, -3, -2, -1]
    rows = [classes.index(name) for name in kept] + box_rows
    old_rows = [old.classes.index(name) for name in kept] + box_rows
    for stride in STRIDES:
        output = copy.layers.outputs[f"proposer.output{stride}"].state_dict()
        old_output = network.layers.outputs[f"proposer.output{stride}"].state_dict()
        for field, values in output.items():
            values[rows] = old_output[field][old_rows]
        output["bias"][-2:] += (torch.tensor(old.prior) / torch.tensor(copy.shape.prior)).log()
    return copy


@torch.no_grad()
def export(network: SwitchableDeepNetwork, samples: Iterable[NetworkInputs]) -> PeopleModel:
    """Quantise a network to int8, with each layer's range measured on `samples`. It is not yet calibrated."""
    network.eval()
    tensors = _activation_ranges(network, samples)
    layers = {conv.name: _quantised(unit) for conv, unit in network.layers.convs.items()}
    layers |= {name: module.state_dict() for name, module in _float_modules(network).items()}
    for name, fields in layers.items():
        tensors |= {f"{name}.{field}": value for field, value in fields.items()}
    arrays = {name: np.array(value.cpu().numpy(), order="C") for name, value in tensors.items()}
    # A slope of 1 and an offset of 0, for the proposer and for each part.
    arrays["calibration"] = np.tile(np.array([1, 0], np.float32), (1 + len(network.parts), 1))
    return PeopleModel(network.shape, arrays)


def _float_modules(network: SwitchableDeepNetwork) -> dict[str, nn.Module]:
    """Return the modules that are stored unquantised, by their names in the file."""
    modules: dict[str, nn.Module] = {**network.layers.outputs, **network.part_layers}
    if network.moves is not None:
        modules["moves"] = network.moves
    return modules


def _activation_ranges(network: SwitchableDeepNetwork, samples: Iterable[NetworkInputs]) -> dict[str, Tensor]:
    """Return each layer's lowest and highest output (2,), averaged over the samples and widened to hold 0."""
    recorded: dict[str, list[Tensor]] = {}
    network.layers.ranges = recorded
    for crops, windows in samples:
        network.propose(crops)
        if network.shape.parts:
            network.features(windows)
    network.layers.ranges = None
    ranges = {}
    for name, of_each_sample in recorded.items():
        low, high = torch.stack(of_each_sample).mean(0)
        ranges[f"{name}.range"] = torch.stack([low.clamp(max=0), high.clamp(min=0)])
    return ranges


def _quantised(unit: nn.Sequential) -> dict[str, Tensor]:
    """Return a convolution's int8 weights, a scale for each filter, and its bias, with any norm folded in."""
    convolution, *norm = unit
    assert isinstance(convolution, nn.Conv2d)
    if norm and isinstance(norm[0], nn.BatchNorm2d):
        convolution = nn.utils.fuse_conv_bn_eval(convolution, norm[0])
    weight, bias = convolution.state_dict().values()
    scale = (weight.abs().amax((1, 2, 3)) / _LARGEST_WEIGHT).clamp(min=1e-5)
    return {"weight": (weight / scale.view(-1, 1, 1, 1)).round().to(torch.int8), "scale": scale, "bias": bias}
