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
#: COCO's classes by their category ids, of which eleven are unused; and as YOLO counts them, without those.
COCO_BY_ID = tuple(_COCO.split(","))
COCO_IN_ORDER = tuple(filter(None, COCO_BY_ID))

_PERSON = re.compile(r"person|pedestrian|human|pasperson.*")


def class_key(label: str) -> str:
    """The key under which the spellings of a class meet: letter case, spacing and a full stop are dropped."""
    return normalize("NFKC", clean(label)).casefold().rstrip(".")


def people_among(labels: Iterable[str], classes: Collection[str] | None = None) -> set[str]:
    """The labels that are among `classes`, or without those, that are a usual name for a person."""
    wanted = set(map(class_key, classes or ()))
    is_person = wanted.__contains__ if wanted else _PERSON.fullmatch
    return {label for label in labels if is_person(class_key(label))}


def listed(labels: Iterable[str], most: int = 30) -> str:
    """The labels in alphabetical order, for a message."""
    shown = [each if each.isprintable() and 0 < len(each) < 40 else brief(each) for each in sorted(labels)]
    return ", ".join(shown[:most]) + ", …" * (len(shown) > most)
