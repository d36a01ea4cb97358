"""Speed of search: a running server on a generated library of a million photos, and a cold start."""

import argparse
import http.client
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np

from seewhy import PhotoLibrary
from seewhy.words.index import blocks
from seewhy.words.library import Scope
from seewhy.words.library.database import Database, store_folder

DIMENSIONS = 256
WORDS = [f"word{number}" for number in range(260)]
ROUNDS = 31
SEEWHY = [Path(sys.executable).with_name("seewhy"), "words"]


def generate(path, count):
    """Photos in 200 clusters. Word j fits one in 4 + j, and every tenth photo has its words as own tags."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((200, DIMENSIONS), np.float32)
    with closing(Database.create(path)) as database, database.transaction(write=True) as sql:
        store_folder(sql, path.parent, path)
        sql.execute(
            "INSERT INTO models VALUES (1, '', ?, 0.3, 0.5, zeroblob(12000000), 0, 0, 0)", (DIMENSIONS,)
        )
        sql.executemany("INSERT INTO words VALUES (1, ?, 0, 100, 0)", zip(WORDS))
        for ids in np.array_split(np.arange(1, count + 1), count // 20_000 + 1):
            vectors = centres[ids % 200] + 0.7 * rng.standard_normal((len(ids), DIMENSIONS), np.float32)
            fits = rng.random((len(ids), len(WORDS)), np.float32) < 1 / (4 + np.arange(len(WORDS)))
            probabilities = rng.random(fits.shape, np.float32) * np.where(fits, 0.999, 0.02)
            rows = [(id_, f"{id_ // 1000}/{id_}.jpg".encode(), f"{id_:064x}") for id_ in ids.tolist()]
            sql.executemany("INSERT INTO items VALUES (?1, ?3)", rows)
            sql.executemany("INSERT INTO moments VALUES (?1, ?1, NULL)", zip(ids.tolist()))
            sql.executemany("INSERT INTO files VALUES (?, ?, 0, 0, ?)", rows)
            own = np.argwhere(fits & (ids % 10 == 0)[:, None])
            sql.executemany("INSERT INTO tags VALUES (?, ?)", [(WORDS[j], int(ids[i])) for i, j in own])
            blocks.write_vectors(sql, "vectors", 1, ids, vectors)
            blocks.write_vectors(sql, "visual_embeddings", 1, ids, np.tile(vectors, 3))
            blocks.write_probabilities(sql, 1, ids, WORDS, probabilities)


def median_ms(action):
    """Return the median milliseconds of `action`, which is given the number of the round."""
    times = []
    for round_ in range(ROUNDS):
        started = time.perf_counter()
        action(round_)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def served(path, count):
    """Each request is a new query, timed from sending it until its first 60 results are parsed."""
    queries = {
        "by example": lambda n: {"like": 1 + n},
        "by word": lambda n: {"q": WORDS[n]},
        "`a AND (b OR c)`": lambda n: {"q": "{} AND ({} OR {})".format(*WORDS[n : n + 3])},
        "by example and word": lambda n: {"like": 1 + n, "q": WORDS[n]},
    }
    vectors = np.random.default_rng(0).random((count, DIMENSIONS), np.float32)
    bare = median_ms(lambda n: vectors @ vectors[n])
    print(f"| bare float32 product, {count:,} × {DIMENSIONS} | {bare:.1f} ms | |")
    with subprocess.Popen(
        [*SEEWHY, "serve", path, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = urlsplit(server.stdout.readline())
            connection = http.client.HTTPConnection(address.netloc)

            def ask(parameters):
                connection.request("GET", f"/api/search?{address.query}&{urlencode(parameters)}")
                assert len(json.load(connection.getresponse())["photos"]) == 60

            for name, query in queries.items():
                taken = median_ms(lambda n, query=query: ask(query(n)))
                print(f"| server, {name} | {taken:.1f} ms | {taken / bare:.2f} |")
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
            print(f"| the server's peak memory | {int(peak) * 1024 / 1e9:.2f} GB | |")
        finally:
            server.terminate()
    print(f"| the library's file | {path.stat().st_size / 1e9:.2f} GB | |")


def teaching(path):
    """The processor time of what the page asks for, each after one more verdict. The first round warms up."""
    with PhotoLibrary(path) as library:
        actions = {
            "listing all by date": lambda: library.by_date(Scope(), slice(0, len(library))),
            "teaching a word": library.teach,
            "three questions": lambda: library.questions(count=3),
            "groups to name": library.unnamed_groups,
        }
        times = {name: [] for name in actions}
        for photo in range(1, 5):
            library.correct(200 * photo + 1, "new", True)
            for name, action in actions.items():
                started = time.process_time()
                action()
                times[name].append(1000 * (time.process_time() - started))
        for name, taken in times.items():
            print(f"| {name}, {len(library):,} photos | {statistics.median(taken[1:]):.0f} ms | |")


def cold(libraries):
    """Time `words search` from the start of its process. Each library is its path, then any options."""

    def run(*command):
        return median_ms(lambda _: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))

    numpy = run(sys.executable, "-c", "import numpy")
    print(f'| `python -c "import numpy"` | {numpy:.0f} ms | |')
    for count, (path, *options) in libraries.items():
        taken = run(*SEEWHY, "search", path, "word0", *options)
        print(f"| cold `search` by word, {count} | {taken:.0f} ms | {taken / numpy:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="of each timing")
    arguments = parser.parse_args()
    count = arguments.photos
    ROUNDS = arguments.rounds
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder, "small")
        large = Path(folder, "large")
        generate(small, 5000)
        generate(large, count)
        print("| measure | median | ÷ its baseline |\n|---|---|---|")
        generate(Path(folder, "medium"), 20_000)
        teaching(Path(folder, "medium"))
        served(large, count)
        cold({"5,000 photos": [small], f"{count:,} photos, `--top 60`": [large, "--top", "60"]})
