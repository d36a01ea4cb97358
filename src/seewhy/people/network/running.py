"""A model at work: propose boxes, cut a window round each, and let the switchable layers judge it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from seewhy.boxes.detections import PERSON, Detections
from seewhy.boxes.geometry import heights, suppress
from seewhy.media.frames import Frame
from seewhy.people.camera.memory import SOURCE, CameraMemory
from seewhy.people.detectors.base import (
    HEIGHT_SLACK,
    MIN_HEIGHT,
    Cost,
    Detector,
    Region,
    check_min_height,
    check_threshold,
)
from seewhy.people.network.architecture import MOVE
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.proposer import merge, propose
from seewhy.people.network.windows import cut_windows
from seewhy.runtime.cache import cached_graph
from seewhy.runtime.inference import Session

_WINDOWS_AT_ONCE = 64
#: The IoU from which two boxes are one person. Before boxes are refined, close neighbours get more doubt.
SAME_PERSON, SAME_BEFORE_REFINING = 0.5, 0.6
MOST_MOVE = 0.45  # of a box's side, by which the second stage may move each edge


@dataclass(frozen=True)
class Judged:
    """Candidate boxes (n, 4), and what each of the network's `sources` adds to their logits (n, sources).

    `proposed` holds the boxes that the windows were cut round, if the second stage has moved them.
    """

    xyxy: np.ndarray
    shares: np.ndarray
    proposed: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> "Judged":
        return Judged(
            self.xyxy[rows], self.shares[rows], None if self.proposed is None else self.proposed[rows]
        )

    @property
    def scores(self) -> np.ndarray:
        return (1 / (1 + np.exp(-self.shares.sum(1, dtype=float)))).astype(np.float32)

    def ranked(self, threshold: float) -> np.ndarray:
        """The indices of the boxes that reach `threshold`, best first."""
        check_threshold(threshold)
        scores = self.scores
        order = np.argsort(-scores, kind="stable")
        return order[scores[order] >= threshold]

    def without_duplicates(self, min_height: float) -> "Judged":
        """Of boxes that have moved onto each other, the best, unless it has shrunk well below `min_height`.

        The best fits better than their mean does.
        """
        kept = suppress(self.xyxy, self.shares.sum(1), SAME_PERSON)
        return self[kept[heights(self.xyxy[kept]) >= min_height * HEIGHT_SLACK]]

    def detections(self, threshold: float) -> Detections:
        return Detections(self.xyxy, self.scores)[self.ranked(threshold)]


class Network(Detector):
    """A model running on ONNX Runtime. It pickles as the model alone."""

    cost = Cost.AREA

    def __init__(self, model: PeopleModel, named: bool = False) -> None:
        """`named` boxes have a `class_name`."""
        self.model = model
        self.threshold = model.threshold
        self.classes = (PERSON,) * named

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.model, bool(self.classes))

    def remembering(self, memory: CameraMemory) -> "Network":
        """The same network, on the same sessions, with another memory of a camera."""
        other = Network(
            replace(self.model, arrays={**self.model.arrays, **memory.arrays}), bool(self.classes)
        )
        other._proposer = self._proposer
        other._switchable = self._switchable
        return other

    @property
    def sources(self) -> tuple[str, ...]:
        camera = (SOURCE,) if self.model.camera else ()
        return ("proposer", *(part.name for part in self.model.architecture.parts), *camera)

    def find(self, frame: Frame, threshold: float, min_height: float) -> Detections:
        return self._named(self.judge(frame.image, min_height).detections(threshold))

    def find_in(self, frame: Frame, threshold: float, regions: Sequence[Region]) -> list[Detections]:
        return [self._named(each.detections(threshold)) for each in self._judge_in(frame.image, regions)]

    def _named(self, found: Detections) -> Detections:
        return replace(found, class_name=found.classes) if self.classes else found

    def judge(self, picture: Image.Image, min_height: float = MIN_HEIGHT) -> Judged:
        """Both stages, and then the camera's memory."""
        return self._finished(picture, self.review(picture, *self.propose(picture, min_height)), min_height)

    def _judge_in(self, picture: Image.Image, regions: Sequence[Region]) -> Iterator[Judged]:
        """The same with people proposed only in each region. All windows are reviewed as one batch."""
        proposed = [self.propose(picture.crop(box), min_height) for box, min_height in regions]
        xyxy = np.concatenate(
            [
                boxes + np.array(each.box[:2] * 2, "f")
                for (boxes, _), each in zip(proposed, regions, strict=True)
            ]
        )
        judged = self.review(picture, xyxy, np.concatenate([logits for _, logits in proposed]))
        owners = np.repeat(np.arange(len(regions)), [len(boxes) for boxes, _ in proposed])
        return (
            self._finished(picture, judged[owners == n], each.min_height) for n, each in enumerate(regions)
        )

    def _finished(self, picture: Image.Image, judged: Judged, min_height: float) -> Judged:
        if self._refines:
            judged = judged.without_duplicates(min_height)
        if self.model.camera is None:
            return judged
        remembered = self.model.camera.shares(picture, judged.xyxy)
        return replace(judged, shares=np.column_stack([judged.shares, remembered]))

    def propose(self, picture: Image.Image, min_height: float = MIN_HEIGHT) -> tuple[np.ndarray, np.ndarray]:
        """The first stage: boxes (n, 4) and their raw logits (n,), best first."""
        check_min_height(min_height)
        shape = self.model.architecture
        cells, logits = propose(
            self._proposer, picture, min_height, shape.shortest / min_height, self.model.floor
        )
        xyxy, kept = merge(cells, logits, SAME_BEFORE_REFINING if self._refines else SAME_PERSON)
        return xyxy, logits[kept]

    def review(self, picture: Image.Image, xyxy: np.ndarray, proposer_logits: np.ndarray) -> Judged:
        """The second stage: one answer for each proposed box, in their order."""
        shape = self.model.architecture
        raw = np.empty((len(xyxy), 1 + len(shape.parts)), np.float32)
        raw[:, 0] = proposer_logits
        moves = np.zeros((len(xyxy), 4), np.float32)
        for start in range(0, len(xyxy) if shape.parts else 0, _WINDOWS_AT_ONCE):
            batch = slice(start, start + _WINDOWS_AT_ONCE)
            windows = cut_windows(picture, xyxy[batch], shape.window)
            raw[batch, 1:], *moved = self._switchable.run(None, {"pixels": windows})
            moves[batch] = moved[0] if moved else 0
        slopes, offsets = self.model.arrays["calibration"].T
        if not self._refines:
            return Judged(xyxy, raw * slopes + offsets)
        refined = xyxy + (moves * MOVE).clip(-MOST_MOVE, MOST_MOVE) * np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)
        return Judged(refined.clip(0, picture.size * 2).astype(np.float32), raw * slopes + offsets, xyxy)

    def look_inside(self, windows: np.ndarray) -> dict[str, np.ndarray]:
        """All that the switchable layers make of uint8 windows, by name: see `window_graph`."""
        names = [output.name for output in self._explaining.get_outputs()]
        return dict(zip(names, self._explaining.run(None, {"pixels": windows}), strict=True))

    @property
    def _refines(self) -> bool:
        return self.model.architecture.refines and bool(self.model.architecture.parts)

    @cached_property
    def _proposer(self) -> Session:
        return self._session("proposer")

    @cached_property
    def _switchable(self) -> Session:
        return self._session("switchable")

    @cached_property
    def _explaining(self) -> Session:
        return self._session("explaining")

    @cached_property
    def _digest(self) -> str:
        """Of all that the graphs are made from."""
        digest = hashlib.sha256(repr(self.model.architecture).encode())
        for source in ("graphs.py", "architecture.py", "../../runtime/graph.py"):
            digest.update((Path(__file__).parent / source).read_bytes())
        for name, array in self.model.arrays.items():
            digest.update(name.encode() + array.tobytes())
        return digest.hexdigest()

    def _session(self, graph: Literal["proposer", "switchable", "explaining"]) -> Session:
        """The graph is cached, since merely importing `onnx` to build it can take a second."""
        shape = self.model.architecture
        arrays = self.model.arrays
        key = f"{graph} {self._digest}"

        def build() -> bytes:
            from seewhy.people.network.graphs import proposer_graph, window_graph

            if graph == "proposer":
                return proposer_graph(shape, arrays)
            return window_graph(shape, arrays, explain=graph == "explaining")

        return Session(lambda: cached_graph(key, build))
