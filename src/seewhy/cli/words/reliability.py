"""What `seewhy words learn` says of each word."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from seewhy.cli.tables import print_table
from seewhy.runtime.errors import log

if TYPE_CHECKING:
    from seewhy.words.model import Reliability

_NAMED = 200


def print_reliability(words: Sequence["Reliability"], as_json: bool) -> None:
    """A row for each word, the most reliable first, and a note that names the withheld ones."""
    words = sorted(words, key=lambda entry: (entry.withheld, -entry.average_precision, entry.word))
    if as_json:
        click.echo(json.dumps([entry._asdict() for entry in words]))
    elif words:
        rows = [
            (word, str(photos), f"{100 * precision:.0f}", "withheld" if withheld else "")
            for word, photos, precision, withheld in words
        ]
        print_table(["word", "photos", "reliability, %", ""], rows)
    if weak := [entry.word for entry in sorted(words, key=lambda entry: -entry.photos) if entry.withheld]:
        names = ", ".join(weak[:_NAMED]) + (", and the others in the table" if len(weak) > _NAMED else "")
        note = "withheld, until more photos with and without them are tagged (%d of %d words): %s"
        log.info(note, len(weak), len(words), names)
