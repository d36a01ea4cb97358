"""Naming: SigLIP 2 says how well each phrase fits a box of a picture, or each of its patches.

Every answer is a *margin*, the log odds of `words.open.zero_shot`, whose rivals are the listed words.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import grown
from seewhy.runtime.errors import SeewhyError
from seewhy.words.encoders import encoder_named
from seewhy.words.encoders.dinov2 import Dinov2
from seewhy.words.encoders.siglip import Dinov2WithSiglip
from seewhy.words.open.patches import own_margins
from seewhy.words.open.zero_shot import ZeroShot, listed_embeddings, listed_words
from seewhy.words.tagging.where import LONG_SIDE

#: A box is cut out with this share of its width and height added on each side.
_CONTEXT = 0.1


class HeatMaps(NamedTuple):
    """A picture, with what the encoders see in each of its patches."""

    picture: Image.Image
    patches: np.ndarray  #: (rows, columns, D): DINOv2's descriptors
    margins: np.ndarray  #: (phrases, rows, columns)


class Namer:
    """Scores pictures for some `phrases`. A phrase that SigLIP 2 cannot read is refused."""

    def __init__(self, phrases: Sequence[str]) -> None:
        encoder = encoder_named(Dinov2WithSiglip.name)
        assert isinstance(encoder, Dinov2WithSiglip)
        self._encoder = encoder
        self._dinov2 = encoder_named(Dinov2.name)
        siglip = encoder.siglip
        listed = listed_words()
        self._zero_shot = ZeroShot.of(listed, listed_embeddings(siglip, listed))
        embeddings = listed_embeddings(siglip, phrases)
        for phrase, embedding in zip(phrases, embeddings, strict=True):
            if self._zero_shot.is_nonsense(siglip, phrase, embedding):
                raise SeewhyError(
                    f"the class {phrase!r} means nothing to `open`; say in words what it looks like"
                )
        self._queries = self._zero_shot.queries(embeddings)

    def name(self, picture: Image.Image, box: np.ndarray) -> np.ndarray:
        """Return each phrase's margin for a `box` (4,) of a picture, (phrases,)."""
        window = grown(box, _CONTEXT * (box[2:] - box[:2])).clip(0, np.tile(picture.size, 2))
        whole_pixels = np.concatenate([np.floor(window[:2]), np.ceil(window[2:])])
        embedding = self._encoder.siglip.photo(picture.crop(tuple(whole_pixels.tolist())))[:1]
        return self._queries @ self._zero_shot.keys(embedding)[0]

    def patches(self, picture: Image.Image, long_side: int) -> np.ndarray:
        """Return DINOv2's descriptors of a picture at `long_side` pixels, (rows, columns, D)."""
        return self._dinov2(picture, long_side).patches

    def view(self, picture: Image.Image) -> HeatMaps:
        """Describe a picture as `where` does, and give each patch the phrases' margins."""
        described = self._encoder(picture, LONG_SIDE)
        margins = [own_margins(self._zero_shot, described, query) for query in self._queries]
        return HeatMaps(picture, described.patches, np.stack(margins))
