"""Text files as people, Windows and spreadsheets save them: plain text, JSON, XML and tables."""

import codecs
import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from seewhy.runtime.errors import BadFile

MAX_TEXT_BYTES = 2 << 30
MAX_NESTING = 100

_TOO_DEEP = f"is nested more than {MAX_NESTING} deep, which is the limit"
_HEAD_BYTES = 8192
_TITLE_ROWS = 30
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16, UTF-32, Windows-1252 or Latin-1, with "\\n" for line ends."""
    with _in_memory(path):
        text = _decode(read_bytes(path))
    if "\0" in text:
        raise BadFile(path, "is not a text file")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def read_head(path: Path) -> str:
    """The first few thousand characters of any file: enough to tell its format."""
    return _decode(read_bytes(path, _HEAD_BYTES)).replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number from 1."""
    for number, line in enumerate(_lines(read_text(path)), 1):
        if stripped := line.strip():
            yield number, stripped


def _lines(text: str) -> Iterator[str]:
    return (found[0] for found in re.finditer(r"[^\n]*\n|[^\n]+", text))


def read_bytes(path: Path, count: int = -1) -> bytes:
    """A whole file that is within the size limit, or its first `count` bytes."""
    try:
        if count < 0 and path.stat().st_size > MAX_TEXT_BYTES:
            raise BadFile(path, f"is over the limit of {MAX_TEXT_BYTES >> 30} GB for a text file; split it")
        with path.open("rb") as stream:
            return stream.read(_HEAD_BYTES if path.is_char_device() else count)  # a device may never end
    except OSError as error:
        raise BadFile(path, f"cannot be read ({error.strerror})") from error


@contextmanager
def _in_memory(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise BadFile(path, "does not fit in memory; split it") from None


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    # UTF-16 without a mark: in Latin script, every other byte is 0.
    even, odd = data[0:64:2], data[1:64:2]
    for encoding, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if 2 * high.count(0) > len(high) and 0 not in low:
            return data.decode(encoding, "replace")
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(data, final=len(data) != _HEAD_BYTES)
    except UnicodeDecodeError:
        try:
            return data.decode("cp1252")
        except UnicodeDecodeError:
            return data.decode("latin-1")


def read_json(path: Path, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    """A JSON document. `object_hook` may slim each object as it is parsed, to save memory."""
    if _too_deep(read_head(path)):  # before a huge file is read
        raise BadFile(path, _TOO_DEEP)
    with _in_memory(path):
        return _parse_json(read_text(path), path, 1, object_hook)


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """The value on each line that is not blank, with the line's number."""
    for number, line in read_lines(path):
        yield number, _parse_json(line, path, number)


def _parse_json(text: str, path: Path, line: int, hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    if text.count("[") + text.count("{") > MAX_NESTING and _too_deep(text):
        raise BadFile(path, _TOO_DEEP, line)
    try:
        return json.loads(text, object_hook=hook)
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
        raise BadFile(path, cause, line + error.lineno - 1) from error
    except ValueError as error:
        raise BadFile(path, "holds a number of thousands of digits", line) from error


_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_CHANGE = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


def _too_deep(text: str) -> bool:
    unescaped = text.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = re.sub(rb'"[^"]*"?', b"", marks)
    return MAX_NESTING + 1 in accumulate(map(_DEPTH_CHANGE.__getitem__, brackets))


def read_xml(path: Path) -> Element:
    """The root of an XML file. One that declares entities is refused."""
    with _in_memory(path):
        return parse_xml(read_text(path), path)


def parse_xml(text: str, path: Path) -> Element:
    """The root of an XML document, with ElementTree's `{namespace}name` tags. `path` names it in errors."""
    parser, builder, depth = expat.ParserCreate("utf-8", "}"), TreeBuilder(), 0

    def qualified(name: str) -> str:
        return "{" + name if "}" in name else name

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING:
            raise BadFile(path, _TOO_DEEP, parser.CurrentLineNumber)
        builder.start(qualified(tag), {qualified(name): value for name, value in attributes.items()})

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(qualified(tag))

    def refuse_entity(name: str, *_: object) -> None:
        cause = f"declares the XML entity {name!r}, and entities are not expanded; write its text in place"
        raise BadFile(path, cause, parser.CurrentLineNumber)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse_entity
    try:
        parser.Parse(text.lstrip().encode(errors="replace"), True)
    except expat.ExpatError as error:
        raise BadFile(path, f"is not valid XML ({expat.ErrorString(error.code)})", error.lineno) from error
    return builder.close()


@dataclass(frozen=True)
class Table:
    """`columns` are as `column_name` gives them; `rows` yields each row's line and its stripped cells.

    A short row is filled with "". A long one keeps its further cells, for the caller to join or refuse.
    """

    columns: list[str]
    separator: str
    rows: Iterator[tuple[int, list[str]]]


def column_name(title: str) -> str:
    """A header cell in lower case, with `_` between its words: "File Name " gives "file_name"."""
    return re.sub(r"[\s_-]+", "_", title.strip(" \t\n\xa0\"'#*:").casefold())


def read_table(path: Path, key_columns: Collection[str]) -> Table:
    """A CSV or TSV file whose header is the first row to name one of `key_columns`.

    The separator is a comma, semicolon, tab or bar. Title rows, empty rows and repeated headers are left out.
    """
    text = read_text(path)
    if not (header := find_header(text, key_columns)):
        raise BadFile(path, f"has no header row with a column named {' or '.join(sorted(key_columns))}")
    line, separator, columns = header
    return Table(columns, separator, _rows(path, text, line, separator, columns))


def find_header(text: str, key_columns: Collection[str]) -> tuple[int, str, list[str]] | None:
    """The line, separator and columns of a table's header. A lone cell counts only if no row is better."""
    headers = []
    for number, line in enumerate(islice(_lines(text), _TITLE_ROWS), 1):
        for separator in ",;\t|":
            cells = next(csv.reader(io.StringIO(line[:_HEAD_BYTES]), delimiter=separator), [])
            columns = [column_name(cell) for cell in cells]
            if any(column in key_columns for column in columns):
                headers.append((number, separator, columns))
    return max(headers, key=lambda header: sum(map(bool, header[2])) > 1, default=None)


def _rows(
    path: Path, text: str, header_line: int, separator: str, columns: list[str]
) -> Iterator[tuple[int, list[str]]]:
    # The sentinel tells a quote that is never closed, which would swallow every later row.
    lines = _lines(text + "\n\0")
    reader = csv.reader(islice(lines, header_line, None), delimiter=separator, skipinitialspace=True)
    line = header_line + 1
    try:
        for row in reader:
            if row == ["\0"]:
                return
            if row and row[-1].endswith("\0"):
                raise BadFile(path, "opens a quote that is never closed", line)
            cells = [cell.strip() for cell in row]
            while len(cells) > len(columns) and not cells[-1]:
                cells.pop()
            if any(cells) and not all(map(_same_column, cells, columns)):
                yield line, cells + [""] * (len(columns) - len(cells))
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise BadFile(path, f"is not a valid table ({error}); is a quote left open?", line) from error


def _same_column(cell: str, column: str) -> bool:
    return cell[:1].casefold() == column[:1] and column_name(cell) == column
