"""The names of classes: which spellings are the same, which mean a person, and how COCO numbers them."""

import re
from collections.abc import Collection, Iterable
from reprlib import repr as brief
from unicodedata import normalize

from seewhy.runtime.text import clean

_COCO = (
    ",person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,,stop sign,"
    "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,,backpack,umbrella,,,"
    "handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,"
    "surfboard,tennis racket,bottle,,wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,"
    "broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,potted plant,bed,,dining table,,,toilet,,tv,"
    "laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,refrigerator,,book,clock,vase,"
    "scissors,teddy bear,hair drier,toothbrush"
)
#: COCO's class names, indexed by category id. The eleven unused ids have "".
COCO_BY_ID = tuple(_COCO.split(","))
#: COCO's 80 class names as YOLO numbers them, without the gaps.
COCO_IN_ORDER = tuple(name for name in COCO_BY_ID if name)

_PERSON = re.compile(r"person|pedestrian|human|pasperson.*")
# A label of this many characters or more is shortened in a message.
_LONG_LABEL = 40


def class_key(label: str) -> str:
    """Return the key by which class names are compared: without letter case, extra spaces or a full stop."""
    return normalize("NFKC", clean(label)).casefold().rstrip(".")


def people_among(labels: Iterable[str], classes: Collection[str] | None = None) -> set[str]:
    """Return the labels that are among `classes` or, if none are given, that are usual names for a person."""
    if classes:
        wanted = {class_key(name) for name in classes}
        return {label for label in labels if class_key(label) in wanted}
    return {label for label in labels if _PERSON.fullmatch(class_key(label))}


def listed(labels: Iterable[str], most: int = 30) -> str:
    """Format the first `most` labels in alphabetical order, for a message."""
    shown = [_displayed(label) for label in sorted(labels)]
    if len(shown) > most:
        shown = [*shown[:most], "…"]
    return ", ".join(shown)


def _displayed(label: str) -> str:
    is_plain = label.isprintable() and 0 < len(label) < _LONG_LABEL
    return label if is_plain else brief(label)
