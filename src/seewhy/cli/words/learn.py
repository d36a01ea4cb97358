"""`seewhy words learn`: learn a words model, and print how reliable each word is."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from seewhy.cli import options
from seewhy.cli.tables import print_table
from seewhy.cli.words.options import leave_out, words_from
from seewhy.runtime.atomic import check_writable
from seewhy.runtime.errors import log
from seewhy.words.collection.reading import read_collection
from seewhy.words.encoders import DESCRIPTORS

if TYPE_CHECKING:
    from seewhy.words.model import Reliability

# Withheld words that the note names at most.
_MOST_NAMED = 200
_COUNT = click.IntRange(1, 100_000)


@click.command()
@click.argument("photos", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, metavar="MODEL", required=True, help="The model to write.")
@click.option("--size", type=_COUNT, metavar="K", default=256, help="Number of visual words.")
@click.option(
    "--descriptor", type=click.Choice(DESCRIPTORS), default="dinov2", help="What describes a patch."
)
@click.option(
    "--method",
    type=click.Choice(["corrected", "paper", "kmeans"]),
    default="corrected",
    help="The co-clustering with our corrections, as published, or plain k-means, which needs no words.",
)
@click.option("--gaussians", type=_COUNT, metavar="V", help="Number of Gaussians.  [default: inferred]")
@click.option("--topics", type=_COUNT, metavar="L", help="Number of topics.  [default: inferred]")
@click.option(
    "--open-vocabulary",
    is_flag=True,
    help="Answer for any word, with or without tags. Downloads SigLIP 2, which is 1.5 GB.",
)
@click.option(
    "--report", type=options.PATH, metavar="FILE.html", help="Write a page that shows the dictionary."
)
@click.option(
    "--library",
    type=options.PATH,
    metavar="LIBRARY",
    help="Also learn from the corrections made in this library.",
)
@words_from
@leave_out
@options.as_json
@options.weights
@options.scheduler
@options.seed
@options.threads
def command(
    photos: Path,
    output: Path,
    size: int,
    descriptor: str,
    method: str,
    gaussians: int | None,
    topics: int | None,
    open_vocabulary: bool,
    report: Path | None,
    library: Path | None,
    sources: tuple[str, ...],
    leave_out: tuple[str, ...],
    as_json: bool,
    seed: int,
) -> None:
    """Learn a visual dictionary from PHOTOS, a folder or a metadata file, and their tags or captions.

    Prints how reliable each word is: the average precision of its search, on photos left out in turn.
    Descriptors are cached, so a run that was stopped goes on from where it was when you start it again.
    """
    from seewhy.words.library.corrections import apply_corrections
    from seewhy.words.tagger import PhotoTagger

    if method == "kmeans" and (gaussians or topics):
        raise click.UsageError("--gaussians and --topics do not apply to --method kmeans.")
    if report and report.resolve() == output.resolve():
        raise click.UsageError("--report and --output name the same file.")
    collection = read_collection(photos, sources=sources, leave_out=leave_out)
    collection.note_sources()
    rejected = None
    if library:
        collection, rejected = apply_corrections(library, collection)
    inputs = [photos, library or photos, *collection.files()]
    check_writable(output, inputs, kind="words model")
    if report:
        check_writable(report, inputs)

    tagger = PhotoTagger(
        size,
        descriptor=descriptor,
        method=method,
        n_gaussians=gaussians,
        n_topics=topics,
        open_vocabulary=open_vocabulary,
        random_state=seed,
    )
    tagger.fit(collection, rejected=rejected).save(output)
    _print_reliability(tagger.reliability_, as_json)
    log.info("wrote %s", output)
    if report:
        from seewhy.web.dictionary_report import write_dictionary_report

        write_dictionary_report(report, tagger.learned_, [photo.path for photo in collection.photos])
        log.info("wrote %s", report)


def _print_reliability(words: Sequence["Reliability"], as_json: bool) -> None:
    """Print a row for each word, the most reliable first, and a note that names the withheld ones."""
    words = sorted(words, key=lambda entry: (entry.withheld, -entry.average_precision, entry.word))
    if as_json:
        click.echo(json.dumps([entry._asdict() for entry in words]))
    elif words:
        rows = [
            (word, str(photos), f"{100 * precision:.0f}", "withheld" if withheld else "")
            for word, photos, precision, withheld in words
        ]
        print_table(["word", "photos", "reliability, %", ""], rows)

    most_used_first = sorted(words, key=lambda entry: -entry.photos)
    weak = [entry.word for entry in most_used_first if entry.withheld]
    if weak:
        names = ", ".join(weak[:_MOST_NAMED])
        if len(weak) > _MOST_NAMED:
            names += ", and the others in the table"
        note = "withheld, until more photos with and without them are tagged (%d of %d words): %s"
        log.info(note, len(weak), len(words), names)
