"""The names under which tables and JSON records keep a photo's file, tags, captions and label."""

import re

#: In order of preference, as `column_name` spells them.
FILE = (
    *("file_name", "filename", "file", "file_path", "filepath", "path", "image_path", "image_name"),
    *("image_file", "sourcefile", "image", "img", "photo", "picture", "image_id", "name"),
)
LABEL = "label"

_TAGS = re.compile(r"(tags?|keywords?|words|subject)(_?\d+)?")
_CAPTIONS = re.compile(r"(captions?|text|comment|description)(_?\d+)?")

MISSING = "has no tags, keywords, caption, text or label"


def holds_tags(column: str) -> bool:
    return bool(_TAGS.fullmatch(column))


def holds_captions(column: str) -> bool:
    return bool(_CAPTIONS.fullmatch(column))


def holds_words(column: str) -> bool:
    return holds_tags(column) or holds_captions(column)
