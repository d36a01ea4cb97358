"""Text files as people, Windows and spreadsheets save them: plain text, JSON, XML and tables."""

import codecs
import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from lxml import etree

from seewhy.runtime.errors import BadFile, log

MAX_TEXT_BYTES = 2 << 30
MAX_NESTING = 100

_TOO_DEEP = f"is nested more than {MAX_NESTING} deep, which is the limit"
_PAST_THE_LIMIT = etree.XPath("/*" * (MAX_NESTING + 1))
_FAULTS = (LookupError, TypeError, ValueError, AttributeError, RecursionError)
_HEAD_BYTES = 8192
_TITLE_ROWS = 30
_LONGEST_CAUSE = 200  # characters of the XML parser's message
_NO_TEXT = (b"", codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE, codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)
_FORMULA = re.compile(r"[=+\-@\s]")
_NEEDS_QUOTES = re.compile(r'[",\0-\x1f]')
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
    return _read_as_saved(path).replace("\r\n", "\n").replace("\r", "\n")


def _read_as_saved(path: Path) -> str:
    with _in_memory(path):
        text = decode(read_bytes(path))
    if "\0" in text:
        raise BadFile(path, "is not a text file")
    return text.removesuffix("\x1a")


def read_head(path: Path) -> str:
    """The first few thousand characters of any file: enough to tell its format by its ASCII."""
    return decode(read_bytes(path, _HEAD_BYTES)).replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number from 1."""
    for number, line in enumerate(_lines(read_text(path)), 1):
        if stripped := line.strip():
            yield number, stripped


def _lines(text: str) -> Iterator[str]:
    return (found[0] for found in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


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


@contextmanager
def reading(path: Path, line: int | None = None, part: str = "") -> Iterator[None]:
    """Blame a missing or wrong value on this line or part of the file."""
    try:
        yield
    except _FAULTS as error:
        if isinstance(error, BadFile):
            raise
        raise _blamed(error, path, line, part) from error


def _blamed(error: BaseException, path: Path, line: int | None, part: str) -> BadFile:
    if isinstance(error, BadFile):
        return error
    if isinstance(error, KeyError):
        cause = f"has no {error}"
    else:
        cause = str(error) if isinstance(error, ValueError) else "is not laid out as its format asks"
    return BadFile(path, f"{part} {cause}".strip(), line)


class Records:
    """Reads a file's records so that an odd one is dropped, with a count, and does not stop the rest.

    If most are odd, the file is not what it was taken for, and leaving the block raises the first fault.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._read = 0
        self._odd = 0
        self._first: BadFile | None = None

    @contextmanager
    def one(self, line: int | None = None, part: str = "") -> Iterator[None]:
        try:
            yield
            self._read += 1
        except _FAULTS as error:
            self._odd, self._first = self._odd + 1, self._first or _blamed(error, self._path, line, part)

    def __enter__(self) -> "Records":
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        if self._first and not raised:
            if self._odd > self._read:
                raise self._first
            log.warning("%s; such odd records, dropped: %d", self._first, self._odd)


def read_json(path: Path, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    """A JSON document. `object_hook` may slim each object as it is parsed, to save memory."""
    try:
        with suppress(ValueError):  # endless nesting is refused before a huge file is read
            json.loads(read_bytes(path, 16 * _HEAD_BYTES))
    except RecursionError:
        raise BadFile(path, _TOO_DEEP) from None
    with _in_memory(path):
        return _parse_json(read_text(path), path, 1, object_hook)


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """The value on each line that is not blank, with the line's number."""
    for number, line in read_lines(path):
        yield number, _parse_json(line, path, number)


def _parse_json(text: str, path: Path, line: int, hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    try:
        return json.loads(text, object_hook=hook)
    except RecursionError:
        raise BadFile(path, _TOO_DEEP, line) from None
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
        raise BadFile(path, cause, line + error.lineno - 1) from error
    except ValueError as error:
        raise BadFile(path, "holds a number of thousands of digits", line) from error


def read_xml(path: Path) -> etree._Element:
    """The root of an XML file, without its comments. One that declares entities is refused."""
    with _in_memory(path):
        root = parse_xml(read_text(path), path)
    etree.strip_tags(root, etree.Comment, etree.ProcessingInstruction, etree.Entity)
    return root


def parse_xml(text: str, path: Path) -> etree._Element:
    """The root of an XML document, whole, so that it can be written again. `path` names it in errors."""
    if "<!ENTITY" in text:
        raise BadFile(path, "declares an XML entity, and entities are not expanded; write its text in place")
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, strip_cdata=False, huge_tree=True)
    try:
        root = etree.fromstring(text.lstrip().encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        cause = clean(error.msg.partition(", line")[0])[:_LONGEST_CAUSE]
        cause = _TOO_DEEP if "depth" in cause else f"is not valid XML ({cause})"
        raise BadFile(path, cause, error.lineno or None) from error
    if too_deep := _PAST_THE_LIMIT(root):
        raise BadFile(path, _TOO_DEEP, too_deep[0].sourceline)
    return root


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
    text = _read_as_saved(path)  # a quoted name may hold a carriage return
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


def csv_line(cells: Iterable[object]) -> str:
    """A row of CSV. The `csv` module would leave an escape or a carriage return without quotes."""
    texts = ("" if cell is None else str(cell) for cell in cells)
    quoted = ('"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in texts)
    return ",".join(quoted) + "\n"


def file_cell(name: str) -> str:
    """A spreadsheet would run some names as formulas. With "./" in front they are text, and the same file."""
    return "./" + name if _FORMULA.match(name) else name


def from_text_cell(cell: str) -> str:
    """Without the apostrophe by which a spreadsheet keeps a formula as text."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) and cell.count("'") % 2 else cell
