"""A library's photos as pictures: shrunk JPEGs without their metadata, heat maps, and examples."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from seewhy.media.images import ImageSource, encode_image, open_image
from seewhy.media.scenes import frame_at
from seewhy.runtime.cache import cached, content_hash
from seewhy.runtime.database import decode_path
from seewhy.runtime.errors import BadFile
from seewhy.words.library.search import Searcher, Snapshot

_LARGEST_CACHED = 2000  # pixels a side
_HEAT_ZOOM = 6


class _Edited(Exception):
    """A file no longer holds what the library knows of it."""


def find_file(searcher: Searcher, photo: int) -> tuple[Path, bool]:
    """The file to show for a photo, and whether it still holds what was indexed.

    Where two photos have swapped names since, this is the other's file: a verdict goes to the content.
    """
    folder = searcher.database.folder()
    with searcher.snapshot() as state:
        path = folder / state.file(photo)
        content = state.content(photo).partition("@")[0]
        is_video = state.time(photo) is not None  # and so too large to hash
        if is_video and _is_touched(state, photo, path) is False:
            return path, True
    if (actual := content_hash(path)) == content:
        return path, True
    with searcher.snapshot() as state:
        others = state.sql.execute("SELECT path FROM items WHERE content = ?", (actual,)).fetchall()
    for other in (folder / decode_path(name) for (name,) in others):
        if other.is_file() and content_hash(other) == content:
            return other, True
    if others:
        raise BadFile(path, "now holds another photo of the library; index again")
    return path, False


def _is_touched(state: Snapshot, photo: int, path: Path) -> bool | None:
    """Whether a file's size or date has changed since it was indexed, or None if it is not there."""
    row = state.sql.execute("SELECT size, modified FROM photos WHERE id = ?", (photo,)).fetchone()
    with suppress(OSError):
        return row != (path.stat().st_size, path.stat().st_mtime_ns)
    return None


def source_of(searcher: Searcher, photo: int) -> tuple[ImageSource, bool]:
    """`find_file`, but of a video the frame."""
    path, is_same = find_file(searcher, photo)
    with searcher.snapshot() as state:
        time = state.time(photo)
    return path if time is None else frame_at(path, time).image, is_same


def picture(searcher: Searcher, photo: int, side: int) -> tuple[bytes, bool]:
    """A JPEG of at most `side` pixels, and whether it shows what was indexed. Only then is it cached."""

    def shrink() -> bytes:
        source, is_same = source_of(searcher, photo)
        jpeg = encode_image(open_image(source, side), "JPEG", quality=86)
        if not is_same:
            raise _Edited(jpeg)
        return jpeg

    folder = searcher.database.folder()
    with searcher.snapshot() as state:
        key = f"checked picture {side} {state.content(photo)}"
        is_cached = side <= _LARGEST_CACHED and not _is_touched(state, photo, folder / state.file(photo))
    try:
        return cached(key, shrink) if is_cached else shrink(), True
    except _Edited as edited:
        return edited.args[0], False


def heat(searcher: Searcher, photo: int, word: str) -> bytes:
    """A PNG to lay over the photo, which leaves bright where the model sees `word`."""
    from seewhy.words.library.locating import locate
    from seewhy.words.tagging.heatmap import heat_layer

    place = locate(searcher, source_of(searcher, photo)[0], word)
    rows, columns = place.heat.shape
    return encode_image(heat_layer(place, (_HEAT_ZOOM * columns, _HEAT_ZOOM * rows)), "PNG", compress_level=1)


def example_of(searcher: Searcher, like: ImageSource | int, crop: Sequence[float] | None) -> np.ndarray | int:
    """What to search by: a picture's vector, a photo's id, or the vector of its box `crop`, in shares."""
    if not isinstance(like, int):
        return searcher.example(like)
    if crop is None:
        return like
    whole = open_image(source_of(searcher, like)[0])
    return searcher.example(whole, np.multiply(crop, whole.size * 2).tolist())
