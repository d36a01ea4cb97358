"""CSV and TSV with a header: `metadata.csv`, and Kaggle's `captions.txt`."""

from collections.abc import Iterator
from pathlib import Path

from seewhy.runtime.errors import BadFile
from seewhy.runtime.records import Records
from seewhy.runtime.tables import find_header, read_table
from seewhy.words.collection import columns
from seewhy.words.collection.tags import PhotoRecord


def recognises(head: str) -> bool:
    header = find_header(head, columns.FILE)
    # Scored tags are some model's predictions, not the owner's words.
    return header is not None and bool(columns.word_columns(tuple(header[2]))) and "score" not in header[2]


def read(path: Path) -> Iterator[PhotoRecord]:
    table = read_table(path, columns.FILE)
    names = list(table.columns)
    while not names[-1]:
        names.pop()
    kinds = columns.word_columns(tuple(names))
    if not columns.says_anything(tuple(names)):
        raise BadFile(path, f"{columns.MISSING} column; its columns are {', '.join(names)}")
    file = next(names.index(name) for name in columns.FILE if name in names)
    last = len(names) - 1
    with Records(path) as records:
        for line, cells in table.rows:
            with records.one(line):
                if any(cells[last + 1 :]):
                    if names[last] not in kinds:
                        mark = repr(table.separator)
                        raise ValueError(
                            f"has more cells than the header; put text that holds {mark} in quotes"
                        )
                    # They were typed without quotes.
                    cells[last] = f"{table.separator} ".join(filter(None, cells[last:]))
                yield columns.entry_of(path, cells[file], list(zip(names, cells, strict=False)), line)
