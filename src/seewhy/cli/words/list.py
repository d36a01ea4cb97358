"""`seewhy words list`: show the words that were read for each photo."""

import json
from pathlib import Path

import click

from seewhy.cli import options
from seewhy.cli.tables import print_table
from seewhy.cli.words.options import leave_out, words_from
from seewhy.runtime.errors import log
from seewhy.words.collection.reading import read_collection


@click.command()
@click.argument("photos", type=options.PATH)
@words_from
@leave_out
@options.as_json
def command(photos: Path, sources: tuple[str, ...], leave_out: tuple[str, ...], as_json: bool) -> None:
    """Show the words that were read for each photo, and where they came from.

    PHOTOS is a folder or a metadata file. With --json, each photo is a line of JSON.
    """
    collection = read_collection(photos, sources=sources, leave_out=leave_out)
    if as_json:
        for photo in collection.photos:
            line = {"file": photo.name, "words": photo.words, "label": photo.label, "source": photo.source}
            print(json.dumps(line))
    else:
        rows = (
            (photo.name, "; ".join(photo.words), photo.label or "", photo.source or "")
            for photo in collection.photos
        )
        print_table(("file", "words", "label", "source"), rows, text_columns=4)
    log.info("%s", collection.summary())
    collection.note_sources()
