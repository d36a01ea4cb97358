"""Both jobs at default settings, on samples or on your own files. `make demo` runs this."""

import argparse
import csv
import json
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader
from PIL import Image, ImageOps

OUTPUT = Path("demo-output")
LOGBOOK = OUTPUT / "site.logbook"
LIBRARY = OUTPUT / "photos.library"
LINE = "middle=0.5,1 0.5,0"

# OpenCV's sample of a street, from Debian's opencv-doc. The README gives its terms.
STREET = "./usr/share/doc/opencv-doc/examples/data/vtest.avi"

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
    pieces = {}
    mosaic = Image.new("RGB", (448, 448))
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


class Result(NamedTuple):
    path: Path
    title: str
    caption: str
    command: str


def typed(*arguments: object) -> str:
    return shlex.join(["seewhy", *map(str, arguments)])


def seewhy(*arguments: object) -> str:
    """Show a command, run it, and return its output. Skipped files, which it names, do not stop the demo."""
    print(f"\n$ {typed(*arguments)}", flush=True)
    command = [sys.executable, "-m", "seewhy", *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode not in (0, 1):
        sys.exit(done.returncode)
    return done.stdout


def lines(text: str) -> list[dict]:
    return [json.loads(line) for line in text.splitlines()]


def sample_video() -> Path | None:
    """Unpack the street from Debian's package, without installing it. None on a system without apt."""
    video = OUTPUT / "street.avi"
    if not video.exists() and shutil.which("apt-get"):
        print("Downloading opencv-doc, 96 MB, for its video of a street. VIDEO=file takes yours.", flush=True)
        with TemporaryDirectory() as folder:
            unpack = f"apt-get download -qq opencv-doc && dpkg-deb --fsys-tarfile *.deb | tar x {STREET}"
            if subprocess.run(unpack, shell=True, cwd=folder).returncode == 0:
                shutil.move(Path(folder, STREET), video)
    return video if video.exists() else None


def people_in_video(video: Path) -> Iterator[Result]:
    report = OUTPUT / "people.html"
    drawn = OUTPUT / "tracked"
    why = OUTPUT / "why.html"
    track = "people", "track", video, "--line", LINE, "--report", report, "--draw", drawn
    busiest = max(lines(seewhy(*track)), key=lambda each: sum(each["scores"]))
    copy = max(drawn.iterdir(), key=lambda path: path.stat().st_mtime)
    caption = "Each person keeps one number and leaves a path. The totals are those who crossed the line."
    yield Result(copy, "People, followed and counted", caption, typed(*track))
    yield Result(
        report, "The report", "How many people came, when they crossed, and where they went.", typed(*track)
    )
    seewhy(*(explain := ("people", "explain", video, "--frame", busiest["frame"], "-o", why)))
    yield Result(
        why,
        "Why each box is a person",
        "What spoke for and against each box in the busiest frame.",
        typed(*explain),
    )


def logbook(video: Path) -> Iterator[Result]:
    LOGBOOK.unlink(missing_ok=True)
    seewhy(
        *(index := ("people", "index", f"camera={video}", "--clock", "2026-03-02T08:59:30", "-o", LOGBOOK))
    )
    table = OUTPUT / "counts.txt"
    table.write_text(seewhy(*(count := ("people", "counts", LOGBOOK, "--line", LINE))), encoding="utf-8")
    caption = (
        "A logbook keeps everyone's path, so a line that is drawn later counts the past too. Here"
        " the video is"
        " said to begin at 08:59:30. Each row is an hour, and “watched” is its seconds of footage."
    )
    yield Result(table, "A logbook", caption, f"{typed(*index)}\n{typed(*count)}")


def people_in_photos(photos: Path) -> Iterator[Result]:
    found = lines(seewhy(*(detect := ("people", "detect", photos, "--draw", OUTPUT / "photos"))))
    print(count := f"people found: {sum(len(each['boxes']) for each in found)}, in {len(found)} pictures")
    yield Result(
        OUTPUT / "photos",
        "People in photos",
        f"The copies have a box round each person; {count}.",
        typed(*detect),
    )
    if stills := [each for each in found if each["frame"] is None]:
        best = max(stills, key=lambda each: sum(each["scores"]))["file"]
        why = OUTPUT / "why-photo.html"
        seewhy(*(explain := ("people", "explain", photos / best, "-o", why)))
        yield Result(
            why,
            "Why each box is a person",
            f"What spoke for and against each box in {best}.",
            typed(*explain),
        )


def words(photos: Path, asked: Path | None = None) -> Iterator[Result]:
    listed = lines(seewhy("words", "list", photos, "--json"))
    counts = Counter(word for each in listed for word in each["words"])
    model = OUTPUT / "words.seewhy"
    report = OUTPUT / "dictionary.html"
    learn = ["words", "learn", photos, "-o", model, "--descriptor", "sift", "--size", 32, "--report", report]
    if not counts:
        print("These photos have no tags or captions, so the dictionary is plain k-means.")
        learn += ["--method", "kmeans"]
    print(seewhy(*learn), end="")
    caption = (
        "The kinds of patch that recur in the photos. SIFT describes them here, since it needs no download."
    )
    yield Result(report, "A visual dictionary", caption, typed(*learn))
    if counts:
        word = counts.most_common(1)[0][0]
        asked = asked or photos / next(each["file"] for each in listed if word in each["words"])
        print(seewhy(*(where := ("words", "where", model, asked, word, "-o", OUTPUT / "where.png"))), end="")
        caption = (
            f"The bright part is where the model sees “{word}”. It was told only which photos have that word."
        )
        yield Result(OUTPUT / "where.png", "Where a word is", caption, typed(*where))
        seewhy("words", "index", model, photos, "-o", LIBRARY, "--prune")


def write_index(results: list[Result], pages: str) -> Path:
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = templates.get_template("demo.html").render(results=results, pages=pages, folder=OUTPUT)
    (OUTPUT / "index.html").write_text(page, encoding="utf-8")
    return OUTPUT / "index.html"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=lambda text: Path(text).expanduser())
    parser.add_argument("--video", type=lambda text: Path(text).expanduser())
    given = parser.parse_args()
    results = list[Result]()
    OUTPUT.mkdir(exist_ok=True)
    LIBRARY.unlink(missing_ok=True)
    if video := given.video or sample_video():
        results += [*people_in_video(video), *logbook(video)]
    else:
        print("There is no sample video on this system, so nobody is tracked. VIDEO=file takes yours.")
    if given.photos or not video:
        results += people_in_photos(given.photos or write_samples(OUTPUT / "samples"))
    if given.photos:
        results += words(given.photos)
    else:
        print("\nUsing scikit-image's sample photos, with model-labelled tags. PHOTOS=folder takes yours.")
        unseen = OUTPUT / "unseen.jpg"
        results += words(write_pieces(OUTPUT / "pieces", unseen), unseen)
    served = [typed("people", "serve", LOGBOOK)] * bool(video)
    served.append(typed("words", "serve", LIBRARY if LIBRARY.exists() else given.photos))
    pages = "\n".join(f".venv/bin/{command}" for command in served)
    print(f"\nOpen {write_index(results, pages)}\n\nTo try the live pages:\n{pages}")


if __name__ == "__main__":
    main()
