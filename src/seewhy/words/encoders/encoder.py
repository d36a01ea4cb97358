"""From a photo to its descriptors: choose the grid, compute, pack, cache."""

import math
import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from PIL import Image

from seewhy.media.images import ImageSource, open_image, open_reduced
from seewhy.runtime.cache import cached, content_hash
from seewhy.runtime.errors import SeewhyError

LONG_SIDE = 224

_VERSION = 2  # of the sizing and packing here: raise it when they change, so that old entries are missed
_FIGURE = 0.35  # of the attention that the subject's most telling patches get
_SHAPE = struct.Struct("<5I")


class Described(NamedTuple):
    """What an encoder gives for a photo. The grid covers the upright photo evenly."""

    patches: np.ndarray  # (rows, columns, D)
    vector: np.ndarray | None = None  # (vector_parts × D,) of the whole photo
    attention: np.ndarray | None = None  # (rows, columns): how much each patch went into that vector
    text_image_embeddings: np.ndarray | None = (
        None  # (side, side, M): SigLIP 2's vector of each of its own patches
    )

    @property
    def figure(self) -> np.ndarray:
        """Which patches, flattened, show the subject and not its ground. Without attention, all do."""
        if self.attention is None:
            return np.ones(math.prod(self.patches.shape[:-1]), bool)
        return self.attention.ravel() > _FIGURE * np.quantile(self.attention, 0.97)


class PhotoFile(os.PathLike[str]):
    """A photo that is hashed and decoded once, however many networks look at it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        # Not `cached_property`, which before Python 3.12 makes all threads wait for each other.
        self._path = Path(path)
        self._content: str | None = None
        self._small: Image.Image | None = None

    @classmethod
    def of(cls, image: ImageSource) -> ImageSource:
        return cls(image) if isinstance(image, str | os.PathLike) and not isinstance(image, cls) else image

    def __fspath__(self) -> str:
        return str(self._path)

    @property
    def content(self) -> str:
        self._content = self._content or content_hash(self._path)
        return self._content

    @property
    def small(self) -> Image.Image:
        """Large enough to be described at `LONG_SIDE`."""
        self._small = self._small or open_reduced(self._path, 2 * LONG_SIDE, LONG_SIDE)
        return self._small


@dataclass(frozen=True)
class Encoder:
    """Describes photos. It holds no network, so it is cheap to make and to send to a Dask worker.

    `weights` is a folder that the user named. With a `sha256`, any other weights are refused.
    """

    weights: Path | None = None
    sha256: str | None = None

    name: ClassVar[str]
    #: Pixels between neighbours on the grid.
    step: ClassVar[int]
    #: Of how many parts the photo's vector is made. The first is the best at telling subjects apart.
    vector_parts: ClassVar[int] = 0
    #: Whether the patches of one thing are nearly alike, and only a patch's direction has a meaning.
    semantic: ClassVar[bool] = False
    #: A type that holds a patch's numbers well enough.
    precision: ClassVar[type] = np.float16
    takes_pictures: ClassVar[bool] = True

    @property
    def key(self) -> str:
        """Names everything but the pixels that the result depends on."""
        raise NotImplementedError

    def run(self, pixels: np.ndarray) -> Described:
        """Describe (rows × step, columns × step, 3) uint8 pixels."""
        raise NotImplementedError

    def pinned(self) -> Self:
        """This encoder with the `sha256` of the weights that it finds, if it has weights."""
        return self

    def __call__(self, image: ImageSource, long_side: int = LONG_SIDE) -> Described:
        """Describe a photo, scaled to about `long_side` pixels. A file is looked up in the cache first."""
        photo = PhotoFile.of(image)

        def compute() -> bytes:
            source = photo.small if isinstance(photo, PhotoFile) and long_side <= LONG_SIDE else photo
            picture = open_image(source, max_side=2 * long_side)
            size = grid_size(picture.size, long_side, self.step)
            return _pack(self.run(np.asarray(picture.resize(size, Image.Resampling.BICUBIC))))

        if isinstance(photo, PhotoFile):
            return _unpack(cached(f"{_VERSION} {self.key} {long_side} {photo.content}", compute))
        return _unpack(compute())


class Precomputed(Encoder):
    """The user's own descriptors take the place of a photo: (n, D) or (rows, columns, D)."""

    name = "precomputed"
    precision = np.float32
    takes_pictures = False

    def __call__(self, image: Any, long_side: int = LONG_SIDE) -> Described:
        if isinstance(image, str | os.PathLike | Image.Image):
            raise SeewhyError("the model takes precomputed descriptors, not photos; pass arrays from Python")
        patches = np.asarray(image.toarray() if hasattr(image, "toarray") else image)
        if patches.dtype.kind not in "biuf" or patches.ndim not in (2, 3) or not np.isfinite(patches).all():
            raise SeewhyError("precomputed descriptors must be finite arrays, (n, D) or (rows, columns, D)")
        return Described(patches.astype(np.float32, copy=False))


def grid_size(size: tuple[int, int], long_side: int, step: int) -> tuple[int, int]:
    """The width and height, in multiples of `step`, at which a picture of `size` is described.

    Past 2:1 a panorama keeps the area of a 2:1 picture, so that it does not thin to a line.
    """
    stretch = math.sqrt(max(size) / min(size) / 2)
    scale = long_side * min(max(stretch, 1), 4) / max(size)
    width, height = (step * max(1, round(side * scale / step)) for side in size)
    return width, height


def _pack(described: Described) -> bytes:
    """Each patch as int8 times a scale of its own. Fresh results pass here too, to equal cached ones."""
    patches = described.patches
    vector, attention = (np.empty(0) if part is None else part.ravel() for part in described[1:3])
    scales = np.abs(patches).max(axis=2, keepdims=True) / 127
    levels = np.rint(patches / np.maximum(scales, 1e-30)).astype(np.int8)
    floats = np.concatenate([scales.ravel(), attention, vector]).astype("<f4")
    return _SHAPE.pack(*patches.shape, len(attention), len(vector)) + floats.tobytes() + levels.tobytes()


def _unpack(data: bytes) -> Described:
    rows, columns, depth, attended, length = _SHAPE.unpack_from(data)
    floats = np.frombuffer(data, "<f4", rows * columns + attended + length, _SHAPE.size)
    levels = np.frombuffer(data, np.int8, offset=_SHAPE.size + floats.nbytes).reshape(rows, columns, depth)
    scales, attention, vector = np.split(floats, [rows * columns, rows * columns + attended])
    return Described(
        levels * scales.reshape(rows, columns, 1),
        vector.copy() if length else None,
        attention.reshape(rows, columns) if attended else None,
    )
