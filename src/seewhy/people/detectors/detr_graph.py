"""DETR's ONNX graph, from its safetensors: an 8-bit ResNet-50, and a transformer with 8-bit products.

Layers have the names under which the `transformers` library stores their weights.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from seewhy.people.detectors.detr import WIDTH
from seewhy.people.detectors.general import IMAGENET_MEAN, IMAGENET_STD
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.graph import CONTRIB, Affine, Graph, Quantized, Shapes

#: The file with the range of each layer of the ResNet, which `benchmarks/detectors.py --calibrate` measures.
RANGES = Path(__file__).with_name("detr_ranges.json")

#: The prefix of the ResNet's weights.
_RESNET = "model.backbone.conv_encoder.model"
#: The number of bottleneck blocks in each of its stages.
_BLOCKS = (3, 4, 6, 3)
#: The number of channels of its last stage.
_RESNET_WIDTH = 2048
#: The number of layers of the encoder, and of the decoder.
_LAYERS = 6
#: The number of heads of each attention.
_HEADS = 8
#: What the batch norms and the layer norms add to a variance.
_EPSILON = 1e-5
#: The pixels' zero point. It pads a picture in every channel, where DETR has each channel's own mean.
_GREY = 115


def build_graph(weights: Path) -> bytes:
    """Return the ONNX graph of a safetensors file. Raises `SeewhyError` if that is not DETR-R50."""
    try:
        return DetrGraph(load_file(weights)).build()
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        message = f"{weights}: is damaged or is not DETR-R50 as transformers stores it; download it again"
        raise SeewhyError(message) from error


class DetrGraph(Graph):
    """A builder of DETR's graph from its weights. Each method adds layers and returns their output."""

    #: Whether the transformer's products are in 8 bits.
    int8 = True

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.arrays = arrays
        self.ranges = json.loads(RANGES.read_bytes())

    def build(self) -> bytes:
        """Return the graph from uint8 `pixels` (1, h, w, 3) and `positions` to `boxes` and `probabilities`.

        A box is its centre and size, as shares of the picture.
        """
        op = self.op
        features = op("Transpose", self.dequantize(self._resnet()), perm=[0, 2, 3, 1])
        cells = self._dense("model.input_projection", op("Reshape", features, [1, -1, _RESNET_WIDTH]))
        queries = self._layer_norm("model.decoder.layernorm", self._decoder(self._encoder(cells)))

        hidden = op("Relu", self._dense("bbox_predictor.layers.0", queries, exact=True))
        hidden = op("Relu", self._dense("bbox_predictor.layers.1", hidden, exact=True))
        outputs = {
            "boxes": op("Sigmoid", self._dense("bbox_predictor.layers.2", hidden, exact=True)),
            "probabilities": op("Softmax", self._dense("class_labels_classifier", queries, exact=True)),
        }
        inputs: Shapes = {"pixels": [1, "height", "width", 3], "positions": [1, "cells", WIDTH]}
        return self.finish(inputs, outputs, input_types={"pixels": np.uint8})

    # The ResNet. A ReLU needs no operator, since its layer's range starts at zero.

    def quantization(self, name: str) -> Quantized:
        """Return the quantisation of a layer's output, from its measured range."""
        low, high = self.ranges[name]
        return Quantized.spanning(low, high)

    def _resnet(self) -> Quantized:
        # ImageNet's normalisation is folded into the first convolution, which then takes raw pixels.
        weight, bias = self._fold_batch_norm("conv1", "bn1")
        weight = weight / IMAGENET_STD[:, None, None]
        bias = bias + weight.sum(axis=(2, 3)) @ (_GREY - IMAGENET_MEAN)
        pixels = Quantized(self.op("Transpose", "pixels", perm=[0, 3, 1, 2]), 1.0, _GREY)
        x = self.pool(self.quantized_conv(pixels, weight, bias, 2, self.quantization("conv1")))
        for stage, blocks in enumerate(_BLOCKS):
            for block in range(blocks):
                x = self._bottleneck(x, stage, block)
        return x

    def _bottleneck(self, x: Quantized, stage: int, block: int) -> Quantized:
        """Add ResNet-50's residual block. `stage` and `block` count from 0."""
        name = f"layer{stage + 1}.{block}"
        stride = 2 if stage > 0 and block == 0 else 1
        branch = self._conv(f"{name}.conv1", f"{name}.bn1", x)
        branch = self._conv(f"{name}.conv2", f"{name}.bn2", branch, stride)
        branch = self._conv(f"{name}.conv3", f"{name}.bn3", branch)
        if block == 0:
            x = self._conv(f"{name}.downsample.0", f"{name}.downsample.1", x, stride)
        return self.quantized_add(x, branch, self.quantization(name))

    def _conv(self, name: str, norm: str, x: Quantized, stride: int = 1) -> Quantized:
        weight, bias = self._fold_batch_norm(name, norm)
        return self.quantized_conv(x, weight, bias, stride, self.quantization(name))

    def _fold_batch_norm(self, conv: str, norm: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the weight and bias of one convolution that does the work of `conv` and then `norm`."""
        weight = self.arrays[f"{_RESNET}.{conv}.weight"]
        gain = self.arrays[f"{_RESNET}.{norm}.weight"]
        bias = self.arrays[f"{_RESNET}.{norm}.bias"]
        mean = self.arrays[f"{_RESNET}.{norm}.running_mean"]
        variance = self.arrays[f"{_RESNET}.{norm}.running_var"]
        gain = gain / np.sqrt(variance + _EPSILON)
        return weight * gain[:, None, None, None], bias - mean * gain

    # The transformer. Every layer adds position embeddings to its queries and keys, but not its values.

    def _encoder(self, cells: str) -> str:
        for index in range(_LAYERS):
            layer = f"model.encoder.layers.{index}"
            placed = self.op("Add", cells, "positions")
            cells = self._attention(f"{layer}.self_attn", cells, queries=placed, keys=placed, values=cells)
            cells = self._feed_forward(layer, cells)
        return cells

    def _decoder(self, cells: str) -> str:
        embeddings = self.arrays["model.query_position_embeddings.weight"][None]
        x = self.constant(np.zeros_like(embeddings))
        placed_cells = self.op("Add", cells, "positions")
        for index in range(_LAYERS):
            layer = f"model.decoder.layers.{index}"
            placed = self.op("Add", x, embeddings)
            x = self._attention(f"{layer}.self_attn", x, queries=placed, keys=placed, values=x)
            placed = self.op("Add", x, embeddings)
            x = self._attention(f"{layer}.encoder_attn", x, queries=placed, keys=placed_cells, values=cells)
            x = self._feed_forward(layer, x)
        return x

    def _attention(self, name: str, x: str, queries: str, keys: str, values: str) -> str:
        """Add multi-head attention to `x`, and normalise the sum."""
        q = self._dense(f"{name}.q_proj", queries)
        k = self._dense(f"{name}.k_proj", keys)
        v = self._dense(f"{name}.v_proj", values)
        attended = self.op("MultiHeadAttention", q, k, v, num_heads=_HEADS, domain=CONTRIB)
        change = self._dense(f"{name}.out_proj", attended)
        return self._layer_norm(f"{name}_layer_norm", self.op("Add", x, change))

    def _feed_forward(self, layer: str, x: str) -> str:
        """Add a two-layer perceptron's output to `x`, and normalise the sum."""
        hidden = self.op("Relu", self._dense(f"{layer}.fc1", x))
        change = self._dense(f"{layer}.fc2", hidden)
        return self._layer_norm(f"{layer}.final_layer_norm", self.op("Add", x, change))

    def _dense(self, name: str, x: str, exact: bool = False) -> str:
        """Add a linear layer or a 1×1 convolution. An `exact` one stays in floating point."""
        weight = self.arrays[f"{name}.weight"]
        bias = self.arrays[f"{name}.bias"]
        matrix = weight.reshape(len(bias), -1).T
        return self.linear(x, Affine(matrix, bias), int8=self.int8 and not exact)

    def _layer_norm(self, name: str, x: str) -> str:
        gain = self.arrays[f"{name}.weight"]
        bias = self.arrays[f"{name}.bias"]
        return self.op("LayerNormalization", x, gain, bias, epsilon=_EPSILON)
