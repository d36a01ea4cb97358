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

import numpy as np

from seewhy.media.clock import HIGHEST_RATE, no_rate, recorded_times
from seewhy.media.frames import Frame, PendingFrame
from seewhy.media.images import MAX_PIXELS, decode_image
from seewhy.runtime.errors import BadFile

# version; width, height, bits a pixel; picture bytes, picture format, frames; record bytes, frames a second
_HEADER = struct.Struct("<28xI516x3I4x3I4xId")
_STAMP = struct.Struct("<IH")
_RAW_BITS = {100: 8, 200: 24}  # grey and BGR
_COMPRESSED = (1, 2, 102, 201)  # PNG and JPEG, each grey and colour
_MAX_RECORD_BYTES = 256 << 20
_LOWEST_RATE = 1e-6


class SeqVideo:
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
        self._size = size
        self._first_record = 8192 if version >= 5 else 1024
        self.declared_frames: int | None = count or None
        self._stream = path.open("rb")
        self._end = os.fstat(self._stream.fileno()).st_size
        self.rate: float = rate or (stated if _LOWEST_RATE < stated <= HIGHEST_RATE else self._stamped_rate())

    def close(self) -> None:
        self._stream.close()

    def seekable_frames(self) -> int:
        return sum(1 for _ in self._records())

    def frames(self, start: int, stop: int | None) -> Generator[PendingFrame, None, None]:
        """Frames are decoded only on demand, so there is no need to seek to `start`."""
        index = -1
        records = self._stamped(stop)
        timed = (
            ((number / self.rate, record) for number, (_, record) in enumerate(records))
            if self._given_rate
            else recorded_times(records, self.rate, self._path)
        )
        for index, (time, record) in enumerate(timed):
            yield index, partial(self._frame, index, time, *record)
        if index + 1 != stop and index + 1 < (self.declared_frames or 0):
            raise BadFile(self._path, f"is cut off after {index + 1} of {self.declared_frames} frames")

    def _stamped(self, stop: int | None) -> Iterator[tuple[float | None, tuple[int, int]]]:
        """Each record with its stamp, unless that stands still: many writers leave them all at zero."""
        previous = None
        for offset, size in islice(self._records(), stop):
            seconds, milliseconds = _STAMP.unpack(self._read(offset + size, _STAMP.size))
            stamp = seconds + milliseconds / 1000
            yield None if stamp == previous else stamp, (offset, size)
            previous = stamp

    def _stamped_rate(self) -> float:
        steps = [
            later - earlier
            for (earlier, _), (later, _) in pairwise(self._stamped(HIGHEST_RATE))
            if earlier and later
        ]
        if not steps or median(steps) * HIGHEST_RATE < 1:
            self.close()
            raise no_rate(self._path)
        return 1 / median(steps)

    def _records(self) -> Iterator[tuple[int, int]]:
        """The offset and size of each whole picture."""
        position = self._first_record
        for _ in range(self.declared_frames or self._end):
            if self._is_raw:
                offset = position
                size = self._size
                position = position + self._stride
            else:
                if not self._length_at(position):  # the stamp takes 8 bytes or, padded with zeros, 16
                    position += 8
                offset = position + 4
                size = self._length_at(position) - 4
                position = offset + size + 8
            if not 0 < size <= min(self._end - offset, _MAX_RECORD_BYTES):
                return
            yield offset, size

    def _length_at(self, position: int) -> int:
        return int.from_bytes(self._read(position, 4), "little")

    def _read(self, position: int, size: int) -> bytes:
        self._stream.seek(position)
        return self._stream.read(size).ljust(size, b"\0")

    def _frame(self, index: int, time: float, offset: int, size: int) -> Frame:
        return Frame(index, time, self._pixels(offset, size))

    def _pixels(self, offset: int, size: int) -> np.ndarray:
        data = self._read(offset, size)
        if not self._is_raw:
            return decode_image(data, self._path)
        stored = np.frombuffer(data, np.uint8).reshape(self._shape)
        return np.broadcast_to(stored[..., ::-1], (*self._shape[:2], 3)).copy()
