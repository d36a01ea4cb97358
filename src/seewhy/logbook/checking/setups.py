"""Telling one detector from another, since a check holds only for the one that it was made with."""

import hashlib
import os

from seewhy.people.detectors.loading import model_files
from seewhy.people.footage.pipeline import DetectionSettings
from seewhy.runtime.cache import content_hash


def model_key(model: str | os.PathLike[str] | None) -> str:
    """A text that stands for the model that `-m` names: the hash of its file, or else its name."""
    return " ".join(map(content_hash, model_files(model))) or str(model)


def detector_key(model: str | bytes, settings: DetectionSettings) -> str:
    """A hash of a model, given by its `model_key` or as its file, and of the settings that change counts."""
    digest = hashlib.sha256(model.encode() if isinstance(model, str) else model)
    digest.update(
        repr([float(each) for each in (settings.min_score, settings.min_height, settings.looks)]).encode()
    )
    return digest.hexdigest()[:16]
