"""A trail is a run of one person's boxes, with the colours of their clothes.

The tracker's boxes are (x, y, height, width), with x and y at the centre. Distances are measured in the
person's heights and times in seconds, so that the constants suit any size of picture and any frame rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from seewhy.media.frames import Frame

#: A trail is a person when its scores have been over the threshold by this much, summed over seconds.
PERSON_EVIDENCE = 0.3

# Colours are counted in six stripes of the box's middle, softly, in bins of lightness and of two hues.
_STRIPES, _ACROSS, _DOWN = 6, np.linspace(0.2, 0.8, 12), (np.arange(48) + 0.5) / 48
_LIGHTNESS = np.linspace(0.15, 0.95, 7, dtype=np.float32)
_HUE = np.linspace(-0.1, 0.1, 5, dtype=np.float32)
_CENTRALITY = np.exp(-0.5 * (np.linspace(-1, 1, len(_ACROSS), dtype=np.float32) / 0.6) ** 2)[:, None]

#: Colours that are this alike, as a cosine, say nothing for or against being one person's.
NEUTRAL_SIMILARITY = 0.85

_HEADING_SECONDS = 0.8  # the stretch at a trail's end that gives its velocity
#: Variances of that stretch's times, in seconds²: at which its velocity is halved, and is half certain.
_DAMPING, _HALF_CERTAIN = 0.003, 0.03
_SMOOTHING_SECONDS = (0.15, 0.15, 0.4, 0.4)


def as_centred(xyxy: np.ndarray) -> np.ndarray:
    return np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, (xyxy[:, 2:] - xyxy[:, :2])[:, ::-1]])


def as_xyxy(centred: np.ndarray) -> np.ndarray:
    halves = centred[:, :1:-1] / 2
    return np.hstack([centred[:, :2] - halves, centred[:, :2] + halves])


def no_colours(*shape: int) -> np.ndarray:
    return np.zeros((*shape, _STRIPES * len(_LIGHTNESS) * len(_HUE) ** 2), np.float32)


def similarities(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The cosines (n, m) of n and m sums of `colours_in`. They are neutral where no picture was seen."""
    norms = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
    return np.divide(a @ b.T, norms, out=np.full_like(norms, NEUTRAL_SIMILARITY), where=norms > 0)


def colours_in(picture: Frame | None, xyxy: np.ndarray) -> np.ndarray:
    """A unit vector for each of the (n, 4) boxes: the square root of its histogram of colours."""
    if picture is None or not len(xyxy):
        return no_colours(len(xyxy))
    x1, y1, x2, y2 = xyxy.T[..., None]
    columns = (x1 + (x2 - x1) * _ACROSS).clip(0, picture.size[0] - 1).astype(int)
    rows = (y1 + (y2 - y1) * _DOWN).clip(0, picture.size[1] - 1).astype(int)
    samples = picture.pixels[rows[:, :, None], columns[:, None]]
    red, green, blue = np.sqrt(np.moveaxis(samples, -1, 0) / np.float32(255))
    lightness = _softly((red + green + blue) / 3, _LIGHTNESS) * _CENTRALITY
    hues = _softly(red - green, _HUE)[..., None] * _softly((red + green) / 2 - blue, _HUE)[..., None, :]
    stripes = len(xyxy), _STRIPES, -1
    counts = lightness.reshape(*stripes, len(_LIGHTNESS)).swapaxes(2, 3) @ hues.reshape(
        *stripes, len(_HUE) ** 2
    )
    counts = counts.reshape(len(xyxy), -1)
    return np.sqrt(counts / counts.sum(axis=1, keepdims=True))


def _softly(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Each value's share in each bin, along a new last axis. NumPy is quicker with that short axis first."""
    steps = np.subtract.outer(bins, values.clip(bins[0], bins[-1])) / (bins[1] - bins[0])
    weights = np.exp(-steps * steps)
    return np.moveaxis(weights / weights.sum(axis=0), 0, -1)


class Row(NamedTuple):
    time: float
    x: float
    y: float
    height: float
    width: float
    score: float
    evidence: float
    is_at_side: bool
    frame: int


class End(NamedTuple):
    """A person at the start or the end of a trail."""

    time: float
    place: np.ndarray
    velocity: np.ndarray
    certainty: float  # of the velocity, from 0 to 1
    height: float
    is_at_side: bool
    colours: np.ndarray
    seconds_in_view: float
    track: int
    class_name: str
    last: float  # the trail's last moment


@dataclass(eq=False)
class Tracklet:
    """`colours` sums those of the boxes, each times the seconds that it was in clear view."""

    track: int
    class_name: str
    rows: list[Row] = field(default_factory=list)
    colours: np.ndarray = field(default_factory=no_colours)
    seconds_in_view: float = 0
    person: int | None = None

    @property
    def first(self) -> float:
        return self.rows[0].time

    @property
    def last(self) -> float:
        return self.rows[-1].time

    @property
    def evidence(self) -> float:
        return sum(row.evidence for row in self.rows)

    def trim(self, before: float) -> None:
        """Forget the early rows, but never the last."""
        del self.rows[: next((n for n, row in enumerate(self.rows) if row.time >= before), -1)]

    def start(self) -> End:
        return self._end([row for row in self.rows if row.time <= self.first + _HEADING_SECONDS])

    def end(self) -> End:
        return self._end([row for row in self.rows[::-1] if row.time >= self.last - _HEADING_SECONDS])

    def path(self, times: np.ndarray, beyond: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Smooth boxes (n, 4) and scores (n,) at `times`, and for so many more frames `beyond` them.

        Gaps are crossed in straight lines.
        """
        seen, *values = np.array(self.rows).T[:6]
        *sides, scores = (np.interp(times, seen, column) for column in values)
        step = max(float(np.median(np.diff(times))), 1e-3) if len(times) > 1 else 1
        for index, seconds in enumerate(_SMOOTHING_SECONDS):
            # A place is continued in a straight line past the ends, and a size is mirrored.
            reach = round(4 * seconds / step) + 1 + beyond
            padded = np.pad(sides[index], reach, "reflect", reflect_type="odd" if index < 2 else "even")
            sides[index] = gaussian_filter1d(padded, seconds / step)[reach : beyond - reach]
        return np.stack(sides, axis=1), np.pad(scores, (0, beyond), "edge")

    def _end(self, rows: Sequence[Row]) -> End:
        """A straight line fitted to the rows, which run from the end inwards."""
        table = np.array(rows)
        times = table[:, 0] - rows[0].time
        boxes = table[:, 1:4]
        weights = table[:, 5].clip(0.01, 1)
        weights /= weights.sum()
        middle = weights @ times
        mean = weights @ boxes
        spread = weights @ (times - middle) ** 2
        velocity = (weights * (times - middle)) @ (boxes - mean)[:, :2] / (spread + _DAMPING)
        motion = (
            rows[0].time,
            mean[:2] - velocity * middle,
            velocity,
            spread / (spread + _HALF_CERTAIN) + 1e-3,
        )
        who = self.colours, self.seconds_in_view, self.track, self.class_name
        return End(*motion, mean[2], rows[0].is_at_side, *who, self.last)


def joined(tracklets: Sequence[Tracklet], weights: Sequence[float] | None = None) -> Tracklet:
    """Trails as one, with their colours weighted. Of two rows at one moment, the better is kept."""
    rows = sorted(
        (row for tracklet in tracklets for row in tracklet.rows), key=lambda row: (row.time, row.score)
    )
    weighted = list(zip(tracklets, weights or [1] * len(tracklets), strict=True))
    colours = np.sum([weight * tracklet.colours for tracklet, weight in weighted], axis=0)
    seconds = sum(weight * tracklet.seconds_in_view for tracklet, weight in weighted)
    rows = list({row.time: row for row in rows}.values())
    return Tracklet(tracklets[0].track, tracklets[0].class_name, rows, colours, seconds)
