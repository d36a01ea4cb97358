"""A library's photo as the JSON that the page's routes return."""

from collections.abc import Iterable
from typing import Any

from seewhy.words.library import Entry, NoSuchPhoto, PhotoLibrary

Json = dict[str, Any]

# Width over height, for a photo whose size is not known.
_DEFAULT_SHAPE = 1.33
# The characters of the content's hash that make a stamp.
_STAMP_LENGTH = 8


def find_entry(library: PhotoLibrary, photo: int) -> Entry:
    """Return the entry of the photo with this id, or raise `NoSuchPhoto`."""
    entries = library.entries([photo])
    if not entries:
        raise NoSuchPhoto(f"the library has no photo {photo}")
    return entries[0]


def photo_json(photo: Entry) -> Json:
    """Return what the page needs to show a photo in a grid. "shape" is its width over its height."""
    shape = round(photo.width / photo.height, 2) if photo.width and photo.height else _DEFAULT_SHAPE
    fields: Json = {
        "id": photo.id,
        "file": valid_text(photo.file),
        "shape": shape,
        "stamp": stamp_of(photo),
        "score": photo.score,
        "source": photo.source,
        "date": photo.date[: len("2026-03-02")],
    }
    if photo.time is not None:
        fields["time"] = photo.time
        fields["seconds"] = photo.seconds
    if photo.matched:
        fields["matched"] = photo.matched
    return fields


def photos_json(photos: Iterable[Entry]) -> list[Json]:
    """Return the `photo_json` of each photo."""
    return [photo_json(photo) for photo in photos]


def photo_json_with_size(photo: Entry) -> Json:
    """Return a photo's `photo_json` with its width and height in pixels and its file's size in bytes."""
    return {**photo_json(photo), "width": photo.width, "height": photo.height, "bytes": photo.bytes}


def stamp_of(photo: Entry) -> str:
    """Return a short text that changes when the photo's file does."""
    return photo.content[:_STAMP_LENGTH]


def valid_text(name: str) -> str:
    """Return text that a browser can show: the bytes of a file's name that are not UTF-8 become U+FFFD."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
