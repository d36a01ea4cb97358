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

# COCO's and Karpathy's documents open one of these lists within their first lines.
_DOCUMENT = re.compile(r'"(images|annotations|licenses)"\s*:\s*\[\s*\{')
_COCO_KEYS = {"images", "annotations", "id", "image_id", "file_name", "coco_url", "caption"}
_KARPATHY_KEYS = {"images", "filename", "filepath", "sentences", "raw", "tokens"}
_USED_KEYS = _COCO_KEYS | _KARPATHY_KEYS
# How many bytes are searched at a time.
_CHUNK_BYTES = 1 << 20
# How many bytes of the previous chunk are searched again, for a key that spans the two.
_OVERLAP_BYTES = 32


def recognises(path: Path, head: str) -> bool:
    """Tell whether a JSON file begins like COCO's or Karpathy's, be it of captions or of boxes."""
    return path.suffix.lower() != ".jsonl" and bool(_DOCUMENT.search(head))


def mentions_captions(path: Path) -> bool:
    """Tell whether a file has a key of captions. It is not parsed, as COCO's boxes can be a gigabyte."""
    keys = [f'"{key}"'.encode(code) for key in ("caption", "sentences") for code in ("utf-8", "utf-16-le")]
    window = b""
    with path.open("rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            window = window[-_OVERLAP_BYTES:] + chunk
            if any(key in window for key in keys):
                return True
    return False


def read(path: Path) -> Iterator[PhotoRecord]:
    """Yield a record for each photo, with all its captions."""
    document = read_json(path, _without_unused_keys)
    try:
        if "annotations" in document:
            yield from _read_coco(document, path)
        else:
            yield from _read_karpathy(document, path)
    except KeyError as error:
        raise BadFile(path, f'lacks the key "{error.args[0]}" of COCO captions or Karpathy JSON') from error
    except (AttributeError, TypeError) as error:
        raise BadFile(path, "is not laid out as COCO captions or Karpathy JSON") from error


def _without_unused_keys(item: dict[str, Any]) -> dict[str, Any]:
    """Shrink each JSON object as it is parsed, since most of such a file is not needed."""
    if item.get("raw"):  # one of Karpathy's sentences, whose tokens only repeat it
        return {"raw": item["raw"]}
    return {key: value for key, value in item.items() if key in _USED_KEYS}


def _read_coco(document: dict[str, Any], path: Path) -> Iterator[PhotoRecord]:
    captions: dict[str, list[str]] = {str(image["id"]): [] for image in document["images"]}
    orphans = 0
    with Records(path) as records:
        for index, annotation in enumerate(document["annotations"]):
            with records.one(part=f"annotations[{index}]"):
                image_id = str(annotation["image_id"])
                if image_id not in captions:
                    orphans += 1
                elif annotation.get("caption"):
                    captions[image_id].append(str(annotation["caption"]))
    if orphans:
        log.warning("%s: %d of its captions belong to none of its images", path, orphans)
    with Records(path) as records:
        for index, image in enumerate(document["images"]):
            with records.one(part=f"images[{index}]"):
                # If both keys are missing, the last look-up raises a KeyError that names "file_name".
                name = image.get("file_name") or image.get("coco_url") or image["file_name"]
                yield PhotoRecord(path, str(name), captions=tuple(captions[str(image["id"])]))


def _read_karpathy(document: dict[str, Any], path: Path) -> Iterator[PhotoRecord]:
    with Records(path) as records:
        for index, image in enumerate(document["images"]):
            with records.one(part=f"images[{index}]"):
                name = "/".join(part for part in (image.get("filepath"), image["filename"]) if part)
                captions = (
                    sentence.get("raw") or " ".join(sentence["tokens"]) for sentence in image["sentences"]
                )
                yield PhotoRecord(path, name, captions=tuple(map(str, captions)))
