"""The outputs that are pictures: a copy of each source, and clips of the stretches with someone in them."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from datetime import datetime
from pathlib import Path, PurePosixPath

import numpy as np

from seewhy.media.video import video_header
from seewhy.people.footage.sources import Source
from seewhy.people.frames import FrameRecord, Output
from seewhy.people.outputs.drawing import Artist
from seewhy.runtime.atomic import atomic_write, check_writable, unwritable
from seewhy.runtime.errors import SeewhyError

_KEPT_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
_LIVE_RATE = 25  # only a hint to the encoder: each frame has its own time
#: A clip begins this many seconds before someone is found, and ends when nobody has been for that many.
_LEAD, _TAIL = 1, 2

#: Marks a folder of drawings that lies inside an input folder, so that later runs do not take it for photos.
_MARK = ".seewhy-drawings"


def holds_drawings(folder: Path) -> bool:
    """Whether an earlier run made this folder inside one of its inputs."""
    return (folder / _MARK).exists()


def prepare_folder(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Make a folder for pictures, or refuse it before the work begins."""
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if is_new and any(folder.resolve().is_relative_to(path.resolve()) for path in inputs):
            (folder / _MARK).touch()
    except OSError as error:
        raise unwritable(folder, error) from error
    check_writable(folder / _MARK)


def targets_in(folder: Path, sources: Sequence[Source]) -> list[Path]:
    """A file of its own for each source: under its name, as far as that stays inside `folder`."""
    targets = []
    taken = set()
    inside = folder.resolve()
    for source in sources:
        name = source.name.replace(":", "_") if source.live else source.name
        name = "/".join(part for part in PurePosixPath(name).parts if part.strip("./")) or "unnamed"
        if not name.lower().endswith(".mp4" if source.is_video else _KEPT_SUFFIXES):
            name += ".mp4" if source.is_video else ".jpg"
        while name.lower() in taken:
            name += PurePosixPath(name).suffix
        taken.add(name.lower())
        targets.append(folder / name)
        if not targets[-1].resolve().is_relative_to(inside):
            raise SeewhyError(f"{targets[-1]}: is a link out of {folder}; choose another folder")
    return targets


def drawn_copies(sources: Sequence[Source], targets: Sequence[Path], every: int) -> Output:
    """Each source with its boxes drawn in, at its target."""
    number = None
    artist = Artist()
    with ExitStack() as video:
        while record := (yield):
            source = sources[record.source]
            target = targets[record.source]
            picture = artist.draw(record)
            if picture is None:
                continue
            if source.number != number:
                number = source.number
                video.close()
                _make_parent(target)
                if source.is_video:
                    add = video.enter_context(_recording(target, source, record, every))
            if source.is_video:
                add(np.asarray(picture), record.seconds)
            else:
                with atomic_write(target) as temporary:
                    picture.save(temporary, quality=90, compress_level=3)


def clips(source: Source, target: Path, every: int) -> Output:
    """The stretches of one video with someone in them, each named after `target` and its start."""
    pending: deque[FrameRecord] = deque()
    start = None
    until = 0.0
    _make_parent(target)
    with ExitStack() as clip:
        while record := (yield):
            time = record.seconds
            if record.is_gap or (time > until and not len(record.detections)):
                start = None
                clip.close()
            if record.is_gap:
                pending.clear()
                continue
            pending.append(record)
            if len(record.detections):
                until = time + _TAIL
                if start is None:
                    start = pending[0].seconds
                    name = target.with_stem(f"{target.stem}-{stamp(start, pending[0].clock)}")
                    add = clip.enter_context(_recording(name, source, record, every))
            while pending and (start is not None or pending[0].seconds < time - _LEAD):
                each = pending.popleft()
                if start is not None:
                    add(each.pixels, each.seconds - start)


def stamp(time: float, clock: str | None) -> str:
    """A moment as part of a file's name: a live source's date and time, or the time in the video."""
    if clock is not None:
        return f"{datetime.fromisoformat(clock):%Y-%m-%d-%Hh%Mm%Ss}"
    minutes, seconds = divmod(int(time), 60)
    return f"{minutes // 60:02}h{minutes % 60:02}m{seconds:02}s"


def _recording(
    path: Path, source: Source, first: FrameRecord, every: int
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
