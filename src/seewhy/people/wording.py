"""How a message or a page names the things of a class."""

import re
from collections.abc import Collection, Sequence

from inflection import pluralize

from seewhy.boxes.classes import class_key
from seewhy.boxes.detections import PERSON

#: The one class of `-m motion`.
MOVING = "moving"
#: The class of what moved and no detector explained.
UNKNOWN = "unknown"

#: In "man with a dog", the noun that is counted stands before the first of these words.
_PREPOSITION = re.compile(r" (?=(?:at|from|in|of|on|with|without) )")


def split_unknown(classes: Sequence[str]) -> tuple[list[str], bool]:
    """Of the classes that a user asks for, those that a detector is to find, and whether "unknown" is one."""
    others = [name for name in classes if class_key(name) != UNKNOWN]
    return others, len(others) < len(classes)


def singular(class_name: str) -> str:
    """One thing of a class, as a noun."""
    return f"{class_name} thing" if class_name in (MOVING, UNKNOWN) else class_name


def plural(class_name: str) -> str:
    """Several things of a class: "cars", "people", "men with a dog"."""
    noun, *rest = _PREPOSITION.split(singular(class_name), maxsplit=1)
    return " ".join([pluralize(noun), *rest])


def counted(number: int, class_name: str) -> str:
    """A number of things of a class: "0 cars", "1 person"."""
    return f"{number} {singular(class_name) if number == 1 else plural(class_name)}"


def common_class(class_names: Collection[str]) -> str:
    """The class by which to speak of all of some classes: the only one, or else "thing". None are people."""
    if len(class_names) > 1:
        return "thing"
    return next(iter(class_names), PERSON)
