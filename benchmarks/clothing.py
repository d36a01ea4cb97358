"""Garments on Clothing Co-Parsing, github.com/bearpaw/clothing-co-parsing, whose masks are the truth.

`where` is measured after learning an owner's tags, and a search for descriptions with no tags. The model
learns from the photos that have no mask. Descriptions are asked of photos at the size of a logbook's
portraits.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.io import loadmat

from seewhy import PhotoLibrary, PhotoTagger

# The photos up to this number have masks. The later ones have tags.
MASKED = 1004
# Cells on each side of the grid on which the best fixed place is sought.
SIDE = 32
# Pixels on the long side of a logbook's portrait.
PORTRAIT_SIDE = 274
GARMENTS = [
    "bag",
    "belt",
    "blazer",
    "blouse",
    "boots",
    "coat",
    "dress",
    "hat",
    "jacket",
    "jeans",
    "pants",
    "scarf",
    "shoes",
    "skirt",
    "sunglasses",
]
# Each query, and the labels of the masks that fit it.
DESCRIPTIONS = {
    "a bag": ["bag", "purse", "wallet"],
    "a belt": ["belt"],
    "boots": ["boots"],
    "a coat": ["coat"],
    "a dress": ["dress"],
    "a hat": ["hat"],
    "jeans": ["jeans"],
    "a scarf": ["scarf"],
    "shorts": ["shorts"],
    "a skirt": ["skirt"],
    "a suit": ["suit"],
    "sunglasses": ["sunglasses"],
}


class Question(NamedTuple):
    """A garment to locate."""

    photo: Path
    word: str
    truth: np.ndarray  # (height, width, 2): the garment's mask, and that of its box


def photo_path(root, number):
    return root / f"photos/{number:04}.jpg"


def boxed(mask):
    """Return the mask of the bounding box of a mask."""
    top, left = np.argwhere(mask).min(0)
    bottom, right = np.argwhere(mask).max(0)
    box = np.zeros_like(mask)
    box[top : bottom + 1, left : right + 1] = True
    return box


def best_fixed_place(questions):
    """Return the shares on the garment and in its box, if each word always gets its one best place."""
    hits_by_word = {}
    for _, word, truth in questions:
        height, width, _ = truth.shape
        rows = np.linspace(0, height - 1, SIDE).astype(int)
        columns = np.linspace(0, width - 1, SIDE).astype(int)
        hits_by_word[word] = hits_by_word.get(word, 0) + truth[np.ix_(rows, columns)].astype(int)
    return sum(hits.max(axis=(0, 1)) for hits in hits_by_word.values()) / len(questions)


def print_where(root, names, masks, learned):
    """Learn from the tags of `learned` photos, and ask for the garments of `masks`, which are by number."""
    numbers = range(MASKED + 1, MASKED + 1 + learned)
    words = []
    for number in numbers:
        tags = loadmat(root / f"annotations/image-level/{number:04}.mat")["tags"].ravel()
        words.append([names[tag] for tag in tags if names[tag] in GARMENTS])
    questions = []
    for number, labels in masks.items():
        for word in GARMENTS:
            mask = labels == names.index(word)
            if mask.any():
                questions.append(Question(photo_path(root, number), word, np.dstack([mask, boxed(mask)])))

    def print_row(name, shares):
        on_garment, in_box = 100 * shares
        print(f"| {name} | {on_garment:.0f} | {in_box:.0f} |", flush=True)

    print("| `where`'s peak, % | on the garment | in its box |\n|---|---|---|")
    print_row("the best fixed place for each word", best_fixed_place(questions))
    for name, is_open in {"an owner's tags, with the open vocabulary": True, "the tags alone": False}.items():
        tagger = PhotoTagger(open_vocabulary=is_open).fit([photo_path(root, n) for n in numbers], words)
        hits = []
        for photo, word, truth in questions:
            x, y = tagger.where(photo, word).peak
            hits.append(truth[int(y), int(x)])
        print_row(name, np.mean(hits, axis=0))


def print_search(root, names, masks, scratch):
    """Index small copies of the photos of `masks` without tags, and search them for each description."""
    (scratch / "portraits").mkdir()
    files = [f"{number}.jpg" for number in masks]
    for number, file in zip(masks, files, strict=True):
        portrait = Image.open(photo_path(root, number))
        portrait.thumbnail((PORTRAIT_SIDE, PORTRAIT_SIDE))
        portrait.save(scratch / "portraits" / file, quality=85)
    print("\n| description | people | precision | recall |\n|---|---|---|---|")
    with PhotoLibrary.index(None, scratch / "portraits", scratch / "library") as library:
        for query, garments in DESCRIPTIONS.items():
            wanted = [names.index(garment) for garment in garments]
            fits = np.array([np.isin(labels, wanted).any() for labels in masks.values()])
            found = np.isin(files, [file for file, _ in library.search(query)])
            right = (fits & found).sum()
            precision = right / max(1, found.sum())
            recall = right / max(1, fits.sum())
            print(f"| {query} | {fits.sum()} | {100 * precision:.0f} | {100 * recall:.0f} |")


def main(root, learned, asked, first, scratch):
    names = [name.item() for name in loadmat(root / "label_list.mat")["label_list"][0]]
    masks = {
        number: loadmat(root / f"annotations/pixel-level/{number:04}.mat")["groundtruth"]
        for number in range(first, first + asked)
    }
    print_where(root, names, masks, learned)
    print_search(root, names, masks, scratch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="a clone of the data set")
    parser.add_argument("--learned", type=int, default=200, help="photos with tags")
    parser.add_argument("--asked", type=int, default=120, help="photos with masks")
    parser.add_argument("--first", type=int, default=1, help="the number of the first of those")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(options.root, options.learned, options.asked, options.first, Path(folder))
