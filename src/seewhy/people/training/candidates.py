"""The windows that the second stage learns from: hard negatives, true proposals, and jittered true boxes.

In the shapes, n counts the crops of a batch, and w the windows that are cut from all of them.
"""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from seewhy.people.network.architecture import CELL, Window
from seewhy.people.network.windows import cut_windows, window_boxes
from seewhy.people.training.batch import OCCLUDER, OVERSAMPLING, SHORTEST, WANTED, Batch
from seewhy.people.training.first_stage import is_ignored
from seewhy.people.training.light import vary_colours
from seewhy.people.training.network import Proposals
from seewhy.people.training.overlap import covered, gather_boxes, iou

#: The windows are chosen among this many proposals of each crop.
_PROPOSALS = 16
#: A crop gives this many windows of false proposals, on average.
_FALSE_WINDOWS = 3
#: It gives this many of proposals that are on a label, on average.
_TRUE_WINDOWS = 4
#: It gives exactly this many of jittered true boxes.
_JITTERED_WINDOWS = 2
#: From this IoU on, a proposal is on a label.
_TRUE_IOU = 0.45
#: A proposal suppresses those that have more than this IoU with it.
_SUPPRESSION_IOU = 0.55

# Boxes that are unfit for a choice are not removed, since every choice has a fixed size. Their scores are
# lowered by these amounts, so that they are taken last.

#: A box that is a duplicate, or too small.
_SUPPRESSED = 30
#: A true box in the choice of false ones, or the reverse.
_WRONG_KIND = 50
#: A box that may be on something that is not labelled.
_IGNORED = 100
#: A box that was chosen as a false one.
_ALREADY_TAKEN = 1000


@dataclass(frozen=True)
class TrainingWindows:
    """Windows and their labels."""

    windows: Tensor  #: (w, 3, height, width), from 0 to 255
    boxes: Tensor  #: (w, 4), round which they were cut
    true_boxes: Tensor  #: (w, 4), the labelled box that each box overlaps most, or an empty box
    labels: Tensor  #: (w,), the index of that one's class
    known: Tensor  #: (w,), false where a box may be on something that is not labelled
    cover: Tensor  #: (w, rows, columns), the share of each cell that pasted occluders cover


@torch.no_grad()
def sample_windows(proposals: Proposals, batch: Batch, window: Window, colours: float) -> TrainingWindows:
    """Choose, label and cut the windows of a batch. `colours` is the strength of their colour jitter."""
    proposed, scores = _best_proposals(proposals)
    side = batch.pixels.shape[2]
    boxes = torch.cat([proposed, _jittered_labels(batch, proposed)], 1).clamp(0, side)
    boxes[..., 2:] = torch.maximum(boxes[..., 2:], boxes[..., :2] + 2)

    overlaps = iou(boxes[:, :, None], batch.boxes[:, None]) * (batch.kinds == WANTED)[:, None]
    best_overlap, nearest = overlaps.max(2)
    labels = batch.labels.gather(1, nearest)
    true_boxes = gather_boxes(batch.boxes, nearest) * (best_overlap > 0)[..., None]
    known = (best_overlap >= 0.5) | ~is_ignored(boxes, batch)

    is_true = best_overlap[:, :_PROPOSALS] >= _TRUE_IOU
    chosen = torch.ones_like(known)  # the jittered boxes are all taken
    class_shares = batch.class_shares().gather(1, nearest[:, :_PROPOSALS])
    chosen[:, :_PROPOSALS] = _choose_proposals(scores, is_true, known[:, :_PROPOSALS], class_shares)

    pixels = []
    cover = []
    for crop in range(len(boxes)):
        xyxy = boxes[crop, chosen[crop]].cpu().numpy()
        picture = Image.fromarray(batch.oversampled[crop].numpy())
        pixels.append(cut_windows(picture, xyxy * OVERSAMPLING, window))
        occluders = batch.boxes[crop, batch.kinds[crop] == OCCLUDER]
        cover.append(_cell_cover(boxes.new_tensor(window_boxes(xyxy, window)), occluders, window))
    windows = vary_colours(torch.from_numpy(np.concatenate(pixels)).to(boxes.device), colours)
    return TrainingWindows(
        windows, boxes[chosen], true_boxes[chosen], labels[chosen], known[chosen], torch.cat(cover)
    )


def _best_proposals(proposals: Proposals) -> tuple[Tensor, Tensor]:
    """Return each crop's best boxes (n, _PROPOSALS, 4) and their scores, by non-maximum suppression.

    The scores are logits plus noise, so that a picture that comes again gives other boxes.
    """
    boxes = proposals.boxes
    logits = proposals.logits.amax(2)
    scores = logits + 0.5 * torch.randn_like(logits)
    longer_sides = (boxes[..., 2:] - boxes[..., :2]).amax(2)
    scores = _lowered(scores, longer_sides < SHORTEST, _SUPPRESSED)
    best_boxes = []
    best_scores = []
    for _ in range(_PROPOSALS):
        score, index = scores.max(1, keepdim=True)
        box = gather_boxes(boxes, index)
        best_boxes.append(box)
        best_scores.append(score)
        scores = _lowered(scores, iou(box, boxes) > _SUPPRESSION_IOU, _SUPPRESSED)
    return torch.cat(best_boxes, 1), torch.cat(best_scores, 1)


def _jittered_labels(batch: Batch, proposed: Tensor) -> Tensor:
    """Return some true boxes of each crop with shifted edges, of each class about as many.

    A crop of none uses its best proposals.
    """
    is_wanted = batch.kinds == WANTED
    drawn = torch.multinomial(is_wanted / batch.class_shares() + 1e-9, _JITTERED_WINDOWS, replacement=True)
    has_labels = is_wanted.any(1)[:, None, None]
    boxes = torch.where(has_labels, gather_boxes(batch.boxes, drawn), proposed[:, :_JITTERED_WINDOWS])
    spread = 0.04 + 0.16 * torch.rand_like(boxes[..., :1])  # in shares of the box's sides
    sides = (boxes[..., 2:] - boxes[..., :2]).repeat(1, 1, 2)
    return boxes + torch.randn_like(boxes) * spread * sides


def _choose_proposals(scores: Tensor, is_true: Tensor, known: Tensor, class_shares: Tensor) -> Tensor:
    """Return a mask (n, _PROPOSALS) of the highest false proposals, and of true ones drawn nearly at random.

    They are chosen over the whole batch, so that a crop with many hard cases gives many. A true one is drawn
    in inverse proportion to its `class_shares`, so that a rare class gets its part of the windows.
    """
    hardness = _lowered(scores, is_true, _WRONG_KIND)
    hardness = _lowered(hardness, ~known, _IGNORED)
    false_ones = _highest(hardness, _FALSE_WINDOWS * len(scores))

    priority = torch.rand_like(scores) ** class_shares + 0.1 * scores
    priority = _lowered(priority, ~is_true, _WRONG_KIND)
    priority = _lowered(priority, ~known, _IGNORED)
    priority = _lowered(priority, false_ones, _ALREADY_TAKEN)
    return false_ones | _highest(priority, _TRUE_WINDOWS * len(scores))


def _lowered(scores: Tensor, where: Tensor, amount: float) -> Tensor:
    return torch.where(where, scores - amount, scores)


def _highest(values: Tensor, count: int) -> Tensor:
    """Return a mask of the `count` highest values of the whole tensor."""
    mask = torch.zeros(values.numel(), dtype=torch.bool, device=values.device)
    mask[values.flatten().topk(count).indices] = True
    return mask.view(values.shape)


def _cell_cover(regions: Tensor, occluders: Tensor, window: Window) -> Tensor:
    """Return the share of each cell (w, rows, columns) of the windows at `regions` that is occluded."""
    rows, columns = (torch.arange(count, device=regions.device) for count in window.grid)
    grid = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), 2)  # (rows, columns, 2)
    regions = regions[:, None, None]
    cell_size = (regions[..., 2:] - regions[..., :2]) * CELL / regions.new_tensor(window.size)
    corners = regions[..., :2] + grid * cell_size
    cells = torch.cat([corners, corners + cell_size], 3)
    return covered(cells[..., None, :], occluders).sum(3).clamp(max=1)
