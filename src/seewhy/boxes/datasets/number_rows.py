"""Reading text files that are rows of numbers, such as MOT's and YOLO's, even if a spreadsheet saved them."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from math import isnan, nan
from pathlib import Path

from seewhy.boxes.datasets.fields import MAX_NUMBER, number
from seewhy.runtime.errors import BadFile
from seewhy.runtime.text import read_lines

# How many lines are searched for a file's first row of numbers.
_MAX_TITLE_LINES = 30
# How many characters of a line tell a title from a row.
_TITLE_SAMPLE = 1000
# How many characters of a line with quotes are parsed.
_MAX_QUOTED_LINE = 10_000

# A number that has a separator, a quote or the line's end on each side.
_CELL_OF_DIGITS = re.compile(r'(?<![^\s,;|"])[-+]?\.?\d[\d.]*(?![^\s,;|"])')
# A spreadsheet's error, such as #DIV/0! or #N/A, is a cell. Any other # begins a comment.
_COMMENT = re.compile(r"(?<!#)#(?!N/[AD]|NV\b|#{2,}[,;|\t]|[^\sa-z]{2,12}[!?]).*")
# Two cells with only spaces between them.
_SPACE_SEPARATED = re.compile(r"[^,\s]\s+[^,\s]")


def read_number_rows(path: Path, min_length: int) -> Iterator[tuple[int, list[float]]]:
    """Yield each row's line number and values. Titles, headers and comments are left out.

    Raises `BadFile` for a row of fewer than `min_length` numbers, and for a file that has only text.
    """
    has_started = False
    first_title_line = None
    for line, text in read_lines(path):
        if not has_started and _is_title(text):
            if first_title_line is None and not text.startswith("#"):
                first_title_line = line
            continue
        has_started = True
        try:
            values = _parse_row(text)
        except ValueError as error:
            raise BadFile(path, str(error), line) from error
        if len(values) >= min_length:
            yield line, values
        elif values:
            raise BadFile(path, f"has {len(values)} numbers where at least {min_length} belong", line)
    if first_title_line and not has_started:
        raise BadFile(path, f"has text where rows of at least {min_length} numbers belong", first_title_line)


def first_number_row(head: str) -> list[float]:
    """Return the first row after the titles in a file's first characters, by which its format is told.

    Cells that are not numbers are NaN, and a row that is not mostly numbers is returned empty. The second
    row stands in for a damaged first, so that the format's reader gets to name the fault.
    """
    lines = map(str.strip, head.split("\n", _MAX_TITLE_LINES)[:_MAX_TITLE_LINES])
    first_two = islice((line for line in lines if not _is_title(line)), 2)
    return max(map(_parse_leniently, first_two), key=len, default=[])


def _is_title(line: str) -> bool:
    """Tell whether a line is a comment, or words with hardly a number among them."""
    line = _COMMENT.sub("", line[:_TITLE_SAMPLE])
    numbers = len(_CELL_OF_DIGITS.findall(line))
    return not numbers or (numbers < 4 and any(map(str.isalpha, line)))


def _split_cells(line: str) -> list[str]:
    """Split a row into its cells. Where anything else separates them, a comma is a decimal mark."""
    line = _COMMENT.sub("", line).strip().rstrip(",;|")
    separator = next((mark for mark in ";|\t" if mark in line), ",")
    if '"' in line:
        return next(csv.reader([line[:_MAX_QUOTED_LINE]], delimiter=separator, skipinitialspace=True))
    if separator in ";|" or (separator == "," and not _SPACE_SEPARATED.search(line)):
        return line.split(separator) if line else []
    return [cell.rstrip(",") for cell in line.split()]


def _parse_row(line: str) -> list[float]:
    with suppress(ValueError):  # a fast path for the usual row
        values = list(map(float, line.split(",")))
        if sum(map(abs, values)) <= MAX_NUMBER:  # which is false if any is NaN
            return values
    return [number(cell) for cell in _split_cells(line)]


def _parse_leniently(line: str) -> list[float]:
    """Parse a row, with NaN for each cell that is no number. Return [] if those are more than a third."""
    cells = _split_cells(line)
    values = [nan] * len(cells)
    for index, cell in enumerate(cells):
        with suppress(ValueError):
            values[index] = number(cell)
    return values if 3 * sum(map(isnan, values)) <= len(values) else []
