"""Drawing people, zones and lines on a picture."""

import colorsys
from collections import Counter, defaultdict, deque
from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont

from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import feet
from seewhy.people.frames import FrameRecord

Colour = tuple[int, int, int]

_BOX = (60, 230, 90)
_MARK = (255, 200, 0)
_TRACE_SECONDS = 3


def colour_of(person: int) -> Colour:
    """Neighbouring ids get far-apart hues."""
    red, green, blue = colorsys.hsv_to_rgb(person * 0.618 % 1, 0.7, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


class Artist:
    """Draws on a video's frames in turn: boxes, scores or ids, trails, and the marks with their counts."""

    def __init__(self) -> None:
        self._traces: dict[int, deque[tuple[float, float, float]]] = defaultdict(deque)
        self._crossings: Counter[tuple[str, str]] = Counter()

    def draw(self, record: FrameRecord) -> Image.Image | None:
        """None for a gap, which has no picture of its own."""
        self._crossings.update(
            (each["name"], each["direction"]) for each in record.events if "direction" in each
        )
        picture = None if record.is_gap else Image.fromarray(record.pixels)
        if picture is not None:
            pen = _Pen(picture)
            pen.marks(record, self._crossings)
            for person, (x, y) in zip(record.ids, feet(record.detections.xyxy).tolist(), strict=False):
                (trace := self._traces[person]).append((record.seconds, x, y))
                while trace[0][0] < record.seconds - _TRACE_SECONDS:
                    trace.popleft()
                pen.path([point[1:] for point in trace], colour_of(person))
            pen.people(record.detections)
        for person in record.gone:
            self._traces.pop(person, None)
        return picture


def draw_people(picture: Image.Image, found: Detections) -> None:
    _Pen(picture).people(found)


def draw_person(record: FrameRecord, person: int) -> Image.Image:
    """The picture with its zones and lines, and one person's box."""
    pen = _Pen(Image.fromarray(record.pixels))
    pen.marks(record, None)
    pen.people(record.detections[record.detections.tracker_id == person])
    return pen.picture


class _Pen:
    """Draws on a picture, in strokes that suit its size."""

    def __init__(self, picture: Image.Image) -> None:
        self.picture = picture
        self._draw = ImageDraw.Draw(self.picture)
        self._stroke = max(2, round((self.picture.width * self.picture.height) ** 0.5 / 350))
        self._font = _font(7 + 3 * self._stroke)

    def people(self, found: Detections) -> None:
        for index, box in reversed(list(enumerate(found.xyxy.tolist()))):  # the best on top
            person = None if found.tracker_id is None else int(found.tracker_id[index])
            colour = _BOX if person is None else colour_of(person)
            self._draw.rectangle(box, outline=colour, width=self._stroke)
            text = f"{found.confidence[index]:.2f}" if person is None else f"#{person}"
            name = "" if found.class_name is None else f"{found.class_name[index]} "
            self._label(name + text, box[0], box[1], colour)

    def marks(self, record: FrameRecord, crossings: Counter[tuple[str, str]] | None) -> None:
        for zone in record.marks.zones:
            self.path([*zone.corners, zone.corners[0]], _MARK)
            people = record.occupancy.get(zone.name, zone.holds(record.detections.xyxy).sum())
            self._label(f"{zone.name}: {people}", *zone.corners[0], _MARK)
        for line in record.marks.lines:
            self.path(list(line.corners), _MARK)
            self._draw.polygon(line.arrow(6 * self._stroke), _MARK)
            text = line.name
            if crossings is not None:
                text += f": {crossings[line.name, 'in']} in, {crossings[line.name, 'out']} out"
            self._label(text, *min(line.corners, key=lambda corner: corner[1]), _MARK)

    def path(self, points: list[tuple[float, float]], colour: Colour) -> None:
        self._draw.line(points, colour, self._stroke)

    def _label(self, text: str, x: float, y: float, colour: Colour) -> None:
        text = text.encode(errors="replace").decode()
        stroke = self._stroke
        width, height = (side + stroke for side in self._draw.textbbox((stroke, 0), text, self._font)[2:])
        x = max(0, min(x, self.picture.width - width))
        y = max(0, y - height)
        self._draw.rectangle((x, y, x + width, y + height), colour)
        self._draw.text((x + stroke, y), text, "black", self._font)


@lru_cache(maxsize=8)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
