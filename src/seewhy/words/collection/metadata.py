"""Files that hold the words of many photos: finding them, and telling their formats apart."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from seewhy.runtime.errors import BadFile
from seewhy.runtime.text import read_head
from seewhy.words.collection.formats import caption_json, flickr, json_sidecar, records, table
from seewhy.words.collection.tags import PhotoRecord

_SUFFIXES = {".csv", ".tsv", ".txt", ".token", ".json", ".jsonl", ".ndjson"}


def is_standard(path: Path) -> bool:
    """Whether a file's name alone says that it holds the photos' words."""
    return path.name.lower() in ("metadata.csv", "metadata.tsv", "metadata.jsonl")


def find_metadata(files: Iterable[Path]) -> list[Path]:
    """`metadata.csv`, `.tsv` and `.jsonl`; in folders without one, whatever looks like a known format."""
    candidates = [path for path in files if path.suffix.lower() in _SUFFIXES]
    settled = {path.parent for path in candidates if is_standard(path)}
    return [
        path for path in candidates if (is_standard(path) if path.parent in settled else _holds_words(path))
    ]


def read_metadata(path: Path) -> Iterator[PhotoRecord]:
    head = read_head(path)
    if _is_json(path, head):
        return (caption_json if caption_json.recognises(path, head) else records).read(path)
    return (flickr if flickr.recognises(head) and not table.recognises(head) else table).read(path)


def _holds_words(path: Path) -> bool:
    with suppress(BadFile):
        head = read_head(path)
        if _is_json(path, head) and caption_json.recognises(path, head):
            return caption_json.mentions_captions(path)
        if _is_json(path, head):
            return records.recognises(head) and not json_sidecar.is_takeout(head)
        return table.recognises(head) or flickr.recognises(head)
    return False


def _is_json(path: Path, head: str) -> bool:
    return "json" in path.suffix.lower() or bool(re.match(r'\s*(\[\s*)?\{\s*"', head))
