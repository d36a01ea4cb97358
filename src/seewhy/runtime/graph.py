"""The one builder of ONNX graphs: operators, constants, and the 8-bit layers that the networks share.

Importing `onnx` can take a second, so graphs are cached and this module is imported only to build one.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

#: The domain of the operators that only ONNX Runtime has.
CONTRIB = "com.microsoft"

#: The shapes of tensors, by name. A dimension that is a string may have any size.
Shapes = Mapping[str, Sequence[int | str]]


class Affine(NamedTuple):
    """The map x ↦ x @ matrix + bias, with `matrix` (inputs, outputs) and `bias` (outputs,)."""

    matrix: np.ndarray
    bias: np.ndarray

    def then(self, other: "Affine") -> "Affine":
        """Return the one map that applies this one and then `other`."""
        return Affine(self.matrix @ other.matrix, self.bias @ other.matrix + other.bias)


class Quantized(NamedTuple):
    """A quantized tensor of a graph: each uint8 value stands for (value - zero) × scale."""

    name: str
    scale: float = 1.0
    zero: int = 0

    @classmethod
    def spanning(cls, low: float, high: float) -> "Quantized":
        """Return the scale and zero point for values from `low` to `high`, for a tensor with no name yet."""
        scale = max(high - low, 1e-3) / 255
        return cls("", scale, round(-low / scale))

    @property
    def quantization(self) -> tuple[float, np.uint8]:
        """The scale and the zero point, as ONNX's quantized operators take them after a tensor."""
        return self.scale, np.uint8(self.zero)


def quantize(matrix: np.ndarray, min_range: ArrayLike = 1e-30) -> tuple[np.ndarray, np.ndarray]:
    """Return `matrix` (inputs, outputs) as int8 levels of the same shape, and their scales (outputs,).

    The levels of a column span its values, or ±`min_range` if that is more. `inputs` must be even.

    Without VNNI, x86 adds the products of rows 2i and 2i + 1 in 16 bits, with saturation. Inputs go up
    to 255, so the scales keep each level, and the sum of each such pair, within ±128. Nothing saturates
    then, and all processors give the same result.
    """
    pairs = matrix[0::2] + matrix[1::2]
    largest = np.maximum(np.abs(matrix).max(axis=0), np.abs(pairs).max(axis=0))
    scales = np.maximum(largest, min_range) / 127
    return np.rint(matrix / scales).astype(np.int8), scales


def _declared(name: str, kind: type, shape: Sequence[int | str] | None) -> ValueInfoProto:
    """Return the declaration of one of a graph's inputs or outputs."""
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape)


class Graph:
    """A graph under construction. A tensor is known by its name."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Add an operator and return its output. An input that is not a tensor's name becomes a constant."""
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, count: int, *inputs: str | ArrayLike, **attributes: Any) -> list[str]:
        """Add an operator that has `count` outputs, and return their names. Inputs are as for `op`."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        outputs = [f"{kind}{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def constant(self, value: ArrayLike) -> str:
        """Add a constant and return its name. Floats become float32, and Python's integers int64."""
        array = np.asarray(value)
        name = f"constant{len(self._constants)}"
        stored = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(stored, name))
        return name

    def finish(
        self,
        inputs: Shapes,
        outputs: Mapping[str, str],
        *,
        input_types: Mapping[str, type] | None = None,
        output_shapes: Shapes | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> bytes:
        """Return the bytes of the ONNX model. The graph cannot be used afterwards.

        `outputs` maps each output's public name to its tensor. Outputs are float32, and so are the inputs
        that `input_types` does not name.
        """
        self._nodes += [helper.make_node("Identity", [tensor], [name]) for name, tensor in outputs.items()]
        types = input_types or {}
        shapes = output_shapes or {}
        graph = helper.make_graph(
            self._nodes,
            "seewhy",
            [_declared(name, types.get(name, np.float32), shape) for name, shape in inputs.items()],
            [_declared(name, np.float32, shapes.get(name)) for name in outputs],
        )
        operator_sets = [helper.make_opsetid("", 17)]
        if any(node.domain == CONTRIB for node in self._nodes):
            operator_sets.append(helper.make_opsetid(CONTRIB, 1))
        model = helper.make_model(graph, opset_imports=operator_sets, ir_version=8)
        helper.set_model_props(model, dict(metadata or {}))
        while self._constants:  # moved one by one, so that no weight is held twice
            model.graph.initializer.append(self._constants.pop(0))
        return model.SerializeToString()

    # Layers on rows of floats

    def linear(self, x: str, layer: Affine, int8: bool = False) -> str:
        """Add a fully connected layer on `x` (..., inputs), and return its output (..., outputs).

        With `int8` the product is quantized, by one range for all of `x` that is measured at each run.
        """
        if not int8:
            return self.op("Add", self.op("MatMul", x, layer.matrix), layer.bias)
        levels, scales = quantize(layer.matrix)
        no_zero_point = ""  # how ONNX leaves out an optional input
        return self.op("DynamicQuantizeMatMul", x, levels, scales, no_zero_point, layer.bias, domain=CONTRIB)

    # Layers on quantized feature maps (n, c, h, w). For a ReLU, give `output` a range that starts at zero.

    def quantized_conv(
        self,
        x: Quantized,
        weight: np.ndarray,
        bias: np.ndarray,
        stride: int,
        output: Quantized,
        scales: np.ndarray | None = None,
    ) -> Quantized:
        """Add a convolution that is padded by half its kernel, and return its result, quantized as `output`.

        `weight` is (filters, channels, k, k): float, or int8 with `scales` (filters,). `bias` is (filters,).
        """
        pads = [weight.shape[2] // 2] * 4
        if weight.shape[1:] == (3, 7, 7) and stride == 2:  # the first layer of a ResNet
            x, weight = self._space_to_depth(x, weight)
            stride = 1
            pads = [2, 2, 1, 1]
        if scales is None:
            channels_last = weight.transpose(2, 3, 1, 0)  # the order in which the products are added
            min_range = np.abs(bias) / x.scale / 2**23 + 1e-30  # so that a dead filter's bias fits 32 bits
            levels, scales = quantize(channels_last.reshape(-1, len(weight)), min_range)
            weight = levels.reshape(channels_last.shape).transpose(3, 2, 0, 1)
        weight_zero_points = np.zeros(len(weight), np.int8)
        integer_bias = np.round(bias / (x.scale * scales)).astype(np.int32)
        name = self.op(
            "QLinearConv",
            x.name,
            *x.quantization,
            weight,
            scales,
            weight_zero_points,
            *output.quantization,
            integer_bias,
            strides=[stride, stride],
            pads=pads,
        )
        return output._replace(name=name)

    def quantized_add(self, a: Quantized, b: Quantized, output: Quantized) -> Quantized:
        """Add an operator that sums two quantized tensors, and return its result, quantized as `output`."""
        name = self.op(
            "QLinearAdd",
            a.name,
            *a.quantization,
            b.name,
            *b.quantization,
            *output.quantization,
            domain=CONTRIB,
        )
        return output._replace(name=name)

    def dequantize(self, x: Quantized) -> str:
        """Return the float32 tensor that a quantized one stands for."""
        return self.op("DequantizeLinear", x.name, *x.quantization)

    def pool(self, x: Quantized) -> Quantized:
        """Add a 3×3 max pooling at stride 2, and return its result."""
        name = self.op("MaxPool", x.name, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        return x._replace(name=name)

    def _space_to_depth(self, x: Quantized, weight: np.ndarray) -> tuple[Quantized, np.ndarray]:
        """Rearrange a 7×7 convolution of RGB at stride 2 as a 4×4 one of 12 channels at stride 1.

        Returns the picture as (n, 12, h/2, w/2), with a block of 2×2 pixels in each cell, and the weight as
        (filters, 12, 4, 4). The sums are the same, and ONNX Runtime's quick kernels need a multiple of four
        channels.
        """
        channels_last = self.op("Transpose", x.name, perm=[0, 2, 3, 1])
        pixel_pairs = self.op("Reshape", channels_last, [0, 0, -1, 6])  # (n, h, w/2, 6)
        # The inputs of Slice are the starts, ends, axes and steps.
        even_rows = self.op("Slice", pixel_pairs, [0], [2**31], [1], [2])
        odd_rows = self.op("Slice", pixel_pairs, [1], [2**31], [1], [2])
        blocks = self.op("Transpose", self.op("Concat", even_rows, odd_rows, axis=3), perm=[0, 3, 1, 2])
        # Padded to 8×8, each side of the kernel is split into 4 blocks of 2 pixels.
        filters = np.pad(weight, [(0, 0), (0, 0), (1, 0), (1, 0)]).reshape(-1, 3, 4, 2, 4, 2)
        return x._replace(name=blocks), filters.transpose(0, 3, 5, 1, 2, 4).reshape(-1, 12, 4, 4)
