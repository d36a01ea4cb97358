"""The overlaps of `xyxy` boxes in PyTorch. Each function takes boxes (..., 4) that broadcast together."""

import torch
from torch import Tensor


def iou(a: Tensor, b: Tensor) -> Tensor:
    """Return the intersection over union."""
    shared = _intersection(a, b)
    return shared / (_area(a) + _area(b) - shared + 1e-6)


def covered(a: Tensor, b: Tensor) -> Tensor:
    """Return the share of `a` that lies in `b`."""
    return _intersection(a, b) / (_area(a) + 1e-6)


def generalised_iou(a: Tensor, b: Tensor) -> Tensor:
    """Return the GIoU: the IoU, less the share of the box round both that neither covers."""
    overlap = iou(a, b)
    hull = torch.cat([torch.minimum(a[..., :2], b[..., :2]), torch.maximum(a[..., 2:], b[..., 2:])], -1)
    hull_area = _area(hull)
    union = (_area(a) + _area(b)) / (1 + overlap)
    return overlap - 1 + union / (hull_area + 1e-6)


def gather_boxes(boxes: Tensor, indices: Tensor) -> Tensor:
    """Pick from each row of `boxes` (n, b, 4) by that row of `indices` (n, k), as (n, k, 4)."""
    return boxes.gather(1, indices[..., None].expand(-1, -1, 4))


def _intersection(a: Tensor, b: Tensor) -> Tensor:
    sides = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0)
    return sides[..., 0] * sides[..., 1]


def _area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
