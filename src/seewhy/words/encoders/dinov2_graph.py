"""DINOv2's ONNX graph, from its safetensors."""

import math
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.graph import CONTRIB, Affine, Shapes
from seewhy.words.encoders.transformer import HEAD_WIDTH, Transformer

_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]) * 255


def build_graph(weights: Path, int8: bool) -> bytes:
    """A graph from `tiles` (1, N, 14·14·3) of RGB in 0-255 to `tokens` (1, 1 + N, D), the class token first.

    Its second output, (heads, 1 + N), is the class token's attention in the last block.
    `row_weights` and `column_weights` resample the trained position embeddings to the tiles' grid.
    """
    try:
        arrays = load_file(weights)
        graph = _Dinov2(arrays.__getitem__, arrays["embeddings.cls_token"].shape[-1], int8)
        return graph.build(sum(name.endswith("norm1.bias") for name in arrays))
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        message = f"{weights}: is damaged or is not DINOv2 as transformers stores it; download it again"
        raise SeewhyError(message) from error


class _Dinov2(Transformer):
    def build(self, layers: int) -> bytes:
        positions = self.weight("embeddings.position_embeddings")[0] @ self.rotate.matrix
        side = math.isqrt(len(positions) - 1)
        tokens = self.embed(positions, side)
        for layer in (f"encoder.layer.{index}" for index in range(layers)):
            query, key, value = self.projections(tokens, layer)
            tokens = self.op("Add", tokens, self.attention(query, key, value, layer))
            tokens = self.op("Add", tokens, self.perceptron(tokens, layer))
        tokens = self.linear(self.norm(tokens), self.gain("layernorm"))
        inputs: Shapes = {
            "tiles": [1, "count", "depth"],
            "row_weights": ["rows", side],
            "column_weights": ["columns", side],
        }
        return self.finish(inputs, {"tokens": tokens, "attention": self.class_attention(query, key)})

    def embed(self, trained: np.ndarray, side: int) -> str:
        projection = self.patch_projection("embeddings.patch_embeddings.projection", _MEAN, _SPREAD)
        patches = self.linear("tiles", projection)
        positions = self.op("MatMul", "row_weights", trained[1:].reshape(side, -1))
        positions = self.op("MatMul", "column_weights", self.op("Reshape", positions, [-1, side, self.width]))
        patches = self.op("Add", patches, self.op("Reshape", positions, [1, -1, self.width]))
        class_token = self.weight("embeddings.cls_token") @ self.rotate.matrix + trained[0]
        return self.op("Concat", class_token, patches, axis=1)

    def projections(self, tokens: str, layer: str) -> list[str]:
        norm = self.gain(f"{layer}.norm1")
        query, key, value = (
            norm.then(self.dense(f"{layer}.attention.attention.{name}")) for name in ("query", "key", "value")
        )
        return self.normed_linears(tokens, query, key, value.then(self.rotate_values))

    def attention(self, query: str, key: str, value: str, layer: str) -> str:
        output = self.unrotate_values.then(self.dense(f"{layer}.attention.output.dense"))
        return self.linear(
            self.attend(query, key, value), output.then(self.scale(f"{layer}.layer_scale1")), self.int8
        )

    def class_attention(self, query: str, key: str) -> str:
        """The class token's row of the attention, which the fused operator does not give out."""
        products = self.op("Mul", self.op("Gather", query, [0], axis=1), key)
        by_head = np.kron(np.eye(self.heads), np.full((HEAD_WIDTH, 1), HEAD_WIDTH**-0.5))
        scores = self.op("MatMul", self.op("Reshape", products, [-1, self.width]), by_head)
        return self.op("Softmax", self.op("Transpose", scores))

    def perceptron(self, tokens: str, layer: str) -> str:
        first = self.gain(f"{layer}.norm2").then(self.dense(f"{layer}.mlp.fc1"))
        hidden = self.op("Gelu", *self.normed_linears(tokens, first), domain=CONTRIB)
        second = self.dense(f"{layer}.mlp.fc2").then(self.scale(f"{layer}.layer_scale2"))
        return self.linear(hidden, second, self.int8)

    def scale(self, name: str) -> Affine:
        """A layer scale, and the way back into the rotated tokens."""
        return Affine(self.weight(f"{name}.lambda1")[:, None] * self.rotate.matrix, self.rotate.bias)
