"""The proposer's loss: task-aligned assignment of cells to labels, a quality focal loss, and GIoU.

In the shapes, n counts the crops, b the labelled boxes of a crop, p the cells of the proposer's maps,
and L the classes.
"""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import one_hot

from seewhy.people.training.batch import IGNORED, UNSURE, WANTED, Batch
from seewhy.people.training.network import Proposals
from seewhy.people.training.overlap import covered, gather_boxes, generalised_iou, iou

#: A head takes boxes whose longer side lies between these numbers of its strides. The finest head has no
#: lower limit, and the coarsest no upper one.
_SMALLEST_STRIDES = 3.5
_LARGEST_STRIDES = 11
#: Each label is assigned to at most this many cells.
_CELLS_PER_LABEL = 9
#: A box is ignored if more than this share of it lies in an ignore region.
_IN_IGNORE_REGION = 0.5
#: It is also ignored if it has more than this IoU with an UNSURE label.
_ON_UNSURE_LABEL = 0.3
#: The weight of the boxes' loss, where that of the scores is 1.
_BOX_WEIGHT = 2


def proposer_loss(proposals: Proposals, batch: Batch) -> Tensor:
    """Return the proposer's loss against the labels of a batch. The cells of a rare class weigh more."""
    target_scores, owners = _assign(proposals, batch)
    is_assigned = (target_scores > 0).any(2)
    is_background = ~is_ignored(proposals.boxes.detach(), batch)
    weights = torch.where(is_assigned, batch.class_shares().rsqrt().gather(1, owners), is_background)
    return dense_loss(proposals, target_scores, gather_boxes(batch.boxes, owners), weights[..., None])


def dense_loss(
    proposals: Proposals, target_scores: Tensor, target_boxes: Tensor, weights: Tensor | float = 1
) -> Tensor:
    """Return a quality focal loss against `target_scores` (n, p, L), plus GIoU against `target_boxes`.

    Those are (n, p, 4), and each weighs as its best target score. Each cell's scores weigh as its `weights`
    (n, p, 1).
    """
    focal_weights = (proposals.logits.sigmoid() - target_scores).square()
    entropies = cross_entropy(proposals.logits, target_scores, reduction="none")
    score_loss = (entropies * focal_weights * weights).sum()
    box_weights = target_scores.amax(2)
    box_loss = ((1 - generalised_iou(proposals.boxes, target_boxes)) * box_weights).sum()
    return (score_loss + _BOX_WEIGHT * box_loss) / box_weights.sum().clamp(min=4)


def is_ignored(boxes: Tensor, batch: Batch) -> Tensor:
    """Return which `boxes` (n, p, 4) are no false alarm: in an ignore region, or on an UNSURE label."""
    boxes = boxes[:, :, None]
    labelled = batch.boxes[:, None]
    kinds = batch.kinds[:, None]
    in_region = (kinds == IGNORED) & (covered(boxes, labelled) > _IN_IGNORE_REGION)
    on_unsure = (kinds == UNSURE) & (iou(boxes, labelled) > _ON_UNSURE_LABEL)
    return (in_region | on_unsure).any(2)


@torch.no_grad()
def _assign(proposals: Proposals, batch: Batch) -> tuple[Tensor, Tensor]:
    """Assign each label to the cells that already predict it best.

    Returns each cell's target scores (n, p, L) and the index of its label (n, p). A label's best cell is to
    score its best IoU in its class, and its other cells less.
    """
    overlaps = iou(batch.boxes[:, :, None], proposals.boxes[:, None]) * _eligible(proposals, batch)
    crops = torch.arange(len(batch.labels), device=overlaps.device)[:, None]
    logits = proposals.logits[crops, :, batch.labels]  # (n, b, p), of each label's class
    alignment = logits.sigmoid().sqrt() * overlaps**4
    is_among_best = alignment >= alignment.topk(_CELLS_PER_LABEL, 2).values[..., -1:]
    overlaps = overlaps * is_among_best

    # A cell that several labels claim goes to the one that it overlaps most.
    best_overlap, owner = overlaps.max(1, keepdim=True)
    alignment = alignment * ((overlaps == best_overlap) & (best_overlap > 0))
    scores = alignment / alignment.amax(2, keepdim=True).clamp(min=1e-12) * overlaps.amax(2, keepdim=True)
    classes = one_hot(batch.labels.gather(1, owner[:, 0]), proposals.logits.shape[2])
    return scores.amax(1)[..., None] * classes, owner[:, 0]


def _eligible(proposals: Proposals, batch: Batch) -> Tensor:
    """Return which cells may take which labels (n, b, p): those inside the box, on a head for its size."""
    boxes = batch.boxes[:, :, None]
    strides = proposals.strides
    size = boxes[..., 2:] - boxes[..., :2]
    centre = boxes[..., :2] + size / 2
    reach = torch.maximum(size / 2, strides[:, None] * 0.6)  # so that a small box holds a cell too
    is_inside = ((proposals.centres - centre).abs() < reach).all(3)
    longer_side = size.amax(3) / strides
    is_large_enough = (longer_side >= _SMALLEST_STRIDES) | (strides == strides[0])
    is_small_enough = (longer_side <= _LARGEST_STRIDES) | (strides == strides[-1])
    return is_inside & is_large_enough & is_small_enough & (batch.kinds == WANTED)[..., None]
