"""A line's time slice: its pixels, frame after frame, side by side.

Whatever passes the line is one shape in it, found or not, so a count is checked at a glance.
"""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from seewhy.people.marks import Line
from seewhy.people.wording import UNKNOWN

#: A row of a drawing shows this many seconds.
STRETCH_SECONDS = 20
#: It also shows this many before and after them, paler, so that no shape is cut in two.
MARGIN_SECONDS = 2
#: A frame is shrunk to this many pixels along its longer side before its line is read.
FRAME_SIDE = 640

#: The height of a row, in pixels, whatever the line's length.
_HEIGHT = 160
#: Each of those pixels is the mean of this many points of the line.
_POINTS_PER_PIXEL = 4
_PIXELS_PER_SECOND = 40
#: A frame stands for at most this many usual steps. The rest of the time until the next one is a hole.
_LONGEST_STEPS = 4
#: A time is written under a row at every multiple of this many seconds.
_LABEL_SECONDS = 5

# The layout, in pixels.
_HEADER = 52
_AXIS = 34
_LEAST_WIDTH = 520
_MARKER = 9

_IN_COLOUR = "#1e7bff"
_OUT_COLOUR = "#ff8a00"
_UNKNOWN_COLOUR = "#ff2bd6"
_INK = "#1a202b"
_SOFT_INK = "#586274"
_HOLE_GREY = 225

_Span = tuple[float, float]


class Crossing(NamedTuple):
    """A crossing of a line, as a slice marks it."""

    time: float
    place: float  #: along the line, as `place_along` gives it
    is_inward: bool
    class_name: str
    visit: int


class RowBox(NamedTuple):
    """Where a span of time lies in a drawing, without its margins, in pixels."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class TimeSlice:
    """A line's pixels in n frames. There may be holes between them."""

    times: np.ndarray  #: (n,) seconds, in order
    columns: np.ndarray  #: (n, height, 3) uint8 RGB, each as `line_pixels` gives it

    @classmethod
    def of(cls, frames: Iterable[tuple[float, np.ndarray]]) -> Self:
        """Gather the time and the `line_pixels` of some frames, in any order."""
        by_time = dict(frames)
        times = sorted(by_time)
        columns = np.array([by_time[time] for time in times], np.uint8).reshape(-1, _HEIGHT, 3)
        return cls(np.array(times, float), columns)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote."""
        with np.load(io.BytesIO(data)) as arrays:
            return cls(arrays["times"], arrays["columns"])

    def to_bytes(self) -> bytes:
        """The slice as a compressed NumPy archive."""
        buffer = io.BytesIO()
        np.savez_compressed(buffer, times=self.times, columns=self.columns)
        return buffer.getvalue()

    def at(self, times: np.ndarray) -> np.ndarray:
        """The picture (height, m, 3) whose columns show the line at (m,) times. A hole is hatched."""
        is_stripe = (np.arange(_HEIGHT)[:, None] + np.arange(len(times))) % 8 == 0
        picture = np.full((_HEIGHT, len(times), 3), _HOLE_GREY, np.uint8)
        picture[is_stripe] = _HOLE_GREY - 40
        if len(self.times) > 1:
            longest = _LONGEST_STEPS * np.median(np.diff(self.times))
            latest = self.times.searchsorted(times, "right") - 1
            is_seen = (latest >= 0) & (times - self.times[latest] <= longest)
            picture[:, is_seen] = self.columns[latest[is_seen]].swapaxes(0, 1)
        return picture


def line_pixels(picture: np.ndarray, line: Line) -> np.ndarray:
    """The colours (height, 3) along a line, given in shares of an RGB picture, from its top or left end."""
    size = np.array(picture.shape[1::-1])
    first, last = _ends(line)
    points = np.linspace(first, last, _HEIGHT * _POINTS_PER_PIXEL) * size
    xs, ys = points.astype(int).clip(0, size - 1).T
    return picture[ys, xs].reshape(_HEIGHT, _POINTS_PER_PIXEL, 3).mean(axis=1).round().astype(np.uint8)


def place_along(line: Line, point: np.ndarray) -> float:
    """How far down a slice of a line a point lies, from 0 to 1. Both are in shares of the picture."""
    first, last = _ends(line)
    return float(np.clip((point - first) @ (last - first) / np.square(last - first).sum(), 0, 1))


def row_boxes(spans: Sequence[_Span]) -> tuple[tuple[int, int], list[RowBox]]:
    """The width and height of the drawing of some spans, and the box of each in it."""
    margin = MARGIN_SECONDS * _PIXELS_PER_SECOND
    boxes = [
        RowBox(margin, _HEADER + row * (_HEIGHT + _AXIS), round((end - start) * _PIXELS_PER_SECOND), _HEIGHT)
        for row, (start, end) in enumerate(spans)
    ]
    width = max(_LEAST_WIDTH, *(box.width + 2 * margin for box in boxes))
    return (width, _HEADER + len(boxes) * (_HEIGHT + _AXIS)), boxes


def draw_slices(
    line: Line,
    time_slice: TimeSlice,
    spans: Sequence[_Span],
    crossings: Sequence[Crossing],
    title: str,
    clock: Callable[[float], str],
) -> Image.Image:
    """Draw a row of a line's slice for each span, with a time axis, and a marker where each crossing was.

    `clock` writes a time. Markers name their class only if there are several.
    """
    size, boxes = row_boxes(spans)
    drawing = Image.new("RGB", size, "white")
    _draw_header(ImageDraw.Draw(drawing), line, title)
    names_classes = len({crossing.class_name for crossing in crossings} - {UNKNOWN}) > 1
    for (start, end), box in zip(spans, boxes, strict=True):
        width = box.width + 2 * box.left
        first = start - MARGIN_SECONDS
        row = Image.fromarray(time_slice.at(first + (np.arange(width) + 0.5) / _PIXELS_PER_SECOND))
        pen = ImageDraw.Draw(row, "RGBA")
        for crossing in crossings:
            if first <= crossing.time < end + MARGIN_SECONDS:
                _draw_crossing(pen, crossing, (crossing.time - first) * _PIXELS_PER_SECOND, names_classes)
        for left in 0, box.left + box.width:
            pen.rectangle((left, 0, left + box.left - 1, _HEIGHT), (255, 255, 255, 140))
        drawing.paste(row, (0, box.top))
        _draw_axis(ImageDraw.Draw(drawing), (start, end), box, clock)
    return drawing


def _is_upright(line: Line) -> bool:
    width, height = np.ptp(line.corners, axis=0)
    return bool(height > width)


def _ends(line: Line) -> np.ndarray:
    """A line's (2, 2) ends. The upper one is first or, if the line lies flat, the left one."""
    axis = 1 if _is_upright(line) else 0
    return np.array(sorted(line.corners, key=lambda corner: corner[axis]))


def _draw_header(pen: ImageDraw.ImageDraw, line: Line, title: str) -> None:
    pen.text((8, 14), title.encode(errors="replace").decode(), _INK, ImageFont.load_default(16), "lm")
    font = ImageFont.load_default(13)
    x = 8.0
    for is_inward, is_unknown, words in (
        (True, False, f"in ({line.heading(True)}wards)"),
        (False, False, "out"),
        (True, True, "unknown, not counted"),
    ):
        _draw_marker(pen, x + _MARKER, 38, is_inward, is_unknown)
        x += 2 * _MARKER + 5
        pen.text((x, 38), words, _SOFT_INK, font, "lm")
        x += pen.textlength(words, font) + 16
    if not _is_upright(line):
        pen.text((x, 38), "top: the line's left end", _SOFT_INK, font, "lm")


def _draw_crossing(pen: ImageDraw.ImageDraw, crossing: Crossing, x: float, names_class: bool) -> None:
    y = min(max(crossing.place * _HEIGHT, _MARKER), _HEIGHT - _MARKER)
    is_unknown = crossing.class_name == UNKNOWN
    _draw_marker(pen, x, y, crossing.is_inward, is_unknown)
    if names_class and not is_unknown:
        font = ImageFont.load_default(12)
        name = crossing.class_name.encode(errors="replace").decode()
        pen.text((x + _MARKER + 2, y), name, "white", font, "lm", stroke_width=2, stroke_fill=_INK)


def _draw_marker(pen: ImageDraw.ImageDraw, x: float, y: float, is_inward: bool, is_unknown: bool) -> None:
    """A triangle that points down for in, and up for out. That of an unknown thing is hollow."""
    tip = _MARKER if is_inward else -_MARKER
    corners = [(x - _MARKER, y - 0.7 * tip), (x + _MARKER, y - 0.7 * tip), (x, y + tip)]
    if is_unknown:
        pen.polygon(corners, None, _UNKNOWN_COLOUR, 3)
    else:
        pen.polygon(corners, _IN_COLOUR if is_inward else _OUT_COLOUR, "white", 2)


def _draw_axis(pen: ImageDraw.ImageDraw, span: _Span, box: RowBox, clock: Callable[[float], str]) -> None:
    start, end = span
    font = ImageFont.load_default(13)
    top = box.top + box.height
    seconds = range(math.ceil(start), math.floor(end) + 1)
    labelled = [second for second in seconds if second % _LABEL_SECONDS == 0] or seconds[:1]
    for second in seconds:
        x = box.left + (second - start) * _PIXELS_PER_SECOND
        pen.line((x, top, x, top + (7 if second in labelled else 3)), _SOFT_INK)
        if second in labelled:
            pen.text((x, top + 9), clock(second), _SOFT_INK, font, "mt")
