"""A model's whole pipeline as one graph of standard ONNX operators: the twin of `Network.judge`."""

import math
from pathlib import Path

import numpy as np

from seewhy.people.detectors.base import HEIGHT_SLACK, MIN_HEIGHT
from seewhy.people.network.architecture import MOVE, PRIOR, STRIDES
from seewhy.people.network.graphs import NetworkGraph
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.proposer import VOTERS, passes
from seewhy.people.network.running import MOST_MOVE, SAME_BEFORE_REFINING, SAME_PERSON
from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.graph import Coded, Shapes

ROWS = 300  # of the output, as in Ultralytics' exports
_MOST_CELLS = 3000  # the best of the proposer's, which are merged into at most ROWS boxes
_SIDES = range(32, 4097)  # in pixels


def export_onnx(
    model: PeopleModel, path: Path, size: tuple[int, int] = (640, 640), min_height: float = MIN_HEIGHT
) -> None:
    """`size` is the input's width and height, and `min_height` is in its pixels."""
    if path.suffix.lower() != ".onnx":
        raise SeewhyError(f"{path}: an export is an ONNX file; give it the suffix .onnx")
    if any(side not in _SIDES for side in size):
        raise SeewhyError(f"the size is {size[0]}x{size[1]}; a side is from {_SIDES[0]} to {_SIDES[-1]} px")
    if not model.architecture.shortest * max(size) / _SIDES[-1] <= min_height < size[1]:
        raise SeewhyError(f"min_height is {min_height:g}, which does not suit a size of {size[0]}x{size[1]}")
    check_writable(path)
    graph = _Pipeline(model, size, min_height).build()
    with atomic_write(path) as temporary:
        temporary.write_bytes(graph)
    if model.camera:
        log.warning("%s: leaves out the camera's memory, so the false alarms that it silenced are back", path)


class _Pipeline(NetworkGraph):
    """Boxes are (n, 4) and scores (n, 1) throughout."""

    def __init__(self, model: PeopleModel, size: tuple[int, int], min_height: float) -> None:
        super().__init__(model.architecture, model.arrays)
        self.model = model
        self.size = size
        self.min_height = min_height
        self.refines = self.shape.refines and bool(self.shape.parts)

    def build(self) -> bytes:
        op = self.op
        width, height = self.size
        pixels = op("Mul", "images", 255.0)
        boxes, logits = self.merged(*self.proposed(pixels))
        is_valid = op("Greater", logits, self.model.floor)
        boxes, scores = self.reviewed(pixels, boxes, logits)
        if self.refines:
            is_valid = op("And", is_valid, self.is_as_tall(boxes, self.min_height * HEIGHT_SLACK))
        scores = op("Where", is_valid, scores, 0.0)
        kept = self.unsuppressed(boxes, scores, SAME_PERSON, 0.0)
        rows = op("Gather", op("Concat", boxes, scores, axis=1), kept)
        rows = op("Slice", op("Pad", rows, [0, 0, ROWS, 1]), [0], [ROWS])  # the new column is class 0
        metadata = {  # what Ultralytics' own loader looks for, and the threshold
            "description": "A people detector, exported by seewhy",
            "names": "{0: 'person'}",
            "task": "detect",
            "imgsz": str([height, width]),
            "stride": str(STRIDES[-1]),
            "batch": "1",
            "args": "{'nms': True}",
            "threshold": f"{self.model.threshold:f}",
        }
        inputs: Shapes = {"images": [1, 3, height, width]}
        outputs = {"output0": op("Reshape", rows, [1, ROWS, 6])}
        return self.finish(inputs, outputs, output_shapes={"output0": [1, ROWS, 6]}, metadata=metadata)

    def proposed(self, pixels: str) -> tuple[str, str]:
        """The best cells of all passes. One is kept even if none is above the floor: no tensor is empty."""
        op = self.op
        all_boxes = []
        all_logits = []
        first = self.shape.shortest / self.min_height
        for scale, shortest, tallest in passes(self.size[1], first, self.min_height * HEIGHT_SLACK):
            boxes, logits = self.scanned(pixels, scale)
            fits = op("Xor", self.is_as_tall(boxes, shortest), self.is_as_tall(boxes, tallest))
            all_boxes.append(boxes)
            all_logits.append(op("Where", fits, logits, self.model.floor - 1))
        boxes = op("Concat", *all_boxes, axis=0)
        logits = op("Concat", *all_logits, axis=0)
        count = self.sum(op("Where", op("Greater", logits, self.model.floor), 1, 0), 0)
        _, best = self.ops("TopK", 2, op("Reshape", logits, [-1]), op("Clip", count, 1, _MOST_CELLS))
        return op("Gather", boxes, best), op("Gather", logits, best)

    def scanned(self, pixels: str, scale: float) -> tuple[str, str]:
        """Every cell of one pass. Blocks are averaged first, since Resize does not smooth."""
        op = self.op
        block = min(max(1, math.floor(1 / scale)), *self.size)
        source = np.array(self.size) // block * block
        width, height = scaled = np.maximum(1, np.round(source * scale).astype(int))
        pixels = op("AveragePool", pixels, kernel_shape=[block] * 2, strides=[block] * 2)
        pixels = op("Resize", pixels, "", "", [1, 3, height, width], mode="linear")
        right, bottom = -scaled % STRIDES[-1]
        maps = self.first_stage(self.whole(op("Pad", pixels, [0, 0, 0, 0, 0, 0, bottom, right])))
        cells = op("Transpose", op("Concat", *(op("Reshape", x, [5, -1]) for x in maps.values()), axis=1))
        grids = (np.mgrid[0 : height + bottom : s, 0 : width + right : s, s : s + 1] for s in STRIDES)
        grid = np.concatenate([each.reshape(3, -1).T for each in grids]).astype(float)
        corners = grid[:, [1, 0]]
        strides = grid[:, 2:]
        centres = op("Add", op("Mul", self.columns(cells, 1, 3), strides), corners + strides / 2)
        sizes = op("Exp", op("Clip", self.columns(cells, 3, 5), -4.0, 4.0))
        boxes = self.about(centres, op("Mul", sizes, strides * PRIOR / 2))
        return self.clipped(op("Mul", boxes, np.tile(source / scaled, 2))), self.columns(cells, 0, 1)

    def merged(self, boxes: str, logits: str) -> tuple[str, str]:
        """The boxes that suppression leaves, each as the weighted mean of those much like it."""
        op = self.op
        scores = self.op("Sigmoid", logits)
        kept = self.unsuppressed(boxes, scores, SAME_BEFORE_REFINING if self.refines else SAME_PERSON, -1.0)
        pairs = op("Unsqueeze", op("Gather", boxes, kept), [1]), boxes
        lows = op("Max", *(self.columns(each, 0, 2) for each in pairs))
        highs = op("Min", *(self.columns(each, 2, 4) for each in pairs))
        shared = self.area(op("Relu", op("Sub", highs, lows)))
        union = op("Sub", op("Add", *(self.area(self.sides(each)) for each in pairs)), shared)
        is_voter = op("GreaterOrEqual", shared, op("Mul", union, VOTERS))
        weights = op("Where", is_voter, op("Transpose", scores), 0.0)
        means = op("Div", op("MatMul", weights, boxes), self.sum(weights, 1, keep=True))
        return means, op("Gather", logits, kept)

    def reviewed(self, pixels: str, boxes: str, logits: str) -> tuple[str, str]:
        """The second stage's boxes and scores."""
        op = self.op
        window = self.shape.window
        shares = [logits]
        sides = self.sides(boxes)
        if self.shape.parts:
            spans = sides if window.person_width else op("Gather", sides, [1, 1], axis=1)
            person = window.person_width or window.person_height, window.person_height
            centres = op("Add", self.columns(boxes, 0, 2), op("Mul", sides, 0.5))
            places = self.about(centres, op("Mul", spans, np.divide(window.size, person) / 2))
            pictures = op("Expand", 0, op("Slice", op("Shape", boxes), [0], [1]))
            size = {"output_height": window.height, "output_width": window.width}
            outputs = self.second_stage(self.whole(op("RoiAlign", pixels, places, pictures, **size)))
            shares.append(outputs["shares"])
        if self.refines:
            moves = op("Clip", op("Mul", outputs["moves"], MOVE), -MOST_MOVE, MOST_MOVE)
            boxes = self.clipped(op("Add", boxes, op("Mul", moves, op("Concat", sides, sides, axis=1))))
        slopes, offsets = self.arrays["calibration"].T
        total = op("Add", op("MatMul", op("Concat", *shares, axis=1), slopes[:, None]), offsets.sum())
        return boxes, op("Sigmoid", total)

    def coded_add(self, a: Coded, b: Coded, output: Coded) -> Coded:
        """In standard operators, which ONNX Runtime fuses into its own again."""
        total = self.op("Add", self.decoded(a), self.decoded(b))
        return output._replace(name=self.op("QuantizeLinear", total, *output.coding))

    def unsuppressed(self, boxes: str, scores: str, same: float, least: float) -> str:
        """The indices of the boxes that stay, best first."""
        op = self.op
        batch = op("Reshape", boxes, [1, -1, 4]), op("Reshape", scores, [1, 1, -1])
        return op("Gather", op("NonMaxSuppression", *batch, [ROWS], [same], [least]), 2, axis=1)

    def whole(self, pixels: str) -> str:
        return self.op("QuantizeLinear", pixels, 1.0, np.uint8(0))

    def columns(self, x: str, start: int, stop: int) -> str:
        return self.op("Slice", x, [start], [stop], [-1])

    def sides(self, boxes: str) -> str:
        return self.op("Sub", self.columns(boxes, 2, 4), self.columns(boxes, 0, 2))

    def area(self, sides: str) -> str:
        return self.op("ReduceProd", sides, axes=[-1], keepdims=0)

    def is_as_tall(self, boxes: str, height: float) -> str:
        return self.op("GreaterOrEqual", self.columns(self.sides(boxes), 1, 2), float(height))

    def about(self, centres: str, halves: str) -> str:
        return self.op("Concat", self.op("Sub", centres, halves), self.op("Add", centres, halves), axis=1)

    def clipped(self, boxes: str) -> str:
        return self.op("Min", self.op("Relu", boxes), np.array(self.size * 2, float))
