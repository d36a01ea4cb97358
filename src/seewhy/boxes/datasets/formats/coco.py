"""COCO JSON data sets, read and written. `coco_results.py` has COCO's lists of detections."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import Corners, from_outline, from_xywh, rotated, visible_fraction
from seewhy.boxes.datasets.dataset import Annotated, ClassNames
from seewhy.boxes.datasets.pictures import PictureLocator
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.boxes.detections import PERSON
from seewhy.boxes.geometry import xyxy_to_xywh
from seewhy.media.finding import is_video
from seewhy.runtime.atomic import atomic_write
from seewhy.runtime.documents import read_json
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.paths import relative_name
from seewhy.runtime.records import Records, reading
from seewhy.runtime.text import read_head

#: The `source` of an annotation that a model made.
MODEL_LABELLED = "model-labelled"

_TOP_LEVEL_LIST = re.compile(r'"(images|annotations|categories|licenses)"\s*:\s*\[')
# Files that begin like a data set and hold no boxes: COCO's own, and one of Label Studio's.
_WITHOUT_BOXES = ("captions", "panoptic", "image_info", "notes.json")
# A file's head that has fewer characters than this was not cut off, and so is the whole file.
_MAX_WHOLE_HEAD = 4000
_CONVERTED_DESCRIPTION = "Written by seewhy people convert"


def recognises(path: Path, head: str) -> bool:
    """Tell whether a file is a JSON object with COCO's lists. If it is short, it must have `images`."""
    if not head.lstrip().startswith("{") or path.name.startswith(_WITHOUT_BOXES):
        return False
    lists = _TOP_LEVEL_LIST.findall(head)
    is_whole = head.rstrip().endswith("}") and len(head) < _MAX_WHOLE_HEAD
    return "images" in lists if is_whole else bool(lists)


def is_original(path: Path, head: str) -> bool:
    """Tell whether a file is COCO that `convert` did not write. A converted copy may be out of date."""
    return recognises(path, head) and _CONVERTED_DESCRIPTION not in head


def is_converted_copy(path: Path) -> bool:
    """Tell whether `people convert` wrote a file."""
    return _CONVERTED_DESCRIPTION in read_head(path)


def read(path: Path, pictures: PictureLocator) -> Iterable[ImageLabels]:
    """Read the labels of every picture that the file lists."""
    document = read_json(path, without_outlines)
    if isinstance(document, list):
        raise BadFile(path, "is a list, like detections, and not a COCO data set; labels go first")
    with reading(path):
        info = document.get("info")
        folder = info.get("image_folder") if isinstance(info, dict) else None
        entries = list(document["images"])
        annotations = list(document.get("annotations") or ())
    with reading(path, part="a category"):
        class_names = _class_names(list(document.get("categories") or ()))

    by_index = {}
    with Records(path) as records:
        for index, entry in enumerate(entries):
            with records.one(part=f"images[{index}]"):
                by_index[index] = _image(entry, path, folder, pictures)
    by_id: dict[str, ImageLabels] = {}
    by_name: dict[tuple[str, int | None], ImageLabels] = {}
    for index, image in by_index.items():
        image.class_names = class_names
        first = by_name.setdefault((image.name, image.frame), image)  # it may be listed under two ids
        if by_id.setdefault(id_key(image.image_id), first) is not first:
            raise BadFile(
                path, f"images[{index}] repeats the id {image.image_id!r}; give each picture its own"
            )
    _add_boxes(path, annotations, by_id, class_names)
    return by_name.values()


def without_outlines(entry: dict[str, Any]) -> dict[str, Any]:
    """Drop the outline and keypoints of a JSON object that has a box: they are most of a large file."""
    if entry.get("bbox"):
        entry.pop("segmentation", None)
        entry.pop("keypoints", None)
    return entry


def id_key(value: Any) -> str:
    """Return an id as text, since tools write the same one as 7 in one place and as "7" in another."""
    return str(fields.identifier(value))


def _class_names(categories: list[dict[str, Any]]) -> ClassNames:
    by_id = {id_key(category["id"]): str(category["name"]).strip() for category in categories}
    ids = sorted(by_id, key=lambda key: key.zfill(20))  # in numerical order
    # Roboflow lists the parent of all its classes as category 0, which a YOLO model does not count.
    others = categories[1:]
    if "0" in by_id and others and all(category.get("supercategory") == by_id["0"] for category in others):
        ids = ids[1:]
    return ClassNames([by_id[key] for key in ids], by_id)


def _image(entry: dict[str, Any], path: Path, folder: Any, pictures: PictureLocator) -> ImageLabels:
    name = fields.file_name(entry.get("im_name") or entry["file_name"])  # CityPersons has im_name
    full_name = fields.file_name(f"{folder}/{name}") if isinstance(folder, str) else name
    return ImageLabels(
        name,
        pictures.find(path, full_name),
        frame=fields.frame_index(entry["frame"]) if is_video(Path(name)) else None,
        size=fields.size(entry.get("width"), entry.get("height")),
        image_id=fields.identifier(entry["id"]),
        caltech=entry.get("caltech") is True,
    )


def _add_boxes(
    path: Path, annotations: list[Any], by_id: dict[str, ImageLabels], class_names: ClassNames
) -> None:
    """Add each annotation to its picture. Those of an unlisted picture or category get one warning."""
    labels = class_names.by_id
    default_category = min(labels) if len(labels) == 1 else 1
    orphans = []
    with Records(path) as records:
        for index, annotation in enumerate(annotations):
            with records.one(part=f"annotations[{index}]"):
                category = id_key(annotation.get("category_id", default_category))
                image = by_id.get(id_key(annotation["image_id"]))
                if image is None:
                    orphans.append(f"image_id {annotation['image_id']}")
                elif labels and category not in labels:
                    orphans.append(f"category_id {category}")
                else:
                    image.boxes.append(_box(annotation, labels.get(category, category)))
    if orphans:
        log.warning(
            "%s: orphan annotations, whose picture or category is not listed, dropped: %d (the first has %s)",
            path,
            len(orphans),
            orphans[0],
        )


def _box(annotation: dict[str, Any], label: str) -> Box:
    corners = _corners(annotation)
    if annotation.get("vis_bbox"):
        visibility = visible_fraction(corners, from_xywh(*fields.four_numbers(annotation["vis_bbox"])))
    else:
        visibility = fields.number(annotation.get("vis_ratio", 1))
    ignore_flag = next((name for name in ("iscrowd", "ignore") if fields.flag(annotation.get(name))), "")
    upright = fields.flag(annotation.get("upright", 1))
    if annotation.get("mot") in ("distractor", "object"):
        return Box(label, corners, ignore_flag, visibility, upright, mot_role=annotation["mot"])
    return Box(label, corners, ignore_flag, visibility, upright)


def _corners(annotation: dict[str, Any]) -> Corners:
    outlines = annotation.get("segmentation")
    if not annotation.get("bbox") and isinstance(outlines, list) and outlines:
        return from_outline([fields.number(value) for outline in outlines for value in outline])
    attributes = annotation.get("attributes")  # CVAT gives a rotated box as it was before its rotation
    degrees = attributes.get("rotation") if isinstance(attributes, dict) else None
    return rotated(from_xywh(*fields.four_numbers(annotation["bbox"])), fields.number(degrees or 0))


def write(document: dict[str, Any], path: Path) -> None:
    """Write a document that `dataset_document` or `predictions_document` made."""
    with atomic_write(path) as temporary:
        temporary.write_text(json.dumps(document) + "\n", encoding="utf-8")


def dataset_document(
    dataset: Sequence[Annotated], folder: Path, source: str | None = None, classes: Sequence[str] = (PERSON,)
) -> dict[str, Any]:
    """Build the COCO document of a data set, for a file in `folder`. Its categories are `classes`, from 1.

    It holds all that `read` needs to give the same boxes back. `source` goes into every annotation. COCO has
    no ignore region for all classes, so such a one is written once for each.
    """
    ids = [picture.image_id for picture in dataset]
    if None in ids or len(set(map(str, ids))) < len(ids):
        ids = list(range(1, len(ids) + 1))
    lists = _CocoLists(area_decimals=2, source=source)
    for image_id, picture in zip(ids, dataset, strict=True):
        lists.add_image(image_id, picture)
        for category, name in enumerate(classes, 1):
            lists.add_labels(image_id, picture.of_class(name), category)
    categories = [{"id": id_, "name": name, "supercategory": name} for id_, name in enumerate(classes, 1)]
    info = {"description": _CONVERTED_DESCRIPTION}
    located = next((picture for picture in dataset if picture.path), None)
    if located:
        info["image_folder"] = relative_name(str(located.path).removesuffix(located.name), folder)
    return {
        "info": info,
        "licenses": [],
        "categories": categories,
        "images": lists.images,
        "annotations": lists.annotations,
    }


def predictions_document(photos: Sequence[Annotated], class_name: str) -> dict[str, Any]:
    """Build the COCO document of a model's rough boxes of one class, to a tenth of a pixel.

    Each photo's `name` must lead to it from the folder of the file.
    """
    lists = _CocoLists(area_decimals=1, source=MODEL_LABELLED)
    for image_id, photo in enumerate(photos, 1):
        lists.add_image(image_id, photo)
        for box in xyxy_to_xywh(photo.xyxy).astype(float).round(1).tolist():
            lists.add_box(image_id, box, category=1)
    return {
        "info": {"description": MODEL_LABELLED},
        "images": lists.images,
        "annotations": lists.annotations,
        "categories": [{"id": 1, "name": class_name}],
    }


class _CocoLists:
    """The `images` and `annotations` of a document, as they are built up."""

    def __init__(self, area_decimals: int, source: str | None) -> None:
        self.images: list[dict[str, Any]] = []
        self.annotations: list[dict[str, Any]] = []
        self._area_decimals = area_decimals
        self._source = source

    def add_image(self, image_id: int | str | None, picture: Annotated) -> None:
        """List a picture, with the size 0 × 0 if that is not known."""
        entry: dict[str, Any] = {"id": image_id, "file_name": picture.name}
        if picture.frame is not None:
            entry["frame"] = picture.frame
        if picture.caltech:
            entry["caltech"] = True
        entry["width"], entry["height"] = picture.size or (0, 0)
        self.images.append(entry)

    def add_labels(self, image_id: int | str | None, picture: Annotated, category: int) -> None:
        """Add all of a picture's boxes and ignore regions, in one category."""
        for index, box in enumerate(_exact_xywh(picture.xyxy)):
            self.add_box(image_id, box, category, **_person_fields(picture, index), segmentation=[])
        for region, box in zip(picture.ignore, _exact_xywh(picture.ignore), strict=True):
            more = _region_fields(picture, region)
            self.add_box(image_id, box, category, is_crowd=True, **more, segmentation=[])

    def add_box(
        self,
        image_id: int | str | None,
        xywh: list[float],
        category: int,
        is_crowd: bool = False,
        **more: Any,
    ) -> None:
        """Add an annotation with the next id, and with the further fields `more`."""
        _, _, width, height = xywh
        entry = {
            "id": len(self.annotations) + 1,
            "image_id": image_id,
            "category_id": category,
            "bbox": xywh,
            "area": round(width * height, self._area_decimals),
            "iscrowd": int(is_crowd),
            **more,
        }
        if self._source:
            entry["source"] = self._source
        self.annotations.append(entry)


def _exact_xywh(xyxy: np.ndarray) -> list[list[float]]:
    """Convert (n, 4) float32 boxes to `xywh`, rounded only enough to hide float32's error."""
    if not len(xyxy):
        return []
    return xyxy_to_xywh(xyxy.astype(float).round(3)).round(3).tolist()


def _person_fields(picture: Annotated, index: int) -> dict[str, Any]:
    """Return the fields that mark a person as occluded or not upright."""
    more: dict[str, Any] = {}
    if picture.visibility[index] < 1:
        more["vis_ratio"] = float(str(picture.visibility[index]))  # by way of str, float32's 0.3 stays 0.3
    if not picture.upright[index]:
        more["upright"] = 0
    return more


def _region_fields(picture: Annotated, region: np.ndarray) -> dict[str, Any]:
    """Return the field that keeps an ignore region's role in MOT's scoring, if it has one."""
    for role, boxes in (("object", picture.objects), ("distractor", picture.distractors)):
        if (boxes == region).all(axis=1).any():
            return {"mot": role}
    return {}
