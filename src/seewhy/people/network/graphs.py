"""ONNX graphs of the two stages, built from a model's arrays: int8 convolutions, float switchable layers."""

from collections.abc import Mapping

import numpy as np

from seewhy.people.network import architecture
from seewhy.people.network.architecture import PIXEL_SPREAD, PIXEL_ZERO, STRIDES, Architecture, Conv
from seewhy.runtime.graph import Coded, Graph

Arrays = Mapping[str, np.ndarray]


def proposer_graph(shape: Architecture, arrays: Arrays) -> bytes:
    """From `pixels`, uint8 (1, h, w, 3) with sides that 32 divides, to a (1, 5, h/s, w/s) map a stride."""
    graph = NetworkGraph(shape, arrays)
    maps = graph.first_stage(graph.op("Transpose", "pixels", perm=[0, 3, 1, 2]))
    return graph.finish({"pixels": [1, "height", "width", 3]}, maps, input_types={"pixels": np.uint8})


def window_graph(shape: Architecture, arrays: Arrays, explain: bool) -> bytes:
    """From `pixels`, uint8 windows (n, h, w, 3), to the outputs of `NetworkGraph.second_stage`."""
    graph = NetworkGraph(shape, arrays)
    outputs = graph.second_stage(graph.op("Transpose", "pixels", perm=[0, 3, 1, 2]), explain)
    windows: list[int | str] = ["n", shape.window.height, shape.window.width, 3]
    return graph.finish({"pixels": windows}, outputs, input_types={"pixels": np.uint8})


class NetworkGraph(Graph):
    """A model's two stages, on uint8 pixels (n, 3, h, w). It implements `architecture.Layers`."""

    def __init__(self, shape: Architecture, arrays: Arrays) -> None:
        super().__init__()
        self.shape = shape
        self.arrays = arrays

    def first_stage(self, pixels: str) -> dict[str, str]:
        maps, _ = architecture.proposer(self, Coded(pixels, 1 / PIXEL_SPREAD, PIXEL_ZERO), self.shape)
        return {f"stride{stride}": x.name for stride, x in zip(STRIDES, maps, strict=True)}

    def second_stage(self, windows: str, explain: bool = False) -> dict[str, str]:
        """Raw `shares` (n, parts) and `moves` (n, 4).

        To `explain`, also each `<part>.switch` (n, components) and `<part>.mask` (n, components, inputs).
        An architecture that does not refine has no moves.
        """
        op = self.op
        shape = self.shape
        logits, _ = architecture.window_features(self, Coded(windows, 1 / PIXEL_SPREAD, PIXEL_ZERO), shape)
        features = op("Transpose", op("Sigmoid", logits.name), perm=[0, 2, 3, 1])
        shares = []
        moves = []
        outputs = {}
        for part, top, bottom in shape.parts:
            layer = _SwitchableLayer(self, part, op("Flatten", op("Slice", features, [top], [bottom], [1])))
            shares.append(layer.share)
            if shape.refines:
                moves.append(layer.read(f"{part}.moves"))
            if explain:
                outputs[f"{part}.switch"] = op("Transpose", self.sum(layer.switch, 2))
            if explain and shape.mask_steps:
                outputs[f"{part}.mask"] = op("Transpose", layer.mask, perm=[1, 0, 2])
        outputs["shares"] = op("Concat", *shares, axis=1)
        if shape.refines:
            centred = op("Sub", op("Flatten", features), 0.5)
            direct = op("Gemm", centred, self.arrays["moves.weight"], self.arrays["moves.bias"], transB=1)
            outputs["moves"] = op("Sum", direct, *moves)
        return outputs

    def conv(self, layer: Conv, x: Coded) -> Coded:
        weight, scale, bias = (self.arrays[f"{layer.name}.{field}"] for field in ("weight", "scale", "bias"))
        return self.coded_conv(x, weight, bias, layer.stride, self._coding(layer.name), scale)

    def output(self, name: str, x: Coded, width: int) -> Coded:
        weight = self.arrays[f"{name}.weight"]
        bias = self.arrays[f"{name}.bias"]
        return Coded(self.op("Conv", self.decoded(x), weight, bias))

    def add(self, name: str, a: Coded, b: Coded) -> Coded:
        return self.coded_add(a, b, self._coding(name))

    def upsample(self, x: Coded) -> Coded:
        modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return x._replace(name=self.op("Resize", x.name, "", [1.0, 1, 2, 2], **modes))

    def sum(self, x: str, axis: int, keep: bool = False) -> str:
        return self.op("ReduceSum", x, [axis], keepdims=int(keep))

    def _coding(self, name: str) -> Coded:
        """Of a layer's output, from the range that training measured."""
        return Coded.spanning(*map(float, self.arrays[f"{name}.range"]))


class _SwitchableLayer:
    """The twin of `SwitchableRBM.mean_field`, on tensors laid out as (components, n, units)."""

    def __init__(self, graph: NetworkGraph, part: str, x: str) -> None:
        self.graph = graph
        op = graph.op
        mask_steps = graph.shape.mask_steps
        w, b, c, u, d, switch_bias, temperature = (
            graph.arrays[f"{part}.{name}"] for name in ("W", "b", "c", "U", "d", "switch_bias", "temperature")
        )

        halved = op("Gemm", x, w.reshape(-1, w.shape[2]), b.ravel(), alpha=0.5, transB=1)
        inputs = op("Transpose", op("Reshape", halved, [-1, *b.shape]), perm=[1, 0, 2])
        masked = op("Mul", x, 0.5)
        for _ in range(mask_steps):
            mask_input = op("Mul", x, self._each_affine(op("Sigmoid", inputs), w, c))
            self.mask = op("Sigmoid", mask_input)
            masked = op("Mul", x, self.mask)
            inputs = self._each_affine(masked, w.transpose(0, 2, 1), b)
        bound = op("Add", graph.sum(op("Softplus", inputs), 2, True), switch_bias[:, None, None])
        bound = op("Add", bound, op("MatMul", masked, c[:, :, None]))
        if mask_steps:
            bound = op("Add", bound, self._entropy(mask_input, w.shape[2]))
        self.switch = op("Softmax", op("Div", bound, temperature), axis=0)
        self.hidden = op("Sigmoid", inputs)
        votes = op("Mul", op("MatMul", self.hidden, u.T), self.switch)
        self.share = op("Add", graph.sum(votes, 0), d)  # (n, 1)

    def read(self, name: str) -> str:
        """Each component's own linear function of its hidden units, averaged over the switch."""
        op, weight, bias = self.graph.op, *(self.graph.arrays[f"{name}.{x}"] for x in ("weight", "bias"))
        answers = op("Add", op("MatMul", op("Sub", self.hidden, 0.5), weight), bias[:, None])
        return self.graph.sum(op("Mul", answers, self.switch), 0)

    def _each_affine(self, x: str, weights: np.ndarray, biases: np.ndarray) -> str:
        """x[k] @ weights[k] + biases[k]. ONNX Runtime packs one matrix once, but a stack at every run."""
        op = self.graph.op
        rows = self.graph.ops("Split", len(weights), x, axis=0)
        products = (op("MatMul", *pair) for pair in zip(rows, weights, strict=True))
        return op("Add", op("Concat", *products, axis=0), biases[:, None])

    def _entropy(self, logits: str, units: int) -> str:
        """Σ |z|(1 - p) - log p for p = σ(|z|), since ONNX Runtime's Softplus is slow.

        So is its Log, which is therefore taken of products of four.
        """
        graph = self.graph
        op = self.graph.op
        size = op("Abs", logits)
        products = likelier = op("Sigmoid", size)
        for _ in range(0 if units % 4 else 2):
            products = op("Mul", *graph.ops("Split", 2, products, axis=2))
        doubt = graph.sum(op("Mul", size, op("Sub", 1.0, likelier)), 2, True)
        return op("Sub", doubt, graph.sum(op("Log", products), 2, True))
