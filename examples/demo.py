"""Both jobs from start to finish, on the folder given or on sample photos. `make demo` runs this."""

import csv
import json
import shlex
import subprocess
import sys
from collections import Counter
from importlib.resources import files
from pathlib import Path

from PIL import Image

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


def write_samples(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "metadata.csv").open("w", newline="") as table:
        rows = csv.writer(table)
        rows.writerow(["file_name", "tags"])
        for name, tags in SAMPLES.items():
            target = folder / Path(name).with_suffix(".jpg")
            with Image.open(str(files("skimage") / "data" / name)) as photo:
                photo.convert("RGB").save(target, quality=92)
            rows.writerow([target.name, tags])
    return folder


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


def people(photos: Path) -> dict[Path, str]:
    found = lines(seewhy("people", "detect", photos, "--draw", OUTPUT / "people", "--every", 10))
    print(f"people found: {sum(len(each['boxes']) for each in found)}, in {len(found)} pictures")
    results = {OUTPUT / "people": "the photos, with a box round each pedestrian"}
    if stills := [each for each in found if each["frame"] is None]:
        best = max(stills, key=lambda each: sum(each["scores"]))
        seewhy("people", "explain", photos / best["file"], "-o", OUTPUT / "why.html")
        results[OUTPUT / "why.html"] = f"why each box in {best['file']} scored as it did"
    return results


def words(photos: Path) -> dict[Path, str]:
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
    photo = next(each["file"] for each in listed if word in each["words"])
    print(seewhy("words", "where", model, photos / photo, word, "-o", OUTPUT / "where.png"), end="")
    return results | {OUTPUT / "where.png": f"where '{word}' is in {photo}"}


if __name__ == "__main__":
    OUTPUT.mkdir(exist_ok=True)
    if len(sys.argv) > 1:
        photos = Path(sys.argv[1]).expanduser()
    else:
        photos = write_samples(OUTPUT / "samples")
        print("Using scikit-image's sample photos, with model-labelled tags. PHOTOS=folder takes yours.")
    results = people(photos) | words(photos)
    print("\nOpen these:")
    for path, what in results.items():
        print(f"  {path!s:30}{what}")
