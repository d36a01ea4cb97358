"""Drawing people, zones and lines on a picture."""

import colorsys
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import feet
from seewhy.people.events.rule import Point
from seewhy.people.frames import Gap, SourceFrame, Tracked, TrackedFrame
from seewhy.people.marks import Marks

Colour = tuple[int, int, int]

_BOX_COLOUR = (60, 230, 90)
_MARK_COLOUR = (255, 200, 0)
#: A track's trace shows where its feet were in this many seconds.
_TRACE_SECONDS = 3
#: The step in hue from one id to the next, which is the golden ratio's, so that neighbours differ most.
_HUE_STEP = 0.618


def colour_of(track: int) -> Colour:
    """The RGB colour in which a track is drawn."""
    red, green, blue = colorsys.hsv_to_rgb(track * _HUE_STEP % 1, 0.7, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def draw_people(picture: Image.Image, found: Detections) -> None:
    """Draw boxes on a picture, each with its id or else its score."""
    _Pen(picture).people(found)


def draw_person(frame: TrackedFrame, track: int) -> Image.Image:
    """A frame's picture with its zones and lines, and the box of one track."""
    pen = _Pen(Image.fromarray(frame.pixels))
    pen.marks(frame.marks, frame.occupancy, None)
    pen.people(frame.detections[frame.detections.tracker_id == track])
    return pen.picture


class Annotator:
    """Draws on a video's frames in turn: the boxes, each track's trace, and the marks with their counts."""

    def __init__(self) -> None:
        self._traces: dict[int, deque[tuple[float, Point]]] = defaultdict(deque)  # times and feet, by id
        self._crossings: Counter[tuple[str, str]] = Counter()

    def draw(self, frame: SourceFrame) -> Image.Image:
        """The next frame's picture, with everything drawn in."""
        pen = _Pen(Image.fromarray(frame.pixels))
        if isinstance(frame, TrackedFrame):
            self._count(frame)
            if frame.camera_moved:
                pen.notice("camera moved")
            else:
                pen.marks(frame.marks, frame.occupancy, self._crossings)
            self._draw_traces(pen, frame)
        else:
            occupancy = {zone.name: zone.holds(frame.detections.xyxy).sum() for zone in frame.marks.zones}
            pen.marks(frame.marks, occupancy, None)
        pen.people(frame.detections)
        return pen.picture

    def add_gap(self, gap: Gap) -> None:
        """Count a gap's crossings, and drop the traces of the tracks that it ends."""
        self._count(gap)
        if gap.ends_tracks:
            self._traces.clear()

    def _count(self, result: Tracked) -> None:
        self._crossings.update((event.mark, event.action) for event in result.events)

    def _draw_traces(self, pen: "_Pen", frame: TrackedFrame) -> None:
        for track, (x, y) in zip(frame.ids, feet(frame.detections.xyxy).tolist(), strict=True):
            trace = self._traces[track]
            trace.append((frame.seconds, (x, y)))
            while trace[0][0] < frame.seconds - _TRACE_SECONDS:
                trace.popleft()
            pen.polyline([point for _, point in trace], colour_of(track))
        for track in frame.gone:
            self._traces.pop(track, None)


class _Pen:
    """Draws on a picture, in strokes that suit its size."""

    def __init__(self, picture: Image.Image) -> None:
        self.picture = picture
        self._draw = ImageDraw.Draw(picture)
        self._stroke = max(2, round((picture.width * picture.height) ** 0.5 / 350))
        self._font = _font(7 + 3 * self._stroke)

    def people(self, found: Detections) -> None:
        """Draw each box with its class and its id or score, the best on top."""
        for index in reversed(range(len(found))):
            if found.tracker_id is None:
                colour = _BOX_COLOUR
                text = f"{found.confidence[index]:.2f}"
            else:
                colour = colour_of(int(found.tracker_id[index]))
                text = f"#{found.tracker_id[index]}"
            if found.class_name is not None:
                text = f"{found.class_name[index]} {text}"
            box = found.xyxy[index].tolist()
            self._draw.rectangle(box, outline=colour, width=self._stroke)
            self._label(text, box[0], box[1], colour)

    def marks(
        self, marks: Marks, occupancy: Mapping[str, int], crossings: Counter[tuple[str, str]] | None
    ) -> None:
        """Draw each zone with its occupancy, and each line with its arrow and, if given, its crossings."""
        for zone in marks.zones:
            self.polyline([*zone.corners, zone.corners[0]], _MARK_COLOUR)
            self._label(f"{zone.name}: {occupancy[zone.name]}", *zone.corners[0], _MARK_COLOUR)
        for line in marks.lines:
            self.polyline(line.corners, _MARK_COLOUR)
            self._draw.polygon(line.arrow(6 * self._stroke), _MARK_COLOUR)
            text = line.name
            if crossings is not None:
                text += f": {crossings[line.name, 'in']} in, {crossings[line.name, 'out']} out"
            upper_end = min(line.corners, key=lambda corner: corner[1])
            self._label(text, *upper_end, _MARK_COLOUR)

    def notice(self, text: str) -> None:
        """Write in the top left corner."""
        self._label(text, 0, 0, _MARK_COLOUR)

    def polyline(self, points: Sequence[Point], colour: Colour) -> None:
        self._draw.line(points, colour, self._stroke)

    def _label(self, text: str, x: float, y: float, colour: Colour) -> None:
        """Write on a coloured ground above a point, as far as that stays in the picture."""
        text = text.encode(errors="replace").decode()
        _, _, right, bottom = self._draw.textbbox((self._stroke, 0), text, self._font)
        width = right + self._stroke
        height = bottom + self._stroke
        x = max(0, min(x, self.picture.width - width))
        y = max(0, y - height)
        self._draw.rectangle((x, y, x + width, y + height), colour)
        self._draw.text((x + self._stroke, y), text, "black", self._font)


@lru_cache(maxsize=8)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
