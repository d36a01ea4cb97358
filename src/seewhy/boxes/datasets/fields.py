"""Checking the values in box files, and reading rows of numbers as programs and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from math import isnan, nan
from pathlib import Path
from reprlib import repr as brief
from typing import Any
from unicodedata import normalize

from seewhy.runtime.errors import BadFile
from seewhy.runtime.text import read_lines

MAX_NUMBER = 1e9
MAX_FRAMES = 1_000_000
#: Tools let a box in shares of its photo overhang a little. Anything beyond this is pixels or percent.
MOST_SHARE = 1.5

_TITLE_ROWS = 30
_CELL_OF_DIGITS = re.compile(r'(?<![^\s,;|"])[-+]?\.?\d[\d.]*(?![^\s,;|"])')
# A spreadsheet's error, such as #DIV/0! or #N/A, is a cell. Any other # begins a comment.
_COMMENT = re.compile(r"(?<!#)#(?!N/[AD]|NV\b|#{2,}[,;|\t]|[^\sa-z]{2,12}[!?]).*")
_SPACE_SEPARATED = re.compile(r"[^,\s]\s+[^,\s]")


def number(value: Any) -> float:
    """A finite number from JSON or from text, where its decimal mark may be a comma."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        try:
            result = float(normalize("NFKC", value).replace(",", ".").replace("−", "-"))
        except (TypeError, ValueError):
            raise ValueError(f"has {brief(value)} where a number belongs") from None
    if not -MAX_NUMBER <= result <= MAX_NUMBER:
        raise ValueError(f"has {brief(value)}, which is not a number within ±{MAX_NUMBER:,.0f}")
    return result


def four_numbers(values: Any) -> tuple[float, float, float, float]:
    if not isinstance(values, list | tuple) or len(values) != 4:
        raise ValueError(f"has {brief(values)} where the four numbers of a box belong")
    return number(values[0]), number(values[1]), number(values[2]), number(values[3])


def frame_index(value: Any, first: int = 0) -> int:
    """The index, from 0, of a frame in a format that counts from `first`."""
    index = number(value) - first
    if index != int(index) or index < 0:
        raise ValueError(f"has frame {number(value):g}, but frames are whole numbers from {first}")
    return int(index)


def check_length(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise ValueError(f"labels a sequence of {frames:,} frames; the limit is {MAX_FRAMES:,}, so split it")


def flag(value: Any) -> bool:
    return value is not None and str(value).strip().lower() in ("1", "1.0", "true", "yes")


def ignore_mark(marks: Mapping[str, Any]) -> str:
    """The name of the flag, among a box's attributes, that makes it an ignore region."""
    return next(
        (name for name in ("iscrowd", "is_crowd", "ignore", "difficult") if flag(marks.get(name))), ""
    )


def size(width: Any, height: Any) -> tuple[int, int] | None:
    """An annotated size, or None where a tool left it out or wrote 0."""
    sides = round(number(width or 0)), round(number(height or 0))
    return sides if min(sides) > 0 else None


def file_name(value: Any) -> str:
    """A file's name with forward slashes."""
    if not isinstance(value, str) or not value.strip(" ./\\") or "\0" in value:
        raise ValueError(f"has {brief(value)} where a file name belongs")
    return value.strip(" \t\xa0").replace("\\", "/").removeprefix("./")


def identifier(value: Any) -> int | str:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, int | str):
        raise ValueError(f"has {brief(value)} where an id belongs")
    return value


def split_numbers(line: str) -> list[str]:
    """The cells of a row of numbers. Where anything else parts them, a comma is a decimal mark."""
    line = _COMMENT.sub("", line).strip().rstrip(",;|")
    separator = next((mark for mark in ";|\t" if mark in line), ",")
    if '"' in line:
        return next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
    if separator in ";|" or (separator == "," and not _SPACE_SEPARATED.search(line)):
        return line.split(separator) if line else []
    return [cell.rstrip(",") for cell in line.split()]


def _is_title(line: str) -> bool:
    """A comment, or words with hardly a number among them."""
    line = _COMMENT.sub("", line[:1000])
    numbers = len(_CELL_OF_DIGITS.findall(line))
    return not numbers or (numbers < 4 and any(map(str.isalpha, line)))


def first_numbers(head: str) -> list[float]:
    """The first row in a file's head after its titles, if it is mostly numbers. Other cells are NaN.

    The second row stands in for a damaged first, so that the format's reader gets to name the fault.
    """
    lines = map(str.strip, head.split("\n", _TITLE_ROWS)[:_TITLE_ROWS])
    rows = islice((line for line in lines if not _is_title(line)), 2)
    return max(map(_mostly_numbers, rows), key=len, default=[])


def _mostly_numbers(line: str) -> list[float]:
    cells = split_numbers(line)
    values = [nan] * len(cells)
    for index, cell in enumerate(cells):
        with suppress(ValueError):
            values[index] = number(cell)
    return values if 3 * sum(map(isnan, values)) <= len(values) else []


def _numbers(text: str) -> list[float]:
    with suppress(ValueError):  # the usual row, quickly; a NaN makes the sum fail the comparison
        values = list(map(float, text.split(",")))
        if sum(map(abs, values)) <= MAX_NUMBER:
            return values
    return [number(cell) for cell in split_numbers(text)]


def number_rows(path: Path, least: int) -> Iterator[tuple[int, list[float]]]:
    """Each row of at least `least` numbers, with its line. Titles, headers and comments are left out."""
    started = False
    words_at = None
    for line, text in read_lines(path):
        if not (started := started or not _is_title(text)):
            words_at = words_at or (None if text.startswith("#") else line)
            continue
        try:
            values = _numbers(text)
        except ValueError as error:
            raise BadFile(path, str(error), line) from error
        if len(values) >= least:
            yield line, values
        elif values:
            raise BadFile(path, f"has {len(values)} numbers where at least {least} belong", line)
    if words_at and not started:
        raise BadFile(path, f"has text where rows of at least {least} numbers belong", words_at)
