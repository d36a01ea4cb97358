"""A `.json` beside a photo, as Google Takeout, osxphotos and ExifTool write it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from seewhy.runtime.documents import read_json
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_head
from seewhy.words.collection.columns import date_columns, entry_of, named_fields
from seewhy.words.collection.tags import PhotoRecord

_TAKEOUT = re.compile(r'"(photoTakenTime|creationTime|imageViews|albumData|geoData)"\s*:')
_OTHERS = re.compile(r'"(SourceFile|tags|keywords|caption|taken|date_?taken)"\s*:', re.IGNORECASE)
# Takeout adds this to a photo's name, cuts the whole to 46 characters, and then adds any "(1)" and ".json".
_SUPPLEMENT, _LONGEST = "supplemental-metadata", 46
_NUMBERED = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)
# An edited copy shares the file of its original.
_EDITED = re.compile(
    "-(edited|effects|smile|mix|bearbeitet|bewerkt|edytowane"
    "|modificato|modifié|ha editado|editado|editat|編集済み)$"
)


def is_takeout(head: str) -> bool:
    return bool(_TAKEOUT.search(head))


def owner(stem: str) -> str:
    """The key of a `.json` file, from its folded name without that suffix."""
    name, number = _numbered(stem)
    photo, dot, rest = name.rpartition(".")
    return (photo if dot and "." in photo and _SUPPLEMENT.startswith(rest) else name) + number


def owners(name: str) -> Iterator[str]:
    """The keys that a photo's file may have, likeliest first, from its folded name."""
    stem, _, suffix = name.rpartition(".")
    yield from (name, stem)
    base, number = _numbered(stem)
    for each, end in ((stem, ""), (base, number), (_EDITED.sub("", base), number)):
        yield from (f"{each}.{suffix}"[:_LONGEST] + end, f"{each}.{suffix}{end}", each + end)


def _numbered(name: str) -> tuple[str, str]:
    found = _NUMBERED.fullmatch(name)
    return (found[1], found[2] or "") if found else (name, "")


def read(path: Path) -> PhotoRecord:
    """The date, and keywords or else the description. Other JSON, such as a labeller's, says nothing."""
    head = read_head(path)
    if not is_takeout(head) and not _OTHERS.search(head):
        return PhotoRecord(path)
    document = read_json(path)
    fields = named_fields(document[0] if isinstance(document, list) and len(document) == 1 else document)
    seconds = named_fields(fields.get("phototakentime")).get("timestamp")
    if "sourcefile" not in fields:
        kept = {"tags", "keywords", "caption", *date_columns(tuple(fields))}
        if is_takeout(head):  # whose words are read as ExifTool's are
            kept |= {"description", "sourcefile"}
            fields["sourcefile"] = ""
        # Scored tags are predictions.
        fields = {key: value for key, value in fields.items() if key in kept and not _is_nested(value)}
    with reading(path):
        entry = entry_of(path, "", list(fields.items()))
    return entry._replace(taken=entry.taken or _local_time(seconds))


def _local_time(seconds: Any) -> str | None:
    """Takeout counts seconds in UTC, and keeps no time zone. It writes 0 where it knows no date."""
    with suppress(TypeError, ValueError, OverflowError, OSError):
        if int(seconds):
            return str(datetime.fromtimestamp(int(seconds)))
    return None


def _is_nested(value: object) -> bool:
    return isinstance(value, dict) or (
        isinstance(value, list) and any(isinstance(each, dict | list) for each in value)
    )
