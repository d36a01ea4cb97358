"""CSV and TSV with a header: `metadata.csv`, and Kaggle's `captions.txt`."""

from collections.abc import Iterator
from pathlib import Path

from seewhy.runtime.errors import BadFile
from seewhy.runtime.records import Records
from seewhy.runtime.tables import find_header, read_table
from seewhy.words.collection import columns
from seewhy.words.collection.tags import PhotoRecord


def recognises(head: str) -> bool:
    """Tell whether a file has a header with a column for a photo and one for words, and none for scores."""
    header = find_header(head, columns.FILE_COLUMNS)
    if header is None:
        return False
    # Scored tags are some model's predictions, not the owner's words.
    return bool(columns.word_columns(tuple(header.columns))) and "score" not in header.columns


def read(path: Path) -> Iterator[PhotoRecord]:
    """Yield a record for each row. Raises `BadFile` if no column holds words, a date or a label."""
    table = read_table(path, columns.FILE_COLUMNS)
    names = list(table.columns)
    while not names[-1]:
        names.pop()
    if not columns.has_known_column(tuple(names)):
        raise BadFile(path, f"{columns.NO_KNOWN_COLUMN} column; its columns are {', '.join(names)}")
    photo_column = next(names.index(name) for name in columns.FILE_COLUMNS if name in names)
    last = len(names) - 1
    ends_in_words = names[last] in columns.word_columns(tuple(names))
    too_many_cells = f"has more cells than the header; put text that holds {table.separator!r} in quotes"
    with Records(path) as records:
        for line, cells in table.rows:
            with records.one(line):
                if any(cells[last + 1 :]):
                    if not ends_in_words:
                        raise ValueError(too_many_cells)
                    # The further cells are words that were typed without quotes.
                    cells[last] = f"{table.separator} ".join(cell for cell in cells[last:] if cell)
                fields = list(zip(names, cells, strict=False))
                yield columns.photo_record(path, cells[photo_column], fields, line)
