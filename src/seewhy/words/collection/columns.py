"""The names under which tables and JSON records keep a photo's file, tags, captions, date and label."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from seewhy.runtime.tables import column_name, from_text_cell
from seewhy.runtime.text import clean
from seewhy.words.collection.dates import first_date
from seewhy.words.collection.tags import Keywords, PhotoRecord, levels, nested_path, split_tags, with_parents

#: In order of preference, as `column_name` spells them.
FILE = (
    *("file_name", "filename", "file", "file_path", "filepath", "path", "image_path", "image_name"),
    *("image_file", "sourcefile", "source_file", "image", "img", "photo", "picture", "image_id", "name"),
)
LABEL = "label"
#: Beside `tags`, in the table of `words export`.
REJECTED, FOLDERS = "rejected", "folder_words"
#: In order of preference, without their underscores and any group such as ExifTool's "EXIF:".
_DATES = ("datetimeoriginal", "datetaken", "taken", "capturedate", "datecreated", "date", "createdate")

MISSING = "has no tags, keywords, caption, text, date or label"

_USUAL = re.compile(r"(?:(?P<tags>tags?|keywords?)|(?P<captions>captions?|text))_?\d*")
# Beside a usual column, these more often hold remarks than say what is in the picture.
_UNUSUAL = re.compile(r"(?P<tags>words|subject)|(?P<captions>comment|description)")
# ExifTool's names, after any group such as "XMP:". A hierarchy's kind is what parts its levels.
_EXIFTOOL = {
    **dict.fromkeys(("subject", "keywords", "xpkeywords"), "tags"),
    **{"hierarchicalsubject": "|", "tagslist": "/", "lastkeywordxmp": "/"},
    **dict.fromkeys(("description", "imagedescription", "captionabstract"), "description"),
}
# What cameras and their apps put into every description.
_STOCK_DESCRIPTION = re.compile(
    r".*digital camera|sony dsc|samsung|default|dcim[\\/].*|processed with .*|created with .*"
    r"|cof|dav|sdr|mde|rhdr|oznor",
    re.IGNORECASE,
)

_key_name = lru_cache(maxsize=1024)(column_name)


@lru_cache(maxsize=64)
def word_columns(names: tuple[str, ...]) -> dict[str, str]:
    """Those of `names` that hold words, each with its kind, such as "tags" or "captions"."""

    def matching(pattern: re.Pattern[str]) -> dict[str, str]:
        return {name: str(found.lastgroup) for name in names if (found := pattern.fullmatch(name))}

    if "sourcefile" not in names and "source_file" not in names:
        return matching(_USUAL) or matching(_UNUSUAL)
    kinds = {name: kind for name in names if (kind := _EXIFTOOL.get(_bare(name)))}
    return matching(_USUAL) | kinds or matching(_UNUSUAL)


@lru_cache(maxsize=64)
def date_columns(names: tuple[str, ...]) -> list[str]:
    return [name for wanted in _DATES for name in names if _bare(name) == wanted]


def says_anything(names: tuple[str, ...]) -> bool:
    return bool(word_columns(names) or date_columns(names) or LABEL in names)


def _bare(name: str) -> str:
    return name.rpartition(":")[2].replace("_", "")


def named_fields(record: Any) -> dict[str, Any]:
    """A JSON object with its keys spelled as columns are."""
    return {_key_name(key): value for key, value in record.items()} if isinstance(record, dict) else {}


def entry_of(
    file: Path, photo: str, fields: Sequence[tuple[str, Any]], line: int | None = None
) -> PhotoRecord:
    """What a row or a record says. A description counts only where there are no other words."""
    values = dict(fields)
    kinds = word_columns(tuple(values))
    found: dict[str, list[str]] = defaultdict(list)
    for name, value in fields:
        kind = kinds.get(name)
        if isinstance(value, str) and kind == "tags":
            found[kind] += split_tags(from_text_cell(value))
        elif isinstance(value, str) and kind in ("|", "/"):
            found[kind] += value.split(", ")
        elif kind:
            found[kind] += _texts(name, value)
    nested = tuple(nested_path(item, separator) for separator in "|/" for item in found[separator])
    tags = Keywords(tuple(found["tags"]), nested).tags() if nested else with_parents(found["tags"])
    descriptions = (text for text in found["description"] if not _STOCK_DESCRIPTION.fullmatch(text.strip()))
    captions = found["captions"] or ([] if tags else list(dict.fromkeys(descriptions)))
    label = next((clean(_text(value)) for name, value in fields if name == LABEL), "")
    taken = first_date(_text(values[name]) for name in date_columns(tuple(values)))
    entry = PhotoRecord(file, photo, tags, tuple(captions), label or None, line, taken)
    if not _is_export(tuple(values)):
        return entry
    tags, rejected, folders = (_as_typed(values.get(name, "")) for name in ("tags", REJECTED, FOLDERS))
    return entry._replace(tags=tags, rejected=rejected, folders=folders)


def _is_export(names: tuple[str, ...]) -> bool:
    return names[1:3] == ("tags", REJECTED)


def _as_typed(cell: Any) -> tuple[str, ...]:
    """An exported tag is one word, whatever separators it holds."""
    return levels(split_tags(cell) if isinstance(cell, str) else _texts("tags", cell))


def _texts(key: str, value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise ValueError(
            f'"{key}" must be text or a list of texts; scored tags are predictions, and are not learned'
        )
    return list(filter(None, map(_text, items)))


def _text(value: Any) -> str:
    """pandas writes NaN for a gap, and 3.0 for 3 in a column that has one."""
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value)
