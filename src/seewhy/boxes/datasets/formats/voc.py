"""Pascal VOC: an XML file for each photo. MIT's LabelMe is laid out alike, with outlines for boxes."""

import re
from collections.abc import Iterator
from math import degrees
from pathlib import Path

from lxml.etree import _Element as Element

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import Corners, from_centre, from_outline, rotated
from seewhy.boxes.datasets.pictures import PictureLocator
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.runtime.documents import read_xml
from seewhy.runtime.errors import BadFile
from seewhy.runtime.records import Records, reading


def recognises(path: Path, head: str) -> bool:
    """Tell whether a file has an `<annotation>` element."""
    return bool(re.search(r"(?i)<annotation[\s/>]", head))


def read(path: Path, pictures: PictureLocator) -> Iterator[ImageLabels]:
    """Yield the labels of the file's one photo."""
    root = read_xml(path)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()  # without any namespace
    if root.tag != "annotation":
        raise BadFile(path, f"has <{root.tag}> where Pascal VOC has <annotation>; export COCO, VOC or YOLO")
    with reading(path, part="<size>"):
        size = fields.size(_text(root, "size/width"), _text(root, "size/height"))
    boxes = []
    with Records(path) as records:
        for index, entry in enumerate(root.findall("object"), 1):
            with records.one(part=f"<object> {index}"):
                attributes = _attributes(entry)
                if not fields.flag(attributes.get("deleted")):
                    corners = rotated(_corners(entry), fields.number(attributes.get("rotation") or 0))
                    boxes.append(Box(_required_text(entry, "name"), corners, fields.ignore_flag(attributes)))
    name, photo = pictures.photo_of(path, _text(root, "filename"))
    yield ImageLabels(name, photo, boxes, size)


def _attributes(entry: Element) -> dict[str, str | None]:
    """Return the texts of an object's children by tag, together with the `<attribute>`s that CVAT adds."""
    attributes = {child.tag: child.text for child in entry}
    for attribute in entry.iterfind("attributes/attribute"):
        attributes[_text(attribute, "name")] = _text(attribute, "value")
    return attributes


def _corners(entry: Element) -> Corners:
    def numbers(parent: str, *names: str) -> Corners:
        return fields.four_numbers([_required_text(entry, f"{parent}/{name}") for name in names])

    if entry.find("bndbox") is None:
        if entry.find("robndbox") is not None:  # roLabelImg's rotated box
            radians = fields.number(_required_text(entry, "robndbox/angle"))
            return from_centre(*numbers("robndbox", "cx", "cy", "w", "h"), degrees(radians))
        points = entry.findall("polygon/pt")
        if points:
            return from_outline(
                [fields.number(_required_text(point, axis)) for point in points for axis in "xy"]
            )
    return numbers("bndbox", "xmin", "ymin", "xmax", "ymax")


def _text(element: Element, name: str) -> str:
    return element.findtext(name, "").strip()


def _required_text(element: Element, name: str) -> str:
    text = _text(element, name)
    if not text:
        raise ValueError(f"has no <{name}>")
    return text
