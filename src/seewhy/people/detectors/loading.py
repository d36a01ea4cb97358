"""The detector that `-m` names."""

import os
from collections.abc import Sequence
from pathlib import Path

from seewhy.people.detectors.base import Detector
from seewhy.people.detectors.detr import Detr
from seewhy.people.detectors.motion import Motion
from seewhy.people.detectors.onnx_file import OnnxFile
from seewhy.people.network.model import PeopleModel, model_path
from seewhy.people.network.running import Network
from seewhy.runtime.errors import SeewhyError

DETR = "detr"
MOTION = "motion"
#: The detector of any phrase. It lies above this package, and `naming.loading` loads it.
OPEN = "open"
#: The detector of people where none is named.
DEFAULT = "fast"


def load_detector(model: str | os.PathLike[str] | None, classes: Sequence[str] = ()) -> Detector:
    """Load a detector by its name, or from a model file or an ONNX file, to find `classes` or its own."""
    if model is None:
        model = DEFAULT
    if model == DETR:
        return Detr(classes)
    if model == MOTION:
        return Motion(classes)
    if Path(model).suffix.lower() == ".onnx":
        return OnnxFile(Path(model), classes)
    return Network(PeopleModel.load(model), classes)


def own_network(detector: Detector) -> Network:
    """The same detector, if it is one of seewhy's own. Any other is refused."""
    if not isinstance(detector, Network):
        raise SeewhyError("only seewhy's own models can do this; use fast, accurate or one that you trained")
    return detector


def model_files(model: str | os.PathLike[str] | None) -> list[Path]:
    """The files that a model is read from. A run must not overwrite them, nor resume if they have changed."""
    return [] if model in (DETR, MOTION, OPEN) else [model_path(model or DEFAULT)]
