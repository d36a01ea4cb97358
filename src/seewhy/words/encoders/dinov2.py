"""DINOv2's patch descriptors, on ONNX Runtime."""

import os
import threading
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from seewhy.runtime.cache import cached_graph, content_hash
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.pretrained import WEIGHTS, pretrained_weights
from seewhy.words.encoders.encoder import Described, Encoder

if TYPE_CHECKING:
    from seewhy.runtime.inference import Session

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"

_GRAPH_VERSION = 2  # raise it with any change to the graph, so that old cache entries are missed
_WAYS_OUT = (
    "name a folder that holds its model.safetensors with --weights or SEEWHY_DINOV2, "
    "or learn with --descriptor sift, which needs no download"
)
_loading = threading.Lock()


@dataclass(frozen=True)
class Dinov2(Encoder):
    """Its vector is the class token, then the mean patch. The network loads when a photo is not cached."""

    int8: bool = True

    name = "dinov2"
    step = 14
    vector_parts = 2
    semantic = True

    @property
    def key(self) -> str:
        return f"dinov2 {_GRAPH_VERSION} int8={self.int8} {self._weights()[1]}"

    def pinned(self) -> Self:
        return replace(self, sha256=self._weights()[1])

    def run(self, pixels: np.ndarray) -> Described:
        file = self._weights()[0]
        key = self.key
        with _loading:
            session = _session(file, self.int8, key)
        rows = pixels.shape[0] // self.step
        columns = pixels.shape[1] // self.step
        trained_side = session.get_inputs()[1].shape[1]
        tiles = pixels.reshape(rows, self.step, columns, self.step * 3).swapaxes(1, 2)
        inputs = {
            "tiles": tiles.astype(np.float32, order="C").reshape(1, rows * columns, -1),
            "row_weights": _bicubic_weights(rows, trained_side),
            "column_weights": _bicubic_weights(columns, trained_side),
        }
        (tokens,), attention = session.run(None, inputs)
        return Described(
            tokens[1:].reshape(rows, columns, -1),
            np.concatenate([tokens[0], tokens[1:].mean(axis=0)]),
            attention[:, 1:].mean(axis=0).reshape(rows, columns),
        )

    def _weights(self) -> tuple[Path, str]:
        """The file and its hash. A Dask worker that cannot see the client's folder looks for its own."""
        folder = self.weights if self.weights and self.weights.is_dir() else os.environ.get("SEEWHY_DINOV2")
        with _loading:
            file, sha256 = _find(Path(folder).expanduser().absolute() if folder else None)
        if self.sha256 not in (None, sha256):
            raise SeewhyError(
                f"{file}: these are not the DINOv2 weights that the model was learned with (SHA-256"
                f" {sha256:.12}, not {self.sha256:.12}); name the folder of those with --weights"
            )
        return file, sha256


@lru_cache(maxsize=2)
def _find(folder: Path | None) -> tuple[Path, str]:
    if folder and (folder / Dinov2.name).is_dir():
        folder /= Dinov2.name
    elif folder and (folder / "siglip2").is_dir() and not (folder / WEIGHTS).exists():
        folder = None  # it is there for SigLIP 2 alone
    file = pretrained_weights(REPOSITORY, folder, _WAYS_OUT, revision=REVISION)
    return file, content_hash(file)


@lru_cache(maxsize=2)
def _session(file: Path, int8: bool, key: str) -> "Session":
    from seewhy.runtime.inference import Session

    def build() -> bytes:
        from seewhy.words.encoders.dinov2_graph import build_graph

        return build_graph(file, int8)

    return Session(lambda: cached_graph(key, build))


@cache
def _bicubic_weights(size: int, source_size: int) -> np.ndarray:
    """The (size, source_size) matrix that resamples one axis of the position embeddings as PyTorch does."""
    centres = (np.arange(size)[:, None] + 0.5) * source_size / size - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    x = np.abs(taps - centres)
    a = -0.75
    kernel = np.where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, (((x - 5) * x + 8) * x - 4) * a)
    weights = np.zeros((size, source_size), np.float32)
    np.add.at(weights, (np.arange(size)[:, None], taps.clip(0, source_size - 1)), kernel)
    return weights
