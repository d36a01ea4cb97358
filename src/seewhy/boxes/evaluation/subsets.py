"""The subsets of the Caltech protocol: which labelled people count, by their height and visibility."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.geometry import heights

#: In pixels. A box given as exactly 50 px tall must stay so after its corners were rounded to float32.
HEIGHT_TOLERANCE = 5e-4
# In Caltech's own data, people within this many pixels of the border do not count.
_CALTECH_MARGIN = 5
# The width and height of Caltech's videos, in pixels.
_CALTECH_SIZE = (640, 480)


@dataclass(frozen=True)
class Subset:
    """The ranges in which a person counts. Ends are included, but in Caltech's data the top height is not."""

    height: tuple[float, float]  #: in pixels
    visibility: tuple[float, float]  #: the visible fraction


SUBSETS = {
    "reasonable": Subset((50, inf), (0.65, 1)),
    "all": Subset((20, inf), (0.2, 1)),
    "large": Subset((100, inf), (1, 1)),
    "near": Subset((80, inf), (1, 1)),
    "medium": Subset((30, 80), (1, 1)),
    "far": Subset((20, 30), (1, 1)),
    "unoccluded": Subset((50, inf), (1, 1)),
    "partial": Subset((50, inf), (0.65, 0.999999)),
    "heavy": Subset((50, inf), (0.2, 0.65)),
}


def counted_people(annotated: Annotated, subset: str) -> np.ndarray:
    """Tell for each of a picture's n people whether the subset counts them, as (n,) booleans."""
    return np.logical_and.reduce(list(_conditions(annotated, subset).values()))


def holds_anyone(truth: Sequence[Annotated], subset: str) -> bool:
    """Tell whether the subset counts anyone in any of the pictures."""
    return any(counted_people(picture, subset).any() for picture in truth if len(picture.xyxy))


def why_not_counted(truth: Sequence[Annotated], subset: str) -> str:
    """Say how many people fail each condition of the subset, for a message."""
    failures: Counter[str] = Counter()
    for picture in truth:
        for condition, is_met in _conditions(picture, subset).items():
            failures[condition] += int(np.count_nonzero(~is_met))
    min_height, max_height = SUBSETS[subset].height
    min_visibility, max_visibility = SUBSETS[subset].visibility
    too_visible = f"more than {max_visibility:.0%} visible" if max_visibility < 0.99 else "wholly visible"
    descriptions = {
        "min_height": f"under {min_height:g} px tall",
        "max_height": f"past {max_height:g} px",
        "min_visibility": f"less than {min_visibility:.0%} visible",
        "max_visibility": too_visible,
        "margin": f"within {_CALTECH_MARGIN} px of the border",
    }
    return ", ".join(
        f"{descriptions[condition]}: {count:,}" for condition, count in failures.items() if count
    )


def _conditions(annotated: Annotated, subset: str) -> dict[str, np.ndarray]:
    """Return for each condition of the subset whether each of the n people meets it, as (n,) booleans."""
    min_height, max_height = SUBSETS[subset].height
    min_visibility, max_visibility = SUBSETS[subset].visibility
    height = heights(annotated.xyxy)
    top_tolerance = -HEIGHT_TOLERANCE if annotated.caltech else HEIGHT_TOLERANCE
    conditions = {
        "min_height": height >= min_height - HEIGHT_TOLERANCE,
        "max_height": height <= max_height + top_tolerance,
        "min_visibility": annotated.visibility >= min_visibility,
        "max_visibility": annotated.visibility <= max_visibility,
    }
    if annotated.caltech:
        far_corner = np.subtract(annotated.size or _CALTECH_SIZE, _CALTECH_MARGIN)
        is_inside = (annotated.xyxy[:, :2] >= _CALTECH_MARGIN) & (annotated.xyxy[:, 2:] <= far_corner)
        conditions["margin"] = is_inside[:, 0] & is_inside[:, 1]
    return conditions
