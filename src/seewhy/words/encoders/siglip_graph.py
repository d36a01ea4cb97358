"""Builds the ONNX graphs of SigLIP 2's two towers, which differ only in how they begin and end."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.graph import CONTRIB, Affine, quantize
from seewhy.words.encoders.transformer import Transformer

# Both the mean and the spread of each colour, so that pixels go from −1 to 1.
_HALF = np.full(3, 127.5)
# How far below zero GELU goes.
_GELU_FLOOR = 0.17
# The level, of 255, that stands for zero in a quantised GELU output.
_GELU_ZERO = 16


def build_graph(weights: Path, tower: str, int8: bool) -> bytes:
    """Return a tower's serialised ONNX graph, from `rows` (1, N, depth) to `vectors` (1, count, M).

    The tower "text" takes embedded tokens and gives one vector. "vision" takes 16×16 tiles of RGB in 0-255,
    and gives the picture's vector and then one for each tile.
    """

    def read(name: str) -> np.ndarray:
        with safe_open(weights, "np") as file:  # opened anew, so that what was read leaves memory
            return file.get_tensor(f"{tower}_model.{name}")

    try:
        with safe_open(weights, "np") as file:
            names = [name for name in file.keys() if name.startswith(tower)]  # noqa: SIM118
        width = read("embeddings.position_embedding.weight").shape[1]
        graph = _Tower(read, width, int8)
        layers = sum(name.endswith("layer_norm1.bias") for name in names)
        vector = graph.vision(layers) if tower == "vision" else graph.text(layers)
        return graph.finish({"rows": [1, "count", "depth"]}, {"vectors": vector})
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        message = f"{weights}: is damaged or is not SigLIP 2 as transformers stores it; download it again"
        raise SeewhyError(message) from error


class _Tower(Transformer):
    """SigLIP 2's layers, under the names that the transformers package stores them by."""

    def vision(self, layers: int) -> str:
        """Add the vision tower, and return the embeddings of the photo and then of each patch.

        The head pools the patches by attention from one learned query. A patch's embedding is what the head
        would give if it attended to that patch alone.
        """
        tokens = self.encode(self.patch_projection("embeddings.patch_embedding", _HALF, _HALF), layers)
        matrices = np.split(self.weight("head.attention.in_proj_weight"), 3)
        biases = np.split(self.weight("head.attention.in_proj_bias"), 3)
        query, key, value = (Affine(matrix.T, bias) for matrix, bias in zip(matrices, biases, strict=True))
        norm = self.gain("post_layernorm")
        keys, values = self.normed_linears(tokens, norm.then(key), norm.then(value))
        probe = self.constant(self.weight("head.probe") @ query.matrix + query.bias)
        pooled = self.op("Concat", self.attend(probe, keys, values), values, axis=1)
        pooled = self.linear(pooled, self.dense("head.attention.out_proj").then(self.rotate))
        hidden = self.hidden(pooled, "head.layernorm", "head.mlp.fc1")
        return self.op(
            "Add",
            self.linear(pooled, self.unrotate),
            self.gelu_linear(hidden, self.dense("head.mlp.fc2")),
        )

    def text(self, layers: int) -> str:
        """Add the text tower, and return the text's embedding, which is read from its last token."""
        last = self.op("Gather", self.encode(self.rotate, layers), [-1], axis=1)
        return self.linear(self.norm(last), self.gain("final_layer_norm").then(self.dense("head")))

    def encode(self, embed: Affine, layers: int) -> str:
        """Add the input layer `embed`, the position embeddings and the blocks. Returns rotated tokens."""
        positions = self.weight("embeddings.position_embedding.weight") @ self.rotate.matrix
        tokens = self.linear("rows", Affine(embed.matrix, embed.bias + positions))
        for index in range(layers):
            layer = f"encoder.layers.{index}"
            tokens = self.op("Add", tokens, self.attention(tokens, layer))
            hidden = self.hidden(tokens, f"{layer}.layer_norm2", f"{layer}.mlp.fc1")
            back = self.dense(f"{layer}.mlp.fc2").then(self.rotate)
            tokens = self.op("Add", tokens, self.gelu_linear(hidden, back))
        return tokens

    def attention(self, tokens: str, layer: str) -> str:
        """Add a block's attention with its layer norm, and return what it adds to the tokens."""
        norm = self.gain(f"{layer}.layer_norm1")
        query, key, value = (norm.then(self.dense(f"{layer}.self_attn.{name}_proj")) for name in "qkv")
        mixed = self.attend(*self.normed_linears(tokens, query, key, value.then(self.rotate_values)))
        output = self.unrotate_values.then(self.dense(f"{layer}.self_attn.out_proj"))
        return self.linear(mixed, output.then(self.rotate), self.int8)

    def hidden(self, tokens: str, norm: str, layer: str) -> str:
        """Add the first half of an MLP: a layer norm, a linear layer and GELU."""
        first = self.gain(norm).then(self.dense(layer))
        return self.op("FastGelu", *self.normed_linears(tokens, first), domain=CONTRIB)

    def gelu_linear(self, x: str, layer: Affine) -> str:
        """Add a linear layer that reads GELU's output.

        A few tokens are hundreds of times larger here than the others, so each is quantised to its own range.
        """
        if not self.int8:
            return self.linear(x, layer)
        top = 255 - _GELU_ZERO
        least = _GELU_FLOOR * top / _GELU_ZERO
        ranges = self.op("Max", self.op("ReduceMax", x, axes=[-1]), least)
        scale = 1 / top
        zero = np.uint8(_GELU_ZERO)
        x = self.op("QuantizeLinear", self.op("Mul", x, self.op("Reciprocal", ranges)), scale, zero)
        levels, scales = quantize(layer.matrix)
        product = self.op("MatMulIntegerToFloat", x, levels, scale, scales, zero, domain=CONTRIB)
        return self.op("Add", self.op("Mul", product, ranges), layer.bias)
