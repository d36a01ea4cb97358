"""A model's gallery: the average window of each component of its switchable layers, which `explain` shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.geometry import iou
from seewhy.people.detectors.base import MIN_HEIGHT
from seewhy.people.network.architecture import Architecture, Part
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.network.windows import cut_windows
from seewhy.people.training.calibration import LOWEST_FLOOR
from seewhy.people.training.examples import Example
from seewhy.runtime.progress import progress

#: A gallery averages over at most this many pictures.
GALLERY_PICTURES = 600
#: Each picture gives at most this many windows.
_WINDOWS_A_PICTURE = 5
#: The network is run on at most this many windows at once.
_BATCH_SIZE = 64


class _ComponentAverages:
    """Running averages for one part, in which each window is weighted by how much it chose each component."""

    def __init__(self, architecture: Architecture, part: Part) -> None:
        self._architecture = architecture
        self._part = part
        self._sums: dict[str, np.ndarray] = {}  # each has a first axis of components

    def add(self, windows: np.ndarray, labels: np.ndarray, activations: dict[str, np.ndarray]) -> None:
        """Add windows (n, height, width, 3) with their one-hot labels (n, classes) and their activations."""
        part = self._part
        weights = activations[f"{part.name}.switch"] ** 2 + 1e-9  # (n, components)
        self._add("weights", weights.sum(0))
        self._add("classes", weights.T @ labels)
        self._add("averages", np.tensordot(weights.T, windows, 1))
        if self._architecture.mask_steps:
            grid = (*part.grid, self._architecture.channels)
            masks = activations[f"{part.name}.mask"].reshape(*weights.shape, *grid)
            self._add("average_masks", np.einsum("nk,nkrc->krc", weights, masks.mean(4)))

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the averages under their names in a model file."""
        name = self._part.name
        arrays: dict[str, np.ndarray] = {
            f"{name}.classes": self._mean("classes").astype(np.float32),
            f"{name}.averages": self._mean("averages").round().astype(np.uint8),
        }
        if self._architecture.mask_steps:
            arrays[f"{name}.average_masks"] = self._mean("average_masks").astype(np.float32)
        return arrays

    def _add(self, field: str, value: np.ndarray) -> None:
        self._sums[field] = self._sums.get(field, 0) + value

    def _mean(self, field: str) -> np.ndarray:
        return (self._sums[field].T / self._sums["weights"]).T


def with_gallery(
    model: PeopleModel,
    examples: Sequence[Example],
    min_height: float = MIN_HEIGHT,
    most: int = GALLERY_PICTURES,
) -> PeopleModel:
    """Return the model with a gallery made from at most `most` of the examples.

    For each part and component, over the windows for which the switch chose it, `averages` is the mean
    window, `average_masks` the mean mask by cell, and `classes` each class's share. The rest are clutter.
    """
    architecture = model.architecture
    if not architecture.parts:
        return model
    network = Network(replace(model, floor=LOWEST_FLOOR))
    windows, labels = _best_windows(network, examples[:: 1 + len(examples) // most], min_height)
    parts = [_ComponentAverages(architecture, part) for part in architecture.parts]
    for batch in np.array_split(np.arange(len(windows)), 1 + len(windows) // _BATCH_SIZE):
        activations = network.activations(windows[batch])
        for averages in parts:
            averages.add(windows[batch], labels[batch], activations)
    arrays = dict(model.arrays)
    for averages in parts:
        arrays |= averages.arrays()
    return replace(model, arrays=arrays)


def _best_windows(
    network: Network, examples: Sequence[Example], min_height: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the windows (n, height, width, 3) of each picture's best proposals, and their one-hot labels."""
    window = network.model.architecture.window
    classes = network.model.architecture.classes
    windows = []
    labels = []
    for example in progress(examples, "averaging the components"):
        picture = example.picture
        truth = example.truth
        proposals, _ = network.propose(picture, min_height)
        # One true box is added where the proposals are too few.
        boxes = np.vstack([proposals, truth.xyxy[:1]])[:_WINDOWS_A_PICTURE]
        windows.append(cut_windows(picture, boxes, window))
        labels.append(np.column_stack([_is_on_label(boxes, truth.of_class(name)) for name in classes]))
    # One blank window makes sure that there is something to average.
    windows.append(np.zeros((1, window.height, window.width, 3), np.uint8))
    labels.append(np.zeros((1, len(classes)), bool))
    return np.concatenate(windows), np.concatenate(labels)


def _is_on_label(boxes: np.ndarray, truth: Annotated) -> np.ndarray:
    """Return which boxes (n,) match a labelled box or an ignore region."""
    return iou(boxes, np.vstack([truth.xyxy, truth.ignore])).max(1, initial=0) >= 0.5
