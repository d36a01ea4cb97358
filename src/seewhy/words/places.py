"""What `words where` writes for its photos: heat maps, and boxes to start a data set from."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from seewhy.boxes.datasets.yolo_labels import YoloLabels
from seewhy.boxes.geometry import as_boxes, xyxy_to_xywh
from seewhy.media.images import open_image
from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.mapping import map_files
from seewhy.runtime.paths import relative_name
from seewhy.words.collection.reading import Photo, read_several
from seewhy.words.dictionary.encoding import NOTHING_READ
from seewhy.words.opening import open_locator
from seewhy.words.tagging.heatmap import draw_place
from seewhy.words.tagging.where import Place

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_LONGEST_SIDE = 2000
_SOURCE = "model-labelled"


def locate_all(
    model: Path,
    inputs: Sequence[Path],
    word: str,
    drawings: Path | None,
    coco: Path | None,
    yolo: Path | None,
) -> Iterator[tuple[str, Place]]:
    """Each photo's name and place, as it is found. One photo that cannot be read is an error."""
    is_one = len(inputs) == 1 and not inputs[0].is_dir()
    photos = [Photo(inputs[0].name, inputs[0])] if is_one else read_several(inputs).photos
    if drawings and is_one != (drawings.suffix.lower() in _SUFFIXES):
        raise SeewhyError(
            f"{drawings}: name a .png, .jpg or .webp file for one photo, or a folder for several"
        )
    for path in filter(None, (coco, drawings if is_one else None)):
        check_writable(path, [model, *(photo.path for photo in photos)])
    locate = open_locator(model, word)
    labels = yolo and YoloLabels(yolo, _SOURCE)
    found = []
    places = (
        [(photos[0], locate(photos[0].path))] if is_one else map_files(lambda each: locate(each.path), photos)
    )
    for photo, place in places:
        if drawings:
            _draw(photo, place, drawings if is_one else drawings / f"{photo.name}.heat.jpg")
        if labels:
            labels.add(photo.name, None, place.size, as_boxes(place.boxes), [place.word] * len(place.boxes))
        found.append((photo.path, place.word, place.size, place.boxes))
        yield photo.name, place
    if not found:
        raise SeewhyError(NOTHING_READ)
    if coco:
        with atomic_write(coco) as temporary:
            temporary.write_text(json.dumps(_coco(found, coco.absolute().parent)) + "\n", encoding="utf-8")
    for path in filter(None, (drawings, coco, yolo)):
        log.info("wrote %s", path)


def _draw(photo: Photo, place: Place, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as temporary:
        draw_place(open_image(photo.path, _LONGEST_SIDE), place).save(temporary)


def _coco(found: Sequence[tuple[Path, str, tuple[int, int], Any]], folder: Path) -> dict[str, Any]:
    images = []
    annotations = list[dict[str, Any]]()
    for number, (path, _, (width, height), boxes) in enumerate(found, 1):
        images.append(
            {
                "id": number,
                "file_name": relative_name(path.absolute(), folder),
                "width": width,
                "height": height,
            }
        )
        for box in xyxy_to_xywh(as_boxes(boxes)).astype(float).round(1).tolist():
            entry = {
                "image_id": number,
                "category_id": 1,
                "bbox": box,
                "area": round(box[2] * box[3], 1),
                "iscrowd": 0,
            }
            annotations.append({"id": len(annotations) + 1, **entry, "source": _SOURCE})
    categories = [{"id": 1, "name": found[0][1]}]
    return {
        "info": {"description": _SOURCE},
        "images": images,
        "annotations": annotations,
        "categories": categories,
    }
