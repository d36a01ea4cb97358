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


def has_standard_name(path: Path) -> bool:
    """Tell whether a file's name alone says that it holds the photos' words."""
    return path.name.lower() in ("metadata.csv", "metadata.tsv", "metadata.jsonl")


def find_metadata(files: Iterable[Path]) -> list[Path]:
    """Pick the metadata files: those with a standard name or, in a folder without one, a known content."""
    candidates = [path for path in files if path.suffix.lower() in _SUFFIXES]
    folders_with_standard = {path.parent for path in candidates if has_standard_name(path)}
    return [
        path
        for path in candidates
        if has_standard_name(path) or (path.parent not in folders_with_standard and _holds_words(path))
    ]


def read_metadata(path: Path) -> Iterator[PhotoRecord]:
    """Yield the records of a metadata file, whose format is told by its content."""
    head = read_head(path)
    if _is_json(path, head):
        return caption_json.read(path) if caption_json.recognises(path, head) else records.read(path)
    if flickr.recognises(head) and not table.recognises(head):
        return flickr.read(path)
    return table.read(path)


def _holds_words(path: Path) -> bool:
    with suppress(BadFile):
        head = read_head(path)
        if not _is_json(path, head):
            return table.recognises(head) or flickr.recognises(head)
        if caption_json.recognises(path, head):
            return caption_json.mentions_captions(path)
        return records.recognises(head) and not json_sidecar.is_takeout(head)
    return False


def _is_json(path: Path, head: str) -> bool:
    return "json" in path.suffix.lower() or bool(re.match(r'\s*(\[\s*)?\{\s*"', head))
