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
from seewhy.people.detectors.general import Candidates
from seewhy.people.detectors.onnx_levels import Levels, bgr, imagenet, unit_range

#: A width and a height, in pixels.
Size = tuple[int, int]
#: A network's outputs for one picture, without the batch axis, by name and in their order.
#: A flat table, which has the rows of a whole batch, is named "flat" and has lost its first column.
Outputs = Mapping[str, np.ndarray]

#: The strides of a YOLO's grids: the usual ones, and those of the variants called P6 and P2.
_YOLO_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
#: YOLOv5 has this many anchors in each cell.
_YOLOV5_ANCHORS = 3
#: Coordinates that are all up to this are shares of the picture, and not pixels.
_LARGEST_SHARE = 1.5
#: YOLOX's coordinates, if they are all up to this, are still offsets and logarithms, and not pixels.
_LARGEST_OFFSET = 16
#: In a blank picture no score of a YOLOv8 reaches this. YOLOX's do, since its objectness does the rejecting.
_LARGEST_BLANK_SCORE = 0.1
#: The columns of a flat table: the picture's number in the batch, `xyxy`, and a score and a label.
FLAT_COLUMNS = 7


@dataclass(frozen=True)
class Layout:
    """How to feed one kind of network and read its outputs. The defaults are Ultralytics'."""

    #: Turns the outputs for an input of some size into boxes in that input's pixels.
    decode: Callable[[Outputs, Size], Candidates]
    #: The number of classes that the network knows.
    classes: int
    #: How a picture fills the input: padded all round, padded on the right and below, or stretched.
    fit: Literal["centred", "top left", "stretched"] = "centred"
    #: The levels that the network takes. There are several where files of one layout differ in them.
    levels: tuple[Levels, ...] = (unit_range,)
    #: The default least score.
    threshold: float = 0.25
    #: The IoU from which two boxes of one class are one thing.
    nms_iou: float = 0.7


def recognise_layout(outputs: Outputs, size: Size, names: Sequence[str], head: str) -> Layout | None:
    """Return the layout of a network that gave these outputs for a blank picture, or None if it is unknown.

    `names` are the classes that the file names, by number. `head` is what Ultralytics says there of the
    model, such as "Detect" or "RTDETRDecoder", or is empty.
    """
    named_classes = len(names)
    if outputs.keys() == {"flat"}:  # YOLO-NAS and YOLOv7, with NMS
        return Layout(_decode_flat, named_classes or len(COCO_IN_ORDER))

    if outputs.keys() >= {"num_predictions", "pred_boxes", "pred_scores", "pred_classes"}:  # YOLO-NAS
        return Layout(_decode_padded_lists, named_classes or len(COCO_IN_ORDER))

    if outputs.keys() >= {"labels", "boxes", "scores"}:  # RT-DETR and D-FINE, from their makers
        classes = named_classes or _guess_class_count(outputs["labels"])
        return Layout(_decode_top_queries, classes, "stretched", threshold=0.5)

    if outputs.keys() >= {"dets", "labels"} and outputs["labels"].ndim == 2:  # RF-DETR
        return replace(_layout_of_queries(outputs, "dets", "labels", names), levels=(imagenet,))

    if outputs.keys() >= {"pred_boxes", "logits"} and outputs["logits"].ndim == 2:  # from `transformers`
        # These do not say how they normalise. That is known only for the two usual numbers of classes.
        layout = _layout_of_queries(outputs, "pred_boxes", "logits", ())
        if layout.classes == len(COCO_BY_ID):
            return replace(layout, levels=(imagenet,))
        return layout if layout.classes == len(COCO_IN_ORDER) else None

    # The others give one table. A second output, as of masks, is accepted only if the classes are named.
    if not outputs or _table(outputs).ndim != 2 or (len(outputs) > 1 and named_classes == 0):
        return None
    return _layout_of_cells(outputs, size, named_classes) or _layout_of_objects(
        _table(outputs), named_classes, head
    )


def _layout_of_queries(outputs: Outputs, boxes: str, logits: str, names: Sequence[str]) -> Layout:
    """Return the layout of a DETR whose outputs of these names have a row for each query.

    RF-DETR has one logit more than it has classes. If there are `names`, only the logits with one are read.
    Two logits without names are one class, since versions differ in which of them is the spare one.
    """
    _, count = outputs[logits].shape
    if names:
        label_of_logit = {label: label for label, name in enumerate(names[:count]) if name}
    elif count == 2:
        label_of_logit = {0: 0, 1: 0}
    else:
        label_of_logit = {label: label for label in range(count)}
    decode = partial(_decode_all_queries, boxes, logits, label_of_logit)
    return Layout(decode, len(set(label_of_logit.values())), "stretched", threshold=0.5)


def _layout_of_cells(outputs: Outputs, size: Size, named_classes: int) -> Layout | None:
    """Recognise a YOLO without NMS, whose table has a row or a column for each cell of its grids.

    A model of masks or joints has more values after the classes' scores, which are ignored.
    """
    strides_by_cells = {len(_grid(size, strides)): strides for strides in _YOLO_STRIDES}
    table = _table(outputs)
    is_transposed = table.shape[1] in strides_by_cells
    if is_transposed:
        table = table.T
    rows, columns = table.shape
    if columns < 4 + max(named_classes, 1):
        return None

    if is_transposed or (rows in strides_by_cells and not _has_objectness(outputs, named_classes)):
        classes = named_classes or columns - 4  # YOLOv8 and later
        return Layout(partial(_decode_without_objectness, classes, is_transposed), classes)

    # In the others, a row is a box, its objectness, and the classes' scores.
    classes = named_classes or columns - 5
    if not 1 <= classes <= columns - 5:
        return None
    if rows / _YOLOV5_ANCHORS in strides_by_cells:  # YOLOv5
        return Layout(partial(_decode_with_objectness, classes, None), classes, nms_iou=0.45)
    if rows in strides_by_cells:  # YOLOX. Its early versions, such as ByteTrack's, take ImageNet's levels
        is_raw = _largest_coordinate(table) <= _LARGEST_OFFSET  # exported without --decode_in_inference
        decode = partial(_decode_with_objectness, classes, strides_by_cells[rows] if is_raw else None)
        return Layout(decode, classes, "top left", (bgr, imagenet), threshold=0.3, nms_iou=0.45)
    return None


def _has_objectness(outputs: Outputs, named_classes: int) -> bool:
    """Return whether a table with a row for each cell is YOLOX's, and not that of a YOLOv8."""
    table = _table(outputs)
    _, columns = table.shape
    classes = named_classes or len(COCO_IN_ORDER)
    if named_classes or columns in (4 + classes, 5 + classes):
        return columns == 5 + classes
    if _LARGEST_SHARE < _largest_coordinate(table) <= _LARGEST_OFFSET:
        return True
    is_from_ultralytics = "output0" in outputs
    return not is_from_ultralytics and table[:, 5:].max(initial=0) > _LARGEST_BLANK_SCORE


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
    if is_in_shares:  # nothing says whether these are corners or centred boxes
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


def _decode_without_objectness(classes: int, is_transposed: bool, outputs: Outputs, size: Size) -> Candidates:
    """Read rows, or else columns, of a centred box and the classes' scores."""
    table = _table(outputs).T if is_transposed else _table(outputs)
    return Candidates.best_of(_corners(table[:, :4], size), table[:, 4 : 4 + classes])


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
    return Candidates.best_of(_corners(boxes, size), objectness * class_scores)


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


def _decode_all_queries(
    boxes: str, logits: str, label_of_logit: Mapping[int, int], outputs: Outputs, size: Size
) -> Candidates:
    """Read the output named `boxes`, centred and in shares of the input, and some of the `logits`."""
    chosen = outputs[logits][:, list(label_of_logit)]
    class_scores = (1 + np.tanh(chosen / 2)) / 2  # the sigmoid, in a form that cannot overflow
    found = Candidates.best_of(_in_pixels(outputs[boxes], size), class_scores)
    return found._replace(labels=np.array(list(label_of_logit.values()))[found.labels])


def _decode_flat(outputs: Outputs, size: Size) -> Candidates:
    """Read rows of `xyxy` in pixels and then a score and a label, which YOLOv7 has the other way round."""
    table = _table(outputs)
    scores, labels = table[:, 4:].T
    if (labels % 1).any():
        scores, labels = labels, scores
    return Candidates(table[:, :4], scores, labels.astype(int))


def _decode_padded_lists(outputs: Outputs, size: Size) -> Candidates:
    """Read three outputs of `xyxy` in pixels, scores and labels, of which only the first rows are in use."""
    used = slice(int(outputs["num_predictions"].item()))
    labels = outputs["pred_classes"][used].astype(int)
    return Candidates(outputs["pred_boxes"][used], outputs["pred_scores"][used], labels)


def _corners(centred: np.ndarray, size: Size) -> np.ndarray:
    """Turn the centred boxes (n, 4) of all cells, in pixels or in shares, into `xyxy` in pixels."""
    if _largest_coordinate(centred) <= _LARGEST_SHARE:
        return _in_pixels(centred, size)
    return centred_to_xyxy(centred)


def _in_pixels(centred_shares: np.ndarray, size: Size) -> np.ndarray:
    """Turn centred boxes (n, 4) in shares of the input into `xyxy` in its pixels."""
    return centred_to_xyxy(centred_shares) * np.tile(size, 2)
