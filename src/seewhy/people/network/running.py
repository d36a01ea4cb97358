"""Running a model on ONNX Runtime: propose boxes, cut a window round each, and score it by switchable layers.

A box's logit is a sum of *shares*: one from the proposer, one from each part's switchable layer, and one from
the camera's memory if the model has one. Each class has its own shares, and a box takes the class whose sum
is highest.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from seewhy.boxes.classes import listed, people_among
from seewhy.boxes.detections import PERSON, Detections
from seewhy.boxes.geometry import suppress
from seewhy.media.frames import Frame
from seewhy.people.camera.memory import SOURCE, CameraMemory
from seewhy.people.detectors.base import (
    HEIGHT_SLACK,
    Cost,
    Detector,
    Region,
    check_min_height,
    check_threshold,
)
from seewhy.people.network.architecture import MOVE, Architecture
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.origins import note_terms
from seewhy.people.network.proposer import merge, propose
from seewhy.people.network.windows import cut_windows
from seewhy.runtime.cache import cached_graph
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.inference import Session

#: The IoU from which two boxes are one thing.
NMS_IOU = 0.5
#: The IoU from which two proposals are one thing if they are still to be refined, which may separate them.
NMS_IOU_BEFORE_REFINING = 0.6
#: The second stage moves an edge by at most this share of the box's width or height.
MAX_MOVE = 0.45
#: The second stage's batch size, in windows.
_WINDOWS_AT_ONCE = 64
#: The source files that build the graphs, relative to this one. A change in any makes a cached graph stale.
_GRAPH_SOURCES = ("graphs.py", "architecture.py", "../../runtime/graph.py")


@dataclass(frozen=True)
class ScoredBoxes:
    """Candidate boxes with the shares of their logits, before any threshold."""

    xyxy: np.ndarray  #: (n, 4)
    shares: np.ndarray  #: (n, sources), in the order of `Network.sources`
    class_name: np.ndarray  #: (n,) the likeliest class of each box, whose shares those are
    #: (n, 4) the boxes that the windows were cut round, if the second stage has moved them.
    proposed: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> "ScoredBoxes":
        proposed = None if self.proposed is None else self.proposed[rows]
        return ScoredBoxes(self.xyxy[rows], self.shares[rows], self.class_name[rows], proposed)

    @property
    def scores(self) -> np.ndarray:
        """Each box's probability of being of its class, (n,): the sigmoid of the sum of its shares."""
        logits = self.shares.sum(axis=1, dtype=float)
        return (1 / (1 + np.exp(-logits))).astype(np.float32)

    def ranked(self, threshold: float) -> np.ndarray:
        """Return the indices of the boxes whose score reaches `threshold`, best first."""
        check_threshold(threshold)
        scores = self.scores
        order = np.argsort(-scores, kind="stable")
        return order[scores[order] >= threshold]

    def without_duplicates(self, shape: Architecture, min_height: float) -> "ScoredBoxes":
        """Suppress the boxes that refining has moved onto a better one, or shrunk well below `min_height`.

        There is no box voting here: after refining, the best box fits better than a mean does.
        """
        kept = suppress(self.xyxy, self.shares.sum(axis=1), NMS_IOU)
        is_large_enough = shape.sizes(self.xyxy[kept]) >= min_height * HEIGHT_SLACK
        return self[kept[is_large_enough]]

    def detections(self, threshold: float) -> Detections:
        """Return the boxes whose score reaches `threshold`, best first."""
        return Detections(self.xyxy, self.scores, class_name=self.class_name)[self.ranked(threshold)]


class Network(Detector):
    """A `PeopleModel` as a detector of some of its `classes`, or by default of all.

    Its boxes have a `class_name`, unless it is a model of people and no class was asked for. Its sessions
    are built on first use, and it pickles without them.
    """

    cost = Cost.AREA

    def __init__(self, model: PeopleModel, classes: Sequence[str] = ()) -> None:
        self.model = model
        self.threshold = model.threshold
        self.min_height = model.min_height
        known = model.architecture.classes
        if classes:
            self.classes = tuple(dict.fromkeys(_known_class(name, known) for name in classes))
        elif not model.architecture.finds_people:
            self.classes = known

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.model, self.classes)

    def remembering(self, memory: CameraMemory) -> "Network":
        """Return a copy that has another memory of a camera, and shares this network's sessions."""
        other = Network(self.model.with_memory(memory), self.classes)
        other._proposer = self._proposer
        other._switchable = self._switchable
        return other

    @property
    def sources(self) -> tuple[str, ...]:
        """The names of the shares of a logit: the proposer, each part, and the camera's memory if any."""
        names = ["proposer", *(part.name for part in self.model.architecture.parts)]
        if self.model.camera is not None:
            names.append(SOURCE)
        return tuple(names)

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        """Return the boxes from about `min_height` pixels up that reach `threshold`, best first."""
        return self._detections(self.scored_boxes(frame.image, min_height), threshold)

    def find_in(self, frame: Frame, threshold: float, regions: Sequence[Region]) -> list[Detections]:
        """Return the boxes in each region, in the whole frame's pixels.

        The proposer sees only the regions. Windows are cut from the whole frame, and rescored as one batch.
        """
        picture = frame.image
        proposed = self._propose_all([(picture.crop(region.box), region.min_height) for region in regions])
        all_boxes = []
        all_logits = []
        for region, (boxes, logits) in zip(regions, proposed, strict=True):
            left, top, _, _ = region.box
            all_boxes.append(boxes + np.array([left, top, left, top], np.float32))
            all_logits.append(logits)
        rescored = self.rescore(picture, np.concatenate(all_boxes), np.concatenate(all_logits))

        region_of_box = np.repeat(np.arange(len(regions)), [len(boxes) for boxes in all_boxes])
        found = []
        for index, region in enumerate(regions):
            scored = self._postprocess(picture, rescored[region_of_box == index], region.min_height)
            found.append(self._detections(scored, threshold))
        return found

    def scored_boxes(self, picture: Image.Image, min_height: float) -> ScoredBoxes:
        """Return all of a picture's candidates, after both stages, suppression and the camera's memory."""
        boxes, logits = self.propose(picture, min_height)
        return self._postprocess(picture, self.rescore(picture, boxes, logits), min_height)

    def propose(self, picture: Image.Image, min_height: float) -> tuple[np.ndarray, np.ndarray]:
        """Run the first stage, and return boxes (n, 4), best first, and uncalibrated logits (n, classes)."""
        return self._propose_all([(picture, min_height)])[0]

    def rescore(self, picture: Image.Image, xyxy: np.ndarray, proposer_logits: np.ndarray) -> ScoredBoxes:
        """Run the second stage on proposed boxes (n, 4), and return them refined and scored, in order."""
        shape = self.model.architecture
        part_shares, moves = self._run_switchable_layers(picture, xyxy)
        raw_shares = np.concatenate([proposer_logits[:, None], part_shares], axis=1, dtype=np.float32)
        slopes, offsets = self.model.arrays["calibration"].T
        shares_by_class = raw_shares * slopes[:, None] + offsets[:, None]  # (n, sources, classes)
        best = shares_by_class.sum(axis=1).argmax(axis=1)
        shares = shares_by_class[np.arange(len(xyxy)), :, best]
        class_name = np.array(shape.classes)[best]
        if not shape.moves_boxes:
            return ScoredBoxes(xyxy, shares, class_name)
        sizes = np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)
        refined = xyxy + (moves * MOVE).clip(-MAX_MOVE, MAX_MOVE) * sizes
        refined = refined.clip(0, np.tile(picture.size, 2))
        return ScoredBoxes(refined.astype(np.float32), shares, class_name, proposed=xyxy)

    def activations(self, windows: np.ndarray) -> dict[str, np.ndarray]:
        """Return the switchable layers' shares, switches and masks for uint8 windows (n, h, w, 3).

        `NetworkGraph.second_stage` gives their names and shapes.
        """
        names = [output.name for output in self._explaining.get_outputs()]
        return dict(zip(names, self._explaining.run(None, {"pixels": windows}), strict=True))

    def _propose_all(
        self, pictures: Sequence[tuple[Image.Image, float]]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Do what `propose` does for several pictures, each with its `min_height`."""
        for _, min_height in pictures:
            check_min_height(min_height)
        shape = self.model.architecture
        nms_iou = NMS_IOU_BEFORE_REFINING if shape.moves_boxes else NMS_IOU
        proposed = []
        for boxes, logits in propose(self._proposer, shape, pictures, self.model.floor):
            merged, best = merge(boxes, logits.max(axis=1), nms_iou)
            proposed.append((merged, logits[best]))
        return proposed

    def _run_switchable_layers(self, picture: Image.Image, xyxy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the parts' uncalibrated shares (n, parts, classes) and the moves (n, 4), in `MOVE`s."""
        shape = self.model.architecture
        shares = np.empty((len(xyxy), len(shape.parts), len(shape.classes)), np.float32)
        moves = np.zeros((len(xyxy), 4), np.float32)
        if not shape.parts:
            return shares, moves
        for start in range(0, len(xyxy), _WINDOWS_AT_ONCE):
            batch = slice(start, start + _WINDOWS_AT_ONCE)
            outputs = self._switchable.run(None, {"pixels": cut_windows(picture, xyxy[batch], shape.window)})
            if shape.refines:
                shares[batch], moves[batch] = outputs
            else:
                (shares[batch],) = outputs
        return shares, moves

    def _postprocess(self, picture: Image.Image, scored: ScoredBoxes, min_height: float) -> ScoredBoxes:
        """Suppress the duplicates that refining made, keep the wanted classes, and add the camera's share."""
        shape = self.model.architecture
        if shape.moves_boxes:
            scored = scored.without_duplicates(shape, min_height)
        if self.classes:
            scored = scored[np.isin(scored.class_name, self.classes)]
        if self.model.camera is None:
            return scored
        camera_shares = self.model.camera.shares(picture, scored.xyxy)
        return replace(scored, shares=np.column_stack([scored.shares, camera_shares]))

    def _detections(self, scored: ScoredBoxes, threshold: float) -> Detections:
        """Return the boxes that reach `threshold`, with a `class_name` if this detector names classes."""
        found = scored.detections(threshold)
        return found if self.classes else replace(found, class_name=None)

    @cached_property
    def _proposer(self) -> Session:
        note_terms(self.model.origins)
        return self._session("proposer")

    @cached_property
    def _switchable(self) -> Session:
        return self._session("switchable")

    @cached_property
    def _explaining(self) -> Session:
        return self._session("explaining")

    @cached_property
    def _digest(self) -> str:
        """A hash of all that the graphs are made from: the architecture, the code and the arrays."""
        digest = hashlib.sha256(repr(self.model.architecture).encode())
        for source in _GRAPH_SOURCES:
            digest.update((Path(__file__).parent / source).read_bytes())
        for name, array in self.model.arrays.items():
            digest.update(name.encode() + array.tobytes())
        return digest.hexdigest()

    def _session(self, graph: Literal["proposer", "switchable", "explaining"]) -> Session:
        """Return a session of one of the model's graphs, which is built only if the cache lacks it."""
        shape = self.model.architecture
        arrays = self.model.arrays
        key = f"{graph} {self._digest}"

        def build() -> bytes:
            # This imports `onnx`, which can take a second.
            from seewhy.people.network.graphs import proposer_graph, window_graph

            if graph == "proposer":
                return proposer_graph(shape, arrays)
            return window_graph(shape, arrays, explain=graph == "explaining")

        return Session(lambda: cached_graph(key, build))


def _known_class(name: str, known: Sequence[str]) -> str:
    """Return the one of a model's classes that a name means. Any usual word for a person means the person."""
    matches = people_among(known, [name])
    if matches:
        return matches.pop()
    if PERSON in known and people_among([name]):
        return PERSON
    way_out = "for other classes, use -m open, -m detr or an ONNX file"
    if tuple(known) == (PERSON,):
        raise SeewhyError(f"--class {name}: this model finds only people; {way_out}")
    raise SeewhyError(f"--class {name}: this model finds only {listed(known)}; {way_out}")
