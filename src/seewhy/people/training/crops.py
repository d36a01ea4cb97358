"""Training crops: collages of the examples at many scales, partly hidden, in other colours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from torch import Tensor
from torch.utils.data import Dataset

from seewhy.boxes.geometry import areas, as_boxes, covered, heights
from seewhy.people.training.examples import Example

#: What a box is to the losses. A detection may match an UNSURE person or lie in an IGNORED region unpunished.
#: An OCCLUDER is a piece of another picture that was pasted on top.
PERSON, OCCLUDER, UNSURE, IGNORED = 1, 2, 3, 4  # 0 pads a batch

#: Windows are cut from a copy of the crop that is this much sharper, as detection cuts them from the picture.
SHARPER = 2

#: The shortest person who is learned, in a crop's pixels.
SHORTEST = 20

_MOST_BOXES = 96
_SMALLEST_TILE = 32
_SMALLEST_PICTURE = 64
#: Enlarged further, a picture would show people who were too small to be labelled.
_MOST_ENLARGEMENT = 1.4
#: The share of a person that must be in the picture and in the tile, and that may be behind occluders.
_LEAST_VISIBLE, _LEAST_IN_VIEW, _MOST_COVERED = 0.3, 0.35, 0.55
_NEGATIVE_TILES = 0.15
_HARD_NEGATIVE_TILES = 0.14
_OCCLUDED_PEOPLE = 0.16
_DECOYS = 0.6
#: The share of the tiles that are seen as from a high camera, and the least of its height that one keeps.
_FROM_ABOVE, _LEAST_HEIGHT_KEPT = 0.2, 0.6
#: The share of the tiles whose edge cuts their person, and the most of that person that it takes.
_CUT_OFF, _MOST_CUT = 0.12, 0.6


class HardNegative(NamedTuple):
    """Something in a picture of nobody that a proposer takes for a person, with that much belief."""

    example: Example
    xyxy: np.ndarray
    score: float


class Batch(NamedTuple):
    pixels: Tensor  # (n, side, side, 3) uint8
    sharp: Tensor  # the same, SHARPER times as large. It stays on the processor, which cuts the windows
    boxes: Tensor  # (n, b, 4)
    kinds: Tensor  # (n, b)

    def to(self, device: torch.device) -> "Batch":
        pixels, boxes, kinds = (
            x.to(device, non_blocking=True) for x in (self.pixels, self.boxes, self.kinds)
        )
        return Batch(pixels, self.sharp, boxes, kinds)


@dataclass(frozen=True)
class Cropping:
    side: int
    batch: int
    #: If set, most tiles are near this scale, at which the detector will see the camera.
    camera_scale: float | None = None


class Crops(Dataset[Batch]):
    """Endless batches, each decided by the seed and its number.

    A data set is drawn by the root of the number of its people, so that a small one is heard, and a picture
    likewise. `negatives` are pictures with nobody in them, and their `hard_negatives` are framed as people.
    """

    def __init__(
        self,
        datasets: Sequence[Sequence[Example]],
        cropping: Cropping,
        seed: int,
        negatives: Sequence[Example] = (),
        hard_negatives: Sequence[HardNegative] = (),
    ) -> None:
        self.datasets = datasets
        self.cropping = cropping
        self.seed = seed
        self.negatives = negatives
        self.examples = [example for dataset in datasets for example in dataset]
        people = [np.array([len(each.truth.xyxy) for each in dataset]) for dataset in datasets]
        roots = [np.sqrt(1 + each) for each in people]
        weights = [root / root.sum() * math.sqrt(1 + n.sum()) for root, n in zip(roots, people, strict=True)]
        self.cumulative = np.concatenate(weights).cumsum()
        self.hard_negatives = hard_negatives
        self.cumulative_scores = np.cumsum([each.score for each in hard_negatives])

    def __getitem__(self, index: int) -> Batch:
        random = np.random.default_rng([self.seed, index])
        canvases, boxes, kinds = zip(*(self._crop(random) for _ in range(self.cropping.batch)), strict=True)
        most = max(1, *map(len, kinds))
        batch = Batch(
            torch.from_numpy(np.stack([canvas.reduce(SHARPER) for canvas in canvases])),
            torch.from_numpy(np.stack(canvases)),
            torch.zeros(len(canvases), most, 4),
            torch.zeros(len(canvases), most, dtype=torch.long),
        )
        for row, each in enumerate(kinds):
            batch.boxes[row, : len(each)] = torch.from_numpy(boxes[row])
            batch.kinds[row, : len(each)] = torch.from_numpy(each)
        return batch

    def _crop(self, random: np.random.Generator) -> tuple[Image.Image, np.ndarray, np.ndarray]:
        """The sharp canvas, and its boxes in the crop's own pixels."""
        side = self.cropping.side
        canvas = Image.new("RGB", (side * SHARPER, side * SHARPER))
        cut = int(side * random.uniform(0.3, 0.7))
        free = [(0, 0, cut, side), (cut, 0, side, side)] if random.random() < 0.55 else [(0, 0, side, side)]
        labels = []
        while free:
            left, top, right, bottom = free.pop()
            if min(right - left, bottom - top) >= _SMALLEST_TILE:
                tile, boxes, kinds = self._tile(random, right - left, bottom - top)
                canvas.paste(tile, (left * SHARPER, top * SHARPER))
                labels.append((boxes + (left, top) * 2, kinds))
                x = left + tile.width // SHARPER
                y = top + tile.height // SHARPER
                free += [(x, top, right, y), (left, y, right, bottom)]
        boxes, kinds = (np.concatenate(each) for each in zip(*labels, strict=True))
        occluders = self._occlude(random, canvas, boxes[kinds == PERSON])
        kinds[(kinds == PERSON) & (covered(boxes, occluders).sum(1) > _MOST_COVERED)] = UNSURE
        boxes = np.vstack([boxes, occluders])
        kinds = np.append(kinds, np.full(len(occluders), OCCLUDER))
        first = np.argsort(kinds, kind="stable")[:_MOST_BOXES]
        return canvas, boxes[first], kinds[first]

    def _example(self, random: np.random.Generator, negative: bool) -> Example:
        if negative and self.negatives:
            return self.negatives[int(random.integers(len(self.negatives)))]
        return self.examples[int(self.cumulative.searchsorted(random.random() * self.cumulative[-1]))]

    def _subject(self, random: np.random.Generator) -> tuple[Example, np.ndarray | None]:
        """An example, and usually a box in it that the tile is to show."""
        if self.hard_negatives and random.random() < _HARD_NEGATIVE_TILES:
            return self.hard_negatives[
                int(self.cumulative_scores.searchsorted(random.random() * self.cumulative_scores[-1]))
            ][:2]
        example = self._example(random, negative=random.random() < _NEGATIVE_TILES)
        boxes = example.truth.xyxy
        people = boxes[_visible(example) & (heights(boxes) * _MOST_ENLARGEMENT >= SHORTEST)]
        if len(people) and random.random() < 0.92:
            return example, people[random.integers(len(people))]
        return example, None

    def _tile(
        self, random: np.random.Generator, width: int, height: int
    ) -> tuple[Image.Image, np.ndarray, np.ndarray]:
        """A part of some example, at most this large, usually with a person in it."""
        example, person = self._subject(random)
        picture = example.picture
        truth = example.truth
        counts = _visible(example)
        scale = self._scale(random, picture, person, (width, height)) * np.exp(random.normal(0, (0.08, 0)))
        if self.cropping.camera_scale is None and random.random() < _FROM_ABOVE:
            scale[1] *= random.uniform(_LEAST_HEIGHT_KEPT, 1)
        size = np.clip(np.multiply(picture.size, scale).astype(int), 1, (width, height))
        extent = np.minimum(size / scale, picture.size)
        corner = random.beta(2, 2, 2) * (picture.size - extent)
        if person is not None:  # anywhere that keeps the person in view, or their head if they do not fit
            spare = extent - (person[2:] - person[:2])
            corner = person[:2] - random.uniform(-0.03, 1.03, 2) * spare
            if spare[1] < 0:
                corner[1] = person[1] - random.uniform(-0.03, 0.12) * extent[1]
            if random.random() < _CUT_OFF:
                axis = random.integers(2)
                cut = random.uniform(0, _MOST_CUT) * (person[2:] - person[:2])
                corner[axis] = random.choice([person[:2] + cut, person[2:] - cut - extent])[axis]
            corner = corner.clip(0, picture.size - extent)
        source = (*corner, *np.minimum(corner + extent, picture.size))
        tile = picture.resize(tuple(size * SHARPER), Image.Resampling.BILINEAR, source, reducing_gap=1.5)

        whole = (np.concatenate([truth.xyxy, truth.ignore]) - np.tile(corner, 2)) * np.tile(size / extent, 2)
        boxes = whole.clip(0, np.tile(size, 2))
        fit = (areas(boxes) >= _LEAST_IN_VIEW * areas(whole)) & (heights(boxes) >= SHORTEST)
        kinds = np.full(len(boxes), IGNORED)
        kinds[: len(counts)] = np.where(counts & fit[: len(counts)], PERSON, UNSURE)
        if random.random() < 0.5:
            tile = ImageOps.mirror(tile)
            boxes[:, [0, 2]] = size[0] - boxes[:, [2, 0]]
        if random.random() < 0.1:
            tile = tile.filter(ImageFilter.BoxBlur(random.uniform(0.2, 0.9) * SHARPER))
        seen = areas(boxes) > 4
        return tile, boxes[seen], kinds[seen]

    def _scale(
        self,
        random: np.random.Generator,
        picture: Image.Image,
        person: np.ndarray | None,
        room: tuple[int, int],
    ) -> float:
        if self.cropping.camera_scale is not None and random.random() < 0.85:
            scale = self.cropping.camera_scale * math.exp(random.normal(0, 0.15))
            if person is None or heights(person) * scale <= room[1]:
                return scale
        least = _SMALLEST_PICTURE / min(picture.size)
        if person is None:
            most = min(2.5 * max(room) / min(picture.size), _MOST_ENLARGEMENT)
            return _log_uniform(random, least, most)
        size = np.maximum(person[2:] - person[:2], 1)
        most = min(float((np.multiply(room, (1.3, 1.15)) / size).min()), _MOST_ENLARGEMENT)
        return _log_uniform(random, max(least, 1.2 * SHORTEST / size[1]), most)

    def _occlude(self, random: np.random.Generator, canvas: Image.Image, people: np.ndarray) -> np.ndarray:
        """Paste occluders before some people, and decoys elsewhere, or an occluder would betray a person."""
        corners = random.uniform(0, 0.9 * self.cropping.side, (random.poisson(_DECOYS), 2))
        decoys = np.hstack([corners, corners + np.outer(random.uniform(30, 120, len(corners)), (0.45, 1))])
        chosen = people[random.random(len(people)) < _OCCLUDED_PEOPLE]
        occluders = as_boxes([_occluder_place(random, box) for box in [*chosen, *decoys]])
        for left, top, right, bottom in (occluders * SHARPER).round().astype(int).tolist():
            size = max(1, right - left), max(1, bottom - top)
            source = self._example(random, negative=True).picture
            # From a picture with people only a small piece is taken, which cannot bring one along.
            reach = min(source.size) * random.uniform(0.25, 0.9) if self.negatives else min(24, *source.size)
            extent = np.multiply(size, reach / max(size)).clip(1, source.size)
            corner = random.random(2) * (source.size - extent)
            piece = source.resize(
                size, Image.Resampling.BILINEAR, (*corner, *np.minimum(corner + extent, source.size)), 2.0
            )
            outline = Image.new("L", size)
            ImageDraw.Draw(outline).rounded_rectangle((0, 0, *size), random.uniform(0, min(size) / 2), 255)
            canvas.paste(piece, (left, top), outline)
        return occluders


def _visible(example: Example) -> np.ndarray:
    return example.truth.visibility >= _LEAST_VISIBLE


def _occluder_place(random: np.random.Generator, person: np.ndarray) -> np.ndarray:
    """A post, something low, something at one side, or something held up."""
    share, place, left, right = random.uniform(0.18, 0.45), random.uniform(-0.1, 0.9), *random.random(2)
    side = (
        (-left, 0.3 - right / 2, share, 1.1) if place < 0.4 else (1 - share, 0.3 - right / 2, 1 + left, 1.1)
    )
    shares = [
        (place, -0.25, place + 0.7 * share, 1.15),
        (-left, 1 - 0.8 * share, 1 + right, 1.12),
        side,
        (place - 0.4, 0.6 * left - 0.1, place + 0.4, 0.6 * left - 0.1 + 0.8 * share),
    ][random.integers(4)]
    return np.tile(person[:2], 2) + np.tile(person[2:] - person[:2], 2) * shares


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    """`high` wins if the two cross."""
    return math.exp(random.uniform(math.log(min(low, high)), math.log(high)))
