"""Zones and lines: what the user marks on the ground, in pixels or in shares of the picture."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import feet
from seewhy.people.detectors.base import HEIGHT_SLACK
from seewhy.people.events.rule import Point, Segment, depth_in_polygon, is_in_bounds
from seewhy.runtime.errors import SeewhyError

#: As on the command line, `NAME=x,y x,y ...` each, or the points by name.
GivenMarks = str | Sequence[str] | Mapping[str, ArrayLike]
#: A picture's width and height, in pixels.
Size = tuple[int, int]

MOST_MARKS = 1000
#: A mark is in shares of the picture if no number is over this. One in pixels would then hold nobody.
_MOST_SHARE = 2
#: In a large picture, a mark whose numbers are all up to this may be meant in percent.
_MOST_PERCENT = 100
#: A picture is large if it has over this many pixels both ways.
_LARGE_SIDE = 300
#: The pixels of a mark that must lie where feet can be.
_LEAST_SIDE = 4
#: No picture has a point this many pixels from its corner.
_MOST_PIXELS = 1e6
#: The points along each edge of a mark that are tried for lying in the picture.
_POINTS_PER_EDGE = 200

_EXAMPLES = {"zone": 'as in "door=100,400 300,400 300,560"', "line": 'as in "gate=100,400 300,400"'}


@dataclass(frozen=True)
class Mark:
    """A named zone or line."""

    name: str
    corners: tuple[Point, ...]

    @cached_property
    def xs(self) -> tuple[float, ...]:
        """The x of each corner."""
        return tuple(x for x, _ in self.corners)

    @cached_property
    def ys(self) -> tuple[float, ...]:
        """The y of each corner."""
        return tuple(y for _, y in self.corners)

    @property
    def is_in_shares(self) -> bool:
        """Whether the corners are shares of the picture's width and height, rather than pixels."""
        return bool(np.abs(self.corners).max() <= _MOST_SHARE)

    def placed(self, size: Size, drawn_on: Size) -> Self:
        """This mark in the pixels of a picture of `size`.

        Given pixels are of a picture of size `drawn_on`.
        """
        scale = size if self.is_in_shares else np.divide(size, drawn_on)
        return replace(self, corners=_as_points(np.multiply(self.corners, scale)))

    def fault(self, size: Size, min_height: float) -> str | None:
        """Why this mark would count nobody of `min_height` pixels or more in a picture of `size`, if so."""
        picture = f"the picture, which is {size[0]}×{size[1]} pixels"
        if not self.is_in_shares:
            numbers = np.abs(self.corners)
            has_fraction = ((numbers > 0) & (numbers < 1)).any()
            if has_fraction and numbers.max(axis=0).min() <= 1:
                return "mixes shares of the picture with pixels"
            if numbers.max() <= _MOST_PERCENT and min(size) > _LARGE_SIDE:
                return f"may be in percent or in pixels; write it in shares of {picture}"

        # Feet can be anywhere in the picture that leaves room for a body above them.
        top_left = np.array([0, min(HEIGHT_SLACK * min_height, size[1] / 2)])
        placed = self.placed(size, size)
        corners = np.array(placed.corners)
        outline = np.linspace(corners, np.roll(corners, -1, axis=0), _POINTS_PER_EDGE).reshape(-1, 2)
        meets_floor = ((outline >= top_left) & (outline <= size)).all(axis=1).any()
        surrounds_floor = depth_in_polygon(placed.xs, placed.ys, tuple((top_left + size) / 2)) > 0
        if not (meets_floor or surrounds_floor):
            if ((outline >= 0) & (outline <= size)).all(axis=1).any():
                return "is too near the top for anything to stand on it; draw it on the floor"
            return f"lies outside {picture}"
        sides = np.ptp(corners.clip(top_left, size), axis=0)
        extent = sides.min() if isinstance(self, Zone) else sides.max()
        if extent < _LEAST_SIDE:
            return f"is too small to count anything in {picture}"
        return None


class Zone(Mark):
    """A polygon, which holds the people whose feet are in it."""

    def holds(self, xyxy: np.ndarray) -> np.ndarray:
        """For (n, 4) boxes, whether the feet are inside the polygon or on its outline, (n,)."""
        is_held = [
            is_in_bounds(self.xs, self.ys, point) and depth_in_polygon(self.xs, self.ys, point) >= 0
            for point in feet(xyxy).tolist()
        ]
        return np.array(is_held, bool)


class Line(Mark):
    """A segment that people cross. Seen from its first point towards its second, "in" is to the right."""

    @property
    def segment(self) -> Segment:
        """The line's two ends."""
        return self.corners[0], self.corners[1]

    @property
    def inward(self) -> np.ndarray:
        """The unit vector of the direction "in"."""
        dx, dy = np.subtract(self.corners[1], self.corners[0])
        return np.array([-dy, dx]) / np.hypot(dx, dy)

    def arrow(self, length: float) -> list[Point]:
        """The corners of a triangle on the line's middle that points in, by `length` pixels."""
        x, y = self.inward * length
        triangle = np.array([(x, y), (y / 2, -x / 2), (-y / 2, x / 2)])
        return list(_as_points(np.mean(self.corners, axis=0) + triangle))

    def heading(self, is_inward: bool) -> str:
        """Which way on the screen a crossing goes: "left", "right", "up" or "down"."""
        x, y = self.inward if is_inward else -self.inward
        if abs(x) >= abs(y):
            return "right" if x > 0 else "left"
        return "down" if y > 0 else "up"


@dataclass(frozen=True)
class Marks:
    """The zones and lines of one view. No two have the same name."""

    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()

    @classmethod
    def parse(cls, zones: GivenMarks = (), lines: GivenMarks = ()) -> "Marks":
        """Read marks as the user gave them, and refuse those that make no sense."""
        marks = cls(tuple(_zones(zones)), tuple(_lines(lines)))
        names = [mark.name for mark in marks]
        if len(names) > MOST_MARKS:
            raise SeewhyError(f"there are {len(names)} zones and lines; the limit is {MOST_MARKS}")
        for name, times in Counter(names).items():
            if times > 1:
                raise SeewhyError(f"{name}: two zones or lines have the same name; give each its own")
        return marks

    def __iter__(self) -> Iterator[Mark]:
        return iter((*self.zones, *self.lines))

    def check(self, size: Size, min_height: float) -> None:
        """Refuse a mark that could count nobody of `min_height` pixels or more in a picture of `size`."""
        for mark in self:
            fault = mark.fault(size, min_height)
            if fault:
                raise SeewhyError(f"{mark.name}: {fault}; points are pixels, or shares from 0 to 1")

    @lru_cache(maxsize=64)  # noqa: B019 (marks are small)
    def placed(self, size: Size, drawn_on: Size) -> "Marks":
        """These marks in the pixels of a picture of `size`. Given pixels are of a picture of size `drawn_on`.

        So in a video that changes its size, the marks keep their place in the scene.
        """
        return Marks(
            tuple(zone.placed(size, drawn_on) for zone in self.zones),
            tuple(line.placed(size, drawn_on) for line in self.lines),
        )

    def in_any_zone(self, found: Detections) -> Detections:
        """The boxes whose feet are in one of the zones, or all of them if there are no zones."""
        if not self.zones:
            return found
        return found[np.any([zone.holds(found.xyxy) for zone in self.zones], axis=0)]


class _GivenMark(NamedTuple):
    name: str
    corners: tuple[Point, ...]
    culprit: str  # what to call it in a message


def _zones(given: GivenMarks) -> Iterator[Zone]:
    for name, corners, culprit in _parse(given, "zone"):
        if len(corners) < 3 or np.linalg.matrix_rank(np.subtract(corners, corners[0])) < 2:
            raise SeewhyError(f"{culprit}: needs three or more corners round an area, {_EXAMPLES['zone']}")
        yield Zone(name, corners)


def _lines(given: GivenMarks) -> Iterator[Line]:
    for name, corners, culprit in _parse(given, "line"):
        if len(corners) != 2 or corners[0] == corners[1]:
            raise SeewhyError(f"{culprit}: needs two different points, {_EXAMPLES['line']}")
        yield Line(name, corners)


def _parse(given: GivenMarks, kind: str) -> Iterator[_GivenMark]:
    """Check each mark's name and points. One without a name is called by its `kind` and its number."""
    example = _EXAMPLES[kind]
    for number, (name, points, culprit) in enumerate(_split(given, kind), 1):
        try:
            corners = np.array(points, float).reshape(-1, 2)
        except (TypeError, ValueError) as error:
            raise SeewhyError(f"{culprit}: is not a list of x,y pairs; write it {example}") from error
        if not (np.abs(corners) < _MOST_PIXELS).all():
            raise SeewhyError(f"{culprit}: has a point that is in no picture; write it {example}")
        if name and not name[0].isalnum():  # in the table of counts, it could be taken for a formula
            raise SeewhyError(f"{culprit}: its name must begin with a letter or a digit, {example}")
        name = name.encode(errors="replace").decode()  # bytes that are not UTF-8 fit no page, plot or topic
        yield _GivenMark(name or f"{kind} {number}", _as_points(corners), culprit)


def _split(given: GivenMarks, kind: str) -> Iterator[tuple[str, ArrayLike, str]]:
    """Each mark's name, its numbers, and what to call it in a message. Brackets may group the numbers."""
    if isinstance(given, Mapping):
        for name, points in given.items():
            yield str(name), points, f"{kind} {name}"
        return
    for text in [given] if isinstance(given, str) else given:
        if not isinstance(text, str):
            raise SeewhyError(f'{kind}s: give the points by name, as in {{"door": [(x, y), (x, y), ...]}}')
        name, _, numbers = text.rpartition("=")
        yield name, re.findall(r"[^\s,;()\[\]]+", numbers), f"--{kind} {text}"


def _as_points(corners: np.ndarray) -> tuple[Point, ...]:
    return tuple((x, y) for x, y in corners.tolist())
