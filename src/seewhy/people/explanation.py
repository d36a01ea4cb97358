"""Why a box scored as it did: each source's share of the logit, and where each part looked."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from seewhy.people.architecture import GRID, PARTS, WINDOW
from seewhy.people.detector import MIN_HEIGHT, Network
from seewhy.people.windows import cut_windows, window_boxes


@dataclass(frozen=True, eq=False)
class PartView:
    """What one switchable layer made of a window."""

    component: int  # the one that the switch gave most weight
    weight: float
    average: np.ndarray  # that component's mean window, cut to the part's rows
    saliency: np.ndarray  # (rows, columns) of the whole grid: what each cell adds, and 0 outside the part


@dataclass(frozen=True, eq=False)
class Explanation:
    """One box. The `shares` sum to the logit of its `score`; saliency grids cover the box `window`."""

    xyxy: np.ndarray
    score: float
    shares: dict[str, float]
    parts: dict[str, PartView]

    @property
    def logit(self) -> float:
        return sum(self.shares.values())

    @property
    def window(self) -> np.ndarray:
        return window_boxes(self.xyxy[None])[0]

    @property
    def saliency(self) -> np.ndarray:
        return sum((part.saliency for part in self.parts.values()), np.zeros(GRID[::-1], np.float32))


def explain(
    network: Network, picture: Image.Image, threshold: float, min_height: float = MIN_HEIGHT
) -> list[Explanation]:
    """The boxes that `detect` reports, in its order."""
    judged = network.judge(picture, min_height)
    return [
        Explanation(
            judged.xyxy[index],
            float(judged.scores[index]),
            dict(zip(network.sources, judged.shares[index].tolist(), strict=True)),
            _part_views(network, cut_windows(picture, judged.xyxy[index, None])),
        )
        for index in judged.ranked(threshold)
    ]


def spread(saliency: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A saliency grid over a window of (width, height) pixels."""
    return np.asarray(Image.fromarray(saliency).resize(size, Image.Resampling.BICUBIC))


def part_rows(part: str, zoom: int = 1) -> slice:
    """The rows of a window's pixels that a part covers."""
    return slice(*(row * zoom * WINDOW[1] // GRID[1] for row in PARTS[part]))


def _part_views(network: Network, window: np.ndarray) -> dict[str, PartView]:
    arrays, inside, views = network.model.arrays, network.look_inside(window), {}
    for part, (slope, _) in zip(network.model.architecture.parts, arrays["calibration"][1:], strict=True):
        switch = inside[f"{part}.switch"][0]
        component = int(switch.argmax())
        saliency = np.zeros(GRID[::-1], np.float32)
        saliency[slice(*PARTS[part])] = slope * inside[f"{part}.saliency"][0]
        average = arrays[f"{part}.averages"][component, part_rows(part)]
        views[part] = PartView(component, float(switch[component]), average, saliency)
    return views
