"""A photo's rating and its GPS position, as EXIF, XMP, JSON and videos write them."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

#: The rating of a photo that a photo manager has marked as rejected.
REJECTED_RATING = -1
#: The best rating, in stars.
MAX_RATING = 5

# One number of a coordinate. Some programs write a fraction, as EXIF stores it.
_NUMBER = re.compile(r"(\d+(?:\.\d+)?)(?:/(\d+))?")
_SOUTH_OR_WEST = re.compile(r"^\s*-|(?<![a-z])(s|w|south|west)\s*$", re.IGNORECASE)
# ISO 6709 in degrees, as in "+38.7139-009.1334+012.000/".
_ISO_6709 = re.compile(r"([+-]\d{1,2}(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?![\d.])")


class Position(NamedTuple):
    """A place on earth, in degrees north and east."""

    latitude: float
    longitude: float


class Annotations(NamedTuple):
    """A photo's `rating` in stars, which is 0 once it has been taken off, and its `position`."""

    rating: int | None = None
    position: Position | None = None


def first_annotations(sources: Iterable[Annotations]) -> Annotations:
    """Return the first rating and the first position that any of `sources` has."""
    rating = None
    position = None
    for source in sources:
        rating = source.rating if rating is None else rating
        position = position or source.position
    return Annotations(rating, position)


def parse_rating(value: Any) -> int | None:
    """Return a rating in whole stars, or None for a value that is no rating."""
    with suppress(TypeError, ValueError, OverflowError):
        rating = math.floor(float(value) + 0.5)
        if REJECTED_RATING <= rating <= MAX_RATING:
            return rating
    return None


def parse_position(latitude: Any, longitude: Any) -> Position | None:
    """Return a position from two coordinates, or None if they are none.

    Each is a number, or text such as "38,42.834N" or `9 deg 8' 0.24" W`. Cameras without a fix write 0, 0.
    """
    north = _degrees(latitude)
    east = _degrees(longitude)
    if north is None or east is None or not (north or east):
        return None
    return Position(north, east) if abs(north) <= 90 and abs(east) <= 180 else None


def parse_iso_6709(text: str) -> Position | None:
    """Return the position in a video's metadata, or None if the text is none."""
    match = _ISO_6709.match(text.strip())
    return parse_position(match[1], match[2]) if match else None


def _degrees(coordinate: Any) -> float | None:
    """Return a coordinate in degrees, from a number or from degrees, minutes and seconds with a direction."""
    if isinstance(coordinate, int | float):
        return coordinate
    numbers = _NUMBER.findall(coordinate) if isinstance(coordinate, str) else []
    if not 1 <= len(numbers) <= 3:
        return None
    degrees = 0.0
    for place, (numerator, denominator) in enumerate(numbers):
        degrees += float(numerator) / (float(denominator or 1) or 1) / 60**place
    return -degrees if _SOUTH_OR_WEST.search(coordinate) else degrees
