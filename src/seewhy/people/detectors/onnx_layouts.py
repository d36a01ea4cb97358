"""How each maker's ONNX detectors take a picture and give their boxes, and how to tell them apart.

Most files do not say who made them. So a layout is recognised by the names, shapes and values of the outputs
for a blank picture. Below, a *centred* box is (x, y, width, height), with x and y at its centre.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from seewhy.boxes.classes import COCO_BY_ID, COCO_IN_ORDER
from seewhy.boxes.geometry import centred_to_xyxy
from seewhy.people.detectors.general import IMAGENET_MEAN, IMAGENET_STD, Candidates

#: A width and a height, in pixels.
Size = tuple[int, int]
#: A network's outputs for one picture, without the batch axis, by name and in their order.
Outputs = Mapping[str, np.ndarray]

#: The strides of a YOLO's grids: the usual ones, and those of the variants called P6 and P2.
_YOLO_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
#: YOLOv5 has this many anchors in each cell.
_YOLOV5_ANCHORS = 3
#: Coordinates that are all up to this are shares of the picture, and not pixels.
_LARGEST_SHARE = 1.5
#: YOLOX's coordinates, if they are all up to this, are still offsets and logarithms, and not pixels.
_LARGEST_OFFSET = 16


def _to_unit_range(rgb: np.ndarray) -> np.ndarray:
    return rgb / 255


def _to_imagenet(rgb: np.ndarray) -> np.ndarray:
    return (rgb - IMAGENET_MEAN) / IMAGENET_STD


def _to_bgr(rgb: np.ndarray) -> np.ndarray:
    return rgb[..., ::-1]


@dataclass(frozen=True)
class Layout:
    """How to feed one kind of network and read its outputs. The defaults are Ultralytics'."""

    #: Turns the outputs for an input of some size into boxes in that input's pixels.
    decode: Callable[[Outputs, Size], Candidates]
    #: The number of classes that the network knows.
    classes: int
    #: How a picture fills the input: padded all round, padded on the right and below, or stretched.
    fit: Literal["centred", "top left", "stretched"] = "centred"
    #: Turns RGB (h, w, 3) from 0 to 255 into the values that the network takes.
    normalise: Callable[[np.ndarray], np.ndarray] = _to_unit_range
    #: The default least score.
    threshold: float = 0.25
    #: The IoU from which two boxes of one class are one thing.
    nms_iou: float = 0.7


def recognise_layout(outputs: Outputs, size: Size, named_classes: int, head: str) -> Layout | None:
    """Return the layout of a network that gave these outputs for a blank picture, or None if it is unknown.

    `named_classes` is the number of names in the file, or 0. `head` is what Ultralytics says there of the
    model, such as "Detect" or "RTDETRDecoder", or is empty.
    """
    if outputs.keys() >= {"labels", "boxes", "scores"}:  # RT-DETR and D-FINE, from their makers
        classes = named_classes or _guess_class_count(outputs["labels"])
        return Layout(_decode_top_queries, classes, "stretched", threshold=0.5)

    if outputs.keys() >= {"dets", "labels"} and outputs["labels"].ndim == 2:  # RF-DETR
        return replace(_layout_of_queries(outputs, "dets", "labels"), normalise=_to_imagenet)

    if outputs.keys() >= {"pred_boxes", "logits"} and outputs["logits"].ndim == 2:  # from `transformers`
        # These do not say how they normalise. That is known only for the two usual numbers of classes.
        layout = _layout_of_queries(outputs, "pred_boxes", "logits")
        if layout.classes == len(COCO_BY_ID):
            return replace(layout, normalise=_to_imagenet)
        return layout if layout.classes == len(COCO_IN_ORDER) else None

    # The others give one table. A second output, as of masks, is accepted only if the classes are named.
    if not outputs or _table(outputs).ndim != 2 or (len(outputs) > 1 and named_classes == 0):
        return None
    table = _table(outputs)
    return _layout_of_cells(table, size, named_classes) or _layout_of_objects(table, named_classes, head)


def _layout_of_queries(outputs: Outputs, boxes: str, logits: str) -> Layout:
    """Return the layout of a DETR whose outputs of these names have a row for each query."""
    _, classes = outputs[logits].shape
    return Layout(partial(_decode_all_queries, boxes, logits), classes, "stretched", threshold=0.5)


def _layout_of_cells(table: np.ndarray, size: Size, named_classes: int) -> Layout | None:
    """Recognise a YOLO without NMS, whose table has an entry for each cell of its grids.

    A model of masks or joints has more values after the classes' scores, which are ignored.
    """
    rows, columns = table.shape
    strides_by_cells = {len(_grid(size, strides)): strides for strides in _YOLO_STRIDES}

    if columns in strides_by_cells and rows >= 4 + max(named_classes, 1):  # YOLOv8 and later
        classes = named_classes or rows - 4
        return Layout(partial(_decode_columns, classes), classes)

    # In the others, a row is a box, its objectness, and the classes' scores.
    classes = named_classes or columns - 5
    if classes < 1:
        return None
    if rows / _YOLOV5_ANCHORS in strides_by_cells and columns >= 5 + classes:  # YOLOv5
        return Layout(partial(_decode_with_objectness, classes, None), classes, nms_iou=0.45)
    if rows in strides_by_cells and columns == 5 + classes:  # YOLOX
        is_raw = _largest_coordinate(table) <= _LARGEST_OFFSET  # exported without --decode_in_inference
        decode = partial(_decode_with_objectness, classes, strides_by_cells[rows] if is_raw else None)
        return Layout(decode, classes, "top left", _to_bgr, threshold=0.3, nms_iou=0.45)
    return None


def _layout_of_objects(table: np.ndarray, named_classes: int, head: str) -> Layout | None:
    """Recognise a network whose table has a row for each object that it found."""
    _, columns = table.shape
    if columns < 5:
        return None
    # A row may be a box, a score and a label. Then its sixth value is a whole number.
    has_labels = columns >= 6 and not (table[:, 5] % 1).any()
    is_in_shares = 0 < _largest_coordinate(table) <= _LARGEST_SHARE

    if "RTDETR" in head or (named_classes > 0 and is_in_shares):  # Ultralytics' RT-DETR
        if columns == 6 and has_labels:
            return Layout(_decode_labelled_shares, named_classes, "stretched")
        if columns == 4 + named_classes:
            return Layout(_decode_scored_shares, named_classes, "stretched")
        return None
    if has_labels and (named_classes > 0 or columns == 6):  # with NMS or needing none: ours, YOLOv10, YOLO26
        return Layout(_decode_labelled_corners, named_classes or _guess_class_count(table[:, 5]))
    return None


def _guess_class_count(labels: np.ndarray) -> int:
    """Guess how many classes a network has from labels that it gave: COCO's 80, unless one is beyond them."""
    return max(len(COCO_IN_ORDER), int(labels.max(initial=0)) + 1)


def _largest_coordinate(table: np.ndarray) -> float:
    return np.abs(table[:, :4]).max(initial=0)


def _table(outputs: Outputs) -> np.ndarray:
    """Return the first output, which is the table of a network that has one."""
    return next(iter(outputs.values()))


def _grid(size: Size, strides: Sequence[int]) -> np.ndarray:
    """Return the column, row and stride (n, 3) of each cell of a YOLO's grids, in the order of its table."""
    width, height = size
    grids = []
    for stride in strides:
        rows, columns = np.indices((height // stride, width // stride))
        grids.append(np.column_stack([columns.ravel(), rows.ravel(), np.full(rows.size, stride)]))
    return np.concatenate(grids)


def _decode_columns(classes: int, outputs: Outputs, size: Size) -> Candidates:
    """Read a table whose columns are a centred box in pixels, and the classes' scores."""
    table = _table(outputs).T
    return Candidates.best_of(centred_to_xyxy(table[:, :4]), table[:, 4 : 4 + classes])


def _decode_with_objectness(
    classes: int, strides: Sequence[int] | None, outputs: Outputs, size: Size
) -> Candidates:
    """Read rows of a centred box, its objectness, and the classes' scores.

    With `strides`, a box is still its offset from its cell and the logarithm of its size, both in strides.
    """
    table = _table(outputs)
    boxes = table[:, :4]
    objectness = table[:, 4:5]
    class_scores = table[:, 5 : 5 + classes]
    if strides is not None:
        cells, cell_strides = np.hsplit(_grid(size, strides), [2])
        boxes = np.hstack([boxes[:, :2] + cells, np.exp(boxes[:, 2:])]) * cell_strides
    return Candidates.best_of(centred_to_xyxy(boxes), objectness * class_scores)


def _decode_labelled_corners(outputs: Outputs, size: Size) -> Candidates:
    """Read rows of `xyxy` in pixels, a score and a label."""
    table = _table(outputs)
    return Candidates(xyxy=table[:, :4], scores=table[:, 4], labels=table[:, 5].astype(int))


def _decode_labelled_shares(outputs: Outputs, size: Size) -> Candidates:
    """Read rows of a centred box in shares of the input, a score and a label."""
    table = _table(outputs)
    return Candidates(xyxy=_in_pixels(table[:, :4], size), scores=table[:, 4], labels=table[:, 5].astype(int))


def _decode_scored_shares(outputs: Outputs, size: Size) -> Candidates:
    """Read rows of a centred box in shares of the input, and the classes' scores."""
    table = _table(outputs)
    return Candidates.best_of(_in_pixels(table[:, :4], size), table[:, 4:])


def _decode_top_queries(outputs: Outputs, size: Size) -> Candidates:
    """Read three outputs that already are `xyxy` in pixels, scores and labels."""
    return Candidates(outputs["boxes"], outputs["scores"], outputs["labels"].astype(int))


def _decode_all_queries(boxes: str, logits: str, outputs: Outputs, size: Size) -> Candidates:
    """Read the output named `boxes`, centred and in shares of the input, and the classes' `logits`."""
    class_scores = (1 + np.tanh(outputs[logits] / 2)) / 2  # the sigmoid, in a form that cannot overflow
    return Candidates.best_of(_in_pixels(outputs[boxes], size), class_scores)


def _in_pixels(centred_shares: np.ndarray, size: Size) -> np.ndarray:
    """Turn centred boxes (n, 4) in shares of the input into `xyxy` in its pixels."""
    return centred_to_xyxy(centred_shares) * np.tile(size, 2)
