"""Time and peak memory of `people detect` on 1080p video, at one length and at ten times that.

The video is the PETS camera's, enlarged, and repeated to the length.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
from PIL import Image

from seewhy.media.recording import recording
from seewhy.media.video import read_frames

RATE = 25
LOOP = 50


def make_videos(source: Path, folder: Path, lengths: list[int]) -> list[Path]:
    """Encode one short loop, and copy its packets into videos of the given numbers of frames."""
    with recording(folder / "loop.mp4", RATE) as add:
        for frame in read_frames(source, stop=LOOP):
            add(np.asarray(Image.fromarray(frame.pixels).resize((1920, 1080))), frame.index / RATE)
    paths = [folder / f"{length}.mp4" for length in lengths]
    for path, length in zip(paths, lengths, strict=True):
        with av.open(str(folder / "loop.mp4")) as loop, av.open(str(path), "w") as video:
            template = loop.streams.video[0]
            stream = video.add_stream_from_template(template)
            packets = [(bytes(each), each.is_keyframe) for each in loop.demux(template) if each.size]
            for index, (data, is_keyframe) in enumerate(islice(cycle(packets), length)):
                packet = av.Packet(data)
                packet.stream = stream
                packet.time_base = template.time_base
                packet.is_keyframe = is_keyframe
                packet.pts = packet.dts = round(index / RATE / template.time_base)
                video.mux(packet)
    return paths


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds and peak resident megabytes of a whole command."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "seewhy", "people", "detect", "--threads", "2", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--model", default="fast")
    parser.add_argument("--frames", type=int, default=50, help="the shorter length")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lengths = [options.frames, 10 * options.frames]
        videos = make_videos(options.data / "people/pets-test/video.mp4", folder, lengths)
        runs = {
            "`-o`": [],
            "`-o --draw --counts --plot`": [
                *("--draw", folder / "drawn", "--counts", folder / "counts.csv"),
                *("--plot", folder / "counts.png"),
            ],
        }
        print("| outputs | frames | seconds | frames a second | peak MB |\n|---|---:|---:|---:|---:|")
        for title, extra in runs.items():
            for video, frames in zip(videos, lengths, strict=True):
                seconds, peak = measure(video, "-m", options.model, "-o", folder / "found.jsonl", *extra)
                print(
                    f"| {title} | {frames} | {seconds:.1f} | {frames / seconds:.1f} | {peak:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
