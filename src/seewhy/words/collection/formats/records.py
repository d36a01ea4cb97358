"""JSON with an object for each photo: `metadata.jsonl`, or one list of the same, as from ExifTool."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from seewhy.runtime.documents import read_json, read_json_lines
from seewhy.runtime.errors import BadFile
from seewhy.runtime.records import Records
from seewhy.runtime.tables import column_name
from seewhy.runtime.text import read_head
from seewhy.words.collection import columns
from seewhy.words.collection.tags import PhotoRecord

# The start of a document that is one object, spread over several lines.
_ONE_OBJECT = re.compile(r"\s*\{[^\n}]*\n")
# A key whose value is no object. `words tag` writes its scored tags as an object, and those are not words.
_PLAIN_KEY = re.compile(r'"([\w :-]{1,40})"\s*:\s*[^\s{]')


def recognises(head: str) -> bool:
    """Tell whether a JSON file's first characters have records with a key for a photo and one for words."""
    if _ONE_OBJECT.match(head):
        return False
    keys = tuple(column_name(key) for key in _PLAIN_KEY.findall(head))
    return any(key in columns.FILE_COLUMNS for key in keys) and bool(columns.word_columns(keys))


def read(path: Path) -> Iterator[PhotoRecord]:
    """Yield a record for each object. Raises `BadFile` if none has words, a date or a label."""
    has_known_key = False
    with Records(path) as records:
        for line, entry in _entries(path):
            fields = columns.named_fields(entry)
            has_known_key = has_known_key or columns.has_known_column(tuple(fields))
            with records.one(line):
                yield columns.photo_record(path, _photo_name(fields), list(fields.items()), line)
    if not has_known_key:
        raise BadFile(path, f"{columns.NO_KNOWN_COLUMN} key")


def _photo_name(fields: dict[str, Any]) -> str:
    for key in columns.FILE_COLUMNS:
        if isinstance(fields.get(key), str | int):
            return str(fields[key])
    raise ValueError('has a record that names no photo; give each a "file_name"')


def _entries(path: Path) -> Iterable[tuple[int | None, Any]]:
    """Give each object with its line, which is None unless the file is JSON Lines."""
    head = read_head(path)
    if head.lstrip().startswith("["):
        return ((None, entry) for entry in read_json(path))
    if _ONE_OBJECT.match(head) and path.suffix.lower() == ".json":
        return [(None, read_json(path))]
    return read_json_lines(path)
