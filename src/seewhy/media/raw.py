"""The JPEG preview that a camera embeds in its RAW file.

Each maker points to the preview in its own way, but all of them store it as a plain JPEG stream. So the file
is searched for streams, which serves every maker alike.
"""

import re
import struct

_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc0-\xc4\xdb\xdd\xe0-\xef\xfe]")
#: The start-of-frame markers of a picture. 0xC3 is lossless JPEG, which holds the sensor's data.
_PICTURE_FRAMES = (0xC0, 0xC1, 0xC2)
#: The marker after which a JPEG has no more headers.
_START_OF_SCAN = 0xDA
#: The most header segments of one JPEG that are read.
_MAX_SEGMENTS = 200
#: TIFF's number for the orientation.
_ORIENTATION_TAG = 274


def largest_preview(data: bytes) -> bytes | None:
    """Return `data` from the start of its largest 8-bit colour JPEG, if it has one."""
    starts = (match.start() for match in _JPEG_START.finditer(data))
    area, start = max(((_jpeg_area(data, start), start) for start in starts), default=(0, 0))
    return data[start:] if area else None


def raw_orientation(data: bytes) -> int | None:
    """Return the EXIF orientation in the file's first TIFF directory, which Canon's CR3 keeps in a box."""
    if data[4:11] == b"ftypcrx":
        data = data[data.find(b"CMT1") + 4 :]  # the content of CR3's box
    order = {b"II": "<", b"MM": ">"}.get(data[:2])
    if order is None:
        return None
    try:
        (directory,) = struct.unpack_from(order + "I", data, 4)
        (count,) = struct.unpack_from(order + "H", data, directory)
        for entry in range(count):  # each has 12 bytes: a tag, a type, a count and a value
            tag, value = struct.unpack_from(order + "H6xH", data, directory + 2 + 12 * entry)
            if tag == _ORIENTATION_TAG:
                return value
    except struct.error:  # the directory is cut off
        pass
    return None


def _jpeg_area(data: bytes, start: int) -> int:
    """Return the number of pixels of the JPEG stream at `start`, or 0 if no picture starts there."""
    position = start + 2
    for _ in range(_MAX_SEGMENTS):
        if position + 10 > len(data):
            break
        lead, marker, length, depth, height, width, channels = struct.unpack_from(">BBHBHHB", data, position)
        if lead != 0xFF or marker == _START_OF_SCAN:
            break
        if marker in _PICTURE_FRAMES:
            return height * width if (depth, channels) == (8, 3) else 0
        position += 2 + length
    return 0
