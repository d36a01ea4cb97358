"""A word from three verdicts: index untagged birds, confirm a name on three of a species, and search.

Under the real name, ten questions of the review queue are then answered truthfully.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from seewhy import PhotoLibrary
from seewhy.words.collection.reading import read_collection

# None stands for the real name of each species.
NAMES = {"made up": "zorblat", "a pet's": "Pip", "a pet's that is a bird's": "Robin", "the real one": None}
ANSWERS = 10


def results(library, word):
    return {file for file, _ in library.search(f'"{word}"')}


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth))


def review(library, word, files):
    for _ in range(ANSWERS):
        for photo, _ in library.questions(word, count=1):
            library.correct(photo.id, word, photo.file in files)
            library.teach()


def main(folder, home):
    species = {}
    for photo in read_collection(folder).photos:
        species.setdefault(photo.label, []).append(Path(shutil.copy(photo.path, home / "photos")).name)
    seconds = []
    reviewed = []
    print("| the name | F1 |\n|---|---|")
    with PhotoLibrary.index(None, home / "photos", home / "library") as library:
        for kind, name in NAMES.items():
            scores = []
            for label, files in species.items():
                word = name or label
                library.correct(files[:3], word, True)
                started = time.process_time()
                library.teach()
                seconds.append(time.process_time() - started)
                scores.append(f1(results(library, word) - set(files[:3]), set(files[3:])))
                if name is None:
                    review(library, word, files)
                    reviewed += [file in files for file in results(library, word)]
                library.correct([verdict.id for verdict in library.corrections()], word, None)
                library.teach()
            print(f"| {kind} | {100 * np.mean(scores):.1f} |", flush=True)
    print(f"After {ANSWERS} answers, {reviewed.count(False)} of the {len(reviewed)} results were wrong.")
    print(f"Teaching took {np.median(seconds):.2f} s of processor time.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--set", default="birds", choices=["birds", "look-alikes"])
    parser.add_argument("--part", default="test", choices=["train", "test"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        Path(temporary, "photos").mkdir()
        main(options.data / "words" / options.set / options.part, Path(temporary))
