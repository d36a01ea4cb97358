"""Norpix sequences, the `.seq` video of the Caltech pedestrian data.

A header is followed by one record a frame: the picture, then its time as uint32 seconds and uint16
milliseconds. Raw records have a fixed length. A compressed picture is led by its own length as uint32.
"""

import os
import struct
from collections.abc import Generator, Iterator
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from seewhy.media.clock import HIGHEST_RATE, no_rate_error, recorded_times
from seewhy.media.frames import Frame, PendingFrame
from seewhy.media.images import MAX_PIXELS, decode_image
from seewhy.runtime.errors import BadFile

# The fields of `_SeqHeader`, with the bytes that lie between them.
_HEADER = struct.Struct("<28xI516x3I4x3I4xId")
# seconds, milliseconds
_STAMP = struct.Struct("<IH")
#: The bits a pixel of each raw format: grey and BGR.
_RAW_BITS = {100: 8, 200: 24}
#: The compressed formats: PNG and JPEG, each grey and colour.
_COMPRESSED = (1, 2, 102, 201)
#: A record that claims to be longer is damaged.
_MAX_RECORD_BYTES = 256 << 20
#: A header that states no more frames a second than this states no rate.
_LOWEST_RATE = 1e-6


class _SeqHeader(NamedTuple):
    """The fields of a file's header that are used."""

    version: int
    width: int
    height: int
    bits_per_pixel: int
    picture_bytes: int  #: of a raw picture
    picture_format: int
    frames: int  #: 0 if the file does not say
    record_bytes: int  #: of a raw picture with its stamp and padding
    rate: float  #: in frames a second


class _Record(NamedTuple):
    """Where a frame's picture lies in the file, in bytes."""

    offset: int
    size: int


class SeqVideo:
    """A reader of one `.seq` file. `rate`, in frames a second, replaces the file's own time stamps."""

    SIGNATURE = b"\xed\xfe\0\0"

    def __init__(self, path: Path, rate: float | None = None) -> None:
        self._path = path
        self._given_rate = rate
        header = _read_header(path)
        self._is_raw = header.picture_format not in _COMPRESSED
        self._shape = (header.height, header.width, header.bits_per_pixel // 8)
        self._raw_size = header.picture_bytes
        self._record_size = header.record_bytes
        self._first_record = 8192 if header.version >= 5 else 1024
        self.declared_frames: int | None = header.frames or None
        self._stream = path.open("rb")
        self._file_size = os.fstat(self._stream.fileno()).st_size
        if rate:
            self.rate = rate
        elif _LOWEST_RATE < header.rate <= HIGHEST_RATE:
            self.rate = header.rate
        else:
            self.rate = self._rate_from_stamps()

    def close(self) -> None:
        """Release the file."""
        self._stream.close()

    def seekable_frames(self) -> int:
        """Return the number of whole frames in the file."""
        return sum(1 for _ in self._records())

    def times(self) -> Iterator[float]:
        """Yield the time of every frame, without decoding any."""
        return (time for time, _ in self._timed(None))

    def frames(self, start: int, stop: int | None) -> Generator[PendingFrame, None, None]:
        """Yield all frames up to `stop`. They are decoded only on demand, so `start` needs no seek."""
        count = 0
        for time, record in self._timed(stop):
            yield count, partial(self._frame, count, time, record)
            count += 1
        if count != stop and count < (self.declared_frames or 0):
            raise BadFile(self._path, f"is cut off after {count} of {self.declared_frames} frames")

    def _timed(self, stop: int | None) -> Iterator[tuple[float, _Record]]:
        """Pair each record with its time, in seconds from the first."""
        if self._given_rate:
            records = islice(self._records(), stop)
            return ((index / self.rate, record) for index, record in enumerate(records))
        return recorded_times(self._stamped(stop), self.rate, self._path)

    def _stamped(self, stop: int | None) -> Iterator[tuple[float | None, _Record]]:
        """Pair each record with its stamp, or with None if that repeats: many writers leave them all at 0."""
        previous = None
        for record in islice(self._records(), stop):
            seconds, milliseconds = _STAMP.unpack(self._read(record.offset + record.size, _STAMP.size))
            stamp = seconds + milliseconds / 1000
            yield (None if stamp == previous else stamp), record
            previous = stamp

    def _rate_from_stamps(self) -> float:
        """Estimate the frames a second from the median step between the first stamps."""
        stamps = (stamp for stamp, _ in self._stamped(HIGHEST_RATE))
        steps = [later - earlier for earlier, later in pairwise(stamps) if earlier and later]
        if not steps or median(steps) * HIGHEST_RATE < 1:
            self.close()
            raise no_rate_error(self._path)
        return 1 / median(steps)

    def _records(self) -> Iterator[_Record]:
        """Yield the place of each picture, up to the first that is not whole."""
        position = self._first_record
        max_records = self.declared_frames or self._file_size  # every record takes at least a byte
        for _ in range(max_records):
            if self._is_raw:
                offset = position
                size = self._raw_size
                position += self._record_size
            else:
                # A record is a 4-byte length that counts itself, the picture, and an 8-byte stamp.
                if not self._length_at(position):  # some writers pad the stamp with 8 more zeros
                    position += 8
                offset = position + 4
                size = self._length_at(position) - 4
                position = offset + size + 8
            if not 0 < size <= min(self._file_size - offset, _MAX_RECORD_BYTES):
                return
            yield _Record(offset, size)

    def _length_at(self, position: int) -> int:
        return int.from_bytes(self._read(position, 4), "little")

    def _read(self, position: int, size: int) -> bytes:
        """Read `size` bytes, with zeros for any that lie past the end of the file."""
        self._stream.seek(position)
        return self._stream.read(size).ljust(size, b"\0")

    def _frame(self, index: int, time: float, record: _Record) -> Frame:
        data = self._read(record.offset, record.size)
        if not self._is_raw:
            return Frame(index, time, decode_image(data, self._path))
        grey_or_bgr = np.frombuffer(data, np.uint8).reshape(self._shape)
        rgb = np.broadcast_to(grey_or_bgr[..., ::-1], (*self._shape[:2], 3))
        return Frame(index, time, rgb.copy())


def _read_header(path: Path) -> _SeqHeader:
    """Read a file's header. Raises `BadFile` if it is damaged, or if its pictures cannot be read."""
    with path.open("rb") as stream:
        data = stream.read(_HEADER.size)
    if len(data) < _HEADER.size:
        raise BadFile(path, "is cut off in its header")
    header = _SeqHeader(*_HEADER.unpack(data))
    is_raw = header.picture_format not in _COMPRESSED
    pixels = header.width * header.height
    if is_raw and _RAW_BITS.get(header.picture_format) != header.bits_per_pixel:
        cause = f"holds Norpix format {header.picture_format} at {header.bits_per_pixel} bits"
        raise BadFile(path, f"{cause}; export it as JPEG or 8-bit raw")
    if pixels > MAX_PIXELS:
        raise BadFile(path, f"has frames of more than {MAX_PIXELS // 10**6} megapixels")
    fits_shape = header.picture_bytes == pixels * header.bits_per_pixel // 8
    fits_record = 0 < header.picture_bytes <= header.record_bytes
    if is_raw and not (fits_shape and fits_record):
        raise BadFile(path, "has a damaged header: the size of a frame does not fit its shape")
    return header
