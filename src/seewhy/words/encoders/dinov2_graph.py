"""Builds DINOv2's ONNX graph from its published safetensors, without PyTorch."""

import math
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.graph import CONTRIB, Affine, Shapes
from seewhy.words.encoders.transformer import HEAD_WIDTH, Transformer

# ImageNet's mean and standard deviation of red, green and blue, in levels of 255.
_MEAN = np.array([0.485, 0.456, 0.406]) * 255
_SPREAD = np.array([0.229, 0.224, 0.225]) * 255


def build_graph(weights: Path, int8: bool) -> bytes:
    """Return DINOv2's serialised ONNX graph, with 8-bit matrix products if `int8`.

    Its inputs are `tiles` (1, N, 14·14·3) of RGB in 0-255, the `cells` (N,) of a grid that they lie in, and
    the matrices `row_weights` and `column_weights`, which resample the position embeddings to that grid.
    Its outputs are `tokens` (1, 1 + N, D) with the class token first, and `attention` (heads, 1 + N), which
    is the class token's attention in the last block.
    """
    try:
        arrays = load_file(weights)
        width = arrays["embeddings.cls_token"].shape[-1]
        layers = sum(name.endswith("norm1.bias") for name in arrays)
        return _Dinov2(arrays.__getitem__, width, int8).build(layers)
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        message = f"{weights}: is damaged or is not DINOv2 as transformers stores it; download it again"
        raise SeewhyError(message) from error


class _Dinov2(Transformer):
    """DINOv2's layers, under the names that the transformers package stores them by."""

    def build(self, layers: int) -> bytes:
        """Add the whole network of so many blocks, and return the serialised graph."""
        positions = self.weight("embeddings.position_embeddings")[0] @ self.rotate.matrix
        side = math.isqrt(len(positions) - 1)
        tokens = self.embed(positions, side)
        for index in range(layers):
            layer = f"encoder.layer.{index}"
            query, key, value = self.projections(tokens, layer)
            tokens = self.op("Add", tokens, self.attention(query, key, value, layer))
            tokens = self.op("Add", tokens, self.perceptron(tokens, layer))
        tokens = self.linear(self.norm(tokens), self.gain("layernorm"))
        inputs: Shapes = {
            "tiles": [1, "count", "depth"],
            "cells": ["count"],
            "row_weights": ["rows", side],
            "column_weights": ["columns", side],
        }
        outputs = {"tokens": tokens, "attention": self.class_attention(query, key)}
        return self.finish(inputs, outputs, input_types={"cells": np.int64})

    def embed(self, trained: np.ndarray, side: int) -> str:
        """Add the patch embedding and class token. `trained` holds the 1 + side² position embeddings."""
        projection = self.patch_projection("embeddings.patch_embeddings.projection", _MEAN, _SPREAD)
        patches = self.linear("tiles", projection)
        positions = self.op("MatMul", "row_weights", trained[1:].reshape(side, -1))
        positions = self.op("MatMul", "column_weights", self.op("Reshape", positions, [-1, side, self.width]))
        positions = self.op("Gather", self.op("Reshape", positions, [-1, self.width]), "cells")
        patches = self.op("Add", patches, positions)
        class_token = self.weight("embeddings.cls_token") @ self.rotate.matrix + trained[0]
        return self.op("Concat", class_token, patches, axis=1)

    def projections(self, tokens: str, layer: str) -> list[str]:
        """Add a block's first layer norm, and return its queries, keys and rotated values."""
        norm = self.gain(f"{layer}.norm1")
        query, key, value = (
            norm.then(self.dense(f"{layer}.attention.attention.{name}")) for name in ("query", "key", "value")
        )
        return self.normed_linears(tokens, query, key, value.then(self.rotate_values))

    def attention(self, query: str, key: str, value: str, layer: str) -> str:
        """Add a block's attention, and return what it adds to the tokens."""
        output = self.unrotate_values.then(self.dense(f"{layer}.attention.output.dense"))
        output = output.then(self.scale(f"{layer}.layer_scale1"))
        return self.linear(self.attend(query, key, value), output, self.int8)

    def class_attention(self, query: str, key: str) -> str:
        """Add the class token's row of the attention matrix, which the fused operator does not output."""
        products = self.op("Mul", self.op("Gather", query, [0], axis=1), key)
        by_head = np.kron(np.eye(self.heads), np.full((HEAD_WIDTH, 1), HEAD_WIDTH**-0.5))
        scores = self.op("MatMul", self.op("Reshape", products, [-1, self.width]), by_head)
        return self.op("Softmax", self.op("Transpose", scores))

    def perceptron(self, tokens: str, layer: str) -> str:
        """Add a block's MLP with its layer norm, and return what it adds to the tokens."""
        first = self.gain(f"{layer}.norm2").then(self.dense(f"{layer}.mlp.fc1"))
        hidden = self.op("Gelu", *self.normed_linears(tokens, first), domain=CONTRIB)
        second = self.dense(f"{layer}.mlp.fc2").then(self.scale(f"{layer}.layer_scale2"))
        return self.linear(hidden, second, self.int8)

    def scale(self, name: str) -> Affine:
        """Return a stored layer scale, followed by the rotation of the tokens."""
        return Affine(self.weight(f"{name}.lambda1")[:, None] * self.rotate.matrix, self.rotate.bias)
