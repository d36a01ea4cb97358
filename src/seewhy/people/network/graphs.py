"""ONNX graphs of the two stages, built from a model's arrays: int8 convolutions, float switchable layers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from seewhy.people.network import architecture
from seewhy.people.network.architecture import PIXEL_SPREAD, PIXEL_ZERO, STRIDES, Architecture, Conv

Arrays = Mapping[str, np.ndarray]


def proposer_graph(shape: Architecture, arrays: Arrays) -> bytes:
    """From `pixels`, uint8 (1, h, w, 3) with sides that 32 divides, to a (1, 5, h/s, w/s) map a stride."""
    graph = _Graph(arrays)
    maps, _ = architecture.proposer(graph, graph.pixels(), shape)
    outputs = {f"stride{stride}": x.name for stride, x in zip(STRIDES, maps, strict=True)}
    return graph.finish([1, "height", "width", 3], outputs)


def window_graph(shape: Architecture, arrays: Arrays, explain: bool) -> bytes:
    """From `pixels`, uint8 windows (n, h, w, 3), to raw `shares` (n, parts) and `moves` (n, 4).

    To `explain`, also to each `<part>.switch` (n, components), `<part>.mask` (n, components, inputs) and the
    logit `<part>.covered` (n, 1). An architecture that does not refine has no moves and no cover.
    """
    graph = _Graph(arrays)
    node = graph.node
    logits, _ = architecture.window_features(graph, graph.pixels(), shape)
    features = node("Transpose", node("Sigmoid", logits.name), perm=[0, 2, 3, 1])
    shares, moves, outputs = [], [], {}
    for part, top, bottom in shape.parts:
        rows = node("Slice", features, _ints(top), _ints(bottom), _ints(1))
        layer = _SwitchableLayer(graph, part, node("Flatten", rows), shape.mask_steps)
        shares.append(layer.share)
        if shape.refines:
            moves.append(layer.read(f"{part}.moves"))
        if explain:
            outputs[f"{part}.switch"] = node("Transpose", graph.sum(layer.switch, 2))
        if explain and shape.mask_steps:
            outputs[f"{part}.mask"] = node("Transpose", layer.mask, perm=[1, 0, 2])
        if explain and shape.refines:
            outputs[f"{part}.covered"] = layer.read(f"{part}.covered")
    outputs["shares"] = node("Concat", *shares, axis=1)
    if shape.refines:
        centred = node("Sub", node("Flatten", features), np.float32(0.5))
        direct = node("Gemm", centred, arrays["moves.weight"], arrays["moves.bias"], transB=1)
        outputs["moves"] = node("Sum", direct, *moves)
    return graph.finish(["n", shape.window.height, shape.window.width, 3], outputs)


class _SwitchableLayer:
    """The twin of `SwitchableRBM.mean_field`, on tensors laid out as (components, n, units)."""

    def __init__(self, graph: "_Graph", part: str, x: str, mask_steps: int) -> None:
        self.graph, node = graph, graph.node
        w, b, c, u, d, switch_bias, temperature = (
            graph.arrays[f"{part}.{name}"] for name in ("W", "b", "c", "U", "d", "switch_bias", "temperature")
        )

        halved = node("Gemm", x, w.reshape(-1, w.shape[2]), b.ravel(), alpha=0.5, transB=1)
        inputs = node("Transpose", node("Reshape", halved, _ints(-1, *b.shape)), perm=[1, 0, 2])
        masked = node("Mul", x, np.float32(0.5))
        for _ in range(mask_steps):
            mask_input = node("Mul", x, graph.each_affine(node("Sigmoid", inputs), w, c))
            self.mask = node("Sigmoid", mask_input)
            masked = node("Mul", x, self.mask)
            inputs = graph.each_affine(masked, w.transpose(0, 2, 1), b)
        bound = node("Add", graph.sum(node("Softplus", inputs), 2, True), switch_bias[:, None, None])
        bound = node("Add", bound, node("MatMul", masked, c[:, :, None]))
        if mask_steps:
            bound = node("Add", bound, self._entropy(mask_input, w.shape[2]))
        self.switch = node("Softmax", node("Div", bound, temperature), axis=0)
        self.hidden = node("Sigmoid", inputs)
        votes = node("Mul", node("MatMul", self.hidden, u.T), self.switch)
        self.share = node("Add", graph.sum(votes, 0), d)  # (n, 1)

    def read(self, name: str) -> str:
        """Each component's own linear function of its hidden units, averaged over the switch."""
        node, weight, bias = self.graph.node, *(self.graph.arrays[f"{name}.{x}"] for x in ("weight", "bias"))
        answers = node(
            "Add", node("MatMul", node("Sub", self.hidden, np.float32(0.5)), weight), bias[:, None]
        )
        return self.graph.sum(node("Mul", answers, self.switch), 0)

    def _entropy(self, logits: str, units: int) -> str:
        """Σ |z|(1 - p) - log p for p = σ(|z|), since ONNX Runtime's Softplus is slow.

        So is its Log, which is therefore taken of products of four.
        """
        graph, node = self.graph, self.graph.node
        size = node("Abs", logits)
        products = likelier = node("Sigmoid", size)
        for _ in range(0 if units % 4 else 2):
            products = node("Mul", *graph.split(products, 2, axis=2))
        doubt = graph.sum(node("Mul", size, node("Sub", np.float32(1), likelier)), 2, True)
        return node("Sub", doubt, graph.sum(node("Log", products), 2, True))


def _ints(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


@dataclass(frozen=True)
class _Tensor:
    """A uint8 tensor in the graph, which stands for (value - zero) × scale."""

    name: str
    scale: float = 1.0
    zero: int = 0

    @property
    def coding(self) -> tuple[np.float32, np.uint8]:
        return np.float32(self.scale), np.uint8(self.zero)


class _Graph:
    """`architecture.Layers` as ONNX nodes. A ReLU costs nothing: its output's range starts at zero."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def sum(self, x: str, axis: int, keep: bool = False) -> str:
        return self.node("ReduceSum", x, _ints(axis), keepdims=int(keep))

    def split(self, x: str, count: int, axis: int) -> list[str]:
        outputs = [f"node{len(self.nodes)}.{index}" for index in range(count)]
        self.nodes.append(helper.make_node("Split", [x], outputs, axis=axis))
        return outputs

    def each_affine(self, x: str, weights: np.ndarray, biases: np.ndarray) -> str:
        """x[k] @ weights[k] + biases[k]. ONNX Runtime packs one matrix once, but a stack at every run."""
        rows = self.split(x, len(weights), axis=0)
        products = (self.node("MatMul", *pair) for pair in zip(rows, weights, strict=True))
        return self.node("Add", self.node("Concat", *products, axis=0), biases[:, None])

    def pixels(self) -> _Tensor:
        return _Tensor(self.node("Transpose", "pixels", perm=[0, 3, 1, 2]), 1 / PIXEL_SPREAD, PIXEL_ZERO)

    def conv(self, layer: Conv, x: _Tensor) -> _Tensor:
        weight, scale, bias = (self.arrays[f"{layer.name}.{field}"] for field in ("weight", "scale", "bias"))
        geometry = {"strides": [layer.stride] * 2, "pads": [layer.kernel // 2] * 4}
        if weight.shape[1:] == (3, 7, 7) and layer.stride == 2:
            x, weight = self._in_blocks(x, weight)
            geometry = {"strides": [1, 1], "pads": [2, 2, 1, 1]}
        y = self._coded(layer.name)
        operands = (x.name, *x.coding, weight, scale, np.zeros(layer.width, np.int8), *y.coding)
        whole_bias = np.round(bias / (x.scale * scale)).astype(np.int32)
        return replace(y, name=self.node("QLinearConv", *operands, whole_bias, **geometry))

    def output(self, name: str, x: _Tensor, width: int) -> _Tensor:
        real = self.node("DequantizeLinear", x.name, *x.coding)
        return _Tensor(self.node("Conv", real, self.arrays[f"{name}.weight"], self.arrays[f"{name}.bias"]))

    def add(self, name: str, a: _Tensor, b: _Tensor) -> _Tensor:
        y = self._coded(name)
        operands = (a.name, *a.coding, b.name, *b.coding, *y.coding)
        return replace(y, name=self.node("QLinearAdd", *operands, domain="com.microsoft"))

    def pool(self, x: _Tensor) -> _Tensor:
        return replace(
            x, name=self.node("MaxPool", x.name, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        )

    def upsample(self, x: _Tensor) -> _Tensor:
        modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return replace(x, name=self.node("Resize", x.name, "", np.array([1, 1, 2, 2], np.float32), **modes))

    def finish(self, input_shape: list[int | str], outputs: Mapping[str, str]) -> bytes:
        self.nodes += [helper.make_node("Identity", [source], [name]) for name, source in outputs.items()]
        graph = helper.make_graph(
            self.nodes,
            "people",
            [helper.make_tensor_value_info("pixels", TensorProto.UINT8, input_shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self.constants,
        )
        operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operator_sets, ir_version=8).SerializeToString()

    def _in_blocks(self, x: _Tensor, weight: np.ndarray) -> tuple[_Tensor, np.ndarray]:
        """The pixels as blocks of 2×2 with 12 channels, and the stem's filters as 4×4 of those.

        The sums are the same, and ONNX Runtime's quick kernels need a multiple of four channels.
        """
        rows = self.node("Reshape", self.node("Transpose", x.name, perm=[0, 2, 3, 1]), _ints(0, 0, -1, 6))
        halves = (self.node("Slice", rows, _ints(row), _ints(2**31), _ints(1), _ints(2)) for row in (0, 1))
        blocks = self.node("Transpose", self.node("Concat", *halves, axis=3), perm=[0, 3, 1, 2])
        filters = np.pad(weight, [(0, 0), (0, 0), (1, 0), (1, 0)]).reshape(-1, 3, 4, 2, 4, 2)
        return replace(x, name=blocks), filters.transpose(0, 3, 5, 1, 2, 4).reshape(-1, 12, 4, 4)

    def _constant(self, value: np.ndarray | np.generic) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def _coded(self, name: str) -> _Tensor:
        """The coding of a layer's output, from the range that training measured."""
        low, high = map(float, self.arrays[f"{name}.range"])
        scale = max(high - low, 1e-3) / 255
        return _Tensor(name, scale, round(-low / scale))
