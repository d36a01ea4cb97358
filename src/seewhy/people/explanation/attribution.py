"""Attributing a box's score: each source's share of its logit, and each part's component and saliency.

A *source* is the proposer, a switchable layer (one for each *part* of a box), or a camera's memory.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from seewhy.boxes.detections import PERSON
from seewhy.people.camera.memory import SOURCE
from seewhy.people.network.architecture import CELL, Architecture, Part
from seewhy.people.network.running import Network, ScoredBoxes
from seewhy.people.network.windows import cut_windows, window_boxes

#: The least share of the logit that a sentence gives as a reason.
_LEAST_REASON = 0.15
#: A sentence gives at most this many reasons for a box, and as many against it.
_MOST_REASONS = 3
#: How a sentence names the sources that are not parts.
_SOURCE_PHRASES = {
    "proposer": "its outline as a whole",
    SOURCE: "its likeness to a thing that the camera remembers",
}
#: Saliency hides a square of this many cells a side at a time.
_PATCH_CELLS = 2


@dataclass(frozen=True, eq=False)
class Component:
    """One component of a part's switchable layer: a pose, a view or a kind of clutter."""

    average: np.ndarray  #: uint8 RGB: the mean of the windows that it was chosen for, cut to the part
    mask: np.ndarray  #: (rows, columns) of the part: its mean mask
    classes: dict[str, float]  #: each class's share of those windows, if the model stores it


@dataclass(frozen=True, eq=False)
class PartView:
    """What one part's switchable layer made of a window."""

    rows: slice  #: the rows of the window's grid that the part reads
    columns: slice  #: its columns
    component: int  #: the one to which the switch gave most weight, from 0
    weight: float  #: that weight, from 0 to 1
    mask: (
        np.ndarray
    )  #: (rows, columns) of the part: that component's mask, averaged over each cell's features
    #: (rows, columns) of the whole grid: what the part's share loses if a cell is hidden.
    saliency: np.ndarray


@dataclass(frozen=True, eq=False)
class BoxExplanation:
    """Why one box scored as it did. All boxes here are `xyxy` (4,) in the picture's pixels."""

    xyxy: np.ndarray
    class_name: str
    score: float
    shares: dict[str, float]  #: by source. They sum to the logit of `score`
    proposed: np.ndarray  #: the box as the proposer suggested it, before the second stage moved it
    window: np.ndarray  #: what the second stage saw, and what the saliency grids cover
    saliency: np.ndarray  #: (rows, columns) the sum of the parts' saliency
    parts: dict[str, PartView]

    @property
    def logit(self) -> float:
        """The sum of the `shares`, whose sigmoid is the `score`."""
        return sum(self.shares.values())

    def in_words(self, threshold: float) -> str:
        """Say whether the box is taken for its class at `threshold`, and what spoke most for and against."""
        reasons_for = []
        reasons_against = []
        for source in sorted(self.shares, key=lambda source: -abs(self.shares[source])):
            phrase = _SOURCE_PHRASES.get(source, f"the {source}")
            if self.shares[source] >= _LEAST_REASON:
                reasons_for.append(phrase)
            elif self.shares[source] <= -_LEAST_REASON:
                reasons_against.append(phrase)

        verdict = "is taken" if self.score >= threshold else "is not taken"
        thing = "a person" if self.class_name == PERSON else f"“{self.class_name}”"
        sentences = [f"This {verdict} for {thing}, with a score of {self.score:.0%}."]
        if reasons_for:
            sentences.append(f"For it: {', '.join(reasons_for[:_MOST_REASONS])}.")
        if reasons_against:
            sentences.append(f"Against it: {', '.join(reasons_against[:_MOST_REASONS])}.")
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        """Return the numbers, ready for JSON. Components count from 1, as in the HTML report."""
        return {
            "box": self.xyxy.tolist(),
            "class": self.class_name,
            "score": self.score,
            "logit": self.logit,
            "shares": self.shares,
            "components": {part: view.component + 1 for part, view in self.parts.items()},
            "window": self.window.tolist(),
            "saliency": self.saliency.astype(float).round(4).tolist(),
            "proposed": self.proposed.tolist(),
        }


def explain_box(network: Network, picture: Image.Image, scored: ScoredBoxes, index: int) -> BoxExplanation:
    """Explain the box at `index` among those that `network.scored_boxes` gave for `picture`."""
    shape = network.model.architecture
    proposed = scored.xyxy[index] if scored.proposed is None else scored.proposed[index]
    class_name = str(scored.class_name[index])
    parts = {}
    if shape.parts:
        window = cut_windows(picture, proposed[None], shape.window)[0]
        parts = _part_views(network, window, shape.classes.index(class_name))
    no_saliency = np.zeros(shape.window.grid, np.float32)
    return BoxExplanation(
        xyxy=scored.xyxy[index],
        class_name=class_name,
        score=float(scored.scores[index]),
        shares=dict(zip(network.sources, scored.shares[index].tolist(), strict=True)),
        proposed=proposed,
        window=window_boxes(proposed[None], shape.window)[0],
        saliency=sum((view.saliency for view in parts.values()), no_saliency),
        parts=parts,
    )


def component_gallery(network: Network) -> dict[str, list[Component]]:
    """Return every component of every switchable layer, by the part's name."""
    shape = network.model.architecture
    arrays = network.model.arrays
    gallery = {}
    for part in shape.parts:
        averages = arrays[f"{part.name}.averages"]
        class_shares = arrays.get(f"{part.name}.classes")
        masks = arrays.get(f"{part.name}.average_masks")
        if masks is None:  # a file of format 1 has none, so take each component's mask of its own average
            all_masks = _cell_masks(shape, part, network.activations(averages))
            masks = np.einsum("kkrc->krc", all_masks)
        rows = slice(part.top * CELL, part.bottom * CELL)
        columns = slice(part.left * CELL, part.right * CELL)
        components = []
        for k in range(shape.components):
            classes = {}
            if class_shares is not None:
                classes = dict(zip(shape.classes, class_shares[k].tolist(), strict=True))
            components.append(Component(averages[k, rows, columns], masks[k], classes))
        gallery[part.name] = components
    return gallery


def _part_views(network: Network, window: np.ndarray, label: int) -> dict[str, PartView]:
    """Return what each switchable layer makes of one uint8 window (height, width, 3), by the part's name.

    The saliency is that of the class with the index `label`.
    """
    shape = network.model.architecture
    outputs = network.activations(window[None])
    slopes, _ = network.model.arrays["calibration"].T
    part_slopes = slopes[1:]  # the first is the proposer's
    saliencies = _occlusion_saliency(network, window, label) * part_slopes[:, None, None]
    views = {}
    for part, saliency in zip(shape.parts, saliencies, strict=True):
        switch = outputs[f"{part.name}.switch"][0]
        chosen = int(switch.argmax())
        views[part.name] = PartView(
            rows=part.rows,
            columns=part.columns,
            component=chosen,
            weight=float(switch[chosen]),
            mask=_cell_masks(shape, part, outputs)[0, chosen],
            saliency=saliency,
        )
    return views


def _cell_masks(shape: Architecture, part: Part, outputs: dict[str, np.ndarray]) -> np.ndarray:
    """Return masks from `Network.activations` by cell, (windows, components, the part's rows, columns).

    A model without masks gives 0.5 everywhere.
    """
    windows, components = outputs[f"{part.name}.switch"].shape
    size = (windows, components, *part.grid)
    if shape.mask_steps == 0:
        return np.full(size, 0.5, np.float32)
    return outputs[f"{part.name}.mask"].reshape(*size, shape.channels).mean(axis=4)


def _occlusion_saliency(network: Network, window: np.ndarray, label: int) -> np.ndarray:
    """Return what each part's raw share of a class loses when a cell is hidden, (parts, rows, columns).

    A patch of the window's mean colour slides over it, and each loss is shared among the patch's cells. The
    layer's mask alone would miss much, since a cell's features are computed from most of the window.
    """
    rows, columns = network.model.architecture.window.grid
    corners = list(np.ndindex(rows - _PATCH_CELLS + 1, columns - _PATCH_CELLS + 1))
    mean_colour = window.mean(axis=(0, 1))
    side = _PATCH_CELLS * CELL
    occluded = []
    for row, column in corners:
        top = row * CELL
        left = column * CELL
        pixels = window.copy()
        pixels[top : top + side, left : left + side] = mean_colour
        occluded.append(pixels)
    *occluded_shares, whole_shares = network.activations(np.stack([*occluded, window]))["shares"][..., label]

    losses = np.zeros((len(whole_shares), rows, columns), np.float32)
    times_hidden = np.zeros((rows, columns), np.float32)
    for (row, column), shares in zip(corners, occluded_shares, strict=True):
        patch_rows = slice(row, row + _PATCH_CELLS)
        patch_columns = slice(column, column + _PATCH_CELLS)
        losses[:, patch_rows, patch_columns] += (whole_shares - shares)[:, None, None] / _PATCH_CELLS**2
        times_hidden[patch_rows, patch_columns] += 1
    return losses / times_hidden
