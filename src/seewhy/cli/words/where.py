"""`seewhy words where`"""

import json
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

    is_one = len(photos) == 1 and not photos[0].is_dir()
    for name, place in locate_all(model, photos, word, output, coco, yolo):
        row = ({} if is_one else {"file": name}) | _numbers(place)
        if as_json:
            click.echo(json.dumps(row))
            continue
        boxes = ", ".join(f"box {box}" for box in row["boxes"])
        found = f"peak {row['peak']}, {boxes}, score {place.score:.2f}" if place.found else "not found"
        click.echo(printable(f"{'' if is_one else f'{name}: '}{place.word}: {found}"))


def _numbers(place: "Place") -> dict[str, Any]:
    peak, box, *boxes = ([round(each, 1) for each in row] for row in (place.peak, place.xyxy, *place.boxes))
    return {
        "word": place.word,
        "found": place.found,
        "peak": peak,
        "box": box,
        "boxes": boxes,
        "score": round(place.score, 4),
    }
