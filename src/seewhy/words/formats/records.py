"""JSON with an object for each photo: `metadata.jsonl`, or the same objects in one list."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from seewhy.runtime.errors import BadFile
from seewhy.runtime.text import column_name, read_head, read_json, read_json_lines
from seewhy.words.formats import columns
from seewhy.words.formats.entry import Entry
from seewhy.words.formats.tags import split_tags, with_parents

_key_name = lru_cache(maxsize=256)(column_name)


def recognises(head: str) -> bool:
    """A key whose value is an object does not count: that is how `words tag` writes its scored tags."""
    keys = {column_name(key) for key in re.findall(r'"([\w -]{1,20})"\s*:\s*[^\s{]', head)}
    is_json = head.lstrip().startswith(("{", "["))
    return is_json and not keys.isdisjoint(columns.FILE) and any(map(columns.holds_words, keys))


def read(path: Path) -> Iterator[Entry]:
    is_list = read_head(path).lstrip().startswith("[")
    records = ((None, record) for record in read_json(path)) if is_list else read_json_lines(path)
    known = False
    for line, record in records:
        fields = {_key_name(key): value for key, value in record.items()} if isinstance(record, dict) else {}
        known = known or columns.LABEL in fields or any(map(columns.holds_words, fields))
        yield _entry(fields, path, line)
    if not known:
        raise BadFile(path, f"{columns.MISSING} key")


def _entry(fields: dict[str, Any], path: Path, line: int | None) -> Entry:
    photo = next((fields[key] for key in columns.FILE if isinstance(fields.get(key), str | int)), None)
    if photo is None:
        raise BadFile(path, 'has a record that names no photo; give each a "file_name"', line)
    tags, captions = [], []
    for key, value in fields.items():
        if columns.holds_tags(key):
            tags += split_tags(value) if isinstance(value, str) else _texts(key, value, path, line)
        elif columns.holds_captions(key):
            captions += _texts(key, value, path, line)
    label = fields.get(columns.LABEL)
    label = None if label in (None, "") else str(label)
    return Entry(path, str(photo), with_parents(tags), tuple(captions), label, line)


def _texts(key: str, value: Any, path: Path, line: int | None) -> list[str]:
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        cause = f'"{key}" must be text or a list of texts; scored tags are predictions, and are not learned'
        raise BadFile(path, cause, line)
    return [str(item) for item in items if item not in (None, "") and item == item]  # pandas writes NaN
