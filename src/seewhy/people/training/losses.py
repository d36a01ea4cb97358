"""What the proposer is asked to learn, and the overlaps of boxes in PyTorch."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from seewhy.people.training.crops import IGNORED, PERSON, UNSURE, Batch
from seewhy.people.training.network import Proposals

#: The longer sides, in strides, of the people that a head may take. The outer heads have no outer limit.
_HEAD_SIZES = (3.5, 11)
_CELLS_PER_PERSON = 9


def overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and the share of `a` that lies in `b`, for boxes (..., 4) that broadcast."""
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0)
    area = shared[..., 0] * shared[..., 1]
    return area / (_area(a) + _area(b) - area + 1e-6), area / (_area(a) + 1e-6)


def excused(boxes: Tensor, batch: Batch) -> Tensor:
    """Which boxes (n, p, 4) are no false alarm: they lie in an ignore region, or on an unsure person."""
    iou, inside = overlaps(boxes[:, :, None], batch.boxes[:, None])
    kinds = batch.kinds[:, None]
    return (((kinds == IGNORED) & (inside > 0.5)) | ((kinds == UNSURE) & (iou > 0.3))).any(2)


def proposer_loss(proposals: Proposals, batch: Batch) -> Tensor:
    """A quality focal loss on the logits, and a GIoU loss on the boxes of the cells that found a person."""
    quality, boxes = _assign(proposals, batch)
    counts = (quality > 0) | ~excused(proposals.boxes.detach(), batch)
    return imitation_loss(proposals, quality, boxes, counts)


def imitation_loss(
    proposals: Proposals, quality: Tensor, boxes: Tensor, counts: Tensor | float = 1
) -> Tensor:
    """How far each cell is from a wanted score (n, p) and box (n, p, 4)."""
    focus = (proposals.logits.sigmoid() - quality).square()
    scores = (cross_entropy(proposals.logits, quality, reduction="none") * focus * counts).sum()
    places = ((1 - generalised_iou(proposals.boxes, boxes)) * quality).sum()
    return (scores + 2 * places) / quality.sum().clamp(min=4)


@torch.no_grad()
def _assign(proposals: Proposals, batch: Batch) -> tuple[Tensor, Tensor]:
    """Give each person the cells that already see them best. Returns each cell's wanted score and box."""
    people = batch.boxes[:, :, None]
    strides = proposals.strides
    size = people[..., 2:] - people[..., :2]
    reach = torch.maximum(size / 2, strides[:, None] * 0.6)
    inside = ((proposals.centres - (people[..., :2] + size / 2)).abs() < reach).all(3)
    long = size.amax(3) / strides
    suits = ((long >= _HEAD_SIZES[0]) | (strides == strides[0])) & (
        (long <= _HEAD_SIZES[1]) | (strides == strides[-1])
    )
    iou = overlaps(people, proposals.boxes[:, None])[0] * (
        inside & suits & (batch.kinds == PERSON)[..., None]
    )
    merit = proposals.logits.sigmoid().sqrt()[:, None] * iou**4  # (n, people, cells)
    iou = iou * (merit >= merit.topk(_CELLS_PER_PERSON, 2).values[..., -1:])
    best, owner = iou.max(1, keepdim=True)
    merit = merit * ((iou == best) & (best > 0))
    quality = merit / merit.amax(2, keepdim=True).clamp(min=1e-12) * iou.amax(2, keepdim=True)
    return quality.amax(1), batch.boxes.gather(1, owner[:, 0, :, None].expand(-1, -1, 4))


def generalised_iou(a: Tensor, b: Tensor) -> Tensor:
    iou, _ = overlaps(a, b)
    hull = _area(
        torch.cat([torch.minimum(a[..., :2], b[..., :2]), torch.maximum(a[..., 2:], b[..., 2:])], -1)
    )
    union = (_area(a) + _area(b)) / (1 + iou)
    return iou - 1 + union / (hull + 1e-6)


def _area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
