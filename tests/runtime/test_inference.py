"""The graph builder and the runtime that runs its graphs."""

from pathlib import Path

import numpy as np
import pytest
import torch

import seewhy
from seewhy.runtime.graph import Graph, Quantized
from seewhy.runtime.inference import Session


@pytest.mark.parametrize(("channels", "kernel", "stride"), [(3, 7, 2), (8, 3, 1), (8, 3, 2), (16, 1, 1)])
def test_an_8_bit_convolution_does_not_saturate_on_the_largest_inputs(channels, kernel, stride):
    random = np.random.default_rng(0)
    weight = random.uniform(0.5, 1, (4, channels, kernel, kernel))
    bias = random.normal(size=4)
    pixels = random.integers(200, 256, (1, channels, 16, 16), np.uint8)
    exact = torch.conv2d(*map(torch.tensor, (pixels / 255, weight, bias)), stride, kernel // 2).numpy()
    graph = Graph()
    y = graph.quantized_conv(
        Quantized("x", 1 / 255), weight, bias, stride, Quantized.spanning(0, exact.max())
    )
    built = graph.finish({"x": pixels.shape}, {"y": graph.dequantize(y)}, input_types={"x": np.uint8})
    np.testing.assert_allclose(
        Session(lambda: built).run(None, {"x": pixels})[0], exact, atol=exact.max() / 100
    )


def test_one_module_imports_onnx_runtime():
    sources = Path(seewhy.__file__).parent.rglob("*.py")
    assert [each.name for each in sources if "onnxruntime" in each.read_text("utf-8")] == ["inference.py"]
