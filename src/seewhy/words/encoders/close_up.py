"""DINOv2 with a second pass over a photo's subject, which shows the details that tell look-alikes apart."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from seewhy.media.images import ImageSource
from seewhy.words.encoders.dinov2 import Dinov2
from seewhy.words.encoders.encoder import LONG_SIDE, Described, Encoder, PhotoFile

# Raise this with any change to the close-up, so that old cache entries are missed.
_VERSION = 2
# The close-up's long side in pixels, and the most patches of it that are encoded: about a third.
_LONG_SIDE = 2 * LONG_SIDE
_CELLS = 256
# Its share of the class token.
_SHARE = 0.7


@dataclass(frozen=True)
class Dinov2WithCloseUp(Encoder):
    """DINOv2's output, with a mix of two class tokens: the photo's, and that of its close-up.

    The close-up is the photo at twice the size, less the patches that the first pass attended to least.
    It is mirrored, so that the two passes err less alike.
    """

    name = "dinov2+close-up"
    step = Dinov2.step
    vector_segments = Dinov2.vector_segments
    semantic = Dinov2.semantic

    def __call__(self, image: ImageSource, long_side: int = LONG_SIDE) -> Described:
        """Describe a photo. At another `long_side`, which is asked for its patches, it has no close-up."""
        photo = PhotoFile.of(image)
        described = self._dinov2(photo, long_side)
        if long_side != LONG_SIDE:
            return described

        def compute() -> bytes:
            source = photo.small if isinstance(photo, PhotoFile) else photo
            picture = self.scaled(source, _LONG_SIDE)
            assert described.attention is not None
            cells = subject_cells(described.attention[:, ::-1], picture.size)
            tokens, _ = self._dinov2.run_on_cells(np.asarray(picture)[:, ::-1], cells)
            return tokens[0].astype("<f4").tobytes()

        key = f"close-up {_VERSION} {self._dinov2.key}"
        packed = photo.cached(key, compute) if isinstance(photo, PhotoFile) else compute()
        assert described.vector is not None
        class_token, mean_patch = np.split(described.vector, self.vector_segments)
        mixed = (1 - _SHARE) * class_token + _SHARE * np.frombuffer(packed, "<f4")
        return described._replace(vector=np.concatenate([mixed, mean_patch]))

    def patches(self, image: ImageSource) -> np.ndarray:
        return self._dinov2.patches(image)

    @property
    def _dinov2(self) -> Dinov2:
        return Dinov2(self.weights, self.sha256)


def subject_cells(attention: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return the cells of a picture of `size` pixels that have the most `attention`, a coarser map of it."""
    columns, rows = (side // Dinov2.step for side in size)
    spread = Image.fromarray(attention.astype(np.float32)).resize((columns, rows), Image.Resampling.BILINEAR)
    return np.sort(np.argsort(-np.asarray(spread).ravel(), kind="stable")[:_CELLS])
