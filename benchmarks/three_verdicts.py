"""A made-up word from three verdicts: index untagged birds, confirm it on three of a species, and search."""

import argparse
import itertools
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from seewhy import PhotoLibrary
from seewhy.words.collection.reading import read_collection

SPELLINGS = "zorblat", "Quibnix", "x7"


def main(folder, home):
    species = {}
    for photo in read_collection(folder).photos:
        species.setdefault(photo.label, []).append(Path(shutil.copy(photo.path, home / "photos")).name)
    results = {word: [] for word in SPELLINGS}
    seconds = []
    with PhotoLibrary.index(None, home / "photos", home / "library") as library:
        for word, files in itertools.product(SPELLINGS, species.values()):
            before = library.correct(files[:3], word, True)
            started = time.process_time()
            library.teach()
            seconds.append(time.process_time() - started)
            results[word].append({file for file, _ in library.search(word)} - set(files[:3]))
            library.restore(before)
            library.teach()
    print("| spelling | F1 | species with the same photos as the first spelling |\n|---|---|---|")
    for word, found in results.items():
        pairs = list(zip(found, (set(files[3:]) for files in species.values()), strict=True))
        f1 = np.mean([2 * len(one & truth) / (len(one) + len(truth)) for one, truth in pairs])
        same = sum(one == first for one, first in zip(found, results[SPELLINGS[0]], strict=True))
        print(f"| {word} | {100 * f1:.1f} | {same} of {len(found)} |")
    print(f"Teaching took {np.median(seconds):.2f} s of processor time.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--part", default="test", choices=["train", "test"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        Path(temporary, "photos").mkdir()
        main(options.data / "words/birds" / options.part, Path(temporary))
