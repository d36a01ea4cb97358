"""The processor time of a first `words index`, beside that of another checkout of seewhy, on one thread.

The small photos are corel5k's. The large ones are those of words/things, enlarged to 12 megapixels with
noise.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops


def write_folders(options, scratch):
    """Fill the folders `warm`, `small` and `large` in `scratch` with photos."""
    small = sorted((options.data / "words/corel5k/train").glob("*.jpeg"))[::17][: options.small + 2]
    for name, photos in {"warm": small[:2], "small": small[2:], "large": []}.items():
        (scratch / name).mkdir()
        for number, photo in enumerate(photos):
            shutil.copy(photo, scratch / name / f"{number}.jpg")
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 10, (3000, 4000, 3), np.uint8))
    for photo in sorted((options.data / "words/things/photos").glob("*.jpg"))[: options.large]:
        large = ImageChops.add(Image.open(photo).convert("RGB").resize(noise.size), noise)
        large.save(scratch / "large" / photo.name, quality=92)


def index(checkout, folder):
    """Index a folder with a checkout's code and its own cache, and return the processor seconds."""
    home = folder.with_name(f"of {checkout.name}")
    home.mkdir(exist_ok=True)
    command = [
        sys.executable,
        "-m",
        "seewhy",
        "words",
        "index",
        folder,
        "-o",
        home / folder.name,
        "--threads",
        "1",
    ]
    environment = os.environ | {"PYTHONPATH": str(checkout / "src"), "SEEWHY_CACHE": str(home / "cache")}
    _, status, usage = os.wait4(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL).pid, 0)
    assert not status, command
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="the other checkout")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--small", type=int, default=251)
    parser.add_argument("--large", type=int, default=40)
    arguments = parser.parse_args()
    print("| photos | this checkout, s | the baseline, s | ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        write_folders(arguments, Path(temporary))
        for kind in ("warm", "small", "large"):  # the first builds the graphs, which a user does once
            ours = index(Path(__file__).resolve().parents[1], Path(temporary, kind))
            theirs = index(arguments.baseline.resolve(), Path(temporary, kind))
            print(f"| {kind} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} |", flush=True)
