"""A batch of training crops, and the kinds of box in it."""

from typing import NamedTuple

import torch
from torch import Tensor

# The kinds of box. The kind 0 pads a batch. Where a crop has too many boxes, the highest kinds are dropped.

#: A box of one of the classes, which is to be found.
WANTED = 1
#: A piece of another picture that was pasted on top.
OCCLUDER = 2
#: One that is too small, hidden or cut off to be learned. A detection of it is not punished.
UNSURE = 3
#: An ignore region. No detection inside it is punished.
IGNORED = 4

#: Windows are cut from a copy of the crop at this many times its resolution, as detection cuts them from
#: the full picture.
OVERSAMPLING = 2

#: The longer side of the smallest box that is learned, in a crop's pixels.
SHORTEST = 20


class Batch(NamedTuple):
    """n square crops, each with up to b boxes."""

    pixels: Tensor  #: (n, side, side, 3) uint8
    oversampled: Tensor  #: the same at `OVERSAMPLING` times the resolution
    boxes: Tensor  #: (n, b, 4) xyxy, in the pixels of `pixels`
    kinds: Tensor  #: (n, b)
    labels: Tensor  #: (n, b) the index of each WANTED box's class

    def class_shares(self) -> Tensor:
        """Return for each box (n, b) the number of WANTED boxes of its class, over that of the commonest."""
        labels = self.labels.flatten()
        is_wanted = (self.kinds == WANTED).flatten()
        counts = ((labels[:, None] == labels) & is_wanted).sum(1).clamp(min=1)
        return (counts / counts.max()).view_as(self.labels)

    def to(self, device: torch.device) -> "Batch":
        """Move the batch to a device. `oversampled` stays on the CPU, where windows are cut from it."""
        return self._replace(
            pixels=self.pixels.to(device, non_blocking=True),
            boxes=self.boxes.to(device, non_blocking=True),
            kinds=self.kinds.to(device, non_blocking=True),
            labels=self.labels.to(device, non_blocking=True),
        )
