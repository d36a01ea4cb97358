"""Garments on Clothing Co-Parsing, github.com/bearpaw/clothing-co-parsing, whose masks are the truth.

`where` is measured after learning an owner's tags, and a search for descriptions with no tags. The model
learns from the photos that have no mask. Descriptions are asked of photos at the size of a logbook's
portraits.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat

from seewhy import PhotoLibrary, PhotoTagger

MASKED = 1004
SIDE = 32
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


def boxed(mask):
    top, left = np.argwhere(mask).min(0)
    bottom, right = np.argwhere(mask).max(0)
    box = np.zeros_like(mask)
    box[top : bottom + 1, left : right + 1] = True
    return box


def main(root, learned, asked, first, scratch):
    names = [name.item() for name in loadmat(root / "label_list.mat")["label_list"][0]]
    numbers = range(first, first + asked)
    others = range(MASKED + 1, MASKED + 1 + learned)
    masks = [loadmat(root / f"annotations/pixel-level/{n:04}.mat")["groundtruth"] for n in numbers]
    tags = [loadmat(root / f"annotations/image-level/{n:04}.mat")["tags"].ravel() for n in others]
    words = [[names[tag] for tag in each if names[tag] in GARMENTS] for each in tags]

    print("| `where`'s peak, % | on the garment | in its box |\n|---|---|---|")
    pairs = [
        (n, word, mask == names.index(word))
        for n, mask in zip(numbers, masks, strict=True)
        for word in GARMENTS
    ]
    pairs = [(n, word, np.dstack([mask, boxed(mask)])) for n, word, mask in pairs if mask.any()]
    small = [
        (word, truth[np.ix_(*(np.linspace(0, side - 1, SIDE).astype(int) for side in truth.shape[:2]))])
        for _, word, truth in pairs
    ]
    fixed = sum(
        np.sum([truth for own, truth in small if own == word], axis=0).max(axis=(0, 1))
        for word in {word for word, _ in small}
    )
    print("| the best fixed place for each word | {:.0f} | {:.0f} |".format(*100 * fixed / len(pairs)))
    for name, is_open in {"an owner's tags, with the open vocabulary": True, "the tags alone": False}.items():
        tagger = PhotoTagger(open_vocabulary=is_open).fit(
            [root / f"photos/{n:04}.jpg" for n in others], words
        )
        peaks = [(tagger.where(root / f"photos/{n:04}.jpg", word).peak, truth) for n, word, truth in pairs]
        hits = 100 * np.mean([truth[int(y), int(x)] for (x, y), truth in peaks], axis=0)
        print(f"| {name} | {hits[0]:.0f} | {hits[1]:.0f} |", flush=True)

    (scratch / "portraits").mkdir()
    for n in numbers:
        (portrait := Image.open(root / f"photos/{n:04}.jpg")).thumbnail((274, 274))
        portrait.save(scratch / f"portraits/{n}.jpg", quality=85)
    print("\n| description | people | precision | recall |\n|---|---|---|---|")
    with PhotoLibrary.index(None, scratch / "portraits", scratch / "library") as library:
        for query, labels in DESCRIPTIONS.items():
            fits = np.array([np.isin(mask, list(map(names.index, labels))).any() for mask in masks])
            found = np.isin([f"{n}.jpg" for n in numbers], [file for file, _ in library.search(query)])
            right = 100 * (fits & found).sum()
            print(
                f"| {query} | {fits.sum()} | {right / max(1, found.sum()):.0f} |"
                f" {right / max(1, fits.sum()):.0f} |"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="a clone of the data set")
    parser.add_argument("--learned", type=int, default=200, help="photos with tags")
    parser.add_argument("--asked", type=int, default=120, help="photos with masks")
    parser.add_argument("--first", type=int, default=1, help="the number of the first of those")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(options.root, options.learned, options.asked, options.first, Path(folder))
