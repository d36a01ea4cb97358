"""The base class of the encoders: it resizes a photo to a grid, describes it, and caches the result."""

import math
import os
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from PIL import Image

from seewhy.media.images import ImageSource, open_image, open_reduced
from seewhy.runtime.cache import cached, content_hash
from seewhy.runtime.errors import BadFile, SeewhyError

#: Pixels on the long side at which a photo is described by default.
LONG_SIDE = 224

# The version of the sizing and packing here. Raise it when they change, so that old cache entries are missed.
_VERSION = 2
# A patch is foreground if its attention is above this share of the photo's high attention.
_FIGURE_SHARE = 0.35
# The quantile that counts as a photo's high attention.
_HIGH_ATTENTION = 0.97
# A cache entry begins with the grid's rows, columns and depth, and the lengths of attention and photo vector.
_HEADER = struct.Struct("<5I")


class Described(NamedTuple):
    """An encoder's output for one photo. The grid of patches covers the upright photo evenly."""

    #: (rows, columns, D): the patch descriptors.
    patches: np.ndarray
    #: (vector_segments × D,): the photo vector, if the encoder has one.
    vector: np.ndarray | None = None
    #: (rows, columns): the class token's attention to each patch.
    attention: np.ndarray | None = None
    #: (side, side, M): SigLIP 2's embedding of each patch of its own grid.
    text_image_embeddings: np.ndarray | None = None

    @property
    def figure(self) -> np.ndarray:
        """The figure-ground mask, (rows × columns,): True for the patches that show the photo's subject.

        For an encoder without attention, every patch counts as figure.
        """
        if self.attention is None:
            return np.ones(math.prod(self.patches.shape[:-1]), bool)
        return self.attention.ravel() > _FIGURE_SHARE * np.quantile(self.attention, _HIGH_ATTENTION)


class PhotoFile(os.PathLike[str]):
    """The path of a photo that is hashed and decoded only once, however many networks read it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        # These are not `cached_property`, which before Python 3.12 makes all threads wait for each other.
        self._path = Path(path)
        self._first_seen = self._size_and_time()
        self._content: str | None = None
        self._small: Image.Image | None = None

    @classmethod
    def of(cls, image: ImageSource) -> ImageSource:
        """Wrap a path in a `PhotoFile`. Pictures, arrays and `PhotoFile`s are returned as they are."""
        if isinstance(image, str | os.PathLike) and not isinstance(image, cls):
            return cls(image)
        return image

    def __fspath__(self) -> str:
        return str(self._path)

    @property
    def content(self) -> str:
        """The SHA-256 of the file, in hexadecimal."""
        if self._content is None:
            self._content = content_hash(self._path)
        return self._content

    @property
    def small(self) -> Image.Image:
        """The photo at a reduced size that is still large enough to be described at `LONG_SIDE`."""
        if self._small is None:
            self._small = open_reduced(self._path, 2 * LONG_SIDE, LONG_SIDE)
        return self._small

    def cached(self, key: str, compute: Callable[[], bytes]) -> bytes:
        """Return the bytes stored for `key` and this content, or `compute` and store them.

        A file that changes meanwhile is refused, or its result would be stored for what it held before.
        """

        def compute_and_check() -> bytes:
            result = compute()
            if self._size_and_time() != self._first_seen:
                raise BadFile(self._path, "changed while it was being read; try again")
            return result

        return cached(f"{key} {self.content}", compute_and_check)

    def _size_and_time(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:  # reading the file names the cause
            return None
        return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Encoder:
    """Describes photos. A subclass gives `name`, `step`, `key` and `run`.

    An encoder holds no network, so it is cheap to make and to send to a Dask worker.
    `weights` is a folder that the user named. With a `sha256`, weights of another hash are refused.
    """

    weights: Path | None = None
    sha256: str | None = None

    name: ClassVar[str]
    #: Pixels between neighbouring patches.
    step: ClassVar[int]
    #: How many segments of D numbers the photo vector has. The first tells subjects apart best.
    vector_segments: ClassVar[int] = 0
    #: Whether the patches of one object are nearly alike, and only a descriptor's direction matters.
    semantic: ClassVar[bool] = False
    #: The smallest float type that holds a descriptor well enough.
    precision: ClassVar[type] = np.float16
    #: False if the encoder takes arrays of descriptors in place of pictures.
    takes_pictures: ClassVar[bool] = True
    #: The name of an encoder with the same weights and patches, whose photo vector is better for tags.
    for_tagging: ClassVar[str | None] = None

    @property
    def key(self) -> str:
        """The encoder's share of a cache key. It names everything but the pixels that a result depends on."""
        raise NotImplementedError

    def run(self, pixels: np.ndarray) -> Described:
        """Describe uint8 RGB pixels of shape (rows × step, columns × step, 3)."""
        raise NotImplementedError

    def pinned(self) -> Self:
        """Return this encoder with `sha256` set to the hash of the weights that it finds, if it has any."""
        return self

    def __call__(self, image: ImageSource, long_side: int = LONG_SIDE) -> Described:
        """Describe a photo, scaled to about `long_side` pixels. A file is looked up in the cache first."""
        photo = PhotoFile.of(image)

        def compute() -> bytes:
            source = photo.small if isinstance(photo, PhotoFile) and long_side <= LONG_SIDE else photo
            return _pack(self.run(np.asarray(self.scaled(source, long_side))))

        if isinstance(photo, PhotoFile):
            return _unpack(photo.cached(f"{_VERSION} {self.key} {long_side}", compute))
        return _unpack(compute())

    def scaled(self, image: ImageSource, long_side: int) -> Image.Image:
        """Return a photo at about `long_side` pixels, with sides that are multiples of `step`."""
        picture = open_image(image, max_side=2 * long_side)
        return picture.resize(grid_size(picture.size, long_side, self.step), Image.Resampling.BICUBIC)

    def patches(self, image: ImageSource) -> np.ndarray:
        """Return a photo's patch descriptors alone, (rows, columns, D), which may take less time."""
        return self(image).patches


class Precomputed(Encoder):
    """Takes the user's own descriptors, (n, D) or (rows, columns, D), in place of a photo."""

    name = "precomputed"
    precision = np.float32
    takes_pictures = False

    def __call__(self, image: Any, long_side: int = LONG_SIDE) -> Described:
        """Check a dense or sparse array of descriptors, and return it as float32 patches."""
        if isinstance(image, str | os.PathLike | Image.Image):
            raise SeewhyError("the model takes precomputed descriptors, not photos; pass arrays from Python")
        patches = np.asarray(image.toarray() if hasattr(image, "toarray") else image)
        if patches.dtype.kind not in "biuf" or patches.ndim not in (2, 3) or not np.isfinite(patches).all():
            raise SeewhyError("precomputed descriptors must be finite arrays, (n, D) or (rows, columns, D)")
        return Described(patches.astype(np.float32, copy=False))


def grid_size(size: tuple[int, int], long_side: int, step: int) -> tuple[int, int]:
    """Return the width and height, in multiples of `step` pixels, at which a picture of `size` is described.

    A panorama past 2:1 keeps the area of a 2:1 picture, so that it does not thin to a line. It is at most
    four times `long_side` long.
    """
    stretch = math.sqrt(max(size) / min(size) / 2)
    scale = long_side * min(max(stretch, 1), 4) / max(size)
    width, height = (step * max(1, round(side * scale / step)) for side in size)
    return width, height


def _pack(described: Described) -> bytes:
    """Return a cache entry, in which each patch is int8 times a scale of its own.

    A result that is not cached is packed and unpacked too, so that it equals a cached one.
    """
    patches = described.patches
    vector = np.empty(0) if described.vector is None else described.vector.ravel()
    attention = np.empty(0) if described.attention is None else described.attention.ravel()
    scales = np.abs(patches).max(axis=2, keepdims=True) / 127
    levels = np.rint(patches / np.maximum(scales, 1e-30)).astype(np.int8)
    floats = np.concatenate([scales.ravel(), attention, vector]).astype("<f4")
    return _HEADER.pack(*patches.shape, len(attention), len(vector)) + floats.tobytes() + levels.tobytes()


def _unpack(data: bytes) -> Described:
    rows, columns, depth, attention_length, vector_length = _HEADER.unpack_from(data)
    patch_count = rows * columns
    floats = np.frombuffer(data, "<f4", patch_count + attention_length + vector_length, _HEADER.size)
    levels = np.frombuffer(data, np.int8, offset=_HEADER.size + floats.nbytes).reshape(rows, columns, depth)
    scales, attention, vector = np.split(floats, [patch_count, patch_count + attention_length])
    return Described(
        patches=levels * scales.reshape(rows, columns, 1),
        vector=vector.copy() if vector_length else None,
        attention=attention.reshape(rows, columns) if attention_length else None,
    )
