"""Tracklets: runs of boxes that are taken for one person's, with their smoothed paths and their ends.

The tracker's boxes are *centred*: (x, y, height, width) in pixels, with x and y at the centre. Its constants
are in the person's own heights and in seconds, so that they suit any size of picture and any frame rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from seewhy.people.footage.pacing import WALKING_SPEED
from seewhy.people.tracking.colours import no_colours

#: A tracklet is taken for a person once its `evidence` reaches this, in normalised score × seconds.
PERSON_EVIDENCE = 0.3

#: The velocity at a tracklet's end is fitted to this many seconds of it.
_VELOCITY_SECONDS = 0.8
#: That fit's ridge term, in seconds². Where the boxes' times have this variance, the velocity is halved.
_VELOCITY_DAMPING = 0.003
#: The variance of those times, in seconds², at which the velocity's certainty is a half.
_HALF_CERTAIN_VARIANCE = 0.03
#: The standard deviation of the Gaussian that smooths a path's centres, in seconds.
_CENTRE_SMOOTHING = 0.15
#: The standard deviation of the Gaussian that smooths a path's heights and widths, in seconds.
_SIZE_SMOOTHING = 0.4


def as_centred(xyxy: np.ndarray) -> np.ndarray:
    """Convert (n, 4) boxes from corners to (x, y, height, width)."""
    x1, y1, x2, y2 = xyxy.T
    return np.column_stack([(x1 + x2) / 2, (y1 + y2) / 2, y2 - y1, x2 - x1])


def as_xyxy(centred: np.ndarray) -> np.ndarray:
    """Convert (n, 4) boxes from (x, y, height, width) to corners."""
    centres = centred[:, :2]
    half_sizes = centred[:, [3, 2]] / 2  # width first
    return np.hstack([centres - half_sizes, centres + half_sizes])


class Row(NamedTuple):
    """One detected box of a tracklet."""

    time: float  #: in seconds
    x: float
    y: float
    height: float
    width: float
    score: float  #: the detector's own
    evidence: float  #: what this box adds to `Tracklet.evidence`
    edge_x: int  #: -1 at the picture's left edge, 1 at its right, and elsewhere 0
    edge_y: int  #: -1 at its top, 1 at its bottom, and elsewhere 0
    frame: int


class End(NamedTuple):
    """A person's motion and appearance at the start or the end of a tracklet."""

    time: float  #: in seconds
    position: np.ndarray  #: (2,) the centre, in pixels
    velocity: np.ndarray  #: (2,) in pixels a second
    certainty: float  #: of the velocity, from 0 for a single box towards 1
    height: float  #: in pixels
    edge: np.ndarray  #: (2,) the way out of the picture, as in a `Row`
    colours: np.ndarray
    seconds_in_view: float
    track: int
    class_name: str
    last: float  #: the time of the tracklet's last box, whichever end this is


@dataclass(eq=False)
class Tracklet:
    """A run of one person's boxes, in order of time, with the colours of their clothes."""

    track: int  #: the number of the track that it is a piece of
    class_name: str
    rows: list[Row] = field(default_factory=list)
    #: The sum of the boxes' colour descriptors, each weighted by the seconds that it was in clear view.
    colours: np.ndarray = field(default_factory=no_colours)
    seconds_in_view: float = 0  #: the sum of those weights
    person: int | None = None  #: the id that it was reported under, once it has one

    @property
    def first(self) -> float:
        """The time of the first box, in seconds."""
        return self.rows[0].time

    @property
    def last(self) -> float:
        """The time of the last box, in seconds."""
        return self.rows[-1].time

    @property
    def evidence(self) -> float:
        """The normalised scores' excess over the threshold, integrated over time: see `PERSON_EVIDENCE`."""
        return sum(row.evidence for row in self.rows)

    def trim(self, before: float) -> None:
        """Drop the rows from before a time. The last row always stays."""
        first_kept = 0
        while first_kept < len(self.rows) - 1 and self.rows[first_kept].time < before:
            first_kept += 1
        del self.rows[:first_kept]

    def start(self) -> End:
        """Return the person's motion and appearance at the first box."""
        latest = self.first + _VELOCITY_SECONDS
        return self._fit_end([row for row in self.rows if row.time <= latest])

    def end(self) -> End:
        """Return the person's motion and appearance at the last box."""
        earliest = self.last - _VELOCITY_SECONDS
        return self._fit_end([row for row in reversed(self.rows) if row.time >= earliest])

    def boxes_at(self, times: np.ndarray) -> np.ndarray:
        """Return unsmoothed centred boxes (n, 4), which are NaN before the first row and after the last."""
        columns = _as_columns(self.rows)
        names = ("x", "y", "height", "width")
        return np.column_stack(
            [np.interp(times, columns["time"], columns[name], np.nan, np.nan) for name in names]
        )

    def path(self, times: np.ndarray, beyond: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return smoothed centred boxes (n, 4) and scores (n,) for the frames at `times`, and `beyond` more.

        Gaps between the rows are interpolated linearly, and the frames beyond `times` are extrapolated.
        What outruns a walker is smoothed over less time, in proportion.
        """
        columns = _as_columns(self.rows)
        frame_seconds = max(float(np.median(np.diff(times))), 1e-3) if len(times) > 1 else 1
        pace = _pace(columns)

        def interpolated(name: str) -> np.ndarray:
            return np.interp(times, columns["time"], columns[name])

        def smoothed(name: str, seconds: float, keeps_slope: bool) -> np.ndarray:
            # Past the ends, an odd reflection continues a straight line, and an even one mirrors the values.
            margin = round(4 * seconds / frame_seconds) + 1 + beyond
            padded = np.pad(
                interpolated(name), margin, "reflect", reflect_type="odd" if keeps_slope else "even"
            )
            filtered = gaussian_filter1d(padded, seconds / frame_seconds)
            return filtered[margin : margin + len(times) + beyond]

        centres = [smoothed(name, _CENTRE_SMOOTHING / pace, keeps_slope=True) for name in ("x", "y")]
        sizes = [smoothed(name, _SIZE_SMOOTHING / pace, keeps_slope=False) for name in ("height", "width")]
        scores = np.pad(interpolated("score"), (0, beyond), "edge")
        return np.stack([*centres, *sizes], axis=1), scores

    def _fit_end(self, rows: Sequence[Row]) -> End:
        """Fit a constant velocity by least squares, weighted by score. `rows` run from the end inwards."""
        outermost = rows[0]
        columns = _as_columns(rows)
        times = columns["time"] - outermost.time
        boxes = np.column_stack([columns["x"], columns["y"], columns["height"]])
        weights = columns["score"].clip(0.01, 1)
        weights /= weights.sum()

        mean_time = weights @ times
        mean_box = weights @ boxes
        time_variance = weights @ (times - mean_time) ** 2
        covariance = (weights * (times - mean_time)) @ (boxes - mean_box)[:, :2]
        velocity = covariance / (time_variance + _VELOCITY_DAMPING)
        return End(
            time=outermost.time,
            position=mean_box[:2] - velocity * mean_time,
            velocity=velocity,
            # Never quite 0, since two certainties weigh a mean of two velocities.
            certainty=time_variance / (time_variance + _HALF_CERTAIN_VARIANCE) + 1e-3,
            height=mean_box[2],
            edge=np.array([outermost.edge_x, outermost.edge_y]),
            colours=self.colours,
            seconds_in_view=self.seconds_in_view,
            track=self.track,
            class_name=self.class_name,
            last=self.last,
        )


def joined(tracklets: Sequence[Tracklet], weights: Sequence[float] | None = None) -> Tracklet:
    """Join tracklets into one, which has the first's track and class.

    `weights` scale each one's colours and seconds in view. Of two rows at one time, the higher score stays.
    """
    all_rows = [row for tracklet in tracklets for row in tracklet.rows]
    all_rows.sort(key=lambda row: (row.time, row.score))
    best_by_time = {row.time: row for row in all_rows}
    weighted = list(zip(tracklets, weights or [1] * len(tracklets), strict=True))
    return Tracklet(
        track=tracklets[0].track,
        class_name=tracklets[0].class_name,
        rows=list(best_by_time.values()),
        colours=np.sum([weight * tracklet.colours for tracklet, weight in weighted], axis=0),
        seconds_in_view=sum(weight * tracklet.seconds_in_view for tracklet, weight in weighted),
    )


def _pace(columns: dict[str, np.ndarray]) -> float:
    """Return how many times as quick as a walker a tracklet is from end to end, and 1 for a slower one."""
    way = np.hypot(np.ptp(columns["x"]), np.ptp(columns["y"])) / columns["height"].mean()
    seconds = max(np.ptp(columns["time"]), 1e-3)
    return max(float(way / seconds) / WALKING_SPEED, 1)


def _as_columns(rows: Sequence[Row]) -> dict[str, np.ndarray]:
    """Return each field of the rows as an array of floats (n,), by its name."""
    return dict(zip(Row._fields, np.array(rows).T, strict=True))
