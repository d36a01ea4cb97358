"""A data set's captions as one JSON document.

COCO's has `images`, and `annotations` with a `caption` each. Karpathy's has `images` with `sentences`.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seewhy.runtime.documents import read_json
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.records import Records
from seewhy.words.collection.tags import PhotoRecord

# COCO's and Karpathy's documents come to one of these lists within their first lines.
_DOCUMENT = re.compile(r'"(images|annotations|licenses)"\s*:\s*\[\s*\{')
_USED_KEYS = {"images", "annotations", "id", "image_id", "file_name", "coco_url", "caption"}
_USED_KEYS |= {"filename", "filepath", "sentences", "raw", "tokens"}


def recognises(path: Path, head: str) -> bool:
    return path.suffix.lower() != ".jsonl" and bool(_DOCUMENT.search(head))


def mentions_captions(path: Path) -> bool:
    """COCO's boxes begin just as its captions do, and can be a gigabyte: so search, and do not parse."""
    keys = [f'"{key}"'.encode(code) for key in ("caption", "sentences") for code in ("utf-8", "utf-16-le")]
    block = b""
    with path.open("rb") as stream:
        while more := stream.read(1 << 20):
            block = block[-32:] + more
            if any(key in block for key in keys):
                return True
    return False


def read(path: Path) -> Iterator[PhotoRecord]:
    document = read_json(path, _slim)
    try:
        yield from (_coco if "annotations" in document else _karpathy)(document, path)
    except KeyError as error:
        raise BadFile(path, f'lacks the key "{error.args[0]}" of COCO captions or Karpathy JSON') from error
    except (AttributeError, TypeError) as error:
        raise BadFile(path, "is not laid out as COCO captions or Karpathy JSON") from error


def _slim(item: dict[str, Any]) -> dict[str, Any]:
    """Drop, while parsing, what is most of such a file."""
    if item.get("raw"):
        return {"raw": item["raw"]}
    return {key: value for key, value in item.items() if key in _USED_KEYS}


def _coco(document: dict[str, Any], path: Path) -> Iterator[PhotoRecord]:
    captions: dict[str, list[str]] = {str(image["id"]): [] for image in document["images"]}
    orphans = 0
    with Records(path) as records:
        for index, annotation in enumerate(document["annotations"]):
            with records.one(part=f"annotations[{index}]"):
                if (found := captions.get(str(annotation["image_id"]))) is None:
                    orphans += 1
                elif caption := annotation.get("caption"):
                    found.append(str(caption))
    if orphans:
        log.warning("%s: %d of its captions belong to none of its images", path, orphans)
    with Records(path) as records:
        for index, image in enumerate(document["images"]):
            with records.one(part=f"images[{index}]"):
                name = image.get("coco_url") if not image.get("file_name") else None
                yield PhotoRecord(
                    path, str(name or image["file_name"]), captions=tuple(captions[str(image["id"])])
                )


def _karpathy(document: dict[str, Any], path: Path) -> Iterator[PhotoRecord]:
    with Records(path) as records:
        for index, image in enumerate(document["images"]):
            with records.one(part=f"images[{index}]"):
                name = "/".join(filter(None, (image.get("filepath"), image["filename"])))
                captions = (each.get("raw") or " ".join(each["tokens"]) for each in image["sentences"])
                yield PhotoRecord(path, name, captions=tuple(map(str, captions)))
