"""SigLIP 2 on ONNX Runtime: photos and phrases as vectors of one space, which we call their meanings."""

import os
import threading
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image

from seewhy.media.images import ImageSource, open_image
from seewhy.runtime.cache import cached, cached_graph, content_hash
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.pretrained import pretrained_weights
from seewhy.words.encoders.dinov2 import Dinov2
from seewhy.words.encoders.encoder import LONG_SIDE, Described, Encoder, PhotoFile

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from seewhy.runtime.inference import Session

REPOSITORY = "google/siglip2-base-patch16-224"
REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
SIDE = 224
PATCH = 16
TOKENS = 64

_VERSION = 3  # raise it with any change to the graphs or their inputs, so that old cache entries are missed
_WAYS_OUT = (
    "it takes 1.5 GB. To work offline, put its model.safetensors and tokenizer.json in DIR/siglip2"
    " and give --weights DIR, or name their folder in SEEWHY_SIGLIP2"
)
_loading = threading.RLock()


@dataclass(frozen=True)
class Dinov2WithSiglip(Encoder):
    """DINOv2's patches. A photo's vector is DINOv2's, and then SigLIP 2's meaning, which is as long.

    Its `sha256` is DINOv2's, a plus sign, and SigLIP 2's.
    """

    name = "dinov2+siglip2"
    step = Dinov2.step
    vector_parts = 2 * Dinov2.vector_parts
    semantic = Dinov2.semantic

    def pinned(self) -> Self:
        return replace(self, sha256=f"{self._dinov2.pinned().sha256}+{self.siglip.sha256}")

    def __call__(self, image: ImageSource, long_side: int = LONG_SIDE) -> Described:
        photo = PhotoFile.of(image)
        described = self._dinov2(photo, long_side)
        text_image_embeddings = self.siglip.photo(photo)
        if described.vector is None or text_image_embeddings.shape[1] != len(described.vector):
            raise SeewhyError(f"an open vocabulary needs DINOv2 in its small size, and {REPOSITORY}")
        patches = text_image_embeddings[1:].reshape(SIDE // PATCH, SIDE // PATCH, -1)
        return described._replace(
            vector=np.concatenate([described.vector, text_image_embeddings[0]]), text_image_embeddings=patches
        )

    @staticmethod
    def text_image_embeddings(vectors: np.ndarray) -> np.ndarray:
        """SigLIP 2's half of `vectors` (n, 2 × M)."""
        return vectors[:, vectors.shape[1] // 2 :]

    @property
    def siglip(self) -> "Siglip":
        """A Dask worker that cannot see the client's folder looks for its own."""
        inside = self.weights and self.weights / "siglip2"
        folder = inside if inside and inside.is_dir() else os.environ.get("SEEWHY_SIGLIP2")
        with _loading:
            siglip = _load(Path(folder).expanduser().absolute() if folder else None)
        if self.sha256 and (wanted := self.sha256.partition("+")[2]) != siglip.sha256:
            raise SeewhyError(
                f"{siglip.weights}: these are not the SigLIP 2 weights that the model was learned with"
                f" (SHA-256 {siglip.sha256:.12}, not {wanted:.12}); name the folder of those with --weights"
            )
        return siglip

    @property
    def _dinov2(self) -> Dinov2:
        return Dinov2(self.weights, self.sha256 and self.sha256.partition("+")[0])


class Siglip:
    """Both towers, from `folder` or the hub. Each is loaded only when something is not in the cache."""

    def __init__(self, folder: Path | None = None, int8: bool = True) -> None:
        file = partial(pretrained_weights, REPOSITORY, folder, _WAYS_OUT, revision=REVISION)
        self.weights = file()
        self._tokenizer_file = file(file="tokenizer.json")
        self._int8 = int8
        self._sessions: dict[str, Session] = {}
        status = self.weights.stat()  # the weights are too large to read for every search
        known_as = f"hash {self.weights.resolve().as_uri()} {status.st_size} {status.st_mtime_ns}"
        self.sha256 = cached(known_as, lambda: content_hash(self.weights).encode()).decode()
        self._key = f"siglip2 {_VERSION} {int8=} {self.sha256}"

    def photo(self, image: ImageSource) -> np.ndarray:
        """The photo's meaning and then each patch's, (1 + patches, M). A file is looked up in the cache."""
        photo = PhotoFile.of(image)
        count = 1 + (SIDE // PATCH) ** 2

        def compute() -> bytes:
            picture = photo.small if isinstance(photo, PhotoFile) else open_image(photo)
            pixels = np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR))  # as its processor
            tiles = pixels.reshape(SIDE // PATCH, PATCH, SIDE // PATCH, PATCH * 3).swapaxes(1, 2)
            return self._run("vision", tiles.reshape(-1, PATCH * PATCH * 3))

        data = (
            cached(f"{self._key} photo {photo.content}", compute)
            if isinstance(photo, PhotoFile)
            else compute()
        )
        return _unpack(data).reshape(count, -1)

    def text(self, text: str) -> np.ndarray:
        """(M,) of unit length. The model reads lower case, and the first 63 tokens."""
        text = text.lower().encode(errors="replace").decode()  # a shell passes any bytes
        return _unpack(cached(f"{self._key} text {text}", lambda: self._run("text", self._embedded(text))))

    def _embedded(self, text: str) -> np.ndarray:
        """The table of tokens is half of the weights, so only the rows that a text needs are read."""
        from safetensors import safe_open

        self._session("text").get_inputs()  # loading a graph takes memory for a moment, so it comes first
        with _loading:
            tokens = self._tokenizer.encode(text).ids
        with safe_open(self.weights, "np") as file:
            table = file.get_slice("text_model.embeddings.token_embedding.weight")
            return np.concatenate([table[token : token + 1] for token in tokens])

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        try:
            tokenizer = Tokenizer.from_file(str(self._tokenizer_file))
        except Exception as error:  # the library raises nothing narrower
            raise SeewhyError(f"{self._tokenizer_file}: is damaged; download it again") from error
        tokenizer.enable_padding(length=TOKENS)
        tokenizer.enable_truncation(TOKENS)
        return tokenizer

    def _run(self, tower: str, rows: np.ndarray) -> bytes:
        vectors = self._session(tower).run(None, {"rows": rows[None].astype(np.float32)})[0][0]
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("<f2").tobytes()

    def _session(self, tower: str) -> "Session":
        from seewhy.runtime.inference import Session

        def build() -> bytes:
            from seewhy.words.encoders.siglip_graph import build_graph

            return build_graph(self.weights, tower, self._int8)

        return self._sessions.setdefault(tower, Session(partial(cached_graph, f"{self._key} {tower}", build)))


_load = lru_cache(maxsize=2)(Siglip)


def _unpack(data: bytes) -> np.ndarray:
    return np.frombuffer(data, "<f2").astype(np.float32)
