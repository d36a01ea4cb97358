"""SigLIP 2 on ONNX Runtime, which gives the text-image embeddings of photos, patches and phrases."""

import os
import threading
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image
from safetensors import safe_open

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
#: Pixels on each side of the square that a photo is squashed to.
SIDE = 224
#: Pixels on each side of a patch.
PATCH = 16
#: The tokens that every text is padded or cut to.
TOKENS = 64

# Patches on each side of the grid.
_GRID = SIDE // PATCH
# Raise this with any change to the graphs or their inputs, so that old cache entries are missed.
_VERSION = 3
# The advice in the error that a failed download raises.
_OFFLINE_ADVICE = (
    "it takes 1.5 GB. To work offline, put its model.safetensors and tokenizer.json in DIR/siglip2"
    " and give --weights DIR, or name their folder in SEEWHY_SIGLIP2"
)
_loading = threading.RLock()


@dataclass(frozen=True)
class Dinov2WithSiglip(Encoder):
    """The encoder of an open vocabulary: DINOv2's output, with SigLIP 2's embeddings added.

    The photo vector is DINOv2's followed by the photo's text-image embedding, which has the same length.
    `sha256` is the hash of DINOv2's weights, a plus sign, and that of SigLIP 2's.
    """

    name = "dinov2+siglip2"
    step = Dinov2.step
    vector_segments = 2 * Dinov2.vector_segments
    semantic = Dinov2.semantic

    def pinned(self) -> Self:
        return replace(self, sha256=f"{self._dinov2.pinned().sha256}+{self.siglip.sha256}")

    def __call__(self, image: ImageSource, long_side: int = LONG_SIDE) -> Described:
        """Describe a photo with both networks. Only DINOv2's grid depends on `long_side`."""
        photo = PhotoFile.of(image)
        described = self._dinov2(photo, long_side)
        embeddings = self.siglip.photo(photo)
        of_photo = embeddings[0]
        of_patches = embeddings[1:]
        if described.vector is None or len(of_photo) != len(described.vector):
            raise SeewhyError(f"an open vocabulary needs DINOv2 in its small size, and {REPOSITORY}")
        return described._replace(
            vector=np.concatenate([described.vector, of_photo]),
            text_image_embeddings=of_patches.reshape(_GRID, _GRID, -1),
        )

    @staticmethod
    def text_image_embeddings(vectors: np.ndarray) -> np.ndarray:
        """Return the text-image embeddings (n, M) that are the second half of photo `vectors` (n, 2 × M)."""
        return vectors[:, vectors.shape[1] // 2 :]

    @property
    def siglip(self) -> "Siglip":
        """The SigLIP 2 model, with its weights checked against `sha256`.

        A Dask worker that cannot see the client's folder of weights uses its own.
        """
        folder: Path | str | None = os.environ.get("SEEWHY_SIGLIP2")
        if self.weights and (self.weights / "siglip2").is_dir():
            folder = self.weights / "siglip2"
        with _loading:
            siglip = _shared_siglip(Path(folder).expanduser().absolute() if folder else None)
        if self.sha256:
            _, _, wanted = self.sha256.partition("+")
            if wanted != siglip.sha256:
                raise SeewhyError(
                    f"{siglip.weights}: these are not the SigLIP 2 weights that the model was learned with"
                    f" (SHA-256 {siglip.sha256:.12}, not {wanted:.12});"
                    " name the folder of those with --weights"
                )
        return siglip

    @property
    def _dinov2(self) -> Dinov2:
        if self.sha256 is None:
            return Dinov2(self.weights)
        dinov2_sha256, _, _ = self.sha256.partition("+")
        return Dinov2(self.weights, dinov2_sha256)


class Siglip:
    """SigLIP 2's vision and text towers, with the weights in `folder` or else from the hub.

    A tower is loaded only when a result is not in the cache. With `int8`, the matrix products are 8-bit.
    """

    def __init__(self, folder: Path | None = None, int8: bool = True) -> None:
        find = partial(pretrained_weights, REPOSITORY, folder, _OFFLINE_ADVICE, revision=REVISION)
        self.weights = find()
        self.sha256 = _remembered_hash(self.weights)
        self._tokenizer_file = find(file="tokenizer.json")
        self._int8 = int8
        self._sessions: dict[str, Session] = {}
        self._key = f"siglip2 {_VERSION} {int8=} {self.sha256}"

    def photo(self, image: ImageSource) -> np.ndarray:
        """Return the unit embeddings of a photo and then of each of its patches, (1 + patches, M).

        A file is looked up in the cache first.
        """
        photo = PhotoFile.of(image)

        def compute() -> bytes:
            picture = photo.small if isinstance(photo, PhotoFile) else open_image(photo)
            # Bilinear, as in the image processor that SigLIP 2 is published with.
            pixels = np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
            tiles = pixels.reshape(_GRID, PATCH, _GRID, PATCH * 3).swapaxes(1, 2)
            return self._run("vision", tiles.reshape(-1, PATCH * PATCH * 3))

        packed = photo.cached(f"{self._key} photo", compute) if isinstance(photo, PhotoFile) else compute()
        return _unpack(packed).reshape(1 + _GRID**2, -1)

    def text(self, text: str) -> np.ndarray:
        """Return the unit embedding of a text, (M,). Case is ignored, and so is all past 63 tokens."""
        text = text.lower().encode(errors="replace").decode()  # a shell can pass bytes that are not UTF-8
        packed = cached(f"{self._key} text {text}", lambda: self._run("text", self._token_embeddings(text)))
        return _unpack(packed)

    def _token_embeddings(self, text: str) -> np.ndarray:
        """Return a text's rows of the token table, (TOKENS, width).

        The table is half of the weights, so it stays on disk and only these rows are read.
        """
        # Load the graph before the tokenizer, so that their peaks of memory do not add up.
        self._session("text").get_inputs()
        with _loading:
            tokens = self._tokenizer.encode(text).ids
        with safe_open(self.weights, "np") as file:
            table = file.get_slice("text_model.embeddings.token_embedding.weight")
            return np.concatenate([table[token : token + 1] for token in tokens])

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer  # slow to import, and a search for a cached phrase does without

        try:
            tokenizer = Tokenizer.from_file(str(self._tokenizer_file))
        except Exception as error:  # the library raises nothing narrower
            raise SeewhyError(f"{self._tokenizer_file}: is damaged; download it again") from error
        tokenizer.enable_padding(length=TOKENS)
        tokenizer.enable_truncation(TOKENS)
        return tokenizer

    def _run(self, tower: str, rows: np.ndarray) -> bytes:
        """Run the tower "vision" or "text" on one input, and return its unit embeddings as float16 bytes."""
        (batch,) = self._session(tower).run(None, {"rows": rows[None].astype(np.float32)})
        embeddings = batch[0]
        return (embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)).astype("<f2").tobytes()

    def _session(self, tower: str) -> "Session":
        from seewhy.runtime.inference import Session  # imports ONNX Runtime, which cached results do not need

        def build() -> bytes:
            from seewhy.words.encoders.siglip_graph import build_graph  # imports onnx

            return build_graph(self.weights, tower, self._int8)

        return self._sessions.setdefault(tower, Session(partial(cached_graph, f"{self._key} {tower}", build)))


# Encoders that name the same folder share one model, and so its loaded towers.
_shared_siglip = lru_cache(maxsize=2)(Siglip)


def _remembered_hash(path: Path) -> str:
    """Return a file's SHA-256, cached by its path, size and time: 1.5 GB is too much to read each search."""
    status = path.stat()
    key = f"hash {path.resolve().as_uri()} {status.st_size} {status.st_mtime_ns}"
    return cached(key, lambda: content_hash(path).encode()).decode()


def _unpack(data: bytes) -> np.ndarray:
    return np.frombuffer(data, "<f2").astype(np.float32)
