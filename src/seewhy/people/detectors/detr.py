"""DETR-R50 (Carion et al., 2020) on ONNX Runtime."""

import math
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from seewhy.boxes.classes import COCO_BY_ID
from seewhy.boxes.geometry import centred_to_xyxy
from seewhy.people.detectors.general import Candidates, GeneralDetector
from seewhy.runtime.cache import cached_graph
from seewhy.runtime.inference import Session
from seewhy.runtime.pretrained import pretrained_weights

REPOSITORY = "facebook/detr-resnet-50"
REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
STRIDE = 32
WIDTH = 256

#: A picture is scaled so that the shortest people are this many pixels tall, but to an area between these.
_SHORTEST = 25
_LEAST_AREA = 704 * 528
_MOST_AREA = 1333 * 800

_GRAPH_VERSION = 1  # raise it with any change to the graph or its ranges, so that a cached one is missed
_WAYS_OUT = "to work offline, name a folder that holds its model.safetensors in SEEWHY_DETR"


class Detr(GeneralDetector):
    """Knows COCO's 80 classes. The weights are downloaded on first use."""

    threshold = 0.9
    same = 0.7

    def __init__(self, classes: Sequence[str] = ()) -> None:
        super().__init__("detr", COCO_BY_ID, classes)
        self.session = Session(partial(_graph, weights_file()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Detr, (self.classes,)

    def candidates(self, picture: Image.Image, min_height: float) -> Candidates:
        (boxes,), (probabilities,) = self.session.run(None, graph_inputs(picture, min_height))
        xyxy = centred_to_xyxy(boxes) * (picture.size * 2)
        return Candidates.best_of(xyxy, probabilities[:, :-1])  # the last class is "nothing"


def weights_file() -> Path:
    folder = os.environ.get("SEEWHY_DETR")
    return pretrained_weights(
        REPOSITORY, Path(folder).expanduser() if folder else None, _WAYS_OUT, revision=REVISION
    )


def graph_inputs(picture: Image.Image, min_height: float) -> dict[str, np.ndarray]:
    area = picture.width * picture.height
    scale = np.clip(_SHORTEST / min_height, math.sqrt(_LEAST_AREA / area), math.sqrt(_MOST_AREA / area))
    columns, rows = (max(1, round(side * scale / STRIDE)) for side in picture.size)
    columns, rows = (min(cells, _MOST_AREA // STRIDE**2) for cells in (columns, rows))  # a mere strip
    resized = picture.resize((columns * STRIDE, rows * STRIDE), Image.Resampling.BILINEAR, reducing_gap=3)
    return {"pixels": np.asarray(resized)[None], "positions": _positions(rows, columns)}


def _positions(rows: int, columns: int) -> np.ndarray:
    """DETR's sine embedding of each cell's row and column, (1, rows × columns, WIDTH)."""
    places = (np.indices((rows, columns)).reshape(2, -1).T + 1) / (rows, columns)
    angles = 2 * np.pi * places[..., None] / 10_000 ** (np.arange(WIDTH // 4) / (WIDTH // 4))
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(1, -1, WIDTH).astype(np.float32)


def _graph(weights: Path) -> bytes:
    def build() -> bytes:
        from seewhy.people.detectors.detr_graph import build_graph  # `onnx` takes up to a second to import

        return build_graph(weights)

    status = weights.stat()
    file = f"{weights.resolve().as_uri()} {status.st_size} {status.st_mtime_ns}"
    return cached_graph(f"detr {_GRAPH_VERSION} {file}", build)
