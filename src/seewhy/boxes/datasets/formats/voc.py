"""Pascal VOC: an XML file for each photo. MIT's LabelMe is laid out alike, with outlines for boxes."""

import re
from collections.abc import Iterator
from math import degrees
from pathlib import Path

from lxml.etree import _Element as Element

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import Box, Corners, Sheet, corners_about, corners_round, rotated
from seewhy.boxes.datasets.pictures import Pictures
from seewhy.runtime.documents import read_xml
from seewhy.runtime.errors import BadFile
from seewhy.runtime.records import Records, reading


def recognises(path: Path, head: str) -> bool:
    return bool(re.search(r"(?i)<annotation[\s/>]", head))


def read(path: Path, pictures: Pictures) -> Iterator[Sheet]:
    root = read_xml(path)
    if _tag(root) != "annotation":
        raise BadFile(path, f"has <{_tag(root)}> where Pascal VOC has <annotation>; export COCO, VOC or YOLO")
    for element in root.iter():
        element.tag = _tag(element)
    with reading(path, part="<size>"):
        size = fields.size(_text(root, "size/width"), _text(root, "size/height"))
    boxes = []
    with Records(path) as records:
        for index, entry in enumerate(root.findall("object"), 1):
            with records.one(part=f"<object> {index}"):
                marks = {each.tag: each.text for each in entry}
                marks |= {
                    _text(each, "name"): _text(each, "value")
                    for each in entry.iterfind("attributes/attribute")
                }
                if not fields.flag(marks.get("deleted")):
                    corners = rotated(_corners(entry), fields.number(marks.get("rotation") or 0))  # CVAT's
                    boxes.append(Box(_needed(entry, "name"), corners, fields.ignore_mark(marks)))
    yield Sheet(*pictures.described_by(path, _text(root, "filename")), boxes, size)


def _corners(entry: Element) -> Corners:
    def numbers(parent: str, *names: str) -> Corners:
        return fields.four_numbers([_needed(entry, f"{parent}/{name}") for name in names])

    if entry.find("bndbox") is None:
        if entry.find("robndbox") is not None:  # roLabelImg's, in radians
            angle = fields.number(_needed(entry, "robndbox/angle"))
            return corners_about(*numbers("robndbox", "cx", "cy", "w", "h"), degrees(angle))
        if points := entry.findall("polygon/pt"):
            return corners_round([fields.number(_needed(point, axis)) for point in points for axis in "xy"])
    return numbers("bndbox", "xmin", "ymin", "xmax", "ymax")


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def _text(element: Element, name: str) -> str:
    return element.findtext(name, "").strip()


def _needed(element: Element, name: str) -> str:
    if not (text := _text(element, name)):
        raise ValueError(f"has no <{name}>")
    return text
