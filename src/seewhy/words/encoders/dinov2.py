"""The DINOv2 encoder, which runs on ONNX Runtime."""

import os
import threading
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from seewhy.runtime.cache import cached_graph, content_hash
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.pretrained import WEIGHTS, pretrained_weights
from seewhy.words.encoders.encoder import Described, Encoder

if TYPE_CHECKING:
    from seewhy.runtime.inference import Session

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"

# Raise this with any change to the graph, so that old cache entries are missed.
_GRAPH_VERSION = 3
# The advice in the error that a failed download raises.
_OFFLINE_ADVICE = (
    "name a folder that holds its model.safetensors with --weights or SEEWHY_DINOV2, "
    "or learn with --descriptor sift, which needs no download"
)
_loading = threading.Lock()


class _WeightsFile(NamedTuple):
    path: Path
    sha256: str


@dataclass(frozen=True)
class Dinov2(Encoder):
    """DINOv2-small. The photo vector is the class token followed by the mean patch.

    The network is loaded only when a photo is not in the cache. With `int8`, its matrix products are 8-bit.
    """

    int8: bool = True

    name = "dinov2"
    step = 14
    vector_segments = 2
    semantic = True
    for_tagging = "dinov2+close-up"

    @property
    def key(self) -> str:
        return f"dinov2 {_GRAPH_VERSION} int8={self.int8} {self._weights_file().sha256}"

    def pinned(self) -> Self:
        return replace(self, sha256=self._weights_file().sha256)

    def run(self, pixels: np.ndarray) -> Described:
        """Run the network on uint8 RGB pixels whose sides are multiples of 14."""
        rows = pixels.shape[0] // self.step
        columns = pixels.shape[1] // self.step
        tokens, attention = self.run_on_cells(pixels, np.arange(rows * columns))
        class_token = tokens[0]
        patch_tokens = tokens[1:]
        return Described(
            patches=patch_tokens.reshape(rows, columns, -1),
            vector=np.concatenate([class_token, patch_tokens.mean(axis=0)]),
            attention=attention[1:].reshape(rows, columns),
        )

    def run_on_cells(self, pixels: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Run the network on N `cells` of the pixels' grid, which are numbered row by row, and on no others.

        Returns the tokens (1 + N, D), with the class token first, and its attention (1 + N,) to each.
        """
        file = self._weights_file().path
        key = self.key
        with _loading:
            session = _session(file, self.int8, key)
        rows = pixels.shape[0] // self.step
        columns = pixels.shape[1] // self.step
        *_, column_weights_input = session.get_inputs()
        trained_side = column_weights_input.shape[1]  # of the grid of the trained position embeddings
        tiles = pixels.reshape(rows, self.step, columns, self.step * 3).swapaxes(1, 2)
        inputs = {
            "tiles": tiles.reshape(1, rows * columns, -1)[:, cells].astype(np.float32, order="C"),
            "cells": cells,
            "row_weights": _bicubic_weights(rows, trained_side),
            "column_weights": _bicubic_weights(columns, trained_side),
        }
        (tokens,), attention = session.run(None, inputs)
        return tokens, attention.mean(axis=0)

    def _weights_file(self) -> _WeightsFile:
        """Find and check the weights. A Dask worker that cannot see the client's folder uses its own."""
        folder = self.weights if self.weights and self.weights.is_dir() else os.environ.get("SEEWHY_DINOV2")
        with _loading:
            file = _find_weights(Path(folder).expanduser().absolute() if folder else None)
        if self.sha256 not in (None, file.sha256):
            raise SeewhyError(
                f"{file.path}: these are not the DINOv2 weights that the model was learned with (SHA-256"
                f" {file.sha256:.12}, not {self.sha256:.12}); name the folder of those with --weights"
            )
        return file


@lru_cache(maxsize=2)
def _find_weights(folder: Path | None) -> _WeightsFile:
    """Return the weights in `folder` or its `dinov2/`. Without a folder they come from the hub."""
    if folder and (folder / Dinov2.name).is_dir():
        folder /= Dinov2.name
    elif folder and (folder / "siglip2").is_dir() and not (folder / WEIGHTS).exists():
        folder = None  # the user named it for SigLIP 2 alone
    path = pretrained_weights(REPOSITORY, folder, _OFFLINE_ADVICE, revision=REVISION)
    return _WeightsFile(path, content_hash(path))


@lru_cache(maxsize=2)
def _session(file: Path, int8: bool, key: str) -> "Session":
    """Return the session of the graph that is cached under `key`, which is built from `file` if need be."""
    from seewhy.runtime.inference import Session  # imports ONNX Runtime, which cached photos do not need

    def build() -> bytes:
        from seewhy.words.encoders.dinov2_graph import build_graph  # imports onnx

        return build_graph(file, int8)

    return Session(lambda: cached_graph(key, build))


@cache
def _bicubic_weights(size: int, source_size: int) -> np.ndarray:
    """Return the (size, source_size) matrix that resamples one axis of the position embeddings.

    It equals PyTorch's bicubic interpolation, which is Keys' kernel with a = -0.75.
    """
    centres = (np.arange(size)[:, None] + 0.5) * source_size / size - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    x = np.abs(taps - centres)
    a = -0.75
    kernel = np.where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, (((x - 5) * x + 8) * x - 4) * a)
    weights = np.zeros((size, source_size), np.float32)
    np.add.at(weights, (np.arange(size)[:, None], taps.clip(0, source_size - 1)), kernel)
    return weights
