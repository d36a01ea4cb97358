"""What the readers and writers of detections share: gathering rows by picture, and keeping the people."""

from array import array
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seewhy.boxes.classes import COCO_IN_ORDER, class_key, listed, people_among
from seewhy.boxes.datasets.dataset import Corners, Numbering
from seewhy.boxes.detections import PERSON, Detections, FrameResult
from seewhy.boxes.geometry import ordered, xyxy_to_xywh
from seewhy.runtime.errors import BadFile, SeewhyError, log

_Picture = tuple[str, int | None, int | str | None]


@dataclass(frozen=True)
class Context:
    """What a file of detections may leave unsaid."""

    classes: Collection[str] = ()  #: those that count as people, in place of the usual ones
    numbering: Numbering = field(default_factory=Numbering)  #: of the truth's classes
    videos: Collection[str] = ()  #: the names of the videos that it may be about


class Collector:
    """Gathers the detections of a file or a folder by picture, in whatever order they come."""

    def __init__(self, path: Path, context: Context) -> None:
        self.path = path
        self.context = context
        self.unnamed = ""  #: stands in where a row names no picture: in a folder, its file's name
        self.lists_empty = False  #: whether the format mentions the pictures where nobody was found
        self.may_be_shares = False  #: whether the format may give corners as shares of the picture
        self.has_category_ids = False  #: whether numbered classes are COCO's ids, and not places from 0
        self._rows: dict[_Picture, array[float]] = {}
        self._labels: dict[str, int] = {}
        self._unscored = 0

    def picture(
        self, file: str, frame: int | None = None, image_id: int | str | None = None
    ) -> "array[float]":
        """A picture's rows so far. It is listed from now on, even if it gets none."""
        return self._rows.setdefault((file or self.unnamed, frame, image_id), array("f"))

    def add(self, rows: "array[float]", corners: Corners, score: float | None, label: str = "") -> None:
        self._unscored += score is None
        rows.extend(
            (*corners, 1 if score is None else score, self._labels.setdefault(label, len(self._labels)))
        )

    @property
    def labels(self) -> set[str]:
        return set(self._labels) - {""}

    def results(self) -> list[FrameResult]:
        """The people of each picture or, with their names, the classes that were asked for."""
        if self._unscored:
            note = "%s: boxes without a score, given 1, so that they cannot be ranked: %d. %s"
            log.warning(note, self.path, self._unscored, "Ultralytics writes scores with save_conf=True")
        people = self._people(self.labels) | {""}
        is_person = np.array([label in people for label in self._labels], bool)
        names = np.array([label if label.strip("0123456789") else PERSON for label in self._labels], str)
        results = []
        for (file, frame, image_id), values in self._rows.items():
            rows = np.frombuffer(values, np.float32).reshape(-1, 6)
            rows = rows[is_person[rows[:, 5].astype(int)]]
            classes = names[rows[:, 5].astype(int)] if self.context.classes else None
            detections = Detections(ordered(rows[:, :4]), rows[:, 4], class_name=classes)
            results.append(FrameResult(file, frame, None, detections, image_id))
        return results

    def _people(self, labels: set[str]) -> set[str]:
        classes = self.context.classes
        chosen = people_among(labels, classes)
        if chosen or not labels:
            return chosen | (people_among(labels) if people_among(classes) else set())
        if all(map(str.isdecimal, labels)):
            return self._numbered_people(labels)
        known = set(map(class_key, self.context.numbering.in_order)) | set(COCO_IN_ORDER)
        if (usual := people_among(labels)) or set(map(class_key, labels)) <= known:
            return usual
        raise BadFile(
            self.path, f"has no class person or pedestrian; add --class with one of: {listed(labels)}"
        )

    def _numbered_people(self, labels: set[str]) -> set[str]:
        """By the truth's names for the numbers, where those fit; or else as COCO's classes are numbered."""
        numbering = self.context.numbering
        what = "category_id" if self.has_category_ids else "class"
        first = int(self.has_category_ids and "0" not in labels)
        uses_ids = self.has_category_ids and bool(numbering.by_id) and (first or "0" in numbering.by_id)
        in_order = {str(index): name for index, name in enumerate(numbering.in_order, first)}
        names = numbering.by_id if uses_ids else in_order
        named = people_among(names.values(), self.context.classes)
        people = {label for label in labels if names.get(label) in named}
        strange = sorted(labels - names.keys())
        lone = min(labels) if len(labels) == 1 else None
        if not people and lone in ("0", "1"):  # a detector of people alone, as ours is
            if not strange:
                note = "%s: its one %s, %s, is taken as person, though the truth calls it %r"
                log.warning(note, self.path, what, lone, names[min(labels)])
            return labels
        if lone and strange and self.has_category_ids:
            log.warning("%s: its one %s, %s, is taken as person", self.path, what, lone)
            return labels
        if strange and not (uses_ids and people):
            log.warning(
                "%s: has classes that the truth does not name; %s %d is taken as person",
                self.path,
                what,
                first,
            )
            return {str(first)}
        if strange:
            log.warning(
                "%s: has %s %s, which the truth lacks; do they number alike?", self.path, what, strange[0]
            )
        if people and people != labels:
            log.info("%s: %s %s is person, as in the truth", self.path, what, ", ".join(sorted(people)))
        return people


def rounded(detections: Detections, *, xywh: bool) -> list[tuple[list[float], float]]:
    """Each box and its score, rounded alike for every output format, so that all get the same score."""
    boxes = np.round(detections.xyxy.astype(float), 2)
    boxes = np.round(xyxy_to_xywh(boxes), 2) if xywh else boxes
    return list(zip(boxes.tolist(), np.round(detections.confidence.astype(float), 6).tolist(), strict=True))


def track_ids(detections: Detections) -> list[int]:
    """-1 for a box that was not tracked."""
    return [-1] * len(detections) if detections.tracker_id is None else detections.tracker_id.tolist()


def numbered(results: Iterable[FrameResult], format_name: str) -> Iterator[tuple[int, Detections]]:
    """Detections with their frame's number, from 1, for a format that holds one sequence and no names."""
    sequences = set()
    for count, result in enumerate(results, 1):
        sequences.add(None if result.frame is None else result.file)
        if len(sequences) > 1:
            cause = f"{format_name} output holds one video or one set of photos"
            raise SeewhyError(f"{result.file}: {cause}; run each by itself, or write .jsonl")
        yield (result.position or count) if result.frame is None else result.frame + 1, result.detections
