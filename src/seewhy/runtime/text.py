"""Text files as people and Windows save them: their bytes, their text and their lines."""

import codecs
import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seewhy.runtime.errors import BadFile

MAX_TEXT_BYTES = 2 << 30

HEAD_BYTES = 8192
_NO_TEXT = (b"", codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE, codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)
_INVISIBLE = re.compile("[\0-\x08\x0e-\x1b\x7f-\x9f\u200b\ud800-\udfff\ufeff\ufffe\uffff]")


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a mark; else Windows-1252 or Latin-1.

    The first that fits is taken. Detectors that go by statistics misread a file of one word, such as "café".
    """
    from bs4 import UnicodeDammit  # saves 0.08 s in commands that read no text

    if data in _NO_TEXT:  # which the library would warn of
        return ""
    encodings = [json.detect_encoding(data), "cp1252", "latin-1"]
    if (
        text := UnicodeDammit(data, user_encodings=encodings).unicode_markup
    ) is None:  # Latin-1 fits any bytes
        raise MemoryError
    return text


def clean(text: str) -> str:
    """In NFC, with single spaces, and without the control characters that XML and SQLite cannot hold."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def read_text(path: Path) -> str:
    """The text of a file, with "\\n" for line ends."""
    return read_as_saved(path).replace("\r\n", "\n").replace("\r", "\n")


def read_as_saved(path: Path) -> str:
    with fitting_in_memory(path):
        text = decode(read_bytes(path))
    if "\0" in text:
        raise BadFile(path, "is not a text file")
    return text.removesuffix("\x1a")


def read_head(path: Path) -> str:
    """The first few thousand characters of any file: enough to tell its format by its ASCII."""
    return decode(read_bytes(path, HEAD_BYTES)).replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number from 1."""
    for number, line in enumerate(split_lines(read_text(path)), 1):
        if stripped := line.strip():
            yield number, stripped


def split_lines(text: str) -> Iterator[str]:
    return (found[0] for found in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def read_bytes(path: Path, count: int = -1) -> bytes:
    """A whole file that is within the size limit, or its first `count` bytes."""
    try:
        if count < 0 and path.stat().st_size > MAX_TEXT_BYTES:
            raise BadFile(path, f"is over the limit of {MAX_TEXT_BYTES >> 30} GB for a text file; split it")
        with path.open("rb") as stream:
            return stream.read(HEAD_BYTES if path.is_char_device() else count)  # a device may never end
    except OSError as error:
        raise BadFile(path, f"cannot be read ({error.strerror})") from error


@contextmanager
def fitting_in_memory(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise BadFile(path, "does not fit in memory; split it") from None
