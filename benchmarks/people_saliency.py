"""Is the saliency faithful? Hide the most salient fifth of each box, and as much of it at random.

Hidden pixels take the picture's mean colour, and both stages judge the same box again; if the proposer
no longer suggests it, its logit counts as the model's floor.
Chance is of two kinds: the salient area's own shape elsewhere in the box, and random cells of the grid.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.geometry import iou
from seewhy.media.images import open_image
from seewhy.people.explanation import BoxExplanation, explain, spread
from seewhy.people.network.model import SHIPPED, PeopleModel
from seewhy.people.network.running import Network

#: The share of a box that is hidden.
HIDDEN = 0.2


def logit(network: Network, picture: Image.Image, box: np.ndarray) -> float:
    """Return the logit that both stages give to one proposed box (4,)."""
    proposed, logits = network.propose(picture, network.min_height)
    best = logits[iou(box[None], proposed)[0] >= 0.5].max(initial=network.model.floor)
    return float(network.rescore(picture, box[None], np.array([[best]])).shares.sum())


def top_area(grid: np.ndarray, why: BoxExplanation) -> np.ndarray:
    """Return a mask of the fifth of a box's pixels with the highest values of a grid over its window."""
    left, top, right, bottom = why.window.round().astype(int).tolist()
    x1, y1, x2, y2 = why.xyxy.round().astype(int).tolist()
    heat = Image.fromarray(spread(grid, (right - left, bottom - top)))
    inside = np.asarray(heat.crop((x1 - left, y1 - top, x2 - left, y2 - top)))
    ranks = inside.argsort(axis=None).argsort().reshape(inside.shape)
    return ranks >= (1 - HIDDEN) * inside.size


def drops(
    network: Network, picture: Image.Image, why: BoxExplanation, random: np.random.Generator
) -> list[float]:
    """Return the logit's fall on hiding the salient area, its shape elsewhere, and random cells."""
    salient = top_area(why.saliency, why)
    moved = np.roll(salient, random.integers(salient.shape), (0, 1))
    scattered = top_area(random.random(why.saliency.shape, np.float32), why)
    colour = tuple(np.asarray(picture).mean((0, 1)).astype(int))
    whole = logit(network, picture, why.proposed)
    found = []
    for area in (salient, moved, scattered):
        hidden = picture.copy()
        hidden.paste(colour, tuple(why.xyxy[:2].round().astype(int)), Image.fromarray(area))
        found.append(whole - logit(network, hidden, why.proposed))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=SHIPPED)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments = parser.parse_args()
    print(
        "| model | boxes | salient | the same shape elsewhere | random cells | ratios |\n" + "|---" * 6 + "|"
    )
    for model in arguments.models:
        network = Network(PeopleModel.load(model))
        random = np.random.default_rng(0)
        rows = []
        for each in read_dataset(arguments.data / "people/inria-test/annotations.json")[::2]:
            picture = open_image(each.path)
            rows += [drops(network, picture, why, random) for why in explain(network, picture).boxes]
        salient, moved, scattered = np.mean(rows, 0)
        print(f"| {model} | {len(rows)} | {salient:.2f} | {moved:.2f} | {scattered:.2f} |", end=" ")
        print(f"{salient / moved:.1f}×, {salient / scattered:.1f}× |")
