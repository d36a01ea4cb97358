"""The columns of metadata tables and the keys of JSON records, and turning one row into a `PhotoRecord`."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum, auto
from functools import lru_cache
from pathlib import Path
from typing import Any

from seewhy.runtime.tables import column_name, from_text_cell
from seewhy.runtime.text import clean
from seewhy.words.collection.dates import first_date
from seewhy.words.collection.tags import Keywords, PhotoRecord, clean_levels, nested_path, split_tags

#: The columns that may name the photo, in order of preference, as `column_name` spells them.
FILE_COLUMNS = (
    *("file_name", "filename", "file", "file_path", "filepath", "path", "image_path", "image_name"),
    *("image_file", "sourcefile", "source_file", "image", "img", "photo", "picture", "image_id", "name"),
)
#: The column of a photo's class, which is for evaluation only.
LABEL = "label"
#: The column of `words export` that holds the words which the owner rejected.
REJECTED = "rejected"
#: The column of `words export` that holds the words which only name a folder.
FOLDERS = "folder_words"
#: The start of the message for a file that has none of the columns that are read.
NO_KNOWN_COLUMN = "has no tags, keywords, caption, text, date or label"

# The columns of dates, in order of preference, as `_bare_name` spells them.
_DATES = ("datetimeoriginal", "datetaken", "taken", "capturedate", "datecreated", "date", "createdate")


class WordColumn(StrEnum):
    """What a column of words holds."""

    TAGS = auto()
    CAPTIONS = auto()
    DESCRIPTION = auto()  #: a caption that counts only for a photo without other words
    BAR_HIERARCHY = auto()  #: tags such as Places|Italy|Rome
    SLASH_HIERARCHY = auto()  #: tags such as Places/Italy/Rome


_LEVEL_SEPARATORS = {WordColumn.BAR_HIERARCHY: "|", WordColumn.SLASH_HIERARCHY: "/"}

# The groups of these two patterns are named after members of `WordColumn`.
_USUAL_COLUMNS = re.compile(r"(?:(?P<TAGS>tags?|keywords?)|(?P<CAPTIONS>captions?|text))_?\d*")
# Read only where there is no usual column. Beside one, these tend to hold remarks and not the content.
_FALLBACK_COLUMNS = re.compile(r"(?P<TAGS>words|subject)|(?P<CAPTIONS>comment|description)")
# ExifTool's columns, as `_bare_name` spells them.
_EXIFTOOL = {
    "subject": WordColumn.TAGS,
    "keywords": WordColumn.TAGS,
    "xpkeywords": WordColumn.TAGS,
    "hierarchicalsubject": WordColumn.BAR_HIERARCHY,
    "tagslist": WordColumn.SLASH_HIERARCHY,
    "lastkeywordxmp": WordColumn.SLASH_HIERARCHY,
    "description": WordColumn.DESCRIPTION,
    "imagedescription": WordColumn.DESCRIPTION,
    "captionabstract": WordColumn.DESCRIPTION,
}
# What cameras and their apps put into every description.
_CAMERA_DESCRIPTION = re.compile(
    r".*digital camera|sony dsc|samsung|default|dcim[\\/].*|processed with .*|created with .*"
    r"|cof|dav|sdr|mde|rhdr|oznor",
    re.IGNORECASE,
)

_cached_column_name = lru_cache(maxsize=1024)(column_name)


@lru_cache(maxsize=64)
def word_columns(names: tuple[str, ...]) -> dict[str, WordColumn]:
    """Return those of a table's column `names` that hold words, each with what it holds."""
    columns = _matching(_USUAL_COLUMNS, names)
    is_exiftool = "sourcefile" in names or "source_file" in names
    if is_exiftool:
        columns |= {name: _EXIFTOOL[_bare_name(name)] for name in names if _bare_name(name) in _EXIFTOOL}
    return columns or _matching(_FALLBACK_COLUMNS, names)


def _matching(pattern: re.Pattern[str], names: tuple[str, ...]) -> dict[str, WordColumn]:
    matches = map(pattern.fullmatch, names)
    return {match.string: WordColumn[str(match.lastgroup)] for match in matches if match}


@lru_cache(maxsize=64)
def date_columns(names: tuple[str, ...]) -> list[str]:
    """Return those of a table's column `names` that hold the date of a photo, the best first."""
    return [name for wanted in _DATES for name in names if _bare_name(name) == wanted]


def has_known_column(names: tuple[str, ...]) -> bool:
    """Tell whether any of a table's column `names` holds words, a date or a label."""
    return bool(word_columns(names) or date_columns(names) or LABEL in names)


def _bare_name(name: str) -> str:
    """Return a column's name without underscores, and without a group such as ExifTool's "EXIF:"."""
    return name.rpartition(":")[2].replace("_", "")


def named_fields(record: Any) -> dict[str, Any]:
    """Return a JSON object with its keys spelled as columns are. Any other value gives an empty one."""
    if not isinstance(record, dict):
        return {}
    return {_cached_column_name(key): value for key, value in record.items()}


def photo_record(
    file: Path, photo: str, fields: Sequence[tuple[str, Any]], line: int | None = None
) -> PhotoRecord:
    """Make the record of one row of `file`, given as pairs of a column and a value. Columns may repeat."""
    values = dict(fields)
    names = tuple(values)
    texts = _texts_by_kind(fields, word_columns(names))
    nested = tuple(
        nested_path(item, separator) for kind, separator in _LEVEL_SEPARATORS.items() for item in texts[kind]
    )
    tags = Keywords(tuple(texts[WordColumn.TAGS]), nested).tags()
    captions = texts[WordColumn.CAPTIONS]
    if not captions and not tags:
        descriptions = dict.fromkeys(texts[WordColumn.DESCRIPTION])
        captions = [text for text in descriptions if not _CAMERA_DESCRIPTION.fullmatch(text.strip())]
    label = next((clean(_as_text(value)) for name, value in fields if name == LABEL), "")
    taken = first_date(_as_text(values[name]) for name in date_columns(names))
    record = PhotoRecord(file, photo, tags, tuple(captions), label or None, line, taken)

    # `words export` writes these as its second and third columns.
    is_words_export = names[1:3] == ("tags", REJECTED)
    if not is_words_export:
        return record
    return record._replace(
        tags=_exported_words(values["tags"]),
        rejected=_exported_words(values[REJECTED]),
        folders=_exported_words(values.get(FOLDERS, "")),
    )


def _texts_by_kind(
    fields: Sequence[tuple[str, Any]], kinds: dict[str, WordColumn]
) -> dict[WordColumn, list[str]]:
    """Gather a row's tags and captions. A kind of column that it lacks gives an empty list."""
    texts: dict[WordColumn, list[str]] = defaultdict(list)
    for name, value in fields:
        kind = kinds.get(name)
        if kind is None:
            continue
        if isinstance(value, str) and kind is WordColumn.TAGS:
            texts[kind] += split_tags(from_text_cell(value))
        elif isinstance(value, str) and kind in _LEVEL_SEPARATORS:
            texts[kind] += value.split(", ")
        else:
            texts[kind] += _value_texts(name, value)
    return texts


def _exported_words(cell: Any) -> tuple[str, ...]:
    """Split a cell of `words export`, in which a word with a slash or a bar is no hierarchy."""
    return clean_levels(split_tags(cell) if isinstance(cell, str) else _value_texts("tags", cell))


def _value_texts(key: str, value: Any) -> list[str]:
    """Return the texts in a JSON value or list, without the empty ones."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise ValueError(
            f'"{key}" must be text or a list of texts; scored tags are predictions, and are not learned'
        )
    return [text for text in map(_as_text, items) if text]


def _as_text(value: Any) -> str:
    """Convert a value to text. pandas writes NaN for a gap, and 3.0 for 3 in a column that has one."""
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value)
