"""Naming a box: SigLIP 2 says how well each phrase fits the part of the picture that the box holds."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from seewhy.words.encoders import encoder_named
from seewhy.words.encoders.siglip import Dinov2WithSiglip
from seewhy.words.open.zero_shot import ZeroShot, listed_embeddings, listed_words

#: A box is cut out with this share of its width and height added on each side.
_MARGIN = 0.1


class Namer:
    """Scores boxes for some `phrases`, against the listed words of the open vocabulary as rivals."""

    def __init__(self, phrases: Sequence[str]) -> None:
        encoder = encoder_named(Dinov2WithSiglip.name)
        assert isinstance(encoder, Dinov2WithSiglip)
        self._siglip = encoder.siglip
        listed = listed_words()
        self._zero_shot = ZeroShot.of(listed, listed_embeddings(self._siglip, listed))
        self._queries = self._zero_shot.queries(listed_embeddings(self._siglip, phrases))

    def margins(self, picture: Image.Image, box: np.ndarray) -> np.ndarray:
        """Return the log odds that a `box` (4,) of a picture shows each phrase, (phrases,)."""
        margin = _MARGIN * (box[2:] - box[:2])
        grown = np.concatenate([np.floor(box[:2] - margin), np.ceil(box[2:] + margin)])
        crop = picture.crop(grown.clip(0, np.tile(picture.size, 2)).tolist())
        embedding = self._siglip.photo(crop)[:1]
        return self._queries @ self._zero_shot.keys(embedding)[0]
