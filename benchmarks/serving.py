"""A library of 200,000 photos: migrating it from versions 2 and 3, and what watching its folder costs.

The photos are hard links to one tiny picture, and the libraries are those of `tests/stored`, made longer.
"""

import argparse
import http.client
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from PIL import Image
from processes import seconds_so_far

from seewhy import PhotoLibrary
from seewhy.runtime.cache import content_hash
from seewhy.words.index.blocks import BLOCK

STORED = Path(__file__).parents[1] / "tests/stored"
SEEWHY = [Path(sys.executable).with_name("seewhy"), "words"]
#: Bytes of a visual embedding in a real library.
EMBEDDING = 768
#: Hard links to one file, which stays below any file system's limit.
LINKS = 1000


def make_photos(folder, count, per_folder):
    """Return the names of the photos, which all have the same content, size and date."""
    names = [f"{2005 + n * 20 // count}/Event {n // per_folder}/IMG_{n}.jpg" for n in range(count)]
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if number % LINKS:
            os.link(folder / names[number - 1], folder / name)
        else:
            shutil.copy2(STORED / "v2-library/photos/0.jpg", folder / name)
    return names


def make_old_library(version, path, folder, names, embedding=None):
    """Replace the photos of a stored library. `embedding` is their bytes, if not those of its own model."""
    shutil.copy(STORED / f"v{version}-library/photos.library", path)
    status = (folder / names[0]).stat()
    content = content_hash(folder / names[0])
    rng = np.random.default_rng(0)
    with closing(sqlite3.connect(path)) as sql, sql:
        sql.execute("PRAGMA foreign_keys = ON")
        sql.execute("DELETE FROM photos")
        sql.execute("DELETE FROM corrections")
        sql.execute("DELETE FROM lessons")
        rows = [
            (id_, name.encode(), status.st_size, status.st_mtime_ns, content)
            for id_, name in enumerate(names, 1)
        ]
        sql.executemany("INSERT INTO photos (id, path, size, modified, content) VALUES (?, ?, ?, ?, ?)", rows)
        sql.execute("INSERT INTO details (photo, width, height) SELECT id, 224, 112 FROM photos")
        if version == 3:
            sql.execute("UPDATE details SET thumbprint = randomblob(1000)")
            sql.execute("INSERT INTO folders SELECT CAST(substr(path, 1, 4) AS TEXT), id FROM photos")
        model, size = sql.execute("SELECT model, length(data) FROM vectors").fetchone()
        looks = (
            BLOCK * embedding if embedding else sql.execute("SELECT length(data) FROM looks").fetchone()[0]
        )
        for block in range(len(names) // BLOCK + 1):
            ids = np.arange(block * BLOCK, (block + 1) * BLOCK)
            present = (ids > 0) & (ids <= len(names))
            vectors, embeddings = (
                (rng.integers(-127, 128, (BLOCK, length // BLOCK), np.int8) * present[:, None]).tobytes()
                for length in (size, looks)
            )
            sql.execute(
                "REPLACE INTO vectors VALUES (?, ?, 0, ?, ?)", (model, block, present.tobytes(), vectors)
            )
            sql.execute("REPLACE INTO looks VALUES (?, ?, 0, ?)", (model, block, embeddings))


def time_migrations(scratch, names):
    for version in (2, 3):
        make_old_library(version, scratch / "old", scratch / "photos", names, EMBEDDING)
        started = time.process_time()
        PhotoLibrary(scratch / "old").close()
        print(f"| migrating version {version} | {time.process_time() - started:.1f} s |", flush=True)


def time_serving(scratch, names, idle_seconds):
    folder = scratch / "photos"
    make_old_library(3, scratch / "library", folder, names)
    command = [*SEEWHY, "serve", folder, "--library", scratch / "library", "--port", "0", "--no-browser"]
    with subprocess.Popen([*command, "--threads", "1"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = urlsplit(server.stdout.readline())

            def status():
                with closing(http.client.HTTPConnection(address.netloc)) as connection:
                    connection.request("GET", f"/api/status?{address.query}")
                    return json.load(connection.getresponse())

            while status()["work"]:
                time.sleep(1)
            assert not status()["failure"], status()["failure"]
            print(
                f"| the first scan, which reads the facts | {seconds_so_far(server.pid):.0f} s |", flush=True
            )

            before = seconds_so_far(server.pid)
            time.sleep(idle_seconds)
            share = (seconds_so_far(server.pid) - before) / idle_seconds
            print(f"| nothing new for {idle_seconds} s | {100 * share:.2f}% of a core |", flush=True)

            new = (folder / names[-1]).with_name("new.jpg")
            changes = {
                "a new photo": lambda: Image.effect_noise((224, 112), 40).save(new),
                "a replaced photo": lambda: Image.effect_noise((224, 112), 50).save(new),
                "a renamed folder": lambda: (folder / names[0]).parent.rename(folder / "renamed"),
                "a deleted photo": new.unlink,
            }
            for name, change in changes.items():
                old = status()["changed"]
                before = seconds_so_far(server.pid)
                started = time.monotonic()
                change()
                while status()["changed"] == old:
                    time.sleep(0.2)
                used = seconds_so_far(server.pid) - before
                print(f"| {name} | {used:.1f} s; seen after {time.monotonic() - started:.1f} s |", flush=True)
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=200_000)
    parser.add_argument("--per-folder", type=int, default=200)
    parser.add_argument("--idle", type=int, default=120, help="seconds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        photo_names = make_photos(Path(home, "photos"), options.photos, options.per_folder)
        print("| measure | processor time |\n|---|---|")
        time_migrations(Path(home), photo_names)
        time_serving(Path(home), photo_names, options.idle)
