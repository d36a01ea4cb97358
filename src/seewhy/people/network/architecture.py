"""The shape of a Switchable Deep Network, written once for PyTorch (training) and ONNX (detection).

A *proposer*, an anchor-free detector on a feature pyramid, suggests boxes in the whole picture. Each box is
cut out as a *window*, a second convolutional network turns the window into a grid of features in (0, 1), and
a switchable layer for each *part* of that grid adds its share to the box's logit. Where the architecture
`refines`, those layers also move the box's edges, and say how much of their part is covered.

Each class has a logit of its own: a channel of the proposer's maps, and a unit of each switchable layer's
label vector y. All else is shared between the classes.

Stored models name their weights after the layers here: a change must leave the layers of an existing
`Architecture` as they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from seewhy.boxes.detections import PERSON
from seewhy.boxes.geometry import heights, longer_sides

T = TypeVar("T")

#: Both networks see (pixel - PIXEL_ZERO) / PIXEL_SPREAD, which is close to ImageNet's normalisation.
PIXEL_ZERO = 115
#: In levels from 0 to 255, as is `PIXEL_ZERO`.
PIXEL_SPREAD = 58.0

#: The strides of the proposer's heads, in its pixels.
STRIDES = (8, 16, 32)

#: The size of the largest box, in the proposer's pixels, that one pass is trusted with.
TALLEST = 240

#: The side of a cell of the window's grid, in the window's pixels.
CELL = 8

#: A move of 1 shifts an edge by this share of the box's width or height.
MOVE = 0.05

#: The classifier that a new network starts from. The backbones have its layers.
PRETRAINED = "timm/resnet18.a1_in1k"


@dataclass(frozen=True)
class Window:
    """A window's size in pixels, and that of the box in its middle.

    With a `box_width`, every box is stretched to it. Without, the box's height alone sets the scale.
    """

    width: int = 64
    height: int = 96
    box_width: int | None = 44
    box_height: int = 76

    @property
    def size(self) -> tuple[int, int]:
        """The window's width and height, in pixels."""
        return self.width, self.height

    @property
    def grid(self) -> tuple[int, int]:
        """The numbers of rows and columns in the window's grid of cells."""
        return self.height // CELL, self.width // CELL


class Part(NamedTuple):
    """A switchable layer, which reads the rows `top:bottom` and columns `left:right` of the window's grid."""

    name: str
    top: int
    bottom: int
    left: int
    right: int

    @property
    def rows(self) -> slice:
        """The rows of the grid that it reads."""
        return slice(self.top, self.bottom)

    @property
    def columns(self) -> slice:
        """The columns of the grid that it reads."""
        return slice(self.left, self.right)

    @property
    def grid(self) -> tuple[int, int]:
        """The numbers of its rows and columns."""
        return self.bottom - self.top, self.right - self.left


#: The parts of a new model of people.
PARTS = (
    Part("body", 0, 12, 0, 8),
    Part("head and shoulders", 0, 4, 0, 8),
    Part("upper body", 2, 7, 0, 8),
    Part("lower body", 6, 12, 0, 8),
)

#: The window of a model of any other classes. It is square, and about as large as a person's.
_SQUARE_WINDOW = Window(width=80, height=80, box_width=60, box_height=60)
#: Its parts. A long thing is as often hidden at one end as at its top or bottom.
_SQUARE_PARTS = (
    Part("whole", 0, 10, 0, 10),
    Part("top", 0, 5, 1, 9),
    Part("bottom", 5, 10, 1, 9),
    Part("left side", 1, 9, 0, 5),
    Part("right side", 1, 9, 5, 10),
)
#: Its `prior`.
_SQUARE_PRIOR = (5.0, 5.0)


@dataclass(frozen=True)
class Architecture:
    """What decides a model's layers and how a picture reaches them. The defaults suit people.

    The width of a layer is its number of channels.
    """

    #: The names of the classes, in the order of their logits.
    classes: tuple[str, ...] = (PERSON,)
    #: Whether the size of a box, which `min_height` limits, is its height. If not, it is its longer side.
    sized_by_height: bool = True
    #: The width and height of a head's box at zero output, in strides.
    prior: tuple[float, float] = (2.5, 6.0)
    #: A picture is scaled so that a box of `min_height` has this size in pixels.
    shortest: int = 40
    #: The widths of both backbones' stages, at strides 4, 8, 16 and 32.
    widths: tuple[int, ...] = (64, 128, 256, 512)
    #: The widths inside those stages' residual blocks.
    inner_widths: tuple[int, ...] = (64, 128, 256, 512)
    #: The number of residual blocks in each stage of the proposer.
    proposer_blocks: tuple[int, ...] = (2, 2, 2, 1)
    #: The number of residual blocks in each stage of the window's network.
    window_blocks: tuple[int, ...] = (2, 2, 2)
    #: The width of both feature pyramids.
    pyramid_width: int = 96
    #: The widths of the layers of the proposer's head, for each of `STRIDES`.
    heads: tuple[tuple[int, ...], ...] = ((64, 64), (96, 96), (128, 128, 128))
    window: Window = Window()
    #: The widths of the layers between the window's pyramid and its grid of features.
    window_head: tuple[int, ...] = (96,)
    #: The number of features in each cell of the grid.
    channels: int = 16
    #: The switchable layers. With none, the model is the proposer alone.
    parts: tuple[Part, ...] = PARTS
    #: The number of components of each switchable layer.
    components: int = 6
    #: The number of hidden units of each component.
    hidden: int = 32
    #: The number of mean-field updates of the mask. With 0 there is no mask.
    mask_steps: int = 1
    #: Whether the switchable layers also move the box's edges, and say how much of their part is covered.
    refines: bool = True

    @property
    def moves_boxes(self) -> bool:
        """Whether there is a second stage, and it refines the proposer's boxes."""
        return self.refines and bool(self.parts)

    @property
    def finds_people(self) -> bool:
        """Whether its one class is the person."""
        return self.classes == (PERSON,)

    def for_classes(self, classes: Sequence[str]) -> "Architecture":
        """Return the same convolutions with outputs for `classes`, and a window and parts that suit them."""
        classes = tuple(classes)
        suited = Architecture()
        if classes != (PERSON,):
            suited = Architecture(
                sized_by_height=False, prior=_SQUARE_PRIOR, window=_SQUARE_WINDOW, parts=_SQUARE_PARTS
            )
        return replace(
            self,
            classes=classes,
            sized_by_height=suited.sized_by_height,
            prior=suited.prior,
            window=suited.window,
            parts=suited.parts if self.parts else (),
        )

    def sizes(self, xyxy: np.ndarray) -> np.ndarray:
        """Return the sizes (...) of boxes (..., 4): their heights, or their longer sides."""
        return heights(xyxy) if self.sized_by_height else longer_sides(xyxy)

    def inputs(self, part: Part | None = None) -> int:
        """Return the number of features in a part, or in the whole grid."""
        rows, columns = (part or self.window).grid
        return rows * columns * self.channels


@dataclass(frozen=True)
class Conv:
    """A convolution with `width` filters, padded by kernel // 2, with what training needs to know of it."""

    name: str
    width: int
    kernel: int = 3
    stride: int = 1
    relu: bool = True
    #: The names of the convolution and the batch norm of `PRETRAINED` that it starts as.
    origin: tuple[str, str] | None = None
    #: Whether it is an early layer, for edges and textures, which training normally leaves frozen.
    generic: bool = False


class Layers(Protocol[T]):
    """The operations that the networks are made of, on tensors of type T laid out as (n, c, h, w)."""

    def conv(self, layer: Conv, x: T) -> T:
        """Apply a convolution that is stored in int8."""

    def output(self, name: str, x: T, width: int) -> T:
        """Apply a 1×1 convolution that stays in floating point."""

    def add(self, name: str, a: T, b: T) -> T:
        """Return relu(a + b)."""

    def pool(self, x: T) -> T:
        """Take the 3×3 maximum at stride 2."""

    def upsample(self, x: T) -> T:
        """Repeat each cell 2×2 times."""


def proposer(layers: Layers[T], pixels: T, shape: Architecture) -> tuple[list[T], list[T]]:
    """Apply the proposer, and return a map for each of `STRIDES`, and the backbone's stages behind them.

    A map's channels are a logit for each class, then dx, dy, log width and log height of the cell's box.
    """
    stages = _backbone(layers, "proposer", pixels, shape.proposer_blocks, shape)
    levels = _pyramid(layers, "proposer", stages, shape.pyramid_width)
    maps = []
    for stride, level, widths in zip(STRIDES, levels, shape.heads, strict=True):
        x = _head(layers, f"proposer.head{stride}", level, widths)
        maps.append(layers.output(f"proposer.output{stride}", x, len(shape.classes) + 4))
    return maps, stages


def window_features(layers: Layers[T], windows: T, shape: Architecture) -> tuple[T, list[T]]:
    """Return the logits of the windows' features, (n, channels, rows, columns), and the backbone's stages."""
    stages = _backbone(layers, "window", windows, shape.window_blocks, shape)
    finest = _pyramid(layers, "window", stages, shape.pyramid_width)[0]
    x = _head(layers, "window.head", finest, shape.window_head)
    return layers.output("window.output", x, shape.channels), stages


def _backbone(layers: Layers[T], network: str, x: T, depths: tuple[int, ...], shape: Architecture) -> list[T]:
    """Apply ResNet-18 with `depths` blocks in its stages, and return the stages from stride 8 on."""
    stem = Conv(
        f"{network}.conv1", shape.widths[0], kernel=7, stride=2, origin=("conv1", "bn1"), generic=True
    )
    x = layers.pool(layers.conv(stem, x))
    stages = []
    for stage, depth in enumerate(depths):
        for block in range(depth):
            x = _residual_block(layers, network, x, stage, block, shape)
        stages.append(x)
    return stages[1:]


def _residual_block(layers: Layers[T], network: str, x: T, stage: int, block: int, shape: Architecture) -> T:
    """Apply ResNet's basic block. `stage` and `block` count from 0."""
    source = _block_name(stage, block)
    name = f"{network}.{source}"
    width = shape.widths[stage]
    stride = 2 if stage > 0 and block == 0 else 1
    first = Conv(
        f"{name}.conv1",
        shape.inner_widths[stage],
        stride=stride,
        origin=(f"{source}.conv1", f"{source}.bn1"),
        generic=stage == 0,
    )
    second = Conv(
        f"{name}.conv2", width, relu=False, origin=(f"{source}.conv2", f"{source}.bn2"), generic=stage == 0
    )
    branch = layers.conv(second, layers.conv(first, x))
    if stride > 1:
        origin = (f"{source}.downsample.0", f"{source}.downsample.1")
        shortcut = Conv(f"{name}.downsample", width, kernel=1, stride=stride, relu=False, origin=origin)
        x = layers.conv(shortcut, x)
    return layers.add(name, x, branch)


def _block_name(stage: int, block: int) -> str:
    """Return a residual block's name in `PRETRAINED`."""
    return f"layer{stage + 1}.{block}"


def _pyramid(layers: Layers[T], network: str, stages: list[T], width: int) -> list[T]:
    """Apply a feature pyramid: each stage gets the coarser ones added to it. Returns the finest first."""
    levels: list[T] = []
    for index in reversed(range(len(stages))):
        is_coarsest = index == len(stages) - 1
        lateral = Conv(f"{network}.lateral{index}", width, kernel=1, relu=is_coarsest)
        x = layers.conv(lateral, stages[index])
        if not is_coarsest:
            x = layers.add(f"{network}.merge{index}", x, layers.upsample(levels[0]))
        levels.insert(0, x)
    return levels


def _head(layers: Layers[T], name: str, x: T, widths: tuple[int, ...]) -> T:
    for depth, width in enumerate(widths):
        x = layers.conv(Conv(f"{name}.{depth}", width), x)
    return x


class Bundle(NamedTuple):
    """Channels that must be pruned together, by the names of the convolutions that write and read them."""

    writers: list[str]
    readers: list[str]


def prunable(shape: Architecture) -> list[Bundle]:
    """Return the channels that can be pruned: inside each residual block, and along each first stage."""
    bundles = _prunable_in("proposer", shape.proposer_blocks)
    if shape.parts:
        bundles += _prunable_in("window", shape.window_blocks)
    return bundles


def _prunable_in(network: str, depths: tuple[int, ...]) -> list[Bundle]:
    bundles = []
    for stage, depth in enumerate(depths):
        for block in range(depth):
            name = f"{network}.{_block_name(stage, block)}"
            bundles.append(Bundle(writers=[f"{name}.conv1"], readers=[f"{name}.conv2"]))

    # The stem and the first stage's blocks all add into the same channels, until the second stage reads them.
    first_stage = [f"{network}.{_block_name(0, block)}" for block in range(depths[0])]
    next_block = f"{network}.{_block_name(1, 0)}"
    writers = [f"{network}.conv1", *(f"{name}.conv2" for name in first_stage)]
    readers = [*(f"{name}.conv1" for name in first_stage), f"{next_block}.conv1", f"{next_block}.downsample"]
    bundles.append(Bundle(writers, readers))
    return bundles


class Survey:
    """An inventory of an architecture's layers, with their numbers of inputs.

    It is a `Layers` whose tensors are numbers of channels, so applying both networks to it lists the layers.
    """

    def __init__(self, shape: Architecture) -> None:
        self.convs: dict[Conv, int] = {}  #: each with its number of inputs
        self.outputs: dict[str, tuple[int, int]] = {}  #: each output layer's numbers of outputs and inputs
        self.sums: list[str] = []  #: the names of the additions
        proposer(self, 3, shape)
        if shape.parts:
            window_features(self, 3, shape)

    def conv(self, layer: Conv, x: int) -> int:
        """Record a convolution with `x` inputs, and return its width."""
        self.convs[layer] = x
        return layer.width

    def output(self, name: str, x: int, width: int) -> int:
        """Record an output layer with `x` inputs, and return its width."""
        self.outputs[name] = (width, x)
        return width

    def add(self, name: str, a: int, b: int) -> int:
        """Record an addition, which keeps the width."""
        self.sums.append(name)
        return a

    def pool(self, x: int) -> int:
        """Return the width, which pooling keeps."""
        return x

    def upsample(self, x: int) -> int:
        """Return the width, which upsampling keeps."""
        return x
