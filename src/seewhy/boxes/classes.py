"""The names of classes: which spellings are the same, which mean a person, and how COCO numbers them."""

import re
from collections.abc import Collection, Iterable
from reprlib import repr as brief
from unicodedata import normalize

from seewhy.boxes.detections import PERSON
from seewhy.runtime.errors import SeewhyError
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


def parse_classes(given: Iterable[str] | None) -> dict[str, list[str]]:
    """Return the labels of each class, by the class's name, from the values of `--class`.

    A value is a label, which is a class of its own, or "NAME=label,label", which joins labels. The usual
    words for a person all name the class "person". Without any value there is just that class.
    """
    classes: dict[str, list[str]] = {}
    names: dict[str, str] = {}  # the first spelling of each class, by its key
    owners: dict[str, str] = {}  # the class of each label, by the label's key
    for value in given or [PERSON]:
        name, equals, joined = (clean(piece) for piece in value.partition("="))
        labels = [clean(label) for label in joined.split(",")] if equals else [name]
        if not name or not all(labels):
            raise SeewhyError(f'--class "{value}": lacks a name; write NAME, or NAME=label,label')
        name = PERSON if people_among([name]) else names.setdefault(class_key(name), name)
        for label in labels:
            if owners.setdefault(class_key(label), name) != name:
                raise SeewhyError(f"--class: {label} is in two classes; give it to one of them")
        classes.setdefault(name, []).extend(labels)
    return classes


def class_names(given: Iterable[str] | None) -> tuple[str, ...]:
    """Return the names of the classes that the values of `--class` make, in their order."""
    return tuple(parse_classes(given))


def assign_classes(labels: Collection[str], given: Collection[str] | None) -> dict[str, str]:
    """Return the class of each of the `labels` that belongs to one, by the values of `--class`.

    Without any value, the usual names for a person are people. A label that is a class's name belongs to it.
    """
    if not given:
        return dict.fromkeys(people_among(labels), PERSON)
    classes = parse_classes(given)
    assigned = {label: name for name in classes for label in people_among(labels, [name])}
    for name, members in classes.items():
        assigned |= dict.fromkeys(people_among(labels, members), name)
    return assigned


def counted_as(classes: Collection[str]) -> str:
    """Return the plural by which a message counts the boxes of some classes: "people", or else "boxes"."""
    return "people" if set(classes) == {PERSON} else "boxes"


def listed(labels: Iterable[str], most: int = 30) -> str:
    """Format the first `most` labels in alphabetical order, for a message."""
    shown = [_displayed(label) for label in sorted(labels)]
    if len(shown) > most:
        shown = [*shown[:most], "…"]
    return ", ".join(shown)


def _displayed(label: str) -> str:
    is_plain = label.isprintable() and 0 < len(label) < _LONG_LABEL
    return label if is_plain else brief(label)
