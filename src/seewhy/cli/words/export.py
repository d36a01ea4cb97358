"""`seewhy words export`: write a library's verdicts and predictions to XMP sidecars or CSV."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from seewhy.cli import options
from seewhy.runtime.errors import log, printable

if TYPE_CHECKING:
    from seewhy.words.library import PhotoLibrary


@click.command()
@click.argument("library", type=options.PATH)
@click.option("--xmp", is_flag=True, help="Write XMP sidecars beside the photos.")
@click.option("-o", "--output", type=options.PATH, metavar="FILE.csv", help="Write a table of the keywords.")
@click.option(
    "--predictions", is_flag=True, help="Add, as machine-made, the words that a check has shown to be right."
)
@click.option(
    "--word", "words", multiple=True, metavar="WORD", help="Add this word's predictions. May be repeated."
)
def command(library: Path, xmp: bool, output: Path | None, predictions: bool, words: tuple[str, ...]) -> None:
    """Write your verdicts in LIBRARY as your own keywords, and take out those that you rejected.

    With neither --xmp nor -o, the table is printed. The photos are never changed.
    """
    from seewhy.words.library import PhotoLibrary

    with PhotoLibrary(library) as opened:
        chosen: list[str] | bool = False  # the words whose predictions are added
        if predictions:
            chosen = [*_sure_words(opened), *words]
        elif words:
            chosen = list(words)
        if predictions and xmp and sys.stdin.isatty():
            click.confirm("Write these to the sidecars?", abort=True, err=True)
        if output:
            opened.export_csv(output, predictions=chosen)
            log.info("wrote %s", output)
        if xmp:
            changed, skipped = opened.export_xmp(predictions=chosen)
            if changed or skipped:
                log.info("wrote the sidecars of %d photos", changed)
            else:
                log.info("the sidecars are up to date, so nothing was written")
        if not output and not xmp:
            table = opened.export_csv(predictions=chosen).decode("utf-8-sig")
            if sys.stdout.isatty():
                table = "\n".join(printable(line) for line in table.split("\n"))
            sys.stdout.write(table)


def _sure_words(library: "PhotoLibrary") -> list[str]:
    """Return the words whose predictions are known to be right, and log how right each is."""
    found = library.predictions()
    sure = [each for each in found if each.is_sure]
    for each in sure:
        note = "%s: %d photos; about %.0f%% right, by a random sample of %d"
        log.info(note, printable(each.word), each.photos, 100 * (each.precision or 0), each.checked)
    if len(sure) < len(found):
        note = "left out %d words not known to be right; check them under Export on the page, or use --word"
        log.info(note, len(found) - len(sure))
    return [each.word for each in sure]
