"""Reading a camera's footage as samples that are spread evenly over it: from files, or from a live source."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seewhy.boxes.detections import Detections
from seewhy.media.finding import find_media, is_image, is_video
from seewhy.media.frames import Frame
from seewhy.media.images import ImageSource
from seewhy.media.live import LiveVideo
from seewhy.media.sampling import Pacer, subsample
from seewhy.media.sources import live_source
from seewhy.media.video import count_frames, read_frames, video_header
from seewhy.people.background.movers import Movers
from seewhy.people.camera.samples import RawDetector, Sample
from seewhy.runtime.errors import BadFile, SeewhyError, log, report_skipped
from seewhy.runtime.mapping import map_files
from seewhy.runtime.progress import progress

#: A video, a photo, a folder of them, or the name of a live source.
Footage = str | os.PathLike[str]

#: The most samples that are taken of any footage.
_MOST_SAMPLES = 160
#: The files of a folder, whether photos or videos, count as this many seconds apart.
_SECONDS_BETWEEN_FILES = 60.0
#: A live source that is lost is tried again for this many seconds.
_RECONNECT_SECONDS = 30
#: The seconds between a live source's first samples.
_FIRST_LIVE_INTERVAL = 0.25
#: Two neighbours are dropped if they are over this many times as far apart as was asked.
_NEIGHBOUR_TOLERANCE = 3
#: Movers are sought so many times a second, where frames are chosen by them.
_MOVEMENT_CHECKS = 2

#: Takes a video's frames and a pacer, and yields the chosen frames, each with its neighbours.
_Chooser = Callable[[Iterable[Frame], Pacer], Iterator[tuple[Frame, Sequence[Frame]]]]


class _ChosenPicture(NamedTuple):
    """A photo or frame that is to become a sample."""

    source: Path | Frame
    name: str
    time: float
    neighbours: Sequence[Frame] = ()


def sample_footage(
    detect: RawDetector,
    footage: Footage,
    live_seconds: float,
    neighbour_seconds: float = 0,
    output: Path | None = None,
    prefers_movement: bool = False,
) -> list[Sample]:
    """Return samples from all over the footage, in order of time.

    A live source is watched for `live_seconds`. If `neighbour_seconds` is not 0, the sample of a frame also
    holds the frames that lie so long before and after it. The pictures that training writes beside its
    `output` are no footage, even if they lie in its folder. With `prefers_movement`, each stretch of a video
    gives a frame in which the most things move, and not its first, so that a rare visitor is not missed.
    """
    choose: _Chooser = (
        _liveliest if prefers_movement else partial(_with_neighbours, seconds=neighbour_seconds)
    )
    source = live_source(os.fspath(footage))
    if source:
        name = source.name
        video = LiveVideo(source, _RECONNECT_SECONDS)
        log.info("%s: watching for %g minutes, or until Ctrl-C", name, live_seconds / 60)
        samples = _keep_spread_out(_watch(detect, video, live_seconds, choose))
    else:
        path = Path(footage)
        name = str(path)
        files: Sequence[Path] = [path]
        if path.is_dir():
            files = subsample(
                [file for file in find_media(path) if not _is_beside(file, output)], _MOST_SAMPLES
            )
        pictures = progress(_choose_pictures(files, choose), "looking at the footage")
        samples = _keep_spread_out(sample for _, sample in map_files(partial(_sample, detect), pictures))
    if not samples:
        raise SeewhyError(f"{name}: holds no picture or video that can be read")
    return samples


def sample_picture(detect: RawDetector, picture: ImageSource) -> Sample:
    """Return the sample of one photo, or of a video's frame that is named as `video.mp4@120`."""
    if not isinstance(picture, str | os.PathLike):
        return Sample.of(detect, picture, "the picture")
    name = os.fspath(picture)
    video, _, number = name.rpartition("@")
    if number.isdecimal() and not Path(name).exists():
        frame = next(read_frames(video, start=int(number), stop=int(number) + 1), None)
        if frame is None:
            raise BadFile(video, f"has no frame {number}; frames count from 0")
        return Sample.of(detect, frame, name)
    if is_video(Path(name)):
        raise BadFile(name, f"is a video; name one of its frames, as in {Path(name).name}@120")
    return Sample.of(detect, picture, name)


def _is_beside(file: Path, output: Path | None) -> bool:
    """Return whether a file is a sheet of `output`, or lies in a folder of its labels."""
    prefixes = tuple(f"{output.name}.{kind}" for kind in ("taught", "silenced", "labels-")) if output else ()
    return file.name.startswith(prefixes) or file.parent.name.startswith(prefixes)


def _sample(detect: RawDetector, picture: _ChosenPicture) -> Sample:
    return Sample.of(detect, picture.source, picture.name, picture.time, picture.neighbours)


def _choose_pictures(files: Sequence[Path], choose: _Chooser) -> Iterator[_ChosenPicture]:
    """Yield the photos, and an equal number of frames from each video, all on one timeline."""
    time = -_SECONDS_BETWEEN_FILES
    for file in files:
        time += _SECONDS_BETWEEN_FILES
        if is_image(file):
            yield _ChosenPicture(file, file.name, time)
            continue
        start = time
        try:
            pacer = _even_pacer(file, _MOST_SAMPLES // len(files))
            for frame, neighbours in choose(read_frames(file), pacer):
                time = start + frame.time
                yield _ChosenPicture(frame, f"{file.name} at {frame.time:.1f} s", time, neighbours)
        except BadFile as error:
            report_skipped(error)


def _even_pacer(video: Path, count: int) -> Pacer:
    """Return a pacer that takes about `count` frames of a video.

    They are even in time and not by index, since many cameras record fewer frames while nothing happens.
    """
    header = video_header(video)
    seconds = (header.frames or count_frames(video)) / header.rate
    return Pacer.one_per(seconds / count)


def _watch(detect: RawDetector, video: LiveVideo, seconds: float, choose: _Chooser) -> Iterator[Sample]:
    """Yield samples of a live source. They come fast at first, in case it ends early."""
    frames = takewhile(lambda frame: frame.time < seconds, video.frames())
    pacer = Pacer(lambda time: time + max(_FIRST_LIVE_INTERVAL, time / _MOST_SAMPLES))
    with suppress(KeyboardInterrupt):
        for frame, neighbours in choose(frames, pacer):
            name = f"{video.source.name} at {frame.time:.1f} s"
            yield Sample.of(detect, frame, name, frame.time, neighbours)


def _with_neighbours(
    frames: Iterable[Frame], pacer: Pacer, seconds: float
) -> Iterator[tuple[Frame, Sequence[Frame]]]:
    """Yield each frame that is due, with the frames `seconds` before and after it, if it has both."""
    recent = deque[Frame]()  # from the last frame that is at least `seconds` old
    waiting = deque[tuple[Frame, Frame]]()  # pairs (earlier neighbour, chosen frame) that await a later one
    for frame in frames:
        recent.append(frame)
        while len(recent) > 1 and recent[1].time <= frame.time - seconds:
            recent.popleft()
        if pacer.takes(frame.time):
            waiting.append((recent[0], frame))
        while waiting:
            before, chosen = waiting[0]
            if frame.time < chosen.time + seconds:
                break
            waiting.popleft()
            are_near = frame.time - before.time <= 2 * _NEIGHBOUR_TOLERANCE * seconds
            has_both = before.index < chosen.index and are_near
            yield chosen, (before, frame) if has_both else ()
    for _, chosen in waiting:
        yield chosen, ()


def _liveliest(frames: Iterable[Frame], pacer: Pacer) -> Iterator[tuple[Frame, Sequence[Frame]]]:
    """Yield one frame from each that is due until the next: one with the most movers. It has no neighbours.

    Among equals it is drawn at random, or every passer would be shown at the edge at which it came in.
    """
    movers = Movers(looks=_MOVEMENT_CHECKS)
    random = np.random.default_rng(0)
    best: Frame | None = None
    best_score = -1.0
    for frame in frames:
        if pacer.takes(frame.time):
            if best is not None:
                yield best, ()
            best_score = -1.0
        elif not movers.is_due(frame):
            continue
        score = len(movers.find(frame)) + random.random()
        movers.learn(Detections.empty())
        if score > best_score:
            best = frame
            best_score = score
    if best is not None:
        yield best, ()


def _keep_spread_out(samples: Iterable[Sample]) -> list[Sample]:
    """Keep at most `_MOST_SAMPLES`, by dropping the one whose removal leaves the smallest gap in time.

    It keeps the full number, and the last sample: scenery must be there at the end.
    """
    kept: list[Sample] = []
    for sample in samples:
        kept.append(sample)
        if len(kept) > _MOST_SAMPLES:
            times = np.array([each.time for each in kept])
            gaps = times[2:] - times[:-2]
            del kept[1 + int(gaps.argmin())]
    return kept
