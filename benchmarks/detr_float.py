"""DETR in float32: the twin that the 8-bit graph is timed against, and that its ranges are measured on."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from onnx import TensorProto
from safetensors.numpy import load_file

from seewhy.media.images import open_image
from seewhy.people.detectors.base import MIN_HEIGHT
from seewhy.people.detectors.detr import Detr, graph_inputs, weights_file
from seewhy.people.detectors.detr_graph import DetrGraph
from seewhy.runtime.graph import Quantized
from seewhy.runtime.inference import Session


class FloatGraph(DetrGraph):
    """DETR's graph without quantisation. With `measure`, each ResNet layer's range is an output too.

    A `Quantized` here is a float tensor's name, or for `output` the layer's name.
    """

    int8 = False

    def __init__(self, measure: bool = False) -> None:
        super().__init__(load_file(weights_file()))
        self.measure = measure
        self.extremes = {}

    def quantization(self, name: str) -> Quantized:
        return Quantized(name)

    def quantized_conv(
        self, x: Quantized, weight: np.ndarray, bias: np.ndarray, stride: int, output: Quantized
    ) -> Quantized:
        source = x.name
        if x.zero:  # the uint8 pixels
            source = self.op("Sub", self.op("Cast", x.name, to=TensorProto.FLOAT), float(x.zero))
        y = self.op("Conv", source, weight, bias, strides=[stride] * 2, pads=[weight.shape[2] // 2] * 4)
        is_linear = output.name.endswith(("conv3", "downsample.0"))
        return self.measured(output.name, y if is_linear else self.op("Relu", y))

    def quantized_add(self, a: Quantized, b: Quantized, output: Quantized) -> Quantized:
        return self.measured(output.name, self.op("Relu", self.op("Add", a.name, b.name)))

    def dequantize(self, x: Quantized) -> str:
        return x.name

    def measured(self, layer: str, x: str) -> Quantized:
        """Return a layer's output `x`, after recording its least and greatest value if they are wanted."""
        if self.measure:
            ends = (self.op("Flatten", self.op(kind, x)) for kind in ("ReduceMin", "ReduceMax"))
            self.extremes[layer] = self.op("Concat", *ends, axis=1)
        return Quantized(x)

    def finish(self, inputs: Mapping, outputs: Mapping[str, str], **options: Mapping) -> bytes:
        return super().finish(inputs, {**outputs, **self.extremes}, **options)


def float_detr() -> Detr:
    """Return a DETR detector that runs the float graph."""
    detector = Detr()
    detector.session = Session(lambda: FloatGraph().build())
    return detector


def measured_ranges(photos: Sequence[Path]) -> str:
    """Return the text of detr_ranges.json: each layer's least and greatest value in the median photo."""
    graph = FloatGraph(measure=True)
    session = Session(graph.build)
    runs = []
    for photo in photos:
        _boxes, _probabilities, *extremes = session.run(None, graph_inputs(open_image(photo), MIN_HEIGHT))
        runs.append(extremes)
    ranges = np.median(runs, axis=0).reshape(-1, 2).astype(float).round(3).tolist()
    rows = (f'"{layer}": {json.dumps(ends)}' for layer, ends in zip(graph.extremes, ranges, strict=True))
    return "{\n" + ",\n".join(rows) + "\n}\n"
