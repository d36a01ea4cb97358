"""The outputs that are pictures: a copy of each source, and clips of the stretches with someone in them."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from datetime import datetime
from pathlib import Path, PurePosixPath

import numpy as np

from seewhy.media.video import video_header
from seewhy.people.footage.sources import Source
from seewhy.people.frames import Gap, SourceFrame
from seewhy.people.outputs.base import Output
from seewhy.people.outputs.drawing import Annotator
from seewhy.runtime.atomic import atomic_write, check_writable, unwritable
from seewhy.runtime.errors import SeewhyError

#: A photo with one of these suffixes keeps its format in a copy. Any other becomes a JPEG.
_KEPT_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
#: The frames a second that the encoder expects of a live source. It is a hint: each frame has its own time.
_LIVE_RATE = 25
#: A clip begins this many seconds before someone is found.
_LEAD_SECONDS = 1
#: A clip ends when nobody has been found for this many seconds.
_TAIL_SECONDS = 2
#: This file tells a folder of drawings inside an input folder, so that later runs do not take it for photos.
_DRAWINGS_TAG = ".seewhy-drawings"


class DrawnCopies(Output[SourceFrame]):
    """A copy of each source with its boxes drawn in, at its place in `targets`.

    Each `every`th frame comes.
    """

    def __init__(self, sources: Sequence[Source], targets: Sequence[Path], every: int) -> None:
        self._sources = sources
        self._targets = targets
        self._every = every
        self._annotator = Annotator()
        self._current_source: int | None = None

    def open(self, resources: ExitStack) -> None:
        self._video = resources.enter_context(ExitStack())

    def add_frame(self, frame: SourceFrame) -> None:
        """Draw on a photo and save it, or on a frame and add it to its video."""
        source = self._sources[frame.source]
        target = self._targets[frame.source]
        picture = self._annotator.draw(frame)
        if frame.source != self._current_source:
            self._current_source = frame.source
            self._video.close()
            _make_parent(target)
            if source.is_video:
                self._add_to_video = self._video.enter_context(_recording(target, source, frame, self._every))
        if source.is_video:
            self._add_to_video(np.asarray(picture), frame.seconds)
        else:
            with atomic_write(target) as temporary:
                picture.save(temporary, quality=90, compress_level=3)

    def add_gap(self, gap: Gap) -> None:
        self._annotator.add_gap(gap)


class Clips(Output[SourceFrame]):
    """The stretches of one video with someone in them, each named after `target` and its start."""

    def __init__(self, source: Source, target: Path, every: int) -> None:
        self._source = source
        self._target = target
        self._every = every
        self._lead: deque[SourceFrame] = deque()  # the latest frames, while no clip is being written
        self._start: float | None = None  # of the clip that is being written, in seconds
        self._until = 0.0

    def open(self, resources: ExitStack) -> None:
        _make_parent(self._target)
        self._clip = resources.enter_context(ExitStack())

    def add_frame(self, frame: SourceFrame) -> None:
        """Add a frame to the present clip, begin a clip with it, or keep it to lead into a later one."""
        has_anyone = len(frame.detections) > 0
        if has_anyone:
            self._until = frame.seconds + _TAIL_SECONDS
        elif frame.seconds > self._until:
            self._end_clip()
        self._lead.append(frame)
        if has_anyone and self._start is None:
            self._begin_clip(self._lead[0])

        if self._start is None:
            while self._lead[0].seconds < frame.seconds - _LEAD_SECONDS:
                self._lead.popleft()
        else:
            for each in self._lead:
                self._add_to_clip(each.pixels, each.seconds - self._start)
            self._lead.clear()

    def add_gap(self, gap: Gap) -> None:
        self._end_clip()
        self._lead.clear()

    def _begin_clip(self, first: SourceFrame) -> None:
        path = self._target.with_stem(f"{self._target.stem}-{time_in_name(first.seconds, first.wall_time)}")
        self._add_to_clip = self._clip.enter_context(_recording(path, self._source, first, self._every))
        self._start = first.seconds

    def _end_clip(self) -> None:
        self._start = None
        self._clip.close()


def holds_drawings(folder: Path) -> bool:
    """Whether an earlier run made this folder inside one of its inputs."""
    return (folder / _DRAWINGS_TAG).exists()


def prepare_folder(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Make a folder for pictures, or refuse it before the work begins."""
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if is_new and any(folder.resolve().is_relative_to(path.resolve()) for path in inputs):
            (folder / _DRAWINGS_TAG).touch()
    except OSError as error:
        raise unwritable(folder, error) from error
    check_writable(folder / _DRAWINGS_TAG)


def targets_in(folder: Path, sources: Sequence[Source]) -> list[Path]:
    """A file of its own for each source: under its name, as far as that stays inside `folder`."""
    targets = []
    taken = set()
    inside = folder.resolve()
    for source in sources:
        name = _file_name(source)
        while name.lower() in taken:
            name += PurePosixPath(name).suffix
        taken.add(name.lower())
        target = folder / name
        if not target.resolve().is_relative_to(inside):
            raise SeewhyError(f"{target}: is a link out of {folder}; choose another folder")
        targets.append(target)
    return targets


def time_in_name(seconds: float, wall_time: float | None) -> str:
    """A moment as part of a file's name: a live source's date and time, or else the time in the video."""
    if wall_time is not None:
        return f"{datetime.fromtimestamp(wall_time):%Y-%m-%d-%Hh%Mm%Ss}"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60:02}h{minutes % 60:02}m{rest:02}s"


def _file_name(source: Source) -> str:
    """A source's name as a relative path that leads nowhere upwards, with a suffix that we can write."""
    name = source.name.replace(":", "_") if source.live else source.name
    name = "/".join(part for part in PurePosixPath(name).parts if part.strip("./")) or "unnamed"
    if source.is_video:
        return name if name.lower().endswith(".mp4") else f"{name}.mp4"
    return name if name.lower().endswith(_KEPT_SUFFIXES) else f"{name}.jpg"


def _recording(
    path: Path, source: Source, first: SourceFrame, every: int
) -> AbstractContextManager[Callable[[np.ndarray, float], None]]:
    from seewhy.media.recording import recording  # PyAV takes 0.1 s, and photos need none

    assert first.picture is not None
    is_live = source.live is not None
    rate = _LIVE_RATE if is_live else video_header(source.path, source.rate).rate
    return recording(path, rate / every, pixel_aspect=first.picture.pixel_aspect, live=is_live)


def _make_parent(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error
