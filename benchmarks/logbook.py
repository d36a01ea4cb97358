"""The logbook: what indexing costs beside `track`, a year of visits, the page's list of very many, one very
long visit, and cameras that `serve` watches live.
"""

import argparse
import io
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from contextlib import suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path

import av
import numpy as np
from processes import seconds_so_far

from seewhy import Logbook
from seewhy.logbook.cameras import CameraSetup, RunOptions
from seewhy.logbook.improving import Improver
from seewhy.logbook.marks import recount_visits
from seewhy.logbook.store.events import CameraMark, StoredEvent
from seewhy.logbook.store.visits import PathStep, VisitUpdate
from seewhy.logbook.watching import Watch
from seewhy.media.video import read_frames
from seewhy.people.announcer import Destinations
from seewhy.people.events.rule import Ending, EventKind
from seewhy.web.access import Guard
from seewhy.web.logbook_routes import create_app

SEEWHY = [sys.executable, "-m", "seewhy", "people"]
RATE = 10
DAY = 86400
YEAR_START = 1_767_225_600


def processor_seconds(*arguments):
    command = subprocess.Popen([*SEEWHY, *map(str, arguments), "--threads", "1"], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(command.pid, 0)
    assert not status, arguments
    return usage.ru_utime + usage.ru_stime


def indexing(options, scratch):
    for name in ("pets-test", "visits"):
        video = options.data / name / "video.mp4"
        track = processor_seconds("track", video, "-o", scratch / "tracks.jsonl")
        index = processor_seconds("index", video, "-o", scratch / name, "--clock", "2026-03-02T08:00")
        print(
            f"| {name}: `index` ÷ `track` | {index:.1f} s ÷ {track:.1f} s = {index / track:.2f} |", flush=True
        )


def year(options, scratch):
    """Each visit is a straight walk of ten seconds, with a step in every frame."""
    random = np.random.default_rng(0)
    along = np.linspace(0, 1, 10 * RATE)[:, None]
    logbook = Logbook.prepared(scratch / "year", words=False, keep=None)
    with logbook.store.writing() as tables:
        camera = tables.cameras.add("door").id
        tables.watched.add(camera, ["person"], YEAR_START, YEAR_START + options.days * DAY)
        for start in np.sort(random.uniform(0, options.days * DAY, 1000 * options.days)) + YEAR_START:
            ends = random.uniform((0.1, 0.4), 0.9, (2, 2))
            first, last = np.tile(ends, 2) + np.array([-0.03, -0.3, 0.03, 0])
            steps = np.hstack([start + 10 * along, first + along * (last - first)]).tolist()
            update = VisitUpdate("person", False, list(map(PathStep._make, steps)), 1, ending=Ending.WENT)
            tables.visits.extend(tables.visits.add(camera, update, (1280, 720)), update)
    week = {"start": YEAR_START, "end": YEAR_START + 7 * DAY}
    logbook.counts(lines={"warm": [(0, 0.5), (1, 0.5)]}, **week)
    actions = {
        f"a new line over {options.days} days": lambda: logbook.set_marks("door", lines="gate=.5,1 .5,.3"),
        "a week's counts by the hour": lambda: logbook.counts(**week),
    }
    for name, action in actions.items():
        started = time.process_time()
        action()
        print(f"| {name} | {time.process_time() - started:.2f} s |", flush=True)
    print(f"| its file, without portraits | {logbook.path.stat().st_size / 1e6:.0f} MB |")


def crowded_logbook(path, days):
    """4,800 visits a day, which is 1.75 million a year. Each crosses the line "gate", and has no path."""
    logbook = Logbook.prepared(path, words=False, keep=None)
    with logbook.store.writing() as tables:
        camera = tables.cameras.add("door").id
        gate = tables.events.add_mark(camera, CameraMark("gate", [[0.5, 1], [0.5, 0.3]]))
        tables.watched.add(camera, ["person"], YEAR_START, YEAR_START + days * DAY)
        for start in range(YEAR_START, YEAR_START + days * DAY, 18):
            update = VisitUpdate("person", False, [PathStep(start, 0.4, 0.4, 0.5, 0.8)])
            visit = tables.visits.add(camera, update, (1280, 720))
            tables.events.add(gate, [StoredEvent(start, visit, EventKind.IN, 0)])
    return logbook


def listing(options, scratch):
    """The page's requests for 120 visits and for counts. Memory is the most that Python and NumPy hold."""
    logbook = crowded_logbook(scratch / "crowded", options.days)
    watch = Watch(logbook, [], CameraSetup(RunOptions()), Destinations())
    page = create_app(watch, Improver(watch), Guard("token")).test_client()
    page.get("/api/state?token=token")
    lists = {"all": "", "from a day on": "from=2026-01-02", "at a line": "camera=door&mark=gate"}
    for name, query in lists.items():
        started = time.process_time()
        total = page.get(f"/api/visits?{query}").json["total"]
        seconds = time.process_time() - started
        tracemalloc.start()
        page.get(f"/api/visits?{query}")
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print(
            f"| the page's list, {name} ({total} visits) | {seconds:.2f} s, {peak / 1e6:.1f} MB |", flush=True
        )
    last_day = YEAR_START + (options.days - 1) * DAY
    screens = {
        "a day's counts and chart": f"counts?at={last_day}",
        "a week's counts and chart": f"counts?span=week&at={last_day - 6 * DAY}",
        "a day's timeline": f"timeline?from={last_day}&to={last_day + DAY}",
    }
    for name, query in screens.items():
        started = time.process_time()
        assert page.get(f"/api/{query}&camera=door").status_code == 200
        print(f"| the page: {name} | {time.process_time() - started:.2f} s |", flush=True)


def lingering(options, scratch):
    """What half a second more of one visit costs, with a line to count at, once its path is long."""
    logbook = Logbook.prepared(scratch / "lingering", words=False, keep=None)

    def update(first, stop):
        steps = [PathStep(YEAR_START + step / RATE, 0.1, 0.4, 0.2, 0.8) for step in range(first, stop)]
        return VisitUpdate("person", False, steps)

    def bytes_written():
        return int(re.search(r"wchar: (\d+)", Path("/proc/self/io").read_text())[1])

    steps = 8 * 3600 * RATE
    with logbook.store.writing() as tables:
        camera = tables.cameras.add("door")
        visit = tables.visits.add(camera.id, update(0, 1), (1280, 720))
        for first in range(0, steps, 300):
            tables.visits.extend(visit, update(first, first + 300))
    logbook.set_marks("door", lines="gate=.5,1 .5,.3")
    writes = 20
    written = bytes_written()
    started = time.process_time()
    for first in range(steps, steps + 5 * writes, 5):
        with logbook.store.writing() as tables:
            tables.visits.extend(visit, update(first, first + 5))
            recount_visits(tables, camera, [visit], YEAR_START + (first + 5) / RATE)
    seconds = (time.process_time() - started) / writes
    kilobytes = (bytes_written() - written) / writes / 1e3
    print(
        f"| a write after eight hours of one visit | {kilobytes:.0f} kB, {1000 * seconds:.0f} ms |",
        flush=True,
    )


def stream_of(pictures):
    """Each frame's H.264 packet, at 720p."""
    with av.open(io.BytesIO(), "w", "h264") as video:
        stream = video.add_stream("libx264", RATE, {"tune": "zerolatency", "preset": "veryfast"})
        stream.width = 1280
        stream.height = 720
        frames = (av.VideoFrame.from_ndarray(each, format="rgb24").reformat(1280, 720) for each in pictures)
        return [bytes(packet) for frame in frames for packet in stream.encode(frame)]


def camera_server(packets):
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: video/mp2t\r\n\r\n")
            with suppress(OSError, av.FFmpegError), av.open(self.wfile, "w", "mpegts") as video:
                stream = video.add_mux_stream("h264", RATE, width=1280, height=720)
                started = time.monotonic()
                for index in range(10**9):
                    packet = av.Packet(packets[index % len(packets)])
                    packet.stream = stream
                    packet.time_base = 1 / Fraction(RATE)
                    packet.pts = packet.dts = index
                    video.mux(packet)
                    time.sleep(max(0, started + index / RATE - time.monotonic()))

    server = ThreadingHTTPServer(("127.0.0.1", 0), Camera)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def usage(pid):
    """Megabytes in memory, and processor seconds so far."""
    memory = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(memory) * 1024 / 1e6, seconds_so_far(pid)


def live(options, scratch):
    """Quiet cameras show an empty room with noise, and the busy one a street. Each ends by `kill -9`."""
    room = next(read_frames(options.data / "visits/video.mp4")).pixels
    noisy = (np.random.default_rng(seed).normal(room, 2).clip(0, 255).astype(np.uint8) for seed in range(30))
    street = (frame.pixels for frame in islice(read_frames(options.data / "pets-test/video.mp4"), 150))
    for name, count, pictures in (("quiet", options.cameras, noisy), ("busy", 1, street)):
        server = camera_server(stream_of(pictures))
        path = scratch / name
        sources = [f"c{number}=http://127.0.0.1:{server.server_port}/" for number in range(count)]
        command = [*SEEWHY, "serve", *sources, "--logbook", path, "--port", "0", "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as serving:
            samples = [time.sleep(options.seconds / 3) or usage(serving.pid) for _ in range(3)]
            serving.kill()
        killed = time.time()
        server.shutdown()
        with Logbook(path) as logbook, logbook.store.reading() as tables:
            ends = [tables.watched.extent(camera.id)[1] for camera in tables.cameras.all()]
        lost = killed - min(ends)
        cores = (samples[2][1] - samples[0][1]) / (2 * options.seconds / 3) / count
        memory = ", ".join(f"{each:.0f}" for each, _ in samples)
        print(
            f"| {count} {name}: memory; cores each; lost | {memory} MB; {cores:.3f}; {lost:.1f} s |",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (indexing, year, listing, lingering, live)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/people"))
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--cameras", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=180, help="for which the cameras are watched")
    arguments = parser.parse_args()
    print("| measure | result |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.parts:
            parts[part](arguments, Path(folder))
