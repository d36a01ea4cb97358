"""A model at work: propose boxes, cut a window round each, and let the switchable layers judge it."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from seewhy.people.boxes import Detections, heights
from seewhy.people.camera.memory import SOURCE
from seewhy.people.network.architecture import MOVE
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.proposer import HEIGHT_SLACK, merge, propose, suppress
from seewhy.people.network.windows import cut_windows
from seewhy.runtime.cache import cached_graph
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.inference import Session, open_session

MIN_HEIGHT = 50
#: The picture is enlarged to make short people visible, and the time grows with the square of that.
LEAST_MIN_HEIGHT = 10
_WINDOWS_AT_ONCE = 64
#: The IoU from which two boxes are one person. Before boxes are refined, close neighbours get more doubt.
_SAME_PERSON, _SAME_BEFORE_REFINING = 0.5, 0.6

Region = tuple[int, int, int, int]  # left, top, right, bottom


def check_min_height(min_height: float) -> None:
    if not LEAST_MIN_HEIGHT <= min_height < math.inf:
        raise SeewhyError(f"min_height is {min_height}; it must be {LEAST_MIN_HEIGHT} pixels or more")


@dataclass(frozen=True)
class Judged:
    """Candidate boxes (n, 4), and what each of the network's `sources` adds to their logits (n, sources).

    `proposed` holds the boxes that the windows were cut round, if the second stage has moved them.
    """

    xyxy: np.ndarray
    shares: np.ndarray
    proposed: np.ndarray | None = None

    @property
    def scores(self) -> np.ndarray:
        return (1 / (1 + np.exp(-self.shares.sum(1, dtype=float)))).astype(np.float32)

    def ranked(self, threshold: float) -> np.ndarray:
        """The indices of the boxes that reach `threshold`, best first."""
        if not 0 <= threshold <= 1:
            raise SeewhyError(f"the threshold is {threshold}; it must be a probability, from 0 to 1")
        scores = self.scores
        order = np.argsort(-scores, kind="stable")
        return order[scores[order] >= threshold]

    def without_duplicates(self, shortest: float = 0) -> "Judged":
        """Of boxes that have moved onto each other, the best, unless it has shrunk below `shortest`.

        The best fits better than their mean does.
        """
        groups = suppress(self.xyxy, self.shares.sum(1), _SAME_PERSON)
        kept = [best for best, *_ in groups if heights(self.xyxy[best]) >= shortest]
        return Judged(
            self.xyxy[kept], self.shares[kept], None if self.proposed is None else self.proposed[kept]
        )

    def detections(self, threshold: float) -> Detections:
        return Detections(self.xyxy, self.scores)[self.ranked(threshold)]


class Network:
    """A model running on ONNX Runtime. It pickles as the model alone."""

    def __init__(self, model: PeopleModel) -> None:
        self.model = model

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.model,)

    @property
    def sources(self) -> tuple[str, ...]:
        camera = (SOURCE,) if self.model.camera else ()
        return ("proposer", *(part.name for part in self.model.architecture.parts), *camera)

    def judge(
        self, picture: Image.Image, min_height: float = MIN_HEIGHT, within: Region | None = None
    ) -> Judged:
        """The whole pipeline. People are proposed only `within` a region, if one is given."""
        judged = self.look(picture, min_height, within)
        if self.model.camera is None:
            return judged
        remembered = self.model.camera.shares(picture, judged.xyxy)
        return replace(judged, shares=np.column_stack([judged.shares, remembered]))

    def look(
        self, picture: Image.Image, min_height: float = MIN_HEIGHT, within: Region | None = None
    ) -> Judged:
        """Both stages, without what the model remembers of a camera."""
        xyxy, logits = self.propose(picture.crop(within) if within else picture, min_height)
        if within:
            xyxy += within[:2] * 2
        judged = self.review(picture, xyxy, logits)
        return judged.without_duplicates(min_height * HEIGHT_SLACK) if self._refines else judged

    def propose(self, picture: Image.Image, min_height: float = MIN_HEIGHT) -> tuple[np.ndarray, np.ndarray]:
        """The first stage: boxes (n, 4) and their raw logits (n,), best first."""
        check_min_height(min_height)
        shape = self.model.architecture
        cells, logits = propose(
            self._proposer, picture, min_height, shape.shortest / min_height, self.model.floor
        )
        xyxy, kept = merge(cells, logits, _SAME_BEFORE_REFINING if self._refines else _SAME_PERSON)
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
        refined = xyxy + (moves * MOVE).clip(-0.45, 0.45) * np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)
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
        for source in ("graphs.py", "architecture.py"):
            digest.update(Path(__file__).with_name(source).read_bytes())
        for name, array in self.model.arrays.items():
            digest.update(name.encode() + array.tobytes())
        return digest.hexdigest()

    def _session(self, graph: Literal["proposer", "switchable", "explaining"]) -> Session:
        """The graph is cached, since merely importing `onnx` to build it can take a second."""
        shape, arrays, key = self.model.architecture, self.model.arrays, f"{graph} {self._digest}"

        def build() -> bytes:
            from seewhy.people.network.graphs import proposer_graph, window_graph

            if graph == "proposer":
                return proposer_graph(shape, arrays)
            return window_graph(shape, arrays, explain=graph == "explaining")

        return open_session(lambda: cached_graph(key, build))
