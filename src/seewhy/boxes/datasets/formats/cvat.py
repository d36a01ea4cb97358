"""CVAT's own XML: `<image>`s with their shapes, or for a video, `<track>`s with a shape in each frame."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import cos, hypot, radians, sin
from pathlib import Path

from lxml.etree import _Element as Element

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import (
    NO_AREA,
    Box,
    Corners,
    Numbering,
    Shape,
    Sheet,
    corners_about,
    corners_of,
    corners_round,
    grouped,
    rotated,
)
from seewhy.boxes.datasets.pictures import Pictures, as_photo_name, children
from seewhy.media.finding import is_video
from seewhy.runtime.documents import read_xml
from seewhy.runtime.errors import BadFile
from seewhy.runtime.records import Records, reading


def recognises(path: Path, head: str) -> bool:
    return bool(re.search(r"<annotations[\s>]", head)) and not re.search(r"(?i)<annotation[\s/>]", head)


def read(path: Path, pictures: Pictures) -> list[Sheet]:
    root = read_xml(path)
    is_video_task = root.find("image") is None and root.find("meta") is not None
    with Records(path) as records:
        sheets = list((_frames if is_video_task else _photos)(root, path, pictures, records))
    numbering = Numbering([name.text or "" for name in root.iterfind("meta/*/labels/label/name")])
    for sheet in sheets:
        sheet.numbering = numbering
    return sheets


def _photos(root: Element, path: Path, pictures: Pictures, records: Records) -> Iterator[Sheet]:
    for image in root.iterfind("image"):
        with records.one(image.sourceline, "<image>"):
            name = as_photo_name(fields.file_name(image.attrib["name"]))
            name = f"{subset}/{name}" if (subset := image.get("subset")) else name
            size = fields.size(image.get("width"), image.get("height"))
            shapes = []
            for element in (element for element in image if element.tag != "tag"):
                with records.one(element.sourceline, f"<{element.tag}>"):
                    shapes.append(_shape(element, element))
            yield Sheet(name, pictures.find(path, name), grouped(shapes), size)


def _frames(root: Element, path: Path, pictures: Pictures, records: Records) -> Iterator[Sheet]:
    """Every frame of the task or job: as photos if those were exported with it, or else of its video."""
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise BadFile(path, "holds the tracks of several videos; export each task, or as CVAT for images")
    shapes = defaultdict(list)
    for track in root.iterfind("track"):
        for element in track.iterfind("*[@frame]"):
            with records.one(element.sourceline, f"<{element.tag}>"):
                if not fields.flag(element.get("outside")):
                    shapes[fields.frame_index(element.get("frame"))].append(_shape(element, track))

    def setting(name: str) -> str:
        return root.findtext(f"meta//{name}", "").strip()

    with reading(path, part="<meta>"):
        size = fields.size(setting("original_size/width"), setting("original_size/height"))
        first = fields.frame_index(setting("start_frame") or 0)
        step = fields.frame_index(setting("frame_filter").removeprefix("step=") or 1, 1) + 1
        last = fields.frame_index(setting("stop_frame") or max(shapes, default=0))
        fields.check_length(last)
    frames = sorted({*range(first, last + 1, step), *shapes})
    name = _video_name(setting("source").replace("\\", "/"), path)
    video = pictures.find(path, name)
    has_photos = not video and any(pictures.find(path, f"frame_{frame:06}.png") for frame in frames[:1])
    for frame in frames:
        if has_photos:
            name = f"frame_{frame:06}.png"
            yield Sheet(name, pictures.find(path, name), grouped(shapes[frame]), size)
        else:
            yield Sheet(name, video, grouped(shapes[frame]), size, frame)


def _video_name(source: str, path: Path) -> str:
    """A job's export does not name its video."""
    if is_video(Path(source)):
        return source
    videos = [file for file in children(path.parent) if is_video(file)]
    return videos[0].name if len(videos) == 1 else "video.mp4"


def _shape(element: Element, owner: Element) -> Shape:
    """`owner` holds the label and the group: the shape itself, or its track."""
    marks = {each.get("name", ""): each.text for each in element.iterfind("attribute")}
    box = Box(owner.attrib["label"], _corners(element), fields.ignore_mark(marks))
    group = owner.get("group_id")
    return Shape(box, None if group == "0" else group, element.tag in ("polygon", "mask"))


def _corners(element: Element) -> Corners:
    def numbers(*names: str) -> Corners:
        return fields.four_numbers([element.attrib[name] for name in names])

    degrees = fields.number(element.get("rotation") or 0)
    if element.tag == "box":
        return rotated(numbers("xtl", "ytl", "xbr", "ybr"), degrees)
    if element.tag == "polygon":
        return corners_round([fields.number(value) for value in re.split("[,;]", element.attrib["points"])])
    if element.tag == "mask":
        return corners_of(*numbers("left", "top", "width", "height"))
    if element.tag == "ellipse":
        x, y, a, b = numbers("cx", "cy", "rx", "ry")
        c = cos(radians(degrees))
        s = sin(radians(degrees))
        return corners_about(x, y, 2 * hypot(a * c, b * s), 2 * hypot(a * s, b * c))
    return NO_AREA
