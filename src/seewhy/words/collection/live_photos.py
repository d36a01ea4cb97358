"""Telling the short movie of a Live Photo, which is part of its photo, from a video of its own."""

import io
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from seewhy.media.images import open_image, opened
from seewhy.media.sampling import Pacer, frames_from
from seewhy.media.video_metadata import read_video_metadata
from seewhy.runtime.cache import cached
from seewhy.runtime.errors import BadFile
from seewhy.words.copies.overlay import SQUARE_SIDE
from seewhy.words.copies.signatures import overlay_of, signature

#: The movie of a Live Photo lasts at most so many seconds.
_LONGEST_SECONDS = 6
#: What programs that download from iCloud add to the stem of a Live Photo's movie.
_MOVIE_ENDING = "_hevc"
#: Seconds between the frames of a movie that are compared with a photo.
_FRAME_INTERVAL = 0.09
#: An iPhone's maker note begins with this, and goes on as a directory of TIFF tags.
_MAKER_NOTE_HEADER = b"Apple iOS\0\0\1MM"
_CONTENT_IDENTIFIER_TAG = 0x11


def without_live_movies(videos: Sequence[Path], photos: Sequence[Path]) -> list[Path]:
    """Return the `videos` that are not part of any of the `photos`.

    An iPhone gives both files of a Live Photo one identifier, and they may have any names within a folder.
    Where either has lost it, they pair if they share a name and the movie is short and shows the photo.
    """
    by_folder = defaultdict(list)
    by_stem = defaultdict(list)
    for photo in photos:
        by_folder[photo.parent].append(photo)
        by_stem[photo.parent, photo.stem.lower()].append(photo)

    @cache
    def identifiers_in(folder: Path) -> set[str]:
        return set(map(_content_identifier, by_folder[folder]))

    def is_live_movie(video: Path) -> bool:
        metadata = read_video_metadata(video)
        identifier = metadata.content_identifier
        namesakes = by_stem[video.parent, video.stem.lower().removesuffix(_MOVIE_ENDING)]
        if identifier:
            identifier_of = {photo: _content_identifier(photo) for photo in namesakes}
            if identifier in identifier_of.values() or identifier in identifiers_in(video.parent):
                return True
            namesakes = [photo for photo in namesakes if not identifier_of[photo]]
        return 0 < metadata.seconds <= _LONGEST_SECONDS and any(_shows(video, photo) for photo in namesakes)

    return [video for video in videos if not is_live_movie(video)]


def _content_identifier(photo: Path) -> str:
    """Return the identifier in an iPhone's photo, or "" if it has none."""
    with suppress(Exception), opened(photo) as (image, _):  # on damaged metadata, Pillow raises a dozen types
        note = io.BytesIO(Image.Image.getexif(image).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.MakerNote])
        if note.read(len(_MAKER_NOTE_HEADER)) == _MAKER_NOTE_HEADER:
            tags = ImageFileDirectory_v2(prefix=b"MM")
            tags.load(note)
            return str(tags[_CONTENT_IDENTIFIER_TAG])
    return ""


def _shows(movie: Path, photo: Path) -> bool:
    """Return whether some frame of a movie shows the same shot as a photo. Unreadable files do not."""

    def compare() -> bytes:
        still = signature(open_image(photo, 4 * SQUARE_SIDE))
        frames = Pacer.spaced(_FRAME_INTERVAL).select(frames_from(movie, 0))
        squares = (Image.fromarray(frame.resized(SQUARE_SIDE, SQUARE_SIDE)) for frame in frames)
        return b"yes" if any(overlay_of(still, signature(square)) for square in squares) else b"no"

    try:
        versions = [
            (path.absolute(), path.stat().st_size, path.stat().st_mtime_ns) for path in (movie, photo)
        ]
        return cached(f"live photo {versions!a}", compare) == b"yes"
    except (BadFile, OSError):
        return False
