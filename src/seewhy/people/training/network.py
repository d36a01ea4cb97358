"""The Switchable Deep Network in PyTorch, for training. `people/network/architecture.py` lays it out."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from seewhy.people.network import architecture
from seewhy.people.network.architecture import (
    MOVE,
    PIXEL_SPREAD,
    PIXEL_ZERO,
    STRIDES,
    Architecture,
    Conv,
    Part,
    Survey,
)
from seewhy.people.network.proposer import MAX_LOG_SIZE
from seewhy.srbm import MeanField, SwitchableRBM

#: A new proposer gives this logit, a score of 1%, at every cell.
_INITIAL_LOGIT = -4.6
#: A new part gives this logit, about 8%, for how much of it is covered.
_INITIAL_COVERED_LOGIT = -2.5
#: An activation's range leaves out one value in so many at each end. Outliers would waste the 256 levels.
_VALUES_PER_OUTLIER = 50_000


class NetworkInputs(NamedTuple):
    """A batch of inputs for each of the two stages, as floats (n, 3, height, width) from 0 to 255."""

    crops: Tensor
    windows: Tensor


@dataclass(frozen=True)
class Proposals:
    """The proposer's outputs at each of the p cells of its maps, for a batch of n crops."""

    logits: Tensor  #: (n, p, classes)
    boxes: Tensor  #: (n, p, 4) xyxy, in the crops' pixels
    centres: Tensor  #: (p, 2) of the cells, in pixels
    strides: Tensor  #: (p,) of each cell's map, finest first
    stages: list[Tensor]  #: the backbone's feature maps, for distillation


@dataclass(frozen=True)
class WindowOutputs:
    """The switchable layers' outputs for n windows. `moves` and `covered` are 0 if they do not refine."""

    shares: Tensor  #: (n, parts, classes) what each part adds to each class's logit
    moves: Tensor  #: (n, 4) of the box's edges, as `moved` takes them
    covered: Tensor  #: (n, parts) the logit of the share of each part that is occluded
    fields: list[MeanField]  #: the posterior of each part


class TorchLayers(nn.Module):
    """The operations of `architecture.Layers`, as PyTorch's modules.

    `normalised` adds batch normalisation. A network from a stored model has none, since storing folds it in.
    """

    def __init__(self, shape: Architecture, normalised: bool) -> None:
        super().__init__()
        self.normalised = normalised
        survey = Survey(shape)
        self.convs: dict[Conv, nn.Sequential] = {}
        for layer, inputs in survey.convs.items():
            padding = layer.kernel // 2
            convolution = nn.Conv2d(
                inputs, layer.width, layer.kernel, layer.stride, padding, bias=not normalised
            )
            self.convs[layer] = nn.Sequential(convolution)
            if normalised:
                self.convs[layer].append(nn.BatchNorm2d(layer.width))
        self.outputs = {name: nn.Conv2d(inputs, width, 1) for name, (width, inputs) in survey.outputs.items()}
        # PyTorch finds the modules through this list, and not in the two plain dicts.
        self.units = nn.ModuleList([*self.convs.values(), *self.outputs.values()])
        self.ranges: dict[str, list[Tensor]] | None = None  # set it to {} to record each layer's range

    def conv(self, layer: Conv, x: Tensor) -> Tensor:
        """Apply a convolution, with its normalisation and ReLU if it has them."""
        x = self.convs[layer](x)
        return self._recorded(layer.name, x.relu_() if layer.relu else x)

    def output(self, name: str, x: Tensor, width: int) -> Tensor:
        """Apply a 1×1 output convolution, in float32 even under mixed precision."""
        with torch.autocast(x.device.type, enabled=False):
            return self.outputs[name](x.float())

    def add(self, name: str, a: Tensor, b: Tensor) -> Tensor:
        """Return relu(a + b), which ends a residual block."""
        return self._recorded(name, (a + b).relu_())

    def pool(self, x: Tensor) -> Tensor:
        """Return the 3×3 maximum at stride 2."""
        return functional.max_pool2d(x, 3, 2, 1)

    def upsample(self, x: Tensor) -> Tensor:
        """Repeat each cell 2×2."""
        return functional.interpolate(x, scale_factor=2)

    def _recorded(self, name: str, x: Tensor) -> Tensor:
        """Return `x`, and note its lowest and highest value if ranges are being recorded."""
        if self.ranges is not None:
            values = x.flatten().float()
            rank = max(1, len(values) // _VALUES_PER_OUTLIER)
            low = values.topk(rank, largest=False).values[-1]
            high = values.topk(rank, largest=True).values[-1]
            self.ranges.setdefault(name, []).append(torch.stack([low, high]))
        return x


class Readout(nn.Module):
    """A linear head for each component of a switchable layer, averaged over the switch."""

    def __init__(self, shape: Architecture, width: int, initial_bias: float = 0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(shape.components, shape.hidden, width))
        self.bias = nn.Parameter(torch.full((shape.components, width), float(initial_bias)))

    def forward(self, field: MeanField) -> Tensor:
        """Return the outputs (n, width) for a posterior."""
        by_component = torch.einsum("nkm,kmo->nko", field.hidden - 0.5, self.weight) + self.bias
        return (by_component * field.switch[..., None]).sum(1)


class PartLayer(SwitchableRBM):
    """One part's switchable layer. Where it refines, each component has its own way to move a box."""

    def __init__(self, shape: Architecture, part: Part) -> None:
        inputs = shape.inputs(part)
        temperature = math.sqrt(inputs) / 4
        super().__init__(
            inputs,
            shape.hidden,
            shape.components,
            len(shape.classes),
            mask_steps=shape.mask_steps,
            temperature=temperature,
        )
        self.part = part
        if shape.refines:
            self.moves = Readout(shape, 4)
            self.covered = Readout(shape, 1, initial_bias=_INITIAL_COVERED_LOGIT)

    def inputs(self, features: Tensor) -> Tensor:
        """Return its visible units (n, inputs), from whole grids of features (n, rows, columns, channels)."""
        return features[:, self.part.rows, self.part.columns].flatten(1)


class SwitchableDeepNetwork(nn.Module):
    """The proposer and the second stage. Pixels are floats (n, 3, height, width) from 0 to 255."""

    def __init__(self, shape: Architecture, normalised: bool = True) -> None:
        super().__init__()
        self.shape = shape
        self.layers = TorchLayers(shape, normalised)
        self.part_layers = {part.name: PartLayer(shape, part) for part in shape.parts}
        self.parts = nn.ModuleDict(self.part_layers)
        self.moves = nn.Linear(shape.inputs(), 4) if shape.moves_boxes else None
        with torch.no_grad():
            for stride in STRIDES:  # begin with the prior's box and a low score everywhere
                output = self.layers.outputs[f"proposer.output{stride}"].state_dict()
                output["weight"].mul_(0.1)
                output["bias"][:-4] = _INITIAL_LOGIT
                output["bias"][-4:] = 0

    def propose(self, pixels: Tensor) -> Proposals:
        """Run the first stage on a batch of crops."""
        maps, stages = architecture.proposer(self.layers, _normalised(pixels), self.shape)
        outputs = torch.cat([each.flatten(2) for each in maps], 2).transpose(1, 2)  # (n, p, classes + 4)
        logits, offsets, log_sizes = outputs.split([len(self.shape.classes), 2, 2], 2)
        levels = zip(maps, STRIDES, strict=True)
        anchors = torch.cat([_anchors(each, stride, self.shape.prior) for each, stride in levels])
        cell_centres, strides, prior_sizes = anchors.split([2, 1, 2], 1)
        centres = cell_centres + offsets * strides
        half_sizes = log_sizes.clamp(-MAX_LOG_SIZE, MAX_LOG_SIZE).exp() * prior_sizes / 2
        boxes = torch.cat([centres - half_sizes, centres + half_sizes], 2)
        return Proposals(logits, boxes, cell_centres, strides[:, 0], stages)

    def features(self, windows: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return each window's features (n, rows, columns, channels) in (0, 1), and the backbone's maps."""
        logits, stages = architecture.window_features(self.layers, _normalised(windows), self.shape)
        return logits.sigmoid().permute(0, 2, 3, 1), stages

    def direct_moves(self, features: Tensor) -> Tensor:
        """Return the part of the moves (n, 4) that is linear in the features. The components correct it."""
        if self.moves is None:
            return features.new_zeros(len(features), 4)
        return self.moves(features.flatten(1) - 0.5)

    def score_windows(self, features: Tensor) -> WindowOutputs:
        """Run the switchable layers on the windows' features, in float32 even under mixed precision."""
        with torch.autocast(features.device.type, enabled=False):
            layers = list(self.part_layers.values())
            fields = [layer.mean_field(layer.inputs(features)) for layer in layers]
            pairs = list(zip(layers, fields, strict=True))
            shares = torch.stack([layer.label_logits(field) for layer, field in pairs], 1)
            moves = self.direct_moves(features)
            covered = torch.zeros_like(shares[..., 0])
            if self.shape.refines:
                moves = moves + sum(layer.moves(field) for layer, field in pairs)
                covered = torch.cat([layer.covered(field) for layer, field in pairs], 1)
        return WindowOutputs(shares, moves, covered, fields)


def moved(boxes: Tensor, moves: Tensor) -> Tensor:
    """Shift each edge of `boxes` (n, 4). A move of 1 is the share `MOVE` of the box's width or height."""
    return boxes + moves * MOVE * (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)


def _normalised(pixels: Tensor) -> Tensor:
    return ((pixels - PIXEL_ZERO) / PIXEL_SPREAD).contiguous(memory_format=torch.channels_last)


def _anchors(output_map: Tensor, stride: int, prior: tuple[float, float]) -> Tensor:
    """Return a row for each cell of a map, in pixels: x, y, the stride, and the prior's width and height."""
    rows, columns = (torch.arange(count, device=output_map.device) + 0.5 for count in output_map.shape[2:])
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    constants = [torch.full_like(x, value) for value in (1, *prior)]
    return torch.stack([x, y, *constants], 2).flatten(0, 1) * stride
