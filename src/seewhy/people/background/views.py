"""A camera's home view, as its landmarks in each kind of light, and how that is stored."""

import io
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from seewhy.media.frames import Frame
from seewhy.people.background.landmarks import Landmarks, Movement

#: So many landmarks must agree on where the camera points. By chance, up to four do.
_LEAST_AGREEING = 6
#: For a movement, they must be this many times as many as the others that are still in their place.
#: Otherwise it is a large thing that has moved.
_MAJORITY = 3
#: They must also spread over this share of the picture's longer side, as those on one car do not.
_LEAST_SPREAD = 0.4
#: All the landmarks of a view must spread over this share.
_VIEW_SPREAD = 0.7
#: A view is seen in full when this share of its landmarks agree.
_FULL = 0.5
#: Two pictures are lit alike if their mean levels are within this factor, and both or neither have colour.
_SAME_BRIGHTNESS = 2
#: In infrared, a pixel's channels differ by fewer levels than this on average.
_COLOURLESS = 3


class Light(NamedTuple):
    """How a picture is lit."""

    brightness: float  #: the mean level
    has_colour: bool

    @classmethod
    def of(cls, picture: Frame) -> Self:
        """Measure a frame's light."""
        pixels = picture.resized(32, 18)
        return cls(float(pixels.mean()), bool(np.ptp(pixels, axis=2).mean() >= _COLOURLESS))

    def resembles(self, other: "Light") -> bool:
        """Whether one scene would look much the same in both."""
        darker, brighter = sorted((self.brightness, other.brightness))
        return self.has_colour == other.has_colour and brighter <= _SAME_BRIGHTNESS * darker


@dataclass(frozen=True, eq=False)
class LitView:
    """The home view in one kind of light."""

    landmarks: Landmarks
    light: Light

    @property
    def is_usable(self) -> bool:
        """Whether it can tell where the camera points. A dark or a bare view cannot."""
        return _are_enough(self.landmarks.homes, _VIEW_SPREAD * max(self.landmarks.shape))

    def match(self, edges: np.ndarray) -> "ViewMatch | None":
        """Where the camera points, by a picture's `edge_directions`, or None if too little of it is known."""
        sighted = self.landmarks.find(edges)
        movement, agrees = sighted.consensus()
        others = sighted.among(~agrees)
        in_place = others.among(others.are_in_place())
        if agrees.sum() < _MAJORITY * len(in_place.homes):
            movement, agrees = in_place.consensus()
            sighted = in_place
        homes = sighted.homes[agrees]
        if not _are_enough(homes, _LEAST_SPREAD * max(self.landmarks.shape)):
            return None
        return ViewMatch(self, movement, len(homes))


class ViewMatch(NamedTuple):
    """How far the camera is from its place, by so many `agreeing` landmarks of one view."""

    view: LitView
    movement: Movement
    agreeing: int

    @property
    def is_full(self) -> bool:
        """Whether most of the view was seen."""
        return self.agreeing >= _FULL * len(self.view.landmarks)


def _are_enough(homes: np.ndarray, spread: float) -> bool:
    """Whether there are enough landmarks at some (n,) places, and they `spread` over so many pixels."""
    if len(homes) < _LEAST_AGREEING:
        return False
    return bool(np.hypot(np.ptp(homes.real), np.ptp(homes.imag)) >= spread)


def best_match(views: list[LitView], edges: np.ndarray) -> ViewMatch | None:
    """The match of the first view that is seen in full, or else the one that most landmarks agree on."""
    matches = []
    for view in views:
        match = view.match(edges)
        if match is not None and match.is_full:
            return match
        if match is not None:
            matches.append(match)
    return max(matches, key=lambda match: match.agreeing, default=None)


def to_bytes(views: list[LitView], has_moved: bool) -> bytes:
    """Some views of one shape, and the latest verdict, as a logbook stores them: a NumPy `.npz` file."""
    file = io.BytesIO()
    np.savez(
        file,
        has_moved=has_moved,
        shape=views[0].landmarks.shape,
        lights=[view.light for view in views],
        counts=[len(view.landmarks) for view in views],
        patches=np.concatenate([view.landmarks.patches for view in views]).astype(np.float16),
        homes=np.concatenate([view.landmarks.homes for view in views]),
    )
    return file.getvalue()


def from_bytes(data: bytes) -> tuple[list[LitView], bool]:
    """The views and the verdict that `to_bytes` was given."""
    with np.load(io.BytesIO(data)) as file:
        shape = tuple(file["shape"].tolist())
        stops = file["counts"].cumsum()[:-1]
        parts = zip(
            np.split(file["patches"], stops), np.split(file["homes"], stops), file["lights"], strict=True
        )
        views = [
            LitView(Landmarks(patches, homes, shape), Light(float(brightness), bool(has_colour)))
            for patches, homes, (brightness, has_colour) in parts
        ]
        return views, bool(file["has_moved"])
