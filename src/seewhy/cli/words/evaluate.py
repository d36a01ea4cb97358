"""`seewhy words evaluate`: measure a words model on labelled photos."""

import json
from pathlib import Path

import click

from seewhy.cli import options
from seewhy.cli.tables import print_table

# The row's title for each key of --json.
_TITLES = {
    "accuracy": "accuracy of the codes",
    "map": "search by example with the codes, mAP",
    "tag_f1": "tag F1, five tags a photo",
    "search_by_word_map": "search by word, mAP",
    "search_by_example_map": "search by example in a library, mAP",
}


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("train", type=options.PATH)
@click.argument("test", type=options.PATH)
@options.as_json
@options.weights
@options.threads
def command(model: Path, train: Path, test: Path, as_json: bool) -> None:
    """Measure MODEL on the photos of TEST, with those of TRAIN to learn labels from and to search in.

    Accuracy and search by example need a `label` for the photos, the rest their words.
    With --json, figures are fractions.
    """
    from seewhy.words.evaluation import evaluate

    figures = evaluate(model, train, test)
    if as_json:
        click.echo(json.dumps(figures))
    else:
        rows = [(_TITLES[name], f"{100 * value:.1f}") for name, value in figures.items()]
        print_table(["figure", "%"], rows)
