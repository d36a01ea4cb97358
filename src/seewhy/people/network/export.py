"""Exporting a model's whole pipeline as one graph of standard ONNX operators, for other programs to run.

The graph is the twin of `Network.scored_boxes`, with the input and output of an Ultralytics export with NMS.
"""

import math
from pathlib import Path

import numpy as np

from seewhy.people.detectors.base import HEIGHT_SLACK, MIN_HEIGHT
from seewhy.people.network.architecture import MOVE, PRIOR, STRIDES
from seewhy.people.network.graphs import NetworkGraph
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.proposer import MAX_LOG_SIZE, VOTING_IOU, passes
from seewhy.people.network.running import MAX_MOVE, NMS_IOU, NMS_IOU_BEFORE_REFINING
from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.graph import Quantized, Shapes

#: The output always has this many rows of (x1, y1, x2, y2, score, class), as in Ultralytics' exports.
_ROWS = 300
#: At most this many of the proposer's cells are merged into boxes.
_MOST_CELLS = 3000
#: The least width or height of the input, in pixels.
_LEAST_SIDE = 32
#: The most pixels of width or height, both of the input and of the proposer's first pass.
_MOST_SIDE = 4096


def export_onnx(
    model: PeopleModel, path: Path, size: tuple[int, int] = (640, 640), min_height: float = MIN_HEIGHT
) -> None:
    """Write the model as an ONNX file for inputs of `size`, a width and a height.

    `min_height` is in the input's pixels. A camera's memory is left out, with a warning.
    """
    width, height = size
    if path.suffix.lower() != ".onnx":
        raise SeewhyError(f"{path}: an export is an ONNX file; give it the suffix .onnx")
    if any(side not in range(_LEAST_SIDE, _MOST_SIDE + 1) for side in size):
        raise SeewhyError(f"the size is {width}x{height}; a side is from {_LEAST_SIDE} to {_MOST_SIDE} px")
    least_min_height = model.architecture.shortest * max(size) / _MOST_SIDE
    if not least_min_height <= min_height < height:
        raise SeewhyError(f"min_height is {min_height:g}, which does not suit a size of {width}x{height}")
    check_writable(path)
    graph = _ExportGraph(model, size, min_height).build()
    with atomic_write(path) as temporary:
        temporary.write_bytes(graph)
    if model.camera is not None:
        log.warning("%s: leaves out the camera's memory, so the false alarms that it silenced are back", path)


class _ExportGraph(NetworkGraph):
    """A builder of the exported graph. Boxes are `xyxy` (n, 4), and logits and scores (n, 1), throughout.

    No tensor is ever empty. A box that should not be there is carried along, and scores 0 in the end.
    """

    def __init__(self, model: PeopleModel, size: tuple[int, int], min_height: float) -> None:
        super().__init__(model.architecture, model.arrays)
        self.model = model
        self.size = size
        self.min_height = min_height

    def build(self) -> bytes:
        """Return the graph from `images`, RGB (1, 3, h, w) from 0 to 1, to `output0` (1, rows, 6)."""
        op = self.op
        pixels = op("Mul", "images", 255.0)
        boxes, logits = self._propose(pixels)
        boxes, logits = self._merge(boxes, logits)
        is_valid = op("Greater", logits, self.model.floor)
        boxes, scores = self._review(pixels, boxes, logits)
        if self.shape.moves_boxes:
            is_valid = op("And", is_valid, self._is_at_least(boxes, self.min_height * HEIGHT_SLACK))
        scores = op("Where", is_valid, scores, 0.0)
        kept = self._suppress(boxes, scores, NMS_IOU, above=0.0)

        rows = op("Gather", op("Concat", boxes, scores, axis=1), kept)
        rows = op("Pad", rows, [0, 0, _ROWS, 1])  # rows of zeros, and a column of zeros for the class
        rows = op("Slice", rows, [0], [_ROWS])
        width, height = self.size
        inputs: Shapes = {"images": [1, 3, height, width]}
        output_shape = [1, _ROWS, 6]
        outputs = {"output0": op("Reshape", rows, output_shape)}
        return self.finish(
            inputs, outputs, output_shapes={"output0": output_shape}, metadata=self._metadata()
        )

    def quantized_add(self, a: Quantized, b: Quantized, output: Quantized) -> Quantized:
        """Add two quantised tensors in standard operators, which ONNX Runtime fuses into its own again."""
        total = self.op("Add", self.dequantize(a), self.dequantize(b))
        return output._replace(name=self.op("QuantizeLinear", total, *output.quantization))

    def _metadata(self) -> dict[str, str]:
        """Return the keys that Ultralytics' loader reads, and the model's threshold."""
        width, height = self.size
        return {
            "description": "A people detector, exported by seewhy",
            "names": "{0: 'person'}",
            "task": "detect",
            "imgsz": str([height, width]),
            "stride": str(STRIDES[-1]),
            "batch": "1",
            "args": "{'nms': True}",
            "threshold": f"{self.model.threshold:f}",
        }

    # The first stage

    def _propose(self, pixels: str) -> tuple[str, str]:
        """Return the boxes and logits of the best cells above the floor in all passes, and at least one."""
        op = self.op
        floor = self.model.floor
        _, height = self.size
        first_scale = self.shape.shortest / self.min_height
        all_boxes = []
        all_logits = []
        for level in passes(height, first_scale, self.min_height * HEIGHT_SLACK):
            boxes, logits = self._scan(pixels, level.scale)
            is_tall_enough = self._is_at_least(boxes, level.shortest)
            is_too_tall = self._is_at_least(boxes, level.tallest)
            is_in_range = op("Xor", is_tall_enough, is_too_tall)  # whoever is too tall is also tall enough
            all_boxes.append(boxes)
            all_logits.append(op("Where", is_in_range, logits, floor - 1))
        boxes = op("Concat", *all_boxes, axis=0)
        logits = op("Concat", *all_logits, axis=0)
        count = self.sum(op("Where", op("Greater", logits, floor), 1, 0), axis=0)
        _, best = self.ops("TopK", 2, op("Reshape", logits, [-1]), op("Clip", count, 1, _MOST_CELLS))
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
        flat_maps = [op("Reshape", cell_map, [5, -1]) for cell_map in maps.values()]
        # A row for each cell: its logit, dx, dy, log width and log height.
        cells = op("Transpose", op("Concat", *flat_maps, axis=1))
        cell_centres, strides = _cell_grid(width + right, height + bottom)
        centres = op("Add", op("Mul", self._columns(cells, 1, 3), strides), cell_centres)
        relative_sizes = op("Exp", op("Clip", self._columns(cells, 3, 5), -MAX_LOG_SIZE, MAX_LOG_SIZE))
        boxes = self._boxes_about(centres, op("Mul", relative_sizes, strides * PRIOR / 2))
        boxes = op("Mul", boxes, np.tile(source_size / scaled_size, 2))
        return self._clipped(boxes), self._columns(cells, 0, 1)

    def _merge(self, boxes: str, logits: str) -> tuple[str, str]:
        """Suppress duplicates with box voting, as `proposer.merge` does. Returns boxes and logits."""
        op = self.op
        scores = op("Sigmoid", logits)
        nms_iou = NMS_IOU_BEFORE_REFINING if self.shape.moves_boxes else NMS_IOU
        kept = self._suppress(boxes, scores, nms_iou, above=-1.0)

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
        """Return the refined boxes and their calibrated scores, as `Network.rescore` does."""
        op = self.op
        shares = [logits]
        sizes = self._sizes(boxes)
        if self.shape.parts:
            outputs = self.second_stage(self._cut_windows(pixels, boxes, sizes))
            shares.append(outputs["shares"])
            if self.shape.refines:
                moves = op("Clip", op("Mul", outputs["moves"], MOVE), -MAX_MOVE, MAX_MOVE)
                shifts = op("Mul", moves, op("Concat", sizes, sizes, axis=1))
                boxes = self._clipped(op("Add", boxes, shifts))
        slopes, offsets = self.arrays["calibration"].T
        total = op("Add", op("MatMul", op("Concat", *shares, axis=1), slopes[:, None]), offsets.sum())
        return boxes, op("Sigmoid", total)

    def _cut_windows(self, pixels: str, boxes: str, sizes: str) -> str:
        """Return the uint8 window (n, 3, h, w) round each box, whose width and height are in `sizes`."""
        op = self.op
        window = self.shape.window
        if window.person_width is None:  # the box's height sets the scale of both axes
            extents = op("Gather", sizes, [1, 1], axis=1)
            person_size = (window.person_height, window.person_height)
        else:
            extents = sizes
            person_size = (window.person_width, window.person_height)
        centres = op("Add", self._columns(boxes, 0, 2), op("Mul", sizes, 0.5))
        regions = self._boxes_about(centres, op("Mul", extents, np.divide(window.size, person_size) / 2))
        batch_indices = op("Expand", 0, op("Slice", op("Shape", boxes), [0], [1]))  # all are of picture 0
        windows = op(
            "RoiAlign", pixels, regions, batch_indices, output_height=window.height, output_width=window.width
        )
        return self._as_uint8(windows)

    # Operations on boxes and pixels

    def _suppress(self, boxes: str, scores: str, nms_iou: float, above: float) -> str:
        """Return the indices of the boxes that score over `above` and survive suppression, best first."""
        op = self.op
        batch_of_boxes = op("Reshape", boxes, [1, -1, 4])
        batch_of_scores = op("Reshape", scores, [1, 1, -1])
        selected = op("NonMaxSuppression", batch_of_boxes, batch_of_scores, [_ROWS], [nms_iou], [above])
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

    def _is_at_least(self, boxes: str, height: float) -> str:
        """Return whether each box is `height` pixels tall or more, (n, 1)."""
        return self.op("GreaterOrEqual", self._columns(self._sizes(boxes), 1, 2), float(height))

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
