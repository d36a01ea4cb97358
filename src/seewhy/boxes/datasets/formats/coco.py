"""COCO JSON: data sets, and results lists."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seewhy.boxes.classes import COCO_BY_ID, class_key
from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import (
    Annotated,
    Box,
    Numbering,
    Sheet,
    corners_of,
    corners_round,
    rotated,
    visible_share,
)
from seewhy.boxes.datasets.found import Collector, rounded, track_ids
from seewhy.boxes.datasets.pictures import Pictures
from seewhy.boxes.detections import FrameResult
from seewhy.boxes.geometry import xyxy_to_xywh
from seewhy.media.finding import is_video
from seewhy.runtime.documents import read_json
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.paths import relative_name
from seewhy.runtime.records import Records, reading
from seewhy.runtime.text import read_head

_LIST = re.compile(r'"(images|annotations|categories|licenses)"\s*:\s*\[')
_OURS = "Written by seewhy people convert"
_CATEGORY_IDS = {name: number for number, name in enumerate(COCO_BY_ID) if name}


def recognises(path: Path, head: str) -> bool:
    """By its lists. Label Studio's `notes.json` has categories alone, and COCO's captions have no boxes."""
    lists = set(_LIST.findall(head)) if head.lstrip().startswith("{") else set()
    is_whole = head.rstrip().endswith("}") and len(head) < 4000
    has_boxes = not path.name.startswith(("captions", "panoptic", "image_info", "notes.json"))
    return has_boxes and ("images" in lists if is_whole else bool(lists))


def is_original(path: Path, head: str) -> bool:
    """Not a copy by `convert`, which may be older than the labels that lie beside it."""
    return recognises(path, head) and _OURS not in head


def is_copy(path: Path) -> bool:
    return _OURS in read_head(path)


def read(path: Path, pictures: Pictures) -> Iterable[Sheet]:
    document = read_json(path, _without_outlines)
    if isinstance(document, list):
        raise BadFile(path, "is a list, like detections, and not a COCO data set; labels go first")
    with reading(path):
        info = document.get("info")
        folder = info.get("image_folder") if isinstance(info, dict) else None
        images = list(document["images"])
        annotations = list(document.get("annotations") or ())
    with reading(path, part="a category"):
        numbering = _numbering(list(document.get("categories") or ()))
    labels = numbering.by_id
    sheets: dict[str, Sheet] = {}
    by_name: dict[tuple[str, int | None], Sheet] = {}
    listed = []
    with Records(path) as records:
        for index, image in enumerate(images):
            with records.one(part=f"images[{index}]"):
                listed.append((index, _sheet(image, path, folder, pictures)))
    for index, sheet in listed:
        image_id = sheet.image_id
        sheet.numbering = numbering
        sheet = by_name.setdefault((sheet.name, sheet.frame), sheet)  # listed twice, with two ids
        if sheets.setdefault(_key(image_id), sheet) is not sheet:
            raise BadFile(path, f"images[{index}] repeats the id {image_id!r}; give each picture its own")
    orphans = []
    with Records(path) as records:
        for index, annotation in enumerate(annotations):
            with records.one(part=f"annotations[{index}]"):
                category = _key(annotation.get("category_id", min(labels) if len(labels) == 1 else 1))
                if (owner := sheets.get(_key(annotation["image_id"]))) and (category in labels or not labels):
                    owner.boxes.append(_box(annotation, labels.get(category, category)))
                else:
                    orphans.append(
                        f"category_id {category}" if owner else f"image_id {annotation['image_id']}"
                    )
    if orphans:
        note = (
            "%s: orphan annotations, whose picture or category is not listed, dropped: %d (the first has %s)"
        )
        log.warning(note, path, len(orphans), orphans[0])
    return by_name.values()


def _without_outlines(entry: dict[str, Any]) -> dict[str, Any]:
    """Outlines are most of a large file, and are needed only where a tool left out the box."""
    if entry.get("bbox"):
        entry.pop("segmentation", None)
        entry.pop("keypoints", None)
    return entry


def _key(value: Any) -> str:
    """Ids are opaque, but tools write the same one as 7 here and "7" there."""
    return str(fields.identifier(value))


def _numbering(categories: list[dict[str, Any]]) -> Numbering:
    """Roboflow lists the parent of all its classes as category 0, which a YOLO model does not count."""
    by_id = {_key(each["id"]): str(each["name"]).strip() for each in categories}
    has_parent = len(categories) > 1 and all(
        each.get("supercategory") == by_id.get("0", 0) for each in categories[1:]
    )
    ids = sorted(by_id, key=lambda key: key.zfill(20))
    return Numbering([by_id[key] for key in ids[has_parent:]], by_id)


def _sheet(image: dict[str, Any], path: Path, folder: Any, pictures: Pictures) -> Sheet:
    name = fields.file_name(image.get("im_name") or image["file_name"])  # CityPersons has im_name
    found = pictures.find(path, fields.file_name(f"{folder}/{name}") if isinstance(folder, str) else name)
    frame = fields.frame_index(image["frame"]) if is_video(Path(name)) else None
    size = fields.size(image.get("width"), image.get("height"))
    return Sheet(name, found, [], size, frame, fields.identifier(image["id"]), image.get("caltech") is True)


def _box(annotation: dict[str, Any], label: str) -> Box:
    if (
        not annotation.get("bbox")
        and isinstance(outlines := annotation.get("segmentation"), list)
        and outlines
    ):
        corners = corners_round([fields.number(value) for outline in outlines for value in outline])
    else:  # CVAT gives a turned box as it was before its rotation
        degrees = (
            attributes.get("rotation") if isinstance(attributes := annotation.get("attributes"), dict) else 0
        )
        corners = rotated(corners_of(*fields.four_numbers(annotation["bbox"])), fields.number(degrees or 0))
    if annotation.get("vis_bbox"):
        visibility = visible_share(corners, corners_of(*fields.four_numbers(annotation["vis_bbox"])))
    else:
        visibility = fields.number(annotation.get("vis_ratio", 1))
    mark = next((name for name in ("iscrowd", "ignore") if fields.flag(annotation.get(name))), "")
    box = Box(label, corners, mark, visibility, fields.flag(annotation.get("upright", 1)))
    return box._replace(mot=annotation["mot"]) if annotation.get("mot") in ("distractor", "object") else box


def dataset_document(dataset: Sequence[Annotated], folder: Path, **extra: str) -> dict[str, Any]:
    """A data set as COCO, for a file in `folder`. `extra` goes into every annotation."""
    ids = [each.image_id for each in dataset]
    if None in ids or len(set(map(str, ids))) < len(ids):
        ids = list(range(1, len(ids) + 1))
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, each in zip(ids, dataset, strict=True):
        image = {"id": image_id, "file_name": each.name, "frame": each.frame, "caltech": each.caltech or None}
        image |= dict(zip(("width", "height"), each.size or (0, 0), strict=True))
        images.append({key: value for key, value in image.items() if value is not None})
        for annotation in _annotations(each):
            annotations.append({"id": len(annotations) + 1, "image_id": image_id, **annotation, **extra})
    info = {"description": _OURS}
    if located := next((each for each in dataset if each.path), None):
        info["image_folder"] = relative_name(str(located.path).removesuffix(located.name), folder)
    categories = [{"id": 1, "name": "person", "supercategory": "person"}]
    return {
        "info": info,
        "licenses": [],
        "categories": categories,
        "images": images,
        "annotations": annotations,
    }


def _annotations(annotated: Annotated) -> Iterator[dict[str, Any]]:
    boxes = xyxy_to_xywh(np.concatenate([annotated.xyxy, annotated.ignore]).astype(float).round(3)).round(3)
    for index, box in enumerate(boxes.tolist()):
        is_region = index >= len(annotated.xyxy)
        entry: dict[str, Any] = {
            "category_id": 1,
            "bbox": box,
            "area": round(box[2] * box[3], 2),
            "iscrowd": int(is_region),
        }
        if not is_region and annotated.visibility[index] < 1:
            entry["vis_ratio"] = float(str(annotated.visibility[index]))
        if not is_region and not annotated.upright[index]:
            entry["upright"] = 0
        for role, own in (("distractor", annotated.distractors), ("object", annotated.objects)):
            if is_region and (own == annotated.ignore[index - len(annotated.xyxy)]).all(1).any():
                entry["mot"] = role
        yield entry | {"segmentation": []}


def read_results(path: Path, found: Collector) -> None:
    entries = read_json(path, _without_outlines)
    if not isinstance(entries, list):
        raise BadFile(path, "is not a list of detections; give the truth first and the detections after it")
    found.has_category_ids = True
    with Records(path) as records:
        for index, entry in enumerate(entries):
            with records.one(part=f"detection [{index}]"):
                name = fields.file_name(entry["file_name"]) if entry.get("file_name") else ""
                frame = None if entry.get("frame") is None else fields.frame_index(entry["frame"])
                is_named = (name or found.unnamed) and entry.get("image_id") is None
                image_id = None if is_named else fields.identifier(entry["image_id"])
                corners = corners_of(*fields.four_numbers(entry["bbox"]))
                score = fields.number(entry["score"])
                label = _key(entry.get("category_name") or entry.get("category_id", 1))
                found.add(found.picture(name, frame, image_id), corners, score, label)


def write_results(results: Iterable[FrameResult]) -> Iterator[str]:
    """A results list. Without an annotation file's id, the name serves: a made-up number could match one."""
    yield "["
    separator = "\n"
    for result in results:
        found = result.detections
        own_id = result.file if result.frame is None else f"{result.file}:{result.frame}"
        picture = {
            "image_id": own_id if result.image_id is None else result.image_id,
            "file_name": result.file,
        }
        if result.frame is not None:
            picture["frame"] = result.frame
        lines = [
            json.dumps(
                picture
                | {"category_id": _CATEGORY_IDS.get(class_key(name), 0), "bbox": box, "score": score}
                | ({} if found.class_name is None else {"category_name": name})
                | ({} if track < 0 else {"track_id": track})
            )
            for (box, score), track, name in zip(
                rounded(found, xywh=True), track_ids(found), found.classes.tolist(), strict=True
            )
        ]
        yield separator + ",\n".join(lines) if lines else ""
        separator = ",\n" if lines else separator
    yield "\n]\n"
