"""ONNX graphs of the two stages, built from a model's arrays: int8 convolutions, float switchable layers.

To "add" a layer is to append its operators to the graph. A tensor is known by its name, a `str`.
A `Quantized` is a quantised tensor with its scale and zero point.
"""

from collections.abc import Mapping

import numpy as np

from seewhy.people.network import architecture
from seewhy.people.network.architecture import PIXEL_SPREAD, PIXEL_ZERO, STRIDES, Architecture, Conv
from seewhy.runtime.graph import Graph, Quantized, Shapes

Arrays = Mapping[str, np.ndarray]


def proposer_graph(shape: Architecture, arrays: Arrays) -> bytes:
    """Build the graph from `pixels` to the outputs of `NetworkGraph.first_stage`.

    `pixels` is uint8 (n, h, w, 3), with sides that the largest stride divides.
    """
    graph = NetworkGraph(shape, arrays)
    maps = graph.first_stage(graph.op("Transpose", "pixels", perm=[0, 3, 1, 2]))
    return graph.finish({"pixels": ["n", "height", "width", 3]}, maps, input_types={"pixels": np.uint8})


def window_graph(shape: Architecture, arrays: Arrays, explain: bool) -> bytes:
    """Build the graph from `pixels`, uint8 (n, h, w, 3), to the outputs of `NetworkGraph.second_stage`."""
    graph = NetworkGraph(shape, arrays)
    outputs = graph.second_stage(graph.op("Transpose", "pixels", perm=[0, 3, 1, 2]), explain)
    inputs: Shapes = {"pixels": ["n", shape.window.height, shape.window.width, 3]}
    return graph.finish(inputs, outputs, input_types={"pixels": np.uint8})


class NetworkGraph(Graph):
    """A builder of a model's two stages, on uint8 pixels (n, 3, h, w). It is an `architecture.Layers`."""

    def __init__(self, shape: Architecture, arrays: Arrays) -> None:
        super().__init__()
        self.shape = shape
        self.arrays = arrays

    def first_stage(self, pixels: str) -> dict[str, str]:
        """Add the proposer, and return each stride's map (n, classes + 4, h / stride, w / stride)."""
        maps, _ = architecture.proposer(self, _normalised(pixels), self.shape)
        return {f"stride{stride}": x.name for stride, x in zip(STRIDES, maps, strict=True)}

    def second_stage(self, windows: str, explain: bool = False) -> dict[str, str]:
        """Add the window's network and the switchable layers, and return their outputs by name.

        - `shares` (n, parts, classes), uncalibrated;
        - `moves` (n, 4), if the architecture refines;
        - to `explain`, each `<part>.switch` (n, components), and `<part>.mask` (n, components, inputs) if
          the architecture has masks.
        """
        op = self.op
        shape = self.shape
        logits, _ = architecture.window_features(self, _normalised(windows), shape)
        # (n, rows, columns, channels)
        features = op("Transpose", op("Sigmoid", logits.name), perm=[0, 2, 3, 1])
        shares = []
        moves = []
        outputs = {}
        for part in shape.parts:
            cells = op("Slice", features, [part.top, part.left], [part.bottom, part.right], [1, 2])
            inputs = op("Flatten", cells)
            layer = _SwitchableLayer(self, part.name, inputs)
            shares.append(op("Unsqueeze", layer.share, [1]))
            if shape.refines:
                moves.append(layer.read_out(f"{part.name}.moves"))
            if explain:
                outputs[f"{part.name}.switch"] = op("Transpose", self.sum(layer.switch, axis=2))
            if explain and shape.mask_steps > 0:
                outputs[f"{part.name}.mask"] = op("Transpose", layer.mask, perm=[1, 0, 2])
        outputs["shares"] = op("Concat", *shares, axis=1)
        if shape.refines:  # the parts' moves are added to a linear function of the whole grid
            centred = op("Sub", op("Flatten", features), 0.5)
            linear = op("Gemm", centred, self.arrays["moves.weight"], self.arrays["moves.bias"], transB=1)
            outputs["moves"] = op("Sum", linear, *moves)
        return outputs

    def conv(self, layer: Conv, x: Quantized) -> Quantized:
        """Add an int8 convolution. A ReLU needs no operator, since the output's range then starts at zero."""
        weight = self.arrays[f"{layer.name}.weight"]
        scale = self.arrays[f"{layer.name}.scale"]
        bias = self.arrays[f"{layer.name}.bias"]
        return self.quantized_conv(x, weight, bias, layer.stride, self._quantization(layer.name), scale)

    def output(self, name: str, x: Quantized, width: int) -> Quantized:
        """Add a 1×1 convolution in floating point. The result names a float tensor."""
        weight = self.arrays[f"{name}.weight"]
        bias = self.arrays[f"{name}.bias"]
        return Quantized(self.op("Conv", self.dequantize(x), weight, bias))

    def add(self, name: str, a: Quantized, b: Quantized) -> Quantized:
        """Add the quantised relu(a + b) of the layer `name`."""
        return self.quantized_add(a, b, self._quantization(name))

    def upsample(self, x: Quantized) -> Quantized:
        """Add a nearest-neighbour upsampling by 2."""
        modes = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return x._replace(name=self.op("Resize", x.name, "", [1.0, 1, 2, 2], **modes))

    def sum(self, x: str, axis: int, keepdims: bool = False) -> str:
        """Add a sum along one axis."""
        return self.op("ReduceSum", x, [axis], keepdims=int(keepdims))

    def _quantization(self, name: str) -> Quantized:
        """Return the quantisation of a layer's output, from the range that training measured."""
        low, high = self.arrays[f"{name}.range"].tolist()
        return Quantized.spanning(low, high)


def _normalised(pixels: str) -> Quantized:
    """Read uint8 pixels as a quantised tensor, whose scale and zero point normalise them at no cost."""
    return Quantized(pixels, 1 / PIXEL_SPREAD, PIXEL_ZERO)


class _SwitchableLayer:
    """The twin of `SwitchableRBM.forward`, whose names it keeps, for the inputs `x` (n, N) of one part.

    Its tensors have the components first: `hidden` is (K, n, M), `mask` (K, n, N) and `switch` (K, n, 1).
    `share` (n, L) has the labels' logits. There is no `mask` if the architecture has no mask steps.
    """

    def __init__(self, graph: NetworkGraph, part: str, x: str) -> None:
        self.graph = graph
        op = graph.op
        mask_steps = graph.shape.mask_steps
        w, b, c, u, d = (graph.arrays[f"{part}.{name}"] for name in ("W", "b", "c", "U", "d"))
        switch_bias = graph.arrays[f"{part}.switch_bias"]
        temperature = graph.arrays[f"{part}.temperature"]
        components, n_hidden, n_visible = w.shape

        # Every mask starts at 1/2, so one product serves all components.
        all_hidden_inputs = op("Gemm", x, w.reshape(-1, n_visible), b.ravel(), alpha=0.5, transB=1)
        hidden_input = op("Reshape", all_hidden_inputs, [-1, components, n_hidden])
        hidden_input = op("Transpose", hidden_input, perm=[1, 0, 2])
        masked = op("Mul", x, 0.5)
        for _ in range(mask_steps):
            mask_input = op("Mul", x, self._affine_by_component(op("Sigmoid", hidden_input), w, c))
            self.mask = op("Sigmoid", mask_input)
            masked = op("Mul", x, self.mask)
            hidden_input = self._affine_by_component(masked, w.transpose(0, 2, 1), b)

        # The switch is the softmax of the components' negative free energies.
        bound = graph.sum(op("Softplus", hidden_input), axis=2, keepdims=True)
        bound = op("Add", bound, switch_bias[:, None, None])
        bound = op("Add", bound, op("MatMul", masked, c[:, :, None]))
        if mask_steps > 0:
            bound = op("Add", bound, self._entropy(mask_input, n_visible))
        self.switch = op("Softmax", op("Div", bound, temperature), axis=0)

        self.hidden = op("Sigmoid", hidden_input)
        weighted_logits = op("Mul", op("MatMul", self.hidden, u.T), self.switch)
        self.share = op("Add", graph.sum(weighted_logits, axis=0), d)

    def read_out(self, name: str) -> str:
        """Add each component's linear function `name` of its hidden units, averaged over the switch."""
        op = self.graph.op
        weight = self.graph.arrays[f"{name}.weight"]
        bias = self.graph.arrays[f"{name}.bias"]
        by_component = op("Add", op("MatMul", op("Sub", self.hidden, 0.5), weight), bias[:, None])
        return self.graph.sum(op("Mul", by_component, self.switch), axis=0)

    def _affine_by_component(self, x: str, weights: np.ndarray, biases: np.ndarray) -> str:
        """Add x[k] @ weights[k] + biases[k] for every component k.

        Each has a MatMul of its own: ONNX Runtime packs a single matrix once, but a stack at every run.
        """
        op = self.graph.op
        slices = self.graph.ops("Split", len(weights), x, axis=0)
        products = [op("MatMul", rows, matrix) for rows, matrix in zip(slices, weights, strict=True)]
        return op("Add", op("Concat", *products, axis=0), biases[:, None])

    def _entropy(self, logits: str, units: int) -> str:
        """Add the total entropy (K, n, 1) of Bernoulli units with these logits z (K, n, units).

        It is written as Σ |z|(1 - p) - log p with p = σ(|z|), since ONNX Runtime's Softplus is slow. So is
        its Log, which is therefore taken of products of four where that is possible.
        """
        graph = self.graph
        op = graph.op
        magnitude = op("Abs", logits)
        p = op("Sigmoid", magnitude)
        products = p
        if units % 4 == 0:
            for _ in range(2):
                halves = graph.ops("Split", 2, products, axis=2)
                products = op("Mul", *halves)
        linear_terms = graph.sum(op("Mul", magnitude, op("Sub", 1.0, p)), axis=2, keepdims=True)
        log_terms = graph.sum(op("Log", products), axis=2, keepdims=True)
        return op("Sub", linear_terms, log_terms)
