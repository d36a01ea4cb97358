"""The ONNX layers that DINOv2 and SigLIP 2 share, with int8 matrix products and no calibration data.

A few channels of a transformer's tokens are far larger than the rest, and would take up the whole range
of an 8-bit number. So a graph works on rotated tokens, in which every channel has the same spread.
The rotation and the layer norms' gains are folded into the weights and cost nothing.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import circulant

from seewhy.runtime.graph import CONTRIB, Affine, Graph, quantize

#: Channels in an attention head.
HEAD_WIDTH = 64
# The standard deviations on each side of zero that 8 bits cover after a layer norm.
_NORMED_RANGE = 4.0


def _rotation(size: int) -> np.ndarray:
    """Return an orthogonal matrix that spreads each channel evenly over all of them.

    It keeps a token's mean, so it commutes with a layer norm that has no gain.
    """
    frequencies = np.arange(size // 2 + 1)
    return circulant(np.fft.irfft(np.exp(1j * np.pi * frequencies**2 / size)))


class Transformer(Graph):
    """Builds the ONNX graph of a transformer whose tokens have `width` channels.

    `read` returns a stored weight by its name. A `str` argument or result is the name of a tensor in the
    graph, unless it is called `name`, `layer` or `norm`: those name stored weights.
    """

    def __init__(self, read: Callable[[str], np.ndarray], width: int, int8: bool) -> None:
        super().__init__()
        self.read = read
        self.width = width
        self.int8 = int8
        self.heads = width // HEAD_WIDTH
        zeros = np.zeros(width)
        tokens = _rotation(width)
        values = np.kron(np.eye(self.heads), _rotation(HEAD_WIDTH))
        self.rotate = Affine(tokens, zeros)
        self.unrotate = Affine(tokens.T, zeros)
        self.rotate_values = Affine(values, zeros)
        self.unrotate_values = Affine(values.T, zeros)

    # Weights

    def weight(self, name: str) -> np.ndarray:
        """Return a stored weight as float64, in which layers are folded together."""
        return self.read(name).astype(np.float64)

    def dense(self, name: str) -> Affine:
        """Return a stored linear layer."""
        return Affine(self.weight(f"{name}.weight").T, self.weight(f"{name}.bias"))

    def gain(self, name: str) -> Affine:
        """Return the map that completes a stored layer norm after `norm`: unrotate, scale and shift."""
        return Affine(self.unrotate.matrix * self.weight(f"{name}.weight"), self.weight(f"{name}.bias"))

    def patch_projection(self, name: str, mean: np.ndarray, spread: np.ndarray) -> Affine:
        """Return the map from a tile's pixels, row by row and RGB in 0-255, to its rotated token.

        It includes the standardisation of each colour by `mean` and `spread`, both (3,).
        """
        kernel = self.weight(f"{name}.weight").transpose(2, 3, 1, 0) / spread[:, None]
        bias = self.weight(f"{name}.bias") - mean @ kernel.sum(axis=(0, 1))
        return Affine(kernel.reshape(-1, self.width), bias).then(self.rotate)

    # Operators

    def norm(self, x: str) -> str:
        """Add a layer norm without gain or bias. Those are folded into the next layer: see `gain`."""
        return self.op("LayerNormalization", x, np.ones(self.width), epsilon=1e-6)

    def attend(self, query: str, key: str, value: str) -> str:
        """Add ONNX Runtime's fused multi-head attention."""
        return self.op("MultiHeadAttention", query, key, value, num_heads=self.heads, domain=CONTRIB)

    def normed_linears(self, x: str, *layers: Affine) -> list[str]:
        """Add a layer norm and, side by side, the linear `layers` that read it. Returns their outputs.

        A layer norm's range is known, so its output is quantised with a fixed scale.
        """
        x = self.norm(x)
        if not self.int8:
            return [self.linear(x, layer) for layer in layers]
        scale = _NORMED_RANGE / 127
        zero = np.uint8(128)
        x = self.op("QuantizeLinear", x, scale, zero)
        products = []
        for matrix, bias in layers:
            levels, scales = quantize(matrix)
            products.append(
                self.op("MatMulIntegerToFloat", x, levels, scale, scales, zero, "", bias, domain=CONTRIB)
            )
        return products
