"""Two one-thread Dask workers on loopback against the local run on two threads. Whole commands are timed.

The cluster is up, and has run a small job, before the clock starts. No run finds descriptors in a cache.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil
from distributed import Client

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def cluster(folder: Path) -> Iterator[tuple[str, list[psutil.Process]]]:
    """The scheduler's address, and its process followed by the workers'."""
    file = folder / "scheduler.json"
    with ExitStack() as stack:
        processes = []
        for role in (["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2):
            command = [sys.executable, "-m", "dask", *role, *LOOPBACK, "--scheduler-file", str(file)]
            processes.append(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)))
            stack.callback(processes[-1].kill)
        with Client(scheduler_file=str(file)) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads(file.read_text())["address"], [psutil.Process(each.pid) for each in processes]


def seewhy(*arguments: object) -> tuple[float, float]:
    """A command's seconds on the clock, and those of its own processor time."""
    shutil.rmtree(Path(os.environ["SEEWHY_CACHE"]) / "entries", ignore_errors=True)
    started = time.perf_counter()
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, "-m", "seewhy", *map(str, arguments)], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def used(processes: list[psutil.Process]) -> np.ndarray:
    return np.array([sum(each.cpu_times()[:2]) for each in processes])


def content(path: Path) -> object:
    return np.load(path)["codes"].tolist() if path.suffix == ".npz" else path.read_text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--model", default="fast", help="the people model")
    parser.add_argument("--rounds", type=int, default=3, help="of which the median counts")
    options = parser.parse_args()
    people = options.data / "people"
    words = options.data / "words"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["SEEWHY_CACHE"] = str(folder / "cache")
        dictionary = folder / "words.seewhy"
        small = words / "flickr/test"
        seewhy("words", "learn", small, "-o", dictionary, "--size", 32, "--method", "kmeans")
        detect = ["people", "detect", "-m", options.model]
        encode = ["words", "encode", dictionary]
        video = people / "pets-test/video.mp4"
        (folder / "dots").mkdir()
        for number in range(5000):  # these cost the workers little, and show the cost of handing work out
            (folder / f"dots/{number}.pgm").write_bytes(b"P5 1 1 255 x")
        jobs = {
            "`people detect`, inria-train": ([*detect, people / "inria-train"], "a.jsonl"),
            "`people detect`, pets-test's video": ([*detect, video], "a.jsonl"),
            "`words encode`, corel5k test": ([*encode, words / "corel5k/test"], "a.npz"),
            "`people detect`, one-pixel photos": ([*detect, folder / "dots"], "a.jsonl"),
        }
        print("| job | pictures | local, s | Dask, s | ratio | same output | processor s: local ", end="")
        print("| workers | client | scheduler |\n|---|---:|---:|---:|---:|---|---:|---:|---:|---:|")
        with cluster(folder) as (address, processes):
            seewhy(*detect, video, "--every", 4, "--scheduler", address)
            seewhy(*encode, small, "-o", folder / "a.npz", "--scheduler", address)
            for title, (command, output) in jobs.items():
                rounds = []
                is_same = True
                for _ in range(options.rounds):
                    here, local = seewhy(*command, "-o", folder / output, "--threads", 2)
                    wanted = content(folder / output)
                    before = used(processes)
                    there, client = seewhy(*command, "-o", folder / output, "--scheduler", address)
                    scheduler, *workers = used(processes) - before
                    rounds.append((here, there, local, sum(workers), client, scheduler))
                    is_same &= content(folder / output) == wanted
                here, there, *seconds = np.median(rounds, axis=0)
                pictures = wanted.count("\n") if isinstance(wanted, str) else len(wanted)
                cells = [f"{here:.1f}", f"{there:.1f}", f"{there / here:.2f}", "yes" if is_same else "no"]
                cells += [f"{each:.1f}" for each in seconds]
                print(f"| {title} | {pictures} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
