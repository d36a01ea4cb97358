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

from seewhy.media.clock import HIGHEST_RATE, no_rate, recorded_times
from seewhy.media.frames import Frame, PendingFrame
from seewhy.media.images import MAX_PIXELS, decode_image
from seewhy.runtime.errors import BadFile

# version; width, height, bits a pixel; picture bytes, picture format, frames; record bytes, frames a second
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


class _Record(NamedTuple):
    """Where a frame's picture lies in the file, in bytes."""

    offset: int
    size: int


class SeqVideo:
    """An open `.seq` file, as `video.py` needs it. `rate`, in frames a second, replaces its own clock."""

    SIGNATURE = b"\xed\xfe\0\0"

    def __init__(self, path: Path, rate: float | None = None) -> None:
        self._path = path
        self._given_rate = rate
        with path.open("rb") as stream:
            header = stream.read(_HEADER.size)
        if len(header) < _HEADER.size:
            raise BadFile(path, "is cut off in its header")
        version, width, height, bits, size, kind, count, self._stride, stated = _HEADER.unpack(header)
        self._is_raw = kind not in _COMPRESSED
        if self._is_raw and _RAW_BITS.get(kind) != bits:
            raise BadFile(path, f"holds Norpix format {kind} at {bits} bits; export it as JPEG or 8-bit raw")
        if width * height > MAX_PIXELS:
            raise BadFile(path, f"has frames of more than {MAX_PIXELS // 10**6} megapixels")
        if self._is_raw and not 0 < width * height * bits // 8 == size <= self._stride:
            raise BadFile(path, "has a damaged header: the size of a frame does not fit its shape")
        self._shape = (height, width, bits // 8)
        self._raw_size = size
        self._first_record = 8192 if version >= 5 else 1024
        self.declared_frames: int | None = count or None
        self._stream = path.open("rb")
        self._file_size = os.fstat(self._stream.fileno()).st_size
        if rate:
            self.rate = rate
        elif _LOWEST_RATE < stated <= HIGHEST_RATE:
            self.rate = stated
        else:
            self.rate = self._rate_from_stamps()

    def close(self) -> None:
        """Release the file."""
        self._stream.close()

    def seekable_frames(self) -> int:
        """Return the number of whole frames in the file."""
        return sum(1 for _ in self._records())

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
        stamps = (stamp for stamp, _ in self._stamped(HIGHEST_RATE))
        steps = [later - earlier for earlier, later in pairwise(stamps) if earlier and later]
        if not steps or median(steps) * HIGHEST_RATE < 1:
            self.close()
            raise no_rate(self._path)
        return 1 / median(steps)

    def _records(self) -> Iterator[_Record]:
        """Yield the place of each picture, up to the first that is not whole."""
        position = self._first_record
        for _ in range(self.declared_frames or self._file_size):
            if self._is_raw:
                offset = position
                size = self._raw_size
                position += self._stride
            else:
                if not self._length_at(position):  # the stamp takes 8 bytes or, padded with zeros, 16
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
