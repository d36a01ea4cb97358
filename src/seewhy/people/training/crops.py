"""Training crops: mosaics of tiles from randomly drawn examples, with occluders pasted on top."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Dataset

from seewhy.boxes.detections import PERSON
from seewhy.boxes.geometry import covered
from seewhy.people.training.batch import OCCLUDER, OVERSAMPLING, UNSURE, WANTED, Batch
from seewhy.people.training.examples import Example
from seewhy.people.training.occluders import paste_occluder, place_occluders
from seewhy.people.training.tiles import LabelledPicture, cut_tile, is_learnable

#: The most boxes that one crop keeps.
_MOST_BOXES = 96
#: A free area with a side of under this many pixels is left black.
_SMALLEST_TILE = 32
#: The share of the crops that begin as two columns.
_TWO_COLUMN_SHARE = 0.55
#: The share of the tiles that show a hard negative, if there are any.
_HARD_NEGATIVE_SHARE = 0.14
#: A labelled box of another class is drawn as often as a mined hard negative of this score.
_OTHER_CLASS_SCORE = 0.3
#: The share of the tiles from a picture with labels that are placed on one of them.
_SUBJECT_SHARE = 0.92
#: A box of which occluders cover more than this share is not learned.
_MOST_COVERED = 0.55


class HardNegative(NamedTuple):
    """A box that is easily taken for one of the classes, and is none of them."""

    example: Example
    xyxy: np.ndarray
    score: float  #: the proposer's, from 0 to 1


@dataclass(frozen=True)
class CropSettings:
    """The size of the crops and of their batches. Model files store these fields."""

    side: int  #: in pixels
    batch: int
    #: If set, most tiles are near this scale, at which the detector will see the camera.
    camera_scale: float | None = None
    #: The share of the tiles without a hard negative that come from negative photos, if there are any.
    negative_share: float = 0.15


class Crops(Dataset[Batch]):
    """An endless data set of batches. Each depends only on the seed and its index.

    `negatives` are pictures with none of the `classes` in them. Tiles are placed on hard negatives just as
    they are on labels: on the mined `hard_negatives`, each in proportion to its score, and on the boxes that
    the data sets give to other classes.
    """

    def __init__(
        self,
        datasets: Sequence[Sequence[Example]],
        settings: CropSettings,
        seed: int,
        negatives: Sequence[Example] = (),
        hard_negatives: Sequence[HardNegative] = (),
        classes: Sequence[str] = (PERSON,),
    ) -> None:
        self.datasets = datasets
        self.settings = settings
        self.seed = seed
        self.negatives = negatives
        self.examples = [example for dataset in datasets for example in dataset]
        self.classes = classes
        self._hard_negatives = list(hard_negatives)
        for example in self.examples:
            self._hard_negatives += [
                HardNegative(example, box, _OTHER_CLASS_SCORE) for box in example.truth.others
            ]
        self._cumulative_weights = np.concatenate([_draw_weights(dataset) for dataset in datasets]).cumsum()
        self._cumulative_scores = np.cumsum([each.score for each in self._hard_negatives])

    def __getitem__(self, index: int) -> Batch:
        random = np.random.default_rng([self.seed, index])
        crops = [self._crop(random) for _ in range(self.settings.batch)]
        small = [np.asarray(crop.picture.reduce(OVERSAMPLING)) for crop in crops]
        large = [np.asarray(crop.picture) for crop in crops]
        most_boxes = max(1, *(len(crop.boxes) for crop in crops))
        batch = Batch(
            pixels=torch.from_numpy(np.stack(small)),
            oversampled=torch.from_numpy(np.stack(large)),
            boxes=torch.zeros(len(crops), most_boxes, 4),
            kinds=torch.zeros(len(crops), most_boxes, dtype=torch.long),
            labels=torch.zeros(len(crops), most_boxes, dtype=torch.long),
        )
        for row, crop in enumerate(crops):
            batch.boxes[row, : len(crop.boxes)] = torch.from_numpy(crop.boxes)
            batch.kinds[row, : len(crop.kinds)] = torch.from_numpy(crop.kinds)
            is_of_class = crop.class_name[:, None] == np.array(self.classes)
            batch.labels[row, : len(crop.kinds)] = torch.from_numpy(is_of_class.argmax(axis=1))
        return batch

    def _crop(self, random: np.random.Generator) -> LabelledPicture:
        """Make a mosaic, and paste occluders on it."""
        canvas, boxes, kinds, class_name = self._mosaic(random)
        occluders = self._occlude(random, canvas, boxes[kinds == WANTED])
        is_hidden = covered(boxes, occluders).sum(1) > _MOST_COVERED
        kinds[(kinds == WANTED) & is_hidden] = UNSURE
        boxes = np.vstack([boxes, occluders])
        kinds = np.append(kinds, np.full(len(occluders), OCCLUDER))
        class_name = np.append(class_name, np.full(len(occluders), ""))
        kept = np.argsort(kinds, kind="stable")[:_MOST_BOXES]
        return LabelledPicture(canvas, boxes[kept], kinds[kept], class_name[kept])

    def _mosaic(self, random: np.random.Generator) -> LabelledPicture:
        """Fill a crop with tiles. Each goes into the corner of a free area, and leaves two smaller ones."""
        side = self.settings.side
        canvas = Image.new("RGB", (side * OVERSAMPLING, side * OVERSAMPLING))
        divide = int(side * random.uniform(0.3, 0.7))
        if random.random() < _TWO_COLUMN_SHARE:
            free_areas = [(0, 0, divide, side), (divide, 0, side, side)]
        else:
            free_areas = [(0, 0, side, side)]
        boxes = []
        kinds = []
        names = []
        while free_areas:
            left, top, right, bottom = free_areas.pop()
            room = (right - left, bottom - top)
            if min(room) < _SMALLEST_TILE:
                continue
            example, subject = self._draw_subject(random)
            tile = cut_tile(random, example, subject, room, self.settings.camera_scale)
            canvas.paste(tile.picture, (left * OVERSAMPLING, top * OVERSAMPLING))
            boxes.append(tile.boxes + np.array([left, top, left, top]))
            kinds.append(tile.kinds)
            names.append(tile.class_name)
            tile_right = left + tile.picture.width // OVERSAMPLING
            tile_bottom = top + tile.picture.height // OVERSAMPLING
            free_areas.append((tile_right, top, right, tile_bottom))  # beside the tile
            free_areas.append((left, tile_bottom, right, bottom))  # below it
        return LabelledPicture(canvas, np.concatenate(boxes), np.concatenate(kinds), np.concatenate(names))

    def _occlude(self, random: np.random.Generator, canvas: Image.Image, wanted: np.ndarray) -> np.ndarray:
        """Paste occluders on the canvas, and return their boxes (m, 4)."""
        occluders = place_occluders(random, wanted, self.settings.side)
        for box in occluders * OVERSAMPLING:
            source = self._draw_example(random, prefer_negative=True)
            paste_occluder(random, canvas, box, source.picture, is_empty=bool(self.negatives))
        return occluders

    def _draw_subject(self, random: np.random.Generator) -> tuple[Example, np.ndarray | None]:
        """Draw an example for a tile, and usually a box (4,) in it that the tile is to show."""
        if self._hard_negatives and random.random() < _HARD_NEGATIVE_SHARE:
            hard_negative = self._hard_negatives[_draw_index(random, self._cumulative_scores)]
            return hard_negative.example, hard_negative.xyxy
        example = self._draw_example(random, prefer_negative=random.random() < self.settings.negative_share)
        truth = example.truth
        is_fit = is_learnable(truth)
        if is_fit.any() and random.random() < _SUBJECT_SHARE:
            names = np.unique(truth.class_name[is_fit])  # each is as likely, however few its boxes
            subjects = truth.xyxy[is_fit & (truth.class_name == names[random.integers(len(names))])]
            return example, subjects[random.integers(len(subjects))]
        return example, None

    def _draw_example(self, random: np.random.Generator, prefer_negative: bool) -> Example:
        if prefer_negative and self.negatives:
            return self.negatives[int(random.integers(len(self.negatives)))]
        return self.examples[_draw_index(random, self._cumulative_weights)]


def _draw_weights(dataset: Sequence[Example]) -> np.ndarray:
    """Return how often each example of a data set is drawn, relative to those of all data sets.

    A data set weighs as the square root of the number of its boxes, so that a small one still matters.
    Within it, a picture is weighted in the same way, where the boxes of each class weigh the same in all.
    """
    counts = Counter(name for example in dataset for name in example.truth.class_name)
    box_weights = {name: counts.total() / len(counts) / count for name, count in counts.items()}
    boxes = np.array([sum(box_weights[name] for name in example.truth.class_name) for example in dataset])
    weights = np.sqrt(1 + boxes)
    return weights / weights.sum() * math.sqrt(1 + boxes.sum())


def _draw_index(random: np.random.Generator, cumulative_weights: np.ndarray) -> int:
    return int(cumulative_weights.searchsorted(random.random() * cumulative_weights[-1]))
