"""What a video file says of itself: its length, date, keywords, camera and place. No frame is decoded."""

import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av

from seewhy.media.decoding import open_video_file
from seewhy.media.skimming import declared_seconds
from seewhy.runtime.errors import BadFile

_APPLE = "com.apple.quicktime."
#: The keys under which FFmpeg gives the keywords of QuickTime, of MP4 and Matroska, of AVI, and of WMV.
_KEYWORD_KEYS = (f"{_APPLE}keywords", "keywords", "ikey", "wm/category")
#: The keys of a date, in order of preference. Only the first two can name the time zone of the place.
_DATE_KEYS = (f"{_APPLE}creationdate", "date", "creation_time")
_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
#: A camera whose clock was never set writes this year, or an earlier one.
_UNSET_YEAR = 1970

#: An AVCHD camcorder writes its clock into the first frame, in entries that follow this identifier.
_CAMCORDER_DATA = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
#: The two entries of that clock: a time zone, the year and the month; then the day and the time. In BCD.
_CAMCORDER_CLOCK = re.compile(rb".(?:.{5})*?\x18.(.{3})\x19(.{4})", re.DOTALL)
_CAMCORDER_BYTES = 256

#: The MP4 boxes, each within the one before, in which Windows' Explorer keeps tags.
_WINDOWS_BOXES = (b"moov", b"udta", b"Xtra")
_WINDOWS_TAGS = b"WM/Category"
_MAX_WINDOWS_BYTES = 1 << 20


class VideoMetadata(NamedTuple):
    """What a video says of itself. A text is empty, and `seconds` is 0, where it does not say."""

    seconds: float = 0.0
    #: `YYYY-MM-DD HH:MM:SS` by the clock of the place. Where the file gives only UTC, by this machine's.
    taken: str | None = None
    #: Each may hold several keywords, with commas or semicolons between them.
    keywords: tuple[str, ...] = ()
    xmp: str = ""
    make: str = ""
    model: str = ""
    #: In ISO 6709, as in "+38.7139-009.1334/".
    location: str = ""
    #: What an iPhone writes into both files of a Live Photo.
    content_identifier: str = ""


def read_video_metadata(path: Path) -> VideoMetadata:
    """Read a video's metadata.

    A video that cannot be opened has none. It is not reported here, but by whatever needs its frames.
    """
    try:
        status = path.stat()
        return _read(path.absolute(), status.st_mtime_ns, status.st_size)
    except (BadFile, OSError, av.FFmpegError):
        return VideoMetadata()


@lru_cache(maxsize=4096)
def _read(path: Path, _modified: int, _size: int) -> VideoMetadata:
    """Read a file once for each version of it. The unused arguments are the rest of the cache's key."""
    with open_video_file(path, {"export_xmp": "1", "export_all": "1"}) as container:
        fields = {key.lower(): value.strip() for key, value in container.metadata.items()}
        keywords = [fields[key] for key in _KEYWORD_KEYS if fields.get(key)]
        if container.format.name.startswith("mov"):
            keywords += _windows_tags(path)
        taken = _taken(fields)
        if container.format.name == "mpegts" and container.streams.video:
            taken = _camcorder_time(bytes(next(container.demux(video=0))))
        seconds = declared_seconds(container)

    def first(*keys: str) -> str:
        return next((fields[key] for key in keys if fields.get(key)), "")

    return VideoMetadata(
        seconds=seconds,
        taken=taken,
        keywords=tuple(keywords),
        xmp=first("xmp"),
        make=first(f"{_APPLE}make", "com.android.manufacturer", "make"),
        model=first(f"{_APPLE}model", "com.android.model", "model"),
        location=first(f"{_APPLE}location.iso6709", "location"),
        content_identifier=first(f"{_APPLE}content.identifier"),
    )


def _taken(fields: Mapping[str, str]) -> str | None:
    """Return the first date in the container's fields that has a time of day, as `VideoMetadata.taken`."""
    for key in _DATE_KEYS:
        text = fields.get(key, "")
        if not _DATE_AND_TIME.match(text):
            continue
        with suppress(ValueError, OverflowError):
            time = datetime.fromisoformat(text)
            if time.year > _UNSET_YEAR:
                return f"{time.astimezone() if text.endswith('Z') else time:%Y-%m-%d %H:%M:%S}"
    return None


def _camcorder_time(first_packet: bytes) -> str | None:
    """Return the time on an AVCHD camcorder's clock, if the first packet of its video holds one."""
    _, _, data = first_packet.partition(_CAMCORDER_DATA)
    unescaped = data[:_CAMCORDER_BYTES].replace(b"\0\0\3", b"\0\0")  # H.264 puts a 3 after two zeros
    clock = _CAMCORDER_CLOCK.match(unescaped)
    if clock:
        with suppress(ValueError):
            return str(datetime.strptime((clock[1] + clock[2]).hex(), "%Y%m%d%H%M%S"))
    return None


def _windows_tags(path: Path) -> list[str]:
    """Return the tags that Windows' Explorer has given an MP4 or QuickTime file, which FFmpeg leaves out."""
    with path.open("rb") as stream:
        length = path.stat().st_size
        for wanted in _WINDOWS_BOXES:
            length = next((size for kind, size in _boxes(stream, length) if kind == wanted), 0)
        data = stream.read(min(length, _MAX_WINDOWS_BYTES))

    # After its name, an entry counts its values. Each has its length, its type and its text.
    _, _, entry = data.partition(_WINDOWS_TAGS)
    tags = []
    with suppress(struct.error):  # if there is no such entry, or it is cut short
        (count,) = struct.unpack_from(">I", entry)
        start = 4
        for _ in range(min(count, len(entry))):
            (size,) = struct.unpack_from(">I", entry, start)
            tags.append(entry[start + 6 : start + size].decode("utf-16-le", "ignore").rstrip("\0"))
            start += size
    return tags


def _boxes(stream: BinaryIO, length: int) -> Iterator[tuple[bytes, int]]:
    """Yield the kind and the content's size of each box in the next `length` bytes, from that content."""
    start = stream.tell()
    end = start + length
    while start + 8 <= end:
        stream.seek(start)
        size = int.from_bytes(stream.read(4))
        kind = stream.read(4)
        if size == 1:  # the size needs 64 bits
            size = int.from_bytes(stream.read(8))
        header = stream.tell() - start
        if not 8 <= header <= size:
            return
        yield kind, size - header
        start += size
