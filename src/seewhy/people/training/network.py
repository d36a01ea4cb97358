"""The Switchable Deep Network in PyTorch."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from seewhy.people.network import architecture
from seewhy.people.network.architecture import (
    MOVE,
    PIXEL_SPREAD,
    PIXEL_ZERO,
    PRIOR,
    STRIDES,
    Architecture,
    Conv,
    Part,
    Survey,
)
from seewhy.srbm import MeanField, SwitchableRBM


@dataclass(frozen=True)
class Proposals:
    """What the proposer says at each of the p cells of its maps, for a batch of n crops."""

    logits: Tensor  # (n, p)
    boxes: Tensor  # (n, p, 4)
    centres: Tensor  # (p, 2)
    strides: Tensor  # (p,)
    stages: list[Tensor]


@dataclass(frozen=True)
class Verdicts:
    """What the switchable layers say of n windows. Moves and cover are zero where they do not refine."""

    shares: Tensor  # (n, parts)
    moves: Tensor  # (n, 4)
    covered: Tensor  # (n, parts) logits
    fields: list[MeanField]  # of each part


class TorchLayers(nn.Module):
    """`architecture.Layers` as modules.

    A network that starts from a stored model has no batch normalisation, which storing folds away.
    """

    def __init__(self, shape: Architecture, normalised: bool) -> None:
        super().__init__()
        survey = Survey(shape)
        self.convs: dict[Conv, nn.Sequential] = {}
        for layer, inputs in survey.convs.items():
            geometry = layer.kernel, layer.stride, layer.kernel // 2
            convolution = nn.Conv2d(inputs, layer.width, *geometry, bias=not normalised)
            norm = [nn.BatchNorm2d(layer.width)] if normalised else []
            self.convs[layer] = nn.Sequential(convolution, *norm)
        self.outputs = {name: nn.Conv2d(inputs, width, 1) for name, (width, inputs) in survey.outputs.items()}
        self.units = nn.ModuleList([*self.convs.values(), *self.outputs.values()])
        self.ranges: dict[str, list[Tensor]] | None = None  # set it to {} to record the layers' outputs

    def conv(self, layer: Conv, x: Tensor) -> Tensor:
        x = self.convs[layer](x)
        return self._recorded(layer.name, x.relu_() if layer.relu else x)

    def output(self, name: str, x: Tensor, width: int) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return self.outputs[name](x.float())

    def add(self, name: str, a: Tensor, b: Tensor) -> Tensor:
        return self._recorded(name, (a + b).relu_())

    def pool(self, x: Tensor) -> Tensor:
        return functional.max_pool2d(x, 3, 2, 1)

    def upsample(self, x: Tensor) -> Tensor:
        return functional.interpolate(x, scale_factor=2)

    def _recorded(self, name: str, x: Tensor) -> Tensor:
        """Record all but the extreme outliers, which would waste most of the 256 levels."""
        if self.ranges is not None:
            values = x.flatten().float()
            tail = max(1, len(values) // 50_000)
            ends = [values.topk(tail, largest=largest).values[-1] for largest in (False, True)]
            self.ranges.setdefault(name, []).append(torch.stack(ends))
        return x


class Readout(nn.Module):
    """Each component's own linear function of its hidden units, averaged over the switch."""

    def __init__(self, shape: Architecture, width: int, start: float = 0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(shape.components, shape.hidden, width))
        self.bias = nn.Parameter(torch.full((shape.components, width), float(start)))

    def forward(self, field: MeanField) -> Tensor:
        answers = torch.einsum("nkm,kmo->nko", field.hidden - 0.5, self.weight) + self.bias
        return (answers * field.switch[..., None]).sum(1)


class PartLayer(SwitchableRBM):
    """One part's switchable layer. Where it refines, each component has its own way to move a box."""

    def __init__(self, shape: Architecture, part: Part) -> None:
        inputs = shape.inputs(part)
        temperature = math.sqrt(inputs) / 4
        super().__init__(
            inputs, shape.hidden, shape.components, mask_steps=shape.mask_steps, temperature=temperature
        )
        self.rows = slice(part.top, part.bottom)
        if shape.refines:
            self.moves = Readout(shape, 4)
            self.covered = Readout(shape, 1, start=-2.5)

    def inputs(self, features: Tensor) -> Tensor:
        """Its visible units, from whole grids."""
        return features[:, self.rows].flatten(1)


class SwitchableDeepNetwork(nn.Module):
    """Both stages. Pixels are floats from 0 to 255, laid out as (n, 3, h, w)."""

    def __init__(self, shape: Architecture, normalised: bool = True) -> None:
        super().__init__()
        self.shape = shape
        self.layers = TorchLayers(shape, normalised)
        self.part_layers = {part.name: PartLayer(shape, part) for part in shape.parts}
        self.parts = nn.ModuleDict(self.part_layers)
        self.moves = nn.Linear(shape.inputs(), 4) if shape.refines and shape.parts else None
        with torch.no_grad():
            for stride in STRIDES:  # start with a box of the usual shape everywhere, and 1% belief in it
                output = self.layers.outputs[f"proposer.output{stride}"].state_dict()
                output["weight"].mul_(0.1)
                output["bias"].copy_(torch.tensor([-4.6, 0, 0, 0, 0]))

    def propose(self, pixels: Tensor) -> Proposals:
        maps, stages = architecture.proposer(self.layers, _normalised(pixels), self.shape)
        values = torch.cat([each.flatten(2) for each in maps], 2).transpose(1, 2)
        cells = torch.cat([_cells(each, stride) for each, stride in zip(maps, STRIDES, strict=True)])
        centres, strides, priors = cells.split([2, 1, 2], 1)
        middles = centres + values[..., 1:3] * strides
        halves = values[..., 3:].clamp(-4, 4).exp() * priors / 2
        boxes = torch.cat([middles - halves, middles + halves], 2)
        return Proposals(values[..., 0], boxes, centres, strides[:, 0], stages)

    def features(self, windows: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Each window's grid (n, rows, columns, channels) in (0, 1), and the stages behind it."""
        logits, stages = architecture.window_features(self.layers, _normalised(windows), self.shape)
        return logits.sigmoid().permute(0, 2, 3, 1), stages

    def direct_moves(self, features: Tensor) -> Tensor:
        """The share of the moves (n, 4) that is a linear function of the grid. The components correct it."""
        return self.moves(features.flatten(1) - 0.5) if self.moves else features.new_zeros(len(features), 4)

    def judge(self, features: Tensor) -> Verdicts:
        with torch.autocast(features.device.type, enabled=False):
            seen = [(layer, layer.mean_field(layer.inputs(features))) for layer in self.part_layers.values()]
            shares = torch.cat([layer.label_logits(field) for layer, field in seen], 1)
            moves = self.direct_moves(features)
            covered = torch.zeros_like(shares)
            if self.shape.refines:
                moves = moves + sum(layer.moves(field) for layer, field in seen)
                covered = torch.cat([layer.covered(field) for layer, field in seen], 1)
        return Verdicts(shares, moves, covered, [field for _, field in seen])


def moved(boxes: Tensor, moves: Tensor) -> Tensor:
    """Boxes (n, 4) with their edges moved."""
    return boxes + moves * MOVE * (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)


def _normalised(pixels: Tensor) -> Tensor:
    return ((pixels - PIXEL_ZERO) / PIXEL_SPREAD).contiguous(memory_format=torch.channels_last)


def _cells(values: Tensor, stride: int) -> Tensor:
    """A row for each cell of a map: its centre's x and y, the stride, and the prior's width and height."""
    rows, columns = (torch.arange(side, device=values.device) + 0.5 for side in values.shape[2:])
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    return (
        torch.stack([x, y, *(torch.full_like(x, value) for value in (1, *PRIOR))], 2).flatten(0, 1) * stride
    )
