"""The review queue against random pairs of a photo and a word. A scripted owner of birds/train answers.

The owner starts from one photo a word, and answers 40 questions truthfully. They are about photos of `train`
only, and the library also holds those of `test`, on which searches are scored.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from seewhy import PhotoLibrary, PhotoTagger
from seewhy.words.collection.reading import read_collection
from seewhy.words.tagging.reliability import average_precision

VERDICTS = 40


def from_the_queue(library, askable, held, rng):
    ((photo, word),) = library.questions(count=1, skip=held)
    return photo.file, word


def any_word(library, askable, held, rng):
    return rng.choice(askable), rng.choice(library.words)


ASKERS = {
    "random photos, each with a random word": any_word,
    "the review queue": from_the_queue,
}


def scores(library, truth, tested):
    """Return the mAP, the mean F1 of what a search lists, and how often the likeliest word is right."""
    words = library.words
    rankings = (dict(library.search(f'"{word}"', top=len(library))) for word in words)
    chances = np.array([[ranking[file] for file in tested] for ranking in rankings])
    listed = np.array([np.isin(tested, [file for file, _ in library.search(f'"{word}"')]) for word in words])
    fits = np.array([[truth[file] == word for file in tested] for word in words])
    f1 = 2 * (listed & fits).sum(axis=1) / (listed.sum(axis=1) + fits.sum(axis=1))
    right = chances.argmax(axis=0) == fits.argmax(axis=0)
    return np.mean(list(map(average_precision, chances, fits))), f1.mean(), right.mean()


def run(birds, home, seed):
    """Return the scores before any verdict and after each asker's. Each seed tags other photos at first."""
    truth = {}
    for part in ("train", "test"):
        (home / "photos" / part).mkdir(parents=True)
        for photo in read_collection(birds / part).photos:
            shutil.copy(photo.path, home / "photos" / part)
            truth[f"{part}/{photo.name}"] = photo.words[0]
    train = [file for file in truth if file.startswith("train")]
    tested = [file for file in truth if file.startswith("test")]
    tagged = [[file for file in train if truth[file] == word][seed] for word in sorted(set(truth.values()))]
    (home / "photos/metadata.csv").write_text(
        "file_name,tags\n" + "".join(f"{f},{truth[f]}\n" for f in tagged)
    )
    words = [[truth[file]] if file in tagged else [] for file in train]
    PhotoTagger(random_state=seed).fit([home / "photos" / file for file in train], words).save(home / "model")
    with PhotoLibrary.index(home / "model", home / "photos", home / "start") as library:
        results = {"no verdicts": scores(library, truth, tested)}
    for name, ask in ASKERS.items():
        with PhotoLibrary(shutil.copy(home / "start", home / "taught")) as library:
            rng = np.random.default_rng(seed)
            held = [photo.id for photo in library.entries(tested)]
            askable = [file for file in train if file not in tagged]
            for _ in range(VERDICTS):
                file, word = map(str, ask(library, askable, held, rng))
                askable = [other for other in askable if other != file]
                library.correct(file, word, truth[file] == word)
                library.teach()
            results[name] = scores(library, truth, tested)
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    runs = []
    for seed in range(arguments.seeds):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(run(arguments.data / "words/birds", Path(folder), seed))
    print(f"| {VERDICTS} verdicts on | mAP | F1 of the results | likeliest word right |\n|---|---|---|---|")
    for name in runs[0]:
        columns = 100 * np.array([results[name] for results in runs]).T
        print(f"| {name} |", *(f"{c.mean():.1f} ({c.min():.1f} to {c.max():.1f}) |" for c in columns))
