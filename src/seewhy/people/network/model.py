"""A trained detector's weights and settings, and how they are saved and loaded."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from seewhy.people.camera.memory import CameraMemory
from seewhy.people.detectors.base import LEAST_MIN_HEIGHT, MIN_HEIGHT
from seewhy.people.network.architecture import Architecture
from seewhy.people.network.manifest import (
    CONVENTIONS,
    check_arrays,
    check_conventions,
    describe_architecture,
    read_architecture,
    read_number,
)
from seewhy.people.network.migrations import MIGRATIONS
from seewhy.people.network.origins import TrainingSource
from seewhy.runtime.errors import BadFile
from seewhy.runtime.modelfile import ModelFormat

#: The names of the models that come with seewhy.
SHIPPED = ("fast", "accurate")

_FORMAT = ModelFormat("people", MIGRATIONS)


def model_path(model: str | os.PathLike[str]) -> Path:
    """Return a model's file. The names of the shipped models win over files: write `./fast` for a file."""
    if model in SHIPPED:
        return Path(__file__).with_name("weights") / f"{model}.seewhy"
    return Path(model)


@dataclass(frozen=True)
class PeopleModel:
    """A trained Switchable Deep Network, as plain arrays. `Network` runs it.

    The arrays are, by name:

    - `<layer>.weight` (int8), `.scale`, `.bias` and `.range` of each convolution;
    - `<part>.W`, `.b`, `.c`, `.U`, `.d`, `.switch_bias` and `.temperature` of each switchable layer;
    - if it refines, `.weight` and `.bias` of `moves`, `<part>.moves` and `<part>.covered`;
    - `calibration`, a slope and an offset for the proposer's share and for each part's;
    - `<part>.averages` and, from format 2 on, `.average_masks` and `.classes`: the mean window of each
      component, its mean mask, and each class's share of its windows;
    - `scene` or `camera/...`, if the model has learned a camera.
    """

    architecture: Architecture
    arrays: Mapping[str, np.ndarray]
    #: The least score that is reported by default.
    threshold: float = 0.5
    #: A box with a lower logit from the proposer does not reach the second stage.
    floor: float = -1.0
    #: How it was trained: the settings, the seed, the data and the held-out figures.
    training: Mapping[str, Any] = field(default_factory=dict)
    #: The size of the smallest boxes that are looked for by default, in pixels.
    min_height: float = MIN_HEIGHT
    #: What it was trained from: weights, teachers and pictures.
    origins: tuple[TrainingSource, ...] = ()

    @cached_property
    def camera(self) -> CameraMemory | None:
        """The false alarms that the model has learned of one fixed camera, if any."""
        return CameraMemory.of(self.arrays)

    def with_memory(self, memory: CameraMemory) -> "PeopleModel":
        """Return the model with this memory of a camera in place of its own."""
        return replace(self, arrays={**self.arrays, **memory.arrays})

    def without_memory(self) -> "PeopleModel":
        """Return the model without the arrays of its `camera`."""
        remembered = {} if self.camera is None else self.camera.arrays
        arrays = {name: array for name, array in self.arrays.items() if name not in remembered}
        return replace(self, arrays=arrays)

    def save(self, path: Path) -> None:
        """Write the model as one file of the newest format."""
        manifest = {
            **describe_architecture(self.architecture),
            "conventions": CONVENTIONS,
            "threshold": self.threshold,
            "floor": self.floor,
            "min height": self.min_height,
            "trained from": [origin._asdict() for origin in self.origins],
            "training": self.training,
        }
        _FORMAT.file(manifest, self.arrays).save(path)

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> "PeopleModel":
        """Read a shipped model by its name, or a file of any format. Raises `BadFile` for a damaged one."""
        path = model_path(model)
        if not path.exists():
            raise BadFile(path, f"no such model; name a model file, or one of {', '.join(SHIPPED)}")
        stored = _FORMAT.load(path)
        manifest = stored.manifest
        try:
            check_conventions(manifest["conventions"])
            threshold = read_number(manifest, "threshold", 0, 1)
            floor = read_number(manifest, "floor", -20, 20)
            min_height = read_number(manifest, "min height", LEAST_MIN_HEIGHT, sys.float_info.max)
            origins = tuple(_read_origin(entry) for entry in manifest["trained from"])
            shape = read_architecture(manifest)
            training = dict(manifest["training"])
            check_arrays(shape, stored.arrays)
            CameraMemory.of(stored.arrays)  # which checks the camera's arrays
        except KeyError as error:
            raise BadFile(path, f"is a damaged model: it lacks {error}; copy or train it again") from error
        except (AttributeError, TypeError, ValueError) as error:
            raise BadFile(path, f"is a damaged model: {error}; copy or train it again") from error
        return cls(shape, stored.arrays, threshold, floor, training, min_height, origins)


def _read_origin(entry: Mapping[str, Any]) -> TrainingSource:
    return TrainingSource(str(entry["name"]), str(entry["terms"]), bool(entry["non_commercial"]))
