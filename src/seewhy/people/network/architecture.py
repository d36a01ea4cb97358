"""The shape of a Switchable Deep Network, written once for PyTorch (training) and ONNX (detection).

A *proposer* looks at the whole picture and suggests boxes. Each box is cut out as a *window*, a second
convolutional network turns the window into a grid of features in (0, 1), and a switchable layer for each
*part* of that grid adds its share to the score. Where the architecture `refines`, those layers also move the
box's edges, and say how much of their part is covered.

Stored models name their weights after the layers here: a change must leave the layers of an existing
`Architecture` as they are.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

T = TypeVar("T")

#: Both networks see (pixel - PIXEL_ZERO) / PIXEL_SPREAD, which is close to ImageNet's normalisation.
PIXEL_ZERO, PIXEL_SPREAD = 115, 58.0

#: Strides of the proposer's heads. A head's box is PRIOR (width, height) strides large at zero output.
STRIDES = (8, 16, 32)
PRIOR = (2.5, 6.0)

#: The tallest person, in the proposer's pixels, that one pass is trusted with.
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

    With a `person_width`, every box is stretched to it. Without, the box's height alone sets the scale.
    """

    width: int = 64
    height: int = 96
    person_width: int | None = 44
    person_height: int = 76

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.height // CELL, self.width // CELL


class Part(NamedTuple):
    """A switchable layer, and the rows of the grid that it looks at."""

    name: str
    top: int
    bottom: int


PARTS = (
    Part("body", 0, 12),
    Part("head and shoulders", 0, 4),
    Part("upper body", 2, 7),
    Part("lower body", 6, 12),
)


@dataclass(frozen=True)
class Architecture:
    """What decides a model's layers and how a picture reaches them. The defaults are a new model's."""

    shortest: int = 40  # a picture is scaled so that a person of `min_height` is this many pixels tall
    widths: tuple[int, ...] = (64, 128, 256, 512)  # of the stages, at strides 4, 8, 16 and 32
    inner_widths: tuple[int, ...] = (64, 128, 256, 512)  # inside their residual blocks
    proposer_blocks: tuple[int, ...] = (2, 2, 2, 1)  # residual blocks in each stage
    window_blocks: tuple[int, ...] = (2, 2, 2)
    pyramid_width: int = 96
    heads: tuple[tuple[int, ...], ...] = ((64, 64), (96, 96), (128, 128, 128))  # widths, at each of STRIDES
    window: Window = Window()
    window_head: tuple[int, ...] = (96,)
    channels: int = 16  # features in each cell of the grid
    parts: tuple[Part, ...] = PARTS  # none: the proposer alone
    components: int = 6
    hidden: int = 32
    mask_steps: int = 1  # mean-field updates of the mask; 0 is no mask
    refines: bool = True

    def inputs(self, part: Part | None = None) -> int:
        """The number of features in a part's rows, or in the whole grid."""
        rows, columns = self.window.grid
        return (part.bottom - part.top if part else rows) * columns * self.channels


@dataclass(frozen=True)
class Conv:
    """A convolution, padded by kernel // 2, with what training needs to know of it."""

    name: str
    width: int
    kernel: int = 3
    stride: int = 1
    relu: bool = True
    origin: tuple[str, str] | None = None  # the convolution and normalisation of PRETRAINED that it starts as
    generic: bool = False  # it sees edges and textures, which a small data set can only narrow


class Layers(Protocol[T]):
    """The operations that the networks are made of, on tensors of type T laid out as (n, c, h, w)."""

    def conv(self, layer: Conv, x: T) -> T:
        """A convolution that is stored in int8."""

    def output(self, name: str, x: T, width: int) -> T:
        """A 1×1 convolution that stays in floating point."""

    def add(self, name: str, a: T, b: T) -> T:
        """relu(a + b)."""

    def pool(self, x: T) -> T:
        """A 3×3 maximum at stride 2."""

    def upsample(self, x: T) -> T:
        """Each cell repeated 2×2."""


def proposer(layers: Layers[T], pixels: T, shape: Architecture) -> tuple[list[T], list[T]]:
    """A map of (logit, dx, dy, log width, log height) for each of STRIDES, and the stages behind them."""
    stages = _backbone(layers, "proposer", pixels, shape.proposer_blocks, shape)
    levels = _pyramid(layers, "proposer", stages, shape.pyramid_width)
    maps = [
        layers.output(f"proposer.output{stride}", _head(layers, f"proposer.head{stride}", x, widths), 5)
        for stride, x, widths in zip(STRIDES, levels, shape.heads, strict=True)
    ]
    return maps, stages


def window_features(layers: Layers[T], windows: T, shape: Architecture) -> tuple[T, list[T]]:
    """The logits of the grid's features, (n, channels, rows, columns), and the stages behind them."""
    stages = _backbone(layers, "window", windows, shape.window_blocks, shape)
    finest = _pyramid(layers, "window", stages, shape.pyramid_width)[0]
    x = _head(layers, "window.head", finest, shape.window_head)
    return layers.output("window.output", x, shape.channels), stages


def _backbone(layers: Layers[T], network: str, x: T, depths: tuple[int, ...], shape: Architecture) -> list[T]:
    """ResNet-18 or a part of it. Returns the stages from stride 8 on."""
    stem = Conv(f"{network}.conv1", shape.widths[0], 7, 2, origin=("conv1", "bn1"), generic=True)
    x = layers.pool(layers.conv(stem, x))
    stages = []
    for stage, depth in enumerate(depths):
        for block in range(depth):
            x = _residual_block(layers, network, x, stage, block, shape)
        stages.append(x)
    return stages[1:]


def _residual_block(layers: Layers[T], network: str, x: T, stage: int, block: int, shape: Architecture) -> T:
    at = f"layer{stage + 1}.{block}"
    name = f"{network}.{at}"
    width = shape.widths[stage]
    generic = stage == 0
    stride = 2 if stage > 0 and block == 0 else 1
    origins = [(f"{at}.conv{n}", f"{at}.bn{n}") for n in (1, 2)]
    first = Conv(f"{name}.conv1", shape.inner_widths[stage], 3, stride, True, origins[0], generic)
    second = Conv(f"{name}.conv2", width, 3, 1, False, origins[1], generic)
    branch = layers.conv(second, layers.conv(first, x))
    if stride > 1:
        origin = f"{at}.downsample.0", f"{at}.downsample.1"
        x = layers.conv(Conv(f"{name}.downsample", width, 1, stride, False, origin), x)
    return layers.add(name, x, branch)


def _pyramid(layers: Layers[T], network: str, stages: list[T], width: int) -> list[T]:
    """Each stage with the coarser ones added to it, finest first."""
    levels: list[T] = []
    for index, stage in reversed(list(enumerate(stages))):
        x = layers.conv(Conv(f"{network}.lateral{index}", width, kernel=1, relu=not levels), stage)
        levels.insert(
            0, layers.add(f"{network}.merge{index}", x, layers.upsample(levels[0])) if levels else x
        )
    return levels


def _head(layers: Layers[T], name: str, x: T, widths: tuple[int, ...]) -> T:
    for depth, width in enumerate(widths):
        x = layers.conv(Conv(f"{name}.{depth}", width), x)
    return x


class Bundle(NamedTuple):
    """Channels that only some convolutions write and read, by those convolutions' names."""

    writers: list[str]
    readers: list[str]


def prunable(shape: Architecture) -> list[Bundle]:
    """The channels inside each residual block, and those that run along each network's first stage."""
    networks = {"proposer": shape.proposer_blocks} | ({"window": shape.window_blocks} if shape.parts else {})
    bundles = []
    for network, depths in networks.items():
        stages = [[f"{network}.layer{at + 1}.{n}" for n in range(depth)] for at, depth in enumerate(depths)]
        bundles += [Bundle([f"{block}.conv1"], [f"{block}.conv2"]) for stage in stages for block in stage]
        first = stages[0]
        after = stages[1][0]
        writers = [f"{network}.conv1", *(f"{block}.conv2" for block in first)]
        readers = [*(f"{block}.conv1" for block in (*first, after)), f"{after}.downsample"]
        bundles.append(Bundle(writers, readers))
    return bundles


class Survey:
    """What an architecture's layers are, found by running its networks on numbers of channels."""

    def __init__(self, shape: Architecture) -> None:
        self.convs: dict[Conv, int] = {}  # each with its number of inputs
        self.outputs: dict[str, tuple[int, int]] = {}  # outputs and inputs
        self.sums: list[str] = []
        proposer(self, 3, shape)
        if shape.parts:
            window_features(self, 3, shape)

    def conv(self, layer: Conv, x: int) -> int:
        self.convs[layer] = x
        return layer.width

    def output(self, name: str, x: int, width: int) -> int:
        self.outputs[name] = width, x
        return width

    def add(self, name: str, a: int, b: int) -> int:
        self.sums.append(name)
        return a

    def pool(self, x: int) -> int:
        return x

    def upsample(self, x: int) -> int:
        return x
