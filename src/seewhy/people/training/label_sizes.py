"""How small the things are that a new model must look for, going by its labels."""

from collections.abc import Sequence

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.people.detectors.base import HEIGHT_SLACK, LEAST_MIN_HEIGHT
from seewhy.people.network.architecture import Architecture

#: A new model looks for smaller things than usual if more than this share of a class's labels would be lost.
_TOO_SMALL_SHARE = 0.1
#: Its `min_height` is at least this share of the usual one, since its time grows with the square of that.
_LEAST_SHARE = 0.5


def min_height_for(pictures: Sequence[Annotated], classes: Sequence[str], usual: float) -> float:
    """Return the highest `min_height` up to `usual` at which nearly all labels of each class are reported.

    A model of people keeps the usual one, as the shipped models do: any crowd has people far away.
    """
    shape = Architecture().for_classes(classes)
    if shape.finds_people:
        return usual
    sizes = shape.sizes(np.concatenate([each.xyxy for each in pictures]))
    names = np.concatenate([each.class_name for each in pictures])
    by_class = [np.quantile(sizes[names == name], _TOO_SMALL_SHARE) for name in np.unique(names)]
    needed = float(min(by_class)) / HEIGHT_SLACK
    return min(usual, max(needed, _LEAST_SHARE * usual, LEAST_MIN_HEIGHT))
