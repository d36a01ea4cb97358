"""The encoders, which turn a photo into patch descriptors and a photo vector: DINOv2, SIFT and SigLIP 2.

Each encoder declares its properties, so no other code branches on an encoder's name.
"""

from importlib import import_module

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.pretrained import weights_folder
from seewhy.words.encoders.encoder import Described, Encoder

__all__ = ["DESCRIPTORS", "Described", "Encoder", "encoder_named"]

# Each encoder's module and class. They are imported on first use, since each needs slow libraries of its own.
_CLASSES = {
    "dinov2": ("dinov2", "Dinov2"),
    "sift": ("sift", "DenseSift"),
    "dinov2+close-up": ("close_up", "Dinov2WithCloseUp"),
    "dinov2+siglip2": ("siglip", "Dinov2WithSiglip"),
    "precomputed": ("encoder", "Precomputed"),
}
#: The encoders that the command line's `--descriptor` offers.
DESCRIPTORS = ("dinov2", "sift")


def encoder_named(name: str, sha256: str | None = None) -> Encoder:
    """Return the encoder called `name`, with the folder of weights that `using_weights` has bound.

    With `sha256`, the encoder refuses weights that have another hash.
    """
    if name not in _CLASSES:
        raise SeewhyError(f"there is no descriptor {name!r}; choose {', '.join(_CLASSES)}")
    weights = weights_folder()
    folder = None if weights is None else weights.expanduser()
    if folder and not folder.is_dir():
        raise SeewhyError(f"{weights}: is not a folder; name the one that holds model.safetensors")
    module_name, class_name = _CLASSES[name]
    encoder_class = getattr(import_module(f"{__name__}.{module_name}"), class_name)
    return encoder_class(folder, sha256)
