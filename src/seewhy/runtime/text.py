"""Reading text files as people and Windows save them: their bytes, their text and their lines."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seewhy.runtime.errors import BadFile

#: The size of the largest text file that is read, in bytes.
MAX_TEXT_BYTES = 2 << 30
#: The bytes at the start of a file by which its format is told.
HEAD_BYTES = 8192

_INVISIBLE = re.compile("[\0-\x08\x0e-\x1b\x7f-\x9f\u200b\ud800-\udfff\ufeff\ufffe\uffff]")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# Ctrl-Z, with which programs of DOS end a file.
_END_OF_FILE = "\x1a"
# Nothing, or only a byte-order mark. Each version of `UnicodeDammit` misreads some of these.
_EMPTY_FILES = (b"", codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE, codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)


def decode(data: bytes) -> str:
    """Return bytes as text: by their byte-order mark, or else as UTF-8, Windows-1252 or Latin-1.

    The first that fits is taken. Detectors that go by statistics misread a file of one word, such as "café".
    """
    from bs4 import UnicodeDammit  # saves 0.08 s in commands that read no text

    if data in _EMPTY_FILES:
        return ""
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    if text is None:  # Latin-1 fits any bytes, so the library can only have swallowed a MemoryError
        raise MemoryError
    return text


def clean(text: str) -> str:
    """Return text in NFC, with single spaces and without the control characters that XML cannot hold."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def read_text(path: Path) -> str:
    """Return the text of a file, with "\\n" for line ends."""
    return _with_newlines(read_as_saved(path))


def read_as_saved(path: Path) -> str:
    """Return the text of a file, with the line ends that it has. A binary file is refused."""
    with fitting_in_memory(path):
        text = decode(read_bytes(path))
    if "\0" in text:
        raise BadFile(path, "is not a text file, or is UTF-16 without a byte-order mark; save it as UTF-8")
    return text.removesuffix(_END_OF_FILE)


def read_head(path: Path) -> str:
    """Return the first few thousand characters of any file: enough to tell its format by its ASCII."""
    return _with_newlines(decode(read_bytes(path, HEAD_BYTES)))


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the number, from 1, and the stripped text of each line that is not blank."""
    for number, line in enumerate(split_lines(read_text(path)), 1):
        stripped = line.strip()
        if stripped:
            yield number, stripped


def split_lines(text: str) -> Iterator[str]:
    """Yield each line with its end. Unlike `str.splitlines`, this is lazy and splits only at CR and LF."""
    return (match[0] for match in _LINE.finditer(text))


def read_bytes(path: Path, count: int = -1) -> bytes:
    """Return a whole file that is within the size limit, or its first `count` bytes."""
    try:
        if count < 0 and path.stat().st_size > MAX_TEXT_BYTES:
            raise BadFile(path, f"is over the limit of {MAX_TEXT_BYTES >> 30} GB for a text file; split it")
        with path.open("rb") as stream:
            return stream.read(HEAD_BYTES if path.is_char_device() else count)  # a device may never end
    except OSError as error:
        raise BadFile(path, f"cannot be read ({error.strerror})") from error


@contextmanager
def fitting_in_memory(path: Path) -> Iterator[None]:
    """Turn a `MemoryError` within the block into a `BadFile` that names `path`."""
    try:
        yield
    except MemoryError:
        raise BadFile(path, "does not fit in memory; split it") from None


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
