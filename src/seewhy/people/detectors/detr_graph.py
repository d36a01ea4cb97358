"""DETR's ONNX graph, from its safetensors: an 8-bit ResNet-50, and a transformer with 8-bit products."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from seewhy.people.detectors.detr import WIDTH
from seewhy.people.detectors.general import MEAN, SPREAD
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.graph import CONTRIB, Affine, Coded, Graph, Shapes

#: The range of each layer of the ResNet, which `benchmarks/detectors.py --calibrate` measures.
RANGES = Path(__file__).with_name("detr_ranges.json")

_RESNET = "model.backbone.conv_encoder.model"
_BLOCKS = (3, 4, 6, 3)
_LAYERS = 6
_HEADS = 8
_EPSILON = 1e-5  # of the batch norms and the layer norms
_GREY = 115  # the level that pads a picture in every channel, where DETR has each channel's own mean


def build_graph(weights: Path) -> bytes:
    try:
        return DetrGraph(load_file(weights)).build()
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        message = f"{weights}: is damaged or is not DETR-R50 as transformers stores it; download it again"
        raise SeewhyError(message) from error


class DetrGraph(Graph):
    int8 = True

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.arrays = arrays
        self.ranges = json.loads(RANGES.read_bytes())

    def build(self) -> bytes:
        """From uint8 `pixels` (1, h, w, 3) and the cells' `positions` to `boxes` and `probabilities`.

        A box is its centre and size, as shares of the picture.
        """
        features = self.op("Transpose", self.decoded(self.resnet()), perm=[0, 2, 3, 1])
        cells = self.dense("model.input_projection", self.op("Reshape", features, [1, -1, 8 * WIDTH]))
        queries = hidden = self.norm("model.decoder.layernorm", self.decode(self.encode(cells)))
        for depth in (0, 1):
            hidden = self.op("Relu", self.dense(f"bbox_predictor.layers.{depth}", hidden, exact=True))
        outputs = {
            "boxes": self.op("Sigmoid", self.dense("bbox_predictor.layers.2", hidden, exact=True)),
            "probabilities": self.op("Softmax", self.dense("class_labels_classifier", queries, exact=True)),
        }
        inputs: Shapes = {"pixels": [1, "height", "width", 3], "positions": [1, "cells", WIDTH]}
        return self.finish(inputs, outputs, input_types={"pixels": np.uint8})

    # The ResNet

    def resnet(self) -> Coded:
        weight, bias = self.folded("conv1", "bn1")
        weight = weight / SPREAD[:, None, None]
        bias = bias + weight.sum(axis=(2, 3)) @ (_GREY - MEAN)
        pixels = Coded(self.op("Transpose", "pixels", perm=[0, 3, 1, 2]), 1.0, _GREY)
        x = self.pool(self.coded_conv(pixels, weight, bias, 2, self.coding("conv1")))
        for stage, blocks in enumerate(_BLOCKS):
            for block in range(blocks):
                x = self.bottleneck(f"layer{stage + 1}.{block}", x, 2 if stage and not block else 1)
        return x

    def bottleneck(self, name: str, x: Coded, stride: int) -> Coded:
        branch = self.conv(f"{name}.conv1", f"{name}.bn1", x)
        branch = self.conv(f"{name}.conv2", f"{name}.bn2", branch, stride)
        branch = self.conv(f"{name}.conv3", f"{name}.bn3", branch)
        if name.endswith(".0"):
            x = self.conv(f"{name}.downsample.0", f"{name}.downsample.1", x, stride)
        return self.coded_add(x, branch, self.coding(name))

    def conv(self, name: str, norm: str, x: Coded, stride: int = 1) -> Coded:
        return self.coded_conv(x, *self.folded(name, norm), stride, self.coding(name))

    def coding(self, name: str) -> Coded:
        return Coded.spanning(*self.ranges[name])

    def folded(self, conv: str, norm: str) -> tuple[np.ndarray, np.ndarray]:
        """The weight and bias of a convolution with its batch norm."""
        fields = ("weight", "bias", "running_mean", "running_var")
        gain, bias, mean, variance = (self.arrays[f"{_RESNET}.{norm}.{field}"] for field in fields)
        gain = gain / np.sqrt(variance + _EPSILON)
        return self.arrays[f"{_RESNET}.{conv}.weight"] * gain[:, None, None, None], bias - mean * gain

    # The transformer

    def encode(self, cells: str) -> str:
        for layer in (f"model.encoder.layers.{index}" for index in range(_LAYERS)):
            placed = self.op("Add", cells, "positions")
            cells = self.perceptron(layer, self.attention(f"{layer}.self_attn", cells, placed, placed, cells))
        return cells

    def decode(self, cells: str) -> str:
        embeddings = self.arrays["model.query_position_embeddings.weight"][None]
        x = self.constant(np.zeros_like(embeddings))
        keys = self.op("Add", cells, "positions")
        for layer in (f"model.decoder.layers.{index}" for index in range(_LAYERS)):
            placed = self.op("Add", x, embeddings)
            x = self.attention(f"{layer}.self_attn", x, placed, placed, x)
            x = self.attention(f"{layer}.encoder_attn", x, self.op("Add", x, embeddings), keys, cells)
            x = self.perceptron(layer, x)
        return x

    def attention(self, name: str, x: str, *sources: str) -> str:
        """`sources` are what the queries, the keys and the values are made from."""
        projected = (self.dense(f"{name}.{k}_proj", each) for k, each in zip("qkv", sources, strict=True))
        mixed = self.op("MultiHeadAttention", *projected, num_heads=_HEADS, domain=CONTRIB)
        return self.norm(f"{name}_layer_norm", self.op("Add", x, self.dense(f"{name}.out_proj", mixed)))

    def perceptron(self, layer: str, x: str) -> str:
        change = self.dense(f"{layer}.fc2", self.op("Relu", self.dense(f"{layer}.fc1", x)))
        return self.norm(f"{layer}.final_layer_norm", self.op("Add", x, change))

    def dense(self, name: str, x: str, exact: bool = False) -> str:
        weight = self.arrays[f"{name}.weight"]
        bias = self.arrays[f"{name}.bias"]
        return self.linear(x, Affine(weight.reshape(len(bias), -1).T, bias), self.int8 and not exact)

    def norm(self, name: str, x: str) -> str:
        gain = self.arrays[f"{name}.weight"]
        bias = self.arrays[f"{name}.bias"]
        return self.op("LayerNormalization", x, gain, bias, epsilon=_EPSILON)
