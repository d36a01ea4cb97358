"""Both jobs from start to finish, on the folder given or on sample photos. `make demo` runs this."""

import csv
import json
import shlex
import subprocess
import sys
from collections import Counter
from importlib.resources import files
from itertools import product
from pathlib import Path

from PIL import Image, ImageOps

OUTPUT = Path("demo-output")

# Photos that scikit-image ships, each CC0 or in the public domain. The tags are model-labelled.
SAMPLES = {
    "astronaut.png": "person;flag;spaceflight",
    "brick.png": "brick;texture",
    "camera.png": "person;grass;sky;camera",
    "cell.png": "microscope",
    "chelsea.png": "cat",
    "clock_motion.png": "clock",
    "coffee.png": "coffee;table",
    "coins.png": "coins",
    "grass.png": "grass;texture",
    "gravel.png": "gravel;texture",
    "hubble_deep_field.jpg": "stars;sky",
    "ihc.png": "microscope",
    "retina.jpg": "eye",
    "rocket.jpg": "rocket;sky;spaceflight",
}


#: The samples that show one thing throughout. Fourteen photos are too few to learn from, so these are cut up.
SUBJECTS = {
    "brick.png": "brick",
    "grass.png": "grass",
    "chelsea.png": "cat",
    "hubble_deep_field.jpg": "stars",
    "gravel.png": "gravel",
    "coins.png": "coins",
}


def sample(name: str) -> Image.Image:
    with Image.open(str(files("skimage") / "data" / name)) as photo:
        return photo.convert("RGB")


def write_tagged(folder: Path, photos: dict[str, tuple[Image.Image, str]]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "metadata.csv").open("w", newline="") as table:
        rows = csv.writer(table)
        rows.writerow(["file_name", "tags"])
        for stem, (photo, tags) in photos.items():
            photo.save(folder / f"{stem}.jpg", quality=92)
            rows.writerow([f"{stem}.jpg", tags])
    return folder


def write_samples(folder: Path) -> Path:
    return write_tagged(folder, {Path(name).stem: (sample(name), tags) for name, tags in SAMPLES.items()})


def write_pieces(folder: Path, mosaic_file: Path) -> Path:
    """Cut each subject in nine. Eight pieces are to learn from; the middle ones make a mosaic."""
    pieces, mosaic = {}, Image.new("RGB", (448, 448))
    for place, (name, word) in enumerate(SUBJECTS.items()):
        photo = ImageOps.fit(sample(name), (672, 672))
        for x, y in product(range(3), repeat=2):
            piece = photo.crop((224 * x, 224 * y, 224 * x + 224, 224 * y + 224))
            if (x, y) != (1, 1):
                pieces[f"{word}-{x}{y}"] = piece, word
            elif place < 4:
                mosaic.paste(piece, (place % 2 * 224, place // 2 * 224))
    mosaic.save(mosaic_file)
    return write_tagged(folder, pieces)


def seewhy(*arguments: object) -> str:
    """Show a command, run it, and return its output. Skipped files, which it names, do not stop the demo."""
    words = list(map(str, arguments))
    print(f"\n$ seewhy {shlex.join(words)}", flush=True)
    done = subprocess.run([sys.executable, "-m", "seewhy", *words], stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode not in (0, 1):
        sys.exit(done.returncode)
    return done.stdout


def lines(text: str) -> list[dict]:
    return [json.loads(line) for line in text.splitlines()]


def people(photos: Path, *options: object) -> dict[Path, str]:
    found = lines(seewhy("people", "detect", photos, *options, "--draw", OUTPUT / "people", "--every", 10))
    print(f"people found: {sum(len(each['boxes']) for each in found)}, in {len(found)} pictures")
    results = {OUTPUT / "people": "the photos, with a box round each pedestrian"}
    if stills := [each for each in found if each["frame"] is None]:
        best = max(stills, key=lambda each: sum(each["scores"]))
        seewhy("people", "explain", photos / best["file"], *options, "-o", OUTPUT / "why.html")
        results[OUTPUT / "why.html"] = f"why each box in {best['file']} scored as it did"
    return results


def words(photos: Path, asked: Path | None = None) -> dict[Path, str]:
    listed = lines(seewhy("words", "list", photos, "--json"))
    counts = Counter(word for each in listed for word in each["words"])
    model, report = OUTPUT / "words.seewhy", OUTPUT / "dictionary.html"
    learn = ["words", "learn", photos, "-o", model, "--descriptor", "sift", "--size", 32, "--report", report]
    results = {report: "the visual words, each with its typical patches"}
    if not counts:
        print("These photos have no tags or captions, so the dictionary is plain k-means.")
        seewhy(*learn, "--method", "kmeans")
        return results
    print(seewhy(*learn), end="")
    word = counts.most_common(1)[0][0]
    asked = asked or photos / next(each["file"] for each in listed if word in each["words"])
    print(seewhy("words", "where", model, asked, word, "-o", OUTPUT / "where.png"), end="")
    return results | {OUTPUT / "where.png": f"where '{word}' is in {asked}"}


if __name__ == "__main__":
    OUTPUT.mkdir(exist_ok=True)
    if len(sys.argv) > 1:
        photos = Path(sys.argv[1]).expanduser()
        results = people(photos) | words(photos)
    else:
        print("Using scikit-image's sample photos, with model-labelled tags. PHOTOS=folder takes yours.")
        unseen = OUTPUT / "unseen.jpg"
        results = people(write_samples(OUTPUT / "samples"), "--min-height", 250)  # they are close-ups
        results |= words(write_pieces(OUTPUT / "pieces", unseen), unseen)
    print("\nOpen these:")
    for path, what in results.items():
        print(f"  {path!s:30}{what}")
