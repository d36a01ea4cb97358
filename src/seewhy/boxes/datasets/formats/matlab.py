"""MATLAB's level 5 MAT-files, as far as `.vbb` needs them: numbers, text, cells and structs.

SciPy reads these too, but one wrong byte can make its reader crash the process.
"""

import struct
import zlib
from collections.abc import Iterator
from itertools import islice
from math import prod
from typing import Any

import numpy as np

from seewhy.runtime.documents import MAX_NESTING

MAX_UNPACKED_BYTES = 256 << 20

_NUMBERS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_MATRIX = 14
_COMPRESSED = 15
_UTF16 = (4, 17)
_CELL = 1
_STRUCT = 2
_CHAR = 4

_Element = tuple[int, memoryview]


def read_variable(data: bytes, name: str) -> Any:
    """A variable's value. Arrays are flat lists, structs are lists of dicts, and text is `str`.

    Raises `ValueError` on a damaged file and `KeyError` if the variable is absent.
    """
    if data[126:128] != b"IM" or data[124:126] != b"\0\1":
        raise ValueError("is not a MAT-file of version 5 to 7; save it again with save -v6")
    try:
        for kind, body in _elements(memoryview(data)[128:]):
            if kind == _COMPRESSED:
                kind, body = next(_elements(_unpack(body)))
            if kind == _MATRIX and list(islice(_elements(body), 3))[2][1] == name.encode():
                return _value(body, 1)
    except (IndexError, KeyError, StopIteration, TypeError, struct.error, zlib.error) as error:
        raise ValueError("is a truncated or damaged MAT-file") from error
    raise KeyError(name)


def _unpack(body: memoryview) -> memoryview:
    unpacker = zlib.decompressobj()
    data = unpacker.decompress(body, MAX_UNPACKED_BYTES)
    if unpacker.unconsumed_tail:
        raise ValueError(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB")
    return memoryview(data)


def _elements(data: memoryview) -> Iterator[_Element]:
    """Each tagged element. One of four bytes or fewer shares eight with its tag; the rest are padded."""
    offset = 0
    while offset + 8 <= len(data):
        kind, length = struct.unpack_from("<II", data, offset)
        if kind >> 16:
            yield kind & 0xFFFF, data[offset + 4 : offset + 4 + min(kind >> 16, 4)]
            offset += 8
        elif offset + 8 + length > len(data):
            raise IndexError
        else:
            yield kind, data[offset + 8 : offset + 8 + length]
            offset += 8 + length + (0 if kind == _COMPRESSED else -length % 8)


def _numbers(element: _Element) -> list[Any]:
    kind, body = element
    dtype = np.dtype("<" + _NUMBERS[kind])
    return np.frombuffer(body, dtype, len(body) // dtype.itemsize).tolist()


def _value(body: memoryview, depth: int) -> Any:
    if depth > MAX_NESTING:
        raise ValueError(f"is nested more than {MAX_NESTING} deep, which is the limit")
    if not body:
        return []
    elements = _elements(body)
    flags = next(elements)
    shape = next(elements)
    _name = next(elements)
    array_class = flags[1][0]
    count = prod(_numbers(shape)[:32])
    if array_class == _CHAR:
        kind, text = next(elements)
        return str(text, "utf-16-le" if kind in _UTF16 else "utf-8", "replace")
    if array_class not in (_CELL, _STRUCT):
        return _numbers(next(elements))
    names = []
    if array_class == _STRUCT:
        width = _numbers(next(elements))[0]
        padded = bytes(next(elements)[1])
        names = [
            padded[at : at + width].partition(b"\0")[0].decode("latin-1")
            for at in range(0, len(padded), max(width, 1))
        ]
        if not names:
            return []
    values = [_value(child, depth + 1) for _, child in elements]
    if len(values) != count * (len(names) or 1):
        raise IndexError
    if array_class == _CELL:
        return values
    return [
        dict(zip(names, values[at : at + len(names)], strict=True))
        for at in range(0, len(values), len(names))
    ]
