"""The time of a search for a phrase outside the list, in a library of a million photos.

A few real photos are indexed, and what the library keeps of them is repeated. The time leaves out SigLIP 2's
embedding of the phrase, which is the same in a library of any size.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from seewhy import PhotoLibrary
from seewhy.runtime.threads import limit_threads
from seewhy.words.index import items
from seewhy.words.index.items import Item, Moment
from seewhy.words.library import files
from seewhy.words.library.database import Database

PHRASES = ["a red car", "a dog on a beach", "someone with an umbrella", "a slice of cake", "a green bench"]


def enlarge(path, readings, count):
    """Add photos until there are `count`. Phrases need no probabilities of words, so none are stored."""
    with closing(Database(path)) as database:
        stored = database.index.current_model()
        without_words = stored._replace(model=SimpleNamespace(words=()))
        with database.transaction(write=True) as sql:
            for ids in np.array_split(np.arange(len(readings) + 1, count + 1), count // 20_000 + 1):
                new = [Item([Moment(readings[id_ % len(readings)])], id_) for id_ in ids.tolist()]
                for id_ in items.put(sql, without_words, new):
                    files.put(sql, files.Record(id_, f"{id_}.jpg", 0, 0, str(id_)))


def main(photos, count, scratch):
    (scratch / "photos").mkdir()
    copies = [shutil.copy(photo, scratch / "photos") for photo in photos]
    with PhotoLibrary.index(None, scratch / "photos", scratch / "library") as library:
        readings = [
            each._replace(probabilities=np.zeros(0)) for each in map(library.model().read_photo, copies)
        ]
    enlarge(scratch / "library", readings, count)
    limit_threads(1)
    with PhotoLibrary(scratch / "library") as library:
        seconds = []
        for phrase in PHRASES * 3:
            started = time.process_time()
            library.search(f'"{phrase}"', top=60)
            seconds.append(time.process_time() - started)
        median = statistics.median(seconds[len(PHRASES) :])
        print(f"| photos | processor seconds a search |\n|---|---|\n| {len(library):,} | {median:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--photos", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(sorted((options.data / "words/things/photos").glob("*.jpg"))[:5], options.photos, Path(folder))
