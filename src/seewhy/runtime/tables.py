"""CSV and TSV tables: reading them as spreadsheets save them, and writing cells that stay text."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from seewhy.runtime.errors import BadFile
from seewhy.runtime.text import HEAD_BYTES, read_as_saved, split_lines

# The header must be among this many rows at the top.
_TITLE_ROWS = 30
_SEPARATORS = ",;\t|"
# Appended to every table as a last row, to detect an unclosed quote. No text file holds this character.
_END_MARK = "\0"
# How a cell begins that a spreadsheet would run as a formula.
_FORMULA = re.compile(r"[=+\-@\s]")
_NEEDS_QUOTES = re.compile(r'[",\0-\x1f]')


@dataclass(frozen=True)
class Table:
    """A table that is being read.

    `columns` are as `column_name` gives them. `rows` yields each row's line number and its stripped cells.
    A short row is filled with "". A long one keeps its further cells, for the caller to join or refuse.
    """

    columns: list[str]
    separator: str
    rows: Iterator[tuple[int, list[str]]]


class TableHeader(NamedTuple):
    """The header row of a table. `line` counts from 1, and `columns` are as `column_name` gives them."""

    line: int
    separator: str
    columns: list[str]


def column_name(title: str) -> str:
    """Return a header cell in lower case, with `_` between its words: "File Name " gives "file_name"."""
    return re.sub(r"[\s_-]+", "_", title.strip(" \t\n\xa0\"'#*:").casefold())


def read_table(path: Path, key_columns: Collection[str]) -> Table:
    """Read a CSV or TSV file whose header is the first row to name one of `key_columns`.

    The separator is a comma, semicolon, tab or bar. Title rows, empty rows and repeated headers are left out.
    """
    text = read_as_saved(path)  # a quoted name may hold a carriage return
    header = find_header(text, key_columns)
    if header is None:
        raise BadFile(path, f"has no header row with a column named {' or '.join(sorted(key_columns))}")
    return Table(header.columns, header.separator, _rows(path, text, header))


def find_header(text: str, key_columns: Collection[str]) -> TableHeader | None:
    """Return the first row that names one of `key_columns`, with any separator, or None if none does.

    A row with one cell may be a title, so it is taken only if no row with several cells names a key column.
    """
    headers = []
    for number, line in enumerate(islice(split_lines(text), _TITLE_ROWS), 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader(io.StringIO(line[:HEAD_BYTES]), delimiter=separator), [])
            columns = [column_name(cell) for cell in cells]
            if any(column in key_columns for column in columns):
                headers.append(TableHeader(number, separator, columns))
    for header in headers:
        named_columns = [column for column in header.columns if column]
        if len(named_columns) > 1:
            return header
    return headers[0] if headers else None


def _rows(path: Path, text: str, header: TableHeader) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each row below the header."""
    columns = header.columns
    # A quote that is never closed swallows every later row in silence. It shows by swallowing this mark too.
    lines = split_lines(f"{text}\n{_END_MARK}")
    reader = csv.reader(islice(lines, header.line, None), delimiter=header.separator, skipinitialspace=True)
    line = header.line + 1
    try:
        for row in reader:
            if row == [_END_MARK]:
                return
            if row and row[-1].endswith(_END_MARK):
                raise BadFile(path, "opens a quote that is never closed", line)
            cells = [cell.strip() for cell in row]
            while len(cells) > len(columns) and not cells[-1]:
                cells.pop()
            if any(cells) and not all(map(_repeats_header, cells, columns)):  # neither empty nor a header
                yield line, cells + [""] * (len(columns) - len(cells))
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise BadFile(path, f"is not a valid table ({error}); is a quote left open?", line) from error


def _repeats_header(cell: str, column: str) -> bool:
    """Return whether a cell repeats its column's name. The first letter rules out most cells quickly."""
    return cell[:1].casefold() == column[:1] and column_name(cell) == column


def csv_line(cells: Iterable[object]) -> str:
    """Return a row of CSV with its line end. None gives an empty cell.

    The `csv` module would leave an escape or a carriage return without quotes.
    """
    texts = []
    for cell in cells:
        text = "" if cell is None else str(cell)
        if _NEEDS_QUOTES.search(text):
            text = '"' + text.replace('"', '""') + '"'
        texts.append(text)
    return ",".join(texts) + "\n"


def file_cell(name: str) -> str:
    """Return a file's name for a cell, with "./" in front if a spreadsheet would run it as a formula."""
    return "./" + name if _FORMULA.match(name) else name


def from_text_cell(cell: str) -> str:
    """Return a cell without the apostrophe by which a spreadsheet keeps a formula as text."""
    has_unpaired_apostrophe = cell.startswith("'") and cell.count("'") % 2 == 1
    if has_unpaired_apostrophe and _FORMULA.match(cell[1:]):
        return cell[1:]
    return cell
