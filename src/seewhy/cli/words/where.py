"""`seewhy words where`: show where a word is in photos."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seewhy.cli import options
from seewhy.runtime.errors import printable

if TYPE_CHECKING:
    from seewhy.words.tagging.where import Place


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("photos", type=options.PATH, nargs=-1, required=True)
@click.argument("word")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="FILE.png|DIR",
    help="Draw the heat map and the boxes here. Several photos need a folder.",
)
@click.option(
    "--coco", type=options.PATH, metavar="FILE.json", help="Write the boxes as model-labelled COCO."
)
@click.option("--yolo", type=options.PATH, metavar="DIR", help="Write the boxes as model-labelled YOLO.")
@options.as_json
@options.weights
@options.threads
def command(
    model: Path,
    photos: tuple[Path, ...],
    word: str,
    output: Path | None,
    coco: Path | None,
    yolo: Path | None,
    as_json: bool,
) -> None:
    """Show where WORD is in PHOTOS, which are photos or folders. MODEL may be a library.

    Prints the peak of the heat map and a box for each instance, in pixels of the upright picture.
    """
    from seewhy.words.places import locate_all

    is_one_photo = len(photos) == 1 and not photos[0].is_dir()
    for name, place in locate_all(model, photos, word, output, coco, yolo):
        if as_json:
            row = _place_json(place)
            click.echo(json.dumps(row if is_one_photo else {"file": name, **row}))
        else:
            line = _place_line(place)
            click.echo(printable(line if is_one_photo else f"{name}: {line}"))


def _place_line(place: "Place") -> str:
    if not place.found:
        return f"{place.word}: not found"
    boxes = ", ".join(f"box {_rounded(box)}" for box in place.boxes)
    return f"{place.word}: peak {_rounded(place.peak)}, {boxes}, score {place.score:.2f}"


def _rounded(pixels: Iterable[float]) -> list[float]:
    return [round(value, 1) for value in pixels]


def _place_json(place: "Place") -> dict[str, Any]:
    return {
        "word": place.word,
        "found": place.found,
        "peak": _rounded(place.peak),
        "box": _rounded(place.xyxy),
        "boxes": [_rounded(box) for box in place.boxes],
        "score": round(place.score, 4),
    }
