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

Shapes = Mapping[str, Sequence[int | str]]


class Affine(NamedTuple):
    """x ↦ x @ matrix + bias."""

    matrix: np.ndarray
    bias: np.ndarray

    def then(self, other: "Affine") -> "Affine":
        return Affine(self.matrix @ other.matrix, self.bias @ other.matrix + other.bias)


class Coded(NamedTuple):
    """A uint8 tensor of a graph, which stands for (value - zero) × scale."""

    name: str
    scale: float = 1.0
    zero: int = 0

    @classmethod
    def spanning(cls, low: float, high: float) -> "Coded":
        """The coding of a tensor that is yet to be made, from the range of its values."""
        scale = max(high - low, 1e-3) / 255
        return cls("", scale, round(-low / scale))

    @property
    def coding(self) -> tuple[float, np.uint8]:
        return self.scale, np.uint8(self.zero)


def quantize(matrix: np.ndarray, least: ArrayLike = 1e-30) -> tuple[np.ndarray, np.ndarray]:
    """Int8 levels and a scale per column. The levels span a column's values, and `least` at least.

    Without VNNI, x86 adds the products of rows 2i and 2i + 1 in 16 bits, with saturation. Inputs go up
    to 255, so neither a level nor such a pair's sum may pass 128: then every processor is exact.
    """
    pairs = matrix[0::2] + matrix[1::2]
    largest = np.maximum(np.abs(matrix).max(axis=0), np.abs(pairs).max(axis=0))
    scales = np.maximum(largest, least) / 127
    return np.rint(matrix / scales).astype(np.int8), scales


def _declared(name: str, kind: type, shape: Sequence[int | str] | None) -> ValueInfoProto:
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
        """The same for an operator with `count` outputs."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        outputs = [f"{kind}{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def constant(self, value: ArrayLike) -> str:
        """Floats are stored as float32, and integers keep their type, which for Python's is int64."""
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
        """The graph's bytes. `outputs` names the tensors that go out. All is float32 but `input_types`."""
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
        """With `int8`, the input's range is measured at each run, and is the same for all rows."""
        if not int8:
            return self.op("Add", self.op("MatMul", x, layer.matrix), layer.bias)
        return self.op("DynamicQuantizeMatMul", x, *quantize(layer.matrix), "", layer.bias, domain=CONTRIB)

    # Layers on coded pictures (n, c, h, w). A ReLU costs nothing: its output's range starts at zero.

    def coded_conv(
        self,
        x: Coded,
        weight: np.ndarray,
        bias: np.ndarray,
        stride: int,
        output: Coded,
        scales: np.ndarray | None = None,
    ) -> Coded:
        """A convolution padded by half its kernel. `weight` is float, or int8 with a filter's `scales`."""
        pads = [weight.shape[2] // 2] * 4
        if weight.shape[1:] == (3, 7, 7) and stride == 2:
            x, weight = self._in_blocks(x, weight)
            stride = 1
            pads = [2, 2, 1, 1]
        if scales is None:
            channels_last = weight.transpose(2, 3, 1, 0)  # the order in which the products are added
            least = np.abs(bias) / x.scale / 2**23 + 1e-30  # so that a dead filter's bias fits 32 bits
            levels, scales = quantize(channels_last.reshape(-1, len(weight)), least)
            weight = levels.reshape(channels_last.shape).transpose(3, 2, 0, 1)
        operands = (x.name, *x.coding, weight, scales, np.zeros(len(weight), np.int8), *output.coding)
        whole_bias = np.round(bias / (x.scale * scales)).astype(np.int32)
        name = self.op("QLinearConv", *operands, whole_bias, strides=[stride] * 2, pads=pads)
        return output._replace(name=name)

    def coded_add(self, a: Coded, b: Coded, output: Coded) -> Coded:
        operands = (a.name, *a.coding, b.name, *b.coding, *output.coding)
        return output._replace(name=self.op("QLinearAdd", *operands, domain=CONTRIB))

    def decoded(self, x: Coded) -> str:
        return self.op("DequantizeLinear", x.name, *x.coding)

    def pool(self, x: Coded) -> Coded:
        """A 3×3 maximum at stride 2."""
        name = self.op("MaxPool", x.name, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        return x._replace(name=name)

    def _in_blocks(self, x: Coded, weight: np.ndarray) -> tuple[Coded, np.ndarray]:
        """Pixels as blocks of 2×2 with 12 channels, and a ResNet's first filters as 4×4 of those.

        The sums are the same, and ONNX Runtime's quick kernels need a multiple of four channels.
        """
        rows = self.op("Reshape", self.op("Transpose", x.name, perm=[0, 2, 3, 1]), [0, 0, -1, 6])
        halves = (self.op("Slice", rows, [row], [2**31], [1], [2]) for row in (0, 1))
        blocks = self.op("Transpose", self.op("Concat", *halves, axis=3), perm=[0, 3, 1, 2])
        filters = np.pad(weight, [(0, 0), (0, 0), (1, 0), (1, 0)]).reshape(-1, 3, 4, 2, 4, 2)
        return x._replace(name=blocks), filters.transpose(0, 3, 5, 1, 2, 4).reshape(-1, 12, 4, 4)
