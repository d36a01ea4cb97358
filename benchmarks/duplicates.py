"""`words duplicates`: what it finds among real photos, and how its time grows with a generated library."""

import argparse
import itertools
import os
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from seewhy.media.images import open_image
from seewhy.media.video import read_frames
from seewhy.runtime.cache import content_hash
from seewhy.words.collection.reading import read_collection
from seewhy.words.encoders.dinov2 import Dinov2
from seewhy.words.library.duplicates import KnownPhoto, find_duplicates
from seewhy.words.vectors import unit


def stamped(picture):
    picture = picture.copy()
    width, height = picture.size
    ImageDraw.Draw(picture).text((0.6 * width, 0.88 * height), "© 2024", "white", font_size=0.08 * height)
    return picture


def roughly_resized(picture):
    """At three quarters of the size, by bilinear sampling with no low-pass filter, as OpenCV does."""
    size = picture.width * 3 // 4, picture.height * 3 // 4
    return picture.transform(size, Image.Transform.EXTENT, (0, 0, *picture.size), Image.Resampling.BILINEAR)


RESIZED = "three quarters of the size"
EDITS = {
    "half the size": lambda picture: picture.reduce(2),
    "30% brighter": lambda picture: ImageEnhance.Brightness(picture).enhance(1.3),
    "black and white": ImageOps.grayscale,
    "cropped by 15%": lambda picture: picture.crop((0.15 * picture.width, 0, *picture.size)),
    "turned by 3°": lambda picture: ImageOps.crop(picture.rotate(3, Image.Resampling.BILINEAR), 12),
    "mirrored": ImageOps.mirror,
    "framed": lambda picture: ImageOps.expand(picture, 12, "white"),
    "stamped": stamped,
}


def quality(data, folder):
    """Look-alike birds, edited copies of 180 of them, and a burst of a video's frames. None has a clock."""
    birds = [photo.path for photo in read_collection(data / "words/birds/test").photos]
    made = {}
    for number, (path, edit) in enumerate(zip(birds[:240:2], itertools.cycle(EDITS), strict=False)):
        EDITS[edit](open_image(path)).save(folder / f"{number}.jpg", quality=60)
        made[frozenset(map(str, (path, folder / f"{number}.jpg")))] = edit
    for number, path in enumerate(birds[240:]):
        roughly_resized(open_image(path)).save(folder / f"resized {number}.jpg", quality=70)
        made[frozenset(map(str, (path, folder / f"resized {number}.jpg")))] = RESIZED
    frames = itertools.islice(read_frames(next((data / "people/pets-test").glob("*.mp4"))), 0, 60, 2)
    shots = {str(folder / f"frame {frame.index}.jpg"): frame.pixels for frame in frames}
    for name, pixels in shots.items():
        Image.fromarray(pixels).save(name)
    paths = [*birds, *sorted(folder.glob("*.jpg"))]
    embeddings = unit(np.stack([np.split(Dinov2()(path).vector, 2)[0] for path in paths]))
    photos = [KnownPhoto(str(path), content_hash(path), 0) for path in paths]
    groups = find_duplicates(folder, photos, embeddings)

    found = Counter(made.get(frozenset(files)) for files, kind, _ in groups if kind == "copies")
    hidden = Counter(made.values())
    for edit in [*EDITS, RESIZED]:
        print(f"{edit}: {found[edit]} of {hidden[edit]}")
    in_bursts = Counter(file in shots for files, kind, _ in groups if kind == "burst" for file in files)
    print(f"other groups of copies: {found[None]}")
    print(f"in bursts: {in_bursts[True]} of {len(shots)} frames, and {in_bursts[False]} other photos")


def seconds(data, folder, count):
    """Of the photos, 5% have a copy and 5% a look-alike. The vectors are made up, and the files are real."""
    rng = np.random.default_rng(0)
    pairs = count // 20
    files = [photo.path for photo in read_collection(data / "words/corel5k/train").photos[:500]]
    for path in files:
        open_image(path).reduce(2).save(folder / path.name)
    vectors = rng.standard_normal((count, 384), np.float32)
    vectors += rng.standard_normal((200, 384), np.float32)[rng.integers(200, size=count)]
    vectors[-2 * pairs :] = vectors[: 2 * pairs] + 0.4 * vectors[-2 * pairs :]
    names = [files[n % 500] for n in range(count - 2 * pairs)]
    names += [folder / files[n % 500].name for n in range(pairs)]  # smaller copies
    names += [folder / files[(n + 1) % 500].name for n in range(pairs, 2 * pairs)]  # other pictures
    entries = [KnownPhoto(str(name), f"{count} {number}", 0) for number, name in enumerate(names)]
    started = time.process_time()
    copies = sum(group.kind == "copies" for group in find_duplicates(folder, entries, unit(vectors)))
    print(f"{count:,} photos: {time.process_time() - started:.0f} s; {copies} of {pairs} copies", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--photos", type=int, nargs="*", default=[10_000, 100_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        quality(options.data.resolve(), Path(temporary))
        os.environ["SEEWHY_CACHE"] = str(Path(temporary, "cache"))
        for count in options.photos:
            seconds(options.data.resolve(), Path(temporary), count)
