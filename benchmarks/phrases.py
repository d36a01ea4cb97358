"""The time of a search for phrases outside the list and for facts, in a library of a million photos.

A few real photos are indexed, and what the library keeps of them is repeated, with made-up facts. The time
leaves out SigLIP 2's embedding of a phrase, which is the same in a library of any size.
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
from seewhy.words.library import Scope, files
from seewhy.words.library.database import Database

#: Each kind of query, with places for a number from 0 to 4 or for one of the things below.
QUERIES = {
    "a phrase": '"{phrase}"',
    "five facts with prefixes": "date:201{number} folder:Trip camera:Canon place:{town} rating:5",
    "`name:` with a part of a name": "name:12{number}*",
    "`2015`": "201{number}",
    "`Lisbon, 2015, five stars`": "{town}, 201{number}, {stars} stars",
    "`Anna, Lisbon, 2015, five stars`": "Anna, {town}, 201{number}, {stars} stars",
}
PHRASES = ["a red car", "a dog on a beach", "someone with an umbrella", "a slice of cake", "a green bench"]
TOWNS = ["Lisbon", "Munich", "Paris", "Kyoto", "Oslo"]
STARS = ["five", "four", "three", "two", "one"]
CAMERAS = [("Canon", "Canon EOS 5D"), ("Apple", "iPhone 12"), ("NIKON CORPORATION", "NIKON D70")]
#: The photos are spread evenly over the twenty years from 2005, a hundred to a folder.
YEARS = 20
YEAR_NANOSECONDS = 365.25 * 24 * 3600e9


def enlarge(path, readings, count):
    """Add photos until there are `count`. Phrases need no probabilities of words, so none are stored."""
    with closing(Database(path)) as database:
        stored = database.index.current_model()
        without_words = stored._replace(model=SimpleNamespace(words=()))
        with database.transaction(write=True) as sql:
            for ids in np.array_split(np.arange(len(readings) + 1, count + 1), count // 20_000 + 1):
                new = [Item([Moment(readings[id_ % len(readings)])], id_) for id_ in ids.tolist()]
                for id_ in items.put(sql, without_words, new):
                    year = 2005 + YEARS * id_ / count
                    name = f"{int(year)}/{'Trip/' * (id_ // 100 % 3 == 0)}Event {id_ // 100}/{id_}.jpg"
                    files.put(
                        sql, files.Record(id_, name, 0, int((year - 1970) * YEAR_NANOSECONDS), str(id_))
                    )
                    if id_ % 20 == 0:
                        items.set_tags(sql, id_, {"Anna"})
                files.put_plain_facts(sql, ids.tolist())
                files.put_read_facts(sql, map(made_up_facts, ids.tolist()))


def made_up_facts(id_):
    """A photo in one of 2,000 villages, which in every second folder is within one of the towns."""
    places = [f"Village {id_ // 100 % 2000}", *TOWNS[id_ // 100 % 10 :][:1]]
    return files.ReadFacts(id_, "", *CAMERAS[id_ % 7 % 3], places, id_ % 11 % 6)


def time_queries(path):
    """Each query is new to the open library. The first round, in another, fills the cache of embeddings."""
    print("| query | processor seconds |\n|---|---|")
    for kind, form in QUERIES.items():
        queries = [
            form.format(number=number, phrase=PHRASES[number], town=TOWNS[number], stars=STARS[number])
            for number in range(len(PHRASES))
        ]
        for _ in range(2):
            with PhotoLibrary(path) as library:
                library.results('"a first phrase" 1999', None, Scope(), slice(60))  # loads the model
                seconds = []
                for query in queries:
                    started = time.process_time()
                    library.results(query, None, Scope(), slice(60))
                    seconds.append(time.process_time() - started)
        print(f"| {kind} | {statistics.median(seconds):.2f} |", flush=True)


def main(photos, count, scratch):
    (scratch / "photos").mkdir()
    copies = [shutil.copy(photo, scratch / "photos") for photo in photos]
    (scratch / "photos" / f"{photos[0].stem}.txt").write_text("Anna")
    with PhotoLibrary.index(None, scratch / "photos", scratch / "library") as library:
        readings = [
            each._replace(probabilities=np.zeros(0)) for each in map(library.model().read_photo, copies)
        ]
    enlarge(scratch / "library", readings, count)
    limit_threads(1)
    time_queries(scratch / "library")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--photos", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(sorted((options.data / "words/things/photos").glob("*.jpg"))[:5], options.photos, Path(folder))
