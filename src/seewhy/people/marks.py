"""Zones and lines: what the user marks on the ground, in pixels or in shares of the picture."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import feet
from seewhy.people.detectors.base import HEIGHT_SLACK
from seewhy.runtime.errors import SeewhyError

#: As on the command line, `NAME=x,y x,y ...` each, or the points by name.
GivenMarks = str | Sequence[str] | Mapping[str, ArrayLike]
Point = tuple[float, float]

MOST_MARKS = 1000
#: A mark is in shares of the picture if no number is over this. One in pixels would then hold nobody.
_MOST_SHARE = 2
#: Numbers up to the first may be meant as percentages, if the picture is over the second in pixels both ways.
_MOST_PERCENT, _LARGE_SIDE = 100, 300
_LEAST_SIDE = 4  # pixels of a mark that must be within people's reach
_MOST_PIXELS = 1e6

_EXAMPLES = {"zone": 'as in "door=100,400 300,400 300,560"', "line": 'as in "gate=100,400 300,400"'}


@dataclass(frozen=True)
class Mark:
    name: str
    corners: tuple[Point, ...]

    @property
    def is_in_shares(self) -> bool:
        return bool(np.abs(self.corners).max() <= _MOST_SHARE)

    def placed(self, size: tuple[int, int], drawn_on: tuple[int, int]) -> Self:
        """In the pixels of a picture of `size`. Corners in pixels are of a picture of size `drawn_on`."""
        corners = np.multiply(self.corners, size if self.is_in_shares else np.divide(size, drawn_on))
        return replace(self, corners=tuple((x, y) for x, y in corners.tolist()))

    def fault(self, size: tuple[int, int], min_height: float) -> str | None:
        """Why this mark, as it was written, would count nobody whom a search from `min_height` finds."""
        numbers = np.abs(self.corners)
        picture = f"the picture, which is {size[0]}×{size[1]} pixels"
        if not self.is_in_shares and ((numbers > 0) & (numbers < 1)).any() and numbers.max(axis=0).min() <= 1:
            return "mixes shares of the picture with pixels"
        if not self.is_in_shares and numbers.max() <= _MOST_PERCENT and min(size) > _LARGE_SIDE:
            return f"may be in percent or in pixels; write it in shares of {picture}"
        placed = self.placed(size, size)
        corners = np.array(placed.corners)
        reach = np.array([(0, min(HEIGHT_SLACK * min_height, size[1] / 2)), size])
        outline = np.linspace(corners, np.roll(corners, -1, axis=0), 200).reshape(-1, 2)
        is_within = ((outline >= reach[0]) & (outline <= reach[1])).all(axis=1)
        if not (is_within.any() or placed._encloses(reach.mean(axis=0)[None])[0]):
            is_seen = ((outline >= 0) & (outline <= size)).all(axis=1).any()
            return (
                "is too near the top for anyone's feet; mark the floor"
                if is_seen
                else f"lies outside {picture}"
            )
        sides = np.ptp(corners.clip(*reach), axis=0)
        if (sides.min() if isinstance(self, Zone) else sides.max()) < _LEAST_SIDE:
            return f"is too small to count anyone in {picture}"
        return None

    def distance(self, points: np.ndarray) -> np.ndarray:
        """From each of the (n, 2) points to the outline."""
        a, b = self._edges_from(points)
        along = (-(a * (b - a)).sum(2) / np.maximum(((b - a) ** 2).sum(2), 1e-12)).clip(0, 1)
        return np.linalg.norm(a + along[..., None] * (b - a), axis=2).min(axis=1)

    def _encloses(self, points: np.ndarray) -> np.ndarray:
        a, b = self._edges_from(points)
        cross = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
        crosses_ray = ((a[..., 1] > 0) != (b[..., 1] > 0)) & ((cross > 0) == (b[..., 1] > 0))
        return crosses_ray.sum(axis=1) % 2 == 1

    def _edges_from(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each edge runs from a to b. Both are (n, corners, 2), as seen from each point."""
        a = np.array(self.corners) - points[:, None]
        return a, np.roll(a, -1, axis=1)


class Zone(Mark):
    """A polygon, which holds the people whose feet are in it."""

    def depth(self, points: np.ndarray) -> np.ndarray:
        """How far inside each of the (n, 2) points is, in pixels: 0 on the outline, and negative outside."""
        distance = self.distance(points).round(6)
        return np.where(self._encloses(points), distance, -distance)

    def holds(self, xyxy: np.ndarray) -> np.ndarray:
        """For (n, 4) boxes, whether the feet are inside the polygon or on its outline."""
        return self.depth(feet(xyxy)) >= 0


class Line(Mark):
    """A stretch that people cross. Seen from its first point towards its second, "in" is to the right."""

    @property
    def inward(self) -> np.ndarray:
        """The unit vector of the direction "in"."""
        dx, dy = np.subtract(self.corners[1], self.corners[0])
        return np.array([-dy, dx]) / np.hypot(dx, dy)

    def depth(self, point: Point) -> float:
        """How far a point is on the inner side, in pixels."""
        (x1, y1), (x2, y2) = self.corners
        return ((x2 - x1) * (point[1] - y1) - (y2 - y1) * (point[0] - x1)) / math.hypot(x2 - x1, y2 - y1)

    def is_between(self, before: Point, after: Point) -> bool:
        """Whether a step from one side to the other went through the line, rather than round an end of it."""
        step = Line("", (before, after))
        return step.depth(self.corners[0]) * step.depth(self.corners[1]) <= 0

    def arrow(self, length: float) -> list[Point]:
        """The corners of a triangle on the line's middle that points in."""
        middle = np.mean(self.corners, axis=0)
        x, y = self.inward * length
        return [(x, y) for x, y in (middle + np.array([(x, y), (y / 2, -x / 2), (-y / 2, x / 2)])).tolist()]

    def heading(self, is_inward: bool) -> str:
        """Which way on the screen a crossing goes."""
        x, y = self.inward * (1 if is_inward else -1)
        return ("right" if x > 0 else "left") if abs(x) >= abs(y) else ("down" if y > 0 else "up")


@dataclass(frozen=True)
class Marks:
    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()

    @classmethod
    def parse(cls, zones: GivenMarks = (), lines: GivenMarks = ()) -> "Marks":
        marks = cls(tuple(_zones(zones)), tuple(_lines(lines)))
        if len(names := [mark.name for mark in marks]) > MOST_MARKS:
            raise SeewhyError(f"there are {len(names)} zones and lines; the limit is {MOST_MARKS}")
        for name, times in Counter(names).items():
            if times > 1:
                raise SeewhyError(f"{name}: two zones or lines have the same name; give each its own")
        return marks

    def __iter__(self) -> Iterator[Mark]:
        return iter((*self.zones, *self.lines))

    def check(self, size: tuple[int, int], min_height: float) -> None:
        for mark in self:
            if fault := mark.fault(size, min_height):
                raise SeewhyError(f"{mark.name}: {fault}; points are pixels, or shares from 0 to 1")

    @lru_cache(maxsize=64)  # noqa: B019 (marks are small)
    def placed(self, size: tuple[int, int], drawn_on: tuple[int, int]) -> "Marks":
        """In a video that changes its size, the marks keep their place in the scene."""
        return Marks(
            tuple(zone.placed(size, drawn_on) for zone in self.zones),
            tuple(line.placed(size, drawn_on) for line in self.lines),
        )

    def in_any_zone(self, found: Detections) -> Detections:
        """With no zones, everyone."""
        return found[np.any([zone.holds(found.xyxy) for zone in self.zones], axis=0)] if self.zones else found


def _zones(marks: GivenMarks) -> Iterator[Zone]:
    for name, corners, culprit in _parse(marks, "zone"):
        if len(corners) < 3 or np.linalg.matrix_rank(np.subtract(corners, corners[0])) < 2:
            raise SeewhyError(f"{culprit}: needs three or more corners round an area, {_EXAMPLES['zone']}")
        yield Zone(name, corners)


def _lines(marks: GivenMarks) -> Iterator[Line]:
    for name, corners, culprit in _parse(marks, "line"):
        if len(corners) != 2 or corners[0] == corners[1]:
            raise SeewhyError(f"{culprit}: needs two different points, {_EXAMPLES['line']}")
        yield Line(name, corners)


def _parse(marks: GivenMarks, kind: str) -> list[tuple[str, tuple[Point, ...], str]]:
    """Each mark's name, its points, and what to call it in a message. Brackets may group the numbers too."""
    given: list[tuple[str, ArrayLike, str]] = []
    if isinstance(marks, Mapping):
        given = [(str(name), points, f"{kind} {name}") for name, points in marks.items()]
    else:
        for text in [marks] if isinstance(marks, str) else marks:
            if not isinstance(text, str):
                raise SeewhyError(
                    f'{kind}s: give the points by name, as in {{"door": [(x, y), (x, y), ...]}}'
                )
            name, _, numbers = text.rpartition("=")
            given.append((name, re.findall(r"[^\s,;()\[\]]+", numbers), f"--{kind} {text}"))
    parsed = []
    example = _EXAMPLES[kind]
    for number, (name, points, culprit) in enumerate(given, 1):
        try:
            corners = np.array(points, float).reshape(-1, 2)
        except (TypeError, ValueError) as error:
            raise SeewhyError(f"{culprit}: is not a list of x,y pairs; write it {example}") from error
        if not (np.abs(corners) < _MOST_PIXELS).all():
            raise SeewhyError(f"{culprit}: has a point that is in no picture; write it {example}")
        if name and not name[0].isalnum():  # in the table of counts, it could be taken for a formula
            raise SeewhyError(f"{culprit}: its name must begin with a letter or a digit, {example}")
        name = name.encode(errors="replace").decode()  # bytes that are not UTF-8 fit no page, plot or topic
        parsed.append((name or f"{kind} {number}", tuple((x, y) for x, y in corners.tolist()), culprit))
    return parsed
