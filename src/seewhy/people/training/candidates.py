"""The windows that the second stage learns from: the proposer's worst mistakes, its finds, near misses."""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from seewhy.people.network.architecture import CELL, Window
from seewhy.people.network.windows import cut_windows, window_boxes
from seewhy.people.training.crops import OCCLUDER, PERSON, SHARPER, SHORTEST, Batch
from seewhy.people.training.light import vary_colours
from seewhy.people.training.losses import excused, overlaps
from seewhy.people.training.network import Proposals

#: For each crop of a batch: the boxes that are looked at, and the windows that are cut of each sort.
_LOOKED_AT, _MISTAKES, _FINDS, _NEAR_MISSES = 16, 3, 4, 2


@dataclass(frozen=True)
class TrainingWindows:
    windows: Tensor  # (w, 3, height, width)
    boxes: Tensor  # (w, 4)
    people: Tensor  # (w, 4) the person whom each box overlaps most, or an empty box
    known: Tensor  # (w,) false where a box may be on somebody who is not labelled
    cover: Tensor  # (w, rows, columns) the share of each cell that pasted occluders cover


@torch.no_grad()
def candidates(proposals: Proposals, batch: Batch, window: Window, colours: float) -> TrainingWindows:
    """The windows are chosen over the whole batch, so that a crop with many hard things gives many."""
    proposed, scores = _best_boxes(proposals)
    boxes = torch.cat([proposed, _near_people(batch, proposed)], 1).clamp(0, batch.pixels.shape[2])
    boxes[..., 2:] = torch.maximum(boxes[..., 2:], boxes[..., :2] + 2)
    iou = overlaps(boxes[:, :, None], batch.boxes[:, None])[0] * (batch.kinds == PERSON)[:, None]
    best, owner = iou.max(2)
    people = _take(batch.boxes, owner) * (best > 0)[..., None]
    known = (best >= 0.5) | ~excused(boxes, batch)

    found = best[:, :_LOOKED_AT] >= 0.45
    usable = known[:, :_LOOKED_AT]
    chosen = torch.zeros_like(known)
    chosen[:, :_LOOKED_AT] = mistakes = _highest(scores - 50 * found - 100 * ~usable, _MISTAKES)
    luck = torch.rand_like(scores) + 0.1 * scores
    chosen[:, :_LOOKED_AT] |= _highest(luck - 50 * ~found - 100 * ~usable - 1000 * mistakes, _FINDS)
    chosen[:, _LOOKED_AT:] = True

    pixels = []
    cover = []
    for sharp, own, mine, regions, kinds in zip(batch.sharp, boxes, chosen, *batch[2:], strict=True):
        xyxy = own[mine].cpu().numpy()
        pixels.append(cut_windows(Image.fromarray(sharp.numpy()), xyxy * SHARPER, window))
        cover.append(_cover(own.new_tensor(window_boxes(xyxy, window)), regions[kinds == OCCLUDER], window))
    windows = vary_colours(torch.from_numpy(np.concatenate(pixels)).to(boxes.device), colours)
    return TrainingWindows(windows, boxes[chosen], people[chosen], known[chosen], torch.cat(cover))


def _best_boxes(proposals: Proposals) -> tuple[Tensor, Tensor]:
    """Non-maximum suppression on noisy scores, so that a picture seen again gives other boxes."""
    boxes = proposals.boxes
    scores = proposals.logits + 0.5 * torch.randn_like(proposals.logits)
    scores = scores - 30 * (boxes[..., 3] - boxes[..., 1] < SHORTEST)
    chosen = []
    best = []
    for _ in range(_LOOKED_AT):
        score, index = scores.max(1, keepdim=True)
        chosen.append(_take(boxes, index))
        best.append(score)
        scores = scores - 30 * (overlaps(chosen[-1], boxes)[0] > 0.55)
    return torch.cat(chosen, 1), torch.cat(best, 1)


def _near_people(batch: Batch, proposed: Tensor) -> Tensor:
    """People's boxes with their edges shifted. A crop with nobody gives its best proposals so."""
    people = (batch.kinds == PERSON).float()
    boxes = _take(batch.boxes, torch.multinomial(people + 1e-9, _NEAR_MISSES, replacement=True))
    boxes = torch.where(people.any(1)[:, None, None], boxes, proposed[:, :_NEAR_MISSES])
    spread = 0.04 + 0.16 * torch.rand_like(boxes[..., :1])
    return boxes + torch.randn_like(boxes) * spread * (boxes[..., 2:] - boxes[..., :2]).repeat(1, 1, 2)


def _highest(values: Tensor, per_row: int) -> Tensor:
    """A mask of the highest values, wherever they are: `per_row` for each row on average."""
    mask = torch.zeros(values.numel(), dtype=torch.bool, device=values.device)
    mask[values.flatten().topk(per_row * len(values)).indices] = True
    return mask.view(values.shape)


def _cover(places: Tensor, occluders: Tensor, window: Window) -> Tensor:
    """The share of each cell (w, rows, columns) of the windows at `places` that the occluders cover."""
    rows, columns = (torch.arange(side, device=places.device) for side in window.grid)
    steps = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), 2)
    places = places[:, None, None]
    size = (places[..., 2:] - places[..., :2]) * CELL / places.new_tensor(window.size)
    corners = places[..., :2] + steps * size
    cells = torch.cat([corners, corners + size], 3)
    return overlaps(cells[..., None, :], occluders)[1].sum(3).clamp(max=1)


def _take(boxes: Tensor, indices: Tensor) -> Tensor:
    return boxes.gather(1, indices[..., None].expand(-1, -1, 4))
