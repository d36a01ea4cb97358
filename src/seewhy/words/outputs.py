"""What `words tag` and `words encode` write for a collection. A run that was stopped can be resumed."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import BadFile, SeewhyError, log, report_skipped
from seewhy.runtime.journal import journal_for
from seewhy.runtime.mapping import map_on_workers
from seewhy.runtime.progress import progress
from seewhy.words.collection.formats.sidecar import write_sidecar
from seewhy.words.collection.reading import Photo, read_collection, read_several
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.dictionary.encoding import NOTHING_READ, pyramid_code
from seewhy.words.model import WordsModel
from seewhy.words.opening import open_model

T = TypeVar("T")


@dataclass(frozen=True)
class TagOptions:
    """`top` asks for that many tags, withheld words among them; `threshold` replaces the model's own."""

    top: int | None = None
    threshold: float | None = None
    write_xmp: bool = False
    words: tuple[str, ...] = ()  # the only ones to consider


def write_tags(
    model_file: Path,
    photos: Sequence[Path],
    output: Path | None,
    options: TagOptions,
    *,
    resume: bool = False,
) -> None:
    """Write a JSON line for each photo, to `output` or else to standard output."""
    model = open_model(model_file)
    collection = read_several(photos)
    if output is None:
        _require_some(
            sum(sys.stdout.write(line) for _, line in _lines(model, collection.photos, 0, options)), photos[0]
        )
        return

    check_writable(output, [model_file, *collection.files()])
    inputs = [model_file, *(photo.path for photo in collection.photos)]
    with journal_for(output, repr(options), inputs, resume) as journal:
        lines = dict(journal.replay())
        for index, line in _lines(model, collection.photos, max(lines, default=-1) + 1, options):
            journal.append([index, line])
            lines[index] = line
        _require_some(len(lines), photos[0])
        with atomic_write(output) as temporary, temporary.open("w", encoding="utf-8") as stream:
            stream.writelines(lines.values())
    log.info("wrote %s", output)


def write_codes(
    model_file: Path,
    photos: Path,
    output: Path,
    levels: int,
    *,
    resume: bool = False,
) -> None:
    """Write the arrays `files` and `codes`, with a pyramid of so many `levels`."""
    collection = read_collection(photos)
    check_writable(output, [model_file, photos, *collection.files()])
    encode = partial(pyramid_code, Dictionary.load(model_file), levels)
    inputs = [model_file, *(photo.path for photo in collection.photos)]
    with journal_for(output, f"encode {levels}", inputs, resume) as journal:
        codes = {index: np.array(code, np.int32) for index, code in journal.replay()}
        first = max(codes, default=-1) + 1
        for index, code in _from(first, collection.photos, encode, "encoding photos"):
            journal.append([index, code.tolist()])
            codes[index] = code
        _require_some(len(codes), photos)
        with atomic_write(output) as temporary, temporary.open("wb") as stream:
            files = np.array([collection.photos[index].name for index in codes])
            np.savez_compressed(stream, files=files, codes=np.stack(list(codes.values())))
    log.info("wrote the codes of %d photos to %s", len(codes), output)


def _lines(
    model: WordsModel, photos: Sequence[Photo], first: int, options: TagOptions
) -> Iterator[tuple[int, str]]:
    tag = partial(model.tags, top=options.top, threshold=options.threshold, words=options.words)
    own = {*model.dictionary.words, *model.classifiers}
    for index, exact in _from(first, photos, tag, "tagging"):
        tags = {word: float(f"{probability:.4g}") for word, probability in exact.items()}
        if options.write_xmp:
            try:
                write_sidecar(photos[index].path, tags)
            except BadFile as error:
                report_skipped(error)
        zero_shot = {"stock": [word for word in tags if word not in own]} if model.open else {}
        yield index, json.dumps({"file": photos[index].name, "tags": tags, **zero_shot}) + "\n"


def _from(
    first: int,
    photos: Sequence[Photo],
    task: Callable[[Path], T],
    what: str,
) -> Iterator[tuple[int, T]]:
    """The position and the result of each readable photo, from the `first` on."""
    items = ((index, photos[index].path) for index in range(first, len(photos)))
    results = map_on_workers(partial(_on_path, task), items)
    return ((index, result) for (index, _), result in progress(results, what, len(photos) - first))


def _on_path(task: Callable[[Path], T], item: tuple[int, Path]) -> T:
    return task(item[1])


def _require_some(count: int, photos: Path) -> None:
    if not count:
        raise SeewhyError(f"{photos}: {NOTHING_READ}")
