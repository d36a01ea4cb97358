"""How each maker's ONNX detectors take a picture and give their boxes, and how to tell them apart."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from seewhy.boxes.classes import COCO_BY_ID, COCO_IN_ORDER
from seewhy.boxes.geometry import centred_to_xyxy
from seewhy.people.detectors.general import MEAN, SPREAD, Candidates

Size = tuple[int, int]  #: width and height
#: A network's outputs for one picture, by name and in their order.
Outputs = Mapping[str, np.ndarray]

#: The strides of a YOLO's grids: the usual ones, and those of the variants called P6 and P2.
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
#: Coordinates up to these are not pixels, but shares of the picture; or YOLOX's offsets and logarithms.
_MOST_SHARE, _MOST_OFFSET = 1.5, 16


@dataclass(frozen=True)
class Layout:
    """The defaults are Ultralytics'."""

    decode: Callable[[Outputs, Size], Candidates]  #: into the pixels of an input of that size
    classes: int  #: how many it knows
    fit: Literal["centred", "top left", "stretched"] = "centred"
    levels: Callable[[np.ndarray], np.ndarray] = lambda rgb: rgb / 255
    threshold: float = 0.25
    same: float = 0.7  #: the IoU at which duplicates are suppressed


def recognised(outputs: Outputs, size: Size, classes: int, head: str) -> Layout | None:
    """The layout of a network that gave these outputs for a blank picture.

    `classes` is the number of names in the file, if it has any. `head` is what Ultralytics says there of the
    model, such as "Detect" or "RTDETRDecoder".
    """
    if outputs.keys() >= {"labels", "boxes", "scores"}:  # RT-DETR and D-FINE, from their makers
        return Layout(_top_queries, _class_count(outputs["labels"], classes), "stretched", threshold=0.5)
    for boxes, logits in (("dets", "labels"), ("pred_boxes", "logits")):  # RF-DETR; transformers' exports
        if outputs.keys() >= {boxes, logits} and outputs[logits].ndim == 2:
            count = outputs[logits].shape[1]
            layout = Layout(partial(_all_queries, boxes, logits), count, "stretched", threshold=0.5)
            if boxes == "dets" or count == len(COCO_BY_ID):
                return replace(layout, levels=lambda rgb: (rgb - MEAN) / SPREAD)
            return layout if count == len(COCO_IN_ORDER) else None  # the others do not say their levels
    table, *others = outputs.values() or [np.zeros(0)]
    is_table = table.ndim == 2 and (classes or not others)
    return _layout_of_table(table, size, classes, head) if is_table else None


def _layout_of_table(table: np.ndarray, size: Size, classes: int, head: str) -> Layout | None:
    """One table: Ultralytics' and YOLOX's. With masks or joints, it has more values after the classes."""
    rows, columns = table.shape
    cells = {len(_grid(size, strides)): strides for strides in _STRIDES}
    largest = np.abs(table[:, :4]).max(initial=0)
    if columns in cells and rows >= 4 + max(classes, 1):  # YOLOv8 and later, without NMS
        return Layout(partial(_columns, classes or rows - 4), classes or rows - 4)
    if columns < 5:
        return None
    count = classes or columns - 5
    if rows % 3 == 0 and rows // 3 in cells and columns >= 5 + count > 5:  # YOLOv5, three anchors a cell
        return Layout(partial(_with_objectness, count, ()), count, same=0.45)
    if rows in cells and columns == 5 + count > 5:  # YOLOX, with or without --decode_in_inference
        decode = partial(_with_objectness, count, cells[rows] if largest <= _MOST_OFFSET else ())
        return Layout(decode, count, "top left", lambda rgb: rgb[..., ::-1], threshold=0.3, same=0.45)
    is_labelled = columns >= 6 and not (table[:, 5] % 1).any()
    if "RTDETR" in head or (classes and 0 < largest <= _MOST_SHARE):  # Ultralytics' RT-DETR
        if columns == 6 and is_labelled:
            return Layout(_labelled_shares, classes, "stretched")
        return Layout(_scored_shares, classes, "stretched") if columns == 4 + classes else None
    if is_labelled and (classes or columns == 6):  # with NMS, or in no need of it: ours, YOLOv10, YOLO26
        return Layout(_labelled_corners, _class_count(table[:, 5], classes))
    return None


def _class_count(labels: np.ndarray, named: int) -> int:
    """Outputs that hold labels do not say how many there can be: COCO's 80, unless a label is beyond them."""
    return named or max(len(COCO_IN_ORDER), int(labels.max(initial=0)) + 1)


def _grid(size: Size, strides: Sequence[int]) -> np.ndarray:
    """The column, row and stride of each cell, (n, 3)."""
    grids = (np.mgrid[: size[1] // each, : size[0] // each, each : each + 1] for each in strides)
    return np.concatenate([grid.reshape(3, -1).T[:, [1, 0, 2]] for grid in grids])


def _first(outputs: Outputs) -> np.ndarray:
    return next(iter(outputs.values()))


def _columns(classes: int, outputs: Outputs, size: Size) -> Candidates:
    table = _first(outputs).T
    return Candidates.best_of(centred_to_xyxy(table[:, :4]), table[:, 4 : 4 + classes])


def _with_objectness(classes: int, strides: Sequence[int], outputs: Outputs, size: Size) -> Candidates:
    """With `strides`, a box is still an offset from its cell and the logarithm of its size."""
    table = _first(outputs)
    boxes = table[:, :4]
    if strides:
        grid = _grid(size, strides)
        boxes = np.hstack([boxes[:, :2] + grid[:, :2], np.exp(boxes[:, 2:])]) * grid[:, 2:]
    return Candidates.best_of(centred_to_xyxy(boxes), table[:, 4:5] * table[:, 5 : 5 + classes])


def _labelled_corners(outputs: Outputs, size: Size) -> Candidates:
    table = _first(outputs)
    return Candidates(table[:, :4], table[:, 4], table[:, 5].astype(int))


def _labelled_shares(outputs: Outputs, size: Size) -> Candidates:
    found = _labelled_corners(outputs, size)
    return found._replace(xyxy=centred_to_xyxy(found.xyxy) * (size * 2))


def _scored_shares(outputs: Outputs, size: Size) -> Candidates:
    table = _first(outputs)
    return Candidates.best_of(centred_to_xyxy(table[:, :4]) * (size * 2), table[:, 4:])


def _top_queries(outputs: Outputs, size: Size) -> Candidates:
    return Candidates(outputs["boxes"], outputs["scores"], outputs["labels"].astype(int))


def _all_queries(boxes: str, logits: str, outputs: Outputs, size: Size) -> Candidates:
    sigmoids = (1 + np.tanh(outputs[logits] / 2)) / 2
    return Candidates.best_of(centred_to_xyxy(outputs[boxes]) * (size * 2), sigmoids)
