"""The ways in which annotation files give one box, converted to its corners.

These work on plain tuples, one box at a time; `boxes/geometry.py` works on arrays.
"""

from collections.abc import Sequence
from math import cos, radians, sin

#: x1, y1, x2, y2.
Corners = tuple[float, float, float, float]
#: The corners given to a point, a line or a skeleton. Cleaning counts such boxes as it drops them.
NO_AREA: Corners = (0, 0, 0, 0)


def from_xywh(left: float, top: float, width: float, height: float) -> Corners:
    """Return the corners of a box that is given by its top left corner and its size."""
    return left, top, left + width, top + height


def from_centre(x: float, y: float, width: float, height: float, degrees: float = 0) -> Corners:
    """Return the axis-aligned box round a rectangle that is centred on (x, y) and rotated about it."""
    cosine = abs(cos(radians(degrees)))
    sine = abs(sin(radians(degrees)))
    half_width = (width * cosine + height * sine) / 2
    half_height = (width * sine + height * cosine) / 2
    return x - half_width, y - half_height, x + half_width, y + half_height


def from_outline(points: Sequence[float]) -> Corners:
    """Return the axis-aligned box round a polygon that is given as x, y, x, y and so on."""
    if len(points) < 4 or len(points) % 2:
        raise ValueError(f"has {len(points)} numbers where the points of an outline belong")
    xs = points[::2]
    ys = points[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def rotated(corners: Corners, degrees: float) -> Corners:
    """Return the axis-aligned box round a box that is rotated about its centre."""
    if not degrees:
        return corners
    x1, y1, x2, y2 = corners
    return from_centre((x1 + x2) / 2, (y1 + y2) / 2, abs(x2 - x1), abs(y2 - y1), degrees)


def in_pixels(normalised: Corners, width: float, height: float) -> Corners:
    """Scale corners from fractions of a picture of this size to its pixels."""
    x1, y1, x2, y2 = normalised
    return x1 * width, y1 * height, x2 * width, y2 * height


def visible_fraction(full: Corners, visible: Corners) -> float:
    """Return the area of a person's visible box over that of their full box, at most 1."""
    full_area = _area(full)
    return min(_area(visible) / full_area, 1) if full_area else 1


def _area(corners: Corners) -> float:
    x1, y1, x2, y2 = corners
    return abs((x2 - x1) * (y2 - y1))
