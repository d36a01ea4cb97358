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
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import av
from jinja2 import Environment, FileSystemLoader
from PIL import Image, ImageDraw, ImageFont, ImageOps

OUTPUT = Path("demo-output")
LOGBOOK = OUTPUT / "site.logbook"
LIBRARY = OUTPUT / "photos.library"
NAMED = OUTPUT / "named.png"
TRACKED = OUTPUT / "tracked.png"
SLICE = OUTPUT / "slice.png"
LINE = "middle=0.5,1 0.5,0"
PHRASES = ["someone walking", "white van", "blue car"]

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
    if done.returncode != 1:
        done.check_returncode()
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


def frame_of(video: Path, number: int) -> Image.Image:
    """One frame of a video that seewhy has drawn."""
    with av.open(video) as container:
        return next(islice(container.decode(video=0), number, None)).to_image()


def newest(folder: Path) -> Path:
    return max(folder.iterdir(), key=lambda path: path.stat().st_mtime)


def named_things(video: Path, frame: int, phrases: list[str]) -> Iterator[Result]:
    """Find things by their names in one frame. Only this step downloads models, so it alone may fail."""
    drawn = OUTPUT / "named"
    classes = [word for phrase in phrases for word in ("--class", phrase)]
    detect = "people", "detect", video, "--start", frame, "--every", 1_000_000, *classes, "--draw", drawn
    print("\nFinding things by name downloads 1.8 GB of pretrained models the first time.", flush=True)
    try:
        found = lines(seewhy(*detect))[0]
    except subprocess.CalledProcessError:
        print("The demo goes on without finding things by name.")
        return
    frame_of(newest(drawn), 0).save(NAMED)
    counts = ", ".join(f"“{phrase}”: {found['classes'].count(phrase)}" for phrase in phrases)
    caption = f"Boxes for any phrase, with no training. Found in this frame: {counts}."
    yield Result(NAMED, "Name a thing, and find it", caption, typed(*detect))


def count_people(video: Path, phrases: list[str]) -> Iterator[Result]:
    report = OUTPUT / "people.html"
    drawn = OUTPUT / "tracked"
    track = "people", "track", video, "--line", LINE, "--report", report, "--draw", drawn
    frames = lines(seewhy(*track))
    busiest = max(frames, key=lambda each: sum(each["scores"]))["frame"]
    middle = frames[len(frames) // 2]["frame"]
    frame_of(newest(drawn), busiest).save(TRACKED)
    yield from named_things(video, middle, phrases)

    caption = (
        "To count, a quick detector takes over: here the one for people that ships with seewhy. Each person"
        " keeps one number and leaves a path. The totals are those who crossed the line."
    )
    yield Result(newest(drawn), "Count it", caption, typed(*track))
    yield from logbook(video)
    caption = "How many people came, when they crossed, and where they went."
    yield Result(report, "The report", caption, typed(*track))

    why = OUTPUT / "why.html"
    explain = "people", "explain", video, "--frame", busiest, "-o", why
    seewhy(*explain)
    caption = "What spoke for and against each box in the busiest frame."
    yield Result(why, "Why each box is a person", caption, typed(*explain))


def logbook(video: Path) -> Iterator[Result]:
    LOGBOOK.unlink(missing_ok=True)
    index = "people", "index", f"demo={video}", "--clock", "2026-03-02T08:59:30", "-o", LOGBOOK
    seewhy(*index)

    check = "people", "check", LOGBOOK, "--camera", "demo", "--line", LINE, "-o", SLICE
    seewhy(*check)
    caption = (
        "A time slice is the line's pixels, frame after frame, so whatever crossed the line is a shape in it."
        " Each counted crossing has a marker, and a shape without one was missed."
    )
    yield Result(SLICE, "Check the count", caption, f"{typed(*index)}\n{typed(*check)}")

    table = OUTPUT / "counts.txt"
    count = "people", "counts", LOGBOOK, "--line", LINE
    table.write_text(seewhy(*count), encoding="utf-8")
    caption = (
        "A logbook keeps everyone's path, so a line that is drawn later counts the past too. Here the video"
        " is said to begin at 08:59:30. Each row is an hour, and “watched” is how much of it was filmed."
    )
    yield Result(table, "Counts by the hour", caption, typed(*count))


def people_in_photos(photos: Path) -> Iterator[Result]:
    detect = "people", "detect", photos, "--draw", OUTPUT / "photos"
    found = lines(seewhy(*detect))
    count = f"people found: {sum(len(each['boxes']) for each in found)}, in {len(found)} pictures"
    print(count)
    yield Result(
        OUTPUT / "photos",
        "People in photos",
        f"The copies have a box round each person; {count}.",
        typed(*detect),
    )
    stills = [each for each in found if each["frame"] is None]
    if stills:
        best = max(stills, key=lambda each: sum(each["scores"]))["file"]
        why = OUTPUT / "why-photo.html"
        explain = "people", "explain", photos / best, "-o", why
        seewhy(*explain)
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
    caption = "The kinds of patch that recur in the photos, as SIFT describes them: by their edges, in grey."
    yield Result(report, "A visual dictionary", caption, typed(*learn))
    if counts:
        word = counts.most_common(1)[0][0]
        asked = asked or photos / next(each["file"] for each in listed if word in each["words"])
        where = "words", "where", model, asked, word, "-o", OUTPUT / "where.png"
        print(seewhy(*where), end="")
        caption = (
            f"The bright part is where the model sees “{word}”. It was told only which photos have that word."
        )
        yield Result(OUTPUT / "where.png", "Where a word is", caption, typed(*where))
        seewhy("words", "index", model, photos, "-o", LIBRARY, "--prune")


def write_story(path: Path) -> Path:
    """Put the pictures of the three steps side by side, each under its title."""
    steps = {"1  Name it, and find it": NAMED, "2  Count it": TRACKED, "3  Check the count": SLICE}
    width, height = 560, 420
    gap = 12
    heading = 44
    strip = Image.new("RGB", (len(steps) * (width + gap) - gap, heading + height), "white")
    for place, (title, file) in enumerate(steps.items()):
        left = place * (width + gap)
        ImageDraw.Draw(strip).text((left + 4, 4), title, "black", ImageFont.load_default(28))
        with Image.open(file) as picture:
            strip.paste(ImageOps.contain(picture, (width, height), Image.Resampling.LANCZOS), (left, heading))
    strip.save(path, quality=85)
    return path


def write_index(results: list[Result], pages: str) -> Path:
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    story = write_story(OUTPUT / "story.jpg") if any(result.path == NAMED for result in results) else None
    template = templates.get_template("demo.html")
    page = template.render(results=results, pages=pages, folder=OUTPUT, story=story, poster=TRACKED)
    (OUTPUT / "index.html").write_text(page, encoding="utf-8")
    return OUTPUT / "index.html"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=lambda text: Path(text).expanduser())
    parser.add_argument("--video", type=lambda text: Path(text).expanduser())
    parser.add_argument("--thing", help="a phrase to find in the video")
    given = parser.parse_args()
    results = list[Result]()
    OUTPUT.mkdir(exist_ok=True)
    LIBRARY.unlink(missing_ok=True)
    video = given.video or sample_video()
    if video:
        results += count_people(video, [given.thing] if given.thing else PHRASES)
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
    served = [typed("people", "serve", LOGBOOK)] if video else []
    served.append(typed("words", "serve", LIBRARY if LIBRARY.exists() else given.photos))
    pages = "\n".join(f".venv/bin/{command}" for command in served)
    print(f"\nOpen {write_index(results, pages)}\n\nTo try the live pages:\n{pages}")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:  # the command has said why
        sys.exit(error.returncode)
