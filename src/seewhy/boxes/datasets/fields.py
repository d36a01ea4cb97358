"""Parsing and checking single values in box files.

A wrong value raises `ValueError` with a message such as "has 'x' where a number belongs". The format's
reader puts the file and the line before it.
"""

from collections.abc import Mapping
from reprlib import repr as brief
from typing import Any
from unicodedata import normalize

#: The greatest magnitude of a coordinate or a score.
MAX_NUMBER = 1e9
#: The most frames in one labelled sequence.
MAX_FRAMES = 1_000_000
#: The greatest normalised coordinate. Tools let boxes overhang a little; beyond this, it is in pixels.
MAX_NORMALISED = 1.5

_IGNORE_FLAGS = ("iscrowd", "is_crowd", "ignore", "difficult")


def number(value: Any) -> float:
    """Parse a finite number from JSON, or from text in which the decimal mark may be a comma."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        try:
            result = float(normalize("NFKC", value).replace(",", ".").replace("−", "-"))
        except (TypeError, ValueError):
            raise ValueError(f"has {brief(value)} where a number belongs") from None
    if not -MAX_NUMBER <= result <= MAX_NUMBER:
        raise ValueError(f"has {brief(value)}, which is not a number within ±{MAX_NUMBER:,.0f}")
    return result


def four_numbers(values: Any) -> tuple[float, float, float, float]:
    """Parse the four numbers of a box from a list or a tuple."""
    if not isinstance(values, list | tuple) or len(values) != 4:
        raise ValueError(f"has {brief(values)} where the four numbers of a box belong")
    first, second, third, fourth = values
    return number(first), number(second), number(third), number(fourth)


def frame_index(value: Any, first: int = 0) -> int:
    """Parse a frame's number in a format that counts from `first`, and return its index from 0."""
    index = number(value) - first
    if index != int(index) or index < 0:
        raise ValueError(f"has frame {number(value):g}, but frames are whole numbers from {first}")
    return int(index)


def check_length(frames: int) -> None:
    """Refuse a sequence of more than `MAX_FRAMES` frames."""
    if frames > MAX_FRAMES:
        raise ValueError(f"labels a sequence of {frames:,} frames; the limit is {MAX_FRAMES:,}, so split it")


def flag(value: Any) -> bool:
    """Tell whether a value spells "true". Anything else, None included, is false."""
    return value is not None and str(value).strip().lower() in ("1", "1.0", "true", "yes")


def ignore_flag(attributes: Mapping[str, Any]) -> str:
    """Return the name of the flag among a box's attributes that makes it an ignore region, or ""."""
    return next((name for name in _IGNORE_FLAGS if flag(attributes.get(name))), "")


def size(width: Any, height: Any) -> tuple[int, int] | None:
    """Parse a picture's annotated size in pixels. Return None where a tool left it out or wrote 0."""
    sides = round(number(width or 0)), round(number(height or 0))
    return sides if min(sides) > 0 else None


def file_name(value: Any) -> str:
    """Check a file's name, and return it with forward slashes."""
    if not isinstance(value, str) or not value.strip(" ./\\") or "\0" in value:
        raise ValueError(f"has {brief(value)} where a file name belongs")
    return value.strip(" \t\xa0").replace("\\", "/").removeprefix("./")


def identifier(value: Any) -> int | str:
    """Check an id, which is text or a whole number. 7.0 becomes 7."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, int | str):
        raise ValueError(f"has {brief(value)} where an id belongs")
    return value
