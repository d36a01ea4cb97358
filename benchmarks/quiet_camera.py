"""What `people index` costs on a quiet 1080p camera, beside merely decoding it.

    python benchmarks/quiet_camera.py [--data ../shared/data/people] [--folder DIR]

The footage is the room of `visits`, enlarged, with a sensor's noise: H.264 at 25 frames a second and
4 Mbit/s, with a key frame every 2 s. Someone comes once, after two thirds of it. `--folder` keeps it.
"""

import argparse
import io
from datetime import datetime, timedelta
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from processes import run_python

from seewhy import Logbook

RATE = 25
SEGMENT_SECONDS = 10
NOISE_LEVELS = 3
EMPTY_SECOND = 2  # in `visits`
VISIT_SECONDS = (2, 12), (12, 22)

DECODE = """
import sys, av
video = av.open(sys.argv[1])
video.streams.video[0].codec_context.thread_count = 1
for _ in video.decode(video=0):
    pass
"""
# The command line, for a camera whose visits allow no skimming.
WITHOUT_SKIMMING = """
from seewhy.cli import main
from seewhy.logbook.ingest import indexing
indexing.passing_seconds = lambda *_: 0
main()
"""


def encoded(pictures, size, key_seconds):
    """One segment, as MP4, of YUV pictures to which noise is added."""
    width, height = size
    chance = np.random.default_rng(0)
    noise = chance.normal(0, NOISE_LEVELS, 2 * width * height).round().astype(np.int16)
    options = {"preset": "veryfast", "g": str(key_seconds * RATE), "bf": "0", "sc_threshold": "0"}
    buffer = io.BytesIO()
    with av.open(buffer, "w", "mp4") as video:
        stream = video.add_stream("libx264", RATE, options, width=width, height=height)
        stream.bit_rate = 2 * width * height
        for picture in pictures:
            planes = picture.copy()
            offset = chance.integers(width * height)
            luma = planes[:height] + noise[offset : offset + width * height].reshape(height, width)
            planes[:height] = luma.clip(0, 255)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        video.mux(stream.encode())
    return buffer.getvalue()


def segments(visits, count, size, key_seconds):
    """So many segments of footage, as MP4. All the quiet ones are the same."""
    with av.open(visits) as video:
        rate = video.streams.video[0].average_rate
        frames = [frame for frame, _ in zip(video.decode(video=0), range(int(22 * rate)), strict=False)]

    def pictures(times):
        for time in times:
            frame = frames[int(min(time, 20.5) * rate)]  # the next person is about to come
            yield frame.to_ndarray(width=size[0], height=size[1], format="yuv420p")

    quiet = encoded(pictures([EMPTY_SECOND] * SEGMENT_SECONDS * RATE), size, key_seconds)
    visit = [encoded(pictures(np.arange(*span, 1 / RATE)), size, key_seconds) for span in VISIT_SECONDS]
    before = 2 * (count - len(visit)) // 3
    return [quiet] * before + visit + [quiet] * (count - len(visit) - before)


def write_footage(folder, parts):
    """Write the segments as a recorder's files in `segments`, and as one file in `whole`."""
    start = datetime(2026, 3, 2, 8)
    for name in ("segments", "whole"):
        (folder / name).mkdir(parents=True)
    with av.open(folder / "whole" / f"room_{start:%Y%m%d_%H%M%S}.mp4", "w") as whole:
        for number, data in enumerate(parts):
            seconds = number * SEGMENT_SECONDS
            time = start + timedelta(seconds=seconds)
            (folder / "segments" / f"room_{time:%Y%m%d_%H%M%S}.mp4").write_bytes(data)
            with av.open(io.BytesIO(data)) as part:
                if number == 0:
                    stream = whole.add_stream_from_template(part.streams.video[0])
                for packet in part.demux(video=0):
                    if packet.size:
                        packet.pts += int(Fraction(seconds) / packet.time_base)
                        packet.dts = packet.pts
                        packet.stream = stream
                        whole.mux(packet)


def index(program, footage):
    """The processor seconds of indexing a folder in a new logbook, and its visits' minutes and seconds."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "logbook")
        seconds = run_python(*program, "people", "index", footage, "-o", path, "--threads", 1).seconds
        with Logbook(path) as logbook:
            return seconds, [
                f"{visit['start'][14:22]} to {visit['end'][14:22]}" for visit in logbook.search()
            ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/people"))
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--segments", type=int, default=30)
    parser.add_argument("--height", type=int, default=1080)
    parser.add_argument("--key-seconds", type=int, default=2)
    options = parser.parse_args()
    with TemporaryDirectory() as temporary:
        folder = options.folder or Path(temporary)
        if not (folder / "whole").exists():
            size = options.height * 16 // 9, options.height
            write_footage(
                folder,
                segments(options.data / "visits/video.mp4", options.segments, size, options.key_seconds),
            )
        decoding = run_python("-c", DECODE, *(folder / "whole").iterdir()).seconds
        print(f"decoding takes {decoding:.1f} s\n\n| `index` | s | ÷ decoding | visits |\n|---|---|---|---|")
        for name, program, footage in (
            ("one file", ("-m", "seewhy"), "whole"),
            (f"segments of {SEGMENT_SECONDS} s", ("-m", "seewhy"), "segments"),
            ("one file, without skimming", ("-c", WITHOUT_SKIMMING), "whole"),
        ):
            seconds, visits = index(program, folder / footage)
            print(f"| {name} | {seconds:.1f} | {seconds / decoding:.2f} | {'; '.join(visits)} |", flush=True)


if __name__ == "__main__":
    main()
