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
from seewhy.words.collection.annotations import Annotations, parse_position, parse_rating
from seewhy.words.collection.columns import date_columns, named_fields, photo_record
from seewhy.words.collection.tags import PhotoRecord

_TAKEOUT_KEY = re.compile(r'"(photoTakenTime|creationTime|imageViews|albumData|geoData)"\s*:')
_OTHER_KEY = re.compile(r'"(SourceFile|tags|keywords|caption|taken|date_?taken)"\s*:', re.IGNORECASE)
# Takeout adds this to a photo's name, after a dot.
_SUPPLEMENT = "supplemental-metadata"
# It cuts the whole to this many characters, and then adds any copy number and ".json".
_MAX_NAME_LENGTH = 46
# What Takeout puts after the second photo of one name, such as "(1)".
_COPY_NUMBER = re.compile(r"\(\d+\)\Z")
# The end of the name of an edited copy, which shares the sidecar of its original.
_EDITED = re.compile(
    "-(edited|effects|smile|mix|bearbeitet|bewerkt|edytowane"
    "|modificato|modifié|ha editado|editado|editat|編集済み)$"
)


def is_takeout(head: str) -> bool:
    """Tell whether a file's first characters have a key that only Google Takeout writes."""
    return bool(_TAKEOUT_KEY.search(head))


def key_of_sidecar(stem: str) -> str:
    """Return the key under which a sidecar is looked up, given its case-folded name without ".json".

    "a.jpg.supplemental-me(1)" gives "a.jpg(1)".
    """
    name, copy_number = _split_copy_number(stem)
    photo, _, last_part = name.rpartition(".")
    has_supplement = "." in photo and _SUPPLEMENT.startswith(last_part)
    return (photo if has_supplement else name) + copy_number


def keys_of_photo(name: str) -> Iterator[str]:
    """Yield the keys that a photo's sidecar may have, the likeliest first, from the photo's folded name."""
    stem, _, extension = name.rpartition(".")
    yield name
    yield stem
    # Takeout puts a copy number after the extension: "a(1).jpg" has the sidecar "a.jpg(1).json".
    unnumbered, copy_number = _split_copy_number(stem)
    unedited = _EDITED.sub("", unnumbered)
    for base, ending in ((stem, ""), (unnumbered, copy_number), (unedited, copy_number)):
        original = f"{base}.{extension}"
        yield original[:_MAX_NAME_LENGTH] + ending
        yield original + ending
        yield base + ending


def _split_copy_number(name: str) -> tuple[str, str]:
    """Split "a(1)" into "a" and "(1)", and "a" into "a" and nothing."""
    match = _COPY_NUMBER.search(name)
    return (name[: match.start()], match[0]) if match else (name, "")


def read(path: Path) -> PhotoRecord:
    """Read the date, and the keywords or else the description. Other JSON gives an empty record."""
    head = read_head(path)
    if not is_takeout(head) and not _OTHER_KEY.search(head):
        return PhotoRecord(path)
    document = read_json(path)
    if isinstance(document, list) and len(document) == 1:  # ExifTool always writes a list
        document = document[0]
    fields = named_fields(document)
    timestamp = named_fields(fields.get("phototakentime")).get("timestamp")
    annotations = _annotations(fields)
    is_exiftool = "sourcefile" in fields
    if not is_exiftool:
        wanted = {"tags", "keywords", "caption", *date_columns(tuple(fields))}
        if is_takeout(head):
            # Adding ExifTool's key makes the description count only for a photo without other words.
            wanted |= {"description", "sourcefile"}
            fields["sourcefile"] = ""
        # Nested values are scored tags, which are some model's predictions.
        fields = {key: value for key, value in fields.items() if key in wanted and not _is_nested(value)}
    with reading(path):
        record = photo_record(path, "", list(fields.items()))
    return record._replace(taken=record.taken or _local_time(timestamp), annotations=annotations)


def _annotations(fields: dict[str, Any]) -> Annotations:
    """Return the rating and the position under Takeout's keys, or else under ExifTool's."""
    takeout = named_fields(fields.get("geodata"))
    position = parse_position(takeout.get("latitude"), takeout.get("longitude"))
    if position is None:
        latitude = f"{fields.get('gpslatitude')} {fields.get('gpslatituderef', '')}"
        longitude = f"{fields.get('gpslongitude')} {fields.get('gpslongituderef', '')}"
        position = parse_position(latitude, longitude)
    return Annotations(parse_rating(fields.get("rating")), position)


def _local_time(seconds: Any) -> str | None:
    """Convert Takeout's Unix time to this machine's zone, as it keeps none. It writes 0 for no date."""
    with suppress(TypeError, ValueError, OverflowError, OSError):
        if int(seconds):
            return str(datetime.fromtimestamp(int(seconds)))
    return None


def _is_nested(value: object) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict | list) for item in value)
    return isinstance(value, dict)
