"""Exporting a model's whole pipeline as one graph of standard ONNX operators, for other programs to run.

The graph is the twin of `Network.scored_boxes`, with the input of an Ultralytics export, and the output of
one with NMS or without.
"""

import math
from pathlib import Path

import numpy as np
from onnx import TensorProto

from seewhy.people.detectors.base import HEIGHT_SLACK
from seewhy.people.network.architecture import MOVE, STRIDES
from seewhy.people.network.graphs import NetworkGraph
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.origins import note_terms
from seewhy.people.network.proposer import MAX_LOG_SIZE, VOTING_IOU, pyramid
from seewhy.people.network.running import MAX_MOVE, NMS_IOU, NMS_IOU_BEFORE_REFINING
from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.graph import Quantized, Shapes

#: The layouts of the output. "nms" is (1, boxes, 6): x1, y1, x2, y2, score and class. "yolo" is
#: (1, 4 + classes, boxes): the centre's x and y, the width, the height, and a score for each class.
LAYOUTS = ("nms", "yolo")

#: At most this many boxes are given, and "nms" always has so many rows, as in Ultralytics' exports.
_ROWS = 300
#: At most this many of the proposer's cells are merged into boxes.
_MOST_CELLS = 3000
#: A proposal's logit is raised to this, so that its score is over 0 and one box always survives suppression.
_LEAST_LOGIT = -10.0
#: The least width or height of the input, in pixels.
_LEAST_SIDE = 32
#: The most pixels of width or height, both of the input and of the proposer's first pass.
_MOST_SIDE = 4096


def export_onnx(
    model: PeopleModel,
    path: Path,
    size: tuple[int, int] = (640, 640),
    min_height: float | None = None,
    layout: str = "nms",
) -> None:
    """Write the model as an ONNX file for inputs of `size`, a width and a height.

    `min_height` is in the input's pixels. A camera's memory is left out, with a warning.
    """
    width, height = size
    if min_height is None:
        min_height = model.min_height
    if path.suffix.lower() != ".onnx":
        raise SeewhyError(f"{path}: an export is an ONNX file; give it the suffix .onnx")
    if layout not in LAYOUTS:
        raise SeewhyError(f"the layout is {layout!r}; it must be one of {', '.join(LAYOUTS)}")
    if any(side not in range(_LEAST_SIDE, _MOST_SIDE + 1) for side in size):
        raise SeewhyError(f"the size is {width}x{height}; a side is from {_LEAST_SIDE} to {_MOST_SIDE} px")
    least_min_height = model.architecture.shortest * max(size) / _MOST_SIDE
    if not least_min_height <= min_height < height:
        raise SeewhyError(f"min_height is {min_height:g}, which does not suit a size of {width}x{height}")
    check_writable(path)
    graph = _ExportGraph(model, size, min_height).build(layout)
    with atomic_write(path) as temporary:
        temporary.write_bytes(graph)
    note_terms(model.origins)
    if model.camera is not None:
        log.warning("%s: leaves out the camera's memory, so the false alarms that it silenced are back", path)


class _ExportGraph(NetworkGraph):
    """A builder of the exported graph. Boxes are `xyxy` (n, 4), logits (n, classes) and scores (n, 1).

    No tensor is ever empty. A box that should not be there is carried along, and scores 0 in the end.
    """

    def __init__(self, model: PeopleModel, size: tuple[int, int], min_height: float) -> None:
        super().__init__(model.architecture, model.arrays)
        self.model = model
        self.size = size
        self.min_height = min_height

    def build(self, layout: str) -> bytes:
        """Return the graph from `images`, RGB (1, 3, h, w) from 0 to 1, to `output0` in a layout."""
        op = self.op
        pixels = op("Mul", "images", 255.0)
        boxes, logits = self._propose(pixels)
        boxes, logits = self._merge(boxes, logits)
        is_valid = op("Greater", self._best(logits), self.model.floor)
        boxes, class_scores = self._review(pixels, boxes, logits)
        scores = self._best(class_scores)
        if self.shape.moves_boxes:
            is_valid = op("And", is_valid, self._is_at_least(boxes, self.min_height * HEIGHT_SLACK))
        scores = op("Where", is_valid, scores, 0.0)
        kept = self._suppress(boxes, scores, NMS_IOU)

        width, height = self.size
        if layout == "nms":
            classes = op("Cast", op("ArgMax", class_scores, axis=1), to=TensorProto.FLOAT)
            output = self._padded_rows(op("Concat", boxes, scores, classes, axis=1), kept, _ROWS)
            output_shape = [1, _ROWS, 6]
        else:
            # Readers know this layout by its length, which is the number of cells in a YOLO's grids.
            cells = sum((width // stride) * (height // stride) for stride in STRIDES)
            sizes = self._sizes(boxes)
            centres = op("Add", self._columns(boxes, 0, 2), op("Mul", sizes, 0.5))
            rows = self._padded_rows(op("Concat", centres, sizes, class_scores, axis=1), kept, cells)
            output = op("Transpose", rows, perm=[1, 0])
            output_shape = [1, 4 + len(self.shape.classes), cells]
        inputs: Shapes = {"images": [1, 3, height, width]}
        outputs = {"output0": op("Reshape", output, output_shape)}
        metadata = self._metadata(layout)
        return self.finish(inputs, outputs, output_shapes={"output0": output_shape}, metadata=metadata)

    def _padded_rows(self, rows: str, kept: str, count: int) -> str:
        """Return the rows with the indices `kept`, and after them as many rows of zeros as make `count`."""
        padded = self.op("Pad", self.op("Gather", rows, kept), [0, 0, count, 0])
        return self.op("Slice", padded, [0], [count])

    def quantized_add(self, a: Quantized, b: Quantized, output: Quantized) -> Quantized:
        """Add two quantised tensors in standard operators, which ONNX Runtime fuses into its own again."""
        total = self.op("Add", self.dequantize(a), self.dequantize(b))
        return output._replace(name=self.op("QuantizeLinear", total, *output.quantization))

    def _metadata(self, layout: str) -> dict[str, str]:
        """Return the keys that Ultralytics' loader reads, and the model's threshold and origins."""
        width, height = self.size
        return {
            "description": "A detector, exported by seewhy",
            "names": str(dict(enumerate(self.shape.classes))),
            "task": "detect",
            "imgsz": str([height, width]),
            "stride": str(STRIDES[-1]),
            "batch": "1",
            "args": str({"nms": layout == "nms"}),
            "threshold": f"{self.model.threshold:f}",
            "trained from": "\n".join(f"{origin.name}: {origin.terms}" for origin in self.model.origins),
        }

    # The first stage

    def _propose(self, pixels: str) -> tuple[str, str]:
        """Return the boxes and logits of the best cells above the floor in all passes, and at least one."""
        op = self.op
        floor = self.model.floor
        all_boxes = []
        all_logits = []
        for level in pyramid(self.shape, self.size, self.min_height):
            boxes, logits = self._scan(pixels, level.scale)
            is_tall_enough = self._is_at_least(boxes, level.shortest)
            is_too_tall = self._is_at_least(boxes, level.tallest)
            is_in_range = op("Xor", is_tall_enough, is_too_tall)  # whoever is too tall is also tall enough
            all_boxes.append(boxes)
            all_logits.append(op("Where", is_in_range, logits, floor - 1))
        boxes = op("Concat", *all_boxes, axis=0)
        logits = op("Concat", *all_logits, axis=0)
        best_logits = self._best(logits)
        count = self.sum(op("Where", op("Greater", best_logits, floor), 1, 0), axis=0)
        _, best = self.ops("TopK", 2, op("Reshape", best_logits, [-1]), op("Clip", count, 1, _MOST_CELLS))
        return op("Gather", boxes, best), op("Gather", logits, best)

    def _scan(self, pixels: str, scale: float) -> tuple[str, str]:
        """Return the box and logit of every cell of one pass."""
        op = self.op
        # Resize does not smooth, so blocks of pixels are averaged first. That drops an incomplete last block.
        block = min(max(1, math.floor(1 / scale)), *self.size)
        source_size = np.array(self.size) // block * block
        scaled_size = np.maximum(1, np.round(source_size * scale).astype(int))
        width, height = scaled_size
        right, bottom = -scaled_size % STRIDES[-1]  # the padding up to a multiple of the largest stride
        pixels = op("AveragePool", pixels, kernel_shape=[block] * 2, strides=[block] * 2)
        pixels = op("Resize", pixels, "", "", [1, 3, height, width], mode="linear")
        pixels = op("Pad", pixels, [0, 0, 0, 0, 0, 0, bottom, right])

        maps = self.first_stage(self._as_uint8(pixels))
        classes = len(self.shape.classes)
        flat_maps = [op("Reshape", cell_map, [classes + 4, -1]) for cell_map in maps.values()]
        # A row for each cell: its logits, dx, dy, log width and log height.
        cells = op("Transpose", op("Concat", *flat_maps, axis=1))
        cell_centres, strides = _cell_grid(width + right, height + bottom)
        offsets = self._columns(cells, classes, classes + 2)
        log_sizes = self._columns(cells, classes + 2, classes + 4)
        centres = op("Add", op("Mul", offsets, strides), cell_centres)
        relative_sizes = op("Exp", op("Clip", log_sizes, -MAX_LOG_SIZE, MAX_LOG_SIZE))
        boxes = self._boxes_about(centres, op("Mul", relative_sizes, strides * self.shape.prior / 2))
        boxes = op("Mul", boxes, np.tile(source_size / scaled_size, 2))
        return self._clipped(boxes), self._columns(cells, 0, classes)

    def _merge(self, boxes: str, logits: str) -> tuple[str, str]:
        """Suppress duplicates with box voting, as `proposer.merge` does. Returns boxes and logits."""
        op = self.op
        scores = op("Sigmoid", op("Max", self._best(logits), _LEAST_LOGIT))
        nms_iou = NMS_IOU_BEFORE_REFINING if self.shape.moves_boxes else NMS_IOU
        kept = self._suppress(boxes, scores, nms_iou)

        winners = op("Unsqueeze", op("Gather", boxes, kept), [1])  # (kept, 1, 4), against all boxes (n, 4)
        top_left = op("Max", self._columns(winners, 0, 2), self._columns(boxes, 0, 2))
        bottom_right = op("Min", self._columns(winners, 2, 4), self._columns(boxes, 2, 4))
        intersection = self._area(op("Relu", op("Sub", bottom_right, top_left)))
        both_areas = op("Add", self._area(self._sizes(winners)), self._area(self._sizes(boxes)))
        union = op("Sub", both_areas, intersection)

        is_voter = op("GreaterOrEqual", intersection, op("Mul", union, VOTING_IOU))
        weights = op("Where", is_voter, op("Transpose", scores), 0.0)
        means = op("Div", op("MatMul", weights, boxes), self.sum(weights, axis=1, keepdims=True))
        return means, op("Gather", logits, kept)

    # The second stage

    def _review(self, pixels: str, boxes: str, logits: str) -> tuple[str, str]:
        """Return the refined boxes and their calibrated scores (n, classes), as `Network.rescore` does."""
        op = self.op
        slopes, offsets = self.arrays["calibration"].T
        total = op("Add", op("Mul", logits, slopes[0]), offsets.sum())
        sizes = self._sizes(boxes)
        if self.shape.parts:
            outputs = self.second_stage(self._cut_windows(pixels, boxes, sizes))
            total = op("Add", total, self.sum(op("Mul", outputs["shares"], slopes[1:, None]), axis=1))
            if self.shape.refines:
                moves = op("Clip", op("Mul", outputs["moves"], MOVE), -MAX_MOVE, MAX_MOVE)
                shifts = op("Mul", moves, op("Concat", sizes, sizes, axis=1))
                boxes = self._clipped(op("Add", boxes, shifts))
        return boxes, op("Sigmoid", total)

    def _cut_windows(self, pixels: str, boxes: str, sizes: str) -> str:
        """Return the uint8 window (n, 3, h, w) round each box, whose width and height are in `sizes`."""
        op = self.op
        window = self.shape.window
        if window.box_width is None:  # the box's height sets the scale of both axes
            extents = op("Gather", sizes, [1, 1], axis=1)
            box_size = (window.box_height, window.box_height)
        else:
            extents = sizes
            box_size = (window.box_width, window.box_height)
        centres = op("Add", self._columns(boxes, 0, 2), op("Mul", sizes, 0.5))
        regions = self._boxes_about(centres, op("Mul", extents, np.divide(window.size, box_size) / 2))
        batch_indices = op("Expand", 0, op("Slice", op("Shape", boxes), [0], [1]))  # all are of picture 0
        windows = op(
            "RoiAlign", pixels, regions, batch_indices, output_height=window.height, output_width=window.width
        )
        return self._as_uint8(windows)

    # Operations on boxes and pixels

    def _suppress(self, boxes: str, scores: str, nms_iou: float) -> str:
        """Return the indices of the boxes that score over 0 and survive suppression, best first."""
        op = self.op
        batch_of_boxes = op("Reshape", boxes, [1, -1, 4])
        batch_of_scores = op("Reshape", scores, [1, 1, -1])
        selected = op("NonMaxSuppression", batch_of_boxes, batch_of_scores, [_ROWS], [nms_iou], [0.0])
        return op("Gather", selected, 2, axis=1)  # its rows are (picture, class, box)

    def _as_uint8(self, pixels: str) -> str:
        return self.op("QuantizeLinear", pixels, 1.0, np.uint8(0))

    def _columns(self, x: str, start: int, stop: int) -> str:
        """Return x[..., start:stop]."""
        return self.op("Slice", x, [start], [stop], [-1])

    def _sizes(self, boxes: str) -> str:
        """Return the boxes' widths and heights, (..., 2)."""
        return self.op("Sub", self._columns(boxes, 2, 4), self._columns(boxes, 0, 2))

    def _area(self, sizes: str) -> str:
        return self.op("ReduceProd", sizes, axes=[-1], keepdims=0)

    def _best(self, x: str) -> str:
        """Return the greatest of each row, (n, 1)."""
        return self.op("ReduceMax", x, axes=[1])

    def _is_at_least(self, boxes: str, size: float) -> str:
        """Return whether each box has this size or more, as `Architecture.sizes` measures it, (n, 1)."""
        sides = self._sizes(boxes)
        sizes = self._columns(sides, 1, 2) if self.shape.sized_by_height else self._best(sides)
        return self.op("GreaterOrEqual", sizes, float(size))

    def _boxes_about(self, centres: str, half_sizes: str) -> str:
        """Return `xyxy` (n, 4) from centres (n, 2) and half widths and heights (n, 2)."""
        op = self.op
        return op("Concat", op("Sub", centres, half_sizes), op("Add", centres, half_sizes), axis=1)

    def _clipped(self, boxes: str) -> str:
        """Return the boxes cut to the input's edges."""
        return self.op("Min", self.op("Relu", boxes), np.tile(self.size, 2).astype(float))


def _cell_grid(width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre (n, 2) and stride (n, 1) of every cell of the proposer's maps, in their order."""
    centres = []
    strides = []
    for stride in STRIDES:
        y, x = np.mgrid[0:height:stride, 0:width:stride]
        centres.append(np.column_stack([x.ravel(), y.ravel()]) + stride / 2)
        strides.append(np.full((x.size, 1), float(stride)))
    return np.concatenate(centres), np.concatenate(strides)
