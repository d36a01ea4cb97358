"""Time and peak memory of `seewhy words list` for each source of words, at a usual size and tenfold."""

import json
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from string import ascii_lowercase

import click
from PIL import Image

SOURCES = ("metadata.csv", "COCO captions", "sidecars", "embedded")
PACKET = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><RDF xmlns="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:subject><Bag><li>{}</li></Bag></dc:subject>
</Description></RDF></x:xmpmeta>"""


def generate(folder: Path, source: str, count: int) -> None:
    """Write photos with five tags or captions each, from a vocabulary that grows with the collection."""
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices(ascii_lowercase, k=7)) for _ in range(count // 5)]
    tags = {f"{index // 1000}/{index}.jpg": rng.sample(vocabulary, 5) for index in range(count)}
    picture = Image.new("RGB", (8, 8))
    for name, words in tags.items():
        (folder / name).parent.mkdir(exist_ok=True)
        packet = PACKET.format("</li><li>".join(words))
        picture.save(folder / name, xmp=packet.encode() if source == "embedded" else b"")
        if source == "sidecars":
            (folder / f"{name}.xmp").write_text(packet)
    if source == "metadata.csv":
        rows = (f"{name},{';'.join(words)}\n" for name, words in tags.items())
        (folder / "metadata.csv").write_text("file_name,tags\n" + "".join(rows))
    if source == "COCO captions":
        caption = "A {} and a {} on the {} with {} in {}."
        images = [{"id": name, "file_name": name} for name in tags]
        annotations = [{"image_id": name, "caption": caption.format(*tags[name])} for name in tags] * 5
        (folder / "captions.json").write_text(json.dumps({"images": images, "annotations": annotations}))


def measure(source: str, count: int) -> str:
    """Run `words list` on a generated collection, and return its processor time and peak memory as text."""
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts at its parent's
            apart.submit(generate, Path(folder), source, count).result()
        command = [sys.executable, "-m", "seewhy", "words", "list", folder, "--json"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"words list failed on {source}")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


@click.command(help=__doc__)
@click.option("--photos", default=2000)
def main(photos: int) -> None:
    sizes = (photos, 10 * photos)
    print(f"| processor time, peak memory | {sizes[0]:,} photos | {sizes[1]:,} photos |\n|---|---|---|")
    for source in SOURCES:
        print(f"| {source} | {' | '.join(measure(source, size) for size in sizes)} |", flush=True)


if __name__ == "__main__":
    main()
