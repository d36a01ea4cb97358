"""CVAT's own XML: `<image>`s with their shapes, or for a video, `<track>`s with a shape in each frame."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import cos, hypot, radians, sin
from pathlib import Path

from lxml.etree import _Element as Element

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import NO_AREA, Corners, from_centre, from_outline, from_xywh, rotated
from seewhy.boxes.datasets.dataset import ClassNames
from seewhy.boxes.datasets.pictures import PictureLocator, as_photo_name, children
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels, Shape, merge_groups
from seewhy.media.finding import is_video
from seewhy.runtime.documents import read_xml
from seewhy.runtime.errors import BadFile
from seewhy.runtime.records import Records, reading


def recognises(path: Path, head: str) -> bool:
    """Tell whether a file has CVAT's `<annotations>`, and not Pascal VOC's `<annotation>`."""
    return bool(re.search(r"<annotations[\s>]", head)) and not re.search(r"(?i)<annotation[\s/>]", head)


def read(path: Path, pictures: PictureLocator) -> list[ImageLabels]:
    """Read the labels of every photo, or of every video frame, of a task."""
    root = read_xml(path)
    is_video_task = root.find("image") is None and root.find("meta") is not None
    read_task = _frames if is_video_task else _photos
    with Records(path) as records:
        images = list(read_task(root, path, pictures, records))
    class_names = ClassNames([name.text or "" for name in root.iterfind("meta/*/labels/label/name")])
    for image in images:
        image.class_names = class_names
    return images


def _photos(root: Element, path: Path, pictures: PictureLocator, records: Records) -> Iterator[ImageLabels]:
    for image in root.iterfind("image"):
        with records.one(image.sourceline, "<image>"):
            name = as_photo_name(fields.file_name(image.attrib["name"]))
            if image.get("subset"):
                name = f"{image.get('subset')}/{name}"
            size = fields.size(image.get("width"), image.get("height"))
            shapes = []
            for element in image:
                if element.tag != "tag":  # a <tag> labels the whole photo, and has no shape
                    with records.one(element.sourceline, f"<{element.tag}>"):
                        shapes.append(_shape(element, owner=element))
            yield ImageLabels(name, pictures.find(path, name), merge_groups(shapes), size)


def _frames(root: Element, path: Path, pictures: PictureLocator, records: Records) -> Iterator[ImageLabels]:
    """Yield every frame of a task or job: as photos if those were exported with it, or else of its video."""
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise BadFile(path, "holds the tracks of several videos; export each task, or as CVAT for images")
    shapes = defaultdict(list)
    for track in root.iterfind("track"):
        for element in track.iterfind("*[@frame]"):
            with records.one(element.sourceline, f"<{element.tag}>"):
                if not fields.flag(element.get("outside")):
                    shapes[fields.frame_index(element.get("frame"))].append(_shape(element, owner=track))

    def setting(name: str) -> str:
        return root.findtext(f"meta//{name}", "").strip()

    with reading(path, part="<meta>"):
        size = fields.size(setting("original_size/width"), setting("original_size/height"))
        first = fields.frame_index(setting("start_frame") or 0)
        # The step is checked as a frame's number is: it must be whole, and 1 or more.
        step = fields.frame_index(setting("frame_filter").removeprefix("step=") or 1, first=1) + 1
        last = fields.frame_index(setting("stop_frame") or max(shapes, default=0))
        fields.check_length(last)
    frames = sorted({*range(first, last + 1, step), *shapes})
    video_name = _video_name(setting("source").replace("\\", "/"), path)
    video = pictures.find(path, video_name)
    has_photos = not video and frames and pictures.find(path, _exported_name(frames[0]))
    for frame in frames:
        boxes = merge_groups(shapes[frame])
        if has_photos:
            name = _exported_name(frame)
            yield ImageLabels(name, pictures.find(path, name), boxes, size)
        else:
            yield ImageLabels(video_name, video, boxes, size, frame)


def _exported_name(frame: int) -> str:
    return f"frame_{frame:06}.png"


def _video_name(source: str, path: Path) -> str:
    """Name the task's video. A job's export has no `source`, so the one video beside it is taken."""
    if is_video(Path(source)):
        return source
    videos = [file for file in children(path.parent) if is_video(file)]
    return videos[0].name if len(videos) == 1 else "video.mp4"


def _shape(element: Element, owner: Element) -> Shape:
    """Read a shape. `owner` holds its label and its group, and is the shape itself or its track."""
    attributes = {attribute.get("name", ""): attribute.text for attribute in element.iterfind("attribute")}
    box = Box(owner.attrib["label"], _corners(element), fields.ignore_flag(attributes))
    group = owner.get("group_id")
    return Shape(box, None if group == "0" else group, is_outline=element.tag in ("polygon", "mask"))


def _corners(element: Element) -> Corners:
    def numbers(*names: str) -> Corners:
        return fields.four_numbers([element.attrib[name] for name in names])

    degrees = fields.number(element.get("rotation") or 0)
    if element.tag == "box":
        return rotated(numbers("xtl", "ytl", "xbr", "ybr"), degrees)
    if element.tag == "polygon":
        return from_outline([fields.number(value) for value in re.split("[,;]", element.attrib["points"])])
    if element.tag == "mask":
        return from_xywh(*numbers("left", "top", "width", "height"))
    if element.tag == "ellipse":
        x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
        cosine = cos(radians(degrees))
        sine = sin(radians(degrees))
        width = 2 * hypot(radius_x * cosine, radius_y * sine)
        height = 2 * hypot(radius_x * sine, radius_y * cosine)
        return from_centre(x, y, width, height)
    return NO_AREA
