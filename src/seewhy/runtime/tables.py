"""CSV and TSV tables: reading them as spreadsheets save them, and writing cells that stay text."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from seewhy.runtime.errors import BadFile
from seewhy.runtime.text import HEAD_BYTES, read_as_saved, split_lines

_TITLE_ROWS = 30
_FORMULA = re.compile(r"[=+\-@\s]")
_NEEDS_QUOTES = re.compile(r'[",\0-\x1f]')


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
    text = read_as_saved(path)  # a quoted name may hold a carriage return
    if not (header := find_header(text, key_columns)):
        raise BadFile(path, f"has no header row with a column named {' or '.join(sorted(key_columns))}")
    line, separator, columns = header
    return Table(columns, separator, _rows(path, text, line, separator, columns))


def find_header(text: str, key_columns: Collection[str]) -> tuple[int, str, list[str]] | None:
    """The line, separator and columns of a table's header. A lone cell counts only if no row is better."""
    headers = []
    for number, line in enumerate(islice(split_lines(text), _TITLE_ROWS), 1):
        for separator in ",;\t|":
            cells = next(csv.reader(io.StringIO(line[:HEAD_BYTES]), delimiter=separator), [])
            columns = [column_name(cell) for cell in cells]
            if any(column in key_columns for column in columns):
                headers.append((number, separator, columns))
    return max(headers, key=lambda header: sum(map(bool, header[2])) > 1, default=None)


def _rows(
    path: Path, text: str, header_line: int, separator: str, columns: list[str]
) -> Iterator[tuple[int, list[str]]]:
    # The sentinel tells a quote that is never closed, which would swallow every later row.
    lines = split_lines(text + "\n\0")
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
