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

_ONE_OBJECT = re.compile(r"\s*\{[^\n}]*\n")  # over several lines


def recognises(head: str) -> bool:
    """A key whose value is an object does not count: that is how `words tag` writes its scored tags."""
    keys = tuple(column_name(key) for key in re.findall(r'"([\w :-]{1,40})"\s*:\s*[^\s{]', head))
    return (
        not _ONE_OBJECT.match(head)
        and not set(keys).isdisjoint(columns.FILE)
        and bool(columns.word_columns(keys))
    )


def read(path: Path) -> Iterator[PhotoRecord]:
    known = False
    with Records(path) as records:
        for line, record in _records(path):
            fields = columns.named_fields(record)
            known = known or columns.says_anything(tuple(fields))
            names = (fields[key] for key in columns.FILE if isinstance(fields.get(key), str | int))
            with records.one(line):
                if (photo := next(names, None)) is None:
                    raise ValueError('has a record that names no photo; give each a "file_name"')
                yield columns.entry_of(path, str(photo), list(fields.items()), line)
    if not known:
        raise BadFile(path, f"{columns.MISSING} key")


def _records(path: Path) -> Iterable[tuple[int | None, Any]]:
    head = read_head(path)
    if head.lstrip().startswith("["):
        return ((None, record) for record in read_json(path))
    return (
        [(None, read_json(path))]
        if _ONE_OBJECT.match(head) and path.suffix.lower() == ".json"
        else read_json_lines(path)
    )
