"""What turns a photo into numbers. Each encoder says what it gives, so nothing else branches on its name."""

from importlib import import_module

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.pretrained import weights_folder
from seewhy.words.encoders.encoder import Described, Encoder

__all__ = ["DESCRIPTORS", "Described", "Encoder", "encoder_named"]

# Imported on first use, since each brings heavy libraries of its own.
_HOMES = {
    "dinov2": "dinov2.Dinov2",
    "sift": "sift.DenseSift",
    "dinov2+siglip2": "siglip.Dinov2WithSiglip",
    "precomputed": "encoder.Precomputed",
}
#: Those that the command line offers.
DESCRIPTORS = ("dinov2", "sift")


def encoder_named(name: str, sha256: str | None = None) -> Encoder:
    """An encoder with the weights that `using_weights` has bound. `sha256` is the hash they must have."""
    if name not in _HOMES:
        raise SeewhyError(f"there is no descriptor {name!r}; choose {', '.join(_HOMES)}")
    weights = weights_folder()
    folder = None if weights is None else weights.expanduser()
    if folder and not folder.is_dir():
        raise SeewhyError(f"{weights}: is not a folder; name the one that holds model.safetensors")
    module, kind = _HOMES[name].split(".")
    return getattr(import_module(f"{__name__}.{module}"), kind)(folder, sha256)
