"""MATLAB's level 5 MAT-files, as far as `.vbb` needs them: numbers, text, cells and structs.

SciPy reads these too, but one wrong byte can make its reader crash the process.
"""

import struct
import zlib
from collections.abc import Iterator
from itertools import islice
from math import prod
from typing import Any, NamedTuple

import numpy as np

from seewhy.runtime.documents import MAX_NESTING

#: The most that one compressed variable may unpack to.
MAX_UNPACKED_BYTES = 256 << 20

_HEADER_BYTES = 128
# The last four bytes of the header: version 1.0, little-endian.
_VERSION_AND_BYTE_ORDER = b"\0\1IM"
_TAG_BYTES = 8
# Dimensions beyond this many are not multiplied, so that a damaged shape cannot make a huge number.
_MAX_DIMENSIONS = 32

# The data types of elements.
_DTYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_MATRIX = 14
_COMPRESSED = 15
_UTF16 = (4, 17)

# The classes of arrays.
_CELL = 1
_STRUCT = 2
_CHAR = 4


class _Element(NamedTuple):
    """A data element. That of a matrix holds others: its flags, its shape, its name, and then its values."""

    data_type: int
    body: memoryview


def read_variable(data: bytes, name: str) -> Any:
    """Return a variable's value. Arrays are flat lists, structs are lists of dicts, and text is `str`.

    Raises `ValueError` on a damaged file and `KeyError` if the variable is absent.
    """
    if data[_HEADER_BYTES - 4 : _HEADER_BYTES] != _VERSION_AND_BYTE_ORDER:
        raise ValueError("is not a MAT-file of version 5 to 7; save it again with save -v6")
    try:
        for element in _elements(memoryview(data)[_HEADER_BYTES:]):
            if element.data_type == _COMPRESSED:
                element = next(_elements(_decompress(element.body)))
            if element.data_type == _MATRIX and _matrix_name(element.body) == name.encode():
                return _matrix_value(element.body, depth=1)
    except (IndexError, KeyError, StopIteration, TypeError, struct.error, zlib.error) as error:
        raise ValueError("is a truncated or damaged MAT-file") from error
    raise KeyError(name)


def _decompress(body: memoryview) -> memoryview:
    decompressor = zlib.decompressobj()
    data = decompressor.decompress(body, MAX_UNPACKED_BYTES)
    if decompressor.unconsumed_tail:
        raise ValueError(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB")
    return memoryview(data)


def _elements(data: memoryview) -> Iterator[_Element]:
    """Yield each element. One of up to four bytes fits inside its tag; others are padded to eight."""
    offset = 0
    while offset + _TAG_BYTES <= len(data):
        data_type, length = struct.unpack_from("<II", data, offset)
        small_length = data_type >> 16
        start = offset + _TAG_BYTES
        if small_length:
            yield _Element(data_type & 0xFFFF, data[offset + 4 : offset + 4 + min(small_length, 4)])
            offset = start
        elif start + length > len(data):
            raise IndexError("an element runs past the end of its parent")
        else:
            yield _Element(data_type, data[start : start + length])
            padding = 0 if data_type == _COMPRESSED else -length % 8
            offset = start + length + padding


def _numbers(element: _Element) -> list[Any]:
    dtype = np.dtype("<" + _DTYPES[element.data_type])
    return np.frombuffer(element.body, dtype, len(element.body) // dtype.itemsize).tolist()


def _matrix_name(body: memoryview) -> bytes:
    return bytes(next(islice(_elements(body), 2, None)).body)


def _matrix_value(body: memoryview, depth: int) -> Any:
    if depth > MAX_NESTING:
        raise ValueError(f"is nested more than {MAX_NESTING} deep, which is the limit")
    if not body:
        return []
    elements = _elements(body)
    array_class = next(elements).body[0]
    shape = next(elements)
    next(elements)  # its name
    count = prod(_numbers(shape)[:_MAX_DIMENSIONS])
    if array_class == _CHAR:
        text = next(elements)
        return str(text.body, "utf-16-le" if text.data_type in _UTF16 else "utf-8", "replace")
    if array_class == _CELL:
        return _child_values(elements, count, depth)
    if array_class == _STRUCT:
        return _structs(elements, count, depth)
    return _numbers(next(elements))


def _child_values(elements: Iterator[_Element], count: int, depth: int) -> list[Any]:
    values = [_matrix_value(child.body, depth + 1) for child in elements]
    if len(values) != count:
        raise IndexError("an array does not have the number of values that its shape gives")
    return values


def _structs(elements: Iterator[_Element], count: int, depth: int) -> list[dict[str, Any]]:
    """Read `count` structs: the width of a field's name, the padded names, and each struct's values."""
    width = _numbers(next(elements))[0]
    padded = bytes(next(elements).body)
    names = [
        padded[start : start + width].partition(b"\0")[0].decode("latin-1")
        for start in range(0, len(padded), max(width, 1))
    ]
    if not names:
        return []
    values = _child_values(elements, count * len(names), depth)
    return [
        dict(zip(names, values[start : start + len(names)], strict=True))
        for start in range(0, len(values), len(names))
    ]
