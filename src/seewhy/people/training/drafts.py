"""The folder in which a teacher's labels are kept: the pictures, and one COCO file.

It is an ordinary data set, so a labelling tool can correct it. A label is a box of its class, a doubtful box
is a crowd region, and a box that the teacher rejected is of the class `REJECTED`. To strike out a label, or
to say no to a doubtful box, is to give it that class.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.formats import coco
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.geometry import as_boxes
from seewhy.people.camera.samples import Sample
from seewhy.runtime.atomic import atomic_write

#: The class of the boxes that are none of the wanted ones. Training takes them for hard negatives.
REJECTED = "rejected by the teacher"
#: The verdict on a box that is neither learned nor punished.
DOUBTFUL = ""


class DraftBox(NamedTuple):
    """One box of a draft, with what is thought of it."""

    picture: int  #: its index among the draft's pictures
    xyxy: np.ndarray  #: (4,)
    verdict: str  #: a class, `DOUBTFUL` or `REJECTED`


class Draft:
    """The labels in a draft's file as one list of `boxes`, on which the owner gives verdicts."""

    def __init__(self, path: Path, classes: Sequence[str]) -> None:
        self.path = path
        self.classes = classes
        self.pictures = read_dataset(path, classes)
        self.boxes: list[DraftBox] = []
        for index, truth in enumerate(self.pictures):
            for xyxy, name in zip(truth.xyxy, truth.class_name.tolist(), strict=True):
                self.boxes.append(DraftBox(index, xyxy, name))
            regions = np.unique(truth.ignore, axis=0)  # the file has each once for every class
            self.boxes += [DraftBox(index, xyxy, DOUBTFUL) for xyxy in regions]
            self.boxes += [DraftBox(index, xyxy, REJECTED) for xyxy in truth.others]

    def save(self, verdicts: Sequence[str]) -> None:
        """Write the file again, with a new verdict for each of the `boxes`."""
        pictures = []
        for index, truth in enumerate(self.pictures):
            rows = [row for row, box in enumerate(self.boxes) if box.picture == index]
            xyxy = as_boxes([self.boxes[row].xyxy for row in rows])
            names = np.array([verdicts[row] for row in rows], str)
            is_label = np.isin(names, self.classes)
            corrected = Annotated(
                truth.name,
                truth.path,
                xyxy=xyxy[is_label],
                class_name=names[is_label],
                ignore=xyxy[names == DOUBTFUL],
                others=xyxy[names == REJECTED],
                size=truth.size,
            )
            pictures.append(corrected)
        _write_labels(self.path, pictures, self.classes)


def draft_file(stem: Path, samples: Sequence[Sample], settings: object) -> Path:
    """Return where the labels of this footage are kept: in a folder whose name begins as `stem`'s.

    The name ends in a hash of the pictures and of the `repr` of the `settings` that decide the labels. So the
    same command finds its labels again, with any corrections, and no other command replaces them.
    """
    digest = hashlib.sha256(repr(settings).encode())
    for sample in samples:
        digest.update(sample.jpeg)
    return stem.with_name(f"{stem.name}.labels-{digest.hexdigest()[:8]}") / "annotations.json"


def write_draft(
    path: Path, samples: Sequence[Sample], labels: Sequence[Annotated], classes: Sequence[str]
) -> None:
    """Write the samples' pictures beside `path`, and then their labels to it. `others` are the rejected."""
    path.parent.mkdir(exist_ok=True)
    pictures = []
    for number, (sample, truth) in enumerate(zip(samples, labels, strict=True), 1):
        photo = path.with_name(f"{number:03}.jpg").absolute()
        with atomic_write(photo) as temporary:
            temporary.write_bytes(sample.jpeg)
        pictures.append(replace(truth, name=photo.name, path=photo))
    _write_labels(path, pictures, classes)


def _write_labels(path: Path, labels: Sequence[Annotated], classes: Sequence[str]) -> None:
    pictures = [_with_rejected_class(truth, classes) for truth in labels]
    document = coco.dataset_document(
        pictures, path.absolute().parent, coco.MODEL_LABELLED, [*classes, REJECTED]
    )
    document["info"]["description"] = coco.MODEL_LABELLED
    coco.write(document, path)


def _with_rejected_class(truth: Annotated, classes: Sequence[str]) -> Annotated:
    """Return the labels with `others` as boxes of the class `REJECTED`, which has no ignore regions."""
    return Annotated(
        truth.name,
        truth.path,
        xyxy=np.concatenate([truth.xyxy, truth.others]),
        class_name=np.concatenate([truth.class_name, np.full(len(truth.others), REJECTED)]),
        ignore=np.repeat(truth.ignore, len(classes), axis=0),
        ignore_class=np.tile(classes, len(truth.ignore)),
        size=truth.size,
    )
