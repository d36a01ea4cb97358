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
    """The options of `words tag`."""

    top: int | None = None  # give so many tags, withheld words among them
    threshold: float | None = None  # a probability that replaces the model's own threshold
    write_xmp: bool = False  # also write the tags to a sidecar of each photo
    words: tuple[str, ...] = ()  # if there are any, consider only these


def write_tags(
    model_file: Path,
    photos: Sequence[Path],
    output: Path | None,
    options: TagOptions,
    *,
    resume: bool = False,
) -> None:
    """Write a JSON line of tags for each photo, to `output` or else to standard output.

    A run that was stopped goes on from its journal. `resume` is as for `journal_for`.
    """
    model = open_model(model_file)
    collection = read_several(photos)
    if output is None:
        count = 0
        for _, line in _tag_lines(model, collection.photos, 0, options):
            sys.stdout.write(line)
            count += 1
        _require_some(count, photos[0])
        return

    check_writable(output, [model_file, *collection.files()])
    inputs = [model_file, *(photo.path for photo in collection.photos)]
    with journal_for(output, repr(options), inputs, resume) as journal:
        lines = dict(journal.replay())
        first = max(lines, default=-1) + 1
        for index, line in _tag_lines(model, collection.photos, first, options):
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
    """Write an .npz file with the photos' names as `files`, and their pyramids of `levels` as `codes`.

    A run that was stopped goes on from its journal. `resume` is as for `journal_for`.
    """
    collection = read_collection(photos)
    check_writable(output, [model_file, photos, *collection.files()])
    encode = partial(pyramid_code, Dictionary.load(model_file), levels)
    inputs = [model_file, *(photo.path for photo in collection.photos)]
    with journal_for(output, f"encode {levels}", inputs, resume) as journal:
        codes = {index: np.array(code, np.int32) for index, code in journal.replay()}
        first = max(codes, default=-1) + 1
        for index, code in _map_photos(encode, collection.photos, first, "encoding photos"):
            journal.append([index, code.tolist()])
            codes[index] = code
        _require_some(len(codes), photos)
        with atomic_write(output) as temporary, temporary.open("wb") as stream:
            files = np.array([collection.photos[index].name for index in codes])
            np.savez_compressed(stream, files=files, codes=np.stack(list(codes.values())))
    log.info("wrote the codes of %d photos to %s", len(codes), output)


def _tag_lines(
    model: WordsModel, photos: Sequence[Photo], first: int, options: TagOptions
) -> Iterator[tuple[int, str]]:
    """Yield the position and the JSON line of each readable photo from `first` on, and write any sidecar."""
    tag = partial(model.tags, top=options.top, threshold=options.threshold, words=options.words)
    owners_words = {*model.dictionary.words, *model.classifiers}
    for index, probabilities in _map_photos(tag, photos, first, "tagging"):
        tags = {word: float(f"{probability:.4g}") for word, probability in probabilities.items()}
        if options.write_xmp:
            try:
                write_sidecar(photos[index].path, tags)
            except BadFile as error:
                report_skipped(error)
        record: dict[str, object] = {"file": photos[index].name, "tags": tags}
        if model.open:
            record["stock"] = [word for word in tags if word not in owners_words]  # the zero-shot ones
        yield index, json.dumps(record) + "\n"


def _map_photos(
    task: Callable[[Path], T], photos: Sequence[Photo], first: int, progress_title: str
) -> Iterator[tuple[int, T]]:
    """Yield the position and the result of `task` for each readable photo, from position `first` on."""
    items = ((index, photos[index].path) for index in range(first, len(photos)))
    results = map_on_workers(partial(_run_on_path, task), items)
    for (index, _), result in progress(results, progress_title, len(photos) - first):
        yield index, result


def _run_on_path(task: Callable[[Path], T], item: tuple[int, Path]) -> T:
    _, path = item
    return task(path)


def _require_some(count: int, photos: Path) -> None:
    """Raise if none of the photos at a path could be read."""
    if not count:
        raise SeewhyError(f"{photos}: {NOTHING_READ}")
