"""DETR-R50 (Carion et al., 2020) as a detector on ONNX Runtime. `detr_graph` builds its graph."""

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

#: The weights' repository on the Hugging Face Hub.
REPOSITORY = "facebook/detr-resnet-50"
#: The commit of it that is downloaded.
REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
#: The side of a cell of the ResNet's last map, in pixels.
STRIDE = 32
#: The transformer's number of channels.
WIDTH = 256

#: A picture is scaled so that the shortest people are this many pixels tall, within the areas below.
_SHORTEST = 25
#: The least area of a scaled picture by default, in pixels.
_LEAST_AREA = 704 * 528
#: The greatest area of a scaled picture, in pixels.
_MOST_AREA = 1333 * 800

#: Raise this with any change to the graph or its ranges, so that a cached graph is built again.
_GRAPH_VERSION = 1
_OFFLINE_ADVICE = "to work offline, name a folder that holds its model.safetensors in SEEWHY_DETR"


class Detr(GeneralDetector):
    """A detector of COCO's 80 classes. Its weights are downloaded on first use.

    Every picture is scaled to at least `least_area` pixels.
    """

    threshold = 0.9
    nms_iou = 0.7

    def __init__(self, classes: Sequence[str] = (), least_area: int = _LEAST_AREA) -> None:
        super().__init__("detr", COCO_BY_ID, classes)
        self._least_area = least_area
        self.session = Session(partial(_load_graph, weights_file()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Detr, (self.classes, self._least_area)

    def for_labelling(self) -> "Detr":
        """Return DETR at the greatest size that it was trained on, where small things get better boxes."""
        return Detr(self.classes, _MOST_AREA)

    def candidates(self, picture: Image.Image, min_height: float) -> Candidates:
        """Return the box of each of DETR's queries, in the picture's pixels, with its likeliest class."""
        inputs = graph_inputs(picture, min_height, self._least_area)
        (boxes,), (probabilities,) = self.session.run(None, inputs)
        xyxy = centred_to_xyxy(boxes) * np.tile(picture.size, 2)
        return Candidates.best_of(xyxy, probabilities[:, :-1])  # the last class is "no object"


def weights_file() -> Path:
    """Return DETR's safetensors file: that in the folder `SEEWHY_DETR` if it is set, or else the Hub's."""
    setting = os.environ.get("SEEWHY_DETR")
    folder = Path(setting).expanduser() if setting else None
    return pretrained_weights(REPOSITORY, folder, _OFFLINE_ADVICE, revision=REVISION)


def graph_inputs(
    picture: Image.Image, min_height: float, least_area: int = _LEAST_AREA
) -> dict[str, np.ndarray]:
    """Return the graph's inputs: the picture scaled to whole cells, and the cells' position embeddings."""
    area = picture.width * picture.height
    scale = np.clip(_SHORTEST / min_height, math.sqrt(least_area / area), math.sqrt(_MOST_AREA / area))
    columns = _cells_along(picture.width * scale)
    rows = _cells_along(picture.height * scale)
    resized = picture.resize((columns * STRIDE, rows * STRIDE), Image.Resampling.BILINEAR, reducing_gap=3)
    return {"pixels": np.asarray(resized)[None], "positions": _positions(rows, columns)}


def _cells_along(pixels: float) -> int:
    """Return the number of cells along a side. Even a strip that is one cell wide keeps within the area."""
    most_cells = _MOST_AREA // STRIDE**2
    return min(max(1, round(pixels / STRIDE)), most_cells)


def _positions(rows: int, columns: int) -> np.ndarray:
    """Return DETR's sine embedding of each cell's row and column, (1, rows × columns, WIDTH)."""
    cells = np.indices((rows, columns)).reshape(2, -1).T
    positions = (cells + 1) / (rows, columns)
    frequencies = WIDTH // 4  # each has a sine and a cosine, on each of two axes
    periods = 10_000 ** (np.arange(frequencies) / frequencies)
    angles = 2 * np.pi * positions[..., None] / periods
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(1, -1, WIDTH).astype(np.float32)


def _load_graph(weights: Path) -> bytes:
    """Return the graph of a file of weights, which is built only if the cache lacks it."""

    def build() -> bytes:
        from seewhy.people.detectors.detr_graph import build_graph  # `onnx` takes up to a second to import

        return build_graph(weights)

    status = weights.stat()
    file_identity = f"{weights.resolve().as_uri()} {status.st_size} {status.st_mtime_ns}"
    return cached_graph(f"detr {_GRAPH_VERSION} {file_identity}", build)
